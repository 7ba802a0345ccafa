"""Notebook 09: the answers and verdicts on maLRR at all sites (Tables SIII, SIV) and with unbalanced classes."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from atlasite.report import figures
from atlasite.report.published import cells, claims, number
from atlasite.report.verdicts import Finding, span
from atlasite.runner.results import Results
from atlasite.studies import answers, selection
from atlasite.studies.comparisons import (
    METRIC_TITLES,
    REMOVED,
    ComparisonTable,
    find,
    judge,
    metric_note,
    plotted,
    progress,
)
from atlasite.studies.counterparts import Published, other_focus_site
from atlasite.studies.rows import Row
from atlasite.studies.site_tables import (
    adaptation_answer,
    as_published,
    beats_rivals,
    present_by_site,
    whether_malrr_wins,
)
from atlasite.studies.study_report import StudyReport

# The rivals that Tables SIII and SIV name, and those of Figure S2.
RIVALS = ("baseline1", "lrr", "tca", "dae", "malrr1")
UNBALANCED_RIVALS = ("baseline1", "lrr", "tca", "malrr1")
# The share of the patients for which Figure S2's values are published, and the largest in the figure.
LEAST, MOST = 20, 80

# A row's published accuracy at each site.
BySite = dict[Row, dict[str, str]]


def _published_by_site(report: StudyReport, name: str, atlas: str) -> BySite:
    table = cells(f"sites_{atlas}") if report.results.dataset.paper_cohort == "ABIDE" else {}
    rows = {method: as_published(report.rows(name), method) for method in (*RIVALS, "malrr")}
    found = {
        row: {site: line[method] for site, line in table.items() if method in line} for method, row in rows.items()
    }
    return {row: sites for row, sites in found.items() if row.at(*sites).fits}


def _published_mean(row: Row, sites: dict[str, str]) -> Published:
    """Return the mean of a row's published accuracies, with each site weighted by our number of scans."""
    fits = row.at(*sites).fits
    mean = np.average(
        [number(sites[one.experiment.target_site]) for one in fits], weights=[len(one.test) for one in fits]
    )
    count, ours = len(row.at(*sites).experiments), len(row.experiments)
    return Published(f"{mean:.2f}", f"{count} of these {ours} sites" if count < ours else "")


def _pooled(results: Results, row: Row, sites: dict[str, str]) -> Finding:
    """Judge a row's accuracy over the tested sites that have a published one, against the mean of those."""
    tested = [site for site in sites if row.at(site).scored(results)]
    row = row.at(*tested or sites)
    mean = _published_mean(row, sites)
    note = f"Over {len(row.experiments)} of the paper's sites, whose published accuracies are weighted by our scans."
    finding = replace(judge(results, row, mean.value), published=mean.cell)
    return finding.noting(note).provided(len(tested) == len(sites))


def _draw_sites(report: StudyReport, name: str, row: Row, sites: dict[str, str]) -> None:
    majority, lines = find(report.rows(name), "majority"), {}
    for experiment in row.experiments:
        site = experiment.target_site
        line = lines[site] = {"method": row.method, **plotted(report.results.scored(experiment))}
        if scored := majority.at(site).scored(report.results):
            line["chance"] = 100 * scored.accuracy
        if site in sites:
            line["published"] = number(sites[site])
    figure, title = (
        figures.score_figure(pd.DataFrame(lines.values(), list(lines))),
        f"{row.label} at each site, {row.atlases[0]}",
    )
    report.sections[name].figure(f"{name}_by_site", title, figure, "The largest site is first.")


def _papers_table(report: StudyReport, atlas: str) -> None:
    """Add the counterpart of Table SIII or SIV, and the findings on its claims."""
    name, source, results = f"target_folds_{atlas}", f"sites_{atlas}", report.results
    by_site, malrr = _published_by_site(report, name, atlas), as_published(report.rows(name))
    table = report.comparison(name, {row: _published_mean(row, sites) for row, sites in by_site.items()}.get)
    report.present(name, f"Under {atlas}: {adaptation_answer(table)}")
    report.answer = report.answer or table.with_caution(f"Over all sites, under {atlas}: {whether_malrr_wins(table)}")
    present_by_site(report, name, by_site)
    if cells(source):
        report.findings[f"{source}/best"] = beats_rivals(table, RIVALS)
    if sites := by_site.get(malrr, {}):
        ours = {site: cell for site, cell in sites.items() if malrr.at(site).fits}
        report.findings[source] = _pooled(results, malrr, ours)
        for site, cell in sites.items():
            report.findings[f"{source}/{site}/malrr"] = judge(results, malrr.at(site), number(cell))
        if malrr in table.scores:
            _draw_sites(report, name, malrr, sites)
    section = report.section(f"selection_{atlas}", f"What choosing on test scores would add, {atlas}")
    selection.present(
        section, results, malrr, {site: number(cell) for site, cell in sites.items()}, f"selection_{atlas}"
    )


