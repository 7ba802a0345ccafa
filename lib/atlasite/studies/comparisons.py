"""Rows compared on the same scans, as a table, a figure and verdicts."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from atlasite.errors import InputError
from atlasite.evaluation.predictions import Predictions
from atlasite.evaluation.predictions import leads as paired_leads
from atlasite.evaluation.statistics import METHOD_NOTE, Comparison
from atlasite.io.outputs import OutputFolder
from atlasite.report import figures, verdicts
from atlasite.report.html import render_block
from atlasite.report.published import cells, number
from atlasite.report.report import Report, Section
from atlasite.report.verdicts import Finding, span
from atlasite.runner.fits import Experiment
from atlasite.runner.results import Finished, Results
from atlasite.studies.rows import Row, lacking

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
    *("Method", "Atlases", "Folds", "Published", "Accuracy (%)", "95% interval", "Fold SD", "Balanced (%)", "AUC (%)"),
    *("Lead", "Lead's interval", "p (Holm)"),
)
FIT_COLUMNS = ("Row", "Site", "Fold")
NOT_YET = "The fits that would answer this have not run yet."
OUR_VARIANT = (
    "This was measured on our variant, which cannot decide the paper's claim; "
    "`settings.aidfusion.variant: paper` runs the paper's."
)


def progress(scored: Predictions | None) -> str:
    """Return how many folds have run, such as ``10``, ``3 of 10`` or ``not run``."""
    if scored is None:
        return "not run"
    return str(scored.planned) if scored.complete else f"{scored.n_folds} of {scored.planned}"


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
        return Finding("not run", note=row.absent)
    return of_the_paper(verdicts.agrees(results.scored(*row.experiments), published), row)


def of_the_paper(finding: Finding, row: Row) -> Finding:
    """Return the finding, as ``inconclusive`` if it rests on a variant of ours, which decides no paper's claim."""
    return finding.undecided(OUR_VARIANT) if row.is_ours else finding


