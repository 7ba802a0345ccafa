from dataclasses import replace

import numpy as np
import pytest
import yaml

from atlasite import load_cohort
from atlasite.cli import main
from cohort_files import small_cohort, write_participants, write_plain, write_series

ATLAS = "aal116to6"


def test_the_report(tmp_path, capsys):
    truth = small_cohort(6)
    series = truth.scans.series(ATLAS)
    series[1][:, 0], series[4][:] = 0, series[0]
    (write_plain(tmp_path, truth) / ATLAS / "sub-04.tsv").unlink()
    assert main(["check", str(tmp_path)]) == 0
    report = " ".join(capsys.readouterr().out.split())
    assert "5 scans, 4 people, 2 sites, 2 classes" in report
    assert "control patient site1 2 2 site2 1 0 (total) 3 2 Only one class at site2" in report
    assert "has no scan file: sub-04" in report
    assert f"{ATLAS}: 1 scan (site1 1) most regions: sub-02 1" in report
    assert "sub-01 = sub-05" in report


def test_the_parameter_file_reloads_the_cohort_from_anywhere(tmp_path, monkeypatch):
    write_plain(tmp_path / "study", small_cohort(7, classes=("TD", "ASD"), atlases=[ATLAS, "ho48to4"]))
    monkeypatch.chdir(tmp_path)
    flags = ["--phenotype", "study/participants.tsv", "--atlases", "ho48to4", "--max-constant", "0"]
    assert main(["check", "study", "--write-params", "new/my study.yaml", *flags]) == 0
    parameters = yaml.safe_load((tmp_path / "new/my study.yaml").read_text())
    assert parameters == {
        "format": 1,
        "name": "my-study",
        "cohort": {
            "folder": str(tmp_path / "study"),
            "phenotype": str(tmp_path / "study/participants.tsv"),
            "max_constant": 0,
        },
        "atlases": ["ho48to4"],
        "positive_class": "ASD",
        "folds": 3,
    }
    monkeypatch.chdir(tmp_path / "new")
    assert len(load_cohort(**parameters["cohort"])) == 7


@pytest.mark.parametrize(
    ("classes", "positive"), [(("0", "1"), "1"), (("baseline", "postseason"), "postseason"), (("a", "b", "c"), None)]
)
@pytest.mark.slow
def test_the_positive_class(tmp_path, classes, positive):
    write_plain(tmp_path, small_cohort(33, classes=classes))
    assert main(["check", str(tmp_path), "--write-params", str(tmp_path / "p.yaml")]) == 0
    parameters = yaml.safe_load((tmp_path / "p.yaml").read_text())
    assert (parameters.get("positive_class"), parameters["folds"]) == (positive, 10)


def test_an_atlas_that_a_run_would_not_find_gets_no_parameter_file(tmp_path, capsys):
    truth = small_cohort(atlases=["ho48"])
    write_participants(tmp_path, truth)
    for scan, series in zip(truth.ids, truth.scans.series("ho48"), strict=True):
        write_series(tmp_path / "results" / f"ROISignals_{scan}.txt", series)
    command = ["check", str(tmp_path), "--atlases", "ho48", "--write-params", str(tmp_path / "p.yaml")]
    assert main(command) == 2
    assert "a folder named ho48" in capsys.readouterr().err
    (tmp_path / "results").rename(tmp_path / "ho48")
    assert main(command) == 0


def test_an_existing_file_is_kept(tmp_path, capsys):
    (path := write_plain(tmp_path, small_cohort()) / "p.yaml").write_text("mine")
    assert main(["check", str(tmp_path), "--write-params", str(path)]) == 2
    assert "exists already" in capsys.readouterr().err
    assert path.read_text() == "mine"


@pytest.mark.parametrize(("labels", "message"), [("aaaa", "every scan is 'a'"), ("aaab", "'b' has one person")])
def test_a_cohort_that_cannot_be_split_gets_no_parameter_file(tmp_path, capsys, labels, message):
    write_plain(tmp_path, replace(small_cohort(), labels=np.array(list(labels))))
    assert main(["check", str(tmp_path), "--write-params", str(tmp_path / "p.yaml")]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "p.yaml").exists()
