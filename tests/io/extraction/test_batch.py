import errno
import shutil
import subprocess
import sys

import numpy as np
import pytest
from filelock import FileLock

import atlasite
from atlasite.io.extraction import records
from generated_images import LABELS, fmriprep_run, paint, save, signals

RUNS = ["sub-01_ses-1_task-rest", "sub-01_ses-2_task-rest", "sub-02_ses-1_task-rest"]


@pytest.fixture
def study(study):
    for seed, run in enumerate(RUNS):
        fmriprep_run(study.images, run, seed=seed)
    return study


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.glob("*/*")}


def test_the_output_loads_as_a_cohort(study):
    assert study.extract() == 0
    (study.output / "participants.tsv").write_text("participant_id\tgroup\nsub-01\tpatient\nsub-02\tcontrol\n")
    assert (study.output / "slabs/.gitignore").read_text() == "*\n"
    cohort = atlasite.load_cohort(study.output)
    assert cohort.labels.tolist() == ["patient", "patient", "control"]
    assert cohort.persons[0] == cohort.persons[1] != cohort.persons[2]
    assert cohort.scans.atlas("slabs").centroids[:, 0].tolist() == [-12, -4, 4, 12]
    np.testing.assert_allclose(cohort.scans.connectivity("slabs")[2], study.read("sub-02_ses-1").corr(), atol=1e-5)


@pytest.mark.slow
def test_two_jobs_write_what_one_does(study):
    assert study.extract() == 0
    serial = contents(study.output)
    shutil.rmtree(study.output)
    subprocess.run([sys.executable, "-m", "atlasite", *study.arguments("--jobs", 2)], check=True)
    assert contents(study.output) == serial


@pytest.mark.parametrize("writes", [2, 3])
@pytest.mark.slow
def test_a_run_stopped_by_a_full_disk_resumes_to_the_same_output(study, monkeypatch, capsys, writes):
    assert study.extract() == 0
    unbroken = contents(study.output)
    shutil.rmtree(study.output)
    room, write_text = iter(range(writes)), records.write_text

    def write_while_there_is_room(path, text):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")
        write_text(path, text)

    with monkeypatch.context() as patch:
        patch.setattr(records, "write_text", write_while_there_is_room)
        assert study.extract() == 2
    assert study.extract() == 0
    assert "2 extracted, 1 already there" in capsys.readouterr().out
    assert contents(study.output) == unbroken


def test_moved_images_and_a_further_atlas_redo_nothing(study):
    assert study.extract() == 0
    files = {path: path.stat().st_ino for path in study.output.glob("*/*")}
    study.images = shutil.copytree(study.images, study.root / "copy", copy_function=shutil.copy)
    assert study.extract("--atlas", save(1 + (LABELS > 10), study.root / "halves.nii")) == 0
    assert {path: path.stat().st_ino for path in files} == files
    assert study.scans("halves") == study.scans()


def test_changed_settings_never_mix_with_old_output(study, capsys):
    assert study.extract() == 0
    before = contents(study.output)
    assert study.extract("--confounds", "csf") == 2
    assert study.extract("--confounds", "none", atlas=save(LABELS, study.root / "other.nii")) == 2
    assert capsys.readouterr().err.count("other settings (confounds") == 2
    save(LABELS[::-1], study.atlas)
    assert study.extract() == 2
    assert "other settings (volume" in capsys.readouterr().err
    assert contents(study.output) == before


def test_settings_that_made_nothing_can_be_corrected(study):
    assert study.extract("--confounds", "cfs") == 1
    assert study.extract("--confounds", "csf") == 0


def test_another_image_of_the_same_name_replaces_nothing(study, capsys):
    assert study.extract() == 0
    before = contents(study.output)
    fmriprep_run(study.images, RUNS[0], seed=9)
    assert study.extract() == 1
    assert "was made from other files" in capsys.readouterr().err
    assert contents(study.output) == before
    (study.output / "slabs/sub-01_ses-1.tsv").unlink()
    assert study.extract() == 0
    assert contents(study.output) != before


def test_series_from_elsewhere_are_not_adopted(study, capsys):
    (study.output / "slabs").mkdir(parents=True)
    (study.output / "slabs/mine.tsv").write_text("1\t2\n")
    assert study.extract() == 2
    assert "no record of how" in capsys.readouterr().err


def test_a_hand_made_table_of_regions_is_not_replaced(study, capsys):
    (table := study.output / "slabs/atlas.tsv").parent.mkdir(parents=True)
    table.write_text("label\tname\n3\tmine\n")
    assert (study.extract(), table.read_text()) == (2, "label\tname\n3\tmine\n")
    assert "never written over" in capsys.readouterr().err


def test_one_extraction_at_a_time(study, capsys):
    study.output.mkdir()
    with FileLock(study.output / ".extract.lock"):
        assert study.extract() == 2
    assert "Another extraction" in capsys.readouterr().err


def test_flags_that_make_no_sense(study, capsys):
    assert study.extract("--jobs", 0) == 2
    assert study.extract("--atlas", study.atlas) == 2
    study.images = save(paint(signals(0)), study.root / "plain/a.nii").parent
    assert study.extract("--confounds", "csf") == 2
    errors = capsys.readouterr().err
    assert "--jobs is 0" in errors and "have one name" in errors and "these images have none" in errors
