"""The files that span a dataset's studies: ``index.html``, ``results.csv``, ``claims.csv`` and ``provenance.json``."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from atlasite.io.outputs import OutputFolder
from atlasite.report.across import baselines_sentence
from atlasite.report.claims import CLAIM_COLUMNS, ClaimRow, by_item, count_verdicts, folded, untested_row
from atlasite.report.contents import blocks_of, builtin, example_of, papers
from atlasite.report.evaluations import link_evaluations
from atlasite.report.html import render_page
from atlasite.report.pages import Heading, write_pages
from atlasite.report.published import claims, fact
from atlasite.report.records import Record, read_records
from atlasite.report.report import OURS
from atlasite.report.tables import to_csv
from atlasite.runner.datasets import digest_of
from atlasite.runner.fits import TOY_DATA
from atlasite.runner.results import COLUMNS, Tally

PROVENANCE_FORMAT = 1
RUN_FORMAT = 2  # format 1 also listed the notebooks that a run had kept as they were
OWN_STUDY = "12_your_study"


def _claim_rows(records: Mapping[str, Record], absent: str) -> dict[str, ClaimRow]:
    recorded = {name: row for record in records.values() for name, row in record["claims"].items()}
    return {name: recorded.get(name) or untested_row(claim, absent) for name, claim in claims().items()}


def _provenance(records: Mapping[str, Record]) -> dict[str, Any]:
    runs = {study: digest_of(record["provenance"])[:8] for study, record in records.items()}
    return {
        "format": PROVENANCE_FORMAT,
        "studies": {study: [run] for study, run in runs.items()},
        "runs": {run: records[study]["provenance"] for study, run in runs.items()},
    }


def _scores(records: Mapping[str, Record]) -> pd.DataFrame:
    rows = [
        row | {"synthetic": record["provenance"]["synthetic"] or row["atlases"] == "+".join(TOY_DATA)}
        for record in records.values()
        for row in record["rows"]
    ]
    return pd.DataFrame(rows, columns=[*COLUMNS, "synthetic"])


def _paper(name: str, claim_rows: Mapping[str, ClaimRow], opening: Mapping[str, Any]) -> dict[str, Any]:
    """Return what the index shows of one paper: its method, its main result, and its claims by table or figure."""
    own = {claim: row for claim, row in claim_rows.items() if row["paper"] == name}
    found = {"name": name, "page": papers()[name]["page"], "counts": count_verdicts(own), "items": by_item(name, own)}
    return found | fact("papers")[name] | opening.get(name, {})


def _last_run(folder: Path) -> dict[str, int] | None:
    """Return what ``run.json`` says of the last run's fits, if there is such a file."""
    is_own = "run.json" in OutputFolder(folder, "run").own()
    return json.loads((folder / "run.json").read_bytes()) if is_own else None


def write_index(
    folder: Path, notebooks: Sequence[str] = (), run: Tally | None = None, absent: str = "", of_a_paper: bool = False
) -> None:
    """Write the index, each notebook's page and the tables that span all studies, from the studies' records.

    Parameters
    ----------
    folder
        A dataset's output folder. The caller holds its lock.
    notebooks
        The notebooks that the index lists, besides those with a record.
    run
        Where this run's fits came from, for ``run.json``. Without it, that file stays as it is.
    absent
        Why the dataset could not be run, if it could not.
    of_a_paper
        Whether the cohort is a paper's, which its records also tell. Any other cohort's index opens with its own
        study, and leaves out the claims that it could not test.
    """
    records = read_records(folder)
    headings = {name: Heading.read(name) for name in sorted({*notebooks, *records})}
    with_pages = write_pages(folder, list(headings.values()), records)
    every_claim = _claim_rows(records, absent)
    claim_rows = folded(every_claim)
    files = {
        "results.csv": to_csv(_scores(records)),
        "claims.csv": to_csv(pd.DataFrame(claim_rows.values(), columns=CLAIM_COLUMNS)),
        "provenance.json": json.dumps(_provenance(records), indent=1, ensure_ascii=False) + "\n",
    }
    if run:
        files["run.json"] = json.dumps({"format": RUN_FORMAT, **vars(run)}) + "\n"

    origins = [record["provenance"] for record in records.values()]
    if not (of_a_paper := of_a_paper or any("paper_cohort" in origin["parameters"] for origin in origins)):
        claim_rows = {name: row for name, row in claim_rows.items() if row["verdict"] != "not run"}
    opening = {name: part for record in records.values() for name, part in record["opening"].items()}
    files["index.html"] = render_page(
        "index.html",
        home="../",
        name=folder.name,
        dataset=folder.name,
        about=builtin().get(folder.name, {}).get("about"),
        baselines=baselines_sentence({name: row | {"dataset": folder.name} for name, row in every_claim.items()}),
        of_a_paper=of_a_paper,
        summary=" ".join(dict.fromkeys(f"{origin['cohort']['summary']}." for origin in origins)),
        synthetic=any(origin["synthetic"] for origin in origins),
        absent=absent,
        own_study=records.get(OWN_STUDY),
        papers=[_paper(name, claim_rows, opening) for name in fact("papers")],
        advice=opening.get("advice"),
        figure=opening.get("figure"),
        notebooks=headings,
        with_pages=with_pages,
        examples={name: example_of(folder.parent, name) for name in headings if name not in with_pages},
        texts=[block["stem"] for block in blocks_of(records.get(OWN_STUDY)) if block.get("suffixes") == ["txt"]],
        evaluations=link_evaluations(folder),
        answers={study: record["answer"] for study, record in records.items()},
        ours=OURS,
        run=vars(run) if run else _last_run(folder),
    )
    OutputFolder(folder, "run").write(files)
