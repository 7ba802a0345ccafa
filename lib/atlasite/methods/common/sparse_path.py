"""Logistic regression with an L1 or elastic-net penalty, on a working set of the features.

Few of tens of thousands of edges get a weight, so each solve is over those that break the optimality conditions.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax
from sklearn.utils.class_weight import compute_sample_weight

# Relative slack in the optimality condition of a feature without weight.
SLACK = 1e-2
MIN_GROWTH = 200

Loss = Callable[[np.ndarray], tuple[float, np.ndarray]]


def _targets(labels: np.ndarray) -> np.ndarray:
    """Return the labels one-hot encoded. Two classes get a single column, that of the second."""
    one_hot = np.eye(labels.max() + 1)[labels]
    return one_hot[:, 1:] if one_hot.shape[1] == 2 else one_hot


def log_probabilities(scores: np.ndarray) -> np.ndarray:
    """Return log probabilities (rows, classes) from a score per class or, for two classes, a column of log odds."""
    return log_softmax(np.pad(scores, ((0, 0), (1, 0))) if scores.shape[1] == 1 else scores, axis=1)


def cross_entropy(scores: np.ndarray, labels: np.ndarray, worth: np.ndarray) -> tuple[float, np.ndarray]:
    """Return the weighted sum of the rows' cross-entropies, and its gradient in the scores.

    Parameters
    ----------
    scores : ndarray of shape (rows, outputs)
        Logits. Two classes have one output.
    labels : ndarray of shape (rows,)
        Classes, as 0, 1, ...
    worth : ndarray of shape (rows,)
        Each row's weight.
    """
    logs = log_probabilities(scores)
    residuals = np.exp(logs[:, -scores.shape[1] :]) - _targets(labels)
    return -(worth * logs[np.arange(len(labels)), labels]).sum(), worth[:, None] * residuals


def _solve(
    features: np.ndarray, loss_of: Loss, weights: np.ndarray, intercept: np.ndarray, l1: float, l2: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the weights and intercept that minimise the penalised loss, starting from the given ones.

    Each weight is split into a positive and a negative part, which turns the L1 term into bounds for L-BFGS-B.
    """
    outputs = len(intercept)

    def unpack(point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        positive, negative = point[outputs:].reshape(2, -1, outputs)
        return positive - negative, point[:outputs]

    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        weights, intercept = unpack(point)
        loss, residuals = loss_of(features @ weights + intercept)
        slope = (features.T @ residuals + l2 * weights).ravel()
        penalty = l1 * point[outputs:].sum() + l2 / 2 * (weights**2).sum()
        return loss + penalty, np.concatenate([residuals.sum(axis=0), l1 + slope, l1 - slope])

    start = np.concatenate([intercept, weights.clip(min=0).ravel(), (-weights).clip(min=0).ravel()])
    bounds = [(None, None)] * outputs + [(0, None)] * (2 * weights.size)
    options = {"ftol": 1e-8, "gtol": SLACK * l1 / 2}
    return unpack(minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x)


def largest_penalty(centred: np.ndarray, labels: np.ndarray, l1_ratio: float) -> float:
    """Return the least λ of ``sparse_path`` at which every weight is zero, for centred features (rows, features)."""
    return float(np.abs(_targets(labels).T.astype(centred.dtype) @ centred).max() / l1_ratio)


def sparse_path(
    features: np.ndarray,
    labels: np.ndarray,
    penalties: Iterable[float],
    l1_ratio: float,
    class_weight: str | None = None,
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Minimise Σ cross-entropy + λ (ρ ‖W‖₁ + (1 − ρ) ‖W‖² / 2) for each λ, starting from the last solution.

    Parameters
    ----------
    features : ndarray of shape (rows, features)
        The training features.
    labels : ndarray of shape (rows,)
        Classes, as 0, 1, ...
    penalties : iterable of float
        The values of λ, the largest first.
    l1_ratio : float
        ρ.
    class_weight : {"balanced", None}
        ``"balanced"`` gives every class the same total weight.

    Yields
    ------
    weights : ndarray of shape (features, outputs)
        W. Two classes have one output.
    intercept : ndarray of shape (outputs,)
        It is not penalised.
    """
    outputs = _targets(labels).shape[1]
    loss_of = partial(cross_entropy, labels=labels, worth=compute_sample_weight(class_weight, labels))
    weights, intercept = np.zeros((features.shape[1], outputs)), np.zeros(outputs)
    for penalty in penalties:
        l1, l2 = penalty * l1_ratio, penalty * (1 - l1_ratio)
        weights = weights.copy()
        working = np.flatnonzero(weights.any(axis=1))
        while True:
            part = features[:, working].astype(np.float64)
            weights[working], intercept = _solve(part, loss_of, weights[working], intercept, l1, l2)
            residuals = loss_of(part @ weights[working] + intercept)[1]
            pull = np.abs(residuals.T.astype(features.dtype) @ features).max(axis=0)
            pull[working] = 0
            if not (violations := int((pull > (1 + SLACK) * l1).sum())):
                break
            growth = min(violations, max(MIN_GROWTH, len(working)))
            working = np.union1d(working, np.argsort(-pull, kind="stable")[:growth])
        yield weights, intercept
