"""Notebook 09: maLRR on all sites, and with unbalanced classes."""

from dataclasses import replace
from itertools import chain, product
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from atlasite.methods.registry import METHODS
from atlasite.report import figures
from atlasite.report.published import cells, claims, number
from atlasite.report.report import Report, Section
from atlasite.report.verdicts import Finding, span
from atlasite.runner.datasets import Dataset
from atlasite.runner.fits import Fit
from atlasite.runner.results import Results
from atlasite.studies import answers, selection
from atlasite.studies.comparisons import (
    METRIC_TITLES,
    NOT_YET,
    ComparisonTable,
    by_site,
    describe,
    find_version,
    first_of,
    judge,
    metric_note,
    plotted,
    progress,
)
from atlasite.studies.main_results import PROTOCOL_TITLES, adaptation_answer, malrr_and_rivals, site_designs
from atlasite.studies.rows import Row, SiteDesign, fits_of

TARGET_FOLDS = 2
RIVALS = ("baseline1", "lrr", "tca", "dae", "malrr1")
UNBALANCED_RIVALS = ("baseline1", "lrr", "tca", "malrr1")
REFERENCES = ("majority", "logistic", "pca")
SHARES = (20, 40, 60, 80)
# Figure S2's text reads as if the test scans were thinned too, but three of its four values fit the whole site.
WHOLE, THINNED = READINGS = ("whole site", "thinned site")


def all_site_designs(dataset: Dataset) -> list[SiteDesign]:
    """Return the two protocols over all sites: ours, with source labels only, and the paper's."""
    return [SiteDesign.among(dataset, dataset.sites, folds) for folds in (None, TARGET_FOLDS)]


def site_rows(design: SiteDesign, atlas: str) -> list[Row]:
    """Return maLRR and its rivals under one design and atlas."""
    return malrr_and_rivals(design, [atlas], RIVALS)


def few_sources_row(dataset: Dataset) -> Row:
    """Return notebook 02's fits for the focus site."""
    return site_designs(dataset)[1].paper_row("malrr", dataset.site_atlases[:1], "large_sites").at(dataset.focus_site)


def unbalanced_rows(dataset: Dataset, atlas: str, share: int, tested_on: str = THINNED) -> list[Row]:
    """Return rows trained with ``share`` percent of each site's positive scans. Larger shares hold smaller ones."""
    if dataset.positive is None:
        return []
    cohort, everyone = dataset.cohort, all_site_designs(dataset)[1]
    shuffled = np.random.default_rng(dataset.seed).permutation(everyone.scans)
    positive = shuffled[cohort.labels[shuffled] == dataset.positive]
    by_sites = (positive[cohort.sites[positive] == site] for site in dataset.sites)
    dropped = np.concatenate([scans[max(1, round(len(scans) * share / 100)) :] for scans in by_sites])
    design, name = replace(everyone, targets=[dataset.focus_site]), f"share_{share}_whole_site"
    if tested_on == THINNED:
        design, name = replace(design, scans=np.setdiff1d(design.scans, dropped)), f"share_{share}"
    rows = [design.paper_row(method, [atlas], name) for method in (*REFERENCES, *UNBALANCED_RIVALS, "malrr")]
    rows += [design.row("malrr", [atlas], name, solver="convex")]
    return [
        replace(row, fits=tuple(replace(fit, train=np.setdiff1d(fit.train, dropped)) for fit in row.fits))
        for row in rows
    ]


def plan(dataset: Dataset) -> list[Fit]:
    """Return the fits that this study needs."""
    atlases = dataset.site_atlases
    return fits_of(
        *(site_rows(design, atlas) for atlas in atlases for design in all_site_designs(dataset)),
        *(unbalanced_rows(dataset, *case) for case in product(atlases, SHARES, READINGS)),
        [few_sources_row(dataset)],
    )


def _paper_cells(dataset: Dataset, table: str) -> dict[str, dict[str, str]]:
    return cells(table) if dataset.paper_cohort == "ABIDE" else {}


