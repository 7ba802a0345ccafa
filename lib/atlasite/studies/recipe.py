"""A table of notebook 02: from the recipe of AIDFusion's authors to ours, one change at a time."""

from typing import Any

from atlasite.methods.aidfusion.variants import PAPER
from atlasite.report.report import Report
from atlasite.runner.datasets import Dataset
from atlasite.studies.comparisons import ComparisonTable, find_version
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
    section, rows = report.section("recipe", "From the authors' recipe to ours"), recipe_rows(report.results.dataset)
    section.say(
        "The authors' ABIDE file has no dropout and batches of 51; their launch script has a dropout of 0.5. From "
        "there, each row adds one change of ours: a readout that weights each region; a short cosine schedule; the "
        "paper's normalised graph, head and initial weights, with a weak L_SC that is trained; half the width; and "
        "calibration on held-out scans."
    )
    contest = ComparisonTable(report.results, rows, find_version(rows, "released"))
    contest.present(section, "recipe", "AIDFusion from the authors' recipe to ours, one change at a time")
