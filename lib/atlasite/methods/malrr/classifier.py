"""maLRR as a classifier of scans."""

import math
from collections.abc import Collection, Sequence
from copy import copy
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
from pydantic import PositiveFloat, PositiveInt
from sklearn.utils.validation import check_is_fitted

from atlasite.data.scans import Scans
from atlasite.errors import InputError
from atlasite.methods.common.adaptation.classifier import AdaptingClassifier, TargetModel
from atlasite.methods.common.adaptation.domains import GROWTH, Adaptation, Domains
from atlasite.methods.common.adaptation.pool import Pool
from atlasite.methods.common.adaptation.reduction import Reduction
from atlasite.methods.common.adaptation.search import POWERS_OF_TEN, Choice
from atlasite.methods.common.array_input import takes_arrays
from atlasite.methods.common.base import Auto, Savable, State
from atlasite.methods.common.calibration import Shifted
from atlasite.methods.common.edges import Edges
from atlasite.methods.malrr.adapter import Solver, check_rows, solve_malrr
from atlasite.methods.malrr.edge_svm import EdgeSVM

# By then the convex solver is close enough to its minimum to compare settings.
SEARCH_ITERATIONS = 40
# Algorithm 1 hardly moves once μ is this large, which takes 120 iterations from the paper's first μ. At a large β it
# can need a thousand more to meet its tolerance, so only the grid's winner is run to the end.
SETTLED_PENALTY = 3e4


