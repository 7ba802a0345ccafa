"""What ``compare`` returns: a ``ComparisonTable`` in the data frames and files that ``docs/api.md`` describes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from atlasite.io.outputs import OutputFolder
from atlasite.report import tables
from atlasite.studies.comparisons import ComparisonTable

METRICS = ["accuracy", "balanced_accuracy", "auc"]
COLUMNS = (
    *(f"{name}{end}" for name in (*METRICS, "lead") for end in ("", "_low", "_high")),
    "p",
    "folds",
    "atlases",
    "adapts",
)
FILES = ("scores.csv", *(f"comparison.{suffix}" for suffix in ("csv", "md", "tex", "png", "pdf")))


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

    _comparison: ComparisonTable
    _folds: Sequence[int | str]  # each fold's number, or the site that it leaves out

    @property
    def reference(self) -> str:
        return self._comparison.reference.label

    @property
    def positive_class(self) -> str | None:
        return self._comparison.results.dataset.positive

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row per method. Metrics are fractions, and a lead is the row's accuracy minus the reference's."""
        lines = {}
        for row, scored in self._comparison.scores.items():
            lead = [one.difference, *one.interval, one.p_value] if (one := self._comparison.lead(row)) else [np.nan] * 4
            scores = scored.table.loc[METRICS].to_numpy().ravel()
            lines[row.label] = [*scores, *lead, scored.n_folds, "+".join(row.atlases), row.adapts]
        return pd.DataFrame(lines.values(), pd.Index(lines, name="method"), COLUMNS)

    @cached_property
    def scores(self) -> pd.DataFrame:
        """A row per method and tested scan."""
        parts = []
        for row in self._comparison.rows:
            for fit in self._comparison.results.finished(*row.experiments):
                one, classes = fit.predictions, np.array(fit.predictions.classes)
                by_class = dict(zip(one.classes, one.scores.T, strict=True))
                columns = {"method": row.label, "id": one.ids, "fold": self._folds[fit.fit.fold]}
                columns |= {"label": classes[one.truth], "predicted": classes[one.predicted]}
                columns["score"] = by_class.get(self.positive_class or "", one.scores[range(len(one)), one.predicted])
                if len(by_class) > 2:
                    columns |= {f"score_{label}": column for label, column in by_class.items()}
                parts.append(pd.DataFrame(columns))
        return pd.concat(parts, ignore_index=True)

    def __repr__(self) -> str:
        return self._comparison.as_text()

    def figure(self) -> Figure:
        """Return a plot of each row's accuracy with its interval, against that of the majority class."""
        return self._comparison.figure()

    def save(self, folder: str | Path) -> None:
        """Write ``comparison.csv``, ``.md``, ``.tex``, ``.png`` and ``.pdf``, and ``scores.csv``."""
        mark: dict[str, Any] = {"data": "synthetic"} if self._comparison.results.dataset.cohort.synthetic else {}
        files = {f"comparison.{suffix}": file for suffix, file in self._comparison.files(figure=True).items()}
        files["comparison.csv"] = tables.to_csv(self.table.reset_index().assign(**mark)).encode()
        files["scores.csv"] = tables.to_csv(self.scores.assign(**mark)).encode()
        OutputFolder(Path(folder), "compare").write(files)
