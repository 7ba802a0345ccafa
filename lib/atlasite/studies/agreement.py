"""Notebook 10: whether the methods' edge weights recur in other people, and how far the methods agree.

Each half of the cohort is fitted on its real labels and on several shuffles. If the labels meant nothing, the pair of
real fits would be like any other pair of one fit from each half, so its rank among the pairs is a p-value.
"""

from itertools import combinations_with_replacement

import numpy as np
import pandas as pd

from atlasite.data.atlases import Atlas
from atlasite.evaluation.permutation import p_value
from atlasite.evaluation.statistics import LEVEL
from atlasite.report.report import Section
from atlasite.report.tables import p_text
from atlasite.report.verdicts import not_run
from atlasite.runner.results import Results
from atlasite.studies.connections import TOP
from atlasite.studies.rows import Row
from atlasite.studies.shuffled import WEIGHTS
from atlasite.studies.study_report import StudyReport


def _explained(results: Results) -> list[str]:
    return [results.dataset.positive] if results.dataset.positive else results.dataset.classes


def _weights(results: Results, row: Row) -> np.ndarray | None:
    """Return a row's edge weights, of shape (halves, labellings, classes · edges), or None if a fit has not run.

    The real labels come first. Each fit's weights are scaled to a root mean square of 1.
    """
    finished = results.finished(*row.experiments)
    if not row.fits or len(finished) < len(row.fits):
        return None
    classes = [results.dataset.classes.index(name) for name in _explained(results)]
    halves = [[one.outcome[WEIGHTS][classes].ravel() for one in finished if one.fit.fold == half] for half in (0, 1)]
    weights = np.array(halves, float)
    return weights / np.sqrt(np.mean(weights**2, axis=-1, keepdims=True)).clip(min=1e-12)


