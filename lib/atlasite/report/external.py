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
METHODS_TITLE = "A methods paragraph, with its references"


def conclusion(scores: Predictions, null: pd.DataFrame | None) -> str:
    """Return the result in sentences: the scores, the test against chance, and whether the sample is too small."""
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
    confounds: pd.DataFrame,
    methods: list[str],
) -> dict[Path, bytes]:
    """Return the files of a validation, by their paths in the output folder.

    Parameters
    ----------
    scores, null
        The predictions, and their metrics against permuted labels if there is a test.
    scans
        The table for ``scores.csv``, the only file that names single scans.
    model, data
        The names of the model and the cohort.
    about, warnings
        The page's opening sentences, and its banners.
    confounds
        The table from ``confounds.differences``.
    methods
        The methods paragraph, and then its references.
    """
    titles = ("The result", "How good is it?", "What else differs between the classes?", METHODS_TITLE)
    result, details, others, text = sections = [Section(title, PREFIX, data, False) for title in titles]
    result.say(conclusion(scores, null))
    performance.scores_table(result, "scores", "External validation", "model", {model: scores})
    if null is not None:
        performance.present_chance(result, scores, null)
    performance.present_details(details, scores, positive_class(scores.classes))
    if confounds.empty:
        others.say("The scans are of one site and one length, and no confound that varies was found in their table.")
    else:
        note = "People, or their mean ± SD; frames is scan length. The tests are not corrected for their number."
        others.table("confounds", "Confounds by class", confounds, note)
    text.document("methods", methods)
    page = render_page("evaluation.html", name=f"{model} on {data}", about=about, warnings=warnings, sections=sections)
    texts = {"metrics.csv": to_csv(scores.table.reset_index()), "scores.csv": to_csv(scans), "index.html": page}
    files = {path: content for section in sections for path, content in section.files.items()}
    files |= {name: text.encode() for name, text in texts.items()}
    return {Path(name): content for name, content in files.items()}
