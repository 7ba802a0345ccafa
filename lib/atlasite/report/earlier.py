"""What an output folder already holds, and what a run may do with it. Nothing here loses a result."""

from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Any

from atlasite.io.outputs import OutputFolder
from atlasite.report.records import Record, files_of, read_record, read_records, record_file
from atlasite.runner.datasets import Dataset
from atlasite.runner.ledger import Ledger
from atlasite.runner.results import IDENTITY, Results
from atlasite.runner.rosters import digests_of

# What any run may write, besides each notebook's own files.
COMMON = ("index.html", "results.csv", "claims.csv", "provenance.json", "run.json", "notebooks/parameters.yaml")
# In logs/. That folder has its own list of files, since it stays out of git when the rest is committed.
LOGS = ("exclusions.csv", "constant_regions.csv", "notes.txt")
# These parameters set how many fits a run makes, and change none.
LIMITS = {"methods", "max_network_folds", "network_seeds", "global_signal_rows"}


def _same_parameters(run: dict[str, Any], dataset: Dataset) -> bool:
    old, new = run["parameters"], dataset.params.model_dump(mode="json", exclude_defaults=True)
    return all(old.get(key) == new.get(key) for key in {*old, *new} - LIMITS)


def unreplaced(results: Results, folder: Path, ledger: Ledger) -> int:
    """How many fits behind a study's present tables would go missing if those were made again from ``results``.

    A fit at other parameters does not count while the ledger holds it, since those parameters bring its table back.
    """
    if not (path := record_file(folder, results.study)).exists():
        return 0
    record = read_record(path)
    lacking = {
        (*results.identify(experiment).values(), fold)
        for experiment, folds in results.planned.items()
        for fold in folds.keys() - {one.fit.fold for one in results.finished(experiment)}
    }
    return sum(
        _same_parameters(record["runs"][row["run"]], results.dataset) or ledger.read(row["key"]) is None
        for row in record["rows"]
        if (*(row[column] for column in IDENTITY), row["fold"]) in lacking
    )


def adds_to(results: Results, folder: Path) -> bool:
    """Whether a study's present tables were made from some of the fits of ``results``, and not from all."""
    if not (path := record_file(folder, results.study)).exists():
        return False
    shown = {row["key"] for row in read_record(path)["rows"]}
    finished = results.all_finished()
    return shown <= {one.key for one in finished} and any(one.key not in shown for one in finished if one.fit.reported)


def _other_cohorts(records: list[Record], dataset: Dataset, ledger: Ledger) -> list[str]:
    digests = {run["cohort"]["hash"] for record in records for run in record["runs"].values()}
    return sorted(digests - digests_of(dataset, ledger))


def _move(source: Path, destination: Path) -> None:
    """Only the run's own files. The records go last, so that a move which is interrupted is taken up again."""
    for part in ("logs", ""):
        old, new = OutputFolder(source / part, "run"), OutputFolder(destination / part, "run")
        names = sorted(old.own(), key=lambda name: name.startswith("studies/"))
        new.write({name: (old.path / name).read_bytes() for name in names})
        old.remove(names)


def refuse_foreign(folder: Path, notebooks: Sequence[str]) -> None:
    """Stop before any fit if the user's files lie where these notebooks will write. Each write is checked again."""
    output, numbers = OutputFolder(folder, "run"), tuple(name[:3] for name in notebooks)
    again = [name for name in output.names() if Path(name).name.startswith(numbers)]
    output.check([*COMMON, *(f"notebooks/{name}.ipynb" for name in notebooks), *again])
    OutputFolder(folder / "logs", "run").check(LOGS)


def make_room(folder: Path, dataset: Dataset, ledger: Ledger) -> Path | None:
    """Move another cohort's outputs to a folder under ``earlier``, which is returned, and bring this cohort's back."""
    if not (others := _other_cohorts(read_records(folder), dataset, ledger)):
        return None
    names = (folder / "earlier" / f"{others[0][:8]}-{number}" for number in count(1))
    _move(folder, aside := next(name for name in names if not name.exists()))
    for kept in sorted(folder.glob("earlier/*")):
        if (records := read_records(kept)) and not _other_cohorts(records, dataset, ledger):
            _move(kept, folder)
            break
    return aside


def borrow(results: Results, published: Path, folder: Path, ledger: Ledger) -> None:
    """Copy a published study that the ledger cannot yet rebuild, if ``folder`` has none and it is this very run."""
    path = record_file(published, results.study)
    if record_file(folder, results.study).exists() or not unreplaced(results, published, ledger):
        return
    record = read_record(path)
    if _other_cohorts([record], results.dataset, ledger):
        return
    if _same_parameters(record["runs"][record["run"]], results.dataset):
        names = (*files_of(record), f"notebooks/{results.study}.ipynb", f"studies/{path.name}")
        OutputFolder(folder, "run").write({name: (published / name).read_bytes() for name in names})
