"""A record of what was left out, assumed or repaired while a cohort was made."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import pandas as pd

# What was done about scans that must not be split or compared as they are, which a paper's methods must report:
# relatives were kept together; so were very alike scans; lengths differed between classes, and were or were not cut.
Precaution = Literal["families", "alike", "cut", "uncut"]
Cause = Literal[
    "other_class", "not_selected", "no_scan", "no_label", "incomplete", "no_signal", "too_short", "unusable"
]


class Exclusion(NamedTuple):
    """A scan that was left out, with the reason in words and its kind."""

    id: str
    reason: str
    cause: Cause


def exclusion_table(exclusions: Iterable[Exclusion] = ()) -> pd.DataFrame:
    """Return the exclusions as a table with the columns ``id``, ``reason`` and ``cause``."""
    return pd.DataFrame(list(exclusions), columns=Exclusion._fields, dtype=str)


@dataclass
class Log:
    """Collects a cohort's notes and exclusions.

    Attributes
    ----------
    notes
        Whole sentences.
    excluded
        The scans that were left out.
    precautions
        What a paper's methods must report.
    scans_by_note
        The scans that each note concerns, by the note's opening words.
    """

    notes: list[str] = field(default_factory=list)
    excluded: list[Exclusion] = field(default_factory=list)
    precautions: list[Precaution] = field(default_factory=list)
    scans_by_note: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def exclude(self, scan: str, reason: str, cause: Cause) -> None:
        """Record why a scan is left out."""
        self.excluded.append(Exclusion(scan, reason, cause))

    def note_scan(self, opening: str, scan: str) -> None:
        """Add a scan to the note that begins with ``opening``, which will end in the count and some of the ids."""
        self.scans_by_note[opening].append(scan)

    def extend(self, other: "Log") -> None:
        """Take over another log's notes and exclusions."""
        self.notes += other.notes
        self.excluded += other.excluded
        self.precautions += other.precautions
        self.scans_by_note |= other.scans_by_note

    def sentences(self) -> tuple[str, ...]:
        """Return every note once."""
        tallied = [
            f"{opening} {len(scans)} {'scans' if len(scans) > 1 else 'scan'}: {examples(scans)}."
            for opening, listed in self.scans_by_note.items()
            if (scans := sorted(set(listed)))
        ]
        return tuple(dict.fromkeys(self.notes + tallied))


def examples(names: Sequence[str], most: int = 3) -> str:
    """Return the first few names for a message, and how many more there are."""
    shown = ", ".join(name if len(name) <= 80 else f"{name[:77]}..." for name in names[:most])
    return f"{shown} and {len(names) - most} more" if len(names) > most else shown or "none"
