"""The results of ``atlasite evaluate`` on other cohorts, which ``study.evaluations`` adds to the conclusion."""

from pathlib import Path

import pandas as pd

from atlasite.errors import InputError
from atlasite.report.external import PREFIX
from atlasite.runner.datasets import Dataset
from atlasite.studies.your_study.evidence import BALANCED


def _balanced_accuracy(file: Path, columns: list[str]) -> dict[str, float]:
    try:
        return pd.read_csv(file, index_col="metric").loc[BALANCED, columns].astype(float).to_dict()
    except (KeyError, ValueError) as error:
        raise InputError(
            f"study.evaluations: {file} is not as `atlasite evaluate` writes it. Run that again."
        ) from error


def read_evaluations(dataset: Dataset, folder: Path) -> dict[str, pd.DataFrame]:
    """Return the balanced accuracy on each of ``study.evaluations`` that has been scored.

    Parameters
    ----------
    dataset : Dataset
    folder : Path
        The dataset's output folder, from which relative paths start.

    Returns
    -------
    dict
        ``evaluations`` is a table with a row for each name: ``value, low, high``, and ``p`` if it could be tested.
    """
    found = {}
    for name, path in dataset.study.evaluations.items():
        own = folder / Path(path).expanduser()
        if (metrics := own / "metrics.csv").is_file():
            found[name] = _balanced_accuracy(metrics, ["value", "low", "high"])
            if (chance := own / "tables" / f"{PREFIX}_chance.csv").is_file():
                found[name] |= _balanced_accuracy(chance, ["p"])
    return {"evaluations": pd.DataFrame(found, ["value", "low", "high", "p"], dtype=float).T}
