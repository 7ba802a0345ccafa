"""Notebook 02: each paper's main comparison."""

from collections.abc import Sequence
from dataclasses import replace

from atlasite.report.published import claims
from atlasite.report.report import Report, Section
from atlasite.runner.datasets import Dataset
from atlasite.runner.fits import Fit
from atlasite.runner.results import Results
from atlasite.studies import answers, overview, recipe
from atlasite.studies.comparisons import (
    ComparisonTable,
    by_site,
    compare_with_cells,
    find,
    find_version,
    first_of,
    judge,
    metric_note,
)
from atlasite.studies.rows import Row, SiteDesign, fits_of, kfold, version_row, without_global_signal

LINEAR = ("logistic", "svm")
SINGLE_ATLAS_NETWORKS = ("gcn", "transformer", "brainnetcnn")
FUSION_RIVALS = ("mgrl", "mgt", "metaformer", "leenet")
ADAPTATION_RIVALS = ("baseline1", "lrr", "rdalr", "tca", "dae", "malrr1")
COMPARED = (*LINEAR, *SINGLE_ATLAS_NETWORKS, *FUSION_RIVALS, "aidfusion", "pca", *ADAPTATION_RIVALS, "malrr")
VARIANTS = ("paper", "released", "regional")
TARGET_FOLDS = 5
PROTOCOL_TITLES = {"site_out": "source labels only", "target_folds": "with the labels of the target's other folds"}


def fusion_rows(dataset: Dataset) -> list[Row]:
    """Return the rows of AIDFusion's main table: its baselines, then its three variants."""
    atlases = dataset.atlases
    rows = [kfold(dataset, "majority", atlases)]
    rows += [kfold(dataset, method, [atlas]) for method in (*LINEAR, *SINGLE_ATLAS_NETWORKS) for atlas in atlases]
    if len(atlases) > 1:
        rows += [kfold(dataset, method, atlases) for method in LINEAR]
    rows += [kfold(dataset, method, atlases) for method in FUSION_RIVALS]
    return [*rows, *(version_row(dataset, version) for version in VARIANTS)]


def fewer_atlas_rows(dataset: Dataset) -> list[Row]:
    """Return AIDFusion on the atlases at hand, where the cohort lacks some. No published value is about them."""
    missing = dataset.missing(dataset.atlases)
    at_hand = [atlas for atlas in dataset.atlases if atlas not in missing]
    if not missing or not at_hand:
        return []
    linear = [kfold(dataset, "logistic", at_hand)] if len(at_hand) > 1 else []  # single atlases have theirs already
    return [*linear, *(version_row(dataset, version, at_hand) for version in VARIANTS)]


def global_signal_rows(dataset: Dataset) -> list[Row]:
    """Return rows without the global signal, as in AIDFusion's paper, if the cohort's series still have it."""
    wanted = dataset.effort.global_signal_rows and not dataset.global_signal_regressed
    return [without_global_signal(dataset, method, dataset.atlases) for method in ("logistic", "aidfusion") if wanted]


def site_designs(dataset: Dataset) -> list[SiteDesign]:
    """Return the large sites' two protocols: ours, with source labels only, and the paper's."""
    return [SiteDesign.among(dataset, dataset.large_sites, folds) for folds in (None, TARGET_FOLDS)]


def malrr_and_rivals(design: SiteDesign, atlas: Sequence[str], rivals: Sequence[str]) -> list[Row]:
    """Return the rows of a table of maLRR: three references, the rivals, Algorithm 1 and our solver.

    Under the paper's protocol the rivals are untuned, like its Algorithm 1. Under ours they are tuned, like our solver.
    """
    rival_row = design.paper_row if design.folds else design.row
    return [
        *(design.row(method, atlas) for method in ("majority", "logistic", "pca")),
        *(rival_row(method, atlas) for method in rivals),
        design.paper_row("malrr", atlas),
        design.row("malrr", atlas, solver="convex"),
    ]


def adaptation_rows(design: SiteDesign) -> list[Row]:
    """Return the rows of maLRR's main table, with two more readings of the paper's method."""
    atlas, components = design.dataset.site_atlases[:1], design.dataset.settings_of("malrr").get("n_components")
    n_rows = components if isinstance(components, int) else 50
    return [
        *malrr_and_rivals(design, atlas, ADAPTATION_RIVALS),
        design.paper_row("malrr", atlas, "knn", classifier="knn"),
        design.paper_row("malrr", atlas, "rectangular", n_components=None, n_rows=n_rows),
    ]


def plan(dataset: Dataset) -> list[Fit]:
    """Return the fits that this study needs."""
    adaptation = map(adaptation_rows, site_designs(dataset))
    fusion = [*fusion_rows(dataset), *fewer_atlas_rows(dataset)]
    return fits_of(fusion, global_signal_rows(dataset), *adaptation, recipe.recipe_rows(dataset))


def adaptation_answer(comparison: ComparisonTable, rivals: Sequence[str]) -> str:
    """Return whether maLRR, the table's reference, beats its rivals, and how its other solver fares."""
    other = find_version(comparison.rows, "paper" if comparison.reference.is_ours else "convex")
    wins = answers.whether_it_wins(comparison, first_of(comparison.rows, rivals), "rivals")
    linear = answers.beside(comparison, find(comparison.rows, "logistic"))
    return " ".join(filter(None, [wins, answers.beside(comparison, other), linear]))


def _fusion_answer(comparison: ComparisonTable) -> str:
    """Return whether AIDFusion as published beats the baselines that have its atlases."""
    alike = (row for row in comparison.rows if row.atlases == comparison.reference.atlases)
    rivals = [row for row in alike if row.method in (*LINEAR, *FUSION_RIVALS) and row.variant == "default"]
    return answers.whether_it_wins(comparison, rivals)


