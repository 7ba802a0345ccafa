"""``StudyReport``: the report of a notebook that declares its experiment, with tidy data frames to draw from."""

from collections.abc import Callable, Iterable, Mapping, Sequence

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.figure import Figure

from atlasite.errors import InputError, suggest
from atlasite.report import verdicts
from atlasite.report.published import cells, claims
from atlasite.report.report import Report, Section
from atlasite.runner.results import Results
from atlasite.studies import answers
from atlasite.studies.comparisons import REMOVED, ComparisonTable, find, judge
from atlasite.studies.counterparts import Published
from atlasite.studies.derived import with_derived
from atlasite.studies.experiments import Study, Table
from atlasite.studies.rows import Row, lacking

PublishedOf = Callable[[Row], Published | None]


def _named(name: str, known: Mapping[str, object]) -> str:
    if name not in known:
        raise InputError(f"The report has nothing called {name!r}. {suggest(name, known)}")
    return name


class StudyReport(Report):
    """What a notebook's experiment gave.

    Attributes
    ----------
    study
        The experiment, as the notebook declared it.
    comparisons
        Each of its tables, by name.
    tidy
        Further data frames for the notebook's figures, by name.
    """

    def __init__(self, study: Study, results: Results) -> None:
        super().__init__(with_derived(results, study.rows), study.name[3:].replace("_", " ").capitalize())
        self.study = study
        self.comparisons: dict[str, ComparisonTable] = {}
        self.tidy: dict[str, pd.DataFrame] = {}
        self._empty: set[str] = set()  # the sections that have no results to draw

    def comparison(self, name: str, published: PublishedOf = lambda row: None) -> ComparisonTable:
        """Return a declared table with its ``published`` values. One that the notebook lacks has one absent row."""
        removed = Row("majority", absent=REMOVED)
        table = self.study.tables.get(name, Table(name.replace("_", " ").capitalize(), [removed], removed))
        compared = ComparisonTable(self.results, table.rows, table.reference, title=table.title)
        self.comparisons[name] = compared.beside(published)
        return self.comparisons[name]

    def present(self, name: str, answer: str = "") -> str:
        """Add a section with a declared table and its answer, which is returned. By default that ranks its rows."""
        table = self.comparisons.get(name) or self.comparison(name)
        answer = table.present(self.section(name, table.title), name, answer or answers.ranking(table))
        if not any(row.method != "majority" for row in table.scores):
            self._empty.add(name)
        return answer

    def rows(self, name: str) -> Sequence[Row]:
        """Return the rows of a declared table or group; none if the notebook lacks it."""
        return self.study.tables[name].rows if name in self.study.tables else self.study.groups.get(name, [])

    def not_run(self, name: str, title: str, reason: str, claim_ids: Iterable[str] = ()) -> Section:
        """Add a section that says why it has no results, as do its claims. With no ``reason``, its fits are to come."""
        finding, section = verdicts.not_run(reason), self.section(name, title)
        self.findings |= dict.fromkeys(claim_ids, finding)
        self._empty.add(name)
        section.not_run(finding.note)
        return section

    def judge_cells(self, table: str, rows: Sequence[Row], version: str) -> None:
        """Judge each cell of a published table by atlases and method. Only a row on the very same atlases can."""
        for atlases, columns in cells(table).items():
            for method in (method for method in columns if f"{table}/{atlases}/{method}" in claims()):
                row = find(rows, method, version if method == "aidfusion" else None, atlases.split("+"))
                missing = self.results.dataset.missing(atlases.split("+"))
                claim = f"{table}/{atlases}/{method}"
                self.findings[claim] = (
                    verdicts.not_run(lacking(missing)) if missing else judge(self.results, row, claims()[claim].value)
                )

    def accuracies(self, name: str) -> pd.DataFrame:
        """Return a table's accuracies, leads and published values, in a tidy data frame with a line for each row."""
        return self.comparisons[_named(name, self.comparisons)].accuracies()

    def scores(self, name: str) -> pd.DataFrame:
        """Return a table's metrics, in percent, in a tidy data frame with a line for each finished fit."""
        return self.comparisons[_named(name, self.comparisons)].folds()

    def show(self, name: str, figure: Figure | None = None, title: str = "", note: str = "") -> None:
        """Display a section, with a figure of the notebook's own if one is given. That figure is the one saved.

        Parameters
        ----------
        name
            Of a table that the experiment declares, or of another section.
        figure
            Stands below the section's first table, or at its end. It is left out if the section has no results.
        title, note
            The figure's. By default its title is the section's.
        """
        section = self.sections[_named(name, self.sections)]
        if figure is not None:
            plt.close(figure)  # or Jupyter would show it a second time
        if figure is not None and name not in self._empty:
            substitutes = self.comparisons[name].substitutes if name in self.comparisons else ""
            block = section.figure(name, title or section.title, figure, f"{note} {substitutes}".strip())
            blocks = [one for one in section.blocks if one.get("stem") != block["stem"]]  # the cell may be run again
            place = next((at + 1 for at, one in enumerate(blocks) if one["kind"] == "table"), len(blocks))
            section.blocks[:] = [*blocks[:place], block, *blocks[place:]]
        super().show(name)
