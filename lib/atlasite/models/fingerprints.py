"""Digests by which a model recognises its training scans under any id, and from which no scan can be read.

A digest is the SHA-256 of a few of a scan's edges, each rounded to a coarse step. Saving a scan with fewer digits
moves an edge across a step now and then, so a scan has many digests, and one match is enough. Different recordings
differ by sampling noise, which is larger than the step, so that all the edges of a digest never agree.
"""

import hashlib

import numpy as np

from atlasite.data import connectivity
from atlasite.data.scans import Signals

# Stored models depend on these values.
DIGESTS, EDGES_IN_DIGEST, STEP = 16, 24, 0.05
STRIDE = 1_000_003  # a prime, so that a digest's edges all differ
# A series also has digests of its first and of its last frames, which stay the same when the other end is cut off.
END_FRAMES = 40
# With fewer edges, different scans could match, and a digest could be undone by trying every value.
FEWEST_EDGES = 10


def digest(content: bytes) -> int:
    """Return the first 64 bits of the SHA-256."""
    return int.from_bytes(hashlib.sha256(content).digest()[:8])


def _digests(matrix: np.ndarray) -> list[int]:
    edges = connectivity.upper_triangle(matrix)
    count = min(EDGES_IN_DIGEST, len(edges))
    chosen = edges[np.arange(DIGESTS * count).reshape(DIGESTS, count) * STRIDE % len(edges)]
    step = STEP * (count / EDGES_IN_DIGEST) ** 2  # fewer edges must each agree more closely
    shifts = (np.arange(DIGESTS)[:, None] + 0.5) / DIGESTS
    rounded = np.floor(np.arctanh(chosen.clip(-0.999, 0.999)) / step + shifts).astype("<i4")
    return [digest(bytes([number]) + row.tobytes()) for number, row in enumerate(rounded)]


def fingerprint(signals: Signals, row: int) -> np.ndarray:
    """Return the digests of one scan under one atlas. An atlas of under five regions gives none."""
    if (regions := len(signals.atlas)) * (regions - 1) // 2 < FEWEST_EDGES:
        return np.empty(0, np.uint64)
    found = _digests(signals.pearson(row))
    if signals.is_series:
        for frames in (signals.arrays[row][:END_FRAMES], signals.arrays[row][-END_FRAMES:]):
            found += _digests(connectivity.pearson(frames))
    return np.array(found, np.uint64)
