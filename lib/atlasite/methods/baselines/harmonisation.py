"""ComBat harmonisation of edges, with parametric empirical Bayes.

The model of edge e in a scan of site s, with covariates c, is x = α_e + cᵀβ_e + σ_e (γ_se + δ_se ε).
Harmonising removes the site's shift γ and scale δ, and keeps the rest.
"""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from atlasite.data.scans import Scans, check_scans
from atlasite.errors import InputError
from atlasite.methods.common.array_input import takes_arrays
from atlasite.methods.common.base import Atlases
from atlasite.methods.common.confound_design import is_category
from atlasite.methods.common.edges import EdgeMeasure, OnEdges
from atlasite.methods.common.features import within_site_variance
from atlasite.settings import check_settings

TOLERANCE = 1e-8
MAX_ITERATIONS = 200


def site_effects(standardised: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the posterior means of one site's shifts γ and variances δ², from its standardised (scans, edges).

    The priors, normal and inverse gamma, are fitted across edges by moments. Scans that do not vary get δ² = 1.
    """
    count, means = len(standardised), standardised.mean(axis=0)
    squares = ((standardised - means) ** 2).sum(axis=0)
    variances = squares / max(count - 1, 1)
    shift_mean, shift_spread = means.mean(), means.var(ddof=min(len(means) - 1, 1))
    scale_mean, scale_spread = variances.mean(), variances.var(ddof=min(len(means) - 1, 1))

    def shifts_given(variances: np.ndarray) -> np.ndarray:
        return (count * shift_spread * means + variances * shift_mean) / (count * shift_spread + variances)

    if scale_mean < TOLERANCE:
        return shifts_given(np.ones_like(means)), np.ones_like(means)
    for _ in range(MAX_ITERATIONS):
        previous, residual = variances, squares + count * (means - shifts_given(variances)) ** 2
        # (residual / 2 + θ) / (count / 2 + λ − 1), written so that a prior without spread divides by no zero.
        variances = ((residual / 2 + scale_mean) * scale_spread + scale_mean**3) / (
            (count / 2 + 1) * scale_spread + scale_mean**2
        )
        if np.abs(variances - previous).max() < TOLERANCE:
            break
    return shifts_given(variances), variances


@dataclass(frozen=True)
class Harmoniser:
    """The training scans' mean α and within-site deviation σ, to which every site is mapped."""

    mean: np.ndarray
    deviation: np.ndarray

    @classmethod
    def learn(cls, edges: np.ndarray, sites: np.ndarray) -> Self:
        """Estimate α and σ from the training edges (scans, edges) and their sites."""
        return cls(edges.mean(axis=0, dtype=np.float64), np.sqrt(within_site_variance(edges, sites)))

    def site_map(self, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the gain and offset that harmonise the site of these scans. Edges with σ = 0 are mapped to α."""
        varying = self.deviation > 0
        mean, deviation = self.mean[varying], self.deviation[varying]
        shifts, variances = site_effects((edges[:, varying] - mean) / deviation)
        gain, offset = np.zeros_like(self.mean), self.mean.copy()
        gain[varying] = variances**-0.5
        offset[varying] -= gain[varying] * (mean + deviation * shifts)
        return gain, offset


def _covariate_table(covariates: Any, scans: Scans) -> pd.DataFrame:
    """Return the covariates as a table with a row per scan, after checking that none is missing."""
    table = pd.DataFrame(index=range(len(scans))) if covariates is None else pd.DataFrame(covariates)
    if len(table) != len(scans):
        raise InputError(f"Expected a row of covariates for each of {len(scans)} scans, but got {len(table)}.")
    for name, missing in (table.isna() | table.isin(["", np.inf, -np.inf])).items():
        if missing.any():
            scan = scans.ids[missing.to_numpy()][0]
            raise InputError(f"Scan {scan} has no value of the covariate {name}. Fill it in, or leave the scan out.")
    return table


@dataclass(eq=False, repr=False)
class ComBatEdges(OnEdges, TransformerMixin, BaseEstimator):
    """Turn scans into edges from which ComBat has removed the sites' effects. No labels are used.

    ``fit_transform`` agrees with neuroCombat. In ``transform``, a site that ``fit`` saw keeps its estimates. Any other
    site is estimated from the scans that are given, so give all of its scans together.

    Parameters
    ----------
    atlases : str or list of str, optional
        Their edges are joined. By default, all that the scans have.
    measure : {"pearson", "fisher_z", "partial", "tangent"}, default "fisher_z"
        As in ``Edges``.

    Attributes
    ----------
    slopes_ : ndarray of shape (covariate columns, edges)
        β. A covariate of categories has a column for each level but its first.

    Examples
    --------
    >>> import atlasite
    >>> cohort = atlasite.synthetic_cohort(60, atlases=["aal116to10"])
    >>> atlasite.ComBatEdges().fit_transform(cohort.scans, covariates=cohort.confounds[["age", "sex"]]).shape
    (60, 45)
    """

    atlases: Atlases = None
    _: KW_ONLY
    measure: EdgeMeasure = "fisher_z"

    @property
    def _uses_sites(self) -> bool:
        return True

    @takes_arrays
    def fit(self, scans: Scans, y: Any = None, *, covariates: Any = None) -> Self:
        """Estimate each site's effects.

        Parameters
        ----------
        scans : Scans or array-like
            The scans of all the sites. Plain time series, matrices or a table of features will do.
        y : ignored
        covariates : DataFrame or dict of columns, optional
            What to preserve, such as age and sex, with a row for each scan in the order of ``scans``.
        sites : array-like of shape (scans,), optional
            Each scan's site, for plain arrays.
        """
        check_settings(self)
        table, edges = _covariate_table(covariates, check_scans(scans)), self._learn_edges(scans, self.atlases)
        self.levels_ = {name: sorted(set(one.astype(str))) if is_category(one) else None for name, one in table.items()}

        # β comes from least squares with an intercept for each site: (columns, edges).
        sites, columns = np.unique(scans.sites), self._columns(table)
        design = np.hstack([scans.sites[:, None] == sites, columns])
        if np.linalg.matrix_rank(design) < design.shape[1]:
            raise InputError(
                f"The effects of the covariates ({', '.join(map(str, table))}) cannot be told from the sites' or from "
                "each other's. Leave out any that is constant within every site, or that repeats another."
            )
        self.slopes_ = np.linalg.pinv(design)[len(sites) :] @ edges

        # What the covariates leave follows the model without covariates.
        rest = edges - columns @ self.slopes_
        self.harmoniser_ = Harmoniser.learn(rest, scans.sites)
        self.site_maps_ = {site: self.harmoniser_.site_map(rest[scans.sites == site]) for site in sites.tolist()}
        return self

    @takes_arrays
    def fit_transform(self, scans: Scans, y: Any = None, *, covariates: Any = None) -> np.ndarray:
        """Fit, and return these scans' harmonised edges."""
        return self.fit(scans, covariates=covariates).transform(scans, covariates=covariates)

    @takes_arrays
    def transform(self, scans: Scans, *, covariates: Any = None) -> np.ndarray:
        """Return the harmonised edges (scans, edges). The ``covariates`` are those of ``fit``, for these scans."""
        check_is_fitted(self, "site_maps_")
        preserved = self._columns(_covariate_table(covariates, check_scans(scans))) @ self.slopes_
        rest = self._edges(scans) - preserved
        for site in np.unique(scans.sites).tolist():
            rows = scans.sites == site
            gain, offset = self.site_maps_.get(site) or self.harmoniser_.site_map(rest[rows])
            rest[rows] = gain * rest[rows] + offset
        return rest + preserved

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return each edge's name, as ``Edges`` does."""
        check_is_fitted(self, "site_maps_")
        return self.features_.get_feature_names_out()

    def _columns(self, table: pd.DataFrame) -> np.ndarray:
        """Return the covariates as numbers (scans, columns), with categories one-hot encoded as in ``fit``."""
        if set(table) != set(self.levels_):
            had, got = (", ".join(map(str, names)) or "none" for names in (self.levels_, table))
            raise InputError(f"The covariates of `fit` were {had}, but these are {got}. Give the same ones.")
        columns = [np.empty((len(table), 0))]
        for name, levels in self.levels_.items():
            values = pd.to_numeric(table[name], errors="coerce") if levels is None else table[name].astype(str)
            if len(bad := table[name][values.isna() if levels is None else ~values.isin(levels)]):
                known = "a number" if levels is None else f"one of {', '.join(levels)}"
                raise InputError(f"The covariate {name} has the value {bad.iloc[0]!r}, but must be {known}.")
            columns.append(
                values.to_numpy(float) if levels is None else values.to_numpy(str)[:, None] == np.array(levels[1:], str)
            )
        return np.column_stack(columns)
