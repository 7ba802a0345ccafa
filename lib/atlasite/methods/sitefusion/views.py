"""SiteFusion's features. A view is the edges of one atlas under one measure, standardised within each site."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from atlasite.data.scans import Scans
from atlasite.methods.common.base import State
from atlasite.methods.common.edges import EdgeMeasure, Edges, InnerEdges
from atlasite.methods.common.features import within_site_variance

# The pooled mean and variance count as this many scans of each site, so that a small site leans on them.
MEAN_PRIOR_SCANS = 2
VARIANCE_PRIOR_SCANS = 30
# As a share of the average variance: an edge that hardly varies in training must not swamp a new scan.
VARIANCE_FLOOR = 0.05


def _unit_rows(rows: np.ndarray) -> np.ndarray:
    """Return each row scaled to unit length. A row of zeros stays as it is."""
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    return rows / np.where(lengths > 0, lengths, 1)


def _levelled(edges: np.ndarray, measure: EdgeMeasure) -> np.ndarray:
    """Return each scan's edges centred and scaled to unit length. Tangent edges are left as they are.

    The tangent map already damps a scan's overall level and spread of correlation.
    """
    return edges if measure == "tangent" else _unit_rows(edges - edges.mean(axis=1, keepdims=True))


@dataclass(frozen=True)
class View:
    """The fitted standardisation of one atlas's edges under one measure.

    Attributes
    ----------
    features : Edges
        Gives the edges of scans.
    pooled : ndarray of shape (2, edges)
        The training scans' mean, and their variance within sites.
    sites : dict of str to ndarray of shape (2, edges)
        The centre and scale of each site that the view knows.
    """

    features: Edges
    pooled: np.ndarray
    sites: dict[str, np.ndarray]

    @classmethod
    def learn(cls, scans: Scans, atlas: str, measure: EdgeMeasure) -> tuple[Self, np.ndarray]:
        """Fit a view to the training scans.

        Parameters
        ----------
        scans : Scans
            The view learns the statistics of each of their sites.
        atlas : str
            The view's atlas.
        measure : {"pearson", "fisher_z", "partial", "tangent"}
            As in ``Edges``.

        Returns
        -------
        view : View
            The fitted view.
        rows : ndarray of shape (scans, edges)
            The scans' standardised edges.
        """
        features = InnerEdges(atlas, measure=measure).set_output(transform="default")
        edges = _levelled(features.fit_transform(scans), measure)
        variance = within_site_variance(edges, scans.sites)
        pooled = np.stack([edges.mean(axis=0, dtype=np.float64), variance.clip(min=VARIANCE_FLOOR * variance.mean())])
        view = cls(features, pooled, {})
        for site in np.unique(scans.sites).tolist():
            own = scans.sites == site
            view.sites[site] = view.site_statistics(edges[own])
            edges[own] = view._standardised(edges[own], site)
        return view, edges

    @property
    def atlas(self) -> str:
        """The canonical name of its atlas."""
        return next(iter(self.features.regions_))

    def edges(self, scans: Scans) -> np.ndarray:
        """Return the scans' edges before they are standardised by site, as (scans, edges)."""
        return _levelled(self.features.transform(scans), self.features.measure)

    def site_statistics(self, edges: np.ndarray) -> np.ndarray:
        """Return the centre and scale (2, edges) of one site's edges (scans, edges), shrunk towards the pooled ones.

        Each scan is later scaled to unit length, so only the scale's pattern across edges matters, not its level.
        """
        count, (mean, variance) = len(edges), self.pooled
        centre = (edges.sum(axis=0, dtype=np.float64) + MEAN_PRIOR_SCANS * mean) / (count + MEAN_PRIOR_SCANS)
        ratio = edges.var(axis=0, dtype=np.float64) / variance
        pattern = (count - 1) * ratio / (ratio.mean() or 1)
        scale = np.sqrt(variance * (pattern + VARIANCE_PRIOR_SCANS) / (count - 1 + VARIANCE_PRIOR_SCANS))
        return np.stack([centre, scale]).astype(np.float32)

    def _standardised(self, edges: np.ndarray, site: str, alone: bool = False) -> np.ndarray:
        """Standardise one site's edges by its known statistics, or else by the pooled ones or their own."""
        if site in self.sites:
            centre, scale = self.sites[site]
        elif alone:
            centre, scale = self.pooled[0], np.sqrt(self.pooled[1])
        else:
            centre, scale = self.site_statistics(edges)
        return _unit_rows((edges - centre) / scale)

    def rows(self, scans: Scans, site: str, *, alone: bool = False) -> np.ndarray:
        """Return the standardised edges of one site's scans, as (scans, edges).

        Parameters
        ----------
        scans : Scans
            All of one site.
        site : str
            Its name. A site that the view does not know is estimated from these scans.
        alone : bool, default False
            Whether to give an unknown site the pooled statistics instead.
        """
        return self._standardised(self.edges(scans), site, alone)

    def to_state(self) -> State:
        """Return the view as arrays, numbers and text, for a model file."""
        return {
            "atlas": self.atlas,
            "measure": self.features.measure,
            "regions": self.features.regions_[self.atlas],
            "reference": self.features.references_.get(self.atlas, np.empty((0, 0))),
            "pooled": self.pooled,
            "sites": list(self.sites),
            "site_statistics": list(self.sites.values()),
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        """Return the view that ``to_state`` described."""
        learned = {part: {state["atlas"]: state[part]} for part in ("regions", "reference")}
        sites = dict(zip(state["sites"].tolist(), state["site_statistics"], strict=True))
        return cls(Edges(measure=state["measure"])._restored(learned), state["pooled"], sites)
