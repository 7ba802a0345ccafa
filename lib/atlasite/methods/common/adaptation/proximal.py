"""The proximal operators and projections that the low-rank solvers are made of."""

from collections.abc import Callable

import numpy as np
from scipy import linalg

# A Gram matrix stands in for an SVD only up to this condition number, so that it costs at most four digits.
MAX_GRAM_CONDITION = 1e4


def thin_svd(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return U, the singular values and Vᵀ, with no more vectors than values."""
    try:
        return linalg.svd(matrix, full_matrices=False, check_finite=False)
    except linalg.LinAlgError:  # LAPACK's fast driver can fail on finite matrices of low rank
        return linalg.svd(matrix, full_matrices=False, lapack_driver="gesvd")


def _map_singular_values(matrix: np.ndarray, function: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """U f(Σ) Vᵀ for the matrix U Σ Vᵀ."""
    if matrix.shape[1] >= 4 * len(matrix):
        squares, left = np.linalg.eigh(matrix @ matrix.T)
        if squares[0] * MAX_GRAM_CONDITION > squares[-1]:
            values = np.sqrt(squares)
            return (left * (function(values) / values)) @ left.T @ matrix
    left, values, right = thin_svd(matrix)
    return (left * function(values)) @ right


def shrink_singular_values(matrix: np.ndarray, threshold: float) -> np.ndarray:
    """argmin threshold · ‖X‖* + ½ ‖X − matrix‖²."""
    if (size := np.linalg.norm(matrix)) <= threshold:  # no singular value exceeds the Frobenius norm
        return np.zeros_like(matrix)
    if size > MAX_GRAM_CONDITION * threshold:
        return _map_singular_values(matrix, lambda values: np.maximum(values - threshold, 0))
    if len(matrix) > matrix.shape[1]:
        return shrink_singular_values(matrix.T, threshold).T
    # The Gram matrix blurs only singular values far below the threshold, and those become zero anyway.
    squares, left = np.linalg.eigh(matrix @ matrix.T)
    return (left * (1 - threshold / np.sqrt(squares.clip(min=threshold**2)))) @ left.T @ matrix


def shrink_entries(matrix: np.ndarray, threshold: float) -> np.ndarray:
    """argmin threshold · ‖X‖₁ + ½ ‖X − matrix‖²."""
    return matrix - matrix.clip(-threshold, threshold)


def shrink_columns(matrix: np.ndarray, threshold: float) -> np.ndarray:
    """argmin threshold · ‖X‖₂,₁ + ½ ‖X − matrix‖², where ‖X‖₂,₁ sums the lengths of the columns."""
    return matrix * (1 - threshold / np.maximum(np.linalg.norm(matrix, axis=0), threshold))


def nearest_orthonormal(matrix: np.ndarray) -> np.ndarray:
    """The nearest matrix with orthonormal rows (columns, if it is tall)."""
    return _map_singular_values(matrix, np.ones_like)


def nuclear_norm(matrix: np.ndarray) -> float:
    """The sum of the singular values, to about seven digits: enough to draw an objective."""
    gram = matrix @ matrix.T if len(matrix) <= matrix.shape[1] else matrix.T @ matrix
    return float(np.sqrt(np.linalg.eigvalsh(gram).clip(min=0)).sum())


def largest_entry(matrix: np.ndarray) -> float:
    """The largest absolute value."""
    return float(max(matrix.max(), -matrix.min()))
