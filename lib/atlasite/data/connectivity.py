"""Connectivity measures. A series is (time, regions); a constant region correlates 0 with every other."""

from collections.abc import Callable, Iterator
from typing import Literal

import numpy as np
from sklearn.covariance import ledoit_wolf_shrinkage

Measure = Literal["pearson", "fisher_z", "partial"]

# Keeps the Fisher z of two identical regions finite.
MAX_CORRELATION = 1 - 1e-6


def constant_regions(series: np.ndarray) -> np.ndarray:
    """Return a mask (regions,) of the regions whose signal never varies."""
    return np.ptp(series, axis=0) == 0


def standardise(series: np.ndarray) -> np.ndarray:
    """Return the series with mean 0 and variance 1 in each region, in float64. A constant region becomes 0."""
    centred = series - series.mean(axis=0, dtype=np.float64)
    return centred / np.where(constant_regions(series), np.inf, centred.std(axis=0))


def regress_global_signal(series: np.ndarray, volumes: np.ndarray) -> np.ndarray:
    """Return the residuals after regression on the mean of the regions, weighted by their volumes."""
    centred = np.where(constant_regions(series), 0, series - series.mean(axis=0, dtype=np.float64))
    signal = centred @ volumes
    power = signal @ signal
    return centred - np.outer(signal, signal @ centred / power) if power else centred


def pearson(series: np.ndarray) -> np.ndarray:
    """Return the correlation matrix (regions, regions) of a series."""
    scaled = standardise(series)
    matrix = np.clip(scaled.T @ scaled / len(scaled), -1, 1)
    np.fill_diagonal(matrix, 1)
    return matrix


def shrunk_correlation(series: np.ndarray) -> np.ndarray:
    """Return the Ledoit-Wolf correlations, which are positive definite even with fewer frames than regions."""
    shrinkage = max(ledoit_wolf_shrinkage(standardise(series), assume_centered=True), 1e-6)
    return (1 - shrinkage) * pearson(series) + shrinkage * np.eye(series.shape[1])


def fisher_z(correlation: np.ndarray) -> np.ndarray:
    """Return arctanh of the correlations (..., regions, regions), with a zero diagonal."""
    return np.arctanh(np.clip(correlation, -MAX_CORRELATION, MAX_CORRELATION)) * (1 - np.eye(correlation.shape[-1]))


def partial_correlation(covariance: np.ndarray) -> np.ndarray:
    """Return −Pᵢⱼ / √(Pᵢᵢ Pⱼⱼ), with a unit diagonal, where P is the inverse of the covariance."""
    precision = np.linalg.inv(covariance)
    scale = np.sqrt(np.diag(precision))
    matrix = -precision / np.outer(scale, scale)
    np.fill_diagonal(matrix, 1)
    return matrix


def spectral_map(matrices: np.ndarray, function: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Return symmetric matrices (..., regions, regions) with ``function`` applied to their eigenvalues."""
    values, vectors = np.linalg.eigh(matrices)
    return (vectors * function(values)[..., None, :]) @ vectors.swapaxes(-1, -2)


def tangent(covariances: np.ndarray, reference: np.ndarray) -> Iterator[np.ndarray]:
    """Yield log(R^-½ C R^-½) for each covariance C.

    Parameters
    ----------
    covariances
        (scans, regions, regions), positive definite.
    reference
        R, (regions, regions). It must be computed from training scans alone.
    """
    whitening = spectral_map(reference, lambda values: values**-0.5)
    return (spectral_map(whitening @ covariance @ whitening, np.log) for covariance in covariances)


def upper_triangle(matrices: np.ndarray) -> np.ndarray:
    """Return the edges (..., regions · (regions − 1) / 2) above the diagonal, in ``np.triu_indices`` order."""
    rows, columns = np.triu_indices(matrices.shape[-1], k=1)
    return matrices[..., rows, columns]
