import numpy as np
import pytest
from scipy.linalg import inv, sqrtm
from scipy.optimize import brentq
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_predict, cross_val_score
from sklearn.utils.class_weight import compute_sample_weight

from atlasite import InputError
from atlasite.data.connectivity import tangent, upper_triangle
from atlasite.data.splits import inner_folds
from atlasite.methods.baselines.logistic import Logistic
from atlasite.methods.common import tuning
from atlasite.methods.common.edges import Edges, mean_covariance
from atlasite.methods.common.features import gram
from atlasite.methods.common.sparse_path import largest_penalty, sparse_path

pytestmark = pytest.mark.slow

ATLAS = "ho110to16"


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_fit_in_the_span_equals_a_plain_fit_on_the_edges(cohort, n_classes):
    labels = cohort.labels.copy()
    if n_classes == 3:
        labels[cohort.sites == "site1"] = "other"
    train, test = cohort.scans[:80], cohort.scans[80:]
    model = Logistic(class_weight=None).fit(train, labels[:80])
    edges = np.hstack([cohort.scans.edges(name) for name in cohort.scans.atlases])
    plain = LogisticRegression(C=model.model_.c, tol=1e-9, max_iter=10_000).fit(edges[:80], labels[:80])
    np.testing.assert_allclose(model.predict_proba(test), plain.predict_proba(edges[80:]), atol=5e-3)


@pytest.mark.parametrize(("n_classes", "class_weight", "leading"), [(2, None, 10), (3, "balanced", 10), (2, None, 500)])
def test_the_solver_for_many_scans_finds_the_same_optimum(cohort, monkeypatch, n_classes, class_weight, leading):
    labels = np.where((cohort.sites == "site1") & (n_classes == 3) & (np.arange(120) < 60), "other", cohort.labels)
    exact = Logistic(ATLAS, class_weight=class_weight).fit(cohort.scans, labels)
    monkeypatch.setattr(tuning, "MAX_SPAN_ROWS", 0)
    monkeypatch.setattr(tuning, "LEADING_DIRECTIONS", leading)
    monkeypatch.delattr(tuning, "principal_coordinates")
    model = Logistic(ATLAS, class_weight=class_weight).fit(cohort.scans, labels)
    assert model.model_.c == pytest.approx(exact.model_.c)
    assert model.model_.inner_loss == pytest.approx(exact.model_.inner_loss, abs=2e-3)
    np.testing.assert_allclose(model.predict_proba(cohort.scans), exact.predict_proba(cohort.scans), atol=2e-3)


def test_c_minimises_the_held_out_log_loss(cohort):
    model = Logistic([ATLAS]).fit(cohort.scans, cohort.labels).model_
    edges, folds = cohort.scans.edges(ATLAS), inner_folds(cohort.scans, cohort.labels, 5, 0)

    def loss(c):
        plain = LogisticRegression(C=c, tol=1e-8, max_iter=10_000)
        return log_loss(cohort.labels, cross_val_predict(plain, edges, cohort.labels, cv=folds, method="predict_proba"))

    assert model.inner_loss == pytest.approx(loss(model.c), abs=2e-3)
    assert loss(model.c) < min(loss(model.c / 10**0.5), loss(model.c * 10**0.5))


@pytest.mark.parametrize(("l1_ratio", "n_classes"), [(1.0, 2), (0.5, 2), (0.5, 3)])
def test_the_sparse_path_equals_saga(l1_ratio, n_classes):
    rng = np.random.default_rng(0)
    labels = np.arange(60) % n_classes
    features = rng.standard_normal((60, 400)) + 1.5 * np.eye(400)[labels]
    features -= features.mean(axis=0)
    largest = largest_penalty(features, labels, l1_ratio)
    (empty, _), (first, _), (weights, _) = sparse_path(features, labels, largest * np.array([1, 0.95, 0.3]), l1_ratio)
    saga = LogisticRegression(C=1 / (0.3 * largest), l1_ratio=l1_ratio, solver="saga", tol=1e-6, max_iter=10_000)
    assert not empty.any()
    assert first.any()
    np.testing.assert_allclose(weights, saga.set_params(random_state=0).fit(features, labels).coef_.T, atol=1e-2)


@pytest.mark.parametrize(
    ("penalty", "solver"), [("l2", {}), ("l1", {"l1_ratio": 1, "solver": "liblinear", "intercept_scaling": 100})]
)
def test_balanced_classes_weigh_the_fit_and_the_choice_of_c_as_in_scikit_learn(cohort, penalty, solver):
    uneven = cohort[(cohort.labels == "control") | (np.arange(120) % 5 < 2)]
    model = Logistic(ATLAS, penalties=[penalty], class_weight="balanced").fit(uneven.scans, uneven.labels)
    edges, folds = uneven.scans.edges(ATLAS), inner_folds(uneven.scans, uneven.labels, 5, 0)
    edges -= edges.mean(axis=0)
    plain = LogisticRegression(C=model.model_.c, class_weight="balanced", tol=1e-4, max_iter=300, random_state=0)
    scores = cross_val_predict(plain.set_params(**solver), edges, uneven.labels, cv=folds, method="decision_function")
    worth = compute_sample_weight("balanced", uneven.labels)
    offset = brentq(lambda shift: np.average(expit(scores + shift), weights=worth) - 0.5, -9, 9)
    expected = expit(plain.fit(edges, uneven.labels).decision_function(edges) + offset)
    np.testing.assert_allclose(model.predict_proba(uneven.scans)[:, 1], expected, atol=2e-2)
    loss = log_loss(uneven.labels, expit(scores + offset), sample_weight=worth)
    assert model.model_.inner_loss == pytest.approx(loss, abs=5e-3)


@pytest.mark.parametrize("penalty", ["l2", "l1", "elasticnet", "none"])
def test_each_penalty_finds_the_planted_effect(cohort, penalty):
    model = Logistic(penalties=[penalty], n_folds=2)
    assert cross_val_score(model, cohort.scans, cohort.labels, cv=2).mean() > 0.75


def test_the_reference_of_two_matrices_is_their_geodesic_midpoint(cohort):
    first, second = pair = cohort.scans[:2].covariances(ATLAS)
    np.testing.assert_allclose(mean_covariance(pair), first @ sqrtm(inv(first) @ second), atol=1e-9)


def test_tangent_features_use_the_reference_of_the_training_scans(cohort):
    train, test = cohort.scans[:40], cohort.scans[40:50]
    features = Edges(ATLAS, measure="tangent")
    edges = features.fit_transform(train)
    expected = np.stack(list(tangent(test.covariances(ATLAS), mean_covariance(train.covariances(ATLAS)))))
    np.testing.assert_allclose(features.transform(test), upper_triangle(expected), atol=1e-6)
    np.testing.assert_array_equal(features.transform(train), edges)


def test_gram_sums_over_every_column():
    rows = np.random.default_rng(0).standard_normal((5, 9000))
    np.testing.assert_allclose(gram(rows), rows @ rows.T)
    np.testing.assert_allclose(gram(rows[:2], rows), rows[:2] @ rows.T)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"penalties": []}, "penalties"),
        ({"measure": "covariance"}, "measure"),
        ({"atlases": [ATLAS, ATLAS]}, "each once"),
        ({"atlases": ["cc200"]}, "no atlas"),
    ],
)
def test_bad_settings_are_refused(cohort, settings, message):
    with pytest.raises(InputError, match=message):
        Logistic(**settings).fit(cohort.scans, cohort.labels)