def compare_with_cells(report: Report, table: str, rows: Sequence[Row]) -> dict[Row, str]:
    """Judge each cell of a table whose rows are sets of atlases; return the cells that match ``rows``."""
    matched = {}
    for atlases, columns in cells(table).items():
        for method, cell in columns.items():
            missing = report.results.dataset.missing(atlases.split("+"))
            finding = Finding(
                "not run", note=lacking(missing) if missing else "The parameters leave these atlases out."
            )
            for row in rows:
                if (row.method, row.variant, set(row.atlases)) == (method, "default", set(atlases.split("+"))):
                    matched[row], finding = cell, judge(report.results, row, number(cell))
            report.findings[f"{table}/{atlases}/{method}"] = finding
    return matched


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
    known
        Published accuracies by experiments, from which ``at`` takes those of single sites.
    """

    results: Results
    rows: Sequence[Row]
    reference: Row
    published: Mapping[Row, str] = field(default_factory=dict)
    known: Mapping[tuple[Experiment, ...], str] = field(default_factory=dict)

    @classmethod
    def declared(cls, results: Results, rows: Sequence[Row], reference: Row | None, report: Report) -> Self:
        """Return the table of a reader's own rows, each once, with the published values that ``report`` knows.

        The reference, unless given, is the last logistic regression, or else the last row.
        """
        if not rows:
            raise InputError("A comparison needs one row or more.")
        reference = reference or next((row for row in reversed(rows) if row.method == "logistic"), rows[-1])
        distinct: dict[tuple[object, ...], Row] = {}
        for row in (*rows, reference):
            earlier = distinct.get(name := (row.method, row.atlases, row.variant), row)
            first, second = ([(fit.experiment, fit.settings) for fit in one.fits] for one in (earlier, row))
            if first != second:
                raise InputError(f"Two rows that differ are both called {row.title!r}. Give one a variant's name.")
            distinct[name] = row
        known = {key: cell for section in report.sections.values() for key, cell in section.published.items()}
        published = {row: known[key] for row in distinct.values() if (key := tuple(row.experiments)) in known}
        return cls(results, list(distinct.values()), reference, published, known)

    def at(self, *sites: str) -> Self:
        """Return the same comparison on some of its target sites."""
        rows = {row: row.at(*sites) for row in self.rows}
        published = {row: self.known[key] for row in rows.values() if (key := tuple(row.experiments)) in self.known}
        return replace(self, rows=list(rows.values()), reference=rows[self.reference], published=published)

    @classmethod
    def against_logistic(cls, results: Results, rows: Sequence[Row]) -> "ComparisonTable":
        """Return the rows tested against logistic regression, the reference where no paper's claim names one."""
        return cls(results, rows, find(rows, "logistic"))

    def name(self, row: Row) -> str:
        """Return a row's title, with its atlases unless they are the reference's."""
        return row.title if row.atlases in ((), self.reference.atlases) else f"{row.title} ({'+'.join(row.atlases)})"

    @cached_property
    def scores(self) -> dict[Row, Predictions]:
        """The predictions of the rows that have run."""
        return {row: scored for row in self.rows if (scored := self.results.scored(*row.experiments))}

    @cached_property
    def leads(self) -> dict[str, Comparison]:
        """Each row's lead over the reference, by name. The p-values are corrected for all rows of the table."""
        if self.reference not in self.scores:
            return {}
        rivals = {self.name(row): scored for row, scored in self.scores.items() if row is not self.reference}
        return paired_leads(rivals, self.scores[self.reference])

    def against(self, rivals: Iterable[Row]) -> dict[str, Comparison]:
        """Return some of the table's ``leads``, so that a claim and its table show the same p."""
        return {name: self.leads[name] for name in map(self.name, rivals) if name in self.leads}

    def complete(self, rows: Iterable[Row]) -> bool:
        """Return whether the reference and these rows have all their fits."""
        return all(row in self.scores and self.scores[row].complete for row in (self.reference, *rows))

    def resting_on(self, finding: Finding, rows: Sequence[Row]) -> Finding:
        """Return the finding, as ``inconclusive`` if a row behind it lacks fits or gives every scan one class."""
        involved = {self.name(row): self.scores.get(row) for row in (self.reference, *rows)}
        return of_the_paper(finding.resting_on(involved).provided(self.complete(rows)), self.reference)

    def beats(self, rivals: Sequence[Row]) -> Finding:
        """Judge whether the reference beats these rows of the table."""
        if absent := self.reference.absent or next((row.absent for row in rivals if row.absent), ""):
            return Finding("not run", note=absent)
        return self.resting_on(verdicts.beats(self.against(rivals)), rivals)

    def loses_to(self, row: Row) -> Finding:
        """Judge whether a row of the table beats the reference."""
        if absent := self.reference.absent or row.absent:
            return Finding("not run", note=absent)
        return self.resting_on(verdicts.beats(self.against([row]), reference_wins=False), [row])

    def _line(self, row: Row) -> dict[str, Any]:
        scored = self.scores.get(row)
        line: dict[str, Any] = {"Method": row.title, "Atlases": "+".join(row.atlases), "Folds": progress(scored)}
        if scored:
            line |= {"Accuracy (%)": 100 * scored.accuracy, "95% interval": span(scored.interval)}
            line["Fold SD"] = 100 * scored.fold_accuracies.std()
            line |= {METRIC_TITLES[metric]: 100 * scored.metrics[metric] for metric in ("balanced_accuracy", "auc")}
        if lead := self.leads.get(self.name(row)):
            line |= {"Lead": 100 * lead.difference, "Lead's interval": span(lead.interval)}
            line["p (Holm)"] = lead.p_value
        return line | ({"Published": self.published[row]} if row in self.published else {})

    def table(self) -> pd.DataFrame:
        """Return the table as a data frame, at full precision."""
        table = pd.DataFrame([self._line(row) for row in self.rows])
        return table[[column for column in COLUMNS if column in table]]

    @cached_property
    def _drawn(self) -> list[Row]:
        """All but the majority class, which is a line, with the rows of the same atlases together."""
        rows = [row for row in self.rows if row.method != "majority"]
        sets = list(dict.fromkeys(row.atlases for row in rows))
        return sorted(rows, key=lambda row: (len(row.atlases), sets.index(row.atlases)))

    @property
    def palette(self) -> dict[str, str]:
        """The colour of each ``Row`` of ``folds`` and ``history``, in the order in which ``draw`` has them."""
        return {self.name(row): figures.colour_of(row.method) for row in self._drawn}

    def _by_fit(self) -> list[tuple[tuple[str, str, int], Finished]]:
        fits = ((row, one) for row in self._drawn for one in self.results.finished(*row.experiments))
        return [((self.name(row), one.fit.experiment.target_site, one.fit.fold), one) for row, one in fits]

    def folds(self) -> pd.DataFrame:
        """Return a line for each finished fit, with its metrics."""
        lines = [(*fit, *(100 * one.metrics[metric] for metric in METRIC_TITLES)) for fit, one in self._by_fit()]
        table = pd.DataFrame(lines, columns=[*FIT_COLUMNS, *METRIC_TITLES.values()])
        return table.astype(dict.fromkeys(METRIC_TITLES.values(), float))

    def history(self, name: str) -> pd.DataFrame:
        """Return a line for each iteration or epoch of each fit that recorded ``name``; of several, the largest."""
        lines = [
            (*fit, step, float(value.max()))
            for fit, one in self._by_fit()
            for step, value in enumerate(one.outcome.arrays.get(name, ()), 1)
        ]
        return pd.DataFrame(lines, columns=[*FIT_COLUMNS, "Step", "Value"]).astype({"Step": int, "Value": float})

    def _has_run(self, about: Sequence[Row] | None) -> bool:
        return any(self.results.finished(*row.experiments) for row in (self._drawn if about is None else about))

    def draw(self, axes: Axes, about: Sequence[Row] | None = None) -> None:
        """Draw each row's accuracy, once one of the rows that the plot is ``about`` has run."""
        if not self._has_run(about):
            figures.nothing_to_show(axes, next((row.absent for row in about or self.rows if row.absent), NOT_YET))
            return
        lines = [
            {"method": row.method, "atlases": "+".join(row.atlases), **plotted(self.scores.get(row))}
            | ({"published": number(self.published[row])} if row in self.published else {})
            for row in self._drawn
        ]
        chance = next((100 * one.accuracy for row, one in self.scores.items() if row.method == "majority"), None)
        figures.score_plot(axes, pd.DataFrame(lines, [row.title for row in self._drawn]), chance=chance)

    def figure(self, about: Sequence[Row] | None = None) -> Figure:
        """Return the plot of ``draw`` as a figure, with its legend."""
        figure, [[axes]] = figures.panels(size=(9, 0.9 + 0.25 * len(self._drawn)))
        self.draw(axes, about)
        figures.legend_below(figure)
        return figure

    @property
    def note(self) -> str:
        """The note under the table, which says what its leads and published values refer to."""
        reference, parts = self.reference, []
        if self.leads:
            namesakes = any(row.title == reference.title and row.atlases != reference.atlases for row in self.rows)
            name = reference.title + f" under {'+'.join(reference.atlases)}" * namesakes
            parts.append(
                f"Lead: the row's accuracy minus that of {name}, in points, on the scans that both were tested on."
            )
        if any(row.is_ours and row in self.published for row in self.rows):
            parts.append("A published value beside a variant of ours is that of the paper's own method.")
        return " ".join([*parts, METHOD_NOTE, metric_note(self.results, self.rows)])

    def _warnings(self) -> list[str]:
        lines = []
        for row in self.scores:
            finished = self.results.finished(*row.experiments)
            if warned := [one.outcome.warnings[0] for one in finished if one.outcome.warnings]:
                lines.append(f"{self.name(row)}, in {len(warned)} of {len(finished)} fits, such as: {warned[0]}")
        return lines

    def with_caution(self, answer: str) -> str:
        """Return the answer, with a warning that it may change if some of the table's rows lack fits."""
        planned = [row for row in self.rows if not row.absent]
        unfinished = sum(row not in self.scores or not self.scores[row].complete for row in planned)
        if not unfinished or "not run yet" in answer:
            return answer
        return f"{answer} This may change: fits are lacking in {unfinished} of the table's {len(planned)} rows."

    def present(
        self,
        section: Section,
        name: str,
        title: str,
        answer: str,
        *,
        figure: bool = True,
        about: Sequence[Row] | None = None,
    ) -> str:
        """Add the answer, the table and its figure to a section of a report.

        Parameters
        ----------
        section
            Receives them.
        name
            Names their files.
        title
            Stands above the table and the figure.
        answer
            The sentence that answers the table's question; ``studies/answers.py`` has the usual ones.
        figure
            Whether to draw the accuracies.
        about
            The rows that the question is about; by default all. Nothing is drawn until one of them has run.

        Returns
        -------
        str
            The answer, with a caution if fits are lacking.
        """
        section.comparisons[name] = self
        section.published |= {tuple(row.experiments): cell for row, cell in self.published.items() if row.fits}
        reasons = list(dict.fromkeys(row.absent for row in self.rows if row.absent))
        if all(row.absent for row in self.rows):
            section.not_run(" ".join(reasons))
            return f"Not run. {' '.join(reasons)}"
        answer = self.with_caution(answer)
        section.answer(answer)
        for reason in (reason for reason in reasons if reason not in answer):
            section.say(f"Some rows are not run. {reason}")
        section.table(name, title, self.table(), self.note)
        if figure and self._has_run(about):
            note = "Rows in one band have the same atlases, named at the right."
            section.figure(name, title, self.figure(about), note)
        section.warn(self._warnings())
        return answer

    def _alone(self, title: str) -> tuple[Section, dict[str, Any]]:
        section = Report(self.results, title).section("table", title)
        return section, section.table("table", title, self.table(), self.note)

    def _repr_html_(self) -> str:
        return render_block(self._alone("Accuracy by method")[1])

    def save(self, path: str | Path, title: str = "Accuracy by method") -> list[Path]:
        """Write the table as CSV, Markdown and LaTeX, as a study's tables are written.

        Parameters
        ----------
        path
            Where the files go, without their suffix, such as ``"my_tables/fusion"``.
        title
            The caption.

        Returns
        -------
        list of Path
            The three files. Saving again replaces them, unless they have been edited.
        """
        path, (section, block) = Path(path), self._alone(title)
        stem = path.stem if path.suffix[1:] in block["suffixes"] else path.name
        files = {f"{stem}.{suffix}": section.files[f"{block['stem']}.{suffix}"] for suffix in block["suffixes"]}
        OutputFolder(path.parent, "notebook").write(files)
        return [path.parent / name for name in files]


