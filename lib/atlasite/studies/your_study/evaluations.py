"""The results of ``atlasite evaluate`` on other cohorts, which ``study.evaluations`` adds to the conclusion."""

from pathlib import Path

import pandas as pd

from atlasite.errors import InputError
from atlasite.evaluation.external import PERMUTATIONS
from atlasite.report.external import PREFIX
from atlasite.runner.datasets import Dataset
from atlasite.studies.your_study.evidence import BALANCED, Evidence
from atlasite.studies.your_study.words import listing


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


def validation_methods(evidence: Evidence) -> list[str]:
    """Return the sentences of the methods paragraph that describe the validations which the results quote."""
    scored = evidence.results.summary.get("evaluations", pd.DataFrame(columns=["value", "p"])).dropna(subset="value")
    if not (names := [name for name in evidence.results.dataset.study.evaluations if name in scored.index]):
        return []
    sentences = [
        f"For external validation, the model was fitted to the whole cohort, saved, and applied to {listing(names)}.",
        "[Describe those scans here.]",
        "The confidence intervals there have no correction for shared training scans, since there was one model.",
    ]
    if tested := [name for name in names if pd.notna(scored.loc[name, "p"])]:
        sentences.append(
            f"On {listing(tested)}, balanced accuracy was tested against chance by comparing the same predictions with "
            f"{PERMUTATIONS:,} permutations of the labels between people of the same site."
        )
    return sentences
