"""DPABI: ``ROISignals_<id>``, ``ROICorrelation_<id>`` and ``ROICorrelation_FisherZ_<id>``, as ``.mat`` or ``.txt``."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from atlasite.data.intake.ids import subject_of
from atlasite.data.intake.raw import Content, RawArray
from atlasite.io.layout import UNNAMED, Folder, Layout, ScanFile
from atlasite.io.readers.arrays import read_array

CONTENTS: dict[str, Content] = {
    "ROISignals": "time_by_region",
    "ROICorrelation_FisherZ": "fisher_z",
    "ROICorrelation": "correlation",
}
# The columns of these atlases in the series that DPARSF and REST-meta-MDD extract by default, and that file's widths.
STACKED = {"aal116": slice(0, 116), "cc200": slice(228, 428)}
STACKED_WIDTHS = (1568, 1569, 1833, 2233)
NAME = re.compile(rf"({'|'.join(CONTENTS)})_(.+)\.(?:mat|txt)")


class DPABI(Layout):
    """Series and matrices, which may hold several atlases side by side."""

    names_atlas = False
    writes_copies = True

    def recognise(self, path: Path) -> ScanFile | None:
        if not (match := NAME.fullmatch(path.name)):
            return None
        kind, name = match.groups()
        return ScanFile(
            self, path, path.parent, name, subject_of(name), UNNAMED, partial(read_array, path), CONTENTS[kind]
        )

    def find(self, files: Sequence[Path], folder: Folder) -> list[ScanFile]:
        """Where each file holds several atlases, cut out those that the user asked for or that name the folder."""
        scans = super().find(files, folder)
        if len({scan.atlas for scan in scans}) != 1:
            return scans
        names = [name for name in folder.request.atlas_names or [scans[0].atlas] if name in STACKED]
        if not names or scans[0].read().values.shape[1] not in STACKED_WIDTHS:
            return scans
        return [replace(scan, atlas=name, read=partial(_part, scan, name)) for name in names for scan in scans]


def _part(scan: ScanFile, atlas: str) -> RawArray:
    """Return one atlas's columns from a file that holds several."""
    raw, columns = scan.read(), STACKED[atlas]
    if raw.values.shape[1] not in STACKED_WIDTHS:
        return raw
    values = raw.values[:, columns] if scan.content == "time_by_region" else raw.values[columns, columns]
    return RawArray(
        values, notes=(f"{atlas} is columns {columns.start + 1} to {columns.stop} of DPABI's stacked atlases in",)
    )
