"""The arguments of ``Cohort.from_arrays``, put through the same checks as files."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from atlasite.data.atlases import builtin_names, canonical_name
from atlasite.data.intake import matrices, values
from atlasite.data.intake.assembly import CohortParts, assemble, check_settings, require_scans
from atlasite.data.intake.ids import bids_subject_of
from atlasite.data.intake.log import Log, examples
from atlasite.data.intake.people import ONE_SITE, ScanInfo
from atlasite.data.intake.raw import Content, RawArray, ScanInput, as_matrix, has_names
from atlasite.data.intake.signals import find_atlas, read_signals
from atlasite.errors import InputError

CONFOUNDS = ("age", "sex", "motion")


def _by_atlas(signals: Any) -> dict[str, list[Any]]:
    if not isinstance(signals, Mapping) or not signals or not all(isinstance(name, str) and name for name in signals):
        raise InputError("Give the signals by the name of their atlas, such as {'aal116': series}.")
    if len(set(map(canonical_name, signals))) < len(signals):
        raise InputError(f"Two of {', '.join(signals)} name the same atlas. Give each once.")
    for name, arrays in signals.items():
        if not np.iterable(arrays) or isinstance(arrays, str | Mapping) or getattr(arrays, "ndim", 1) == 2:
            raise InputError(
                f"{name} needs an array per scan, each (time, regions) or (regions, regions), in a list or stacked on "
                f"a first axis, but is {getattr(arrays, 'shape', type(arrays).__name__)}."
            )
    found = {canonical_name(name): list(arrays) for name, arrays in signals.items()}
    if len(set(map(len, found.values()))) > 1 or not all(found.values()):
        counts = ", ".join(f"{name} has {len(arrays)} scans" for name, arrays in found.items())
        raise InputError(f"{counts}. Give every atlas the same scans, in the same order.")
    return found


def _texts(name: str, given: Any, count: int) -> list[str]:
    cells = np.asarray(given, dtype=object)
    if cells.shape != (count,):
        raise InputError(f"`{name}` needs one entry for each of {count} scans, but has shape {cells.shape}.")
    texts = ["" if pd.isna(cell) else " ".join(str(cell).split()) for cell in cells]
    return ["" if values.is_missing(text) else text for text in texts]


def _confounds(given: Any, count: int, log: Log) -> dict[str, Any]:
    if not isinstance(given, pd.DataFrame | Mapping):
        raise InputError("`confounds` needs named columns. Pass a DataFrame or a dict.")
    columns: dict[str, Any] = {}
    for column in given:
        if (name := str(column).lower()) in values.NO_CONFOUNDS:
            raise InputError(f"{column!r} cannot be a confound. Pass it as `{name}s`.")
        texts = _texts(f"confounds[{column!r}]", given[column], count)
        if name not in CONFOUNDS:
            parsed = pd.to_numeric(pd.Series(texts), errors="coerce").to_numpy(float, na_value=np.nan)
            columns[str(column)] = values.named_confound(str(column), texts, parsed, log.notes).tolist()
            continue
        if name == "sex":
            columns[name] = [values.SEX_CODES.get(text.casefold()) for text in texts]
        else:
            numbers = pd.to_numeric(pd.Series(list(given[column]), dtype=object), errors="coerce")
            columns[name] = values.measured(numbers.to_numpy(float, na_value=np.nan))
        values.note_unread(name, str(column), texts, pd.isna(columns[name]).tolist(), log.notes)
    return {name: columns[name] for name in CONFOUNDS if name in columns} | columns


def _infos(columns: Mapping[str, Any], confounds: Any, count: int, log: Log) -> dict[str, tuple[int, ScanInfo]]:
    """Return the position and description of each scan that has a label and a site, by id, in the order given."""
    given = {name: _texts(name, cells, count) for name, cells in columns.items() if cells is not None}
    ids = given.get("ids") or [f"scan{row:0{len(str(count - 1))}d}" for row in range(count)]
    if faulty := [scan or "(missing)" for scan, times in Counter(ids).items() if times > 1 or not scan]:
        raise InputError(f"`ids` repeat or are missing: {examples(faulty)}. Give each scan its own, and `persons` too.")
    labels, sites, persons = (
        values.one_spelling(given.get(name, [default] * count), name, log.notes)
        for name, default in (("labels", ""), ("sites", ONE_SITE), ("persons", ""))
    )
    labels = values.known_labels(labels, "labels", log.notes)
    known = {} if confounds is None else _confounds(confounds, count, log)
    infos = {}
    for row, scan in enumerate(ids):
        if labels[row] and sites[row]:
            traits = {name: cells[row] for name, cells in known.items()}
            infos[scan] = row, ScanInfo(bids_subject_of(scan), labels[row], sites[row], persons[row], traits)
        else:
            log.exclude(scan, f"has no {'site' if labels[row] else 'label'}", "no_label")
    return infos


def _raw_array(where: str, array: Any) -> RawArray:
    try:
        numbers = np.ma.filled(array.astype(float), np.nan) if np.ma.isMaskedArray(array) else np.asarray(array)
    except ValueError:
        raise InputError(f"{where} has rows of different lengths. Supply time × regions.") from None
    raw = RawArray(as_matrix(where, numbers))
    if not isinstance(array, pd.DataFrame):
        return raw
    rows, columns = ([str(label) for label in axis] for axis in array.axes)
    return replace(raw, columns=columns, rows=rows if has_names(rows) or set(rows) == set(columns) else None)


def _item(name: str, row: int, scan: str, array: Any) -> ScanInput:
    """Wrap one array. A series is taken as time × regions, unless only its rows have a built-in atlas's size."""
    where = f"{name}[{row}] ({scan})"
    raw = _raw_array(where, array)
    is_open = name in builtin_names() and len(set(raw.values.shape)) > 1
    content: Content | None = None if is_open or matrices.is_symmetric(raw) else "time_by_region"
    return ScanInput(where, scan, partial(_raw_array, where, array), content)


def check_arrays(
    signals: Any, columns: Mapping[str, Any], confounds: Any, content: Content | None, max_constant: float
) -> CohortParts:
    """Return the parts of a cohort. ``columns`` has the labels, ids, sites and persons of ``Cohort.from_arrays``."""
    check_settings(content, max_constant)
    arrays, log = _by_atlas(signals), Log()
    infos = _infos(columns, confounds, len(next(iter(arrays.values()))), log)
    require_scans(list(infos), "the arrays", log)
    items = {name: [_item(name, row, scan, arrays[name][row]) for scan, (row, _) in infos.items()] for name in arrays}
    entries = {scan: entry for scan, (_, entry) in infos.items()}
    sites = [entry.site for entry in entries.values()]
    checked = {
        name: read_signals(find_atlas(name, some, content, log), some, sites, content, log)
        for name, some in items.items()
    }
    return assemble("the arrays", entries, checked, items, max_constant, log)
