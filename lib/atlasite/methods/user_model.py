"""A user's own scikit-learn classifier: loading it from the file that a command line names, and fitting it to scans."""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib import invalidate_caches
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn import config_context
from sklearn.base import clone
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.validation import has_fit_parameter

from atlasite.data.scans import Scans
from atlasite.errors import InputError, suggest
from atlasite.methods.code_digest import files_digest, follow_imports, is_own, model_digest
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


def _own_modules() -> dict[str, Path]:
    """Return the file of each loaded module that is the user's own, by the module's name."""
    files = {name: getattr(module, "__dict__", {}).get("__file__") for name, module in list(sys.modules.items())}
    return {name: Path(file).resolve() for name, file in files.items() if file and _is_own_file(file)}


@cache
def _is_own_file(file: str) -> bool:
    return Path(file).is_absolute() and is_own(Path(file))


@dataclass(frozen=True)
class MethodFile:
    """What running a user's file gave.

    Attributes
    ----------
    name : str
        The name of its row.
    model : estimator
        As the file defines it.
    packages : set of str
        The file's own module, and the other top-level modules of the user's that running it imported.
    sources : set of Path
        Every file of the user's that those can import.
    """

    name: str
    model: Any
    packages: set[str]
    sources: set[Path]


# A cluster's worker outlives a run, so it must forget what it imported for an earlier one.
_earlier_sources: set[Path] = set()
_earlier_folders: set[str] = set()


def _prepare_imports(folder: str) -> None:
    """Make the user's modules load afresh, and from this folder before that of any earlier method."""
    for name, file in _own_modules().items():
        if file in _earlier_sources:
            del sys.modules[name]
    invalidate_caches()
    if folder not in sys.path or folder in _earlier_folders:
        _earlier_folders.add(folder)
        usual = [entry for entry in sys.path if entry not in _earlier_folders]
        sys.path[:] = [*usual, folder, *sorted(_earlier_folders - {folder})]


def run_file(given: str) -> MethodFile:
    """Run a user's file, and return its model together with the code that it depends on.

    Parameters
    ----------
    given : str
        ``FILE.py:NAME``, where the name is a model, or a function or class that returns one. The file runs as an
        imported module, and can import its neighbours.
    """
    file, name = locate(given)
    _prepare_imports(str(file.resolve().parent))
    before = _own_modules()
    loader = SourceFileLoader(f"_atlasite_method_{file.stem.replace('.', '_')}", str(file.resolve()))
    spec: Any = spec_from_file_location(loader.name, loader.path, loader=loader)
    module = sys.modules[loader.name] = module_from_spec(spec)
    try:
        loader.exec_module(module)
        if (found := getattr(module, name, None)) is None:
            raise InputError(
                f"{file} defines no {name!r}. {suggest(name, (key for key in vars(module) if key[0] != '_'))}"
            )
        is_model = not callable(found) or (hasattr(found, "fit") and not isinstance(found, type))
        model = found if is_model else found()
    except Exception as error:
        error.add_note(f"This was raised while loading {given}.")
        raise
    packages = {one.partition(".")[0] for one in _own_modules().keys() - before.keys()} | {loader.name}
    sources = follow_imports(packages)[0] | {file.resolve()}
    _earlier_sources.update(sources)
    return MethodFile(f"{file.stem}:{name}", model, packages, sources)


def load_method(given: str) -> tuple[str, Any]:
    """Run the file of ``FILE.py:NAME``, and return the name of its row and its model."""
    loaded = run_file(given)
    return loaded.name, loaded.model


def method_digest(given: str) -> str:
    """Run the file of ``FILE.py:NAME``, and return what stands for its model in the ledger.

    The first half covers the user's own files, and a worker checks that it has the same. The second half also covers
    the model's settings and the installed packages that it uses.
    """
    loaded = run_file(given)
    return f"{files_digest(loaded.sources)}-{model_digest(loaded.model, loaded.packages)}"


def estimators_in(model: Any) -> list[Any]:
    """Return the model and every estimator inside it."""
    inside = model.get_params().values() if hasattr(model, "get_params") else ()
    return [model, *(part for part in inside if hasattr(part, "fit"))]


def _takes_arrays(model: Any, assumed: bool) -> bool:
    """Return whether the model starts with estimators that cannot read scans.

    scikit-learn's cannot, and ours can. Of anyone else's, this is ``assumed``.
    """
    if isinstance(model, Pipeline):
        return _takes_arrays(model[0], assumed)
    parts = [type(one) for one in estimators_in(model)]
    if FunctionTransformer in parts or any(
        base.__module__.startswith("atlasite.") for one in parts for base in one.mro()
    ):
        return False
    return assumed or all(one.__module__.startswith("sklearn.") for one in parts)


