"""One method's held-out predictions: the table of scores that every study, `compare` and `evaluate` rest on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.stats import rankdata
from sklearn.metrics import roc_curve

from atlasite.data.cohort import Cohort
from atlasite.data.splits import Split
from atlasite.evaluation.metrics import METRICS, estimates, metrics_of_draws
from atlasite.evaluation.statistics import Comparison, Estimate, Sample, corrected, paired_test, score_interval

CALIBRATION_BINS = 5
# The metrics that cover all classes, with their names in a sentence.
OVERALL = {"balanced_accuracy": "balanced accuracy", "auc": "AUC", "accuracy": "accuracy"}
PER_SCAN = ("ids", "truth", "predicted", "scores", "persons", "sites", "folds")


@dataclass(frozen=True, eq=False)
class Predictions:
    """One method's predictions of scans that it was not trained on.

    Attributes
    ----------
    classes : list of str
        Sorted.
    ids, persons, sites : ndarray of shape (scans,)
    truth, predicted : ndarray of shape (scans,)
        Positions in ``classes``.
    scores : ndarray of shape (scans, classes)
        Higher means likelier.
    folds : ndarray of shape (scans,)
        Which fit scored the scan. Scores of different fits are never ranked against each other.
    positive : str or None
        The class that sensitivity and specificity are about.
    n_train : float
        The mean number of a fit's training scans; infinite where one given model is judged.
    planned : int
        The number of folds, finished or not.
    """

    classes: list[str]
    ids: np.ndarray
    truth: np.ndarray
    predicted: np.ndarray
    scores: np.ndarray
    persons: np.ndarray
    sites: np.ndarray
    folds: np.ndarray
    positive: str | None = None
    n_train: float = np.inf
    planned: int = 1

    @classmethod
    def of_fit(
        cls, cohort: Cohort, split: Split, answers: Mapping[str, np.ndarray], classes: list[str], positive: str | None
    ) -> Self:
        """Return one fit's ``classes``, ``predicted`` and ``scores`` beside the labels of its test scans.

        A class that training lacked is equally unlikely for every scan.
        """
        train, test = split
        scores = np.zeros((len(test), len(classes)), answers["scores"].dtype)
        scores[:, np.searchsorted(classes, answers["classes"])] = answers["scores"]
        truth, predicted = (np.searchsorted(classes, labels) for labels in (cohort.labels[test], answers["predicted"]))
        ids, persons, sites, folds = cohort.ids[test], cohort.persons[test], cohort.sites[test], np.zeros_like(truth)
        return cls(classes, ids, truth, predicted, scores, persons, sites, folds, positive, len(train))

    @classmethod
    def joined(cls, fits: Sequence[Self], planned: int) -> Self:
        """Return the predictions of the finished ``fits`` together, out of ``planned`` folds."""
        arrays: dict[str, Any] = {name: np.concatenate([getattr(one, name) for one in fits]) for name in PER_SCAN}
        arrays["folds"] = np.repeat(range(len(fits)), [len(one) for one in fits])
        return replace(fits[0], **arrays, n_train=float(np.mean([one.n_train for one in fits])), planned=planned)

    def __len__(self) -> int:
        return len(self.truth)

    def __getitem__(self, rows: np.ndarray) -> Self:
        return replace(self, **{name: getattr(self, name)[rows] for name in PER_SCAN})

    def at(self, site: str) -> Self:
        """Return the predictions of one site's scans."""
        return self[self.sites == site]

    @property
    def n_folds(self) -> int:
        return len(np.unique(self.folds))

    @property
    def complete(self) -> bool:
        """Whether every planned fold has finished."""
        return self.n_folds == self.planned

    @property
    def gives_one_class(self) -> bool:
        """Whether each fit gave all its scans the same class, as the majority class does."""
        answers = set(zip(self.folds.tolist(), self.predicted.tolist(), strict=True))
        return len(answers) == self.n_folds < len(self) or len(np.unique(self.predicted)) == 1

    @property
    def people(self) -> dict[str, int]:
        """For each class, how many people have a scan of it."""
        return {name: len(set(self.persons[self.truth == k])) for k, name in enumerate(self.classes)}

    @property
    def are_probabilities(self) -> bool:
        """Whether each scan's scores are probabilities that sum to 1."""
        return bool((self.scores >= 0).all() and np.allclose(self.scores.sum(axis=1), 1, atol=1e-3))

    @cached_property
    def sample(self) -> Sample:
        """The people and blocks of the scans. A block is a fold or, if each fit was tested on one site, a site."""
        one_site_each = len(set(zip(self.folds.tolist(), self.sites.tolist(), strict=True))) == self.n_folds
        has_sources = len(np.unique(self.sites)) > 1 or self.n_train > len(self)
        return Sample(self.persons, self.sites if one_site_each and has_sources else self.folds, self.n_train)

    @cached_property
    def estimates(self) -> dict[str, Estimate]:
        """Each metric, with what its interval needs."""
        return estimates(self.truth, self.predicted, self.scores, self.folds, self.classes, self.positive)

    @cached_property
    def metrics(self) -> dict[str, float]:
        """The ``METRICS`` as fractions: over all test scans together, except that AUC is a mean over folds."""
        return {name: self.estimates[name].value for name in METRICS}

    @property
    def accuracy(self) -> float:
        return self.metrics["accuracy"]

    @cached_property
    def interval(self) -> tuple[float, float]:
        """The 95% interval of the accuracy."""
        return score_interval(self.estimates["accuracy"], self.sample)

    @property
    def fold_accuracies(self) -> pd.Series:
        return pd.Series(self.truth == self.predicted).groupby(self.folds).mean()

    @cached_property
    def table(self) -> pd.DataFrame:
        """``value, low, high`` of accuracy, balanced accuracy, AUC and each ``recall_<class>``, as fractions."""
        names = ["accuracy", "balanced_accuracy", "auc", *(f"recall_{name}" for name in self.classes)]
        lines = [(one.value, *score_interval(one, self.sample)) for one in map(self.estimates.__getitem__, names)]
        return pd.DataFrame(lines, pd.Index(names, name="metric"), ["value", "low", "high"])

    def lead_over(self, reference: Self, metric: str = "accuracy") -> Comparison:
        """Return this score minus that of ``reference``, on the scans that both were tested on, with its test."""
        _, ours, theirs = np.intersect1d(self.ids, reference.ids, return_indices=True)
        row, reference = self[ours], reference[theirs]
        # The fewer blocks and training scans count, so that the test is the same whichever is the reference.
        coarser = min(row.sample, reference.sample, key=lambda sample: len(np.unique(sample.blocks)))
        sample = replace(coarser, n_train=min(row.n_train, reference.n_train))
        return paired_test(row.estimates[metric], reference.estimates[metric], sample)

    def null_metrics(self, truth: np.ndarray, predicted: np.ndarray, scores: np.ndarray) -> pd.DataFrame:
        """Return the ``OVERALL`` metrics of each permutation, on these folds; shapes as in ``metrics_of_draws``."""
        return pd.DataFrame(metrics_of_draws(truth, predicted, scores, self.folds))

    def confusion(self) -> np.ndarray:
        """Return the number of scans by (true class, predicted class)."""
        counts = np.zeros((len(self.classes),) * 2, int)
        np.add.at(counts, (self.truth, self.predicted), 1)
        return counts

    def roc(self, label: int) -> tuple[np.ndarray, np.ndarray] | None:
        """Return a class's false and true positive rates against the rest, averaged over the folds that have both."""
        grid, curves, sizes = np.linspace(0, 1, 501), [], []
        for rows in (self.folds == fold for fold in np.unique(self.folds)):
            if 0 < (is_label := self.truth[rows] == label).mean() < 1:
                false, true, _ = roc_curve(is_label, self.scores[rows, label])
                curves.append(np.interp(grid, false, true))
                sizes.append(rows.sum())
        return (np.r_[0, grid], np.r_[0, np.average(curves, axis=0, weights=sizes)]) if curves else None

    def calibration(self, label: int) -> pd.DataFrame:
        """Return a class's mean probability and observed share, in equal groups of scans ordered by probability."""
        scans = pd.DataFrame({"probability": self.scores[:, label], "observed": self.truth == label})
        group = (rankdata(scans["probability"], "min") - 1) * CALIBRATION_BINS // len(self)
        return scans.groupby(group).mean()


