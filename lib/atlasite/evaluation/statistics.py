"""The confidence interval and the paired test of every table. ``docs/evaluation.md`` has formulas and error rates.

People are the unit, since one person's scans are not independent. Folds share training scans, so the variance over
people is too small, and is enlarged as Nadeau and Bengio (2003) propose.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import stats
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint

LEVEL = 0.05
# For the note under a table.
METHOD_NOTE = "95% intervals and tests count people, and allow for the training scans that folds share."


@dataclass(frozen=True, eq=False)
class Estimate:
    """A score, with each scan's weight in it and each scan's contribution to its error."""

    value: float
    weights: np.ndarray  # they sum to 1
    residuals: np.ndarray  # they sum to 0, and their squares to the variance if the scans are independent

    @classmethod
    def mean(cls, values: np.ndarray, among: np.ndarray | None = None) -> Self:
        """Return the mean of the scans that ``among`` selects; NaN if it selects none."""
        among = np.ones(len(values), bool) if among is None else among
        if not among.any():
            return cls(np.nan, np.zeros(len(values)), np.zeros(len(values)))
        value, weights = float(values[among].mean()), among / among.sum()
        return cls(value, weights, weights * (values - value))


@dataclass(frozen=True, eq=False)
class Sample:
    """The people, folds and training size behind an estimate, which make its scans depend on each other."""

    persons: np.ndarray
    blocks: np.ndarray  # each scan's fold or, where sites are targets in turn, its site
    n_train: float = np.inf  # scans that a fit was trained on; infinite where one given model is judged


@dataclass(frozen=True)
class Comparison:
    """A row's score minus the reference's, on the scans that both were tested on."""

    difference: float
    interval: tuple[float, float]
    p_value: float

    @property
    def significant(self) -> bool:
        """Whether p is below ``LEVEL``."""
        return self.p_value < LEVEL


def _totals(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Return the sum of the values in each group."""
    return np.bincount(np.unique(groups, return_inverse=True)[1], values)


def _variance(estimate: Estimate, sample: Sample) -> tuple[float, float, float]:
    """Return an estimate's variance, the degrees of freedom of that variance, and the effective number of people."""
    people = 1 / np.sum(_totals(estimate.weights, sample.persons) ** 2)
    # One more person, who is wholly wrong, keeps a perfect score or a tie from looking certain.
    of_people = np.sum(_totals(estimate.residuals, sample.persons) ** 2) + 1 / people**2
    variance, freedom = of_people, max(people - 1, 1)

    shares, errors = (_totals(values, sample.blocks) for values in (estimate.weights, estimate.residuals))
    if np.count_nonzero(shares) > 1:
        # Folds or sites may differ by more than their people explain. The more they do, the more the variance is known
        # from those few alone, so its degrees of freedom fall from four times theirs to theirs.
        variance = max(of_people, np.sum(errors**2 / (1 - shares)))
        freedom = min(freedom, max(1 / np.sum(shares**2) - 1, 1) * (1 + of_people / variance) ** 2)
    return float(variance * (1 + len(sample.persons) / sample.n_train)), float(freedom), float(people)


def _as_binomial(estimate: Estimate, sample: Sample) -> tuple[float, float]:
    """Return the successes and trials of a binomial share as uncertain as the estimate (Korn and Graubard 1998)."""
    variance, freedom, people = _variance(estimate, sample)
    share = float(np.clip(estimate.value, 0, 1))
    usual, ours = stats.t.isf(LEVEL / 2, [max(people - 1, 1), freedom])
    trials = (share * (1 - share) + 1 / people) / variance * (usual / ours) ** 2
    return share * trials, trials


def score_interval(estimate: Estimate, sample: Sample) -> tuple[float, float]:
    """Return the 95% interval of a score between 0 and 1; NaN if the score is undefined.

    For one model's accuracy on one scan of each person, it is the exact binomial interval of Clopper and Pearson.
    """
    if np.isnan(estimate.value):
        return np.nan, np.nan
    low, high = proportion_confint(*_as_binomial(estimate, sample), alpha=LEVEL, method="beta")
    return float(low), float(high)


def score_p_value(estimate: Estimate, sample: Sample, claimed: float) -> float:
    """Return the p-value that the true score is ``claimed``. It is below 0.05 just outside ``score_interval``."""
    right, trials = _as_binomial(estimate, sample)
    tails = [stats.beta.cdf(claimed, right, trials - right + 1), stats.beta.sf(claimed, right + 1, trials - right)]
    return float(min(1, 2 * np.nanmin(tails)))


def mean_interval(correct: np.ndarray, persons: np.ndarray) -> tuple[float, float]:
    """Return the 95% interval of one model's accuracy, given which scans it got right."""
    return score_interval(Estimate.mean(correct), Sample(persons, np.zeros(len(persons))))


def _t_test(difference: float, variance: float, freedom: float, level: float = LEVEL) -> Comparison:
    """Return a difference with its t interval and its two-sided p-value against zero."""
    error = np.sqrt(variance)
    margin = float(stats.t.isf(level / 2, freedom) * error)
    p_value = 2 * stats.t.sf(abs(difference) / error, freedom) if error else difference == 0
    return Comparison(difference, (difference - margin, difference + margin), float(p_value))


def paired_test(row: Estimate, reference: Estimate, sample: Sample) -> Comparison:
    """Return the lead of ``row`` over ``reference`` on the same scans, with its 95% interval and two-sided p-value."""
    lead = Estimate(row.value - reference.value, row.weights, row.residuals - reference.residuals)
    if np.isnan(lead.value):
        return Comparison(np.nan, (np.nan, np.nan), np.nan)
    found = _t_test(lead.value, *_variance(lead, sample)[:2])
    return replace(found, interval=(max(found.interval[0], -1), min(found.interval[1], 1)))


def mean_test(values: np.ndarray, *, folds: bool, level: float = LEVEL) -> Comparison:
    """Return the mean of a quantity that has one value per fit, with its interval and its t-test against zero.

    Parameters
    ----------
    values : ndarray
        With fewer than two, the interval and the p-value are NaN.
    folds : bool
        Whether the fits are the folds of one cross-validation, which get Nadeau and Bengio's correction. Otherwise
        each fit has data of its own.
    level : float, default 0.05
        One minus the interval's coverage.
    """
    if (count := len(values)) < 2:
        return Comparison(float(values[0]) if count else np.nan, (np.nan, np.nan), np.nan)
    variance = values.var(ddof=1) * (1 / count + folds / (count - 1))
    return _t_test(float(values.mean()), variance, count - 1, level)


def holm(p_values: Sequence[float]) -> np.ndarray:
    """Return p-values corrected for their number by Holm's method. An undefined one stays so, and does not count."""
    corrected = np.array(p_values, float)
    if (defined := ~np.isnan(corrected)).sum() > 1:
        corrected[defined] = multipletests(corrected[defined], method="holm")[1]
    return corrected


def corrected(comparisons: Mapping[str, Comparison]) -> dict[str, Comparison]:
    """Return the comparisons of one table, with Holm's p-values."""
    p_values = holm([one.p_value for one in comparisons.values()])
    return {name: replace(one, p_value=float(p)) for (name, one), p in zip(comparisons.items(), p_values, strict=True)}
