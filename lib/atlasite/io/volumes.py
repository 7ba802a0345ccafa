"""Tables of regions, computed from label volumes."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from atlasite.data.atlases import NETWORKS, NO_NETWORK

MIN_NETWORK_COVERAGE = 0.5


def _labels(image: Any) -> np.ndarray:
    return np.rint(np.nan_to_num(np.asarray(image.dataobj))).astype(int).reshape(image.shape[:3])


def _transform(affine: np.ndarray, points: np.ndarray) -> np.ndarray:
    return points @ affine[:3, :3].T + affine[:3, 3]


def labelled_voxels(image: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return the positions (voxels, 3) in millimetres, and the labels, of a NIfTI image's non-zero voxels."""
    labels = _labels(image)
    return _transform(image.affine, np.argwhere(labels)), labels[labels != 0]


def labels_at(image: Any, positions: np.ndarray) -> np.ndarray:
    """Return the label of the voxel nearest to each position; 0 outside the image."""
    labels = _labels(image)
    voxels = np.rint(_transform(np.linalg.inv(image.affine), positions)).astype(int)
    inside = ((voxels >= 0) & (voxels < labels.shape)).all(axis=1)
    found = np.zeros(len(positions), int)
    found[inside] = labels[tuple(voxels[inside].T)]
    return found


def describe_volume(image: Any, names: Mapping[int, str] | None = None, yeo: Any = None) -> pd.DataFrame:
    """Return a row for each label, in ascending order, with the columns of ``Atlas.from_table``.

    Parameters
    ----------
    image
        A label volume.
    names
        The regions' names, by label.
    yeo
        The Yeo-7 volume. A region that is at least half covered by networks gets the one that covers most.
    """
    positions, labels = labelled_voxels(image)
    codes, region, counts = np.unique(labels, return_inverse=True, return_counts=True)
    table = pd.DataFrame({"label": codes, "name": [(names or {}).get(code, f"region {code}") for code in codes]})
    for axis, coordinate in zip("xyz", positions.T, strict=True):
        table[axis] = (np.bincount(region, coordinate) / counts).round(2)
    table["network"] = NO_NETWORK
    if yeo is not None:
        overlap = np.zeros((len(codes), len(NETWORKS) + 1))
        np.add.at(overlap, (region, labels_at(yeo, positions)), 1)
        share = overlap[:, 1:] / counts[:, None]
        largest = np.array(NETWORKS)[share.argmax(axis=1)]
        table["network"] = np.where(share.sum(axis=1) >= MIN_NETWORK_COVERAGE, largest, NO_NETWORK)
    table["volume"] = (counts * abs(np.linalg.det(image.affine[:3, :3]))).round(1)
    return table
