import tracemalloc
from itertools import islice

import numpy as np
import pytest

from adaptation_helpers import random_domains
from atlasite import InputError
from atlasite.methods.malrr.paper_solver import solve_as_published
from malrr_reference import literal_malrr


@pytest.mark.parametrize(
    ("features", "rows", "sizes", "settings", "iterations"),
    [
        (8, None, (20, 12, 5), {"mu": 1.0, "beta": 10.0}, 300),  # more scans than features, to convergence
        (10, None, (6, 15, 1), {"mu": 1.0, "alpha": 0.3, "beta": 0.2}, 300),  # both errors are active
        (90, 4, (12, 9, 14), {"mu": 1.0, "alpha": 0.1, "beta": 0.05}, 40),  # Woodbury's form
        (8, None, (20, 12, 5), {}, 15),  # the paper's schedule, before its chaos has magnified rounding error
        (90, 4, (12, 9, 14), {}, 15),
    ],
)
def test_follows_the_literal_formulas(features, rows, sizes, settings, iterations):
    domains = random_domains(features, sizes)
    target, sources = domains.features[domains.is_target].T, domains.sources
    result = solve_as_published(domains, n_rows=rows, max_iter=iterations, **settings)
    course = list(islice(literal_malrr(target, sources, rows or features, **settings), len(result.residuals)))
    last = course[-1]
    rebuilt = [last["P"] @ target @ codes for codes in last["Z"]]

    close = {"atol": 1e-8, "rtol": 0}
    np.testing.assert_allclose(result.projection, last["P"], **close)
    np.testing.assert_allclose(result.residuals, [state["residuals"] for state in course], **close)
    np.testing.assert_allclose(result.adapted[domains.is_target].T, last["P"] @ target, **close)
    np.testing.assert_allclose(result.adapted[domains.source_rows].T, np.hstack(rebuilt), **close)
    objective = np.linalg.norm(last["P"], "nuc") + sum(
        np.linalg.norm(codes, "nuc")
        + settings.get("alpha", 1) * np.abs(own @ source - fitted).sum()
        + settings.get("beta", 1) * np.abs(own - last["P"]).sum()
        for codes, own, source, fitted in zip(last["Z"], last["Pi"], sources, rebuilt, strict=True)
    )
    assert result.objective[-1] == pytest.approx(objective, rel=1e-6)
    assert result.converged == (iterations == 300)


def test_puts_the_sources_in_the_targets_span():
    domains = random_domains(12, (5, 30, 25))
    result = solve_as_published(domains, beta=10.0)
    target, sources = result.adapted[domains.is_target], result.adapted[~domains.is_target]
    assert result.converged and not domains.collapsed(result.adapted)
    assert np.linalg.matrix_rank(target, 1e-9) == np.linalg.matrix_rank(result.adapted, 1e-9) == 4
    assert np.linalg.matrix_rank(sources, 1e-3) == 4
    np.testing.assert_allclose(result.projection @ result.projection.T, np.eye(12), atol=1e-10)


def test_forms_no_features_by_features_matrix():
    domains = random_domains(5000, (10, 10, 10))
    tracemalloc.start()
    solve_as_published(domains, n_rows=5, max_iter=3)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5000**2 * 8 / 20
    with pytest.raises(InputError, match="n_rows"):
        solve_as_published(domains)
