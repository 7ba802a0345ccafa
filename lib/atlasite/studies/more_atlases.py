"""Notebook 03: the multi-atlas methods on each pair of atlases, and on all of them."""

from itertools import combinations

from atlasite.report import verdicts
from atlasite.report.report import Report
from atlasite.report.verdicts import Finding
from atlasite.runner.datasets import Dataset
from atlasite.runner.fits import Fit
from atlasite.runner.results import Results
from atlasite.studies import answers
from atlasite.studies.comparisons import ComparisonTable, compare_with_cells, find
from atlasite.studies.main_results import FUSION_RIVALS
from atlasite.studies.rows import Row, fits_of, kfold, lacking

PAPER_TABLES = {"ADNI": "table10", "ABIDE": "table11"}


def rows_by_set(dataset: Dataset) -> list[list[Row]]:
    """Return the rows of each pair of atlases, then those of all the atlases together."""
    atlases = tuple(dataset.more_atlases)
    sets = dict.fromkeys([*combinations(atlases, 2), atlases])
    methods = ("majority", "logistic", *FUSION_RIVALS, "aidfusion")
    return [[kfold(dataset, method, chosen) for method in methods] for chosen in sets]


def plan(dataset: Dataset) -> list[Fit]:
    """Return the fits that this study needs."""
    return fits_of(*rows_by_set(dataset))


def _against_rivals(comparison: ComparisonTable) -> tuple[Finding, float]:
    """Whether AIDFusion beats its rivals on one set of atlases, and its smallest lead."""
    rivals = [find(comparison.rows, method) for method in FUSION_RIVALS]
    return comparison.beats(rivals), min((-one.difference for one in comparison.against(rivals).values()), default=0.0)


def _best_everywhere(comparisons: list[ComparisonTable]) -> Finding:
    """The claim fails if it fails on any set of atlases, and holds only if it holds on all."""
    findings, leads = zip(*map(_against_rivals, comparisons), strict=True)
    order = ("not reproduced", "inconclusive", "reproduced", "not run")
    place = min(range(len(comparisons)), key=lambda one: (order.index(findings[one].verdict), leads[one]))
    worst, comparison = findings[place], comparisons[place]
    if worst.verdict == "not run":
        return worst
    worst = worst.noting(f"This is on {'+'.join(comparison.reference.atlases)}, where the claim fares worst.")
    return worst.provided(verdicts.NOT_COMPUTED not in findings)


def summarise(results: Results) -> Report:
    """Return the report: the tables, figures and findings of the fits that have run."""
    dataset, report = results.dataset, Report(results, "More atlases")
    groups = rows_by_set(dataset)
    table = PAPER_TABLES.get(dataset.paper_cohort or "", "")
    published = compare_with_cells(report, table, [row for rows in groups for row in rows])

    section = report.section("sets", "Each set of atlases")
    own = dataset.asked("more_atlases")
    mark = "Substitute atlases" if own and dataset.more_atlases != own else "Atlases"
    if mark != "Atlases":
        section.say(
            f"{mark}: {', '.join(dataset.more_atlases)} stand for {', '.join(own)}. {lacking(dataset.missing(own))}"
        )
    comparisons = [ComparisonTable(results, rows, find(rows, "aidfusion"), published) for rows in groups]
    for comparison in comparisons:
        name = "+".join(comparison.reference.atlases)
        answer = answers.whether_it_wins(comparison, [find(comparison.rows, one) for one in FUSION_RIVALS], "rivals")
        comparison.present(section, name, f"{mark} {name}", f"Under {name}: {answer}", figure=False)
    report.findings["table10/best"] = report.findings["table11/best"] = _best_everywhere(comparisons)

    section = report.section("more", "Does a third atlas help?")
    if len(groups) == 1:
        report.otherwise = Finding("not run", note="It needs three atlases in `more_atlases`.")
        section.not_run(report.otherwise.note)
        return report
    for method in ("mgrl", "metaformer"):
        *pairs, every = (find(rows, method) for rows in groups)
        report.findings[f"table11/all/{method}"] = ComparisonTable(results, [*pairs, every], every).beats(pairs)
    fused, linear = ([find(rows, method) for rows in groups] for method in ("aidfusion", "logistic"))
    comparison = ComparisonTable(results, [find(groups[0], "majority"), *linear, *fused], fused[-1], published)
    report.findings["table11/all/aidfusion"] = comparison.beats(fused[:-1])
    report.findings["table10/pair"] = comparison.loses_to(fused[0])
    fewer = {row: f"keeping only {'+'.join(row.atlases)}" for row in fused[:-1]}
    answer = answers.what_matters(comparison, fewer, "choice of two atlases")
    if leads := comparison.against(fewer):
        helps = all(lead.significant and lead.difference < 0 for lead in leads.values())
        answer = f"A third atlas {'helps' if helps else 'is not shown to help'} {fused[-1].label}. {answer}"
    title = f"{mark} in pairs, against {'+'.join(fused[-1].atlases)}"
    report.answer = comparison.present(section, "third_atlas", title, answer, about=fused[-1:])
    return report
