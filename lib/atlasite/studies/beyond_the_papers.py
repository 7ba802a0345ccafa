"""Notebook 11: the answer to which method works best on a site that training has never seen."""

import numpy as np
import pandas as pd

from atlasite.studies import answers, overview
from atlasite.studies.comparisons import find, metric_note
from atlasite.studies.connections import TOP, top_connections, towards_positive
from atlasite.studies.study_report import StudyReport


def _by_site(report: StudyReport) -> None:
    table, section = report.comparisons["site_out"], report.sections["site_out"]
    if not table.scores:
        return
    frame = pd.Series(report.results.dataset.cohort.sites).value_counts().sort_index()
    frame = frame.rename_axis("Site").reset_index(name="Scans")
    for row in table.scores:
        scores = (row.at(site).scored(report.results) for site in frame["Site"])
        frame[table.name(row)] = [100 * scored.accuracy if scored else np.nan for scored in scores]
    section.answer(answers.across_sites(table))
    section.table(
        "site_out_by_site", "Accuracy (%) on each site left out", frame, metric_note(report.results, table.rows)
    )


def _reliance(report: StudyReport) -> None:
    from atlasite.report import brains

    dataset, row = report.results.dataset, find(report.rows("connections"), "sitefusion")
    if not (finished := report.results.finished(*row.experiments)):
        report.not_run("connections", "What SiteFusion relies on", row.absent)
        return
    section = report.section("connections", "What SiteFusion relies on")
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
        folds = towards_positive(dataset) * np.array([one.outcome[f"edge_weight/{atlas.name}"] for one in finished])
        pairs, weights, tables[atlas.name] = top_connections(atlas, folds)
        if atlas.located:
            brains.connections(panel, atlas, pairs, weights, atlas.name)
    note = f"A positive weight speaks for {dataset.positive}. Weights describe the classifier, not the disorder."
    title = f"SiteFusion's top {TOP} connections in each atlas"
    first = (f"{one['Region A'].iloc[0]} with {one['Region B'].iloc[0]} in {name}" for name, one in tables.items())
    section.answer(f"The connections with the largest weights join {'; '.join(first)}.")
    if all(atlas.located for atlas in atlases):
        section.figure("connections", title, figure, f"Colour: the weight, as a share of the largest. {note}")
    section.table("connections", title, pd.concat(tables, names=["Atlas"]).reset_index(level=0), note)


def present(report: StudyReport) -> None:
    """Add the answers, and the advice on which method to use."""
    report.present("site_out")
    _by_site(report)
    report.present("site_out_large")
    mixed, unseen = report.present("kfold"), report.comparisons["site_out"]
    if not unseen.leads:
        report.answer = f"With sites mixed: {mixed}"
    advice = overview.advice(unseen, "On unseen sites")
    report.opening["advice"] = advice or overview.advice(report.comparisons["kfold"], "In cross-validation")
    _reliance(report)
