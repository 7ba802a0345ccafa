"""ComBat harmonisation, then a classifier. It has no covariates, since a classifier is given only scans."""

from collections.abc import Collection, Sequence
from copy import copy
from dataclasses import asdict
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.linear_model import LogisticRegression
from sklearn.utils.validation import check_is_fitted

from atlasite.data.scans import Scans, check_scans
from atlasite.data.splits import Split
from atlasite.methods.baselines.harmonisation import Harmoniser
from atlasite.methods.common.array_input import takes_arrays
from atlasite.methods.common.base import Savable, State
from atlasite.methods.common.class_shares import expected_scores
from atlasite.methods.common.edges import Edges
from atlasite.methods.common.site_adapting import AdaptedLogistic, not_among
from atlasite.methods.common.sparse_path import log_probabilities
from atlasite.methods.common.tuning import LinearModel, tuned_logistic


class ComBat(Savable, AdaptedLogistic):
    """Harmonise each site's edges without labels, so that one logistic regression serves every site.

    A site seen in training keeps its estimates. Any other is estimated from the scans that are given together.
    ``ComBatEdges`` is the harmonisation alone, and can preserve covariates.

    Parameters
    ----------
    atlases : str or list of str, optional
        Their edges are joined. By default, all that the scans have.
    measure : {"pearson", "fisher_z", "partial", "tangent"}, default "tangent"
        As in ``Edges``.
    classifier : scikit-learn classifier, optional
        In place of the logistic regression.
    n_folds, class_weight, random_state
        As in ``Logistic``, but the folds are of whole sites.
    """

    def _fit_sites(self, scans: Scans, labels: np.ndarray, target: Scans | None) -> None:
        folds, edges = self._folds(scans, labels), self._learn_edges(scans, self.atlases)
        self.harmoniser_ = Harmoniser.learn(edges, scans.sites)
        self.site_maps_ = {site: self.harmoniser_.site_map(edges[scans.sites == site]) for site in set(scans.sites)}
        if unlabelled := not_among(scans, target):
            union = np.vstack([edges[scans.sites == self.target_site_], self._edges(unlabelled)])
            self.site_maps_[self.target_site_] = self.harmoniser_.site_map(union)
        for site, (gain, offset) in self.site_maps_.items():
            edges[scans.sites == site] = gain * edges[scans.sites == site] + offset
        if self.classifier is None:
            self.model_ = tuned_logistic(edges, labels, folds, class_weight=self.class_weight)
            self.expected_scores_ = self._expected_scores(edges, labels, scans.sites, folds)
        else:
            self.model_ = self._final().fit(edges, labels)

    def _expected_scores(
        self, edges: np.ndarray, labels: np.ndarray, sites: np.ndarray, folds: Sequence[Split]
    ) -> np.ndarray | None:
        """Return the mean scores that each class gets when it is held out, as ``expected_scores`` defines them.

        They come from a rough fit on each inner fold at the chosen C, shifted to the final model's mean score.
        """
        rough = LogisticRegression(C=self.model_.c, class_weight=self.class_weight, tol=1e-3, max_iter=1000)
        mean, tested = edges.mean(axis=0), np.concatenate([test for _, test in folds])
        weights = [rough.fit(edges[train] - mean, labels[train]).coef_.T for train, _ in folds]
        scores = np.concatenate([(edges[test] - mean) @ one for one, (_, test) in zip(weights, folds, strict=True)])
        scores = log_probabilities(scores + mean @ self.model_.weights + self.model_.intercept)
        return expected_scores(scores, labels[tested], sites[tested])

    def _for_site(self, scans: Scans, site: str) -> tuple[Any, np.ndarray]:
        edges = self._edges(scans)
        if self._scores_alone and site not in self.site_maps_:
            return self.model_, edges.astype(np.float64)
        gain, offset = self.site_maps_.get(site) or self.harmoniser_.site_map(edges)
        return self.model_, gain * edges + offset

    @takes_arrays
    def transform(self, scans: Scans) -> np.ndarray:
        """Return the harmonised edges (scans, edges), as the classifier gets them."""
        check_is_fitted(self)
        harmonised = np.empty((len(check_scans(scans)), len(self.harmoniser_.mean)))
        for site in np.unique(scans.sites).tolist():
            harmonised[scans.sites == site] = self._for_site(scans[scans.sites == site], site)[1]
        return harmonised

    @takes_arrays
    def fit_transform(self, scans: Scans, y: ArrayLike) -> np.ndarray:
        """Train the classifier, and return the training scans' harmonised edges."""
        return self.fit(scans, y).transform(scans)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return each edge's name, as ``Edges`` does."""
        check_is_fitted(self)
        return self.features_.get_feature_names_out()

    def without_single_scans(self, sites: Collection[str]) -> Self:
        model = copy(self)
        model.site_maps_ = {site: one for site, one in self.site_maps_.items() if site in sites}
        return model

    def _state(self) -> State:
        sites = sorted(self.site_maps_)
        return self.features_._state() | {
            "model": asdict(self.model_),
            "harmoniser": asdict(self.harmoniser_),
            "sites": sites,
            "site_maps": [self.site_maps_[site] for site in sites],
            "target_site": [] if self.target_site_ is None else [self.target_site_],
        }

    def _restore(self, state: State) -> None:
        self.features_, self.model_ = Edges(measure=self.measure)._restored(state), LinearModel(**state["model"])
        self.harmoniser_ = Harmoniser(**state["harmoniser"])
        self.site_maps_ = dict(zip(state["sites"].tolist(), map(tuple, state["site_maps"]), strict=True))
        self.target_site_ = next(iter(state["target_site"].tolist()), None)