def _series(scans: Scans) -> list[np.ndarray]:
    """Return the time series of the scans' only atlas, as nilearn takes them."""
    if len(scans.atlases) > 1:
        raise InputError(f"nilearn takes one atlas, but the scans have {', '.join(scans.atlases)}. Choose one.")
    return list(scans.series(scans.atlases[0]))


def taking_scans(name: str, model: Any, *, assume_arrays: bool = False) -> Any:
    """Check that ``model`` is a classifier, and return it after any step that it needs to read scans.

    scikit-learn's estimators get the edges, and nilearn's the time series. Anyone else's get the scans, or with
    ``assume_arrays`` the edges.
    """
    if isinstance(model, type):
        raise InputError(f"{name} is the class {model.__name__}. Pass an instance: {model.__name__}().")
    scores = hasattr(model, "decision_function") or hasattr(model, "predict_proba")
    if not (hasattr(model, "fit") and scores):
        raise InputError(
            f"{name} is a {type(model).__name__}. A method needs `fit`, and `decision_function` or `predict_proba`."
        )
    if isinstance(model, Pipeline) and type(model[0]).__module__.startswith("nilearn."):
        return make_pipeline(FunctionTransformer(_series), model)
    return make_pipeline(Edges(), model) if _takes_arrays(model, assume_arrays) else model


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


@lru_cache(maxsize=1)
def _loaded(given: str, digest: str) -> MethodFile:
    """Run the file on a worker, and check that its code is that for which the fit was planned."""
    loaded = run_file(given)
    if files_digest(loaded.sources) != digest.partition("-")[0]:
        raise InputError(f"{locate(given)[0]}, or a file that it imports, changed during the run. Run it again.")
    return loaded


@contextmanager
def _importing_only(sources: set[Path]) -> Iterator[None]:
    """Refuse the result if the model imported a file of the user's that its digest does not cover."""
    before = _own_modules()
    yield
    if unknown := {name: file for name, file in _own_modules().items() if name not in before and file not in sources}:
        for name in unknown:
            del sys.modules[name]  # so that the next fit is refused too
        raise InputError(
            f"The method loaded {min(unknown.values())} while it ran, by a route that cannot be followed in advance, "
            "so a change to that file would go unnoticed. Import it at the top of the method's file."
        )


@dataclass(eq=False, repr=False)
class UserModel(Classifier):
    """A user's classifier as the runner fits it: that of ``--method FILE.py:NAME``, or an object from a notebook.

    Parameters
    ----------
    atlases : str or list of str, optional
        The model is given the scans under these alone.
    name, digest : str
        The model's name, and its ``method_digest`` or ``model_digest``. They identify its fits in the ledger.
    location : str
        ``FILE.py:NAME``. Only a command line can set it, so that no parameter file makes code run.
    model : classifier, optional
        The unfitted model itself, in place of a ``location``.
    """

    atlases: Atlases = None
    name: str = ""
    digest: str = ""
    location: str = ""
    model: Any = None

    def _chosen(self, scans: Scans) -> Scans:
        """Return the scans under the chosen atlases only."""
        signals = {name: scans.under(name) for name in choose_atlases(scans, self.atlases)}
        return Scans(scans.ids, scans.persons, scans.sites, signals)

    def fit(self, scans: Scans, y: ArrayLike, **target: Scans) -> Self:
        """Fit a clone of the model. One that adapts to a site may also be given ``target_scans``."""
        if self.model is None and not self.location:
            raise InputError(f"To fit {self.name or 'your method'}, name its file with --method FILE.py:NAME.")
        model = taking_scans(self.name, _loaded(self.location, self.digest).model if self.location else self.model)
        target = {name: self._chosen(unlabelled) for name, unlabelled in target.items()}
        with self._fitting(scans, y) as labels, self._watching_imports():
            self.model_ = fit_clone(model, self._chosen(scans), self.classes_[labels], scans.persons, **target)
        return self

    def _watching_imports(self) -> AbstractContextManager[None]:
        return _importing_only(_loaded(self.location, self.digest).sources) if self.location else nullcontext()

    def decision_function(self, scans: Scans) -> np.ndarray:
        """Return the model's decision values or probabilities, as (scans, classes) in the order of ``classes_``."""
        order = np.argsort(getattr(self.model_, "classes_", self.classes_))
        with self._watching_imports():
            return class_scores(self.model_, self._chosen(scans), len(self.classes_))[:, order]

    def predict(self, scans: Scans) -> np.ndarray:
        """Return the model's own decisions or, if it makes none, the class with the highest score."""
        if not hasattr(self.model_, "predict"):
            return self.classes_[self.decision_function(scans).argmax(axis=1)]
        with self._watching_imports():
            predicted = np.asarray(self.model_.predict(self._chosen(scans)))
        if predicted.shape != (len(scans),) or not np.isin(predicted, self.classes_).all():
            raise InputError(f"predict must return one of {', '.join(map(str, self.classes_))} for each scan.")
        return predicted
