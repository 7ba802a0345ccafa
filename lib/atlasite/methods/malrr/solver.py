"""The paper's Algorithm 1, an inexact augmented Lagrangian method. ``docs/malrr.md`` derives the steps."""

from itertools import pairwise

import numpy as np

from atlasite.methods.malrr.domains import TOLERANCE, Adaptation, Domains, penalties
from atlasite.methods.malrr.proximal import (
    largest_entry,
    nearest_orthonormal,
    nuclear_norm,
    shrink_entries,
    shrink_singular_values,
)


class _SiteProjection:
    """One source's Pᵢ, with what ties it to the shared P: the deviation E_Pi and the multiplier Y₃ᵢ.

    On raw edges these are the large arrays, so they are updated in place and E_Pi is never stored.
    """

    def __init__(self, source: np.ndarray, ridge_inverse: np.ndarray, shared: np.ndarray) -> None:
        self.source, self.ridge_inverse = source, ridge_inverse
        self.gap = -shared  # Pᵢ − P; between `fit` and `follow` it is Pᵢ
        self.multiplier = np.zeros_like(shared)  # Y₃ᵢ/μ
        self.step = np.empty_like(shared)

    def fit(self, shared: np.ndarray, goal: np.ndarray, threshold: float) -> np.ndarray:
        """Update E_Pi, then Pᵢ = argmin ‖Pᵢ Sᵢ − goal‖² + ‖Pᵢ − anchor‖². Returns Pᵢ Sᵢ.

        The anchor is P + E_Pi − Y₃ᵢ/μ. Soft thresholding subtracts a clipped value, so that is the old Pᵢ less
        the same value; and Pᵢ − E_Pi + Y₃ᵢ/μ, which the P step needs, is P + ``step``.
        """
        clipped = np.add(self.gap, self.multiplier, out=self.step)
        anchor = self.gap
        anchor -= clipped.clip(-threshold, threshold, out=clipped)
        anchor += shared
        miss = goal - anchor @ self.source
        anchor += np.matmul(miss, self.ridge_inverse, out=self.step)
        return anchor @ self.source

    def follow(self, shared: np.ndarray, movement: np.ndarray, decay: float) -> tuple[float, float]:
        """Update Y₃ᵢ now that P has moved. Returns ‖Pᵢ − P − E_Pi‖∞ and ‖Pᵢ − P‖₁."""
        self.gap -= shared
        self.step -= movement
        self.multiplier -= self.step
        residual = largest_entry(self.multiplier)
        np.multiply(self.step, decay, out=self.multiplier)
        return residual, float(np.abs(self.gap, out=self.step).sum())


def solve_as_published(
    domains: Domains,
    *,
    n_rows: int | None = None,
    alpha: float = 1.0,
    beta: float = 1.0,
    mu: float = 1e-5,
    max_iter: int = 300,
) -> Adaptation:
    """Minimise ‖P‖* + Σᵢ ‖Zᵢ‖* + α‖E_Si‖₁ + β‖E_Pi‖₁ such that Pᵢ Sᵢ = P T Zᵢ + E_Si, Pᵢ = P + E_Pi and P Pᵀ = I.

    T is the target (features, scans) and Sᵢ the sources. The shared ``projection`` P is (n_rows, features), square
    if ``n_rows`` is None. The ``codes`` Zᵢ stand side by side, as do the ``errors`` E_Si; the ``copies`` are J and
    Fᵢ. Multipliers are kept divided by μ. Both large inverses go through Woodbury's identity, so an iteration takes
    O(n_rows · features · scans).

    The sources become P T Zᵢ and the target P T. The residuals are the largest entries of Pᵢ Sᵢ − P T Zᵢ − E_Si,
    Pᵢ − P − E_Pi, Zᵢ − Fᵢ and P − J. The objective is taken with the errors that make the iterate feasible.
    """
    if n_rows is None:
        domains.check_square_map("Set n_components, or n_rows for a rectangular projection.")
    target, basis = domains.target_factors
    (n_features, rank), spans = target.shape, domains.source_spans
    target_gram, identity, weight = target.T @ target, np.eye(rank), len(spans) + 1

    projection = np.eye(min(n_rows or n_features, n_features), n_features)
    sites = [_SiteProjection(*one, projection) for one in zip(domains.sources, domains.ridge_inverses, strict=True)]
    dictionary = projection @ target
    projection_multiplier = np.zeros_like(projection)
    codes, code_multiplier = np.zeros((2, rank, len(domains.source_rows)))
    projected, rebuilt, fit_multiplier = np.zeros((3, len(projection), len(domains.source_rows)))
    residuals, objective = [], []

    for penalty, next_penalty in pairwise(penalties(mu, max_iter + 1)):
        projection_copy = shrink_singular_values(projection + projection_multiplier, 1 / penalty)
        code_copies = np.hstack(
            [shrink_singular_values(codes[:, s] + code_multiplier[:, s], 1 / penalty) for s in spans]
        )
        errors = shrink_entries(projected - rebuilt + fit_multiplier, alpha / penalty)
        offset = errors - fit_multiplier

        right_side = dictionary.T @ (projected - offset) + code_copies - code_multiplier
        codes = np.linalg.inv(dictionary.T @ dictionary + identity) @ right_side

        goal = dictionary @ codes + offset
        anchor = projection_copy - projection_multiplier + len(sites) * projection
        for site, span in zip(sites, spans, strict=True):
            projected[:, span] = site.fit(projection, goal[:, span], beta / penalty)
            anchor += site.step

        # P = argmin ‖P T Z − (PᵢSᵢ − offset)‖² + weight · ‖P − anchor‖²
        anchor /= weight
        miss = projected - offset - anchor @ target @ codes
        step = np.linalg.solve(codes @ codes.T @ target_gram + weight * identity, codes @ miss.T)
        previous, projection = projection, nearest_orthonormal(anchor + step.T @ target.T)
        dictionary = projection @ target
        rebuilt = dictionary @ codes

        decay, movement, misfit = penalty / next_penalty, projection - previous, projected - rebuilt
        site_residuals, deviations = zip(*(site.follow(projection, movement, decay) for site in sites), strict=True)
        fit_gap, code_gap, projection_gap = misfit - errors, codes - code_copies, projection - projection_copy
        fit_multiplier = decay * (fit_multiplier + fit_gap)
        code_multiplier = decay * (code_multiplier + code_gap)
        projection_multiplier = decay * (projection_multiplier + projection_gap)

        ranks = len(projection) + sum(nuclear_norm(codes[:, span]) for span in spans)
        objective.append(ranks + alpha * np.abs(misfit).sum() + beta * sum(deviations))
        residuals.append(
            (
                largest_entry(fit_gap),
                max(site_residuals),
                largest_entry(basis @ code_gap),
                largest_entry(projection_gap),
            )
        )
        if max(residuals[-1]) < TOLERANCE:
            break
    adapted = domains.assemble(projection, rebuilt)
    return Adaptation(adapted, projection, np.array(residuals), np.array(objective), beta=beta)
