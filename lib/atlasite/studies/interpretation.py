"""Notebook 10: where AIDFusion attends, which connections maLRR singles out, and whether the labels matter."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from atlasite.data.atlases import Atlas
from atlasite.evaluation.statistics import LEVEL, holm, mean_test
from atlasite.report import figures, verdicts
from atlasite.report.published import fact
from atlasite.report.report import Report, Section
from atlasite.report.verdicts import NOT_COMPUTED, Finding
from atlasite.runner.datasets import Dataset
from atlasite.runner.fits import Fit
from atlasite.runner.results import Finished, Results
from atlasite.studies.agreement import present_agreement
from atlasite.studies.attention import UNIT, by_network, draw_attention, mean_attention
from atlasite.studies.comparisons import of_the_paper
from atlasite.studies.connections import TOP, recurrence, strongest, top_connections
from atlasite.studies.main_results import site_designs
from atlasite.studies.rows import Row, fits_of, kfold, lacking
from atlasite.studies.shuffled import half_rows, shuffled

HIGHLIGHTED = 3  # a network is highlighted if it is among this many that receive the most attention
REAL, SHUFFLED = "real labels", "shuffled labels"
OUTCOMES = ("survives", "leads when shuffled too", "undecided")
RULE = (
    "A finding survives if the real labels give it more attention than shuffled ones, in a paired test over the folds "
    "that have both, corrected for all the atlas's regions or networks. With few folds only a large gain can."
)
NO_SHUFFLES = "The fits on shuffled labels have not run, so this may have nothing to do with the diagnosis."


def attention_row(dataset: Dataset) -> Row:
    return kfold(dataset, "aidfusion", dataset.atlases).keeping("attention/")


def connection_row(dataset: Dataset) -> Row:
    return site_designs(dataset)[1].paper_row("malrr", dataset.site_atlases[:1]).at(dataset.focus_site).keeping("edge_")


def plan(dataset: Dataset) -> list[Fit]:
    rows = [attention_row(dataset), connection_row(dataset)]
    return fits_of(rows, [shuffled(dataset, row) for row in rows], half_rows(dataset))


def _by_labels(report: Report, row: Row) -> dict[str, list[Finished]]:
    """A row's finished fits on ``REAL`` labels and on ``SHUFFLED`` ones, if it has any. Empty without the first."""
    rows = {REAL: row, SHUFFLED: shuffled(report.results.dataset, row)}
    found = {labels: fits for labels, one in rows.items() if (fits := report.results.finished(*one.experiments))}
    return found if REAL in found else {}


