"""The kernels of the SVM baseline."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from atlasite.data.connectivity import upper_triangle
from atlasite.data.scans import Scans

Kernel = Literal["linear", "rbf", "poly", "sigmoid", "shortest_path"]

# Regions are linked where |r| reaches this, as in AIDFusion's graphs.
THRESHOLD = 0.3
DEGREE = 3


def closeness(linked: np.ndarray) -> np.ndarray:
    """Return 1 / the number of links on the shortest path between each two regions.

    It is a breadth-first search from all regions at once. These graphs are dense, so it ends after a few products.
    ``scipy.sparse.csgraph.shortest_path`` gives the same, as a test shows, but takes 8 times as long on 200 regions.

    Parameters
    ----------
    linked : ndarray of bool, of shape (regions, regions)
        Which regions are linked.

    Returns
    -------
    ndarray of shape (regions, regions)
        It is 0 on the diagonal, and where there is no path.
    """
    links = linked.astype(np.float32)
    reached = np.eye(len(links), dtype=bool)
    frontier, inverse, length = linked & ~reached, np.zeros_like(links), 1
    while frontier.any():
        inverse[frontier] = 1 / length
        reached |= frontier
        frontier, length = (frontier.astype(np.float32) @ links > 0) & ~reached, length + 1
    return inverse


def path_features(scans: Scans, atlases: Sequence[str]) -> np.ndarray:
    """Return the ``closeness`` of each pair of regions in each atlas's graph of |r| ≥ 0.3, as (scans, pairs)."""

    def of_scan(row: int) -> np.ndarray:
        graphs = (np.abs(scans.under(name).pearson(row)) >= THRESHOLD for name in atlases)
        return np.concatenate([upper_triangle(closeness(graph)) for graph in graphs])

    return np.stack([of_scan(row) for row in range(len(scans))])


def kernel_matrix(kernel: Kernel, products: np.ndarray, row_norms: np.ndarray, column_norms: np.ndarray) -> np.ndarray:
    """Return a kernel between two sets of scans, from their inner products.

    Parameters
    ----------
    kernel : {"linear", "rbf", "poly", "sigmoid", "shortest_path"}
        The last is linear, on ``path_features``.
    products : ndarray of shape (n, m)
        The inner products, times γ.
    row_norms, column_norms : ndarray of shape (n,) and (m,)
        Each set's squared norms, times γ.
    """
    if kernel == "rbf":
        return np.exp(2 * products - row_norms[:, None] - column_norms)
    if kernel == "poly":
        return products**DEGREE
    return np.tanh(products) if kernel == "sigmoid" else products
