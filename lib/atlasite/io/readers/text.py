"""What all readers need: a first check of a file, its text and numbers, and errors that name it."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from bs4 import UnicodeDammit

from atlasite.errors import InputError
from atlasite.io import limits

# For a file without a byte-order mark. The first in which the whole file is valid is used.
ENCODINGS = ["utf-8", "windows-1252"]

_PICKLE = re.compile(rb"\x80[\x02-\x05]|\([dl]p\d+\n|c[\w.]+\n\w+\n(p\d+\n)?\(")
_PAGE = re.compile(
    rb"(\xef\xbb\xbf)?\s*(<(!doctype|html|head|body|\?xml|error)|version https://git-lfs)", re.IGNORECASE
)
_GROUPED = {
    mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}([{other} ']\d{{3}})+([{mark}]\d*)?") for mark, other in (".,", ",.")
}
# A number whose last point or comma cannot separate thousands.
_HAS_DECIMAL_MARK = re.compile(r"\d[.,](?!\d{3}$)\d|^\W?(0|\d{4,})[.,]|[.].*,|,.*[.]")


def check_file(path: Path, limit: int) -> bytes:
    """Return a file's first bytes. Refuse one over ``limit`` bytes, a pickle, and what a failed download leaves."""
    try:
        if not path.is_file():
            raise InputError(f"There is no file {path}. Check the path; if it is a link, fetch what it points to.")
        limits.check_bytes(path, path.stat().st_size, limit)
        with path.open("rb") as file:
            start = file.read(1024)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path and its permissions.") from error
    if not start:
        raise InputError(f"{path} is empty. Download or write it again.")
    if _PAGE.match(start):
        raise InputError(f"{path} is an HTML page or a pointer that a failed download left. Download it again.")
    if _PICKLE.match(start):
        raise InputError(f"{path} is a pickle, which could run code and is never opened. Save it as text or .npy.")
    return start


def read_text(path: Path, limit: int) -> str:
    """Return a file's text, with a line feed ending every line."""
    check_file(path, limit)
    decoded = UnicodeDammit(path.read_bytes(), user_encodings=ENCODINGS)
    text = decoded.unicode_markup or ""
    if decoded.original_encoding not in (*ENCODINGS, "utf-16le", "utf-16be") or "\0" in text:
        raise InputError(
            f"{path} is not text in UTF-8, cp1252 or UTF-16 with a byte-order mark. "
            "Download it again, or save it in UTF-8."
        )
    text = text.rstrip("\x1a").replace("\r\n", "\n").replace("\r", "\n")
    limits.check_count(path, text.count("\n"), limits.MAX_LINES, "lines")
    return text


def tidy(cell: str) -> str:
    """Return a cell without stray spaces or invisible marks."""
    return " ".join(cell.replace("\ufeff", "").replace("\u200b", "").split())


def _number(cell: str, mark: str) -> float:
    cell = cell if cell.isascii() else unicodedata.normalize("NFKC", cell).replace("−", "-")
    if _GROUPED[mark].fullmatch(cell):
        cell = re.sub(rf"[^-\d{mark}]", "", cell)
    try:
        return np.nan if "_" in cell else float(cell.replace(",", "."))
    except ValueError:
        return np.nan


def to_numbers(cells: Sequence[str]) -> np.ndarray:
    """Return the cells as numbers, with NaN for those that are none.

    ``1,234`` is over a thousand only if other cells have a decimal point; otherwise the comma is the decimal mark.
    """
    marks = {max(".,", key=cell.rfind) for cell in cells if _HAS_DECIMAL_MARK.search(cell)}
    mark = "." if "." in marks or not (marks or any("," in cell for cell in cells)) else ","
    return np.array([_number(cell, mark) for cell in cells], float)


def is_number(cell: str) -> bool:
    """Return whether a cell is a number, with a decimal point or a decimal comma."""
    return not np.isnan(_number(cell, ".")) or not np.isnan(_number(cell, ","))


@contextmanager
def parsing(path: Path, kind: str) -> Iterator[None]:
    """Turn a library's failure on a damaged file, whatever its type, into an ``InputError`` that names the file."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        cause = " ".join(str(error).split())[:120] or type(error).__name__
        raise InputError(
            f"{path} cannot be read as {kind} ({cause}). It may be truncated or damaged: download or write it again."
        ) from error
