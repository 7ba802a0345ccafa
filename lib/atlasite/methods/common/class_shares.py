"""Setting a model's threshold for a new site, from the shares of the classes among that site's scans.

A new scanner moves all scores one way. Adapting to a site does too, since it takes the batch's mean for an effect of
the site: in a batch of patients alone, that removes what sets patients apart. If the shares of the classes are known,
the batch's scores can be moved back to where held-out training scans in those shares would lie.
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
    ndarray of shape (classes + 1, classes), or None
        A row for each true class, and a last row for all the scans together. None if the sites do not hold enough
        classes together to compare them all.
    """
    members = np.eye(scores.shape[1])[labels]
    within_site = members.copy()
    for site in np.unique(sites):
        within_site[sites == site] -= members[sites == site].mean(axis=0)
    effects, _, rank, _ = np.linalg.lstsq(within_site, scores, rcond=1e-8)
    if rank < scores.shape[1] - 1:
        return None
    mean = scores.mean(axis=0)
    return np.vstack([mean + effects - members.mean(axis=0) @ effects, mean])


def with_class_shares(scores: np.ndarray, expected: np.ndarray, shares: np.ndarray | None) -> np.ndarray:
    """Return a batch's log scores, moved so that their mean is the one expected of its mix of classes.

    Parameters
    ----------
    scores : ndarray of shape (scans, classes)
        Of one site's scans.
    expected : ndarray
        From ``expected_scores``. A model file of format 2 lacks the last row, and so needs ``shares``.
    shares : ndarray of shape (classes,), or None
        Each class's share of the batch. None means the shares of the training scans.
    """
    classes = scores.shape[1]
    return scores - scores.mean(axis=0) + (expected[classes] if shares is None else shares @ expected[:classes])
