"""From the scans of one atlas to its ``Signals``: which regions they have, what each holds, and which axis is time."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd

from atlasite.data.atlases import Atlas, builtin_atlas, builtin_names
from atlasite.data.intake import matrices
from atlasite.data.intake.alignment import Aligner, contradiction, is_numbered
from atlasite.data.intake.log import Log, examples
from atlasite.data.intake.raw import CODED, MATRICES, Content, RawArray, ScanInput, has_names, is_coded, is_count
from atlasite.data.intake.series import ASK_FOR_CONTENT, clean_series, region_axis, smoothness
from atlasite.data.scans import Signals
from atlasite.errors import InputError

# How much more neighbouring regions may correlate than neighbouring time points, before the axes look swapped.
WARNING_GAP, ERROR_GAP = 0.2, 0.6
# How many scans are checked for that.
SAMPLED_SCANS = 5


class _Reader:
    """Reads an atlas's scans. Where a scan does not show which axis is time, it follows the other scans."""

    def __init__(self, atlas: Atlas, content: Content | None, log: Log) -> None:
        self.aligner, self.content, self.log = Aligner(atlas), content, log
        self.name, self.size = atlas.name, len(atlas)
        self._transposed: set[bool] = set()
        self._smoothness_gaps: list[float] = []

    def _by_size(self, item: ScanInput, raw: RawArray, transposed: bool) -> bool:
        """Take the axis that has the atlas's size for the regions, but object if it is as smooth as time is."""
        if item.content is None and len(self._smoothness_gaps) < SAMPLED_SCANS:
            down, across = smoothness(raw.values)
            self._smoothness_gaps.append(down - across if transposed else across - down)
            warning = (
                f"{item.where} is {raw.size}, and {self.name} has {self.size} regions, but the values run "
                f"smoothly along the {self.size} {'rows' if transposed else 'columns'}, as along time."
            )
            if transposed and min(self._smoothness_gaps) > ERROR_GAP:
                raise InputError(f"{warning} {ASK_FOR_CONTENT} If the atlas has other regions, give it another name.")
            if len(self._smoothness_gaps) == 1 and self._smoothness_gaps[0] > WARNING_GAP:
                self.log.notes.append(f"Warning: {warning} They were taken for regions all the same. {ASK_FOR_CONTENT}")
        return transposed

    def _is_transposed(self, item: ScanInput, raw: RawArray) -> bool | None:
        """Return whether the rows are regions, or None if this scan alone does not show it."""
        if self.content is not None:
            return self.content == "region_by_time"
        if self.aligner.knows(raw.columns) or self.aligner.knows(raw.rows):
            return not self.aligner.knows(raw.columns)
        rows_fit, columns_fit = (length == self.size for length in raw.values.shape)
        if raw.rows is None and has_names(raw.columns) and not is_numbered(raw.columns or []):
            return False
        if rows_fit != columns_fit:
            return self._by_size(item, raw, rows_fit)
        if item.content is not None:
            return item.content == "region_by_time"
        return False if rows_fit and raw.columns is not None and raw.rows is None else None

    def _as_the_others(self, item: ScanInput, raw: RawArray) -> bool:
        rows, columns = (abs(length - self.size) for length in raw.values.shape)
        for transposed in self._transposed if len(self._transposed) == 1 else ():
            if rows == columns or transposed == (rows < columns):
                return transposed
        if rows == columns == 0:
            raise InputError(
                f"{item.where} has as many time points as regions, so either axis could be time. {ASK_FOR_CONTENT}"
            )
        raise InputError(
            f"{item.where} is {raw.size}, but {self.name} has {self.size} regions, which fits neither axis. "
            f"Give it a header of region labels, or describe its atlas in a table {self.name}.tsv, or rename the atlas."
        )

    def _read(self, item: ScanInput, last_try: bool) -> tuple[np.ndarray, str] | None:
        raw = self.aligner.with_header(item.read().without_nuisance(self.size))
        note = partial(self.log.note_scan, scan=item.scan)
        for remark in raw.notes:
            note(remark)
        declared = item.content if item.content in MATRICES else self.content
        if declared in MATRICES or matrices.is_symmetric(raw):
            if declared not in MATRICES and (declared or item.content):
                note(f"A matrix stands where a series of {self.name} was expected in")
            stated = declared if declared in MATRICES else None
            return matrices.read_matrix(item.where, raw, self.aligner, stated, note)
        transposed = self._as_the_others(item, raw) if last_try else self._is_transposed(item, raw)
        if transposed is None:
            return None
        self._transposed.add(transposed)
        if transposed and "region_by_time" not in (self.content, item.content):
            note(f"The series of {self.name} were read as regions × time in")
        values, labels = (raw.values.T, raw.rows) if transposed else (raw.values, raw.columns)
        return clean_series(item.where, self.aligner.align(item.where, values, labels, note), self.name, note), "series"

    def read(self, items: Sequence[ScanInput]) -> Iterator[tuple[ScanInput, np.ndarray, str]]:
        """Yield each scan's array, and "series" or its kind of matrix. Scans of unclear orientation come last."""
        queue = [(item, False) for item in items]
        for item, last_try in queue:
            if result := self._read(item, last_try):
                yield item, *result
            else:
                queue.append((item, True))


