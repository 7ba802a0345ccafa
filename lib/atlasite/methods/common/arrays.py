"""Turns plain arrays into ``Scans``: time series, connectivity matrices, or a table of features."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.utils import check_array

from atlasite.data.atlases import Atlas, canonical_name
from atlasite.data.connectivity import upper_triangle
from atlasite.data.intake.log import Log
from atlasite.data.intake.matrices import TOLERANCE
from atlasite.data.intake.people import ONE_SITE
from atlasite.data.intake.raw import Content, RawArray, ScanInput, as_matrix, has_names
from atlasite.data.intake.signals import find_atlas, read_signals
from atlasite.data.scans import Scans, Signals
from atlasite.errors import InputError
from atlasite.methods.common.memo import digest

Form = Literal["time series", "correlation matrices", "matrices that are not correlations", "a table of features"]
SERIES: Form = "time series"
CORRELATIONS: Form = "correlation matrices"
OTHER_MATRICES: Form = "matrices that are not correlations"
TABLE: Form = "a table of features"

# What stands for the atlas's name when the user gives none.
UNNAMED_ATLAS = "roi"
SCANS_ARE = "a list of (time, regions) series, or a (scans, regions, regions) stack of matrices"
NO_CONNECTIONS = f"The columns of {TABLE} are not known to be connections. Use series or matrices."


@dataclass(frozen=True, eq=False)
class Precomputed(Signals):
    """Values that a model uses as they are: a row of features, or a matrix that is not of correlations, per scan.

    The "regions" of a table's atlas are its columns.
    """

    is_series: bool = False

    @property
    def is_table(self) -> bool:
        """Whether each scan is a row of features."""
        return self.arrays[0].ndim == 1

    def features(self) -> np.ndarray:
        """Return the rows, or the upper triangles of the matrices, as (scans, features)."""
        return np.stack([one if self.is_table else upper_triangle(one) for one in self.arrays])

    def pearson(self, row: int) -> np.ndarray:
        """Return the matrix of the scan at this position, as it was given."""
        if self.is_table:
            raise InputError(f"This method needs each scan's matrix, which {TABLE} does not hold. Give {SCANS_ARE}.")
        return super().pearson(row)

    def covariance(self, row: int) -> np.ndarray:
        """Refuse, since a covariance can be estimated only from series or correlations."""
        raise InputError(f"No covariance can be estimated from {form_of(self)}. Give {SERIES} or {CORRELATIONS}.")


def form_of(signals: Signals) -> Form:
    """Return what kind of input these signals came from."""
    if isinstance(signals, Precomputed):
        return TABLE if signals.is_table else OTHER_MATRICES
    return SERIES if signals.is_series else CORRELATIONS


def is_table(given: Any) -> bool:
    """Return whether the input has at most two axes, and so does not hold an array for each scan."""
    is_array = isinstance(given, Sequence) or hasattr(given, "__array__") or issparse(given)
    if not is_array or isinstance(given, str):
        raise InputError(f"Expected scans, but got {type(given).__name__}. Give `cohort.scans`, {TABLE}, {SCANS_ARE}.")
    if isinstance(given, pd.Series | Sequence) or (isinstance(given, np.ndarray) and given.dtype == object):
        first: Any = next(iter(given), None) if getattr(given, "ndim", 1) else None
        return np.ndim(first) < 2
    return len(given.shape if hasattr(given, "shape") else np.asarray(given).shape) < 3


def _read_table(name: str, given: Any) -> Precomputed:
    try:
        rows = check_array(given, dtype=np.float32, order="C", input_name="X")
    except ValueError as error:
        raise InputError(f"{error}\nGive a (scans, features) table of finite numbers, or {SCANS_ARE}.") from None
    names = list(given) if isinstance(given, pd.DataFrame) else [f"x{column}" for column in range(rows.shape[1])]
    return Precomputed(Atlas.from_table(name, pd.DataFrame({"name": names})), list(rows))


def _raw_array(where: str, array: Any) -> RawArray:
    """Return one scan's numbers, with the regions' names if it is a data frame that has them."""
    try:
        values = np.ma.filled(array.astype(float), np.nan) if np.ma.isMaskedArray(array) else np.asarray(array)
    except ValueError:
        raise InputError(f"{where} has rows of different lengths. Give {SCANS_ARE}.") from None
    if values.ndim != 2:
        raise InputError(f"{where} has shape {values.shape}. Give {SCANS_ARE}.")
    columns = [str(label) for label in array] if isinstance(array, pd.DataFrame) else None
    return RawArray(as_matrix(where, values), columns if has_names(columns) else None)


def _is_matrix(where: str, values: np.ndarray) -> bool:
    """Return whether the array is a symmetric matrix. A square array that is not symmetric is taken for a series."""
    if values.shape[0] != values.shape[1]:
        return False
    if np.allclose(values, values.T, rtol=TOLERANCE, atol=1e-6, equal_nan=True):
        return True
    if len(np.unique(values.diagonal())) == 1:
        raise InputError(f"{where} looks like a connectivity matrix, but is not symmetric. Fill in both triangles.")
    return False


def _holds_correlations(matrix: np.ndarray) -> bool:
    """Return whether the diagonal is 1. A region without signal may have 0 or NaN there."""
    diagonal = np.nan_to_num(matrix.diagonal())
    return bool(diagonal.any()) and np.allclose(diagonal[diagonal != 0], 1, rtol=0, atol=TOLERANCE)


def _finite_matrix(where: str, matrix: np.ndarray) -> np.ndarray:
    """Return the matrix in float32. An infinite diagonal, as Fisher z has, becomes zero."""
    matrix = matrix.astype(np.float32)
    np.fill_diagonal(matrix, np.nan_to_num(matrix.diagonal(), posinf=0, neginf=0))
    if not np.isfinite(matrix).all():
        raise InputError(f"{where} has NaN or infinity off its diagonal. Fill those values in, or leave the scan out.")
    return matrix


def _read_arrays(name: str, given: Any, atlas: Atlas | None, trained_on: Form | None) -> Signals:
    """Return the signals of a series or a matrix per scan, after the checks that such files get."""
    arrays = list(given)
    if not arrays:
        raise InputError("There are no scans. Check the selection that made them.")
    places = [f"The scan at position {row}" for row in range(len(arrays))]
    items = [ScanInput(at, at, partial(_raw_array, at, array)) for at, array in zip(places, arrays, strict=True)]
    are_matrices = [_is_matrix(item.where, item.read().values) for item in items]
    if len(set(are_matrices)) > 1:
        matrix, series = are_matrices.index(True), are_matrices.index(False)
        raise InputError(f"{places[matrix]} is a symmetric matrix, but the one at {series} is not. Give {SCANS_ARE}.")

    content: Content = "correlation" if are_matrices[0] else "time_by_region"
    atlas = atlas or find_atlas(name, items, content, Log())
    for where, array in zip(places, arrays, strict=True):
        if np.shape(array)[1] != len(atlas):
            expected = "the first scan" if name == UNNAMED_ATLAS else name
            raise InputError(
                f"{where} has {np.shape(array)[1]} columns, but {'the training data' if trained_on else expected} has "
                f"{len(atlas)} regions. Every scan needs a column for each region, so a series is (time, regions)."
            )
    if are_matrices[0] and (
        trained_on == OTHER_MATRICES or not all(_holds_correlations(item.read().values) for item in items)
    ):
        return Precomputed(atlas, [_finite_matrix(item.where, item.read().values) for item in items])
    return read_signals(atlas, items, [ONE_SITE] * len(items), content, Log())


def read_input(name: str, given: Any, atlas: Atlas | None = None, trained_on: Form | None = None) -> Signals:
    """Return the signals of the arrays under one atlas.

    Parameters
    ----------
    name : str
        The atlas's canonical name. A built-in atlas gives the regions their names and positions.
    given : array-like
        A series or a matrix for each scan, or a table with a row for each.
    atlas, trained_on : optional
        The regions and the kind of input of a fitted model's training scans.
    """
    return _read_table(name, given) if is_table(given) else _read_arrays(name, given, atlas, trained_on)


def per_scan(argument: str, given: Any, count: int) -> np.ndarray:
    """Return ``sites`` or ``persons`` as text with an entry per scan. A single value holds for all of them."""
    cells = np.asarray(given, object)
    if cells.shape not in ((), (count,)):
        raise InputError(f"`{argument}` needs one entry for each of {count} scans, but has shape {cells.shape}.")
    cells = np.broadcast_to(cells, count)
    if len(missing := np.flatnonzero(pd.isna(cells) | (cells.astype(str) == ""))):
        raise InputError(f"`{argument}` has no value at position {missing[0]}. Fill it in, or leave that scan out.")
    return cells.astype(str)


def scans_of(signals: Mapping[str, Signals], sites: Any, persons: Any) -> Scans:
    """Return ``Scans`` of these signals, by default from one site and each of a person of its own.

    A scan's id is a digest of its values, so that a model recognises it in any later batch. Copies of one scan
    count as one person.
    """
    if len(counts := {len(one.arrays) for one in signals.values()}) != 1:
        raise InputError(f"The atlases have {sorted(counts)} scans. Give every atlas the same scans, in one order.")
    ids = [digest(*arrays).hex()[:16] for arrays in zip(*(one.arrays for one in signals.values()), strict=True)]
    if persons is None:
        _, firsts, copy_of = np.unique(ids, return_index=True, return_inverse=True)
        persons = [f"scan{row:0{len(str(len(ids) - 1))}d}" for row in firsts[copy_of]]
    sites = ONE_SITE if sites is None else sites
    return Scans(ids, per_scan("persons", persons, len(ids)), per_scan("sites", sites, len(ids)), signals)


def by_atlas(given: Any) -> dict[str, Any]:
    """Return a user's dictionary of arrays under the canonical names of its atlases."""
    if not isinstance(given, Mapping):
        raise InputError(f"Expected a dict with an entry for each atlas, but got {type(given).__name__}.")
    names = [canonical_name(name) if isinstance(name, str) else "" for name in given]
    if not names or not all(names) or len(set(names)) < len(names):
        raise InputError(f"The atlases are {list(given)}. Name each once, as in {{'aal116': series}}.")
    return dict(zip(names, given.values(), strict=True))


