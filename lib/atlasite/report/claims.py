"""Rows of ``claims.csv``: a finding, held against the cohort that it was found on."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, get_args

import numpy as np

from atlasite.evaluation.statistics import LEVEL, holm
from atlasite.report.contents import papers
from atlasite.report.published import Claim, claims, fact
from atlasite.report.verdicts import CONTRARY, Finding, Verdict
from atlasite.runner.abide import noted_differences
from atlasite.runner.datasets import Dataset

CLAIM_COLUMNS = ("paper", "item", "claim", "published", "ours", "interval", "verdict", "note", "kind")
RECONSTRUCTED = "equations reconstructed without the main text"

# The ``CLAIM_COLUMNS`` and the ``p_value`` of an accuracy. ``folded`` adds the ``study``, and a table's ``cells``.
ClaimRow = dict[str, Any]


def _differences(claim: Claim, dataset: Dataset) -> list[str]:
    """Return how our data and protocol differ from the paper's, on the paper's own cohort."""
    params, found = dataset.params, []
    if claim.paper == "AIDFusion":
        if len(dataset.cohort) != (published := sum(fact("classes")[params.paper_cohort].values())):
            found.append(f"{len(dataset.cohort):,} scans, not {published:,}")
        if dataset.atlases != params.atlases:
            found.append(f"substitute atlases, for lack of {' and '.join(dataset.missing(params.atlases))}")
        if params.folds != fact("folds"):
            found.append(f"{params.folds} folds, not {fact('folds')}")
    shared = params.networks if claim.paper == "AIDFusion" else params.adaptation
    found += [f"{name} = {value}" for name, value in shared.items()]
    return found + [text.rstrip(".") for paper, text in params.differences.items() if paper == claim.paper]


def with_doubt(claim: Claim, finding: Finding, other_data: bool = False) -> Finding:
    """Return the finding, with ``not supported`` for ``not reproduced`` if anything of ours could explain it.

    ``other_data`` says that our data or protocol differ from the paper's.
    """
    ours = "our data or protocol" if other_data and not claim.any_copy else ""
    doubts = dict.fromkeys(filter(None, [ours, claim.doubt]))
    if finding.verdict != "not reproduced" or not doubts:
        return finding
    return replace(finding, verdict="not supported").noting(f"The cause could be {', or '.join(doubts)}.")


def _in_context(claim: Claim, finding: Finding, dataset: Dataset | None) -> Finding:
    if dataset is None or not claim.cohorts:
        return with_doubt(claim, finding)
    needs = f"It needs the {' or '.join(claim.cohorts)} cohort; docs/datasets.md says how to obtain it."
    if dataset.cohort.synthetic:
        return Finding("not run", note=f"Synthetic data cannot test this. {needs}")
    if dataset.paper_cohort in claim.cohorts:
        if finding.verdict == "not run":
            return finding
        if other_copy := noted_differences(dataset.cohort):
            return finding.undecided(other_copy[0])
        listed = _differences(claim, dataset)
        every = "; ".join([*listed, RECONSTRUCTED] if claim.paper == "maLRR" else listed)
        return with_doubt(claim, finding, bool(listed)).noting(f"Differences: {every}." if every else "")
    if claim.published:
        return Finding("not run", note=needs)
    substitute = f"Tried on a substitute cohort, {dataset.name}"
    if finding.verdict in CONTRARY:
        return replace(finding, verdict="not supported").noting(f"{substitute}. {needs}")
    outcome = ", where it holds." if finding.verdict == "reproduced" else "."
    return finding.undecided(substitute + outcome).noting(needs)


def claim_row(claim: Claim, finding: Finding, dataset: Dataset | None = None) -> ClaimRow:
    """Return the row of one claim, or of one cell of a published table, as a study's record stores it."""
    values = vars(claim) | {"kind": claim.kind} | vars(_in_context(claim, finding, dataset).noting(claim.caution))
    values["published"] = finding.published or claim.published
    return {column: values[column] for column in (*CLAIM_COLUMNS, "p_value")}


