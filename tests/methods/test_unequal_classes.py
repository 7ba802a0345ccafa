"""With far more edges than scans, every default method must still treat a rare class like a common one."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import log_softmax

import atlasite
from atlasite.methods.common.calibration import class_offsets
from atlasite.methods.registry import METHODS

ATLAS = "aal116to40"


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_offsets_minimise_the_balanced_log_loss(n_classes):
    rng = np.random.default_rng(0)
    labels = np.minimum(rng.geometric(0.6, 200) - 1, n_classes - 1)
    scores = rng.standard_normal((200, n_classes)) + np.eye(n_classes)[labels] + [2, 0, -1][:n_classes]

    def loss(offsets):
        logs = log_softmax(scores + offsets, axis=1)
        return -sum(logs[labels == label, label].mean() for label in range(n_classes))

    best = minimize(loss, np.zeros(n_classes)).x
    np.testing.assert_allclose(class_offsets(scores, labels), best - best.mean(), atol=1e-3)


def test_nothing_moves_if_a_class_was_never_held_out():
    assert not class_offsets(np.arange(12.0).reshape(4, 3), np.array([0, 1, 1, 1])).any()


@pytest.mark.parametrize(
    ("method", "settings"),
    [("logistic", {"measure": "tangent"}), ("svm", {}), ("malrr", {}), ("combat", {}), ("aidfusion", {"width": 8})],
)
@pytest.mark.slow
def test_the_rare_class_is_found(method, settings):
    cohort = atlasite.synthetic_cohort(360, atlases=[ATLAS], effect=0.3)
    train, test = cohort[:160], cohort[160:]
    train = train[
        np.sort(np.r_[np.flatnonzero(train.labels == "control"), np.flatnonzero(train.labels == "patient")[:20]])
    ]

    def recalls(**more):
        predicted = METHODS[method].estimator(**settings, **more).fit(train.scans, train.labels).predict(test.scans)
        return [np.mean(predicted[test.labels == label] == label) for label in ("patient", "control")]

    assert min(recalls()) > 0.4
    assert min(recalls()) > recalls(class_weight=None)[0] + 0.1
