"""A whole run: open the cohorts, compute the fits that their ledgers lack, then make the tables and figures.

The steps follow ``execute`` in the order of a run. The fits are planned in ``studies`` and computed in ``runner``.
"""

import sys
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from threadpoolctl import threadpool_limits

from atlasite.errors import InputError
from atlasite.files import PARTIAL_FILES, write_text
from atlasite.io.outputs import OutputFolder
from atlasite.params import Params, builtin_datasets, load_params
from atlasite.report import site
from atlasite.report.earlier import refuse_foreign
from atlasite.runner import verification
from atlasite.runner.executor.hardware import Hardware
from atlasite.runner.executor.workers import Failure
from atlasite.runner.fits import Job
from atlasite.runner.ledger import PUBLIC, Ledger
from atlasite.runner.preparation import AbsentError, is_present, prepared_file
from atlasite.runner.progress import duration, say
from atlasite.runner.results import Tally
from atlasite.runner.rosters import describe_mismatch
from atlasite.runner.schedule import PendingFits, compute, is_wanted, make_schedule
from atlasite.studies import by_importance, choose_notebooks, studies_among
from atlasite.studies.building import collect, notebooks_to_rebuild, record_absence, rewrite_pages
from atlasite.studies.workspace import Workspace, cache_folder, write_front_page

# A partial file this old, in seconds, belongs to a run that was killed.
ABANDONED = 3600

Plans = dict[Workspace, dict[str, list[Job]]]


@dataclass(frozen=True)
class Run:
    """The arguments of ``atlasite run``, which ``docs/running.md`` explains.

    Attributes
    ----------
    datasets : sequence of str
        Names of built-in datasets, or parameter files. If empty, those whose data are at hand.
    data_dir, output_dir : Path
        The folders to read from and to write to.
    notebooks : sequence of str
        The names of the notebooks to run.
    overrides : sequence of str
        Parameters as ``key=value``.
    hardware : Hardware
        Where the fits run.
    stage : {"all", "dry-run", "fits-only", "collect", "pages-only"}
        Which part of a run to do.
    fresh : bool
        Refit even what the ledger holds.
    budget : float, optional
        The seconds within which fits should end.
    verify : int, optional
        How many records to refit and compare, in place of a run.
    """

    datasets: Sequence[str]
    data_dir: Path
    output_dir: Path
    notebooks: Sequence[str]
    overrides: Sequence[str]
    hardware: Hardware
    stage: Literal["all", "dry-run", "fits-only", "collect", "pages-only"]
    fresh: bool = False
    budget: float | None = None
    verify: int | None = None

    @property
    def studies(self) -> list[str]:
        """Those of the notebooks that have planned fits and tables."""
        return studies_among(self.notebooks)

    @property
    def allows_cached(self) -> bool:
        """Whether a cached cohort may be used if its files are gone. In a whole run its results would look current."""
        return self.stage != "all" or bool(self.verify)

    @property
    def writes_pages(self) -> bool:
        """Whether the run ends by writing the site's pages."""
        return self.stage in ("all", "collect", "pages-only") and not self.verify


@threadpool_limits.wrap(limits=1)
def execute(run: Run) -> int:
    """Carry out a run.

    Parameters
    ----------
    run : Run
        Its arguments.

    Returns
    -------
    int
        The exit status: 2 if a dataset's input was bad, 1 if a fit, notebook or verification failed, and otherwise 0.
    """
    deadline = None if run.budget is None else time.monotonic() + run.budget
    if run.hardware.device == "cuda":
        _ = run.hardware.gpus  # so that a run with no GPU stops before it downloads anything
    if run.writes_pages:
        OutputFolder(run.output_dir, "run").check(site.page_names())
    if run.stage == "pages-only":
        status = _rewrite_pages(run)
    else:
        status = int(max([_run_datasets(part, deadline) for part in _choose_datasets(run)]))
    if run.writes_pages:
        write_front_page(run.output_dir)
    return status


def _rewrite_pages(run: Run) -> int:
    """Write the pages of the datasets that are named, or else of all in the output folder."""
    present = [folder.name for folder in site.dataset_folders(run.output_dir)]
    names = [params.name for params in _choose_params(run)] or present
    if not names or not set(names) <= set(present):
        lacking = " or ".join(name for name in names if name not in present) or "any dataset"
        raise InputError(f"--pages-only needs results, and {run.output_dir} has none of {lacking}. Run without it.")
    for name in names:
        rewrite_pages(run.output_dir, name)
    return 0


