"""``Report``: the sentences, tables, figures and verdicts that a study makes of its results."""

import re
from base64 import b64encode
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from atlasite.errors import suggest
from atlasite.report import tables
from atlasite.report.claims import CLAIM_COLUMNS, ClaimRow, claim_row, folded
from atlasite.report.figures import render
from atlasite.report.html import render_block
from atlasite.report.published import claims
from atlasite.report.verdicts import NOT_COMPUTED, NOT_PLANNED, Finding
from atlasite.runner.results import Results, Tally

OURS = (
    "AIDFusion's “regional” variant (“our variant”) and maLRR's “convex” solver (“our solver”) are our own changes, "
    "and not the papers' methods."
)
_NAMES_OURS = re.compile(r"our (variant|solver)|changed by us")

Block = dict[str, Any]


def display_block(block: Block, png: bytes = b"") -> None:
    """Display a block in a notebook. Its ``stem`` tells the notebook's page which files hold it."""
    from IPython.display import display

    metadata = {"stem": block["stem"]} if block["kind"] in ("table", "figure") and "stem" in block else {}
    if block["kind"] != "figure":
        display({"text/html": render_block(block)}, metadata=metadata, raw=True)
        return
    display({"image/png": b64encode(png).decode(), "text/plain": block["title"]}, metadata=metadata, raw=True)
    if block["note"]:  # the page has it as the figure's caption
        note = render_block({"kind": "text", "text": block["note"]})
        display({"text/html": note}, metadata={"on_page": False}, raw=True)


@dataclass
class Section:
    """A part of a report: sentences, tables and figures, in their order.

    Attributes
    ----------
    title
        Its heading.
    prefix
        What its files' names start with.
    source
        The data, as titles name it.
    synthetic
        Whether its CSV files must say that the data are synthetic.
    blocks
        Its contents, as plain dictionaries that a study's record can store.
    files
        The files that the blocks refer to, by path in the output folder.
    frames
        Its tables as data frames, by name.
    """

    title: str
    prefix: str
    source: str
    synthetic: bool
    blocks: list[Block] = field(default_factory=list)
    files: dict[str, bytes] = field(default_factory=dict)
    frames: dict[str, pd.DataFrame] = field(default_factory=dict)

    def say(self, text: str) -> None:
        """Add a paragraph."""
        self.blocks.append({"kind": "text", "text": text})

    def answer(self, text: str) -> None:
        """Add the paragraph that answers the question of the table or figure which follows."""
        self.blocks.append({"kind": "text", "text": text, "answer": True})

    def not_run(self, reason: str) -> None:
        """Say why something is missing."""
        self.say(f"Not run. {reason}")

    def warn(self, lines: list[str]) -> None:
        """Add the fits' warnings, folded away from the findings."""
        if lines:
            self.blocks.append({"kind": "warnings", "lines": lines})

    def _add(self, kind: str, name: str, title: str, contents: dict[str, bytes], **more: Any) -> Block:
        stem = f"{kind}s/{self.prefix}_{re.sub(r'[^A-Za-z0-9]+', '_', name)}"
        self.files |= {f"{stem}.{suffix}": content for suffix, content in contents.items()}
        self.blocks.append({"kind": kind, "stem": stem, "suffixes": list(contents), "title": title, **more})
        return self.blocks[-1]

    def document(self, name: str, paragraphs: list[str]) -> None:
        """Add paragraphs that are also saved as a text file, to paste from."""
        self._add("text", name, "", {"txt": ("\n\n".join(paragraphs) + "\n").encode()}, text=paragraphs[0])
        for paragraph in paragraphs[1:]:
            self.say(paragraph)

    def table(
        self, name: str, title: str, table: pd.DataFrame, note: str = "", shown: pd.DataFrame | None = None
    ) -> Block:
        """Add a table, with its CSV, Markdown and LaTeX files, and return its block.

        Parameters
        ----------
        name
            Names its files.
        title, note
            Stand above and below it. If it names one of our variants, the note says that it is ours.
        table
            What the CSV file holds.
        shown
            What the reader sees, if that differs.
        """
        self.frames[name] = table
        title, cells = f"{title} ({self.source})", tables.as_text(table if shown is None else shown)
        if _NAMES_OURS.search(str([title, cells])):
            note = f"{note} {OURS}".strip()
        files = tables.table_files(table.assign(Data="synthetic") if self.synthetic else table, cells, title, note)
        return self._add("table", name, title, files, cells=cells, note=note)

    def figure(self, name: str, title: str, figure: Figure, note: str = "") -> Block:
        """Add a figure, with its PNG and PDF files, and return its block."""
        title = f"{title} ({self.source})"
        return self._add("figure", name, title, render(figure, title), note=note)


