"""The look of every figure, and the kinds that several studies draw."""

import io
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import FuncFormatter, NullFormatter

from atlasite.data.atlases import NETWORKS, Atlas
from atlasite.evaluation.scored import Scored

# Okabe and Ito's colours, which stay distinct under colour blindness; then the same with other markers.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
BLUE, RED, *_, BLACK, GREY = COLOURS
MARKERS = "os^Dv<>P"

mpl.rcParams.update(
    {
        "axes.prop_cycle": cycler(color=COLOURS),
        "axes.spines.right": False,
        "axes.spines.top": False,
        "axes.titlesize": 10,
        "font.family": "DejaVu Sans",
        "font.size": 9,
        "legend.frameon": False,
        "text.parse_math": False,  # a user's label may hold dollar signs
    }
)


def panels(rows: int = 1, columns: int = 1, size: tuple[float, float] = (4, 3), **options: Any) -> tuple[Figure, Any]:
    """A figure and its (rows, columns) axes. ``size`` is that of one panel, in inches."""
    figure = Figure(figsize=(max(6, size[0] * columns), size[1] * rows + 0.6), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **options)


def render(figure: Figure, title: str) -> dict[str, bytes]:
    """The figure under its title, by file suffix."""
    figure.suptitle(textwrap.fill(title, int(10 * figure.get_figwidth())), fontweight="bold", fontsize=10)
    images = {}
    for suffix, metadata in (("png", None), ("pdf", {"CreationDate": None})):
        figure.savefig(image := io.BytesIO(), format=suffix, dpi=110, metadata=metadata)
        images[suffix] = image.getvalue()
    return images


def log_y(axes: Axes) -> None:
    axes.set_yscale("log")
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.yaxis.set_minor_formatter(NullFormatter())


def legend_below(figure: Figure, columns: int = 4) -> None:
    """One legend for the labelled artists of all panels."""
    entries: dict[str, Any] = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
    figure.legend(entries.values(), entries.keys(), loc="outside lower center", ncols=columns)


def heatmap(axes: Axes, values: np.ndarray, title: str, labels: tuple[str, str], **options: Any) -> Any:
    """``labels`` name the columns and the rows. Returns the image, for a colour bar."""
    axes.set(title=title, xlabel=labels[0], ylabel=labels[1])
    return axes.imshow(values, interpolation="nearest", aspect="auto", **options)


def network_order(atlas: Atlas) -> np.ndarray:
    """The regions, sorted by Yeo-7 network, with those outside any last."""
    rank = [NETWORKS.index(network) if network in NETWORKS else len(NETWORKS) for network in atlas.networks]
    return np.argsort(rank, kind="stable")


def mark_blocks(axes: Axes, groups: Sequence[str] | np.ndarray, colour: str = "white") -> None:
    """Label a square heatmap by the runs of equal ``groups``, such as networks."""
    edges = [0, *(at for at in range(1, len(groups)) if groups[at] != groups[at - 1]), len(groups)]
    middles, names = (np.add(edges[:-1], edges[1:]) - 1) / 2, [groups[at] for at in edges[:-1]]
    axes.set_xticks(middles, names, rotation=90 if len(names) > 3 else 0, fontsize=7)
    axes.set_yticks(middles, names, fontsize=7)
    for edge in edges[1:-1]:
        axes.axhline(edge - 0.5, color=colour, linewidth=0.5)
        axes.axvline(edge - 0.5, color=colour, linewidth=0.5)


def accuracy_plot(
    axes: Axes, scores: Mapping[str, Scored], highlight: str, published: Mapping[str, float], chance: float | None
) -> None:
    """A line per method: its accuracy with the 95% interval, and the published value if there is one."""
    for height, (name, scored) in enumerate(scores.items()):
        colour = RED if name == highlight else BLUE
        axes.plot(100 * np.array(scored.interval), [height] * 2, color=colour)
        axes.plot(100 * scored.accuracy, height, "o", color=colour, fillstyle="full" if scored.complete else "none")
        if name in published:
            axes.plot(published[name], height, "D", color=BLACK, markersize=4, label="Published")
    axes.plot([], [], "o-", color=BLUE, label="Ours, with 95% interval")
    if not all(scored.complete for scored in scores.values()):
        axes.plot([], [], "o", color=BLUE, fillstyle="none", label="On part of the folds")
    if chance is not None:
        axes.axvline(100 * chance, color=GREY, linestyle="--", label="Majority class", zorder=0)
    axes.set_yticks(range(len(scores)), scores.keys())
    axes.set(xlabel="Accuracy (%)", ylim=(len(scores) - 0.4, -0.6))
    axes.grid(axis="x", color="#eeeeee")
    axes.set_axisbelow(True)
