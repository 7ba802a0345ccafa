"""Notebook 08: how the methods converge, and what they cost. Most of its fits are notebook 02's."""

import textwrap

import numpy as np
import pandas as pd

from atlasite.methods.registry import METHODS
from atlasite.report import figures, verdicts
from atlasite.report.published import fact
from atlasite.report.report import Report
from atlasite.report.tables import significant
from atlasite.report.verdicts import NOT_COMPUTED, Finding
from atlasite.runner.datasets import Dataset
from atlasite.runner.fits import Fit
from atlasite.runner.results import Finished, Results
from atlasite.studies.comparisons import NOT_YET, find, find_version, progress
from atlasite.studies.main_results import VARIANTS, fusion_rows, site_designs
from atlasite.studies.rows import Row, fits_of

# An objective has levelled off once it stays this close to its last value.
LEVEL_TOLERANCE = 0.05
SECONDS = "Processor seconds a fold"
COST_COLUMNS = (
    *("Method", "Atlases", "Folds", "Accuracy (%)", "Published epochs and parameters", "Epochs", "Parameters"),
    *(SECONDS, "Device", "Hardware"),
)


def solver_rows(dataset: Dataset) -> list[Row]:
    """Return Algorithm 1, then our solver on the very same problem, so that their objectives can be compared."""
    design, atlas = site_designs(dataset)[0], dataset.site_atlases[:1]
    given = {name: dataset.settings_of("malrr").get(name, "auto") for name in ("alpha", "beta")}
    same = {name: 1.0 if value == "auto" else value for name, value in given.items()}
    same |= {"search": "stepwise", "search_budget": 1, "class_weight": None}
    rows = [
        design.row("malrr", atlas, "paper_with_fixed_penalties", solver="paper", **same),
        design.row("malrr", atlas, "convex_on_the_same_problem", solver="convex", **same),
    ]
    return [row.keeping("objective", "residuals") for row in rows]


def plan(dataset: Dataset) -> list[Fit]:
    """Return the fits that this study needs."""
    return fits_of(solver_rows(dataset), fusion_rows(dataset))


def levels_off_at(objective: np.ndarray) -> int:
    """Return the first iteration, counted from 1, from which the objective stays near its last value."""
    away = np.abs(objective - objective[-1]) > LEVEL_TOLERANCE * abs(objective[-1])
    return int(np.flatnonzero(away).max(initial=-1)) + 2


def _solver(report: Report) -> None:
    section, rows = report.section("solver", "maLRR's solver"), solver_rows(report.results.dataset)
    runs = {row: finished for row in rows if (finished := report.results.finished(*row.experiments))}
    if not runs:
        report.findings["levels_off"] = Finding("not run", note=rows[0].absent or NOT_COMPUTED.note)
        section.not_run(report.findings["levels_off"].note)
        return
    figure, axes = figures.panels(len(runs), 2, size=(4.4, 2.8))
    lines = []
    for (left, right), (row, finished) in zip(axes, runs.items(), strict=True):
        for one in finished:
            site, objective, residual = (
                one.fit.experiment.target_site,
                one.outcome["objective"],
                one.outcome["residuals"].max(axis=1),
            )
            steps = np.arange(1, len(objective) + 1)
            left.plot(steps, objective, label=site, linewidth=1)
            right.plot(steps, residual, linewidth=1)
            lines.append(
                {
                    "Method": row.title,
                    "Target": site,
                    "Iterations": len(objective),
                    "Levels off at": levels_off_at(objective),
                    "Last objective": float(objective[-1]),
                    "Last residual": significant(residual[-1]) if residual[-1] >= 1e-4 else "< 0.0001",
                    "Converged": "yes" if one.outcome["converged"] else "no",
                    "Least length kept (%)": 100 * min(one.outcome["lengths_kept"].tolist(), default=0.0),
                    "Collapsed": "yes" if one.outcome["collapsed"] else "no",
                }
            )
        for panel, label in ((left, "Objective"), (right, "Largest residual")):
            panel.axvline(fact("level_iteration"), color=figures.GREY, linestyle="--", label="Level, by the paper")
            panel.set(title=textwrap.fill(row.label, 40), xlabel="Iteration", ylabel=label)
        figures.log_y(right)
    figures.legend_below(figure, columns=6)
    table = pd.DataFrame(lines)
    note = f"The objective levels off when it stays within {LEVEL_TOLERANCE:.0%} of its last value."
    lengths = "Length kept: the share of its length that a source has after adaptation, for the source with the least."
    objectives = table.pivot(index="Target", columns="Method", values="Last objective").dropna()
    said = []
    if len(runs) == 2 and len(objectives):
        ratios = objectives[rows[0].title] / objectives[rows[1].title]
        said.append(
            f"For the same α and β, it stops at {ratios.min():.2f} to {ratios.max():.2f} times our solver's objective."
        )
        ours_alone = table[(table["Method"] == rows[1].title) & table["Target"].isin(ratios.index[ratios > 1])]
        if collapsed := ours_alone.loc[ours_alone["Collapsed"] == "yes", "Target"].tolist():
            said.append(
                f"For {len(collapsed)} of {len(ratios)} targets ({', '.join(collapsed)}), our solver's lower objective "
                "is a collapse and no better adaptation: it shrinks a source towards zero."
            )
    if rows[0] in runs:
        levels = table.loc[table["Method"] == rows[0].title, "Levels off at"]
        ours = f"iterations {levels.min()} to {levels.max()}"
        paper = f"the paper says by {fact('level_iteration')}"
        said.insert(0, f"maLRR's Algorithm 1 levels off at {ours}, depending on the target; {paper}.")
        finding = verdicts.check(levels.max() <= fact("level_iteration"), ours, note)
        report.findings["levels_off"] = finding.provided(len(levels) == len(rows[0].fits))
    section.answer(" ".join(said) or "Our solver has run, and the paper's Algorithm 1 has not yet.")
    section.figure("solver", "maLRR's objective and residuals, by target site", figure)
    section.table("solver", "maLRR's convergence", table, f"{note} {lengths}")