def _received(finished: Sequence[Finished], atlas: Atlas) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The attention that each region receives, and each network, with a row for each fold."""
    maps = {one.fit.fold: mean_attention([one], atlas) for one in finished}
    regions = pd.DataFrame([one.mean(axis=0) for one in maps.values()], index=list(maps))
    return regions, pd.DataFrame([by_network(one, atlas) for one in maps.values()], index=list(maps))


def against_shuffled(real: pd.DataFrame, null: pd.DataFrame, count: int) -> pd.DataFrame:
    """Return, for each column of ``real`` (folds, items), how it fares as one of the ``count`` most attended.

    ``null`` has some of the same folds, on shuffled labels. An item survives if the real labels give it significantly
    more attention, fold by fold. The correction is over all items, since the leaders were picked from all.
    """
    gains = (real - null).dropna()
    p_values = holm([mean_test(gains[item].to_numpy(), folds=True).p_value for item in gains])
    leads_anyway = real.columns.isin(null.mean().nlargest(count).index)
    outcome = np.select([(p_values < LEVEL) & (gains.mean() > 0), leads_anyway], OUTCOMES[:2], OUTCOMES[2])
    return pd.DataFrame({"Shuffled": null.mean(), "p (Holm)": p_values, "Outcome": outcome})


def _tally(outcomes: pd.Series, what: str) -> str:
    survive, anyway, undecided = ((outcomes == one).sum() for one in OUTCOMES)
    return (
        f"Of {len(outcomes)} {what}, {survive or 'none'} passed the test against shuffled labels, "
        f"{anyway or 'none'} led with shuffled labels too, and {undecided or 'none'} stayed undecided."
    )


def _draw_attention(section: Section, title: str, fits: dict[str, list[Finished]], atlases: list[Atlas]) -> None:
    """``fits`` has the folds with real labels, and any with shuffled ones."""
    from atlasite.report import brains

    maps, grid = figures.panels(len(atlases), len(fits), size=(5, 4))
    brain, views = brains.views(len(atlases) * len(fits))
    for atlas, panels in zip(atlases, grid, strict=True):
        means = {labels: mean_attention(finished, atlas) for labels, finished in fits.items()}
        scale = {"vmin": np.min([*means.values()]), "vmax": np.max([*means.values()])}
        for panel, (labels, attention) in zip(panels, means.items(), strict=True):
            caption = f"{atlas.name}, {labels}, {len(fits[labels])} folds"
            draw_attention(panel, attention, atlas, caption, **scale)
            top = strongest(received := attention.mean(axis=0))
            if all(one.located for one in atlases):
                brains.regions(views.pop(0), atlas.centroids[top], received[top], caption)
    section.figure("attention", f"{title}: mean attention, by Yeo-7 network", maps)
    if not views:
        title = f"The {TOP} regions that receive the most attention"
        section.figure("attended_regions", title, brain, f"Colour: {UNIT}.")


def _judge_attention(report: Report, row: Row, atlas: Atlas, highlighted: list[str], tally: str) -> None:
    if named := fact("attended_networks").get(atlas.name):
        note = f"The named networks must be among the {HIGHLIGHTED} that receive the most attention."
        finding = verdicts.check(set(named) <= set(highlighted), ", ".join(highlighted), note).noting(tally)
        finding = finding.resting_on({"the model": report.results.scored(*row.experiments)})
        complete = len(report.results.finished(*row.experiments)) == len(row.fits)
        report.findings[f"attention/{atlas.name}"] = of_the_paper(finding.provided(complete), row)


def _attention_table(section: Section, kind: str, tables: list[pd.DataFrame]) -> None:
    if len(table := pd.concat(tables)):
        shown = table.assign(
            **{name: table[name].map("{:.3f}".format) for name in table.filter(["Attention", "Shuffled"])}
        )
        note = f"{UNIT}. {RULE if 'Outcome' in table else ''}".strip()
        section.table(f"attended_{kind}", f"The {kind} that receive the most attention", table, note, shown)


def _attention(report: Report) -> str:
    """Add the section, and return its answer."""
    dataset, section = report.results.dataset, report.section("attention", "AIDFusion's attention")
    row = attention_row(dataset)
    for name in dataset.missing(list(fact("attended_networks"))):
        report.findings[f"attention/{name}"] = Finding("not run", note=lacking([name]))
    if not (fits := _by_labels(report, row)):
        section.not_run(row.absent or NOT_COMPUTED.note)
        return ""
    atlases, region_tables, network_tables = [dataset.cohort.scans.atlas(name) for name in row.atlases], [], []
    for atlas in atlases:
        attention, (by_region, by_net) = mean_attention(fits[REAL], atlas), _received(fits[REAL], atlas)
        top, leading = strongest(attention.mean(axis=0)), by_network(attention, atlas).nlargest(HIGHLIGHTED)
        regions = pd.DataFrame({"Atlas": atlas.name, "Region": atlas.regions, "Network": atlas.networks})
        regions = regions.assign(Attention=attention.mean(axis=0)).iloc[top]
        regions = regions.assign(**{"In a fold's own top ten": recurrence(top, by_region.to_numpy())})
        networks = pd.DataFrame({"Atlas": atlas.name, "Network": leading.index, "Attention": leading})
        said = ""
        if SHUFFLED in fits:
            null_regions, null_networks = _received(fits[SHUFFLED], atlas)
            regions = regions.join(against_shuffled(by_region, null_regions, TOP))
            if len(networks):
                networks = networks.join(against_shuffled(by_net, null_networks, HIGHLIGHTED))
                said = _tally(networks["Outcome"], "such networks")
        if len(leading):
            section.say(
                f"Under {atlas.name}, the most attended networks are {', '.join(leading.index)}. {said}".strip()
            )
        _judge_attention(report, row, atlas, list(leading.index), said)
        region_tables.append(regions)
        network_tables.append(networks)
    what = f"regions that {row.label} attends to most"
    answer = _tally(pd.concat(region_tables)["Outcome"], what) if SHUFFLED in fits else ""
    section.answer(answer or NO_SHUFFLES)
    _draw_attention(section, row.title, fits, atlases)
    _attention_table(section, "networks", network_tables)
    _attention_table(section, "regions", region_tables)
    return answer


def _judge_connections(report: Report, atlas: Atlas, pairs: np.ndarray, said: str) -> None:
    published = {frozenset(pair) for pair in fact("top_connections")}
    shared = len(published & {frozenset(pair) for pair in (pairs + 1).tolist()})
    ours = f"{shared} of the ten are among ours"
    report.findings["top_connections"] = verdicts.check(2 * shared >= TOP, ours, "At least half must be.").noting(said)
    names, named = atlas.regions[pairs.ravel()], fact("frequent_regions")
    found = sum(any(name.startswith(stem) for name in names) for stem in named)
    ours = f"{found} of the {len(named)} appear in our top ten"
    report.findings["frequent_regions"] = verdicts.check(found == len(named), ours, "All must appear.").noting(said)


def _connections(report: Report) -> str:
    """Add the section, and return its answer on the paper's ranking."""
    from atlasite.report import brains

    dataset, section = report.results.dataset, report.section("connections", "maLRR's connections")
    row = connection_row(dataset)
    if not (fits := _by_labels(report, row)):
        report.otherwise = Finding("not run", note=row.absent or NOT_COMPUTED.note)
        section.not_run(report.otherwise.note)
        return ""
    atlas = dataset.cohort.scans.atlas(row.atlases[0])
    rankings = {"edge_magnitude": "the size of the new representation", "edge_weight": "the classifier's weight"}
    rankings = {key: title for key, title in rankings.items() if key in fits[REAL][0].outcome.arrays}
    figure, views = brains.views(len(rankings) * len(fits))
    answers = []
    for key, ranking in rankings.items():
        found = {
            labels: top_connections(atlas, np.array([one.outcome[key] for one in finished]))
            for labels, finished in fits.items()
        }
        pairs, _, table = found[REAL]
        note = f"Regions are numbered from 1. A positive weight speaks for {dataset.classes[-1]}."
        if key == "edge_magnitude":
            table, note = table.iloc[:, :-1], "Regions are numbered from 1. No label is used, so every fold agrees."
        said = NO_SHUFFLES
        if SHUFFLED in found:
            same = table["Regions"].isin(found[SHUFFLED][2]["Regions"])
            table = table.assign(**{"With shuffled labels too": np.where(same, "yes", "no")})
            said = (
                f"Ranked by {ranking}, {same.sum()} of maLRR's top {len(same)} connections lead "
                "with shuffled labels too."
            )
            said += " So none survives: this ranking says nothing about the diagnosis." * bool(same.all())
            answers.append(said)
        section.answer(said)
        section.table(key, f"{row.title}: top connections on {dataset.focus_site}, by {ranking}", table, note)
        for labels, (ends, weights, _) in found.items() if atlas.located else ():
            brains.connections(views.pop(0), atlas, ends, weights, f"By {ranking}, {labels}")
        if key == "edge_magnitude" and atlas.name == "aal116":
            _judge_connections(report, atlas, pairs, said)
    if atlas.located:
        note = "Colour: the value, as a share of the largest."
        section.figure("connections", f"maLRR's top {TOP} connections on {dataset.focus_site}", figure, note)
    return next(iter(answers), "")


def summarise(results: Results) -> Report:
    report = Report(results, "Interpretation")
    report.answer = " ".join(filter(None, [_attention(report), _connections(report), present_agreement(report)]))
    return report
