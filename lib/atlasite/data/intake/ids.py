"""What an id says about its person: its comparable form, its session or run, and the stem shared by several visits.

No spelling proves that two ids are one person: ``P7_pre`` and ``P7_post`` are, but ``NYU_scan01`` and ``NYU_scan02``
are not. So ``shared_stems`` shortens ids only if the shortened ids then look like people, who are many and have few
scans each, and not like sites or classes.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from statistics import median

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

# Even in a small cohort, one person may have this many scans: many if known words such as visit2 tell them apart,
# and few if other endings do.
MANY_SCANS, FEW_SCANS = 10, 4

_LATER_WORD = re.compile(rf"[-_. ](?:{VISIT_WORD}|{RUN_WORD})(?![^\W_])", re.IGNORECASE)
_FIRST_WORD = re.compile(rf"^(?:{VISIT_WORD}|{RUN_WORD})[-_. ](?=.)", re.IGNORECASE)
_AFTER_LONG_NUMBER = re.compile(r"(?<=\d{4})[-_. ].*")
_ENDING = re.compile(
    rf"(.*\d[a-z]*?)(?:[-_. ]?({_NUMBERED_VISIT}|{_NUMBERED_RUN})|[-_. ](?:[a-z]*\d{{1,2}}|[a-z]+)|(?<=\d)[a-z])",
    re.IGNORECASE,
)
_CLASS = re.compile(r"(?<![a-z])(?:controls?|ctrl|hc|td|cn|patients?)(?![a-z])", re.IGNORECASE)

Stems = dict[str, str]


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


def _sizes(stems: Stems) -> Counter[Key]:
    return Counter(map(key_of, stems.values()))


def _are_few(stems: Stems, allowance: int) -> bool:
    """Whether a typical shared stem has at most ``allowance`` ids, or at most as many as there are shared stems."""
    shared = [size for size in _sizes(stems).values() if size > 1]
    return not shared or median(shared) <= max(len(shared), allowance)


def _without_later_words(names: Collection[str], n_sites: int) -> Stems | None:
    stems = {name: _LATER_WORD.sub("", name) for name in names}
    are_numbered = all(re.search(r"\d", stem) for name, stem in stems.items() if stem != name)
    return stems if _are_few(stems, MANY_SCANS * are_numbered) else None


def _up_to_long_number(names: Collection[str], n_sites: int) -> Stems | None:
    stems = {name: _AFTER_LONG_NUMBER.sub("", name) for name in names}
    return stems if _are_few(stems, FEW_SCANS) and len(_sizes(stems)) not in (1, n_sites) else None


def _without_ending(names: Collection[str], n_sites: int) -> Stems | None:
    """Remove any short ending, as in P1_a, P1t2 or P1_drug, if the same few endings recur."""
    parts = {name: match for name in names if (match := _ENDING.fullmatch(name))}
    stems = {name: parts[name][1] if name in parts else name for name in names}
    endings = {name[match.end(1) :].lower().lstrip("-_. ") for name, match in parts.items()}
    are_known, n_stems = all(match[2] for match in parts.values()), len(_sizes(stems))
    are_sites = n_sites == n_stems > 1 and not are_known
    return None if are_sites or len(endings) > max(n_stems, MANY_SCANS * are_known) else stems


def _without_first_word(names: Collection[str], n_sites: int) -> Stems | None:
    stems = {name: _FIRST_WORD.sub("", name) for name in names}
    return stems if _are_few(stems, 0) else None


_STEPS: tuple[Callable[[Collection[str], int], Stems | None], ...] = (
    _without_later_words,
    _up_to_long_number,
    _without_ending,
    _without_first_word,
)


def _may_be_people(stems: Stems, sites: Collection[str]) -> bool:
    """False if the stems are the sites, or if a class was cut off: each class may number its people from 1."""
    keys = _sizes(stems).keys()
    are_sites = keys <= set(map(key_of, sites)) or any("".join(key).startswith("site") and len(key) < 3 for key in keys)
    return not are_sites and not any(
        _CLASS.search(name.replace(stem, " ", 1)) for name, stem in stems.items() if stem in name
    )


def shared_stems(names: Sequence[str], sites: Sequence[str]) -> list[str]:
    """Find the ids that differ only in a visit, date, run or direction.

    Parameters
    ----------
    names, sites
        One entry for each scan.

    Returns
    -------
    list of str
        For each name, the stem that it shares with another, as P1_a shares P1 with P1_b; or an empty string.
    """
    stems, places = {name: name for name in names}, set(sites)
    for step in _STEPS:
        shorter = step(set(stems.values()), len(places))
        if shorter and _may_be_people(shorter, places):
            stems = {name: shorter[stem] for name, stem in stems.items()}
    sizes = _sizes(stems)
    return [stems[name] if sizes[key_of(stems[name])] > 1 else "" for name in names]
