"""The last step in making a cohort: excluding scans without enough signal, and giving each scan its person."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import NamedTuple, get_args

import numpy as np
import pandas as pd

from atlasite.data import connectivity
from atlasite.data.intake.duplicates import duplicate_rows
from atlasite.data.intake.lengths import with_frames
from atlasite.data.intake.log import Log, Precaution, exclusion_table
from atlasite.data.intake.people import ScanInfo, find_persons
from atlasite.data.intake.raw import Content, ScanInput
from atlasite.data.scans import Scans, Signals
from atlasite.errors import InputError, suggest


class CohortParts(NamedTuple):
    """The fields of a ``Cohort``."""

    scans: Scans
    labels: np.ndarray
    confounds: pd.DataFrame
    excluded: pd.DataFrame
    notes: tuple[str, ...]
    precautions: tuple[Precaution, ...]


def check_settings(content: object, max_constant: object) -> None:
    """Raise an ``InputError`` unless these two arguments of ``load_cohort`` are valid."""
    if content is not None and content not in get_args(Content):
        raise InputError(f"There is no content {content!r}. {suggest(str(content), get_args(Content))}")
    if not isinstance(max_constant, Real) or not 0 <= float(max_constant) <= 1:
        raise InputError(f"max_constant is {max_constant!r}. Give a share of the regions, from 0 to 1.")


def require_scans(left: Sequence[object], origin: object, log: Log) -> None:
    """Raise an ``InputError``, with the last reasons for exclusion, if no scan is ``left``."""
    if not left:
        last = "; ".join(f"{one.id} {one.reason}" for one in log.excluded[-3:])
        raise InputError(
            f"Every scan in {origin} was excluded: {last}. Correct that, or choose other `atlases` or columns."
        )


def count_constant(array: np.ndarray, is_series: bool) -> int:
    """Return the number of regions that never vary; in a matrix, of those that correlate 0 with every other."""
    constant = connectivity.constant_regions(array) if is_series else np.count_nonzero(array, axis=0) <= 1
    return int(constant.sum())


def _check_lengths(row: int, signals: Mapping[str, Signals], items: Mapping[str, Sequence[ScanInput]]) -> None:
    """Refuse a scan whose length differs between atlases, which is the only sign of a file cut at a line's end."""
    lengths = {len(one.arrays[row]): items[name][row].where for name, one in signals.items() if one.is_series}
    if len(lengths) > 1:
        short, long = min(lengths), max(lengths)
        raise InputError(
            f"{lengths[short]} has {short} time points, but {lengths[long]} has {long} of the same scan. "
            "It may be truncated: download or write it again."
        )


def _has_enough_signal(row: int, scan: str, signals: Mapping[str, Signals], limit: float, log: Log) -> bool:
    counts = {name: count_constant(one.arrays[row], one.is_series) for name, one in signals.items()}
    share, worst = max((count / len(signals[name].atlas), name) for name, count in counts.items())
    if share > limit:
        regions = f"{counts[worst]} of {len(signals[worst].atlas)} regions of {worst}"
        log.exclude(scan, f"is constant in {regions}, more than max_constant={limit:g} allows", "no_signal")
        return False
    for name in filter(counts.__getitem__, counts):
        log.note_scan(f"Constant regions of {name}, whose correlations are 0, occur in", scan)
    return True


def assemble(
    origin: object,
    infos: Mapping[str, ScanInfo],
    signals: Mapping[str, Signals],
    items: Mapping[str, Sequence[ScanInput]],
    max_constant: float,
    log: Log,
) -> CohortParts:
    """Return the parts of a cohort.

    Parameters
    ----------
    origin
        Where the scans came from, for messages.
    infos
        What is known of each scan, by id.
    signals, items
        For each atlas, the checked signals and the inputs that they were read from, in the order of ``infos``.
    max_constant
        A scan is excluded if more than this share of an atlas's regions are constant.
    log
        The notes and exclusions so far. More are added.
    """
    for row in range(len(infos)):
        _check_lengths(row, signals, items)
    kept = {row: scan for row, scan in enumerate(infos) if _has_enough_signal(row, scan, signals, max_constant, log)}
    require_scans(ids := list(kept.values()), origin, log)
    signals = {name: one.take(np.array(list(kept))) for name, one in signals.items()}
    entries = [infos[scan] for scan in ids]
    sites, labels = [entry.site for entry in entries], np.array([entry.label for entry in entries], str)
    scans = Scans(ids, ids, sites, signals)
    duplicates = duplicate_rows(scans)
    for rows in duplicates:
        names = " and ".join(f"{ids[row]} ({labels[row]})" if labels[row] else ids[row] for row in rows)
        log.notes.append(f"{names} are duplicates of one recording. They count as one person, never split.")
    excluded = exclusion_table(sorted(set(log.excluded)))
    persons = find_persons(scans, labels, entries, duplicates, log)
    table = pd.DataFrame([entry.confounds for entry in entries], index=range(len(ids))).dropna(axis=1, how="all")
    confounds = with_frames(table, scans)
    scans = Scans(ids, persons, sites, signals)
    return CohortParts(scans, labels, confounds, excluded, log.sentences(), tuple(dict.fromkeys(log.precautions)))
