"""Notebook 07: the rows, answers and verdicts of adaptation between three synthetic domains in the plane."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist

from atlasite.errors import suggest
from atlasite.evaluation.statistics import Comparison, corrected, mean_test
from atlasite.methods.baselines.toy import REFERENCES, adapting_methods
from atlasite.methods.code_digest import model_digest
from atlasite.methods.registry import TOY, USER_METHOD
from atlasite.report import figures, verdicts
from atlasite.report.published import cells, number
from atlasite.report.verdicts import Finding, span
from atlasite.runner.fits import TOY_DATA, Experiment, Fit
from atlasite.runner.ledger import FitRecord
from atlasite.runner.results import Finished
from atlasite.studies.comparisons import REMOVED, find
from atlasite.studies.rows import DeclarationError, Row, checked_settings
from atlasite.studies.site_tables import RIVALS
from atlasite.studies.study_report import StudyReport

# The groups of rows that have a table, and their domains. The verdicts use the first.
GENERATORS = {"accuracy": "turned, scaled and shifted", "accuracy_no_shifts": "turned and scaled, with no shifts"}
TIDY_COLUMNS = ("row", "colour", "seed", "accuracy", "published")

# A row's finished fits, one for each seed of the generator.
Runs = dict[Row, list[Finished]]


def toy_row(method: Any, seeds: int, /, **settings: Any) -> Row:
    """Return a method's row on the three synthetic domains, with a fit for each seed of their generator.

    Parameters
    ----------
    method
        A method of maLRR's paper, by name, or any unfitted scikit-learn classifier. That gets the points as they are.
    seeds
        How many times the points are drawn.
    **settings
        Of ``ToyAdaptation``: ``shifts``, ``n_per_class`` and maLRR's ``solver``.
    """
    changes, name = checked_settings(TOY, settings), ""
    if not isinstance(method, str):
        settings |= {"model": method, "digest": model_digest(method)}
        method, name = USER_METHOD.name, type(method).__name__
    elif method not in (known := [*REFERENCES, *adapting_methods()]):
        raise DeclarationError(f"The synthetic study has no method {method!r}. {suggest(method, known)}")
    version, shifts = changes.pop("solver", "convex" if method == "malrr" else ""), changes.pop("shifts", True)
    name = ", ".join(filter(None, [name, *(f"{key}={value}" for key, value in changes.items())]))
    row = Row(method, TOY_DATA, name, version=version, changes=changes, case="" if shifts else "no_shifts")
    experiment = Experiment(method, TOY_DATA, "site_out", row.variant, "target")
    return replace(
        row, fits=tuple(Fit(experiment, seed, settings=settings | {"method": method}) for seed in range(seeds))
    )


def domain_gap(outcome: FitRecord) -> float:
    """Return the mean distance between domains' centres of one class, over the spread of all adapted points."""
    points, sites, classes = outcome["adapted"], outcome["sites"], outcome["classes"]
    centres = [
        [points[(sites == site) & (classes == label)].mean(axis=0) for site in np.unique(sites)] for label in (0, 1)
    ]
    return float(np.mean([pdist(one).mean() for one in centres]) / (np.sqrt(points.var(axis=0).sum()) or 1))


def _collapse(fits: Sequence[Finished]) -> str:
    """Return with how many seeds a source collapsed, or nothing if none did."""
    count = sum(bool(one.outcome["collapsed"]) for one in fits)
    return "" if not count else "collapsed" if count == len(fits) else f"collapsed with {count} seeds"


def _accuracies(runs: Runs) -> pd.DataFrame:
    """Return the accuracies in percent, with a line for each seed and a column for each row. A collapse has none."""
    by_seed = {row.label: {one.fit.fold: 100 * one.metrics["accuracy"] for one in fits} for row, fits in runs.items()}
    return pd.DataFrame(by_seed, dtype=float)


