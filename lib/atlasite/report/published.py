"""The papers' values and claims, from ``published.yaml``."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from atlasite.methods.registry import METHODS
from atlasite.yaml_text import read_yaml


@dataclass(frozen=True)
class Claim:
    paper: str
    item: str
    study: str
    claim: str
    published: str = ""
    cohorts: tuple[str, ...] = ()  # none if it needs no cohort
    caution: str = ""
    # What of our own making could explain a contrary result, even on the paper's data. Empty if nothing could.
    doubt: str = "our reading of the method"
    any_copy: bool = False  # whether every copy of the cohort must agree, whichever scans it has
    table: str = ""  # the published table that it is a cell of

    @property
    def kind(self) -> str:
        """A ``result``, or a ``description`` of data or atlases. Those are notebook 01's, which fits nothing."""
        return "description" if self.study == "01_data_prep" else "result"

    @property
    def value(self) -> float:
        return number(self.published)


def number(cell: str) -> float:
    """The value of a cell such as ``66.35 ± 3.26``."""
    return float(cell.split()[0])


@cache
def _contents() -> dict[str, Any]:
    return read_yaml(Path(__file__).with_suffix(".yaml"))


def fact(name: str) -> Any:
    return _contents()["facts"][name]


def cells(table: str) -> dict[str, dict[str, str]]:
    """By row, then column; empty for a table that the papers lack."""
    rows = _contents()["tables"].get(table, {}).get("cells", {})
    return {
        row: {column: cell if isinstance(cell, str) else f"{cell:.2f}" for column, cell in columns.items()}
        for row, columns in rows.items()
    }


def _claim(entry: dict[str, Any]) -> Claim:
    fields = {name: value for name, value in entry.items() if name in Claim.__dataclass_fields__}
    fields["cohorts"] = tuple(entry.get("cohorts", ()))
    return Claim(**fields)


def _order(claim: Claim) -> tuple[str, str, str]:
    """Table 9 before Table 10."""
    return claim.paper, claim.study, re.sub(r"\d+", lambda digits: digits[0].zfill(2), claim.item)


@cache
def claims() -> dict[str, Claim]:
    """By id. That of a table's cell is ``table/row/column``, and that of its cells pooled is ``table``."""
    found = {name: _claim(entry) for name, entry in _contents()["claims"].items()}
    for name, table in _contents()["tables"].items():
        for row, columns in cells(name).items():
            for column, cell in columns.items():
                if column in table.get("claimed", columns):
                    text = table["claim"].format(row=row, column=METHODS[column].title if column in METHODS else column)
                    found[f"{name}/{row}/{column}"] = _claim(table | {"claim": text, "published": cell, "table": name})
        if "pooled" in table:
            found[name] = _claim(table | {"claim": table["pooled"], "table": name})
    return dict(sorted(found.items(), key=lambda entry: _order(entry[1])))
