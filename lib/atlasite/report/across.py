"""The replication across datasets: which dataset decides each claim, and the answer that follows."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from atlasite.report.claims import ClaimRow, untested_row
from atlasite.report.contents import builtin, papers, title_of
from atlasite.report.published import Claim, claims, number
from atlasite.report.records import Record
from atlasite.report.verdicts import CONTRARY

MAIN_STUDY = "02_main_results"
_INTERVAL = re.compile(r"([\d.]+) to ([\d.]+)")


@dataclass(frozen=True)
class Outputs:
    """A dataset's name and its studies' records, by notebook."""

    name: str
    records: Mapping[str, Record]

    @property
    def origin(self) -> dict[str, Any]:
        """The provenance of the records. They are all of one cohort."""
        return next(iter(self.records.values()))["provenance"]

    @property
    def opening(self) -> dict[str, Any]:
        """What the studies add to the first screen of the dataset's index."""
        return {name: part for record in self.records.values() for name, part in record["opening"].items()}

    def row(self, claim: str) -> ClaimRow | None:
        """Return the row that the dataset's records give a claim, with the ``dataset``, if its notebook has run."""
        row = self.records.get(claims()[claim].study, {}).get("claims", {}).get(claim)
        return row and row | {"dataset": self.name}


def by_likeness(datasets: Iterable[Outputs], claim: Claim) -> list[Outputs]:
    """Return the datasets in the order of how well they test a claim. Their results play no part in that order."""
    order = papers()[claim.paper]["datasets"]

    def distance(one: Outputs) -> tuple[bool, bool, int]:
        is_substitute = one.origin["parameters"].get("paper_cohort") not in claim.cohorts and bool(claim.cohorts)
        return one.origin["synthetic"], is_substitute, order.index(one.name) if one.name in order else len(order)

    return sorted(datasets, key=distance)


def best_rows(datasets: Iterable[Outputs]) -> dict[str, ClaimRow]:
    """Return every claim's row from the best dataset that has tested it, or else with the reason that none has."""
    found, datasets = {}, list(datasets)
    for name, claim in claims().items():
        rows = [row for one in by_likeness(datasets, claim) if (row := one.row(name))]
        rows.append(untested_row(claim))
        found[name] = next((row for row in rows if row["verdict"] != "not run"), rows[0] | {"dataset": None})
    return found


def accuracies(rows: Mapping[str, ClaimRow]) -> dict[str, ClaimRow]:
    """Return the tested accuracies of the papers' main tables, with the numbers ``target, value, low, high``."""
    found = {}
    for name, row in rows.items():
        claim, interval = claims()[name], _INTERVAL.fullmatch(row["interval"])
        if claim.study == MAIN_STUDY and claim.published and row["verdict"] != "not run" and interval:
            ends = {"low": float(interval[1]), "high": float(interval[2])}
            found[name] = row | {"target": claim.value, "value": number(row["ours"]), **ends}
    return found


def baselines_sentence(rows: Mapping[str, ClaimRow]) -> str:
    """Return how many of AIDFusion's published baselines hold on its authors' own data. Empty if none was tested."""
    tested = [
        row
        for name, row in accuracies(rows).items()
        if claims()[name].table and builtin().get(row["dataset"], {}).get("authors")
    ]
    if not tested:
        return ""
    inside = sum(row["low"] <= row["target"] <= row["high"] for row in tested)
    cohorts = " and ".join(dict.fromkeys(title_of(row["dataset"]).split(",")[0] for row in tested))
    share = f"all {inside}" if inside == len(tested) > 1 else f"{inside} of the {len(tested)}"
    verdicts = ", ".join(f"{count} {name}" for name, count in Counter(row["verdict"] for row in tested).most_common())
    return (
        f"On the matrices that AIDFusion's authors used for {cohorts}, {share} published accuracies of baselines "
        f"that we tested lie within our 95% intervals ({verdicts})."
    )


def lead_sentence(paper: str, rows: Mapping[str, ClaimRow]) -> str:
    """Return whether a paper's method beats its baselines, and on which dataset that was tested."""
    row = rows[papers()[paper]["lead"]]
    if row["verdict"] == "not run":
        return f"{paper} has not been tested against all its baselines on its paper's data."
    outcome = "beats" if row["verdict"] == "reproduced" else "is not shown to beat"
    if row["verdict"] in CONTRARY:
        outcome = "does not beat"
    return f"{paper} {outcome} its baselines in our run on {title_of(row['dataset'])}."
