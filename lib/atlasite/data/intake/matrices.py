"""Turning stored matrices of correlations or Fisher z into Pearson matrices with a unit diagonal."""

from collections.abc import Callable, Sequence

import numpy as np

from atlasite.data.intake.alignment import Aligner
from atlasite.data.intake.log import Log
from atlasite.data.intake.raw import Content, RawArray
from atlasite.errors import InputError

CORRELATION, FISHER_Z, UNDECIDED = (
    "correlation matrix",
    "Fisher-z matrix",
    "matrix whose diagonal is neither 1 nor infinite",
)
# Allows for values that were rounded to three decimals.
TOLERANCE = 2e-3
# The Fisher z of the largest float64 below 1 is 18.7.
MAX_FISHER_Z = 19
# A Fisher z of 2 is a correlation of 0.96. No scan of ABIDE has more than 0.2% of its edges beyond that.
EXTREME_Z, MAX_EXTREME_SHARE, MIN_EXTREME_EDGES = 2, 0.25, 4
# Rounding to two decimals moves an eigenvalue by less than this, times the square root of the number of regions.
EIGENVALUE_TOLERANCE = 0.02
NOT_FISHER_Z = "It may hold z or t statistics, which are scaled by the scan's length. Supply the series or correlations"


def _square(raw: RawArray) -> np.ndarray:
    """Return the values, with the rows in the order of the columns where both have the same labels."""
    rows, columns = raw.rows, raw.columns
    if rows and columns and rows != columns and sorted(rows) == sorted(columns) and len(set(rows)) == len(rows):
        return raw.values[[rows.index(label) for label in columns]]
    return raw.values


def _mirrored(values: np.ndarray) -> np.ndarray:
    """Fill in the empty triangle of a matrix that has only one."""
    below = np.tri(len(values), k=-1, dtype=bool)
    empty = np.isnan(values) | (values == 0)
    for blank in (below, below.T):
        if len(values) > 2 and empty[blank].all():
            return np.where(blank, values.T, values)
    return values


def is_symmetric(raw: RawArray) -> bool:
    """Return whether the array is a symmetric matrix, or one triangle of one."""
    if raw.values.shape[0] != raw.values.shape[1]:
        return False
    values = _mirrored(_square(raw))
    scale = min(1, np.abs(values[np.isfinite(values)]).max(initial=0))
    with np.errstate(all="ignore"):
        return bool(scale) and np.allclose(values, values.T, rtol=TOLERANCE, atol=TOLERANCE * scale, equal_nan=True)


def _kind(diagonal: np.ndarray) -> str:
    """Return the kind of matrix that has this diagonal, ignoring the zeros and NaN of regions without signal."""
    informative = diagonal[~np.isnan(diagonal) & (diagonal != 0)]
    if len(informative) and np.isposinf(informative).any():
        return FISHER_Z
    return CORRELATION if len(informative) and (np.abs(informative - 1) <= TOLERANCE).all() else UNDECIDED


def _as_pearson(values: np.ndarray) -> np.ndarray:
    matrix = np.clip((values + values.T) / 2, -1, 1).astype(np.float32)
    np.fill_diagonal(matrix, 1)
    return matrix


def _from_fisher_z(where: str, values: np.ndarray, is_stated: bool) -> np.ndarray:
    """Return the correlations, or raise if no scan could have them. ``values`` has a zero diagonal."""
    edges = np.abs(values[np.triu_indices(len(values), 1)])
    if (extreme := np.sum(edges > EXTREME_Z)) >= max(MIN_EXTREME_EDGES, MAX_EXTREME_SHARE * len(edges)):
        raise InputError(
            f"{where} does not hold Fisher z: {extreme / len(edges):.0%} of its values would be correlations beyond "
            f"{np.tanh(EXTREME_Z):.2f}. {NOT_FISHER_Z}."
        )
    matrix = _as_pearson(np.tanh(values))
    if not is_stated and np.linalg.eigvalsh(matrix)[0] < -EIGENVALUE_TOLERANCE * np.sqrt(len(matrix)):
        raise InputError(
            f"{where} does not look like Fisher z: no series has the correlations that it would stand for. "
            f"{NOT_FISHER_Z}; or, if it is Fisher z that was thresholded or partialled, set `content` to fisher_z."
        )
    return matrix


