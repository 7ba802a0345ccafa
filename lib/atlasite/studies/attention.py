"""AIDFusion's attention maps, which notebooks 05 and 10 both draw."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from atlasite.data.atlases import NETWORKS, Atlas
from atlasite.report import figures
from atlasite.runner.results import Finished

UNIT = "Attention (1 = spread evenly over the regions)"


def mean_attention(finished: Sequence[Finished], atlas: Atlas) -> np.ndarray:
    """Return the map (regions, regions) in ``UNIT``, as a mean over test scans. A row attends to the columns."""
    maps = [one.outcome[f"attention/{atlas.name}"] for one in finished]
    return len(atlas) * np.average(maps, axis=0, weights=[len(one.fit.test) for one in finished])


def by_network(attention: np.ndarray, atlas: Atlas) -> pd.Series:
    return pd.Series(attention.mean(axis=0)).groupby(atlas.networks).mean().reindex(NETWORKS).dropna()


def draw_attention(axes: Axes, attention: np.ndarray, atlas: Atlas, title: str, **scale: float) -> None:
    labels = ("Region attended to", "Attending region")
    image = figures.region_map(axes, attention, atlas, title, labels=labels, **scale)
    axes.figure.colorbar(image, ax=axes, label=UNIT)