def _choose_datasets(run: Run) -> list[Run]:
    """Return the runs to carry out.

    If no dataset is named, that is a run of the real datasets at hand. Without any, it is a rebuild of the published
    ones from their ledgers, and then a run of the demo.
    """
    if run.datasets:
        return [run]
    if present := [name for name in builtin_datasets() if _has_data(name, run)]:
        return [replace(run, datasets=present)]
    demo = replace(run, datasets=["demo"])
    published = [name for name in PUBLIC if Ledger.of(name, run.output_dir).entries("cohorts")]
    if not published or run.stage not in ("all", "collect") or run.verify:
        say(f"No real dataset is in {run.data_dir}, so this runs the synthetic demo.")
        return [demo]
    say(
        f"No real dataset is in {run.data_dir}, so this rebuilds {' and '.join(published)} from their ledgers, "
        "with no refit, and then runs the synthetic demo."
    )
    return [replace(run, datasets=published, overrides=(), stage="collect"), demo]


def _has_data(name: str, run: Run) -> bool:
    params = load_params(name)
    prepared = params.cohort is not None and prepared_file(params, cache_folder(run.output_dir)).exists()
    return (prepared and run.allows_cached) or is_present(params, run.data_dir)


def _run_datasets(run: Run, deadline: float | None) -> int:
    workspaces, status = [], 0
    for params in _choose_params(run):
        try:
            if (workspace := _open(run, params)) and run.verify:
                status = max(status, not _verify(run, workspace, run.verify))
            elif workspace:
                workspaces.append(workspace)
        except InputError as error:
            print(f"atlasite: {params.name}: {error}", file=sys.stderr)
            status = 2

    ran = _compute(run, workspaces, deadline)
    failures = {job.title: failure for job, failure in ran.items() if failure}
    computed = {job.key for job, failure in ran.items() if failure is None}
    for workspace in workspaces if run.stage != "dry-run" else ():
        if run.stage == "fits-only":
            results = (workspace.recorded(name, workspace.plans[name]) for name in run.studies)
            tally = Tally.of(results, computed)
        else:
            rebuilds_all = run.stage == "collect" and run.notebooks == choose_notebooks(None)
            notebooks = notebooks_to_rebuild(workspace) if rebuilds_all else run.notebooks
            tally, failed = collect(workspace, notebooks, run.hardware.workers, computed)
            failures |= failed
        _report_damage([workspace])
        say(f"{workspace.folder.name}: {tally}")
    if failures:
        _report_failures(run, failures)
    return max(status, bool(failures))


def _choose_params(run: Run) -> list[Params]:
    chosen = [load_params(name, run.overrides) for name in dict.fromkeys(run.datasets)]
    for name, count in Counter(params.name for params in chosen).items():
        if count > 1:
            raise InputError(f"{count} datasets are named {name!r}, and would share one output folder. Rename one.")
    return chosen


def _open(run: Run, params: Params) -> Workspace | None:
    if run.stage != "fits-only" and not run.verify:
        refuse_foreign(run.output_dir / params.name, run.notebooks)
    try:
        workspace = Workspace.prepared(
            params,
            run.data_dir,
            run.output_dir,
            read_only=run.stage == "dry-run",
            download=run.stage != "collect",
            allow_cached=run.allows_cached,
        )
    except AbsentError as absent:
        if run.verify:
            raise
        say(f"{params.name}: not run. {absent}")
        if run.stage in ("all", "collect"):
            record_absence(run.output_dir, params, str(absent))
        if run.stage == "collect":
            rewrite_pages(run.output_dir, params.name)
        return None
    dataset = workspace.dataset
    if not dataset.has_signals and (run.verify or (run.fresh and run.stage != "dry-run")):
        raise InputError(f"A refit needs the cohort's signals, and {run.data_dir} lacks them. {params.obtain}")
    say(f"{params.name}: {dataset.cohort.summary}")
    notes = [*dataset.cohort.notes, describe_mismatch(dataset, workspace.ledger)]
    if not dataset.has_signals:
        notes.append("Its signals are not at hand, so this run reads the ledger and fits nothing.")
    if missing := dataset.missing(params.all_atlases()):
        notes.append(f"No series under {', '.join(missing)}: their rows take substitutes, or are not run.")
    if lone := [site for site, count in Counter(dataset.cohort.sites.tolist()).items() if count == 1]:
        notes.append(f"One scan only at {', '.join(lone)}: maLRR and its baselines score it without adaptation.")
    workspace.require(run.studies)
    if not run.verify:
        workspace.register()
        if taken := workspace.take_over():
            notes.append(f"{taken} fits from the cache of an earlier release are now in the ledger.")
    for note in filter(None, notes):
        say(f"  {note}")
    return workspace


