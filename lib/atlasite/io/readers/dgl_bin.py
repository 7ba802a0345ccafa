"""Files written by DGL's ``save_graphs``, and the split files that the AIDFusion authors' code keeps beside them."""

import os
import re
from pathlib import Path
from typing import Any

import numpy as np

from atlasite.data.cohort import Cohort
from atlasite.data.graphs import DGL_ADVICE
from atlasite.errors import InputError
from atlasite.io import limits
from atlasite.io.readers.text import check_file, parsing, read_text

MAGIC = (0xDD2E4FF046B4A13F).to_bytes(8, "little")
# The header, which is padded to this length, is followed by the number of graphs.
HEADER_BYTES = 4096


def read_graphs(path: Path) -> tuple[list[Any], dict[str, Any]]:
    """Return the graphs and labels in a ``.bin`` file, after checking its size and its number of graphs."""
    if not check_file(path, limits.MAX_STACK_BYTES).startswith(MAGIC):
        raise InputError(f"{path} was not written by DGL's save_graphs. Download it again, or move it away.")
    with path.open("rb") as file:
        file.seek(HEADER_BYTES)
        limits.check_scans(path, int.from_bytes(file.read(8), "little"))
    os.environ.setdefault("DGLBACKEND", "pytorch")
    try:
        from dgl import load_graphs
    except (ImportError, OSError) as error:
        raise InputError(f"Reading {path} needs DGL. {DGL_ADVICE}") from error
    with parsing(path, "DGL graphs"):
        return load_graphs(str(path))


def read_split(path: str | Path, cohort: Cohort) -> list[np.ndarray]:
    """Return each fold of a split file as positions in a cohort.

    Parameters
    ----------
    path
        The split file. Each line lists one fold's rows of the ``.bin`` file.
    cohort
        The cohort that was read from that ``.bin``. The rows that it excluded are left out.
    """
    ids = [*cohort.ids, *cohort.excluded["id"]]
    row_of = {int(match[1]): row for row, scan in enumerate(ids) if (match := re.search(r"_(\d{5})$", scan))}
    folds = []
    for number, line in enumerate(read_text(Path(path), limits.MAX_TABLE_BYTES).split("\n"), 1):
        if cells := line.replace(",", " ").split():
            if wrong := [cell for cell in cells if not re.fullmatch(r"\d{1,9}", cell) or int(cell) not in row_of]:
                raise InputError(
                    f"{path}, line {number}: {wrong[0][:20]!r} is not one of the cohort's {len(row_of)} rows. "
                    "Use the split file that was made for this .bin."
                )
            positions = np.array([row_of[int(cell)] for cell in cells])
            folds.append(positions[positions < len(cohort)])
    return folds