def read_matrix(
    where: str, raw: RawArray, aligner: Aligner, content: Content | None, note: Callable[[str], None]
) -> tuple[np.ndarray, str]:
    """Check one scan's matrix, and put it in the atlas's order.

    Parameters
    ----------
    where
        The scan's name in messages.
    raw
        Its numbers.
    aligner
        Knows the atlas.
    content
        ``correlation`` or ``fisher_z``; None to judge by the diagonal.
    note
        Is called with the opening of a note for each repair.

    Returns
    -------
    matrix : ndarray
        The Pearson matrix; or, if the kind is ``UNDECIDED``, the values as they are, for ``decide``.
    kind : str
        What was supplied: ``CORRELATION``, ``FISHER_Z`` or ``UNDECIDED``.
    """
    name, (rows, columns) = aligner.atlas.name, raw.values.shape
    if rows != columns or not (is_symmetric(raw) or not np.nan_to_num(raw.values).any()):
        raise InputError(
            f"{where} should hold a symmetric matrix, but holds {rows} × {columns} values that are not. "
            "If it is truncated, write it again; if it is a series, set `content` to time_by_region."
        )
    values, labels = _mirrored(_square(raw)), raw.columns or raw.rows
    if not np.array_equal(values, _square(raw), equal_nan=True):
        note(f"One triangle of the {name} matrix was mirrored in")
    values = aligner.align(where, aligner.align(where, values, labels, note).T, labels, note).copy()
    diagonal = values.diagonal().copy()
    kind = {"correlation": CORRELATION, "fisher_z": FISHER_Z, None: _kind(diagonal)}[content]
    if kind == UNDECIDED and np.ptp(np.nan_to_num(diagonal)) > 0 and (np.nan_to_num(diagonal) > 1 + TOLERANCE).any():
        raise InputError(
            f"{where} has a diagonal that varies, as a covariance matrix has. "
            "Supply the series or correlations, or say what it holds with `content`: correlation or fisher_z."
        )

    np.fill_diagonal(values, np.nan)
    missing = np.isnan(values)
    absent = missing.all(axis=0)
    if (faults := missing & ~absent & ~absent[:, None] & ~np.eye(len(values), dtype=bool)).any():
        first, second = np.argwhere(faults)[0] + 1
        raise InputError(
            f"{where} has no value for regions {first} and {second}. "
            "Only a whole region may be missing: correct the value, or blank the region."
        )
    values[missing] = 0
    if kind == FISHER_Z:
        note(f"Fisher z of {name} was turned back into correlation in")
        return _from_fisher_z(where, values, is_stated=content is not None), kind
    if (largest := np.abs(values).max()) > (1 + TOLERANCE if kind == CORRELATION else MAX_FISHER_Z):
        raise InputError(
            f"{where} has the value {largest:g}, which is no correlation. "
            "If it holds Fisher z, set `content` to fisher_z; otherwise supply the series or correlations."
            if largest <= MAX_FISHER_Z
            else f"{where} has the value {largest:g}, which is neither a correlation nor Fisher z. {NOT_FISHER_Z}."
        )
    return _as_pearson(values) if kind == CORRELATION else values.astype(np.float32), kind


def decide(
    places: Sequence[str], arrays: list[np.ndarray], sites: Sequence[str], name: str, log: Log
) -> list[np.ndarray]:
    """Return ``UNDECIDED`` matrices as Pearson matrices if they must be Fisher z, or else raise an ``InputError``.

    Every site needs a value beyond 1, since sites may have used different tools.

    Parameters
    ----------
    places, arrays, sites
        Each scan's name in messages, its matrix and its site. The matrices are changed in place.
    name
        The atlas's name.
    log
        Receives a note.
    """
    beyond_one = {site for site, array in zip(sites, arrays, strict=True) if np.abs(array).max() > 1 + TOLERANCE}
    for where, site in zip(places, sites, strict=True):
        if site not in beyond_one:
            others = f" Other sites have values beyond 1, but {site} has none: if they differ, convert one kind."
            raise InputError(
                f"{where} is a matrix whose diagonal is neither 1 nor infinite, so it could hold correlations or "
                f"Fisher z. Say which with `content`: correlation or fisher_z.{others if beyond_one else ''}"
            )
    for where, array in zip(places, arrays, strict=True):
        array[:] = _from_fisher_z(where, array, is_stated=False)
    log.notes.append(f"The matrices of {name} have values beyond 1, so they were read as Fisher z.")
    return arrays
