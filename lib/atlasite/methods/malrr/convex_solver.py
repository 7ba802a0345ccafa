"""Our solver for maLRR, which reaches the minimum of a convex form of the problem in ``objective``.

With a square P and P Pᵀ = I, ‖P‖* is constant, and P only chooses the basis in which the L1 norms are taken. So P is
fixed at I, where Algorithm 1 starts it. Each source S is then a convex problem of its own, with Q for its projection:

    minimise   ‖Z‖* + α‖Q S − T Z‖₁ + β‖Q − I‖₁
"""

from dataclasses import dataclass

import numpy as np

from atlasite.methods.common.adaptation.domains import Adaptation, Domains
from atlasite.methods.common.adaptation.proximal import shrink_entries, shrink_singular_values, thin_svd
from atlasite.methods.malrr.objective import objective_value

# Of the primal and the dual residual, each relative to the size of what it measures.
TOLERANCE = 1e-4
RELAXATION = 1.6
# A direction with less than this share of the largest singular value is rounding error, and not in the span.
SPAN_TOLERANCE = 1e-5
# μ is doubled or halved when one residual is this many times the other. That is checked every few iterations.
IMBALANCE, BALANCING_PERIOD = 3, 5
# ADMM is sure to converge only once μ stops changing, and on a very small target it can swing for ever.
LAST_BALANCING = 1000


@dataclass(frozen=True, eq=False)
class SourceSolution:
    """The minimum for one source, and the solver's course."""

    codes: np.ndarray  # Z (target directions, scans)
    projected: np.ndarray  # Q S (features, scans)
    least_beta: float  # if Q was held at I: the least β for which that is the minimum
    residuals: np.ndarray  # (iterations, 2): primal and dual
    objective: np.ndarray  # (iterations,)


def _length(*matrices: np.ndarray) -> float:
    return float(np.sqrt(sum(np.vdot(one, one) for one in matrices)))


def solve_source(
    source: np.ndarray, axes: np.ndarray, spread: np.ndarray, alpha: float, beta: float | None, max_iter: int
) -> SourceSolution:
    """Return the minimum for one source, by ADMM: (Z, Q) against the copies F = Z, E = Q S − T Z and D = Q − I.

    Parameters
    ----------
    source : ndarray of shape (features, scans)
        S.
    axes, spread : ndarray of shape (features, rank), (rank,)
        The left singular vectors and the singular values of T. Its right singular vectors change no norm.
    alpha, beta : float
        The penalties α and β. If ``beta`` is None, Q stays I.
    max_iter : int
        The most iterations.
    """
    target, (n_features, n_scans) = axes * spread, source.shape
    # The singular vectors of T and S make the first step's equation diagonal. These are the inverses of its
    # coefficients, outside and inside the span of T.
    squares, turn = (np.zeros(n_scans), np.eye(n_scans)) if beta is None else np.linalg.eigh(source.T @ source)
    outside, inside = 1 / (1 + squares), 1 / (1 + squares + spread[:, None] ** 2)
    moving = source if beta is not None else source[:0]  # the rows of D, of which there are none if Q stays I
    copies = [np.zeros((len(spread), n_scans)), source.copy(), np.zeros((n_features, len(moving)))]  # F, E, D
    multipliers = [np.zeros_like(copy) for copy in copies]  # each divided by μ
    mu, residuals, objective = alpha * np.sqrt(n_features), [], []

    for iteration in range(1, max_iter + 1):
        # (Z, E, D) is the point nearest to the copies minus their multipliers at which E = S + D S − T Z.
        # It is (Z + TᵀR, E + R, D − R Sᵀ), where the `step` R (features, scans) solves R + T TᵀR + R SᵀS = miss.
        codes, errors, deviation = (copy - multiplier for copy, multiplier in zip(copies, multipliers, strict=True))
        miss = source + deviation @ moving - target @ codes - errors
        if beta is None:
            step = miss - axes @ ((1 - inside) * (axes.T @ miss))
        else:
            miss = miss @ turn
            step = (outside * miss + axes @ ((inside - outside) * (axes.T @ miss))) @ turn.T
        feasible = [codes + target.T @ step, errors + step, deviation - step @ moving.T]

        # F = svt(Z + Y₁/μ, 1/μ), E = soft(E + Y₂/μ, α/μ), D = soft(D + Y₃/μ, β/μ), after over-relaxation.
        points = [old + RELAXATION * (new - old) + y for old, new, y in zip(copies, feasible, multipliers, strict=True)]
        previous, copies = (
            copies,
            [
                shrink_singular_values(points[0], 1 / mu),
                shrink_entries(points[1], alpha / mu),
                shrink_entries(points[2], (beta or 0) / mu),
            ],
        )
        multipliers = [point - copy for point, copy in zip(points, copies, strict=True)]

        # Y₁ is a subgradient of the nuclear norm at F, so their inner product is that norm.
        projected = source + copies[2] @ moving
        nuclear_norm, misfit = mu * np.vdot(multipliers[0], copies[0]), projected - target @ copies[0]
        objective.append(objective_value(nuclear_norm, misfit, np.abs(copies[2]).sum(), alpha, beta or 0))

        # The primal residual is the gap between the two blocks, and the dual one is how far the copies moved.
        primal = _length(*map(np.subtract, feasible, copies)) / (max(_length(*copies), _length(source)) or 1)
        dual = _length(*map(np.subtract, copies, previous)) / (_length(*multipliers) or 1)
        residuals.append((primal, dual))
        if max(primal, dual) < TOLERANCE:
            break
        balancing = iteration % BALANCING_PERIOD == 0 and iteration <= LAST_BALANCING
        if balancing and max(primal, dual) > IMBALANCE * min(primal, dual):
            factor = 2.0 if primal > dual else 0.5
            mu, multipliers = mu * factor, [multiplier / factor for multiplier in multipliers]

    # Q = I is the minimum exactly if β is at least every entry of Y₂ Sᵀ, the gradient that the rest puts on Q.
    least_beta = float(np.abs(mu * multipliers[1] @ source.T).max())
    return SourceSolution(copies[0], projected, least_beta, np.array(residuals), np.array(objective))


