"""Decisions and probabilities that are set from scores of scans held out inside the training data.

Weighting the classes in the loss does little when edges outnumber scans. The training scans are separated anyway,
and new scans fall on the side of the larger class. Only scans that the model was not trained on show by how much.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from sklearn.utils.class_weight import compute_sample_weight

from atlasite.methods.common.base import class_scores

# Bounds on the factor from scores of unit size to logits. It stays positive, so calibration reverses no ranking.
GAIN_BOUNDS = (1e-2, 1e2)
BALANCING_STEPS, BALANCING_TOLERANCE = 100, 1e-5
LEAST_PROBABILITY = 0.01  # replaces a probability of zero, as from nearest neighbours, before the logarithm


def balancing_offsets(scores: np.ndarray, members: np.ndarray) -> np.ndarray:
    """Return an offset for each class's score, such that the held-out scores favour no class.

    With the classes weighted equally, each then gets the same mean probability, and the log loss is at its least.

    Parameters
    ----------
    scores : ndarray of shape (..., classes, scans)
        Logits of held-out scans.
    members : ndarray of shape (..., classes, scans)
        1 at each held-out scan's class, and otherwise 0.

    Returns
    -------
    ndarray of shape (..., classes, 1)
        To be added to the scores. They are zero if a class has no held-out scan.
    """
    sizes = members.sum(axis=-1, keepdims=True)
    worth = (members / np.maximum(sizes, 1)).sum(axis=-2, keepdims=True)
    whole, offsets = sizes.all(axis=-2, keepdims=True), np.zeros((*scores.shape[:-1], 1))
    for _ in range(BALANCING_STEPS):
        received = (worth * softmax(scores + offsets, axis=-2)).sum(axis=-1, keepdims=True)
        offsets -= (excess := whole * np.log(received + 1e-12))
        if np.abs(excess).max() < BALANCING_TOLERANCE:
            break
    return offsets - offsets.mean(axis=-2, keepdims=True)


def class_offsets(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return ``balancing_offsets`` for scores with a row per scan.

    Parameters
    ----------
    scores : ndarray of shape (..., scans, classes)
        Logits of held-out scans.
    labels : ndarray of shape (scans,)
        Their classes, as 0, 1, ...

    Returns
    -------
    ndarray of shape (..., classes)
        To be added to the scores.
    """
    return balancing_offsets(scores.swapaxes(-1, -2), np.eye(scores.shape[-1])[labels].T)[..., 0]


class Calibration(NamedTuple):
    """A map from scores to probabilities, softmax(``gain`` · scores + ``offsets``), and its mean log ``loss``."""

    gain: float
    offsets: np.ndarray
    loss: float


def calibrate(scores: np.ndarray, labels: np.ndarray, class_weight: str | None = None) -> Calibration:
    """Return the gain and offsets with which softmax(gain · scores + offsets) has the least log loss.

    The labels are smoothed by the weight of one scan, so that perfect scores do not give probabilities of 0 and 1.

    Parameters
    ----------
    scores : ndarray of shape (scans, classes)
        Of held-out scans.
    labels : ndarray of shape (scans,)
        Their classes, as 0, 1, ...
    class_weight : {"balanced", None}
        ``"balanced"`` gives every class the same total weight in the loss.
    """
    count, n_classes = scores.shape
    wanted = (count * np.eye(n_classes)[labels] + 1 / n_classes) / (count + 1)
    worth = compute_sample_weight(class_weight, labels)[:, None]
    size = scores.std() or 1

    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_softmax(point[0] * scores / size + point[1:], axis=1)
        residuals = worth * (np.exp(logs) - wanted)
        return -(worth * wanted * logs).sum(), np.array([(residuals * scores).sum() / size, *residuals.sum(axis=0)])

    bounds = [GAIN_BOUNDS] + [(None, None)] * n_classes
    best = minimize(objective, np.eye(n_classes + 1)[0], jac=True, method="L-BFGS-B", bounds=bounds)
    return Calibration(best.x[0] / size, best.x[1:], best.fun / count)


def log_scores(classifier: Any, features: np.ndarray) -> np.ndarray:
    """Return a classifier's decision values or, if it has none, its log probabilities, as (scans, classes).

    Offsets can be added on either scale.
    """
    if hasattr(classifier, "decision_function"):
        return class_scores(classifier, features)
    return np.log(class_scores(classifier, features).clip(min=LEAST_PROBABILITY))


@dataclass(frozen=True, eq=False)
class Shifted:
    """A fitted classifier of the classes 0, 1, ..., with ``offsets`` added to its ``log_scores``."""

    classifier: Any
    offsets: np.ndarray

    def _scores(self, features: np.ndarray) -> np.ndarray:
        return log_scores(self.classifier, features) + self.offsets

    def predict(self, features: np.ndarray) -> np.ndarray:
        """Return each row's class with the highest shifted score."""
        return self._scores(features).argmax(axis=1)

    def predict_proba(self, features: np.ndarray) -> np.ndarray:
        """Return the softmax of the shifted scores, as (rows, classes)."""
        return softmax(self._scores(features), axis=1)

    def decision_function(self, features: np.ndarray) -> np.ndarray:
        """Return the shifted scores (rows, classes) or, for two classes, one per row that is positive for class 1."""
        scores = self._scores(features)
        return (scores[:, 1] - scores[:, 0]) / 2 if len(self.offsets) == 2 else scores
