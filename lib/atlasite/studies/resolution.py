"""Notebook 04: the first atlas, paired with others of rising resolution."""

from atlasite.report.report import Report
from atlasite.report.verdicts import Finding
from atlasite.runner.datasets import Dataset
from atlasite.runner.fits import Fit
from atlasite.runner.results import Results
from atlasite.studies import answers
from atlasite.studies.comparisons import ComparisonTable, compare_with_cells, describe
from atlasite.studies.rows import Row, fits_of, kfold

COMPARED = ("aidfusion", "logistic")


def rows_by_partner(dataset: Dataset, method: str) -> dict[str, Row]:
    """Return a method's row on the first atlas and each partner, by partner."""
    anchor = dataset.atlases[0]
    return {name: kfold(dataset, method, [anchor, name]) for name in dataset.resolutions if name != anchor}


def plan(dataset: Dataset) -> list[Fit]:
    """Return the fits that this study needs."""
    if not dataset.resolutions:
        return []
    return fits_of([kfold(dataset, "majority", ())], *(rows_by_partner(dataset, one).values() for one in COMPARED))


def partner_sizes(dataset: Dataset) -> dict[str, int]:
    """Return the number of regions of each partner that the cohort has, rising."""
    anchor, scans = dataset.atlases[0], dataset.cohort.scans
    names = [name for name in dataset.resolutions if name != anchor and not dataset.missing([anchor, name])]
    return dict(sorted(((name, len(scans.atlas(name))) for name in names), key=lambda entry: entry[1]))


def nearest_in_size(dataset: Dataset) -> str | None:
    """Return the partner that the paper expects to suit the first atlas best."""
    sizes, scans = partner_sizes(dataset), dataset.cohort.scans
    return min(sizes, key=lambda name: abs(sizes[name] - len(scans.atlas(dataset.atlases[0]))), default=None)


def summarise(results: Results) -> Report:
    """Return the report: the tables, figures and findings of the fits that have run."""
    dataset, report = results.dataset, Report(results, "Resolution")
    section = report.section("resolution", "The second atlas's resolution")
    rows = {method: rows_by_partner(dataset, method) for method in COMPARED}
    fused = rows["aidfusion"]
    published = compare_with_cells(report, "table12" * (dataset.paper_cohort == "ABIDE"), list(fused.values()))
    sizes, similar = partner_sizes(dataset), nearest_in_size(dataset)
    if similar is None:
        reason = next((row.absent for row in fused.values()), "It needs atlases of several sizes in `resolutions`.")
        report.otherwise = Finding("not run", note=reason)
        section.not_run(reason)
        return report

    anchor = dataset.atlases[0]
    title = f"{anchor} with a second atlas"
    if substitutes := [name for name in sizes if name not in dataset.asked("resolutions")]:
        section.say(f"Substitute atlases: {', '.join(substitutes)}. A name with `to` merges neighbouring parcels.")
        title += ", substitutes included"
    linear = [rows["logistic"][name] for name in sizes]
    comparison = ComparisonTable(
        results, [kfold(dataset, "majority", ()), *linear, *fused.values()], fused[similar], published
    )
    others = {fused[name]: f"using {name} instead" for name in sizes if name != similar}
    answer = answers.what_matters(comparison, others, "other partner")
    if comparison.against(others):
        score = describe(comparison.scores[fused[similar]])
        answer = f"With {similar}, the partner nearest in size, {fused[similar].label} scores {score}. {answer}"
    comparison.present(section, "resolution", title, answer, about=[fused[name] for name in sizes])
    report.findings["table12/best"] = (
        comparison.beats([fused[name] for name in sizes if name != similar])
        if len(sizes) > 1
        else Finding("not run", note="It needs atlases of several sizes in `resolutions`.")
    )
    return report
