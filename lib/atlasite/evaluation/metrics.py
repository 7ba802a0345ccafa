"""Scores of one set of predictions, as fractions. An undefined score is NaN, never zero."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
from scipy.stats import rankdata

from atlasite.errors import InputError, suggest

METRICS = ("accuracy", "balanced_accuracy", "auc", "sensitivity", "specificity", "ppv", "npv")
CONTROL_LIKE = re.compile(
    r"(healthy|normal)? ?controls?|ctrl|ctl|con|healthy|normal|typical|hc|cn|nc|td|tdc|tc|baseline|no|false|0"
)


def positive_class(classes: Iterable[str], named: str | None = None) -> str | None:
    """As named; or else, of two classes, the one not named like controls, or failing that the later in the alphabet."""
    classes = sorted(set(map(str, classes)))
    if named is not None or len(classes) != 2:
        return named
    cases = [name for name in classes if not CONTROL_LIKE.fullmatch(re.sub(r"[_-]", " ", name.lower()))]
    return (cases or classes)[-1]


def check_positive_class(classes: Sequence[str], named: str | None) -> None:
    if named is not None and named not in classes:
        raise InputError(f"positive_class: no scan has the label {named!r}. {suggest(named, classes)}")


def _share(hits: np.ndarray) -> float:
    return float(hits.mean()) if len(hits) else np.nan


def _auc(is_positive: np.ndarray, scores: np.ndarray) -> float:
    """``roc_auc_score``, as a test shows, without the checks that would take most of a table's time."""
    positives, negatives = is_positive.sum(), (~is_positive).sum()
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