def _verify(run: Run, workspace: Workspace, count: int) -> bool:
    dataset = workspace.dataset
    fits = [fit for name in run.studies for fit in workspace.plans[name] if is_wanted(dataset, fit)]
    table = verification.verify(dataset, fits, workspace.ledger, count, run.hardware)
    _report_damage([workspace])
    if table.empty:
        raise InputError("The ledger has no record of this cohort at these parameters, so there is nothing to verify.")
    say(verification.in_words(table))
    return verification.holds(table)


def _compute(run: Run, workspaces: Sequence[Workspace], deadline: float | None) -> dict[Job, Failure | None]:
    able = [one for one in workspaces if one.can_compute or run.stage == "dry-run"]
    if not able or run.stage == "collect":
        return {}
    plans = {one: {name: one.jobs(one.plans[name]) for name in run.studies} for one in able}
    schedule = _schedule(run, plans)
    _report_damage(able)
    _announce(run, plans, schedule)
    if run.stage == "dry-run":
        return {}
    _remove_abandoned_files(run.output_dir)

    def needless() -> set[str]:
        return {key for workspace in able for key in workspace.needless()}

    ran = compute(schedule, run.hardware, deadline, needless)
    if left := len({job.key for job in schedule.pending.keys() - ran.keys()} - needless()):
        say(f"The budget left no time for {left} fits. Run it again to go on.")
    return ran


def _schedule(run: Run, plans: Plans) -> PendingFits:
    groups = ((one.ledger, jobs[name]) for name in by_importance(run.studies) for one, jobs in plans.items())
    return make_schedule(groups, fresh=run.fresh)


def _announce(run: Run, plans: Plans, schedule: PendingFits) -> None:
    """Print what is left to compute. A fit that two notebooks need counts in both lines, and once in the total."""
    cores = run.hardware.workers
    for workspace, notebooks in plans.items():
        pending = {job.key for job, ledger in schedule.pending.items() if ledger is workspace.ledger}
        for name, jobs in notebooks.items():
            left = {job.key: schedule.estimates(job) for job in jobs if job.key in pending}
            line = f"{workspace.folder.name}: {name:<26}{len({job.key for job in jobs}):>5} fits"
            say(f"{line}, {len(left):>4} to compute, {duration(sum(left.values()) / cores):>7}" if left else line)
    total = schedule.finished + len(schedule.pending)
    estimate = f", roughly {duration(schedule.seconds(cores))} on {cores} CPU cores" if schedule.pending else ""
    if any(job.round for job in schedule.pending):
        estimate += ", or less if the permutation test stops early"
    say(f"{total} distinct fits: {schedule.finished} in the ledger, {len(schedule.pending)} to compute{estimate}.")


def _remove_abandoned_files(output_dir: Path) -> None:
    for partial in output_dir.rglob(PARTIAL_FILES):
        with suppress(FileNotFoundError):
            if time.time() - partial.stat().st_mtime > ABANDONED:
                partial.unlink()


def _report_damage(workspaces: Sequence[Workspace]) -> None:
    for workspace in workspaces:
        for line in workspace.ledger.damage_report():
            print(f"atlasite: {line}", file=sys.stderr)


def _report_failures(run: Run, failures: dict[str, Failure]) -> None:
    log = cache_folder(run.output_dir) / "failures.log"
    write_text(log, "".join(f"{title}: {one.summary}\n{one.details}\n" for title, one in failures.items()))
    print(f"atlasite: {len(failures)} fits or notebooks failed; the tracebacks are in {log}.", file=sys.stderr)
