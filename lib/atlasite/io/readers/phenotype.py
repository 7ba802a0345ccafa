"""A phenotype table: which column is which, and what its cells mean."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from atlasite.data.intake import values
from atlasite.data.intake.ids import key_of
from atlasite.data.intake.log import examples
from atlasite.errors import InputError
from atlasite.io.readers.tables import Table, heading, read_table, stacked
from atlasite.io.readers.text import to_numbers


def _spellings(*parts: str) -> tuple[str, ...]:
    """Return every heading that joins one of the ``|``-separated choices of each part."""
    return tuple(map("".join, product(*(part.split("|") for part in parts))))


# Headings, without case or punctuation, in order of preference.
SCAN_IDS = ("fileid", "scanid", "scan", "filename", "file", "imagedataid")
PERSON_IDS: tuple[str, ...] = (
    "participantid",
    "subjectid",
    "subject",
    "subid",
    "subjid",
    "participant",
    "ptid",
    "patno",
    "patientid",
)
PERSON_IDS += ("id", "sub", "rid", "pid", "sid", "eid", "guid", "mrn", "srcsubjectid", "scandirid")
PERSON_IDS += _spellings(
    "subj|subject|participant|patient|individual|volunteer|case", "|id|no|nr|num|number|code|name|key"
)
PERSONS = ("person", "personid")
IDS = (*SCAN_IDS, *PERSON_IDS, *PERSONS)
LABELS = ("diagnosis", "dx", "group", "researchgroup", "label", "class")
SITES = ("siteid", "site", "sitename", "siteidl", "centre", "center")
# Without a column of sites, one of these stands for it: scanners differ as sites do.
SCANNERS = _spellings("|mri|mr", "scanner|machine", "|id|name|model|type|site")
SCANNERS += ("deviceserialnumber", "mriinfodeviceserialnumber", "manufacturersmodelname", "manufacturer")
SCANNERS += ("scansite", "imagingsite", "hospital", "institution", "institutionname")
ENTITIES = {"ses": ("sessionid", "session", "ses"), "run": ("runid", "run")}
VISITS = (*_spellings("visit|timepoint|wave", "|id|code|no|number"), "viscode", *ENTITIES["ses"])
VISITS += ("eventname", "eventid", "redcapeventname", *_spellings("|scan|exam|acq|study|visit|session", "date"))
FAMILIES = _spellings("family|fam|relfamily|pedigree|household|sibship|twinpair|pair", "|id|no|nr|number|code")
FAMILIES += ("fid", "motherid", "fatherid")
SEXES = ("sex", "gender")
MOTIONS = _spellings(
    "funcmeanfd|meanfd|fdmean|meanframewisedisplacement|motion|meanmotion|avgfd|averagefd|fd", "|mm|inmm"
)
# Each heading of an age, and how many of its unit make a year.
AGES = {
    name: per_year
    for units, per_year in (("|years|year|yrs|yr|y", 1), ("months|mo", 12), ("weeks", 365.25 / 7), ("days", 365.25))
    for name in _spellings("ageatscan|age|scanage", "|in", units)
} | {"interviewage": 12}  # the NIMH Data Archive's
UNITS = {"age": re.compile(r"(?i) ?(years?|yrs?|y)$"), "motion": re.compile(r" ?mm$")}
# A column headed `patient` that has only these values is a yes or no, and not an id.
ANSWERS = {"0", "1", "y", "n", "yes", "no", "true", "false", "patient", "control", "case"}

UNKNOWN_SITE = "unknown"
ABIDE_LABEL = "dxgroup"
ABIDE_CLASSES = {"1": "autism", "2": "control"}
ABIDE_SEXES = {"1": "M", "2": "F"}
ABIDE_SITES = {f"{site}_{sample}": site for site in ("LEUVEN", "UCLA", "UM") for sample in (1, 2)}


@dataclass(frozen=True)
class Columns:
    """The columns that the user named; the others are found by their headings."""

    id: str | None = None
    label: str | None = None
    site: str | None = None
    person: str | None = None
    confounds: tuple[str, ...] = ()

    @property
    def named(self) -> list[str]:
        """Every heading that the user gave."""
        return [name for name in (self.id, self.label, self.site, self.person, *self.confounds) if name is not None]


@dataclass(frozen=True)
class Phenotype:
    """A phenotype table's cleaned columns, with one entry per row. A missing cell is an empty string.

    Parameters
    ----------
    path, name
        The file, or the common folder of several; and its name in messages.
    lines
        Where each row is in the file.
    ids
        Every column that could be the id, by heading.
    entities
        The columns of sessions and runs, by BIDS entity.
    visits
        The columns of visits and dates.
    labels, sites, persons
        None where the table has no such column. ``persons`` is only ever the column that the user named.
    subjects
        The columns that could name the person, the likeliest first: ``person``, and id columns in which values repeat.
    families
        The columns whose values relatives share.
    confounds
        Age, sex, motion and the columns that the user named.
    unused
        The other headings. They may include the column that turns out to be the id or the person.
    """

    path: Path
    name: str
    lines: list[str]
    ids: dict[str, list[str]]
    entities: dict[str, list[str]]
    visits: list[list[str]]
    labels: list[str] | None
    sites: list[str] | None
    persons: list[str] | None
    subjects: dict[str, list[str]]
    families: dict[str, list[str]]
    confounds: pd.DataFrame
    unused: list[str]


def _texts(table: Table, column: str) -> list[str]:
    return ["" if values.is_missing(cell) or cell == "no_filename" else cell for cell in table.cells(column)]


def _categories(table: Table, column: str, notes: list[str]) -> list[str]:
    return values.one_spelling(_texts(table, column), column, notes)


def _only_column(table: Table, headings: tuple[str, ...], setting: str) -> str | None:
    """Return the column with one of these headings. Several are an error, unless they group the rows alike."""
    found = table.find(headings)
    groupings = {tuple(pd.factorize(np.array(_categories(table, column, []), object))[0]) for column in found}
    if len(groupings) > 1:
        raise InputError(f"{table.path} has the columns {' and '.join(found)}. Choose one with `{setting}`.")
    return found[0] if found else None


def _label_column(table: Table, named: str | None, labelled: bool) -> str | None:
    try:
        if named is not None:
            return table.require(named, "label_column")
        return table.first([ABIDE_LABEL]) or _only_column(table, LABELS, "label_column")
    except InputError:
        if labelled:
            raise
        return None


def _labels(table: Table, column: str, notes: list[str]) -> list[str]:
    labels = values.known_labels(_categories(table, column, notes), column, notes)
    if heading(column) == ABIDE_LABEL and set(labels) <= {"", *ABIDE_CLASSES}:
        notes.append(f"{column} was read as in ABIDE: 1 is autism and 2 is control.")
        return [ABIDE_CLASSES.get(label, "") for label in labels]
    return labels


def _sites(table: Table, column: str, notes: list[str]) -> list[str]:
    sites = _categories(table, column, notes)
    if samples := sorted({site for site in sites if site.upper() in ABIDE_SITES}):
        notes.append(f"ABIDE's samples {', '.join(samples)} count under their sites, without _1 and _2.")
    return [ABIDE_SITES.get(site.upper(), site) for site in sites]


def _scanners(table: Table, column: str, notes: list[str]) -> list[str]:
    """Return the scanners as sites. The user never asked for this column, so an empty cell excludes no scan."""
    notes.append(f"There is no column of sites, so each value of {column} is a site. Name another with `site_column`.")
    return [cell or UNKNOWN_SITE for cell in _categories(table, column, notes)]


def _confound(table: Table, name: str, column: str, notes: list[str]) -> pd.Series:
    texts = _texts(table, column)
    if name == "sex":
        sexes = values.SEX_CODES | (ABIDE_SEXES if table.first([ABIDE_LABEL], remarks=False) else {})
        cells = pd.Series([sexes.get(text.casefold()) for text in _categories(table, column, [])])
    else:
        cells = pd.Series(values.measured(to_numbers([UNITS[name].sub("", text) for text in texts])))
        if (per_year := AGES.get(heading(column), 1)) != 1:
            notes.append(f"The ages in column {column} were turned into years.")
            cells /= per_year
    values.note_unread(name, column, texts, cells.isna().tolist(), notes)
    return cells


def _confounds(table: Table, traits: dict[str, str | None], named: list[str], notes: list[str]) -> pd.DataFrame:
    """Return age, sex and motion where they are found, then the ``named`` columns under their own headings."""
    found = {name: _confound(table, name, column, notes) for name, column in traits.items() if column}
    for column in named:
        trait = next((name for name in traits if traits[name] == column), None)
        if trait is None or (trait == "sex" and found[trait].isna().all()):
            texts, taken = _texts(table, column), column in (*traits, *values.NO_CONFOUNDS)
            name = trait or (f"{column} (named)" if taken else column)
            found[name] = values.named_confound(column, texts, to_numbers(texts), notes)
    return pd.DataFrame(found)


def _repeats(cells: list[str]) -> bool:
    filled = [key_of(cell) or cell for cell in cells if cell]
    return len(set(filled)) < len(filled) and not {cell.casefold() for cell in cells if cell} <= ANSWERS


def _families(table: Table, taken: Sequence[str | None]) -> dict[str, list[str]]:
    """Return the columns that may name families. A column of yes and no is a family history, and 0 is no family."""
    found = {column: _categories(table, column, []) for column in table.find(FAMILIES, remarks=False)}
    return {
        column: ["" if cell.lower() in ("0", "none") or values.is_unknown(cell) else cell for cell in cells]
        for column, cells in found.items()
        if column not in taken and _repeats(cells)
    }


def _without_descriptions(table: Table) -> Table:
    """Drop a first row that describes the columns, as the NIMH Data Archive writes: its id is a sentence."""
    first, *others = ([len(cell.split()) > 2 for cell in row] for row in table.rows[:3])
    ids = [table.header.index(column) for column in table.find(IDS)]
    if others and any(any(first[place : place + 1]) and not any(others[-1][place : place + 1]) for place in ids):
        return replace(table, rows=table.rows[1:], lines=table.lines[1:])
    return table


def refuse_labels_by_session(files: Sequence[Path], label_column: str | None) -> None:
    """Refuse a cohort whose classes are in BIDS's ``sub-*_sessions.tsv``: a row per person would hide each change."""
    headings = LABELS if label_column is None else (heading(label_column),)
    for path in (file for file in files if file.name.startswith("sub-") and file.name.endswith("_sessions.tsv")):
        with suppress(InputError):
            if column := read_table(path, [*headings, *ENTITIES["ses"]]).first(headings):
                break
    else:
        return
    raise InputError(
        f"Each visit has its own {column} in files such as {path}, which are not read. Gather them in one table with "
        f"the columns participant_id, session_id and {column}, and name it with `phenotype`. To give all of a "
        "person's scans one class instead, name the table of people with `phenotype`."
    )


