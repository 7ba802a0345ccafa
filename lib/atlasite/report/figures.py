"""The look of every figure, and the kinds that several studies draw.

Nothing here changes matplotlib's settings for anyone else. A notebook asks for the look with ``plt.style.use(STYLE)``.
"""

import io
import textwrap
from collections.abc import Sequence
from itertools import cycle, pairwise
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.text import Text
from matplotlib.ticker import FuncFormatter, LogFormatter, NullFormatter
from PIL import Image

from atlasite.data.atlases import NETWORKS, Atlas
from atlasite.report.fonts import fallback_fonts
from atlasite.report.tables import significant

# For all but methods: Okabe and Ito's colours, which stay distinct under colour blindness.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
BLUE, RED, *_, BLACK, GREY = COLOURS
MARKERS = "os^Dv<>P"

# For methods: Paul Tol's muted scheme, which is safe too, and two greys. No safe scheme has twenty colours, so methods
# share one if no study compares them, or if one is the other on several atlases.
_SHARING = {
    "#882255": ("aidfusion",),
    "#332288": ("malrr",),
    "#117733": ("logistic",),
    "#44AA99": ("svm", "baseline1"),
    "#AA4499": ("sitefusion", "metaformer", "malrr1"),
    "#88CCEE": ("pca", "brainnetcnn"),
    "#DDCC77": ("gcn", "mgrl", "lrr", "combat"),
    "#999933": ("transformer", "mgt", "rdalr", "mida"),
    "#CC6677": ("leenet", "tca"),
    "#555555": ("confounds", "dae"),
    GREY: ("majority",),
}

STYLE: dict[Any, Any] = {
    "axes.axisbelow": True,
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "figure.constrained_layout.use": True,
    "font.family": "DejaVu Sans",
    "font.size": 9,
    "legend.frameon": False,
    "text.parse_math": False,  # a user's label may hold dollar signs
    "xtick.labelsize": 9,
    "ytick.labelsize": 9,
}


def colour_of(method: str) -> str:
    """Return a method's colour in every figure, by its name in ``results.csv``. A user's own method is black."""
    return next((colour for colour, methods in _SHARING.items() if method in methods), BLACK)


@mpl.rc_context(STYLE)
def panels(rows: int = 1, columns: int = 1, size: tuple[float, float] = (4, 3), **options: Any) -> tuple[Figure, Any]:
    """Return a figure and its (rows, columns) axes. ``size`` is that of one panel, in inches."""
    figure = Figure(figsize=(max(6, size[0] * columns), size[1] * rows + 0.6))
    return figure, figure.subplots(rows, columns, squeeze=False, **options)


def in_256_colours(png: bytes) -> bytes:
    """Return the image with a palette. It looks the same, at under half the size."""
    if (original := Image.open(io.BytesIO(png))).mode == "P":
        return png
    image = original.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE)
    image.save(small := io.BytesIO(), "png")
    return small.getvalue()


def render(figure: Figure, title: str) -> dict[str, bytes]:
    """Return the figure's files by suffix, with its title, and with all its text in ``STYLE``."""
    with mpl.rc_context(STYLE):
        figure.suptitle(textwrap.fill(title, int(10 * figure.get_figwidth())), fontweight="bold")
        for axis in figure.findobj(Axis):
            if isinstance(axis.get_major_formatter(), LogFormatter):
                _plain_labels(axis)
        for text in figure.findobj(Text):
            text.set(parse_math=False, fontsize=min(float(text.get_fontsize()), STYLE["axes.titlesize"]))
        images = {}
        with fallback_fonts(figure, STYLE["font.family"]):
            for suffix, metadata in (("png", None), ("pdf", {"CreationDate": None})):
                figure.savefig(image := io.BytesIO(), format=suffix, dpi=110, metadata=metadata)
                images[suffix] = image.getvalue()
            figure.set_layout_engine("none")  # the layout is the slow part, and once is enough
    return images | {"png": in_256_colours(images["png"])}


