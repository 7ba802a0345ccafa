"""A dataset, its ledger and its output folder: what a notebook opens first."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Self

from filelock import FileLock
from threadpoolctl import threadpool_limits

from atlasite.errors import InputError
from atlasite.files import make_private
from atlasite.io.store import read_cohort
from atlasite.params import Params, load_params
from atlasite.report import earlier
from atlasite.report.index import write_index
from atlasite.report.records import read_records, save_report
from atlasite.report.report import Report
from atlasite.runner import rosters, schedule
from atlasite.runner.datasets import Dataset
from atlasite.runner.fits import Fit, Job, make_job
from atlasite.runner.ledger import Ledger
from atlasite.runner.machine import usable_cores
from atlasite.runner.preparation import AbsentError, NoCohortError, prepare, prepared_file
from atlasite.runner.progress import say
from atlasite.runner.results import Results, Tally, read_summary, update_summary
from atlasite.runner.schedule import take_over
from atlasite.studies import NOTEBOOKS, choose_notebooks, notebook_of, study_of
from atlasite.studies.comparisons import ComparisonTable
from atlasite.studies.rows import Row, fits_of


def cache_folder(output_dir: Path) -> Path:
    """Return the folder of prepared cohorts, locks and logs of failures."""
    return output_dir / ".cache"


def lock(output_dir: Path, name: str) -> FileLock:
    """Return the lock to hold while writing to an output folder. The system frees it if the holder dies."""
    (folder := make_private(cache_folder(output_dir)) / "locks").mkdir(exist_ok=True)
    return FileLock(folder / f"{name}.lock")


@dataclass(frozen=True, eq=False)
class Workspace:
    """A dataset with its ledger and its output folder.

    Attributes
    ----------
    dataset, ledger
        The cohort with its parameters, and the record of its fits.
    output_dir
        Holds the dataset's output folder, and the cache.
    alone
        True in a notebook opened in Jupyter. In a run, the command has computed the fits and will write the index.
    read_only
        Whether to show what the ledger holds, and neither download, fit nor write.
    """

    dataset: Dataset
    output_dir: Path
    ledger: Ledger
    alone: bool = False
    read_only: bool = False

    @classmethod
    def prepared(
        cls,
        params: Params,
        data_dir: Path,
        output_dir: Path,
        *,
        read_only: bool = False,
        download: bool = True,
        allow_cached: bool = False,
    ) -> Self:
        """Return the workspace, with the cohort's signals if they are at hand, or else with what the ledger knows.

        ``allow_cached`` accepts an earlier run's copy of a cohort whose files have gone.
        """
        ledger = Ledger.of(params.name, output_dir)
        try:
            cache = cache_folder(output_dir)
            dataset = prepare(params, data_dir, cache, dry_run=read_only, download=download, allow_cached=allow_cached)
        except (AbsentError, NoCohortError) as error:
            # A user's own folder may be mistyped or unmounted, so only a run that would not fit passes over that.
            excused = isinstance(error, AbsentError) or not download
            if not excused or not (known := rosters.without_signals(params, data_dir, ledger)):
                raise type(error)(" ".join([str(error), *ledger.damage_report()])) from None
            return cls(known, output_dir, ledger, read_only=read_only)
        return replace(cls._recognised(dataset, output_dir, ledger), read_only=read_only)

    @classmethod
    def _recognised(cls, dataset: Dataset, output_dir: Path, ledger: Ledger) -> Self:
        dataset = rosters.recognise(dataset, ledger)
        return cls(dataset, output_dir, rosters.ledger_for(dataset, ledger))

    @classmethod
    def open(
        cls,
        dataset: str,
        data_dir: str,
        output_dir: str,
        overrides: Sequence[str],
        alone: bool,
        read_only: bool = False,
    ) -> Self:
        """Return the workspace that the values in a notebook's first cell describe."""
        params, data, outputs = load_params(dataset, overrides), Path(data_dir), Path(output_dir)
        if not alone and (file := prepared_file(params, cache_folder(outputs))).exists():
            read = Dataset(params, read_cohort(file), file, data)
            return cls._recognised(read, outputs, Ledger.of(params.name, outputs))
        with threadpool_limits(1):
            reading = alone and read_only
            workspace = cls.prepared(
                params, data, outputs, read_only=reading, download=alone and not reading, allow_cached=reading
            )
            workspace.register()
        return replace(workspace, alone=alone)

    @property
    def folder(self) -> Path:
        return self.output_dir / self.dataset.name

    @property
    def can_compute(self) -> bool:
        return self.dataset.has_signals and not self.read_only

    def register(self) -> None:
        """Enter the cohort in the ledger, so that its tables can be made without its signals."""
        if self.can_compute:
            rosters.register(self.dataset, self.ledger)

    @cached_property
    def plans(self) -> dict[str, list[Fit]]:
        """The fits of every notebook that this cohort allows."""
        plans = {}
        for name in NOTEBOOKS:
            with suppress(InputError):
                plans[name] = study_of(name).plan(self.dataset)
        return plans

    def require(self, notebooks: Iterable[str]) -> None:
        """Raise the reason if the cohort does not allow one of these, such as too few scans for the folds."""
        for name in notebooks:
            if name not in self.plans:
                study_of(name).plan(self.dataset)

    @cached_property
    def _keeps(self) -> dict[str, set[str]]:
        keeps: dict[str, set[str]] = defaultdict(set)
        for fit in (fit for fits in self.plans.values() for fit in fits if fit.keeps):
            keeps[make_job(self.dataset, fit).key].update(fit.keeps)
        return keeps

    def needless(self) -> set[str]:
        """Return the keys of the fits that are no longer needed, such as permutations after a test has stopped."""
        keys: set[str] = set()
        for name, fits in self.plans.items():
            if any(fit.round for fit in fits):
                results = Results(name, self.dataset, fits, self.ledger)
                keys |= {key for row in study_of(name).needless(results) for key in results.planned[row].values()}
        return keys

    def _needed(self, fits: Iterable[Fit]) -> list[Fit]:
        fits = list(fits)
        needless = self.needless() if any(fit.round for fit in fits) else set()
        return [fit for fit in fits if not (fit.round and make_job(self.dataset, fit).key in needless)]

    def jobs(self, fits: Iterable[Fit]) -> list[Job]:
        """Return the fits that the parameters allow. Each keeps what any notebook draws of it, so it runs once."""
        jobs = schedule.wanted_jobs(self.dataset, self._needed(fits))
        return [replace(job, keeps=tuple(sorted({*job.keeps, *self._keeps.get(job.key, ())}))) for job in jobs]

    def take_over(self) -> int:
        """Enter the fits that an earlier release cached, whichever notebooks and methods this run is limited to."""
        if not self.can_compute or not (cache_folder(self.output_dir) / "fits").is_dir():
            return 0
        jobs = (make_job(self.dataset, fit) for fits in self.plans.values() for fit in fits)
        kept = (replace(job, keeps=tuple(self._keeps.get(job.key, ()))) for job in jobs)
        return take_over(self.dataset, kept, cache_folder(self.output_dir), self.ledger)

    def measure(self, study: ModuleType) -> None:
        """Bring the study's summary of the cohort up to date, if it has one."""
        if self.can_compute and hasattr(study, "measure"):
            update_summary(notebook_of(study), study.measure, self.dataset, self.ledger)

    def recorded(self, study: ModuleType, fits: Iterable[Fit]) -> Results:
        """Return what the ledger holds of these fits."""
        summary = read_summary(notebook_of(study), self.dataset, self.ledger)
        if self.read_only and self.dataset.has_signals and hasattr(study, "measure"):
            summary |= study.measure(self.dataset)
        if hasattr(study, "read_evaluations"):
            summary |= study.read_evaluations(self.dataset, self.folder)
        return Results(notebook_of(study), self.dataset, self._needed(fits), self.ledger, summary)

    def results(self, study: ModuleType, fits: Iterable[Fit] | None = None) -> Results:
        """Return the study's fits, or those given. A notebook opened alone first computes any that are lacking."""
        fits = study.plan(self.dataset) if fits is None else list(fits)
        ran = {}
        if self.alone and self.can_compute:
            self.take_over()
            self.measure(study)
            lacking = schedule.make_schedule([(self.ledger, self.jobs(fits))])
            ran = schedule.compute(lacking, schedule.Hardware(usable_cores()), needless=self.needless)
        results = self.recorded(study, fits)
        results.computed = {job.key for job, failure in ran.items() if failure is None}
        return results

    def compare(
        self, report: Report, rows: Sequence[Row], reference: Row | None = None, *, compute: bool = False
    ) -> ComparisonTable:
        """Return a table of a reader's own choice of rows, from the ledger.

        Parameters
        ----------
        report
            The notebook's. It knows the published values.
        rows
            Such as ``[*report.comparisons["fusion"].rows, kfold(data, "svm", ["cc200"])]``.
        reference
            The row that the others are tested against. By default the last logistic regression, or else the last row.
        compute
            Whether to fit what the ledger lacks. That needs the data, and writes only to the ledger.
        """
        every = [*rows, *([reference] if reference else [])]
        study, fits = study_of(report.results.study), fits_of([row for row in every if not row.derived])
        if compute:
            with threadpool_limits(1):
                able = self.prepared(self.dataset.params, self.dataset.data_dir, self.output_dir, download=False)
            if not able.can_compute:
                remedy = self.dataset.params.obtain
                raise InputError(f"Fitting needs the scans, and {self.dataset.data_dir} lacks them. {remedy}".strip())
            able.register()
            results = replace(able, alone=True).results(study, fits)
        else:
            results = Results(report.results.study, self.dataset, fits, self.ledger)
        for experiment in (experiment for row in every if row.derived for experiment in row.experiments):
            folds = len(report.results.planned[experiment])
            results = results.adopting(experiment, report.results.finished(experiment), folds)
        return ComparisonTable.declared(results, rows, reference, report)

    contest = compare  # its other documented name

    def shown(self) -> dict[str, Results]:
        """Return what the ledger gives now for each study that has outputs in the folder."""
        names = (name for name in read_records(self.folder) if name in self.plans)
        return {name: self.recorded(study_of(name), self.plans[name]) for name in names}

    def make_room(self, results: Mapping[str, Results]) -> None:
        """Set the folder's outputs aside, and say so, if ``results`` lack anything that they show."""
        if aside := earlier.make_room(self.folder, results, self.dataset, self.ledger):
            say(f"{self.folder.name}: the ledger and parameters do not give the outputs that were here; see {aside}.")

    def save(self, report: Report) -> None:
        """Write the report's tables and figures, unless the workspace is read-only."""
        if self.read_only:
            return
        with lock(self.output_dir, self.folder.name):
            if self.alone:
                self.make_room(self.shown() | {report.results.study: report.results})
            save_report(report, self.folder)
            if self.alone:
                run = Tally.of([report.results], report.results.computed)
                write_index(self.folder, choose_notebooks(None), run)
