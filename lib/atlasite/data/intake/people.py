"""Who each scan is of.

What the user states holds, and so does what BIDS names state. Any other grouping, from an id's shape or a column's
heading, is a guess. It stands only if the scans that it joins are more alike than strangers' are.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from atlasite.data.intake.duplicates import connected
from atlasite.data.intake.ids import SHORTENINGS, key_of, subject_of
from atlasite.data.intake.likeness import MIN_REGIONS, MIN_SCANS, Likeness, Rows, is_most_of
from atlasite.data.intake.log import Log, Precaution
from atlasite.data.scans import Scans
from atlasite.errors import InputError

ONE_SITE = "all"

# One person's scans are more alike than strangers' by at least this much, and by that many standard deviations of
# strangers' likeness. The faintest rescans that we know have 0.06. Scans of one year or scanner seldom reach both.
SAME_PERSON, PERSON_SPREADS = 0.05, 2
# An excess of this many standard errors is real, and one of fewer than that many may well be none.
SURE, DOUBTFUL = 3, 2.3
# Up to this many people may be a family, whose likeness is faint. A larger group that is faintly alike is a batch.
FAMILY_SIZE = 6
REMEDY = (
    "Say who is who with --person-column NAME (in Python `person_column`, or `persons` for arrays): a column that "
    "gives one person's or one family's scans the same value. If every scan is of another person, name the id column."
)


@dataclass
class ScanInfo:
    """What is known of one scan, apart from its signals.

    Parameters
    ----------
    person
        Its person, as its BIDS name, its layout or its row of the table states; or else its own id.
    label, site
        Its class, which may be empty, and its site.
    named_person
        Its person in the column that the user named, if any. No guess is made about such a scan.
    confounds
        Its value of each confound.
    subjects, families
        Its values in the columns whose headings suggest a person or a family, by heading.
    """

    person: str
    label: str = ""
    site: str = ONE_SITE
    named_person: str = ""
    confounds: dict[str, Any] = field(default_factory=dict)
    subjects: dict[str, str] = field(default_factory=dict)
    families: dict[str, str] = field(default_factory=dict)


def _sharing(keys: Iterable[Hashable | None]) -> list[Rows]:
    """Return the positions that share each key, other than None."""
    groups = defaultdict(list)
    for row, key in enumerate(keys):
        if key is not None:
            groups[key].append(row)
    return [rows for rows in groups.values() if len(rows) > 1]


def _keys(names: Iterable[str]) -> list[Hashable | None]:
    return [key_of(name) or name or None for name in names]


class _People:
    """The grouping of a cohort's scans into people, as it grows."""

    def __init__(self, scans: Scans, labels: np.ndarray, entries: Sequence[ScanInfo], log: Log) -> None:
        self.scans, self.labels, self.log = scans, labels, log
        self.is_named = np.array([bool(entry.named_person) for entry in entries])
        self.persons = np.arange(len(scans))

    @cached_property
    def likeness(self) -> Likeness | None:
        return Likeness.of(self.scans, self.labels)

    def join(self, groups: Iterable[Rows]) -> None:
        """Make each group of scans one person's."""
        pairs = [(self.persons[rows[0]], self.persons[row]) for rows in groups for row in rows]
        merged = np.empty(self.persons.max() + 1, int)
        for number, persons in enumerate(connected(len(merged), pairs)):
            merged[persons] = number
        self.persons = merged[self.persons]

    def size(self, rows: Rows) -> int:
        """Return how many people these scans count as."""
        return len(set(self.persons[rows].tolist()))

    def undecided(self, groups: Iterable[Rows]) -> list[Rows]:
        """Return the groups that would join people, leaving out those in which the user named every scan's person."""
        return [rows for rows in groups if self.size(rows) > 1 and not self.is_named[rows].all()]

    def _belong_together(self, groups: list[Rows], are_families: bool) -> bool | None:
        """Return whether each group's scans are as alike as one person's or family's; None if the data cannot tell."""
        if self.likeness is None or (excess := self.likeness.excess(groups, self.persons)) is None:
            return None
        size, (mean, error) = np.median([self.size(rows) for rows in groups]), excess
        is_small = size <= FAMILY_SIZE
        is_like_one_person = mean > max(SAME_PERSON, PERSON_SPREADS * self.likeness.spread)
        # A few large groups of alike scans are as likely to be scanners as people.
        if mean > SURE * error and (is_like_one_person or (is_small and are_families)):
            return True if is_small or size <= len(groups) else None
        may_be_relatives = is_small and mean > DOUBTFUL * error
        return False if mean + 2 * error < SAME_PERSON and not may_be_relatives else None

    def _without_sites(self, groups: list[Rows]) -> list[Rows]:
        """Leave out the groups that are whole sites, if most are: such a name is the site's or the study's."""
        others = [rows for rows in groups if not is_most_of(rows, self.scans.sites)]
        return groups if 2 * len(others) > len(groups) else others

    def _example(self, groups: list[Rows]) -> str:
        first = groups[0][0]
        other = next(row for row in groups[0] if self.persons[row] != self.persons[first])
        return f"{self.scans.ids[first]} and {self.scans.ids[other]}"

    def test(self, names: Sequence[str], source: str, *, are_families: bool = False) -> bool:
        """Join the scans that share a name, as far as their likeness supports it. Return False if none of that stands.

        Names are judged within sites and then across them, since each site may number its people from 1. Large groups
        are judged apart, since a column may have both families and a word such as "singleton". A part that is too small
        to judge follows the whole.
        """
        keys, what = _keys(names), f"{source} would join scans such as"
        within = _sharing(
            None if key is None else (key, site) for key, site in zip(keys, self.scans.sites, strict=True)
        )
        joined: list[Rows] = []
        refuted = ""
        for candidates, is_large in product((within, _sharing(keys)), (False, True)):
            groups = self._without_sites(self.undecided(candidates))
            if not (part := [rows for rows in groups if (self.size(rows) > FAMILY_SIZE) == is_large]):
                continue
            wholes = (part, groups, self.undecided(_sharing(keys)))
            verdicts = (self._belong_together(some, are_families) for some in wholes)
            verdict = next((one for one in verdicts if one is not None), None)
            # Scans without labels are only scored, and keeping them together costs nothing.
            if verdict or (verdict is None and (joined or not any(self.labels))):
                self.join(part)
                joined += part
            elif verdict is None and not refuted:
                needs = f", which takes {MIN_SCANS} scans of {MIN_REGIONS} regions" if self.likeness is None else ""
                raise InputError(
                    f"{what} {self._example(part)}, but the scans do not show whether they belong together{needs}. "
                    f"{REMEDY}"
                )
            else:
                refuted = refuted or self._example(part)
        if refuted:
            self.log.notes.append(f"{what} {refuted}. Their likeness does not support that, so they stay apart.")
        if joined:
            self._note(joined, f"{source} groups the scans", "families" if are_families else None)
        return bool(joined) or not self.undecided(_sharing(keys))

    def join_repeats(self) -> None:
        """Join the scans that nothing but their likeness shows to be one person's."""
        if self.is_named.all() or self.likeness is None:
            return
        if groups := self.undecided([*self.likeness.plain_repeats(), *self.likeness.faint_repeats(self.persons)]):
            self.join(groups)
            self._note(groups, "Some scans under different ids are far more alike than strangers'", "alike")
            for scan in self.scans.ids[np.concatenate(groups)].tolist():
                self.log.note_scan("Another id's scan is very like each of", scan)

    def _note(self, groups: list[Rows], opening: str, precaution: Precaution | None) -> None:
        """Log that these groups were joined."""
        rows = sorted({row for group in groups for row in group})
        count = f"{len(rows)} scans count as {self.size(rows)}"
        self.log.notes.append(f"{opening}, so no split separates them: {count}.")
        self.log.precautions += [precaution] if precaution else []


