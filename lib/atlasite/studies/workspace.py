"""A dataset, its ledger and its output folder: what a notebook opens first."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import inf
from pathlib import Path
from typing import Self

from filelock import FileLock
from threadpoolctl import threadpool_limits

from atlasite.errors import InputError
from atlasite.files import BUNDLED, make_private
from atlasite.io.store import read_cohort
from atlasite.params import Params, load_params
from atlasite.report import earlier, site
from atlasite.report.index import write_index
from atlasite.report.records import read_records, save_report
from atlasite.report.report import Report
from atlasite.runner import rosters, schedule
from atlasite.runner.datasets import Dataset
from atlasite.runner.fits import Fit, Job, make_job
from atlasite.runner.ledger import Ledger
from atlasite.runner.machine import usable_cores
from atlasite.runner.preparation import AbsentError, NoCohortError, prepare, prepared_file
from atlasite.runner.progress import duration, say
from atlasite.runner.results import Results, Tally, read_summary, update_summary
from atlasite.runner.schedule import take_over
from atlasite.studies import NOTEBOOKS, choose_notebooks, module_of
from atlasite.studies.comparisons import ComparisonTable
from atlasite.studies.experiments import Study, read_study
from atlasite.studies.rows import DeclarationError, Row
from atlasite.studies.study_report import StudyReport

# Holds a notebook's `data` and `outputs` unless it names others: the checkout, or else the working folder.
HOME = BUNDLED if (BUNDLED / "pyproject.toml").is_file() else Path()


def cache_folder(output_dir: Path) -> Path:
    """Return the folder of prepared cohorts, locks and logs of failures."""
    return output_dir / ".cache"


def lock(output_dir: Path, name: str) -> FileLock:
    """Return the lock to hold while writing to an output folder. The system frees it if the holder dies."""
    (folder := make_private(cache_folder(output_dir)) / "locks").mkdir(exist_ok=True)
    return FileLock(folder / f"{name}.lock")


def write_front_page(output_dir: Path) -> None:
    """Write the pages that span the datasets, and say where the front page is, if there is any dataset."""
    if site.dataset_folders(output_dir):
        with lock(output_dir, ".site"):
            site.write_site(output_dir)
        say(f"The front page is {output_dir / site.FRONT_PAGE}")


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
        Whether to leave the outputs as they are, and download nothing. Fits that a notebook makes go to the ledger.
    studies
        The experiments that have been read from their notebooks, or that an open notebook has declared, by name.
    """

    dataset: Dataset
    output_dir: Path
    ledger: Ledger
    alone: bool = False
    read_only: bool = False
    studies: dict[str, Study] = field(default_factory=dict)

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
        data_dir: str | None,
        output_dir: str | None,
        overrides: Sequence[str],
        alone: bool,
        read_only: bool = False,
    ) -> Self:
        """Return the workspace that the values in a notebook's first cell describe."""
        params = load_params(dataset, overrides)
        data, outputs = Path(data_dir or HOME / "data"), Path(output_dir or HOME / "outputs")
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

    def study(self, name: str) -> Study:
        """Return the experiment that a notebook declares."""
        if name not in self.studies:
            self.studies[name] = read_study(name, self.dataset)
        return self.studies[name]

    def plan(self, name: str) -> list[Fit]:
        """Return a notebook's fits, or raise the reason why the cohort does not allow them."""
        return module.plan(self.dataset) if hasattr(module := module_of(name), "plan") else self.study(name).fits

    @cached_property
    def plans(self) -> dict[str, list[Fit]]:
        """The fits of every notebook that this cohort allows. A mistake in any notebook's experiment is raised."""
        plans = {}
        for name in NOTEBOOKS:
            try:
                plans[name] = self.plan(name)
            except InputError as error:
                if isinstance(error, DeclarationError):
                    raise
        return plans

    def require(self, notebooks: Iterable[str]) -> None:
        """Raise the reason if the cohort does not allow one of these, such as too few scans for the folds."""
        for name in notebooks:
            if name not in self.plans:
                self.plan(name)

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
                keys |= {key for row in module_of(name).needless(results) for key in results.planned[row].values()}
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

    def measure(self, name: str) -> None:
        """Bring a study's summary of the cohort up to date, if it has one."""
        if self.can_compute and hasattr(module := module_of(name), "measure"):
            update_summary(name, module.measure, self.dataset, self.ledger)

    def recorded(self, name: str, fits: Iterable[Fit] | None = None) -> Results:
        """Return what the ledger holds of a notebook's fits, or of those given."""
        module, summary = module_of(name), read_summary(name, self.dataset, self.ledger)
        if self.read_only and self.dataset.has_signals and hasattr(module, "measure"):
            summary |= module.measure(self.dataset)
        if hasattr(module, "read_evaluations"):
            summary |= module.read_evaluations(self.dataset, self.folder)
        return Results(
            name, self.dataset, self._needed(self.plan(name) if fits is None else fits), self.ledger, summary
        )

    def _writable(self) -> Self:
        """Return the workspace with its cohort prepared for the workers. Nothing is downloaded."""
        if not self.read_only:
            return self
        with threadpool_limits(1):
            able = self.prepared(self.dataset.params, self.dataset.data_dir, self.output_dir, download=False)
        able.register()
        return replace(able, alone=True, studies=self.studies)

    def _compute(self, fits: Sequence[Fit], minutes: float) -> set[str]:
        """Fit the rows that the ledger lacks, as far as ``minutes`` allow, after saying how long that will take.

        Returns the keys of the fits that were made.
        """
        cores, lacking = usable_cores(), schedule.make_schedule([(self.ledger, self.jobs(fits))])
        due = lacking.within(60 * minutes, cores)
        if len(due.pending) < len(lacking.pending):
            left = replace(
                lacking, pending={job: one for job, one in lacking.pending.items() if job not in due.pending}
            )
            say(
                f"Not started: {len(left.pending)} fits that would take about {duration(left.seconds(cores))}. "
                "Raise `minutes` to fit them."
            )
        if not due.pending:
            return set()
        say(f"Starting {len(due.pending)} fits, which will take about {duration(due.seconds(cores))} on {cores} cores.")
        ran = schedule.compute(due, schedule.Hardware(cores), needless=self.needless)
        return {job.key for job, failure in ran.items() if failure is None}

    def results(self, name: str, fits: Sequence[Fit] | None = None, minutes: float = inf) -> Results:
        """Return a notebook's fits, or those given. A notebook that was opened alone first computes any that it can."""
        fits = self.plan(name) if fits is None else fits
        if self.alone and self.can_compute:
            self.take_over()
            self.measure(name)
        results = self.recorded(name, fits)
        if not (self.alone and (lacking := Tally.of([results], set()).lacking)):
            return results
        if not self.dataset.has_signals:
            folder, remedy = self.dataset.data_dir, self.dataset.params.obtain
            say(f"{lacking} fits are not in the ledger. Fitting needs the scans, and {folder} lacks them. {remedy}")
            return results
        computed = self._writable()._compute(fits, minutes if self.read_only else inf)
        results = self.recorded(name, fits)
        results.computed = computed
        return results

    def run(self, study: Study | str, minutes: float = inf) -> Report:
        """Return the report of a notebook's experiment, with its answers, tables and verdicts.

        In Jupyter, this first fits the rows that the ledger lacks, if the scans are at hand.

        Parameters
        ----------
        study
            As the notebook's cell declares it, or the name of a notebook of the package.
        minutes
            The most time to spend on fits, unless ``read_only`` is off. Whole rows are fitted, the quickest first.
        """
        if isinstance(study, Study):
            return replace(self, studies=self.studies | {study.name: study}).run(study.name, minutes)
        module, results = module_of(study), self.results(study, minutes=minutes)
        if hasattr(module, "summarise"):
            return module.summarise(results)
        report = StudyReport(self.study(study), results)
        if hasattr(module, "present"):
            module.present(report)
        for name in (name for name in report.study.tables if name not in report.sections):
            report.present(name)
        return report

    def compare(
        self, report: StudyReport, rows: Sequence[Row], reference: Row | None = None, *, compute: bool = False
    ) -> ComparisonTable:
        """Return a table of a reader's own choice of rows, apart from the notebook's experiment and its files.

        Parameters
        ----------
        report
            The notebook's. It knows the published values.
        rows, reference
            As for ``Study.table``.
        compute
            Whether to fit what the ledger lacks. That needs the data, and writes only to the ledger.
        """
        own = Study(report.study.name, self.dataset)
        own.table("own", "Accuracy by method", rows, reference)
        results = (replace(self, alone=True).results if compute else self.recorded)(own.name, own.fits)
        tables = report.comparisons.values()
        known = {tuple(row.experiments): cell for table in tables for row, cell in table.published.items() if row.fits}
        return StudyReport(own, results).comparison("own", lambda row: known.get(tuple(row.experiments)))

    def shown(self) -> dict[str, Results]:
        """Return what the ledger gives now for each study that has outputs in the folder."""
        return {name: self.recorded(name, self.plans[name]) for name in read_records(self.folder) if name in self.plans}

    def make_room(self, results: Mapping[str, Results]) -> None:
        """Set the folder's outputs aside, and say so, if ``results`` lack anything that they show."""
        if aside := earlier.make_room(self.folder, results, self.dataset, self.ledger):
            say(f"{self.folder.name}: the outputs that were here would not be made again, so they are in {aside}.")

    def save(self, report: Report) -> None:
        """Write the report's tables and figures, unless the workspace is read-only."""
        if self.read_only:
            return
        own = {report.study.name: report.study} if isinstance(report, StudyReport) else {}
        with lock(self.output_dir, self.folder.name):
            if self.alone:
                self.make_room(
                    replace(self, studies=self.studies | own).shown() | {report.results.study: report.results}
                )
            save_report(report, self.folder)
            if self.alone:
                run = Tally.of([report.results], report.results.computed)
                write_index(self.folder, choose_notebooks(None), run)
        if self.alone:
            write_front_page(self.output_dir)
