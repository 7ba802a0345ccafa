"""CONN: ``resultsROI_Subject###_Condition###.mat``, or ``resultsROI_Condition###.mat`` with every subject."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from atlasite.data.intake.raw import RawArray, as_matrix
from atlasite.errors import InputError
from atlasite.io import limits
from atlasite.io.layout import UNNAMED, Layout, ScanFile
from atlasite.io.readers import matlab
from atlasite.io.readers.text import parsing

NAME = re.compile(r"resultsROI_(?:(Subject\d+)_)?(Condition\d+)\.mat", re.IGNORECASE)
# CONN's series mix regions with tissue signals and covariates, and have no conditions applied.
SERIES = re.compile(r"ROI_Subject\d+_(Condition|Session)\d+\.mat", re.IGNORECASE)
NUMBERED = "The ids are CONN's subject numbers, which follow the order of its project, for"


class CONN(Layout):
    """First-level ROI-to-ROI results, which are Fisher z."""

    names_atlas = False

    def recognise(self, path: Path) -> ScanFile | None:
        if not (match := NAME.fullmatch(path.name)):
            return None
        subject, condition = match.groups()
        if subject:
            return self._scan(path, subject, condition)
        if any(path.parent.glob(f"resultsROI_Subject*_{condition}.mat")):
            return None  # CONN writes both, with the same numbers.
        return replace(self._scan(path, "", condition), unstack=partial(self._unstack, path, condition))

    def refuse_working_files(self, files: Sequence[Path]) -> None:
        if path := next((file for file in files if SERIES.fullmatch(file.name)), None):
            raise InputError(
                f"{path} is one of CONN's working files. Supply its ROI-to-ROI results instead: "
                "results/firstlevel/<analysis>/resultsROI_Subject001_Condition001.mat and so on."
            )

    def _scan(self, path: Path, subject: str, condition: str) -> ScanFile:
        name, read = f"{subject}_{condition}", partial(_read, path)
        return ScanFile(self, path, path.parent, name, subject, UNNAMED, read, "fisher_z", aliases=(subject,))

    def _unstack(self, path: Path, condition: str) -> list[ScanFile]:
        variables = _load(path, limits.MAX_STACK_BYTES)
        return [
            replace(
                self._scan(path, f"Subject{row + 1:03d}", condition), read=partial(_raw_array, path, variables, row)
            )
            for row in range(np.atleast_3d(variables["Z"]).shape[2])
        ]


def _load(path: Path, limit: int) -> dict[str, Any]:
    shape, numeric = matlab.shapes(path, limit).get("Z", ((), False))
    if not numeric or len(shape) not in (2, 3):
        raise InputError(f"{path} has no matrix Z. Supply CONN's first-level ROI-to-ROI results.")
    limits.check_regions(path, shape[0])
    limits.check_scans(path, shape[2] if len(shape) == 3 else 1)
    return matlab.read_variables(path, ["Z", "names", "names2", "xyz"], limit)


def _raw_array(path: Path, variables: dict[str, Any], subject: int | None = None) -> RawArray:
    """Return the matrix among the source regions (rows), without any further target regions (columns)."""
    values = as_matrix(path, variables["Z"] if subject is None else np.atleast_3d(variables["Z"])[..., subject])
    size, targets = values.shape
    names, target_names = ([str(name).strip() for name in variables.get(key, ())] for key in ("names", "names2"))
    all_are_targets = not target_names or set(names) <= set(target_names[:targets])
    if len(names) not in (0, size) or targets < size or not all_are_targets:
        raise InputError(
            f"{path} has a Z of {size} × {targets} and {len(names)} names, which do not give every source region "
            "against every other. Run CONN's ROI-to-ROI analysis with the same regions as sources and targets."
        )
    by_name = names and target_names and names != target_names[:size]
    columns = [target_names.index(name) for name in names] if by_name else list(range(size))
    with parsing(path, "CONN's results"):
        xyz = variables.get("xyz", ())
        points = np.array([np.ravel(one) if np.size(one) == 3 else [np.nan] * 3 for one in xyz], float)
    centroids = points[columns] if len(points) == targets else points if len(points) == size else None
    notes = (NUMBERED, *("Target regions that are not also sources were left out of",) * (targets > size))
    return RawArray(values[:, columns], names or None, centroids=centroids, notes=notes)


def _read(path: Path) -> RawArray:
    return _raw_array(path, _load(path, limits.MAX_FILE_BYTES))
