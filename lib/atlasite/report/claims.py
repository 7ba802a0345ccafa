"""Rows of ``claims.csv``: a finding, held against the cohort that it was found on."""

from atlasite.report.published import Claim, fact
from atlasite.report.verdicts import Finding
from atlasite.runner.abide import noted_differences
from atlasite.runner.datasets import Dataset

CLAIM_COLUMNS = ("paper", "item", "claim", "published", "ours", "interval", "verdict", "note")
RECONSTRUCTED = "equations reconstructed without the main text"


def _differences(claim: Claim, dataset: Dataset) -> list[str]:
    """How our data and protocol differ from the paper's, on the paper's own cohort."""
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


def _in_context(claim: Claim, finding: Finding, dataset: Dataset) -> Finding:
    if not claim.cohorts:
        return finding
    needs = f"It needs the {' or '.join(claim.cohorts)} cohort; docs/datasets.md says how to obtain it."
    if dataset.cohort.synthetic:
        return Finding("not run", note=f"Synthetic data cannot test this. {needs}")
    if dataset.paper_cohort in claim.cohorts:
        if finding.verdict == "not run":
            return finding
        if other_copy := noted_differences(dataset.cohort):
            return finding.undecided(other_copy[0])
        listed = [*_differences(claim, dataset), RECONSTRUCTED]
        return finding.noting(f"Differences: {'; '.join(listed)}.")
    if claim.published:
        return Finding("not run", note=needs)
    substitute = f"Tried on a substitute cohort, {dataset.name}, where the rule gives: {finding.verdict}."
    return finding.undecided(substitute).noting(needs)


def with_doubt(claim: Claim, row: dict[str, str]) -> dict[str, str]:
    """A claim is ``not reproduced`` only if nothing of ours could explain the result. A stored row is judged alike."""
    other_data = "Differences: " in row["note"] and f"Differences: {RECONSTRUCTED}" not in row["note"]
    doubts = dict.fromkeys(filter(None, ["our data or protocol" * (other_data and not claim.any_copy), claim.doubt]))
    if row["verdict"] != "not reproduced" or not doubts:
        return row
    theirs = f"the published {claim.published}" if claim.published else "the claim"
    note = f"Ours ({row['ours']}) goes against {theirs}, but {', or '.join(doubts)} could explain that."
    return row | {"verdict": "inconclusive", "note": f"{note} {row['note']}".strip()}


def claim_row(claim: Claim, finding: Finding, dataset: Dataset | None = None) -> dict[str, str]:
    if dataset is not None:
        finding = _in_context(claim, finding, dataset)
    values = vars(claim) | vars(finding.noting(claim.caution))
    return with_doubt(claim, {column: values[column] for column in CLAIM_COLUMNS})
