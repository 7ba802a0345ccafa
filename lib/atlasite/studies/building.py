"""The last stage of a run: execute a dataset's notebooks on its ledger, and write its pages."""

import os
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from atlasite.io.outputs import OutputFolder
from atlasite.io.quality import constant_regions
from atlasite.params import Params
from atlasite.report import earlier
from atlasite.report.contents import has_run
from atlasite.report.index import write_index
from atlasite.report.records import inputs_of, read_records
from atlasite.report.tables import to_csv
from atlasite.runner.executor.local import run_locally
from atlasite.runner.executor.workers import Failure
from atlasite.runner.notebooks import NotebookRun, execute_notebook
from atlasite.runner.progress import Progress, say
from atlasite.runner.results import Tally
from atlasite.studies import METHOD_NOTEBOOKS, choose_notebooks, studies_among
from atlasite.studies.workspace import Workspace, lock
from atlasite.yaml_text import to_yaml


def _write_logs(workspace: Workspace) -> None:
    """Write the logs that name single scans. They have their own folder, since the tables may be published."""
    cohort = workspace.dataset.cohort
    logs = (to_csv(cohort.excluded), to_csv(constant_regions(cohort)), "".join(f"{note}\n" for note in cohort.notes))
    OutputFolder(workspace.folder / "logs", "run").write(dict(zip(earlier.LOGS, logs, strict=True)))


def _execute(workspace: Workspace, names: Sequence[str], workers: int) -> dict[str, Failure]:
    params, folder = workspace.dataset.params, workspace.folder / "notebooks"
    values = {"format": params.format} | params.model_dump(mode="json", exclude_defaults=True)
    OutputFolder(workspace.folder, "run").write({"notebooks/parameters.yaml": to_yaml(values)})
    parameters = {
        "dataset": "parameters.yaml",
        "data_dir": os.path.relpath(workspace.dataset.data_dir.absolute(), folder.resolve()),
        "output_dir": "../..",
        "alone": False,
    }
    notebooks = [[NotebookRun(name, folder.resolve(), parameters)] for name in names]
    failures = {}
    finishing: Any = run_locally(execute_notebook, notebooks, ["cpu"] * workers)
    with closing(finishing), Progress(f"notebooks of {params.name}", len(notebooks), len(notebooks)) as progress:
        for notebook, result in finishing:
            if isinstance(result, Failure):
                failures[f"{params.name}: {notebook.name}"] = result
                progress.report(f"Failed: {params.name}: {notebook.name}: {result.summary}")
            progress.advance()
    return failures


def _method_notebooks(workspace: Workspace, names: Sequence[str]) -> list[str]:
    """Return those of the two notebooks 00 that should be executed.

    Without the cohort's signals they use synthetic scans, and such a copy must not replace one made on real scans.
    """
    chosen = []
    for name in (name for name in names if name in METHOD_NOTEBOOKS):
        if workspace.dataset.has_signals or not (workspace.folder / "notebooks" / f"{name}.ipynb").exists():
            chosen.append(name)
        else:
            say(f"{workspace.folder.name}: {name} is kept as it was, since the cohort's signals are not at hand.")
    return chosen


def record_absence(output_dir: Path, params: Params, reason: str) -> None:
    """Write an index which says why a dataset could not be run, unless its folder holds results. Those stay."""
    with lock(output_dir, params.name):
        if not read_records(folder := output_dir / params.name):
            write_index(folder, absent=reason, of_a_paper=bool(params.paper_cohort))


def notebooks_to_rebuild(workspace: Workspace) -> list[str]:
    """Return the notebooks that ``--collect`` executes if none is named.

    Those are the ones that the folder has, unless it has no results or the ledger holds a fit that none of them shows.
    So a dataset on which only some notebooks have run gains no pages of empty tables.
    """
    every = choose_notebooks(None)
    present = [name for name in every if has_run(workspace.folder, name)]
    if present in ([], every):
        return every
    results = {name: workspace.recorded(name, fits) for name, fits in workspace.plans.items()}
    finished = {name: {fit.key for fit in one.all_finished()} for name, one in results.items()}
    shown = {key for name in present for key in finished.get(name, ())}
    return present if all(keys <= shown for keys in finished.values()) else every


def rewrite_pages(output_dir: Path, name: str) -> None:
    """Write a dataset's pages again from its studies' records and executed notebooks, if it has any."""
    with lock(output_dir, name):
        if read_records(output_dir / name):
            write_index(output_dir / name, choose_notebooks(None))


def collect(
    workspace: Workspace, names: Sequence[str], workers: int, computed: set[str]
) -> tuple[Tally, dict[str, Failure]]:
    """Bring a dataset's output folder into line with its ledger and parameters.

    Parameters
    ----------
    workspace
        The dataset.
    names
        The notebooks to execute. So is any other whose outputs in the folder are out of date.
    workers
        How many run at once.
    computed
        The keys of the fits that this run made.

    Returns
    -------
    Tally
        Where the fits of ``names`` came from.
    dict
        The notebooks that failed.
    """
    folder, studies = workspace.folder, studies_among(names)
    # Two runs of one dataset take turns here, as their notebooks read one parameter file and write the same tables.
    with lock(workspace.output_dir, f"{folder.name}.notebooks"):
        for name in studies:
            workspace.measure(name)
        with lock(workspace.output_dir, folder.name):
            shown = workspace.shown()
            workspace.make_room(shown)
            records = read_records(folder)
        # A study that was set aside comes back if the ledger has anything for it.
        outdated = [
            name
            for name, results in shown.items()
            if (not earlier.is_current(records[name], results) if name in records else inputs_of(results))
        ]
        asked = (shown.get(name) or workspace.recorded(name, workspace.plans[name]) for name in studies)
        tally = Tally.of(asked, computed)
        if workspace.dataset.has_signals:
            _write_logs(workspace)
        due = dict.fromkeys([*_method_notebooks(workspace, names), *studies, *outdated])
        failures = _execute(workspace, list(due), workers)
        with lock(workspace.output_dir, folder.name):
            write_index(folder, choose_notebooks(None), tally if studies else None)
    say(f"{folder.name}: open {folder / 'index.html'}")
    return tally, failures
