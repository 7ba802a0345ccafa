"""Analyses of one training fold that go beyond its predictions: patterns, confounds and permutations.

An analysis is given an unfitted model, the cohort and a split, and returns the arrays of a ledger record: ``classes``,
``predicted`` and ``scores`` of the test scans, and its own. A model is only ever fitted to labels of training scans.
"""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from cachetools import LRUCache, cached
from scipy.stats import rankdata
from sklearn.base import clone

from atlasite.data.cohort import Cohort
from atlasite.data.scans import Scans
from atlasite.data.splits import inner_folds, stratified_folds
from atlasite.evaluation.confounds import confounds_of, regress_out
from atlasite.evaluation.permutation import permute_labels
from atlasite.methods.baselines.logistic import Logistic
from atlasite.methods.common.base import choose_atlases, class_scores
from atlasite.methods.common.edges import Edges
from atlasite.methods.common.features import mix_rows
from atlasite.methods.common.many_labellings import tuned_probabilities
from atlasite.methods.common.tuning import LinearModel, tuned_logistic
from atlasite.methods.registry import Method

Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class Analysis:
    """The base class. A subclass's name, fields and ``revision`` enter the key of its records."""

    revision: ClassVar[int] = 1
    reads_confounds: ClassVar[bool] = False

    def __call__(self, model: Any, cohort: Cohort, train: np.ndarray, test: np.ndarray) -> Arrays:
        """Return the record's arrays.

        Parameters
        ----------
        model : classifier
            Unfitted.
        cohort : Cohort
        train, test : ndarray
            Positions in the cohort.
        """
        raise NotImplementedError

    def cost(self, method: Method, settings: dict[str, Any]) -> float:
        """Return about how many plain fits of the method it costs."""
        return 1


def _record(classes: np.ndarray, scores: np.ndarray, predicted: np.ndarray | None = None) -> Arrays:
    if not np.isfinite(scores).all():
        raise FloatingPointError("The model's scores are not finite.")
    predicted = classes[scores.argmax(axis=1)] if predicted is None else predicted
    return {"classes": np.asarray(classes, str), "predicted": np.asarray(predicted, str), "scores": scores}


def _fit_and_record(model: Any, train: Any, labels: np.ndarray, test: Any) -> Arrays:
    model.fit(train, labels)
    return _record(model.classes_, class_scores(model, test), model.predict(test))


def _content(model: Logistic, train: Scans, test: Scans) -> tuple[str, ...]:
    """Return the key under which the edges of a fold are cached."""
    names = choose_atlases(train, model.atlases)
    return model.measure, *(scans.under(name).digest for scans in (train, test) for name in names)


@cached(LRUCache(1), _content)
def _edges(model: Logistic, train: Scans, test: Scans) -> tuple[np.ndarray, np.ndarray]:
    """Return the training and test edges. They are cached, since the analyses of one fold run one after another."""
    edges = Edges(model.atlases, measure=model.measure)
    return edges.fit_transform(train), edges.transform(test)


def _fit_edges(model: Logistic, edges: np.ndarray, scans: Scans, labels: np.ndarray) -> tuple[np.ndarray, LinearModel]:
    """Fit as ``Logistic.fit`` does, but to edges that are already computed. Return the classes and the model."""
    classes, encoded = np.unique(labels, return_inverse=True)
    folds = inner_folds(scans, encoded, model.n_folds, model.random_state or 0)
    return classes, tuned_logistic(edges, encoded, folds, model.penalties, model.class_weight)


