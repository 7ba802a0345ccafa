"""Choosing settings on inner folds: held-out losses for any candidates, and tuned logistic regression on an array."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.special import log_softmax
from sklearn.linear_model import LogisticRegression
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.extmath import randomized_svd

from atlasite.data.splits import Split
from atlasite.methods.common.base import ClassWeight
from atlasite.methods.common.calibration import class_offsets
from atlasite.methods.common.features import mix_rows, principal_coordinates
from atlasite.methods.common.l2_solver import L2_GRID, tuned_weights
from atlasite.methods.common.sparse_path import largest_penalty, log_probabilities, sparse_path

Penalty = Literal["l2", "l1", "elasticnet", "none"]

# Decomposing the rows' span takes cubic time. Beyond this many rows, only the leading directions are found.
MAX_SPAN_ROWS, LEADING_DIRECTIONS = 1500, 200
# λ = 1 / C, as a share of the λ that leaves no weight.
SPARSE_GRID = 0.5 ** np.arange(7)
L1_RATIOS = {"l1": 1.0, "elasticnet": 0.5}


def log_losses(scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Return each row's log loss (..., rows), from logits (..., rows, classes) and the true classes (rows,)."""
    return -log_softmax(scores, axis=-1)[..., np.arange(len(truth)), truth]


