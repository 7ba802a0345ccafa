"""Notebook 07: adaptation between three two-dimensional domains. It uses no cohort."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy.spatial.distance import pdist

from atlasite.evaluation.statistics import Comparison, corrected, mean_test
from atlasite.methods.registry import METHODS
from atlasite.report import figures, verdicts
from atlasite.report.published import cells, number
from atlasite.report.report import Report, Section
from atlasite.report.verdicts import NOT_COMPUTED, Finding, span
from atlasite.runner.datasets import Dataset
from atlasite.runner.fits import TOY_DATA, Experiment, Fit
from atlasite.runner.ledger import POINTS, FitRecord
from atlasite.runner.results import Finished, Results
from atlasite.studies.main_results import ADAPTATION_RIVALS
from atlasite.studies.rows import VERSION_TITLES

PAPER = "paper"  # names the row of maLRR's Algorithm 1; "malrr" is that of our solver
COMPARED = ("majority", "logistic", "pca", *ADAPTATION_RIVALS, PAPER, "malrr")
# The paper's generator is not published, and the choice of one decides the ranking. Verdicts use the first.
GENERATORS = {"default": "turned, scaled and shifted", "no_shifts": "turned and scaled, with no shifts"}
DRAWN = ("malrr", PAPER, "rdalr")


def experiment(method: str, generator: str = "default") -> Experiment:
    """Return a method's experiment on the domains of one generator."""
    if method == PAPER:
        return Experiment("malrr", TOY_DATA, "site_out", f"{PAPER}_{generator}".removesuffix("_default"), "target")
    return Experiment(method, TOY_DATA, "site_out", generator, "target")


def title(method: str) -> str:
    """Return a method's name in a table, with whose solver it has."""
    version = {PAPER: "paper", "malrr": "convex"}.get(method)
    return METHODS[experiment(method).method].title + (f" ({VERSION_TITLES[version]})" if version else "")


def _published() -> dict[str, str]:
    """Return the published accuracies, with maLRR's under both solvers."""
    return cells("toy")["target"] | {PAPER: cells("toy")["target"]["malrr"]}


def plan(dataset: Dataset) -> list[Fit]:
    """Return the fits that this study needs. A fold is a seed of the generator."""
    seeds = range(dataset.effort.synthetic_seeds)
    return [
        Fit(
            experiment(method, generator),
            seed,
            settings={"method": experiment(method).method, "shifts": generator == "default"}
            | ({"solver": "paper"} if method == PAPER else {}),
            keeps=POINTS if method in DRAWN and generator == "default" else (),
        )
        for generator, method, seed in product(GENERATORS, COMPARED, seeds)
    ]


def domain_gap(outcome: FitRecord) -> float:
    """Return the mean distance between domains' centres of one class, over the spread of all adapted points."""
    points, sites, classes = outcome["adapted"], outcome["sites"], outcome["classes"]
    centres = [
        [points[(sites == site) & (classes == label)].mean(axis=0) for site in np.unique(sites)] for label in (0, 1)
    ]
    return float(np.mean([pdist(one).mean() for one in centres]) / (np.sqrt(points.var(axis=0).sum()) or 1))


def _collapse(fits: list[Finished]) -> str:
    """Return with how many seeds a source collapsed, or nothing if none did."""
    count = sum(bool(one.outcome["collapsed"]) for one in fits)
    return "" if not count else "collapsed" if count == len(fits) else f"collapsed with {count} seeds"


def _accuracies(finished: dict[str, list[Finished]]) -> pd.DataFrame:
    """Return the accuracies (seeds, methods) in percent. A collapsed solution has none."""
    by_seed = {name: {one.fit.fold: 100 * one.metrics["accuracy"] for one in fits} for name, fits in finished.items()}
    return pd.DataFrame(by_seed, dtype=float)


def _interval(accuracies: pd.Series) -> tuple[float, float]:
    return mean_test(accuracies.dropna().to_numpy(), folds=False).interval