def haufe_patterns(features: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Return each feature's covariance with the standardised score of each class against the others.

    For a linear model this is the features' covariance matrix times the weights (Haufe et al. 2014).

    Parameters
    ----------
    features : ndarray of shape (scans, features)
    scores : ndarray of shape (scans, classes)

    Returns
    -------
    ndarray of shape (classes, features)
    """
    contrasts = scores - scores.mean(axis=1, keepdims=True)
    contrasts -= contrasts.mean(axis=0)
    spread = contrasts.std(axis=0)
    return mix_rows(features, contrasts / np.where(spread > 0, spread, np.inf)).T / len(features)


@dataclass(frozen=True)
class Patterns(Analysis):
    """Fits the model as usual, and also records the Haufe ``pattern`` of its training scans on these atlases."""

    atlases: tuple[str, ...]

    def __call__(self, model: Any, cohort: Cohort, train: np.ndarray, test: np.ndarray) -> Arrays:
        known, new, labels = cohort.scans[train], cohort.scans[test], cohort.labels[train]
        if isinstance(model, Logistic):
            edges, held_out = _edges(model, known, new)
            classes, linear = _fit_edges(model, edges, known, labels)
            record, scores = _record(classes, linear.probabilities(held_out)), edges @ linear.weights
            scores = np.hstack([-scores, scores]) if len(classes) == 2 else scores
        else:
            record, scores = _fit_and_record(model, known, labels, new), class_scores(model, known)
            edges = Edges(self.atlases, measure=getattr(model, "measure", "pearson")).fit_transform(known)
        return record | {"pattern": haufe_patterns(edges, scores.astype(float)).astype(np.float16)}


@dataclass(frozen=True)
class WithoutConfounds(Analysis):
    """Fits the model after the confounds are regressed out of every edge.

    For logistic regression they are regressed out of the edges in its own measure, and for other methods out of the
    correlation matrices.
    """

    atlases: tuple[str, ...]
    reads_confounds = True

    def __call__(self, model: Any, cohort: Cohort, train: np.ndarray, test: np.ndarray) -> Arrays:
        known, new, labels = cohort.scans[train], cohort.scans[test], cohort.labels[train]
        tables = [confounds_of(cohort).iloc[rows] for rows in (train, test)]
        if isinstance(model, Logistic):
            edges, held_out = regress_out(*_edges(model, known, new), *tables)
            classes, linear = _fit_edges(model, edges, known, labels)
            return _record(classes, linear.probabilities(held_out))
        for name in self.atlases:
            square = known.atlas(name).labels.shape * 2
            flat = [part.connectivity(name, dtype=np.float32).reshape(len(part), -1) for part in (known, new)]
            for part, rows in zip((known, new), regress_out(flat[0], flat[1], *tables), strict=True):
                matrices = list(rows.clip(-1, 1).reshape(-1, *square))
                part.signals[name] = replace(part.under(name), arrays=matrices, is_series=False)
        return _fit_and_record(model, known, labels, new)


@dataclass(frozen=True)
class EachConfound(Analysis):
    """Fits a model to all the confounds, and one to each alone under ``scores/<name>`` and ``predicted/<name>``."""

    reads_confounds = True

    def __call__(self, model: Any, cohort: Cohort, train: np.ndarray, test: np.ndarray) -> Arrays:
        def fit(confounds: Any) -> Arrays:
            table = confounds.assign(id=cohort.ids, person=cohort.persons, site=confounds.get("site", ""))
            return _fit_and_record(clone(model), table.iloc[train], cohort.labels[train], table.iloc[test])

        confounds = confounds_of(cohort)
        record = fit(confounds)
        for name in confounds:
            alone = fit(confounds[[name]]) if confounds.shape[1] > 1 else record
            record |= {f"{part}/{name}": alone[part] for part in ("scores", "predicted")}
        return record

    def cost(self, method: Method, settings: dict[str, Any]) -> float:
        return 5


def permutes_at_once(estimator: type, settings: dict[str, Any]) -> bool:
    """Return whether one decomposition of the edges serves every permutation, so that none needs a refit."""
    return estimator is Logistic and tuple(settings["penalties"]) == ("l2",)


def _roster(test: "Permutations", cohort: Cohort) -> tuple[Any, ...]:
    """Return all that the permutations depend on, as the key under which they are cached."""
    columns = (cohort.persons, cohort.sites, cohort.labels)
    return test.count, test.n_folds, test.seed, *map(tuple, columns)


@dataclass(frozen=True)
class Permutations(Analysis):
    """Tunes and fits the model on the real labels, and on each of ``count`` permutations of the cohort's labels.

    The record has a row for each permutation in ``null_truth``, ``null_predicted`` and ``null_ranks``: positions in the
    classes, and the test scans' order by score, which is all that AUC needs.
    """

    count: int
    n_folds: int
    seed: int

    @property
    def fitted(self) -> range:
        """The permutations that this record holds, counted from 0."""
        return range(self.count)

    @cached(LRUCache(1), _roster)
    def labellings(self, cohort: Cohort) -> np.ndarray:
        """Return the real labels and then each permutation, as (1 + count, scans). Every fold draws the same."""
        labels = np.unique(cohort.labels, return_inverse=True)[1]
        folds = stratified_folds(cohort.scans, cohort.labels, self.n_folds, self.seed)
        permuted = permute_labels(cohort.scans, labels, folds, self.count, self.seed)
        return np.vstack([labels.astype(permuted.dtype), permuted])

    def __call__(self, model: Any, cohort: Cohort, train: np.ndarray, test: np.ndarray) -> Arrays:
        known, new, classes = cohort.scans[train], cohort.scans[test], np.unique(cohort.labels)
        labellings = self.labellings(cohort)[[0, *(1 + number for number in self.fitted)]]
        given = labellings[:, train].astype(int)
        if permutes_at_once(type(model), model.get_params()):
            roster = Scans(known.ids, known.persons, known.sites, {})
            folds = [inner_folds(roster, labels, model.n_folds, model.random_state or 0) for labels in given]
            scores = tuned_probabilities(*_edges(model, known, new), given, folds, model.class_weight == "balanced")
            predicted = scores.argmax(axis=2)
        else:
            refits = [_fit_and_record(clone(model), known, classes[labels], new) for labels in given]
            scores = np.array([one["scores"] for one in refits])
            predicted = np.searchsorted(classes, [one["predicted"] for one in refits])
        return _record(classes, scores[0], classes[predicted[0]]) | {
            "null_truth": labellings[1:, test],
            "null_predicted": predicted[1:].astype(labellings.dtype),
            "null_ranks": rankdata(scores[1:], "min", axis=1).astype(np.min_scalar_type(len(test))),
        }

    def cost(self, method: Method, settings: dict[str, Any]) -> float:
        if permutes_at_once(method.estimator, settings):
            return 1 + len(self.fitted) / 500
        # An adaptation uses no labels, and is remembered, so a permutation only trains the classifiers again.
        return 1 + len(self.fitted) / (10 if method.family == "adaptation" else 1)


@dataclass(frozen=True)
class SomePermutations(Permutations):
    """One round of a sequential test: the permutations from ``start`` up to, but not including, ``stop``."""

    start: int
    stop: int

    @property
    def fitted(self) -> range:
        return range(self.start, self.stop)
