"""Joining scans to the phenotype table, for each scan's label, site, person and confounds."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from atlasite.data.intake.ids import bids_subject_of, key_of, subject_of
from atlasite.data.intake.log import Log, examples
from atlasite.data.intake.people import ONE_SITE, ScanInfo
from atlasite.errors import InputError
from atlasite.io.layout import Folder, ScanFile
from atlasite.io.matching import ParsedId, RowIndex, rows_of_visits
from atlasite.io.paths import listing
from atlasite.io.readers.phenotype import UNKNOWN_SITE, Phenotype, read_phenotype, refuse_labels_by_session

MAX_LISTED_COLUMNS = 12


def _spellings(scan: ScanFile) -> list[ParsedId]:
    return [ParsedId.parse(name) for name in (scan.id, *scan.aliases)]


def _stated_person(scan: ScanFile, listed: str = "") -> str:
    """Return the scan's person, as far as its layout, a BIDS name or ``listed``, its id in the table, states it."""
    lists_the_person = listed and subject_of(listed) == bids_subject_of(listed)
    return scan.person if lists_the_person or scan.person != subject_of(scan.id) else bids_subject_of(scan.id)


def _match(scans: Sequence[ScanFile], table: Phenotype) -> tuple[str, list[ParsedId | None], list[list[int]]]:
    """Return the id column that names the most scans, its ids, and each scan's rows."""
    spellings = list(map(_spellings, scans))
    attempts = []
    for column, cells in table.ids.items():
        rows = [
            ParsedId.parse(cell, {name: values[row] for name, values in table.entities.items()}) if cell else None
            for row, cell in enumerate(cells)
        ]
        attempts.append((column, rows, list(map(RowIndex(rows).find, spellings))))
    column, rows, matches = max(attempts, key=lambda attempt: sum(map(bool, attempt[2])))
    if not any(matches):
        stacked = " Supply one file per scan, named after its id." if len(scans) < len(table.lines) else ""
        raise InputError(
            f"No id in column {column} of {table.path} ({examples(list(filter(None, table.ids[column])))}) names a "
            f"scan ({examples([scan.id for scan in scans])}). Correct the ids, or choose another `id_column`.{stacked}"
        )
    return column, rows, matches


def _of_its_group(scan: ScanFile, rows: list[int], table: Phenotype, groups: set[str]) -> list[int]:
    """Keep the rows of the group in the file's name, since each group may number its people separately."""
    labels = {row: table.labels[row].casefold() for row in rows if table.labels and scan.label}
    same = [row for row, label in labels.items() if label == scan.label]
    return same or [row for row, label in labels.items() if label not in groups] or rows


def _check_collisions(
    scans: Sequence[ScanFile], matches: list[list[int]], ids: list[ParsedId | None], table: Phenotype
) -> None:
    owner: dict[int, ScanFile] = {}
    for scan, rows in zip(scans, matches, strict=True):
        spellings = {one.spelling.casefold(): one.spelling for row in rows if (one := ids[row])}
        if len(spellings) > 1:
            raise InputError(
                f"The ids {examples(list(spellings.values()))} in {table.path} collide: each could name the scan "
                f"{scan.id}. Give each person one id that differs from the others by more than zeros or a prefix."
            )
        for row in rows:
            if key_of((other := owner.setdefault(row, scan)).person) != key_of(scan.person):
                raise InputError(
                    f"The scans {other.id} and {scan.id} collide: line {table.lines[row]} of {table.path} could "
                    "name either. Give each its own row with its full id, or name one person's scans sub-1_run-2."
                )


def _agreed(what: str, column: list[str] | None, scan: ScanFile, rows: list[int], table: Phenotype) -> str:
    """Return the one value that a scan's rows have in a column. It is an error if they disagree."""
    values = {column[row]: table.lines[row] for row in rows if column and column[row]}
    if len(values) > 1:
        places = " and ".join(f"{value!r} on line {line}" for value, line in values.items())
        raise InputError(
            f"{table.path} gives {scan.id} more than one {what}: {places}. "
            "Keep one row for each id, or give each scan its own id or session."
        )
    return next(iter(values), "")