def nothing_to_show(axes: Axes, reason: str = "None of these fits has run yet.") -> None:
    """Replace whatever the axes hold with the reason. A figure that has no other axes shrinks to it."""
    if isinstance(figure := axes.figure, Figure) and len(figure.axes) == 1:
        figure.set_figheight(1.1)
    axes.clear()
    axes.set_axis_off()
    message = f"Nothing to show.\n{textwrap.fill(reason, 70)}"
    axes.text(0.5, 0.5, message, ha="center", va="center", color="#555555", transform=axes.transAxes)


def _plain_labels(axis: Axis) -> None:
    """Label a logarithmic axis with plain numbers. matplotlib's own labels are formulas, which ``STYLE`` turns off."""
    axis.set_major_formatter(FuncFormatter(lambda value, _: significant(value)))
    axis.set_minor_formatter(NullFormatter())


def log_x(axes: Axes) -> None:
    """Give the axes a logarithmic x axis with plain labels."""
    axes.set_xscale("log")
    _plain_labels(axes.xaxis)


def log_y(axes: Axes) -> None:
    """Give the axes a logarithmic y axis with plain labels."""
    axes.set_yscale("log")
    _plain_labels(axes.yaxis)


def legend_below(figure: Figure, columns: int = 4) -> None:
    """Add one legend for the labelled artists of all panels."""
    entries: dict[str, Any] = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
    if entries:
        figure.legend(
            entries.values(), entries.keys(), loc="outside lower center", ncols=columns, frameon=False, fontsize=9
        )


def heatmap(axes: Axes, values: np.ndarray, title: str, labels: tuple[str, str], **options: Any) -> Any:
    """Draw a matrix, and return the image for a colour bar. ``labels`` name the columns and the rows."""
    axes.set(title=title, xlabel=labels[0], ylabel=labels[1])
    return axes.imshow(values, interpolation="nearest", aspect="auto", **options)


def network_order(atlas: Atlas) -> np.ndarray:
    """Return the regions sorted by Yeo-7 network, with those outside any last."""
    rank = [NETWORKS.index(network) if network in NETWORKS else len(NETWORKS) for network in atlas.networks]
    return np.argsort(rank, kind="stable")


def region_map(axes: Axes, values: np.ndarray, atlas: Atlas, title: str, **options: Any) -> Any:
    """Draw a (regions, regions) matrix sorted by network, and return the image for a colour bar."""
    order = network_order(atlas)
    image = heatmap(axes, values[np.ix_(order, order)], title, options.pop("labels", ("", "")), **options)
    mark_blocks(axes, atlas.networks[order], "black" if "cmap" in options else "white")
    return image


def mark_blocks(axes: Axes, groups: Sequence[str] | np.ndarray, colour: str = "white") -> None:
    """Label a square heatmap by the runs of equal ``groups``, such as networks."""
    edges = _runs(groups)
    middles, names = (np.add(edges[:-1], edges[1:]) - 1) / 2, [groups[at] for at in edges[:-1]]
    axes.set_xticks(middles, names, rotation=90 if len(names) > 3 else 0, fontsize=7)
    axes.set_yticks(middles, names, fontsize=7)
    for edge in edges[1:-1]:
        axes.axhline(edge - 0.5, color=colour, linewidth=0.5)
        axes.axvline(edge - 0.5, color=colour, linewidth=0.5)


def clouds(axes: Axes, points: np.ndarray, groups: np.ndarray, title: str) -> None:
    """Draw each group of ``points`` (scans, 2) as its mean and an ellipse of one standard deviation."""
    angles = np.linspace(0, 2 * np.pi, 100)
    for group, colour, marker in zip(np.unique(groups), cycle(COLOURS), cycle(MARKERS)):
        own = points[groups == group]
        variances, directions = np.linalg.eigh(np.cov(own.T, bias=True))
        outline = (directions * np.sqrt(variances.clip(min=0))) @ [np.cos(angles), np.sin(angles)]
        axes.plot(*(own.mean(axis=0) + outline.T).T, color=colour, linewidth=1.2)
        axes.plot(*own.mean(axis=0), marker, color=colour, label=group)
    axes.set(title=title, xlabel="Component 1", ylabel="Component 2")


