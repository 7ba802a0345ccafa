"""Notebook 03: the answers and verdicts on Tables 10 and 11, of pairs of atlases and of all three together."""

from collections.abc import Sequence

from atlasite.report import verdicts
from atlasite.report.published import cells
from atlasite.report.verdicts import Finding
from atlasite.studies import answers
from atlasite.studies.comparisons import REMOVED, ComparisonTable, find
from atlasite.studies.counterparts import by_atlases
from atlasite.studies.main_results import FUSION_RIVALS
from atlasite.studies.rows import Row
from atlasite.studies.study_report import PublishedOf, StudyReport

THREE_ATLASES = "It needs three atlases in `more_atlases`."
COHORTS = {"table10": "ADNI", "table11": "ABIDE"}


def _best_everywhere(tables: Sequence[ComparisonTable]) -> Finding:
    """Judge whether AIDFusion beats its four rivals on every set of atlases, and quote the set where it fares worst."""
    judged = []
    for table in tables:
        rivals = [find(table.rows, method) for method in FUSION_RIVALS]
        smallest = min((-lead.difference for lead in table.against(rivals).values()), default=0.0)
        finding = table.beats(rivals, find(table.rows, "aidfusion", table.reference.version))
        judged.append((finding, smallest, "+".join(table.reference.atlases)))
    if not judged:
        return verdicts.not_run(REMOVED)
    order = ("not reproduced", "inconclusive", "reproduced", "not run")
    worst, _, atlases = min(judged, key=lambda one: (order.index(one[0].verdict), one[1]))
    if worst.verdict == "not run":
        return worst
    worst = worst.noting(f"This is on {atlases}, where the claim fares worst.")
    return worst.provided(not any(finding.waiting for finding, *_ in judged))


def _pairs(rows: Sequence[Row], every: Row) -> list[Row]:
    """Return the row of the same method without each one of the atlases of ``every``, the paper's main pair first."""
    pairs = [set(every.atlases) - {left_out} for left_out in reversed(every.atlases)]
    return [find(rows, every.method, every.version, pair) for pair in pairs]


def _third_atlas(report: StudyReport, name: str, published: PublishedOf) -> str:
    table = report.comparison(name, published)
    answer = answers.what_matters(table, "choice of two atlases")
    if leads := table.against(_pairs(table.rows, table.reference)):
        helps = all(lead.significant and lead.difference < 0 for lead in leads.values())
        answer = f"A third atlas {'helps' if helps else 'is not shown to help'}. {answer}"
    return report.present(name, answer)


def present(report: StudyReport) -> None:
    """Add the answers, and the findings on Tables 10 and 11."""
    dataset, rows = report.results.dataset, report.study.rows
    on_adni = dataset.paper_cohort == "ADNI" or "ho48" in dataset.more_atlases
    source = "table10" if on_adni else "table11"
    values = {name: by_atlases(dataset, rows, cells(name), cohort) for name, cohort in COHORTS.items()}
    published, tables = values[source], []
    # A set's table is named after its atlases.
    for name in (
        name for name, table in report.study.tables.items() if set(name.split("+")) == {*table.reference.atlases}
    ):
        tables.append(table := report.comparison(name, published))
        report.present(name, f"Under {name}: {answers.whether_it_wins(table, table.others(*FUSION_RIVALS), 'rivals')}")
    for name in COHORTS:  # each claim quotes the gap in the paper's table that makes it
        report.findings[f"{name}/best"] = _best_everywhere([table.beside(values[name]) for table in tables])

    report.answer = _third_atlas(report, "third_atlas", published)
    _third_atlas(report, "third_atlas_ours", published)
    third = report.comparisons["third_atlas"]
    report.judge_cells(source, rows, third.reference.version)
    if len(dataset.more_atlases) < 3:
        report.otherwise = verdicts.not_run(THREE_ATLASES)
        report.answer = f"Not run. {THREE_ATLASES}"
        return
    for method in ("mgrl", "metaformer"):
        every = find(rows, method, atlases=dataset.more_atlases)
        own = [*_pairs(rows, every), every]
        table = ComparisonTable(report.results, own, every).beside(values["table11"])
        report.findings[f"table11/all/{method}"] = table.beats(own[:-1])
    every = find(third.rows, "aidfusion", third.reference.version, dataset.more_atlases)
    pairs = _pairs(third.rows, every)
    report.findings["table11/all/aidfusion"] = third.beside(values["table11"]).beats(pairs, every)
    report.findings["table10/pair"] = third.beside(values["table10"]).beats(pairs[:1], every, reference_wins=False)
