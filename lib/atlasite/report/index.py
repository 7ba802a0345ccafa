"""Merging the studies' records into ``results.csv``, ``claims.csv``, ``provenance.json`` and ``index.html``."""

import json
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from atlasite.io.outputs import OutputFolder
from atlasite.report.claims import CLAIM_COLUMNS, ClaimRow, claim_row, count_verdicts, folded
from atlasite.report.html import render_page
from atlasite.report.published import claims
from atlasite.report.records import FORMAT, Record, read_records
from atlasite.report.tables import to_csv
from atlasite.report.verdicts import WIDEST_INTERVAL, Finding
from atlasite.runner.fits import TOY_DATA
from atlasite.runner.results import COLUMNS, Tally

OWN_STUDY = "12_your_study"
TOY_ATLASES = "+".join(TOY_DATA)


def _claim_rows(records: list[Record], absent: str) -> dict[str, ClaimRow]:
    recorded = {name: row for record in records for name, row in record["claims"].items()}
    return {
        name: recorded[name]
        if name in recorded
        else claim_row(claim, Finding("not run", note=absent or f"Notebook {claim.study[:2]} has not been run."))
        for name, claim in claims().items()
    }


def _provenance(records: list[Record]) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "studies": {record["study"]: list(record["runs"]) for record in records},
        "runs": {name: run for record in records for name, run in record["runs"].items()},
    }


def _rows(records: list[Record]) -> pd.DataFrame:
    rows = [
        row | {"synthetic": record["runs"][row["run"]]["synthetic"] or row["atlases"] == TOY_ATLASES}
        for record in records
        for row in record["rows"]
    ]
    return pd.DataFrame(rows, columns=[*COLUMNS, "synthetic"])


def _last_run(folder: Path) -> dict[str, Any]:
    """What ``run.json`` holds. Nothing rests on it, so a damaged one counts as absent."""
    with suppress(FileNotFoundError, ValueError, KeyError, TypeError, RecursionError):
        last = json.loads((folder / "run.json").read_bytes())
        return last | {"kept": dict(last["kept"])}
    return {"kept": {}}


def write_tally(folder: Path, tally: Tally, kept: dict[str, int]) -> None:
    """For the index. ``kept`` has, for each study that the run looked at, the fits for want of which it was kept."""
    kept = {study: count for study, count in (_last_run(folder)["kept"] | kept).items() if count}
    OutputFolder(folder, "run").write({"run.json": json.dumps({"format": FORMAT, **vars(tally), "kept": kept}) + "\n"})


def write_index(folder: Path, absent: str = "", of_a_paper: bool = False) -> None:
    """``absent`` says why the dataset could not be run, if it could not. The caller holds the folder's lock.

    A paper's cohort, which its records also tell, opens with the claims. Any other opens with its own study, and ends
    with those claims that it could test.
    """
    records = read_records(folder)
    claim_rows = folded(_claim_rows(records, absent))
    files = {
        "results.csv": to_csv(_rows(records)),
        "claims.csv": to_csv(pd.DataFrame(claim_rows.values(), columns=CLAIM_COLUMNS)),
        "provenance.json": json.dumps(_provenance(records), indent=1, ensure_ascii=False) + "\n",
    }

    latest = [record["runs"][record["run"]] for record in records]
    if not (of_a_paper := of_a_paper or any("paper_cohort" in run["parameters"] for run in latest)):
        claim_rows = {name: row for name, row in claim_rows.items() if row["verdict"] != "not run"}
    papers: dict[str, Any] = defaultdict(lambda: defaultdict(list))
    for row in claim_rows.values():
        papers[row["paper"]][row["item"], row["study"]].append(row)
    page = render_page(
        "index.html",
        of_a_paper=of_a_paper,
        name=folder.name,
        summary=" ".join(dict.fromkeys(f"{run['cohort']['summary']}." for run in latest)),
        synthetic=any(run["synthetic"] for run in latest),
        absent="" if records else absent,
        counts=count_verdicts(claim_rows),
        widest=WIDEST_INTERVAL,
        last_run=_last_run(folder),
        papers=papers,
        studies=sorted(records, key=lambda record: of_a_paper or record["study"] != OWN_STUDY),
        notebooks=[path.stem for path in folder.glob("notebooks/*.ipynb")],
    )
    OutputFolder(folder, "run").write(files | {"index.html": page})
