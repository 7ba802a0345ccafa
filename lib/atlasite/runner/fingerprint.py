"""Telling whether a copy of a published cohort has the same signals but for rounding.

No hash can, so signals are compared by a sketch: random projections of their correlations, summed over groups of scans.
The sketches of two copies differ by about the root mean square difference of their correlations, wherever it lies.
No scan's connectivity can be read from one.
"""

import numpy as np

from atlasite.data.scans import Scans
from atlasite.runner.datasets import digest_of

PROJECTIONS, GROUP = 32, 8
# Copies whose correlations are all within 0.002 stay below this. Another pipeline gives 0.05 or more.
TOLERANCE = 0.004
# Under a finer atlas, another signal in one region of one scan could stay below the tolerance.
MAX_REGIONS = 200


def shape_of(scans: Scans, atlas: str) -> str:
    """A digest of what two copies must share exactly."""
    signals = scans.under(atlas)
    kind = [atlas, signals.is_series, signals.global_signal_regressed]
    centroids = signals.atlas.centroids.round(2) + 0.0  # no negative zero
    return digest_of([kind, scans.ids.tolist(), [one.shape for one in signals.arrays], centroids.tolist()])


def sketch_of(scans: Scans, atlas: str) -> np.ndarray:
    """(groups, PROJECTIONS)."""
    signals, random = scans.under(atlas), np.random.RandomState(0)  # NumPy keeps this generator's stream fixed
    upper = np.triu_indices(len(signals.atlas), 1)
    directions = random.choice(np.array([-1, 1], np.float32), (len(upper[0]), PROJECTIONS))
    signs = random.choice([-1, 1], (len(scans), PROJECTIONS))  # so that swapping two scans shows
    projected = signs * [signals.pearson(row)[upper].astype(np.float32) @ directions for row in range(len(scans))]
    groups = np.array_split(projected, max(1, len(scans) // GROUP))
    return np.array([group.sum(axis=0) / np.sqrt(len(group) * len(directions)) for group in groups]).round(4)


def distance(first: np.ndarray, second: np.ndarray) -> float:
    """Between two sketches: the estimated difference of correlations, in the group where it is largest."""
    return float(np.sqrt(np.square(first - second).mean(axis=1)).max())