def site_scores(comparison: ComparisonTable) -> pd.DataFrame:
    """Return the reference's score at each site, for ``figures.score_plot``, with the published value."""
    results, row = comparison.results, comparison.reference
    majority = next((one for one in comparison.rows if one.method == "majority"), None)
    published, lines = _paper_cells(results.dataset, f"sites_{'+'.join(row.atlases)}"), {}
    for experiment in row.experiments:
        site = experiment.target_site
        line = lines[site] = {"method": row.method, **plotted(results.scored(experiment))}
        if majority and (scored := results.scored(*majority.at(site).experiments)):
            line["chance"] = 100 * scored.accuracy
        if experiment.protocol == "target_folds" and (cell := published.get(site, {}).get(row.method)):
            line["published"] = number(cell)
    return pd.DataFrame(lines.values(), list(lines))


def _pooled(results: Results, row: Row, published: dict[str, dict[str, str]]) -> Finding:
    """Return the verdict on a row's accuracy over the sites that have a published one, against the mean of those."""
    by_site = {site: number(line["malrr"]) for site, line in published.items() if "malrr" in line}
    if (scored := results.scored(*(row := row.at(*by_site)).experiments)) is None:
        return judge(results, row, np.nan)
    mean = float(np.mean([by_site[site] for site in scored.sites]))
    note = f"Over {len(set(scored.sites))} sites, with the published accuracies weighted by our sites' sizes."
    return replace(judge(results, row, mean), published=f"{mean:.2f}").noting(note)


def _all_sites(report: Report, design: SiteDesign) -> None:
    results, protocol = report.results, design.protocol
    section = report.section(protocol, f"All sites: {PROTOCOL_TITLES[protocol]}")
    for atlas in design.dataset.site_atlases:
        rows, table = site_rows(design, atlas), f"sites_{atlas}"
        comparison = ComparisonTable(results, rows, find_version(rows, "paper" if design.folds else "convex"))
        title = f"{len(design.targets)} sites, {atlas}, {PROTOCOL_TITLES[protocol]}"
        answer = f"Under {atlas}: {adaptation_answer(comparison, RIVALS)}"
        comparison.present(section, f"{protocol}_{atlas}", title, answer)
        if design.folds and not report.answer:
            wins = answers.whether_it_wins(comparison, first_of(rows, RIVALS), "rivals")
            report.answer = comparison.with_caution(f"Over all sites, under {atlas}: {wins}")
        published = _paper_cells(design.dataset, table) if protocol == "target_folds" else {}
        if comparison.scores:
            section.answer(answers.across_sites(comparison, design.targets))
            sites = by_site(results, rows, sorted(design.targets), published)
            section.table(f"{protocol}_{atlas}_by_site", f"{title}, by target site", sites, metric_note(results, rows))
            if published:
                figure = figures.score_figure(site_scores(comparison))
                section.figure(
                    f"{atlas}_sites",
                    f"{comparison.reference.label} at each of {title}",
                    figure,
                    "The largest site is first.",
                )
        if protocol == "target_folds" and cells(table):
            report.findings[f"{table}/best"] = comparison.beats(first_of(rows, RIVALS))
        if published:
            report.findings[table] = _pooled(results, comparison.reference, published)
        for site in published:
            if claim := claims().get(name := f"{table}/{site}/malrr"):
                report.findings[name] = judge(results, comparison.reference.at(site), claim.value)


def _selection(report: Report) -> None:
    results, section = report.results, report.section("selection", "What a choice by test scores would add")
    design = all_site_designs(results.dataset)[1]
    for atlas in results.dataset.site_atlases:
        lines = _paper_cells(results.dataset, f"sites_{atlas}")
        published = {site: number(line["malrr"]) for site, line in lines.items() if "malrr" in line}
        row = find_version(site_rows(design, atlas), "paper")
        selection.present(section, results, row, published, f"selection_{atlas}")


