"""What `atlasite evaluate` writes: the metrics, each scan's scores, the figures and a page."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from atlasite.evaluation.metrics import positive_class
from atlasite.evaluation.predictions import Predictions
from atlasite.report import performance
from atlasite.report.html import render_page
from atlasite.report.report import Section
from atlasite.report.tables import to_csv

# Of the names of its tables and figures.
PREFIX = "evaluation"


def conclusion(scores: Predictions, null: pd.DataFrame | None) -> str:
    untestable = "No site has two classes, so no test against chance is possible."
    chance = untestable if null is None else performance.chance_sentence(scores, null)
    return " ".join([performance.scores_sentence(scores), chance, performance.smallness(scores)]).strip()


def evaluation_files(
    scores: Predictions,
    null: pd.DataFrame | None,
    scans: pd.DataFrame,
    *,
    model: str,
    data: str,
    about: str,
    warnings: Sequence[str],
) -> dict[Path, bytes]:
    """Return the files by path. ``model`` and ``data`` are names; only ``scores.csv`` names single scans."""
    result, details = (Section(title, PREFIX, data, False) for title in ("The result", "How good is it?"))
    result.say(conclusion(scores, null))
    performance.scores_table(result, "scores", "External validation", "model", {model: scores})
    if null is not None:
        performance.present_chance(result, scores, null)
    performance.present_details(details, scores, positive_class(scores.classes))
    page = render_page(
        "evaluation.html", name=f"{model} on {data}", about=about, warnings=warnings, sections=[result, details]
    )
    texts = {"metrics.csv": to_csv(scores.table.reset_index()), "scores.csv": to_csv(scans), "index.html": page}
    files = result.files | details.files | {name: text.encode() for name, text in texts.items()}
    return {Path(name): content for name, content in files.items()}
