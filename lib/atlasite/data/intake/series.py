"""Time series: which axis is time, and which time points hold no measurement."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from atlasite.data.intake import matrices
from atlasite.data.intake.raw import MATRICES, Content, RawArray, ScanInput, has_names
from atlasite.errors import InputError

MIN_TIME_POINTS = 10
# Beyond this, sums of squares overflow float32.
MAX_MAGNITUDE = 1e15
# A time point counts as blanked only if this many regions share its value. Fewer could do so by chance.
MIN_TO_BE_FILLED = {"zeros": 3, "other": 6}
# Where two runs were stacked, the signals jump by this many times their usual change between frames, and then stay at
# levels that differ by that many standard deviations.
JUMP, STEP = 2.5, 2.5
ASK_FOR_CONTENT = "Say which with `content`: time_by_region or region_by_time."


def region_axis(name: str, items: Sequence[ScanInput], raw: RawArray, content: Content | None) -> int:
    """Return which axis has the regions, for an atlas whose size is unknown.

    Parameters
    ----------
    name
        The atlas's name, which may end in its size.
    items
        All its scans. If their lengths differ, the axis that does not vary has the regions.
    raw
        The first scan's numbers.
    content
        What the user says that the files hold.
    """
    first, shape = items[0], raw.values.shape
    if content in MATRICES or matrices.is_symmetric(raw):
        return 1
    if content is not None:
        return int(content == "time_by_region")
    if has_names(raw.rows) != has_names(raw.columns):
        return int(has_names(raw.columns))
    if first.content is not None:
        return int(first.content != "region_by_time")
    if raw.columns is not None and raw.rows is None:
        return 1
    for other in items[1:]:
        if len(kept := np.flatnonzero(np.equal(other.read().without_nuisance().values.shape, shape))) == 1:
            return int(kept[0])
    size = re.search(r"\d{1,4}$", name)
    if size and shape.count(int(size[0])) == 1:
        return shape.index(int(size[0]))
    stacked = " If each row is a scan, supply one file per scan instead." if len(items) == 1 else ""
    raise InputError(f"{first.where} is {raw.size}, and either axis could be time. {ASK_FOR_CONTENT}{stacked}")


def smoothness(values: np.ndarray) -> tuple[float, float]:
    """Return the correlation of neighbouring rows, and of neighbouring columns, after centring both."""
    values = np.nan_to_num(values).clip(-MAX_MAGNITUDE, MAX_MAGNITUDE)
    values = values[np.ptp(values, axis=1) > 0][:, np.ptp(values, axis=0) > 0]
    if not values.size:
        return 0.0, 0.0
    values = values - values.mean(axis=0)
    values -= values.mean(axis=1, keepdims=True)
    power = float((values**2).sum()) or 1.0
    return float((values[1:] * values[:-1]).sum()) / power, float((values[:, 1:] * values[:, :-1]).sum()) / power


def _filled_frames(values: np.ndarray) -> np.ndarray:
    """Return a mask of the time points at which every varying region has one value, as where scrubbing wrote zeros."""
    varying = values[:, np.ptp(values, axis=0) > 0]
    if varying.shape[1] < MIN_TO_BE_FILLED["zeros"]:
        return np.zeros(len(values), bool)
    uniform = np.ptp(varying, axis=1) == 0
    any_value = varying.shape[1] >= MIN_TO_BE_FILLED["other"] and not uniform.all()
    return uniform if any_value else uniform & (varying[:, 0] == 0)


def _centred_runs(values: np.ndarray, starts: Sequence[int]) -> np.ndarray:
    return np.concatenate([run - run.mean(axis=0) for run in np.split(values, starts)])


def _run_starts(values: np.ndarray) -> list[int]:
    """Return the frames at which most regions step to a new baseline, as where a second run was appended.

    A spike is no step, since the signals return. Nor is a drift, which gets to its new level gradually.
    """
    values = values[:, np.ptp(values, axis=0) > 0]
    if values.shape[1] < MIN_TO_BE_FILLED["zeros"]:
        return []
    changes = np.diff(values, axis=0, prepend=values[:1])
    jumps = (np.abs(changes) / np.abs(changes).mean(axis=0)).mean(axis=1)
    starts = [0, len(values)]
    for frame in np.argsort(-jumps)[: np.sum(jumps > JUMP * np.median(jumps))].tolist():
        if all(abs(frame - start) >= MIN_TIME_POINTS for start in starts):
            starts.append(frame)
    if not (starts := sorted(starts[2:])):
        return []
    steps = np.diff([run.mean(axis=0) for run in np.split(values, starts)], axis=0)
    is_large = np.abs(steps) > STEP * _centred_runs(values, starts).std(axis=0)
    is_sudden = changes[starts] * np.sign(steps) > np.abs(steps) / 2
    return [start for start, share in zip(starts, (is_large & is_sudden).mean(axis=1), strict=True) if share > 0.5]


def clean_series(where: str, values: np.ndarray, name: str, note: Callable[[str], None]) -> np.ndarray:
    """Return the series centred and in float32, without its missing or blanked time points.

    Only whole regions and whole time points may be missing. A missing region becomes constant. Stacked runs
    with different baselines are centred one by one.

    Parameters
    ----------
    where, name
        The scan's and the atlas's names in messages.
    values
        (time, regions).
    note
        Is called with the opening of a note for each repair.
    """
    if not np.abs(values).max(initial=0) <= MAX_MAGNITUDE:
        missing = np.isnan(values)
        if missing.all():
            return np.zeros(values.shape, np.float32)
        regions, frames = missing.all(axis=0), missing.all(axis=1)
        faults = ~(np.abs(values) <= MAX_MAGNITUDE) & ~regions & ~frames[:, None]
        if faults.any():
            frame, region = np.argwhere(faults)[0]
            raise InputError(
                f"{where} has {values[frame, region]:g} at time point {frame + 1} of region {region + 1}. "
                "Only a whole region or a whole time point may be missing: correct the value, or blank either."
            )
        if frames.any():
            note(f"Time points that are missing in every region of {name} were left out of")
        values = np.where(regions, 0, values)[~frames]
    if (filled := _filled_frames(values)).any():
        note(f"Time points with zero or one value in every region of {name}, as scrubbing leaves, were left out of")
        values = values[~filled]
    if len(values) < MIN_TIME_POINTS:
        raise InputError(
            f"{where} has {len(values)} usable time points; a scan needs {MIN_TIME_POINTS}. "
            "If it is truncated, or is meant to be a square matrix, download or write it again; otherwise remove it."
        )
    if starts := _run_starts(values):
        note(f"The signals of {name} step to a new baseline, as in stacked runs, so each run was centred by itself in")
    centred = np.where(np.ptp(values, axis=0) == 0, 0, _centred_runs(values, starts))
    return np.ascontiguousarray(centred, np.float32)
