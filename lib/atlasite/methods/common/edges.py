"""Turns scans into rows of edges, for every measure of connectivity."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from itertools import combinations
from threading import Lock
from typing import Any, Literal, Self, cast

import numpy as np
from cachetools import cached
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from atlasite.data.connectivity import spectral_map, tangent, upper_triangle
from atlasite.data.scans import Scans, Signals, check_scans
from atlasite.methods.common.array_input import ArrayInput, takes_arrays
from atlasite.methods.common.arrays import TABLE, Precomputed, form_of
from atlasite.methods.common.base import Atlases, State, TunedClassifier, check_sizes, choose_atlases
from atlasite.methods.common.memo import EDGES, digest
from atlasite.settings import check_settings

EdgeMeasure = Literal["pearson", "fisher_z", "partial", "tangent"]


def mean_covariance(covariances: np.ndarray) -> np.ndarray:
    """Return the geodesic midpoint of the arithmetic and harmonic means of covariance matrices.

    Like the Riemannian mean, which it equals for two matrices, it commutes with inversion and congruence.
    Unlike that mean, it needs no iteration.

    Parameters
    ----------
    covariances : ndarray of shape (scans, regions, regions)
        Positive definite matrices.

    Returns
    -------
    ndarray of shape (regions, regions)
        The reference R of the tangent space.
    """
    precision = sum(map(np.linalg.inv, covariances)) / len(covariances)
    root = spectral_map(covariances.mean(axis=0), np.sqrt)
    return root @ spectral_map(root @ precision @ root, lambda values: values**-0.5) @ root


def tangent_edges(covariances: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Return the upper triangles of log(R^-½ C R^-½), as (scans, edges) in float32.

    Parameters
    ----------
    covariances : ndarray of shape (scans, regions, regions)
        Each scan's C. They are mapped one at a time, to save memory.
    reference : ndarray of shape (regions, regions)
        R.
    """
    return np.stack([upper_triangle(matrix).astype(np.float32) for matrix in tangent(covariances, reference)])


def _content(scan: Scans, atlas: str, measure: EdgeMeasure) -> tuple[Any, ...]:
    """Return the key under which the result of ``_of_one`` is cached."""
    return digest(*scan.under(atlas).arrays), scan.under(atlas).is_series, measure


@cached(EDGES, _content, Lock())
def _of_one(scan: Scans, atlas: str, measure: EdgeMeasure) -> np.ndarray:
    """Return the part that is the same in every fold: a scan's edges or, for the tangent measure, its covariance."""
    return scan.covariances(atlas) if measure == "tangent" else scan.edges(atlas, measure, np.float32)