def _published(rows: Sequence[Row]) -> dict[Row, str]:
    table = cells("toy")["target"]
    return {find(rows, method, "paper" if method == "malrr" else None): cell for method, cell in table.items()}


def _leads(accuracy: pd.DataFrame, reference: Row) -> dict[str, Comparison]:
    """Return each row's accuracy minus the reference's, as a fraction, paired by seed."""
    if reference.label not in accuracy or reference.absent:
        return {}
    leads = accuracy.sub(accuracy[reference.label], axis=0).drop(columns=reference.label).dropna(axis=1, how="all")
    return corrected(
        {str(name): mean_test(lead.dropna().to_numpy() / 100, folds=False) for name, lead in leads.items()}
    )


def _table(runs: Runs, reference: Row) -> pd.DataFrame:
    accuracy = _accuracies(runs)
    leads = _leads(accuracy, reference)
    columns = {
        "Seeds": {row.label: str(len(fits) or "not run") for row, fits in runs.items()},
        "Solution": {row.label: _collapse(fits) for row, fits in runs.items()},
        "Published": {row.label: cell for row, cell in _published(list(runs)).items() if row in runs},
        "Accuracy (%)": accuracy.mean(),
        "95% interval": {
            name: span(mean_test(one.dropna().to_numpy(), folds=False).interval, 1) for name, one in accuracy.items()
        },
        "Lowest": accuracy.min(),
        "Highest": accuracy.max(),
        "Lead": {name: 100 * one.difference for name, one in leads.items()},
        "Lead's interval": {name: span(one.interval) for name, one in leads.items()},
        "p (Holm)": {name: one.p_value for name, one in leads.items()},
    }
    return pd.DataFrame(columns, index=accuracy.columns).rename_axis("Method")


def _answer(table: pd.DataFrame, solvers: Sequence[str], domains: str) -> str:
    accuracy, said = table["Accuracy (%)"], []
    ranked = accuracy.rank(ascending=False, method="min")
    for name in solvers:
        if ranked.notna()[name]:
            said.append(f"{name} scores {accuracy[name]:.1f}%, in place {ranked[name]:.0f} of {accuracy.count()}")
        else:
            said.append(f"{name} {table['Solution'][name] or 'has not run'}")
    if accuracy.count() and (best := str(accuracy.idxmax())) not in solvers:
        said.append(f"{best} is highest, at {accuracy[best]:.1f}%")
    return f"With domains {domains}: {'; '.join(said)}."


def _accuracy(report: StudyReport, name: str, runs: Runs) -> str:
    """Add the table of one generator, and return its answer."""
    title, published, accuracy = f"Accuracy with domains {GENERATORS[name]}", _published(list(runs)), _accuracies(runs)
    names = {row: f"{row.label} [{_collapse(fits)}]" if _collapse(fits) else row.label for row, fits in runs.items()}
    lines = [
        (names[row], figures.colour_of(row.method), seed, value, number(published.get(row, "nan")))
        for row in runs
        for seed, value in accuracy[row.label].items()
    ]
    report.tidy[name] = pd.DataFrame(lines, columns=TIDY_COLUMNS)
    if not any(runs.values()):
        report.not_run(name, title, "" if runs else REMOVED)
        return ""
    solvers = [row for row in runs if row.method == "malrr"]
    usable = [row for row in solvers if accuracy[row.label].count() == len(row.fits)]
    reference = min(usable, key=lambda row: row.is_ours, default=list(runs)[-1])
    section, table = report.section(name, title), _table(runs, reference)
    section.answer(answer := _answer(table, [row.label for row in solvers], GENERATORS[name]))
    note = (
        f"Intervals are over seeds. Lead: the row's accuracy minus that of {reference.label}, with a paired t-test. "
        "α, and Algorithm 1's β, are the powers of ten that best carry each source's labels to the other, among those "
        "that keep both sources. A collapsed solution shrinks a source towards zero, and is given no accuracy. "
        "In two dimensions, centring + PCA is centring alone. The published values come from another generator."
    )
    section.table(name, title, table.reset_index(), note)
    warned = {row: [one.outcome.warnings[0] for one in fits if one.outcome.warnings] for row, fits in runs.items()}
    section.warn([f"{row.label}, with {len(texts)} seeds: {texts[0]}" for row, texts in warned.items() if texts])
    return answer


