"""Notebook 10: where AIDFusion attends, which connections maLRR singles out, and whether the labels matter."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from atlasite.data.atlases import Atlas
from atlasite.evaluation.statistics import LEVEL, holm, mean_test
from atlasite.report import figures, verdicts
from atlasite.report.published import fact
from atlasite.report.report import Section
from atlasite.runner.results import Finished
from atlasite.studies import answers
from atlasite.studies.agreement import present_agreement
from atlasite.studies.attention import UNIT, by_network, draw_attention, mean_attention
from atlasite.studies.comparisons import REMOVED, of_the_paper
from atlasite.studies.connections import TOP, recurrence, strongest, top_connections, towards_positive
from atlasite.studies.rows import Row, lacking
from atlasite.studies.study_report import StudyReport

HIGHLIGHTED = 3  # a network is highlighted if it is among this many that receive the most attention
REAL, SHUFFLED = "real labels", "shuffled labels"
OUTCOMES = ("survives", "leads when shuffled too", "undecided")
RULE = (
    "A finding survives if the real labels give it more attention than shuffled ones, in a paired test over the folds "
    "that have both, corrected for all the atlas's regions or networks. With few folds only a large gain can."
)
NO_SHUFFLES = "The fits on shuffled labels have not run, so this may have nothing to do with the diagnosis."


def _by_labels(report: StudyReport, name: str) -> tuple[Row, dict[str, list[Finished]]]:
    """Return a group's row on real labels, and its finished fits on ``REAL`` and on any ``SHUFFLED`` labels.

    Until the real labels have a fit, there are none.
    """
    rows = {SHUFFLED if row.changes.get("shuffled") else REAL: row for row in report.rows(name)}
    found = {
        labels: fits
        for labels in (REAL, SHUFFLED)
        if labels in rows and (fits := report.results.finished(*rows[labels].experiments))
    }
    return rows.get(REAL, Row("majority", absent=REMOVED)), found if REAL in found else {}


def _received(finished: Sequence[Finished], atlas: Atlas) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the attention that each region receives, and each network, with a row for each fold."""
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


def _draw_attention(
    section: Section, name: str, title: str, fits: dict[str, list[Finished]], atlases: list[Atlas]
) -> None:
    """Add the maps and the brains of the folds with real labels, beside those of any with shuffled ones."""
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
    section.figure(f"{name}_maps", f"{title}: mean attention, by Yeo-7 network", maps)
    if not views:
        title = f"The {TOP} regions that receive the most attention"
        section.figure(f"{name}_regions", title, brain, f"Colour: {UNIT}.")


def _judge_attention(report: StudyReport, row: Row, atlas: Atlas, highlighted: list[str], tally: str) -> None:
    if named := fact("attended_networks").get(atlas.name):
        note = f"The named networks must be among the {HIGHLIGHTED} that receive the most attention."
        finding = verdicts.check(set(named) <= set(highlighted), ", ".join(highlighted), note).noting(tally)
        finding = finding.resting_on({"the model": report.results.scored(*row.experiments)})
        complete = len(report.results.finished(*row.experiments)) == len(row.fits)
        report.findings[f"attention/{atlas.name}"] = of_the_paper(finding.provided(complete), row)


def _attention_table(section: Section, name: str, kind: str, tables: list[pd.DataFrame]) -> None:
    if len(table := pd.concat(tables)):
        shown = table.assign(
            **{column: table[column].map("{:.3f}".format) for column in table.filter(["Attention", "Shuffled"])}
        )
        note = f"{UNIT}. {RULE if 'Outcome' in table else ''}".strip()
        section.table(f"{name}_{kind}", f"The {kind} that receive the most attention", table, note, shown)


def _by_networks(report: StudyReport, name: str, fits: dict[str, list[Finished]]) -> None:
    """Give the notebook the attention that each network receives, with a line for each atlas, labelling and fold."""
    lines = [
        (atlas, labels, one.fit.fold, network, value)
        for labels, finished in fits.items()
        for one in finished
        for atlas in one.fit.experiment.atlases
        for regions in [one.dataset.cohort.scans.atlas(atlas)]
        for network, value in by_network(mean_attention([one], regions), regions).items()
    ]
    report.tidy[name] = pd.DataFrame(lines, columns=["atlas", "labels", "fold", "network", "attention"])


