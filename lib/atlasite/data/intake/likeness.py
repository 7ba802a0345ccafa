"""Scans whose connectivity is far more alike than different people's: one person's, or close relatives'.

A scan's fingerprint is the matrix logarithm of its correlations, which plays down the few large components that
everyone shares, minus the mean of its cohort or site. Two scans' likeness is the correlation of their fingerprints.
"""

from collections.abc import Iterator

import numpy as np
from scipy.stats import median_abs_deviation

from atlasite.data import connectivity
from atlasite.data.intake.people import connected
from atlasite.data.scans import Scans, Signals

# Two scans are alike if, for each, the other lies this many standard deviations above its median likeness.
DEVIATIONS = 6
# Different people who move or are scanned alike reach a likeness of 0.23 in ABIDE, however precisely it is measured.
# This spread is added to the measured one, so that they stay apart.
SPREAD_BETWEEN_PEOPLE = 0.035
# With fewer scans or regions, the usual likeness cannot be estimated. Nor can the mean of a smaller site.
MIN_SCANS, MIN_REGIONS = 10, 8
# More than two alike scans that make up this share of a class or site show what the class or site has in common.
WHOLE_SHARE = 0.75
SAMPLED_REGIONS, RIDGE, BLOCK = 120, 0.1, 1024


def _scale_to_unit_length(rows: np.ndarray) -> None:
    rows /= np.sqrt(np.einsum("ij,ij->i", rows, rows)).clip(min=1e-6)[:, None]


def _fingerprints(signals: Signals, sites: np.ndarray) -> np.ndarray:
    """(scans, edges), each row of length 1."""
    regions = np.unique(np.linspace(0, len(signals.atlas) - 1, SAMPLED_REGIONS).astype(int))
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


def _is_a_whole(rows: list[int], column: np.ndarray) -> bool:
    values, counts = np.unique(column[rows], return_counts=True)
    return any(count > max(2, WHOLE_SHARE * np.sum(column == one)) for one, count in zip(values, counts, strict=True))


def alike_rows(scans: Scans, labels: np.ndarray) -> list[list[int]]:
    """Find the groups of scans that are far more alike than different people's, under the finest atlas.

    Parameters
    ----------
    scans : the cohort's scans.
    labels : their classes, so that a small, distinct class is not taken for one person.

    Returns
    -------
    The positions of the scans in each group.
    """
    signals = max(scans.signals.values(), key=lambda one: (len(one.atlas), one.atlas.name))
    if len(scans) < MIN_SCANS or len(signals.atlas) < MIN_REGIONS:
        return []
    groups = connected(len(scans), _alike_pairs(_fingerprints(signals, scans.sites)))
    return [
        rows
        for rows in groups
        if len(rows) > 1 and not _is_a_whole(rows, labels) and not _is_a_whole(rows, scans.sites)
    ]
