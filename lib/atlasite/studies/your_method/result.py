"""Rows that were tested on the same folds, as one table with paired tests."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from atlasite.data.cohort import Cohort
from atlasite.errors import InputError, suggest
from atlasite.evaluation.predictions import Predictions, leads
from atlasite.evaluation.protocols import Folds
from atlasite.evaluation.statistics import METHOD_NOTE
from atlasite.io.outputs import OutputFolder
from atlasite.report import figures, tables
from atlasite.report.verdicts import span
from atlasite.studies.your_method.rows import MethodRow

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SHOWN = {"accuracy": "Accuracy (%)", "balanced_accuracy": "Balanced (%)", "auc": "AUC (%)", "lead": "Lead"}
COLUMNS = (*(f"{name}{end}" for name in SHOWN for end in ("", "_low", "_high")), "p", "folds", "atlases", "adapts")
FILES = ("scores.csv", *(f"comparison.{suffix}" for suffix in ("csv", "md", "tex", "png", "pdf")))


def choose_reference(rows: Mapping[str, MethodRow], wanted: str | None) -> str:
    """Return the name of the row that the others are tested against.

    ``wanted`` is a row's name or a method's, by default ``logistic``. Of a method's rows, the one whose atlases are
    nearest to the first row's is chosen.
    """
    if wanted is not None and wanted in rows:
        return wanted
    found = [name for name, row in rows.items() if (wanted or "logistic") in (row.method, name)]
    if not found:
        raise InputError(f"reference: there is no row {wanted!r}. {suggest(str(wanted), rows)}")
    first = set(next(iter(rows.values())).atlases)
    return min(found, key=lambda name: len(first.symmetric_difference(rows[name].atlases)))


@dataclass(frozen=True, eq=False, repr=False)
class ComparisonResult:
    """What ``compare`` returns.

    Attributes
    ----------
    table, scores : DataFrame
        A row per method, and per method and scan. ``docs/api.md`` lists their columns.
    reference : str
        The row that the others were tested against.
    positive_class : str or None
    """

    _cohort: Cohort
    _folds: Folds
    _rows: Mapping[str, MethodRow]
    reference: str
    positive_class: str | None
    _source: str = ""

    @cached_property
    def _classes(self) -> list[str]:
        return np.unique(self._cohort.labels).tolist()

    @cached_property
    def _predictions(self) -> dict[str, Predictions]:
        def of_fit(fold: int | str, answers: Mapping[str, np.ndarray]) -> Predictions:
            return Predictions.of_fit(self._cohort, self._folds[fold], answers, self._classes, self.positive_class)

        return {
            name: Predictions.joined([of_fit(*fit) for fit in row.tested.items()], len(self._folds))
            for name, row in self._rows.items()
        }

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row per method. Metrics are fractions, and a lead is the row's accuracy minus the reference's."""
        rivals = {name: one for name, one in self._predictions.items() if name != self.reference}
        paired, lines = leads(rivals, self._predictions[self.reference]), {}
        for name, row in self._rows.items():
            scores = self._predictions[name].table.loc[["accuracy", "balanced_accuracy", "auc"]].to_numpy().ravel()
            lead = [one.difference, *one.interval, one.p_value] if (one := paired.get(name)) else [np.nan] * 4
            lines[name] = [*scores, *lead, len(row.tested), "+".join(row.atlases), row.adapts]
        return pd.DataFrame(lines.values(), pd.Index(lines, name="method"), COLUMNS)

    @cached_property
    def scores(self) -> pd.DataFrame:
        """A row per method and tested scan."""
        parts, classes = [], np.array(self._classes)
        for name, one in self._predictions.items():
            by_class = dict(zip(self._classes, one.scores.T, strict=True))
            of_predicted, folds = (
                one.scores[np.arange(len(one)), one.predicted],
                np.array([*self._rows[name].tested]),
            )
            columns = {"method": name, "id": one.ids, "fold": folds[one.folds], "label": classes[one.truth]}
            columns["predicted"] = classes[one.predicted]
            columns["score"] = by_class.get(self.positive_class or "", of_predicted)
            if len(by_class) > 2:
                columns |= {f"score_{label}": column for label, column in by_class.items()}
            parts.append(pd.DataFrame(columns))
        return pd.concat(parts, ignore_index=True)

    @property
    def _title(self) -> str:
        sites = isinstance(next(iter(self._folds)), str)
        design = (
            f"Leaving out each of {len(self._folds)} sites" if sites else f"{len(self._folds)}-fold cross-validation"
        )
        source = "synthetic data" if self._cohort.synthetic else self._source
        return f"{design} ({source})" if source else design

    @property
    def _note(self) -> str:
        return (
            f"Lead: the row's accuracy minus that of {self.reference}, in points, on the scans that both were tested "
            f"on. {METHOD_NOTE} p is corrected by Holm's method over the rows."
            + (f" The positive class is {self.positive_class}." if self.positive_class else "")
            + (" † Adapts to the test site's unlabelled scans." if self.table["adapts"].any() else "")
        )

    def _names(self) -> list[str]:
        return [f"{name} †" if row.adapts else name for name, row in self._rows.items()]

    def _cells(self) -> list[list[str]]:
        table, shown = self.table, {"Method": self._names()}
        shown["Folds"] = [f"{count} of {len(self._folds)}" for count in table["folds"]]
        for name, title in SHOWN.items():
            values = table[[name, f"{name}_low", f"{name}_high"]].to_numpy()
            shown[title] = [
                f"{tables.decimal(100 * one)} ({span(ends)})" if one == one else "" for one, *ends in values
            ]
        return tables.as_text(pd.DataFrame(shown | {"p (Holm)": table["p"].tolist()}))

    def __repr__(self) -> str:
        header, *rows = self._cells()
        body = pd.DataFrame(rows, columns=header).set_index("Method").rename_axis(None).to_string()
        return f"{self._title}\n{body}\n{self._note}"

    def figure(self) -> "Figure":
        """Return a plot of each row's accuracy with its interval, against that of the majority class."""
        table, planned = self.table, len(self._folds)
        lines = 100 * table[["accuracy", "accuracy_low", "accuracy_high"]].set_axis(["accuracy", "low", "high"], axis=1)
        lines["method"] = [row.method for row in self._rows.values()]
        lines["partial"] = [f"{count} of {planned} folds" if count < planned else "" for count in table["folds"]]
        lines.index, floor = pd.Index(self._names()), lines["method"].to_numpy() == "majority"
        return figures.score_figure(lines[~floor].assign(atlases=""), chance=next(iter(lines["accuracy"][floor]), None))

    def save(self, folder: str | Path) -> None:
        """Write ``comparison.csv``, ``.md``, ``.tex``, ``.png`` and ``.pdf``, and ``scores.csv``."""
        mark: dict[str, Any] = {"data": "synthetic"} if self._cohort.synthetic else {}
        cells = self._cells()
        files = {
            "comparison.csv": tables.to_csv(self.table.reset_index().assign(**mark)).encode(),
            "comparison.md": tables.to_markdown(cells, self._title, self._note).encode(),
            "comparison.tex": tables.to_latex(cells, self._title, self._note).encode(),
            "scores.csv": tables.to_csv(self.scores.assign(**mark)).encode(),
            **{f"comparison.{suffix}": image for suffix, image in figures.render(self.figure(), self._title).items()},
        }
        OutputFolder(Path(folder), "compare").write(files)
