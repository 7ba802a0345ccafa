"""A scan's numbers as they were supplied, before it is known whether they are a series or a matrix."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

import numpy as np

from atlasite.errors import InputError

Content = Literal["time_by_region", "region_by_time", "correlation", "fisher_z"]
MATRICES = ("correlation", "fisher_z")

# AFNI and C-PAC head the mean of the voxels with label 7 as Mean_7.
CODED = re.compile(r"^(?:nz)?mean_(?=\d+$)", re.IGNORECASE)
# Signals that pipelines write beside the regions': of tissues, of the whole brain and of head motion. The names are
# matched without case or punctuation.
NUISANCE = re.compile(
    r"(mean|avg)?(wm|gm|csf|csfwm|(white|gr[ae]y)matter|vent|ventricles?|(whole)?brain|global|gs)(mean|signal)?"
    r"|framewisedisplacement|fd|(std)?dvars|(trans|rot)[xyz]"
)


@lru_cache(maxsize=4096)
def _is_nuisance(label: str) -> bool:
    return bool(NUISANCE.fullmatch(re.sub(r"[\W_]", "", label.casefold())))


@dataclass(frozen=True, eq=False)
class RawArray:
    """A two-dimensional array as it was supplied.

    Parameters
    ----------
    values
        The numbers.
    columns, rows
        The labels of each axis, if it has any.
    centroids
        The regions' positions (regions, 3), if the file gives them.
    notes
        What the reader repaired or assumed. Each opens a sentence that will end in the scans concerned.
    """

    values: np.ndarray
    columns: list[str] | None = None
    rows: list[str] | None = None
    centroids: np.ndarray | None = None
    notes: tuple[str, ...] = ()

    @property
    def size(self) -> str:
        """The shape as messages give it, such as ``120 × 116``."""
        return " × ".join(map(str, self.values.shape))

    def without_nuisance(self, n_regions: int | None = None) -> "RawArray":
        """Return the array without the signals that are labelled as no region's, such as WM and CSF, and with a note.

        An axis that has ``n_regions`` entries already is left whole, since its atlas counts them all as regions.
        """
        raw = self
        for axis, labels in enumerate((self.rows or [], self.columns or [])):
            dropped = [label for label in labels if _is_nuisance(label)]
            if dropped and len(labels) != n_regions and len(labels) - len(dropped) > 1:
                kept = [place for place, label in enumerate(labels) if label not in dropped]
                names = [labels[place] for place in kept]
                raw = replace(
                    raw,
                    values=raw.values.take(kept, axis),
                    rows=raw.rows if axis else names,
                    columns=names if axis else raw.columns,
                    centroids=None if self.centroids is None else self.centroids[kept],
                    notes=(*self.notes, f"The signals {', '.join(dropped)} are no regions, and were left out of"),
                )
        return raw


@dataclass(frozen=True, eq=False)
class ScanInput:
    """One scan under one atlas, not yet read.

    Parameters
    ----------
    where
        Its name in messages, such as a path.
    scan
        Its id.
    read
        Returns its numbers.
    content
        What it holds, if its layout says.
    """

    where: str
    scan: str
    read: Callable[[], RawArray]
    content: Content | None = None


def is_count(labels: Sequence[str]) -> bool:
    """Return whether the labels only count, from 0 or from 1."""
    return any(list(labels) == [str(start + step) for step in range(len(labels))] for start in (0, 1))


def is_coded(labels: Sequence[str] | None) -> bool:
    """Return whether every label gives a region's code, as ``Mean_7`` does."""
    return bool(labels) and all(map(CODED.match, labels or ()))


def has_names(labels: Sequence[str] | None) -> bool:
    """Return whether there are labels, and not all of them are numbers."""
    return labels is not None and not all(re.fullmatch(r"[\d.,]+", label) for label in labels)


def check_numeric(where: object, dtype: np.dtype) -> None:
    """Raise an ``InputError`` unless the type is one of real numbers."""
    if dtype.kind not in "fiu":
        raise InputError(f"{where} holds values of type {dtype}. Supply the series or matrix as real numbers.")


def refuse_flattened(where: object, count: int) -> None:
    """Refuse a single row or column that has as many values as one triangle of a matrix."""
    regions = (1 + math.isqrt(1 + 8 * count)) // 2
    if regions > 2 and regions * (regions - 1) // 2 == count:
        raise InputError(
            f"{where} is one line of {count} values, which looks like the flattened triangle of a {regions} × "
            f"{regions} matrix. Tools differ in the order of its edges, so supply the time series, or the square "
            "matrix: scipy.spatial.distance.squareform(values) makes it from an upper triangle listed row by row."
        )


def as_matrix(where: object, values: np.ndarray) -> np.ndarray:
    """Return the values as a float64 matrix, without the axes of length one that nilearn and MATLAB leave."""
    check_numeric(where, values.dtype)
    if np.squeeze(values).ndim == 1:
        refuse_flattened(where, values.size)
    if np.squeeze(values).ndim != 2 or not values.size:
        raise InputError(
            f"{where} has shape {values.shape}. Supply one scan in each file or array, "
            "as time × regions or regions × regions."
        )
    with np.errstate(all="ignore"):
        return np.squeeze(values).astype(np.float64, copy=False)
