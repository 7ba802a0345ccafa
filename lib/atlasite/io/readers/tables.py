"""Tables with a header, in CSV, TSV or xlsx: phenotypes and custom atlases."""

import csv
import os
import re
import unicodedata
import warnings
import zipfile
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from atlasite.data.intake.log import examples
from atlasite.errors import InputError, suggest
from atlasite.io import limits
from atlasite.io.readers.text import check_file, parsing, read_text, tidy

DELIMITERS = "\t;,| "
# The header is looked for among this many rows that are not empty.
HEADER_ROWS = 30
# The separator is judged by this many characters of each early line.
SAMPLED_CHARACTERS = 20_000
# A workbook's XML has up to four tags for each cell.
TAGS_PER_CELL = 4

Row = tuple[int, list[str]]


def heading(name: str) -> str:
    """Return a column's name without case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFC", name).casefold())


@dataclass(frozen=True)
class Table:
    """A table of text.

    Parameters
    ----------
    path
        Its file.
    header, rows
        The columns' names, and the cells under them. A row lacks the empty cells at its end.
    lines
        Where each row is in the file.
    """

    path: Path
    header: list[str]
    rows: list[list[str]]
    lines: list[str]

    @property
    def listing(self) -> str:
        """The first columns' names, for a message."""
        return examples(list(filter(None, self.header)), 12)

    def find(self, headings: Sequence[str], remarks: bool = True) -> list[str]:
        """Return the columns that have these headings, in the order of ``headings``.

        If none has, and ``remarks`` is true, a remark in brackets is ignored, as in ``Mean FD (mm)``.
        """
        ranks = {name: rank for rank, name in enumerate(dict.fromkeys(headings))}
        for ignored in ("^$", r"[(\[].*" if remarks else "^$"):
            spelled = {name: heading(re.sub(ignored, "", name)) for name in self.header}
            if found := [name for name in self.header if spelled[name] in ranks]:
                return sorted(found, key=lambda name: ranks[spelled[name]])
        return []

    def first(self, headings: Sequence[str], remarks: bool = True) -> str | None:
        """Return the first column that ``find`` gives, or None."""
        return next(iter(self.find(headings, remarks)), None)

    def require(self, name: str, setting: str) -> str:
        """Return the column that the user named in ``setting``, or raise an ``InputError``."""
        if name in self.header:
            return name
        if not heading(name) or not (column := self.first([heading(name)])):
            known = suggest(name, list(filter(None, self.header))[:200])
            raise InputError(f"`{setting}` is {name!r}, but {self.path} has no such column. {known}")
        return column

    def cells(self, column: str) -> list[str]:
        """Return a column's cells."""
        positions = [position for position, name in enumerate(self.header) if name == column]
        found = [[row[position] if position < len(row) else "" for row in self.rows] for position in positions]
        if any(other != found[0] for other in found):
            raise InputError(f"{self.path} has different columns that are all named {column}. Rename all but one.")
        return found[0]


def _rows(path: Path, numbered: Iterable[Row]) -> list[Row]:
    """Return the rows that are not empty, tidied, and without the empty cells at their ends."""
    filled, count = [], 0
    for line, cells in numbered:
        if "".join(cells).strip():
            filled.append((line, cells))
            limits.check_count(path, len(filled), limits.MAX_TABLE_ROWS, "rows")
            limits.check_count(path, count := count + len(cells), limits.MAX_TABLE_CELLS, "cells")
    rows = []
    for line, cells in filled:
        tidied = [cell and unicodedata.normalize("NFC", tidy(cell)) for cell in cells]
        while tidied and not tidied[-1]:
            tidied.pop()
        if tidied:
            rows.append((line, tidied))
    return rows


def _split(path: Path, text: str, delimiter: str) -> Iterator[Row]:
    """Yield each row's cells, with the line on which it begins."""
    lines = [line.rstrip(f"{delimiter} ") for line in text.split("\n")]
    limits.check_count(path, max(line.count(delimiter) for line in lines), limits.MAX_TABLE_COLUMNS, "columns")
    # Only a row whose quotation mark is never closed takes in the line that is added at the end.
    reader = csv.reader((f"{line}\n" for line in [*lines, ""]), delimiter=delimiter, skipinitialspace=True)
    line = 1
    with suppress(csv.Error):  # a cell too long to be one
        for cells in reader:
            if reader.line_num > len(lines):
                break
            yield line, cells
            line = reader.line_num + 1
    if line <= len(lines):
        raise InputError(f"{path}, line {line}: a quotation mark is never closed, or a cell is too long. Correct it.")


def _known(cells: list[str], headings: Collection[str]) -> int:
    return len({name for name in map(heading, cells) if name in headings})