def _judge(report: StudyReport, runs: Runs) -> None:
    """Add the findings on the published accuracies, and on maLRR's lead."""
    published, paper = _published(list(runs)), find(runs, "malrr", "paper")
    accuracy, table = _accuracies(runs), _table(runs, paper)
    note = "Values from different generators cannot confirm or refute each other; the paper's own generator would."
    for row in published:
        finding = verdicts.not_run(row.absent)
        if runs.get(row):
            ours = table["Solution"][row.label] or f"{accuracy[row.label].mean():.2f}"
            finding = Finding("inconclusive", ours, table["95% interval"][row.label], note)
        report.findings[f"toy/target/{row.method}"] = finding
    rivals, leads = [find(runs, method) for method in RIVALS], _leads(accuracy, paper)
    if absent := next((row.absent for row in (paper, *rivals) if row.absent), ""):
        report.findings["toy/best"] = verdicts.not_run(absent)
    elif collapse := _collapse(runs[paper]):
        note = "Algorithm 1 shrinks a source towards zero on our domains. The paper's own generator would decide it."
        report.findings["toy/best"] = Finding("inconclusive", collapse, note=note)
    else:
        gaps = {row.label: number(published[row]) - number(published[paper]) for row in rivals}
        finding = verdicts.beats({name: leads[name] for name in gaps if name in leads}, paper.label, published=gaps)
        report.findings["toy/best"] = finding.provided(all(len(runs[row]) == len(row.fits) for row in (paper, *rivals)))


def _domains(report: StudyReport, runs: Runs) -> None:
    """Add the section of Figure S1, which the notebook draws, and the finding on how close the domains come."""
    section = report.section("domains", "Three domains, before and after adaptation")
    kept = {row: fits for row, fits in runs.items() if fits and all("adapted" in one.outcome.arrays for one in fits)}
    gaps = {row: pd.Series({one.fit.fold: domain_gap(one.outcome) for one in fits}) for row, fits in kept.items()}
    if said := [f"{gap.mean():.2f} after {row.label}" for row, gap in gaps.items() if not _collapse(runs[row])]:
        section.answer(
            "Over all seeds, the gap between the domains' class centres, in units of the points' spread, is "
            f"{'; '.join(said)}."
        )
    for row in (row for row in gaps if _collapse(runs[row])):
        section.say(f"{row.label} {_collapse(runs[row])}: it shrinks a source towards zero, so its gap means nothing.")
    paper, rdalr = find(runs, "malrr", "paper"), find(runs, "rdalr")
    if not {paper, rdalr} <= gaps.keys():
        report.findings["toy/compact"] = verdicts.not_run(paper.absent or rdalr.absent)
    elif collapse := _collapse([*runs[paper], *runs[rdalr]]):
        note = "A collapsed solution has no gap to compare. The paper's own generator would decide it."
        report.findings["toy/compact"] = Finding("inconclusive", collapse, note=note)
    else:
        ours = f"a gap of {gaps[paper].mean():.2f} after maLRR, {gaps[rdalr].mean():.2f} after RDALR"
        report.findings["toy/compact"] = verdicts.positive(
            (gaps[rdalr] - gaps[paper]).dropna().to_numpy(), ours, folds=False
        )


def present(report: StudyReport) -> None:
    """Add the answers, and the findings on section A and Figure S1."""
    report.synthetic = True
    runs = {name: {row: report.results.finished(*row.experiments) for row in report.rows(name)} for name in GENERATORS}
    _domains(report, runs["accuracy"])
    report.answer, _ = (_accuracy(report, name, runs[name]) for name in GENERATORS)
    _judge(report, runs["accuracy"])
