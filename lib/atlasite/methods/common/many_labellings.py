"""Tuned L2 logistic regression of one set of features on many labellings at once.

It finds what ``tuned_logistic`` finds for each. The features are decomposed once, and then every labelling and inner
fold is a row of the same few matrix products, which is what makes a thousand permutations affordable.
"""

from collections.abc import Sequence

import numpy as np

from atlasite.data.splits import Split
from atlasite.methods.common.features import gram, principal_coordinates
from atlasite.methods.common.l2_solver import all_probabilities, times, tuned_weights

# Scores that are worked on at once, so that they stay in the processor's cache.
BATCH_SCORES = 150_000


def tuned_probabilities(
    train: np.ndarray, test: np.ndarray, labellings: np.ndarray, folds: Sequence[Sequence[Split]], balanced: bool
) -> np.ndarray:
    """Return the test rows' probabilities from a model that is tuned and fitted on each labelling.

    Parameters
    ----------
    train, test : ndarray of shape (rows, features)
        The features of the training and the test scans.
    labellings : ndarray of shape (labellings, training rows)
        Classes, as 0, 1, ... Each labelling has every class.
    folds : sequence of sequence of Split
        The inner folds of each labelling.
    balanced : bool
        Whether to weight the classes equally.

    Returns
    -------
    ndarray of shape (labellings, test rows, classes)
        The probabilities.
    """
    mean = train.mean(axis=0, dtype=np.float64).astype(train.dtype)
    coordinates, mixtures = principal_coordinates(centred := train - mean)
    scale = np.sqrt((coordinates**2).sum(axis=1).mean())
    inputs, held_out = (
        np.column_stack([rows / scale, np.ones(len(rows))]).astype(np.float32)
        for rows in (coordinates, gram(test - mean, centred) @ mixtures)
    )
    size = max(1, BATCH_SCORES // (len(train) * len(folds[0]) * int(labellings.max())))
    batches = (np.s_[start : start + size] for start in range(0, len(labellings), size))
    weights = np.concatenate([tuned_weights(inputs, labellings[some], folds[some], balanced)[0] for some in batches])
    return all_probabilities(times(weights, held_out.T)).swapaxes(1, 2)
