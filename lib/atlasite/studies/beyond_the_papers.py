"""Notebook 11: which method works best on a site that training has never seen?"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from atlasite.methods.registry import METHODS
from atlasite.report.report import Report
from atlasite.report.verdicts import NOT_COMPUTED
from atlasite.runner.datasets import Dataset
from atlasite.runner.fits import Fit
from atlasite.runner.results import Finished, Results
from atlasite.studies import answers, main_results, overview
from atlasite.studies.comparisons import ComparisonTable, describe, find, metric_note
from atlasite.studies.connections import TOP, top_connections
from atlasite.studies.rows import Row, SiteDesign, fits_of, kfold

# This row was thought of after the ten folds had been seen, and was fixed before any site was left out.
MEAN = "averaged_with_tangent_logistic_regression"


def _rows(dataset: Dataset, row: Callable[..., Row], network_row: Callable[..., Row]) -> list[Row]:
    every = [name for name in dataset.more_atlases if not dataset.missing([name])] or dataset.more_atlases
    one = dataset.site_atlases[:1]
    rows = [row("majority", ()), row("confounds", ())]
    # A linear model on the very atlases of AIDFusion and of maLRR.
    fewer = [names for names in dict.fromkeys(map(tuple, (one, dataset.atlases))) if set(names) != set(every)]
    rows += [row("logistic", names) for names in fewer]
    rows += [row("logistic", every), row("logistic", every, "tangent", **METHODS["logistic"].recommended_settings)]
    fused = partial(network_row, "aidfusion", dataset.atlases)
    rows += [row("aidfusion", dataset.atlases), fused("released", variant="released")]
    if len(set(dataset.cohort.sites)) > 1:
        rows += [fused("released_centred_sites", variant="released", centre_sites=True)]
        rows += [row("combat", every), row("mida", every), row("pca", one), row("malrr", one)]
        rows += [row("malrr", every)] if every != one else []
    placed = {"sitefusion", "combat", "mida", *(one.method for one in rows), *main_results.COMPARED}
    # A method that no table names joins these, so that a new one needs no edit here.
    for name in sorted(METHODS.keys() - placed):
        make = network_row if METHODS[name].family == "network" else row
        rows.append(make(name, every if "atlases" in METHODS[name].defaults else one))
    return [*rows, row("sitefusion", every)]


def site_out_rows(dataset: Dataset) -> list[Row]:
    """Return the rows that leave out each site in turn. The slow networks are tested on the large sites only."""
    design = SiteDesign.among(dataset, sorted(set(dataset.cohort.sites.tolist())))
    return _rows(dataset, design.row, replace(design, targets=dataset.large_sites).row)


def kfold_rows(dataset: Dataset) -> list[Row]:
    """Return the same rows under cross-validation, with sites mixed."""
    return _rows(dataset, partial(kfold, dataset), partial(kfold, dataset))


def _drawn(unseen: list[Row], mixed: list[Row]) -> Row:
    """SiteFusion's row, whose weights are shown."""
    return unseen[-1] if unseen[-1].fits else mixed[-1]


def plan(dataset: Dataset) -> list[Fit]:
    """Return the fits that this study needs."""
    unseen, mixed = site_out_rows(dataset), kfold_rows(dataset)
    drawn = _drawn(unseen, mixed)
    return fits_of(row.keeping("edge_weight/") if row is drawn else row for row in (*unseen, *mixed))


def _mean_of(first: Finished, second: Finished) -> Finished:
    scores, classes = (first.outcome["scores"] + second.outcome["scores"]) / 2, first.outcome["classes"]
    arrays = {"classes": classes, "scores": scores, "predicted": classes[scores.argmax(axis=1)]}
    return replace(first, outcome=replace(first.outcome, arrays=arrays))


def _with_mean(report: Report, rows: list[Row]) -> list[Row]:
    """Add the plain mean of the probabilities of AIDFusion and of tangent logistic regression. It takes no fit."""
    network, linear = find(rows, "aidfusion"), find(rows, "logistic", "tangent")
    if network.absent or linear.absent:
        return rows
    means = {one: replace(one, variant=MEAN, atlases=linear.atlases) for one in network.experiments}
    for (own, mean), other in zip(means.items(), linear.experiments, strict=True):
        partners = {one.fit.fold: one for one in report.results.finished(other)}
        pairs = [(one, partners[one.fit.fold]) for one in report.results.finished(own) if one.fit.fold in partners]
        planned = len(report.results.planned[own])
        report.results = report.results.adopting(mean, [_mean_of(*pair) for pair in pairs], planned)
    fits = tuple(replace(fit, experiment=means[fit.experiment]) for fit in network.fits)
    return [*rows, replace(network, variant=MEAN, atlases=linear.atlases, fits=fits, derived=True)]