def _leads(accuracy: pd.DataFrame, reference: str = "malrr") -> dict[str, Comparison]:
    """Return each method's accuracy minus maLRR's, as a fraction."""
    leads = accuracy.sub(accuracy[reference], axis=0).drop(columns=reference).dropna(axis=1, how="all") / 100
    return corrected({str(name): mean_test(lead.dropna().to_numpy(), folds=False) for name, lead in leads.items()})


def _table(finished: dict[str, list[Finished]]) -> pd.DataFrame:
    accuracy = _accuracies(finished)
    leads = _leads(accuracy)
    columns = {
        "Method": {method: title(method) for method in accuracy},
        "Seeds": {method: str(len(fits) or "not run") for method, fits in finished.items()},
        "Solution": {method: _collapse(fits) for method, fits in finished.items()},
        "Published": _published(),
        "Accuracy (%)": accuracy.mean(),
        "95% interval": {method: span(_interval(one), 1) for method, one in accuracy.items()},
        "Lowest": accuracy.min(),
        "Highest": accuracy.max(),
        "Lead": {method: 100 * one.difference for method, one in leads.items()},
        "p (Holm)": {method: one.p_value for method, one in leads.items()},
    }
    return pd.DataFrame(columns, index=accuracy.columns)


def draw(axes: Axes, results: Results, methods: Sequence[str], generator: str) -> None:
    """Draw each method's mean accuracy, with its interval over the seeds."""
    finished = {method: results.finished(experiment(method, generator)) for method in ("majority", *methods)}
    accuracy, seeds, lines = _accuracies(finished), results.dataset.effort.synthetic_seeds, {}
    for method in methods:
        scores, ran = accuracy[method].dropna(), len(finished[method])
        low, high = np.clip(_interval(scores), 0, 100)
        partial = _collapse(finished[method]) or (f"{ran} of {seeds} seeds" if 0 < ran < seeds else "")
        published = number(_published().get(method, "nan"))
        lines[title(method)] = (experiment(method).method, scores.mean(), low, high, partial, published)
    table = pd.DataFrame(lines.values(), list(lines), ["method", "accuracy", "low", "high", "partial", "published"])
    figures.score_plot(axes, table, chance=accuracy["majority"].mean() if finished["majority"] else None)


def _answer(table: pd.DataFrame, domains: str) -> str:
    accuracy, ranked = table["Accuracy (%)"], table["Accuracy (%)"].rank(ascending=False, method="min")
    said = []
    for method in (PAPER, "malrr"):
        if ranked.notna()[method]:
            place = f"place {ranked[method]:.0f} of {accuracy.count()}"
            said.append(f"{title(method)} scores {accuracy[method]:.1f}%, in {place}")
        else:
            said.append(f"{title(method)} {table['Solution'][method] or 'has not run'}")
    if accuracy.count() and (best := str(accuracy.idxmax())) not in (PAPER, "malrr"):
        said.append(f"{title(best)} is highest, at {accuracy[best]:.1f}%")
    return f"With {domains}: {'; '.join(said)}."


def _accuracy(section: Section, results: Results, generator: str, finished: dict[str, list[Finished]]) -> None:
    table, domains = _table(finished), f"domains {GENERATORS[generator]}"
    section.answer(_answer(table, domains))
    note = (
        "Intervals are over seeds. Lead: the row's accuracy minus that of maLRR with our solver, with a paired t-test. "
        "α, and Algorithm 1's β, are the powers of ten that best carry each source's labels to the other, among those "
        "that keep both sources. A collapsed solution shrinks a source towards zero, and is given no accuracy. "
        "In two dimensions, centring + PCA is centring alone."
    )
    name = "accuracy" if generator == "default" else f"accuracy_{generator}"
    section.table(name, f"Accuracy on the target domain, with {domains}", table, note)
    figure, [[axes]] = figures.panels(size=(8, 3))
    draw(axes, results, COMPARED[1:], generator)
    figures.legend_below(figure)
    section.figure(name, f"Accuracy with {domains}", figure, "The published values come from another generator.")
    warned = {name: [one for one in fits if one.outcome.warnings] for name, fits in finished.items()}
    section.warn(
        [
            f"{title(name)}, with {len(fits)} seeds: {fits[0].outcome.warnings[0]}"
            for name, fits in warned.items()
            if fits
        ]
    )


