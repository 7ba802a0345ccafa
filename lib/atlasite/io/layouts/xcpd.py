"""XCP-D: ``…_seg-<atlas>_stat-mean_timeseries.tsv`` and ``…_stat-pearsoncorrelation_relmat.tsv``."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from atlasite.data.intake.log import Log
from atlasite.data.intake.raw import RawArray
from atlasite.errors import InputError
from atlasite.io.layout import Folder, Layout, ScanFile, ScansByAtlas
from atlasite.io.layouts.giga import is_giga
from atlasite.io.paths import bids
from atlasite.io.readers.arrays import read_array
from atlasite.io.readers.tables import read_table
from atlasite.io.readers.text import to_numbers

# The columns of _outliers.tsv, best first: `denoising` is the union of all the reasons to censor a frame.
FLAGS = ("denoising", "framewisedisplacement")


class XCPD(Layout):
    """Series and Pearson matrices, as text or parcellated CIFTI."""

    table_height = 2

    def recognise(self, path: Path) -> ScanFile | None:
        entities = bids.parse(path)
        # A matrix made from a fixed number of a run's volumes is not another scan.
        if not entities or is_giga(entities) or re.fullmatch(r"\d+volumes", entities.get("desc", "")):
            return None
        scan = bids.scan_file(self, path, entities)
        if scan and entities["suffix"] == "timeseries":
            return replace(scan, read=partial(_read_censored, path))
        return scan

    def review(self, chosen: ScansByAtlas, folder: Folder, log: Log) -> ScansByAtlas:
        """Leave out the runs that XCP-D also concatenated, so that no frame is read twice."""
        return {atlas: _without_concatenated_runs(scans, log) for atlas, scans in chosen.items()}


def _outliers_file(path: Path) -> Path | None:
    entities = bids.parse(path)
    candidates = sorted(path.parent.glob(f"sub-{entities['sub']}_*outliers.tsv"), key=lambda one: len(one.name))
    return next((one for one in candidates if bids.scan_id(bids.parse(one)) == bids.scan_id(entities)), None)


def _flags(path: Path) -> np.ndarray:
    table = read_table(path, FLAGS)
    column = table.first(FLAGS)
    flags = to_numbers(table.cells(column)) if column else np.array([np.nan])
    if not np.isin(flags, (0, 1)).all():
        raise InputError(
            f"{path} needs 0 or 1 for each frame under {column or 'framewise_displacement'}. Restore XCP-D's file."
        )
    return flags == 1


def _read_censored(path: Path) -> RawArray:
    """Read a series without its flagged frames. XCP-D has either removed them already or interpolated them."""
    raw, outliers = read_array(path), _outliers_file(path)
    if outliers is None or len(raw.values) == (~(flagged := _flags(outliers))).sum():
        return raw
    if len(raw.values) != len(flagged):
        raise InputError(
            f"{path} has {len(raw.values)} time points, but {outliers.name} has {len(flagged)} frames, "
            f"{flagged.sum()} of them flagged. One of the two is truncated or from another run: restore it."
        )
    remark = "The frames flagged in _outliers.tsv were left out of"
    return replace(raw, values=raw.values[~flagged], rows=None, notes=(*raw.notes, remark))


def _without_concatenated_runs(scans: dict[str, ScanFile], log: Log) -> dict[str, ScanFile]:
    """Drop the runs that are also there concatenated, under the same name without their run and direction."""
    kept = {}
    for name, scan in scans.items():
        wholes = {re.sub(rf"_({entities})-[^_]+", "", name) for entities in ("run", "dir", "run|dir")} - {name}
        if wholes.isdisjoint(scans):
            kept[name] = scan
        else:
            log.note_scan(
                "XCP-D's concatenation was read in place of its runs (pattern='*_run-*' reads those), which are", name
            )
    return kept