@dataclass(eq=False, repr=False)
class Edges(ArrayInput, TransformerMixin, BaseEstimator):
    """Turn scans into a row of connectivity values each: the first step of a scikit-learn pipeline.

    A row holds the upper triangle of each atlas's matrix, in the order of ``np.triu_indices(regions, 1)``, with the
    atlases side by side. It is float32. The scans may be plain time series or matrices. Matrices that are not
    correlations keep their values.

    Parameters
    ----------
    atlases : str or list of str, optional
        By default, all that the scans have.
    measure : {"pearson", "fisher_z", "partial", "tangent"}, default "pearson"
        The last two start from the Ledoit-Wolf correlation matrix C. ``"tangent"`` is log(R^-½ C R^-½), where the
        reference R is a mean of the scans given to ``fit``, so a pipeline learns it inside each training fold.

    Attributes
    ----------
    regions_ : dict of str to int
        The number of regions of each atlas in use.
    references_ : dict of str to ndarray
        Each atlas's R; empty for the other measures.

    Examples
    --------
    >>> import atlasite
    >>> cohort = atlasite.synthetic_cohort(30, atlases=["aal116to10"])
    >>> atlasite.Edges(measure="tangent").fit_transform(cohort.scans).shape
    (30, 45)
    """

    atlases: Atlases = None
    _: KW_ONLY
    measure: EdgeMeasure = "pearson"

    _tables = cast(Sequence[str], ())  # the "atlases" that are tables of features, with a column for a region

    @takes_arrays
    def fit(self, scans: Scans, y: Any = None) -> Self:
        """Learn the atlases' regions and any tangent references from the training scans, and return self."""
        self.fit_transform(scans)
        return self

    @takes_arrays
    def fit_transform(self, scans: Scans, y: Any = None) -> np.ndarray:
        """Fit to the training scans, and return their edges, as (scans, edges). ``y`` is ignored."""
        check_settings(self)
        names = choose_atlases(check_scans(scans), self.atlases)
        self.regions_: dict[str, Any] = {name: len(scans.atlas(name)) for name in names}
        self.region_names_ = {name: scans.atlas(name).regions.tolist() for name in names}
        self._tables = [name for name in names if form_of(scans.under(name)) == TABLE]
        self.references_: dict[str, np.ndarray] = {}
        return np.hstack([self._block(scans, name) for name in names])

    @takes_arrays
    def transform(self, scans: Scans) -> np.ndarray:
        """Return the edges of scans under the fitted atlases, as (scans, edges)."""
        check_is_fitted(self)
        check_sizes(scans, self.regions_)
        return np.hstack([self._block(scans, name) for name in self.regions_])

    __call__ = transform

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return each column's name, as ``atlas:region--region``.

        If two regions of an atlas have one name, all its regions also get their number, as in ``Insula#3``.
        """
        check_is_fitted(self)
        names = []
        for atlas, regions in self.region_names_.items():
            if atlas in self._tables:
                names += regions
                continue
            if len(set(regions)) < len(regions):
                regions = [f"{region}#{number}" for number, region in enumerate(regions, 1)]
            names += [f"{atlas}:{first}--{second}" for first, second in combinations(regions, 2)]
        return np.array(names, object)

    def _block(self, scans: Scans, atlas: str) -> np.ndarray:
        """Return the scans' edges under one atlas."""
        if isinstance(signals := scans.under(atlas), Precomputed):
            return signals.features()
        first = _of_one(scans[0], atlas, self.measure)[0]
        values = np.empty((len(scans), *first.shape), first.dtype)  # filled in place, as covariances are large
        for row in range(len(scans)):
            values[row] = _of_one(scans[row], atlas, self.measure)[0]
        if self.measure != "tangent":
            return values
        if atlas not in self.references_:  # only while fitting
            self.references_[atlas] = mean_covariance(values)
        return tangent_edges(values, self.references_[atlas])

    def _state(self) -> State:
        return {"regions": self.regions_, "reference": self.references_}

    def _restored(self, state: State) -> Self:
        """Take over what ``_state`` returned, and return this transformer, now fitted."""
        self.regions_ = state["regions"]
        self.references_ = {name: state["reference"][name] for name in self.regions_ if self.measure == "tangent"}
        return self.set_output(transform="default")


class InnerEdges(Edges):
    """``Edges`` as the first step of one of our estimators."""

    def _check_measure(self, signals: Signals) -> None:
        """Accept any input. The estimator has checked the measure, and knows whether the user chose it."""


class OnEdges(ArrayInput):
    """A mixin for a classifier of edges, which keeps its fitted ``Edges`` in ``features_``."""

    features_: Edges
    measure: EdgeMeasure
    _takes_table = True

    def _learn_edges(self, scans: Scans, atlases: Atlases) -> np.ndarray:
        """Fit ``features_`` to the training scans, and return their edges."""
        self.features_ = InnerEdges(atlases, measure=self.measure).set_output(transform="default")
        return self.features_.fit_transform(scans)

    def _edges(self, scans: Scans) -> np.ndarray:
        """Return the edges of scans, measured as in training."""
        check_is_fitted(self)
        return self.features_.transform(scans)

    @property
    def atlases_(self) -> list[str]:
        """The canonical names of the atlases that it was fitted on."""
        return list(self.features_.regions_)


@dataclass(eq=False, repr=False)
class EdgeClassifier(OnEdges, TunedClassifier):
    """The base class of tuned classifiers of edges. It adds these settings to those of ``TunedClassifier``.

    Parameters
    ----------
    atlases : str or list of str, optional
        Their edges are joined. By default, all that the scans have.
    measure : {"pearson", "fisher_z", "partial", "tangent"}, default "pearson"
        As in ``Edges``.
    """

    atlases: Atlases = None
    _: KW_ONLY
    measure: EdgeMeasure = "pearson"
