"""What the tables of maLRR in notebooks 02 and 09 share: its row, its rivals, and the scores at each target site."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from atlasite.report.verdicts import Finding, span
from atlasite.studies import answers
from atlasite.studies.comparisons import METRIC_TITLES, ComparisonTable, find, metric_note, progress
from atlasite.studies.rows import Row
from atlasite.studies.study_report import StudyReport

RIVALS = ("baseline1", "lrr", "rdalr", "tca", "dae", "malrr1")
# These rivals have no penalty to choose.
FIXED = ("baseline1", "dae")


def as_published(rows: Sequence[Row], method: str = "malrr", **changes: Any) -> Row:
    """Return a method's row as maLRR's paper has it: with Algorithm 1, and with any penalties chosen from the grid."""
    tuning: dict[str, Any] = {} if method in FIXED else {"search": "grid"}
    return find(rows, method, "paper" if method == "malrr" else None, **tuning | changes)


def beats_rivals(table: ComparisonTable, rivals: Sequence[str], **changes: Any) -> Finding:
    """Judge whether maLRR as published beats these rivals."""
    rows = [as_published(table.rows, method, **changes) for method in rivals]
    return table.beats(rows, as_published(table.rows, **changes))


def whether_malrr_wins(table: ComparisonTable) -> str:
    """Return whether the table's reference, maLRR with either solver, beats the paper's rivals."""
    return answers.whether_it_wins(table, table.others(*RIVALS), "rivals")


def adaptation_answer(table: ComparisonTable) -> str:
    """Return whether maLRR beats its rivals, and how its other solver and logistic regression fare."""
    other = as_published(table.rows) if table.reference.is_ours else find(table.rows, "malrr", "convex")
    rows = (other, find(table.rows, "logistic"))
    return answers.joined(whether_malrr_wins(table), *(answers.beside(table, row) for row in rows))


def present_by_site(report: StudyReport, name: str, published: Mapping[Row, Mapping[str, str]] | None = None) -> None:
    """Add all seven metrics of a table's rows at each target, beside the ``published`` accuracies by row and site."""
    table, section, lines = report.comparisons[name], report.sections[name], []
    if not table.scores:
        return
    for site in sorted({one.target_site for row in table.rows for one in row.experiments}):
        for row in table.rows:
            scored = row.at(site).scored(table.results)
            line: dict[str, Any] = {"Site": site, "Method": row.title, "Folds": progress(scored)}
            if published:
                line["Published accuracy"] = published.get(row, {}).get(site)
            if scored:
                line |= {"Accuracy (%)": 100 * scored.accuracy, "Accuracy's interval": span(scored.interval)}
                line |= {METRIC_TITLES[metric]: 100 * value for metric, value in scored.metrics.items()}
                line["Scans"] = str(len(scored))
            lines.append(line)
    section.answer(answers.across_sites(table))
    note = metric_note(table.results, table.rows)
    section.table(f"{name}_by_site", f"{table.title}, by target site", pd.DataFrame(lines), note)
