"""From checked signals and a roster to a cohort: scans without enough signal go, and each gets its person."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, get_args

import numpy as np
import pandas as pd

from atlasite.data import connectivity
from atlasite.data.cohort import ALIKE_NOTE, RELATIVES_NOTE, Cohort
from atlasite.data.intake.duplicates import duplicate_rows
from atlasite.data.intake.grid import Content, Item
from atlasite.data.intake.lengths import frame_counts, with_even_lengths
from atlasite.data.intake.likeness import alike_rows
from atlasite.data.intake.log import Log
from atlasite.data.intake.people import connected, key_of, sharing
from atlasite.data.intake.visits import shared_stems
from atlasite.data.scans import Scans, Signals
from atlasite.errors import InputError, suggest

ONE_SITE = "all"


@dataclass
class Entry:
    """One scan. ``person`` is its id's word on who it is, and ``named_person`` the table's."""

    person: str
    label: str = ""
    site: str = ONE_SITE
    named_person: str = ""
    confounds: dict[str, Any] = field(default_factory=dict)
    families: tuple[str, ...] = ()  # its family, mother and so on, each after its column's name


def check_settings(content: object, max_constant: object) -> None:
    if content is not None and content not in get_args(Content):
        raise InputError(f"There is no content {content!r}. {suggest(str(content), get_args(Content))}")
    if not isinstance(max_constant, Real) or not 0 <= float(max_constant) <= 1:
        raise InputError(f"max_constant is {max_constant!r}. Give a share of the regions, from 0 to 1.")


def require_scans(left: Sequence[object], origin: object, log: Log) -> None:
    if not left:
        last = "; ".join(f"{scan} {reason}" for scan, reason in log.excluded[-3:])
        raise InputError(
            f"Every scan in {origin} was excluded: {last}. Correct that, or choose other `atlases` or columns."
        )


def count_constant(array: np.ndarray, is_series: bool) -> int:
    """The regions that never vary; in a matrix, those that correlate 0 with every other."""
    constant = connectivity.constant_regions(array) if is_series else np.count_nonzero(array, axis=0) <= 1
    return int(constant.sum())


def _check_lengths(row: int, signals: Mapping[str, Signals], items: Mapping[str, Sequence[Item]]) -> None:
    """A text file that ends early, but at the end of a line, shows only against the scan's other atlases."""
    lengths = {len(one.arrays[row]): items[name][row].where for name, one in signals.items() if one.is_series}
    if len(lengths) > 1:
        short, long = min(lengths), max(lengths)
        raise InputError(
            f"{lengths[short]} has {short} time points, but {lengths[long]} has {long} of the same scan. "
            "It may be truncated: download or write it again."
        )


def _has_enough_signal(row: int, scan: str, signals: Mapping[str, Signals], limit: float, log: Log) -> bool:
    counts = {name: count_constant(one.arrays[row], one.is_series) for name, one in signals.items()}
    share, worst = max((count / len(signals[name].atlas), name) for name, count in counts.items())
    if share > limit:
        regions = f"{counts[worst]} of {len(signals[worst].atlas)} regions of {worst}"
        log.exclude(scan, f"is constant in {regions}, more than max_constant={limit:g} allows")
        return False
    for name in filter(counts.__getitem__, counts):
        log.tally(f"Constant regions of {name}, whose correlations are 0, occur in", scan)
    return True


def _stems(scans: Scans, entries: list[Entry], log: Log) -> list[str]:
    """The stem that each id shares with others, unless the table names the person of all those scans."""
    stems = shared_stems([entry.person for entry in entries], scans.sites.tolist())
    unnamed = {key_of(stem) for stem, entry in zip(stems, entries, strict=True) if not entry.named_person}
    stems = [stem if key_of(stem) in unnamed else "" for stem in stems]
    for scan in scans.ids[np.array(stems) != ""].tolist():
        log.tally("Ids that differ only in a visit or run are one person, unless `person_column` says no, in", scan)
    return stems


def _persons(
    scans: Scans, labels: np.ndarray, entries: list[Entry], duplicates: list[list[int]], log: Log
) -> list[str]:
    """Scans are of one person if their ids, the table or their data say so. A family counts as one person."""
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
            log.tallies[which] += joined

    persons = [""] * len(scans)
    for rows in connected(len(scans), pairs):
        name = min(named[row] or stems[row] or own[row] for row in rows)
        for row in rows:
            persons[row] = name
    return persons


def _with_frames(confounds: pd.DataFrame, scans: Scans) -> pd.DataFrame:
    """The number of frames is a confound wherever scans differ in it."""
    if (frames := frame_counts(scans)) is None or np.ptp(frames) == 0:
        return confounds
    return confounds.rename(columns={"frames": "frames (named)"}).assign(frames=frames)


def assemble(
    origin: object,
    roster: Mapping[str, Entry],
    signals: Mapping[str, Signals],
    items: Mapping[str, Sequence[Item]],
    max_constant: float,
    log: Log,
) -> Cohort:
    """``signals`` and ``items`` have a row for each scan of the roster, in its order."""
    for row in range(len(roster)):
        _check_lengths(row, signals, items)
    kept = {row: scan for row, scan in enumerate(roster) if _has_enough_signal(row, scan, signals, max_constant, log)}
    require_scans(ids := list(kept.values()), origin, log)
    signals = {name: one.take(np.array(list(kept))) for name, one in signals.items()}
    entries = [roster[scan] for scan in ids]
    sites, labels = [entry.site for entry in entries], np.array([entry.label for entry in entries], str)
    scans = Scans(ids, ids, sites, signals)
    duplicates = duplicate_rows(scans)
    for rows in duplicates:
        names = " and ".join(f"{ids[row]} ({labels[row]})" if labels[row] else ids[row] for row in rows)
        log.notes.append(f"{names} are duplicates of one recording. They count as one person, never split.")
    excluded = pd.DataFrame(sorted(set(log.excluded)), columns=["id", "reason"], dtype=str)
    persons = _persons(scans, labels, entries, duplicates, log)
    table = pd.DataFrame([entry.confounds for entry in entries], index=range(len(ids))).dropna(axis=1, how="all")
    return Cohort(Scans(ids, persons, sites, signals), labels, _with_frames(table, scans), excluded, log.sentences())


def reassembled(cohort: Cohort) -> Cohort:
    """Join the people and even out the lengths of a cohort that an earlier release assembled without doing so."""
    log, scans = Log(list(cohort.notes)), cohort.scans
    persons = _persons(scans, cohort.labels, [Entry(person) for person in cohort.persons.tolist()], [], log)
    log.notes.append(
        "An earlier release prepared this cohort. Run with its files at hand, to check the table for relatives and "
        "for visits without a row, and the matrices for their kind."
    )
    scans = Scans(scans.ids, persons, scans.sites, scans.signals)
    confounds = _with_frames(cohort.confounds, scans)
    return with_even_lengths(replace(cohort, scans=scans, confounds=confounds, notes=log.sentences()))
