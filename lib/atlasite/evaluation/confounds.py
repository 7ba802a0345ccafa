"""Confounds: how they differ between classes, and taking them out of features."""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats
from statsmodels.stats.contingency_tables import mcnemar

from atlasite.data.cohort import Cohort
from atlasite.evaluation.statistics import holm
from atlasite.methods.common.confound_design import ConfoundDesign, is_category

# A category with more levels is described by their number.
MOST_LEVELS = 4


def confounds_of(cohort: Cohort) -> pd.DataFrame:
    """Return the site and the cohort's confounds, without those that never vary."""
    table = pd.concat([pd.Series(cohort.sites, name="site"), cohort.confounds], axis=1)
    return table.loc[:, table.nunique() > 1]


def regress_out(
    train: np.ndarray, test: np.ndarray, train_confounds: pd.DataFrame, test_confounds: pd.DataFrame
) -> tuple[np.ndarray, np.ndarray]:
    """Return the training and test features, minus what a linear fit to the training rows predicts from the confounds.

    Parameters
    ----------
    train, test : ndarray of shape (scans, features)
        Each feature keeps its training mean.
    train_confounds, test_confounds : DataFrame
        A row for each of those scans. Columns are numbers or categories, and may have missing values.
    """
    if train_confounds.empty:
        return train, test
    encoder = ConfoundDesign().fit(train_confounds)
    known, new = encoder.transform(train_confounds), encoder.transform(test_confounds)
    known, new = known - known.mean(axis=0), new - known.mean(axis=0)
    slopes = np.linalg.pinv(known, rtol=1e-8).astype(train.dtype) @ train
    return train - known.astype(train.dtype) @ slopes, test - new.astype(test.dtype) @ slopes


def _describe(values: pd.Series, levels: list[str] | None) -> str:
    """Return one class's cell of the table: a number's mean and deviation, or a category's counts."""
    if values.empty:
        return ""
    if levels is None:
        return f"{values.mean():.4g}" + (f" ± {values.std():.3g}" if len(values) > 1 else "")
    if len(levels) > MOST_LEVELS:
        return f"{values.nunique()} of {len(levels)} levels"
    return ", ".join(f"{level}: {(values == level).sum()}" for level in levels)


def _unpaired_p_value(values: pd.Series, categories: bool) -> float:
    """Return the p-value that a confound does not differ between classes of different people.

    ``values`` is indexed by class and person, and has each person once.
    """
    labels = values.index.get_level_values(0)
    if values.nunique() < 2 or labels.nunique() < 2:
        return np.nan
    if categories:
        return stats.chi2_contingency(pd.crosstab(labels, values.to_numpy())).pvalue
    return stats.kruskal(*(group for _, group in values.groupby(labels))).pvalue


def _paired_p_values(first: pd.Series, second: pd.Series, categories: bool) -> list[float]:
    """Compare the same people in two classes, and return one p-value for a number or one per level of a category."""
    if (first == second).all():
        return [1.0]
    if not categories:
        return [stats.wilcoxon(first, second).pvalue]
    levels = sorted({*first, *second})
    tables = (np.bincount(2 * (first == level) + (second == level), minlength=4).reshape(2, 2) for level in levels)
    return [mcnemar(table).pvalue for table in tables][: 1 if len(levels) == 2 else None]


def _p_value(values: pd.Series, categories: bool) -> float:
    """Return the p-value that a confound, indexed by class and person, does not differ between the classes."""
    if values.index.get_level_values(1).is_unique:
        return _unpaired_p_value(values, categories)
    tests = []
    for pair in combinations(values.index.unique(0), 2):
        smaller, larger = sorted(pair, key=lambda label: len(values[label]))
        if len(both := values[smaller].index.intersection(values[larger].index)):
            tests += _paired_p_values(values[smaller][both], values[larger][both], categories)
        apart = pd.concat({smaller: values[smaller], larger: values[larger].drop(both)})
        tests.append(_unpaired_p_value(apart, categories))
    return float(np.nanmin(holm(tests)))


def differences(cohort: Cohort) -> pd.DataFrame:
    """Return a row per confound: its summary in each class, the people who lack it, and a test of no difference.

    A person counts once in a class, with their mean or their first value. Numbers get the Kruskal-Wallis test, and
    categories the chi-squared test. Where people are in several classes, as before and after a treatment, each two
    classes are also compared within those people, by Wilcoxon's or McNemar's test. Between people, they count in the
    smaller class alone. The p-value is then the smallest, after Holm's correction.
    """
    classes, lines = np.unique(cohort.labels).tolist(), []
    for name, column in confounds_of(cohort).items():
        people = column.groupby([cohort.labels, cohort.persons]).agg("first" if is_category(column) else "mean")
        known = people.dropna()
        labels, levels = known.index.get_level_values(0), sorted(set(known)) if is_category(column) else None
        groups = [known[labels == label] for label in classes]
        p_value = _p_value(known, levels is not None)
        lines.append([name, *(_describe(group, levels) for group in groups), len(people) - len(known), p_value])
    return pd.DataFrame(
        lines, columns=["Confound", *(f"In {label}" for label in classes), "Missing", "p (no difference)"]
    )
