"""``Scans``: the X of scikit-learn. It has each scan's signals, person and site, but no label or confound."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from atlasite.data import connectivity as measures
from atlasite.data.atlases import Atlas, canonical_name
from atlasite.data.connectivity import Measure
from atlasite.errors import InputError

# Ledoit-Wolf needs the series. A stored matrix has its negative eigenvalues set to 0 instead, and is then moved this
# far towards the identity.
MATRIX_SHRINKAGE = 0.1


@dataclass(frozen=True, eq=False)
class Signals:
    """Every scan under one atlas.

    Parameters
    ----------
    atlas
        The regions.
    arrays
        One float32 array per scan: a centred series (time, regions), or a Pearson matrix.
    is_series
        Whether the arrays are series.
    global_signal_regressed
        Whether ``without_global_signal`` made them.
    header
        The names that the files give the regions, if those are not the atlas's.
    recipes
        How ``atlasite extract`` denoised each scan, or "" for one without a record. Empty if none has one.
    """

    atlas: Atlas
    arrays: Sequence[np.ndarray]
    is_series: bool = True
    global_signal_regressed: bool = False
    header: tuple[str, ...] = ()
    recipes: tuple[str, ...] = ()

    @classmethod
    def from_series(cls, atlas: Atlas, series: Sequence[np.ndarray]) -> Self:
        """Centre the series, then cast them to float32. In that order, a large baseline costs no precision."""
        return cls(atlas, [(one - one.mean(axis=0, dtype=np.float64)).astype(np.float32) for one in series])

    def take(self, rows: np.ndarray) -> Self:
        """Return the scans at these positions, without copying their arrays."""
        recipes = tuple(self.recipes[row] for row in rows) if self.recipes else ()
        return replace(self, arrays=[self.arrays[row] for row in rows], recipes=recipes)

    def without_global_signal(self) -> Self:
        """Return the series after regressing the volume-weighted mean signal out of each region."""
        if not self.is_series:
            raise InputError(
                f"Global-signal regression needs time series, but {self.atlas.name} has only matrices. "
                "Supply the series, or turn the regression off."
            )
        residuals = [measures.regress_global_signal(one, self.atlas.volumes).astype(np.float32) for one in self.arrays]
        return replace(self, arrays=residuals, global_signal_regressed=True)

    def pearson(self, row: int) -> np.ndarray:
        """Return the correlation matrix of the scan at this position."""
        return measures.pearson(self.arrays[row]) if self.is_series else self.arrays[row].astype(np.float64)

    def covariance(self, row: int) -> np.ndarray:
        """Return a positive definite estimate of the correlation matrix of the scan at this position."""
        if self.is_series:
            return measures.shrunk_correlation(self.arrays[row])
        semidefinite = measures.spectral_map(self.pearson(row), lambda values: values.clip(min=0))
        return (1 - MATRIX_SHRINKAGE) * semidefinite + MATRIX_SHRINKAGE * np.eye(len(self.atlas))

    @cached_property
    def digest(self) -> str:
        """A hash that changes whenever the data or the atlas's centroids do."""
        hashed = hashlib.sha256(repr((self.is_series, [one.shape for one in self.arrays])).encode())
        for array in (self.atlas.centroids, *self.arrays):
            hashed.update(np.ascontiguousarray(array).data)
        return hashed.hexdigest()


