"""The preprocessing of maLRR and its baselines: centre each site, take principal components, set one scale."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from atlasite.errors import InputError

# Directions with less than this share of the leading variance are rounding error.
RANK_TOLERANCE = 1e-10


@dataclass(frozen=True, eq=False)
class Reduction:
    """The map from a site's centred features to the space where adaptation works."""

    components: np.ndarray | None  # (components, features), orthonormal; None keeps the features
    scale: float

    @property
    def nbytes(self) -> int:
        return 0 if self.components is None else self.components.nbytes

    def apply(self, centred: np.ndarray) -> np.ndarray:
        """Return centred scans (scans, features) in the reduced space."""
        return (centred if self.components is None else centred @ self.components.T) / self.scale

    def undo(self, reduced: np.ndarray) -> np.ndarray:
        """Return the centred features that these rows stand for."""
        return self.spread(reduced) * self.scale

    def spread(self, directions: np.ndarray) -> np.ndarray:
        """Rows of the reduced space as rows of features, with their lengths unchanged."""
        return directions if self.components is None else directions @ self.components


def site_centre(features: np.ndarray) -> np.ndarray:
    """Return the mean of one site's scans, in float64."""
    return features.mean(axis=0, dtype=np.float64)


def leading_eigenpairs(
    matrix: np.ndarray, count: int, metric: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Up to ``count`` eigenvalues of a semidefinite matrix, falling, and their vectors; never more than its rank."""
    values, vectors = linalg.eigh(matrix, metric, subset_by_index=(max(len(matrix) - count, 0), len(matrix) - 1))
    kept = np.flatnonzero(values > RANK_TOLERANCE * values[-1])[::-1]
    return values[kept], vectors[:, kept]


def principal_components(centred: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The exact leading components (components, features) and the scores on them, from the smaller Gram matrix."""
    if len(centred) < centred.shape[1]:
        variances, left = leading_eigenpairs(centred @ centred.T, count)
        components, scores = (left / np.sqrt(variances)).T @ centred, left * np.sqrt(variances)
    else:
        components = leading_eigenpairs(centred.T @ centred, count)[1].T
        scores = centred @ components.T
    signs = np.sign(scores[np.abs(scores).argmax(axis=0), np.arange(len(components))])
    return np.ascontiguousarray(components * signs[:, None]), np.ascontiguousarray(scores * signs)


def reduce_sites(features: np.ndarray, sites: np.ndarray, n_components: int | None) -> tuple[Reduction, np.ndarray]:
    """Centre each site, take principal components, and scale the scans to a mean squared length of 1.

    Parameters
    ----------
    features : ndarray of shape (scans, features)
    sites : ndarray of shape (scans,)
    n_components : int or None
        The most components to keep. None keeps the features.

    Returns
    -------
    reduction : Reduction
        The map, for further scans.
    reduced : ndarray of shape (scans, components)
    """
    reduced = features.astype(np.float64, order="C")
    varies = False
    for site in np.unique(sites):
        rows = features[sites == site]
        varies = varies or bool((rows != rows[0]).any())
        reduced[sites == site] = rows - site_centre(rows)
    if not varies:
        raise InputError("No site has two different scans, so centring leaves nothing. Check the data and the sites.")
    components = None
    if n_components is not None:
        components, reduced = principal_components(reduced, n_components)
    scale = float(np.linalg.norm(reduced) / np.sqrt(len(reduced)))
    reduced /= scale
    return Reduction(components, scale), reduced


def target_mask(sites: np.ndarray, target: str) -> np.ndarray:
    """Which scans belong to the target, after checking that there is something to adapt."""
    is_target = sites == target
    if is_target.all():
        raise InputError(f"Every scan is from the target site, {target}. Adaptation needs scans of another site too.")
    if is_target.sum() < 2:
        raise InputError(f"Site {target} has one scan, which centring would erase. Give two or more of its scans.")
    return is_target
