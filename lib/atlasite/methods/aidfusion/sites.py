"""AIDFusion's ``centre_sites``: every site's mean matrix is moved to that of all training scans. No label is used."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from atlasite.errors import InputError

MIN_NEW_SITE_SCANS = 5


@dataclass(frozen=True, eq=False)
class SiteCentring:
    """The means of one atlas's training matrices: for each site, and over all scans."""

    sites: np.ndarray  # str
    site_means: np.ndarray  # (sites, regions, regions)
    grand_mean: np.ndarray  # (regions, regions)

    @classmethod
    def learn(cls, matrices: np.ndarray, sites: np.ndarray) -> Self:
        """Return the centring of training matrices (scans, regions, regions), given each scan's site."""
        names = np.unique(sites)
        return cls(names, np.stack([_mean(matrices[sites == name]) for name in names]), _mean(matrices))

    def of_sites(self, sites: Collection[str]) -> Self:
        """Return the centring that knows only these sites."""
        kept = np.isin(self.sites, list(sites))
        return replace(self, sites=self.sites[kept], site_means=self.site_means[kept])

    def apply(self, matrices: np.ndarray, sites: np.ndarray, *, alone: bool = False) -> None:
        """Move each site's mean to the grand mean, in place.

        Parameters
        ----------
        matrices : ndarray of shape (scans, regions, regions)
            The scans' connectivity.
        sites : ndarray of shape (scans,)
            Each scan's site. The mean of an unknown site is estimated from its scans here, of which it needs five.
        alone : bool, default False
            Whether to leave the scans of an unknown site as they are instead.
        """
        known = dict(zip(self.sites, self.site_means, strict=True))
        for site in np.unique(sites):
            if alone and site not in known:
                continue
            rows = sites == site
            if site not in known and rows.sum() < MIN_NEW_SITE_SCANS:
                raise InputError(
                    f"Site {site} was not in training, so its mean must come from the scans to predict, but there are "
                    f"only {rows.sum()}. Pass {MIN_NEW_SITE_SCANS} or more of its scans together, or turn "
                    "centre_sites off."
                )
            matrices[rows] += self.grand_mean - (known[site] if site in known else _mean(matrices[rows]))


def _mean(matrices: np.ndarray) -> np.ndarray:
    return matrices.mean(axis=0, dtype=np.float64).astype(np.float32)
