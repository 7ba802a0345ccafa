"""Maximum independence domain adaptation (MIDA) with linear kernels, then a classifier."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from atlasite.data.scans import Scans
from atlasite.errors import InputError
from atlasite.methods.common.features import mix_rows, principal_coordinates
from atlasite.methods.common.site_adapting import AdaptedLogistic, not_among
from atlasite.methods.common.tuning import tuned_logistic

# μ: the worth of variance, against dependence on the site.
VARIANCE_WEIGHT = 0.5
# Tried beside all the components.
COMPONENTS = (50, 150, 300)


def independent_directions(centred: np.ndarray, sites: np.ndarray) -> np.ndarray:
    """Return the orthonormal W that maximises μ ‖XW‖² − ‖DᵀXW‖², best column first: (features, components).

    X is ``centred`` (scans, features) and D the one-hot sites, so the second term is their linear HSIC.
    """
    site_sums = np.stack([centred[sites == site].sum(axis=0) for site in np.unique(sites)])
    values, vectors = np.linalg.eigh(VARIANCE_WEIGHT * centred.T @ centred - site_sums.T @ site_sums)
    return vectors[:, values > 1e-9 * np.abs(values).max()][:, ::-1]


def _project(edges: np.ndarray, mean: np.ndarray, axes: np.ndarray) -> np.ndarray:
    return (edges - mean) @ axes


class MIDA(AdaptedLogistic):
    """Projects edges onto directions that vary among scans but not among sites, then fits L2 logistic regression.

    The number of directions and C are tuned on folds of whole sites. Both are fitted again for each new site.
    Another ``classifier`` gets all the directions, best first.
    """

    def _fit_sites(self, scans: Scans, labels: np.ndarray, target: Scans | None) -> None:
        self.folds_, self.edges_ = self._folds(scans, labels), self._learn_edges(scans, self.atlases)
        self.labels_, self.sites_ = labels, scans.sites
        if (unlabelled := not_among(scans, target)) is None:
            self.model_ = self._adapt(self.edges_[:0], scans.sites[:0])
        else:
            self.model_ = self._adapt(self._edges(unlabelled), unlabelled.sites)

    def _adapt(self, edges: np.ndarray, sites: np.ndarray) -> Any:
        """Find the directions from the training scans and these unlabelled ones, and return a classifier of edges."""
        centred = np.vstack([self.edges_, edges])
        mean = centred.mean(axis=0, dtype=np.float64).astype(np.float32)
        centred -= mean
        coordinates, mixtures = principal_coordinates(centred)
        directions = independent_directions(coordinates, np.concatenate([self.sites_, sites]))
        if not (available := directions.shape[1]):
            raise InputError("The scans vary only between sites. MIDA needs a site with two different scans or more.")
        projected = coordinates[: len(self.labels_)] @ directions
        if self.classifier is not None:
            projection = partial(_project, mean=mean, axes=mix_rows(centred, mixtures @ directions))
            return make_pipeline(FunctionTransformer(projection), self._final().fit(projected, self.labels_))
        tuned = partial(tuned_logistic, labels=self.labels_, folds=self.folds_, class_weight=self.class_weight)
        counts = [*(count for count in COMPONENTS if count < available), available]
        model = min((tuned(projected[:, :count]) for count in counts), key=lambda one: one.inner_loss)
        weights = mix_rows(centred, mixtures @ (directions[:, : len(model.weights)] @ model.weights))
        return replace(model, weights=weights, intercept=model.intercept - mean @ weights)

    def _for_site(self, scans: Scans, site: str) -> tuple[Any, np.ndarray]:
        edges = self._edges(scans)
        seen = site == self.target_site_ or site in self.sites_
        return self.model_ if seen else self._adapt(edges, scans.sites), edges
