"""Small helpers for the sentences of notebook 12."""

from collections.abc import Iterable

from atlasite.studies.your_study.evidence import Evidence

CONFOUND_NAMES = {"motion": "head motion", "frames": "scan length"}


def listing(items: Iterable[str], joint: str = "and") -> str:
    """Return the items as in ``a, b and c``."""
    *others, last = items
    return f"{', '.join(others)} {joint} {last}" if others else last


def counted(count: int, one: str, several: str) -> str:
    """Return a count with its noun, in the singular or the plural."""
    return f"{count:,} {one if count == 1 else several}"


def paragraph(sentences: Iterable[str]) -> str:
    """Return the sentences that are not empty, joined."""
    return " ".join(filter(None, sentences))


def confound_name(evidence: Evidence, column: str) -> str:
    """Return a confound's name in a sentence: that of ``study.confound_names``, or else its column's, as words."""
    return (CONFOUND_NAMES | evidence.results.dataset.study.confound_names).get(column, column.replace("_", " "))


def confound_listing(evidence: Evidence, joint: str = "and") -> str:
    """Return the names of all the cohort's confounds."""
    return listing((confound_name(evidence, column) for column in evidence.confound_names), joint)
