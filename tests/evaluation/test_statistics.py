from itertools import product

import numpy as np
import pytest
from scipy import stats

from atlasite.evaluation.statistics import fold_interval, holm, mean_interval, paired_p_value


def test_the_interval_is_the_binomial_one_for_single_scans():
    correct = np.arange(800) < 520
    expected = stats.binomtest(520, 800).proportion_ci(method="wilson")
    assert mean_interval(correct, np.arange(800)) == pytest.approx(tuple(expected), abs=0.004)


def test_repeating_scans_does_not_narrow_the_interval():
    correct, persons = np.arange(50) < 30, np.arange(50)
    assert mean_interval(np.tile(correct, 4), np.tile(persons, 4)) == mean_interval(correct, persons)


def test_the_paired_test_is_mcnemars_for_single_scans():
    first, second = np.random.default_rng(0).random((2, 300)) < [[0.7], [0.6]]
    expected = stats.binomtest((first & ~second).sum(), (first != second).sum()).pvalue
    assert paired_p_value(first, second, np.arange(300)) == pytest.approx(expected)
    assert paired_p_value(first, first, np.arange(300)) == 1


def test_the_paired_test_flips_whole_people():
    first, second = np.random.default_rng(1).random((2, 8, 3)) < [[[0.8]], [[0.4]]]
    differences = first.sum(axis=1) - second.sum(axis=1)
    sums = np.array(list(product([-1, 1], repeat=8))) @ differences
    found = paired_p_value(first.ravel(), second.ravel(), np.repeat(np.arange(8), 3))
    assert found == pytest.approx((abs(sums) >= abs(differences.sum())).mean())


def test_holm():
    assert holm([0.01, 0.04, 0.03, 0.005, 0.6]) == pytest.approx([0.04, 0.09, 0.09, 0.025, 0.6])
    assert holm([0.9, 0.8]).tolist() == [1, 1]
    assert holm([0.02, 0.3, 0.02]) == pytest.approx([0.06, 0.3, 0.06])
    assert holm([np.nan, 0.02]) == pytest.approx([np.nan, 0.04], nan_ok=True)
    assert holm([]).tolist() == []


def test_the_fold_interval_is_students():
    values = np.array([1.0, 2.5, 2.0, 4.0])
    assert fold_interval(values) == pytest.approx(tuple(stats.ttest_1samp(values, 0).confidence_interval()))
    assert np.isnan(fold_interval(values[:1])).all()
