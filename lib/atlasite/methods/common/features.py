"""Linear algebra on features that far outnumber the scans."""

import numpy as np

from atlasite.errors import InputError

GRAM_COLUMNS = 4096


def gram(rows: np.ndarray, columns: np.ndarray | None = None) -> np.ndarray:
    """Return the inner products of two sets of scans in float64, without a float64 copy of all the features.

    Parameters
    ----------
    rows : ndarray of shape (n, features)
        The scans of the result's rows.
    columns : ndarray of shape (m, features), optional
        The scans of its columns. By default, ``rows``.

    Returns
    -------
    ndarray of shape (n, m)
        ``rows @ columns.T``.
    """
    products = np.zeros((len(rows), len(rows if columns is None else columns)))
    for start in range(0, rows.shape[1], GRAM_COLUMNS):
        part = np.s_[:, start : start + GRAM_COLUMNS]
        left = rows[part].astype(np.float64)
        products += left @ (left if columns is None else columns[part].astype(np.float64)).T
    return products


def principal_coordinates(centred: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows' coordinates on all their principal components, the largest first.

    Parameters
    ----------
    centred : ndarray of shape (rows, features)
        Features with a mean of zero.

    Returns
    -------
    coordinates : ndarray of shape (rows, rank)
        They equal ``centred @ (centred.T @ mixtures)``.
    mixtures : ndarray of shape (rows, rank)
        Each component, as a weighted sum of the rows.
    """
    values, vectors = np.linalg.eigh(gram(centred))
    if values[-1] <= 0:
        raise InputError("Every training scan has the same features. Check that the scans are not copies of one.")
    kept = np.flatnonzero(values > 1e-9 * values[-1])[::-1]
    lengths = np.sqrt(values[kept])
    return vectors[:, kept] * lengths, vectors[:, kept] / lengths


def mix_rows(rows: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Return ``rows.T @ shares`` in float64, without a float64 copy of the rows.

    Parameters
    ----------
    rows : ndarray of shape (rows, features)
        The training features.
    shares : ndarray of shape (rows, outputs)
        Dual weights, one for each row.

    Returns
    -------
    ndarray of shape (features, outputs)
        The same model's weights on the features.
    """
    return np.einsum("rf,ro->of", rows, shares).T


def within_site_variance(edges: np.ndarray, sites: np.ndarray) -> np.ndarray:
    """Return each edge's mean squared distance from its site's mean.

    Parameters
    ----------
    edges : ndarray of shape (scans, edges)
        Of the training scans.
    sites : ndarray of shape (scans,)
        Each scan's site.
    """
    squares = sum((sites == site).sum() * edges[sites == site].var(axis=0, dtype=float) for site in np.unique(sites))
    if not np.any(squares):
        raise InputError("No site has two different training scans, so site effects are unknown. Check the sites.")
    return np.asarray(squares) / len(edges)