def _columns(cells: Sequence[dict[str, str]]) -> dict[str, list[str]]:
    """Turn each scan's values by heading into each heading's values by scan."""
    headings = dict.fromkeys(heading for one in cells for heading in one)
    return {heading: [one.get(heading, "") for one in cells] for heading in headings}


def _distinct(names: Sequence[str], persons: np.ndarray, ids: np.ndarray) -> list[str]:
    """Return a name for each scan's person: the first of their scans' names, with an id if others have it too."""
    chosen: dict[int, tuple[str, str]] = {}
    for name, scan, person in sorted(zip(names, ids.tolist(), persons.tolist(), strict=True)):
        chosen.setdefault(person, (name, scan))
    uses = Counter(name for name, _ in chosen.values())
    unique = {person: name if uses[name] == 1 else f"{name} ({scan})" for person, (name, scan) in chosen.items()}
    return [unique[person] for person in persons.tolist()]


def find_persons(
    scans: Scans, labels: np.ndarray, entries: Sequence[ScanInfo], duplicates: list[Rows], log: Log
) -> list[str]:
    """Return each scan's person. Relatives share one.

    Parameters
    ----------
    scans, labels, entries
        The scans, their classes and what else is known of each.
    duplicates
        The groups from ``duplicate_rows``.
    log
        Receives a note for each guess.

    Raises
    ------
    InputError
        If ids or a column suggest a grouping that the scans can neither support nor refute.
    """
    people, names = _People(scans, labels, entries, log), [entry.person for entry in entries]
    named = [entry.named_person for entry in entries]
    people.join([*duplicates, *_sharing(_keys(names)), *_sharing(_keys(named))])

    for heading, cells in _columns([entry.subjects for entry in entries]).items():
        if people.test(cells, f"The column {heading}"):
            named = [name or cell for name, cell in zip(named, cells, strict=True)]
    stems = names
    for shorten in SHORTENINGS:
        if (shorter := list(map(shorten, stems))) != stems and people.test(shorter, "The shape of the ids"):
            groups = (rows for rows in _sharing(_keys(shorter)) if len({entries[row].person for row in rows}) > 1)
            shared = {row for rows in groups if people.size(rows) == 1 for row in rows}
            names = [shorter[row] if row in shared or shorten is subject_of else name for row, name in enumerate(names)]
            stems = shorter
    for heading, cells in _columns([entry.families for entry in entries]).items():
        people.test(cells, f"The column {heading}", are_families=True)
        if people.is_named.all() and any(people.size(rows) > 1 for rows in _sharing(_keys(cells))):
            log.notes.append(
                f"`person_column` overrules the column {heading}. Name that one to keep relatives together."
            )

    people.join_repeats()
    return _distinct([name or own for name, own in zip(named, names, strict=True)], people.persons, scans.ids)
