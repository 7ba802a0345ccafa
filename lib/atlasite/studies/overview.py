"""The index's first screen: each paper's main accuracy beside ours, and which method to use.

These are the parts of ``Report.opening``: ``AIDFusion``, ``maLRR`` and ``figure`` from notebook 02, and ``advice``
from notebook 11.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from atlasite.methods.registry import METHODS
from atlasite.report import figures
from atlasite.report.claims import ClaimRow
from atlasite.report.published import claims, number
from atlasite.report.report import Report, Section
from atlasite.report.verdicts import CONTRARY, MARGIN, span
from atlasite.studies.answers import gap
from atlasite.studies.comparisons import ComparisonTable, describe, find, plotted, progress, seeds_run
from atlasite.studies.rows import Row


@dataclass(frozen=True)
class Line:
    """One version of a paper's method, or the linear model beside it, with the id of the claim that it tests."""

    name: str
    row: Row
    claim: str = ""


def _claim(report: Report, line: Line) -> ClaimRow | None:
    """Return the line's claim, if the paper made it about this cohort."""
    dataset, claim = report.results.dataset, claims().get(line.claim)
    if claim and dataset.paper_cohort in claim.cohorts and not dataset.cohort.synthetic:
        return report.claim_rows()[line.claim]
    return None


def _cells(report: Report, line: Line) -> dict[str, str]:
    scored, claim = line.row.scored(report.results), _claim(report, line)
    ours = "not run"
    if scored:
        extent = seeds_run(line.row, scored) if scored.complete else f"{progress(scored)} folds"
        ours = ", ".join(filter(None, [f"{100 * scored.accuracy:.1f} ({span(scored.interval)})", extent]))
    published = f"{number(claim['published']):.2f}" if claim else ""
    return {"name": line.name, "ours": ours, "published": published, "verdict": claim["verdict"] if claim else ""}


def _outcome(claim: ClaimRow) -> str:
    if claim["verdict"] in CONTRARY:
        lower = number(claim["ours"]) < number(claim["published"])
        return f"{'falls short of' if lower else 'exceeds'} the published accuracy on our data"
    if claim["verdict"] == "reproduced":
        return "reproduces the published accuracy"
    if claim["verdict"] == "consistent":
        return f"is consistent with the published accuracy, though not shown to be within {MARGIN} points of it"
    return "has not run yet" if claim["verdict"] == "not run" else "neither confirms nor refutes the published accuracy"


def _other_values(report: Report, paper: str) -> str:
    """Return what these data say of a paper whose own method they cannot test: how its baselines' values fare."""
    table = f"main_{report.results.dataset.paper_cohort}" if paper == "AIDFusion" else None
    found = [row["verdict"] for name, row in report.claim_rows().items() if claims()[name].table == table]
    if not (tested := Counter(verdict for verdict in found if verdict != "not run")):
        return "The paper has no accuracy for these data, so they neither reproduce nor refute it."
    return (
        f"The paper's main table has {tested.total()} baselines on these atlases. Of their published accuracies: "
        f"{', '.join(f'{count} {verdict}' for verdict, count in tested.most_common())}. "
        "AIDFusion's own needs an atlas that these data lack."
    )


def _answer(report: Report, paper: str, lines: Sequence[Line]) -> str:
    if all(line.row.absent for line in lines):
        return f"Not run. {lines[0].row.absent}"
    judged = [f"{line.name}: it {_outcome(claim)}." for line in lines if (claim := _claim(report, line))]
    return " ".join(judged) or _other_values(report, paper)


def present_papers(
    report: Report,
    section: Section,
    papers: Mapping[str, tuple[str, Sequence[Line]]],
    remarks: Mapping[str, str],
    caveats: Mapping[str, list[str]],
) -> None:
    """Add each paper's main result to the index's first screen and to a section, with one figure of them all.

    Parameters
    ----------
    report
        Notebook 02's, with its findings.
    section
        Receives the answers and the figure.
    papers
        For each paper: what its accuracies are measured on, and its lines.
    remarks
        For some papers, a sentence to follow the answer.
    caveats
        For each paper, the sentences that go with its lines.
    """
    drawn: list[dict[str, Any]] = []
    for paper, (setting, lines) in papers.items():
        possible = [line for line in lines if not line.row.absent]
        cells = [_cells(report, line) for line in possible]
        answer = f"{_answer(report, paper, lines)} {remarks.get(paper, '')}".strip()
        report.opening[paper] = {
            "setting": setting,
            "answer": answer,
            "lines": cells,
            "caveats": caveats[paper] if cells else [],
        }
        section.answer(f"{paper}. {answer}")
        if cells:
            section.say(" ".join(caveats[paper]))
        for line, texts in zip(possible, cells, strict=True):
            known = {"published": number(texts["published"])} if texts["published"] else {}
            scores = plotted(line.row.scored(report.results))
            drawn.append({"name": line.name, "method": line.row.method, "atlases": paper, **scores, **known})
    if any("accuracy" in line for line in drawn):
        figure, [[axes]] = figures.panels(size=(7.4, 0.5 + 0.2 * len(drawn)))
        figures.score_plot(axes, pd.DataFrame(drawn).set_index("name"))
        figures.legend_below(figure)
        title = "Published against our runs" if any("published" in line for line in drawn) else "The two methods"
        note = " ".join(
            f"{paper}: {setting}." for paper, (setting, _) in papers.items() if report.opening[paper]["lines"]
        )
        report.opening["figure"] = section.figure("overview", title, figure, note)


def _choice(table: ComparisonTable, setting: str) -> str:
    leads = {row: lead for row in table.rows if table.complete([row]) and (lead := table.lead(row))}
    rivals = {row: lead for row, lead in leads.items() if row.method != "majority"}
    if not rivals or table.reference.method != "logistic":
        return ""
    score = f"{describe(table.scores[table.reference])} under {'+'.join(table.reference.atlases)}"
    if ahead := [row for row, lead in rivals.items() if lead.significant and lead.difference > 0]:
        best = max(ahead, key=lambda row: rivals[row].difference)
        if best.method == "confounds":
            return f"None, on this evidence. {setting}, the confounds alone beat logistic regression on connectivity."
        batch = ", and a batch of the new site's scans" if best.adapts else ""
        return (
            f"Use {best.label}. {setting}, logistic regression scores {score}, and this is {gap(rivals[best])}. "
            f"It needs {'+'.join(best.atlases)}{batch}."
        )
    majority = leads.get(find(table.rows, "majority"))
    others = f"no other model is significantly more accurate ({len(rivals)} tested)"
    # This is one question, fixed in advance, so it is not corrected for the number of rivals in the table.
    if not (majority and majority.interval[1] < 0):
        return (
            f"This cohort does not tell. {setting}, logistic regression scores {score}, which is not shown to beat "
            f"always naming the largest class, and {others}."
        )
    tangent = find(table.rows, "logistic", **METHODS["logistic"].recommended_settings)
    default = ""
    if tangent in rivals:
        default = f" On tangent connectivity, the default of atlasite fit, it scores {describe(table.scores[tangent])}."
    return f"Use logistic regression. {setting}, it scores {score}, and {others}.{default}"


def advice(table: ComparisonTable, setting: str) -> str:
    """Return which method to use: the table's reference, logistic regression, unless another is significantly ahead.

    Only rows with all their fits count, and ``setting`` says what they were tested on. Empty if none can be compared.
    """
    waiting = sum(not row.absent and not table.complete([row]) for row in table.rows)
    choice = _choice(table, setting)
    return f"{choice} This may change, with {waiting} more yet to finish." if choice and waiting else choice