def _attention(report: StudyReport, name: str) -> str:
    """Add the section of a group of rows that have kept their attention, and return its answer."""
    dataset, (row, fits) = report.results.dataset, _by_labels(report, name)
    _by_networks(report, name, fits)
    if not fits:
        claims = [f"attention/{atlas}" for atlas in fact("attended_networks") if name == "attention"]
        report.not_run(name, "AIDFusion's attention", row.absent, claims)
        return ""
    section = report.section(name, f"The attention of {row.label}")
    atlases, region_tables, network_tables = [dataset.cohort.scans.atlas(one) for one in row.atlases], [], []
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
        if name == "attention":
            _judge_attention(report, row, atlas, list(leading.index), said)
        region_tables.append(regions)
        network_tables.append(networks)
    what = f"regions that {row.label} attends to most"
    answer = _tally(pd.concat(region_tables)["Outcome"], what) if SHUFFLED in fits else ""
    section.answer(answer or NO_SHUFFLES)
    _draw_attention(section, name, row.title, fits, atlases)
    _attention_table(section, name, "networks", network_tables)
    _attention_table(section, name, "regions", region_tables)
    return answer


def _judge_connections(report: StudyReport, atlas: Atlas, pairs: np.ndarray, said: str) -> None:
    published = {frozenset(pair) for pair in fact("top_connections")}
    shared = len(published & {frozenset(pair) for pair in (pairs + 1).tolist()})
    ours = f"{shared} of the ten are among ours"
    report.findings["top_connections"] = verdicts.check(2 * shared >= TOP, ours, "At least half must be.").noting(said)
    names, named = atlas.regions[pairs.ravel()], fact("frequent_regions")
    found = sum(any(name.startswith(stem) for name in names) for stem in named)
    ours = f"{found} of the {len(named)} appear in our top ten"
    report.findings["frequent_regions"] = verdicts.check(found == len(named), ours, "All must appear.").noting(said)


def _connections(report: StudyReport) -> str:
    """Add the section, and return its answer on the paper's ranking."""
    from atlasite.report import brains

    dataset, (row, fits) = report.results.dataset, _by_labels(report, "connections")
    if not fits:
        report.not_run("connections", "maLRR's connections", row.absent, ["top_connections", "frequent_regions"])
        return ""
    section, atlas = report.section("connections", "maLRR's connections"), dataset.cohort.scans.atlas(row.atlases[0])
    favoured = dataset.positive or dataset.classes[-1]
    signs = {"edge_magnitude": 1, "edge_weight": towards_positive(dataset)}
    rankings = {"edge_magnitude": "the size of the new representation", "edge_weight": "the classifier's weight"}
    rankings = {key: title for key, title in rankings.items() if key in fits[REAL][0].outcome.arrays}
    figure, views = brains.views(len(rankings) * len(fits))
    sentences = []
    for key, ranking in rankings.items():
        found = {
            labels: top_connections(atlas, signs[key] * np.array([one.outcome[key] for one in finished]))
            for labels, finished in fits.items()
        }
        pairs, _, table = found[REAL]
        note = f"Regions are numbered from 1. A positive weight speaks for {favoured}."
        if key == "edge_magnitude":
            table, note = (
                table.iloc[:, :-1],
                "Regions are numbered from 1. Labels act on it only through the choice of α and β.",
            )
        said = NO_SHUFFLES
        if SHUFFLED in found:
            same = table["Regions"].isin(found[SHUFFLED][2]["Regions"])
            table = table.assign(**{"With shuffled labels too": np.where(same, "yes", "no")})
            said = (
                f"Ranked by {ranking}, {same.sum()} of maLRR's top {len(same)} connections lead "
                "with shuffled labels too."
            )
            if same.all():
                said += " So none survives: this ranking says nothing about the diagnosis."
            sentences.append(said)
        section.answer(said)
        section.table(key, f"{row.title}: top connections on {dataset.focus_site}, by {ranking}", table, note)
        for labels, (ends, weights, _) in found.items() if atlas.located else ():
            brains.connections(views.pop(0), atlas, ends, weights, f"By {ranking}, {labels}")
        if key == "edge_magnitude" and atlas.name == "aal116":
            _judge_connections(report, atlas, pairs, said)
    if atlas.located:
        note = f"Colour: the value, as a share of the largest. A red weight speaks for {favoured}."
        section.figure("connections", f"maLRR's top {TOP} connections on {dataset.focus_site}", figure, note)
    return next(iter(sentences), "")


def present(report: StudyReport) -> None:
    """Add the answers, and the findings on Figures 6 and S3 and Table SII."""
    attention = _attention(report, "attention")
    for name in report.results.dataset.missing(list(fact("attended_networks"))):
        report.findings[f"attention/{name}"] = verdicts.not_run(lacking([name]))
    ours = _attention(report, "attention_ours")
    report.answer = answers.joined(attention or ours, _connections(report), present_agreement(report))
