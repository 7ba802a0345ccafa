"""Scores of one set of predictions, as fractions. An undefined score is NaN, never zero."""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy.stats import rankdata

from atlasite.data.classes import class_of_cases
from atlasite.errors import InputError, suggest
from atlasite.evaluation.statistics import Estimate

METRICS = ("accuracy", "balanced_accuracy", "auc", "sensitivity", "specificity", "ppv", "npv")


def positive_class(classes: Iterable[str], named: str | None = None) -> str | None:
    """Return the class that sensitivity and specificity are about.

    Parameters
    ----------
    classes : iterable of str
    named : str, optional
        Returned as it is, if given.

    Returns
    -------
    str or None
        Of two classes, the one not named like controls, or else the later in the alphabet. None for more than two.
    """
    classes = sorted(set(map(str, classes)))
    if named is not None or len(classes) != 2:
        return named
    return class_of_cases(*classes)


def check_positive_class(classes: Sequence[str], named: str | None) -> None:
    """Raise an ``InputError`` if a positive class is named and is not among ``classes``."""
    if named is not None and named not in classes:
        raise InputError(f"positive_class: no scan has the label {named!r}. {suggest(named, classes)}")


def _undefined(scans: int) -> Estimate:
    """Return the estimate of a metric that these scans do not define."""
    return Estimate.mean(np.zeros(scans), np.zeros(scans, bool))


def _average(parts: Sequence[Estimate]) -> Estimate:
    """Return the mean of several estimates on the same scans, with equal weights."""
    weights, residuals = (np.mean([getattr(one, name) for one in parts], axis=0) for name in ("weights", "residuals"))
    return Estimate(float(np.mean([one.value for one in parts])), weights, residuals)


def _auc_of_class(is_class: np.ndarray, scores: np.ndarray) -> Estimate:
    """Return the AUC of one class against the rest, with each scan's part in its error (DeLong et al. 1988).

    A scan's part comes from the share of the opposite class's scans against which it is ranked correctly.
    """
    rightly = np.empty(len(scores))
    for side, values in ((is_class, scores), (~is_class, -scores)):
        others = np.sort(values[~side])
        below, not_above = (np.searchsorted(others, values[side], end) for end in ("left", "right"))
        rightly[side] = (below + not_above) / (2 * len(others))
    both = _average([Estimate.mean(rightly, is_class), Estimate.mean(rightly, ~is_class)])
    return Estimate(both.value, both.weights, 2 * both.residuals)  # the two sides' errors add up


def _auc(truth: np.ndarray, scores: np.ndarray, folds: np.ndarray) -> Estimate:
    """Return the mean of the folds' AUCs, weighted by their sizes.

    The scores are not pooled, since those of different fits have different scales.
    """
    values, weights, residuals = np.zeros((3, len(truth)))
    for rows in (np.flatnonzero(folds == fold) for fold in np.unique(folds)):
        if len(present := np.unique(truth[rows])) > 1:
            own = _average([_auc_of_class(truth[rows] == k, scores[rows, k].astype(float)) for k in present])
            values[rows], weights[rows], residuals[rows] = own.value, len(rows) * own.weights, len(rows) * own.residuals
    if not (scans := np.count_nonzero(weights)):
        return _undefined(len(truth))
    value = float(values[weights > 0].mean())
    return Estimate(value, weights / scans, (residuals + weights * (values - value)) / scans)


def estimates(
    truth: np.ndarray,
    predicted: np.ndarray,
    scores: np.ndarray,
    folds: np.ndarray,
    classes: Sequence[str],
    positive: str | None,
) -> dict[str, Estimate]:
    """Return each of ``METRICS``, and each class's ``recall_<class>``.

    Parameters
    ----------
    truth, predicted : ndarray of shape (scans,)
        Positions in ``classes``.
    scores : ndarray of shape (scans, classes)
        Higher means likelier.
    folds : ndarray of shape (scans,)
        Which fit scored each scan.
    classes : sequence of str
        Balanced accuracy and AUC are means over those in ``truth`` (AUC: each against the rest), and need two.
    positive : str or None
        Sensitivity, specificity, PPV and NPV set it against the rest, and need it to be named.
    """
    correct = truth == predicted
    recalls = {f"recall_{name}": Estimate.mean(correct, truth == k) for k, name in enumerate(classes)}
    found = dict.fromkeys(METRICS, _undefined(len(truth))) | {"accuracy": Estimate.mean(correct)}
    if len(present := [one for one in recalls.values() if not np.isnan(one.value)]) > 1:
        found["balanced_accuracy"], found["auc"] = _average(present), _auc(truth, scores, folds)
    if positive is not None:
        is_positive, called = truth == classes.index(positive), predicted == classes.index(positive)
        among = {"sensitivity": is_positive, "specificity": ~is_positive, "ppv": called, "npv": ~called}
        found |= {name: Estimate.mean(is_positive == called, rows) for name, rows in among.items()}
    return found | recalls


def score(
    truth: np.ndarray, predicted: np.ndarray, scores: np.ndarray, classes: np.ndarray, positive: str | None
) -> dict[str, float]:
    """Return the ``METRICS`` of one fit, whose labels are names among the sorted ``classes``."""
    truth, predicted = np.searchsorted(classes, truth), np.searchsorted(classes, predicted)
    found = estimates(truth, predicted, scores, np.zeros(len(truth)), classes.tolist(), positive)
    return {name: found[name].value for name in METRICS}


def _ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """Return ``part / whole``, with NaN where the whole is zero."""
    return part / np.where(whole > 0, whole, np.nan)


def _mean_of_defined(values: np.ndarray, weights: np.ndarray | float = 1.0) -> np.ndarray:
    """Return the weighted mean along the first axis, leaving out NaN."""
    return _ratio(np.nansum(values * weights, axis=0), (np.isfinite(values) * weights).sum(axis=0))


def _rank_sum_auc(is_class: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Return the AUC of each row of scores (draws, scans), from the sum of the class's ranks."""
    members, others = is_class.sum(axis=1), (~is_class).sum(axis=1)
    return _ratio((rankdata(scores, axis=1) * is_class).sum(axis=1) - members * (members + 1) / 2, members * others)


def metrics_of_draws(
    truth: np.ndarray, predicted: np.ndarray, scores: np.ndarray, folds: np.ndarray
) -> dict[str, np.ndarray]:
    """Return the balanced accuracy, AUC and accuracy of many permutations at once, as ``estimates`` defines them.

    ``truth`` and ``predicted`` are (draws, scans), and ``scores`` is (draws, scans, classes).
    """
    classes, correct = range(scores.shape[2]), truth == predicted
    recall = np.array([_ratio((correct & (truth == k)).sum(axis=1), (truth == k).sum(axis=1)) for k in classes])
    by_fold = [folds == fold for fold in np.unique(folds)]
    aucs = [
        _mean_of_defined(np.array([_rank_sum_auc(truth[:, rows] == k, scores[:, rows, k]) for k in classes]))
        for rows in by_fold
    ]
    return {
        "balanced_accuracy": np.where(np.isfinite(recall).sum(axis=0) > 1, _mean_of_defined(recall), np.nan),
        "auc": _mean_of_defined(np.array(aucs), np.sum(by_fold, axis=1, keepdims=True)),
        "accuracy": correct.mean(axis=1),
    }
