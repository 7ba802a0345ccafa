"""The graph between atlases (the appendix's Algorithm 1)."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.distance import cdist


def inter_atlas_adjacency(centroids: Sequence[np.ndarray], k: int) -> np.ndarray:
    """Return A, the graph that links each region to its k nearest regions in every other atlas.

    Parameters
    ----------
    centroids : sequence of ndarray of shape (regions, 3)
        Each atlas's centroids.
    k : int
        An atlas of fewer regions is linked whole. A tie goes to the earlier region.

    Returns
    -------
    ndarray of shape (all regions, all regions)
        The atlases are in order. Row i has a 1 at each neighbour of region i, so A is not symmetric.
    """

    def links(a: int, b: int) -> np.ndarray:
        ranks = cdist(centroids[a], centroids[b]).argsort(axis=1, kind="stable").argsort(axis=1)
        return (ranks < k) & (a != b)

    atlases = range(len(centroids))
    return np.block([[links(a, b) for b in atlases] for a in atlases]).astype(np.float32)
