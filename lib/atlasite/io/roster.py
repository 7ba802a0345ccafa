"""The roster: each scan's label, site, person and confounds, from its file name and its row of the phenotype table."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from atlasite.data.intake.assembly import ONE_SITE, Entry
from atlasite.data.intake.log import Log, examples
from atlasite.data.intake.people import key_of
from atlasite.errors import InputError
from atlasite.io.ids import Identity, Index
from atlasite.io.readers.phenotype import Phenotype
from atlasite.io.readers.source import Source
from atlasite.io.visit_rows import rows_of_visits

UNKNOWN_SITE = "unknown"
MAX_LISTED_COLUMNS = 200


def _match(scans: Sequence[Source], table: Phenotype) -> tuple[str, list[Identity | None], list[list[int]]]:
    """The id column that names the most scans, its ids, and each scan's rows."""
    spellings = [[Identity.parse(name) for name in (scan.scan, *scan.aliases)] for scan in scans]
    attempts = []
    for column, cells in table.ids.items():
        rows = [
            Identity.parse(cell, {name: values[row] for name, values in table.entities.items()}) if cell else None
            for row, cell in enumerate(cells)
        ]
        attempts.append((column, rows, list(map(Index(rows).find, spellings))))
    column, rows, matches = max(attempts, key=lambda attempt: sum(map(bool, attempt[2])))
    if not any(matches):
        raise InputError(
            f"No id in column {column} of {table.path} ({examples(list(filter(None, table.ids[column])))}) names a "
            f"scan ({examples([scan.scan for scan in scans])}). Correct the ids, or choose another `id_column`."
            + " Supply one file per scan, named after its id."
            * (len(scans) < len(table.lines))
        )
    return column, rows, matches


def _of_its_group(scan: Source, rows: list[int], table: Phenotype, groups: set[str]) -> list[int]:
    """Where groups number their people separately, the rows of the group that the file name gives."""
    labels = {row: table.labels[row].casefold() for row in rows if table.labels and scan.label}
    same = [row for row, label in labels.items() if label == scan.label]
    return same or [row for row, label in labels.items() if label not in groups] or rows


def _check_collisions(
    scans: Sequence[Source], matches: list[list[int]], ids: list[Identity | None], table: Phenotype
) -> None:
    owner: dict[int, Source] = {}
    for scan, rows in zip(scans, matches, strict=True):
        spellings = {one.spelling.casefold(): one.spelling for row in rows if (one := ids[row])}
        if len(spellings) > 1:
            raise InputError(
                f"The ids {examples(list(spellings.values()))} in {table.path} collide: each could name the scan "
                f"{scan.scan}. Give each person one id that differs from the others by more than zeros or a prefix."
            )
        for row in rows:
            if key_of((other := owner.setdefault(row, scan)).person) != key_of(scan.person):
                raise InputError(
                    f"The scans {other.scan} and {scan.scan} collide: line {table.lines[row]} of {table.path} could "
                    "name either. Give each its own row with its full id, or name one person's scans sub-1_run-2."
                )


def _agreed(what: str, column: list[str] | None, scan: Source, rows: list[int], table: Phenotype) -> str:
    values = {column[row]: table.lines[row] for row in rows if column and column[row]}
    if len(values) > 1:
        places = " and ".join(f"{value!r} on line {line}" for value, line in values.items())
        raise InputError(
            f"{table.path} gives {scan.scan} more than one {what}: {places}. "
            "Keep one row for each id, or give each scan its own id or session."
        )
    return next(iter(values), "")


def _log_unused_rows(table: Phenotype, column: str, used: set[int], log: Log) -> None:
    for row, cell in enumerate(table.ids[column]):
        if row in used:
            continue
        if cell:
            log.exclude(cell, f"in {table.name}, but has no scan file")
        else:
            name = next((cells[row] for cells in table.ids.values() if cells[row]), f"line {table.lines[row]}")
            log.exclude(name, f"its {column} in {table.name} is missing or no_filename")


