"""Runs on outputs that are there already. format1.zip is what atlasite 0.1.0 wrote for a tiny synthetic cohort."""

import shutil
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from atlasite import pipeline
from atlasite.cli import main
from atlasite.cli.run import seconds
from atlasite.files import BUNDLED
from atlasite.io.store import read_cohort, write_cohort
from atlasite.runner import ledger
from runs import recorded

pytestmark = pytest.mark.slow

TINY = ["run", "tiny.yaml", "--device", "cpu", "--jobs", "1"]


@pytest.fixture(autouse=True)
def released(tmp_path, in_process):
    """The release's outputs in the working folder."""
    shutil.unpack_archive(Path(__file__).parents[1] / "runner/format1.zip", tmp_path)


def tables(folder="outputs/tiny"):
    return {path.name: path.read_text() for path in Path(folder).glob("tables/*.csv")}


def rows(folder="outputs/tiny"):
    return pd.read_csv(f"{folder}/results.csv")


def files(folder):
    """All but the ledger, and the list of files, which a copy has anew."""
    paths = (path for path in Path(folder).rglob("[!.]*") if path.is_file())
    found = {path.relative_to(folder): path for path in paths}
    return {name: path.read_bytes() for name, path in found.items() if not {"ledger", "earlier"} & set(name.parts)}


def test_a_releases_outputs_are_set_aside_whole_and_its_unchanged_fits_are_taken_over(capsys):
    before = files("outputs/tiny")
    assert main([*TINY, "--only", "03,04", "--collect"]) == 0
    [aside] = Path("outputs/tiny/earlier").iterdir()
    assert files(aside) == before
    assert {"03_more_atlases", "04_resolution"} <= set(rows()["study"]) and "aidfusion" not in set(rows()["method"])
    taken = {entry.header["fit"]["method"] for entry in ledger.Ledger(Path("outputs/tiny/ledger")).entries("records")}
    assert taken == {"majority", "logistic"}
    assert "4 fits taken from the ledger, 0 computed" in capsys.readouterr().out


def test_no_cached_fit_passes_for_one_without_the_global_signal():
    assert main([*TINY, "--only", "02", "--collect", "--set", "global_signal_rows=true"]) == 0
    planned = pd.read_csv("outputs/tiny/tables/02_fusion.csv")["Method"]
    assert planned.str.contains("global signal").any()
    assert set(rows().query("method == 'logistic'")["variant"]) == {"default"}


@pytest.fixture
def cached(monkeypatch):
    """The archive has the prepared cohort, and not its files."""
    monkeypatch.setattr(pipeline.Run, "allows_cached", True)


def test_a_fit_for_one_notebook_reaches_the_others(cached, capsys):
    assert main([*TINY, "--only", "03,04", "--set", "methods=[aidfusion]"]) == 0
    assert "4 fits taken from the ledger, 4 computed" in capsys.readouterr().out

    assert main([*TINY, "--only", "02", "--set", "methods=[mgt]"]) == 0
    assert set(rows().query("method == 'mgt'")["study"]) == {"02_main_results", "03_more_atlases"}
    assert len(list(Path("outputs/tiny/earlier").iterdir())) == 1


def test_the_outputs_depend_on_the_ledger_and_the_parameters_alone(cached):
    run = [*TINY, "--only", "03", "--set", "methods=[]"]
    assert (main([*run, "--set", "folds=3"]), main(run), main([*run, "--collect"])) == (0, 0, 0)
    for part in ("tiny/ledger", ".cache"):
        shutil.copytree(f"outputs/{part}", f"fresh/{part}")
    studies = ",".join(path.stem for path in Path("outputs/tiny/studies").iterdir())
    for output in ("outputs", "fresh"):
        assert main([*run, "--only", studies, "--collect", "--output-dir", output]) == 0
    assert files("fresh/tiny") == files("outputs/tiny")
    assert any(rows(aside)["fold"].max() == 2 for aside in Path("outputs/tiny/earlier").iterdir())


def test_outputs_without_a_ledger_or_data_are_left_as_they_are():
    shutil.copytree(BUNDLED / "outputs/cni", "outputs/cni", ignore=shutil.ignore_patterns("ledger", "earlier"))
    before = files("outputs/cni")
    assert main(["run", "cni"]) == 0
    assert files("outputs/cni") == before


def test_a_published_ledger_rebuilds_its_tables_without_the_data(tmp_path, monkeypatch):
    assert main([*TINY, "--only", "01,02", "--collect"]) == 0
    shutil.rmtree("outputs/.cache")
    monkeypatch.setattr(ledger, "BUNDLED", tmp_path)
    monkeypatch.setattr(ledger, "PUBLIC", ("tiny",))
    times = {path: path.stat().st_mtime_ns for path in Path("outputs").rglob("*")}

    assert main([*TINY, "--only", "01,02,04", "--collect", "--output-dir", "mine"]) == 0
    assert tables("mine/tiny") == {name: text for name, text in tables().items() if not name.startswith("03")}
    assert {"01_sites.csv", "02_fusion.csv", "04_resolution.csv"} <= tables("mine/tiny").keys()
    assert "a rebuild, not a refit" in Path("mine/tiny/index.html").read_text()
    assert times == {path: path.stat().st_mtime_ns for path in Path("outputs").rglob("*")}


def test_two_cohorts_of_one_name_are_neither_mixed_nor_lost(cached):
    [prepared] = Path("outputs/.cache/cohorts").iterdir()
    whole, run = read_cohort(prepared), [*TINY, "--only", "03", "--set", "methods=[]"]
    assert main(run) == 0
    before = tables()
    write_cohort(whole[:20], prepared)
    assert main(run) == 0
    assert set(rows().groupby(["study", "method"])["n_test"].sum()) == {20}
    smaller, fits = tables(), recorded(Path("outputs"), "tiny")

    write_cohort(whole, prepared)
    assert main([*run, "--collect"]) == 0
    assert tables() and tables().items() <= before.items()
    assert all(one in map(tables, Path("outputs/tiny/earlier").iterdir()) for one in (before, smaller))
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
    assert pipeline._choose_datasets(run) == [
        replace(run, datasets=["abide", "abide_ddnn", "neurocon"], overrides=(), stage="collect"),
        replace(run, datasets=["demo"]),
    ]


@pytest.mark.parametrize(("text", "value"), [("90m", 5400), ("1.5H", 5400), ("1h 30min", 5400), ("45 s", 45)])
def test_a_budget_as_people_type_it(text, value):
    assert seconds(text) == value


def test_collect_adds_a_notebook_only_if_the_ledger_has_fits_that_the_folder_does_not_show(cached, monkeypatch):
    run, asked = [*TINY, "--set", "methods=[]", "--output-dir", "mine"], []
    shutil.copytree("outputs/.cache/cohorts", "mine/.cache/cohorts")
    assert main([*run, "--only", "04"]) == 0
    monkeypatch.setattr(pipeline, "collect", lambda workspace, names, *_: (asked.append(names), {}))
    assert (main([*run, "--collect"]), main([*run, "--only", "11", "--fits-only"]), main([*run, "--collect"])) == (
        0,
        0,
        0,
    )
    assert asked[0] == ["04_resolution"] and "11_beyond_the_papers" in asked[1]
