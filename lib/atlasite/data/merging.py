"""Coarser atlases made by merging neighbouring regions: ``cc200to50`` is CC200 in 50 parcels."""

import re
from dataclasses import replace

import numpy as np
from scipy.cluster.hierarchy import cut_tree, linkage

from atlasite.data.atlases import Atlas
from atlasite.data.scans import Signals
from atlasite.errors import InputError


def parse_merged(name: str) -> tuple[str, int] | None:
    """Return the source atlas and the number of parcels if ``name`` is a merged atlas's, or else None."""
    match = re.fullmatch(r"(.+\d)to(\d+)", name)
    return (match[1], int(match[2])) if match else None


def merge_atlas(atlas: Atlas, n_parcels: int) -> tuple[Atlas, np.ndarray]:
    """Merge an atlas's regions into parcels, by Ward clustering of their centroids.

    Parameters
    ----------
    atlas
        It must have centroids.
    n_parcels
        At least 2, and fewer than it has regions.

    Returns
    -------
    merged : Atlas
        Each parcel takes the name of its largest region, and the network with most of its volume.
    weights : ndarray
        (regions, parcels). ``series @ weights`` averages each parcel's regions by volume.
    """
    if not atlas.located or not 2 <= n_parcels < len(atlas):
        raise InputError(
            f"Cannot merge the {len(atlas)} regions of {atlas.name} into {n_parcels}. "
            "Merging needs centroids, and at least two parcels but fewer than the atlas has."
        )
    parcel = cut_tree(linkage(atlas.centroids, "ward"), n_parcels).ravel()
    volumes = np.eye(n_parcels)[parcel] * atlas.volumes[:, None]
    weights = volumes / volumes.sum(axis=0)
    networks, network = np.unique(atlas.networks, return_inverse=True)
    merged = Atlas(
        f"{atlas.name}to{n_parcels}",
        labels=np.arange(1, n_parcels + 1).astype(str),
        regions=atlas.regions[volumes.argmax(axis=0)],
        centroids=(weights.T @ atlas.centroids).round(2),
        networks=networks[(volumes.T @ np.eye(len(networks))[network]).argmax(axis=1)],
        volumes=volumes.sum(axis=0),
    )
    return merged, weights


def merge_signals(signals: Signals, n_parcels: int) -> Signals:
    """Return the series under the atlas that ``merge_atlas`` makes."""
    if not signals.is_series:
        raise InputError(f"Merging regions needs time series, but {signals.atlas.name} has only matrices.")
    atlas, weights = merge_atlas(signals.atlas, n_parcels)
    merged = [(one @ weights).astype(np.float32) for one in signals.arrays]
    return replace(signals, atlas=atlas, arrays=merged, header=())
