"""Rows that are worked out from other rows' fits: a search's choice, and the mean of two models."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from atlasite.runner.results import Finished, Results
from atlasite.studies.rows import Row


def validation(fit: Finished, measure: str) -> float:
    """Return a network's ``accuracy`` or ``cross_entropy`` on its validation scans, at the last epoch."""
    return float(fit.outcome[f"validation_{measure}"][-1])


def best_fit(fits: Sequence[Finished]) -> Finished:
    """Return the fit with the highest validation accuracy. Ties go to the lower cross-entropy."""
    return min(fits, key=lambda one: (-round(validation(one, "accuracy"), 5), validation(one, "cross_entropy")))


def searched(row: Row, grid: Mapping[str, Sequence[Any]], budget: int) -> Row:
    """Return the row in which each fold takes the candidate that is best on that fold's own validation scans.

    The first candidate is ``row`` itself, and the others are seeded draws from the ``grid``, up to ``budget`` in all.
    A larger budget adds to the list. Only the chosen candidates' test scores are reported.
    """
    assert row.dataset is not None
    own = {name: row.setting(name) for name in grid}
    points = (dict(zip(grid, values, strict=True)) for values in product(*grid.values()))
    others = [one for one in points if one.get("init_lr", 1) >= one.get("min_lr", 0) and one != own]
    drawn = [others[at] for at in np.random.default_rng(row.dataset.seed).permutation(len(others))[: budget - 1]]
    candidates = [row.named("candidate_0"), *(row.but(f"candidate_{at}", **one) for at, one in enumerate(drawn, 1))]
    sources = tuple(one.with_fits(reported=False) for one in candidates)
    return replace(row.named("searched"), changes={"grid": tuple(grid)}, seeds=(), sources=sources, combine=best_fit)


def _mean(fits: Sequence[Finished]) -> Finished:
    scores, classes = np.mean([one.outcome["scores"] for one in fits], axis=0), fits[0].outcome["classes"]
    arrays = {"classes": classes, "scores": scores, "predicted": classes[scores.argmax(axis=1)]}
    return replace(fits[0], outcome=replace(fits[0].outcome, arrays=arrays))


def averaged(first: Row, second: Row, name: str) -> Row:
    """Return the row whose probabilities are the plain mean of two rows' on the same folds. It takes no fit."""
    atlases = max(first.atlases, second.atlases, key=len)
    row = replace(first, atlases=atlases, changes={"averaged": True}, seeds=()).named(name)
    if absent := first.absent or second.absent:
        return replace(row, fits=(), absent=absent)
    fits = tuple(replace(fit, experiment=replace(fit.experiment, atlases=atlases)) for fit in row.fits)
    return replace(row, fits=fits, sources=(first, second), combine=_mean)


def by_fold(results: Results, rows: Sequence[Row]) -> dict[tuple[str, int], list[Finished]]:
    """Return every row's fit by target site and fold, for the folds that all the rows have finished."""
    each = [
        {(one.fit.experiment.target_site, one.fit.fold): one for one in results.finished(*row.experiments)}
        for row in rows
    ]
    return {fold: [fits[fold] for fits in each] for fold in each[0] if all(fold in fits for fits in each)}


def with_derived(results: Results, rows: Sequence[Row]) -> Results:
    """Return the results together with those of the rows that have ``sources``."""
    for row in rows:
        if row.combine is None:
            continue
        folds = by_fold(results, row.sources)
        for experiment in row.experiments:
            made = [row.combine(fits) for (site, _), fits in folds.items() if site == experiment.target_site]
            results = results.adopting(experiment, made, sum(fit.experiment == experiment for fit in row.fits))
    return results
