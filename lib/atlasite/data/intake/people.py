"""What an id says of its person, and joining scans into people."""

import re
from collections.abc import Hashable, Iterable, Iterator

from scipy.cluster.hierarchy import DisjointSet

# The BIDS entities that tell one person's scans apart.
SCAN_ENTITIES = ("ses", "task", "acq", "ce", "rec", "dir", "run", "echo", "part")
# Words that number a person's scans wherever they stand, and the entity that each stands for.
VISITS = {"session": "ses", "sess": "ses", "ses": "ses", "run": "run"}
VISITS |= dict.fromkeys(("visit", "timepoint", "tp", "wave"), "visit")

ENDING = re.compile(r"(_rois_\w+)?\.(csv|tsv|txt|npy|mat|1d)$|(?<=\d)[.,]0+$", re.IGNORECASE)
_ENTITY = re.compile(rf"_({'|'.join(SCAN_ENTITIES)})-([^_]+)", re.IGNORECASE)
_VISIT = re.compile(rf"(?:^|[-_. ]|(?<=\d))({'|'.join(VISITS)})[-_ ]?(\d{{1,3}}[a-z]?)(?![^\W_])", re.IGNORECASE)

Key = tuple[str, ...]


def key_of(text: str) -> Key:
    """The words and numbers of an id, without case, punctuation, leading zeros or a leading ``sub``."""
    words = re.findall(r"\d+|[^\W\d_]+", ENDING.sub("", text).casefold())
    if len(words) > 1 and words[0] in ("sub", "subj", "subject"):
        words = words[1:]
    return joined_words(words)


def joined_words(words: Iterable[str]) -> Key:
    """Neighbouring words as one, so that NDAR_INV1 is NDARINV1. Numbers stay apart, since 1_23 is not 12_3."""
    key: list[str] = []
    for word in words:
        if key and not word.isdigit() and not key[-1].isdigit():
            key[-1] += word
        else:
            key.append(word.lstrip("0") or "0")
    return tuple(key)


def split_id(scan: str) -> tuple[str, dict[str, str]]:
    """``sub-01`` and ``{"ses": "2"}`` for ``sub-01_ses-2`` or ``sub-01_session2``."""
    entities = {name.lower(): value for name, value in _ENTITY.findall(scan)}
    subject = _ENTITY.sub("", scan)
    if (visits := _VISIT.findall(subject)) and key_of(rest := _VISIT.sub("", subject)) not in ((), ("sub",)):
        subject, entities = rest.strip("-_. "), {VISITS[word.lower()]: value for word, value in visits} | entities
    if subject.lower().startswith("sub-"):
        subject = re.sub(r"(?<=\d)(_[A-Za-z]+(-[^_]+)?)+$", "", subject)
    return subject, entities


def subject_of(scan: str) -> str:
    """The id without its session, run and the like."""
    return split_id(scan)[0]


def sharing(keys: Iterable[Hashable]) -> Iterator[tuple[int, int]]:
    """Each position, paired with the first position that has the same key."""
    first: dict[Hashable, int] = {}
    return ((first.setdefault(key, row), row) for row, key in enumerate(keys))


def connected(count: int, pairs: Iterable[tuple[int, int]]) -> list[list[int]]:
    """The positions below ``count``, in the groups that the pairs join."""
    groups = DisjointSet(range(count))
    for first, second in pairs:
        groups.merge(first, second)
    return sorted(sorted(group) for group in groups.subsets())
