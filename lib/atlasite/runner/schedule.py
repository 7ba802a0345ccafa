"""Finding the fits that the ledger lacks, ordering them, and recording each as it ends."""

import time
from collections import defaultdict
from collections.abc import Callable, Generator, Hashable, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import accumulate
from pathlib import Path

from atlasite.methods.registry import METHODS
from atlasite.migrations.fits import cached_fit_name, upgrade_header
from atlasite.runner.datasets import Dataset
from atlasite.runner.executor.hardware import Hardware
from atlasite.runner.executor.workers import Failure
from atlasite.runner.fits import Experiment, Fit, Job, make_job
from atlasite.runner.fitting import run_job
from atlasite.runner.ledger import DAMAGE, FitRecord, Ledger, read_entry
from atlasite.runner.progress import Progress

# Every table shows these, whichever methods were chosen.
REFERENCES = ("majority", "logistic")


def is_wanted(dataset: Dataset, fit: Fit) -> bool:
    """Return whether a fit is within the limits that the parameters ``methods`` and ``max_network_folds`` set."""
    params, method = dataset.params, fit.experiment.method
    if params.methods is not None and method not in (*params.methods, *REFERENCES):
        return False
    return (
        params.max_network_folds is None or METHODS[method].family != "network" or fit.fold < params.max_network_folds
    )


def wanted_jobs(dataset: Dataset, fits: Iterable[Fit]) -> list[Job]:
    """Return the jobs of those fits that ``is_wanted`` accepts."""
    return [make_job(dataset, fit) for fit in fits if is_wanted(dataset, fit)]


# Seconds that any fit takes, however small its cohort.
OVERHEAD = 0.2


def _kinds(job: Job) -> list[Hashable]:
    """Return the groups of similar fits that a job is in, from the fit itself to all fits of its method."""
    method, protocol = job.method.name, job.row.protocol
    return [job.key, job.row, (method, protocol, job.settings.get("variant")), (method, protocol), method]


class Estimates:
    """Estimates a job's seconds on one core when called, from the most similar fits that have run.

    Times from a GPU count only for a run that has one.
    """

    def __init__(self) -> None:
        self._seconds: dict[Hashable, float] = defaultdict(float)
        self._work: dict[Hashable, float] = defaultdict(float)

    def learn(self, job: Job, outcome: FitRecord) -> None:
        """Take a finished job's time into account."""
        for kind in _kinds(job):
            self._seconds[kind, "gpu" in outcome.machine] += outcome.seconds
            self._work[kind, "gpu" in outcome.machine] += job.work

    def __call__(self, job: Job, on_gpu: bool = False) -> float:
        sources = (True, False) if on_gpu else (False,)
        for kind in ((kind, source) for source in sources for kind in _kinds(job)):
            if self._work[kind]:
                return job.work * self._seconds[kind] / self._work[kind]
        return job.work + OVERHEAD


@dataclass(frozen=True)
class PendingFits:
    """The fits that a run has to compute.

    Attributes
    ----------
    finished : int
        How many of the planned fits the ledger already has.
    pending : dict
        The other jobs, the most important first, each with the ledger that is to receive it.
    estimates : Estimates
        Of their times.
    """

    finished: int
    pending: dict[Job, Ledger]
    estimates: Estimates

    def batches(self) -> list[list[Job]]:
        """Return the jobs in order, with those that can reuse each other's work in one list."""
        grouped = defaultdict(list)
        for job in self.pending:
            grouped[job.siblings].append(job)
        return list(grouped.values())

    def seconds(self, workers: int) -> float:
        """Return the estimated time that this many workers need."""
        each = [self.estimates(job) for job in self.pending]
        return max([sum(each) / workers, *each])

    def within(self, seconds: float, workers: int) -> "PendingFits":
        """Return the jobs of as many whole rows as these workers can fit in this time, the quickest rows first."""
        rows: dict[Experiment, float] = defaultdict(float)
        for job in self.pending:
            rows[job.row] += self.estimates(job) / workers
        order = sorted(rows, key=rows.__getitem__)
        chosen = {
            row for row, total in zip(order, accumulate(map(rows.__getitem__, order)), strict=True) if total <= seconds
        }
        return replace(self, pending={job: ledger for job, ledger in self.pending.items() if job.row in chosen})


