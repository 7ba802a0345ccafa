"""Notebook 02: each paper's main comparison."""

from collections.abc import Sequence
from dataclasses import replace

from atlasite.report.published import claims
from atlasite.report.report import Report
from atlasite.runner.datasets import Dataset
from atlasite.runner.fits import Fit
from atlasite.runner.results import Results
from atlasite.studies import recipe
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
    atlases = dataset.atlases
    rows = [kfold(dataset, "majority", atlases)]
    rows += [kfold(dataset, method, [atlas]) for method in (*LINEAR, *SINGLE_ATLAS_NETWORKS) for atlas in atlases]
    if len(atlases) > 1:
        rows += [kfold(dataset, method, atlases) for method in LINEAR]
    rows += [kfold(dataset, method, atlases) for method in FUSION_RIVALS]
    return [*rows, *(version_row(dataset, version) for version in VARIANTS)]


def fewer_atlas_rows(dataset: Dataset) -> list[Row]:
    """AIDFusion on the atlases at hand, where the cohort lacks some. No published value is about these rows."""
    missing = dataset.missing(dataset.atlases)
    at_hand = [atlas for atlas in dataset.atlases if atlas not in missing]
    return [version_row(dataset, version, at_hand) for version in VARIANTS if missing and at_hand]


def global_signal_rows(dataset: Dataset) -> list[Row]:
    """AIDFusion's paper regressed it out. These show what that is worth where the cohort's series still have it."""
    wanted = dataset.effort.global_signal_rows and not dataset.global_signal_regressed
    return [without_global_signal(dataset, method, dataset.atlases) for method in ("logistic", "aidfusion") if wanted]


def site_designs(dataset: Dataset) -> list[SiteDesign]:
    return [SiteDesign.among(dataset, dataset.large_sites, folds) for folds in (None, TARGET_FOLDS)]


def malrr_and_rivals(design: SiteDesign, atlas: Sequence[str], rivals: Sequence[str]) -> list[Row]:
    """Under the paper's protocol the rivals are untuned, like its Algorithm 1. Under ours they are tuned, like ours."""
    rival_row = design.paper_row if design.folds else design.row
    return [
        *(design.row(method, atlas) for method in ("majority", "logistic", "pca")),
        *(rival_row(method, atlas) for method in rivals),
        design.paper_row("malrr", atlas),
        design.row("malrr", atlas, solver="convex"),
    ]


def adaptation_rows(design: SiteDesign) -> list[Row]:
    atlas, components = design.dataset.site_atlases[:1], design.dataset.settings_of("malrr").get("n_components")
    n_rows = components if isinstance(components, int) else 50
    return [
        *malrr_and_rivals(design, atlas, ADAPTATION_RIVALS),
        design.paper_row("malrr", atlas, "knn", classifier="knn"),
        design.paper_row("malrr", atlas, "rectangular", n_components=None, n_rows=n_rows),
    ]


def plan(dataset: Dataset) -> list[Fit]:
    adaptation = map(adaptation_rows, site_designs(dataset))
    fusion = [*fusion_rows(dataset), *fewer_atlas_rows(dataset)]
    return fits_of(fusion, global_signal_rows(dataset), *adaptation, recipe.recipe_rows(dataset))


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
    contest = ComparisonTable(results, rows, find_version(fewer, "paper") if fewer else paper, published)
    contest.present(section, "fusion", f"AIDFusion and its baselines, {len(dataset.folds)}-fold cross-validation")
    report.findings["main/best"] = contest.beats([find(rows, method) for method in (*LINEAR, *FUSION_RIVALS)])


def _adaptation(report: Report, design: SiteDesign) -> None:
    results, rows, protocol = report.results, adaptation_rows(design), design.protocol
    section = report.section(protocol, f"Adapting between sites: {PROTOCOL_TITLES[protocol]}")
    contest = ComparisonTable(results, rows, find_version(rows, "paper" if design.folds else "convex"))
    title = f"maLRR and its baselines, {len(design.targets)} sites, {PROTOCOL_TITLES[protocol]}"
    contest.present(section, protocol, title)
    if contest.scores:
        table = by_site(results, rows, design.targets)
        section.table(f"{protocol}_by_site", f"{title}, by target site", table, metric_note(results, rows))

    if protocol == "target_folds":
        report.findings["sites/best"] = contest.beats(first_of(rows, ADAPTATION_RIVALS))
        site, known = design.dataset.focus_site, {}
        for name, variant in (("focus/svm", "paper"), ("focus/knn", "paper_knn")):
            row, claim = find(rows, "malrr", variant).at(site), claims()[name]
            report.findings[name] = judge(results, row, claim.value)
            if design.dataset.paper_cohort in claim.cohorts:
                known[tuple(row.experiments)] = claim.published
        if contest.scores:
            title = f"maLRR and its baselines on {site}, {PROTOCOL_TITLES[protocol]}"
            replace(contest, known=known).at(site).present(section, "focus", title)


def summarise(results: Results) -> Report:
    report = Report(results, "Main results")
    _fusion(report)
    recipe.present(report)
    for design in site_designs(results.dataset):
        _adaptation(report, design)
    return report
