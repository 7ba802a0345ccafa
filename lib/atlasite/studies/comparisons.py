"""Rows compared on the same scans: their table, their tidy data frames and the verdicts on them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from atlasite.evaluation.metrics import METRICS
from atlasite.evaluation.predictions import MeanOfSeeds, Predictions
from atlasite.evaluation.predictions import leads as paired_leads
from atlasite.evaluation.statistics import METHOD_NOTE, Comparison
from atlasite.io.outputs import OutputFolder
from atlasite.report import figures, verdicts
from atlasite.report.html import render_block
from atlasite.report.report import Report, Section
from atlasite.report.verdicts import Finding, span
from atlasite.runner.results import Results
from atlasite.studies.counterparts import Published
from atlasite.studies.rows import Row

METRIC_TITLES = {
    "accuracy": "Accuracy (%)",
    "balanced_accuracy": "Balanced (%)",
    "auc": "AUC (%)",
    "sensitivity": "Sensitivity (%)",
    "specificity": "Specificity (%)",
    "ppv": "PPV (%)",
    "npv": "NPV (%)",
}
COLUMNS = (
    *("Method", "Atlases", "Folds", "Published", "Published on", "Accuracy (%)", "95% interval", "Fold SD"),
    *("Balanced (%)", "AUC (%)", "Published lead", "Lead", "Lead's interval", "p (Holm)"),
)
ACCURACY_COLUMNS = ("accuracy", "low", "high", "lead", "lead_low", "lead_high", "p", "published", "published_lead")
REMOVED = "The notebook's experiment has no row that tests it."
OUR_VARIANT = "This was measured on our variant. Only the paper's method, or its authors' code, could decide it."


def progress(scored: Predictions | None) -> str:
    """Return how many folds have run, such as ``10``, ``3 of 10`` or ``not run``."""
    if scored is None:
        return "not run"
    return str(scored.planned) if scored.complete else f"{scored.n_folds} of {scored.planned}"


def seeds_run(row: Row, scored: Predictions | None) -> str:
    """Return how many of a row's seeds its score is the mean of, such as ``2 of 3 seeds``. Empty if it has just one."""
    if not (row.seeds and scored and scored.complete):
        return ""
    done, planned = len(scored.seeds) if isinstance(scored, MeanOfSeeds) else 1, 1 + len(row.seeds)
    return f"{done} seeds" if done == planned else f"{done} of {planned} seeds"


def describe(scored: Predictions) -> str:
    """Return an accuracy and its interval, for a sentence."""
    partial = "" if scored.complete else f", on {progress(scored)} folds"
    return f"{100 * scored.accuracy:.1f}% (95% interval {span(scored.interval)}{partial})"


def plotted(scored: Predictions | None) -> dict[str, Any]:
    """Return the columns of ``figures.score_plot`` that come from the scores."""
    if scored is None:
        return {}
    accuracy, low, high = 100 * np.array([scored.accuracy, *scored.interval])
    partial = "" if scored.complete else f"{progress(scored)} folds"
    return {"accuracy": accuracy, "low": low, "high": high, "partial": partial}


def metric_note(results: Results, rows: Iterable[Row]) -> str:
    """Return the note under a table of metrics."""
    positive = results.dataset.positive
    parts = [f"The positive class is {positive}." if positive else "", "An empty cell is undefined or not run."]
    if any(row.adapts for row in rows):
        parts.append("† Adapts to the test site's unlabelled scans.")
    return " ".join(filter(None, parts))


def judge(results: Results, row: Row, published: float) -> Finding:
    """Judge whether a row agrees with a published accuracy."""
    if row.absent:
        return verdicts.not_run(row.absent)
    finding, seeds = verdicts.agrees(scored := row.scored(results), published), seeds_run(row, scored)
    return of_the_paper(finding.noting(f"It rests on {seeds}.") if seeds else finding, row)


def of_the_paper(finding: Finding, row: Row) -> Finding:
    """Return the finding, as ``inconclusive`` if it rests on a variant of ours, which decides no paper's claim."""
    return finding.undecided(OUR_VARIANT) if row.is_ours else finding


