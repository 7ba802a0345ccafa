import numpy as np
import pytest

from adaptation_helpers import random_domains
from atlasite import InputError
from atlasite.methods.baselines.rdalr import reconstruct, solve_rdalr
from atlasite.methods.common.adaptation.proximal import shrink_columns


@pytest.mark.parametrize("size", [4, 20])
def test_turns_the_source_rigidly_and_finds_the_least_codes(size):
    domains = random_domains(6, (25, size))
    source, target = domains.sources[0], domains.features[domains.is_target].T
    turned, codes, residuals = reconstruct(source, target, shrink_columns, 100.0, 1e-5, 300)
    assert residuals[-1].max() < 1e-7
    np.testing.assert_allclose(turned.T @ turned, source.T @ source, atol=1e-10)
    # With no errors, the pseudoinverse gives the codes of least nuclear norm.
    np.testing.assert_allclose(codes, np.linalg.pinv(target) @ turned, atol=1e-5)
    assert np.linalg.norm(codes, "nuc") < np.linalg.norm(np.linalg.pinv(target) @ source, "nuc")


def test_keeps_the_target_and_puts_the_sources_in_its_span():
    domains = random_domains(10, (5, 20, 12))
    result = solve_rdalr(domains)
    np.testing.assert_array_equal(result.adapted[domains.is_target], domains.features[domains.is_target])
    assert result.converged and not domains.collapsed(result.adapted)
    assert np.linalg.matrix_rank(result.adapted, 1e-9) == 4


def test_refuses_a_map_larger_than_the_data():
    with pytest.raises(InputError, match="n_components"):
        solve_rdalr(random_domains(100, (5, 5)))
