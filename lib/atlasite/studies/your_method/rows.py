"""Any scikit-learn classifier, fitted and checked fold by fold."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from tqdm import tqdm

from atlasite.data.cohort import Cohort
from atlasite.data.splits import Split
from atlasite.errors import InputError
from atlasite.evaluation.protocols import Folds
from atlasite.methods.common.base import choose_atlases
from atlasite.methods.registry import METHODS, Method, adapts, path_of
from atlasite.methods.user_model import estimators_in, fit_clone, taking_scans
from atlasite.runner.fitting import answers


@dataclass(frozen=True, eq=False)
class MethodRow:
    """One method's row in the table of ``compare``, with its predictions."""

    method: str  # its name in the registry; empty for anyone else's
    atlases: tuple[str, ...]
    adapts: bool
    tested: dict[int | str, dict[str, np.ndarray]] = field(default_factory=dict)  # each finished fold's `answers`


def _described(model: Any) -> Method | None:
    return next((one for one in METHODS.values() if one.path == path_of(type(model))), None)


def _atlases(model: Any, cohort: Cohort) -> tuple[str, ...]:
    """Return the atlases that the model's settings name, or all of them if they name none."""
    settings = [
        getattr(part, key) for part in estimators_in(model) for key in ("atlas", "atlases") if hasattr(part, key)
    ]
    if not settings and _described(model):
        return ()
    named = {name for setting in settings or [None] for name in choose_atlases(cohort.scans, setting)}
    return tuple(name for name in cohort.scans.atlases if name in named)


def prepare_row(name: str, model: Any, cohort: Cohort) -> tuple[Any, MethodRow]:
    """Return the model as it will be fitted, and its row with no fold tested yet."""
    model = taking_scans(name, model)
    method = _described(model)
    sees_site = adapts(model) or any(
        adapts(part) or getattr(part, "centre_sites", False) for part in estimators_in(model)
    )
    return model, MethodRow(method.name if method else "", _atlases(model, cohort), sees_site)


def _test(model: Any, cohort: Cohort, split: Split, is_site: bool) -> dict[str, np.ndarray]:
    """Fit a clone to one fold, and return its predictions of the test scans. It is given no test label."""
    method, (train, test) = _described(model), (cohort[rows] for rows in split)
    seen, unseen = (method.inputs(part) if method else part.scans for part in (train, test))
    extra: dict[str, Any] = {"target_scans": unseen} if is_site and adapts(model) else {}
    return answers(fit_clone(model, seen, train.labels, train.persons, **extra), unseen, train.labels)


def fit_row(name: str, model: Any, row: MethodRow, cohort: Cohort, folds: Folds) -> None:
    """Fit and test the model on each of ``folds``, and put its predictions in ``row.tested``."""
    for fold, split in tqdm(folds.items(), name, unit="fold", leave=False, disable=None):
        where = f"fold {fold}" if isinstance(fold, int) else f"the fold that leaves out {fold}"
        try:
            row.tested[fold] = _test(model, cohort, split, isinstance(fold, str))
        except InputError as error:
            raise InputError(f"{name}, in {where}: {error}") from None
        except Exception as error:
            error.add_note(f"{name} raised this in {where}.")
            if not any(type(part).__module__.startswith("atlasite.") for part in estimators_in(model)):
                error.add_note(
                    "It was given scans. If it needs an array, put atlasite.Edges() before it in a pipeline."
                )
            raise
