"""A study's record, ``studies/<study>.json``: its sentences, tables, verdicts and scores, and what they were made of.

The index, ``results.csv``, ``claims.csv`` and ``provenance.json`` are made from the records alone.
"""

import json
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pandas as pd

from atlasite.errors import InputError
from atlasite.io.outputs import OutputFolder
from atlasite.report.report import Report
from atlasite.runner.datasets import Dataset
from atlasite.runner.machine import commit, describe_machine
from atlasite.runner.results import Results

# A record of format 1 or 2 could merge several runs, and did not list its inputs. A run sets those aside.
FORMAT = 3

Record = dict[str, Any]


def read_record(path: Path) -> Record:
    """Return a study's record. One of an earlier format gets its latest run's provenance, and None for its inputs.

    Raises
    ------
    InputError
        If the file is damaged, or from a newer release.
    """
    try:
        record = json.loads(path.read_bytes())
        newer = record["format"] > FORMAT
        if record["format"] < 3:
            record |= {"provenance": record["runs"][record["run"]], "inputs": None, "answer": "", "opening": {}}
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged ({error}). Restore it, or delete it and run its notebook again.") from None
    if newer:
        raise InputError(f"{path} has format {record['format']}, from a newer atlasite. Upgrade atlasite.")
    return record


def read_records(folder: Path) -> dict[str, Record]:
    """Return the records in a dataset's output folder, by notebook."""
    return {path.stem: read_record(path) for path in sorted(folder.glob("studies/*.json"))}


def inputs_of(results: Results) -> set[str]:
    """Return what a study takes from the ledger: the keys of its fits, and the names of its summaries."""
    return {one.key for one in results.all_finished()} | {f"summary/{name}" for name in results.summary}


def parameters_of(dataset: Dataset) -> dict[str, Any]:
    """Return the parameters that differ from their defaults, as a record holds them."""
    return dataset.params.model_dump(mode="json", exclude_defaults=True)


def files_of(study: str, names: Iterable[str]) -> list[str]:
    """Return those of the paths in an output folder that are a study's: their file names start with its number."""
    return [name for name in names if Path(name).name.startswith(study[:3])]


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
        "parameters": parameters_of(dataset),
    }


def save_report(report: Report, folder: Path) -> None:
    """Replace a study's tables, figures and record, and delete its executed notebook, which shows the old ones.

    The caller holds the folder's lock, and has had ``earlier.make_room`` keep what cannot be made again.
    """
    results = report.results
    record: Record = {
        "format": FORMAT,
        "study": results.study,
        "title": report.title,
        "provenance": _provenance(results),
        "inputs": sorted(inputs_of(results)),
        "answer": report.main_answer(),
        "opening": report.opening,
        "sections": [{"title": section.title, "blocks": section.blocks} for section in report.sections.values()],
        "claims": report.claim_rows(),
        "rows": [
            {column: None if pd.isna(value) else value for column, value in row.items()} for row in results.rows()
        ],
    }
    files: dict[str, str | bytes] = {}
    for section in report.sections.values():
        files |= section.files
    files[f"studies/{results.study}.json"] = json.dumps(record, ensure_ascii=False) + "\n"
    output = OutputFolder(folder, "run")
    output.write(files)
    output.remove(set(files_of(results.study, output.names())) - {*files, f"notebooks/{results.study}.html"})
