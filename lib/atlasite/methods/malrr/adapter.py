"""maLRR on plain arrays."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import PositiveFloat, PositiveInt
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from atlasite.errors import InputError, check_sites
from atlasite.methods.common.adaptation.domains import Adaptation, Domains, warn_of_failure
from atlasite.methods.common.adaptation.reduction import reduce_sites, site_centre, target_mask
from atlasite.methods.common.base import Auto
from atlasite.methods.malrr.convex_solver import solve_convex
from atlasite.methods.malrr.paper_solver import solve_as_published
from atlasite.settings import check_settings

Solver = Literal["convex", "paper"]


def check_rows(n_rows: int | None, n_components: int | Auto | None) -> None:
    """Raise an ``InputError`` if P would have more rows than columns."""
    if n_rows and n_components and n_components != "auto" and n_rows > n_components:
        raise InputError(f"n_rows is {n_rows}, but there are {n_components} components to project. Lower n_rows.")


def solve_malrr(
    domains: Domains, *, solver: Solver, n_rows: int | None, alpha: float, beta: float | Auto, mu: float, max_iter: int
) -> Adaptation:
    """Minimise maLRR's objective with the chosen solver. Only Algorithm 1 can learn a rectangular projection."""
    if solver == "convex" and n_rows is None:
        return solve_convex(domains, alpha=alpha, beta=None if beta == "auto" else beta, max_iter=max_iter)
    beta = 1.0 if beta == "auto" else beta
    return solve_as_published(domains, n_rows=n_rows, alpha=alpha, beta=beta, mu=mu, max_iter=max_iter)


@dataclass(eq=False, repr=False)
class MaLRR(TransformerMixin, BaseEstimator):
    """Represent the scans of several source sites by those of one target site. No labels are used.

    With T the target's scans and Sᵢ a source's, as columns, it minimises ‖P‖* + Σᵢ ‖Zᵢ‖* + α‖E_Si‖₁ + β‖E_Pi‖₁ such
    that Pᵢ Sᵢ = P T Zᵢ + E_Si, Pᵢ = P + E_Pi and P Pᵀ = I (Wang et al., IEEE TMI 2020).

    Parameters
    ----------
    n_components : int or None, default 50
        Principal components kept after each site is centred, at most the data's rank. None keeps every feature, and
        then needs ``n_rows`` if features outnumber scans.
    solver : {"convex", "paper"}, default "convex"
        ``"convex"`` is ours: it fixes P = I and finds the minimum. ``"paper"`` is the paper's Algorithm 1.
    n_rows : int, optional
        Rows of the shared projection P. By default it is square. Giving it selects Algorithm 1.
    alpha : float, default 1
        The penalty on the sources' errors E_Si.
    beta : float or "auto", default "auto"
        The penalty on the sites' deviations E_Pi. ``"auto"`` is the least at which no site's projection shrinks, so
        that the sources cannot collapse through it; for Algorithm 1 it is 1.
    mu : float, default 1e-5
        Algorithm 1's first penalty on the constraints.
    max_iter : int, default 5000
        The most iterations.

    Attributes
    ----------
    projection_ : ndarray of shape (rows, components)
        P.
    beta_ : float
        The β in use.
    n_iter_ : int
        The iterations run.
    residuals_, objective_ : ndarray of shape (n_iter_, 2 or 4), (n_iter_,)
        The convex solver's primal and dual residuals or Algorithm 1's four, and the objective.
    converged_, collapsed_ : bool
        Whether the residuals fell below the solver's tolerance, and whether the sources shrank to zero.

    Examples
    --------
    >>> import atlasite
    >>> cohort = atlasite.synthetic_cohort(60, atlases=["aal116to10"])
    >>> edges = cohort.scans.edges("aal116to10")
    >>> atlasite.MaLRR(5).fit_transform(edges, sites=cohort.sites, target="site3").shape
    (60, 5)
    """

    n_components: PositiveInt | None = 50
    _: KW_ONLY
    solver: Solver = "convex"
    n_rows: PositiveInt | None = None
    alpha: PositiveFloat = 1.0
    beta: PositiveFloat | Auto = "auto"
    mu: PositiveFloat = 1e-5
    max_iter: PositiveInt = 5000

    __metadata_request__fit: ClassVar = {"sites": True, "target": True}

    def fit(self, X: ArrayLike, y: Any = None, *, sites: ArrayLike, target: Any) -> Self:
        """Adapt as ``fit_transform`` does, and return the estimator."""
        self.fit_transform(X, sites=sites, target=target)
        return self

    def fit_transform(self, X: ArrayLike, y: Any = None, *, sites: ArrayLike, target: Any) -> np.ndarray:
        """Return every scan, adapted: P T Zᵢ for a source's and P T for the target's.

        Parameters
        ----------
        X : array-like of shape (scans, features)
            The scans of all the sites.
        y : ignored
        sites : array-like of shape (scans,)
            Each scan's site.
        target : str
            The site to adapt to.
        """
        check_settings(self)
        check_rows(self.n_rows, self.n_components)
        features, names, target = self._check(X, reset=True), np.asarray(sites, dtype=str), str(target)
        if names.shape != (len(features),):
            raise InputError(f"Expected one site for each of {len(features)} scans, but got shape {names.shape}.")
        check_sites([target], names)
        is_target = target_mask(names, target)
        reduction, reduced = reduce_sites(features, names, self.n_components)
        domains = Domains(reduced, names, is_target)
        settings = {name: value for name, value in self.get_params().items() if name != "n_components"}
        result = solve_malrr(domains, **settings)
        self._reduction, self._centre = reduction, site_centre(features[is_target])
        self.projection_, self.residuals_, self.objective_ = result.projection, result.residuals, result.objective
        self.n_iter_, self.beta_ = len(result.residuals), result.beta
        self.converged_, self.collapsed_ = result.converged, domains.collapsed(result.adapted)
        warn_of_failure("maLRR", target, self.converged_, self.collapsed_)
        return result.adapted

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Return further scans (scans, features) of the target site, adapted."""
        check_is_fitted(self, "projection_")
        return np.inner(self._reduction.apply(self._check(X, reset=False) - self._centre), np.asarray(self.projection_))

    def inverse_transform(self, adapted: ArrayLike) -> np.ndarray:
        """Return rows of ``fit_transform`` or ``transform`` in the features of X, about the target's mean."""
        check_is_fitted(self, "projection_")
        return self._centre + self._reduction.undo(np.asarray(adapted) @ np.asarray(self.projection_))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of the adapted columns: ``malrr0``, ``malrr1`` and so on."""
        check_is_fitted(self, "projection_")
        return np.array([f"malrr{row}" for row in range(len(np.asarray(self.projection_)))], object)

    def _check(self, X: ArrayLike, reset: bool) -> np.ndarray:
        try:
            return validate_data(self, X, reset=reset, dtype=(np.float64, np.float32))
        except (TypeError, ValueError) as error:
            raise InputError(f"{error}\nX must be finite numbers, (scans, features).") from None
