"""Ids that may differ only in a visit, date, run or direction, such as ``P7_pre`` or ``OAS30001_MR_d0129``.

No spelling proves that: ``NYU_scan01`` and ``NYU_scan02`` are two people. So an id is shortened only if the cohort's
shortened ids then look like people, who are many and have few scans each, and not like sites or classes.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from statistics import median

from atlasite.data.intake.people import Key, key_of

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

# However few the people, each may have this many scans that known words tell apart, or this many that anything does.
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


def _sizes(stems: Stems) -> Counter[Key]:
    return Counter(map(key_of, stems.values()))


def _are_few(stems: Stems, anyway: int) -> bool:
    """Whether the stems that are shared have no more ids each than there are such stems, or than ``anyway``."""
    shared = [size for size in _sizes(stems).values() if size > 1]
    return not shared or median(shared) <= max(len(shared), anyway)


def _without_later_words(names: Collection[str], n_sites: int) -> Stems | None:
    stems = {name: _LATER_WORD.sub("", name) for name in names}
    are_numbered = all(re.search(r"\d", stem) for name, stem in stems.items() if stem != name)
    return stems if _are_few(stems, MANY_SCANS * are_numbered) else None


def _up_to_long_number(names: Collection[str], n_sites: int) -> Stems | None:
    stems = {name: _AFTER_LONG_NUMBER.sub("", name) for name in names}
    return stems if _are_few(stems, FEW_SCANS) and len(_sizes(stems)) not in (1, n_sites) else None


def _without_ending(names: Collection[str], n_sites: int) -> Stems | None:
    """Any short ending, as in P1_a, P1t2 or P1_drug, if the same few recur."""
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
    """Not if the stems are the sites, or if what was cut off is a class: classes may number their people apart."""
    keys = _sizes(stems).keys()
    are_sites = keys <= set(map(key_of, sites)) or any("".join(key).startswith("site") and len(key) < 3 for key in keys)
    return not are_sites and not any(
        _CLASS.search(name.replace(stem, " ", 1)) for name, stem in stems.items() if stem in name
    )


def shared_stems(names: Sequence[str], sites: Sequence[str]) -> list[str]:
    """Find the ids that differ only in a visit, date, run or direction.

    Parameters
    ----------
    names, sites : an entry for each scan.

    Returns
    -------
    For each name, the stem that it shares with another name, as P1_a shares P1 with P1_b, or else an empty string.
    """
    stems, places = {name: name for name in names}, set(sites)
    for step in _STEPS:
        shorter = step(set(stems.values()), len(places))
        if shorter and _may_be_people(shorter, places):
            stems = {name: shorter[stem] for name, stem in stems.items()}
    sizes = _sizes(stems)
    return [stems[name] if sizes[key_of(stems[name])] > 1 else "" for name in names]
