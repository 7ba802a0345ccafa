"""Who each scan is of, judged by its id, the phenotype table and its data."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from atlasite.data.intake.duplicates import alike_rows, connected, sharing
from atlasite.data.intake.ids import key_of, shared_stems
from atlasite.data.intake.log import ALIKE_NOTE, RELATIVES_NOTE, Log
from atlasite.data.scans import Scans

ONE_SITE = "all"


@dataclass
class ScanInfo:
    """What is known of one scan, apart from its signals.

    Parameters
    ----------
    person
        Its person, judging by its id.
    label, site
        Its class, which may be empty, and its site.
    named_person
        Its person according to the phenotype table, if that names one.
    confounds
        Its value of each confound.
    families
        Entries such as ``Mother_ID=7``. Scans that share one are relatives.
    """

    person: str
    label: str = ""
    site: str = ONE_SITE
    named_person: str = ""
    confounds: dict[str, Any] = field(default_factory=dict)
    families: tuple[str, ...] = ()


def _stems(scans: Scans, entries: list[ScanInfo], log: Log) -> list[str]:
    """The stem that each id shares with others, unless the table names the person of all those scans."""
    stems = shared_stems([entry.person for entry in entries], scans.sites.tolist())
    unnamed = {key_of(stem) for stem, entry in zip(stems, entries, strict=True) if not entry.named_person}
    stems = [stem if key_of(stem) in unnamed else "" for stem in stems]
    for scan in scans.ids[np.array(stems) != ""].tolist():
        log.note_scan("Ids that differ only in a visit or run are one person, unless `person_column` says no, in", scan)
    return stems


def find_persons(
    scans: Scans, labels: np.ndarray, entries: list[ScanInfo], duplicates: list[list[int]], log: Log
) -> list[str]:
    """Return each scan's person. Scans share one if their ids, the table or their data say so, as do relatives.

    Parameters
    ----------
    scans, labels, entries
        The scans, their classes and what else is known of each.
    duplicates
        The groups from ``duplicate_rows``.
    log
        Receives a note for each guess.
    """
    own, named = [entry.person for entry in entries], [entry.named_person for entry in entries]
    stems, pairs = _stems(scans, entries, log), [(rows[0], row) for rows in duplicates for row in rows]
    for names in (own, named, stems):
        pairs += sharing(key_of(name) or name or row for row, name in enumerate(names))

    families = defaultdict(list)
    for row, entry in enumerate(entries):
        for family in entry.families:
            families[family].append(row)
    for groups, note, which in (
        (families.values(), RELATIVES_NOTE, "The table names a relative for"),
        (alike_rows(scans, labels), ALIKE_NOTE, "Another id's scan is very like each of"),
    ):
        before = connected(len(scans), pairs)
        pairs += [(rows[0], row) for rows in groups for row in rows]
        if new := set(map(tuple, connected(len(scans), pairs))) - set(map(tuple, before)):
            joined = scans.ids[[row for rows in new for row in rows]].tolist()
            log.notes.append(f"{note}, so that no split separates them: {len(joined)} scans count as {len(new)}.")
            log.scans_by_note[which] += joined

    persons = [""] * len(scans)
    for rows in connected(len(scans), pairs):
        name = min(named[row] or stems[row] or own[row] for row in rows)
        for row in rows:
            persons[row] = name
    return persons
