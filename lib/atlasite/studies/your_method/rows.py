"""Any scikit-learn classifier, fitted and checked fold by fold."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.validation import has_fit_parameter
from tqdm import tqdm

from atlasite.data.cohort import Cohort
from atlasite.data.splits import Split
from atlasite.errors import InputError
from atlasite.evaluation.protocols import Folds
from atlasite.methods.common.base import choose_atlases
from atlasite.methods.common.edges import Edges
from atlasite.methods.registry import METHODS, Method, adapts, path_of
from atlasite.runner.fitting import answers


@dataclass(frozen=True, eq=False)
class MethodRow:
    """One row of a comparison."""

    method: str  # its name in the registry; empty for anyone else's
    atlases: tuple[str, ...]
    adapts: bool
    tested: dict[int | str, dict[str, np.ndarray]] = field(default_factory=dict)  # each finished fold's `answers`


def _parts(model: Any) -> list[Any]:
    """The model and every estimator inside it."""
    inside = model.get_params().values() if hasattr(model, "get_params") else ()
    return [model, *(part for part in inside if hasattr(part, "fit"))]


def _takes_arrays(model: Any) -> bool:
    """Whether it starts with scikit-learn's own estimators, which cannot read scans."""
    if isinstance(model, Pipeline):
        return _takes_arrays(model[0])
    parts = _parts(model)
    return all(type(one).__module__.startswith("sklearn.") and type(one) is not FunctionTransformer for one in parts)


def _described(model: Any) -> Method | None:
    return next((one for one in METHODS.values() if one.path == path_of(type(model))), None)


def _atlases(model: Any, cohort: Cohort) -> tuple[str, ...]:
    """Those that its settings name; where they name none, it may read all."""
    settings = [getattr(part, key) for part in _parts(model) for key in ("atlas", "atlases") if hasattr(part, key)]
    if not settings and _described(model):
        return ()
    named = {name for setting in settings or [None] for name in choose_atlases(cohort.scans, setting)}
    return tuple(name for name in cohort.scans.atlases if name in named)


def prepare_row(name: str, model: Any, cohort: Cohort) -> tuple[Any, MethodRow]:
    """The model as it will be fitted, and its empty row."""
    if isinstance(model, type):
        raise InputError(f"{name} is the class {model.__name__}. Pass an instance: {model.__name__}().")
    scores = hasattr(model, "decision_function") or hasattr(model, "predict_proba")
    if not (hasattr(model, "fit") and scores):
        raise InputError(
            f"{name} is a {type(model).__name__}. A method needs `fit`, and `decision_function` or `predict_proba`."
        )
    model = make_pipeline(Edges(), model) if _takes_arrays(model) else model
    method = _described(model)
    sees_site = adapts(model) or any(adapts(part) or getattr(part, "centre_sites", False) for part in _parts(model))
    return model, MethodRow(method.name if method else "", _atlases(model, cohort), sees_site)


def _splits_by_group(model: Any) -> bool:
    """Whether the model, or an estimator inside it, has a ``cv`` that needs each scan's group."""
    return any("Group" in type(getattr(part, "cv", None)).__name__ for part in _parts(model))


def _fit_by_person(model: Any, scans: Any, train: Cohort, extra: dict[str, Any]) -> None:
    """scikit-learn's metadata routing takes the persons to each splitter, and to anyone's ``fit`` that names them."""
    with config_context(enable_metadata_routing=True):
        for part in _parts(model):
            if hasattr(part, "set_fit_request") and has_fit_parameter(part, "groups"):
                part.set_fit_request(groups=True)
        model.fit(scans, train.labels, groups=train.persons, **extra)


def _test(model: Any, cohort: Cohort, split: Split, is_site: bool) -> dict[str, np.ndarray]:
    """Only the training labels reach the model."""
    method, (train, test) = _described(model), (cohort[rows] for rows in split)
    seen, unseen = (method.inputs(part) if method else part.scans for part in (train, test))
    extra: dict[str, Any] = {"target_scans": unseen} if is_site and adapts(model) else {}
    model = clone(model, safe=False)
    if _splits_by_group(model):
        _fit_by_person(model, seen, train, extra)
    else:
        model.fit(seen, train.labels, **extra)
    return answers(model, unseen, train.labels)


def fit_row(name: str, model: Any, row: MethodRow, cohort: Cohort, folds: Folds) -> None:
    for fold, split in tqdm(folds.items(), name, unit="fold", leave=False, disable=None):
        where = f"fold {fold}" if isinstance(fold, int) else f"the fold that leaves out {fold}"
        try:
            row.tested[fold] = _test(model, cohort, split, isinstance(fold, str))
        except InputError as error:
            raise InputError(f"{name}, in {where}: {error}") from None
        except Exception as error:
            error.add_note(f"{name} raised this in {where}.")
            if not any(type(part).__module__.startswith("atlasite.") for part in _parts(model)):
                error.add_note(
                    "It was given scans. If it needs an array, put atlasite.Edges() before it in a pipeline."
                )
            raise
