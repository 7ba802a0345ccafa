"""``Report``: the sentences, tables, figures and verdicts that a study makes of its results."""

import re
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from atlasite.errors import suggest
from atlasite.report import escaping, tables
from atlasite.report.claims import CLAIM_COLUMNS, ClaimRow, claim_row, folded
from atlasite.report.figures import STYLE, legend_below, nothing_to_show, render
from atlasite.report.fonts import fallback_fonts
from atlasite.report.html import render_block
from atlasite.report.published import claims
from atlasite.report.verdicts import NOT_COMPUTED, NOT_PLANNED, Finding
from atlasite.runner.fits import Experiment
from atlasite.runner.results import Results, Tally


@dataclass
class Section:
    """Blocks are plain dictionaries, so that they can be stored; ``files`` holds what they refer to, by path."""

    title: str
    prefix: str  # of its files' names
    source: str  # the data, as titles name it
    synthetic: bool
    blocks: list[dict[str, Any]] = field(default_factory=list)
    files: dict[str, bytes] = field(default_factory=dict)
    # For a notebook: its tables by name, and the published accuracy of each row that has one.
    frames: dict[str, pd.DataFrame] = field(default_factory=dict)
    published: dict[tuple[Experiment, ...], str] = field(default_factory=dict)

    def say(self, text: str) -> None:
        self.blocks.append({"kind": "text", "text": text})

    def not_run(self, reason: str) -> None:
        self.say(f"Not run. {reason}")

    def _add(self, kind: str, name: str, title: str, contents: dict[str, bytes], **more: Any) -> None:
        stem = f"{kind}s/{self.prefix}_{re.sub(r'[^A-Za-z0-9]+', '_', name)}"
        self.files |= {f"{stem}.{suffix}": content for suffix, content in contents.items()}
        self.blocks.append({"kind": kind, "stem": stem, "suffixes": list(contents), "title": title, **more})

    def document(self, name: str, paragraphs: list[str]) -> None:
        """Text that is also saved as a file, to paste from."""
        self._add("text", name, "", {"txt": ("\n\n".join(paragraphs) + "\n").encode()}, text=paragraphs[0])
        for paragraph in paragraphs[1:]:
            self.say(paragraph)

    def table(
        self, name: str, title: str, table: pd.DataFrame, note: str = "", shown: pd.DataFrame | None = None
    ) -> None:
        """``shown`` is for the reader, where ``table``, which the CSV file holds, is for programs."""
        self.frames[name] = table
        title, cells = f"{title} ({self.source})", tables.as_text(table if shown is None else shown)
        texts = {
            "csv": tables.to_csv(table.assign(Data="synthetic") if self.synthetic else table),
            "md": tables.to_markdown(cells, title, note),
            "tex": tables.to_latex(cells, title, note),
        }
        self._add(
            "table", name, title, {suffix: text.encode() for suffix, text in texts.items()}, cells=cells, note=note
        )

    def figure(self, name: str, title: str, figure: Figure, note: str = "") -> None:
        title = f"{title} ({self.source})"
        self._add("figure", name, title, render(figure, title), note=note)


class Report:
    def __init__(self, results: Results, title: str, *, synthetic: bool = False) -> None:
        """``synthetic`` marks a study that makes its own data, whatever the cohort."""
        self.results, self.title = results, title
        self.synthetic = synthetic or results.dataset.cohort.synthetic
        self.sections: dict[str, Section] = {}
        self.findings: dict[str, Finding] = {}
        # For a claim without a finding.
        self.otherwise = NOT_COMPUTED

    @property
    def source(self) -> str:
        """The data, as titles name it."""
        return "synthetic data" if self.synthetic else self.results.dataset.name

    def section(self, name: str, title: str) -> Section:
        self.sections[name] = Section(title, self.results.study[:2], self.source, self.synthetic)
        if len(self.sections) == 1 and (cohorts := self._stands_for()):
            self.sections[name].say(f"Substitute cohort: what was published here concerns {', '.join(cohorts)}.")
        return self.sections[name]

    def _stands_for(self) -> list[str]:
        """The cohorts of this study's claims, if ours is real and none of them."""
        cohorts = {
            cohort for claim in claims().values() if claim.study == self.results.study for cohort in claim.cohorts
        }
        return [] if self.synthetic or self.results.dataset.paper_cohort in cohorts else sorted(cohorts)

    def claim_rows(self) -> dict[str, ClaimRow]:
        """Every claim that belongs to this study, by id. A finding under any other id is a slip of the study's."""
        own = [name for name, claim in claims().items() if claim.study == self.results.study]
        for name in self.findings.keys() - own:
            raise KeyError(f"{self.results.study} has no claim {name!r}. {suggest(name, own)}")
        findings = {name: self.findings.get(name, self.otherwise) for name in own}
        if not Tally.of([self.results], set()).lacking:  # more computing would not help
            findings |= {name: NOT_PLANNED for name, one in findings.items() if NOT_COMPUTED.note in one.note}
        return {name: claim_row(claims()[name], one, self.results.dataset) for name, one in findings.items()}

    def frame(self, name: str) -> pd.DataFrame:
        """One of the tables, by the name that its files have. It is empty if there was nothing to make it of."""
        return next((one.frames[name] for one in self.sections.values() if name in one.frames), pd.DataFrame())

    def show(self, name: str) -> None:
        """Display a section in a notebook."""
        from IPython.display import HTML, Image, Markdown, display

        section = self.sections[name]
        for block in section.blocks:
            if block["kind"] == "table":
                display(HTML(render_block(block)))
                continue
            if block["kind"] == "figure":
                display(Image(section.files[f"{block['stem']}.png"], alt=block["title"]))
            if text := block.get("text") or block.get("note"):
                display(Markdown(escaping.markdown(text)))

    def show_plot(self, axes: Axes, title: str) -> None:
        """Display a notebook's own plot, with its legend and a title that names the data. An empty one says so."""
        import matplotlib.pyplot as plt

        if axes.axison and not axes.has_data():
            nothing_to_show(axes)
        if legend := axes.get_legend():
            legend.set_loc("upper left")
            legend.set_bbox_to_anchor((1, 1))
        else:
            legend_below(plt.gcf())
        plt.suptitle(f"{title} ({self.source})", fontweight="bold", fontsize=10)
        with fallback_fonts(plt.gcf(), STYLE["font.family"]):
            plt.show()

    def show_findings(self) -> None:
        """Display what each section says in words, then the verdicts, in a notebook."""
        from IPython.display import Markdown, display

        for section in self.sections.values():
            if said := dict.fromkeys(block["text"] for block in section.blocks if block["kind"] == "text"):
                points = "".join(f"\n- {escaping.markdown(text)}" for text in said)
                display(Markdown(f"**{escaping.markdown(section.title)}**\n{points}"))
        self.show_verdicts()

    def show_verdicts(self) -> None:
        """Display the claims that this data could test, in a notebook."""
        from IPython.display import HTML, Markdown, display

        rows = pd.DataFrame(folded(self.claim_rows()).values(), columns=CLAIM_COLUMNS)
        tested = rows[rows["verdict"] != "not run"]
        if len(tested):
            cells = tables.as_text(tested.drop(columns=["paper", "kind"]))
            display(HTML(render_block({"kind": "table", "title": "Verdicts", "cells": cells, "note": ""})))
        if untested := len(rows) - len(tested):
            display(Markdown(f"{untested} of this chapter's {len(rows)} claims are *not run*; `claims.csv` says why."))
