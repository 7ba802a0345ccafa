import re

import numpy as np
import pandas as pd
import pytest

from atlasite import InputError
from atlasite.data.atlases import NETWORKS, NO_NETWORK, Atlas, builtin_atlas, builtin_names, canonical_name


@pytest.mark.parametrize("name", builtin_names())
def test_a_table_has_as_many_regions_as_its_name_says_inside_a_brain(name):
    atlas = builtin_atlas(name)
    assert len(atlas) == len(set(atlas.labels)) == int(re.search(r"\d+", name)[0])
    assert (np.diff(atlas.labels.astype(int)) > 0).all()
    assert ((atlas.centroids > [-75, -110, -65]) & (atlas.centroids < [75, 75, 85])).all()
    assert set(atlas.networks) <= {*NETWORKS, NO_NETWORK}
    assert 0.8e6 < atlas.volumes.sum() < 2e6


@pytest.mark.parametrize(
    ("name", "pcp", "left", "right"),
    [
        ("aal116", False, "_L$", "_R$"),
        ("aal116", True, "_L$", "_R$"),
        ("ho110", False, "^Left", "^Right"),
        ("schaefer1000", False, "_LH_", "_RH_"),
    ],
)
def test_regions_lie_on_the_side_that_their_names_give(name, pcp, left, right):
    table = builtin_atlas(name, "pcp" if pcp else "").to_table()
    assert table["x"][table["name"].str.contains(left)].max() < 0 < table["x"][table["name"].str.contains(right)].min()


def test_the_pcp_mask_has_the_same_regions_a_little_moved():
    spm, pcp = builtin_atlas("aal116"), builtin_atlas("aal116", "pcp")
    assert spm.labels.tolist() == pcp.labels.tolist()
    assert 0 < np.median(np.linalg.norm(spm.centroids - pcp.centroids, axis=1)) < 5


@pytest.mark.parametrize(("given", "name"), [("AAL", "aal116"), ("Schaefer_100", "schaefer100"), ("HO-111", "ho110")])
def test_spellings(given, name):
    assert canonical_name(given) == builtin_atlas(given).name == name


def test_an_unknown_atlas_suggests_the_nearest():
    with pytest.raises(InputError, match="Did you mean 'schaefer200'"):
        builtin_atlas("shaefer200")


def test_a_table_of_names_alone_is_an_atlas_with_no_position():
    atlas = Atlas.from_table("mine", pd.DataFrame({"name": ["a", "b"]}))
    assert (atlas.labels.tolist(), atlas.volumes.tolist(), atlas.located) == (["1", "2"], [1, 1], False)
    pd.testing.assert_frame_equal(Atlas.from_table("mine", atlas.to_table()).to_table(), atlas.to_table())
