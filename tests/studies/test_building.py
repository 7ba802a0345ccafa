"""Runs on outputs that are there already. format1.zip is what atlasite 0.1.0 wrote for a tiny synthetic cohort."""

import shutil
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from atlasite import pipeline
from atlasite.cli import main
from atlasite.cli.run import seconds
from atlasite.io.store import read_cohort, write_cohort
from atlasite.runner import ledger
from runs import recorded

TINY = ["run", "tiny.yaml", "--device", "cpu", "--jobs", "1"]


@pytest.fixture(autouse=True)
def released(tmp_path, in_process):
    """The release's outputs in the working folder."""
    shutil.unpack_archive(Path(__file__).parents[1] / "runner/format1.zip", tmp_path)


def tables(folder="outputs/tiny"):
    return {path.name: path.read_text() for path in Path(folder).glob("tables/*.csv")}


def rows(folder="outputs/tiny"):
    return pd.read_csv(f"{folder}/results.csv")


def test_a_releases_rows_stay_and_its_unchanged_fits_are_taken_over(capsys):
    before, old_rows = tables(), rows()
    assert main([*TINY, "--only", "03,04", "--collect"]) == 0
    assert tables() == before
    pd.testing.assert_frame_equal(rows().drop(columns="synthetic"), old_rows)
    taken = {entry.header["fit"]["method"] for entry in ledger.Ledger(Path("outputs/tiny/ledger")).entries("records")}
    assert taken == {"majority", "logistic", "confounds", "malrr", "mgrl"}
    assert "6 fits taken from the ledger, 0 computed" in capsys.readouterr().out


@pytest.fixture
def cached(monkeypatch):
    """The archive has the prepared cohort, and not its files."""
    monkeypatch.setattr(pipeline.Run, "allows_cached", True)


def test_a_fit_for_one_notebook_reaches_the_others(cached, capsys):
    assert main([*TINY, "--only", "03,04", "--set", "methods=[aidfusion]"]) == 0
    assert "6 fits taken from the ledger, 2 computed" in capsys.readouterr().out
    assert "Not rebuilt" not in Path("outputs/tiny/index.html").read_text()

    assert main([*TINY, "--only", "02", "--set", "methods=[mgt]"]) == 0
    assert set(rows().query("method == 'mgt'")["study"]) == {"02_main_results", "03_more_atlases"}


def test_a_published_ledger_rebuilds_its_tables_without_the_data(tmp_path, monkeypatch, capsys):
    assert main([*TINY, "--only", "01,02", "--collect"]) == 0
    Path("outputs/tiny/notebooks/04_resolution.ipynb").touch()
    shutil.rmtree("outputs/.cache")
    monkeypatch.setattr(ledger, "BUNDLED", tmp_path)
    monkeypatch.setattr(ledger, "PUBLIC", ("tiny",))
    files = {path: path.stat().st_mtime_ns for path in Path("outputs").rglob("*")}

    assert main([*TINY, "--only", "01,02,04", "--collect", "--output-dir", "mine"]) == 0
    assert tables("mine/tiny") == {name: text for name, text in tables().items() if not name.startswith("03")}
    assert {"01_sites.csv", "02_fusion.csv", "04_resolution.csv"} <= tables("mine/tiny").keys()
    assert "04_resolution is kept as it was" in capsys.readouterr().out
    assert "a rebuild, not a refit" in Path("mine/tiny/index.html").read_text()
    assert files == {path: path.stat().st_mtime_ns for path in Path("outputs").rglob("*")}


def test_two_cohorts_of_one_name_are_neither_mixed_nor_lost(cached):
    [prepared] = Path("outputs/.cache/cohorts").iterdir()
    whole, before = read_cohort(prepared), tables()
    run = [*TINY, "--only", "03", "--set", "methods=[]"]
    write_cohort(whole[:20], prepared)
    assert main(run) == 0
    assert set(rows().groupby("method")["n_test"].sum()) == {20}
    smaller, fits = tables(), recorded(Path("outputs"), "tiny")

    write_cohort(whole, prepared)
    assert main([*run, "--collect"]) == 0
    assert tables() == before
    assert smaller in [tables(folder) for folder in Path("outputs/tiny/earlier").iterdir()]
    assert fits.items() <= recorded(Path("outputs"), "tiny").items()


def test_only_the_chosen_notebooks_must_suit_the_cohort(capsys):
    assert main([*TINY, "--set", "folds=20", "--dry-run", "--only", "01"]) == 0
    assert main([*TINY, "--set", "folds=20", "--dry-run", "--only", "02"]) == 2
    assert "20" in capsys.readouterr().err


def test_a_users_table_is_not_written_over(capsys):
    (table := Path("tiny/results.csv")).parent.mkdir()
    table.write_text("id,group")
    assert main([*TINY, "--output-dir", "."]) == 2
    assert (table.read_text(), "never written over" in capsys.readouterr().err) == ("id,group", True)


def test_with_no_data_the_published_datasets_are_rebuilt_before_the_demo(monkeypatch):
    monkeypatch.setattr(ledger.Ledger, "entries", lambda self, kind: ["a cohort"])
    run = pipeline.Run([], Path("data"), Path("outputs"), [], ["folds=3"], None, "all")
    assert pipeline._stages(run) == [
        replace(run, datasets=["abide", "abide_ddnn", "neurocon"], overrides=(), stage="collect"),
        replace(run, datasets=["demo"]),
    ]


@pytest.mark.parametrize(("text", "value"), [("90m", 5400), ("1.5H", 5400), ("1h 30min", 5400), ("45 s", 45)])
def test_a_budget_as_people_type_it(text, value):
    assert seconds(text) == value