def _correlations(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the correlation of each row of ``first`` with each row of ``second``; 0 for a row that is constant."""
    centred = [one - one.mean(axis=1, keepdims=True) for one in (first, second)]
    left, right = (one / np.linalg.norm(one, axis=1, keepdims=True).clip(min=1e-12) for one in centred)
    return left @ right.T


def agreement(first: np.ndarray, second: np.ndarray) -> dict[str, float]:
    """Return how two methods' weights (halves, labellings, edges) correlate, within a half and between the halves."""
    within = np.mean([_correlations(first[half], second[half]).diagonal() for half in (0, 1)], axis=0)
    real, *others = ((_correlations(first[0], second[1]) + _correlations(second[0], first[1])) / 2).ravel()
    return {
        "Same half": np.nan if first is second else within[0],
        "Same half, shuffled": np.nan if first is second else within[1:].mean(),
        "Other half": real,
        "Other half, best shuffle": max(others),
        "p": p_value(real, np.array(others)),
    }


def recurring(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the edges that recur in both halves more strongly than any edge does with a shuffle, and each strength.

    An edge's strength is the smaller of its two weights, or zero if they differ in sign. The strongest come first.
    """
    first, second = weights[0][:, None], weights[1][None]
    strengths = (np.sign(first) * np.minimum(abs(first), abs(second)) * (first * second > 0)).reshape(
        -1, weights.shape[-1]
    )
    real = strengths[0]
    order = np.argsort(-abs(real), kind="stable")
    return order[abs(real[order]) > abs(strengths[1:]).max()], real


def _pairs_of_fits(weights: dict[str, np.ndarray]) -> int:
    return next(iter(weights.values())).shape[1] ** 2


def _text(correlation: float) -> str:
    return f"{correlation:z.2f}".replace("-", "−")


def _between(table: pd.DataFrame) -> str:
    parts = [f"{a} and {b}, r = {_text(row['Other half'])} ({p_text(row['p'])})" for (a, b), row in table.iterrows()]
    return f"Trained on different people, the methods' weights correlate as follows: {'; '.join(parts)}."


def _agreement(section: Section, weights: dict[str, np.ndarray], atlas: Atlas, adapting: str) -> str:
    """Return whether each method's weights recur."""
    pairs = sorted(combinations_with_replacement(weights, 2), key=lambda pair: pair[0] != pair[1])
    table = pd.DataFrame([{"Method": a, "Compared with": b} | agreement(weights[a], weights[b]) for a, b in pairs])
    own = [
        f"{'recur' if row['p'] < LEVEL else 'are not shown to recur'} for {row['Method']}, "
        f"at r = {_text(row['Other half'])} ({p_text(row['p'])})"
        for _, row in table[: len(weights)].iterrows()
    ]
    answer = f"In the other half of the cohort, the edges' weights {'; '.join(own)}."
    section.answer(answer)
    if len(weights) > 1:
        section.answer(_between(table[len(weights) :].set_index(["Method", "Compared with"])))
    shown = table.copy()
    shown[table.columns[2:]] = table.iloc[:, 2:].map(_text, na_action="ignore")
    count = _pairs_of_fits(weights)
    note = (
        "Pearson correlations over all edges. Methods that are trained on the same scans agree on their noise too, "
        f"so only agreement with the other half counts. p is the real labels' rank among {count} pairs of fits, so it "
        f"is at least {1 / count:g}; it is not corrected for the number of rows."
    )
    if adapting:
        note += f" {adapting} sees the target site's scans in both halves, without the other half's labels."
    section.table("agreement", f"Agreement of the weights on the edges of {atlas.name}", table, note, shown)
    return answer


def _recurring(section: Section, weights: dict[str, np.ndarray], atlas: Atlas, classes: list[str]) -> None:
    from atlasite.report import brains

    pairs = np.column_stack(np.triu_indices(len(atlas), 1))
    found = {name: recurring(one) for name, one in weights.items()}
    counts = "; ".join(f"{name}, {len(edges)}" for name, (edges, _) in found.items())
    section.answer(f"Single connections that recur in both halves beyond every shuffle: {counts}.")
    if not (found := {name: (edges, real) for name, (edges, real) in found.items() if len(edges)}):
        return
    lines = [
        (name, classes[edge // len(pairs)], *atlas.regions[pairs[edge % len(pairs)]], real[edge])
        for name, (edges, real) in found.items()
        for edge in edges
    ]
    table = pd.DataFrame(lines, columns=["Method", "Class", "Region A", "Region B", "Weight"])
    note = (
        "The smaller of the two halves' weights, in units of the root mean square weight. A positive one favours the "
        f"class. With labels that mean nothing, a method lists any connection one time in {_pairs_of_fits(weights)}. "
        f"The page has each method's first {TOP}, and the CSV file all."
    )
    section.table("recurring", "Connections that recur in both halves", table, note, table.groupby("Method").head(TOP))
    if atlas.located and len(classes) == 1:
        figure, views = brains.views(len(found))
        for axes, (name, (edges, real)) in zip(views, found.items(), strict=True):
            brains.connections(axes, atlas, pairs[edges[:TOP]], real[edges[:TOP]], name)
        note = f"Up to {TOP} for each method. Red favours {classes[0]}."
        section.figure("recurring", "Connections that recur in both halves", figure, note)


def present_agreement(report: StudyReport) -> str:
    """Add the section on the two halves, and return its answer; empty if no method has run."""
    results, section = report.results, report.section("agreement", "Do the weights recur, and do the methods agree?")
    atlas, weights = results.dataset.atlases[0], {}
    for row in report.rows("halves"):
        if (found := _weights(results, row)) is None:
            section.not_run(f"{row.label}: {not_run(row.absent).note}")
        else:
            weights[row.label] = found
    if not weights:
        return ""
    adapting = next((row.label for row in report.rows("halves") if row.adapts and row.label in weights), "")
    answer = _agreement(section, weights, results.dataset.cohort.scans.atlas(atlas), adapting)
    _recurring(section, weights, results.dataset.cohort.scans.atlas(atlas), _explained(results))
    return answer
