"""A view is one atlas under one measure, with each site's edges brought to a common footing."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from atlasite.data.scans import Scans
from atlasite.methods.common.base import State
from atlasite.methods.common.edges import EdgeMeasure, Edges
from atlasite.methods.common.features import within_site_variance

# The pooled mean and variance count as this many scans of each site, so that a small site leans on them.
MEAN_PRIOR_SCANS = 2
VARIANCE_PRIOR_SCANS = 30
# As a share of the average variance: an edge that hardly varies in training must not swamp a new scan.
VARIANCE_FLOOR = 0.05


def _unit_rows(rows: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    return rows / np.where(lengths > 0, lengths, 1)


def _levelled(edges: np.ndarray, measure: EdgeMeasure) -> np.ndarray:
    """Without each scan's overall level and spread of correlation. The tangent map already damps those."""
    return edges if measure == "tangent" else _unit_rows(edges - edges.mean(axis=1, keepdims=True))


@dataclass(frozen=True)
class View:
    """``pooled`` is the training scans' mean and within-site variance, (2, edges).

    ``sites`` holds the centre and scale, (2, edges), of each site that the view has been adapted to.
    """

    features: Edges
    pooled: np.ndarray
    sites: dict[str, np.ndarray]

    @classmethod
    def learn(cls, scans: Scans, atlas: str, measure: EdgeMeasure) -> tuple[Self, np.ndarray]:
        """The view, adapted to every site among these scans, and their rows (scans, edges)."""
        features = Edges(atlas, measure=measure).set_output(transform="default")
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
        return next(iter(self.features.regions_))

    def edges(self, scans: Scans) -> np.ndarray:
        return _levelled(self.features.transform(scans), self.features.measure)

    def site_statistics(self, edges: np.ndarray) -> np.ndarray:
        """The centre and scale of the site that these edges come from.

        Rows end with unit length, so only the pattern of the scale across edges matters, not its level.
        """
        count, (mean, variance) = len(edges), self.pooled
        centre = (edges.sum(axis=0, dtype=np.float64) + MEAN_PRIOR_SCANS * mean) / (count + MEAN_PRIOR_SCANS)
        ratio = edges.var(axis=0, dtype=np.float64) / variance
        pattern = (count - 1) * ratio / (ratio.mean() or 1)
        scale = np.sqrt(variance * (pattern + VARIANCE_PRIOR_SCANS) / (count - 1 + VARIANCE_PRIOR_SCANS))
        return np.stack([centre, scale]).astype(np.float32)

    def _standardised(self, edges: np.ndarray, site: str, alone: bool = False) -> np.ndarray:
        if site in self.sites:
            centre, scale = self.sites[site]
        elif alone:
            centre, scale = self.pooled[0], np.sqrt(self.pooled[1])
        else:
            centre, scale = self.site_statistics(edges)
        return _unit_rows((edges - centre) / scale)

    def rows(self, scans: Scans, site: str, *, alone: bool = False) -> np.ndarray:
        """(scans, edges) for scans of one site.

        A site that the view does not know is estimated from these scans or, if ``alone``, gets the pooled statistics.
        """
        return self._standardised(self.edges(scans), site, alone)

    def to_state(self) -> State:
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
        learned = {part: {state["atlas"]: state[part]} for part in ("regions", "reference")}
        sites = dict(zip(state["sites"].tolist(), state["site_statistics"], strict=True))
        return cls(Edges(measure=state["measure"])._restored(learned), state["pooled"], sites)
