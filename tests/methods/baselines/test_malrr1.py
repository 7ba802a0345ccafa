import numpy as np

from adaptation_helpers import random_domains
from atlasite.methods.baselines.malrr1 import solve_malrr1
from atlasite.methods.baselines.rdalr import INERTIA
from atlasite.methods.common.adaptation.domains import Domains


def test_follows_the_plain_updates():
    domains, alpha, mu = random_domains(5, (12, 9)), 0.2, 1.0
    S, T = domains.sources[0], domains.features[domains.is_target].T
    P, Z, Y1, Y2 = np.eye(5), np.zeros((12, 9)), np.zeros((12, 9)), np.zeros((5, 9))
    for _ in range(25):
        u, s, vt = np.linalg.svd(Z + Y1 / mu, full_matrices=False)
        F = u * np.maximum(s - 1 / mu, 0) @ vt
        R = P @ S - T @ Z + Y2 / mu
        E = np.sign(R) * np.maximum(np.abs(R) - alpha / mu, 0)
        Z = np.linalg.solve(T.T @ T + np.eye(12), T.T @ (P @ S - E + Y2 / mu) + F - Y1 / mu)
        u, _, vt = np.linalg.svd((T @ Z + E - Y2 / mu) @ S.T + INERTIA * P)
        P = u @ vt
        Y1, Y2, mu = Y1 + mu * (Z - F), Y2 + mu * (P @ S - T @ Z - E), 1.2 * mu
    assert E.any() and Z.any()
    result = solve_malrr1(domains, alpha=alpha, mu=1.0, max_iter=25)
    np.testing.assert_allclose(result.adapted[~domains.is_target], (T @ Z).T, atol=1e-8)


def test_the_sources_share_nothing():
    domains = random_domains(5, (12, 9, 14))
    kept = domains.sites != "site2"
    fewer = Domains(domains.features[kept], domains.sites[kept], domains.is_target[kept])
    np.testing.assert_allclose(solve_malrr1(fewer).adapted, solve_malrr1(domains).adapted[kept], atol=1e-10)
