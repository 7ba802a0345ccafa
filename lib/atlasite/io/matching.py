"""Which rows of a phenotype table belong to a scan: first by its id, then by its visit.

Ids are compared as people spell them: ``50003``, ``0050003``, ``sub-0050003`` and ``Pitt_0050003`` name one person.
"""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from atlasite.data.intake.ids import ENDING, SCAN_ENTITIES, VISIT_WORD, Key, key_of, split_id
from atlasite.io.layout import ScanFile

_VISIT_ENTITIES = ("ses", "visit")
_VISIT = re.compile(rf"(?<![^\W_])(?:{VISIT_WORD})(?![^\W_])", re.IGNORECASE)
_ENTITY = re.compile(rf"_(?:{'|'.join(SCAN_ENTITIES)})-[^_]+|_run_?\d+", re.IGNORECASE)
_DATE = re.compile(r"((?:19|20)\d\d)\D?(\d\d)\D?(\d\d)(?!\d)")
# Words that say nothing beyond the visit's number, and short forms of those that do.
_ANY_VISIT = ("v", "t", "tp", "time", "timepoint", "visit", "wave", "ses", "sess", "session")
_LONG_FORMS = {"bl": "baseline", "fu": "followup", "m": "month", "mo": "month", "y": "year", "yr": "year", "d": "day"}


@dataclass(frozen=True)
class ParsedId:
    """An id, split into the person and the entities that tell that person's scans apart.

    Parameters
    ----------
    spelling
        The person, as written.
    key
        The person, as compared; see ``key_of``.
    number
        The number that ends the id, if it is the longest there: 50272 of UM_1_0050272.
    entities
        Pairs such as a session and its number.
    """

    spelling: str
    key: Key
    number: Key
    entities: frozenset[tuple[str, Key]]

    @classmethod
    def parse(cls, text: str, entities: Mapping[str, str] | None = None) -> Self:
        """Parse an id. ``entities`` come from a table's other columns, such as ``{"ses": "ses-02"}``."""
        subject, given = split_id(ENDING.sub("", text))
        given = {
            name: re.sub(rf"(?i)^{name}(-|(sion)?[_ ]?(?=\d))", "", value)
            for name, value in (entities or {}).items()
            if value
        } | given
        key, (*earlier, last) = key_of(subject), re.findall(r"\d+", subject) or [""]
        number = key[-1:] if subject[-1:].isdigit() and all(len(other) < len(last) for other in earlier) else ()
        return cls(subject, key, number, frozenset((name, key_of(value)) for name, value in given.items()))

    def fits(self, other: Self) -> bool:
        """Return whether the two ids agree on every entity that both have."""
        theirs = dict(other.entities)
        return all(theirs.get(name, value) == value for name, value in self.entities)


class RowIndex:
    """Finds the rows of a table that name a scan.

    Parameters
    ----------
    rows
        Each row's id; None for a row without one.
    """

    def __init__(self, rows: Sequence[ParsedId | None]) -> None:
        self._by_key: dict[Key, list[tuple[int, ParsedId]]] = defaultdict(list)
        self._by_number: dict[Key, list[tuple[int, ParsedId]]] = defaultdict(list)
        for position, row in enumerate(rows):
            if row and row.key:
                self._by_key[row.key].append((position, row))
                if row.number:
                    self._by_number[row.number].append((position, row))

    def find(self, spellings: Sequence[ParsedId]) -> list[int]:
        """Return the positions of a scan's rows, given its id and then its aliases.

        Whole ids are tried first. Only then does a bare number match an id that ends in it, either way round.
        """
        own = spellings[0]
        whole = [self._by_key.get(one.key) for one in spellings]
        rows = next(filter(None, [*whole, self._by_number.get(own.key), self._by_key.get(own.number)]), [])
        return [position for position, row in rows if row.fits(own)]


