"""A study's record, ``studies/<study>.json``: all that the index and the merged tables need from it.

Saving a report keeps whatever an earlier run recorded and this one did not recompute, with that run's provenance.
"""

import json
from collections import defaultdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pandas as pd

from atlasite.errors import InputError
from atlasite.io.outputs import OutputFolder
from atlasite.report.report import Report
from atlasite.report.tables import as_text
from atlasite.runner.datasets import digest_of
from atlasite.runner.machine import commit, describe_machine
from atlasite.runner.results import IDENTITY, Results

FORMAT = 1  # of provenance.json and run.json
# Of a study's record. The claims of format 1 have no `kind` and no `p_value`, and are read as they stand.
RECORD_FORMAT = 2
KEPT = "Kept from earlier runs"

Record = dict[str, Any]


def record_file(folder: Path, study: str) -> Path:
    return folder / "studies" / f"{study}.json"


def read_record(path: Path) -> Record:
    try:
        record = json.loads(path.read_bytes())
        newer = record["format"] > RECORD_FORMAT
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged ({error}). Restore it, or delete it and run its notebook again.") from None
    if newer:
        raise InputError(f"{path} has format {record['format']}, from a newer atlasite. Upgrade atlasite.")
    return record


def read_records(folder: Path) -> list[Record]:
    return [read_record(path) for path in sorted(folder.glob("studies/*.json"))]


def _provenance(results: Results) -> dict[str, Any]:
    dataset = results.dataset
    machines = {json.dumps(one.outcome.machine) for one in results.all_finished()}
    return {
        "date": datetime.now(UTC).date().isoformat(),
        "commit": commit(),
        "versions_and_hardware": describe_machine("cpu"),
        "fitted_on": [json.loads(machine) for machine in sorted(machines)],
        "cohort": {"hash": dataset.digest, "summary": dataset.cohort.summary},
        "synthetic": dataset.cohort.synthetic,
        "parameters": dataset.params.model_dump(mode="json", exclude_defaults=True),
    }


def _kept_rows(old: Record, results: Results, rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Old rows of experiments that this run has no result for, and folds that are still current but not recorded."""

    def identity(row: dict[str, Any]) -> tuple[str, ...]:
        return tuple(row[column] for column in IDENTITY)

    current = {
        identity(results.identify(experiment)): set(keys.values()) for experiment, keys in results.planned.items()
    }
    computed = defaultdict(set)
    for row in rows:
        computed[identity(row)].add(row["key"])
    return [
        row
        for row in old["rows"]
        if identity(row) not in computed or row["key"] in current[identity(row)] - computed[identity(row)]
    ]


def _kept_table(rows: list[dict[str, Any]], runs: dict[str, Any]) -> dict[str, Any]:
    table = pd.DataFrame(rows).assign(date=[runs[row["run"]]["date"] for row in rows])
    table = table.assign(correct=100 * table["accuracy"] * table["n_test"])
    sums = table.groupby([*IDENTITY[1:], "date"]).agg(
        folds=("fold", "size"), n=("n_test", "sum"), hits=("correct", "sum")
    )
    summary = sums[["folds"]].assign(**{"accuracy (%)": sums["hits"] / sums["n"]}).reset_index()
    note = "These rows are from other parameters or an earlier release. See provenance.json."
    return {"kind": "table", "title": "Earlier rows of results.csv", "cells": as_text(summary), "note": note}


def _with_files(record: Record) -> dict[str, dict[str, Any]]:
    return {block["stem"]: block for section in record["sections"] for block in section["blocks"] if "stem" in block}


def files_of(record: Record) -> list[str]:
    """Its tables and figures, as paths in the output folder."""
    return [f"{stem}.{suffix}" for stem, block in _with_files(record).items() for suffix in block["suffixes"]]


def _keep_earlier(record: Record, old: Record, results: Results) -> None:
    """Add to ``record`` the rows of ``old`` that it lacks and, if there are any, the verdicts and figures too."""
    if not (rows := _kept_rows(old, results, record["rows"])):
        return
    record["rows"] += rows
    for name, claim in old["claims"].items():
        if name in record["claims"] and record["claims"][name]["verdict"] == "not run" != claim["verdict"]:
            record["claims"][name] = claim
    used = {row["run"] for row in (*rows, *record["claims"].values())}
    record["runs"] = {name: run for name, run in old["runs"].items() if name in used} | record["runs"]
    blocks = [block for stem, block in _with_files(old).items() if stem not in _with_files(record)]
    record["sections"].append({"title": KEPT, "blocks": [_kept_table(rows, record["runs"]), *blocks]})


def save_report(report: Report, folder: Path) -> None:
    """Write a study's tables, figures and record. The caller holds the folder's lock."""
    results, provenance = report.results, _provenance(report.results)
    run = digest_of(provenance)[:8]
    record: Record = {
        "format": RECORD_FORMAT,
        "study": results.study,
        "title": report.title,
        "run": run,
        "runs": {run: provenance},
        "sections": [{"title": section.title, "blocks": section.blocks} for section in report.sections.values()],
        "claims": {name: row | {"run": run} for name, row in report.claim_rows().items()},
        "rows": [
            {column: None if pd.isna(value) else value for column, value in row.items()} | {"run": run}
            for row in results.rows()
        ],
    }
    path = record_file(folder, results.study)
    earlier = []
    if path.exists():
        old = read_record(path)
        earlier = files_of(old)
        _keep_earlier(record, old, results)

    files = {name: content for section in report.sections.values() for name, content in section.files.items()}
    output = OutputFolder(folder, "run")
    output.write({**files, f"studies/{path.name}": json.dumps(record, ensure_ascii=False) + "\n"})
    output.remove(set(earlier) - set(files_of(record)))
