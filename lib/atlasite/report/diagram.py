"""The diagram of AIDFusion, for notebook 00."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.patches import FancyBboxPatch

from atlasite.data.atlases import Atlas
from atlasite.report.figures import BLACK, RED

Point = tuple[float, float]
FILLS = ("#DCEBF5", "#FBEBCB")  # one for each atlas
SHARED = "#EEEEEE"
HALF_WIDTH, HALF_HEIGHT = 0.8, 0.42


def _box(axes: Axes, centre: Point, text: str, fill: str, half_height: float = HALF_HEIGHT) -> None:
    corner = (centre[0] - HALF_WIDTH, centre[1] - half_height)
    rounded = "round,pad=0,rounding_size=0.1"
    axes.add_patch(FancyBboxPatch(corner, 2 * HALF_WIDTH, 2 * half_height, rounded, facecolor=fill, edgecolor="grey"))
    axes.text(*centre, text, ha="center", va="center", fontsize=9)


def _arrow(axes: Axes, start: Point, end: Point, style: str = "->", colour: str = BLACK) -> None:
    axes.annotate("", end, start, arrowprops={"arrowstyle": style, "color": colour, "shrinkA": 0, "shrinkB": 0})


def _penalty(axes: Axes, x: float, reach: float, name: str) -> None:
    """A loss that compares the two atlases' boxes at ``x``."""
    _arrow(axes, (x, -reach), (x, reach), "<->", RED)
    axes.text(x + 0.08, 0, name, color=RED, va="center", fontsize=11, parse_math=True)


def aidfusion(axes: Axes, atlases: Sequence[Atlas]) -> None:
    """A lane for each of two atlases, from the matrix to the classes, with the losses that tie the lanes together."""
    for atlas, fill, y in zip(atlases, FILLS, (1, -1), strict=True):
        regions = len(atlas)
        _box(axes, (0, y), f"{atlas.name}\nmatrix X\n{regions} × {regions}", fill)
        _box(axes, (2, y), f"1. Identity\nembedding\nH: {regions} × d", fill)
        _box(axes, (4, y), "2. Attention, with\nincompatible\nnodes", fill)
        _box(axes, (8, y), "4. Readout over\nregions\nm: d", fill)
        for x in (0, 2, 4, 6, 8):
            _arrow(axes, (x + HALF_WIDTH, y), (x + 2 - HALF_WIDTH, y))
        _box(axes, (6, 2.1 * y), "DiffPool: Ĥ\n(training only)", "white", 0.3)
        _arrow(axes, (6, y + HALF_HEIGHT * y), (6, 1.8 * y), colour=RED)
    for y, label in ((1, r"$L_\mathrm{SC}$ compares the two Ĥ"), (-1, r"$L_\mathrm{E}$ sharpens their clusters")):
        axes.text(6.1 + HALF_WIDTH, 2.1 * y, label, color=RED, va="center", fontsize=10, parse_math=True)
    _box(axes, (6, 0), "3. Messages\nbetween\nneighbouring\nregions of the\ntwo atlases", SHARED, 1 + HALF_HEIGHT)
    _box(axes, (10, 0), "Sum, then\ntwo layers:\na score for\neach class", SHARED, 1 + HALF_HEIGHT)
    _penalty(axes, 4, 1 - HALF_HEIGHT, r"$L_\mathrm{orth}$")
    _penalty(axes, 8, 1 - HALF_HEIGHT, r"$L_\mathrm{PC}$")
    axes.set(xlim=(-0.9, 10.9), ylim=(-2.5, 2.5))
    axes.set_axis_off()
