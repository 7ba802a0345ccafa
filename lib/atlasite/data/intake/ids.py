"""What an id says about its person: its comparable form, its session or run, and the stems that it may share.

No spelling proves that two ids are one person: ``P7_pre`` and ``P7_post`` are, but ``2012-001`` and ``2012-002`` are
not. So the stems are only guesses, which ``people`` tests against the scans.
"""

import re
from collections.abc import Callable, Iterable

# The BIDS entities that tell one person's scans apart.
SCAN_ENTITIES = ("ses", "task", "acq", "ce", "rec", "dir", "run", "echo", "part")
# Words that number a person's scans wherever they stand, and the entity that each stands for.
VISITS = {"session": "ses", "sess": "ses", "ses": "ses", "run": "run"}
VISITS |= dict.fromkeys(("visit", "timepoint", "tp", "wave"), "visit")

ENDING = re.compile(r"(_rois_\w+)?\.(csv|tsv|txt|npy|mat|1d)$|(?<=\d)[.,]0+$", re.IGNORECASE)
_ENTITY = re.compile(rf"_({'|'.join(SCAN_ENTITIES)})-([^_]+)", re.IGNORECASE)
_VISIT = re.compile(rf"(?:^|[-_. ]|(?<=\d))({'|'.join(VISITS)})[-_ ]?(\d{{1,3}}[a-z]?)(?![^\W_])", re.IGNORECASE)

Key = tuple[str, ...]

_YEAR, _MONTH, _DAY = r"(?:19|20)\d\d", "(?:0[1-9]|1[0-2])", r"(?:0[1-9]|[12]\d|3[01])"
_DATE = "|".join(
    [
        *(rf"{_YEAR}{mark}{_MONTH}{mark}{_DAY}(?:[t_-]\d\d(?:[_.-]?\d\d){{2}}(?:\.0)?)?" for mark in ("[-_.]", "")),
        rf"{_DAY}[-.]{_DAY}[-.]{_YEAR}",
        rf"{_DAY}-?(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)-?(?:{_YEAR}|\d\d)",
    ]
)
_NUMBERED_VISIT = r"(?:v|t|m|y|time|day|week|month|year)[-_]?\d{1,2}|(?:baseline|bl|follow-?up|fu|pre|post|retest)\d?"
_NUMBERED_RUN = r"(?:scan|rest)[-_]?\d{1,2}"
# Words that tell a person's visits apart, and words that tell apart the runs of one visit.
VISIT_WORD = rf"{_DATE}|(?:d|day)\d{{3,5}}|\d{{1,3}}(?:m|mo|months?|y|yrs?|years?|wks?|weeks?|days?)|{_NUMBERED_VISIT}"
RUN_WORD = rf"{_NUMBERED_RUN}|lr|rl|ap|pa"

_LATER_WORD = re.compile(rf"[-_. ](?:{VISIT_WORD}|{RUN_WORD})(?![^\W_])", re.IGNORECASE)
_FIRST_WORD = re.compile(rf"^(?:{VISIT_WORD}|{RUN_WORD})[-_. ](?=.)", re.IGNORECASE)
_AFTER_LONG_NUMBER = re.compile(r"(?<=\d{4})[-_. ].*")
_ENDING = re.compile(
    rf"(.*\d[a-z]*?)(?:[-_. ]?(?:{_NUMBERED_VISIT}|{_NUMBERED_RUN})|[-_. ](?:[a-z]*\d{{1,2}}|[a-z]+)|(?<=\d)[a-z])",
    re.IGNORECASE,
)


def key_of(text: str) -> Key:
    """Return an id's words and numbers, without case, punctuation, leading zeros or a leading ``sub``."""
    words = re.findall(r"\d+|[^\W\d_]+", ENDING.sub("", text).casefold())
    if len(words) > 1 and words[0] in ("sub", "subj", "subject"):
        words = words[1:]
    return joined_words(words)


def joined_words(words: Iterable[str]) -> Key:
    """Join neighbouring words, so that NDAR_INV1 is NDARINV1. Numbers stay apart, since 1_23 is not 12_3."""
    key: list[str] = []
    for word in words:
        if key and not word.isdigit() and not key[-1].isdigit():
            key[-1] += word
        else:
            key.append(word.lstrip("0") or "0")
    return tuple(key)


def split_id(scan: str) -> tuple[str, dict[str, str]]:
    """Return an id's person and BIDS entities: ``sub-01`` and ``{"ses": "2"}`` for ``sub-01_session2``."""
    entities = {name.lower(): value for name, value in _ENTITY.findall(scan)}
    subject = _ENTITY.sub("", scan)
    if (visits := _VISIT.findall(subject)) and key_of(rest := _VISIT.sub("", subject)) not in ((), ("sub",)):
        subject, entities = rest.strip("-_. "), {VISITS[word.lower()]: value for word, value in visits} | entities
    if subject.lower().startswith("sub-"):
        subject = re.sub(r"(?<=\d)(_[A-Za-z]+(-[^_]+)?)+$", "", subject)
    return subject, entities


def subject_of(scan: str) -> str:
    """Return the id without its session, run and other BIDS entities."""
    return split_id(scan)[0]


def bids_subject_of(scan: str) -> str:
    """Return the person that an id states in the way of BIDS. Unlike ``subject_of``, it leaves P7-visit2 whole."""
    return subject_of(scan) if scan.lower().startswith("sub-") else _ENTITY.sub("", scan)


# Ways to shorten an id towards its person's, in the order in which they are tried.
SHORTENINGS: tuple[Callable[[str], str], ...] = (
    subject_of,  # P7-visit2
    lambda name: _LATER_WORD.sub("", name),  # P7_pre, P7_2019-03-04, P7_rest1_LR
    lambda name: _AFTER_LONG_NUMBER.sub("", name),  # 002_S_0295_I45108
    lambda name: match[1] if (match := _ENDING.fullmatch(name)) else name,  # P7a, P7_2, P7_drug
    lambda name: _FIRST_WORD.sub("", name),  # pre_P7
)
