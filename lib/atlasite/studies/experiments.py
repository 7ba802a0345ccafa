"""``Study``: what a notebook's cell tagged ``experiment`` declares, and how the runner reads that cell."""

import json
import traceback
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from atlasite.errors import InputError, suggest
from atlasite.files import BUNDLED
from atlasite.runner.datasets import Dataset
from atlasite.runner.fits import Experiment, Fit
from atlasite.studies import NOTEBOOKS
from atlasite.studies.rows import DeclarationError, Row, fits_of

TAG = "experiment"


@dataclass(frozen=True)
class Table:
    """Rows that are tested on the same scans, each against the ``reference``."""

    title: str
    rows: Sequence[Row]
    reference: Row


def _recipe(fit: Fit) -> tuple[Any, ...]:
    """Return what decides a fit's outcome, besides its row's method and atlases."""
    settings = {name: value for name, value in fit.settings.items() if name != "model"}  # its digest stands for it
    return settings, fit.global_signal, fit.analysis, fit.train.tobytes(), fit.test.tobytes()


class Study:
    """The tables of one notebook, and so the fits that it needs.

    Parameters
    ----------
    name
        The notebook's, such as ``05_ablations``. It decides which claims are judged, and names the files.
    data
        The dataset.

    Attributes
    ----------
    tables, groups
        What ``table`` and ``group`` have declared, by name.
    """

    def __init__(self, name: str, data: Dataset) -> None:
        if name not in NOTEBOOKS:
            raise DeclarationError(f"There is no study {name!r}. {suggest(name, NOTEBOOKS)}")
        self.name, self.data = name, data
        self.tables: dict[str, Table] = {}
        self.groups: dict[str, list[Row]] = {}
        self._recipes: dict[tuple[Experiment, int], tuple[Any, ...]] = {}

    def __repr__(self) -> str:
        return f"<Study {self.name} on {self.data.name}: {', '.join([*self.tables, *self.groups])}>"

    def _distinct(self, name: str, rows: Iterable[Row]) -> dict[tuple[Any, ...], Row]:
        """Return each row once. Refuse a name that is taken, and rows that differ but would be called the same."""
        if name in self.tables or name in self.groups:
            raise DeclarationError(f"Two tables are both called {name!r}. Rename one.")
        distinct = {}
        for row in rows:
            if not isinstance(row, Row):
                raise DeclarationError(
                    f"{name}: {row!r:.60} is not a row. Make one with `kfold(data, method, atlases)`."
                )
            for fit in row.planned:
                if self._recipes.setdefault((fit.experiment, fit.fold), _recipe(fit)) != _recipe(fit):
                    raise DeclarationError(f"Two rows that differ are both called {row.label!r}. Rename one.")
            distinct[row.method, row.atlases, row.variant, *row.experiments] = row
        return distinct

    def table(self, name: str, title: str, rows: Iterable[Row], reference: Row | None = None) -> None:
        """Declare a table of accuracies.

        Parameters
        ----------
        name
            Names its files, and its section of the report.
        title
            Stands above it.
        rows
            Its lines, in order.
        reference
            The row that the others are tested against. By default the last logistic regression, or else the last row.
        """
        if not (rows := list(rows)) and not reference:
            raise DeclarationError(f"The table {name!r} needs one row or more.")
        linear = [row for row in rows if isinstance(row, Row) and row.method == "logistic"]
        reference = reference or (linear or rows)[-1]
        self.tables[name] = Table(title, list(self._distinct(name, [*rows, reference]).values()), reference)

    def group(self, name: str, rows: Iterable[Row]) -> None:
        """Declare rows whose fits are read for something other than a table of accuracies, such as attention maps."""
        self.groups[name] = list(self._distinct(name, rows).values())

    @property
    def rows(self) -> list[Row]:
        """The rows of every table and group."""
        return [
            row for rows in (*(table.rows for table in self.tables.values()), *self.groups.values()) for row in rows
        ]

    @property
    def fits(self) -> list[Fit]:
        """The fits that the rows need."""
        return fits_of(self.rows)


def experiment_cells(notebook: str) -> list[str]:
    """Return the code of a notebook's cells that are tagged ``experiment``."""
    cells = json.loads((BUNDLED / "notebooks" / f"{notebook}.ipynb").read_bytes())["cells"]
    return ["".join(cell["source"]) for cell in cells if TAG in cell["metadata"].get("tags", ())]


def read_study(notebook: str, data: Dataset) -> Study:
    """Run a notebook's ``experiment`` cells, with no kernel and only ``data`` defined, and return their ``study``.

    Raises
    ------
    DeclarationError
        If a cell has a mistake. It names the notebook and the line.
    InputError
        If the experiment does not suit the cohort, as when that is too small for its folds.
    """
    names: dict[str, Any] = {"__name__": "__main__", "data": data}
    for source in experiment_cells(notebook):
        try:
            exec(compile(source, notebook, "exec"), names)
        except Exception as error:
            if isinstance(error, InputError) and not isinstance(error, DeclarationError):
                raise
            lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == notebook]
            where = f", line {lines[-1]}" if lines else ""
            cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
            raise DeclarationError(f"The experiment of {notebook}{where}: {cause}") from error
    if not isinstance(study := names.get("study"), Study) or study.name != notebook:
        raise DeclarationError(f'{notebook} needs a cell tagged "{TAG}" that sets `study = Study("{notebook}", data)`.')
    return study
