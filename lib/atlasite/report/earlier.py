"""Outputs of earlier runs: which are out of date, and keeping those that the ledger cannot give again."""

from collections.abc import Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import Any

from atlasite.files import keep_out_of_git
from atlasite.io.outputs import LIST, LOGS, OutputFolder
from atlasite.report.records import Record, files_of, inputs_of, parameters_of, read_records
from atlasite.runner.datasets import Dataset
from atlasite.runner.ledger import Ledger
from atlasite.runner.results import Results
from atlasite.runner.rosters import digests_of

# What any run may write, besides each notebook's own files.
COMMON = ("index.html", "results.csv", "claims.csv", "provenance.json", "run.json", "notebooks/parameters.yaml")
# The folders of the notebooks' own files, whose names start with the notebook's number. The records come last.
NUMBERED = ("tables", "figures", "texts", "notebooks", "studies")
# These parameters limit which fits a run computes, and change no table.
LIMITS = {"methods", "max_network_folds"}


def _unlisted_run(folder: Path) -> list[Path]:
    """Return the files that are in a run's way, if the folder has a run's records and no list of its files.

    An earlier release left such folders, and so does a copy without the hidden files. Any of these files may have been
    edited, so they are moved aside and never replaced.
    """
    if OutputFolder(folder, "run").names() or not any(folder.glob("studies/[0-9][0-9]_*.json")):
        return []
    fixed = [folder / name for name in (*COMMON, *(f"logs/{log}" for log in (*LOGS, LIST)))]
    numbered = [path for part in NUMBERED for path in sorted(folder.glob(f"{part}/[0-9][0-9]_*"))]
    return [path for path in (*fixed, *numbered) if path.is_file()]


def refuse_foreign(folder: Path, notebooks: Sequence[str]) -> None:
    """Stop before any fit if the user's files lie where these notebooks will write. Each write is checked again."""
    if _unlisted_run(folder):  # `make_room` will move it aside
        return
    output = OutputFolder(folder, "run")
    names = output.names()
    own = [f"notebooks/{notebook}.{suffix}" for notebook in notebooks for suffix in ("ipynb", "html")]
    again = [name for notebook in notebooks for name in files_of(notebook, names)]
    output.check([*COMMON, *own, *again, *(name for name in names if name.endswith(".html"))])
    # logs/ has its own list of files, since it stays out of git when the rest is committed.
    OutputFolder(folder / "logs", "run").check(LOGS)


def is_current(record: Record, results: Results) -> bool:
    """Return whether a study's record was made from these very results and parameters."""

    def deciding(parameters: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in parameters.items() if key not in LIMITS}

    same = deciding(record["provenance"]["parameters"]) == deciding(parameters_of(results.dataset))
    return same and record["inputs"] == sorted(inputs_of(results))


def _would_lose(record: Record, results: Results | None) -> bool:
    return results is None or record["inputs"] is None or not set(record["inputs"]) <= inputs_of(results)


def make_room(folder: Path, results: Mapping[str, Results], dataset: Dataset, ledger: Ledger) -> Path | None:
    """Set the outputs aside, whole, if a rebuild would lose any result that they show.

    That is so if they rest on a fit or a summary that ``results`` lacks, as those of another cohort, other parameters,
    a lost ledger or an earlier release do. The studies concerned are then deleted from ``folder``. Outputs
    without a list of their files are always moved aside.

    Parameters
    ----------
    folder
        The dataset's output folder. The caller holds its lock.
    results
        What the ledger gives now, by notebook, for the studies that have a record in the folder.
    dataset, ledger
        This run's.

    Returns
    -------
    Path or None
        The new folder under ``earlier/``, or None if nothing would be lost.
    """
    records = read_records(folder)
    cohorts = {record["provenance"]["cohort"]["hash"] for record in records.values()}
    other_cohort = bool(cohorts) and not cohorts <= digests_of(dataset, ledger)
    lost = [study for study, record in records.items() if other_cohort or _would_lose(record, results.get(study))]
    unlisted = _unlisted_run(folder)
    if not lost and not unlisted:
        return None
    date = max(record["provenance"]["date"] for record in records.values())
    places = (folder / "earlier" / f"{Path(date).name}-{number}" for number in count(1))
    aside = next(place for place in places if not place.exists())
    keep_out_of_git(aside / "logs")
    if unlisted:
        for path in unlisted:
            (moved := aside / path.relative_to(folder)).parent.mkdir(exist_ok=True)
            path.rename(moved)
        return aside
    for part in ("logs", ""):
        old = OutputFolder(folder / part, "run")
        own = old.own()
        OutputFolder(aside / part, "run").write({name: (old.path / name).read_bytes() for name in own})
        outdated = own if other_cohort else [name for study in lost for name in files_of(study, own)]
        # The records go last, so that a run which is interrupted here takes this up again.
        old.remove(sorted(outdated, key=lambda name: name.startswith("studies/")))
    return aside