def _fewer_sources(report: StudyReport) -> None:
    dataset, rows = report.results.dataset, [row for row in report.rows("sources") if row.fits]
    if len(dataset.sites) == len(dataset.large_sites):
        reason = "It needs more sites than those of notebook 02."
        report.not_run("sources", report.comparison("sources").title, reason, ["fewer_sources"])
        return
    rows.sort(key=lambda row: len(np.union1d(row.fits[0].train, row.fits[0].test)))
    few, many = as_published(rows[::-1]), as_published(rows)
    elsewhere = other_focus_site(dataset)
    cell = {few: claims()["focus/svm"].published, many: cells("sites_aal116")["NYU"]["malrr"]}
    table = report.comparison("sources", {row: Published(text, elsewhere) for row, text in cell.items()}.get)
    report.present("sources", answers.what_matters(table))
    finding = table.beats([many] if many is not few else [], few)
    report.findings["fewer_sources"] = finding.noting("As in the paper, the folds are five and two.")


def _share_scores(report: StudyReport) -> pd.DataFrame:
    """Return a line for each row of Figure S2, with its share, its reading and its metrics."""
    rows, lines = [row for row in report.rows("unbalanced") if "share" in row.changes], []
    published: dict[Row, str] = {}
    for atlas, columns in cells("unbalanced").items() if report.results.dataset.paper_cohort == "ABIDE" else ():
        least = [row for row in rows if row.atlases == (atlas,)]
        published |= {as_published(least, one, share=LEAST, test_scans_too=False): columns[one] for one in columns}
    for row in rows:
        scored = row.scored(report.results)
        line: dict[str, Any] = {"Atlas": row.atlases[0] if row.atlases else "", "Share (%)": row.changes["share"]}
        line |= {"Tested on": "thinned site" if row.changes["test_scans_too"] else "whole site", "Method": row.title}
        line |= {"colour": figures.colour_of(row.method)}
        line |= {"Folds": progress(scored), "Published": published.get(row, np.nan)}
        line |= {title: 100 * scored.metrics[metric] if scored else np.nan for metric, title in METRIC_TITLES.items()}
        lines.append(line | {"Accuracy's interval": span(scored.interval) if scored else ""})
    return pd.DataFrame(lines)


def _judge_shares(report: StudyReport, atlas: str) -> None:
    """Add the findings on Figure S2's values and ranking under one atlas, with the whole site as the test scans."""
    case: dict[str, Any] = {"share": LEAST, "test_scans_too": False}
    rows = [row for row in report.rows("unbalanced") if row.atlases in ((), (atlas,))]
    fewest = {method: as_published(rows, method, **case) for method in (*UNBALANCED_RIVALS, "malrr")}
    published = {fewest[method]: Published(cell) for method, cell in cells("unbalanced")[atlas].items()}
    table = ComparisonTable(report.results, list(fewest.values()), fewest["malrr"], published)
    report.findings[f"unbalanced/{atlas}/best"] = beats_rivals(table, UNBALANCED_RIVALS, **case)
    majority = find(rows, "majority", **case).scored(report.results)
    note = (
        f"Tested on the whole site, where the majority class scores {100 * majority.accuracy:.2f}." if majority else ""
    )
    for method, cell in cells("unbalanced")[atlas].items():
        report.findings[f"unbalanced/{atlas}/{method}"] = judge(report.results, fewest[method], number(cell)).noting(
            note
        )


def _unbalanced(report: StudyReport) -> None:
    dataset, rows, frame = report.results.dataset, report.rows("unbalanced"), _share_scores(report)
    columns = {
        "Atlas": "atlas",
        "Share (%)": "share",
        "Tested on": "tested_on",
        "Method": "row",
        "Published": "published",
    }
    columns |= {title: metric for metric, title in METRIC_TITLES.items()} | {"colour": "colour"}
    report.tidy["unbalanced"] = (
        frame.reindex(columns=list(columns)).rename(columns=columns).astype({"published": float})
    )
    title = f"{dataset.focus_site} with a share of each site's {dataset.positive} scans"
    if not report.tidy["unbalanced"]["accuracy"].count():
        report.not_run("unbalanced", title, rows[0].absent if rows else REMOVED)
        return
    first = [row for row in rows if row.atlases == tuple(dataset.site_atlases[:1])]
    least, most = (
        replace(as_published(first, share=share, test_scans_too=False), name=f"with {share}% of those scans")
        for share in (LEAST, MOST)
    )
    section, trend = report.section("unbalanced", title), ComparisonTable(report.results, [least, most], most)
    section.answer(f"On the whole site: {answers.what_matters(trend)}")
    report.findings["unbalanced/trend"] = trend.beats([least])
    shown = frame.drop(columns="colour" if frame["Published"].count() else ["colour", "Published"])
    section.table("unbalanced", title, shown, metric_note(report.results, rows))
    for atlas in (name for name in dataset.site_atlases if name in cells("unbalanced")):
        _judge_shares(report, atlas)


def present(report: StudyReport) -> None:
    """Add the answers, and the findings on Tables SIII and SIV, section B and Figure S2."""
    for atlas in report.results.dataset.site_atlases:
        _papers_table(report, atlas)
    for atlas in report.results.dataset.site_atlases:
        name = f"site_out_{atlas}"
        report.present(name, f"Under {atlas}: {adaptation_answer(report.comparison(name))}")
        present_by_site(report, name)
    _fewer_sources(report)
    _unbalanced(report)
