"""MATLAB files, of version 7.3 (HDF5) and earlier.

SciPy trusts a file's structure, and some damaged files crash the process, so the structure is checked first.
pymatreader is not used: it has the same crash, unpacks a variable before its size is known, and follows HDF5's links to
other files. ``test_limits.py`` and ``test_matlab.py`` show each case.
"""

import math
import struct
import warnings
import zlib
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import loadmat, whosmat

from atlasite.data.intake.log import examples
from atlasite.data.intake.raw import RawArray
from atlasite.errors import InputError
from atlasite.io import limits
from atlasite.io.readers.text import check_file, parsing

HEADER_BYTES = 128
# The format's codes for the types of elements, and for the classes of arrays.
MATRIX, COMPRESSED = 14, 15
VALUES = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}
CELL, TEXT_OR_NUMBERS = 1, {4, *range(6, 16)}
COMPLEX_FLAG = 0x800

Element = tuple[int, memoryview]

NUMERIC = {"double", "single", *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64))}


def _elements(data: memoryview, order: str) -> Iterator[Element]:
    start = 0
    while len(data) - start >= 8:
        kind, size = struct.unpack_from(f"{order}II", data, start)
        if kind >> 16:  # Up to four bytes share the tag.
            yield kind & 0xFFFF, data[start + 4 : start + 8][: kind >> 16]
            start += 8
        elif start + 8 + size > len(data):
            raise ValueError("it ends inside a variable")
        else:
            yield kind, data[start + 8 : start + 8 + size]
            start += 8 + size + (0 if kind == COMPRESSED else -size % 8)


def _check_array(parts: list[Element], order: str, in_cell: bool = False) -> None:
    (_, flags), (_, dimensions), _, *contents = parts
    (word, _), shape = struct.unpack(f"{order}II", flags), struct.unpack(f"{order}{len(dimensions) // 4}i", dimensions)
    kinds = [kind for kind, _ in contents]
    if len(shape) < 2 or min(shape) < 0:
        raise ValueError("a variable has no shape")
    if word & 0xFF == CELL and not in_cell and set(kinds) <= {MATRIX} and len(kinds) == math.prod(shape):
        for _, cell in contents:
            if cell:
                _check_array(list(_elements(cell, order)), order, in_cell=True)
    elif word & 0xFF not in TEXT_OR_NUMBERS or len(kinds) != 1 + bool(word & COMPLEX_FLAG) or set(kinds) - VALUES:
        raise ValueError("a variable holds neither numbers, text nor cells of those")
    elif math.prod(shape) > len(contents[0][1]):
        raise ValueError("a variable has fewer values than its shape")


def _check_structure(path: Path, names: Collection[str], limit: int) -> None:
    """Raise unless the named variables are whole, and each variable unpacks to at most ``limit`` bytes."""
    data = memoryview(path.read_bytes())
    if 0 in data[:4]:  # MATLAB 4, which SciPy reads in Python
        return
    order = "<" if data[HEADER_BYTES - 2 : HEADER_BYTES] == b"IM" else ">"
    for kind, variable in _elements(data[HEADER_BYTES:], order):
        if kind == COMPRESSED:
            size = struct.unpack(f"{order}II", zlib.decompressobj().decompress(variable[:4096], 8))[1]
            limits.check_bytes(path, size, limit)
            variable = memoryview(zlib.decompressobj().decompress(variable, 8 + size))[8:]
        parts = list(_elements(variable, order))
        if len(parts) > 2 and bytes(parts[2][1]).decode("latin-1") in names:
            _check_array(parts, order)


def _is_hdf5(start: bytes) -> bool:
    return b"\x89HDF" in (start[:4], start[512:516])


def _open_hdf5(path: Path) -> Any:
    import h5py

    return h5py.File(path, "r")


def _is_stored_here(file: Any, name: str) -> bool:
    """Return whether a variable's data are in this file. HDF5 can point to other files, which are never opened."""
    if type(file.get(name, getlink=True)).__name__ != "HardLink":
        return False
    return hasattr(file[name], "dtype") and not file[name].external and not file[name].is_virtual


def shapes(path: Path, limit: int) -> dict[str, tuple[tuple[int, ...], bool]]:
    """Return each variable's shape, and whether it is numeric. The file may take at most ``limit`` bytes."""
    start = check_file(path, limit)
    with parsing(path, "a MATLAB file"), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        if not _is_hdf5(start):
            return {name: (shape, kind in NUMERIC) for name, shape, kind in whosmat(path)}
        with _open_hdf5(path) as file:
            datasets = {name: file[name] for name in file if _is_stored_here(file, name)}
            return {
                name: (one.shape[::-1], one.dtype.kind in "fiu" and one.attrs.get("MATLAB_class") != b"char")
                for name, one in datasets.items()
            }


def _from_hdf5(path: Path, dataset: Any, limit: int, nested: bool = False) -> Any:
    limits.check_bytes(path, dataset.size * dataset.dtype.itemsize, limit)
    if dataset.external or dataset.is_virtual:
        raise InputError(f"{path} keeps its data in another file. Save it again as one file.")
    values = np.asarray(dataset[()]).T
    if values.dtype == object and not nested:
        share = limit // max(values.size, 1)
        return [_from_hdf5(path, dataset.file[cell], share, nested=True) for cell in values.ravel()]
    return "".join(map(chr, values.ravel())) if dataset.attrs.get("MATLAB_class") == b"char" else values


def _from_scipy(values: np.ndarray) -> Any:
    if values.dtype == object:
        return ["".join(cell.ravel()) if cell.dtype.kind == "U" else cell for cell in values.ravel()]
    return values.ravel().tolist() if values.dtype.kind == "U" else values


def read_variables(path: Path, names: Sequence[str], limit: int) -> dict[str, Any]:
    """Return those of the named variables that exist: a matrix as an array, and a cell array as a list."""
    found = {name: shape for name, (shape, _) in shapes(path, limit).items() if name in names}
    limits.check_bytes(path, 8 * sum(map(math.prod, found.values())), 2 * limit)
    start = check_file(path, limit)
    with parsing(path, "a MATLAB file"), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        if _is_hdf5(start):
            with _open_hdf5(path) as file:
                return {name: _from_hdf5(path, file[name], 2 * limit) for name in found}
        _check_structure(path, found, 2 * limit)
        variables = loadmat(path, variable_names=list(found))
        return {name: _from_scipy(variables[name]) for name in found}


def read_matlab(path: Path) -> RawArray:
    """Return the variable ``data``, or else the file's only matrix."""
    matrices = {
        name: shape
        for name, (shape, numeric) in shapes(path, limits.MAX_FILE_BYTES).items()
        if numeric and sum(length > 1 for length in shape) > 1
    }
    names = ["data"] if "data" in matrices else list(matrices)
    if len(names) != 1:
        raise InputError(
            f"{path} should hold one numeric matrix, but holds {examples(names)}. "
            "Save the series or matrix in it under the name `data`."
        )
    limits.check_shape(path, matrices[names[0]])
    return RawArray(np.asarray(read_variables(path, names, limits.MAX_FILE_BYTES)[names[0]]))
