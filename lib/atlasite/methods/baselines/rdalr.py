"""Robust domain adaptation by low-rank reconstruction (RDALR): each source is rotated to fit the target."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

import numpy as np
from pydantic import PositiveFloat, PositiveInt

from atlasite.methods.common.adaptation.classifier import AdaptingClassifier
from atlasite.methods.common.adaptation.domains import TOLERANCE, Adaptation, Domains, penalties
from atlasite.methods.common.adaptation.proximal import (
    largest_entry,
    nearest_orthonormal,
    shrink_columns,
    shrink_singular_values,
)
from atlasite.methods.common.base import Auto

Shrink = Callable[[np.ndarray, float], np.ndarray]
# Where the data leave a rotation undetermined, this pull towards the last one decides it, not rounding error.
INERTIA = 1e-6


def reconstruct(
    source: np.ndarray, target: np.ndarray, shrink: Shrink, alpha: float, mu: float, max_iter: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Minimise ‖Z‖* + α‖E‖ such that W S = T Z + E and W Wᵀ = I, for the norm whose proximal operator is ``shrink``.

    Columns are scans. Returns the ``turned`` source W S, the ``codes`` Z and the residuals (iterations, 2).
    W starts at the identity, and is followed only on the span of S.
    """
    rotation, coordinates = np.linalg.qr(source)
    inverse = np.linalg.inv(target.T @ target + np.eye(target.shape[1]))
    codes, code_multiplier = np.zeros((2, target.shape[1], source.shape[1]))
    rebuilt, fit_multiplier = np.zeros((2, *source.shape))
    turned, residuals = source, []
    for penalty in penalties(mu, max_iter):
        # F = svt(Z + Y₁/μ, 1/μ), the copy of Z that carries the nuclear norm: (target scans, source scans)
        copy = shrink_singular_values(codes + code_multiplier / penalty, 1 / penalty)

        # E = shrink(W S − T Z + Y₂/μ, α/μ): (features, source scans)
        errors = shrink(turned - rebuilt + fit_multiplier / penalty, alpha / penalty)
        offset = errors - fit_multiplier / penalty

        # Z = (TᵀT + I)⁻¹ (Tᵀ(W S − offset) + F − Y₁/μ), with offset = E − Y₂/μ: (target scans, source scans)
        codes = inverse @ (target.T @ (turned - offset) + copy - code_multiplier / penalty)
        rebuilt = target @ codes

        # W = the rotation that brings S nearest to T Z + offset (orthogonal Procrustes)
        rotation = nearest_orthonormal((rebuilt + offset) @ coordinates.T + INERTIA * rotation)
        turned = rotation @ coordinates

        # Y = Y + μ · its constraint's residual
        fit_gap, code_gap = turned - rebuilt - errors, codes - copy
        fit_multiplier += penalty * fit_gap
        code_multiplier += penalty * code_gap
        residuals.append((largest_entry(fit_gap), largest_entry(code_gap)))
        if max(residuals[-1]) < TOLERANCE:
            break
    return turned, codes, np.array(residuals)


def solve_rdalr(
    domains: Domains, *, alpha: float = 1.0, mu: float = 1e-5, max_iter: int = 300, shrink: Shrink = shrink_columns
) -> Adaptation:
    """``reconstruct`` each source, with ‖E‖₂,₁ by default. The sources become T Zᵢ; the target stays as it is."""
    domains.check_square_map("Set n_components.")
    target = domains.target_factors[0]
    _, codes, courses = zip(
        *(reconstruct(s, target, shrink, alpha, mu, max_iter) for s in domains.sources), strict=True
    )
    residuals = np.array(list(zip_longest(*courses, fillvalue=np.zeros(2)))).max(axis=1)
    return Adaptation(domains.assemble(np.eye(len(target)), target @ np.hstack(codes)), residuals=residuals)


@dataclass(kw_only=True, eq=False, repr=False)
class RDALR(AdaptingClassifier):
    """Classify after RDALR, which may set whole source scans aside as errors.

    Parameters
    ----------
    alpha : float or "auto", default "auto"
        The penalty on the errors E.
    mu, max_iter
        The solver's first penalty on the constraints, and its most iterations. The other settings are those of
        ``MaLRRClassifier``.
    """

    usual_alpha = 1.0

    alpha: PositiveFloat | Auto = "auto"
    mu: PositiveFloat = 1e-5
    max_iter: PositiveInt = 5000

    def _solve(self, domains: Domains, **settings: Any) -> Adaptation:
        return solve_rdalr(domains, **settings)