def _log_unused_rows(table: Phenotype, column: str, used: set[int], unmatched: set[int], log: Log) -> None:
    """Exclude the rows that no scan uses. ``unmatched`` are those of the scans that ``pattern`` left out."""
    for row, cell in enumerate(table.ids[column]):
        if row in used:
            continue
        if row in unmatched:
            log.exclude(cell, "was left out by `pattern`", "not_selected")
        elif cell:
            log.exclude(cell, f"in {table.name}, but has no scan file", "no_scan")
        else:
            name = next((cells[row] for cells in table.ids.values() if cells[row]), f"line {table.lines[row]}")
            log.exclude(name, f"its {column} in {table.name} is missing or no_filename", "no_scan")


def _joined(
    scans: Sequence[ScanFile],
    unmatched: Sequence[ScanFile],
    table: Phenotype,
    labelled: bool,
    own_labels: bool,
    log: Log,
) -> tuple[dict[str, ScanInfo], set[str]]:
    """Describe the scans that have a row. Also return the scans whose person has rows only for other visits."""
    column, ids, matches = _match(scans, table)
    groups = {scan.label for scan in scans} - {""}
    matches = [_of_its_group(scan, rows, table, groups) for scan, rows in zip(scans, matches, strict=True)]
    of_person, matches = matches, rows_of_visits(scans, matches, ids, table.visits)
    other_visits = {scan.id for scan, *rows in zip(scans, of_person, matches, strict=True) if rows[0] and not rows[1]}
    _check_collisions(scans, matches, ids, table)
    index = RowIndex(ids)
    left_out = {row for scan in unmatched for row in index.find(_spellings(scan))}
    _log_unused_rows(table, column, {row for rows in matches for row in rows}, left_out, log)
    log.notes.append(f"The phenotype table is {table.name}, joined to the scans by its column {column}.")

    subjects = [name for name in table.subjects if name != column][:1]
    if unused := [name for name in table.unused if name not in (column, *subjects)]:
        log.notes.append(f"These columns were not used: {examples(unused, MAX_LISTED_COLUMNS)}.")
    confounds = table.confounds.to_dict("list")
    entries = {}
    for scan, rows in zip(scans, matches, strict=True):
        if not rows:
            continue
        label = _agreed("label", table.labels if labelled else None, scan, rows, table)
        if own_labels and scan.label:
            if label.casefold() in groups - {scan.label}:
                log.note_scan("The file name's group is the label, although the table gives another, for", scan.id)
            label = scan.label
        entry = entries[scan.id] = ScanInfo(_stated_person(scan, table.ids[column][rows[0]]), label)
        entry.site = _agreed("site", table.sites, scan, rows, table) if table.sites else ONE_SITE
        entry.named_person = _agreed("person", table.persons, scan, rows, table)
        if table.persons and not entry.named_person:
            log.note_scan("The table names no person, so the file's name stands for one, for", scan.id)
        entry.subjects = {name: _agreed("person", table.subjects[name], scan, rows, table) for name in subjects}
        entry.families = {name: max(cells[row] for row in rows) for name, cells in table.families.items()}
        for name, cells in confounds.items():
            values = {cells[row] for row in rows if pd.notna(cells[row])}
            if len(values) > 1:
                log.note_scan(f"The {name} counts as missing, since the table's rows disagree on it, for", scan.id)
            entry.confounds[str(name)] = values.pop() if len(values) == 1 else None
    return entries, other_visits


def _check_spellings(scans: Sequence[ScanFile]) -> None:
    """Refuse ids that differ only in spelling: they could be one person or two."""
    first: dict[tuple[str, ...], ScanFile] = {}
    for scan in scans:
        if (key := key_of(scan.id)) and (other := first.setdefault(key, scan)).person != scan.person:
            raise InputError(
                f"The file names {other.id} and {scan.id} collide: they differ only in case, zeros or "
                "punctuation. Give different people different ids; one person's scans need a session or run, or "
                "ids of their own and a `person_column`."
            )


