"""A dataset, its ledger and its output folder: what a notebook opens first."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Self

from filelock import FileLock
from threadpoolctl import threadpool_limits

from atlasite.errors import InputError
from atlasite.io.store import read_cohort
from atlasite.params import Params, load_params
from atlasite.report import earlier
from atlasite.report.index import write_index, write_tally
from atlasite.report.records import save_report
from atlasite.report.report import Report
from atlasite.runner import rosters, schedule
from atlasite.runner.datasets import Dataset
from atlasite.runner.fits import Fit, Job, make_job
from atlasite.runner.ledger import Ledger
from atlasite.runner.machine import usable_cores
from atlasite.runner.preparation import AbsentError, NoCohortError, prepare, prepared_file
from atlasite.runner.results import Results, Tally, read_summary, update_summary
from atlasite.runner.schedule import take_over
from atlasite.studies import NOTEBOOKS, notebook_of, study_of
from atlasite.studies.comparisons import ComparisonTable
from atlasite.studies.rows import Row, fits_of


def cache_folder(output_dir: Path) -> Path:
    return output_dir / ".cache"


def lock(output_dir: Path, name: str) -> FileLock:
    """Held while writing to one of the output folders. The system frees it if the holder dies."""
    (folder := cache_folder(output_dir) / "locks").mkdir(parents=True, exist_ok=True)
    return FileLock(folder / f"{name}.lock")


@dataclass(frozen=True, eq=False)
class Workspace:
    dataset: Dataset
    output_dir: Path
    ledger: Ledger
    # True in a notebook opened alone. Under the runner, the parent has prepared and computed, and will merge.
    alone: bool = False
    read_only: bool = False  # shows what the ledger holds, and neither downloads, fits nor writes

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
        """With the cohort's signals if they are at hand, or else with what the ledger knows of it.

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
        """Raises the reason if the cohort does not allow one of these, such as too few scans for the folds."""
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
        """The keys of the fits that the ledger has made needless, such as permutations after a test has stopped."""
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
        """The fits that the parameters allow. Each keeps what any notebook draws of it, so that it runs only once."""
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
        """What the ledger holds of these fits."""
        summary = read_summary(notebook_of(study), self.dataset, self.ledger)
        if self.read_only and self.dataset.has_signals and hasattr(study, "measure"):
            summary |= study.measure(self.dataset)
        if hasattr(study, "read_evaluations"):
            summary |= study.read_evaluations(self.dataset, self.folder)
        return Results(notebook_of(study), self.dataset, self._needed(fits), self.ledger, summary)

    def results(self, study: ModuleType, fits: Iterable[Fit] | None = None) -> Results:
        """The study's fits, or those given. A notebook opened alone first computes any that the ledger lacks."""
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

    def contest(
        self, report: Report, rows: Sequence[Row], reference: Row | None = None, *, compute: bool = False
    ) -> ComparisonTable:
        """A comparison that a notebook declares, from the ledger. ``compute`` first adds the fits that it lacks."""
        study, fits = study_of(report.results.study), fits_of(rows)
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
        return ComparisonTable.declared(results, rows, reference, report)

    def save(self, report: Report) -> None:
        """Write the report's tables and figures, unless those that are there rest on fits which it lacks."""
        if self.read_only:
            return
        with lock(self.output_dir, self.folder.name):
            if self.alone and (aside := earlier.make_room(self.folder, self.dataset, self.ledger)):
                print(f"The outputs of another cohort of this name are now in {aside}.")
            if missing := earlier.unreplaced(report.results, self.folder, self.ledger):
                print(f"Nothing was saved: the ledger lacks {missing} of the fits behind the tables that are there.")
                return
            save_report(report, self.folder)
            if self.alone:
                write_tally(self.folder, Tally.of([report.results], report.results.computed), {report.results.study: 0})
                write_index(self.folder)
