"""Small in-process memos, keyed on content. A hit returns what the computation would have, bit for bit.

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
    hashed = hashlib.sha256(repr([(array.shape, array.dtype.str) for array in arrays]).encode())
    for array in arrays:
        hashed.update(np.ascontiguousarray(array).data)
    return hashed.digest()
