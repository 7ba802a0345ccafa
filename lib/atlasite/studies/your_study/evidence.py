"""What the records of notebook 12 show. A row counts only when all its folds are there: part of one is no result."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from atlasite.evaluation.predictions import Predictions
from atlasite.runner.results import Finished, Results
from atlasite.studies.rows import Row
from atlasite.studies.your_study.design import Design


@dataclass(frozen=True, eq=False)
class Evidence:
    results: Results
    design: Design

    def finished(self, row: Row) -> list[Finished]:
        finished = self.results.finished(*row.experiments)
        return finished if len(finished) == len(row.fits) else []

    def why_not(self, row: Row) -> str:
        done = len(self.results.finished(*row.experiments))
        return (
            row.absent or f"The ledger has {done} of its {len(row.fits)} folds; `atlasite run --only 12` fits the rest."
        )

    def predictions(self, row: Row, suffix: str = "") -> Predictions | None:
        if not (finished := self.finished(row)):
            return None
        dataset, fits = self.results.dataset, []
        for one in finished:
            answers = one.outcome.arrays | {name: one.outcome[name + suffix] for name in ("predicted", "scores")}
            split = one.fit.train, one.fit.test
            fits.append(Predictions.of_fit(dataset.cohort, split, answers, dataset.classes, dataset.positive))
        return Predictions.joined(fits, len(fits))

    @cached_property
    def method(self) -> Predictions | None:
        return self.predictions(self.design.method)

    @cached_property
    def majority(self) -> Predictions | None:
        return self.predictions(self.design.majority)

    @cached_property
    def confound_names(self) -> list[str]:
        return list(self.differences.get("Confound", ()))

    @property
    def differences(self) -> pd.DataFrame:
        return self.results.summary.get("differences", pd.DataFrame())

    @cached_property
    def confounds(self) -> Predictions | None:
        return self.predictions(self.design.confounds) if self.confound_names else None

    @cached_property
    def adjusted(self) -> Predictions | None:
        return self.predictions(self.design.adjusted) if self.confound_names else None

    def _null(self, name: str) -> np.ndarray:
        return np.concatenate([one.outcome[f"null_{name}"] for one in self.finished(self.design.permuted)], axis=1)

    @cached_property
    def null(self) -> pd.DataFrame | None:
        """The metrics of each permutation."""
        if self.method is None or not self.finished(self.design.permuted):
            return None
        return self.method.null_metrics(*map(self._null, ("truth", "predicted", "ranks")))

    @cached_property
    def is_testable(self) -> bool:
        """False if no permutation changed a label: each site has a single class."""
        return self.method is not None and bool((self._null("truth") != self.method.truth).any())

    @cached_property
    def curve(self) -> dict[int, Predictions]:
        """By the mean number of training scans, rising; empty unless there are two sizes."""
        rows = [row for row in (*self.design.smaller, self.design.method) if row.fits]
        scores = [self.predictions(row) for row in rows[:-1]] + [self.method]
        sizes = [round(np.mean([len(fit.train) for fit in row.fits])) for row in rows]
        curve = {size: one for size, one in zip(sizes, scores, strict=False) if one is not None}
        return curve if len(curve) == len(rows) > 1 else {}

    @cached_property
    def patterns(self) -> np.ndarray:
        """(folds, classes, edges)."""
        return np.array([one.outcome["pattern"] for one in self.finished(self.design.method)], np.float32)
