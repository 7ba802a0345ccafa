import nibabel as nib
import numpy as np
import pytest
from nibabel.testing import data_path
from nilearn.maskers import NiftiLabelsMasker

from atlasite.io.atlas_volumes import atlas_volume
from atlasite.io.extraction import series as extraction
from generated_images import AFFINE, CODES, LABELS, LENGTH, NUISANCE, fmriprep_run, paint, save, signals

TREND = np.arange(LENGTH)


def residuals(series, confounds):
    design = np.column_stack([np.ones(len(series)), confounds])
    return series - design @ np.linalg.lstsq(design, series)[0]


def centred(table):
    return (table - table.mean()).to_numpy()


def only(folder, pattern):
    (path,) = folder.rglob(pattern)
    return path


def test_a_region_is_the_mean_of_its_voxels(study):
    values = np.random.default_rng(0).normal(500, 20, (*LABELS.shape, LENGTH))
    save(values, study.images / "a.nii")
    assert study.extract() == 0
    table = study.read("a")
    assert list(table) == list(map(str, CODES))
    np.testing.assert_allclose(table.T, [values[code == LABELS].mean(axis=0) for code in CODES], rtol=1e-6)


def test_the_atlas_is_matched_by_position_not_by_voxel_index(study):
    finer_and_mirrored = LABELS.repeat(2, 0).repeat(2, 1).repeat(2, 2)[::-1]
    save(finer_and_mirrored, study.atlas, nib.affines.from_matvec(np.diag([-2.0, 2, 2]), [14.5, -10.5, -6.5]))
    save(paint(signals(0)), study.images / "a.nii.gz")
    assert study.extract() == 0
    np.testing.assert_allclose(study.read("a"), signals(0), rtol=1e-6)


def test_fmriprep_default_removes_nine_confounds_and_a_trend(study):
    series, confounds = fmriprep_run(study.images)
    assert study.extract() == 0
    np.testing.assert_allclose(
        centred(study.read("sub-01")), residuals(series, confounds[NUISANCE].assign(trend=TREND)), atol=1e-3
    )


def test_agrees_with_nilearns_masker(study):
    _, confounds = fmriprep_run(study.images)
    bold = save(np.random.default_rng(0).normal(500, 20, (*LABELS.shape, LENGTH)), only(study.images, "*bold.nii.gz"))
    assert study.extract() == 0
    masker = NiftiLabelsMasker(study.atlas, standardize=None, reports=False)
    np.testing.assert_allclose(
        study.read("sub-01"), masker.fit_transform(bold, confounds=confounds[NUISANCE].assign(trend=TREND)), 1e-5
    )


@pytest.mark.filterwarnings("ignore:(?s).*After resampling")
def test_agrees_with_nilearns_masker_on_a_real_image(study, real_data):
    """Its three slices reach too little of a whole atlas, so AAL is cut down to a box around them."""
    bold = study.images / "real.nii"
    bold.write_bytes((data_path / "functional.nii").read_bytes())
    nib.save(atlas_volume("aal116", [real_data], download=False).slicer[28:63, 42:85, 34:47], study.atlas)
    assert study.extract() == 0
    masker = NiftiLabelsMasker(study.atlas, standardize=None, reports=False)
    expected, found = masker.fit_transform(bold), study.read("real").dropna(axis=1)
    assert found.shape[1] > 15
    np.testing.assert_allclose(found, expected, rtol=1e-6)


def test_chosen_confounds_with_wildcards_and_an_undefined_first_row(study):
    series, confounds = fmriprep_run(study.images)
    assert study.extract("--confounds", "rot_*, framewise_displacement,motion_outlier*") == 0
    chosen = confounds[["rot_x", "rot_y", "rot_z", "framewise_displacement"]].bfill()
    np.testing.assert_allclose(centred(study.read("sub-01")), residuals(series, chosen), atol=1e-3)


