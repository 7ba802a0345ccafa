"""Keeping users' labels and site names as text in spreadsheets, Markdown and LaTeX."""

import re
from typing import Any

import pandas as pd

# A spreadsheet evaluates a cell that starts like this. Apostrophes are matched so that the guard can be undone.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
# Styler's own escaping leaves captions, <, >, |, brackets and the signs of our tables as they are.
_LATEX = {
    **{character: rf"\{character}" for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "±": r"$\pm$",
    "−": "$-$",
    "×": r"$\times$",
    "–": "--",
    "“": "``",
    "”": "''",
    "λ": r"$\lambda$",
    "μ": r"$\mu$",
    "β": r"$\beta$",
    "Δ": r"$\Delta$",
    **{digit: f"$_{number}$" for number, digit in enumerate("₁₂₃₄", 1)},
}


def _guard(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def spreadsheet_safe(table: pd.DataFrame) -> pd.DataFrame:
    """Return the table with an apostrophe before any text that a spreadsheet would take for a formula."""
    return table.map(_guard).rename(columns=_guard)


def markdown(text: str) -> str:
    """Return the text on one line, with Markdown's special characters escaped."""
    return re.sub(r"([\\`*_<>|\[\]$&])", r"\\\1", text).replace("\n", " ")


def latex(text: str) -> str:
    """Return the text with LaTeX's special characters, and the signs of our tables, as commands."""
    return "".join(_LATEX.get(character, character) for character in text)
