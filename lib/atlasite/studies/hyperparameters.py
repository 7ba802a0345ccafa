"""Notebook 06: AIDFusion's search on validation data, and its sensitivity to each setting."""

from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from atlasite.methods.registry import METHODS
from atlasite.report import verdicts
from atlasite.report.published import cells, fact, number
from atlasite.report.report import Report
from atlasite.report.tables import significant, written_out
from atlasite.report.verdicts import NOT_COMPUTED, Finding
from atlasite.runner.datasets import Dataset
from atlasite.runner.fits import Fit
from atlasite.runner.results import Finished, Results
from atlasite.studies import answers
from atlasite.studies.comparisons import ComparisonTable, describe, judge, of_the_paper
from atlasite.studies.rows import Row, fits_of, kfold

# Appendix F.
GRID: dict[str, tuple[float, ...]] = {
    "k": (3, 5, 10),
    "lambda_subject": (1e-2, 1e-1, 1, 1e1, 1e2),
    "lambda_population": (1e-2, 1e-1, 1, 1e1, 1e2),
    "lambda_entropy": (1e-6, 1e-5, 1e-4, 1e-3, 1e-2),
    "lambda_orthogonal": (1e-1, 1, 1e1),
    "init_lr": (5e-5, 8e-5, 1e-4, 2e-4, 7e-4),
    "min_lr": (6e-5, 1e-5, 5e-6, 1e-6),
}
LAMBDAS = [name for name in GRID if name.startswith("lambda")]


def _model(dataset: Dataset) -> Any:
    """The AIDFusion of this study, unfitted."""
    fits = kfold(dataset, "aidfusion", dataset.atlases).fits
    return METHODS["aidfusion"].estimator(**dataset.settings_of("aidfusion") | (fits[0].settings if fits else {}))


def own_settings(dataset: Dataset) -> dict[str, Any]:
    """Return the model's own values of the grid's settings. The rates count only under the paper's schedule."""
    model = _model(dataset)
    settings = model.get_params() | {"lambda_subject": model.recipe.lambda_subject, "init_lr": model.first_rate}
    return {name: settings[name] for name in GRID if model.recipe.schedule == "plateau" or not name.endswith("_lr")}


def candidates(dataset: Dataset) -> list[dict[str, Any]]:
    """Return the parameter file's settings, then seeded draws from the grid. A larger budget adds to the list."""
    own = own_settings(dataset)
    grid = [dict(zip(own, values, strict=True)) for values in product(*(GRID[name] for name in own))]
    grid = [one for one in grid if one.get("init_lr", 1) >= one.get("min_lr", 0) and one != own]
    order = np.random.default_rng(dataset.seed).permutation(len(grid))
    return [own, *(grid[at] for at in order[: dataset.effort.search_budget - 1])]


def search_rows(dataset: Dataset) -> list[Row]:
    """Return a row for each candidate. Its test scores are reported only in the folds that choose it."""
    rows = [
        kfold(dataset, "aidfusion", dataset.atlases, f"candidate_{at}", **(settings if at else {}))
        for at, settings in enumerate(candidates(dataset))
    ]
    return [row.with_fits(reported=False) for row in rows]


def reference_rows(dataset: Dataset) -> list[Row]:
    """Return the majority class, logistic regression and the unchanged AIDFusion."""
    return [kfold(dataset, method, dataset.atlases) for method in ("majority", "logistic", "aidfusion")]


def sensitivity_rows(dataset: Dataset) -> list[Row]:
    """Return rows with each λ a tenth and ten times as large, and with the grid's other values of k.

    Our variant's λ are also made a hundred and a thousand times as large, to show where each begins to hurt.
    """
    own, factors = own_settings(dataset), (0.1, 10, *[100, 1000] * (_model(dataset).variant == "regional"))
    changes = [(name, float(f"{own[name] * factor:g}")) for name in LAMBDAS if own[name] for factor in factors]
    changes += [("k", k) for k in GRID["k"] if k != own["k"]]
    return [
        kfold(dataset, "aidfusion", dataset.atlases, f"{name}={value:g}", **{name: value}) for name, value in changes
    ]


def plan(dataset: Dataset) -> list[Fit]:
    """Return the fits that this study needs."""
    return fits_of(reference_rows(dataset), search_rows(dataset), sensitivity_rows(dataset))


def _validation(by_fold: list[dict[int, Finished]], folds: list[int], measure: str) -> np.ndarray:
    """(candidates, folds), at the last epoch."""
    return np.array([[fits[fold].outcome[f"validation_{measure}"][-1] for fold in folds] for fits in by_fold])