def _curves(runs: dict[Row, list[Finished]]) -> figures.Figure:
    columns = min(3, len(runs))
    figure, axes = figures.panels(-(-len(runs) // columns), columns, size=(3.3, 2.4))
    for panel, (row, finished) in zip(axes.flat, runs.items(), strict=False):
        watched = finished[0].fit.settings.get("monitor", "cross_entropy")
        for one in finished:
            for key, colour in (("train", figures.BLUE), ("validation", figures.RED)):
                loss = one.outcome[f"{key}_{watched}"]
                label = "Training" if key == "train" else "Validation"
                panel.plot(np.arange(1, len(loss) + 1), loss, color=colour, linewidth=0.7, alpha=0.7, label=label)
        partial = f" [{len(finished)} of {len(row.fits)} folds]" if len(finished) < len(row.fits) else ""
        panel.set(
            title=textwrap.fill(row.title + partial, 36),
            xlabel="Epoch",
            ylabel="Total loss" if watched == "loss" else "Cross-entropy",
        )
    for panel in axes.flat[len(runs) :]:
        panel.remove()
    figures.legend_below(figure)
    return figure


def _cost(results: Results, row: Row) -> dict[str, object]:
    finished = results.finished(*row.experiments)
    line: dict[str, object] = {"Method": row.title, "Atlases": "+".join(row.atlases)}
    line["Folds"] = progress(scored := results.scored(*row.experiments))
    if scored:
        line["Accuracy (%)"] = 100 * scored.accuracy
        machines = [one.outcome.machine for one in finished]
        line["Device"] = " and ".join(sorted({"GPU" if "gpu" in one else "CPU" for one in machines}))
        line["Hardware"] = " and ".join(sorted({one.get("gpu") or one["processor"] for one in machines}))
        line[SECONDS] = np.mean([one.outcome.seconds for one in finished])
    if finished and METHODS[row.method].family == "network":
        line["Epochs"] = np.mean([len(one.outcome["train_loss"]) for one in finished])
        line["Parameters"] = f"{int(finished[0].outcome['n_parameters']):,}"
    if results.dataset.paper_cohort == "ABIDE" and not row.is_ours:
        line["Published epochs and parameters"] = fact("efficiency").get(row.method, "")
    return line


def _cost_answer(table: pd.DataFrame, rows: list[Row]) -> str:
    seconds = dict(zip(rows, table.reindex(columns=[SECONDS])[SECONDS], strict=True))
    named = [find(rows, "logistic"), *(find_version(rows, version) for version in VARIANTS)]
    times = [f"{seconds[row]:.1f} for {row.label}" for row in named if not np.isnan(seconds[row])]
    return f"A fold takes, in processor seconds: {'; '.join(times)}." if times else NOT_YET


def _networks(report: Report) -> None:
    results, section = report.results, report.section("networks", "Training the networks")
    rows = fusion_rows(results.dataset)
    note = (
        "Times are on one thread, tuning and scoring included; compare only rows of the same hardware. "
        "Fits on a GPU share it, and their times include the wait."
    )
    costs, table = report.section("cost", "Cost"), pd.DataFrame([_cost(results, row) for row in rows])
    table = table[[column for column in COST_COLUMNS if column in table]]
    costs.answer(_cost_answer(table, rows))
    costs.table("cost", "The cost of each method", table, note)
    whole = find_version(rows, "paper")
    fused = [row for row in rows if METHODS[row.method].family == "network" and row.atlases == whole.atlases]
    runs = {row: finished for row in fused if (finished := results.finished(*row.experiments))}
    if runs:
        note = (
            "A line per fold. Our variant trains for a fixed number of epochs; the others stop on the validation loss."
        )
        section.figure("loss", "Loss by epoch", _curves(runs), note)
    else:
        section.not_run(whole.absent or NOT_COMPUTED.note)
    if whole in runs:
        epochs = [len(one.outcome["train_loss"]) for one in runs[whole]]
        ours = f"{np.mean(epochs):.0f} on average, from {min(epochs)} to {max(epochs)}"
        cap = (
            METHODS["aidfusion"]
            .estimator(**results.dataset.settings_of("aidfusion") | whole.fits[0].settings)
            .most_epochs
        )
        capped = f"{epochs.count(cap)} of {len(epochs)} folds reached our cap of {cap}; the paper has none."
        section.answer(f"The epochs that {whole.label} trains for: {ours}. {capped}")
        finding = verdicts.about(epochs, fact("epochs"), ours)
        finding = finding.resting_on({"the model": results.scored(*whole.experiments)})
        report.findings["epochs"] = finding.noting(capped).provided(len(epochs) == len(whole.fits))


def summarise(results: Results) -> Report:
    """Return the report: the tables, figures and findings of the fits that have run."""
    report = Report(results, "Convergence and cost")
    _solver(report)
    _networks(report)
    said = (block["text"] for one in report.sections.values() for block in one.blocks if "answer" in block)
    report.answer = " ".join(dict.fromkeys(said))
    return report
