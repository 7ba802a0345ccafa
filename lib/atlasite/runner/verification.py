"""Refitting some of a ledger's records, to see whether they come out the same."""

import random
from collections import defaultdict
from collections.abc import Sequence
from itertools import zip_longest

import numpy as np
import pandas as pd

from atlasite.methods.registry import METHODS
from atlasite.runner.datasets import Dataset
from atlasite.runner.executor.workers import Failure
from atlasite.runner.fits import Fit, Job, make_job
from atlasite.runner.ledger import Ledger
from atlasite.runner.results import Finished
from atlasite.runner.schedule import Hardware, make_schedule, run_fits

# The most by which a stable method's score for a scan may move, as a share of the record's largest score.
TOLERANCE = 0.01


def _line(old: Finished, new: Finished) -> dict[str, object]:
    before, after = old.outcome["scores"], new.outcome["scores"]
    moved = np.abs(after - before).max() / (np.abs(before).max() or 1) if before.shape == after.shape else np.inf
    stable = METHODS[old.fit.experiment.method].stable
    return {
        "Old accuracy": 100 * old.metrics["accuracy"],
        "New accuracy": 100 * new.metrics["accuracy"],
        "Scores moved (%)": 100 * moved,
        "Verdict": "spread" if not stable else "same" if moved <= TOLERANCE else "DIFFERS",
    }


def draw(jobs: Sequence[Job], count: int) -> list[Job]:
    """Return ``count`` of the jobs at random, taking the methods in turn.

    A plain draw would mostly pick the quick linear fits, since they are most of a ledger.
    """
    by_method = defaultdict(list)
    for job in random.sample(jobs, len(jobs)):
        by_method[job.method.name].append(job)
    turns = zip_longest(*random.sample(list(by_method.values()), len(by_method)))
    return [job for turn in turns for job in turn if job is not None][:count]


def verify(dataset: Dataset, fits: Sequence[Fit], ledger: Ledger, count: int, hardware: Hardware) -> pd.DataFrame:
    """Refit some of a ledger's records, drawn at random, and compare old with new.

    Parameters
    ----------
    dataset : Dataset
        With its signals.
    fits : sequence of Fit
        The planned fits, of which the recorded ones are drawn from.
    ledger : Ledger
        Is left as it is.
    count : int
        How many to refit.
    hardware : Hardware
        Where they run.

    Returns
    -------
    DataFrame
        A row for each fit, with both accuracies, how far its scores moved, and a verdict.
    """
    planned = {job.key: (job, fit) for fit in fits for job in [make_job(dataset, fit)]}
    recorded = {key: outcome for key in planned if (outcome := ledger.read(key))}
    drawn = draw([planned[key][0] for key in recorded], count)
    lines = []
    for job, result in run_fits(make_schedule([(ledger, drawn)], fresh=True), hardware):
        fit = planned[job.key][1]
        if isinstance(result, Failure):
            lines.append({"Fit": str(fit), "Verdict": "FAILED"})
        else:
            old, new = (Finished(fit, job.key, outcome, dataset) for outcome in (recorded[job.key], result))
            lines.append({"Fit": str(fit), **_line(old, new)})  # type: ignore[dict-item]
    return pd.DataFrame(lines, columns=["Fit", "Old accuracy", "New accuracy", "Scores moved (%)", "Verdict"])


def holds(table: pd.DataFrame) -> bool:
    """Return whether, in a table from ``verify``, every fit ran and no stable method's scores moved too far."""
    return bool(table["Verdict"].isin(["same", "spread"]).all())


def in_words(table: pd.DataFrame) -> str:
    """Return a table from ``verify`` as text, with a summary."""
    counts = table["Verdict"].value_counts()
    lines = [
        table.sort_values("Fit").to_string(index=False, float_format="{:.2f}".format, na_rep=""),
        f"Stable methods: {counts.get('same', 0)} the same and {counts.get('DIFFERS', 0)} different, "
        f"at a tolerance of {TOLERANCE:.0%} of the record's largest score.",
    ]
    if len(unstable := table[table["Verdict"] == "spread"]):
        change = (unstable["New accuracy"] - unstable["Old accuracy"]).abs()
        lines.append(
            f"Methods that magnify rounding errors, such as the networks and maLRR: a spread of {change.mean():.1f} "
            f"points of accuracy on average over {len(unstable)} fits, and {change.max():.1f} at most."
        )
    return "\n".join(lines)
