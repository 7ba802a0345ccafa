"""Scans whose data show that they are of one person.

``duplicate_rows`` finds the same recording twice. ``alike_rows`` finds different recordings of one person or of close
relatives. For that, a scan's fingerprint is the matrix logarithm of its correlations, which plays down the few large
components that everyone shares, minus the mean of its cohort or site. The likeness of two scans is the correlation of
their fingerprints.
"""

import hashlib
from collections.abc import Hashable, Iterable, Iterator, Sequence

import numpy as np
from scipy.cluster.hierarchy import DisjointSet
from scipy.stats import median_abs_deviation

from atlasite.data import connectivity
from atlasite.data.scans import Scans, Signals

# Two series that correlate above this are one recording, preprocessed twice. ABIDE has one such pair, at 0.92, and no
# other pair above 0.5.
SAME_RECORDING = 0.8
SAMPLED_REGIONS, SAMPLED_TIME_POINTS = 16, 64
BLOCK = 1024  # scans compared at once, to bound memory

# Two scans are alike if, for each, the other lies this many standard deviations above its median likeness.
DEVIATIONS = 6
# Different people who move or are scanned alike reach a likeness of 0.23 in ABIDE, however precisely it is measured.
# This spread is added to the measured one, so that they stay apart.
SPREAD_BETWEEN_PEOPLE = 0.035
# With fewer scans or regions, the usual likeness cannot be estimated. Nor can the mean of a smaller site.
MIN_SCANS, MIN_REGIONS = 10, 8
# If three or more alike scans make up this share of a class or site, their likeness is that of the class or site.
WHOLE_SHARE = 0.75
FINGERPRINT_REGIONS = 120
RIDGE = 0.1  # added to the eigenvalues before their logarithm is taken


def _sample(series: np.ndarray) -> np.ndarray:
    """A unit vector of the first frames of a few regions. The product of two is their mean correlation."""
    regions = np.linspace(0, series.shape[1] - 1, SAMPLED_REGIONS).astype(int)
    start = connectivity.standardise(series[:SAMPLED_TIME_POINTS, regions])
    return start.ravel().astype(np.float32) / np.float32(np.linalg.norm(start) or 1)


def _same_recordings(series: Sequence[np.ndarray]) -> Iterator[tuple[int, int]]:
    """Pairs that correlate with each other and no third scan. What many scans share is a stimulus or a drift."""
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


def _scale_to_unit_length(rows: np.ndarray) -> None:
    rows /= np.sqrt(np.einsum("ij,ij->i", rows, rows)).clip(min=1e-6)[:, None]


def _fingerprints(signals: Signals, sites: np.ndarray) -> np.ndarray:
    """(scans, edges), each row of length 1."""
    regions = np.unique(np.linspace(0, len(signals.atlas) - 1, FINGERPRINT_REGIONS).astype(int))
    edges = np.empty((len(sites), len(regions) * (len(regions) - 1) // 2), np.float32)
    for row, array in enumerate(signals.arrays):
        matrix = connectivity.pearson(array[:, regions]) if signals.is_series else array[np.ix_(regions, regions)]
        logarithm = connectivity.spectral_map(matrix, lambda values: np.log(values.clip(min=0) + RIDGE))
        edges[row] = connectivity.upper_triangle(logarithm)
    edges -= edges.mean(axis=1, keepdims=True)
    _scale_to_unit_length(edges)
    edges -= edges.mean(axis=0)
    for site, count in zip(*np.unique(sites, return_counts=True), strict=True):
        if count >= MIN_SCANS:
            edges[sites == site] -= edges.mean(axis=0, where=(sites == site)[:, None])
    _scale_to_unit_length(edges)
    return edges


def _likeness(fingerprints: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Each scan's row, and its likeness to every scan as Fisher z."""
    for start in range(0, len(fingerprints), BLOCK):
        block = fingerprints[start : start + BLOCK] @ fingerprints.T
        yield from enumerate(np.arctanh(block.clip(-0.9999, 0.9999)), start)


def _alike_pairs(fingerprints: np.ndarray) -> list[tuple[int, int]]:
    spreads, standing_out = [], {}
    for row, likeness in _likeness(fingerprints):
        others = np.delete(likeness, row)
        spreads.append(np.hypot(median_abs_deviation(others, scale="normal"), SPREAD_BETWEEN_PEOPLE))
        excess = likeness - np.median(others)
        for other in np.flatnonzero(excess > DEVIATIONS * spreads[row]).tolist():
            standing_out[row, other] = excess[other]
    # In a small cohort, one scan's own spread may be small by chance.
    least = DEVIATIONS * np.median(spreads)
    pairs = {pair for pair, excess in standing_out.items() if excess > least}
    return [(first, second) for first, second in pairs if first < second and (second, first) in pairs]


def _is_most_of_a_group(rows: list[int], column: np.ndarray) -> bool:
    """Whether the scans make up most of one class or site, whichever ``column`` gives."""
    values, counts = np.unique(column[rows], return_counts=True)
    return any(count > max(2, WHOLE_SHARE * np.sum(column == one)) for one, count in zip(values, counts, strict=True))


def alike_rows(scans: Scans, labels: np.ndarray) -> list[list[int]]:
    """Find the groups of scans that are far more alike than different people's, under the finest atlas.

    Parameters
    ----------
    scans
        The cohort's scans.
    labels
        Their classes, so that a small, distinct class is not taken for one person.

    Returns
    -------
    list of list of int
        The positions of the scans in each group.
    """
    signals = max(scans.signals.values(), key=lambda one: (len(one.atlas), one.atlas.name))
    if len(scans) < MIN_SCANS or len(signals.atlas) < MIN_REGIONS:
        return []
    groups = connected(len(scans), _alike_pairs(_fingerprints(signals, scans.sites)))
    return [
        rows
        for rows in groups
        if len(rows) > 1 and not _is_most_of_a_group(rows, labels) and not _is_most_of_a_group(rows, scans.sites)
    ]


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