def read_signals(
    atlas: Atlas,
    items: Sequence[ScanInput],
    sites: Sequence[str],
    content: Content | None,
    log: Log,
    check_size: Callable[[str, int], None] = lambda where, size: None,
) -> Signals:
    """Read and check every scan under one atlas.

    Parameters
    ----------
    atlas
        The regions that the scans should have.
    items, sites
        The scans, and the site of each.
    content
        What the user says that they hold.
    log
        Receives notes.
    check_size
        Is called after each scan, with its name and the bytes that all the scans are projected to take.
    """
    if not atlas.located:
        log.notes.append(
            f"The centroids of {atlas.name} are unknown, so it cannot be drawn, merged or fused by distance. "
            f"Give them in a table {atlas.name}.tsv (name, x, y, z) in the cohort's folder."
        )
    reader, taken = _Reader(atlas, content, log), 0
    found: dict[ScanInput, np.ndarray] = {}
    kinds: dict[str, str] = {}
    for item, array, kind in reader.read(items):
        found[item] = array
        kinds.setdefault(kind, item.where)
        if len(kinds) > 1:
            (one, where), (other, elsewhere) = kinds.items()
            raise InputError(
                f"{where} holds a {one}, but {elsewhere} a {other}. Supply the same for every scan; "
                "if they are the same, say what with `content`."
            )
        taken += array.nbytes
        check_size(item.where, taken * len(items) // len(found))
    if never := atlas.regions[~reader.aligner.seen].tolist():
        raise InputError(
            f"No scan of {atlas.name}, such as {items[0].where}, has the regions {examples(never)}. "
            f"Add them, or describe the regions that the scans have in a table {atlas.name}.tsv."
        )
    arrays, header = [found[item] for item in items], reader.aligner.header
    if matrices.UNDECIDED in kinds:
        arrays = matrices.decide([item.where for item in items], arrays, sites, atlas.name, log)
    return Signals(atlas, arrays, "series" in kinds, header=() if is_numbered(list(header)) else header)


def atlas_from_headers(name: str, items: Sequence[ScanInput], content: Content | None) -> Atlas:
    """Return an atlas of the first scan's regions or, if headers give label codes, of every scan's codes."""
    raw = items[0].read().without_nuisance()
    axis = region_axis(name, items, raw, content)
    size, labels = raw.values.shape[axis], (raw.rows, raw.columns)[axis]
    if axis and is_coded(labels):
        codes = {label for item in items for label in item.read().columns or () if CODED.match(label)}
        if len(codes) > size:
            size, labels = len(codes), sorted(codes, key=lambda label: int(CODED.sub("", label)))
    table = pd.DataFrame({"name": [f"region {number + 1}" for number in range(size)]})
    if labels is not None and not is_count(labels):
        table["name"] = labels
        if len(set(labels)) == size:
            table["label"] = labels
    if raw.centroids is not None:
        table[["x", "y", "z"]] = raw.centroids
    return Atlas.from_table(name, table)


def find_atlas(name: str, items: Sequence[ScanInput], content: Content | None, log: Log, variant: str = "") -> Atlas:
    """Return the atlas of scans that come without a description of it.

    That is the built-in table of this ``name`` and ``variant``. If there is none, or the first header contradicts it,
    the regions are taken from the headers.
    """
    if name in builtin_names():
        atlas, raw = builtin_atlas(name, variant), items[0].read().without_nuisance()
        labels = next((one for one in (raw.columns, raw.rows) if one and len(one) == len(atlas)), None)
        if labels is None or Aligner(atlas).knows(labels) or not (reason := contradiction(atlas, labels)):
            return atlas
        log.notes.append(f"The regions keep the header's names, and not those of the built-in {name}: {reason}.")
    return atlas_from_headers(name, items, content)
