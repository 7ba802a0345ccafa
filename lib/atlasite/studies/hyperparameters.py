"""Notebook 06: the answers and verdicts on AIDFusion's search (Table 9) and on its sensitivity (Table 13)."""

from dataclasses import replace

import numpy as np
import pandas as pd

from atlasite.report import verdicts
from atlasite.report.published import cells, fact, number
from atlasite.report.tables import significant
from atlasite.report.verdicts import Finding
from atlasite.studies import answers
from atlasite.studies.comparisons import REMOVED, ComparisonTable, judge, of_the_paper
from atlasite.studies.counterparts import Published, other_cohort
from atlasite.studies.derived import best_fit, by_fold, validation
from atlasite.studies.rows import Row
from atlasite.studies.study_report import StudyReport

# The settings around which Table 13 changes one λ at a time: Table 9's for ADNI.
TABLE_13 = {"lambda_subject": 10, "lambda_population": 10, "lambda_entropy": 1e-5, "lambda_orthogonal": 1}


def _search(report: StudyReport, name: str) -> Finding:
    """Add a search's tables, and judge whether its first candidate, the unchanged row, is best on validation scans."""
    table = report.comparison(name)
    report.present(name, answers.what_matters(table))
    if (search := next((row for row in table.rows if "grid" in row.changes), None)) is None:
        return verdicts.not_run(REMOVED)
    if not (folds := list(by_fold(report.results, search.sources).values())):
        return verdicts.not_run(search.absent)

    accuracy = np.array([[100 * validation(one, "accuracy") for one in fits] for fits in folds]).T.round(3)
    means, picks = accuracy.mean(axis=1), [fits.index(best_fit(fits)) for fits in folds]
    points = [{key.replace("_", " "): row.setting(key) for key in search.changes["grid"]} for row in search.sources]
    frame = pd.DataFrame(points).map(lambda value: significant(value) if isinstance(value, int | float) else value)
    frame["Validation accuracy (%)"], frame["Folds that chose it"] = means, np.bincount(picks, minlength=len(means))
    first = "the default settings" if search.is_ours else "the published settings"
    section = report.sections[name]
    section.answer(
        f"On validation scans the {len(means)} candidates score {means.min():.1f}% to {means.max():.1f}%. "
        f"With {first} it is {means[0]:.1f}%, and {picks.count(0)} of {len(folds)} folds choose them."
    )
    note = f"Over {len(folds)} folds. The first row has {first}. Ties go to the lower cross-entropy."
    section.table(
        f"{name}_candidates", f"Candidates for {search.sources[0].named('').label}, on validation scans", frame, note
    )
    if len(means) < 2:
        return verdicts.not_run("It needs a `search_budget` of 2 or more.")
    rival = 1 + means[1:].argmax()
    ours = f"{means[0]:.1f}% on validation data; the best other, {means[rival]:.1f}%"
    finding = verdicts.positive(accuracy[0] - accuracy[rival], ours, tried=len(means) - 1)
    finding = finding.noting(f"Only {len(means) - 1} other points of the grid were tried.")
    return of_the_paper(finding.provided(len(folds) == len(search.fits)), search)


def _tenfold(table: ComparisonTable) -> dict[str, Row]:
    """Return the rows with one λ a tenth or ten times the reference's, by the row of Table 13 that each answers."""
    if table.reference.absent:
        return {}
    return {
        f"{name}={published * factor:g}": table.variation(
            **{name: float(f"{table.reference.setting(name) * factor:g}")}
        )
        for name, published in TABLE_13.items()
        for factor in (0.1, 10)
    }


def _stable(table: ComparisonTable, rows: list[Row]) -> Finding:
    """Judge whether every change of a λ is shown to stay within the paper's margin, or one is shown to leave it."""
    points, leads = fact("sensitivity_points"), table.against(rows)
    if (absent := next((row.absent for row in (table.reference, *rows) if row.absent), "")) or not leads:
        return verdicts.not_run(absent)
    name, largest = max(leads.items(), key=lambda entry: abs(entry[1].difference))
    ours = f"up to {100 * abs(largest.difference):.1f} points, for {name}"
    finding = Finding("inconclusive", ours, verdicts.span(largest.interval))
    if all(100 * np.abs(one.interval).max() < points for one in leads.values()):
        finding = replace(finding, verdict="reproduced")
    elif any(one.significant and 100 * np.abs(one.interval).min() > points for one in leads.values()):
        finding = replace(finding, verdict="not reproduced")
    else:
        scans = len(table.scores[table.reference])
        enough = verdicts.scans_needed(scans, largest.interval, points, verdicts.ERRORS_FOR_A_MARGIN)
        finding = finding.noting(
            f"An interval that narrow would take about {enough} test scans, and we have {scans:,}."
        )
    return table.resting_on(finding, rows)


def _sweep(table: ComparisonTable) -> pd.DataFrame:
    """Return the table's accuracies with the ``setting`` and ``value`` of each row. The reference is in every sweep."""
    rows = [row for row in table.others(table.reference.method) if len(row.changes) == 1]
    changed = [(row, *next(iter(row.changes.items()))) for row in rows]
    unchanged = [
        (table.reference, name, table.reference.setting(name)) for name in dict.fromkeys(one[1] for one in changed)
    ]
    lines = [
        (table.rows.index(row), name, value, row is table.reference) for row, name, value in (*unchanged, *changed)
    ]
    settings = pd.DataFrame(lines, columns=["line", "setting", "value", "unchanged"]).astype({"line": int})
    return settings.join(table.accuracies(), on="line").drop(columns="line")


def present(report: StudyReport) -> None:
    """Add the answers, and the findings on Tables 9 and 13."""
    dataset, finding = report.results.dataset, _search(report, "search")
    if dataset.paper_cohort:
        report.findings[f"search/{dataset.paper_cohort}"] = finding
    _search(report, "search_ours")

    table, published = report.comparison("sensitivity"), dict[Row, Published]()
    tenfold = _tenfold(table)
    for name, row in ({"default": table.variation()} | tenfold).items():
        cell = cells("table13")[name]["aidfusion"]
        published[row] = Published(cell, other_cohort(dataset, "ADNI"))
        report.findings[f"table13/{name}/aidfusion"] = judge(report.results, row, number(cell))
    for name in ("sensitivity", "sensitivity_ours"):
        answer = report.present(name, answers.what_matters(report.comparison(name, published.get), "setting"))
        report.answer, report.tidy[name] = report.answer or answer, _sweep(report.comparisons[name])
    report.findings["table13/stable"] = _stable(table, list(tenfold.values()))
    if table.reference.version == "released":
        report.sections["sensitivity"].say(
            "In the authors' code the subject loss is a constant, so lambda subject (λ₁) acts only on when training "
            "stops. Its rows here, and presumably in Table 13, say nothing about that loss."
        )
