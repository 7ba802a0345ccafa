"""Small runs, in this process or as the command."""

import subprocess
import sys
import time
from functools import cache
from urllib.parse import unquote

from bs4 import BeautifulSoup

from atlasite.params import load_params
from atlasite.runner.executor.workers import attempt
from atlasite.runner.fitting import run_job
from atlasite.runner.ledger import Ledger
from atlasite.runner.preparation import prepare
from atlasite.runner.rosters import register
from atlasite.runner.schedule import make_schedule
from atlasite.studies import building, experiments
from atlasite.studies.workspace import Workspace

COMMAND = [sys.executable, "-m", "atlasite", "run"]


def open_dataset(folder, *overrides, name="smoke"):
    return prepare(load_params(name, overrides), folder / "data", folder / ".cache")


def fitted(notebook, dataset, folder, fits=None):
    """The workspace under ``folder``, once this process has computed a notebook's fits, or those given."""
    workspace = Workspace(dataset, folder, Ledger.of(dataset.params.name, folder))
    register(dataset, workspace.ledger)
    workspace.measure(notebook)
    jobs = workspace.jobs(workspace.plan(notebook) if fits is None else fits)
    for batch in make_schedule([(workspace.ledger, jobs)]).batches():
        for job in batch:
            workspace.ledger.write(job.key, run_job(job, "cpu"), job.described)
    return workspace


def results_of(notebook, dataset, folder, fits=None):
    return fitted(notebook, dataset, folder, fits).recorded(notebook, fits)


def report_of(notebook, dataset, folder):
    return fitted(notebook, dataset, folder).run(notebook)


def edit_experiment(monkeypatch, notebook, old, new):
    """As if a reader had changed this text in a notebook's experiment, and saved it."""
    read = experiments.experiment_cells
    assert "".join(read(notebook)).count(old) == 1

    def edited(name):
        return [cell.replace(old, new) if name == notebook else cell for cell in read(name)]

    monkeypatch.setattr(experiments, "experiment_cells", edited)


def keep_in_process(monkeypatch):
    """Spares a run its workers and kernels, which take seconds each to start, and the rendering of its figures.

    It spares the glass brains' outlines too, which take a second each. The smoke run draws them.
    """

    def run_here(function, batches, devices, admit, **_):
        return ((job, attempt(function, job, "cpu")) for batch in batches for job in batch if admit(job))

    def execute(workspace, names, workers):
        for name in names:
            workspace.save(workspace.run(name))
        return {}

    monkeypatch.setattr("atlasite.runner.executor.hardware.run_locally", run_here)
    monkeypatch.setattr(building, "_execute", execute)
    monkeypatch.setattr("atlasite.report.report.render", lambda figure, title: {"png": b""})
    monkeypatch.setattr("nilearn.plotting.displays._axes.plot_brain_schematics", lambda *_, **__: (-99, 99, -99, 99))


def command(folder, *arguments, **options):
    return subprocess.run([*COMMAND, *arguments], cwd=folder, capture_output=True, text=True, timeout=900, **options)


def recorded(output_dir, name="smoke"):
    """Every record of a ledger, by key, as comparable bytes."""
    entries = Ledger(output_dir / name / "ledger").entries("records")
    return {one.header["key"]: {name: array.tobytes() for name, array in one.arrays.items()} for one in entries}


def wait_for(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return found


def is_running(process):
    import psutil

    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def broken_links(folder):
    """Each link or image of the folder's pages that leads to no file, or to no anchor in its page."""
    broken, parsed = [], cache(lambda page: BeautifulSoup(page.read_text(), "html.parser"))
    for page in sorted(folder.glob("**/*.html")):
        for link in (tag.get("href") or tag["src"] for tag in parsed(page.resolve()).select("a[href], img")):
            path, _, anchor = map(unquote, link.partition("#"))
            target = (page.parent / path if path else page).resolve()
            found = target.is_file() and (not anchor or parsed(target).find(id=anchor))
            if not found and not link.startswith("https:"):
                broken.append(f"{page.relative_to(folder)}: {link}")
    return broken