def untested_row(claim: Claim, reason: str = "") -> ClaimRow:
    """Return the row of a claim that no study has judged. The default reason is that its notebook has not been run."""
    return claim_row(claim, Finding("not run", note=reason or f"Notebook {claim.study[:2]} has not been run."))


def _table_verdict(cells: list[ClaimRow]) -> str:
    """Return the verdict on a whole table. Some of many values differ by chance, so their p-values are corrected."""
    p_values = holm([np.nan if cell.get("p_value") is None else cell["p_value"] for cell in cells])
    significant = {cell["verdict"] for cell, p in zip(cells, p_values, strict=True) if np.isnan(p) or p < LEVEL}
    if contrary := [verdict for verdict in CONTRARY if verdict in significant]:
        return contrary[0]
    found = {cell["verdict"] for cell in cells}
    if found in ({"reproduced"}, {"not run"}):
        return found.pop()
    return "consistent" if found <= {"reproduced", "consistent"} else "inconclusive"


def _table_row(claim: Claim, cells: list[ClaimRow]) -> ClaimRow:
    counts, verdict = Counter(cell["verdict"] for cell in cells), _table_verdict(cells)
    ours = ", ".join(f"{counts[one]} {one}" for one in get_args(Verdict) if counts[one])
    tested = [cell for cell in cells if cell["verdict"] != "not run"] or cells
    example = min(tested, key=lambda cell: (cell["verdict"] != verdict, cell.get("p_value") or 0))
    note = example["note"]
    if verdict != "not run":
        note = f"For example, {example['claim']}: {example['published']} published, {example['ours']} ours. {note}"
    if verdict not in CONTRARY and counts.keys() & CONTRARY:
        note = f"No value differs significantly after Holm's correction. {note}"
    if verdict == "inconclusive" and counts["not run"]:
        reason = next(cell["note"] for cell in cells if cell["verdict"] == "not run")
        note = f"{counts['not run']} of its values are not run, and would decide it. {reason} {note}"
    title = f"The values of {claim.item}" + (f" on {' or '.join(claim.cohorts)}" if claim.cohorts else "")
    ours = "" if verdict == "not run" else ours
    texts = {"claim": title, "published": f"{len(cells)} values", "ours": ours, "interval": ""}
    return example | texts | {"verdict": verdict, "note": note.strip(), "p_value": None, "cells": cells}


def folded(rows: Mapping[str, ClaimRow]) -> dict[str, ClaimRow]:
    """Return the claims that count, by id: the cells of one published table become one, under the table's id."""
    groups: dict[str, dict[str, ClaimRow]] = {}
    for name, row in rows.items():
        claim = claims()[name]
        groups.setdefault(claim.table or name, {})[name] = row | {"kind": claim.kind, "study": claim.study}
    found = {}
    for name, group in groups.items():
        whole, cells = group.pop(name, None), [*group.values()]
        if whole and (not cells or whole["verdict"] != "not run"):
            found[name] = whole | {"cells": cells}
        else:
            found[name] = _table_row(claims()[next(iter(group))], cells)
    return found


def count_verdicts(rows: Mapping[str, ClaimRow]) -> dict[str, dict[str, int]]:
    """Return how many of the ``folded`` rows have each verdict, for results and then for descriptions."""
    counts = Counter((row["kind"], row["verdict"]) for row in rows.values())
    return {
        kind: {verdict: counts[kind, verdict] for verdict in get_args(Verdict) if counts[kind, verdict]}
        for kind in ("result", "description")
    }


def by_item(paper: str, rows: Mapping[str, ClaimRow]) -> dict[str, list[ClaimRow]]:
    """Return a paper's rows by published table or figure. An item that ``contents.yaml`` does not list comes last."""
    items: dict[str, list[ClaimRow]] = {item: [] for item in papers()[paper]["items"]}
    for row in rows.values():
        items.setdefault(row["item"], []).append(row)
    return {item: its for item, its in items.items() if its}
