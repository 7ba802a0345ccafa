"""The correction for the mix of classes in a batch to which a model has adapted.

Adapting takes a batch's mean for an effect of its site. In a batch of patients alone, that also removes what sets
patients apart. If the shares of the classes are known, the batch's scores can be moved back to where they belong.
"""

import numpy as np


def expected_scores(scores: np.ndarray, labels: np.ndarray, sites: np.ndarray) -> np.ndarray | None:
    """Return the mean scores that each class gets at a site with the training scans' mix of classes.

    Parameters
    ----------
    scores : ndarray of shape (scans, classes)
        Log scores of held-out scans. Those of scans that were trained on lie too far apart.
    labels, sites : ndarray of shape (scans,)
        Each scan's class, as 0, 1, ..., and its site. Classes are compared within sites.

    Returns
    -------
    ndarray of shape (classes, classes), or None
        A row for each true class. None if the sites do not hold enough classes together to compare them all.
    """
    members = np.eye(scores.shape[1])[labels]
    within_site = members.copy()
    for site in np.unique(sites):
        within_site[sites == site] -= members[sites == site].mean(axis=0)
    effects, _, rank, _ = np.linalg.lstsq(within_site, scores, rcond=1e-8)
    if rank < scores.shape[1] - 1:
        return None
    return scores.mean(axis=0) + effects - members.mean(axis=0) @ effects


def with_class_shares(scores: np.ndarray, expected: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Return a batch's log ``scores`` (scans, classes), moved so that their mean is that of these class ``shares``."""
    return scores - scores.mean(axis=0) + shares @ expected
