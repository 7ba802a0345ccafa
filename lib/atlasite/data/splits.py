"""All splits: for outer folds, validation and tuning.

Every split keeps a person's scans on one side, and depends on the ids, not on the order of the scans. A split is a pair
of arrays of positions: training, then test.
"""

import numpy as np

from atlasite.data.scans import Scans
from atlasite.errors import InputError

Split = tuple[np.ndarray, np.ndarray]


def _assign_folds(scans: Scans, labels: np.ndarray, n_folds: int, seed: int) -> np.ndarray:
    """Return each scan's fold. Taken by class and site, each person goes to the fold with least of their class."""
    _, person = np.unique(scans.persons, return_inverse=True)
    _, label = np.unique(labels, return_inverse=True)
    sites, site = np.unique(scans.sites, return_inverse=True)
    counts = np.zeros((person.max() + 1, label.max() + 1), int)
    np.add.at(counts, (person, label), 1)
    first_site = np.full(len(counts), len(sites))
    np.minimum.at(first_site, person, site)

    shuffle = np.random.default_rng(seed).permutation(len(counts))
    filled = np.zeros((n_folds, counts.shape[1]), int)
    fold = np.empty(len(counts), int)
    costs = counts * (len(scans) + 1) + 1  # the 1 gives a tie to the smallest fold
    for one in np.lexsort((shuffle, first_site, counts.argmax(axis=1), -counts.sum(axis=1))).tolist():
        fold[one] = emptiest = filled.dot(costs[one]).argmin()
        filled[emptiest] += counts[one]
    return fold[person]


def rarest_class(scans: Scans, labels: np.ndarray) -> tuple[str, int]:
    """Return the class that the fewest people have, and their number."""
    people = {str(label): len(set(scans.persons[labels == label].tolist())) for label in np.unique(labels)}
    return min(people.items(), key=lambda item: item[1])


def stratified_folds(scans: Scans, labels: np.ndarray, n_folds: int, seed: int) -> list[Split]:
    """Return folds with even shares of each class and, within a class, of each site.

    Parameters
    ----------
    scans, labels
        The scans to split, and their classes.
    n_folds
        Every class needs at least this many people.
    seed
        Seeds the order in which people are assigned.
    """
    label, people = rarest_class(scans, labels)
    if people < n_folds:
        raise InputError(
            f"Class {label!r} has {people} {'person' if people == 1 else 'people'}, too few for {n_folds} folds. "
            "Use fewer folds, or leave that class out."
        )
    fold = _assign_folds(scans, labels, n_folds, seed)
    return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(n_folds)]


def inner_folds(scans: Scans, labels: np.ndarray, n_folds: int, seed: int) -> list[Split]:
    """Return folds for tuning: ``n_folds``, or as many as the rarest class allows.

    Every training part has every class, so a class of one person is always trained on and never tested. The arguments
    are those of ``stratified_folds``.
    """
    if (people := rarest_class(scans, labels)[1]) > 1:
        return stratified_folds(scans, labels, min(n_folds, people), seed)
    alone = [label for label in np.unique(labels) if len(set(scans.persons[labels == label])) == 1]
    rows = np.flatnonzero(~np.isin(scans.persons, scans.persons[np.isin(labels, alone)]))
    if not len(rows) or (people := rarest_class(scans[rows], labels[rows])[1]) < 2:
        raise InputError("Validation needs two people or more in some class. Add scans, or use fewer folds.")
    folds = stratified_folds(scans[rows], labels[rows], min(n_folds, people), seed)
    return [_without(scans, rows[test]) for _, test in folds]


def validation_split(scans: Scans, labels: np.ndarray, parts: int, seed: int) -> Split:
    """Return a split that holds out about 1 / ``parts`` of the scans, and leaves every class in training."""
    fold = _assign_folds(scans, labels, parts, seed)
    for k in range(parts):
        if (fold == k).any() and set(labels[fold != k]) == set(labels):
            return np.flatnonzero(fold != k), np.flatnonzero(fold == k)
    return inner_folds(scans, labels, parts, seed)[0]


def _without(scans: Scans, test: np.ndarray) -> Split:
    return np.flatnonzero(~np.isin(scans.persons, scans.persons[test])), test


def leave_site_out(scans: Scans, site: str) -> Split:
    """Return the split that tests on one site. Anyone who was also scanned there is left out of training."""
    return _without(scans, np.flatnonzero(scans.sites == site))


def site_folds(scans: Scans, n_folds: int) -> list[Split]:
    """Return folds of whole sites, as even in size as possible; fewer than ``n_folds`` if there are fewer sites."""
    sites, sizes = np.unique(scans.sites, return_counts=True)
    if len(sites) < 2:
        raise InputError(f"Folds of whole sites need two sites or more, but every scan is from {sites[0]}.")
    members: list[list[str]] = [[] for _ in range(min(n_folds, len(sites)))]
    filled = np.zeros(len(members), int)
    for one in np.argsort(-sizes, kind="stable"):
        emptiest = filled.argmin()
        members[emptiest].append(sites[one])
        filled[emptiest] += sizes[one]
    return [_without(scans, np.flatnonzero(np.isin(scans.sites, group))) for group in members]
