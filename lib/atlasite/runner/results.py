"""What the ledger holds for a study: its scored fits, and its summary of the cohort.

A summary is what a study measures on the signals or confounds, kept for runs that have neither.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from io import StringIO
from typing import Any

import numpy as np
import pandas as pd

from atlasite.evaluation.metrics import METRICS, score
from atlasite.evaluation.predictions import Predictions
from atlasite.runner.datasets import Dataset, digest_of
from atlasite.runner.fits import TOY_DATA, Experiment, Fit, make_job
from atlasite.runner.ledger import FitRecord, Ledger

IDENTITY = ("study", "method", "variant", "atlases", "target_site", "protocol")
COLUMNS = (*IDENTITY, "fold", "n_test", *METRICS)


Summary = dict[str, np.ndarray | pd.DataFrame]
Measure = Callable[[Dataset], Summary]


def _key(study: str, dataset: Dataset) -> str:
    return f"{study}-{digest_of(vars(dataset.identity))[:16]}"


def read_summary(study: str, dataset: Dataset, ledger: Ledger) -> Summary:
    """Return a study's stored summary of a dataset. It is empty if the ledger has none."""
    if (entry := ledger.get("summaries", _key(study, dataset))) is None:
        return {}
    tables = {name: pd.read_json(StringIO(text), orient="table") for name, text in entry.header["tables"].items()}
    return entry.arrays | tables


def _as_text(summary: Mapping[str, object]) -> dict[str, str]:
    tables = {name: value for name, value in summary.items() if isinstance(value, pd.DataFrame)}
    return {name: table.to_json(orient="table", index=False, double_precision=12) for name, table in tables.items()}


def update_summary(study: str, measure: Measure, dataset: Dataset, ledger: Ledger) -> None:
    """Measure a study's summary again, and store it if it has changed.

    What cannot be measured now, such as the overlap of atlas volumes that are absent, stays as it was.

    Parameters
    ----------
    study : str
        The name of its notebook.
    measure : callable
        Returns the summary of a dataset.
    dataset : Dataset
        With its signals.
    ledger : Ledger
        Where the summary is kept.
    """
    old = read_summary(study, dataset, ledger)
    new = old | measure(dataset)
    arrays = {name: value for name, value in new.items() if isinstance(value, np.ndarray)}
    changed = any(not np.array_equal(array, old.get(name, ())) for name, array in arrays.items())
    if changed or _as_text(new) != _as_text(old):
        ledger.put("summaries", _key(study, dataset), {"tables": _as_text(new)}, arrays)


@dataclass(frozen=True, eq=False)
class Finished:
    """A planned ``fit`` of a ``dataset``, with its ``key`` and its record in the ledger, the ``outcome``."""

    fit: Fit
    key: str
    outcome: FitRecord
    dataset: Dataset

    @cached_property
    def predictions(self) -> Predictions:
        dataset, split = self.dataset, (self.fit.train, self.fit.test)
        return Predictions.of_fit(dataset.cohort, split, self.outcome.arrays, dataset.classes, dataset.positive)

    @cached_property
    def metrics(self) -> dict[str, float]:
        outcome, scores = self.outcome, self.outcome["scores"]
        if self.fit.experiment.atlases == TOY_DATA:
            truth, predicted = outcome["labels"].astype(int).astype(str), np.where(scores > 0, "1", "0")
            found = score(truth, predicted, np.column_stack([-scores, scores]), np.array(["0", "1"]), "1")
            return {"n_test": len(truth)} | (dict.fromkeys(found, np.nan) if outcome["collapsed"] else found)
        return {"n_test": len(self.predictions)} | self.predictions.metrics


class Results:
    """Those of a study's planned fits that the ledger holds.

    Parameters
    ----------
    study : str
        The name of its notebook.
    dataset : Dataset
        The dataset that the fits were planned on.
    fits : iterable of Fit
        The planned fits.
    ledger : Ledger
        Where their records are looked for.
    summary : dict, optional
        The study's summary of the cohort.
    """

    def __init__(
        self, study: str, dataset: Dataset, fits: Iterable[Fit], ledger: Ledger, summary: Summary | None = None
    ) -> None:
        self.study, self.dataset = study, dataset
        self.summary: dict[str, Any] = summary or {}
        self.computed: set[str] = set()  # the keys of those that were fitted just now, by a notebook opened alone
        self.planned: dict[Experiment, dict[int, str]] = defaultdict(dict)  # the key of each fold
        self._finished: dict[Experiment, dict[int, Finished]] = defaultdict(dict)
        for fit in fits:
            key = self.planned[fit.experiment][fit.fold] = make_job(dataset, fit).key
            if outcome := ledger.read(key, fit.keeps):
                self._finished[fit.experiment][fit.fold] = Finished(fit, key, outcome, dataset)

    def __repr__(self) -> str:
        return f"<Results of {self.study} on {self.dataset.name}: {Tally.of([self], self.computed)}>"

    def finished(self, *experiments: Experiment) -> list[Finished]:
        """Return the finished fits of these experiments."""
        return [one for experiment in experiments for one in self._finished.get(experiment, {}).values()]

    def all_finished(self) -> list[Finished]:
        """Return the finished fits of every planned experiment."""
        return self.finished(*self.planned)

    def adopting(self, experiment: Experiment, chosen: Sequence[Finished], folds: int) -> "Results":
        """Return a copy that reports the fits which a search chose, of ``folds`` planned, as one more experiment."""
        keys = dict.fromkeys(range(folds), "") | {one.fit.fold: one.key for one in chosen}
        fits = [replace(one, fit=replace(one.fit, experiment=experiment, reported=True)) for one in chosen]
        more = copy(self)
        more.planned = self.planned | {experiment: keys}
        more._finished = self._finished | {experiment: {one.fit.fold: one for one in fits}}
        return more

    def scored(self, *experiments: Experiment) -> Predictions | None:
        """Return the experiments' predictions together, such as one method's at every site; None if there are none."""
        if not (finished := self.finished(*experiments)):
            return None
        planned = sum(len(self.planned.get(experiment, ())) for experiment in experiments)
        return Predictions.joined([one.predictions for one in finished], planned)

    def identify(self, experiment: Experiment) -> dict[str, str]:
        """Return the values of the ``IDENTITY`` columns for an experiment's rows."""
        values = vars(experiment) | {"study": self.study, "atlases": "+".join(experiment.atlases)}
        return {column: values[column] for column in IDENTITY}

    def rows(self) -> list[dict[str, Any]]:
        """Return the rows of ``results.csv``, each with its fit's key."""
        return [
            self.identify(one.fit.experiment) | {"fold": one.fit.fold} | one.metrics | {"key": one.key}
            for one in self.all_finished()
            if one.fit.reported
        ]


@dataclass(frozen=True)
class Tally:
    """How many planned fits were ``taken`` from the ledger, were ``computed`` by this run, or are ``lacking``."""

    taken: int
    computed: int
    lacking: int

    @classmethod
    def of(cls, studies: Iterable[Results], computed: set[str]) -> "Tally":
        """Count the distinct fits of some studies. ``computed`` has the keys of those that this run made."""
        planned, finished = set(), set()
        for results in studies:
            planned |= {key for folds in results.planned.values() for key in folds.values() if key}
            finished |= {one.key for one in results.all_finished()}
        return cls(len(finished - computed), len(finished & computed), len(planned - finished))

    def __str__(self) -> str:
        lacking = f"; {self.lacking} more are planned" if self.lacking else ""
        return f"{self.taken} fits taken from the ledger, {self.computed} computed{lacking}"