def _fusion(report: Report) -> None:
    results, dataset = report.results, report.results.dataset
    fewer = fewer_atlas_rows(dataset)
    rows = [*fusion_rows(dataset), *fewer, *global_signal_rows(dataset)]
    paper, released = find_version(rows, "paper"), find_version(rows, "released")
    published = compare_with_cells(report, f"main_{dataset.paper_cohort}", rows)
    for kind, row in (("main", paper), ("released", released)):
        if claim := claims().get(name := f"{kind}/{dataset.paper_cohort}"):
            published[row] = claim.published
            report.findings[name] = judge(results, row, claim.value)

    section = report.section("fusion", "Fusing atlases")
    if dataset.atlases != (asked := dataset.asked("atlases")):
        section.say(f"Substitute atlases: {'+'.join(dataset.atlases)} stands for {'+'.join(asked)}.")
    if fewer:
        alone = "+".join(fewer[0].atlases)
        section.say(f"AIDFusion is shown on {alone} alone. The paper has no such row, so it decides no claim.")
    comparison = ComparisonTable(results, rows, find_version(fewer, "paper") if fewer else paper, published)
    others = [find_version(fewer or rows, version) for version in ("released", "regional")]
    answer = [_fusion_answer(comparison), *(answers.beside(comparison, row) for row in others)]
    answer.append(answers.on_equal_terms(comparison, others[-1]))
    title = f"AIDFusion and its baselines, {len(dataset.folds)}-fold cross-validation"
    comparison.present(section, "fusion", title, " ".join(filter(None, answer)))
    report.findings["main/best"] = comparison.beats([find(rows, method) for method in (*LINEAR, *FUSION_RIVALS)])


def _adaptation(report: Report, design: SiteDesign) -> None:
    results, rows, protocol = report.results, adaptation_rows(design), design.protocol
    section = report.section(protocol, f"Adapting between sites: {PROTOCOL_TITLES[protocol]}")
    comparison = ComparisonTable(results, rows, find_version(rows, "paper" if design.folds else "convex"))
    title = f"maLRR and its baselines, {len(design.targets)} sites, {PROTOCOL_TITLES[protocol]}"
    comparison.present(section, protocol, title, adaptation_answer(comparison, ADAPTATION_RIVALS))
    if comparison.scores:
        section.answer(answers.across_sites(comparison, design.targets))
        table = by_site(results, rows, design.targets)
        section.table(f"{protocol}_by_site", f"{title}, by target site", table, metric_note(results, rows))

    if protocol == "target_folds":
        report.findings["sites/best"] = comparison.beats(first_of(rows, ADAPTATION_RIVALS))
        site, known = design.dataset.focus_site, {}
        for name, variant in (("focus/svm", "paper"), ("focus/knn", "paper_knn")):
            row, claim = find(rows, "malrr", variant).at(site), claims()[name]
            report.findings[name] = judge(results, row, claim.value)
            if design.dataset.paper_cohort in claim.cohorts:
                known[tuple(row.experiments)] = claim.published
        if comparison.scores:
            title = f"maLRR and its baselines on {site}, {PROTOCOL_TITLES[protocol]}"
            focus = replace(comparison, known=known).at(site)
            focus.present(section, "focus", title, f"{site} alone. {adaptation_answer(focus, ADAPTATION_RIVALS)}")


def _overview(report: Report, section: Section) -> None:
    dataset, fusion = report.results.dataset, report.comparisons["fusion"]
    site, adaptation = dataset.focus_site, report.comparisons["target_folds"]
    atlases, on_site = fusion.reference.atlases, [row.at(site) for row in adaptation.rows]
    rows = [row for row in fusion.rows if row.atlases == atlases and row.variant != "global_signal_regressed"]
    cohort = "" if dataset.missing(dataset.atlases) else dataset.paper_cohort
    aidfusion = [
        overview.Line("As its paper describes it", find_version(rows, "paper"), f"main/{cohort}"),
        overview.Line("As its authors' code behaves", find_version(rows, "released"), f"released/{cohort}"),
        overview.Line("Our variant (regional)", find_version(rows, "regional")),
        overview.Line("Logistic regression", find(rows, "logistic")),
    ]
    malrr = [
        overview.Line("As its paper describes it", find_version(on_site, "paper"), "focus/svm"),
        overview.Line("With the paper's k-NN", find(on_site, "malrr", "paper_knn"), "focus/knn"),
        overview.Line("Our solver (convex)", find_version(on_site, "convex")),
        overview.Line("Logistic regression", find(on_site, "logistic")),
    ]
    papers = {
        "AIDFusion": (f"Accuracy (%), {'+'.join(atlases)}", aidfusion),
        "maLRR": (f"Accuracy (%) on {site}, {dataset.site_atlases[0]}", malrr),
    }
    remarks = {"AIDFusion": answers.on_equal_terms(fusion, find_version(rows, "regional"))}
    overview.present_papers(report, section, papers, remarks)
    best = [fusion.with_caution(_fusion_answer(fusion))]
    if not adaptation.reference.absent:
        wins = answers.whether_it_wins(adaptation, first_of(adaptation.rows, ADAPTATION_RIVALS), "rivals")
        best.append(adaptation.with_caution(wins))
    report.answer = " ".join(best)


def summarise(results: Results) -> Report:
    """Return the report: the tables, figures and findings of the fits that have run."""
    report = Report(results, "Main results")
    first = report.section("overview", "Published against ours")
    _fusion(report)
    recipe.present(report)
    for design in site_designs(results.dataset):
        _adaptation(report, design)
    _overview(report, first)
    return report
