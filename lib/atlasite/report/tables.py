"""A table as text: CSV, Markdown and LaTeX. An undefined value is an empty cell."""

from typing import Any

import pandas as pd

from atlasite.report import escaping


def decimal(value: float) -> str:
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
    """The header, then the rows. Floats get one decimal; three in a column of p-values, whose name starts ``p``."""
    header = [str(column) for column in table.columns]
    return [header, *([_text(*cell) for cell in zip(header, row, strict=True)] for row in table.to_numpy(object))]


def to_csv(table: pd.DataFrame) -> str:
    return escaping.spreadsheet_safe(table).to_csv(index=False, float_format="%.10g", lineterminator="\n")


def to_markdown(cells: list[list[str]], title: str, note: str) -> str:
    header, *rows = (f"| {' | '.join(map(escaping.markdown, row))} |" for row in cells)
    lines = [f"**{escaping.markdown(title)}**", "", header, "|---" * len(cells[0]) + "|", *rows]
    return "\n".join([*lines, "", escaping.markdown(note)]).rstrip() + "\n"


def to_latex(cells: list[list[str]], title: str, note: str) -> str:
    """Needs the booktabs package."""
    style = pd.DataFrame(cells[1:], columns=[*map(escaping.latex, cells[0])]).style.format(escaping.latex).hide()
    caption = escaping.latex(f"{title}. {note}".strip())
    return style.to_latex(caption=caption, column_format="l" * len(cells[0]), hrules=True)