@dataclass(frozen=True, eq=False)
class MeanOfSeeds(Predictions):
    """One method's predictions under several seeds, on the same folds. Each score is the mean of the seeds' scores.

    The seeds share their test scans, so the scans count once in an interval. The per-scan arrays are the first seed's.
    """

    seeds: Sequence[Predictions] = ()

    @classmethod
    def of(cls, seeds: Sequence[Predictions]) -> Self:
        """Return the mean of complete runs of the same folds."""
        return cls(**{field.name: getattr(seeds[0], field.name) for field in fields(Predictions)}, seeds=seeds)

    def __getitem__(self, rows: np.ndarray) -> Self:
        return self.of([seed[rows] for seed in self.seeds])

    @property
    def gives_one_class(self) -> bool:
        """Whether any seed gave all the scans of each fit the same class."""
        return any(seed.gives_one_class for seed in self.seeds)

    @cached_property
    def estimates(self) -> dict[str, Estimate]:
        """Each metric's mean over the seeds, with what its interval needs."""

        def mean(parts: list[Estimate]) -> Estimate:
            weights, residuals = np.mean([(one.weights, one.residuals) for one in parts], axis=0)
            return Estimate(float(np.mean([one.value for one in parts])), weights, residuals)

        return {name: mean([seed.estimates[name] for seed in self.seeds]) for name in self.seeds[0].estimates}

    @property
    def fold_accuracies(self) -> pd.Series:
        return pd.concat([seed.fold_accuracies for seed in self.seeds], axis=1).mean(axis=1)


def leads(rows: Mapping[str, Predictions], reference: Predictions) -> dict[str, Comparison]:
    """Return each row's lead in accuracy over ``reference``, with Holm's p-values, if they share test scans."""
    sharing = {name: row for name, row in rows.items() if np.isin(row.ids, reference.ids).any()}
    return corrected({name: row.lead_over(reference) for name, row in sharing.items()})
