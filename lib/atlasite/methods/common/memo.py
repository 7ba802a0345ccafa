"""Small caches within one process, keyed on content. A cached result equals a fresh one, bit for bit.

Callers must not change what they get.
"""

import hashlib

import numpy as np
from cachetools import LRUCache

EDGES: LRUCache = LRUCache(128 << 20, lambda edges: edges.nbytes)
REDUCTIONS: LRUCache = LRUCache(32 << 20, lambda reduced: reduced[0].nbytes + reduced[1].nbytes)
ADAPTATIONS: LRUCache = LRUCache(32 << 20, lambda adaptation: adaptation.nbytes)
SEARCHES: LRUCache = LRUCache(64)


def digest(*arrays: np.ndarray) -> bytes:
    """Return the SHA-256 of the arrays' shapes, types and values."""
    hashed = hashlib.sha256(repr([(array.shape, array.dtype.str) for array in arrays]).encode())
    for array in arrays:
        hashed.update(np.ascontiguousarray(array).data)
    return hashed.digest()