def find(
    rows: Iterable[Row], method: str, version: str | None = None, atlases: Iterable[str] | None = None, **changes: Any
) -> Row:
    """Return the last row of this method that has exactly these ``changes``, and this version and atlases if given.

    If the notebook has no such row, this returns an absent one, so that a claim which needs it is ``not run``.
    """
    wanted = None if atlases is None else set(atlases)
    found = [
        row
        for row in rows
        if (row.method, row.changes) == (method, changes)
        and version in (None, row.version)
        and wanted in (None, set(row.atlases))
    ]
    return found[-1] if found else Row(method, absent=REMOVED, version=version or "", changes=changes)


@dataclass(frozen=True, eq=False)
class ComparisonTable:
    """Methods that were tested on the same scans, each against one of them.

    Attributes
    ----------
    results
        Holds the rows' fits, as far as they have run.
    rows
        The table's lines, in order.
    reference
        The row that the others are tested against.
    published
        The published accuracy of each row that has one.
    title
        Stands above the table and its figure.
    """

    results: Results
    rows: Sequence[Row]
    reference: Row
    published: Mapping[Row, Published] = field(default_factory=dict)
    title: str = "Accuracy by method"

    def beside(self, published: Callable[[Row], Published | None]) -> "ComparisonTable":
        """Return the table with the values that ``published`` finds for its rows. A variant of ours has none."""
        return replace(self, published={row: one for row in self.rows if not row.is_ours and (one := published(row))})

    def name(self, row: Row) -> str:
        """Return a row's title, with its atlases unless they are the reference's."""
        return row.title if row.atlases in ((), self.reference.atlases) else f"{row.title} ({'+'.join(row.atlases)})"

    def others(self, *methods: str) -> list[Row]:
        """Return the rows other than the reference; if ``methods`` are given, only theirs."""
        return [row for row in self.rows if row is not self.reference and (not methods or row.method in methods)]

    def variation(self, **changes: Any) -> Row:
        """Return the row that is the reference's method, version and atlases with exactly these ``changes``."""
        return find(self.rows, self.reference.method, self.reference.version, self.reference.atlases, **changes)

    @cached_property
    def scores(self) -> dict[Row, Predictions]:
        """The predictions of the rows that have run."""
        return {row: scored for row in self.rows if (scored := row.scored(self.results))}

    @cached_property
    def leads(self) -> dict[str, Comparison]:
        """Each row's lead over the reference, by name. The p-values are corrected for all rows of the table."""
        if self.reference not in self.scores:
            return {}
        rivals = {self.name(row): scored for row, scored in self.scores.items() if row is not self.reference}
        return paired_leads(rivals, self.scores[self.reference])

    @cached_property
    def published_leads(self) -> dict[str, float]:
        """Each row's published accuracy minus the reference's, in points, by name."""
        if (own := self.published.get(self.reference)) is None:
            return {}
        return {self.name(row): self.published[row].value - own.value for row in self.others() if row in self.published}

    def against(self, rivals: Iterable[Row]) -> dict[str, Comparison]:
        """Return some of the table's ``leads``, so that a claim and its table show the same p."""
        return {self.name(row): self.leads[self.name(row)] for row in rivals if self.lead(row)}

    def lead(self, row: Row) -> Comparison | None:
        """Return a row's lead over the reference, or None if either has not run."""
        return self.leads.get(self.name(row)) if row in self.scores else None

    def complete(self, rows: Iterable[Row]) -> bool:
        """Return whether the reference and these rows have all their folds."""
        return all(row in self.scores and self.scores[row].complete for row in (self.reference, *rows))

    def resting_on(self, finding: Finding, rows: Sequence[Row]) -> Finding:
        """Return the finding, as ``inconclusive`` if a row behind it lacks fits or gives every scan one class."""
        involved = {self.name(row): self.scores.get(row) for row in (self.reference, *rows)}
        return of_the_paper(finding.resting_on(involved).provided(self.complete(rows)), self.reference)

    def beats(self, rivals: Sequence[Row], claimed: Row | None = None, *, reference_wins: bool = True) -> Finding:
        """Judge whether the reference beats these rows of the table or, without ``reference_wins``, loses to them.

        ``claimed`` is the row that the claim is about. If the notebook has another reference, the claim is not run.
        """
        if claimed not in (None, self.reference):
            return verdicts.not_run((claimed and claimed.absent) or "The notebook tests its table against another row.")
        if absent := next((row.absent for row in (self.reference, *rivals) if row.absent), "" if rivals else REMOVED):
            return verdicts.not_run(absent)
        finding = verdicts.beats(
            self.against(rivals),
            self.reference.label,
            scans=len(self.scores.get(self.reference, ())),
            published=self.published_leads,
            reference_wins=reference_wins,
        )
        return self.resting_on(finding, rivals)

    def _shown_name(self, row: Row) -> str:
        """Return a row's name in a figure, which says if it lacks fits."""
        scored = self.scores.get(row)
        state = "not run" if scored is None else "" if scored.complete else f"{progress(scored)} folds"
        return f"{self.name(row)} [{state}]" if state else self.name(row)

    def accuracies(self) -> pd.DataFrame:
        """Return a tidy data frame with a line for each row. ``docs/running.md`` lists its columns."""
        lines = []
        for row in self.rows:
            line = {"row": self._shown_name(row), "model": row.title, "method": row.method, "version": row.version}
            line |= {"atlases": "+".join(row.atlases), "colour": figures.colour_of(row.method)}
            numbers: dict[str, Any] = plotted(self.scores.get(row))
            if lead := self.lead(row):
                ends = 100 * np.array([lead.difference, *lead.interval])
                numbers |= dict(zip(("lead", "lead_low", "lead_high"), ends, strict=True)) | {"p": lead.p_value}
            if row in self.published:
                numbers["published"] = self.published[row].value
            numbers["published_lead"] = self.published_leads.get(self.name(row), np.nan)
            on = self.published[row].on if row in self.published else ""
            lines.append(line | {name: numbers.get(name, np.nan) for name in ACCURACY_COLUMNS} | {"published_on": on})
        return pd.DataFrame(lines)

    def folds(self) -> pd.DataFrame:
        """Return a tidy data frame with a line for each finished fit. ``docs/running.md`` lists its columns."""
        lines = [
            {"row": self._shown_name(row), "method": row.method, "atlases": "+".join(row.atlases), "seed": seed}
            | {"site": one.fit.experiment.target_site, "fold": one.fit.fold}
            | {metric: 100 * one.metrics[metric] for metric in METRICS}
            for row in self.rows
            for seed, repeat in enumerate((row, *row.seeds), 1)
            for one in self.results.finished(*repeat.experiments)
        ]
        table = pd.DataFrame(lines, columns=["row", "method", "atlases", "seed", "site", "fold", *METRICS])
        return table.astype(dict.fromkeys(METRICS, float))

    def _line(self, row: Row) -> dict[str, Any]:
        scored = self.scores.get(row)
        folds = ", ".join(filter(None, [progress(scored), seeds_run(row, scored)]))
        line: dict[str, Any] = {"Method": row.title, "Atlases": "+".join(row.atlases), "Folds": folds}
        if scored:
            line |= {"Accuracy (%)": 100 * scored.accuracy, "95% interval": span(scored.interval)}
            line["Fold SD"] = 100 * scored.fold_accuracies.std()
            line |= {METRIC_TITLES[metric]: 100 * scored.metrics[metric] for metric in ("balanced_accuracy", "auc")}
        if lead := self.lead(row):
            line |= {"Lead": 100 * lead.difference, "Lead's interval": span(lead.interval), "p (Holm)": lead.p_value}
        if published := self.published.get(row):
            line |= {"Published": published.cell} | ({"Published on": published.on} if published.on else {})
        if self.name(row) in self.published_leads:
            line["Published lead"] = self.published_leads[self.name(row)]
        return line

    def table(self) -> pd.DataFrame:
        """Return the table as a data frame, at full precision."""
        table = pd.DataFrame([self._line(row) for row in self.rows])
        return table[[column for column in COLUMNS if column in table]]

    def figure(self) -> Figure:
        """Return a plot of each row's accuracy and interval, with the rows of the same atlases in one band."""
        rows = [row for row in self.rows if row.method != "majority"]
        sets = list(dict.fromkeys(row.atlases for row in rows))
        rows.sort(key=lambda row: (len(row.atlases), sets.index(row.atlases)))
        lines = [
            {"method": row.method, "atlases": "+".join(row.atlases), **plotted(self.scores.get(row))}
            | ({"published": self.published[row].value} if row in self.published else {})
            for row in rows
        ]
        chance = next((100 * one.accuracy for row, one in self.scores.items() if row.method == "majority"), None)
        return figures.score_figure(pd.DataFrame(lines, [row.title for row in rows]), chance=chance)

    @property
    def substitutes(self) -> str:
        """A sentence on the published values that are of another cohort, atlas or set of sites. Empty if none is."""
        if not (others := dict.fromkeys(one.on for one in self.published.values() if one.on)):
            return ""
        return f"Some published values are on other data than the row beside them: {'; '.join(others)}."

    @property
    def note(self) -> str:
        """The note under the table, which says what its leads and published values refer to."""
        reference, parts = self.reference, []
        if self.leads or self.published_leads:
            namesakes = any(row.title == reference.title and row.atlases != reference.atlases for row in self.rows)
            name = f"{reference.title} under {'+'.join(reference.atlases)}" if namesakes else reference.title
            parts.append(
                f"Lead: the row's accuracy minus that of {name}, in points, on the scans that both were tested on."
            )
        if self.substitutes:
            parts.append("Published on: the paper's cohort, atlases or sites, where ours are substitutes for them.")
        if any(row.seeds for row in self.rows):
            parts.append("A row with several seeds has their mean.")
        return " ".join([*parts, METHOD_NOTE, metric_note(self.results, self.rows)])

    def _warnings(self) -> list[str]:
        lines = []
        for row in self.scores:
            finished = self.results.finished(*row.experiments)
            if warned := [one.outcome.warnings[0] for one in finished if one.outcome.warnings]:
                lines.append(f"{self.name(row)}, in {len(warned)} of {len(finished)} fits, such as: {warned[0]}")
        return lines

    def with_caution(self, answer: str) -> str:
        """Return an answer that rests on the table's leads, with a warning if some of its rows lack fits."""
        planned = [row for row in self.rows if not row.absent]
        unfinished = sum(row not in self.scores or not self.scores[row].complete for row in planned)
        if not (unfinished and self.leads):
            return answer
        return f"{answer} This may change: fits are lacking in {unfinished} of the table's {len(planned)} rows."

    def present(self, section: Section, name: str, answer: str) -> str:
        """Add an answer and the table, in files of this ``name``, to a section. Return the answer as it was added."""
        reasons = list(dict.fromkeys(row.absent for row in self.rows if row.absent))
        if all(row.absent for row in self.rows):
            section.not_run(" ".join(reasons))
            return f"Not run. {' '.join(reasons)}"
        section.answer(answer := self.with_caution(answer))
        for reason in (reason for reason in reasons if reason != self.reference.absent):
            section.say(f"Some rows are not run. {reason}")
        section.table(name, self.title, self.table(), self.note)
        section.warn(self._warnings())
        return answer

    def _alone(self) -> Section:
        """Return a section that has just the table."""
        section = Report(self.results, self.title).section("table", self.title)
        section.table("table", self.title, self.table(), self.note)
        return section

    def _repr_html_(self) -> str:
        return render_block(self._alone().blocks[-1])

    def as_text(self) -> str:
        """Return the table with its title and its note, for a terminal."""
        block = self._alone().blocks[-1]
        header, *lines = block["cells"]
        body = pd.DataFrame(lines, columns=header).drop(columns=["Atlases", "Fold SD"], errors="ignore")
        return f"{block['title']}\n{body.set_index('Method').rename_axis(None).to_string()}\n{block['note']}"

    def files(self, *, figure: bool = False) -> dict[str, bytes]:
        """Return the table as CSV, Markdown and LaTeX and, if asked, its figure as PNG and PDF, by suffix."""
        section = self._alone()
        if figure:
            section.figure("table", self.title, self.figure())
        return {Path(name).suffix[1:]: content for name, content in section.files.items()}

    def save(self, path: str | Path, title: str = "") -> list[Path]:
        """Write the table as CSV, Markdown and LaTeX, as a study's tables are written.

        Parameters
        ----------
        path
            Where the files go, without their suffix, such as ``"my_tables/fusion"``.
        title
            The caption, in place of the table's own.

        Returns
        -------
        list of Path
            The three files. Saving again replaces them, unless they have been edited.
        """
        path, files = Path(path), replace(self, title=title or self.title).files()
        stem = path.stem if path.suffix[1:] in files else path.name
        OutputFolder(path.parent, "notebook").write({f"{stem}.{suffix}": file for suffix, file in files.items()})
        return [path.parent / f"{stem}.{suffix}" for suffix in files]
