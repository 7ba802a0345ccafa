import nibabel as nib
import numpy as np
import pytest

from atlasite import InputError
from atlasite.io.extraction.images import find_images
from generated_images import AFFINE, LABELS, SPACE, fmriprep_run, paint, save, signals


def ids(found):
    return [image.id for image in found.images]


def test_fmriprep_runs_are_paired_with_their_own_files(tmp_path):
    for run in ("sub-01_ses-2_task-rest_run-1", "sub-01_ses-2_task-rest_run-2", "sub-02_task-rest_acq-mb"):
        fmriprep_run(tmp_path, run, space=f"{SPACE}_res-2")
    fmriprep_run(tmp_path, "sub-02_task-rest_acq-mb", space="T1w")
    found = find_images(tmp_path)
    assert ids(found) == ["sub-01_ses-2_run-1", "sub-01_ses-2_run-2", "sub-02_acq-mb"]
    assert found.images[1].confounds.name == "sub-01_ses-2_task-rest_run-2_desc-confounds_timeseries.tsv"
    assert found.images[2].mask.name == f"sub-02_task-rest_acq-mb_space-{SPACE}_res-2_desc-brain_mask.nii.gz"


def test_several_tasks_or_spaces_must_be_chosen_between(tmp_path):
    fmriprep_run(tmp_path, "sub-01_task-rest")
    fmriprep_run(tmp_path, "sub-02_task-rest", space="MNI152NLin6Asym_res-2")
    fmriprep_run(tmp_path, "sub-03_task-faces")
    with pytest.raises(InputError, match=r"faces, rest\. Choose one with --task"):
        find_images(tmp_path)
    with pytest.raises(InputError, match="Did you mean 'rest'"):
        find_images(tmp_path, task="rst")
    with pytest.raises(InputError, match="Choose one with --space"):
        find_images(tmp_path, task="rest")
    found = find_images(tmp_path, task="rest", space="MNI152NLin6Asym")
    assert ids(found) == ["sub-02"]
    assert found.notes == ["Left out sub-01_task-rest: it has no image in MNI152NLin6Asym_res-2."]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("sub-01_task-rest_bold", "not in MNI space"),
        ("sub-01_task-rest_space-T1w_desc-preproc_bold", "but in T1w space"),
        ("sub-01_task-rest_space-MNIInfant_cohort-1_desc-preproc_bold", "but in MNIInfant space"),
        ("s1_space-orig_cleaned", "but in orig space"),
        ("s1.native", "but in native space"),
        (f"sub-01_task-rest_bold_space-{SPACE}_preproc", "fMRIPrep before 1.2"),
    ],
)
def test_a_name_that_states_another_space_is_refused(study, capsys, name, message):
    save(paint(signals(0)), study.images / f"{name}.nii.gz")
    assert (study.extract(), study.scans()) == (2, [])
    assert message in capsys.readouterr().err


def test_an_atlas_in_another_template_takes_images_in_that_one_alone(study):
    atlas = save(LABELS, study.root / "mine_space-MNIInfant.nii")
    fmriprep_run(study.images, space="MNIInfant_cohort-1")
    fmriprep_run(study.images)
    assert [study.extract("--space", space, atlas=atlas) for space in (SPACE, "MNIInfant")] == [2, 0]


def test_of_an_image_in_two_spaces_the_one_in_mni_is_taken(tmp_path):
    for space in ("T1w", SPACE):
        save(paint(signals(0)), tmp_path / f"s1_space-{space}.nii")
    assert ids(find_images(tmp_path)) == [f"s1_space-{SPACE}"]


@pytest.mark.parametrize(
    ("code", "tilt", "message"), [("scanner", 0, "scanner's"), ("talairach", 0, "Talairach"), ("aligned", 3, "by 3°")]
)
def test_a_header_that_states_another_space_fails_the_image(study, capsys, code, tilt, message):
    image = nib.Nifti1Image(paint(signals(0)), None)
    image.set_sform(nib.affines.from_matvec(nib.eulerangles.euler2mat(np.radians(tilt))) @ AFFINE, code)
    nib.save(image, study.images / "a.nii")
    assert (study.extract(), study.scans()) == (1, [])
    assert message in capsys.readouterr().err
    assert study.extract("--ignore-header-space") == 0


def test_linked_folders_are_followed_once_and_a_broken_link_is_named(tmp_path):
    fmriprep_run(tmp_path / "images")
    fmriprep_run(tmp_path / "disk", "sub-02_task-rest")
    (tmp_path / "images/sub-02").symlink_to(tmp_path / "disk/sub-02")
    (tmp_path / "images/sub-01/loop").symlink_to(tmp_path / "images")
    assert ids(find_images(tmp_path / "images")) == ["sub-01", "sub-02"]
    (tmp_path / "disk").rename(tmp_path / "unmounted")
    with pytest.raises(InputError, match="sub-02 is a link to a folder that is not there"):
        find_images(tmp_path / "images")


def test_an_echo_takes_the_confounds_and_mask_of_its_run(tmp_path):
    fmriprep_run(tmp_path, "sub-01_task-rest_run-1")
    [bold] = tmp_path.rglob("*_bold.nii.gz")
    bold.rename(bold.with_name(bold.name.replace("_space", "_echo-1_space")))
    [image] = find_images(tmp_path).images
    assert image.confounds.name == "sub-01_task-rest_run-1_desc-confounds_timeseries.tsv"
    assert image.mask.name.startswith("sub-01_task-rest_run-1_space")


def test_pcp_images_are_named_by_file_id(tmp_path):
    save(paint(signals(0)), tmp_path / "func_preproc/Pitt_0050003_func_preproc.nii.gz")
    save(paint(signals(0)), tmp_path / "func_minimal/Pitt_0050003_func_minimal.nii.gz")
    found = find_images(tmp_path)
    assert ids(found) == ["Pitt_0050003"]
    assert "func_minimal" in found.notes[0]


def test_plain_folders_leave_out_volumes_and_hidden_files(tmp_path):
    for name in ("a.nii", "deep/b.1.nii.gz", "._a.nii"):
        save(paint(signals(0)), tmp_path / name)
    save(LABELS, tmp_path / "mask.nii")
    found = find_images(tmp_path)
    assert ids(found) == ["a", "b.1"]
    assert "mask.nii" in found.notes[0]
    with pytest.raises(InputError, match="Leave them out"):
        find_images(tmp_path, task="rest")


@pytest.mark.parametrize("names", [("x/a.nii", "y/A.nii.gz"), ("atlas.nii",)])
def test_names_that_would_collide_are_refused(tmp_path, names):
    for name in names:
        save(paint(signals(0)), tmp_path / name)
    with pytest.raises(InputError, match="would both be written"):
        find_images(tmp_path)


def test_a_missing_or_empty_folder(tmp_path):
    with pytest.raises(InputError, match="is not a folder"):
        find_images(tmp_path / "absent")
    with pytest.raises(InputError, match="no 4-D NIfTI"):
        find_images(tmp_path)
