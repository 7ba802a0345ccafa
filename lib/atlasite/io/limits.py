"""Size limits. Each is checked from a file's size or header, before the memory is taken."""

import math
from collections.abc import Sequence
from pathlib import Path

from atlasite.data.intake import series
from atlasite.errors import InputError

MIB, GIB = 2**20, 2**30

MAX_SCANS = 20_000
MAX_REGIONS = 2_000
MIN_TIME_POINTS = series.MIN_TIME_POINTS
MAX_TIME_POINTS = 20_000
MAX_FOLDER_ENTRIES = 2_000_000
MAX_TABLE_BYTES = 64 * MIB  # a phenotype or atlas table
MAX_TABLE_ROWS = 200_000  # that are not empty
MAX_TABLE_COLUMNS = 50_000
MAX_TABLE_CELLS = 10_000_000
MAX_WORKBOOK_CELLS = 2_000_000  # on all sheets; they take far longer to read than text
MAX_LINES = 2_000_000  # of any text file or sheet, empty ones too; a full Excel sheet has 1,048,576
MAX_LINE_LENGTH = 1_000_000  # characters in a line of a series or matrix
MAX_FILE_BYTES = 256 * MIB  # one scan, or a label volume
MAX_STACK_BYTES = 12 * GIB  # a file that holds every scan
MAX_COHORT_BYTES = 16 * GIB  # all signals in memory, as float32


def _readable(size: float) -> str:
    return f"{size / GIB:.4g} GiB" if size >= GIB else f"{size / MIB:.4g} MiB"


def check_bytes(path: Path, size: int, limit: int) -> None:
    """Refuse a file that takes more than ``limit`` bytes."""
    if size > limit:
        raise InputError(
            f"{path} takes {_readable(size)}, over the limit of {_readable(limit)}. "
            "Check that it is the right file, or remove from it what is not needed."
        )


def check_count(path: Path, count: int, limit: int, things: str) -> None:
    """Refuse a file that has more than ``limit`` of the ``things``, such as rows."""
    if count > limit:
        raise InputError(
            f"{path} is over the limit of {limit:,} {things}. "
            "Check that it is the right file, or remove from it what is not needed."
        )


def check_scans(source: Path, count: int) -> None:
    """Refuse a file or folder with too many scans."""
    if count > MAX_SCANS:
        raise InputError(
            f"{source} has {count:,} scans, over the limit of {MAX_SCANS:,}. Choose some with `pattern`, or split it."
        )


def check_regions(path: Path, count: int) -> None:
    """Refuse a file with too many regions."""
    if count > MAX_REGIONS:
        raise InputError(f"{path} has {count:,} regions, over the limit of {MAX_REGIONS:,}. Use a coarser atlas.")


def check_shape(path: Path, shape: Sequence[int]) -> None:
    """Refuse an array that is too large whichever of its axes is time."""
    if len(shape) > 1 and min(shape) > MAX_REGIONS:
        check_regions(path, min(shape))
    if max(shape, default=0) > MAX_TIME_POINTS:
        raise InputError(
            f"{path} has {max(shape):,} rows or columns, over the limits of {MAX_TIME_POINTS:,} time points and "
            f"{MAX_REGIONS:,} regions. Supply region averages, and split a longer recording into runs."
        )
    check_bytes(path, 8 * math.prod(shape), 2 * MAX_FILE_BYTES)


def check_memory(path: str, expected_bytes: int) -> None:
    """Refuse a cohort whose signals are projected to take too much memory."""
    if expected_bytes > MAX_COHORT_BYTES:
        raise InputError(
            f"Judging by {path}, the signals would take {_readable(expected_bytes)} of memory, over the limit of "
            f"{_readable(MAX_COHORT_BYTES)}. Read fewer `atlases`, or choose fewer scans with `pattern`."
        )
