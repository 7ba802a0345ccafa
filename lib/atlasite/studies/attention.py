"""AIDFusion's attention maps, which notebooks 05 and 10 both draw."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from atlasite.data.atlases import Atlas
from atlasite.report import figures
from atlasite.runner.results import Finished

UNIT = "Attention (1 = spread evenly over the regions)"


def mean_attention(finished: Sequence[Finished], atlas: Atlas) -> np.ndarray:
    """(regions, regions), averaged over the test scans of all folds, in ``UNIT``. A row attends to the columns."""
    maps = [one.outcome[f"attention/{atlas.name}"] for one in finished]
    return len(atlas) * np.average(maps, axis=0, weights=[len(one.fit.test) for one in finished])


def draw_attention(axes: Axes, attention: np.ndarray, atlas: Atlas, title: str) -> None:
    order = figures.network_order(atlas)
    image = figures.heatmap(axes, attention[np.ix_(order, order)], title, ("Region attended to", "Attending region"))
    figures.mark_blocks(axes, atlas.networks[order])
    axes.figure.colorbar(image, ax=axes, label=UNIT)