def mistakes(scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Return whether each row is misclassified (..., rows), from scores (..., rows, classes) and the true classes."""
    return scores.argmax(axis=-1) != truth


def held_out_losses(
    candidates: Callable[[np.ndarray, np.ndarray], Iterable[np.ndarray]],
    loss: Callable[[np.ndarray, np.ndarray], np.ndarray],
    folds: Sequence[Split],
    labels: np.ndarray,
    class_weight: ClassWeight,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean loss of each candidate setting on held-out rows.

    Parameters
    ----------
    candidates : callable
        Takes the positions of a fold's training and test rows. Gives each candidate's scores (test rows, classes).
    loss : callable
        ``log_losses`` or ``mistakes``.
    folds : sequence of Split
        The inner folds.
    labels : ndarray of shape (rows,)
        Classes, as 0, 1, ...
    class_weight : {"balanced", None}
        ``"balanced"`` first offsets the scores so that they favour no class, and weights the classes equally.

    Returns
    -------
    losses : ndarray of shape (candidates,)
        The mean losses.
    offsets : ndarray of shape (candidates, classes)
        What was added to the scores. They are zero unless the classes are balanced.
    """
    scores = np.concatenate([list(candidates(train, test)) for train, test in folds], axis=1)
    tested = np.concatenate([test for _, test in folds])
    offsets = class_offsets(scores, labels[tested]) if class_weight else np.zeros_like(scores[:, 0])
    worth = compute_sample_weight(class_weight, labels)[tested]
    return np.average(loss(scores + offsets[:, None], labels[tested]), axis=1, weights=worth), offsets


@dataclass(frozen=True)
class LinearModel:
    """A fitted logistic regression.

    Attributes
    ----------
    weights : ndarray of shape (features, outputs)
        There is an output for each class, but only one for two classes.
    intercept : ndarray of shape (outputs,)
        Added to the weighted features.
    penalty : {"l2", "l1", "elasticnet", "none"}
        The chosen penalty.
    c : float
        The chosen C, as scikit-learn defines it.
    inner_loss : float
        The mean log loss on the inner folds.
    """

    weights: np.ndarray
    intercept: np.ndarray
    penalty: Penalty = "none"
    c: float = np.inf
    inner_loss: float = np.nan

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        """Return each class's probability, as (rows, classes)."""
        return np.exp(log_probabilities(features @ self.weights + self.intercept))

    predict_proba = probabilities

    def predict(self, features: np.ndarray) -> np.ndarray:
        """Return each row's likeliest class, as 0, 1, ..."""
        return self.probabilities(features).argmax(axis=1)


@dataclass
class _Problem:
    """Centred features, and the fits along each penalty's grid.

    Without an L1 term the optimum lies in the span of the rows, so those fits use coordinates in that span.
    """

    centred: np.ndarray
    labels: np.ndarray
    class_weight: ClassWeight

    @cached_property
    def span(self) -> tuple[np.ndarray, np.ndarray, float]:
        """The rows' principal coordinates, scaled to a total variance of 1.

        They come with each component as a weighted sum of the rows, and with the total variance before scaling.
        """
        coordinates, mixtures = principal_coordinates(self.centred)
        variance = (coordinates**2).sum(axis=1).mean()
        return coordinates / np.sqrt(variance), mixtures / np.sqrt(variance), variance

    def inputs(self, penalty: Penalty) -> np.ndarray:
        """Return what a fit under this penalty is given: the features, or their principal coordinates."""
        return self.centred if penalty in L1_RATIOS else self.span[0]

    def grid(self, penalty: Penalty) -> np.ndarray:
        """Return the values of C to try, on the scale of the original features, with the strongest penalty first."""
        if penalty in L1_RATIOS:
            largest = largest_penalty(self.centred, self.labels, L1_RATIOS[penalty])
            return 1 / (SPARSE_GRID * (largest or 1))
        return L2_GRID / self.span[2] if penalty == "l2" else np.array([np.inf])

    def path(self, penalty: Penalty, grid: np.ndarray, rows: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the weights and intercept of a fit to these rows at each C of the grid."""
        inputs, labels = self.inputs(penalty)[rows], self.labels[rows]
        if penalty in L1_RATIOS:
            yield from sparse_path(inputs, labels, 1 / grid, L1_RATIOS[penalty], self.class_weight)
            return
        model = LogisticRegression(warm_start=True, tol=1e-6, max_iter=10_000, class_weight=self.class_weight)
        for c in grid:
            model.set_params(C=c * self.span[2]).fit(inputs, labels)
            yield model.coef_.T.copy(), model.intercept_.copy()

    def losses(self, penalty: Penalty, folds: Sequence[Split]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return for each C the mean held-out log loss, the offsets that balance the classes, and the raw scores."""
        grid, inputs, by_fold = self.grid(penalty), self.inputs(penalty), []

        def scores(train: np.ndarray, test: np.ndarray) -> list[np.ndarray]:
            held_out, path = inputs[test], self.path(penalty, grid, train)
            by_fold.append([log_probabilities(held_out @ weights + intercept) for weights, intercept in path])
            return by_fold[-1]

        losses, offsets = held_out_losses(scores, log_losses, folds, self.labels, self.class_weight)
        return losses, offsets, np.concatenate(by_fold, axis=1)


def _class_shares(labels: np.ndarray, n_features: int, class_weight: ClassWeight) -> LinearModel:
    """Return the model that predicts the classes' shares, which is the best one when no feature varies."""
    logs = np.log(np.bincount(labels, compute_sample_weight(class_weight, labels)) / len(labels))
    intercept = np.diff(logs) if len(logs) == 2 else logs
    return LinearModel(np.zeros((n_features, len(intercept))), intercept, inner_loss=-logs[labels].mean())


def _l2_of_many_rows(
    centred: np.ndarray, labels: np.ndarray, folds: Sequence[Split], class_weight: ClassWeight
) -> tuple[LinearModel, np.ndarray]:
    """Return the tuned L2 model and its held-out scores, for too many rows to find all the principal components.

    The features are split into their leading components and the rest, which leaves the optimum as it is. The few
    directions of very large variance then have columns of their own, which the solver can rescale.
    """
    axes = randomized_svd(centred, min(LEADING_DIRECTIONS, *centred.shape), n_iter=1, random_state=0)[2]
    scale = float(np.sqrt(np.einsum("rf,rf->", centred, centred, dtype=float) / len(centred)))
    scores = centred @ axes.T
    inputs = np.hstack([scores, centred - scores @ axes, np.full((len(centred), 1), scale)], dtype=np.float32)
    inputs /= scale
    [found], losses, [held_out] = tuned_weights(inputs, labels[None], [folds], class_weight == "balanced")
    leading, rest, [intercept] = np.split(found.T.astype(float), [len(axes), -1])
    weights = (rest + axes.T @ (leading - axes @ rest)) / scale
    worth = compute_sample_weight(class_weight, labels)
    loss = losses.min() / sum(worth[test].sum() for _, test in folds)
    return LinearModel(weights, intercept, "l2", float(L2_GRID[losses.argmin()] / scale**2), float(loss)), held_out.T


def tuned_logistic(
    features: np.ndarray,
    labels: np.ndarray,
    folds: Sequence[Split],
    penalties: Sequence[Penalty] = ("l2",),
    class_weight: ClassWeight = None,
) -> LinearModel:
    """Return a logistic regression whose penalty and C have the least log loss on inner folds.

    Parameters
    ----------
    features : ndarray of shape (rows, features)
        They are centred, but not rescaled.
    labels : ndarray of shape (rows,)
        Classes, as 0, 1, ...
    folds : sequence of Split
        The inner folds. Each must train on every class.
    penalties : sequence of {"l2", "l1", "elasticnet", "none"}
        Those to choose from.
    class_weight : {"balanced", None}
        ``"balanced"`` weights the classes equally, and sets the intercept from held-out scores.

    Returns
    -------
    LinearModel
        Fitted on all the rows.
    """
    return tuned_logistic_with_scores(features, labels, folds, penalties, class_weight)[0]


def tuned_logistic_with_scores(
    features: np.ndarray,
    labels: np.ndarray,
    folds: Sequence[Split],
    penalties: Sequence[Penalty],
    class_weight: ClassWeight,
) -> tuple[LinearModel, np.ndarray]:
    """Return what ``tuned_logistic`` does, and the log scores (rows, classes) of each fold's held-out rows in turn."""
    tested = np.concatenate([test for _, test in folds])
    if not np.ptp(features, axis=0).any():
        model = _class_shares(labels, features.shape[1], class_weight)
        return model, np.log(model.probabilities(features[tested]))
    mean = features.mean(axis=0, dtype=np.float64).astype(features.dtype)
    if len(features) > MAX_SPAN_ROWS and set(penalties) == {"l2"}:
        model, scores = _l2_of_many_rows(features - mean, labels, folds, class_weight)
        return replace(model, intercept=model.intercept - mean @ model.weights), scores[tested]
    problem = _Problem(features - mean, labels, class_weight)
    tried = {penalty: problem.losses(penalty, folds) for penalty in penalties}
    penalty = min(tried, key=lambda name: tried[name][0].min())
    losses, offsets, scores = tried[penalty]
    grid, best_offsets = problem.grid(penalty)[: losses.argmin() + 1], offsets[losses.argmin()]
    *_, (weights, intercept) = problem.path(penalty, grid, np.arange(len(labels)))
    if penalty not in L1_RATIOS:
        weights = mix_rows(problem.centred, problem.span[1] @ weights)
    intercept = intercept + (np.diff(best_offsets) if len(best_offsets) == 2 else best_offsets)
    model = LinearModel(weights, intercept - mean @ weights, penalty, float(grid[-1]), float(losses.min()))
    return model, scores[losses.argmin()] + best_offsets
