"""Notebook 08: the answers and verdicts on how the methods converge (Figure S4), and on what they cost."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from atlasite.methods.registry import METHODS
from atlasite.report import verdicts
from atlasite.report.published import fact
from atlasite.report.tables import significant
from atlasite.runner.results import Finished, Results
from atlasite.studies import answers
from atlasite.studies.comparisons import REMOVED, find, progress
from atlasite.studies.counterparts import other_cohort
from atlasite.studies.rows import Row
from atlasite.studies.study_report import StudyReport

# An objective has levelled off once it stays this close to its last value.
LEVEL_TOLERANCE = 0.05
LEVEL_NOTE = f"The objective levels off when it stays within {LEVEL_TOLERANCE:.0%} of its last value."
SECONDS, PUBLISHED = "Processor seconds a fold", "Published epochs and parameters"
COST_COLUMNS = (
    *("Method", "Atlases", "Folds", "Accuracy (%)", PUBLISHED, "Published on", "Epochs", "Parameters"),
    *(SECONDS, "Device", "Hardware"),
)


def levels_off_at(objective: np.ndarray) -> int:
    """Return the first iteration, counted from 1, from which the objective stays near its last value."""
    away = np.abs(objective - objective[-1]) > LEVEL_TOLERANCE * abs(objective[-1])
    return int(np.flatnonzero(away).max(initial=-1)) + 2


def _runs(results: Results, rows: Sequence[Row], array: str) -> list[tuple[Row, Finished]]:
    """Return the finished fits of these rows that have recorded an array of this name."""
    return [(row, one) for row in rows for one in results.finished(*row.experiments) if array in one.outcome.arrays]


def _solver_line(row: Row, fit: Finished) -> dict[str, object]:
    objective, residual = fit.outcome["objective"], fit.outcome["residuals"][-1].max()
    return {
        "Method": row.title,
        "Target": fit.fit.experiment.target_site,
        "Iterations": len(objective),
        "Levels off at": levels_off_at(objective),
        "Last objective": float(objective[-1]),
        "Last residual": significant(residual) if residual >= 1e-4 else "< 0.0001",
        "Converged": "yes" if fit.outcome["converged"] else "no",
        "Least length kept (%)": 100 * min(fit.outcome["lengths_kept"].tolist(), default=0.0),
        "Collapsed": "yes" if fit.outcome["collapsed"] else "no",
    }


def _against_our_solver(paper: pd.DataFrame, ours: pd.DataFrame) -> str:
    """Return how the two solvers' last objectives compare. Each table has a line for each target."""
    if not len(ratios := (paper["Last objective"] / ours["Last objective"]).dropna()):
        return ""
    said = f"For the same α and β, it stops at {ratios.min():.2f} to {ratios.max():.2f} times our solver's objective."
    if collapsed := [site for site in ratios.index[ratios > 1] if ours["Collapsed"][site] == "yes"]:
        said += (
            f" For {len(collapsed)} of {len(ratios)} targets ({', '.join(collapsed)}), our solver's lower objective "
            "is a collapse and no better adaptation: it shrinks a source towards zero."
        )
    return said


def _solver(report: StudyReport) -> None:
    rows, title = report.rows("solver"), "maLRR's objective and residuals, by target site"
    runs = _runs(report.results, rows, "lengths_kept")
    steps = [
        (row.label, one.fit.experiment.target_site, step, float(objective), float(residuals.max()))
        for row, one in runs
        for step, (objective, residuals) in enumerate(
            zip(one.outcome["objective"], one.outcome["residuals"], strict=True), 1
        )
    ]
    report.tidy["solver"] = pd.DataFrame(steps, columns=["row", "target", "iteration", "objective", "residual"])
    paper = next((row for row in rows if (row.method, row.version) == ("malrr", "paper")), Row("malrr", absent=REMOVED))
    if not runs:
        report.not_run("solver", title, paper.absent, ["levels_off"])
        return
    section, table = report.section("solver", title), pd.DataFrame([_solver_line(*run) for run in runs])
    ours = find(rows, "malrr", "convex", paper.atlases, **paper.changes)
    of_paper, of_ours = (table[table["Method"] == row.title].set_index("Target") for row in (paper, ours))
    report.findings["levels_off"], answer = verdicts.not_run(paper.absent), "The paper's Algorithm 1 has not run."
    if len(levels := of_paper["Levels off at"]):
        when, claimed = f"iterations {levels.min()} to {levels.max()}", fact("level_iteration")
        answer = f"maLRR's Algorithm 1 levels off at {when}, depending on the target; the paper says by {claimed}."
        finding = verdicts.check(levels.max() <= claimed, when, LEVEL_NOTE)
        report.findings["levels_off"] = finding.provided(len(levels) == len(paper.fits))
    section.answer(answers.joined(answer, _against_our_solver(of_paper, of_ours)))
    lengths = "Length kept: the share of its length that a source has after adaptation, for the source with the least."
    section.table("solver", "maLRR's convergence", table, f"{LEVEL_NOTE} {lengths}")


