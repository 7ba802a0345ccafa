import runpy
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from atlasite.evaluation.statistics import (
    Estimate,
    Sample,
    holm,
    mean_interval,
    mean_test,
    paired_test,
    score_interval,
    score_p_value,
)


def sample(n, blocks=1, n_train=np.inf):
    return Sample(np.arange(n), np.arange(n) * blocks // n, n_train)


@pytest.mark.parametrize(("right", "n"), [(520, 800), (12, 12), (11, 12), (0, 12), (1, 1)])
def test_one_models_interval_is_the_exact_binomial_one(right, n):
    expected = stats.binomtest(right, n).proportion_ci(method="exact")
    assert mean_interval(np.arange(n) < right, np.arange(n)) == pytest.approx(tuple(expected))


def test_repeating_scans_does_not_narrow_the_interval():
    correct, persons = np.arange(50) < 30, np.arange(50)
    assert mean_interval(np.tile(correct, 4), np.tile(persons, 4)) == pytest.approx(mean_interval(correct, persons))


def test_the_p_value_of_a_score_is_the_level_at_the_ends_of_its_interval():
    estimate, scans = Estimate.mean(np.arange(90) % 3 > 0), sample(90, 10, 81)
    ends = score_interval(estimate, scans)
    assert [score_p_value(estimate, scans, end) for end in ends] == pytest.approx([0.05, 0.05])
    assert score_p_value(Estimate.mean(np.ones(12)), sample(12), 0.5) == pytest.approx(2 / 2**12)


def test_shared_training_scans_widen_the_paired_t_interval_by_nadeau_and_bengios_factor():
    first, second = (np.random.default_rng(0).random((2, 2000)) < [[0.7], [0.6]]).astype(int)
    plain = stats.ttest_rel(first, second).confidence_interval()
    given, folded = (paired_test(*map(Estimate.mean, (first, second)), sample(2000, 1, n)) for n in (np.inf, 1800))
    assert given.interval == pytest.approx(tuple(plain), abs=1e-4)
    assert np.ptp(folded.interval) / np.ptp(given.interval) == pytest.approx(np.sqrt(1 + 10 / 9))


def test_a_lead_that_differs_between_sites_is_tested_over_sites():
    by_site = np.array([0.4, -0.2, 0.3, 0.1])
    row, reference = Estimate.mean(0.5 + np.repeat(by_site, 100)), Estimate.mean(np.full(400, 0.5))
    assert paired_test(row, reference, sample(400)).p_value < 1e-6
    expected = mean_test(by_site, folds=True).p_value
    assert paired_test(row, reference, sample(400, 4, 300)).p_value == pytest.approx(expected, abs=0.005)


def test_a_tie_on_few_people_is_not_certain():
    same = Estimate.mean(np.ones(12))
    tie = paired_test(same, same, sample(12))
    assert (tie.difference, tie.p_value) == (0, 1) and tie.interval[1] > 0.15


@pytest.mark.parametrize("case", ["kfold, 12 people, 3 folds", "site_out, 3 sites, no effect"])
@pytest.mark.slow
def test_equal_methods_are_seldom_told_apart(case):
    benchmark = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/null_comparisons.py"))
    rates = benchmark["error_rates"](benchmark["CASES"][case], 200)
    assert max(rates[name] for name in ("test", "accuracy", "balanced_accuracy", "auc")) <= 6


@pytest.mark.slow
def test_holm():
    assert holm([0.01, 0.04, 0.03, 0.005, 0.6]) == pytest.approx([0.04, 0.09, 0.09, 0.025, 0.6])
    assert holm([0.9, 0.8]).tolist() == [1, 1]
    assert holm([np.nan, 0.02, 0.5]) == pytest.approx([np.nan, 0.04, 0.5], nan_ok=True)
    assert holm([]).tolist() == []


def test_a_mean_over_seeds_gets_students_test_and_one_over_folds_the_corrected_one():
    values = np.array([1.0, 2.5, 2.0, 4.0])
    student, seeds = stats.ttest_1samp(values, 0), mean_test(values, folds=False)
    assert (*seeds.interval, seeds.p_value) == pytest.approx((*student.confidence_interval(), student.pvalue))
    assert np.ptp(mean_test(values, folds=True).interval) == pytest.approx(np.ptp(seeds.interval) * np.sqrt(1 + 4 / 3))
    assert np.isnan(mean_test(values[:1], folds=True).interval).all()
