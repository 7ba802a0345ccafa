"""What the records of notebook 12 show. A row has a result only once all its folds have finished."""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

import numpy as np
import pandas as pd

from atlasite.evaluation.permutation import stopping_point
from atlasite.evaluation.predictions import Predictions
from atlasite.report.performance import beats_chance
from atlasite.runner.results import Finished, Results
from atlasite.studies.rows import Row
from atlasite.studies.your_study.design import Design

BALANCED = "balanced_accuracy"
MOTION = re.compile(r"motion|movement|displacement|dvars|(?<![a-z])(mean)?(fd|rms)", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Evidence:
    """The predictions, permutations and patterns of notebook 12, as far as the ledger has them."""

    results: Results
    design: Design

    def finished(self, row: Row) -> list[Finished]:
        """Return the row's fits if all have finished, and otherwise none."""
        finished = self.results.finished(*row.experiments)
        return finished if len(finished) == len(row.fits) else []

    def why_not(self, row: Row) -> str:
        """Return why a row has no result."""
        done = len(self.results.finished(*row.experiments))
        return (
            row.absent or f"The ledger has {done} of its {len(row.fits)} folds; `atlasite run --only 12` fits the rest."
        )

    def predictions(self, row: Row, suffix: str = "") -> Predictions | None:
        """Return a finished row's predictions. ``suffix`` picks those of one confound."""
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

    @property
    def lacks_motion(self) -> bool:
        """Whether the cohort has no measure of head motion, in its own column or in one that is named like it."""
        named = self.results.dataset.study.confound_names
        return not any(MOTION.search(f"{name} {named.get(name, '')}") for name in self.confound_names)

    @property
    def precautions(self) -> set[str]:
        """Those of ``families``, ``alike``, ``cut`` and ``uncut`` that apply to the cohort."""
        return set(self.results.summary.get("precautions", ()))

    @property
    def unit(self) -> tuple[str, str]:
        """What folds, intervals and permutations keep whole, in the singular and the plural."""
        return ("family", "families") if "families" in self.precautions else ("person", "people")

    @cached_property
    def confounds(self) -> Predictions | None:
        return self.predictions(self.design.confounds) if self.confound_names else None

    @cached_property
    def adjusted(self) -> Predictions | None:
        return self.predictions(self.design.adjusted) if self.confound_names else None

    @cached_property
    def rounds(self) -> list[Row]:
        """The rounds of the permutation test, up to the first that is unfinished."""
        return list(takewhile(self.finished, self.design.permuted))

    def _null(self, name: str) -> np.ndarray:
        by_round = ([one.outcome[f"null_{name}"] for one in self.finished(row)] for row in self.rounds)
        return np.concatenate([np.concatenate(folds, axis=1) for folds in by_round])

    @cached_property
    def null(self) -> pd.DataFrame | None:
        """The metrics of each permutation, or None until the test has ended.

        A sequential test ends at the very permutation that stops it, whichever later ones the ledger holds.
        """
        if self.method is None or not self.rounds:
            return None
        null = self.method.null_metrics(*map(self._null, ("truth", "predicted", "ranks")))
        if self.design.limit and (used := stopping_point(self.method.metrics[BALANCED], null[BALANCED].to_numpy())):
            return null[:used]
        return null if len(self.rounds) == len(self.design.permuted) else None

    @cached_property
    def is_testable(self) -> bool:
        """False if no permutation changed a label: each site has a single class."""
        return self.method is not None and bool((self._null("truth") != self.method.truth).any())

    @cached_property
    def beats_chance(self) -> bool | None:
        """Whether balanced accuracy is significantly better than chance; None if that has not been tested."""
        if self.method is None or self.null is None or not self.is_testable:
            return None
        return beats_chance(self.method, self.null, self.design.limit)

    @cached_property
    def curve(self) -> dict[int, Predictions]:
        """The learning curve's predictions by mean number of training scans; empty unless there are two sizes."""
        rows = [row for row in (*self.design.smaller, self.design.method) if row.fits]
        scores = [self.predictions(row) for row in rows[:-1]] + [self.method]
        sizes = [round(np.mean([len(fit.train) for fit in row.fits])) for row in rows]
        curve = {size: one for size, one in zip(sizes, scores, strict=False) if one is not None}
        return curve if len(curve) == len(rows) > 1 else {}

    @cached_property
    def patterns(self) -> np.ndarray:
        """The Haufe patterns, of shape (folds, classes, edges)."""
        return np.array([one.outcome["pattern"] for one in self.finished(self.design.method)], np.float32)
