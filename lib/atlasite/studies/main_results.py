"""Notebook 02: the answers and verdicts on each paper's main comparison."""

from collections.abc import Sequence

from atlasite.report.published import cells, claims, fact
from atlasite.report.report import Section
from atlasite.studies import answers, overview, selection
from atlasite.studies.comparisons import ComparisonTable, find, judge
from atlasite.studies.counterparts import Published, by_atlases, other_focus_site
from atlasite.studies.overview import Line
from atlasite.studies.rows import Row
from atlasite.studies.site_tables import (
    RIVALS,
    adaptation_answer,
    as_published,
    beats_rivals,
    present_by_site,
    whether_malrr_wins,
)
from atlasite.studies.study_report import PublishedOf, StudyReport

FUSION_RIVALS = ("mgrl", "mgt", "metaformer", "leenet")
BASELINES = ("logistic", "svm", *FUSION_RIVALS)


def main_table(report: StudyReport, rows: Sequence[Row]) -> PublishedOf:
    """Return the lookup of AIDFusion's main table: for our cohort if the paper has it, and otherwise for ABIDE."""
    dataset = report.results.dataset
    cohort = dataset.paper_cohort or "ABIDE"
    return by_atlases(dataset, rows, cells(f"main_{cohort}"), cohort)


def _fusion_answer(table: ComparisonTable) -> str:
    """Return whether the table's AIDFusion beats the baselines that have its atlases."""
    rivals = [row for row in table.others(*BASELINES) if row.atlases == table.reference.atlases and not row.changes]
    return answers.whether_it_wins(table, rivals)


def _fusion(report: StudyReport) -> None:
    dataset, lookup = report.results.dataset, main_table(report, report.rows("fusion"))
    table = report.comparison("fusion", lookup)
    paper, released = (find(table.rows, "aidfusion", version, dataset.atlases) for version in ("paper", "released"))
    report.judge_cells(f"main_{dataset.paper_cohort}", table.rows, "paper")
    for kind, row in (("main", paper), ("released", released)):
        if claim := claims().get(name := f"{kind}/{dataset.paper_cohort}"):
            report.findings[name] = judge(report.results, row, claim.value)
    rivals = [find(table.rows, method, atlases=dataset.atlases) for method in BASELINES]
    report.findings["main/best"] = table.beats(rivals, paper)

    others = [find(table.rows, "aidfusion", version, table.reference.atlases) for version in ("released", "regional")]
    besides = [answers.beside(table, row) for row in others]
    report.present("fusion", answers.joined(_fusion_answer(table), *besides, answers.on_equal_terms(table, others[-1])))
    if paper.absent and not table.reference.absent:
        alone = "+".join(table.reference.atlases)
        report.sections["fusion"].say(f"AIDFusion is shown on {alone} alone, which decides no claim of the paper's.")


def _adaptation(report: StudyReport) -> None:
    dataset = report.results.dataset
    for name in ("site_out", "target_folds"):
        report.present(name, adaptation_answer(report.comparison(name)))
        present_by_site(report, name)
    report.findings["sites/best"] = beats_rivals(report.comparisons["target_folds"], RIVALS)

    rows, published = report.rows("focus"), {}
    elsewhere = other_focus_site(dataset)
    for name, row in (("focus/svm", as_published(rows)), ("focus/knn", as_published(rows, classifier="knn"))):
        report.findings[name] = judge(report.results, row, claims()[name].value)
        published[row] = Published(claims()[name].published, elsewhere)
    report.present("focus", adaptation_answer(report.comparison("focus", published.get)))
    section = report.section("selection", "What choosing on test scores would add")
    known = {} if elsewhere else {dataset.focus_site: claims()["focus/svm"].value}
    selection.present(section, report.results, as_published(report.rows("target_folds")), known)


def _caveats(report: StudyReport, atlases: Sequence[str]) -> dict[str, list[str]]:
    """Return what a reader must know before setting each paper's rows against its published value."""
    dataset, fusion = report.results.dataset, []
    if dataset.paper_cohort and not dataset.cohort.synthetic:
        scans, asked = sum(fact("classes")[dataset.paper_cohort].values()), "+".join(dataset.asked("atlases"))
        fusion.append(
            f"Published: {scans:,} scans under {asked}. Ours: {len(dataset.cohort):,} scans under {'+'.join(atlases)}."
        )
    return {
        "AIDFusion": [
            *fusion,
            "Our variant was designed while looking at test scores on ABIDE, which flatters it there.",
        ],
        "maLRR": [
            "Our preprocessing centres each site and keeps 50 principal components. It was found by looking at test "
            "scores on ABIDE, and the paper's supplement describes no such step."
        ],
    }


def _overview(report: StudyReport, section: Section) -> None:
    dataset, fusion, focus = report.results.dataset, report.comparisons["fusion"], report.comparisons["focus"]
    atlases, cohort = fusion.reference.atlases, "" if dataset.missing(dataset.atlases) else dataset.paper_cohort
    ours = find(fusion.rows, "aidfusion", "regional", atlases)
    aidfusion = [
        Line("As its paper describes it", find(fusion.rows, "aidfusion", "paper", atlases), f"main/{cohort}"),
        Line("As its authors' code behaves", find(fusion.rows, "aidfusion", "released", atlases), f"released/{cohort}"),
        Line("Our variant", ours),
        Line(f"Logistic regression on {'+'.join(atlases)}", find(fusion.rows, "logistic", atlases=atlases)),
    ]
    site, atlas = dataset.focus_site, "+".join(focus.reference.atlases)
    raw = (row for row in focus.rows if row.method == "malrr" and row.changes.get("n_components", "") is None)
    malrr = [
        Line("Algorithm 1 after our preprocessing", as_published(focus.rows), "focus/svm"),
        Line("The same with the paper's k-NN", as_published(focus.rows, classifier="knn"), "focus/knn"),
        *(Line("Algorithm 1 on raw edges, untuned", row) for row in raw),
        Line("Our solver", find(focus.rows, "malrr", "convex")),
        Line(f"Logistic regression on {site}", find(focus.rows, "logistic")),
    ]
    papers = {
        "AIDFusion": (f"Accuracy (%), {'+'.join(atlases)}", aidfusion),
        "maLRR": (f"Accuracy (%) on {site}, {atlas}", malrr),
    }
    remarks = {"AIDFusion": answers.on_equal_terms(fusion, ours)}
    overview.present_papers(report, section, papers, remarks, _caveats(report, atlases))
    sites = report.comparisons["target_folds"]
    best = "" if sites.reference.absent else sites.with_caution(whether_malrr_wins(sites))
    report.answer = answers.joined(fusion.with_caution(_fusion_answer(fusion)), best)


def present(report: StudyReport) -> None:
    """Add the answers, and the findings on the papers' main claims."""
    first = report.section("overview", "Published against ours")
    _fusion(report)
    for name in ("shortfall", "recipe"):
        report.present(name, answers.what_matters(report.comparison(name)))
    _adaptation(report)
    _overview(report, first)
