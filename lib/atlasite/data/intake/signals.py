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
from atlasite.data.intake.series import WHICH_WAY, clean_series, region_axis, smoothness
from atlasite.data.scans import Signals
from atlasite.errors import InputError

# By how much the supposed regions may follow each other more closely than the supposed time points do.
DOUBTFUL, IMPLAUSIBLE = 0.2, 0.6
# The scans that are asked whether they are smooth along time.
SAMPLED_SCANS = 5


class _Reader:
    """Reads an atlas's scans, and remembers which way round those were that showed it."""

    def __init__(self, atlas: Atlas, content: Content | None, log: Log) -> None:
        self.aligner, self.content, self.log = Aligner(atlas), content, log
        self.name, self.size = atlas.name, len(atlas)
        self._transposed: set[bool] = set()
        self._doubts: list[float] = []

    def _by_size(self, item: ScanInput, raw: RawArray, transposed: bool) -> bool:
        """One axis has the atlas's size. That may be chance, if the values run smoothly along it as along time."""
        if item.content is None and len(self._doubts) < SAMPLED_SCANS:
            down, across = smoothness(raw.values)
            self._doubts.append(down - across if transposed else across - down)
            doubt = (
                f"{item.where} is {raw.size}, and {self.name} has {self.size} regions, but the values run "
                f"smoothly along the {self.size} {'rows' if transposed else 'columns'}, as along time."
            )
            if transposed and min(self._doubts) > IMPLAUSIBLE:
                raise InputError(f"{doubt} {WHICH_WAY} If the atlas has other regions, give it another name.")
            if len(self._doubts) == 1 and self._doubts[0] > DOUBTFUL:
                self.log.notes.append(f"Warning: {doubt} They were taken for regions all the same. {WHICH_WAY}")
        return transposed

    def _is_transposed(self, item: ScanInput, raw: RawArray) -> bool | None:
        """None where the scan itself does not show it."""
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
                f"{item.where} has as many time points as regions, so either axis could be time. {WHICH_WAY}"
            )
        raise InputError(
            f"{item.where} is {raw.size}, but {self.name} has {self.size} regions, which fits neither axis. "
            f"Give it a header of region labels, or describe its atlas in a table {self.name}.tsv, or rename the atlas."
        )

    def _read(self, item: ScanInput, last_try: bool) -> tuple[np.ndarray, str] | None:
        raw, note = self.aligner.with_header(item.read()), partial(self.log.note_scan, scan=item.scan)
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
        """Each scan's array, and whether it is a series or which kind of matrix. Undecided scans come last."""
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
    """``sites`` has each item's. ``check_size`` is told, after each scan, how many bytes all of them will take."""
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
    """The first scan's regions; or, where headers give label codes, every code that some scan has."""
    raw = items[0].read()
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
    """The built-in table of that name, unless the first header shows other regions."""
    if name in builtin_names():
        atlas, raw = builtin_atlas(name, variant), items[0].read()
        labels = next((one for one in (raw.columns, raw.rows) if one and len(one) == len(atlas)), None)
        if labels is None or Aligner(atlas).knows(labels) or not (reason := contradiction(atlas, labels)):
            return atlas
        log.notes.append(f"The regions keep the header's names, and not those of the built-in {name}: {reason}.")
    return atlas_from_headers(name, items, content)
