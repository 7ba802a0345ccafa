import numpy as np
import pytest
from scipy.ndimage import shift

from atlasite.data.atlases import builtin_atlas
from atlasite.io.atlas_volumes import SOURCES, atlas_volume
from generated_images import AFFINE, CODES, LABELS, paint, save, signals


@pytest.fixture
def study(study):
    save(paint(signals(0)), study.images / "a.nii")
    return study


def test_a_custom_atlas_gets_names_centroids_and_volumes(study):
    study.atlas.with_name("slabs.tsv").write_text("index\tname\n3\tfar left\n7\tleft\n20\tright\n41\tfar right\n")
    assert study.extract() == 0
    table = study.read("atlas")
    assert table["label"].tolist() == CODES
    assert table["name"].tolist() == ["far left", "left", "right", "far right"]
    assert table[["x", "y", "z"]].to_numpy().tolist() == [[x, 0, 0] for x in (-12, -4, 4, 12)]
    assert set(table["volume"]) == {2 * 6 * 4 * 4**3}


def test_a_mirrored_atlas_is_refused(study, capsys):
    study.atlas.with_name("slabs.tsv").write_text("index\tname\n3\tA_R\n7\tB_R\n20\tA_L\n41\tB_L\n")
    save(LABELS, study.atlas, AFFINE * [[2], [1], [1], [1]])
    assert study.extract() == 2
    assert "names and hemispheres disagree" in capsys.readouterr().err


def test_a_label_that_its_table_lacks_is_refused(study, capsys):
    study.atlas.with_name("slabs.tsv").write_text("index\tname\n0\tnothing\n3\tfar left\n41\tfar right\n")
    assert study.extract() == 2
    assert "names 2 regions" in capsys.readouterr().err


def test_a_blurred_volume_is_refused_and_thin_regions_are_not(study, capsys):
    save(np.rint(shift(LABELS.astype(float), 0.4, order=1, mode="nearest")), study.atlas)
    assert study.extract() == 2
    assert "is blurred" in capsys.readouterr().err
    save(np.arange(1, 9)[:, None, None] * np.ones(LABELS.shape), study.atlas)
    assert study.extract() == 0


def test_basc_comes_from_nilearns_cache_with_networks_from_yeo(study):
    save(LABELS, study.root / "nilearn_data" / SOURCES["basc122"].cached)
    save(np.where(LABELS == 3, 7, 0), study.root / "nilearn_data" / SOURCES["yeo7"].cached)
    assert study.extract(atlas="BASC-122") == 0
    assert study.read("atlas", "basc122")["network"].tolist() == ["DMN", "none", "none", "none"]
    np.testing.assert_allclose(study.read("a", "basc122"), signals(0), rtol=1e-6)


@pytest.mark.parametrize(
    ("atlas", "message"),
    [("shaefer100", "Did you mean 'schaefer100'"), ("aal", "folder with AAL.nii.gz"), ("no.nii", "no label volume")],
)
def test_an_unknown_or_absent_atlas(study, capsys, atlas, message):
    assert study.extract(atlas=atlas) == 2
    assert message in capsys.readouterr().err


def test_another_volume_cannot_pass_for_a_standard_atlas(study, capsys):
    path = save(LABELS, study.root / "volumes/AAL.nii.gz")
    assert study.extract("--atlas-dir", path.parent, atlas="aal116") == 2
    assert "lacks 116 of its labels" in capsys.readouterr().err
    assert study.extract(atlas=path) == 2
    assert "'aal116' is reserved" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (LABELS / 10, "not a label volume"),
        (np.stack([LABELS, LABELS], axis=-1), "not a label volume"),
        (LABELS > 0, "has 1 labels"),
        (np.arange(16**3).reshape(16, 16, 16), "has 4095 labels"),
    ],
)
def test_images_that_are_not_atlases(study, capsys, values, message):
    save(values, study.atlas)
    assert study.extract() == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize("name", ["aal116", "ho110", "schaefer100"])
@pytest.mark.slow
def test_known_signals_come_back_through_real_atlases(study, real_data, name):
    volume = atlas_volume(name, [real_data], download=False)
    step = round(4 / volume.header.get_zooms()[0])
    coarse = volume.slicer[::step, ::step, ::step]
    labels = builtin_atlas(name).labels
    series = np.random.default_rng(0).standard_normal((12, len(labels)))
    save(paint(series, np.asarray(coarse.dataobj), labels.astype(int)), study.images / "a.nii", coarse.affine)
    assert study.extract("--atlas-dir", real_data, atlas=name) == 0
    table = study.read("a", name)
    assert list(table) == list(labels)
    np.testing.assert_allclose(table, series, atol=1e-6)
