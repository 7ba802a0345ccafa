"""The convex solver against a general one, and against Algorithm 1."""

import cvxpy
import numpy as np
import pytest

import atlasite
from adaptation_helpers import forget, hold_out, random_domains
from atlasite import MaLRR, MaLRRClassifier
from atlasite.data.toy_domains import toy_domains
from atlasite.methods.malrr.convex_solver import solve_convex
from atlasite.methods.malrr.paper_solver import solve_as_published

pytestmark = pytest.mark.slow


def general_solution(domains, alpha, beta):
    """The objective and each source's Q, from an interior-point solver."""
    target, total, maps = domains.features[domains.is_target].T, 0, []
    for source in domains.sources:
        codes, own = cvxpy.Variable((target.shape[1], source.shape[1])), cvxpy.Variable((len(target),) * 2)
        errors, deviation = own @ source - target @ codes, own - np.eye(len(target))
        loss = cvxpy.normNuc(codes) + alpha * cvxpy.sum(cvxpy.abs(errors)) + beta * cvxpy.sum(cvxpy.abs(deviation))
        total += cvxpy.Problem(cvxpy.Minimize(loss)).solve(cvxpy.CLARABEL)
        maps.append(own.value)
    return len(target) + total, maps


@pytest.mark.parametrize("sizes", [(9, 6, 8), (4, 7, 3)], ids=["large target", "small target"])
@pytest.mark.parametrize(("alpha", "beta"), [(1, 1), (0.3, 0.2), (3, 10), (1, None)])
def test_it_reaches_the_minimum_that_a_general_solver_finds(sizes, alpha, beta):
    domains = random_domains(5, sizes)
    found = solve_convex(domains, alpha=alpha, beta=beta)
    assert found.converged
    assert found.objective[-1] == pytest.approx(general_solution(domains, alpha, found.beta)[0], rel=1e-3)


@pytest.mark.parametrize("sizes", [(40, 30, 25), (8, 30, 25)], ids=["large target", "small target"])
@pytest.mark.parametrize("beta", [1, None])
def test_algorithm_1_stops_above_it(sizes, beta):
    """In very few dimensions it need not: its P may turn to a basis in which the L1 norms are a little smaller."""
    domains = random_domains(20, sizes)
    found = solve_convex(domains, beta=beta)
    assert found.objective[-1] < solve_as_published(domains, beta=found.beta).objective[-1]


def test_the_default_beta_is_the_least_that_leaves_every_projection_alone():
    domains = random_domains(4, (12, 9, 10))
    beta = solve_convex(domains).beta
    moved = [
        max(np.abs(one - np.eye(4)).max() for one in general_solution(domains, 1, b * beta)[1]) for b in (0.8, 1.05)
    ]
    assert moved[0] > 1e-2 and moved[1] < 1e-5


@pytest.mark.parametrize("seed", range(3))
def test_the_toy_domains_do_not_collapse(seed):
    points, _, sites = toy_domains(seed)
    adapter = MaLRR(None)
    adapted = adapter.fit_transform(points, sites=sites, target="target")
    assert not adapter.collapsed_
    assert (adapted**2).sum(axis=1).mean() == pytest.approx(1, abs=0.01)


def test_a_source_keeps_what_a_small_target_does_not_span():
    domains = random_domains(12, (4, 30))
    target, change = domains.features[domains.is_target], solve_convex(domains).adapted - domains.features
    assert np.abs(change).max() > 0.01
    np.testing.assert_allclose(change @ np.linalg.pinv(target, 1e-8) @ target, change, atol=1e-8)


def test_a_target_of_twelve_scans_gives_a_useful_model():
    cohort = atlasite.synthetic_cohort(192, n_sites=4, atlases=["aal116to24"], effect=0.6)
    sources, target = hold_out(cohort)
    model = MaLRRClassifier().fit(sources.scans, sources.labels, target.scans[:12])
    predicted, truth = model.predict(target.scans[12:]), target.labels[12:]
    assert min(np.mean(predicted[truth == label] == label) for label in model.classes_) > 0.6


def test_noise_on_the_edges_hardly_moves_the_scores(cohort, monkeypatch):
    sources, target = hold_out(cohort)

    def scores():
        forget()
        model = MaLRRClassifier("aal116to24").fit(sources.scans, sources.labels, target.scans)
        return model.decision_function(target.scans)

    clean, block, rng = scores(), atlasite.Edges._block, np.random.default_rng(0)
    monkeypatch.setattr(atlasite.Edges, "_block", lambda *args: (one := block(*args)) + rng.normal(0, 1e-6, one.shape))
    assert 0 < np.abs(scores() - clean).max() < 1e-3
