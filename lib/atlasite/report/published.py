"""The papers' values and claims, from ``published.yaml``."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from atlasite.methods.registry import METHODS
from atlasite.report.tables import written_out
from atlasite.yaml_text import read_yaml


@dataclass(frozen=True)
class Claim:
    """Something that a paper reports, and the study that tests it."""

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
    """Return the value of a cell such as ``66.35 ± 3.26``."""
    return float(cell.split()[0])


@cache
def _contents() -> dict[str, Any]:
    return read_yaml(Path(__file__).with_suffix(".yaml"))


def fact(name: str) -> Any:
    """Return one of the published values that belong to no table."""
    return _contents()["facts"][name]


def cells(table: str) -> dict[str, dict[str, str]]:
    """Return a published table's cells by row, then column; empty for a table that the papers lack."""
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
    """Return every claim by id: ``table/row/column`` for a table's cell, and ``table`` for its cells pooled."""
    found = {name: _claim(entry) for name, entry in _contents()["claims"].items()}
    for name, table in _contents()["tables"].items():
        for row, columns in cells(name).items():
            for column, cell in columns.items():
                if column in table.get("claimed", columns):
                    method = METHODS[column].title if column in METHODS else column
                    text = table["claim"].format(row=written_out(row), column=method)
                    found[f"{name}/{row}/{column}"] = _claim(table | {"claim": text, "published": cell, "table": name})
        if "pooled" in table:
            found[name] = _claim(table | {"claim": table["pooled"], "table": name})
    return dict(sorted(found.items(), key=lambda entry: _order(entry[1])))