def test_no_confounds_needs_no_table(study):
    series, _ = fmriprep_run(study.images)
    only(study.images, "*.tsv").unlink()
    assert study.extract("--confounds", "none") == 0
    np.testing.assert_allclose(study.read("sub-01"), series, rtol=1e-6)


def test_masked_constant_and_missing_voxels_are_not_averaged(study, capsys):
    series, confounds = fmriprep_run(study.images)
    values, mask = paint(series), np.ones(LABELS.shape)
    values[0, 0, 0, 5], values[0, 1, 0, 0], values[2] = np.nan, np.inf, 0
    values[4], mask[4], mask[6:] = np.arange(LENGTH), 0, 0
    save(values, only(study.images, "*bold.nii.gz"))
    save(mask, only(study.images, "*mask.nii.gz"))
    assert study.extract() == 0
    expected = residuals(series, confounds[NUISANCE].assign(trend=TREND))[:, :3]
    np.testing.assert_allclose(centred(study.read("sub-01"))[:, :3], expected, atol=1e-3)
    assert (study.output / "slabs/sub-01.tsv").read_text().count("\tn/a\n") == LENGTH
    assert "sub-01: No usable voxel in 1 of 4 regions of slabs" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda table: table.drop(columns="csf"), "['csf'] not in index"),
        (lambda table: table[:-1], "has 39 rows"),
        (lambda table: table.assign(csf=table["csf"].where(table.index != 7)), "missing values in csf"),
        (lambda table: table.assign(csf="high"), "strategy basic cannot use"),
        (lambda table: table.assign(global_signal="high"), "Cannot read the confounds"),
        (None, "has no *_desc-confounds_timeseries.tsv"),
    ],
)
def test_bad_confounds_fail_the_image(study, capsys, edit, message):
    _, confounds = fmriprep_run(study.images)
    path = only(study.images, "*.tsv")
    path.unlink()
    if edit:
        edit(confounds).to_csv(path, sep="\t", index=False, na_rep="n/a")
    assert study.extract() == 1
    assert message in capsys.readouterr().err
    assert study.scans() == []


def test_more_confounds_than_the_scan_can_bear(study, capsys):
    series, confounds = fmriprep_run(study.images)
    save(paint(series[:15]), only(study.images, "*bold.nii.gz"))
    confounds[:15].to_csv(only(study.images, "*.tsv"), sep="\t", index=False)
    assert study.extract() == 1
    assert "too few for 10 confounds" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_bytes(b""), "Cannot read"),
        (lambda path: path.write_text("<html>Not found</html>"), "Cannot read"),
        (lambda path: path.write_bytes(path.read_bytes()[:-200]), "Cannot read"),
        (lambda path: (path.unlink(), path.symlink_to("nowhere")), "Cannot read"),
        (lambda path: save(LABELS, path), "Give a 4-D image"),
        (lambda path: save(paint(signals(0)[:5]), path), "has 5 time points"),
        (lambda path: save(paint(signals(0)), path, None), "no sform or qform"),
        (lambda path: save(paint(signals(0)), path, AFFINE + 500 * np.eye(4, k=3)), "only 0 of the 4 regions"),
    ],
)
@pytest.mark.slow
def test_a_bad_image_is_reported_and_the_others_go_on(study, capsys, spoil, message):
    for name in "abc":
        save(paint(signals(0)), study.images / f"{name}_func_preproc.nii.gz")
    spoil(study.images / "b_func_preproc.nii.gz")
    assert study.extract() == 1
    out, err = capsys.readouterr()
    assert "b_func_preproc.nii.gz" in err and message in err
    assert "2 extracted, 0 already there, 1 failed" in out
    assert study.scans() == ["a", "c"]


def test_an_oversized_image_is_refused_from_its_header(study, capsys):
    header = nib.Nifti1Header()
    header.set_data_shape((1000, 1000, 1000, 1000))
    (study.images / "huge.nii").write_bytes(header.binaryblock + bytes(4))
    assert study.extract() == 1
    assert f"at most {extraction.MAX_VALUES:,} values" in capsys.readouterr().err
