"""Notebook 05: AIDFusion without each of its components."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from atlasite.report import figures, verdicts
from atlasite.report.published import cells, number
from atlasite.report.report import Report, Section
from atlasite.report.tables import significant
from atlasite.report.verdicts import NOT_COMPUTED, Finding
from atlasite.runner.datasets import Dataset
from atlasite.runner.fits import Fit
from atlasite.runner.ledger import FitRecord
from atlasite.runner.results import Finished, Results
from atlasite.studies import answers
from atlasite.studies.attention import draw_attention, mean_attention
from atlasite.studies.comparisons import ComparisonTable, find, judge
from atlasite.studies.rows import Row, fits_of, kfold, reseeded

COMPONENTS = ("incompatible_nodes", "message_passing", "subject_consistency", "population_consistency")
# The diagnostic that shows each component at work.
DRAWN = {
    "incompatible_nodes": "attention/",
    "subject_consistency": "pooled_difference",
    "population_consistency": "similarity_difference",
}
TWO_ATLASES = "It needs two atlases or more in `atlases`."

Pairs = list[tuple[Finished, Finished]]


def without(*components: str) -> dict[str, bool]:
    """Return the settings that switch these components off.

    The paper's first ablation is a plain Transformer, so the identity embedding goes with the incompatible nodes.
    """
    return dict.fromkeys([*components, *["identity_embedding"] * ("incompatible_nodes" in components)], False)


def ablation_rows(dataset: Dataset) -> list[Row]:
    """Return the references, the whole model, and the model without each component and without all four."""
    atlases = dataset.atlases
    if len(atlases) < 2:
        return []
    return [
        *(kfold(dataset, method, atlases) for method in ("majority", "logistic", "aidfusion")),
        *(kfold(dataset, "aidfusion", atlases, f"no_{component}", **without(component)) for component in COMPONENTS),
        kfold(dataset, "aidfusion", atlases, "no_components", **without(*COMPONENTS)),
    ]


def readout_rows(dataset: Dataset) -> list[Row]:
    """Return the references, our variant, and our variant with the paper's readout; none under another variant."""
    rows = [row for row in ablation_rows(dataset) if row.variant == "default"]
    if not rows or rows[-1].version != "regional":
        return []
    return [*rows, kfold(dataset, "aidfusion", dataset.atlases, "with_the_mean_readout", readout="mean")]


def seed_rows(dataset: Dataset) -> list[list[Row]]:
    """Return the whole model and MGT, a plain Transformer for each atlas, each under several seeds."""
    if len(dataset.atlases) < 2 or (count := dataset.effort.network_seeds) < 2:
        return []
    return [reseeded(dataset, method, dataset.atlases, count) for method in ("aidfusion", "mgt")]


def plan(dataset: Dataset) -> list[Fit]:
    """Return the fits that this study needs."""
    drawn = {f"no_{component}": (name,) for component, name in DRAWN.items()} | {"default": tuple(DRAWN.values())}
    rows = [*ablation_rows(dataset), *readout_rows(dataset), *(row for rows in seed_rows(dataset) for row in rows)]
    return fits_of(row.keeping(*drawn.get(row.variant, ())) if row.method == "aidfusion" else row for row in rows)


def _answer(comparison: ComparisonTable) -> str:
    alone = {find(comparison.rows, "aidfusion", f"no_{name}"): name.replace("_", " ") for name in COMPONENTS}
    changes = {row: f"removing {name}" for row, name in alone.items()}
    changes[find(comparison.rows, "aidfusion", "no_components")] = "removing all four"
    answer = answers.what_matters(comparison, changes, "removal")
    if not (leads := {alone[row]: lead for row in alone for lead in comparison.against([row]).values()}):
        return answer
    helping = [name for name, lead in leads.items() if lead.significant and lead.difference < 0]
    found = f"these components help: {', '.join(helping)}" if helping else "no component is shown to help"
    return f"In {comparison.reference.label}, {found}. {answer}"


def _readout(section: Section, results: Results) -> None:
    if not (rows := readout_rows(results.dataset)):
        section.not_run("It needs two atlases, and our variant of AIDFusion.")
        return
    ours, mean = rows[-2:]
    comparison = ComparisonTable(results, rows, ours)
    answer = answers.what_matters(comparison, {mean: "going back to the paper's mean over regions"})
    comparison.present(section, "readout", f"{ours.title} with either readout", answer, figure=False)


def _seeds(section: Section, results: Results) -> None:
    if not (groups := seed_rows(results.dataset)):
        section.not_run("It needs two atlases, and `network_seeds` of 2 or more.")
        return
    scored = {rows[0].title: [results.scored(*row.experiments) for row in rows] for rows in groups}
    table = pd.DataFrame(
        [[100 * one.accuracy if one and one.complete else np.nan for one in seeds] for seeds in scored.values()],
        pd.Index(scored, name="Method"),
    ).rename(columns=lambda repeat: f"Seed {repeat + 1}")
    spread = pd.Series(np.ptp(table.to_numpy(), axis=1), table.index)
    if spread.notna().any():
        section.answer(
            f"The seed alone moves accuracy by up to {spread.max():.1f} points, so a smaller gap says little."
        )
    else:
        section.answer("Not every seed has run, so the spread is unknown.")
    table = table.assign(Mean=table.mean(axis=1, skipna=False), Spread=spread).reset_index()
    note = "Spread: the highest minus the lowest. An empty cell lacks some of its fits."
    section.table("seeds", "Accuracy (%) on the same folds, by seed", table, note)