def _answer(comparison: ComparisonTable) -> str:
    """Return whether any model beats the reference, logistic regression, and which comes closest."""
    rivals = [row for row in comparison.rows if row.method != "majority" and row is not comparison.reference]
    if not (leads := comparison.against(rivals)):
        return answers.untested(comparison)
    ahead, best = answers.ahead_and_best(leads)
    count = f"{len(ahead) or 'None'} of the {len(leads)} other models {'are' if len(ahead) > 1 else 'is'}"
    return (
        f"{count} significantly more accurate than logistic regression, which scores "
        f"{describe(comparison.scores[comparison.reference])}. The strongest, {best.replace(' †', '')}, is "
        f"{answers.gap(leads[best])}."
    )


def _unseen_sites(report: Report, rows: list[Row]) -> None:
    results, dataset = report.results, report.results.dataset
    section, comparison = report.section("site_out", "Unseen sites"), ComparisonTable.against_logistic(results, rows)
    sites = sorted(set(dataset.cohort.sites.tolist()))
    everywhere = [
        row for row in rows if not row.variant.startswith("released") or len(sites) == len(dataset.large_sites)
    ]
    each = ComparisonTable.against_logistic(results, everywhere)
    each.present(section, "site_out", f"Leaving out each of {len(sites)} sites", _answer(each))
    if not comparison.scores:
        return
    if len(everywhere) < len(rows):
        large = ComparisonTable.against_logistic(results, [row.at(*dataset.large_sites) for row in rows])
        section.say(
            f"The authors' code is tested on {', '.join(dataset.large_sites)} only. Here is every method there."
        )
        title = f"Leaving out each of the {len(dataset.large_sites)} large sites"
        large.present(section, "site_out_large", title, _answer(large))

    table = pd.DataFrame({"Site": sites, "Scans": [(dataset.cohort.sites == site).sum() for site in sites]})
    for row in comparison.scores:
        scores = (results.scored(*row.at(site).experiments) for site in sites)
        table[comparison.name(row)] = [100 * scored.accuracy if scored else np.nan for scored in scores]
    section.answer(answers.across_sites(comparison, sites))
    section.table("site_out_by_site", "Accuracy (%) on each site left out", table, metric_note(results, rows))


def _reliance(report: Report, row: Row) -> None:
    from atlasite.report import brains

    dataset, section = report.results.dataset, report.section("connections", "What SiteFusion relies on")
    if not (finished := report.results.finished(*row.experiments)):
        section.not_run(row.absent or NOT_COMPUTED.note)
        return
    choices = pd.Series(["; ".join(np.atleast_1d(one.outcome["choice"])) for one in finished]).value_counts()
    section.answer(
        f"SiteFusion's commonest choice, in {choices.iloc[0]} of {len(finished)} folds, is {choices.index[0]}."
    )
    section.table(
        "choices",
        "What SiteFusion chose inside each training fold",
        choices.rename_axis("Choice").reset_index(name="Folds"),
    )
    if len(dataset.classes) > 2:
        return
    atlases = [dataset.cohort.scans.atlas(name) for name in row.atlases]
    figure, axes = brains.views(len(atlases))
    tables = {}
    for panel, atlas in zip(axes, atlases, strict=True):
        folds = np.array([one.outcome[f"edge_weight/{atlas.name}"] for one in finished])
        pairs, weights, tables[atlas.name] = top_connections(atlas, folds)
        if atlas.located:
            brains.connections(panel, atlas, pairs, weights, atlas.name)
    note = f"A positive weight speaks for {dataset.classes[-1]}. Weights describe the classifier, not the disorder."
    title = f"SiteFusion's top {TOP} connections in each atlas"
    first = (f"{one['Region A'].iloc[0]} with {one['Region B'].iloc[0]} in {name}" for name, one in tables.items())
    section.answer(f"The connections with the largest weights join {'; '.join(first)}.")
    if all(atlas.located for atlas in atlases):
        section.figure("connections", title, figure, f"Colour: the weight, as a share of the largest. {note}")
    section.table("connections", title, pd.concat(tables, names=["Atlas"]).reset_index(level=0), note)


def summarise(results: Results) -> Report:
    """Return the report: the tables, figures and findings of the fits that have run."""
    report = Report(results, "Beyond the papers")
    unseen, mixed = site_out_rows(results.dataset), kfold_rows(results.dataset)
    _unseen_sites(report, _with_mean(report, unseen))
    title = f"{len(results.dataset.folds)}-fold cross-validation, with sites mixed"
    rows = _with_mean(report, mixed)
    comparison = ComparisonTable.against_logistic(report.results, rows)
    answer = comparison.present(report.section("kfold", "Sites mixed"), "kfold", title, _answer(comparison))
    each_site = report.comparisons["site_out"]
    if not each_site.leads:
        report.answer = f"With sites mixed: {answer}"
    report.opening["advice"] = overview.advice(each_site, "On unseen sites") or overview.advice(
        comparison, "In cross-validation"
    )
    _reliance(report, _drawn(unseen, mixed))
    return report