def score_plot(
    axes: Axes,
    table: pd.DataFrame,
    metric: str = "accuracy",
    *,
    chance: float | None = None,
    labels: tuple[str, str] = ("Accuracy (%)", "Majority class"),
) -> None:
    """Draw a line for each row of ``table``, from the top, named by its index. ``labels`` name the axis and ``chance``.

    The columns are ``method``, which picks the colour; the ``metric``, NaN if it has not run; and its interval, ``low``
    and ``high``. These may be there too: ``published``; a row's own ``chance``; ``partial``, a text such as "3 of 10
    folds"; and ``atlases``, whose runs of equal values are set apart, so that like is compared with like.

    The lines lie where seaborn puts categories, so they can be drawn over a plot with the index as its ``order``.
    """
    table = table.reindex(columns=["method", metric, "low", "high", "published", "chance", "partial", "atlases"])
    if table[metric].isna().all():
        nothing_to_show(axes)
        return
    names = []
    for height, (name, row) in enumerate(table.iterrows()):
        colour, partial = colour_of(row["method"]), row["partial"] if isinstance(row["partial"], str) else ""
        axes.plot([row["low"], row["high"]], [height] * 2, ":" if partial else "-", color=colour, linewidth=2)
        axes.plot(row[metric], height, "o", color=colour, markerfacecolor="white" if partial else colour, markersize=7)
        state = partial or ("not run" if pd.isna(row[metric]) else "")
        names.append(f"{name} [{state}]" if state else str(name))
    axes.plot([], [], "o-", color="#555555", label="Our run, with 95% interval")
    if table.dropna(subset=metric)["partial"].dropna().astype(bool).any():
        axes.plot([], [], "o:", color="#555555", markerfacecolor="white", label="Partial")
    if table["published"].notna().any():
        axes.plot(table["published"], range(len(table)), "D", color=BLACK, markersize=5, label="Published")
    if table["chance"].notna().any():
        axes.plot(table["chance"], range(len(table)), "|", color=GREY, markersize=11, mew=2, label=labels[1])
    if chance is not None:
        axes.axvline(chance, color=GREY, linestyle="--", label=labels[1], zorder=1)
    axes.set_yticks(range(len(table)), names)
    for text, missing in zip(axes.get_yticklabels(), table[metric].isna(), strict=True):
        text.set_color("#777777" if missing else BLACK)
    axes.set(xlabel=labels[0], ylabel="", ylim=(len(table) - 0.5, -0.5))
    axes.grid(axis="x", color="#e4e4e4")
    _set_apart(axes, [text if isinstance(text, str) else "" for text in table["atlases"]])


def _runs(groups: Sequence[str] | np.ndarray) -> list[int]:
    """Return where each run of equal values starts, and where the last one ends."""
    return [0, *(at for at in range(1, len(groups)) if groups[at] != groups[at - 1]), len(groups)]


def _set_apart(axes: Axes, groups: Sequence[str]) -> None:
    for count, (start, end) in enumerate(pairwise(_runs(groups))):
        if count % 2:
            axes.axhspan(start - 0.5, end - 0.5, color="#f3f3f3", linewidth=0, zorder=0)
        axes.text(1.01, (start + end - 1) / 2, groups[start], va="center", transform=axes.get_yaxis_transform())


def score_figure(table: pd.DataFrame, metric: str = "accuracy", **options: Any) -> Figure:
    """Return ``score_plot`` in a figure of the right height, with its legend."""
    figure, [[axes]] = panels(size=(9, 0.9 + 0.25 * len(table)))
    score_plot(axes, table, metric, **options)
    legend_below(figure)
    return figure
