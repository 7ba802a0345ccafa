import numpy as np
import pytest
from nilearn.connectome import ConnectivityMeasure
from scipy.linalg import fractional_matrix_power, logm
from scipy.stats import zscore
from sklearn.covariance import ledoit_wolf

from atlasite.data import connectivity as measures


def make_series(seed=0, length=60, regions=6):
    rng = np.random.default_rng(seed)
    return rng.standard_normal((length, regions)) @ rng.standard_normal((regions, regions)) + rng.normal(0, 50, regions)


def residuals(series, regressors):
    design = np.column_stack([np.ones(len(series)), regressors])
    return series - design @ np.linalg.lstsq(design, series)[0]


def test_pearson_is_corrcoef():
    np.testing.assert_allclose(measures.pearson(make_series()), np.corrcoef(make_series().T), atol=1e-12)


@pytest.mark.parametrize("level", [0, 0.1, 1e6])
def test_a_constant_region_correlates_zero_and_disturbs_no_other(level):
    series = np.column_stack([np.full(60, level), make_series()])
    matrix = measures.pearson(series)
    assert matrix[0].tolist() == [1, 0, 0, 0, 0, 0, 0]
    np.testing.assert_allclose(matrix[1:, 1:], np.corrcoef(make_series().T), atol=1e-12)
    assert not measures.regress_global_signal(series, np.ones(7))[:, 0].any()


def test_fisher_z_is_half_the_log_ratio_and_stays_finite():
    correlation = np.corrcoef(make_series().T)
    hollow = correlation - np.diag(np.diag(correlation))
    np.testing.assert_allclose(measures.fisher_z(correlation), np.log((1 + hollow) / (1 - hollow)) / 2, atol=1e-12)
    assert np.isfinite(measures.fisher_z(np.array([[1.0, -1], [-1, 1]]))).all()


@pytest.mark.parametrize("length", [60, 4])
def test_shrunk_correlation_is_ledoit_wolf_and_positive_definite(length):
    series = make_series(length=length)
    shrunk = measures.shrunk_correlation(series)
    np.testing.assert_allclose(shrunk, ledoit_wolf(zscore(series))[0], atol=1e-12)
    assert np.linalg.eigvalsh(shrunk).min() > 1e-7


def test_partial_correlation_is_the_correlation_of_residuals():
    series = make_series()
    expected = np.corrcoef(residuals(series[:, :2], series[:, 2:]).T)
    np.testing.assert_allclose(measures.partial_correlation(np.cov(series.T))[:2, :2], expected, atol=1e-9)


def test_tangent_is_the_matrix_logarithm_after_whitening():
    reference, covariance = (measures.shrunk_correlation(make_series(seed)) for seed in (0, 1))
    whitening = fractional_matrix_power(reference, -0.5)
    at_reference, elsewhere = measures.tangent(np.stack([reference, covariance]), reference)
    np.testing.assert_allclose(at_reference, 0, atol=1e-10)
    np.testing.assert_allclose(elsewhere, logm(whitening @ covariance @ whitening), atol=1e-9)


def test_partial_and_tangent_agree_with_nilearn():
    series = [zscore(make_series(seed)) for seed in range(4)]
    covariances = np.stack([measures.shrunk_correlation(one) for one in series])
    partial = ConnectivityMeasure(kind="partial correlation").fit_transform(series)
    np.testing.assert_allclose([measures.partial_correlation(one) for one in covariances], partial, atol=1e-9)
    tangent = ConnectivityMeasure(kind="tangent")
    expected = tangent.fit_transform(series)
    np.testing.assert_allclose(list(measures.tangent(covariances, tangent.mean_)), expected, atol=1e-8)


def test_global_signal_regression_equals_the_voxelwise_one_when_regions_cover_the_brain():
    voxels, region = make_series(regions=10), np.array([0, 0, 0, 0, 0, 1, 1, 2, 2, 3])
    sizes = np.bincount(region)
    averaging = np.eye(4)[region] / sizes
    expected = residuals(voxels, voxels.mean(axis=1)) @ averaging
    np.testing.assert_allclose(measures.regress_global_signal(voxels @ averaging, sizes), expected, atol=1e-9)


def test_upper_triangle_goes_row_by_row():
    assert measures.upper_triangle(np.arange(16).reshape(1, 4, 4)).tolist() == [[1, 2, 3, 6, 7, 11]]
