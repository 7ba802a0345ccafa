"""Series and matrices as text, with or without labels for their columns and rows."""

import csv
import io
import re
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

import numpy as np
import pandas as pd

from atlasite.data.intake.raw import RawArray, is_coded, is_count, refuse_flattened
from atlasite.data.intake.values import is_missing
from atlasite.errors import InputError
from atlasite.io import limits
from atlasite.io.readers.tables import heading
from atlasite.io.readers.text import is_number, parsing, read_text, tidy, to_numbers

# Headings of a first column that labels or counts the rows; then of columns that are never regions.
INDEX = re.compile(r"|node|unnamed0|index|times?|timesec|t|tr|volume|roi|region|name")
BOOKKEEPING = re.compile(
    r"file(name)?|sub-?brick|time[ _]?(point|\(?s(ec)?\)?)?|frame|(subject|participant|scan)(_id)?|session|run",
    re.IGNORECASE,
)
FRACTION = re.compile(r"\d[.,]\d")

Line = tuple[int, str]


def _middle(lines: list[Line]) -> list[str]:
    """Return a few lines from the middle of the file, which are data whatever is above and below them."""
    return [line for _, line in lines[len(lines) // 2 :][:3]]


def _delimiter(lines: list[Line]) -> str | None:
    """Return the character between cells, or None for runs of spaces."""
    sample = _middle(lines)
    for delimiter in "\t;|":
        if all(delimiter in line for line in sample):
            return delimiter
    commas = all("," in line for line in sample)
    return "," if commas and not any(re.search(r"\d,\d+ +[-+\d]+,\d", line) for line in sample) else None


def _cells(line: str, delimiter: str | None) -> list[str]:
    if '"' not in line:
        return list(map(tidy, line.split(delimiter)))
    reader = csv.reader([line if delimiter else tidy(line)], delimiter=delimiter or " ", skipinitialspace=True)
    return list(map(tidy, next(reader)))


def _width(lines: list[Line], delimiter: str | None) -> int:
    """Return the usual number of cells in a line of data."""
    return Counter(len(_cells(line, delimiter)) for line in _middle(lines)).most_common(1)[0][0]


def _is_word(cell: str) -> bool:
    return not is_missing(cell) and not is_number(cell)


def _is_header(first: list[str], second: list[str]) -> bool:
    """Return whether the first line is a header.

    It is one if it is a comment, has words, or has distinct whole numbers that count or stand above fractions.
    """
    if first[0].startswith("#") and not any(map(FRACTION.search, first)):
        return True
    rest = [cell for cell in first[1:] if not is_missing(cell)]
    if sum(map(_is_word, rest)) * 2 > len(rest):
        return True
    numbers = rest if not first[0].isdigit() else [first[0], *rest]
    if len(numbers) < 2 or not all(map(str.isdigit, numbers)) or len(set(numbers)) < len(numbers):
        return False
    if is_number(first[0]) and not first[0].isdigit():
        return False
    return is_count(numbers) or any(map(FRACTION.search, second[1:]))


def _header(line: str, delimiter: str | None) -> list[str]:
    return [cell.lstrip("# ") for cell in _cells(line.lstrip("# "), delimiter)]


def _is_title(line: str, delimiter: str | None, width: int) -> bool:
    """Return whether a line has words, but too few cells to be the header."""
    cells = list(filter(None, _cells(line, delimiter)))
    if not cells or not _is_word(cells[0]) or (len(cells) > 1 and is_number(cells[-1]) and line[0] != "#"):
        return False
    return len(cells) <= width // 2 or (delimiter is None and len(_header(line, None)) < width - 1)


def _frame(path: Path, lines: list[Line], delimiter: str | None, width: int) -> pd.DataFrame:
    """Parse the lines into columns. Their widths are checked first, since pandas silently pads a short line."""
    for number, line in lines:
        if len(line.split(delimiter)) != width:
            row = _cells(line, delimiter)
            if len(row) < width or any(row[width:]):
                raise InputError(
                    f"{path}, line {number}: {len(row)} values where {width} were expected. "
                    "It may be truncated: download or write it again, with only numbers below the header."
                )
    text = io.StringIO("\n".join(line for _, line in lines))
    options = {"header": None, "skipinitialspace": True, "keep_default_na": False, "low_memory": False}
    return pd.read_csv(text, sep=delimiter or r"\s+", usecols=range(width), na_values=["n/a", "nan", "NaN"], **options)


def _numbers(path: Path, frame: pd.DataFrame, lines: list[Line]) -> np.ndarray:
    if all(dtype.kind in "fiu" for dtype in frame.dtypes):
        return np.ascontiguousarray(frame.to_numpy(float))
    cells = [tidy(str(cell)) for cell in frame.to_numpy(object).ravel()]
    values = to_numbers(cells)
    for position in np.flatnonzero(np.isnan(values)):
        if not is_missing(cells[position]):
            raise InputError(
                f"{path}, line {lines[position // frame.shape[1]][0]}: {cells[position][:40]!r} is not a number. "
                "Leave only numbers below the header, and n/a for a region without signal."
            )
    return values.reshape(frame.shape)


def _regions(header: list[str]) -> list[int]:
    """Return the columns of regions: those headed Mean_<code> if any are, or else all but times, names and the like."""
    for kind in (r"mean_\d+", r"nzmean_\d+"):
        if len(means := [place for place, name in enumerate(header) if re.fullmatch(kind, name.lower())]) > 1:
            return means
    first = int(bool(INDEX.fullmatch(heading(header[0]))))
    return [place for place in range(first, len(header)) if not BOOKKEEPING.fullmatch(header[place])]


def _labels_rows(first: list[str], is_unheaded: bool) -> bool:
    """Return whether a first column names or counts the rows. One stray word among numbers does not make it so."""
    return all(_is_word(label) and not FRACTION.search(label[:8]) for label in first) or (
        is_unheaded and is_count(first)
    )


def _is_remarks(column: pd.Series) -> bool:
    """Return whether a column has words, and not one digit."""
    cells = [] if column.dtype.kind in "fiu" else [tidy(str(cell)) for cell in column]
    return any(map(_is_word, cells)) and not re.search(r"\d", "".join(cells))


def _body(path: Path, lines: list[Line], header: list[str], delimiter: str | None, width: int) -> RawArray:
    regions = _regions(header) if len(header) == width else list(range(width))
    if len(regions) == width and len(header) in (0, width):
        # NumPy reads plain numbers in half the time that pandas takes, which makes a Series of each region.
        with suppress(ValueError):
            values = np.loadtxt([line for _, line in lines], delimiter=delimiter, comments=None, ndmin=2)
            if values.shape[1] == width:
                return RawArray(values, header or None)
    frame = _frame(path, lines, delimiter, width)
    first = [tidy(str(cell)) for cell in frame[0]]
    if len(regions) == width and _labels_rows(first, len(header) == width - 1):  # R writes no heading above them
        regions = regions[1:]
    if len(header) == width:
        regions = [place for place in regions if not _is_remarks(frame[place])] or regions
    columns = [header[place] for place in regions] if len(header) == width else header
    if header and len(columns) != len(regions):
        raise InputError(
            f"{path} has {len(header)} headings above {width} columns. "
            "Give each column one heading, or remove the header."
        )
    has_rows = regions == list(range(1, width)) and len(set(first)) > 1 and not is_coded(columns)
    return RawArray(_numbers(path, frame[regions], lines), columns or None, first if has_rows else None)


def _without_indent(lines: list[Line], header: list[str], delimiter: str | None) -> tuple[list[Line], list[str]]:
    """Remove the separators that begin every line alike, unless the empty columns that they make have headings."""
    indents = {len(line) - len(line.lstrip(delimiter)) for _, line in lines} if delimiter else {0}
    if len(indents) > 1 or not (indent := indents.pop()):
        return lines, header
    if len(header) > len(lines[0][1].strip(delimiter).split(delimiter)):
        if any(header[:indent]):
            return lines, header
        header = header[indent:]
    return [(number, line[indent:]) for number, line in lines], header


def _raw_array(path: Path, lines: list[Line], delimiter: str | None) -> RawArray:
    width = _width(lines, delimiter)
    titles = len(list(takewhile(lambda line: _is_title(line[1], delimiter, width), lines[:-2])))
    lines, header = lines[titles:], []
    if _is_header(*(_cells(line, delimiter) for _, line in lines[:2])):
        header, lines = _header(lines[0][1], delimiter), lines[1:]
        while header and not header[-1]:
            header.pop()
    lines, header = _without_indent(lines, header, delimiter)
    middle = [_cells(line, delimiter) for line in _middle(lines)]
    width = _width(lines, delimiter)
    # Separators at the end of every line make no columns, unless these have headings.
    while width > max(len(header), 1) and not any(any(row[width - 1 :]) for row in middle):
        width -= 1
    raw = _body(path, lines, header, delimiter, width)
    return replace(raw, notes=("Text above the table was skipped in",)) if titles else raw


def read_delimited(path: Path) -> RawArray:
    """Return the numbers in a text file, with the labels of its columns and rows if it has any."""
    text = read_text(path, limits.MAX_FILE_BYTES)
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip(' \t,;|"\xa0')]
    limits.check_count(
        path, max((len(line) for _, line in lines), default=0), limits.MAX_LINE_LENGTH, "characters a line"
    )
    if len(lines) == 1 and all(map(is_number, cells := _cells(lines[0][1].strip(" \t,;"), _delimiter(lines)))):
        refuse_flattened(path, len(cells))
    if len(lines) < 2:
        raise InputError(f"{path} has fewer than two lines, so it is no series or matrix. Download or write it again.")
    delimiter = _delimiter(lines)
    sample = _middle(lines)[0]
    limits.check_shape(path, (len(lines) - 1, sample.count(delimiter) if delimiter else len(sample.split()) - 1))
    with parsing(path, "a table of numbers"):
        return _raw_array(path, lines, delimiter)
