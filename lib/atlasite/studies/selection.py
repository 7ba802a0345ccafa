"""How much accuracy a choice of maLRR's α and β by test scores would add. It decides no claim and sets no default.

A tuned fit's record has each candidate's predictions for the test scans. So the table needs no further fits, and no
method is ever given a test label.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from atlasite.report.report import Section
from atlasite.report.verdicts import not_run
from atlasite.runner.results import Finished, Results
from atlasite.studies.comparisons import progress
from atlasite.studies.rows import Row

N_SHUFFLES = 1000
ALL_TARGETS = "All targets"
UNTUNED, TUNED, BY_TEST = "Untuned (%)", "Chosen on training labels (%)", "Chosen by test score (%)"
SHUFFLED_UNTUNED, SHUFFLED_BY_TEST = "Shuffled labels, untuned (%)", "Shuffled labels, chosen by test score (%)"
PUBLISHED = "Published (%)"
NOTE = (
    "A diagnostic, which decides no claim and sets no default. Untuned: the grid's first candidate, α = β = 1 unless "
    "the parameter file fixes one. Chosen by test score: for each target, the candidate with the highest accuracy over "
    "all of its test scans, collapsed or not; that is no estimate of accuracy on new scans. Shuffled labels: the same "
    f"predictions, scored against the target's labels in a random order, as the mean of {N_SHUFFLES:,} orders. We do "
    "not know how the paper's authors chose α and β."
)


def _target_scores(fits: Sequence[Finished], seed: int) -> dict[str, float]:
    """Return one target's accuracies in percent, over the test scans of all its folds."""
    truth = np.concatenate([one.dataset.cohort.labels[one.fit.test] for one in fits])
    tuned = np.concatenate([one.outcome["predicted"] for one in fits])
    # (candidates, scans)
    predicted = np.hstack([one.outcome["classes"][one.outcome["predicted_by_candidate"]] for one in fits])
    rng = np.random.default_rng(seed)
    real = (predicted == truth).mean(axis=1)
    shuffled = np.array([(predicted == rng.permutation(truth)).mean(axis=1) for _ in range(N_SHUFFLES)])
    scores = {
        UNTUNED: real[0],
        TUNED: np.mean(tuned == truth),
        BY_TEST: real.max(),
        SHUFFLED_UNTUNED: shuffled[:, 0].mean(),
        SHUFFLED_BY_TEST: shuffled.max(axis=1).mean(),
    }
    return {name: 100 * float(score) for name, score in scores.items()}


def selection_scores(results: Results, row: Row, published: Mapping[str, float] | None = None) -> pd.DataFrame:
    """Return a line for each target and a last one for all their scans, or no lines if no grid has been fitted.

    Parameters
    ----------
    results : Results
        The study's fits.
    row : Row
        A row of a ``SiteDesign`` whose fits have ``search="grid"``.
    published : mapping, optional
        The published accuracy in percent, by target site. The last line has one only if every target has.
    """
    lines = []
    for experiment in row.experiments:
        if fits := [one for one in results.finished(experiment) if "predicted_by_candidate" in one.outcome.arrays]:
            site, scans = experiment.target_site, sum(len(one.fit.test) for one in fits)
            line = {"Target": site, "Folds": progress(results.scored(experiment)), "Scans": scans}
            scores = _target_scores(fits, results.dataset.seed)
            lines.append(line | scores | ({PUBLISHED: published.get(site, np.nan)} if published else {}))
    if not lines:
        return pd.DataFrame()
    table = pd.DataFrame(lines)
    scores = table.drop(columns=["Target", "Folds", "Scans"]).apply(np.average, weights=table["Scans"]).to_dict()
    pooled = {"Target": ALL_TARGETS, "Folds": progress(results.scored(*row.experiments)), "Scans": table["Scans"].sum()}
    return pd.DataFrame([*lines, pooled | scores])


def _answer(line: pd.Series) -> str:
    """Return the finding of one line of the table."""
    where = "Over all targets" if line["Target"] == ALL_TARGETS else f"On {line['Target']}"
    said = (
        f"{where}, Algorithm 1 scores {line[UNTUNED]:.1f}% untuned, and {line[TUNED]:.1f}% with α and β chosen on "
        f"training labels. Choosing them by each target's own test score gives {line[BY_TEST]:.1f}%, which is "
        f"{line[BY_TEST] - line[UNTUNED]:.1f} points above untuned. Under shuffled labels, where there is nothing to "
        f"find, the same choice gives {line[SHUFFLED_BY_TEST]:.1f}%, or "
        f"{line[SHUFFLED_BY_TEST] - line[SHUFFLED_UNTUNED]:.1f} points above untuned."
    )
    return said if pd.isna(published := line.get(PUBLISHED)) else f"{said} The published accuracy is {published:.2f}%."


def present(
    section: Section,
    results: Results,
    row: Row,
    published: Mapping[str, float] | None = None,
    name: str = "selection",
) -> None:
    """Add the table of ``selection_scores`` to a section, with its answer. It makes no finding on any claim.

    Parameters
    ----------
    section : Section
        Where it goes.
    results, row, published
        As in ``selection_scores``. The row is that of the tuned Algorithm 1.
    name : str
        Names the table's files. A notebook with several such tables needs a name for each.
    """
    if (table := selection_scores(results, row, published)).empty:
        ran = results.finished(*row.experiments)
        section.not_run("Its fits did not search the grid of α and β." if ran else not_run(row.absent).note)
        return
    told = [table.iloc[-1]]
    if published and pd.isna(told[0][PUBLISHED]):
        told += [line for _, line in table.iterrows() if line["Target"] == results.dataset.focus_site]
    atlases = "+".join(row.atlases)
    section.answer(f"{' '.join(map(_answer, told))} The atlas is {atlases}.")
    section.table(name, f"What choosing α and β by test scores would add, {atlases}", table, NOTE)