def _padded(course: np.ndarray, length: int) -> np.ndarray:
    """A source that has converged keeps its last values while the others go on."""
    return course[np.minimum(np.arange(length), len(course) - 1)]


def solve_convex(
    domains: Domains, *, alpha: float = 1.0, beta: float | None = None, max_iter: int = 5000
) -> Adaptation:
    """Return the adaptation at the minimum of the convex problem.

    A source becomes T Z. A target with fewer scans than features says nothing about the directions that it does not
    span, so there a source keeps Q S. The target stays as it is.

    Parameters
    ----------
    domains : Domains
        The target and the sources.
    alpha : float
        The penalty α.
    beta : float, optional
        The penalty β. By default, the least at which no source's projection shrinks.
    max_iter : int
        The most iterations for each source.
    """
    domains.check_square_map("Set n_components, or n_rows for a rectangular projection.")
    # T = axes · diag(spread) · Vᵀ, where `axes` is (features, rank).
    axes, spread, _ = thin_svd(domains.target_factors[0])
    spanned = spread > SPAN_TOLERANCE * spread[0]
    axes, spread = axes[:, spanned], spread[spanned]
    solved = [solve_source(source, axes, spread, alpha, beta, max_iter) for source in domains.sources]

    # source = T Z + (I − axes axesᵀ) Q S: (features, source scans)
    codes, projected = np.hstack([one.codes for one in solved]), np.hstack([one.projected for one in solved])
    sources = (axes * spread) @ codes + projected - axes @ (axes.T @ projected)
    length, identity = max(len(one.objective) for one in solved), np.eye(len(axes))
    return Adaptation(
        domains.assemble(identity, sources),
        identity,
        residuals=np.max([_padded(one.residuals, length) for one in solved], axis=0),
        objective=len(identity) + np.sum([_padded(one.objective, length) for one in solved], axis=0),
        tolerance=TOLERANCE,
        beta=beta or max(one.least_beta for one in solved),
    )