@dataclass(kw_only=True, eq=False, repr=False)
class MaLRRClassifier(Savable, AdaptingClassifier):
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
        The first two as in ``MaLRR``, and the SVM's penalty. ``"auto"`` is chosen as ``search`` says.
    classifier : {"svm", "knn"} or scikit-learn classifier, default "svm"
        A linear SVM (``decision_function``), five nearest neighbours (``predict_proba``), or your own.
    class_weight : {"balanced", None}, default "balanced"
        ``"balanced"`` weighs the classes equally, and sets decisions from held-out source scans. It does not reach a
        classifier of your own.
    search : {"stepwise", "grid"}, default "stepwise"
        How the settings left at ``"auto"`` are chosen. ``"stepwise"`` tries the components, then α, each with several
        C, on folds of the source sites. ``"grid"`` keeps 50 components and C = 1, and tries every power of ten from
        0.01 to 100 for α, and for Algorithm 1's β, on folds of the training scans. Neither chooses a setting that
        wipes out a source, unless all do.
    search_budget : int, default 5
        How many settings of n_components and alpha the stepwise search tries. With 1 nothing is searched, and
        ``"auto"`` means 50 components, α = 1 and C = 1.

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
        The balanced accuracy of each setting tried, or 0 if it wiped out a source.

    Examples
    --------
    >>> import atlasite
    >>> cohort = atlasite.synthetic_cohort(60, atlases=["aal116to10"])
    >>> sources, target = cohort[cohort.sites != "site3"], cohort.scans[cohort.sites == "site3"]
    >>> model = atlasite.MaLRRClassifier(n_components=5).fit(sources.scans, sources.labels, target)
    >>> model.decision_function(target).shape
    (20,)
    """

    usual_alpha = 1.0

    alpha: PositiveFloat | Auto = "auto"
    mu: PositiveFloat = 1e-5
    max_iter: PositiveInt = 5000
    solver: Solver = "convex"
    n_rows: PositiveInt | None = None
    beta: PositiveFloat | Auto = "auto"

    def _fit_sites(self, scans: Scans, labels: np.ndarray, target: Scans | None) -> None:
        check_rows(self.n_rows, self.n_components)
        super()._fit_sites(scans, labels, target)
        self.expected_scores_ = self.choice_.expected_scores
        self._edge_svm: EdgeSVM | None = None  # takes the place of all else in a saved model
        self._training_ids = sorted(
            zip(scans.sites.tolist(), scans.ids.tolist(), strict=True)
        )  # as they are trained on

    def _solve(self, domains: Domains, **settings: Any) -> Adaptation:
        return solve_malrr(domains, **settings)

    @property
    def _is_convex(self) -> bool:
        return self.solver == "convex" and self.n_rows is None

    def _search_shortcuts(self) -> dict[str, Any]:
        if self.search == "stepwise":
            return {"max_iter": min(self.max_iter, SEARCH_ITERATIONS)} if self._is_convex else {}
        settled = max(math.ceil(math.log(SETTLED_PENALTY / self.mu, GROWTH)), SEARCH_ITERATIONS)
        return {} if self._is_convex else {"max_iter": min(self.max_iter, settled)}

    def _grid_betas(self) -> Sequence[float | None]:
        return POWERS_OF_TEN if self.beta == "auto" and not self._is_convex else [None]

    def _for_site(self, scans: Scans, site: str) -> tuple[Any, np.ndarray]:
        if self._edge_svm is not None:
            offsets = self.choice_.offsets
            return self._edge_svm if offsets is None else Shifted(self._edge_svm, offsets), self._edges(scans)
        if not (self._scores_alone and isinstance(training := self._fitted, Pool)):
            return super()._for_site(scans, site)
        # The site's training scans, if there are any, are the whole target.
        if 1 < (own := training.sites == site).sum() < len(own):
            model = self._fit_target(training, training[own])[0]
            return model.classifier, model.project(self._edges(scans))
        return self._unadapted(training, Pool.of(scans, self._edges(scans)))[:2]

    @takes_arrays
    def transform(self, scans: Scans) -> np.ndarray:
        """Return the adapted edges (scans, edges): the new representation, mapped back to the target site's edges.

        They keep only what the principal components hold. The model must have been fitted with ``target_scans``.

        Parameters
        ----------
        scans : Scans
            Any scans of the target site, and training scans of the others, which are known by their site and id.
        """
        check_is_fitted(self)
        if self.target_site_ is None:
            raise InputError("maLRR adapts edges to one target site. Fit it with that site's scans as target_scans.")
        if self._edge_svm is not None or not isinstance(model := self._fitted, TargetModel):
            raise InputError("This saved maLRR model has only weights. Take the edges from a newly fitted one.")
        adapted = model.project(self._edges(scans))
        rows = dict(zip(self._training_ids, model.labelled_rows, strict=False))
        for position in np.flatnonzero(scans.sites != model.site):
            if (key := (scans.sites[position], scans.ids[position])) not in rows:
                raise InputError(
                    f"Scan {key[1]} is from {key[0]}, and maLRR adapts only those scans of a source site that `fit` "
                    "was given. Fit again with it among the training scans."
                )
            adapted[position] = model.adaptation.adapted[rows[key]]
        return model.centre + model.reduction.undo(adapted @ np.asarray(model.adaptation.projection))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return each edge's name, as ``Edges`` does."""
        check_is_fitted(self)
        return self.features_.get_feature_names_out()

    def diagnostics(self, scans: Scans) -> dict[str, np.ndarray]:
        """Return ``converged`` and ``collapsed``; for a fitted target, also the solver's course and maps of the edges.

        ``lengths_kept`` is the share of its length that each source keeps.
        ``edge_magnitude`` sums, over all the target's scans, the absolute value of their new representation mapped
        back to edges. ``edge_weight`` is the gradient of the decision function (linear SVM and two classes only).
        """
        if getattr(self, "_edge_svm", None) is not None:
            return {}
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
        if model.domains is not None:
            more["lengths_kept"] = model.domains.lengths_kept(result.adapted)
        return found | {name: array.astype(np.float32) for name, array in more.items()}

    def needs_training_scans(self, *, has_target: bool) -> str:
        if not has_target:
            return (
                "To adapt to a new site, maLRR needs every training scan's id, class and connectivity, which a model "
                "file must not give away. Fit it for one site with --target-site (in Python, target_scans)."
            )
        if self.classifier != "svm":
            return "Nearest neighbours need every training scan, even with --target-site. Use the SVM."
        return ""

    def without_single_scans(self, sites: Collection[str]) -> Self:
        if self._edge_svm is not None or not isinstance(model := self._fitted, TargetModel):
            return self
        # margin = coef · P · components · (edges − centre) / scale + intercept, so the weights are (edges, pairs).
        svm = model.classifier.classifier if isinstance(model.classifier, Shifted) else model.classifier
        weights = model.reduction.spread(svm.coef_ @ model.adaptation.projection).T / model.reduction.scale
        private = copy(self)
        private._edge_svm = EdgeSVM(weights, svm.intercept_ - model.centre @ weights, len(self.classes_))
        return private

    def _state(self) -> State:
        """Return what a file keeps: the weights, the adapted scans or, with no target, the training scans."""
        state = self.features_._state() | {"choice": vars(replace(self.choice_, expected_scores=None))}
        state |= {"atlases": self.atlases_, "search_scores": self.search_scores_}
        if self._edge_svm is not None:
            return state | {"site": self.target_site_, "svm": vars(self._edge_svm)}
        fitted, state["labels"] = self._fitted, self._labels
        if isinstance(fitted, Pool):
            return state | vars(fitted)
        state |= {name: getattr(fitted, name) for name in ("site", "centre", "is_target", "labelled_rows", "collapsed")}
        return state | vars(fitted.reduction) | vars(fitted.adaptation)

    def _restore(self, state: State) -> None:
        """Restore the model. The final classifier is not stored, since training it again gives the same one."""
        self.features_ = Edges(measure=self.measure)._restored(state)
        self.choice_ = Choice(**{"n_components": None} | state["choice"])
        self.search_scores_, self._latest, self._training_ids = state["search_scores"], {}, []
        self._edge_svm = EdgeSVM(**state["svm"]) if "svm" in state else None
        if self._edge_svm is not None:
            self.target_site_ = str(state["site"])
            return
        self._labels = state["labels"]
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
