"""A saved model's predictions on a labelled cohort that it was not trained on."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from atlasite.data.classes import same_label
from atlasite.data.cohort import Cohort
from atlasite.errors import InputError
from atlasite.evaluation.permutation import permute_labels
from atlasite.evaluation.predictions import Predictions
from atlasite.evaluation.statistics import LEVEL

PERMUTATIONS = 1000


def in_classes(labels: np.ndarray, classes: Sequence[str]) -> np.ndarray:
    """Return each label's position among the model's classes, whatever its letter case."""
    names = {label: same_label(label, classes) for label in np.unique(labels).tolist()}
    if unknown := [label for label, name in names.items() if name is None]:
        unmet = [name for name in classes if name not in names.values()]
        source = unknown[0] if len(unknown) == len(unmet) == 1 else "LABEL"
        known = [label for label in names if label not in unknown]
        example = ",".join([*known, *(f"{name}={source}" for name in unmet)])
        raise InputError(
            f"The model's classes are {', '.join(classes)}, but some scans are {', '.join(unknown)}. List the labels "
            f'to score, with the model\'s name before any that differs: --classes "{example}". The rest are left out.'
        )
    return np.array([classes.index(names[label]) for label in labels.tolist()])


def external_predictions(cohort: Cohort, classes: list[str], table: pd.DataFrame) -> Predictions:
    """Return a saved model's predictions beside the cohort's labels.

    Parameters
    ----------
    cohort : Cohort
    classes : list of str
        The model's.
    table : DataFrame
        A row for each scan, with ``predicted`` and, last, a column of scores for each class.
    """
    truth, predicted = (in_classes(labels, classes) for labels in (cohort.labels, table["predicted"].to_numpy(str)))
    scores, folds = table.iloc[:, -len(classes) :].to_numpy(float), np.zeros(len(cohort), int)
    return Predictions(classes, cohort.ids, truth, predicted, scores, cohort.persons, cohort.sites, folds)


def external_null(cohort: Cohort, scores: Predictions) -> pd.DataFrame | None:
    """Return the metrics of the same predictions against permuted labels; None if each site has a single class."""
    everyone = np.arange(len(cohort))
    truth = permute_labels(cohort.scans, scores.truth, [(everyone[:0], everyone)], PERMUTATIONS, seed=0)
    if (truth == scores.truth).all():
        return None
    predicted, ranked = (np.broadcast_to(one, (len(truth), *one.shape)) for one in (scores.predicted, scores.scores))
    return scores.null_metrics(truth, predicted, ranked)


def length_warnings(cohort: Cohort, confounds: pd.DataFrame) -> list[str]:
    """Return a warning if scan length differs between the classes.

    Parameters
    ----------
    cohort : Cohort
        The scans that were scored.
    confounds : DataFrame
        Its table from ``confounds.differences``.
    """
    if not confounds.set_index("Confound")["p (no difference)"].get("frames", np.nan) < LEVEL:
        return []
    medians = cohort.confounds["frames"].groupby(cohort.labels).median()
    by_class = ", ".join(f"{label} {frames:g}" for label, frames in medians.items())
    return [
        f"Scan length differs between the classes (median frames: {by_class}). The scans were scored as they are. "
        "Connectivity from fewer frames is noisier, so the scores may reflect length and not the class."
    ]
