"""Notebook 04: the answers and verdicts on Table 12, of the first atlas paired with others of rising resolution."""

from atlasite.report import verdicts
from atlasite.report.published import cells
from atlasite.runner.datasets import Dataset
from atlasite.studies import answers
from atlasite.studies.comparisons import find
from atlasite.studies.counterparts import by_atlases
from atlasite.studies.study_report import StudyReport


def regions(dataset: Dataset, atlas: str) -> float:
    """Return an atlas's number of regions; infinity if the cohort lacks it, so that it sorts last."""
    return float("inf") if dataset.missing([atlas]) else len(dataset.cohort.scans.atlas(atlas))


def present(report: StudyReport) -> None:
    """Add the answers, and the findings on Table 12."""
    dataset = report.results.dataset
    at_hand = [row for row in report.study.rows if not row.absent]
    published = by_atlases(dataset, at_hand or report.study.rows, cells("table12"), "ABIDE")
    for name in ("resolution", "resolution_ours"):
        report.present(name, answers.what_matters(report.comparison(name, published), "other partner"))

    table, anchor = report.comparisons["resolution"], dataset.atlases[0]
    report.judge_cells("table12", table.rows, table.reference.version)
    partners = [name for name in dataset.resolutions if name != anchor and not dataset.missing([anchor, name])]
    if len(partners) < 2:
        report.findings["table12/best"] = verdicts.not_run("It needs atlases of several sizes in `resolutions`.")
        return
    partners.sort(key=lambda name: abs(regions(dataset, name) - regions(dataset, anchor)))
    nearest, *others = (find(table.rows, "aidfusion", table.reference.version, [anchor, name]) for name in partners)
    report.findings["table12/best"] = table.beats(others, nearest)
