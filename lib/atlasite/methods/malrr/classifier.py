"""maLRR as a classifier of scans."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from pydantic import PositiveFloat, PositiveInt

from atlasite.data.scans import Scans
from atlasite.methods.common.base import Auto, Savable, State
from atlasite.methods.common.calibration import Shifted
from atlasite.methods.common.edges import Edges
from atlasite.methods.malrr.adapter import Solver, check_rows, solve_malrr
from atlasite.methods.malrr.base import LowRankClassifier, TargetModel
from atlasite.methods.malrr.domains import Adaptation, Domains
from atlasite.methods.malrr.pool import Pool
from atlasite.methods.malrr.reduction import Reduction
from atlasite.methods.malrr.tuning import Choice
from atlasite.methods.registry import method

# By then the convex solver is close enough to its minimum to compare settings.
SEARCH_ITERATIONS = 40


@method("malrr", "maLRR", family="adaptation", cost=2, revision=2, stable=False, savable=True)
@dataclass(kw_only=True, eq=False, repr=False)
class MaLRRClassifier(Savable, LowRankClassifier):
    """Adapt the source sites to a target site with maLRR, then classify the target's scans.

    The edges go through ``MaLRR``, which gives the objective, and a classifier is trained on the sources' new
    representation. ``fit(scans, y, target_scans)`` adapts once; without a target, each prediction adapts.

    Parameters
    ----------
    atlas : str or list of str, optional
        The atlas whose edges are the features, or several whose edges are joined. By default, the scans' only one.
    measure : {"pearson", "fisher_z", "partial", "tangent"}, default "pearson"
        As in ``Edges``.
    solver, n_rows, beta, mu, max_iter
        As in ``MaLRR``. The default solver is ours; ``"paper"`` is Algorithm 1.
    n_components, alpha, C : default "auto"
        The first two as in ``MaLRR``, and the SVM's penalty. ``"auto"`` is chosen on folds of the source sites.
    classifier : {"svm", "knn"} or scikit-learn classifier, default "svm"
        A linear SVM (``decision_function``), five nearest neighbours (``predict_proba``), or your own.
    class_weight : {"balanced", None}, default "balanced"
        ``"balanced"`` weighs the classes equally, and sets decisions from held-out source scans. It does not reach a
        classifier of your own.
    search_budget : int, default 5
        How many settings of n_components and alpha to try. With 1 nothing is searched, and ``"auto"`` means 50
        components, α = 1 and C = 1.

    Attributes
    ----------
    classes_ : ndarray
        The sorted labels.
    atlases_ : list of str
        The atlases' canonical names.
    target_site_ : str or None
        The site that the model is for, or None if it adapts at prediction.
    choice_ : Choice
        The ``n_components``, ``alpha`` and ``C`` in use.
    penalties_ : dict of str to float
        The alpha and beta in use.
    search_scores_ : ndarray
        The balanced accuracy of each setting tried.

    Examples
    --------
    >>> import atlasite
    >>> cohort = atlasite.synthetic_cohort(60, atlases=["aal116to10"])
    >>> sources, target = cohort[cohort.sites != "site3"], cohort.scans[cohort.sites == "site3"]
    >>> model = atlasite.MaLRRClassifier(n_components=5).fit(sources.scans, sources.labels, target)
    >>> model.decision_function(target).shape
    (20,)
    """

    solver: Solver = "convex"
    n_rows: PositiveInt | None = None
    beta: PositiveFloat | Auto = "auto"

    def _fit_sites(self, scans: Scans, labels: np.ndarray, target: Scans | None) -> None:
        check_rows(self.n_rows, self.n_components)
        super()._fit_sites(scans, labels, target)

    def _solve(self, domains: Domains, **settings: Any) -> Adaptation:
        return solve_malrr(domains, **settings)

    def _search_shortcuts(self) -> dict[str, Any]:
        convex = self.solver == "convex" and self.n_rows is None
        return {"max_iter": min(self.max_iter, SEARCH_ITERATIONS)} if convex else {}

    def diagnostics(self, scans: Scans) -> dict[str, np.ndarray]:
        """``converged`` and ``collapsed``; for a fitted target, also the solver's course and two maps of the edges.

        ``edge_magnitude`` sums, over all the target's scans, the absolute value of their new representation mapped
        back to edges. ``edge_weight`` is the gradient of the decision function (linear SVM and two classes only).
        """
        found, model = super().diagnostics(scans), self._fitted
        if not isinstance(model, TargetModel):
            return found
        result, scale = model.adaptation, model.reduction.scale
        to_edges = model.reduction.spread(np.asarray(result.projection))
        more = {
            "residuals": result.residuals,
            "objective": result.objective,
            "edge_magnitude": np.abs(result.adapted[model.is_target] @ to_edges).sum(axis=0) * scale,
        }
        if self.classifier == "svm" and len(self.classes_) == 2:
            svm = model.classifier.classifier if isinstance(model.classifier, Shifted) else model.classifier
            more["edge_weight"] = svm.coef_[0] @ to_edges / scale
        return found | {name: array.astype(np.float32) for name, array in more.items()}

    def _state(self) -> State:
        """A model that adapts at prediction holds its training scans' ids and edges."""
        fitted = self._fitted
        state = self.features_._state() | {"choice": vars(self.choice_)}
        state |= {"atlases": self.atlases_, "labels": self._labels, "search_scores": self.search_scores_}
        if isinstance(fitted, Pool):
            return state | vars(fitted)
        state |= {name: getattr(fitted, name) for name in ("site", "centre", "is_target", "labelled_rows", "collapsed")}
        return state | vars(fitted.reduction) | vars(fitted.adaptation)

    def _restore(self, state: State) -> None:
        """The final classifier is trained again, which gives the same one."""
        self.features_ = Edges(measure=self.measure)._restored(state)
        self.choice_ = Choice(**{"n_components": None} | state["choice"])
        self.search_scores_, self._labels, self._latest = state["search_scores"], state["labels"], {}
        if "site" not in state:
            self.target_site_, self._fitted = None, Pool(*(state[field.name] for field in fields(Pool)))
            return
        self.target_site_ = str(state["site"])
        self._fitted = TargetModel(
            self.target_site_,
            state["centre"],
            Reduction(state.get("components"), float(state["scale"])),
            Adaptation(*(state[field.name] for field in fields(Adaptation))),
            state["is_target"],
            state["labelled_rows"],
            bool(state["collapsed"]),
            self._train(state["adapted"][state["labelled_rows"]], self._labels, self.choice_),
        )
