import numpy as np
from scipy.spatial.distance import cdist

from adaptation_helpers import random_domains
from atlasite.methods.baselines.tca import solve_tca
from atlasite.methods.common.adaptation.domains import Domains


def test_solves_the_generalised_eigenproblem():
    domains = random_domains(4, (10, 12, 8))
    X, is_target = domains.features, domains.is_target
    K, H = np.exp(-cdist(X, X, "sqeuclidean") / 2), np.eye(30) - 1 / 30
    e = np.where(is_target, -1 / 10, 1 / 20)
    values, W = np.linalg.eig(np.linalg.inv(K @ np.outer(e, e) @ K + 1e-3 * np.eye(30)) @ K @ H @ K)
    expected = H @ K @ W[:, np.argsort(-values.real)[:3]].real
    expected /= expected.std(axis=0) * np.sqrt(3)
    result = solve_tca(domains, n_dimensions=3, alpha=1e-3)
    np.testing.assert_allclose(result.adapted * np.sign(result.adapted[0] * expected[0]), expected, atol=1e-8)
    np.testing.assert_allclose(result.project(X[:4]), result.adapted[:4], atol=1e-10)


def test_a_smaller_ridge_brings_the_means_together():
    domains = random_domains(3, (30, 30))
    shifted = Domains(domains.features + domains.is_target[:, None], domains.sites, domains.is_target)
    loose, tight = (solve_tca(shifted, n_dimensions=2, alpha=alpha).adapted for alpha in (1e3, 1e-3))
    assert np.linalg.norm(tight[domains.is_target].mean(0)) < np.linalg.norm(loose[domains.is_target].mean(0)) / 100
