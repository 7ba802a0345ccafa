"""L2 logistic regression by conjugate gradients. Many fits, such as the inner folds, share each matrix product."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit, log_softmax, softmax

from atlasite.data.splits import Split
from atlasite.methods.common.calibration import balancing_offsets

# C, for features whose variances sum to 1.
L2_GRID = np.logspace(-2, 4, 13)
# The size of the last step, relative to the weights, at which a fit has converged.
INNER_TOLERANCE, FINAL_TOLERANCE = 1e-3, 1e-5
MAX_STEPS = 300
# A Newton step that moves no log odds further than this is sure to lower the loss.
TRUSTED_MOVE = 1.5
# Once the inner loss is this many times its lowest, weaker penalties only overfit more, and are not tried.
HOPELESS = 1.15


def _probabilities(scores: np.ndarray) -> np.ndarray:
    """Return each output's probability from scores (fits, outputs, rows). Two classes have a single output."""
    return expit(scores) if scores.shape[1] == 1 else softmax(scores, axis=1)


def _all_scores(scores: np.ndarray) -> np.ndarray:
    """Return a score for every class, as (fits, classes, rows) in float64. Of two classes, the first scores zero."""
    return np.pad(scores, ((0, 0), (int(scores.shape[1] == 1), 0), (0, 0))).astype(float)


def all_probabilities(scores: np.ndarray) -> np.ndarray:
    """Return probabilities (fits, classes, rows) from scores (fits, outputs, rows); two classes have one output."""
    return softmax(_all_scores(scores), axis=1)


