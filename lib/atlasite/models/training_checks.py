"""Cohorts from which a classifier would learn something other than a diagnosis."""

import re

import numpy as np

from atlasite.data.cohort import Cohort
from atlasite.data.intake.log import examples
from atlasite.errors import InputError

# Numbers may be the codes or stages of up to this many classes. More are a measurement.
MOST_NUMBERED_CLASSES = 5
# With a sign such as ">", a decimal point or comma, and a unit.
_NUMBER = re.compile(r"[<>≤≥~=+\-−\s]*(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?\s*(%|[^\W\d]+)?", re.IGNORECASE)
# A class coincides with the sites if the site alone tells it from the others with this balanced accuracy.
SITE_ACCURACY = 0.9


def check_not_measurements(labels: np.ndarray) -> None:
    """Raise an ``InputError`` if the labels are the values of a measurement, and not classes."""
    numbers = [label for label in np.unique(labels).tolist() if _NUMBER.fullmatch(label)]
    if len(numbers) > MOST_NUMBERED_CLASSES:
        raise InputError(
            f"The label column holds measurements, not classes: it has {len(numbers)} different numbers, such as "
            f"{examples(numbers)}. atlasite classifies, and predicts no score. Name a column of classes with "
            "--label-column. If these numbers are classes, list or merge them with --classes, as in low=1+2,high=3+4."
        )


def _accuracy_from_site(is_member: np.ndarray, sites: np.ndarray) -> float:
    """Return the balanced accuracy of guessing whether a scan is of a class from the other scans of its site."""
    site = np.unique(sites, return_inverse=True)[1]
    members, others = ((np.bincount(site, rows)[site] - rows) / rows.sum() for rows in (is_member, ~is_member))
    called_member = (1 + np.sign(members - others)) / 2
    return float(called_member[is_member].mean() + 1 - called_member[~is_member].mean()) / 2


def check_sites_are_not_classes(cohort: Cohort) -> None:
    """Raise an ``InputError`` if a scan's site all but gives away its class."""
    classes = np.unique(cohort.labels).tolist()
    for name in classes if len(classes) > 1 and len(set(cohort.sites)) > 1 else ():
        is_member = cohort.labels == name
        if (accuracy := _accuracy_from_site(is_member, cohort.sites)) >= SITE_ACCURACY:
            sites, counts = np.unique(cohort.sites[is_member], return_counts=True)
            where = [f"{count} at {site}" for count, site in sorted(zip(counts, sites, strict=True), reverse=True)]
            raise InputError(
                f"Site and class coincide: the site alone tells class {name!r} ({examples(where)}) from the others "
                f"with a balanced accuracy of {accuracy:.0%}, so a model would learn the scanner and not the class. "
                "Train on sites that each scanned several classes, or leave that class out with --classes."
            )