def _visit_key(text: str) -> Key:
    """Return a visit in comparable form: V2, visit 2 and 2 are equal, as are m06 and 6 months."""
    if date := _DATE.match(text):
        return "date", "".join(date.groups())
    words = [word.removesuffix("s") for word in key_of(text) if word not in _ANY_VISIT]
    return tuple(sorted((_LONG_FORMS.get(word, word) for word in words), key=str.isdigit))


def _form(key: Key) -> Key:
    """Return the key with every number as 0, so that m06 and m12 have one form."""
    return tuple("0" if word.isdigit() else word for word in key)


def _visits_of(scan: ScanFile) -> frozenset[Key]:
    """Return the visits that a scan's id or file name mentions."""
    entities = split_id(scan.id)[1]
    names = [entities[name] for name in _VISIT_ENTITIES if name in entities]
    for text in (scan.id, scan.path.stem):
        if scan.person in text:
            names += _VISIT.findall(_ENTITY.sub("", text.replace(scan.person, "|", 1)))
    return frozenset(filter(None, map(_visit_key, names)))


def _is_same(cell: Key, visits: frozenset[Key]) -> bool:
    """Return whether a cell names one of the visits. A bare 12 in the table also matches m12 or day 12."""
    return cell in visits or any(len(visit) == 2 and visit[1:] == cell for visit in visits)


def _rows_of_visit(scan: ScanFile, visits: frozenset[Key], rows: list[int], columns: list[list[Key]]) -> list[int]:
    """Return the rows that name the scan's visit, or else the word that ends its id, such as drug; perhaps none."""
    ending = key_of(_ENTITY.sub("", scan.id.removeprefix(scan.person)))[-1:]
    for cells in columns:
        if visits:
            same = [row for row in rows if cells[row] in visits] or [
                row for row in rows if _is_same(cells[row], visits)
            ]
        else:
            same = [row for row in rows if ending and cells[row][-1:] == _visit_key(ending[0])[-1:] != ()]
        if same:
            return same
    return []


def _has_the_visit_in_its_id(scan: ScanFile, row: ParsedId | None) -> bool:
    shared = dict(row.entities if row else ()).keys() & split_id(scan.id)[1].keys()
    return not shared.isdisjoint(_VISIT_ENTITIES)


def rows_of_visits(
    scans: Sequence[ScanFile], matches: list[list[int]], ids: Sequence[ParsedId | None], columns: Sequence[list[str]]
) -> list[list[int]]:
    """Keep those of each scan's rows that are of its own visit, or of no visit in particular.

    Parameters
    ----------
    scans, matches
        Each scan, and the rows that name its person.
    ids, columns
        The table's ids, and its columns of visits and dates.

    Returns
    -------
    list of list of int
        Each scan's rows. A scan has none if all its person's rows are of other visits.
    """
    keys = [list(map(_visit_key, cells)) for cells in columns]
    visits = list(map(_visits_of, scans))
    found = [_rows_of_visit(*each, keys) for each in zip(scans, visits, matches, strict=True)]
    by_person = defaultdict(set)
    for scan, own in zip(scans, visits, strict=True):
        by_person[scan.person].add(own)
    forms, are_repeated = {_form(key) for own in visits for key in own}, max(map(len, by_person.values())) > 1

    def names_visits(cells: list[Key]) -> bool:
        """Return whether the column can tell these scans' visits apart.

        Dates can only if some match the files'. Other words can if they have the files' form, or if someone has several
        visits.
        """
        if any(cell[:1] == ("date",) for cell in cells):
            return not set(cells).isdisjoint(key for own in visits for key in own)
        return are_repeated or not forms.isdisjoint(map(_form, cells))

    informative = list(filter(names_visits, keys))
    return [
        same
        or [
            row
            for row in rows
            if not own or _has_the_visit_in_its_id(scan, ids[row]) or not any(cells[row] for cells in informative)
        ]
        for scan, own, rows, same in zip(scans, visits, matches, found, strict=True)
    ]
