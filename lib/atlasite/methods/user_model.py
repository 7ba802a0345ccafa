"""A user's own scikit-learn classifier: loading it from the file that a command line names, and fitting it to scans."""

import hashlib
import sys
from dataclasses import dataclass
from functools import cache
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_loader
from pathlib import Path
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.validation import has_fit_parameter

from atlasite.data.scans import Scans
from atlasite.errors import InputError, suggest
from atlasite.methods.common.base import Atlases, Classifier, choose_atlases, class_scores
from atlasite.methods.common.edges import Edges


def locate(given: str) -> tuple[Path, str]:
    """Return the file and the name in ``FILE.py:NAME``, without running the file."""
    location, _, name = given.rpartition(":")
    if not location or not name.isidentifier():
        raise InputError(f"--method takes a file and a name in it, such as my_file.py:make_model, but got {given!r}.")
    if not (file := Path(location).expanduser()).is_file():
        raise InputError(f"--method: there is no file {file}. Check the path.")
    return file, name


def file_digest(file: Path) -> str:
    """Return a digest of a method's file, which stands for its code in the ledger."""
    return hashlib.sha256(file.read_bytes()).hexdigest()[:16]


def load_method(given: str) -> tuple[str, Any]:
    """Run a user's file, and return the name of its row and its model.

    Parameters
    ----------
    given : str
        ``FILE.py:NAME``, where the name is a model, or a function or class that returns one. The file runs as an
        imported module, and can import its neighbours.
    """
    file, name = locate(given)
    sys.path.append(str(file.resolve().parent))
    loader = SourceFileLoader(f"_atlasite_method_{file.stem}", str(file))
    module = sys.modules[loader.name] = module_from_spec(spec_from_loader(loader.name, loader))  # type: ignore[arg-type]
    try:
        loader.exec_module(module)
        if (found := getattr(module, name, None)) is None:
            raise InputError(
                f"{file} defines no {name!r}. {suggest(name, (key for key in vars(module) if key[0] != '_'))}"
            )
        is_model = not callable(found) or (hasattr(found, "fit") and not isinstance(found, type))
        return f"{file.stem}:{name}", found if is_model else found()
    except Exception as error:
        error.add_note(f"This was raised while loading {given}.")
        raise


def estimators_in(model: Any) -> list[Any]:
    """Return the model and every estimator inside it."""
    inside = model.get_params().values() if hasattr(model, "get_params") else ()
    return [model, *(part for part in inside if hasattr(part, "fit"))]


def _takes_arrays(model: Any) -> bool:
    """Whether it starts with scikit-learn's own estimators, which cannot read scans."""
    if isinstance(model, Pipeline):
        return _takes_arrays(model[0])
    parts = estimators_in(model)
    return all(type(one).__module__.startswith("sklearn.") and type(one) is not FunctionTransformer for one in parts)


def taking_scans(name: str, model: Any) -> Any:
    """Check that ``model`` is a classifier, and return it with ``Edges()`` before it if it needs an array."""
    if isinstance(model, type):
        raise InputError(f"{name} is the class {model.__name__}. Pass an instance: {model.__name__}().")
    scores = hasattr(model, "decision_function") or hasattr(model, "predict_proba")
    if not (hasattr(model, "fit") and scores):
        raise InputError(
            f"{name} is a {type(model).__name__}. A method needs `fit`, and `decision_function` or `predict_proba`."
        )
    return make_pipeline(Edges(), model) if _takes_arrays(model) else model


def fit_clone(model: Any, inputs: Any, labels: np.ndarray, persons: np.ndarray, **extra: Any) -> Any:
    """Return a fitted clone of ``model``.

    Parameters
    ----------
    model : classifier
    inputs, labels, **extra
        For its ``fit``.
    persons : ndarray of shape (scans,)
        If the model has a ``cv`` that splits by group, scikit-learn's metadata routing takes these to each splitter,
        and to any ``fit`` that has the argument ``groups``.
    """
    model = clone(model, safe=False)
    if not any("Group" in type(getattr(part, "cv", None)).__name__ for part in estimators_in(model)):
        model.fit(inputs, labels, **extra)
        return model
    with config_context(enable_metadata_routing=True):
        for part in estimators_in(model):
            if hasattr(part, "set_fit_request") and has_fit_parameter(part, "groups"):
                part.set_fit_request(groups=True)
        model.fit(inputs, labels, groups=persons, **extra)
    return model


@cache
def _loaded(given: str, digest: str) -> Any:
    if file_digest(file := locate(given)[0]) != digest:
        raise InputError(f"{file} changed during the run. Run it again.")
    return taking_scans(*load_method(given))


@dataclass(eq=False, repr=False)
class UserModel(Classifier):
    """The model of ``atlasite run --method FILE.py:NAME``, as notebook 12 fits it.

    Parameters
    ----------
    atlases : str or list of str, optional
        The model is given the scans under these alone.
    name, digest : str
        The model's name and its file's digest, which identify its fits in the ledger.
    location : str
        ``FILE.py:NAME``. Only a command line can set it, so that no parameter file makes code run.
    """

    atlases: Atlases = None
    name: str = ""
    digest: str = ""
    location: str = ""

    def _chosen(self, scans: Scans) -> Scans:
        signals = {name: scans.under(name) for name in choose_atlases(scans, self.atlases)}
        return Scans(scans.ids, scans.persons, scans.sites, signals)

    def _fit(self, scans: Scans, labels: np.ndarray) -> None:
        if not self.location:
            raise InputError(f"To fit {self.name or 'your method'}, name its file with --method FILE.py:NAME.")
        model = _loaded(self.location, self.digest)
        self.model_ = fit_clone(model, self._chosen(scans), self.classes_[labels], scans.persons)

    def decision_function(self, scans: Scans) -> np.ndarray:
        """Return the model's decision values or probabilities, as (scans, classes) in the order of ``classes_``."""
        order = np.argsort(getattr(self.model_, "classes_", self.classes_))
        return class_scores(self.model_, self._chosen(scans), len(self.classes_))[:, order]

    def predict(self, scans: Scans) -> np.ndarray:
        """Return the model's own decisions or, if it makes none, the class with the highest score."""
        if not hasattr(self.model_, "predict"):
            return self.classes_[self.decision_function(scans).argmax(axis=1)]
        predicted = np.asarray(self.model_.predict(self._chosen(scans)))
        if predicted.shape != (len(scans),) or not np.isin(predicted, self.classes_).all():
            raise InputError(f"predict must return one of {', '.join(map(str, self.classes_))} for each scan.")
        return predicted
