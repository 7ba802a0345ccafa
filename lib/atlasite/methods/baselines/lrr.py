"""Low-rank representation (LRR) of all sites' scans by each other."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import PositiveFloat, PositiveInt
from scipy.spatial.distance import cdist

from atlasite.methods.common.adaptation.classifier import AdaptingClassifier
from atlasite.methods.common.adaptation.domains import TOLERANCE, Adaptation, Domains, penalties
from atlasite.methods.common.adaptation.proximal import largest_entry, shrink_columns, shrink_singular_values, thin_svd
from atlasite.methods.common.adaptation.reduction import principal_components
from atlasite.methods.common.base import Auto

# Reduced scans have length about 1. Two that are nearer than this are one scan, and a shorter direction is empty.
NEGLIGIBLE = 1e-5
# With hundreds of reduced scans, a penalty of 1 leaves E at zero, and LRR changes nothing.
ALPHA = 0.1


@dataclass(frozen=True, eq=False, kw_only=True)
class _Recovery(Adaptation):
    """LRR's result. A scan that the solver saw keeps its column of X Z, and any other is projected on their span."""

    features: np.ndarray
    span: np.ndarray

    def project(self, features: np.ndarray) -> np.ndarray:
        distances = cdist(features, self.features)
        took_part = distances.min(axis=1, keepdims=True) < NEGLIGIBLE
        return np.where(took_part, self.adapted[distances.argmin(axis=1)], features @ self.span.T @ self.span)


def solve_lrr(domains: Domains, *, alpha: float = ALPHA, mu: float = 1e-5, max_iter: int = 300) -> Adaptation:
    """Minimise ‖Z‖* + α‖E‖₂,₁ such that X = X Z + E, where X holds every scan. The representation is X Z.

    With X = U Σ Vᵀ, the solution has Z = V C and E in the span of U. So the method finds the ``codes`` C in
    Σ Vᵀ = Σ C + UᵀE, whose dictionary Σ is diagonal.
    """
    # `data` is Σ Vᵀ (rank, scans), and `dictionary` is the diagonal of Σ (rank, 1).
    axes, scores = principal_components(domains.features, min(domains.features.shape))
    data = scores.T
    dictionary = np.linalg.norm(data, axis=1, keepdims=True)
    codes, code_multiplier, fit_multiplier = np.zeros((3, *data.shape))
    residuals = []
    for penalty in penalties(mu, max_iter):
        # F = svt(C + Y₁/μ, 1/μ), the copy of C that carries the nuclear norm: (rank, scans)
        copy = shrink_singular_values(codes + code_multiplier / penalty, 1 / penalty)

        # E = the columns of Σ Vᵀ − Σ C + Y₂/μ, each shortened by α/μ: (rank, scans)
        errors = shrink_columns(data - dictionary * codes + fit_multiplier / penalty, alpha / penalty)

        # C = (Σ² + I)⁻¹ (Σ (Σ Vᵀ − E + Y₂/μ) + F − Y₁/μ): (rank, scans)
        right_side = dictionary * (data - errors + fit_multiplier / penalty) + copy - code_multiplier / penalty
        codes = right_side / (dictionary**2 + 1)

        # Y = Y + μ · its constraint's residual
        fit_gap, code_gap = data - dictionary * codes - errors, codes - copy
        fit_multiplier += penalty * fit_gap
        code_multiplier += penalty * code_gap
        residuals.append((largest_entry(fit_gap), largest_entry(code_gap)))
        if max(residuals[-1]) < TOLERANCE:
            break
    left, values, _ = thin_svd(dictionary * copy)
    span = left[:, values > NEGLIGIBLE].T @ axes
    return _Recovery((dictionary * codes).T @ axes, residuals=np.array(residuals), features=domains.features, span=span)


@dataclass(kw_only=True, eq=False, repr=False)
class LRR(AdaptingClassifier):
    """Classify the scans' low-rank representation, found with the sources and the target together.

    Parameters
    ----------
    alpha : float or "auto", default "auto"
        The penalty on the errors E.
    mu, max_iter
        The solver's first penalty on the constraints, and its most iterations. The other settings are those of
        ``MaLRRClassifier``.
    """

    usual_alpha = ALPHA

    alpha: PositiveFloat | Auto = "auto"
    mu: PositiveFloat = 1e-5
    max_iter: PositiveInt = 5000

    def _solve(self, domains: Domains, **settings: Any) -> Adaptation:
        return solve_lrr(domains, **settings)
