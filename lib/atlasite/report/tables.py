"""A table as text: CSV, Markdown and LaTeX. An undefined value is an empty cell."""

import re
from typing import Any

import numpy as np
import pandas as pd

from atlasite.report import escaping


def significant(value: float) -> str:
    """Return a number to three significant digits, written out: ``0.00005``, not ``5e-05``."""
    return np.format_float_positional(value + 0.0, precision=3, fractional=False, trim="-").replace("-", "−")


def written_out(text: str) -> str:
    """Return a name such as ``lambda=1e-05`` with its setting written out."""
    return re.sub(r"(?<==)[\d.]+e[-+]\d+", lambda number: significant(float(number[0])), text)


def decimal(value: float) -> str:
    """Return a number to one decimal, with a true minus sign."""
    return f"{value:z.1f}".replace("-", "−")


def p_text(p: float) -> str:
    """Return a p-value for a sentence, rounded as in a table."""
    return "p is undefined" if pd.isna(p) else f"p = {p:.3f}" if p >= 0.001 else "p < 0.001"


def _text(column: str, value: Any) -> str:
    if pd.isna(value):
        return ""
    if not isinstance(value, float):
        return str(value)
    if column.startswith("p "):
        return f"{value:.3f}" if value >= 0.001 else "< 0.001"
    return decimal(value)


def as_text(table: pd.DataFrame) -> list[list[str]]:
    """Return the header and the rows. Floats get one decimal, or three in a column whose name starts with ``p``."""
    header = [str(column) for column in table.columns]
    return [header, *([_text(*cell) for cell in zip(header, row, strict=True)] for row in table.to_numpy(object))]


def to_csv(table: pd.DataFrame) -> str:
    """Return the table at full precision, with no cell that a spreadsheet would take for a formula."""
    return escaping.spreadsheet_safe(table).to_csv(index=False, float_format="%.10g", lineterminator="\n")


def to_markdown(cells: list[list[str]], title: str, note: str) -> str:
    """Return the cells of ``as_text`` as a Markdown table, between its title and its note."""
    header, *rows = (f"| {' | '.join(map(escaping.markdown, row))} |" for row in cells)
    lines = [f"**{escaping.markdown(title)}**", "", header, "|---" * len(cells[0]) + "|", *rows]
    return "\n".join([*lines, "", escaping.markdown(note)]).rstrip() + "\n"


def to_latex(cells: list[list[str]], title: str, note: str) -> str:
    """Return the cells of ``as_text`` as a LaTeX table, which needs the booktabs package."""
    style = pd.DataFrame(cells[1:], columns=[*map(escaping.latex, cells[0])]).style.format(escaping.latex).hide()
    caption = escaping.latex(f"{title}. {note}".strip())
    return style.to_latex(caption=caption, column_format="l" * len(cells[0]), hrules=True)


def table_files(table: pd.DataFrame, cells: list[list[str]], title: str, note: str) -> dict[str, bytes]:
    """Return a table's files by suffix: ``table`` as CSV, and its ``cells`` as Markdown and LaTeX."""
    texts = {"csv": to_csv(table), "md": to_markdown(cells, title, note), "tex": to_latex(cells, title, note)}
    return {suffix: text.encode() for suffix, text in texts.items()}
