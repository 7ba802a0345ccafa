"""The contract of every site-adapting classifier."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

import atlasite
from adaptation_helpers import forget, hold_out
from atlasite import InputError, MaLRRClassifier
from atlasite.data.scans import Scans
from atlasite.data.splits import site_folds
from atlasite.methods.baselines.lrr import LRR
from atlasite.methods.baselines.malrr1 import MaLRR1
from atlasite.methods.baselines.pooled import CentredPCA
from atlasite.methods.baselines.rdalr import RDALR
from atlasite.methods.baselines.tca import TCA

ATLAS = "aal116to24"
UNTUNED = {"search_budget": 1, "class_weight": None}
every_method = pytest.mark.parametrize("method", [MaLRRClassifier, CentredPCA, LRR, RDALR, TCA, MaLRR1])


@pytest.fixture
def solves(monkeypatch):
    """The settings of every maLRR solve."""
    forget()
    calls, solve = [], MaLRRClassifier._solve
    monkeypatch.setattr(MaLRRClassifier, "_solve", lambda *args, **given: calls.append(given) or solve(*args, **given))
    return calls


# RDALR and maLRR-1 may turn a source any way, and so swap its classes: no accuracy can be asked of them.
@pytest.mark.parametrize("method", [MaLRRClassifier, CentredPCA, LRR, TCA])
@pytest.mark.slow
def test_finds_the_planted_effect_but_not_shuffled_labels(method, cohort):
    sources, target = hold_out(cohort)

    def auc(labels):
        model = method(ATLAS, n_components=10, **UNTUNED).fit(sources.scans, labels, target.scans)
        return roc_auc_score(target.labels, model.decision_function(target.scans))

    rng = np.random.default_rng(0)
    assert auc(sources.labels) > 0.75
    assert np.mean([auc(rng.permutation(sources.labels)) for _ in range(30)]) == pytest.approx(0.5, abs=0.1)


@every_method
@pytest.mark.slow
def test_deferred_adaptation_equals_a_fit_for_each_site(method, cohort):
    train, test = cohort[:84], cohort[84:]
    model = method(ATLAS, n_components=8, **UNTUNED)
    deferred = clone(model).fit(train.scans, train.labels).decision_function(test.scans)
    for site in np.unique(test.sites):
        scans = test.scans[test.sites == site]
        expected = model.fit(train.scans, train.labels, scans).decision_function(scans)
        np.testing.assert_allclose(deferred[test.sites == site], expected, atol=1e-8)


@pytest.mark.filterwarnings("ignore::atlasite.methods.common.adaptation.domains.CollapseWarning")
@every_method
@pytest.mark.parametrize("classifier", ["svm", "knn"])
@pytest.mark.slow
def test_tiny_sites_and_six_classes(method, classifier):
    small = atlasite.synthetic_cohort(30, classes=list("abcdef"), atlases=[ATLAS])
    scans = Scans(small.ids, small.persons, ["t"] * 5 + ["lone"] + ["s"] * 24, small.scans.signals)
    model = method(classifier=classifier, search_budget=1).fit(scans[5:], small.labels[5:], scans[:5])
    scores = (model.decision_function if classifier == "svm" else model.predict_proba)(scans[:5])
    assert scores.shape == (5, 6) and np.isfinite(scores).all()
    assert list(model.predict(scans[:5])) == list(model.classes_[scores.argmax(axis=1)])
    assert hasattr(model, "predict_proba") != hasattr(model, "decision_function")


def test_a_sites_only_scan_is_scored_without_adaptation_and_changes_no_other_score():
    small = atlasite.synthetic_cohort(40, atlases=["aal116to6"])
    scans = Scans(small.ids, small.persons, ["lone"] + ["a"] * 19 + ["b"] * 20, small.scans.signals)
    model = MaLRRClassifier(n_components=None, **UNTUNED).fit(scans[5:], small.labels[5:])
    with pytest.warns(UserWarning, match="Site lone has one scan"):
        scores = model.decision_function(scans[:5])
    np.testing.assert_array_equal(scores[1:], model.decision_function(scans[1:5]))
    edges, sites = scans.edges("aal116to6"), scans.sites[5:]
    centred = np.array(
        [row - edges[5:][sites == site].mean(axis=0) for row, site in zip(edges[5:], sites, strict=True)]
    )
    scale = np.sqrt((centred**2).sum(axis=1).mean())
    plain = SVC(kernel="linear").fit(centred / scale, small.labels[5:])
    assert scores[0] == pytest.approx(
        plain.decision_function((edges[:1] - edges[5:].mean(axis=0)) / scale)[0], abs=5e-3
    )


@every_method
@pytest.mark.slow
def test_further_scans_of_the_target_are_scored_one_by_one(method, cohort):
    sources, target = hold_out(cohort)
    model = method(ATLAS, n_components=10, search_budget=1).fit(sources.scans, sources.labels, target.scans[:20])
    scores = model.decision_function(target.scans)
    assert len(set(scores)) == len(target)
    np.testing.assert_allclose(model.decision_function(target.scans[:20]), scores[:20], atol=1e-10)
    assert model.decision_function(target.scans[30]) == pytest.approx(scores[30])


@pytest.mark.slow
def test_neither_order_nor_the_memo_changes_a_bit(cohort):
    sources, target = hold_out(cohort)
    model, scores = MaLRRClassifier(ATLAS, n_components=10), []
    for step, fresh in [(1, True), (1, False), (-1, True)]:
        if fresh:
            forget()
        model.fit(sources.scans[::step], sources.labels[::step], target.scans[::step])
        scores.append(model.decision_function(target.scans).tobytes())
    assert len(set(scores)) == 1


def test_fits_on_the_same_scans_share_one_solve(cohort, solves):
    sources, target = hold_out(cohort)
    train = cohort[~np.isin(cohort.ids, target.ids[:10])]
    model = MaLRRClassifier(ATLAS, n_components=10, **UNTUNED)
    unlabelled = model.fit(sources.scans, sources.labels, target.scans).decision_function(target.scans[:10])
    labelled = model.fit(train.scans, train.labels, target.scans).decision_function(target.scans[:10])
    model.set_params(classifier="knn").fit(train.scans, train.labels, target.scans[:10])
    assert len(solves) == 1 and not np.allclose(unlabelled, labelled)
    model.set_params(beta=2.0).fit(train.scans, train.labels, target.scans)
    model.fit(train.scans[1:], train.labels[1:], target.scans[1:])
    assert len(solves) == 3


def test_deferred_predictions_solve_once_for_each_site_and_follow_the_labels(cohort, solves):
    train, test = cohort[:84], cohort[84:]
    model = MaLRRClassifier(ATLAS, n_components=8, **UNTUNED).fit(train.scans, train.labels)
    predicted, status = model.predict(test.scans), model.diagnostics(test.scans)
    assert list(predicted == "patient") == list(model.decision_function(test.scans) > 0)
    assert list(status["sites"]) == ["site1", "site2", "site3"]
    assert list(status["converged"]) == [True] * 3 and list(status["collapsed"]) == [False] * 3
    swapped = np.where(train.labels == "patient", "control", "patient")
    assert (model.fit(train.scans, swapped).predict(test.scans) != predicted).all()
    assert len(solves) == 3


@pytest.mark.slow
def test_tuning_scores_folds_of_source_sites_and_never_sees_the_target(cohort, solves):
    sources, target = hold_out(cohort)
    model = MaLRRClassifier(ATLAS, n_components=8, class_weight=None, search_budget=4)
    model.fit(sources.scans, sources.labels, target.scans)
    alphas, scores = [1, 1 / 3, 3, 0.1], model.search_scores_
    assert [one["alpha"] for one in solves] == [*np.repeat(alphas, 2), alphas[scores.argmax()]]
    assert model.penalties_["alpha"] == alphas[scores.argmax()] and model.penalties_["beta"] > 0

    forget()
    train = cohort[~np.isin(cohort.ids, target.ids[:10])]
    assert list(clone(model).fit(train.scans, train.labels, target.scans[:5]).search_scores_) == list(scores)
    plain = MaLRRClassifier(ATLAS, n_components=8, alpha=model.choice_.alpha, C=model.choice_.C, **UNTUNED)
    predicted = sources.labels.copy()
    for kept, held in site_folds(sources.scans, 3):
        plain.fit(sources.scans[kept], sources.labels[kept], sources.scans[held])
        predicted[held] = plain.predict(sources.scans[held])
    assert balanced_accuracy_score(sources.labels, predicted) == pytest.approx(scores.max(), abs=0.1)


def test_a_given_setting_is_kept_and_the_others_are_searched(cohort):
    sources, target = hold_out(cohort)
    given = MaLRRClassifier(ATLAS, alpha=2.0, C=0.5).fit(sources.scans, sources.labels, target.scans)
    assert (given.choice_.alpha, given.choice_.C) == (2.0, 0.5)
    assert len(given.search_scores_) == 2  # 50 components, and the fewer than 100 that the sources have
    untuned = MaLRRClassifier(ATLAS, **UNTUNED).fit(sources.scans, sources.labels, target.scans).choice_
    assert (untuned.n_components, untuned.alpha, untuned.C, untuned.offsets) == (50, 1, 1, None)


def test_a_single_source_site_is_tuned_on_folds_of_its_people(cohort):
    source, target = (cohort[cohort.sites == site] for site in ("site2", "site1"))
    model = MaLRRClassifier(ATLAS, n_components=8).fit(source.scans, source.labels, target.scans)
    assert len(model.search_scores_) == 5 and model.search_scores_.max() > 0.6


def test_works_in_a_grid_search(cohort):
    search = GridSearchCV(
        MaLRRClassifier(ATLAS, **UNTUNED), {"n_components": [1, 8]}, cv=2, scoring="roc_auc", error_score="raise"
    )
    assert search.fit(cohort.scans, cohort.labels).best_params_ == {"n_components": 8}


def test_bad_input(cohort):
    sources, target = hold_out(cohort)
    model = MaLRRClassifier(ATLAS, n_components=5, **UNTUNED)
    with pytest.raises(NotFittedError):
        model.predict(target.scans)
    with pytest.raises(InputError, match="Refit"):
        model.fit(sources.scans, sources.labels, target.scans).predict(cohort.scans)
    with pytest.raises(InputError, match="one site"):
        model.fit(sources.scans, sources.labels, cohort.scans)
    with pytest.raises(InputError, match="another site"):
        model.fit(target.scans, target.labels).predict(target.scans)
    with pytest.raises(InputError, match="Two different scans"):
        renamed = Scans(target.ids[::-1], target.persons, target.sites, target.scans.signals)
        model.fit(cohort.scans, cohort.labels, renamed)
    with pytest.raises(NotFittedError):
        model.predict(target.scans)
    with pytest.raises(InputError, match="Lower n_rows"):
        clone(model).set_params(n_rows=6).fit(sources.scans, sources.labels)
    with pytest.raises(InputError, match="trained on 24 regions"):
        other = Scans(target.ids, target.persons, target.sites, {ATLAS: target.scans.under("ho110to16")})
        model.fit(sources.scans, sources.labels).predict(other)
    for atlas, message in [(None, "several atlases"), ([ATLAS] * 2, "each once"), ("cc200", "no atlas")]:
        with pytest.raises(InputError, match=message):
            MaLRRClassifier(atlas).fit(sources.scans, sources.labels)
