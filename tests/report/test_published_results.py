"""The results that are committed under outputs/."""

import json
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest

from atlasite.cli import main
from atlasite.report.index import write_index
from atlasite.runner.ledger import read_entry
from runs import broken_links

pytestmark = pytest.mark.slow

OUTPUTS = Path(__file__).parents[2] / "outputs"
DATASETS = ["abide", "abide_ddnn", "neurocon"]
WITHOUT_LEDGER = {"cni": r"sub-[0-9]{3}", "ppmi": r"(control|patient|prodromal|swedd)[0-9]{4}"}
SCAN_ID = r"[A-Za-z0-9]_005[0-9]{4}|(control|patient)(0?32|5[01])[0-9]{3}"
LOCAL_PATH = r"(?<![\w/+])/(home|Users|root|tmp|work|opt|usr)/"
IGNORED = {"logs", "private", "earlier"}  # folders that a local run adds, and git ignores


def published(name):
    files = (path for path in (OUTPUTS / name).rglob("*") if path.is_file() and path.suffix != ".pdf")
    return [path for path in files if not IGNORED & set(path.relative_to(OUTPUTS).parts)]


def test_they_are_small():
    files = [path for name in [*DATASETS, *WITHOUT_LEDGER, "manual"] for path in published(name)]
    files += OUTPUTS.glob("*.html")
    assert 0 < sum(path.stat().st_size for path in files if "ledger" not in path.parts) < 25e6
    assert 0 < sum(path.stat().st_size for name in DATASETS for path in published(f"{name}/ledger")) < 55e6


@pytest.mark.parametrize("name", DATASETS)
def test_they_name_no_scan_and_no_local_path(name):
    """But for the ledger, whose ids are public."""
    files = [path for path in published(name) if not path.is_relative_to(OUTPUTS / name / "ledger")]
    texts = {path: path.read_text() for path in files if path.suffix != ".png"}
    assert texts
    assert not [path for path, text in texts.items() if re.search(f"{SCAN_ID}|{LOCAL_PATH}", text)]


@pytest.mark.parametrize("name", DATASETS)
def test_their_ledgers_are_whole_and_name_no_local_path(name):
    entries = [read_entry(path) for path in (OUTPUTS / name / "ledger").glob("*/*.npz")]
    assert entries
    assert not [entry.header["key"] for entry in entries if re.search(LOCAL_PATH, json.dumps(entry.header))]


@pytest.mark.parametrize("name", DATASETS)
def test_their_records_still_give_the_same_rows(name, tmp_path):
    shutil.copytree(OUTPUTS / name / "studies", tmp_path / "studies")
    write_index(tmp_path)
    committed = pd.read_csv(OUTPUTS / name / "results.csv")
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "results.csv")[committed.columns], committed)


@pytest.mark.parametrize("name", DATASETS)
def test_their_ledgers_alone_give_their_tables(name, tmp_path, in_process):
    """After adding records, rebuild the outputs."""
    numbers = [path.stem[:2] for path in (OUTPUTS / name).glob("studies/*.json")]
    assert main(["run", name, "--collect", "--only", ",".join(numbers)]) == 0
    committed, rebuilt = (
        {path.name: path.read_text() for path in folder.glob(f"{name}/tables/*.csv") if path.name[:2] in numbers}
        for folder in (OUTPUTS, tmp_path / "outputs")
    )
    assert committed
    assert rebuilt == committed


@pytest.mark.parametrize("name", ["abide", "neurocon"])
def test_the_set_of_atlases_called_the_worst_has_the_smallest_lead_in_their_tables(name):
    tables = [pd.read_csv(path) for path in (OUTPUTS / name / "tables").glob("03_*.csv") if "third" not in path.name]
    rivals = pd.concat(tables).query("Method in ['MGRL', 'MGT', 'METAFormer', 'LeeNet']").dropna(subset="Lead")
    worst = rivals.sort_values("Lead").iloc[-1]
    claims = pd.read_csv(OUTPUTS / name / "claims.csv").dropna(subset="note")
    claims = claims[claims["note"].str.contains("fares worst")]
    side = "behind" if worst["Lead"] > 0 else "ahead of"
    assert set(claims["ours"]) == {
        f"AIDFusion (authors' code) is {abs(worst['Lead']):.1f} points {side} {worst['Method']}"
    }
    assert claims["note"].str.contains(f"This is on {worst['Atlases']},", regex=False).all()


@pytest.mark.parametrize("name", [*DATASETS, *WITHOUT_LEDGER])
def test_they_carry_their_datas_credit_and_terms(name):
    assert {"Credit", "Terms"} <= set(re.findall(r"\*\*(\w+)\.\*\*", (OUTPUTS / name / "README.md").read_text()))


@pytest.mark.parametrize("name", [*DATASETS, *WITHOUT_LEDGER])
def test_their_links_work(name):
    assert (OUTPUTS / name / "notebooks/02_main_results.html").is_file()
    assert [link for link in broken_links(OUTPUTS / name) if not link.startswith("earlier")] == []


@pytest.mark.parametrize(("name", "scan_id"), WITHOUT_LEDGER.items())
def test_those_without_a_ledger_are_of_the_cohort_alone(name, scan_id):
    """Their terms allow no more. Git ignores the files of a local run that name scans."""
    local = {"ledger", "scores.csv"}
    files = [path for path in published(name) if not local & set(path.relative_to(OUTPUTS).parts)]
    texts = {path: path.read_text() for path in files if path.suffix != ".png"}
    assert texts
    assert not [path for path, text in texts.items() if re.search(f"{scan_id}|{LOCAL_PATH}", text)]


def test_a_claim_quotes_the_gap_of_the_published_table_that_makes_it(tmp_path, in_process):
    """Neurocon has the atlases of Table 10, and its rows stand beside that table's values."""
    assert main(["run", "neurocon", "--collect", "--only", "03"]) == 0
    claims = pd.read_csv(tmp_path / "outputs/neurocon/claims.csv", keep_default_na=False).set_index(["item", "claim"])
    best = "AIDFusion beats the other four methods on every set of atlases"  # METAFormer is its nearest rival
    assert claims.at[("Table 10", best), "published"] == f"{67.57 - 66.52:.1f} points ahead of it"
    assert claims.at[("Table 11", best), "published"] == f"{66.35 - 61.27:.1f} points ahead of it"
    assert claims.at[("Table 11", "MGRL does better with three atlases than with any two"), "published"] == ""
