"""What every site adaptation takes (``Domains``) and gives (``Adaptation``), and the solvers' common schedule."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from atlasite.errors import InputError
from atlasite.methods.common.memo import digest

# The paper's ρ, μ_max and ε.
GROWTH = 1.2
MAX_PENALTY = 1e7
TOLERANCE = 1e-7
# An adaptation has collapsed if it leaves any source less than this share of its length.
COLLAPSE = 0.1
# Or less than this share, when a classifier trained on the sources gives one class to every scan of the target.
COLLAPSE_TO_ONE_CLASS = 0.5
# A source with less than this share of the length of all the data is zero but for rounding errors.
EMPTY_SOURCE = 1e-8


class CollapseWarning(UserWarning):
    """Adaptation shrank the scans of a source so far that a classifier can learn little from them."""


def penalties(mu: float, max_iter: int) -> Iterator[float]:
    """Yield the augmented Lagrangian's μ at each iteration."""
    for _ in range(max_iter):
        yield mu
        mu = min(mu * GROWTH, MAX_PENALTY)


@dataclass(frozen=True, eq=False)
class Domains:
    """One target and its sources. Factorisations are made once and serve every setting that is tried.

    ``features`` has a row per scan, as in scikit-learn. The matrices of the properties have a column per scan, as
    in the paper.
    """

    features: np.ndarray
    sites: np.ndarray
    is_target: np.ndarray

    @cached_property
    def digest(self) -> bytes:
        return digest(self.features, self.source_rows, self.is_target, np.array([s.stop for s in self.source_spans]))

    @cached_property
    def source_rows(self) -> np.ndarray:
        """The positions of the source scans, site by site."""
        rows = np.flatnonzero(~self.is_target)
        return rows[np.argsort(self.sites[rows], kind="stable")]

    @cached_property
    def source_spans(self) -> list[slice]:
        """Each site's part of ``source_rows``."""
        sizes = np.unique(self.sites[self.source_rows], return_counts=True)[1]
        return [slice(end - size, end) for size, end in zip(sizes, sizes.cumsum(), strict=True)]

    @cached_property
    def sources(self) -> list[np.ndarray]:
        """Each Sᵢ (features, scans)."""
        return [self.features[self.source_rows[span]].T for span in self.source_spans]

    @cached_property
    def ridge_inverses(self) -> list[np.ndarray]:
        """Each Sᵢᵀ(SᵢSᵢᵀ + I)⁻¹ = (SᵢᵀSᵢ + I)⁻¹Sᵢᵀ, by whichever inverse is the smaller."""
        return [
            np.linalg.solve(source @ source.T + np.eye(len(source)), source).T
            if len(source) < source.shape[1]
            else np.linalg.inv(source.T @ source + np.eye(source.shape[1])) @ source.T
            for source in self.sources
        ]

    @cached_property
    def target_factors(self) -> tuple[np.ndarray, np.ndarray]:
        """T Q and Q, where Q's orthonormal columns span the rows of T.

        Every iterate of Zᵢ is Q times a matrix of min(features, target scans) rows, so the solvers work on that.
        """
        target = self.features[self.is_target]
        if len(target) <= target.shape[1]:
            return target.T, np.eye(len(target))
        basis, triangle = np.linalg.qr(target)
        return triangle.T, basis

    def check_square_map(self, remedy: str) -> None:
        """Refuse a features × features map that would be larger than the data."""
        scans, features = self.features.shape
        if features > scans:
            raise InputError(f"A square map of {features} features cannot be learned from {scans} scans. {remedy}")

    def assemble(self, projection: np.ndarray, sources: np.ndarray) -> np.ndarray:
        """A row per scan: the target through ``projection``, and the columns of ``sources`` in their places."""
        adapted = np.empty((len(self.features), len(projection)))
        adapted[self.is_target] = self.features[self.is_target] @ projection.T
        adapted[self.source_rows] = sources.T
        return adapted

    def lengths_kept(self, adapted: np.ndarray) -> np.ndarray:
        """Return the share of its length that each source has after adaptation, in the order of the sites' names.

        Sources that centring has made zero, such as those of one scan, have no length to keep and are left out.
        """
        before, after = (
            np.array([np.linalg.norm(scans[self.source_rows[span]]) for span in self.source_spans])
            for scans in (self.features, adapted)
        )
        has_length = before > EMPTY_SOURCE * np.linalg.norm(self.features)
        return after[has_length] / before[has_length]

    def collapsed(self, adapted: np.ndarray, one_class: bool = False) -> bool:
        """Return whether any source shrank towards zero. ``one_class``: whether the whole target got one class."""
        least = min(self.lengths_kept(adapted), default=0)
        return bool(least <= (COLLAPSE_TO_ONE_CLASS if one_class else COLLAPSE))


@dataclass(frozen=True, eq=False)
class Adaptation:
    """Every scan's new representation, and the map that takes further target scans to it (None: the identity)."""

    adapted: np.ndarray  # (scans, dimensions)
    projection: np.ndarray | None = None  # (dimensions, features)
    residuals: np.ndarray = field(default_factory=lambda: np.empty((0, 0)))  # (iterations, constraints)
    objective: np.ndarray = field(default_factory=lambda: np.empty(0))  # (iterations,), where the solver follows it
    tolerance: float = TOLERANCE  # of the residuals
    beta: float | None = None  # as given or as set from the data, where the method has one

    @property
    def converged(self) -> bool:
        return bool((self.residuals[-1:] < self.tolerance).all())

    @property
    def nbytes(self) -> int:
        return sum(value.nbytes for value in vars(self).values() if isinstance(value, np.ndarray))

    def project(self, features: np.ndarray) -> np.ndarray:
        """Return the new representation of scans of the target site."""
        return features if self.projection is None else features @ self.projection.T


def warn_of_failure(method: str, site: str, converged: bool, collapsed: bool) -> None:
    """Warn if the adaptation to this site did not converge, or collapsed."""
    if not converged:
        warnings.warn(f"{method} did not converge for site {site}. Raise max_iter.", ConvergenceWarning, stacklevel=3)
    if collapsed:
        warnings.warn(
            f"{method} shrank the scans of a source towards zero for site {site}. Do not trust its predictions. "
            "Raise the penalties on the errors (alpha, beta), or give the target more scans.",
            CollapseWarning,
            stacklevel=3,
        )