def take_over(dataset: Dataset, jobs: Iterable[Job], cache_folder: Path, ledger: Ledger) -> int:
    """Copy into the ledger the fits that it lacks and that atlasite 0.1.0 cached.

    Parameters
    ----------
    dataset : Dataset
        The dataset that the jobs were planned on.
    jobs : iterable of Job
        The fits to look for.
    cache_folder : Path
        The output folder's cache, which is left as it is.
    ledger : Ledger
        Receives the records.

    Returns
    -------
    int
        How many were copied.
    """
    if not dataset.has_signals or not (cache_folder / "fits").is_dir():
        return 0
    taken = 0
    for job in jobs:
        if (name := cached_fit_name(dataset.cohort, job)) is None or ledger.read(job.key, job.keeps):
            continue
        try:
            entry = read_entry(path := cache_folder / "fits" / name)
        except DAMAGE:
            continue
        record = FitRecord(entry.arrays, **upgrade_header(entry.header, path))
        ledger.write(job.key, record.keeping(job.keeps), job.described)
        taken += 1
    return taken


def make_schedule(groups: Iterable[tuple[Ledger, Sequence[Job]]], *, fresh: bool = False) -> PendingFits:
    """Return the fits that the ledgers lack, each once and in the order in which they should run.

    Rows of a table that have begun are completed first. The others go group by group, a whole row at a time, and the
    cheapest first.

    Parameters
    ----------
    groups : iterable of (Ledger, sequence of Job)
        The planned jobs, the most important group first.
    fresh : bool
        Also include the fits that the ledgers have.
    """
    estimates = Estimates()
    seen, begun = set(), set()
    waiting: dict[Job, tuple[int, Ledger]] = {}
    for rank, (ledger, jobs) in enumerate(groups):
        for job in jobs:
            if (ledger, job.key) not in seen:
                seen.add((ledger, job.key))
                if outcome := ledger.read(job.key, job.keeps):
                    estimates.learn(job, outcome)
                if outcome and not fresh:
                    begun.add((rank, job.row))
                else:
                    waiting[job] = rank, ledger
    rows: dict[tuple[int, Experiment], list[Job]] = defaultdict(list)
    for job, (rank, _) in waiting.items():
        rows[rank, job.row].append(job)
    order = sorted(rows, key=lambda row: (row not in begun, row[0], sum(map(estimates, rows[row]))))
    pending = {job: waiting[job][1] for row in order for job in rows[row]}
    return PendingFits(len(seen) - len(waiting), pending, estimates)


def run_fits(
    schedule: PendingFits, hardware: Hardware, deadline: float | None = None
) -> Generator[tuple[Job, FitRecord | Failure], None, None]:
    """Compute the pending fits without recording them.

    Parameters
    ----------
    schedule : PendingFits
        The fits.
    hardware : Hardware
        Where they run.
    deadline : float, optional
        On the clock of ``time.monotonic``. No fit starts that is expected to end after it.

    Yields
    ------
    job : Job
        As soon as it ends.
    result : FitRecord or Failure
    """
    if not schedule.pending:
        return
    shares = {job: schedule.estimates(job) for job in schedule.pending}

    def ends_in_time(job: Job, has_gpus: bool) -> bool:
        return deadline is None or time.monotonic() + schedule.estimates(job, has_gpus) <= deadline

    finishing = hardware.run(run_job, schedule.batches(), ends_in_time)
    with closing(finishing), Progress("fits", len(shares), sum(shares.values())) as progress:
        for job, result in finishing:
            if isinstance(result, Failure):
                progress.report(f"Failed: {job.title}: {result.summary}")
            else:
                schedule.estimates.learn(job, result)
            yield job, result
            progress.advance(shares[job])


def compute(
    schedule: PendingFits, hardware: Hardware, deadline: float | None = None, needless: Callable[[], set[str]] = set
) -> dict[Job, Failure | None]:
    """Compute the pending fits round by round, and record each as it ends.

    Parameters
    ----------
    schedule, hardware, deadline
        As for ``run_fits``.
    needless : callable, optional
        Returns the keys of later rounds' fits that the results so far have made needless. They are skipped.

    Returns
    -------
    dict
        The jobs that ran, each with its ``Failure``, or with None if it succeeded.
    """
    ran: dict[Job, Failure | None] = {}
    for number in sorted({job.round for job in schedule.pending}):
        skipped = needless() if number else set()
        due = {
            job: ledger for job, ledger in schedule.pending.items() if job.round == number and job.key not in skipped
        }
        finishing = run_fits(replace(schedule, pending=due), hardware, deadline)
        with closing(finishing):
            for job, result in finishing:
                ran[job] = result if isinstance(result, Failure) else None
                if not isinstance(result, Failure):
                    schedule.pending[job].write(job.key, result, job.described)
    return ran
