"""What a model file may hold, so that no one person's scan can be read from it."""

import hashlib
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from atlasite.data.scans import Scans
from atlasite.errors import InputError

# A site's mean and spread are stored only if they are those of at least this many people.
FEWEST_AT_SITE = 5
# The weights of a class with fewer people are little more than their scans.
FEWEST_IN_CLASS = 3


def mean_and_noise(rows: Iterable[np.ndarray], people: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean of the scans' rows, and the noise to add to it before it is stored.

    The exact means of two cohorts that differ by one person give that person's row away. Noise as large as the
    mean's standard error costs the mean little, and leaves a correlation of about 1 / √(2 · people) with that row.
    Its seed comes from the exact mean, which is not stored, so saving again gives the same noise.
    """
    count, total, squares = 0, np.zeros(1), np.zeros(1)
    for row in rows:
        count, total, squares = count + 1, total + row, squares + row**2
    mean = total / count
    error = np.sqrt((squares / count - mean**2).clip(min=0) / people)
    seed = int.from_bytes(hashlib.sha256(mean.tobytes()).digest())
    return mean, np.random.default_rng(seed).normal(scale=error)


def _people(scans: Scans, sites: Sequence[str]) -> int:
    return len(set(scans.persons[np.isin(scans.sites, sites)].tolist()))


def withheld_sites(scans: Scans) -> list[str]:
    """Return the training sites whose statistics a file must leave out.

    Those are the small sites. The file has the mean of all scans, from which the stored sites' means can be
    subtracted. So the next smallest sites are left out too, until what remains is the mean of enough people.
    """
    sizes = {site: _people(scans, [site]) for site in np.unique(scans.sites).tolist()}
    withheld: list[str] = []
    for site in sorted(sizes, key=sizes.__getitem__):
        if sizes[site] < FEWEST_AT_SITE or 0 < _people(scans, withheld) < FEWEST_AT_SITE:
            withheld.append(site)
    return sorted(withheld)


def _too_few_advice(scans: Scans) -> str:
    """Return what to do about a class of too few people. If scans share people, the grouping may be the mistake."""
    advice = "Add people, leave the class out, or merge it with another, with --classes."
    if (people := len(set(scans.persons))) == len(scans):
        return advice
    return (
        f"The {len(scans)} scans count as {people} {'person' if people == 1 else 'people'}. If that is wrong, name "
        f"the column that tells people apart with --person-column. If it is right: {advice[0].lower()}{advice[1:]}"
    )


def check_private(
    estimator: Any, scans: Scans, rarest_class: tuple[str, int] | None, target: tuple[str, int] | None
) -> None:
    """Raise an ``InputError`` if a file of this model would give away somebody's scan.

    Parameters
    ----------
    estimator
        A savable classifier. It need not be fitted yet.
    scans
        Its training scans.
    rarest_class, target
        The name and the number of people of the smallest class, and of the target site if there is one.
    """
    if reason := estimator.needs_training_scans(has_target=target is not None):
        raise InputError(
            f"{reason} To save it all the same, give --keep-training-scans (in Python, keep_training_scans=True), "
            "and don't share it."
        )
    if rarest_class and rarest_class[1] < FEWEST_IN_CLASS:
        raise InputError(
            f"Class {rarest_class[0]!r} has fewer than {FEWEST_IN_CLASS} people, so the model's weights would give "
            f"away their scans. {_too_few_advice(scans)}"
        )
    if target is None:
        return
    site, people = target
    if people < FEWEST_AT_SITE:
        raise InputError(
            f"The --target-site {site} has fewer than {FEWEST_AT_SITE} people, so its mean would give away their "
            f"scans. Add scans of that site."
        )
    if 0 < _people(scans, sorted(set(scans.sites.tolist()) - {site})) < FEWEST_AT_SITE:
        raise InputError(
            f"Fewer than {FEWEST_AT_SITE} training people are from other sites than {site}, so the model's means would "
            f"give away their scans. Add scans, or leave those out."
        )