def _joined(
    scans: Sequence[Source], table: Phenotype, labelled: bool, own_labels: bool, log: Log
) -> tuple[dict[str, Entry], set[str]]:
    """The entries of the scans that the table has a row for, and the scans for which it has only other visits' rows."""
    column, ids, matches = _match(scans, table)
    groups = {scan.label for scan in scans} - {""}
    matches = [_of_its_group(scan, rows, table, groups) for scan, rows in zip(scans, matches, strict=True)]
    of_person, matches = matches, rows_of_visits(scans, matches, ids, table.visits)
    other_visits = {scan.scan for scan, *rows in zip(scans, of_person, matches, strict=True) if rows[0] and not rows[1]}
    _check_collisions(scans, matches, ids, table)
    _log_unused_rows(table, column, {row for rows in matches for row in rows}, log)
    log.notes.append(f"The phenotype table is {table.name}, joined to the scans by its column {column}.")

    repeating = None if table.persons else next((name for name in table.subjects if name != column), None)
    persons = table.subjects[repeating] if repeating else table.persons
    if repeating:
        log.notes.append(f"The column {repeating} repeats, so it names the person. Name another with `person_column`.")
    if unused := [name for name in table.unused if name not in (column, repeating)]:
        log.notes.append(f"These columns were not used: {examples(unused, MAX_LISTED_COLUMNS)}.")
    confounds = table.confounds.to_dict("list")
    entries = {}
    for scan, rows in zip(scans, matches, strict=True):
        if not rows:
            continue
        label = _agreed("label", table.labels if labelled else None, scan, rows, table)
        if own_labels and scan.label:
            if label.casefold() in groups - {scan.label}:
                log.tally("The file name's group is the label, although the table gives another, for", scan.scan)
            label = scan.label
        entry = entries[scan.scan] = Entry(scan.person, label)
        entry.site = _agreed("site", table.sites, scan, rows, table) if table.sites else ONE_SITE
        entry.named_person = _agreed("person", persons, scan, rows, table)
        if persons and not entry.named_person:
            log.tally("The table names no person, so the file's name stands for one, for", scan.scan)
        entry.families = tuple(f"{name}={kin[row]}" for name, kin in table.families.items() for row in rows if kin[row])
        for name, cells in confounds.items():
            values = {cells[row] for row in rows if pd.notna(cells[row])}
            if len(values) > 1:
                log.tally(f"The {name} counts as missing, since the table's rows disagree on it, for", scan.scan)
            entry.confounds[str(name)] = values.pop() if len(values) == 1 else None
    return entries, other_visits


def _check_spellings(scans: Sequence[Source]) -> None:
    """Two spellings of a person are fine in scans of different sessions or runs, and otherwise could be two people."""
    first: dict[tuple[str, ...], Source] = {}
    for scan in scans:
        if (key := key_of(scan.scan)) and (other := first.setdefault(key, scan)).person != scan.person:
            raise InputError(
                f"The file names {other.scan} and {scan.scan} collide: they differ only in case, zeros or "
                "punctuation. Give different people different ids; one person's scans need a session or run, or "
                "ids of their own and a `person_column`."
            )


def make_roster(
    scans: Sequence[Source], table: Phenotype | None, *, labelled: bool, own_labels: bool, log: Log
) -> dict[str, Entry]:
    """The scans that can be used, by id. With ``own_labels``, a label in a file's name beats the table's."""
    _check_spellings(scans)
    joined, other_visits = _joined(scans, table, labelled, own_labels, log) if table else ({}, set())
    roster = {}
    for scan in scans:
        unlisted = Entry(scan.person, scan.label if own_labels else "", "" if table and table.sites else ONE_SITE)
        entry = joined.get(scan.scan, unlisted)
        if labelled and not (entry.label and entry.site):
            lacks = "row" if entry is unlisted else "site" if entry.label else "label"
            visit = " for its visit" * (scan.scan in other_visits)
            log.exclude(scan.scan, f"has no {lacks} in {table.name}{visit}" if table else "has no label")
            continue
        if table and entry is unlisted:
            log.tally(f"{table.name} has no row for", scan.scan)
        if not entry.site:
            log.tally(f"The site is {UNKNOWN_SITE!r} for", scan.scan)
        entry.label, entry.site = entry.label if labelled else "", entry.site or UNKNOWN_SITE
        roster[scan.scan] = entry
    return roster


def name_sites_after_folders(
    roster: Mapping[str, Entry], scans: Sequence[Source], tables: Sequence[Path], folder: Path, log: Log
) -> None:
    """Cohorts that each have a folder and a table of their own, but no site column, are not one site."""
    roots = {scan.root for scan in scans}
    if len(roots) < 2 or not all(any(table.parent == root for table in tables) for root in roots):
        return
    for scan in (scan for scan in scans if scan.scan in roster):
        roster[scan.scan].site = scan.root.relative_to(folder).as_posix()
    log.notes.append("The cohorts' tables have no site column, so each cohort's folder is a site.")
