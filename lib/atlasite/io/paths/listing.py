"""The files in a folder, and which of them are phenotype tables."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from atlasite.data.atlases import canonical_name
from atlasite.errors import InputError
from atlasite.io import limits
from atlasite.io.layout import Folder
from atlasite.io.readers.phenotype import Columns, Phenotype, read_phenotype

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".txt")
PREDICTIONS = b"id,site,predicted,"
_PHENOTYPE = re.compile(r"pheno|metadata|demograph|^(participants|subjects|labels)$", re.IGNORECASE)
# Tables of one person, and tables of regions.
_OTHER_TABLES = ("sub-", "ROI_")


def walk(folder: Path) -> list[Path]:
    """Return every file below a folder that is not hidden. Linked folders are followed, each once."""

    def refuse(error: OSError) -> None:
        raise InputError(f"Cannot list {error.filename}: {error.strerror}. Check its permissions.") from error

    files: list[Path] = []
    seen: set[str] = set()
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        real = os.path.realpath(parent)
        folders[:] = [] if real in seen else sorted(one for one in folders if not one.startswith((".", "__MACOSX")))
        if real not in seen:
            files += [Path(parent, name) for name in sorted(names) if not name.startswith((".", "~$"))]
        seen.add(real)
        if len(files) + len(seen) > limits.MAX_FOLDER_ENTRIES:
            raise InputError(
                f"{folder} has more than {limits.MAX_FOLDER_ENTRIES:,} files and folders. Name the cohort's own folder."
            )
    return files


def is_phenotype_name(path: Path) -> bool:
    """Return whether a file is named like a phenotype table, as ``participants.tsv`` is."""
    return bool(_PHENOTYPE.search(path.stem)) and not path.name.startswith("sub-")


def is_prediction(path: Path) -> bool:
    """Return whether a file is a table that ``atlasite predict`` wrote."""
    if path.suffix.lower() in (".csv", ".tsv", ".txt") and not path.name.startswith("sub-") and path.is_file():
        with suppress(OSError), path.open("rb") as file:
            return file.read(len(PREDICTIONS)) == PREDICTIONS
    return False


def tables_in(place: Path, folder: Folder) -> list[Path]:
    """Return the files directly in ``place``, a part of ``folder``, that could be a phenotype table."""
    scans, atlases = {scan.path for scan in folder.scans}, {"atlas", *(scan.atlas for scan in folder.scans)}
    tables = [
        file
        for file in folder.files
        if file.parent == place and file not in scans and file.suffix.lower() in TABLE_SUFFIXES
        if canonical_name(file.stem) not in atlases and not file.name.startswith(_OTHER_TABLES)
    ]
    others = (one for one in tables if one.suffix.lower() != ".txt" and not is_prediction(one))
    return list(filter(is_phenotype_name, tables)) or list(others)


def _tables_below(folder: Folder) -> list[Path]:
    """Return the shallowest files named like a phenotype table, except in subfolders from which no scan is read."""
    tables = [file for file in folder.files if file.suffix.lower() in TABLE_SUFFIXES and is_phenotype_name(file)]
    depth = min((len(table.parts) for table in tables), default=0)
    under = defaultdict(list)
    for table in tables:
        for place in table.parents if len(table.parts) == depth else ():
            under[place].append(table)
    homes = {next((place for place in scan.path.parents if place in under), folder.path) for scan in folder.scans}
    return sorted({table for place in homes or [folder.path] for table in under.get(place, ())})


def find_tables(folder: Folder) -> list[Path]:
    """Return the files that could be the cohort's phenotype table.

    The search goes from the scans up to the folder, then as far above it as the layout says, and last into the
    subfolders. The first place that has any tables decides, and names such as ``participants.tsv`` are preferred.
    """
    common = Path(os.path.commonpath({scan.path.parent for scan in folder.scans} or [folder.path]))
    choices = [tables_in(place, folder) for place in (common, *common.parents) if place.is_relative_to(folder.path)]
    if folder.scans:
        choices += folder.layout.tables_above(folder.path, is_inside_cohort=folder.scans[0].root == folder.path.parent)
    choices.sort(key=lambda tables: not any(map(is_phenotype_name, tables)))
    return next(filter(None, choices), []) or _tables_below(folder)


def are_parts(tables: Sequence[Path]) -> bool:
    """Return whether the tables can be read as one: no two are in the same folder."""
    return len({table.parent for table in tables}) == len(tables) > 0


def preview(tables: Sequence[Path], columns: Columns) -> Phenotype | None:
    """Read the table as a help in finding the scans; None if it has a fault, which is reported when it is joined."""
    with suppress(InputError):
        return read_phenotype(tables, columns, False, []) if are_parts(tables) else None
    return None
