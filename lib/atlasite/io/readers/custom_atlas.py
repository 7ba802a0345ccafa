"""Custom atlases: a table of names and centroids, or a label volume, beside the series."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from atlasite.data.atlases import NETWORKS, NO_NETWORK, Atlas, canonical_name
from atlasite.data.intake.alignment import check_hemispheres
from atlasite.data.intake.values import is_missing
from atlasite.errors import InputError
from atlasite.io import limits
from atlasite.io.readers.tables import Table, read_table
from atlasite.io.readers.text import check_file, parsing, to_numbers
from atlasite.io.volumes import describe_volume

# In order of preference. Tables come first, because a volume has no names for its regions.
ENDINGS = (".tsv", ".csv", ".xlsx", ".nii.gz", ".nii")
NAMES = ("name", "regionname", "roiname", "region", "roi", "labelname")
LABELS = ("label", "roilabel", "index", "id", "code")
AXES = {axis: (axis, f"mni{axis}", f"{axis}mni", f"{axis}mm", other) for axis, other in zip("xyz", "ras", strict=True)}


def atlas_described_by(path: Path) -> tuple[Path, str] | None:
    """Return the cohort's folder and the atlas that a file would describe; None if its type is wrong.

    A description is named ``<folder>/<atlas>/atlas.tsv`` or ``<folder>/<atlas>.tsv``, or has another of ``ENDINGS``.
    """
    name = path.name.lower()
    if not name.endswith(ENDINGS):
        return None
    stem = re.sub(r"\.(nii\.gz|\w+)$", "", name)
    if stem == "atlas":
        return path.parent.parent, canonical_name(path.parent.name)
    return path.parent, canonical_name(stem)


def descriptions(files: Iterable[Path]) -> dict[tuple[Path, str], Path]:
    """Return the preferred description among the files, for each pair of a folder and an atlas."""
    found = [(path, key) for path in files if (key := atlas_described_by(path))]
    found.sort(key=lambda item: [item[0].name.lower().endswith(ending) for ending in ENDINGS])
    return {key: path for path, key in found}


def _numbers(table: Table, column: str) -> np.ndarray:
    cells = table.cells(column)
    numbers = to_numbers(cells)
    for line, cell, number in zip(table.lines, cells, numbers, strict=True):
        if not np.isfinite(number) and not is_missing(cell):
            raise InputError(f"{table.path}, line {line}: {column} is {cell!r}. Give a number, in millimetres.")
    return numbers


def _with_header(table: Table) -> Table:
    """Add headings to a table without any. It has names, perhaps after codes and before x, y and z."""
    header = [f"column {place + 1}" for place in range(len(table.header))]
    numbers = [to_numbers(replace(table, header=header).cells(column)) for column in header]
    named = next((place for place, column in enumerate(numbers) if np.isnan(column).all()), None)
    if named not in (0, 1) or len({row[named] for row in table.rows if row[named:]}) < 2:
        raise InputError(f"{table.path} has no header, and no column of names. Head its columns name, x, y and z.")
    header[: named + 1] = ["label", "name"][-named - 1 :]
    if len(rest := numbers[named + 1 :]) == 3 and (rest[0] < 0).any():  # colours are never negative
        header[-3:] = "xyz"
    first = int(table.rows[0][0] == "0" and table.rows[0][1].lower() in ("background", "unknown", "none", "???"))
    return Table(table.path, header, table.rows[first:], table.lines[first:])


def _from_table(path: Path, notes: list[str]) -> pd.DataFrame:
    table = read_table(path, [*NAMES, *LABELS, *(name for names in AXES.values() for name in names)], False)
    table = table if any(table.header) else _with_header(table)
    limits.check_regions(path, len(table.rows))
    name, label = table.first(NAMES), table.first(LABELS)
    axes = {axis: column for axis, names in AXES.items() if (column := table.first(names))}
    if not (name := name or label) or len(axes) not in (0, 3):
        raise InputError(f"{path} has the columns {table.listing}. An atlas needs name, x, y and z.")
    regions = pd.DataFrame({"name": table.cells(name)} | {axis: _numbers(table, axes[axis]) for axis in axes})
    if label:
        regions["label"] = [re.sub(r"^(\d+)[.,]0+$", r"\1", cell) for cell in table.cells(label)]
    for line, row in zip(table.lines, regions.to_dict("records"), strict=True):
        if not row.get("label", row["name"]):
            raise InputError(f"{path}, line {line}: the region has no {label or name}. Give it one, or remove the row.")
    if label and (commonest := Counter(regions["label"]).most_common(1)[0])[1] > 1:
        raise InputError(f"{path} gives the {label} {commonest[0]} to several regions. Give each its own.")
    if network := table.first(["network"]):
        given = [cell.upper() for cell in table.cells(network)]
        regions["network"] = [cell if cell in NETWORKS else NO_NETWORK for cell in given]
        if {cell for cell in given if not is_missing(cell)} - {*NETWORKS, NO_NETWORK.upper()}:
            notes.append(f"Networks in {path.name} other than {', '.join(NETWORKS)} count as {NO_NETWORK}.")
    if volume := table.first(["volume"]):
        regions["volume"] = _numbers(table, volume)
        if not (regions["volume"] > 0).all():
            raise InputError(f"{path} has a {volume} that is missing or not positive. Fill or remove that column.")
    return regions


def describe_labels(path: Path) -> pd.DataFrame:
    """Return the table of a label volume's regions, after checking the file."""
    import nibabel

    check_file(path, limits.MAX_FILE_BYTES)
    with parsing(path, "a NIfTI label volume"):
        image = nibabel.Nifti1Image.from_image(nibabel.load(path))
        limits.check_bytes(path, 4 * math.prod(image.shape), limits.MAX_FILE_BYTES)
        values = np.nan_to_num(np.asarray(image.dataobj))
        if math.prod(image.shape[3:]) > 1 or values.ndim < 3 or np.abs(values - np.rint(values)).max() > 1e-3:
            raise InputError(f"{path} is not a label volume. Supply a 3-D image with one whole number per region.")
        limits.check_regions(path, len(np.unique(np.rint(values[values != 0]))))
        return describe_volume(image)


def read_custom_atlas(name: str, path: Path, notes: list[str]) -> Atlas:
    """Return the atlas that a table or label volume describes, and add a note that says so."""
    table = describe_labels(path) if ".nii" in path.name.lower()[-7:] else _from_table(path, notes)
    if len(table) < 2:
        raise InputError(f"{path} describes fewer than two regions. Supply the whole atlas.")
    notes.append(f"The regions of {name} are those of {path.parent.name}/{path.name}.")
    check_hemispheres(atlas := Atlas.from_table(name, table), path)
    return atlas
