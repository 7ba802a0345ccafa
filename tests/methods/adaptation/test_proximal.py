import numpy as np
import pytest
from scipy import linalg

from atlasite.methods.common.adaptation import proximal

OPERATORS = [
    (proximal.shrink_singular_values, lambda x: np.linalg.norm(x, "nuc")),
    (proximal.shrink_entries, lambda x: np.abs(x).sum()),
    (proximal.shrink_columns, lambda x: np.linalg.norm(x, axis=0).sum()),
]


@pytest.mark.parametrize(("shrink", "norm"), OPERATORS)
@pytest.mark.parametrize("shape", [(6, 5), (3, 40)])
@pytest.mark.parametrize("threshold", [0.4, 2.0, 6.0, 100.0])
def test_no_nearby_point_is_better(shrink, norm, shape, threshold):
    rng = np.random.default_rng(0)
    matrix = rng.standard_normal(shape)
    matrix[:, 0] = 0
    best = shrink(matrix, threshold)
    others = [best * 0.99, best + 0.01 * matrix, *(best + 1e-3 * rng.standard_normal((30, *shape)))]
    costs = [threshold * norm(x) + np.sum((x - matrix) ** 2) / 2 for x in (best, *others)]
    assert costs[0] == min(costs)


@pytest.mark.parametrize("smallest", [1.0, 1e-6])
def test_nearest_orthonormal_is_the_polar_factor_however_ill_conditioned(smallest):
    rng = np.random.default_rng(0)
    matrix = rng.standard_normal((3, 3)) @ np.diag([1, 1, smallest]) @ rng.standard_normal((3, 50))
    np.testing.assert_allclose(proximal.nearest_orthonormal(matrix), linalg.polar(matrix)[0], atol=1e-9)


def test_a_failed_svd_is_repeated_with_the_slower_driver(monkeypatch):
    svd = linalg.svd

    def fragile(matrix, lapack_driver="gesdd", **options):
        if lapack_driver == "gesdd":
            raise linalg.LinAlgError
        return svd(matrix, lapack_driver=lapack_driver, **options)

    monkeypatch.setattr(linalg, "svd", fragile)
    np.testing.assert_allclose(proximal.shrink_singular_values(np.diag([3.0, 0.5]), 1), np.diag([2, 0]))
