"""The base class of maLRR's classifier, and of the baselines that adapt to a target site as it does."""

import warnings
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from threading import Lock
from typing import Any, ClassVar, Literal, NamedTuple

import joblib
import numpy as np
from cachetools import cached
from pydantic import PositiveFloat, PositiveInt
from sklearn.base import BaseEstimator
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from atlasite.data.scans import Scans
from atlasite.data.splits import Split, rarest_class
from atlasite.methods.common.adaptation.domains import Adaptation, Domains, warn_of_failure
from atlasite.methods.common.adaptation.pool import Pool
from atlasite.methods.common.adaptation.reduction import Reduction, reduce_sites, site_centre, target_mask
from atlasite.methods.common.adaptation.search import (
    ALPHA_FACTORS,
    COMPONENTS,
    LEAST_LABELLED,
    N_FOLDS,
    POWERS_OF_TEN,
    SVM_PENALTIES,
    Choice,
    Search,
    SearchOnTarget,
    best_of,
)
from atlasite.methods.common.base import Atlases, Auto, ClassWeight, choose_atlases
from atlasite.methods.common.calibration import Shifted
from atlasite.methods.common.edges import EdgeMeasure, OnEdges
from atlasite.methods.common.memo import ADAPTATIONS, REDUCTIONS, SEARCHES, digest
from atlasite.methods.common.site_adapting import SiteAdaptingClassifier, transfer_folds

N_NEIGHBOURS = 5
# A searched SVM is solved further than scikit-learn's 1e-3, so that rounding errors do not decide the choice.
SEARCHED_TOLERANCE = 1e-6
# Settings that act before or after the solver. It receives all the others.
_OUTER_SETTINGS = ("atlas", "measure", "n_components", "classifier", "C", "class_weight", "search", "search_budget")


class TargetModel(NamedTuple):
    """Everything fitted for one target site."""

    site: str
    centre: np.ndarray  # the target's mean edges
    reduction: Reduction
    adaptation: Adaptation
    is_target: np.ndarray  # for each row of the adaptation
    labelled_rows: np.ndarray  # the row of each training scan
    collapsed: bool
    classifier: Any
    domains: Domains | None = None  # the scans before adaptation, which a saved model does not keep

    def project(self, edges: np.ndarray) -> np.ndarray:
        """Return the new representation of scans of the target site."""
        return self.adaptation.project(self.reduction.apply(edges - self.centre))


class _AdaptedScans(NamedTuple):
    """Some scans of one site after adaptation, the classifier for them, and whether the adaptation worked."""

    classifier: Any
    adapted: np.ndarray
    converged: bool
    collapsed: bool


class _Placed(NamedTuple):
    """The training scans and the target's, together in the space of their principal components."""

    domains: Domains
    reduction: Reduction
    centre: np.ndarray  # the target's mean edges
    labelled_rows: np.ndarray  # the row of each training scan
    target_rows: np.ndarray  # the row of each scan that was given as the target


def _place(training: Pool, target: Pool, n_components: int | None) -> _Placed:
    pool, labelled_rows, target_rows = training.union(target)
    is_target = target_mask(pool.sites, str(target.sites[0]))
    reduction, features = _reduce(pool, n_components)
    centre = site_centre(pool.edges[is_target])
    return _Placed(Domains(features, pool.sites, is_target), reduction, centre, labelled_rows, target_rows)


# The three slow steps use no label of the target, so fits on the same scans share their results.
@cached(REDUCTIONS, lambda pool, n_components: (digest(pool.edges, pool.sites), n_components), Lock())
def _reduce(pool: Pool, n_components: int | None) -> tuple[Reduction, np.ndarray]:
    return reduce_sites(pool.edges, pool.sites, n_components)


@cached(ADAPTATIONS, lambda model, domains, settings: (type(model), domains.digest, *settings.items()), Lock())
def _solve(model: "AdaptingClassifier", domains: Domains, settings: dict[str, Any]) -> Adaptation:
    return model._solve(domains, **settings)


@cached(SEARCHES, lambda model, sources, labels: (model._search_key(), sources.digest(), digest(labels)), Lock())
def _search(model: "AdaptingClassifier", sources: Pool, labels: np.ndarray) -> list[Choice]:
    return model._search(sources, labels)


