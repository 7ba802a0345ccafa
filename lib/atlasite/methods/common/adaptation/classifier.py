"""The base class of maLRR's classifier, and of the baselines that adapt to a target site as it does."""

import warnings
from dataclasses import KW_ONLY, dataclass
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
from atlasite.data.splits import rarest_class
from atlasite.methods.common.adaptation.domains import Adaptation, Domains, warn_of_failure
from atlasite.methods.common.adaptation.pool import Pool
from atlasite.methods.common.adaptation.reduction import Reduction, reduce_sites, site_centre, target_mask
from atlasite.methods.common.adaptation.search import (
    ALPHA_FACTORS,
    COMPONENTS,
    N_FOLDS,
    SVM_PENALTIES,
    Choice,
    Search,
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
_OUTER_SETTINGS = ("atlas", "measure", "n_components", "classifier", "C", "class_weight", "search_budget")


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

    def project(self, edges: np.ndarray) -> np.ndarray:
        """Return the new representation of scans of the target site."""
        return self.adaptation.project(self.reduction.apply(edges - self.centre))


class _AdaptedScans(NamedTuple):
    """Some scans of one site after adaptation, the classifier for them, and whether the adaptation worked."""

    classifier: Any
    adapted: np.ndarray
    converged: bool
    collapsed: bool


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

    atlas: Atlases = None
    _: KW_ONLY
    measure: EdgeMeasure = "pearson"
    n_components: PositiveInt | Auto | None = "auto"
    classifier: Literal["svm", "knn"] | BaseEstimator = "svm"
    C: PositiveFloat | Auto = "auto"
    class_weight: ClassWeight = "balanced"
    search_budget: PositiveInt = 5

    def _solve(self, domains: Domains, **settings: Any) -> Adaptation:
        raise NotImplementedError

    def _search_shortcuts(self) -> dict[str, Any]:
        """Settings of the solver that are good enough to compare candidates."""
        return {}

    def adapt(self, domains: Domains, alpha: float | None, **changes: Any) -> Adaptation:
        """Return the adaptation of these domains, with this α and the model's other settings."""
        settings = {name: value for name, value in self.get_params(deep=False).items() if name not in _OUTER_SETTINGS}
        return _solve(self, domains, settings | changes | ({} if alpha is None else {"alpha": alpha}))

    @property
    def penalties_(self) -> dict[str, float]:
        """The α in use and, once there is a target to set it from, the β."""
        fitted = getattr(self, "_fitted", None)
        beta = fitted.adaptation.beta if isinstance(fitted, TargetModel) else getattr(self, "beta", None)
        found = {"alpha": self.choice_.alpha, "beta": beta}
        return {name: value for name, value in found.items() if isinstance(value, int | float)}

    def _own_final(self) -> Any:
        if self.classifier == "knn":
            return KNeighborsClassifier(N_NEIGHBOURS)
        tolerance = SEARCHED_TOLERANCE if self.search_budget > 1 and self.C == "auto" else 1e-3
        return SVC(kernel="linear", tol=tolerance, class_weight=self.class_weight, break_ties=True, random_state=0)

    def _train(self, adapted: np.ndarray, labels: np.ndarray, choice: Choice) -> Any:
        """The final classifier, trained on adapted scans (scans, dimensions)."""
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

        # The settings are chosen on the sources alone.
        sources = training.sites != self.target_site_
        tried = _search(self, training[sources], self._labels[sources])
        self.choice_, self.search_scores_ = best_of(tried), np.array([one.score for one in tried if one.score >= 0])

        # With no target yet, the model keeps its training scans, and adapts when it is given scans to score.
        self._fitted: Pool | TargetModel = training
        self._latest: dict[str, tuple[bytes, _AdaptedScans]] = {}  # so that `predict` and the scores adapt only once
        if target is not None:
            self._fitted = model = self._fit_target(training, Pool.of(target, self._edges(target)))[0]
            warn_of_failure(type(self).__name__, model.site, model.adaptation.converged, model.collapsed)

    def _search_key(self) -> Any:
        """The key under which the model's search is remembered."""
        return type(self), joblib.hash(self.get_params(deep=False)), len(self.classes_)

    def _search(self, sources: Pool, labels: np.ndarray) -> list[Choice]:
        """The settings that were tried, with their scores. Sources that are too few to hold any out get the first."""
        alpha, usual, searches = getattr(self, "alpha", None), self.usual_alpha or 1, self.search_budget > 1
        components = COMPONENTS[: self.search_budget] if self.n_components == "auto" else [self.n_components]
        alphas = [usual * factor for factor in ALPHA_FACTORS] if alpha == "auto" else [alpha]
        svm_penalties = [self.C] if self.C != "auto" else SVM_PENALTIES[: None if searches else 1]
        svm_penalties = svm_penalties[: None if self.classifier == "svm" else 1]
        balanced = self.class_weight is not None and isinstance(self.classifier, str)
        scans = Scans(sources.ids, sources.persons, sources.sites, {}) if len(labels) else None
        can_hold_out = scans and len(set(labels)) == len(self.classes_) and rarest_class(scans, labels)[1] > 1
        if not (scans and can_hold_out and (searches or balanced) and len(set(sources.sites)) < len(labels)):
            return [Choice(components[0], alphas[0], svm_penalties[0])]
        search = Search(
            _reduce(sources, components[-1])[1],
            sources.sites,
            labels,
            transfer_folds(scans, labels, N_FOLDS, 0),
            lambda domains, alpha: self.adapt(domains, alpha, **self._search_shortcuts()).adapted,
            self._train,
            balanced,
        )
        return search.run(components, alphas, svm_penalties, self.search_budget)

    def _fit_target(self, training: Pool, target: Pool) -> tuple[TargetModel, np.ndarray]:
        """The model for the site of ``target``, and those scans' new representation."""
        site = str(target.sites[0])
        pool, labelled_rows, target_rows = training.union(target)
        is_target = target_mask(pool.sites, site)

        # (scans, edges) → (scans, components) → (scans, dimensions), for the sources and the target together
        reduction, features = _reduce(pool, self.choice_.n_components)
        domains = Domains(features, pool.sites, is_target)
        adaptation = self.adapt(domains, self.choice_.alpha)
        classifier = self._train(adaptation.adapted[labelled_rows], self._labels, self.choice_)

        one_class = len(set(classifier.predict(adaptation.adapted[is_target]))) == 1
        centre, collapsed = site_centre(pool.edges[is_target]), domains.collapsed(adaptation.adapted, one_class)
        model = TargetModel(site, centre, reduction, adaptation, is_target, labelled_rows, collapsed, classifier)
        return model, adaptation.adapted[target_rows]

    def _unadapted(self, training: Pool, given: Pool) -> _AdaptedScans:
        """For scans whose site cannot be estimated: they are centred on the training scans' mean, and not adapted."""
        reduction, features = _reduce(training, self.choice_.n_components)
        centred = given.edges - site_centre(training.edges)
        classifier = self._train(features, self._labels, self.choice_)
        return _AdaptedScans(classifier, reduction.apply(centred), converged=True, collapsed=False)

    def _site(self, scans: Scans, site: str) -> _AdaptedScans:
        """These scans of one site, adapted: by the fitted target's model, or else by one that is fitted to them."""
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

    def diagnostics(self, scans: Scans) -> dict[str, np.ndarray]:
        """The ``choice``; and ``converged`` and ``collapsed``, for the fitted target or for each of ``sites``."""
        sites = self._sites_of(scans)
        converged, collapsed = np.array([self._site(scans[rows], site)[2:] for site, rows in sites.items()]).T
        chosen = {"components": self.choice_.n_components, **self.penalties_, "C": self.choice_.C}
        found = {"choice": np.array([f"{name} {value:.3g}" for name, value in chosen.items() if value])}
        if self.target_site_ is not None:
            return found | {"converged": converged.reshape(()), "collapsed": collapsed.reshape(())}
        return found | {"sites": np.array(list(sites)), "converged": converged, "collapsed": collapsed}
