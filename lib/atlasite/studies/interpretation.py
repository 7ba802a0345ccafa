"""Notebook 10: where AIDFusion attends, and which connections maLRR singles out."""

import numpy as np
import pandas as pd

from atlasite.data.atlases import Atlas
from atlasite.report import figures, verdicts
from atlasite.report.published import fact
from atlasite.report.report import Report
from atlasite.report.verdicts import NOT_COMPUTED, Finding
from atlasite.runner.datasets import Dataset
from atlasite.runner.fits import Fit
from atlasite.runner.results import Results
from atlasite.studies.attention import UNIT, by_network, draw_attention, mean_attention
from atlasite.studies.comparisons import of_the_paper
from atlasite.studies.connections import TOP, recurrence, strongest, top_connections
from atlasite.studies.main_results import site_designs
from atlasite.studies.rows import Row, fits_of, kfold, lacking
from atlasite.studies.shuffled import half_rows, shuffled

HIGHLIGHTED = 3  # a network is highlighted if it is among this many that receive the most attention


def attention_row(dataset: Dataset) -> Row:
    return kfold(dataset, "aidfusion", dataset.atlases).keeping("attention/")


def connection_row(dataset: Dataset) -> Row:
    return site_designs(dataset)[1].paper_row("malrr", dataset.site_atlases[:1]).at(dataset.focus_site).keeping("edge_")


def plan(dataset: Dataset) -> list[Fit]:
    rows = [attention_row(dataset), connection_row(dataset)]
    return fits_of(rows, [shuffled(dataset, row) for row in rows], half_rows(dataset))


def _attention(report: Report) -> None:
    from atlasite.report import brains

    dataset, section = report.results.dataset, report.section("attention", "AIDFusion's attention")
    row = attention_row(dataset)
    for name in dataset.missing(list(fact("attended_networks"))):
        report.findings[f"attention/{name}"] = Finding("not run", note=lacking([name]))
    if not (finished := report.results.finished(*row.experiments)):
        section.not_run(row.absent or NOT_COMPUTED.note)
        return
    atlases = [dataset.cohort.scans.atlas(name) for name in row.atlases]
    maps, [map_axes] = figures.panels(1, len(atlases), size=(5, 4))
    brain, brain_axes = brains.views(len(atlases))
    lines = []
    for atlas, panel, view in zip(atlases, map_axes, brain_axes, strict=True):
        attention = mean_attention(finished, atlas)
        draw_attention(panel, attention, atlas, atlas.name)
        received = attention.mean(axis=0)
        top = strongest(received)
        repeats = recurrence(top, np.array([mean_attention([one], atlas).mean(axis=0) for one in finished]))
        lines += [
            (atlas.name, atlas.regions[at], atlas.networks[at], f"{received[at]:.3f}", count)
            for at, count in zip(top, repeats, strict=True)
        ]
        if atlas.located:
            brains.regions(view, atlas.centroids[top], received[top], atlas.name)
        if highlighted := list(by_network(attention, atlas).nlargest(HIGHLIGHTED).index):
            section.say(
                f"Under {atlas.name}, the networks that receive the most attention are {', '.join(highlighted)}."
            )
        if named := fact("attended_networks").get(atlas.name):
            note = f"The named networks must be among the {HIGHLIGHTED} that receive the most attention."
            finding = verdicts.check(set(named) <= set(highlighted), ", ".join(highlighted), note)
            finding = finding.resting_on({"the model": report.results.scored(*row.experiments)})
            report.findings[f"attention/{atlas.name}"] = of_the_paper(
                finding.provided(len(finished) == len(row.fits)), row
            )
    section.figure(
        "attention", f"{row.title}: mean attention in {len(finished)} of {len(row.fits)} folds, by Yeo-7 network", maps
    )
    if all(atlas.located for atlas in atlases):
        section.figure(
            "attended_regions", f"The {TOP} regions that receive the most attention", brain, f"Colour: {UNIT}."
        )
    table = pd.DataFrame(lines, columns=["Atlas", "Region", "Network", "Attention", "In a fold's own top ten"])
    section.table("attended_regions", "The regions that receive the most attention", table, f"{UNIT}.")


def _judge_connections(report: Report, atlas: Atlas, pairs: np.ndarray) -> None:
    published = {frozenset(pair) for pair in fact("top_connections")}
    shared = len(published & {frozenset(pair) for pair in (pairs + 1).tolist()})
    ours = f"{shared} of the ten are among ours"
    report.findings["top_connections"] = verdicts.check(2 * shared >= TOP, ours, "At least half must be.")
    names, named = atlas.regions[pairs.ravel()], fact("frequent_regions")
    found = sum(any(name.startswith(stem) for name in names) for stem in named)
    ours = f"{found} of the {len(named)} appear in our top ten"
    report.findings["frequent_regions"] = verdicts.check(found == len(named), ours, "All must appear.")


def _connections(report: Report) -> None:
    from atlasite.report import brains

    dataset, section = report.results.dataset, report.section("connections", "maLRR's connections")
    row = connection_row(dataset)
    if not (finished := report.results.finished(*row.experiments)):
        report.otherwise = Finding("not run", note=row.absent or NOT_COMPUTED.note)
        section.not_run(report.otherwise.note)
        return
    atlas = dataset.cohort.scans.atlas(row.atlases[0])
    rankings = {"edge_magnitude": "the size of the new representation", "edge_weight": "the classifier's weight"}
    rankings = {key: title for key, title in rankings.items() if key in finished[0].outcome.arrays}
    figure, axes = brains.views(len(rankings))
    found = {}
    for panel, (key, ranking) in zip(axes, rankings.items(), strict=True):
        found[key], weights, table = top_connections(atlas, np.array([one.outcome[key] for one in finished]))
        note = f"Regions are numbered from 1. A positive weight speaks for {dataset.classes[-1]}."
        if key == "edge_magnitude":
            table, note = table.iloc[:, :-1], "Regions are numbered from 1. No label is used, so every fold agrees."
        section.table(key, f"Top connections on {dataset.focus_site}, by {ranking}", table, note)
        if atlas.located:
            brains.connections(panel, atlas, found[key], weights, f"By {ranking}")
    if atlas.located:
        note = "Colour: the value, as a share of the largest."
        section.figure("connections", f"maLRR's top {TOP} connections on {dataset.focus_site}", figure, note)
    if len(found) == 2:
        first, second = ({tuple(pair) for pair in pairs} for pairs in found.values())
        section.say(f"The two rankings share {len(first & second)} of their {TOP} connections.")
    if atlas.name == "aal116":
        _judge_connections(report, atlas, found["edge_magnitude"])


def summarise(results: Results) -> Report:
    report = Report(results, "Interpretation")
    _attention(report)
    _connections(report)
    return report