@dataclass(eq=False, repr=False)
class AdaptingClassifier(OnEdges, SiteAdaptingClassifier):
    """Reduce the edges, adapt the sources to one target site, and train a classifier on the result.

    A subclass supplies ``_solve``, which gets the subclass's own settings. If one is ``alpha``, the subclass also sets
    ``usual_alpha``, around which the search looks. ``MaLRRClassifier`` describes the settings below.
    """

    usual_alpha: ClassVar[float | None] = None
    _needs_another_site = True

    atlas: Atlases = None
    _: KW_ONLY
    measure: EdgeMeasure = "pearson"
    n_components: PositiveInt | Auto | None = "auto"
    classifier: Literal["svm", "knn"] | BaseEstimator = "svm"
    C: PositiveFloat | Auto = "auto"
    class_weight: ClassWeight = "balanced"
    search: Literal["stepwise", "grid"] = "stepwise"
    search_budget: PositiveInt = 5

    def _solve(self, domains: Domains, **settings: Any) -> Adaptation:
        raise NotImplementedError

    def _search_shortcuts(self) -> dict[str, Any]:
        """Return settings of the solver that are good enough to compare candidates."""
        return {}

    def _grid_betas(self) -> Sequence[float | None]:
        """Return the grid's values of β, or just None if there is no β to choose."""
        return [None]

    def grid(self) -> list[Choice]:
        """Return the candidates of ``search="grid"``: every power of ten for each penalty that is ``"auto"``."""
        alpha: Any = getattr(self, "alpha", None)
        n_components = COMPONENTS[0] if self.n_components == "auto" else self.n_components
        first = Choice(n_components, alpha, SVM_PENALTIES[0] if self.C == "auto" else self.C)
        alphas = POWERS_OF_TEN if alpha == "auto" else [alpha]
        return [replace(first, alpha=one, beta=beta) for one in alphas for beta in self._grid_betas()]

    def adapt(self, domains: Domains, choice: Choice, **changes: Any) -> Adaptation:
        """Return the adaptation of these domains, with the penalties of ``choice`` and the model's other settings."""
        settings = {name: value for name, value in self.get_params(deep=False).items() if name not in _OUTER_SETTINGS}
        chosen = {name: value for name, value in (("alpha", choice.alpha), ("beta", choice.beta)) if value is not None}
        return _solve(self, domains, settings | changes | chosen)

    def try_out(self, domains: Domains, choice: Choice) -> Adaptation:
        """Return an adaptation like ``adapt``'s, solved only as far as a comparison of candidates needs."""
        return self.adapt(domains, choice, **self._search_shortcuts())

    @property
    def penalties_(self) -> dict[str, float]:
        """The α in use and, once there is a target to set it from, the β."""
        fitted = getattr(self, "_fitted", None)
        beta = fitted.adaptation.beta if isinstance(fitted, TargetModel) else getattr(self, "beta", None)
        found = {"alpha": self.choice_.alpha, "beta": self.choice_.beta or beta}
        return {name: value for name, value in found.items() if isinstance(value, int | float)}

    def _own_final(self) -> Any:
        if self.classifier == "knn":
            return KNeighborsClassifier(N_NEIGHBOURS)
        searches_c = self.search == "stepwise" and self.search_budget > 1 and self.C == "auto"
        tolerance = SEARCHED_TOLERANCE if searches_c else 1e-3
        return SVC(kernel="linear", tol=tolerance, class_weight=self.class_weight, break_ties=True, random_state=0)

    def _train(self, adapted: np.ndarray, labels: np.ndarray, choice: Choice) -> Any:
        """Return the final classifier, trained on adapted scans (scans, dimensions)."""
        final = self._final()
        if self.classifier == "knn":
            final.n_neighbors = min(N_NEIGHBOURS, len(labels))
        elif self.classifier == "svm":
            final.C = choice.C
        final.fit(adapted, labels)
        return final if choice.offsets is None else Shifted(final, choice.offsets)

    def _fit_sites(self, scans: Scans, labels: np.ndarray, target: Scans | None) -> None:
        # Sorted, so that the result does not depend on the order of the scans.
        order = np.lexsort((labels, scans.ids, scans.sites))
        scans, self._labels = scans[order], labels[order]
        training = Pool.of(scans, self._learn_edges(scans, choose_atlases(scans, self.atlas, alone=True)))

        given = None if target is None else Pool.of(target, self._edges(target))

        def collapses(choice: Choice) -> bool:
            if given is None:
                return False
            domains = _place(training, given, choice.n_components).domains
            return domains.collapsed(self.adapt(domains, choice).adapted)

        if self.search == "grid" and given is not None:
            tried = self._search_on_target(training, _place(training, given, self.grid()[0].n_components))
        else:
            sources = training.sites != self.target_site_
            tried = _search(self, training[sources], self._labels[sources])
        self._tried = tried
        self.choice_ = best_of(tried, collapses) if len(tried) > 1 else tried[0]
        self.search_scores_ = np.array([one.score for one in tried if one.score >= 0])

        # With no target yet, the model keeps its training scans, and adapts when it is given scans to score.
        self._fitted: Pool | TargetModel = training
        self._latest: dict[str, tuple[bytes, _AdaptedScans]] = {}  # so that `predict` and the scores adapt only once
        if given is not None:
            self._fitted = model = self._fit_target(training, given)[0]
            warn_of_failure(type(self).__name__, model.site, model.adaptation.converged, model.collapsed)

    def _search_key(self) -> Any:
        """Return the key under which the model's search is remembered."""
        return type(self), joblib.hash(self.get_params(deep=False)), len(self.classes_)

    @property
    def _balances(self) -> bool:
        return self.class_weight is not None and isinstance(self.classifier, str)

    def _inner_folds(self, pool: Pool, labels: np.ndarray, least_people: int = 2) -> list[Split]:
        """Return folds of these scans' sites or people, or none if a class has fewer than ``least_people``."""
        if len(set(labels)) < len(self.classes_) or len(set(pool.sites)) == len(labels):
            return []
        scans = Scans(pool.ids, pool.persons, pool.sites, {})
        return transfer_folds(scans, labels, N_FOLDS, 0) if rarest_class(scans, labels)[1] >= least_people else []

    def _search(self, sources: Pool, labels: np.ndarray) -> list[Choice]:
        """Return the choices that were scored on folds of the sources, or the first if no folds can be made."""
        alpha, usual, searches = getattr(self, "alpha", None), self.usual_alpha or 1, self.search_budget > 1
        components = COMPONENTS[: self.search_budget] if self.n_components == "auto" else [self.n_components]
        alphas = [usual * factor for factor in ALPHA_FACTORS] if alpha == "auto" else [alpha]
        svm_penalties = [self.C] if self.C != "auto" else SVM_PENALTIES[: None if searches else 1]
        svm_penalties = svm_penalties[: None if self.classifier == "svm" else 1]
        on_grid = self.search == "grid"
        if not (folds := self._inner_folds(sources, labels) if on_grid or searches or self._balances else []):
            return [Choice(components[0], alphas[0], svm_penalties[0])]
        search = Search(
            _reduce(sources, components[0 if on_grid else -1])[1],
            sources.sites,
            labels,
            folds,
            lambda domains, choice: self.try_out(domains, choice).adapted,
            self._train,
            self._balances,
        )
        if on_grid:
            return [search.best_classifier(one, [one.C]) for one in self.grid()]
        return search.run(components, alphas, svm_penalties, self.search_budget)

    def _search_on_target(self, training: Pool, placed: _Placed) -> list[Choice]:
        """Return the grid's choices, scored on held-out training scans after adaptation to the real target.

        The folds hold out the target's labelled scans if there are enough of them, and else whole source sites.
        """
        labels, everyone, is_target = self._labels, np.arange(len(self._labels)), training.sites == self.target_site_
        rows = everyone[is_target]
        if not (inner := self._inner_folds(training[rows], labels[rows], LEAST_LABELLED)):
            rows = everyone[~is_target]
            inner = self._inner_folds(training[rows], labels[rows])
        folds = [(np.setdiff1d(everyone, rows[held]), rows[held]) for _, held in inner]
        search = SearchOnTarget(
            placed.domains.features[placed.labelled_rows],
            training.sites,
            labels,
            folds,
            lambda domains, choice: self.try_out(domains, choice).adapted,
            self._train,
            self._balances,
            placed.domains,
            placed.labelled_rows,
        )
        return [search.best_classifier(one, [one.C]) if folds else one for one in self.grid()]

    def _fit_target(self, training: Pool, target: Pool) -> tuple[TargetModel, np.ndarray]:
        """Return the model for the site of ``target``, and those scans' new representation."""
        # (scans, edges) → (scans, components) → (scans, dimensions), for the sources and the target together
        domains, reduction, centre, labelled_rows, target_rows = _place(training, target, self.choice_.n_components)
        site, is_target, adaptation = str(target.sites[0]), domains.is_target, self.adapt(domains, self.choice_)
        classifier = self._train(adaptation.adapted[labelled_rows], self._labels, self.choice_)

        one_class = len(set(classifier.predict(adaptation.adapted[is_target]))) == 1
        collapsed = domains.collapsed(adaptation.adapted, one_class)
        model = TargetModel(
            site, centre, reduction, adaptation, is_target, labelled_rows, collapsed, classifier, domains
        )
        return model, adaptation.adapted[target_rows]

    def _unadapted(self, training: Pool, given: Pool) -> _AdaptedScans:
        """Return scans whose site cannot be estimated, centred on the training scans' mean and not adapted."""
        reduction, features = _reduce(training, self.choice_.n_components)
        centred = given.edges - site_centre(training.edges)
        classifier = self._train(features, self._labels, self.choice_)
        return _AdaptedScans(classifier, reduction.apply(centred), converged=True, collapsed=False)

    def _site(self, scans: Scans, site: str) -> _AdaptedScans:
        """Return these scans of one site, adapted by the fitted target's model or else by one fitted to them."""
        model, given = self._fitted, Pool.of(scans, self._edges(scans))
        if isinstance(model, TargetModel):
            adapted = model.project(given.edges)
            return _AdaptedScans(model.classifier, adapted, model.adaptation.converged, model.collapsed)
        if len(given.ids) == 1 and not set(model.ids[model.sites == site]) - set(given.ids):
            # Centring would erase a site's only scan.
            warnings.warn(f"Site {site} has one scan, which is scored without adaptation.", stacklevel=2)
            return self._unadapted(model, given)
        key, found = self._latest.get(site, (None, None))
        if found is None or key != given.digest():
            model, adapted = self._fit_target(model, given)
            found = _AdaptedScans(model.classifier, adapted, model.adaptation.converged, model.collapsed)
            self._latest[site] = given.digest(), found
        warn_of_failure(type(self).__name__, site, found.converged, found.collapsed)
        return found

    def _for_site(self, scans: Scans, site: str) -> tuple[Any, np.ndarray]:
        return self._site(scans, site)[:2]

    def _candidates(self, scans: Scans) -> dict[str, np.ndarray]:
        """Return each candidate of the grid, with what it would have predicted for these scans of the target."""
        model = self._fitted
        if self.search != "grid" or not isinstance(model, TargetModel) or (domains := model.domains) is None:
            return {}
        tried, features = self._tried, model.reduction.apply(self._edges(scans) - model.centre)
        predicted, collapsed = [], []
        for one in tried:
            adaptation = self.try_out(domains, one)
            classifier = self._train(adaptation.adapted[model.labelled_rows], self._labels, one)
            predicted.append(classifier.predict(adaptation.project(features)))
            collapsed.append(domains.collapsed(adaptation.adapted))
        return {
            "candidate_penalties": np.array([(one.alpha, one.beta) for one in tried], float),
            "candidate_validation": np.array([one.score for one in tried]),
            "candidate_collapsed": np.array(collapsed),
            "predicted_by_candidate": np.array(predicted, np.int16),
        }

    def diagnostics(self, scans: Scans) -> dict[str, np.ndarray]:
        """Return the ``choice``; and ``converged`` and ``collapsed``, for the fitted target or for each of ``sites``.

        After a grid search for a target, there is also a row for each candidate in ``candidate_penalties`` (α and β),
        ``candidate_validation`` (its inner score), ``candidate_collapsed`` and ``predicted_by_candidate`` (each scan's
        class, as a position in ``classes_``).
        """
        sites = self._sites_of(scans)
        converged, collapsed = np.array([self._site(scans[rows], site)[2:] for site, rows in sites.items()]).T
        chosen = {"components": self.choice_.n_components, **self.penalties_, "C": self.choice_.C}
        found = {"choice": np.array([f"{name} {value:.3g}" for name, value in chosen.items() if value])}
        if self.target_site_ is not None:
            found |= self._candidates(scans)
            return found | {"converged": converged.reshape(()), "collapsed": collapsed.reshape(())}
        return found | {"sites": np.array(list(sites)), "converged": converged, "collapsed": collapsed}
