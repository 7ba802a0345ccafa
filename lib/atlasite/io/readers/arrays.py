"""One scan's file as a matrix of real numbers: NumPy, MATLAB, parcellated CIFTI or text."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from atlasite.data.intake.raw import RawArray, as_matrix, check_numeric
from atlasite.errors import InputError
from atlasite.io import limits
from atlasite.io.readers.delimited import read_delimited
from atlasite.io.readers.matlab import read_matlab
from atlasite.io.readers.text import check_file, parsing

# In order of preference where a scan comes in several: binary formats lose no digits.
SUFFIXES = (".npy", ".mat", ".tsv", ".csv", ".txt", ".1d", ".ptseries.nii", ".pconn.nii")


def _read_cifti(path: Path) -> RawArray:
    """Read a parcellated series or matrix, labelled with its parcels' names."""
    from nibabel import cifti2

    check_file(path, limits.MAX_FILE_BYTES)
    with parsing(path, "a CIFTI-2 file"):
        image = cifti2.Cifti2Image.from_filename(path, mmap=False)
        limits.check_shape(path, image.shape)
        axes = [image.header.get_axis(axis) for axis in range(image.ndim)]
        names = [axis.name.tolist() if isinstance(axis, cifti2.ParcelsAxis) else None for axis in axes]
        if len(names) != 2 or names[1] is None:
            raise InputError(f"{path} has no parcels along its columns. Make it with wb_command -cifti-parcellate.")
        return RawArray(np.asarray(image.dataobj), columns=names[1], rows=names[0])


def split_suffix(path: Path) -> tuple[str, str]:
    """Return a file's name without its suffix, and the suffix in lower case; empty if it is not in ``SUFFIXES``."""
    suffix = next(filter(path.name.lower().endswith, SUFFIXES), "")
    return path.name[: len(path.name) - len(suffix)], suffix


def _read_npy(path: Path) -> RawArray:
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
        return RawArray(np.lib.format.read_array(file, allow_pickle=False))


def read_array(path: Path) -> RawArray:
    """Return the numbers in one scan's file. A file with an unknown suffix is read as text."""
    binary = {".npy": _read_npy, ".mat": read_matlab, ".nii": _read_cifti}
    raw = binary.get(path.suffix.lower(), read_delimited)(path)
    return replace(raw, values=as_matrix(path, raw.values))
