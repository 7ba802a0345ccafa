"""Cleaning labels, sites, people and confounds: different spellings, and codes that stand for a missing value."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd

from atlasite.errors import InputError

SEX_CODES = {"m": "M", "male": "M", "f": "F", "female": "F"}
# Codes for a missing age or motion.
NUMBER_CODES = (-99, 777, 888, 998, 999, -999, 9999, -9999, 99999, -99999)
# A category with more levels than this, and few people in each, would seem to explain anything.
MANY_LEVELS = 10
# Tables of confounds already have columns with these names.
NO_CONFOUNDS = ("id", "person", "site")

_MISSING = re.compile(r"|#?n/?a|n\.a\.|<na>|nan|null|[-–—?.]|-9999([.,]0+)?", re.IGNORECASE)
_UNKNOWN = re.compile(
    r"pending|unknown|unk|missing|withheld|tb[acd]|n[./]d\.?|undetermined|unlabell?ed|\?+|-{2,}|-99+|9{3,}|#[a-z/0]+[!?]"
    r"|not[ _-]?(available|applicable|known|assessed|recorded|reported|given)",
    re.IGNORECASE,
)


def is_missing(text: str) -> bool:
    """Return whether a cell is empty, or has a usual mark of a missing value such as ``n/a``."""
    return bool(_MISSING.fullmatch(text))


def one_spelling(texts: Sequence[str], column: str, notes: list[str]) -> list[str]:
    """Return the cells with one spelling for each value, and ``1.0`` as ``1``.

    Spellings that differ only in case, spaces or a final full stop become the commonest, with a note.
    """
    texts = [re.sub(r"^([-+]?\d{1,15})[.,]0*$", r"\1", text) for text in texts]
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for text in texts:
        spellings["".join(unicodedata.normalize("NFKC", text).casefold().split()).rstrip(".")][text] += 1
    chosen: dict[str, str] = {}
    for counts in spellings.values():
        usual = max((count, text) for text, count in counts.items())[1]
        chosen |= dict.fromkeys(counts, usual)
        if len(counts) > 1:
            notes.append(f"In column {column}, {' and '.join(map(repr, sorted(counts)))} were read as {usual!r}.")
    return [chosen[text] for text in texts]


def is_unknown(text: str) -> bool:
    """Return whether a cell says that its value is not known, as ``pending`` and ``-999`` do."""
    return bool(_UNKNOWN.fullmatch(text))


def known_labels(labels: Sequence[str], column: str, notes: list[str]) -> list[str]:
    """Return the labels, with an empty string for each that says that the class is not known."""
    if unknown := sorted(set(filter(_UNKNOWN.fullmatch, labels))):
        notes.append(f"In column {column}, {' and '.join(map(repr, unknown))} counts as no label.")
    return ["" if label in unknown else label for label in labels]


def measured(numbers: np.ndarray) -> np.ndarray:
    """Return the numbers, with NaN for the codes of missing values.

    Negative numbers count as codes if there are only one or two distinct ones and they are whole. That spares a centred
    variable.
    """
    negatives = np.unique(numbers[numbers < 0])
    codes = [*NUMBER_CODES, *(negatives if len(negatives) <= 2 and (negatives == np.rint(negatives)).all() else ())]
    return np.where(np.isfinite(numbers) & ~np.isin(numbers, codes), numbers, np.nan)


def named_confound(column: str, texts: Sequence[str], numbers: np.ndarray, notes: list[str]) -> pd.Series:
    """Return a confound that the user named: as numbers if most of its cells are numbers, or else as categories.

    Parameters
    ----------
    column
        Its heading.
    texts, numbers
        Its cells as text, and as numbers with NaN for those that are none.
    notes
        Receives notes.
    """
    known = np.array([bool(text) and not _UNKNOWN.fullmatch(text) for text in texts])
    if not known.any():
        raise InputError(f"The confound {column} has no values. Fill it in, or leave it out of `confounds`.")
    if np.isfinite(numbers[known]).mean() > 0.5:
        cells = pd.Series(numbers).where(known & np.isfinite(numbers))
    else:
        cells = pd.Series(one_spelling(texts, column, notes)).where(known)
        if cells.nunique() > max(MANY_LEVELS, known.sum() / 2):
            raise InputError(
                f"The confound {column} is text with {cells.nunique()} different values, such as "
                f"{cells.dropna().iloc[0]!r}. Give numbers without units, or a few categories."
            )
    note_unread(column, column, texts, cells.isna().tolist(), notes)
    return cells


def note_unread(name: str, column: str, texts: Sequence[str], missing: Sequence[bool], notes: list[str]) -> None:
    """Add a note if some cells that are not empty count as missing."""
    if unread := [text for text, gap in zip(texts, missing, strict=True) if text and gap]:
        notes.append(f"{len(unread)} cells of column {column}, such as {unread[0]!r}, count as missing {name}.")
