from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.base import clone
from sklearn.linear_model import LinearRegression

import atlasite
from atlasite.data.scans import Scans
from atlasite.data.splits import stratified_folds
from atlasite.evaluation.analyses import (
    EachConfound,
    Patterns,
    Permutations,
    SomePermutations,
    WithoutConfounds,
    haufe_patterns,
)
from atlasite.evaluation.confounds import differences, regress_out
from atlasite.methods.baselines.confounds import Confounds
from atlasite.methods.baselines.svm import SVM

pytestmark = pytest.mark.slow

ATLASES = ("aal116to12",)
MODEL = atlasite.Logistic(measure="tangent", class_weight="balanced", n_folds=2)


def study(classes="ab", effect=0.6):
    """With unequal classes. Returns the first of three folds too."""
    cohort = atlasite.synthetic_cohort(72, classes=list(classes), atlases=ATLASES, effect=effect)
    cohort = cohort[(cohort.labels != "a") | (np.arange(72) < 48)]
    return cohort, *stratified_folds(cohort.scans, cohort.labels, 3, 0)[0]


@pytest.mark.parametrize(
    ("classes", "model"),
    [("ab", MODEL), ("abc", MODEL), ("ab", atlasite.Logistic(n_folds=2)), ("ab", SVM(n_folds=2))],
)
def test_each_permutation_gives_what_fitting_anew_gives(classes, model):
    cohort, train, test = study(classes)
    record = (analysis := Permutations(2, 3, 0))(model, cohort, train, test)
    real, *permuted = (clone(model).fit(cohort.scans[train], labels[train]) for labels in analysis.labellings(cohort))
    scores = "predict_proba" if hasattr(model, "predict_proba") else "decision_function"
    expected = getattr(real, scores)(cohort.scans[test]).reshape(len(test), -1)
    # The intercept comes from the inner folds, which the shared solver fits less exactly than the final model.
    np.testing.assert_allclose(record["scores"][:, -expected.shape[1] :], expected, atol=1e-2)
    for row, refitted in enumerate(permuted):
        np.testing.assert_array_equal(record["null_predicted"][row], refitted.predict(cohort.scans[test]))
        expected = getattr(refitted, scores)(cohort.scans[test]).reshape(len(test), -1)
        assert stats.spearmanr(record["null_ranks"][row, :, -1], expected[:, -1]).statistic > 0.99


@pytest.mark.parametrize(
    ("analysis", "model"),
    [(Patterns(ATLASES), MODEL), (WithoutConfounds(ATLASES), MODEL), (EachConfound(), Confounds(n_folds=2))],
)
def test_test_labels_reach_no_analysis(analysis, model):
    cohort, train, test = study()
    scrambled = cohort.labels.copy()
    scrambled[test] = scrambled[test][::-1]
    np.testing.assert_equal(*(analysis(model, one, train, test) for one in (cohort, replace(cohort, labels=scrambled))))


def test_the_rounds_of_a_sequential_test_are_parts_of_the_whole():
    cohort, train, test = study()
    whole, *rounds = (
        one(SVM(n_folds=2, kernels=["linear"]), cohort, train, test)
        for one in (Permutations(3, 3, 0), SomePermutations(3, 3, 0, 0, 1), SomePermutations(3, 3, 0, 1, 3))
    )
    for name in ("null_truth", "null_predicted", "null_ranks"):
        np.testing.assert_array_equal(np.concatenate([one[name] for one in rounds]), whole[name])


def test_the_patterns_come_with_the_plain_fit():
    cohort, train, test = study()
    record, plain = Patterns(ATLASES)(MODEL, cohort, train, test), clone(MODEL)
    plain.fit(cohort.scans[train], cohort.labels[train])
    np.testing.assert_array_equal(record["scores"], plain.predict_proba(cohort.scans[test]))
    expected = np.cov(plain.features_(cohort.scans[train]).T) @ plain.model_.weights[:, 0]
    assert np.corrcoef(record["pattern"][1], expected)[0, 1] > 0.9999


def test_a_feature_that_only_cancels_noise_has_a_weight_but_no_pattern():
    signal, noise = np.random.default_rng(0).normal(size=(2, 5000))
    features = np.column_stack([signal + noise, noise])
    score = features @ [1, -1]
    np.testing.assert_allclose(haufe_patterns(features, np.c_[-score, score]), [[-1, 0], [1, 0]], atol=0.05)


def test_confounds_are_regressed_out_with_the_training_rows_slopes():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"iq": rng.normal(100, 15, 40), "drug": rng.choice(["no", "yes"], 40)})
    design = np.c_[table["iq"], table["drug"] == "yes"]
    features = design @ rng.normal(size=(2, 5)) + rng.normal(size=(40, 5))
    expected = features - LinearRegression().fit(design[:30], features[:30]).predict(design) + features[:30].mean(0)
    np.testing.assert_allclose(np.vstack(regress_out(features[:30], features[30:], table[:30], table[30:])), expected)


@pytest.mark.parametrize("model", [MODEL, SVM(n_folds=2)])
def test_an_effect_that_a_confound_explains_goes_with_it(model):
    cohort, train, test = study(effect=2)
    cohort = replace(cohort, confounds=pd.DataFrame({"drug": np.where(cohort.labels == "a", "no", "yes")}))
    before, after = (
        analysis(ATLASES)(model, cohort, train, test)["predicted"] for analysis in (Patterns, WithoutConfounds)
    )
    assert (before == cohort.labels[test]).mean() > 0.85 > 0.7 > (after == cohort.labels[test]).mean()


def test_differences_count_each_person_once():
    cohort, *_ = study()
    iq = np.where(np.arange(len(cohort)) < 2, np.nan, 100 + 5 * (cohort.labels == "b") + np.arange(len(cohort)) % 9)
    cohort = replace(cohort, confounds=pd.DataFrame({"IQ": iq, "scanner": "same"}))
    twice = cohort[np.repeat(np.arange(len(cohort)), 2)]
    twice = replace(twice, scans=Scans(range(len(twice)), twice.persons, twice.sites, {}))
    table = differences(twice).set_index("Confound")
    assert table.index.tolist() == ["site", "IQ"]
    expected = stats.kruskal(*(iq[cohort.labels == label] for label in "ab"), nan_policy="omit").pvalue
    assert table.loc["IQ", ["Missing", "p (no difference)"]].tolist() == [2, pytest.approx(expected)]


def test_confounds_are_compared_within_people_who_are_in_both_classes(cohort):
    before = np.random.default_rng(0).uniform(0.05, 0.5, 30)
    table = pd.DataFrame(
        {
            "motion": np.r_[before, before + np.linspace(0.01, 0.02, 30)],
            "age": np.tile(np.arange(30.0), 2),
            "drug": ["no"] * 38 + ["yes"] * 22,
        }
    )
    scans = Scans(range(60), np.tile(range(30), 2), ["one"] * 60, {})
    paired = replace(cohort, scans=scans, labels=np.repeat(["before", "after"], 30), confounds=table)
    found = differences(paired).set_index("Confound")["p (no difference)"]
    assert found.to_dict() == pytest.approx({"motion": 2 / 2**30, "age": 1, "drug": 2 / 2**22}, rel=1e-6, abs=0)
    # Only the youngest ten came back.
    assert differences(paired[np.arange(40)]).set_index("Confound").loc["age", "p (no difference)"] < 0.001
