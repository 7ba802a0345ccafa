import nibabel as nib
import numpy as np
import pytest
from scipy import ndimage

from atlasite.data.atlases import builtin_atlas
from atlasite.io.atlas_volumes import atlas_volume
from atlasite.io.volumes import describe_volume, labels_at

# Axes swapped and one mirrored, so that a transposed affine would show.
AFFINE = np.array([[0, -2.0, 0, 10], [3, 0, 0, -20], [0, 0, 1, 5], [0, 0, 0, 1]])


def image(labels):
    return nib.Nifti1Image(np.asarray(labels, np.int32), AFFINE)


def geometry(volume, codes):
    """Centroids and volumes by SciPy and nibabel."""
    labels = np.asarray(volume.dataobj)
    centres = ndimage.center_of_mass(labels > 0, labels, codes)
    sizes = np.bincount(labels.ravel())[codes] * np.prod(volume.header.get_zooms())
    return nib.affines.apply_affine(volume.affine, centres), sizes


def test_centroids_and_volumes_are_in_millimetres():
    volume = image(np.random.default_rng(0).choice([0, 2, 9], (5, 6, 7)))
    table = describe_volume(volume, {9: "nine"})
    centroids, sizes = geometry(volume, [2, 9])
    assert table["name"].tolist() == ["region 2", "nine"]
    np.testing.assert_allclose(table[["x", "y", "z"]], centroids, atol=0.005)
    np.testing.assert_allclose(table["volume"], sizes)


def test_labels_at_takes_the_nearest_voxel_and_is_zero_outside():
    labels = np.arange(1, 25).reshape(2, 3, 4)
    positions = nib.affines.apply_affine(AFFINE, [[0.6, 1.7, 3.2], [-1, 0, 0], [0, 3, 0]])
    assert labels_at(image(labels), positions).tolist() == [labels[1, 2, 3], 0, 0]


def test_a_region_joins_the_largest_network_if_networks_cover_half_of_it():
    regions = [[[1] * 8, [2] * 8, [3] * 8]]
    yeo = [[[1, 1, 7, 7, 7, 0, 0, 0], [2, 2, 1, 3, 0, 0, 0, 0], [1, 1, 1, 0, 0, 0, 0, 0]]]
    assert describe_volume(image(regions), yeo=image(yeo))["network"].tolist() == ["DMN", "SMN", "none"]


@pytest.mark.parametrize("name", ["aal116", "cc200", "ho48", "ho110", "mist122", "schaefer100", "schaefer1000"])
@pytest.mark.slow
def test_shipped_tables_match_the_real_volumes(real_data, name):
    atlas = builtin_atlas(name)
    centroids, sizes = geometry(atlas_volume(name, [real_data], download=False), atlas.labels.astype(int))
    np.testing.assert_allclose(atlas.centroids, centroids, atol=0.006)
    np.testing.assert_allclose(atlas.volumes, sizes, rtol=1e-4)


@pytest.mark.slow
def test_overlap_with_yeo_recovers_the_networks_that_schaefer_published(real_data):
    schaefer, yeo = (atlas_volume(name, [real_data], download=False) for name in ("schaefer100", "yeo7"))
    assert np.mean(describe_volume(schaefer, yeo=yeo)["network"] == builtin_atlas("schaefer100").networks) > 0.9