class Scans:
    """Scans under one or more atlases. Indexing by position, slice or mask gives a subset and copies no signal.

    Parameters
    ----------
    ids, persons, sites
        One entry per scan. They are kept as arrays of str.
    signals
        The ``Signals`` of each atlas, by name.
    """

    def __init__(self, ids: Any, persons: Any, sites: Any, signals: Mapping[str, Signals]) -> None:
        self.ids, self.persons, self.sites = (np.asarray(column, dtype=str) for column in (ids, persons, sites))
        self.signals = dict(signals)

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def shape(self) -> tuple[int]:
        """``(scans,)``, which scikit-learn needs in order to index them."""
        return (len(self),)

    def __getitem__(self, key: Any) -> "Scans":
        rows = np.atleast_1d(np.arange(len(self))[key])
        signals = {name: signals.take(rows) for name, signals in self.signals.items()}
        return Scans(self.ids[rows], self.persons[rows], self.sites[rows], signals)

    def __repr__(self) -> str:
        return f"<Scans: {len(self)} scans, {len(set(self.sites))} sites, atlases {', '.join(self.atlases)}>"

    @property
    def atlases(self) -> list[str]:
        """The names of the atlases."""
        return list(self.signals)

    def under(self, atlas: str) -> Signals:
        """Return the signals under an atlas, whose name may be in any spelling."""
        if (name := canonical_name(atlas)) not in self.signals:
            raise InputError(
                f"These scans have no atlas {atlas!r}; they have {', '.join(self.atlases)}. "
                "Choose one of those, or make the series with `atlasite extract`."
            )
        return self.signals[name]

    def atlas(self, name: str) -> Atlas:
        """Return the ``Atlas`` of that name."""
        return self.under(name).atlas

    def series(self, atlas: str) -> Sequence[np.ndarray]:
        """Return a centred (time, regions) array for each scan."""
        signals = self.under(atlas)
        if not signals.is_series:
            raise InputError(f"These scans have only matrices under {atlas}. Supply the time series.")
        return signals.arrays

    def connectivity(self, atlas: str, measure: Measure = "pearson", dtype: DTypeLike = np.float64) -> np.ndarray:
        """Return the connectivity matrices (scans, regions, regions).

        Parameters
        ----------
        atlas
            The name of one of ``atlases``.
        measure
            ``pearson``, ``fisher_z`` or ``partial``. Partial correlations come from the Ledoit-Wolf estimate.
        dtype
            The type of the result.
        """
        regions = len(self.atlas(atlas))
        return self._stack(self._matrices(atlas, measure), (regions, regions), dtype)

    def edges(self, atlas: str, measure: Measure = "pearson", dtype: DTypeLike = np.float64) -> np.ndarray:
        """Return the upper triangles (scans, edges) of ``connectivity``, in ``np.triu_indices`` order."""
        upper = np.triu(np.ones((len(self.atlas(atlas)),) * 2, bool), k=1)
        return self._stack((matrix[upper] for matrix in self._matrices(atlas, measure)), (upper.sum(),), dtype)

    def covariances(self, atlas: str) -> np.ndarray:
        """Return positive definite correlations (scans, regions, regions), as ``connectivity.tangent`` takes."""
        signals = self.under(atlas)
        return self._stack(map(signals.covariance, range(len(self))), (len(signals.atlas),) * 2, np.float64)

    def without_global_signal(self) -> "Scans":
        """Return the scans after regressing each atlas's volume-weighted mean signal out of its regions."""
        signals = {name: signals.without_global_signal() for name, signals in self.signals.items()}
        return Scans(self.ids, self.persons, self.sites, signals)

    def _matrices(self, atlas: str, measure: Measure) -> Iterator[np.ndarray]:
        signals, rows = self.under(atlas), range(len(self))
        if measure == "pearson":
            return map(signals.pearson, rows)
        if measure == "fisher_z":
            return map(measures.fisher_z, map(signals.pearson, rows))
        if measure == "partial":
            return map(measures.partial_correlation, map(signals.covariance, rows))
        raise InputError(
            f"There is no per-scan measure {measure!r}. Choose pearson, fisher_z or partial; "
            "tangent connectivity needs a reference from training scans, so the estimators compute it."
        )

    def _stack(self, arrays: Iterator[np.ndarray], shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
        stacked = np.empty((len(self), *shape), dtype)
        for row, array in enumerate(arrays):
            stacked[row] = array
        return stacked


def check_scans(scans: Any) -> Scans:
    """Return the argument, or raise an ``InputError`` if it is not a ``Scans`` with at least one scan."""
    if not isinstance(scans, Scans):
        raise InputError(
            "Expected scans, such as `cohort.scans[train]` or `atlasite.as_scans(arrays)`, but got "
            f"{type(scans).__name__}."
        )
    if not len(scans):
        raise InputError("There are no scans. Check the selection that made them.")
    return scans


def encode_labels(scans: Any, labels: Any) -> tuple[np.ndarray, np.ndarray]:
    """Check the arguments of a ``fit``, and number the classes.

    Returns
    -------
    classes : ndarray
        The sorted classes.
    encoded : ndarray of int
        Each scan's index into them.
    """
    labels = np.asarray(labels)
    if labels.shape != (len(check_scans(scans)),):
        raise InputError(f"Expected one label for each of {len(scans)} scans, but got shape {labels.shape}.")
    if any(label is None or label == "" or label != label for label in labels.tolist()):
        raise InputError("Some training scans have no label. Leave them out, or label them.")
    classes, encoded = np.unique(labels.astype(str) if labels.dtype == object else labels, return_inverse=True)
    if len(classes) < 2:
        raise InputError(f"Every training scan has the label {str(classes[0])!r}. Training needs two classes or more.")
    return classes, encoded