def _located(signals: Signals, centroids: ArrayLike) -> Signals:
    """Return the signals with these positions for their atlas's regions."""
    atlas, positions = signals.atlas, np.asarray(centroids, float)
    if positions.shape != (len(atlas), 3) or not np.isfinite(positions).all():
        raise InputError(
            f"The centroids of {atlas.name} have shape {positions.shape}. Give a finite x, y and z for each of its "
            f"{len(atlas)} regions."
        )
    return replace(signals, atlas=replace(atlas, centroids=positions))


def as_scans(
    arrays: Any,
    *,
    sites: ArrayLike | None = None,
    persons: ArrayLike | None = None,
    centroids: Mapping[str, ArrayLike] | None = None,
) -> Scans:
    """Bundle arrays with their sites and people into one object, which scikit-learn can split as its X.

    The estimators take plain arrays too. Bundle them to use several atlases, to save or explain a model, or to get
    the sites to a scorer such as ``"roc_auc"``. No scan is dropped or reordered.

    Parameters
    ----------
    arrays : array-like, or dict of them by the name of their atlas
        A (time, regions) series or a (regions, regions) matrix for each scan, or a (scans, features) table.
    sites, persons : array-like of shape (scans,), optional
        By default the scans are from one site, and each is of another person. One value holds for every scan.
    centroids : dict of str to array-like of shape (regions, 3), optional
        The regions' MNI coordinates, by atlas. AIDFusion needs them to fuse atlases that are not built in.

    Examples
    --------
    >>> import atlasite
    >>> import numpy as np
    >>> series = np.random.default_rng(0).normal(size=(4, 50, 116))
    >>> atlasite.as_scans({"aal116": series}, sites=["Leuven", "Leuven", "Yale", "Yale"])
    <Scans: 4 scans, 2 sites, atlases aal116>
    """
    named = by_atlas(arrays) if isinstance(arrays, Mapping) else {UNNAMED_ATLAS: arrays}
    signals = {name: read_input(name, given) for name, given in named.items()}
    for name, positions in ({} if centroids is None else by_atlas(centroids)).items():
        if name not in signals:
            raise InputError(f"`centroids` names {name}, but the arrays are of {', '.join(signals)}.")
        signals[name] = _located(signals[name], positions)
    return scans_of(signals, sites, persons)
