"""Intervals and paired tests. The person is the unit, since one person's scans are not independent.

Both take the trained models as given: they cover the choice of test people, not that of training people.
"""

from collections.abc import Sequence

import numpy as np
from scipy import stats

LEVEL = 0.05
RESAMPLES = 2000


def mean_interval(values: np.ndarray, persons: np.ndarray) -> tuple[float, float]:
    """The 95% percentile interval of the mean of per-scan ``values``, by resampling people."""
    _, person = np.unique(persons, return_inverse=True)
    totals, counts = np.bincount(person, values.astype(float)), np.bincount(person)
    drawn = np.random.default_rng(0).integers(len(counts), size=(RESAMPLES, len(counts)))
    low, high = np.quantile(totals[drawn].sum(axis=1) / counts[drawn].sum(axis=1), [LEVEL / 2, 1 - LEVEL / 2])
    return float(low), float(high)


def paired_p_value(first: np.ndarray, second: np.ndarray, persons: np.ndarray) -> float:
    """The exact two-sided sign-flip test that two methods get equally many scans right.

    ``first`` and ``second`` say which scans each got right. With one scan a person this is McNemar's exact test.
    """
    _, person = np.unique(persons, return_inverse=True)
    differences = np.bincount(person, first.astype(int) - second.astype(int)).astype(int)
    chances = np.ones(1)  # of each possible sum of the differences, from the lowest to the highest
    for size in np.abs(differences[differences != 0]):
        chances = (np.pad(chances, (2 * size, 0)) + np.pad(chances, (0, 2 * size))) / 2
    sums = np.arange(len(chances)) - len(chances) // 2
    return min(1.0, float(chances[np.abs(sums) >= abs(differences.sum())].sum()))


def holm(p_values: Sequence[float]) -> np.ndarray:
    """p-values corrected for their number by Holm's step-down method."""
    order, corrected = np.argsort(p_values), np.empty(len(p_values))
    corrected[order] = np.maximum.accumulate(np.sort(p_values) * np.arange(len(p_values), 0, -1))
    return np.minimum(corrected, 1)


def fold_interval(values: np.ndarray, level: float = LEVEL) -> tuple[float, float]:
    """Student's interval for the mean of a quantity with one value per fold or seed; NaN for a single value."""
    if len(values) < 2:
        return np.nan, np.nan
    margin = stats.t.ppf(1 - level / 2, len(values) - 1) * stats.sem(values)
    return float(values.mean() - margin), float(values.mean() + margin)
