"""The sites of the scans that a saved model scores, and the class shares of a batch to which it adapts."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np

from atlasite.data.classes import same_label
from atlasite.errors import InputError, suggest

# What a scan's site is called if its table has no site column, or an empty cell in it.
UNNAMED_SITES = ("all", "unknown")
# The batch has the training scans' mix of classes.
AS_IN_TRAINING: Literal["training"] = "training"
ClassShares = Mapping[Any, float] | str


def check_target_is_named(site: str | None) -> None:
    """Raise an ``InputError`` for a target site that any other cohort without a site column would pass for."""
    if site in UNNAMED_SITES:
        raise InputError(
            f"The target site is {site!r}, which is what every scan without a site is called. Give its scans a site's "
            "name in their table, and fit again."
        )


def _pairs(text: str) -> list[tuple[str, str]]:
    return [(name.strip(), share) for name, _, share in (entry.rpartition("=") for entry in text.split(","))]


def parse_shares(given: ClassShares, classes: Sequence[str]) -> np.ndarray:
    """Return each class's share of a batch, in the order of ``classes``.

    Parameters
    ----------
    given
        Such as ``{"control": 0.7, "patient": 0.3}`` or ``"control=14,patient=6"``: shares that add up to 1, or counts.
    classes
        The model's classes. Each must be given once.
    """
    example = ",".join(f"{name}={1 / len(classes):.2g}" for name in classes)
    advice = f"Give each class's share or count, as in {example}, or {AS_IN_TRAINING!r} for the training scans' shares."
    try:
        pairs = [
            (str(name), float(share)) for name, share in (_pairs(given) if isinstance(given, str) else given.items())
        ]
    except (AttributeError, TypeError, ValueError):
        raise InputError(f"The class shares are {given!r}. {advice}") from None
    for name, _ in pairs:
        if same_label(name, classes) is None:
            raise InputError(
                f"The class shares name {name!r}, which is no class of the model. {suggest(name, classes)}"
            )
    by_class = {same_label(name, classes): share for name, share in pairs}
    if not len(pairs) == len(by_class) == len(classes):
        raise InputError(f"The class shares must name each of {', '.join(classes)} once. {advice}")
    shares = np.array([by_class[name] for name in classes])
    valid = np.isfinite(shares).all() and (shares >= 0).all() and shares.any()
    if not (valid and (abs(shares.sum() - 1) < 0.025 or (shares == shares.round()).all())):
        raise InputError(f"The class shares {given!r} are neither shares that add up to 1 nor counts. {advice}")
    return shares / shares.sum()
