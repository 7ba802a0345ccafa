import numpy as np
import pytest

from adaptation_helpers import random_domains
from atlasite.methods.baselines.lrr import solve_lrr
from atlasite.methods.common.adaptation.domains import Domains

pytestmark = pytest.mark.slow


def plain_lrr(X, alpha):
    """X Z by the alternating direction method on the full scans × scans Z, with a fixed penalty of 1."""
    n = X.shape[1]
    (Z, Y2), (E, Y1) = np.zeros((2, n, n)), np.zeros((2, *X.shape))
    for _ in range(1000):
        u, s, vt = np.linalg.svd(Z + Y2)
        J = u * np.maximum(s - 1, 0) @ vt
        Z = np.linalg.solve(np.eye(n) + X.T @ X, X.T @ (X - E + Y1) + J - Y2)
        R = X - X @ Z + Y1
        E = R * np.maximum(1 - alpha / np.linalg.norm(R, axis=0), 0)
        Y1, Y2 = R - E, Y2 + Z - J
    return X @ Z


@pytest.mark.parametrize("features", [6, 40])
def test_finds_the_minimum_of_the_full_problem(features, monkeypatch):
    # The usual schedule stops a little short of the minimum.
    monkeypatch.setattr("atlasite.methods.common.adaptation.domains.GROWTH", 1.01)
    domains = random_domains(features, (8, 7, 9))
    result, expected = solve_lrr(domains, alpha=0.3, mu=0.1, max_iter=2000), plain_lrr(domains.features.T, 0.3).T
    assert result.converged and np.abs(expected - domains.features).max() > 0.1
    np.testing.assert_allclose(result.adapted, expected, atol=1e-4)


def test_recovers_a_subspace_in_spite_of_an_outlier():
    rng = np.random.default_rng(0)
    points = np.pad(rng.standard_normal((60, 2)), ((0, 0), (0, 3)))
    points[0] = [0, 0, 0, 1, 1]
    result = solve_lrr(Domains(points, np.repeat(["a", "b"], 30), np.arange(60) < 30), alpha=0.3)
    np.testing.assert_allclose(result.adapted, points * [1, 1, 0, 0, 0], atol=1e-5)
    np.testing.assert_allclose(result.project(np.ones((1, 5))), [[1, 1, 0, 0, 0]], atol=1e-5)