def _judge(report: Report, finished: dict[str, list[Finished]]) -> None:
    accuracy, table = _accuracies(finished), _table(finished)
    note = "Values from different generators cannot confirm or refute each other."
    for method in cells("toy")["target"]:
        if finished[row := PAPER if method == "malrr" else method]:
            ours = table.loc[row, "Solution"] or f"{accuracy[row].mean():.2f}"
            report.findings[f"toy/target/{method}"] = Finding(
                "inconclusive", ours, table.loc[row, "95% interval"], note
            )
    leads = _leads(accuracy, PAPER)
    if collapse := _collapse(finished[PAPER]):
        note = "The paper's Algorithm 1 shrinks a source towards zero. Our solver cannot decide the paper's claim."
        report.findings |= dict.fromkeys(("toy/best", "toy/compact"), Finding("inconclusive", collapse, note=note))
    elif rivals := [method for method in ADAPTATION_RIVALS if method in leads]:
        finding = verdicts.beats({METHODS[method].title: leads[method] for method in rivals})
        report.findings["toy/best"] = finding.provided(bool(accuracy.notna().all(axis=None)))


def _pictures(report: Report, convex: list[Finished], malrr: list[Finished], rdalr: list[Finished]) -> None:
    section = report.section("domains", "The domains, before and after")
    if not malrr or not len(convex) == len(malrr) == len(rdalr):
        section.not_run(NOT_COMPUTED.note)
        return
    first = malrr[0].outcome
    views = {"Original": first["points"]}
    for method, (one, *_) in zip(DRAWN, (convex, malrr, rdalr), strict=True):
        views[f"After {title(method)}{', collapsed' if one.outcome['collapsed'] else ''}"] = one.outcome["adapted"]
    figure, [axes] = figures.panels(1, len(views), size=(2.9, 3.2))
    for panel, (name, points) in zip(axes, views.items(), strict=True):
        for site, colour in zip(np.unique(first["sites"])[::-1], figures.COLOURS, strict=False):
            for label, marker in enumerate("o^"):
                chosen = points[(first["sites"] == site) & (first["classes"] == label)]
                panel.scatter(*chosen.T, s=10, color=colour, marker=marker, alpha=0.6, label=f"{site}, class {label}")
        panel.set(title=name, xlabel="Dimension 1", ylabel="Dimension 2")
    figures.legend_below(figure, columns=3)

    gap, rdalr_gap = (np.mean([domain_gap(one.outcome) for one in fits]) for fits in (convex, rdalr))
    section.answer(
        f"The gap between the domains' class centres, in units of the points' spread, is {gap:.2f} after maLRR with "
        f"our solver, and {rdalr_gap:.2f} after RDALR."
    )
    section.figure("domains", "Three domains, with the first seed", figure)
    if collapse := _collapse(malrr):
        section.say(f"The paper's Algorithm 1 {collapse}: it shrinks a source towards zero, so its gap means nothing.")
        return
    ours, theirs = (np.array([domain_gap(one.outcome) for one in fits]) for fits in (malrr, rdalr))
    gaps = f"{ours.mean():.2f} after maLRR, {theirs.mean():.2f} after RDALR"
    section.say(f"With the paper's Algorithm 1, it is {gaps}.")
    report.findings["toy/compact"] = verdicts.positive(theirs - ours, f"a gap of {gaps}", folds=False)


def summarise(results: Results) -> Report:
    """Return the report: the tables, figures and findings of the fits that have run."""
    report = Report(results, "Synthetic adaptation", synthetic=True)
    runs = {one: {method: results.finished(experiment(method, one)) for method in COMPARED} for one in GENERATORS}
    _pictures(report, *(runs["default"][method] for method in DRAWN))
    section = report.section("accuracy", "Accuracy on the target domain")
    for generator, finished in runs.items():
        if any(finished.values()):
            _accuracy(section, results, generator, finished)
    if any(runs["default"].values()):
        _judge(report, runs["default"])
        report.answer = _answer(_table(runs["default"]), f"domains {GENERATORS['default']}")
    else:
        section.not_run(NOT_COMPUTED.note)
    return report
