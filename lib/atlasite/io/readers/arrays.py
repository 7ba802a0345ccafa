"""One scan's file, in whichever format, as a grid of real numbers."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from atlasite.data.intake.grid import Grid, as_matrix, check_numeric
from atlasite.errors import InputError
from atlasite.io import limits
from atlasite.io.readers import cifti
from atlasite.io.readers.delimited import read_delimited
from atlasite.io.readers.matlab import read_matlab
from atlasite.io.readers.source import parsing
from atlasite.io.readers.text import check_file

# In order of preference where a scan comes in several: binary formats lose no digits.
SUFFIXES = (".npy", ".mat", ".tsv", ".csv", ".txt", ".1d", *cifti.SUFFIXES)


def split_suffix(path: Path) -> tuple[str, str]:
    """The file's name without its format's suffix, and that suffix in lower case; it is empty for other files."""
    suffix = next(filter(path.name.lower().endswith, SUFFIXES), "")
    return path.name[: len(path.name) - len(suffix)], suffix


def _read_npy(path: Path) -> Grid:
    check_file(path, limits.MAX_FILE_BYTES)
    with parsing(path, "a NumPy .npy file"), path.open("rb") as file:
        major, _ = np.lib.format.read_magic(file)
        read_header = np.lib.format.read_array_header_1_0 if major == 1 else np.lib.format.read_array_header_2_0
        shape, _, dtype = read_header(file)
        if dtype.hasobject:
            raise InputError(
                f"{path} holds an object array, a pickle that could run code and is never opened. "
                "Save it as numbers, with np.save(path, array.astype(float))."
            )
        check_numeric(path, dtype)
        limits.check_shape(path, shape)
        file.seek(0)
        return Grid(np.lib.format.read_array(file, allow_pickle=False))


def read_grid(path: Path) -> Grid:
    grid = {".npy": _read_npy, ".mat": read_matlab, ".nii": cifti.read_cifti}.get(path.suffix.lower(), read_delimited)(
        path
    )
    return replace(grid, values=as_matrix(path, grid.values))
