"""Brains, drawn by nilearn on axes that the caller provides."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path
from nilearn import datasets, plotting

from atlasite.data.atlases import NETWORKS, NO_NETWORK, Atlas
from atlasite.report.figures import COLOURS, GREY

SYSTEMS = (*NETWORKS, NO_NETWORK)
CUTS = (-4, -58, 12)
# The list of regions: its largest font, its largest share of the axes' height, and a line's height in font sizes.
KEY_POINTS, KEY_SHARE, LINE = 7, 0.45, 1.3
UNIT_FONT = FontProperties(size=1)


def views(count: int, row_height: float = 2.9) -> tuple[Figure, list[Axes]]:
    """Return a figure and its ``count`` rows. Its layout is fixed, since nilearn places its drawings only once."""
    height = row_height * count + 0.9
    figure = Figure(figsize=(8, height))
    figure.set_layout_engine("none")
    margins = {"left": 0.02, "right": 0.96, "top": 1 - 0.65 / height, "bottom": 0.35 / height, "hspace": 0.16}
    return figure, list(figure.subplots(count, squeeze=False, gridspec_kw=margins).flat)


def _on(axes: Axes) -> dict[str, Any]:
    return {"axes": axes, "figure": axes.figure}


def _caption(axes: Axes, title: str) -> None:
    axes.set_title(title, loc="left")


def parcels(axes: Axes, volume: Any, title: str) -> None:
    """Draw a label volume over the MNI template. Colours only tell neighbours apart."""
    codes = np.asarray(volume.dataobj)
    coloured = np.where(codes, np.searchsorted(np.unique(codes), codes) % 6 + 1, 0).astype(np.int16)
    image = type(volume)(coloured, volume.affine)
    options = {"cmap": ListedColormap(COLOURS[:6]), "vmin": 0.5, "vmax": 6.5, "colorbar": False, "draw_cross": False}
    plotting.plot_roi(image, cut_coords=CUTS, **options, **_on(axes))
    _caption(axes, title)


def centroids(axes: Axes, atlas: Atlas, title: str) -> None:
    """Draw an atlas's regions as dots, coloured by network."""
    colours = [COLOURS[SYSTEMS.index(network)] if network in SYSTEMS else GREY for network in atlas.networks]
    display = plotting.plot_glass_brain(None, **_on(axes))
    display.add_markers(atlas.centroids, colours, marker_size=14)
    _caption(axes, title)


def network_legend(figure: Figure) -> None:
    """Add the legend of ``centroids``."""
    dots = [Line2D([], [], marker="o", linestyle="", color=colour) for colour in COLOURS]
    figure.legend(dots, SYSTEMS, loc="lower center", ncols=len(SYSTEMS), frameon=False)


def template(axes: Axes) -> None:
    """Draw the MNI152 T1 template."""
    image = datasets.load_mni152_template(resolution=2)
    plotting.plot_anat(
        image, cut_coords=CUTS, draw_cross=False, colorbar=False, black_bg=False, threshold=1e-3, dim=0, **_on(axes)
    )


def template_mask() -> Any:
    """Return the MNI152 template's brain mask."""
    return datasets.load_mni152_brain_mask(resolution=2)


def regions(axes: Axes, positions: np.ndarray, values: np.ndarray, title: str) -> None:
    """Draw some regions as dots, coloured by a value."""
    # nilearn's own colour bar rounds its limits, and fails if that makes them equal.
    scale = ScalarMappable(Normalize(values.min(), values.max()), "viridis")
    axes.figure.colorbar(scale, ax=axes, fraction=0.1, pad=0.01, shrink=0.8)
    display = plotting.plot_glass_brain(None, **_on(axes))
    display.add_markers(positions, scale.to_rgba(values), marker_size=60, alpha=0.7)
    _caption(axes, title)


def _key(axes: Axes, names: Sequence[str]) -> None:
    """List the regions' numbers and names in columns at the foot of the axes, which shrink to make room."""
    box, points = axes.get_position(), 72 / axes.figure.dpi
    width, height = points * axes.figure.bbox.width, points * axes.figure.bbox.height
    entries = [f"{number}: {name}" for number, name in enumerate(names, 1)]
    # Each entry's width, and the gap after it, in multiples of the font's size.
    lengths = np.array([text_to_path.get_text_width_height_descent(one, UNIT_FONT, False)[0] + 3 for one in entries])
    layouts = []
    for rows in range(1, len(entries) + 1):
        ends = np.cumsum(np.maximum.reduceat(lengths, range(0, len(entries), rows)))
        size = min(KEY_POINTS, width * box.width / ends[-1], KEY_SHARE * height * box.height / (LINE * rows))
        layouts.append((size, rows, [0, *ends[:-1] / ends[-1]]))
    size, rows, lefts = max(layouts, key=lambda layout: layout[0])  # the largest font, and then the fewest rows
    room = LINE * rows * size / height
    axes.set_position((box.x0, box.y0 + room, box.width, box.height - room))
    for column, left in enumerate(lefts):
        text = "\n".join(entries[column * rows : (column + 1) * rows])
        axes.figure.text(box.x0 + box.width * left, box.y0 + room, text, size=size, va="top")


def connections(axes: Axes, atlas: Atlas, pairs: np.ndarray, weights: np.ndarray, title: str) -> None:
    """Draw lines between pairs of regions, which are numbered on the brain and named below it.

    Parameters
    ----------
    axes, atlas, title
        Where to draw, the atlas of the regions, and the caption.
    pairs : ndarray of shape (connections, 2)
        The regions' positions in the atlas. They are numbered in the order in which they first occur.
    weights : ndarray of shape (connections,)
        They colour the lines, as a share of the largest.
    """
    ends, nodes = pd.factorize(np.ravel(pairs))
    matrix = np.zeros((len(nodes),) * 2)
    matrix[tuple(ends.reshape(-1, 2).T)] = weights / (np.abs(weights).max() or 1)
    _key(axes, atlas.regions[nodes].tolist())
    options = {"edge_cmap": "coolwarm", "edge_vmin": -1, "edge_vmax": 1, "node_color": "black", "node_size": 12}
    positions = atlas.centroids[nodes]
    display = plotting.plot_connectome(
        matrix + matrix.T, positions, colorbar=bool(matrix.any()), **options, **_on(axes)
    )
    # Each number has its own disc, so that where regions overlap, the one of the stronger connection stays legible.
    disc = {"boxstyle": "circle,pad=0.1", "facecolor": "white", "linewidth": 0.5}
    for direction, view in display.axes.items():
        for number, place in enumerate(np.delete(positions, "xyz".index(direction), axis=1), 1):
            view.ax.text(*place, f"{number:^2}", size=5.5, ha="center", va="center", zorder=5000 - number, bbox=disc)
    _caption(axes, title)


def links(axes: Axes, atlases: Sequence[Atlas], adjacency: np.ndarray, receivers: Sequence[int], title: str) -> None:
    """Draw two atlases' regions, with lines to each of the ``receivers`` from the regions that send it messages."""
    positions = np.concatenate([atlas.centroids for atlas in atlases])
    heard = np.zeros(adjacency.shape)
    heard[receivers] = adjacency[receivers] > 0
    sizes = np.where(heard.any(axis=1), 70, np.where(heard.any(axis=0), 22, 4))
    colours = np.repeat(COLOURS[:2], [len(atlas) for atlas in atlases]).tolist()
    options = {"node_color": colours, "node_size": sizes, "edge_kwargs": {"color": "black", "linewidth": 0.7}}
    plotting.plot_connectome(heard + heard.T, positions, colorbar=False, **options, **_on(axes))
    _caption(axes, title)