def times(stack: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Return ``stack @ matrix`` for a stack (fits, outputs, n) and a matrix (n, m), as one matrix product."""
    return (stack.reshape(-1, stack.shape[2]) @ matrix).reshape(*stack.shape[:2], -1)


def _dot(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return the inner product of two arrays within each fit, as (fits, 1, 1)."""
    return np.einsum("for,for->f", left, right)[:, None, None]


def _minimise(
    inputs: np.ndarray, targets: np.ndarray, counts: np.ndarray, c: np.ndarray, weights: np.ndarray, tolerance: float
) -> np.ndarray:
    """Return each fit's weights that minimise Σ counts · cross-entropy + |weights|² / 2C, starting from ``weights``.

    ``inputs`` (rows, columns) has nearly orthogonal columns, the last being the unpenalised intercept. So the Hessian
    is nearly diagonal, and conjugate gradients that are preconditioned by that diagonal take only a few steps.
    ``targets`` is (fits, outputs, rows), ``counts`` (fits, 1, rows), ``c`` (fits, 1, 1), ``weights`` (fits, outputs,
    columns).
    """
    lengths, tiny = (inputs**2).sum(axis=0), np.float32(1e-30)
    penalty = (np.arange(inputs.shape[1]) < inputs.shape[1] - 1) / c
    solved, active = weights.copy(), np.arange(len(weights))
    scores, probabilities = (scores := times(weights, inputs.T)), _probabilities(scores)
    spread = (counts * probabilities * (1 - probabilities)).mean(axis=(1, 2), keepdims=True)
    diagonal = spread * lengths + penalty + tiny
    direction, last_gradient, last_size = np.zeros_like(weights), np.zeros_like(weights), np.ones_like(c)
    for _ in range(MAX_STEPS):
        gradient = times(counts * (probabilities - targets), inputs) + penalty * weights
        scaled = gradient / diagonal
        size = _dot(scaled, gradient)
        direction = np.maximum((size - _dot(scaled, last_gradient)) / last_size, 0) * direction - scaled
        move = times(direction, inputs.T)
        weighted = probabilities * move
        mean = weighted.sum(axis=1, keepdims=True)
        curvature = _dot(counts * weighted, move) - _dot(counts * mean, mean) + _dot(penalty * direction, direction)
        reach = TRUSTED_MOVE / min(move.shape[1], 2) / (np.abs(move).max(axis=(1, 2), keepdims=True) + tiny)
        step = np.clip(-_dot(gradient, direction) / (np.abs(curvature) + tiny), -reach, reach)
        weights = solved[active] = weights + step * direction
        scores += step * move
        last_gradient, last_size = gradient, size + tiny
        going = (size > tolerance**2 * (_dot(diagonal * weights, weights) + tolerance)).ravel()
        if not going.any():
            break
        if going.mean() < 0.75:
            state = active, targets, counts, penalty, diagonal, weights, scores, direction, last_gradient, last_size
            active, targets, counts, penalty, diagonal, weights, scores, direction, last_gradient, last_size = (
                array[going] for array in state
            )
        probabilities = _probabilities(scores)
    return solved


def _counts(one_hot: np.ndarray, chosen: np.ndarray, balanced: bool) -> np.ndarray:
    """Return the weight of each row in each fit's loss, as (fits, 1, rows). It is 0 unless the row is ``chosen``."""
    members = one_hot * chosen
    if balanced:
        members = (
            members * members.sum(axis=(1, 2), keepdims=True) / members.sum(axis=2, keepdims=True) / len(members[0])
        )
    return members.sum(axis=1, keepdims=True)


def tuned_weights(
    inputs: np.ndarray, labellings: np.ndarray, folds: Sequence[Sequence[Split]], balanced: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Fit L2 logistic regression to each labelling, with C chosen on its inner folds.

    Parameters
    ----------
    inputs : ndarray of shape (rows, columns)
        Nearly orthogonal features whose variances sum to 1, and then a column of ones.
    labellings : ndarray of shape (labellings, rows)
        Classes, as 0, 1, ...
    folds : sequence of sequence of Split
        The inner folds of each labelling.
    balanced : bool
        Whether to weight the classes equally, and set the intercepts from held-out scores.

    Returns
    -------
    weights : ndarray of shape (labellings, outputs, columns)
        At the best C. Two classes have one output.
    losses : ndarray of shape (len(L2_GRID), labellings)
        The summed held-out log loss at each C; infinite where that C was skipped.
    scores : ndarray of shape (labellings, classes, rows)
        The rows' held-out log probabilities at the best C.
    """
    n_classes = labellings.max() + 1
    one_hot = (labellings[:, None] == np.arange(n_classes)[:, None]).astype(np.float32)
    outputs = np.s_[:, 1:] if n_classes == 2 else np.s_[:, :]
    whole = _counts(one_hot, np.ones_like(one_hot[:, :1]), balanced)

    owner = np.repeat(np.arange(len(labellings)), list(map(len, folds)))
    trained, tested = np.zeros((2, len(owner), 1, len(inputs)), np.float32)
    for fit, (train, test) in enumerate(split for splits in folds for split in splits):
        trained[fit, 0, train] = tested[fit, 0, test] = 1
    counts, held_out = _counts(one_hot[owner], trained, balanced), np.zeros_like(one_hot)
    np.add.at(held_out, owner, one_hot[owner] * tested)

    losses = np.full((len(L2_GRID), len(labellings)), np.inf)
    offsets, best_scores = np.zeros((*losses.shape, n_classes, 1)), np.zeros_like(one_hot)
    weights = np.zeros((*one_hot[owner][outputs].shape[:2], inputs.shape[1]), np.float32)
    for step, c in enumerate(L2_GRID):
        each = np.full((len(owner), 1, 1), c, np.float32)
        weights = _minimise(inputs, one_hot[owner][outputs], counts, each, weights, INNER_TOLERANCE)
        # Each row's score comes from the one fold of its labelling that holds it out.
        going, starts = np.unique(owner, return_index=True)
        scores = _all_scores(np.add.reduceat(times(weights, inputs.T) * tested, starts))
        if balanced:
            offsets[step, going] = balancing_offsets(scores, held_out[going])
        logs = log_softmax(scores + offsets[step, going], axis=1)
        losses[step, going] = -_dot(held_out[going] * whole[going], logs).ravel()
        leads = losses[:, going].argmin(axis=0) == step
        best_scores[going[leads]] = logs[leads]
        hopeful = losses[step, owner] < HOPELESS * losses.min(axis=0)[owner]
        owner, counts, tested, weights = owner[hopeful], counts[hopeful], tested[hopeful], weights[hopeful]
        if not len(owner):
            break
    best = losses.argmin(axis=0)
    start = np.zeros((len(labellings), *weights.shape[1:]), np.float32)
    c_values = L2_GRID[best, None, None].astype(np.float32)
    final = _minimise(inputs, one_hot[outputs], whole, c_values, start, FINAL_TOLERANCE)
    chosen = offsets[best, np.arange(len(labellings))]
    final[..., -1:] += np.diff(chosen, axis=1) if n_classes == 2 else chosen
    return final, losses, best_scores