def _fewer_sources(report: Report) -> None:
    dataset, section = report.results.dataset, report.section("sources", "Do more sources help?")
    if len(dataset.sites) == len(dataset.large_sites):
        report.findings["fewer_sources"] = Finding("not run", note="It needs more sites than those of notebook 02.")
        section.not_run(report.findings["fewer_sources"].note)
        return
    few, rows = few_sources_row(dataset), site_rows(all_site_designs(dataset)[1], dataset.site_atlases[0])
    many = [row.at(dataset.focus_site) for row in first_of(rows, (*REFERENCES, "malrr"))]
    cell = _paper_cells(dataset, f"sites_{dataset.site_atlases[0]}").get(dataset.focus_site, {}).get("malrr")
    published = {many[-1]: cell, few: claims()["focus/svm"].published} if cell else {}
    comparison = ComparisonTable(report.results, [*many, few], few, published)
    title = (
        f"{dataset.focus_site} from {len(dataset.large_sites) - 1} large sources and from all {len(dataset.sites) - 1}"
    )
    answer = answers.what_matters(comparison, {many[-1]: "adding the small sites"})
    if comparison.against(many[-1:]):
        score = describe(comparison.scores[few])
        answer = f"From the large sites, maLRR as published scores {score} on {dataset.focus_site}. {answer}"
    comparison.present(section, "sources", title, answer)
    note = "The rival is maLRR from all sources. As in the paper, the folds are five and two."
    report.findings["fewer_sources"] = comparison.beats(many[-1:]).noting(note)


def _unbalanced_groups(dataset: Dataset) -> dict[tuple[str, int, str], list[Row]]:
    return {case: unbalanced_rows(dataset, *case) for case in product(dataset.site_atlases, SHARES, READINGS)}


def share_scores(results: Results) -> pd.DataFrame:
    """Return a line for each atlas, share, reading and method. ``Method`` is the title of ``method``."""
    lines = []
    for case, rows in _unbalanced_groups(results.dataset).items():
        for row in rows:
            scored = results.scored(*row.experiments)
            metrics = [100 * scored.metrics[metric] if scored else np.nan for metric in METRIC_TITLES]
            names = (row.method, replace(row, variant="default").title)
            is_papers = case[1:] == (SHARES[0], WHOLE) and not row.is_ours
            papers = _paper_cells(results.dataset, "unbalanced").get(case[0], {}) if is_papers else {}
            published = papers.get(row.method, "")
            lines.append(
                (*case, *names, progress(scored), published, *metrics, span(scored.interval) if scored else "")
            )
    columns = ["Atlas", "Share (%)", "Tested on", "method", "Method", "Folds", "Published", *METRIC_TITLES.values()]
    return pd.DataFrame(lines, columns=[*columns, "Accuracy's interval"])


def _draw_case(panel: Axes, case: pd.DataFrame, metric: str, published: dict[str, str]) -> None:
    for ((method, _), lines), marker in zip(case.groupby(["method", "Method"], sort=False), "_osv^<>PX", strict=False):
        colour, partial = figures.colour_of(str(method)), lines[lines["Folds"].str.contains(" of ")]
        style: dict[str, Any] = {"color": colour, "marker": marker, "markersize": 5}
        style |= {"linewidth": 2.4, "zorder": 3} if method == "malrr" else {"linewidth": 1}
        dashes = "--" if method == "majority" else ":" if marker == "X" else "-"
        panel.plot(lines["Share (%)"], lines[metric], linestyle=dashes, label=lines["Method"].iloc[0], **style)
        panel.plot(partial["Share (%)"], partial[metric], linestyle="", markerfacecolor="white", **style)
    for method, cell in published.items():
        label = f"Published: {METHODS[method].title}"
        panel.plot(SHARES[0], number(cell), "D", color=figures.colour_of(method), markeredgecolor="black", label=label)


