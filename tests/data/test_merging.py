from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from atlasite import InputError
from atlasite.data.atlases import Atlas, builtin_atlas
from atlasite.data.merging import merge_atlas, merge_signals, parse_merged
from atlasite.data.scans import Signals

TWO_CLUSTERS = Atlas.from_table(
    "toy4",
    pd.DataFrame(
        {"name": list("abcd"), "x": [0, 50, 4, 60], "y": 0, "z": 0, "volume": [1, 4, 3, 1]}
        | {"network": ["VIS", "DMN", "SMN", "VIS"]}
    ),
)


def test_neighbours_are_averaged_by_volume_and_named_after_the_largest():
    series = np.random.default_rng(0).standard_normal((20, 4))
    merged = merge_signals(Signals(TWO_CLUSTERS, [series]), 2)
    a, b, c, d = series.T
    np.testing.assert_allclose(merged.arrays[0].T, [(a + 3 * c) / 4, (4 * b + d) / 5], rtol=1e-6)
    assert merged.atlas.name == "toy4to2"
    table = merged.atlas.to_table()[["name", "x", "network", "volume"]]
    assert table.to_numpy().tolist() == [["c", 3, "SMN", 4], ["b", 52, "DMN", 5]]


def test_each_region_joins_one_parcel_and_coarser_atlases_nest():
    cc200 = builtin_atlas("cc200")
    (fine, fine_weights), (_, coarse_weights) = merge_atlas(cc200, 100), merge_atlas(cc200, 25)
    assert ((fine_weights > 0).sum(axis=1) == 1).all()
    assert fine.volumes.sum() == pytest.approx(cc200.volumes.sum())
    assert ((fine_weights.T @ coarse_weights > 0).sum(axis=1) == 1).all()


def test_names_of_merged_atlases():
    assert parse_merged("cc200to50") == ("cc200", 50)
    assert parse_merged("cc200") is parse_merged("proto50") is None


def test_what_cannot_be_merged():
    unlocated = replace(TWO_CLUSTERS, centroids=np.full((4, 3), np.nan))
    for atlas, parcels in ((TWO_CLUSTERS, 1), (TWO_CLUSTERS, 4), (unlocated, 2)):
        with pytest.raises(InputError, match="Cannot merge"):
            merge_atlas(atlas, parcels)
    with pytest.raises(InputError, match="needs time series"):
        merge_signals(Signals(TWO_CLUSTERS, [np.eye(4)], is_series=False), 2)
