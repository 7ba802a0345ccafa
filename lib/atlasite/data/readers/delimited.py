"""Series and matrices as text, with or without labels for their columns and rows."""

import csv
import re
from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np

from atlasite.data import limits
from atlasite.data.readers.source import Grid, parsing
from atlasite.data.readers.tables import heading
from atlasite.data.readers.text import is_missing, is_number, read_text, tidy, to_numbers
from atlasite.errors import InputError

# Headings of a first column that labels or counts the rows.
INDEX_HEADINGS = ("", "node", "unnamed0", "index", "time", "timepoint", "t", "tr", "frame", "volume", "roi", "region")
SAMPLED_LINES = 12

Line = tuple[int, str]


def _delimiter(lines: list[Line]) -> str | None:
    """None stands for runs of spaces. The lines in the middle are data, whatever surrounds them."""
    sample = [line for _, line in lines[len(lines) // 2 :][:3]]
    for delimiter in "\t;|":
        if all(delimiter in line for line in sample):
            return delimiter
    commas = all("," in line for line in sample)
    return "," if commas and not any(re.search(r"\d,\d+ +[-+\d]+,\d", line) for line in sample) else None


def _cells(line: str, delimiter: str | None) -> list[str]:
    if '"' in line:
        cells = next(
            csv.reader([line if delimiter else line.strip()], delimiter=delimiter or " ", skipinitialspace=True)
        )
    else:
        cells = line.split(delimiter)
    return [tidy(cell) for cell in cells]


def _is_word(cell: str) -> bool:
    return not is_missing(cell) and not is_number(cell)


def is_count(labels: list[str]) -> bool:
    """Whether the labels merely count, from 0 or from 1."""
    return any(labels == [str(start + step) for step in range(len(labels))] for start in (0, 1))


def _is_header(first: list[str], second: list[str]) -> bool:
    """A header has words, or else distinct whole numbers that count or stand above fractions."""
    rest = [cell for cell in first[1:] if not is_missing(cell)]
    if sum(map(_is_word, rest)) * 2 > len(rest):
        return True
    numbers = rest if not first[0].isdigit() else [first[0], *rest]
    if len(numbers) < 2 or not all(map(str.isdigit, numbers)) or len(set(numbers)) < len(numbers):
        return False
    if is_number(first[0]) and not first[0].isdigit():
        return False
    return is_count(numbers) or any(re.search(r"\d[.,]\d", cell) for cell in second[1:])


def _header(line: str, delimiter: str | None) -> list[str]:
    return [cell.lstrip("# ") for cell in _cells(line.lstrip("# "), delimiter)]


def _parse_slowly(path: Path, lines: list[Line], delimiter: str | None, width: int, start: int) -> np.ndarray:
    cells = []
    for number, line in lines:
        row = _cells(line, delimiter)
        if len(row) < width or any(row[width:]):
            raise InputError(
                f"{path}, line {number}: {len(row)} values where {width} were expected. "
                "It may be truncated: download or write it again, with only numbers below the header."
            )
        cells += row[start:width]
    values = to_numbers(cells)
    for position in np.flatnonzero(np.isnan(values)):
        if not is_missing(cells[position]):
            raise InputError(
                f"{path}, line {lines[position // (width - start)][0]}: {cells[position][:40]!r} is not a number. "
                "Leave only numbers below the header, and n/a for a region without signal."
            )
    return values.reshape(len(lines), width - start)


def _parse(path: Path, lines: list[Line], delimiter: str | None, width: int, start: int) -> np.ndarray:
    """NumPy's parser takes the usual file; the other one takes the rest, and can say where a fault is."""
    texts = [line.replace("n/a", "nan") for _, line in lines]
    if start and delimiter:
        texts = [text.partition(delimiter)[2] or "nan" for text in texts]
    with suppress(ValueError):
        values = np.loadtxt(texts, delimiter=delimiter, comments=None, ndmin=2)
        if values.shape == (len(lines), width - start):
            return values
    return _parse_slowly(path, lines, delimiter, width, start)


def _without_titles(lines: list[Line], delimiter: str | None) -> tuple[list[Line], int]:
    """The lines from the header on, and the number of cells in a line of data."""
    middle = [_cells(line, delimiter) for _, line in lines[len(lines) // 2 :][:3]]
    width = Counter(map(len, middle)).most_common(1)[0][0]
    for top, (_, line) in enumerate(lines[:SAMPLED_LINES]):
        cells = list(filter(None, _cells(line, delimiter)))
        is_title = len(cells) <= max(width // 2, 1) or (delimiter is None and len(_header(line, None)) < width - 1)
        if width < 2 or not (
            is_title and _is_word(cells[0]) and not any(map(is_number, cells[-1:] * (len(cells) > 1)))
        ):
            return lines[top:], width
    return lines, width


def read_delimited(path: Path) -> Grid:
    text = read_text(path, limits.MAX_FILE_BYTES)
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip(' \t,;|"\xa0')]
    if len(lines) < 2:
        raise InputError(f"{path} has fewer than two lines, so it is no series or matrix. Download or write it again.")
    delimiter = _delimiter(lines)
    sample = lines[len(lines) // 2][1]
    limits.check_shape(path, (len(lines) - 1, sample.count(delimiter) if delimiter else len(sample.split()) - 1))
    with parsing(path, "a table of numbers"):
        return _grid(path, lines, delimiter)


def _grid(path: Path, all_lines: list[Line], delimiter: str | None) -> Grid:
    lines, width = _without_titles(all_lines, delimiter)
    repairs = ("Text above the table was skipped in",) * (len(lines) < len(all_lines))
    first, second = (_cells(line, delimiter) for _, line in (lines[0], lines[min(1, len(lines) - 1)]))
    header = None
    if len(lines) > 1 and (lines[0][1].startswith("#") or _is_header(first, second)):
        header, lines = _header(lines[0][1], delimiter), lines[1:]
        while header and not header[-1]:
            header.pop()
    # Separators at the end of every line are not columns, unless they have headings.
    while delimiter and width > max(len(header or ()), 1):
        if any("".join(line.split(delimiter)[width - 1 :]).strip(' "') for _, line in lines):
            break
        width -= 1

    leading = _cells(lines[0][1], delimiter)[0]
    if header is not None and len(header) == width - 1:  # R writes no heading above the row names
        header = ["", *header]
        has_rows = _is_word(leading) or is_count([_cells(line, delimiter)[0] for _, line in lines])
    else:
        has_rows = (_is_word(leading) and _is_word(second[0])) or bool(header and heading(header[0]) in INDEX_HEADINGS)
    if header is not None and (len(header) != width or not (header[0] or has_rows)):
        raise InputError(
            f"{path} has {len(list(filter(None, header)))} headings above {width} columns. "
            "Give each column one heading, or remove the header."
        )
    values = _parse(path, lines, delimiter, width, int(has_rows))
    rows = [
        _cells(line, delimiter)[0] if '"' in line else tidy(line.split(delimiter, 1)[0])
        for _, line in lines[: len(lines) * has_rows]
    ]
    return Grid(values, header and header[has_rows:], rows or None, repairs=repairs)