def _search(report: Report) -> None:
    results, dataset = report.results, report.results.dataset
    section, rows = report.section("search", "The search"), search_rows(dataset)
    by_fold = [{one.fit.fold: one for one in results.finished(*row.experiments)} for row in rows]
    folds = sorted(set.intersection(*map(set, by_fold)))
    if not folds:
        section.not_run(rows[0].absent or NOT_COMPUTED.note)
        return

    # Each fold picks by its own validation scans, so that its test scans have no say in its model.
    accuracy = (100 * _validation(by_fold, folds, "accuracy")).round(3)
    picks = np.lexsort((_validation(by_fold, folds, "cross_entropy"), -accuracy), axis=0)[0]
    table = pd.DataFrame(candidates(dataset)).map(significant).rename(columns=lambda name: name.replace("_", " "))
    table["Validation accuracy (%)"] = accuracy.mean(axis=1)
    table["Folds that chose it"] = np.bincount(picks, minlength=len(rows))
    note = f"Over {len(folds)} folds. The first row is the parameter file's. Ties go to the lower cross-entropy."
    means = accuracy.mean(axis=1)
    section.answer(
        f"On validation scans the {len(rows)} candidates score {means.min():.1f}% to {means.max():.1f}%. The parameter "
        f"file's settings score {means[0]:.1f}%, and {(picks == 0).sum()} of {len(folds)} folds choose them."
    )
    section.table("candidates", f"Candidates for {reference_rows(dataset)[-1].label}, on validation data", table, note)

    searched = replace(kfold(dataset, "aidfusion", dataset.atlases, "searched"), derived=True)
    chosen = [by_fold[pick][fold] for pick, fold in zip(picks, folds, strict=True)]
    report.results = results.adopting(searched.experiments[0], chosen, len(dataset.folds))
    comparison = ComparisonTable(report.results, [*reference_rows(dataset), searched], searched)
    answer = answers.what_matters(comparison, {comparison.rows[-2]: "keeping the parameter file's settings instead"})
    if comparison.against(comparison.rows[-2:-1]):
        answer = f"With the search, it scores {describe(comparison.scores[searched])} on test scans. {answer}"
    comparison.present(section, "searched", "Each fold's choice, on its test scans", answer, figure=False)
    if len(rows) > 1 and dataset.paper_cohort:
        rival = 1 + accuracy[1:].mean(axis=1).argmax()
        ours = f"{accuracy[0].mean():.1f}% on validation data; the best other, {accuracy[rival].mean():.1f}%"
        finding = verdicts.positive(accuracy[0] - accuracy[rival], ours, tried=len(rows) - 1)
        finding = finding.noting(f"Only {len(rows) - 1} other points of the grid were tried.")
        report.findings[f"search/{dataset.paper_cohort}"] = of_the_paper(
            finding.provided(len(folds) == len(dataset.folds)), searched
        )


def _is_tenfold(row: Row, own: dict[str, Any]) -> bool:
    """Return whether a row changes a λ no more than the paper's claim does."""
    name, _, value = row.variant.partition("=")
    return name in LAMBDAS and round(float(value) / own[name]) <= 10


def _stable(comparison: ComparisonTable, rows: list[Row]) -> Finding:
    """Whether every change of a λ provably stays within the paper's margin, or one provably leaves it."""
    margin, comparisons = fact("sensitivity_points") / 100, comparison.against(rows)
    if not comparisons:
        return NOT_COMPUTED
    name, largest = max(comparisons.items(), key=lambda entry: abs(entry[1].difference))
    finding = Finding(
        "inconclusive", f"up to {100 * abs(largest.difference):.1f} points, for {name}", verdicts.span(largest.interval)
    )
    if all(np.abs(one.interval).max() < margin for one in comparisons.values()):
        finding = replace(finding, verdict="reproduced")
    elif any(one.significant and np.abs(one.interval).min() > margin for one in comparisons.values()):
        finding = replace(finding, verdict="not reproduced")
    return comparison.resting_on(finding, rows)


def _sensitivity(report: Report) -> None:
    results, dataset = report.results, report.results.dataset
    references, changed = reference_rows(dataset), sensitivity_rows(dataset)
    published = {}
    if references[-1].is_ours:  # Table 13 varies the paper's settings, which our variant does not have
        unplanned = Finding("not run", note="It needs `settings.aidfusion.variant: paper`.")
        report.findings |= {f"table13/{name}/aidfusion": unplanned for name in cells("table13")}
    elif dataset.paper_cohort == "ADNI":
        for row in (references[-1], *changed):
            if cell := cells("table13").get(row.variant, {}).get("aidfusion"):
                published[row] = cell
                report.findings[f"table13/{row.variant}/aidfusion"] = judge(results, row, number(cell))
    comparison = ComparisonTable(results, [*references, *changed], references[-1], published)
    section = report.section("sensitivity", "Sensitivity")
    settings = {row: written_out(row.variant).replace("_", " ").replace("=", " = ") for row in changed}
    answer = answers.what_matters(comparison, {row: f"setting {words}" for row, words in settings.items()}, "setting")
    if comparison.against(changed):
        answer = f"{references[-1].label} scores {describe(comparison.scores[references[-1]])}. {answer}"
    title = f"{references[-1].title} with one setting changed"
    report.answer = comparison.present(section, "sensitivity", title, answer, about=changed)
    stable = _stable(comparison, [row for row in changed if _is_tenfold(row, own_settings(dataset))])
    report.findings["table13/stable"] = of_the_paper(stable, references[-1])


def summarise(results: Results) -> Report:
    """Return the report: the tables, figures and findings of the fits that have run."""
    report = Report(results, "Hyperparameters")
    _search(report)
    _sensitivity(report)
    return report
