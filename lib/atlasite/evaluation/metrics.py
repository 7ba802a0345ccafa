"""Scores of one set of predictions, as fractions. An undefined score is NaN, never zero."""

import numpy as np
from scipy.stats import rankdata

METRICS = ("accuracy", "balanced_accuracy", "auc", "sensitivity", "specificity", "ppv", "npv")


def _share(hits: np.ndarray) -> float:
    return float(hits.mean()) if len(hits) else np.nan


def _auc(is_positive: np.ndarray, scores: np.ndarray) -> float:
    positives, negatives = is_positive.sum(), (~is_positive).sum()
    if not positives or not negatives:
        return np.nan
    return float((rankdata(scores)[is_positive].sum() - positives * (positives + 1) / 2) / (positives * negatives))


def score(
    truth: np.ndarray, predicted: np.ndarray, scores: np.ndarray, classes: np.ndarray, positive: str | None
) -> dict[str, float]:
    """``scores`` is (scans, classes), higher meaning likelier.

    Balanced accuracy and AUC are means over the classes in ``truth`` (AUC: each against the rest), and need two.
    Sensitivity, specificity, PPV and NPV set ``positive`` against the rest, and need it to be named.
    """
    correct = truth == predicted
    present = [(column, truth == label) for column, label in enumerate(classes) if (truth == label).any()]
    found = dict.fromkeys(METRICS, np.nan) | {"accuracy": _share(correct)}
    if len(present) > 1:
        found["balanced_accuracy"] = float(np.mean([_share(correct[rows]) for _, rows in present]))
        found["auc"] = float(np.mean([_auc(rows, scores[:, column]) for column, rows in present]))
    if positive is not None:
        is_positive, called = truth == positive, predicted == positive
        found["sensitivity"], found["specificity"] = _share(called[is_positive]), _share(~called[~is_positive])
        found["ppv"], found["npv"] = _share(is_positive[called]), _share(~is_positive[~called])
    return found