def _text_rows(path: Path, headings: Collection[str]) -> list[Row]:
    text = read_text(path, limits.MAX_TABLE_BYTES)
    early = text.split("\n", 2 * HEADER_ROWS)[: 2 * HEADER_ROWS]
    start = [line[:SAMPLED_CHARACTERS].replace('"', "") for line in early if line]

    def rank(delimiter: str) -> tuple[int, int]:
        """Rank a delimiter by the known headings that it yields, then by the rows of equal width."""
        rows = [re.split(" +" if delimiter == " " else re.escape(delimiter), line) for line in start]
        widths = [len(row) for row in rows if len(row) > 1]
        alike = max(map(widths.count, widths), default=0)
        if delimiter == " " and alike < len(rows):
            return -1, 0
        return max((_known(row, headings) for row in rows if len(row) > 1), default=0), alike

    return _rows(path, _split(path, text, max(DELIMITERS, key=rank)))


def _check_workbook(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        limits.check_bytes(path, sum(one.file_size for one in archive.infolist()), limits.MAX_FILE_BYTES)
        tags = cells = 0
        for part in map(archive.read, archive.namelist()):
            tags, cells = tags + part.count(b"<"), cells + sum(map(part.count, (b"<c ", b"<c/", b"<c>")))
    count = max(cells, tags // TAGS_PER_CELL)
    limits.check_count(path, count, limits.MAX_WORKBOOK_CELLS, "cells in a workbook (CSV takes more)")


def _cell_text(value: object) -> str:
    return "" if value is None else str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _sheet_cells(path: Path, sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # or one stray cell would make every row as wide as its own
    count = 0
    for line, values in enumerate(sheet.iter_rows(values_only=True), 1):
        limits.check_count(path, line, limits.MAX_LINES, "lines")
        if values:
            limits.check_count(path, count := count + len(values), limits.MAX_TABLE_CELLS, "cells")
            yield line, list(map(_cell_text, values))


def _sheet_rows(path: Path, headings: Collection[str]) -> list[Row]:
    import openpyxl

    with parsing(path, "an xlsx workbook"), path.open("rb") as file, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about styles and extensions, which are not read
        _check_workbook(path)
        with closing(openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)) as workbook:
            visible = [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
            sheets = {sheet.title: _rows(path, _sheet_cells(path, sheet)) for sheet in visible}
    known = {
        title: max((_known(cells, headings) for _, cells in rows[:HEADER_ROWS]), default=-1)
        for title, rows in sheets.items()
    }
    best = [title for title, rank in known.items() if rank == max(known.values()) >= 0]
    if any(sheets[title] != sheets[best[0]] for title in best):
        raise InputError(f"{path} has tables on the sheets {examples(best)}. Save the one to use as its own file.")
    return sheets[best[0]] if best else []


def read_table(path: Path, headings: Sequence[str], needs_header: bool = True) -> Table:
    """Read a CSV, TSV or xlsx table.

    Parameters
    ----------
    path
        The file.
    headings
        Names to expect, as ``heading`` spells them. The early row that has most of them is the header, and whatever is
        above it is skipped.
    needs_header
        If False, a table that has none of those names is all rows, under empty headings.
    """
    start, known = check_file(path, limits.MAX_TABLE_BYTES), set(headings)
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{path} is an old or encrypted Excel workbook. Save it as .xlsx or CSV.")
    is_workbook = start.startswith(b"PK\x03\x04")
    rows = _sheet_rows(path, known) if is_workbook else _text_rows(path, known)
    top = max(
        range(min(len(rows), HEADER_ROWS)),
        key=lambda row: (_known(rows[row][1], known), sum(map(bool, rows[row][1]))),
        default=0,
    )
    header = rows[top][1] if rows else []
    if not needs_header and not _known(header, known):
        top, header = top - 1, [""] * len(header)
    # In a workbook, a cell beside the table is ignored. In text, it may mean that the row's cells have shifted.
    body = [(line, cells[: len(header)] if is_workbook else cells) for line, cells in rows[top + 1 :]]
    body = [(line, cells) for line, cells in body if cells != header and any(cells[: len(header)])]
    limits.check_count(path, len(body) * sum(map(bool, header)), limits.MAX_TABLE_CELLS, "cells")
    if not body:
        raise InputError(f"{path} has no rows under a header. Give it a header, then a row for each entry.")
    if all(len(cells) == len(header) + 1 and cells[0] == str(row) for row, (_, cells) in enumerate(body, 1)):
        header = ["", *header]  # R writes no heading above its row numbers
    for line, cells in body:
        if len(cells) > len(header):
            raise InputError(
                f"{path}, line {line}: {len(cells)} cells under {len(header)} headings. "
                "Give every column a heading, and put quotes around a cell that contains the separator."
            )
    return Table(path, header, [cells for _, cells in body], [str(line) for line, _ in body])


def stacked(tables: Sequence[Table]) -> Table:
    """Return one table with the rows of several. Its path is their common folder."""
    if len(tables) == 1:
        return tables[0]
    folder = Path(os.path.commonpath([table.path for table in tables]))
    header = {heading(name): name for table in reversed(tables) for name in table.header if name}
    rows, lines = [], []
    for table in tables:
        own = {heading(name): table.cells(name) for name in table.header if name}
        rows += [[own[name][row] if name in own else "" for name in header] for row in range(len(table.rows))]
        lines += [f"{line} of {table.path.relative_to(folder)}" for line in table.lines]
    return Table(folder, list(header.values()), rows, lines)
