"""maLRR's synthetic study: one method on one draw of the three toy domains."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import NonNegativeInt, PositiveInt
from sklearn.base import BaseEstimator, clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

from atlasite.data.scans import Scans
from atlasite.data.splits import validation_split
from atlasite.data.toy_domains import TARGET, toy_domains
from atlasite.errors import InputError, suggest
from atlasite.methods.common.adaptation.domains import Domains, warn_of_failure
from atlasite.methods.common.adaptation.reduction import reduce_sites
from atlasite.methods.common.adaptation.search import Choice
from atlasite.methods.common.base import class_scores
from atlasite.methods.malrr.adapter import Solver
from atlasite.methods.registry import METHODS
from atlasite.settings import check_settings

# These methods do not adapt, and get the points as they are.
REFERENCES = ("majority", "logistic", "baseline1", "dae")


def adapting_methods() -> list[str]:
    """Return the names of maLRR and of the baselines that adapt as it does."""
    return [name for name, one in METHODS.items() if one.family == "adaptation"]


@dataclass(eq=False, repr=False)
class ToyAdaptation(BaseEstimator):
    """Trains on the two sources' labels and scores the target, with a polynomial SVM at its defaults.

    The methods that adapt get centred, scaled domains with no PCA; ``pca`` is that preprocessing alone. Their α, and
    Algorithm 1's β, are the powers of ten with which each source best predicts the other's labels, among those that
    wipe out no source. The other methods get the points as they are, and ``majority``, ``logistic`` and ``dae`` are
    their own classifiers.

    Parameters
    ----------
    method : str
        One of ``REFERENCES`` or ``adapting_methods()``.
    n_per_class : int, default 100
        The points of each class in each domain.
    random_state : int, default 0
        Seeds the points, and the DAE.
    shifts : bool, default True
        Whether the domains are moved, as well as turned and scaled.
    solver : {"convex", "paper"}, default "convex"
        maLRR's solver.
    model, digest
        A user's own classifier, which takes the place of the SVM, and what stands for it in the ledger.
    """

    method: str
    n_per_class: PositiveInt = 100
    random_state: NonNegativeInt = 0
    shifts: bool = True
    solver: Solver = "convex"
    model: Any = None
    digest: str = ""

    def run(self) -> dict[str, np.ndarray]:
        """Draw the domains, fit the method, and return its results.

        Returns
        -------
        dict of str to ndarray
            For the target's points: ``scores``, which are positive for class 1, and ``labels``. For all points:
            ``points``, ``sites``, ``classes`` and ``adapted``, which has two columns or is the DAE's last hidden layer.
            If ``collapsed`` is true, adaptation shrank a source towards zero, and the scores mean nothing.
        """
        check_settings(self)
        if self.model is None and self.method not in (known := [*REFERENCES, *adapting_methods()]):
            raise InputError(f"The synthetic study has no method {self.method!r}. {suggest(self.method, known)}")
        points, classes, sites = toy_domains(self.random_state, self.n_per_class, self.shifts)
        is_target, collapsed = sites == TARGET, False
        if self.method == "dae":
            adapted, scores = self._autoencode(points, sites, classes[~is_target])
        else:
            adapted = points
            if self.method in adapting_methods():
                adapted, collapsed = self._adapt(points, sites, classes[~is_target])
            scores = self._classify(adapted[~is_target], classes[~is_target], adapted[is_target])
        every_point = {"points": points, "adapted": adapted, "sites": sites, "classes": classes}
        return {"scores": scores, "labels": classes[is_target], "collapsed": np.array(collapsed), **every_point}

    def _classify(self, sources: np.ndarray, labels: np.ndarray, target: np.ndarray) -> np.ndarray:
        if self.model is not None:
            scores = class_scores(clone(self.model).fit(sources, labels), target, 2)
            return scores[:, 1] - scores[:, 0]
        if self.method == "majority":
            return np.full(len(target), labels.mean() - 0.5)
        if self.method == "logistic":
            tuned = GridSearchCV(LogisticRegression(), {"C": np.logspace(-2, 2, 5)}, cv=3)
            return tuned.fit(sources, labels).decision_function(target)
        return SVC(kernel="poly", random_state=0).fit(sources, labels).decision_function(target)

    def _transfer(self, model: Any, choice: Choice, points: np.ndarray, sites: np.ndarray, labels: np.ndarray) -> float:
        """Return the mean accuracy with each source as the target of the other. A collapsed solution scores 0."""
        accuracies = []
        for held in (sites == site for site in np.unique(sites)):
            domains = Domains(points, sites, held)
            adapted = model.try_out(domains, choice).adapted
            predicted = self._classify(adapted[~held], labels[~held], adapted[held]) > 0
            accuracies.append(0 if domains.collapsed(adapted) else np.mean(predicted == labels[held]))
        return float(np.mean(accuracies))

    def _adapt(self, points: np.ndarray, sites: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, bool]:
        method, is_target = METHODS[self.method], sites == TARGET
        settings = {"solver": self.solver, "n_dimensions": 2, "search": "grid"}
        model = method.estimator(**{name: value for name, value in settings.items() if name in method.defaults})
        domains, grid = Domains(reduce_sites(points, sites, None)[1], sites, is_target), model.grid()
        usable = [one for one in grid if not domains.collapsed(model.try_out(domains, one).adapted)] or grid[:1]
        sources = domains.features[~is_target], sites[~is_target], labels
        result = model.adapt(domains, max(usable, key=lambda one: self._transfer(model, one, *sources)))
        collapsed = domains.collapsed(result.adapted)
        warn_of_failure(self.method, TARGET, result.converged, collapsed)
        return result.adapted, collapsed

    def _autoencode(self, points: np.ndarray, sites: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        from atlasite.methods.baselines.dae import VALIDATION_PARTS, StackedAutoencoder  # only it waits for torch

        sources, ids = sites != TARGET, np.arange(len(labels))
        split = validation_split(Scans(ids, ids, sites[sources], {}), labels, VALIDATION_PARTS, self.random_state)
        model = StackedAutoencoder(points[sources], labels, split, seed=self.random_state)
        logits = model.logits(points[~sources])
        return model.encode(points), logits[:, 1] - logits[:, 0]