def _cost_line(results: Results, row: Row) -> dict[str, object]:
    finished, scored = results.finished(*row.experiments), row.scored(results)
    line: dict[str, object] = {"Method": row.title, "Atlases": "+".join(row.atlases), "Folds": progress(scored)}
    if scored:
        machines = [one.outcome.machine for one in finished]
        line |= {"Accuracy (%)": 100 * scored.accuracy, SECONDS: np.mean([one.outcome.seconds for one in finished])}
        line["Device"] = " and ".join(sorted({"GPU" if "gpu" in one else "CPU" for one in machines}))
        line["Hardware"] = " and ".join(sorted({one.get("gpu") or one["processor"] for one in machines}))
    if finished and METHODS[row.method].family == "network":
        line["Epochs"] = np.mean([len(one.outcome["train_loss"]) for one in finished])
        line["Parameters"] = f"{int(finished[0].outcome['n_parameters']):,}"
    if (published := fact("efficiency").get(row.method)) and not (row.is_ours or row.changes):
        atlases = "" if row.atlases == ("aal116", "schaefer100") else "aal116+schaefer100"
        line[PUBLISHED] = published
        line["Published on"] = ", ".join(filter(None, [other_cohort(results.dataset, "ABIDE"), atlases]))
    return line


def _cost(report: StudyReport) -> None:
    if not (rows := report.rows("networks")):
        report.not_run("cost", "Cost", REMOVED)
        return
    section, lines = report.section("cost", "Cost"), {row: _cost_line(report.results, row) for row in rows}
    named = [find(rows, "logistic"), *(row for row in rows if row.method == "aidfusion")]
    times = [f"{lines[row][SECONDS]:.1f} for {row.label}" for row in named if SECONDS in lines.get(row, ())]
    section.answer(f"A fold takes, in processor seconds: {'; '.join(times)}." if times else answers.NOT_YET)
    note = (
        "Times are on one thread, tuning and scoring included; compare only rows of the same hardware. "
        "Fits on a GPU share it, and their times include the wait."
    )
    table = pd.DataFrame(lines.values())
    section.table("cost", "The cost of each method", table[[name for name in COST_COLUMNS if name in table]], note)


def _networks(report: StudyReport) -> None:
    results, rows, title = report.results, report.rows("networks"), "Cross-entropy by epoch"
    steps = [
        (row.label, "+".join(row.atlases), one.fit.fold, epoch, scans, float(loss))
        for row, one in _runs(results, rows, "train_cross_entropy")
        for part, scans in (("train", "Training"), ("validation", "Validation"))
        for epoch, loss in enumerate(one.outcome[f"{part}_cross_entropy"], 1)
    ]
    report.tidy["loss"] = pd.DataFrame(steps, columns=["row", "atlases", "fold", "epoch", "scans", "cross_entropy"])
    released, paper = (find(rows, "aidfusion", version) for version in ("released", "paper"))
    if not steps:
        report.not_run("loss", title, released.absent, ["epochs"])
        return
    section, report.findings["epochs"] = report.section("loss", title), verdicts.not_run(released.absent)
    for row in (released, paper):
        if not (epochs := [len(one.outcome["train_loss"]) for one in results.finished(*row.experiments)]):
            continue
        ours, cap = f"{np.mean(epochs):.0f} on average, from {min(epochs)} to {max(epochs)}", row.setting("max_epochs")
        capped = f"{epochs.count(cap)} of {len(epochs)} folds reached our limit of {cap}; the paper has none."
        section.answer(f"The epochs that {row.label} trains for: {ours}. {capped}")
        if row is released:
            finding = verdicts.about(epochs, fact("epochs"), ours).resting_on({"the model": row.scored(results)})
            report.findings["epochs"] = finding.noting(f"This is the authors' code. {capped}").provided(
                len(epochs) == len(row.fits)
            )


def present(report: StudyReport) -> None:
    """Add the answers, and the findings on Figure S4 and on the published epochs."""
    _solver(report)
    _networks(report)
    _cost(report)
    said = (block["text"] for one in report.sections.values() for block in one.blocks if "answer" in block)
    report.answer = " ".join(dict.fromkeys(said))