def _draw_shares(section: Section, table: pd.DataFrame, title: str, dataset: Dataset) -> None:
    cases = table.groupby(["Atlas", "Tested on"], sort=False)
    figure, axes = figures.panels(len(cases), 2, size=(4.4, 2.6))
    for panels, ((atlas, tested_on), case) in zip(axes, cases, strict=True):
        published = _paper_cells(dataset, "unbalanced").get(str(atlas), {}) if tested_on == WHOLE else {}
        for panel, metric, marks in zip(panels, ("Accuracy (%)", "Balanced (%)"), (published, {}), strict=True):
            if case[metric].count():
                _draw_case(panel, case, metric, marks)
                label = metric.replace("Balanced", "Balanced accuracy")
                panel.set(xlabel=f"Share of {dataset.positive} scans kept (%)", ylabel=label, xticks=SHARES)
            else:
                figures.nothing_to_show(panel)
            panel.set_title(f"{atlas}, tested on the {tested_on}")
    figures.legend_below(figure)
    note = "A hollow mark rests on part of the folds. On the thinned site, plain accuracy rewards the majority class."
    section.figure("unbalanced", title, figure, note)


def _unbalanced(report: Report) -> None:
    results, dataset = report.results, report.results.dataset
    section, table = report.section("unbalanced", "Unbalanced classes"), share_scores(results)
    if not table["Accuracy (%)"].count():
        section.not_run("It needs two sites or more, a positive class, and its fits.")
        return
    groups, title = (
        _unbalanced_groups(dataset),
        f"{dataset.focus_site} with a share of each site's {dataset.positive} scans",
    )
    least, most = (
        replace(groups[dataset.site_atlases[0], share, WHOLE][-2], variant=f"with {share}% of those scans")
        for share in (SHARES[0], SHARES[-1])
    )
    trend = ComparisonTable(results, [least, most], most)
    if len(trend.scores) == 2:
        low, high = (100 * trend.scores[row].accuracy for row in (least, most))
        ours = f"{low:.1f} at {SHARES[0]}%, {high:.1f} at {SHARES[-1]}%"
        change = answers.what_matters(trend, {least: f"keeping {SHARES[0]}% of them instead"})
        section.answer(
            f"With {SHARES[-1]}% of the {dataset.positive} scans, maLRR as published scores {high:.1f}% on the whole "
            f"site. {change}"
        )
        report.findings["unbalanced/trend"] = trend.beats([least]).noting(f"On the whole site it is {ours}.")
    else:
        section.answer(NOT_YET)
    _draw_shares(section, table, title, dataset)
    shown = table.drop(columns="method") if table["Published"].any() else table.drop(columns=["method", "Published"])
    section.table("unbalanced", title, shown, metric_note(results, chain(*groups.values())))

    for atlas in (name for name in dataset.site_atlases if cells("unbalanced").get(name)):
        rows = groups[atlas, SHARES[0], WHOLE]  # the claims state the share, so the rows' names need not
        fewest = {row.method: replace(row, variant="default") for row in rows if not row.is_ours}
        comparison = ComparisonTable(results, list(fewest.values()), fewest["malrr"])
        report.findings[f"unbalanced/{atlas}/best"] = comparison.beats([fewest[method] for method in UNBALANCED_RIVALS])
        majority = comparison.scores.get(fewest["majority"])
        note = (
            f"Tested on the whole site, where the majority class scores {100 * majority.accuracy:.2f}."
            if majority
            else ""
        )
        for method, cell in cells("unbalanced").get(atlas, {}).items():
            report.findings[f"unbalanced/{atlas}/{method}"] = judge(results, fewest[method], number(cell)).noting(note)


def summarise(results: Results) -> Report:
    """Return the report: the tables, figures and findings of the fits that have run."""
    report = Report(results, "All sites")
    for design in all_site_designs(results.dataset):
        _all_sites(report, design)
    _selection(report)
    _fewer_sources(report)
    _unbalanced(report)
    return report
