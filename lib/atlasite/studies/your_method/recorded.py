"""The rows that a dataset's ledger holds for a set of folds."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from atlasite.evaluation.protocols import Folds
from atlasite.runner.fits import Experiment, Fit, make_job
from atlasite.runner.results import Finished
from atlasite.studies.rows import Row
from atlasite.studies.workspace import Workspace

# Their rows are all shown. Of the other notebooks' ablations and sweeps, only the methods at their defaults are.
MAIN_TABLES = ("02_main_results", "11_beyond_the_papers")


def _name_of(split: tuple[np.ndarray, np.ndarray]) -> tuple[bytes, ...]:
    return tuple(np.sort(rows).astype(np.int64).tobytes() for rows in split)


def recorded_rows(workspace: Workspace, folds: Folds, atlases: set[tuple[str, ...]]) -> dict[Row, list[Finished]]:
    """Return the ledger's rows, each with its fits that were trained and tested on the very scans of a fold.

    Parameters
    ----------
    workspace : Workspace
    folds : dict
        From ``outer_folds``.
    atlases : set of tuple of str
        The atlases of each of the user's methods. A row from outside ``MAIN_TABLES`` is included if it has the same
        atlases, or if its method has no other row.
    """
    fold_of = {_name_of(split): number for number, split in enumerate(folds.values())}
    planned_rows: dict[tuple[str, tuple[str, ...], str], dict[int, Fit]] = defaultdict(dict)
    for notebook, fits in sorted(workspace.plans.items(), key=lambda plan: plan[0] not in MAIN_TABLES):
        shown = {method for method, *_ in planned_rows}
        for fit in fits:
            one, fold = fit.experiment, fold_of.get(_name_of((fit.train, fit.test)))
            wanted = one.variant == "default" and (one.method not in shown or tuple(sorted(one.atlases)) in atlases)
            if fold is not None and (notebook in MAIN_TABLES or wanted):
                planned_rows[one.method, one.atlases, one.variant].setdefault(fold, fit)

    rows = {}
    for (method, used, variant), planned in planned_rows.items():
        name = method if variant == "default" else f"{method}, {variant}"
        name += f" ({'+'.join(used)})" if used else ""
        experiment = Experiment(method, used, variant=name)
        fits = [replace(fit, experiment=experiment, fold=number, keeps=()) for number, fit in planned.items()]
        keys = {number: make_job(workspace.dataset, fit).key for number, fit in planned.items()}
        records = ((fit, workspace.ledger.read(keys[fit.fold])) for fit in fits)
        if finished := [Finished(fit, keys[fit.fold], record, workspace.dataset) for fit, record in records if record]:
            rows[Row(method, used, fits=tuple(fits), called=name)] = finished
    return rows