def _pairs(results: Results, rows: list[Row], component: str) -> Pairs:
    """The fits without and with a component, for the folds that have both."""
    ablated, whole = (find(rows, "aidfusion", variant) for variant in (f"no_{component}", "default"))
    by_fold = {one.fit.fold: one for one in results.finished(*whole.experiments)}
    return [(one, by_fold[one.fit.fold]) for one in results.finished(*ablated.experiments) if one.fit.fold in by_fold]


def _shrinks(section: Section, pairs: Pairs, name: str, measure: Callable[[FitRecord], float]) -> Finding:
    without, whole = np.array([[measure(one.outcome) for one in pair] for pair in pairs]).T
    ours = f"{significant(whole.mean())} with it, {significant(without.mean())} without"
    smaller = f"{(whole < without).sum()} of {len(pairs)} folds"
    section.answer(f"{name} is smaller with the component in {smaller}: on average {ours}.")
    return verdicts.positive(without - whole, ours).provided(len(pairs) == len(pairs[0][0].dataset.folds))


def _difference(section: Section, pairs: Pairs, key: str, symbol: str, labels: tuple[str, str]) -> Finding:
    finding = _shrinks(section, pairs, f"Mean |{symbol}|", lambda outcome: np.abs(outcome[key]).mean())
    maps = [np.abs(one.outcome[key]) for one in pairs[0]]
    figure, [axes] = figures.panels(1, 2)
    for panel, values, title in zip(axes, maps, ("Without the loss", "With the loss"), strict=True):
        image = figures.heatmap(panel, values, title, labels, vmin=0, vmax=np.max(maps))
    figure.colorbar(image, ax=axes, label=f"|{symbol}|")
    section.figure(key, f"{symbol} between the first two atlases, on one fold's test scans", figure)
    return finding


def _attention(section: Section, pairs: Pairs) -> Finding:
    dataset = pairs[0][0].dataset
    atlases = [dataset.cohort.scans.atlas(name) for name in dataset.atlases[:2]]

    def imbalance(outcome: FitRecord) -> float:
        first, second = (np.std(one) / np.mean(one) for one in (outcome[f"attention/{a.name}"] for a in atlases))
        return abs(first - second) / (first + second)

    finding = _shrinks(section, pairs, "The imbalance of the two maps' contrasts", imbalance)
    figure, axes = figures.panels(2, 2, size=(4.6, 3.7))
    for panels, atlas in zip(axes, atlases, strict=True):
        for panel, finished, state in zip(panels, zip(*pairs, strict=True), ("without", "with"), strict=True):
            draw_attention(panel, mean_attention(finished, atlas), atlas, f"{atlas.name}, {state} the nodes")
    note = "A map's contrast is its standard deviation over its mean; the imbalance is |a − b| / (a + b)."
    section.figure("attention", f"Attention without and with incompatible nodes, over {len(pairs)} folds", figure, note)
    return finding


def summarise(results: Results) -> Report:
    """Return the report: the tables, figures and findings of the fits that have run."""
    report, rows = Report(results, "Ablations"), ablation_rows(results.dataset)
    accuracy = report.section("accuracy", "Accuracy without each component")
    if rows:
        published = {}
        for row in rows if results.dataset.paper_cohort == "ADNI" else ():
            if cell := cells("ablations").get(row.variant, {}).get(row.method):
                published[row] = cell
                report.findings[f"ablations/{row.variant}/aidfusion"] = judge(results, row, number(cell))
        comparison = ComparisonTable(results, rows, find(rows, "aidfusion"), published)
        ablated = [row for row in rows if row.variant != "default"]
        title = f"{comparison.reference.title} without each component"
        comparison.present(accuracy, "ablations", title, _answer(comparison), about=ablated)
        report.findings["ablation"] = comparison.beats([find(rows, "aidfusion", f"no_{one}") for one in COMPONENTS])
    else:
        report.otherwise = Finding("not run", note=TWO_ATLASES)
        accuracy.not_run(TWO_ATLASES)
    _readout(report.section("readout", "Our readout"), results)
    _seeds(report.section("seeds", "The spread over seeds"), results)

    views: dict[str, tuple[str, Callable[[Section, Pairs], Finding]]] = {
        "pooled_difference": (
            "subject_consistency",
            lambda section, pairs: _difference(section, pairs, "pooled_difference", "ΔĤ", ("Feature", "Cluster")),
        ),
        "similarity_difference": (
            "population_consistency",
            lambda section, pairs: _difference(section, pairs, "similarity_difference", "ΔG", ("Scan", "Scan")),
        ),
        "attention_balance": ("incompatible_nodes", _attention),
    }
    for claim, (component, view) in views.items():
        section = report.section(component, component.replace("_", " ").capitalize())
        if rows and (pairs := _pairs(results, rows, component)):
            report.findings[claim] = comparison.resting_on(view(section, pairs), [])
        else:
            section.not_run(NOT_COMPUTED.note if rows else TWO_ATLASES)
    return report
