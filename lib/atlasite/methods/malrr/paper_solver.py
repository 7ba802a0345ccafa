"""The paper's Algorithm 1, an inexact augmented Lagrangian method, for the problem in ``objective``.

It gives the nuclear norms to copies, J = P and Fᵢ = Zᵢ, and updates one variable at a time. The multipliers are Y₁ᵢ for
Zᵢ = Fᵢ, Y₂ᵢ for Pᵢ Sᵢ = P T Zᵢ + E_Si, Y₃ᵢ for Pᵢ = P + E_Pi and Y₄ for P = J. The code keeps each divided by the
penalty μ. In the comments, svt shrinks singular values and soft shrinks entries.
"""

from itertools import pairwise

import numpy as np

from atlasite.methods.common.adaptation.domains import TOLERANCE, Adaptation, Domains, penalties
from atlasite.methods.common.adaptation.proximal import (
    largest_entry,
    nearest_orthonormal,
    nuclear_norm,
    shrink_entries,
    shrink_singular_values,
)
from atlasite.methods.malrr.objective import objective_value


class _SiteProjection:
    """One source's Pᵢ, with what ties it to the shared P: the deviation E_Pi and the multiplier Y₃ᵢ.

    On raw edges these are the large arrays, so they are updated in place and E_Pi is never stored.
    """

    def __init__(self, source: np.ndarray, ridge_inverse: np.ndarray, shared: np.ndarray) -> None:
        self.source, self.ridge_inverse = source, ridge_inverse
        self.gap = -shared  # Pᵢ − P; between the two updates it is Pᵢ
        self.multiplier = np.zeros_like(shared)  # Y₃ᵢ/μ
        self.step = np.empty_like(shared)

    def update(self, shared: np.ndarray, goal: np.ndarray, threshold: float) -> np.ndarray:
        """Update E_Pi and Pᵢ, and return Pᵢ Sᵢ. ``shared`` is P, ``goal`` is (rows, scans) and ``threshold`` is β/μ."""
        # E_Pi = soft(Pᵢ − P + Y₃ᵢ/μ, β/μ) and anchor = P + E_Pi − Y₃ᵢ/μ: (rows, features).
        # Since soft(x, t) = x − clip(x, ±t), the anchor is the old Pᵢ minus the clipped value.
        clipped = np.add(self.gap, self.multiplier, out=self.step)
        anchor = self.gap
        anchor -= clipped.clip(-threshold, threshold, out=clipped)
        anchor += shared

        # Pᵢ = argmin ‖Pᵢ Sᵢ − goal‖² + ‖Pᵢ − anchor‖² = anchor + step, with step = (goal − anchor Sᵢ) Sᵢᵀ(SᵢSᵢᵀ + I)⁻¹.
        miss = goal - anchor @ self.source
        anchor += np.matmul(miss, self.ridge_inverse, out=self.step)
        return anchor @ self.source

    def update_multiplier(self, shared: np.ndarray, movement: np.ndarray, decay: float) -> tuple[float, float]:
        """Update Y₃ᵢ now that P has moved, and return ‖Pᵢ − P − E_Pi‖∞ and ‖Pᵢ − P‖₁."""
        # Y₃ᵢ/μ + (Pᵢ − P − E_Pi) = step − movement, so the residual is that minus the old Y₃ᵢ/μ.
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
    """Return the adaptation that Algorithm 1 finds.

    Both large inverses go through Woodbury's identity, so an iteration takes O(rows · features · scans).

    Parameters
    ----------
    domains : Domains
        The target and the sources.
    n_rows : int, optional
        The rows of P. By default it is square.
    alpha, beta : float
        The penalties α and β.
    mu : float
        The first μ.
    max_iter : int
        The most iterations.

    Returns
    -------
    Adaptation
        Its residuals are the largest entries of Pᵢ Sᵢ − P T Zᵢ − E_Si, Pᵢ − P − E_Pi, Zᵢ − Fᵢ and P − J.
    """
    if n_rows is None:
        domains.check_square_map("Set n_components, or n_rows for a rectangular projection.")
    # T is replaced by a factor with the same span, (features, rank), which makes each Zᵢ smaller.
    target, basis = domains.target_factors
    (n_features, rank), spans = target.shape, domains.source_spans
    target_gram, identity, weight = target.T @ target, np.eye(rank), len(spans) + 1

    # P starts as I, and all else as zero. The sources' arrays stand side by side: `projected` has each Pᵢ Sᵢ, and
    # `rebuilt` each P T Zᵢ. `dictionary` is P T.
    projection = np.eye(min(n_rows or n_features, n_features), n_features)
    sites = [_SiteProjection(*one, projection) for one in zip(domains.sources, domains.ridge_inverses, strict=True)]
    dictionary = projection @ target
    projection_multiplier = np.zeros_like(projection)
    codes, code_multiplier = np.zeros((2, rank, len(domains.source_rows)))
    projected, rebuilt, fit_multiplier = np.zeros((3, len(projection), len(domains.source_rows)))
    residuals, objective = [], []

    for penalty, next_penalty in pairwise(penalties(mu, max_iter + 1)):
        # J = svt(P + Y₄/μ, 1/μ): (rows, features)
        projection_copy = shrink_singular_values(projection + projection_multiplier, 1 / penalty)

        # Fᵢ = svt(Zᵢ + Y₁ᵢ/μ, 1/μ): (rank, source scans)
        code_copies = np.hstack(
            [shrink_singular_values(codes[:, s] + code_multiplier[:, s], 1 / penalty) for s in spans]
        )

        # E_Si = soft(Pᵢ Sᵢ − P T Zᵢ + Y₂ᵢ/μ, α/μ): (rows, source scans)
        errors = shrink_entries(projected - rebuilt + fit_multiplier, alpha / penalty)
        offset = errors - fit_multiplier

        # Zᵢ = ((PT)ᵀPT + I)⁻¹ ((PT)ᵀ(Pᵢ Sᵢ − offset) + Fᵢ − Y₁ᵢ/μ), with offset = E_Si − Y₂ᵢ/μ: (rank, source scans)
        right_side = dictionary.T @ (projected - offset) + code_copies - code_multiplier
        codes = np.linalg.inv(dictionary.T @ dictionary + identity) @ right_side

        # E_Pi and Pᵢ, site by site, towards Pᵢ Sᵢ = P T Zᵢ + offset. Each Pᵢ − E_Pi + Y₃ᵢ/μ is P + its step.
        goal = dictionary @ codes + offset
        anchor = projection_copy - projection_multiplier + len(sites) * projection
        for site, span in zip(sites, spans, strict=True):
            projected[:, span] = site.update(projection, goal[:, span], beta / penalty)
            anchor += site.step

        # P = argmin Σᵢ ‖P T Zᵢ − (Pᵢ Sᵢ − offset)‖² + (K + 1) ‖P − anchor‖², made orthonormal: (rows, features).
        # With K sources, the anchor is the mean of J − Y₄/μ and of each Pᵢ − E_Pi + Y₃ᵢ/μ.
        anchor /= weight
        miss = projected - offset - anchor @ target @ codes
        step = np.linalg.solve(codes @ codes.T @ target_gram + weight * identity, codes @ miss.T)
        previous, projection = projection, nearest_orthonormal(anchor + step.T @ target.T)
        dictionary = projection @ target
        rebuilt = dictionary @ codes

        # Y = Y + μ · its constraint's residual. As μ grows too, Y/μ is multiplied by `decay`.
        decay, movement, misfit = penalty / next_penalty, projection - previous, projected - rebuilt
        updates = [site.update_multiplier(projection, movement, decay) for site in sites]
        site_residuals, deviations = zip(*updates, strict=True)
        fit_gap, code_gap, projection_gap = misfit - errors, codes - code_copies, projection - projection_copy
        fit_multiplier = decay * (fit_multiplier + fit_gap)
        code_multiplier = decay * (code_multiplier + code_gap)
        projection_multiplier = decay * (projection_multiplier + projection_gap)

        # P Pᵀ = I, so ‖P‖* is its number of rows.
        ranks = len(projection) + sum(nuclear_norm(codes[:, span]) for span in spans)
        objective.append(objective_value(ranks, misfit, sum(deviations), alpha, beta))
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
