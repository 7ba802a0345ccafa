"""Parcellated CIFTI files: series (``.ptseries.nii``) and matrices (``.pconn.nii``)."""

from pathlib import Path

import numpy as np

from atlasite.data.intake.grid import Grid
from atlasite.errors import InputError
from atlasite.io import limits
from atlasite.io.readers.source import parsing
from atlasite.io.readers.text import check_file

SUFFIXES = (".ptseries.nii", ".pconn.nii")


def read_cifti(path: Path) -> Grid:
    """Read the values, under the names of the parcels."""
    from nibabel import cifti2

    check_file(path, limits.MAX_FILE_BYTES)
    with parsing(path, "a CIFTI-2 file"):
        image = cifti2.Cifti2Image.from_filename(path, mmap=False)
        limits.check_shape(path, image.shape)
        axes = [image.header.get_axis(axis) for axis in range(image.ndim)]
        names = [axis.name.tolist() if isinstance(axis, cifti2.ParcelsAxis) else None for axis in axes]
        if len(names) != 2 or names[1] is None:
            raise InputError(f"{path} has no parcels along its columns. Make it with wb_command -cifti-parcellate.")
        return Grid(np.asarray(image.dataobj), columns=names[1], rows=names[0])
