"""Permuted labels and p-values for a permutation test on fixed folds.

The folds were dealt so that each holds its share of every class, at every site. A free shuffle undoes that: a fold that
gains patients leaves fewer to train on, shuffled labels score below chance, and the real ones look better than they
are. So each shuffle is then stratified, by further swaps, as well as the real labels are.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from atlasite.data.scans import Scans
from atlasite.data.splits import Split

# Stratifying takes at most STEPS steps, plus STEPS_PER_CELL for each site in each fold.
STEPS, STEPS_PER_CELL = 200, 10
# Swaps in one step. One that unbalances two folds can be made good by another, at a second site.
SWAPS = 3
# A draw is done when its imbalance differs from the real labels' by at most one part in this many.
NEAR_ENOUGH = 8
# A sequential test stops when so many permutations have scored at least as well as the real labels.
STOP_AFTER = 10


def _imbalance(counts: np.ndarray) -> np.ndarray:
    """Return how far the folds are from having equal shares of each class, as a squared distance (..., draw).

    ``counts`` has the numbers of scans by (..., fold, class, draw). The result is in whole hundredths, so that every
    machine draws the same permutations.
    """
    of_fold, of_class = counts[..., :1].sum(axis=-2, keepdims=True), counts.sum(axis=-3, keepdims=True)
    total = of_fold.sum(axis=-3, keepdims=True)
    return 100 * ((total * counts - of_fold * of_class) ** 2).sum(axis=(-3, -2)) // total[..., 0, 0, :] ** 2


def _beyond(imbalance: np.ndarray, real: np.ndarray) -> np.ndarray:
    """Return by how much an imbalance differs from the real labels', beyond what counts as near enough."""
    return (abs(imbalance - real) - real // NEAR_ENOUGH).clip(min=0)


def _shuffle_people(people: pd.DataFrame, fixed: np.ndarray, n_draws: int, rng: np.random.Generator) -> np.ndarray:
    """Return each person's label in each draw, as (people, draws), shuffled within sites and then stratified.

    Each step takes two folds, and swaps the labels of a few pairs of their people, each pair from one site. A draw
    keeps the swaps unless they take its imbalance, within sites and overall, further from that of the real labels.
    ``people`` has the columns ``site, fold, label, scans``. ``fixed`` counts everyone else's scans by (fold, class).
    """
    site, fold, real, scans = (people[column].to_numpy() for column in ("site", "fold", "label", "scans"))
    classes, n_sites = np.arange(fixed.shape[1])[:, None], site.max() + 1

    def tally(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        by_site = np.zeros((n_sites, *fixed.shape, labels.shape[1]), np.int64)
        np.add.at(by_site, (site, fold), (labels[:, None] == classes) * scans[:, None, None])
        return by_site, by_site.sum(axis=0) + fixed[..., None]

    by_site, overall = tally(real[:, None])
    real_within, real_overall = _imbalance(by_site).sum(), _imbalance(overall)

    def excess_of(within: np.ndarray, overall: np.ndarray) -> np.ndarray:
        return _beyond(within, real_within) + _beyond(_imbalance(overall), real_overall)

    labels = np.repeat(real[:, None], n_draws, axis=1)
    for rows in people.groupby("site").indices.values():
        labels[rows] = rng.permuted(labels[rows], axis=0)
    by_site, overall = tally(labels)
    within = _imbalance(by_site)
    excess = excess_of(within.sum(axis=0), overall)

    sizes = np.zeros((n_sites, len(fixed)), int)
    np.add.at(sizes, (site, fold), 1)
    first, ordered = sizes.cumsum().reshape(sizes.shape) - sizes, np.lexsort((fold, site))
    for _ in range(STEPS + STEPS_PER_CELL * sizes.size):
        if not excess.any():
            break
        folds = rng.permutation(len(fixed))[:2]
        sites = rng.permutation(np.flatnonzero(sizes[:, folds].all(axis=1)))[:SWAPS]
        cells = sites[:, None], folds
        pairs = ordered[first[cells] + rng.integers(sizes[cells])]
        before = labels[pairs]
        after = np.where(rng.random((len(sites), 1, n_draws)) < 0.5, before[:, ::-1], before)
        change = np.zeros_like(by_site[sites])
        change[:, folds] = ((after[:, :, None] == classes) * 1 - (before[:, :, None] == classes)) * scans[
            pairs, None, None
        ]
        new_within = _imbalance(by_site[sites] + change)
        new_excess = excess_of(within.sum(0) + (new_within - within[sites]).sum(0), overall + change.sum(0))
        taken = (new_excess <= excess) & (excess > 0)
        by_site[sites] += (change := change * taken)
        overall += change.sum(axis=0)
        labels[pairs], within[sites] = np.where(taken, after, before), np.where(taken, new_within, within[sites])
        excess = np.where(taken, new_excess, excess)
    return labels


def permute_labels(scans: Scans, labels: np.ndarray, folds: Sequence[Split], n_draws: int, seed: int) -> np.ndarray:
    """Return permutations of the labels that keep the folds stratified.

    People exchange labels with others who were scanned at the same site, or sites. A person whose own scans differ in
    label, as before and after a treatment, has them shuffled among those scans.

    Parameters
    ----------
    scans : Scans
    labels : ndarray of shape (scans,)
        The classes as 0, 1, ...
    folds : sequence of (train, test)
    n_draws, seed : int

    Returns
    -------
    ndarray of shape (n_draws, scans)
    """
    rng, n_classes = np.random.default_rng(seed), labels.max() + 1
    table = pd.DataFrame({"person": scans.persons, "site": scans.sites, "label": labels, "fold": 0})
    for fold, (_, test) in enumerate(folds):
        table.loc[test, "fold"] = fold
    permuted = np.tile(labels.astype(np.min_scalar_type(n_classes)), (n_draws, 1))
    changes = table.groupby("person")["label"].transform("nunique") > 1
    for _, own in table[changes].groupby(["person", "site"]):
        permuted[:, own.index] = rng.permuted(permuted[:, own.index], axis=1)
    if len(steady := table[~changes]):
        people = steady.groupby("person").agg(
            site=("site", frozenset), fold=("fold", "first"), label=("label", "first"), scans=("label", "size")
        )
        people["site"] = pd.factorize(people["site"])[0]
        fixed = np.zeros((len(folds), n_classes), int)
        np.add.at(fixed, (table["fold"][changes], labels[changes]), 1)
        drawn = _shuffle_people(people, fixed, n_draws, rng)
        permuted[:, steady.index] = drawn[people.index.get_indexer(steady["person"])].T
    return permuted


def _as_good(observed: float, null: np.ndarray) -> np.ndarray:
    """Return the positions of the permutations that score at least as well as the real labels."""
    return np.flatnonzero(null >= observed - 1e-12)


def stopping_point(observed: float, null: np.ndarray) -> int | None:
    """Return how many of these permutations a sequential test uses, or None if it has not stopped after them all."""
    as_good = _as_good(observed, null)
    return int(as_good[STOP_AFTER - 1]) + 1 if len(as_good) >= STOP_AFTER else None


def p_value(observed: float, null: np.ndarray, limit: int | None = None) -> float:
    """Return the p-value of a permutation test. It is never 0.

    Parameters
    ----------
    observed : float
        The score of the real labels.
    null : ndarray
        The scores of the permutations, in the order in which they were drawn.
    limit : int, optional
        The most permutations that a sequential test may draw (Besag and Clifford 1991). Without it, their number was
        fixed in advance.

    Returns
    -------
    float
        The share of all labellings, the real one among them, that score at least as well. If a sequential test stops,
        it is ``STOP_AFTER`` divided by the permutations that this took. If the draws ended earlier, because another
        score's test stopped, it is ``STOP_AFTER`` divided by one more than their number, and at most 1. That is an
        upper bound on the p that further draws would have given, and may lie well above it.
    """
    if limit is not None and (used := stopping_point(observed, null)):
        return STOP_AFTER / used
    if limit is not None and len(null) < limit:
        return min(1, STOP_AFTER / (1 + len(null)))
    return (1 + len(_as_good(observed, null))) / (1 + len(null))
