"""A table of notebook 02: from the recipe of AIDFusion's authors to ours, one change at a time."""

from typing import Any

from atlasite.methods.aidfusion.variants import PAPER
from atlasite.report.report import Report
from atlasite.runner.datasets import Dataset
from atlasite.studies import answers
from atlasite.studies.comparisons import ComparisonTable, describe, find_version
from atlasite.studies.rows import Row, kfold, version_row

RELEASED: dict[str, Any] = {"variant": "released"}
# None lets the schedule choose its own rate, in place of Table 9's.
COSINE = RELEASED | {"readout": "regional", "schedule": "cosine", "init_lr": None}
UNCALIBRATED = {"variant": "regional", "calibrate": False, "class_weight": None}
STEPS = {
    "released_with_a_regional_readout": RELEASED | {"readout": "regional"},
    "released_with_that_readout_and_our_schedule": COSINE,
    "regional_at_full_width_and_uncalibrated": UNCALIBRATED | {"width": PAPER.width},
    "regional_uncalibrated": UNCALIBRATED,
}
ABIDE_FILE = RELEASED | {"dropout": 0.0, "batch_size": 51, "batch_fraction": None}


def recipe_rows(dataset: Dataset) -> list[Row]:
    """Return the rows from the authors' code to our variant, each with one more change than the last."""
    atlases = dataset.atlases
    return [
        kfold(dataset, "majority", atlases),
        kfold(dataset, "logistic", atlases),
        kfold(dataset, "aidfusion", atlases, "released_with_their_ABIDE_file", **ABIDE_FILE),
        version_row(dataset, "released"),
        *(kfold(dataset, "aidfusion", atlases, name, **settings) for name, settings in STEPS.items()),
        version_row(dataset, "regional"),
    ]


def present(report: Report) -> None:
    """Add the table to the report of notebook 02."""
    section, rows = report.section("recipe", "From the authors' recipe to ours"), recipe_rows(report.results.dataset)
    released = find_version(rows, "released")
    comparison = ComparisonTable(report.results, rows, released)
    words = [
        "the authors' ABIDE file",
        "our readout",
        "our readout with our schedule",
        "our variant at full width and uncalibrated",
        "our variant uncalibrated",
        "our whole variant",
    ]
    changed = [row for row in rows if row.method == "aidfusion" and row is not released]
    answer = answers.what_matters(comparison, dict(zip(changed, words, strict=True)))
    if comparison.against(changed):
        answer = f"The authors' code scores {describe(comparison.scores[released])}. {answer}"
    title = "AIDFusion from the authors' recipe to ours, one change at a time"
    comparison.present(section, "recipe", title, answer, about=changed)
