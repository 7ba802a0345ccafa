"""The rows of ``compare``: a model on some folds, as a ``Row`` of the studies' tables."""

from typing import Any

from tqdm import tqdm

from atlasite.data.cohort import Cohort
from atlasite.errors import InputError
from atlasite.evaluation.protocols import Folds
from atlasite.methods.common.base import choose_atlases
from atlasite.methods.registry import METHODS, USER_METHOD, adapts, path_of
from atlasite.methods.user_model import estimators_in, taking_scans
from atlasite.runner.datasets import Dataset
from atlasite.runner.fits import Experiment, Fit, make_job
from atlasite.runner.fitting import fit_job
from atlasite.runner.ledger import FitRecord
from atlasite.runner.results import Finished
from atlasite.studies.rows import Row


def _method_of(model: Any) -> str:
    """Return the name of the package's method that a model is, or else that of a user's own."""
    return next((name for name, one in METHODS.items() if one.path == path_of(type(model))), USER_METHOD.name)


def atlases_of(model: Any, cohort: Cohort) -> tuple[str, ...]:
    """Return the atlases that the model's settings name, or all of them if they name none."""
    if METHODS[_method_of(model)].takes != "scans":
        return ()
    settings = [
        getattr(part, key) for part in estimators_in(model) for key in ("atlas", "atlases") if hasattr(part, key)
    ]
    named = {name for setting in settings or [None] for name in choose_atlases(cohort.scans, setting)}
    return tuple(name for name in cohort.scans.atlases if name in named)


def model_row(name: str, model: Any, cohort: Cohort, folds: Folds) -> Row:
    """Return a model's row, with a fit for each of the ``folds`` in their order."""
    method = _method_of(model := taking_scans(name, model))
    settings = {"model": model, "atlases": None} if method == USER_METHOD.name else model.get_params(deep=False)
    experiment, fits = Experiment(method, atlases_of(model, cohort), variant=name), []
    for number, (fold, (train, test)) in enumerate(folds.items()):
        target = test if isinstance(fold, str) and adapts(model) else test[:0]
        fits.append(Fit(experiment, number, train, test, target, settings))
    return Row(method, experiment.atlases, fits=tuple(fits), called=name)


def fitted(row: Row, dataset: Dataset, folds: Folds) -> list[Finished]:
    """Return the row's fits, made as the runner's workers make them, but in this process and for no ledger."""
    finished = []
    for fit, fold in zip(tqdm(row.fits, row.label, unit="fold", leave=False, disable=None), folds, strict=True):
        where = f"fold {fold}" if isinstance(fold, int) else f"the fold that leaves out {fold}"
        try:
            job = make_job(dataset, fit)
            finished.append(Finished(fit, job.key, FitRecord(fit_job(job, dataset.cohort), 0, [], {}), dataset))
        except InputError as error:
            raise InputError(f"{row.label}, in {where}: {error}") from None
        except Exception as error:
            error.add_note(f"{row.label} raised this in {where}.")
            parts = estimators_in(fit.settings["model"]) if row.method == USER_METHOD.name else []
            if parts and not any(type(part).__module__.startswith("atlasite.") for part in parts):
                error.add_note(
                    "It was given scans. If it needs an array, put atlasite.Edges() before it in a pipeline."
                )
            raise
    return finished