def by_site(
    results: Results,
    rows: Sequence[Row],
    sites: Sequence[str],
    published: Mapping[str, Mapping[str, str]] | None = None,
) -> pd.DataFrame:
    """Return all seven metrics for each site and row, beside the ``published`` accuracies by site and method."""
    lines = []
    for site in sites:
        for row in rows:
            scored = results.scored(*row.at(site).experiments)
            line: dict[str, Any] = {"Site": site, "Method": row.title, "Folds": progress(scored)}
            if published:
                line["Published accuracy"] = "" if row.is_ours else published.get(site, {}).get(row.method)
            if scored:
                line |= {"Accuracy (%)": 100 * scored.accuracy, "Accuracy's interval": span(scored.interval)}
                line |= {METRIC_TITLES[metric]: 100 * value for metric, value in scored.metrics.items()}
                line["Scans"] = str(len(scored))
            lines.append(line)
    return pd.DataFrame(lines)


def find(rows: Iterable[Row], method: str, variant: str = "default") -> Row:
    """Return the last such row: that with the most atlases, where there are several."""
    return [row for row in rows if (row.method, row.variant) == (method, variant)][-1]


def find_version(rows: Iterable[Row], version: str) -> Row:
    """Return the row of AIDFusion or maLRR in this version, with nothing else changed."""
    return next(row for row in rows if row.version == version and row.variant in ("default", version))


def first_of(rows: Sequence[Row], methods: Iterable[str]) -> list[Row]:
    """Return each method's first row."""
    return [next(row for row in rows if row.method == method) for method in methods]