def read_phenotype(paths: Sequence[Path], columns: Columns, labelled: bool, notes: list[str]) -> Phenotype:
    """Read a phenotype table, and find its columns.

    Parameters
    ----------
    paths
        One table, or one for each site or release.
    columns
        The headings that the user gave.
    labelled
        If False, the column of labels may be absent or ambiguous.
    notes
        Receives notes.
    """
    headings = [*IDS, *LABELS, *SITES, *AGES, *SEXES, ABIDE_LABEL, *map(heading, columns.named)]
    table = stacked([_without_descriptions(read_table(path, headings)) for path in paths])
    ids = table.find(IDS) if columns.id is None else [table.require(columns.id, "id_column")]
    if not ids:
        raise InputError(
            f"{table.path} has no column that looks like an id among {table.listing}. Name it with `id_column`."
        )
    label = _label_column(table, columns.label, labelled)
    site = (
        _only_column(table, SITES, "site_column")
        if columns.site is None
        else table.require(columns.site, "site_column")
    )
    scanners = (column for column in table.find(SCANNERS) if column != label and any(_texts(table, column)))
    scanner = None if site else next(scanners, None)
    sites = _sites(table, site, notes) if site else _scanners(table, scanner, notes) if scanner else None
    site = site or scanner
    person = None if columns.person is None else table.require(columns.person, "person_column")
    subjects = {column: _categories(table, column, []) for column in table.find(PERSONS)} | {
        column: cells
        for column in table.find(PERSON_IDS)
        if column not in (label, site) and _repeats(cells := _texts(table, column))
    }
    entities = {name: column for name, names in ENTITIES.items() if (column := table.first(names))}
    # Brackets matter here: Age (at onset) is not the age at the scan.
    traits = {"age": table.first(list(AGES), remarks=False), "sex": table.first(SEXES), "motion": table.first(MOTIONS)}
    named = [column for name in columns.confounds if (column := table.require(name, "confounds")) != site]
    if label in named:
        raise InputError(f"`confounds` names {label}, which is the column of classes. Leave it out.")
    families = _families(table, (label, site, person))
    used = {label, site, person, *families, *entities.values(), *traits.values(), *named}
    return Phenotype(
        table.path,
        examples(sorted({path.name for path in paths})),
        table.lines,
        ids={column: _texts(table, column) for column in ids},
        entities={name: _texts(table, column) for name, column in entities.items()},
        visits=[_texts(table, column) for column in table.find(VISITS)],
        labels=_labels(table, label, notes if labelled else []) if label else None,
        sites=sites,
        persons=_categories(table, person, notes) if person else None,
        subjects={} if person else subjects,
        families=families,
        confounds=_confounds(table, traits, named, notes),
        unused=[column for column in table.header if column and column not in used],
    )
