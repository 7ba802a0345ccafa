"""The last stage of a run: execute a dataset's notebooks on its ledger, and merge what they made."""

import os
from collections.abc import Sequence
from contextlib import closing
from typing import Any

from atlasite.io.outputs import OutputFolder
from atlasite.io.quality import constant_regions
from atlasite.report import earlier
from atlasite.report.index import write_index, write_tally
from atlasite.report.records import record_file
from atlasite.report.tables import to_csv
from atlasite.runner.ledger import published_folder
from atlasite.runner.notebooks import NotebookRun, execute_notebook
from atlasite.runner.pool import Failure, run_locally
from atlasite.runner.progress import Progress, say
from atlasite.runner.results import Results, Tally
from atlasite.studies import METHOD_NOTEBOOKS, studies_among, study_of
from atlasite.studies.workspace import Workspace, lock
from atlasite.yaml_text import to_yaml


def _write_logs(workspace: Workspace) -> None:
    """These name single scans, so they stand apart from the tables, which may be published."""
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


def _choose(workspace: Workspace, names: Sequence[str]) -> dict[str, Results]:
    """The notebooks that were asked for, and any other whose tables lack a fit that the ledger now has."""
    chosen = {}
    for name in dict.fromkeys([*names, *workspace.plans]):
        if name in names:
            workspace.measure(study_of(name))
        if name in names or record_file(workspace.folder, name).exists():
            results = workspace.recorded(study_of(name), workspace.plans[name])
            if name in names or earlier.adds_to(results, workspace.folder):
                chosen[name] = results
    return chosen


def _lessons(workspace: Workspace, names: Sequence[str]) -> list[str]:
    """Without the cohort's signals a lesson makes synthetic ones, which must not replace an earlier run's."""
    chosen = []
    for name in (name for name in names if name in METHOD_NOTEBOOKS):
        if workspace.dataset.has_signals or not (workspace.folder / "notebooks" / f"{name}.ipynb").exists():
            chosen.append(name)
        else:
            say(f"{workspace.folder.name}: {name} is kept as it was, since the cohort's signals are not at hand.")
    return chosen


def collect(
    workspace: Workspace, names: Sequence[str], workers: int, computed: set[str]
) -> tuple[Tally, dict[str, Failure]]:
    """``computed`` has the keys of the fits that this run made. Also returns the notebooks that failed."""
    dataset, folder, ledger = workspace.dataset, workspace.folder, workspace.ledger
    # Two runs of one dataset take turns here, as their notebooks read one parameter file and write the same tables.
    with lock(workspace.output_dir, f"{folder.name}.notebooks"):
        with lock(workspace.output_dir, folder.name):
            if aside := earlier.make_room(folder, dataset, ledger):
                say(f"{folder.name}: the outputs of another cohort of this name are now in {aside}.")
        if dataset.has_signals:
            _write_logs(workspace)
        studies = studies_among(names)
        chosen, kept = _choose(workspace, studies), {}
        tally = Tally.of((chosen[name] for name in studies), computed)
        for name, results in chosen.items():
            if not dataset.has_signals and (published := published_folder(folder.name)):
                earlier.borrow(results, published, folder, ledger)
            kept[name] = earlier.unreplaced(results, folder, ledger)
            if kept[name]:
                say(f"{folder.name}: {name} is kept as it was: the ledger lacks {kept[name]} of the fits behind it.")
        due = [*_lessons(workspace, names), *(name for name in chosen if not kept[name])]
        failures = _execute(workspace, due, workers)
        with lock(workspace.output_dir, folder.name):
            if chosen:
                write_tally(folder, tally, kept)
            write_index(folder)
    say(f"{folder.name}: open {folder / 'index.html'}")
    return tally, failures
