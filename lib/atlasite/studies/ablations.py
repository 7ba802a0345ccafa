"""Notebook 05: the answers and verdicts on AIDFusion without each of its components."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from atlasite.report import figures, verdicts
from atlasite.report.published import cells, number
from atlasite.report.report import Section
from atlasite.report.tables import significant
from atlasite.runner.results import Finished
from atlasite.studies import answers
from atlasite.studies.attention import draw_attention, mean_attention
from atlasite.studies.comparisons import REMOVED, ComparisonTable, judge
from atlasite.studies.counterparts import Published, other_cohort
from atlasite.studies.derived import by_fold
from atlasite.studies.rows import Row
from atlasite.studies.study_report import StudyReport

# What each row of the published ablation switches off, by which ours is recognised. The paper's first ablation is a
# plain Transformer, so the identity embedding goes with the incompatible nodes.
COMPONENTS = {
    "incompatible_nodes": ("incompatible_nodes", "identity_embedding"),
    "message_passing": ("message_passing",),
    "subject_consistency": ("subject_consistency",),
    "population_consistency": ("population_consistency",),
}
PUBLISHED_ROWS = {f"no_{name}": off for name, off in COMPONENTS.items()}
PUBLISHED_ROWS |= {"no_components": sum(COMPONENTS.values(), ()), "default": ()}
TWO_ATLASES = "It needs two atlases or more in `atlases`."

# For each fold that has both: the fit without a component, and the fit with it.
Pairs = list[list[Finished]]


def _imbalance(fit: Finished) -> float:
    maps = (fit.outcome[f"attention/{name}"] for name in fit.fit.experiment.atlases[:2])
    first, second = (np.std(one) / np.mean(one) for one in maps)
    return abs(first - second) / (first + second)


@dataclass(frozen=True)
class Effect:
    """A quantity that the paper says a component shrinks. ``array`` starts the names of the arrays that it needs."""

    claim: str
    title: str
    array: str
    labels: tuple[str, str] = ("", "")

    def of(self, fit: Finished) -> float:
        return _imbalance(fit) if self.array == "attention/" else float(np.abs(fit.outcome[self.array]).mean())


EFFECTS = {
    "subject_consistency": Effect("pooled_difference", "Mean |ΔĤ|", "pooled_difference", ("Feature", "Cluster")),
    "population_consistency": Effect("similarity_difference", "Mean |ΔG|", "similarity_difference", ("Scan", "Scan")),
    "incompatible_nodes": Effect("attention_balance", "The imbalance of the attention maps", "attention/"),
}


def _without(table: ComparisonTable, component: str) -> Row:
    return table.variation(**dict.fromkeys(COMPONENTS[component], False))


def _answer(table: ComparisonTable) -> str:
    answer = answers.what_matters(table, "removal")
    if not (leads := {name: lead for name in COMPONENTS if (lead := table.lead(_without(table, name)))}):
        return answer
    helping = [name.replace("_", " ") for name, lead in leads.items() if lead.significant and lead.difference < 0]
    found = f"These components help: {', '.join(helping)}." if helping else "No component is shown to help."
    return f"{found} {answer}"


def _seeds(report: StudyReport) -> None:
    if not (rows := [row for row in report.rows("seeds") if row.seeds and not row.absent]):
        report.not_run("seeds", "The spread over seeds", "It needs `network_seeds` of 2 or more.")
        return
    section = report.section("seeds", "The spread over seeds")
    scored = {row.title: [report.results.scored(*one.experiments) for one in (row, *row.seeds)] for row in rows}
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


def _pairs(table: ComparisonTable, component: str) -> Pairs:
    """Return the folds that have run with and without a component, and have kept the arrays that show its effect."""
    array, pairs = EFFECTS[component].array, by_fold(table.results, [_without(table, component), table.reference])
    return [
        pair for pair in pairs.values() if all(any(n.startswith(array) for n in one.outcome.arrays) for one in pair)
    ]


def _draw_difference(section: Section, pairs: Pairs, effect: Effect) -> None:
    maps, symbol = [np.abs(one.outcome[effect.array]) for one in pairs[0]], effect.title.removeprefix("Mean ")
    figure, [axes] = figures.panels(1, 2)
    for panel, values, title in zip(axes, maps, ("Without the loss", "With the loss"), strict=True):
        image = figures.heatmap(panel, values, title, effect.labels, vmin=0, vmax=np.max(maps))
    figure.colorbar(image, ax=axes, label=symbol)
    section.figure(effect.array, f"{symbol} between the first two atlases, on one fold's test scans", figure)


def _draw_attention(section: Section, pairs: Pairs, _: Effect) -> None:
    atlases = [pairs[0][0].dataset.cohort.scans.atlas(name) for name in pairs[0][0].fit.experiment.atlases[:2]]
    figure, axes = figures.panels(2, 2, size=(4.6, 3.7))
    for panels, atlas in zip(axes, atlases, strict=True):
        for panel, finished, state in zip(panels, zip(*pairs, strict=True), ("without", "with"), strict=True):
            draw_attention(panel, mean_attention(finished, atlas), atlas, f"{atlas.name}, {state} the nodes")
    note = "A map's contrast is its standard deviation over its mean. The imbalance of contrasts is |a − b| / (a + b)."
    section.figure("attention", f"Attention without and with incompatible nodes, over {len(pairs)} folds", figure, note)


def _effect(report: StudyReport, table: ComparisonTable, component: str, reason: str) -> None:
    """Add the counterpart of Figure 7, 8 or 9, and the finding on its claim."""
    effect, title = EFFECTS[component], component.replace("_", " ").capitalize()
    if not (pairs := _pairs(table, component)):
        rows = (_without(table, component), table.reference)
        reason = reason or rows[0].absent or (REMOVED if table.complete(rows) else "")
        report.not_run(component, title, reason, [effect.claim])
        return
    without, whole = np.array([[effect.of(one) for one in pair] for pair in pairs]).T
    ours, section = (
        f"{significant(whole.mean())} with it, {significant(without.mean())} without",
        report.section(component, title),
    )
    section.answer(
        f"In {table.reference.label}, {effect.title[0].lower()}{effect.title[1:]} is smaller with the component in "
        f"{(whole < without).sum()} of {len(pairs)} folds: on average {ours}."
    )
    draw: Callable[[Section, Pairs, Effect], None] = (
        _draw_attention if effect.array == "attention/" else _draw_difference
    )
    draw(section, pairs, effect)
    report.findings[effect.claim] = table.resting_on(
        verdicts.positive(without - whole, ours), [_without(table, component)]
    )


def _effects_table(section: Section, table: ComparisonTable) -> None:
    """Add the three quantities of Figures 7 to 9 as one table."""
    lines = []
    for component, effect in EFFECTS.items():
        if pairs := _pairs(table, component):
            without, whole = np.array([[effect.of(one) for one in pair] for pair in pairs]).T
            means, smaller = map(significant, (whole.mean(), without.mean())), (whole < without).sum()
            lines.append((component.replace("_", " ").capitalize(), effect.title, *means, f"{smaller} of {len(pairs)}"))
    if lines:
        frame = pd.DataFrame(
            lines, columns=["Component", "Quantity", "With it", "Without", "Folds where it is smaller"]
        )
        section.table("effects_ours", f"What each component shrinks in {table.reference.label}", frame)


def present(report: StudyReport) -> None:
    """Add the answers, and the findings on the published ablation and on Figures 7 to 9."""
    dataset, published = report.results.dataset, dict[Row, Published]()
    table = report.comparison("ablations")
    for name, off in PUBLISHED_ROWS.items():
        row, cell = table.variation(**dict.fromkeys(off, False)), cells("ablations")[name]["aidfusion"]
        published[row] = Published(cell, other_cohort(dataset, "ADNI"))
        report.findings[f"ablations/{name}/aidfusion"] = judge(report.results, row, number(cell))
    table = report.comparison("ablations", published.get)
    report.findings["ablation"] = table.beats([_without(table, name) for name in COMPONENTS], table.variation())
    reason = TWO_ATLASES if len(dataset.atlases) < 2 else ""
    if reason:
        report.findings = dict.fromkeys(report.findings, verdicts.not_run(reason))
        for name in ("ablations", "ablations_ours", "readout"):
            report.not_run(name, report.comparison(name).title, reason)
    else:
        report.present("ablations", _answer(table))
        report.present("ablations_ours", _answer(report.comparison("ablations_ours")))
        _effects_table(report.sections["ablations_ours"], report.comparisons["ablations_ours"])
        report.present("readout", answers.what_matters(report.comparison("readout")))
    _seeds(report)
    for component in EFFECTS:
        _effect(report, table, component, reason)
