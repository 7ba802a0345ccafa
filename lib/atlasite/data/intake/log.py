"""A record of what was left out, assumed or repaired while a cohort was made."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

# The opening words of the notes that a study's methods section must repeat.
RELATIVES_NOTE = "Relatives count as one person"
ALIKE_NOTE = "Scans that are far more alike than different people's count as one person"
LENGTHS_NOTE = "Scan lengths differed between the classes"


@dataclass
class Log:
    """Collects a cohort's notes and exclusions.

    Attributes
    ----------
    notes
        Whole sentences.
    excluded
        Pairs of a scan's id and the reason.
    scans_by_note
        The scans that each note concerns, by the note's opening words.
    """

    notes: list[str] = field(default_factory=list)
    excluded: list[tuple[str, str]] = field(default_factory=list)
    scans_by_note: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def exclude(self, scan: str, reason: str) -> None:
        """Record why a scan is left out."""
        self.excluded.append((scan, reason))

    def note_scan(self, opening: str, scan: str) -> None:
        """Add a scan to the note that begins with ``opening``, which will end in the count and some of the ids."""
        self.scans_by_note[opening].append(scan)

    def extend(self, other: "Log") -> None:
        """Take over another log's notes and exclusions."""
        self.notes += other.notes
        self.excluded += other.excluded
        self.scans_by_note |= other.scans_by_note

    def sentences(self) -> tuple[str, ...]:
        """Return every note once."""
        tallied = [
            f"{opening} {len(scans)} scan{'s' * (len(scans) > 1)}: {examples(scans)}."
            for opening, listed in self.scans_by_note.items()
            if (scans := sorted(set(listed)))
        ]
        return tuple(dict.fromkeys(self.notes + tallied))


def examples(names: Sequence[str], most: int = 3) -> str:
    """Return the first few names for a message, and how many more there are."""
    shown = ", ".join(name if len(name) <= 80 else f"{name[:77]}..." for name in names[:most])
    return f"{shown} and {len(names) - most} more" if len(names) > most else shown or "none"
