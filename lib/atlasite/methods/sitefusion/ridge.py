"""Kernel ridge regression with a free intercept for each site."""

from collections.abc import Sequence

import numpy as np

from atlasite.data.splits import Split


def centre_by_site(values: np.ndarray, sites: np.ndarray) -> np.ndarray:
    centred = values.astype(np.float64)
    for site in np.unique(sites):
        centred[sites == site] -= centred[sites == site].mean(axis=0)
    return centred


def class_targets(labels: np.ndarray) -> np.ndarray:
    """(scans, classes): indicators over each class's share, so that the scores are those of a linear discriminant."""
    indicators = np.eye(labels.max() + 1)[labels]
    return indicators / indicators.mean(axis=0)


def dual_path(kernel: np.ndarray, targets: np.ndarray, sites: np.ndarray, penalties: np.ndarray) -> np.ndarray:
    """Minimise ‖Y − XW − b_site‖² + λ ‖W‖² for each λ, where ``kernel`` is XXᵀ.

    Returns A (penalties, scans, classes), with W = XᵀA. One eigendecomposition serves every λ.
    """
    values, vectors = np.linalg.eigh(centre_by_site(centre_by_site(kernel, sites).T, sites))
    return vectors @ (vectors.T @ centre_by_site(targets, sites) / (values + penalties[:, None])[..., None])


def held_out_scores(
    kernel: np.ndarray, targets: np.ndarray, sites: np.ndarray, folds: Sequence[Split], penalties: np.ndarray
) -> np.ndarray:
    """(penalties, held-out scans, classes), fold after fold.

    A site that a fold trains on is centred again on that part alone. Otherwise its held-out scans would be the
    negative of the rest, and give their labels away.
    """
    parts = []
    for train, test in folds:
        scores = kernel[:, train] @ dual_path(kernel[np.ix_(train, train)], targets[train], sites[train], penalties)
        for site in np.intersect1d(sites[train], sites[test]):
            scores[:, sites == site] -= scores[:, train[sites[train] == site]].mean(axis=1, keepdims=True)
        parts.append(scores[:, test])
    return np.concatenate(parts, axis=1)
