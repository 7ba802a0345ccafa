"""Sketches, by which a model recognises a training scan that has been preprocessed in another way.

A sketch starts from the matrix logarithm of a scan's correlations, which plays down what everyone shares and changes
little with preprocessing. Its edges are summed in groups, with fixed random signs, and the sketch keeps one bit of each
sum: whether it lies above the training scans' mean. Two scans differ in few bits if they are alike, and in half of them
if they are unrelated (Charikar, 2002). One bit for eight edges or more holds under a tenth of a scan's variance.

Stored models depend on every step here, so none is shared with the cohort's own search for repeated scans.
"""

import hashlib
from functools import cache

import numpy as np

from atlasite.data import connectivity
from atlasite.data.scans import Signals

MOST_REGIONS = 120
RIDGE = 0.1  # added to the eigenvalues before their logarithm is taken
MOST_BITS, FEWEST_BITS, EDGES_PER_BIT = 512, 64, 8

# A scan is taken for a training scan if it lies closer to it than strangers do, by this many standard deviations.
DEVIATIONS = 4
# The spread of the distances between strangers, beyond the sampling error of the bits.
SPREAD_BETWEEN_PEOPLE = 0.02


@cache
def _signs(count: int) -> np.ndarray:
    """Return ``count`` fixed random signs. They come from a hash, since NumPy's generators may change."""
    return 2.0 * (np.frombuffer(hashlib.shake_128(b"atlasite").digest(count), np.uint8) % 2) - 1


def edge_sums(signals: Signals) -> np.ndarray | None:
    """Return the sums (scans, bits) that sketches are made of, or None for an atlas of under 33 regions."""
    regions = np.unique(np.linspace(0, len(signals.atlas) - 1, MOST_REGIONS).astype(int))
    count = len(regions) * (len(regions) - 1) // 2
    if (bits := min(MOST_BITS, count // EDGES_PER_BIT)) < FEWEST_BITS:
        return None
    sums = np.empty((len(signals.arrays), bits))
    for row, array in enumerate(signals.arrays):
        matrix = connectivity.pearson(array[:, regions]) if signals.is_series else array[np.ix_(regions, regions)]
        logarithm = connectivity.spectral_map(matrix, lambda values: np.log(values.clip(min=0) + RIDGE))
        edges = connectivity.upper_triangle(logarithm)
        edges = (edges - edges.mean()) / (edges.std() or 1)
        sums[row] = np.bincount(np.arange(count) % bits, _signs(count) * edges)
    return sums


def distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the share of the bits in which each sketch of ``first`` differs from each of ``second``."""
    ours, theirs = (2 * bits.astype(np.float32) - 1 for bits in (first, second))
    return (1 - ours @ theirs.T / first.shape[1]) / 2


def radii(sketches: np.ndarray, persons: np.ndarray) -> np.ndarray:
    """Return for each training scan the distance within which another scan counts as the same.

    It lies well inside the distance to the scan's nearest stranger, and inside the usual such distance. So a small
    site or class whose scans are all alike does not claim its other members.

    Parameters
    ----------
    sketches : ndarray of bool, of shape (scans, bits)
        Of the training scans.
    persons : ndarray of shape (scans,)
        Each scan's person.
    """
    nearest = distances(sketches, sketches).min(axis=1, where=persons[:, None] != persons, initial=0.5)
    margin = DEVIATIONS * np.hypot(0.5 / np.sqrt(sketches.shape[1]), SPREAD_BETWEEN_PEOPLE)
    return np.minimum(nearest, np.median(nearest)) - margin
