"""Kernel ridge regression with a free intercept for each site."""

from collections.abc import Sequence

import numpy as np

from atlasite.data.splits import Split


def centre_by_site(values: np.ndarray, sites: np.ndarray) -> np.ndarray:
    """Return a float64 copy of ``values``, which has a row per scan, with each site's mean subtracted."""
    centred = values.astype(np.float64)
    for site in np.unique(sites):
        centred[sites == site] -= centred[sites == site].mean(axis=0)
    return centred


def class_targets(labels: np.ndarray) -> np.ndarray:
    """Return each class's indicator divided by its share, as (scans, classes).

    Regression on these targets gives the scores of a linear discriminant.
    """
    indicators = np.eye(labels.max() + 1)[labels]
    return indicators / indicators.mean(axis=0)


def dual_path(kernel: np.ndarray, targets: np.ndarray, sites: np.ndarray, penalties: np.ndarray) -> np.ndarray:
    """Minimise ‖Y − XW − b_site‖² + λ ‖W‖² for each λ. One eigendecomposition serves them all.

    Parameters
    ----------
    kernel : ndarray of shape (scans, scans)
        XXᵀ.
    targets : ndarray of shape (scans, classes)
        Y.
    sites : ndarray of shape (scans,)
        Each scan's site.
    penalties : ndarray
        The values of λ.

    Returns
    -------
    ndarray of shape (penalties, scans, classes)
        The dual weights A, with W = XᵀA.
    """
    values, vectors = np.linalg.eigh(centre_by_site(centre_by_site(kernel, sites).T, sites))
    return vectors @ (vectors.T @ centre_by_site(targets, sites) / (values + penalties[:, None])[..., None])


def held_out_scores(
    kernel: np.ndarray, targets: np.ndarray, sites: np.ndarray, folds: Sequence[Split], penalties: np.ndarray
) -> np.ndarray:
    """Return the ridge scores of each fold's held-out scans, for each penalty.

    If a fold both trains and tests on a site, that site is centred again on its training part alone. Otherwise the mean
    of its held-out scans would mirror that of the rest, and give their labels away.

    Parameters
    ----------
    kernel, targets, sites, penalties
        As in ``dual_path``.
    folds : sequence of Split
        The inner folds.

    Returns
    -------
    ndarray of shape (penalties, held-out scans, classes)
        The scans are in the order of the folds.
    """
    parts = []
    for train, test in folds:
        scores = kernel[:, train] @ dual_path(kernel[np.ix_(train, train)], targets[train], sites[train], penalties)
        for site in np.intersect1d(sites[train], sites[test]):
            scores[:, sites == site] -= scores[:, train[sites[train] == site]].mean(axis=1, keepdims=True)
        parts.append(scores[:, test])
    return np.concatenate(parts, axis=1)