def _describe(
    scans: Sequence[ScanFile],
    unmatched: Sequence[ScanFile],
    table: Phenotype | None,
    *,
    labelled: bool,
    own_labels: bool,
    log: Log,
) -> dict[str, ScanInfo]:
    """Describe the scans that can be used. With ``own_labels``, a label in a file's name overrides the table's."""
    _check_spellings(scans)
    joined, other_visits = _joined(scans, unmatched, table, labelled, own_labels, log) if table else ({}, set())
    infos = {}
    for scan in scans:
        site = "" if table and table.sites else ONE_SITE
        unlisted = ScanInfo(_stated_person(scan), scan.label if own_labels else "", site)
        entry = joined.get(scan.id, unlisted)
        if labelled and not (entry.label and entry.site):
            lacks = "row" if entry is unlisted else "site" if entry.label else "label"
            visit = " for its visit" if scan.id in other_visits else ""
            log.exclude(scan.id, f"has no {lacks} in {table.name}{visit}" if table else "has no label", "no_label")
            continue
        if table and entry is unlisted:
            log.note_scan(f"{table.name} has no row for", scan.id)
        if not entry.site:
            log.note_scan(f"The site is {UNKNOWN_SITE!r} for", scan.id)
        entry.label, entry.site = entry.label if labelled else "", entry.site or UNKNOWN_SITE
        infos[scan.id] = entry
    return infos


def _name_sites_after_folders(
    infos: Mapping[str, ScanInfo], scans: Sequence[ScanFile], tables: Sequence[Path], folder: Path, log: Log
) -> None:
    """If each subfolder has a table of its own without a site column, each subfolder is a site."""
    roots = {scan.root for scan in scans}
    if len(roots) < 2 or not all(any(table.parent == root for table in tables) for root in roots):
        return
    for scan in (scan for scan in scans if scan.id in infos):
        infos[scan.id].site = scan.root.relative_to(folder).as_posix()
    log.notes.append("The cohorts' tables have no site column, so each cohort's folder is a site.")


def _choose_tables(folder: Folder, required: bool, log: Log) -> list[Path]:
    """Return the folder's one phenotype table, or its parts. Several rival tables are an error if a table is needed."""
    if not folder.layout.has_ids and not required:
        return []
    tables = listing.find_tables(folder)
    if listing.are_parts(tables):
        if len(tables) > 1:
            names = [table.relative_to(folder.path).as_posix() for table in tables]
            log.notes.append(f"{len(tables)} tables were read as one: {examples(names)}.")
        return tables
    found = f"several tables: {examples([table.name for table in tables], 12)}" if tables else "no phenotype table"
    if required or any(map(listing.is_phenotype_name, tables)):
        raise InputError(
            f"{folder.path} has {found}. Name the CSV, TSV or xlsx file of ids and labels with `phenotype`."
        )
    if tables:
        log.notes.append(f"The folder has {found}. None was used; name one with `phenotype`.")
    return []


def join_phenotype(folder: Folder, scans: list[ScanFile], labelled: bool, log: Log) -> dict[str, ScanInfo]:
    """Give each scan its label, site, person and confounds, from its file's name and the phenotype table.

    Parameters
    ----------
    folder
        The cohort's folder, with what the user asked for.
    scans
        One file for each scan.
    labelled
        Whether a scan without a label or a site is excluded.
    log
        Receives the exclusions and notes.

    Returns
    -------
    dict
        What is known of each scan that can be used, by id.
    """
    given, columns = folder.request.phenotype, folder.request.columns
    own_labels = columns.label is None and any(scan.label for scan in scans)
    needs_labels = labelled and not own_labels
    required = needs_labels or given is not None or bool(columns.named)
    if needs_labels and given is None:
        refuse_labels_by_session(folder.files, columns.label)
    if paths := [given] if given else _choose_tables(folder, required, log):
        attempt = Log()
        try:
            table = read_phenotype(paths, columns, labelled, attempt.notes)
            if needs_labels and table.labels is None:
                raise InputError(f"{table.path} has no column that looks like a class. Name it with `label_column`.")
            infos = _describe(scans, folder.unmatched, table, labelled=labelled, own_labels=own_labels, log=attempt)
        except InputError as error:
            if required or listing.is_phenotype_name(paths[0]):
                raise
            log.notes.append(f"{paths[0].name} was not used as the phenotype table. {error}")
        else:
            log.extend(attempt)
            if len(paths) > 1 and table.sites is None:
                _name_sites_after_folders(infos, scans, paths, folder.path, log)
            return infos
    return _describe(scans, (), None, labelled=labelled, own_labels=own_labels, log=log)
