"""Scans that are the same recording: identical, or preprocessed twice."""

import hashlib
from collections.abc import Hashable, Iterable, Iterator, Sequence

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from atlasite.data import connectivity
from atlasite.data.scans import Scans

# Two series that correlate above this are one recording, preprocessed twice. ABIDE has one such pair, at 0.92, and no
# other pair above 0.5.
SAME_RECORDING = 0.8
SAMPLED_REGIONS, SAMPLED_TIME_POINTS = 16, 64
BLOCK = 1024  # scans compared at once, to bound memory


def _sample(series: np.ndarray) -> np.ndarray:
    """Return the first frames of a few regions as a unit vector, whose product with another is their correlation."""
    regions = np.linspace(0, series.shape[1] - 1, SAMPLED_REGIONS).astype(int)
    start = connectivity.standardise(series[:SAMPLED_TIME_POINTS, regions])
    return start.ravel().astype(np.float32) / np.float32(np.linalg.norm(start) or 1)


def _same_recordings(series: Sequence[np.ndarray]) -> Iterator[tuple[int, int]]:
    """Yield the pairs that correlate with each other and with no third scan, which would suggest a shared stimulus."""
    lengths = np.array([len(one) for one in series])
    for length in np.unique(lengths[lengths >= SAMPLED_TIME_POINTS]):
        rows = np.flatnonzero(lengths == length)
        samples = np.stack([_sample(series[row]) for row in rows.tolist()])
        partner: dict[int, int] = {}
        for start in range(0, len(rows), BLOCK):
            alike = samples[start : start + BLOCK] @ samples.T > SAME_RECORDING
            for one in np.flatnonzero(alike.sum(axis=1) == 2):
                own = int(rows[start + one])
                partner[own] = int(rows[alike[one]].sum()) - own
        for first, second in partner.items():
            if first < second and partner.get(second) == first:
                products = connectivity.standardise(series[first]) * connectivity.standardise(series[second])
                if products.mean() > SAME_RECORDING:
                    yield first, second


def duplicate_rows(scans: Scans) -> list[list[int]]:
    """Return the positions of each group of scans that are identical, or one recording preprocessed twice."""
    pairs: list[tuple[int, int]] = []
    for signals in scans.signals.values():
        pairs += sharing(hashlib.sha256(np.ascontiguousarray(array).data).digest() for array in signals.arrays)
        if signals.is_series:
            pairs += _same_recordings(signals.arrays)
    return [group for group in connected(len(scans), pairs) if len(group) > 1]


def sharing(keys: Iterable[Hashable]) -> Iterator[tuple[int, int]]:
    """Yield each position, paired with the first position that has the same key."""
    first: dict[Hashable, int] = {}
    return ((first.setdefault(key, row), row) for row, key in enumerate(keys))


def connected(count: int, pairs: Iterable[tuple[int, int]]) -> list[list[int]]:
    """Return the positions 0 to ``count`` − 1, in the groups that the pairs connect."""
    groups = DisjointSet(range(count))
    for first, second in pairs:
        groups.merge(first, second)
    return sorted(sorted(group) for group in groups.subsets())
