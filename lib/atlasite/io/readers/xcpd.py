"""XCP-D: ``…_seg-<atlas>_stat-mean_timeseries.tsv`` and ``…_stat-pearsoncorrelation_relmat.tsv``."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from atlasite.data.intake.grid import Grid
from atlasite.data.intake.log import Log
from atlasite.errors import InputError
from atlasite.io.readers import bids, giga
from atlasite.io.readers.arrays import read_grid
from atlasite.io.readers.source import Source
from atlasite.io.readers.tables import read_table
from atlasite.io.readers.text import to_numbers

LAYOUT = "xcpd"
# The columns of _outliers.tsv, best first: `denoising` is the union of all the reasons to censor a frame.
FLAGS = ("denoising", "framewisedisplacement")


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


def _read_censored(path: Path) -> Grid:
    """Depending on its mode, XCP-D has already removed the flagged frames or has interpolated them."""
    grid, outliers = read_grid(path), _outliers_file(path)
    if outliers is None or len(grid.values) == (~(flagged := _flags(outliers))).sum():
        return grid
    if len(grid.values) != len(flagged):
        raise InputError(
            f"{path} has {len(grid.values)} time points, but {outliers.name} has {len(flagged)} frames, "
            f"{flagged.sum()} of them flagged. One of the two is truncated or from another run: restore it."
        )
    repair = "The frames flagged in _outliers.tsv were left out of"
    return replace(grid, values=grid.values[~flagged], rows=None, repairs=(*grid.repairs, repair))


def counted_once(scans: dict[str, Source], log: Log) -> dict[str, Source]:
    """Without the runs that XCP-D also wrote end to end, under a name that lacks their run and direction."""
    kept = {}
    for scan, source in scans.items():
        wholes = {re.sub(rf"_({entities})-[^_]+", "", scan) for entities in ("run", "dir", "run|dir")} - {scan}
        if wholes.isdisjoint(scans):
            kept[scan] = source
        else:
            log.tally(
                "XCP-D's concatenation was read in place of its runs (pattern='*_run-*' reads those), which are", scan
            )
    return kept


def recognise(path: Path) -> Source | None:
    entities = bids.parse(path)
    # A matrix from a fixed number of a run's volumes is not a further scan.
    if not entities or giga.is_giga(entities) or re.fullmatch(r"\d+volumes", entities.get("desc", "")):
        return None
    source = bids.source(LAYOUT, path, entities)
    return (
        replace(source, read=partial(_read_censored, path)) if source and entities["suffix"] == "timeseries" else source
    )
