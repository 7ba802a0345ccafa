import numpy as np
from scipy.special import softmax
from sklearn.linear_model import Ridge
from sklearn.metrics import log_loss

from atlasite.methods.common.calibration import calibrate
from atlasite.methods.sitefusion.ridge import class_targets, dual_path, held_out_scores


def test_the_dual_path_solves_the_normal_equations_with_free_site_intercepts():
    rng = np.random.default_rng(0)
    rows, sites, targets = rng.standard_normal((20, 50)), rng.integers(3, size=20), class_targets(np.arange(20) % 3)
    design, penalties = np.hstack([rows, np.eye(3)[sites]]), np.array([0.1, 10])
    for penalty, dual in zip(penalties, dual_path(rows @ rows.T, targets, sites, penalties), strict=True):
        plain = np.linalg.solve(design.T @ design + np.diag([penalty] * 50 + [0] * 3), design.T @ targets)
        np.testing.assert_allclose(rows.T @ dual, plain[:50], atol=1e-9)


def test_held_out_scores_within_a_site_owe_nothing_to_centring_it_whole():
    raw, targets = np.random.default_rng(0).standard_normal((20, 200)), class_targets(np.arange(20) % 2)
    centred, train, test = raw - raw.mean(axis=0), np.arange(15), np.arange(15, 20)
    (scores,) = held_out_scores(centred @ centred.T, targets, np.zeros(20), [(train, test)], np.array([0.5]))
    plain = Ridge(alpha=0.5).fit(raw[train], targets[train]).predict(raw[test])
    np.testing.assert_allclose(scores, plain - targets[train].mean(axis=0), atol=1e-9)


def test_calibration_recovers_the_model_and_never_reverses_scores():
    rng = np.random.default_rng(0)
    scores = 0.1 * rng.standard_normal((20_000, 3))
    labels = rng.multinomial(1, softmax(15 * scores + [0, 1, -1], axis=1)).argmax(axis=1)
    gain, offsets, loss = calibrate(scores, labels)
    np.testing.assert_allclose([gain / 15, *(offsets - offsets[0])], [1, 0, 1, -1], atol=0.06)
    assert calibrate(-scores, labels).gain > 0
    np.testing.assert_allclose(loss, log_loss(labels, softmax(gain * scores + offsets, axis=1)), atol=1e-3)
    np.testing.assert_allclose(calibrate(scores / 1000, labels).loss, loss)