class Report:
    """What a study makes of its results.

    Parameters
    ----------
    results
        The study's fits, as far as the ledger has them.
    title
        The study's.
    synthetic
        Marks a study that makes its own data, whatever the cohort.

    Attributes
    ----------
    sections
        By name. A notebook displays each with ``show``.
    findings
        By the id of a claim in ``published.yaml``.
    otherwise
        The finding on a claim that has none.
    answer
        The answer to the notebook's question, for the index. If it is empty, the first section's answer serves.
    opening
        What the study adds to the index's first screen; ``studies/overview.py`` lists the parts.
    """

    def __init__(self, results: Results, title: str, *, synthetic: bool = False) -> None:
        self.results, self.title = results, title
        self.synthetic = synthetic or results.dataset.cohort.synthetic
        self.sections: dict[str, Section] = {}
        self.findings: dict[str, Finding] = {}
        self.otherwise = NOT_COMPUTED
        self.answer = ""
        self.opening: dict[str, Any] = {}

    @property
    def source(self) -> str:
        """The data, as titles name it."""
        return "synthetic data" if self.synthetic else self.results.dataset.name

    def section(self, name: str, title: str) -> Section:
        """Add a section, and return it."""
        section = self.sections[name] = Section(title, self.results.study[:2], self.source, self.synthetic)
        if len(self.sections) == 1 and (cohorts := self._stands_for()):
            text = f"Substitute cohort: what was published here concerns {', '.join(cohorts)}."
            section.blocks.append({"kind": "text", "text": text, "aside": True})
        return section

    def main_answer(self) -> str:
        """Return ``answer``, or else the first answer of a section, or else the first paragraph."""
        blocks = [block for section in self.sections.values() for block in section.blocks]
        said = [block for block in blocks if block["kind"] == "text" and not block.get("aside")]
        return self.answer or next((one["text"] for one in sorted(said, key=lambda one: "answer" not in one)), "")

    def _stands_for(self) -> list[str]:
        """Return the cohorts that this study's claims are about, if ours is another real cohort and so a substitute."""
        cohorts = {
            cohort for claim in claims().values() if claim.study == self.results.study for cohort in claim.cohorts
        }
        return [] if self.synthetic or self.results.dataset.paper_cohort in cohorts else sorted(cohorts)

    def claim_rows(self) -> dict[str, ClaimRow]:
        """Return every claim of this study, by id. A finding under any other id raises a ``KeyError``."""
        own = [name for name, claim in claims().items() if claim.study == self.results.study]
        for name in self.findings.keys() - own:
            raise KeyError(f"{self.results.study} has no claim {name!r}. {suggest(name, own)}")
        findings = {name: self.findings.get(name, self.otherwise) for name in own}
        if not Tally.of([self.results], set()).lacking:  # more computing would not help
            findings |= {name: NOT_PLANNED for name, one in findings.items() if one.waiting}
        return {name: claim_row(claims()[name], one, self.results.dataset) for name, one in findings.items()}

    def frame(self, name: str) -> pd.DataFrame:
        """Return one of the tables, by the name that its files have. It is empty if it has no results."""
        return next((one.frames[name] for one in self.sections.values() if name in one.frames), pd.DataFrame())

    def show(self, name: str) -> None:
        """Display a section in a notebook, as its page and its files have it."""
        section = self.sections[name]
        for block in section.blocks:
            display_block(block, section.files.get(f"{block.get('stem')}.png", b""))

    def show_answer(self) -> None:
        """Display the answer to the notebook's question."""
        display_block({"kind": "text", "text": self.main_answer(), "answer": True})

    def show_verdicts(self) -> None:
        """Display the claims that this data could test, with each published value beside ours."""
        rows = list(folded(self.claim_rows()).values())
        if tested := [row for row in rows if row["verdict"] != "not run"]:
            table = pd.DataFrame(tested, columns=CLAIM_COLUMNS)
            table["claim"] = table["item"] + ": " + table["claim"]
            cells = tables.as_text(table.drop(columns=["paper", "item", "kind"]).rename(columns=str.capitalize))
            display_block({"kind": "table", "title": "Verdicts", "cells": cells, "note": ""})
        if untested := len(rows) - len(tested):
            text = f"Not run: {untested} of this notebook's {len(rows)} claims. claims.csv gives the reasons."
            display_block({"kind": "text", "text": text})
