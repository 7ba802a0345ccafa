"""maLRR's update formulas as they are written, with every features × features matrix formed."""

from collections.abc import Iterator
from typing import Any

import numpy as np


def _svt(matrix: np.ndarray, threshold: float) -> np.ndarray:
    u, s, vt = np.linalg.svd(matrix, full_matrices=False)
    return u @ np.diag(np.maximum(s - threshold, 0)) @ vt


def _soft(matrix: np.ndarray, threshold: float) -> np.ndarray:
    return np.sign(matrix) * np.maximum(np.abs(matrix) - threshold, 0)


def _times_inverse(matrix: np.ndarray, factor: np.ndarray, ridge: float) -> np.ndarray:
    """matrix (factor factorᵀ + ridge · I)⁻¹, by a dense solve, which is cheaper than the inverse itself."""
    square = factor @ factor.T
    square[np.diag_indices_from(square)] += ridge
    return np.linalg.solve(square, matrix.T).T


def literal_malrr(
    T: np.ndarray, S: list[np.ndarray], rows: int, alpha: float = 1.0, beta: float = 1.0, mu: float = 1e-5
) -> Iterator[dict[str, Any]]:
    """Yield the state after each iteration, for ever. The names are the paper's; columns are scans."""
    (d, m), K = T.shape, range(len(S))
    P, Y4 = np.eye(rows, d), np.zeros((rows, d))
    Pi, Y3 = ([np.zeros((rows, d)) for _ in K] for _ in range(2))
    Z, Y1 = ([np.zeros((m, s.shape[1])) for s in S] for _ in range(2))
    Y2 = [np.zeros((rows, s.shape[1])) for s in S]
    while True:
        PT = P @ T
        J = _svt(P + Y4 / mu, 1 / mu)
        F = [_svt(Z[i] + Y1[i] / mu, 1 / mu) for i in K]
        ES = [_soft(Pi[i] @ S[i] - PT @ Z[i] + Y2[i] / mu, alpha / mu) for i in K]
        EP = [_soft(Pi[i] - P + Y3[i] / mu, beta / mu) for i in K]
        Z = [
            np.linalg.solve(PT.T @ PT + np.eye(m), PT.T @ (Pi[i] @ S[i] - ES[i] + Y2[i] / mu) + F[i] - Y1[i] / mu)
            for i in K
        ]
        Pi = [_times_inverse((PT @ Z[i] + ES[i] - Y2[i] / mu) @ S[i].T + P + EP[i] - Y3[i] / mu, S[i], 1) for i in K]
        total = sum((Pi[i] @ S[i] - ES[i] + Y2[i] / mu) @ (T @ Z[i]).T + Pi[i] - EP[i] + Y3[i] / mu for i in K)
        u, _, vt = np.linalg.svd(_times_inverse(J - Y4 / mu + total, T @ np.hstack(Z), len(S) + 1), full_matrices=False)
        P = u @ vt

        fit = [Pi[i] @ S[i] - P @ T @ Z[i] - ES[i] for i in K]
        tie = [Pi[i] - P - EP[i] for i in K]
        Y1 = [Y1[i] + mu * (Z[i] - F[i]) for i in K]
        Y2 = [Y2[i] + mu * fit[i] for i in K]
        Y3 = [Y3[i] + mu * tie[i] for i in K]
        Y4 = Y4 + mu * (P - J)
        mu = min(1.2 * mu, 1e7)
        gaps = (fit, tie, [Z[i] - F[i] for i in K], [P - J])
        yield {"P": P, "Pi": Pi, "Z": Z, "residuals": [max(np.abs(one).max() for one in gap) for gap in gaps]}
