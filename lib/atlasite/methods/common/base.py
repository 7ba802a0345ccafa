"""What every classifier shares: the checks around ``fit``, the choice of atlases, and the way to save it."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, NonNegativeInt
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from atlasite.data.scans import Scans, check_scans, encode_labels
from atlasite.data.splits import Split, inner_folds, rarest_class
from atlasite.errors import InputError
from atlasite.methods.common.array_input import ArrayInput, takes_arrays
from atlasite.methods.common.arrays import CORRELATIONS, NO_CONNECTIONS, SERIES, TABLE, form_of
from atlasite.methods.registry import adapts
from atlasite.settings import check_settings

Atlases = str | Sequence[str] | None
Auto = Literal["auto"]  # a setting that is chosen from the data
ClassWeight = Literal["balanced"] | None
FoldCount = Annotated[int, Field(ge=2)]
Seed = Annotated[int, Field(ge=0, lt=2**64)] | None
State = dict[str, Any]  # arrays, numbers, text, and further dictionaries of them


def choose_atlases(scans: Scans, chosen: Atlases, *, alone: bool = False) -> list[str]:
    """Return the canonical names of the atlases that a setting chooses.

    Parameters
    ----------
    scans : Scans
        They must have those atlases.
    chosen : str, sequence of str or None
        The setting. None means all that the scans have.
    alone : bool, default False
        Whether to refuse None if the scans have several atlases.
    """
    if chosen is None and alone and len(scans.atlases) > 1:
        raise InputError(
            f"These scans have several atlases: {', '.join(scans.atlases)}. Choose one with `atlas` (or --atlases)."
        )
    given = scans.atlases if chosen is None else [chosen] if isinstance(chosen, str) else chosen
    names = [scans.atlas(name).name for name in given]
    if not names or len(set(names)) < len(names):
        raise InputError(f"The atlases are {chosen!r}. Name one or more of {', '.join(scans.atlases)}, each once.")
    return names


def check_sizes(scans: Scans, trained_on: Mapping[str, int | None]) -> None:
    """Raise an ``InputError`` unless each atlas has as many regions as it had in training.

    Parameters
    ----------
    scans : Scans
        The scans to score.
    trained_on : mapping of str to int or None
        Each atlas's number of regions in training. None is not checked.
    """
    for atlas, expected in trained_on.items():
        if expected not in (None, regions := len(check_scans(scans).atlas(atlas))):
            raise InputError(
                f"The model was trained on {expected} regions of {atlas}, but these scans have {regions}. "
                "Use the atlas of the training scans, or fit again."
            )


def check_regions(scans: Scans, trained_on: Mapping[str, int | None]) -> None:
    """Check the sizes as ``check_sizes`` does, and refuse a table of features, whose columns are not regions."""
    if TABLE in map(form_of, check_scans(scans).signals.values()):
        raise InputError(NO_CONNECTIONS)
    check_sizes(scans, trained_on)


def draw_seed(random_state: int | None) -> int:
    """Return ``random_state``, or a random seed if it is None."""
    return int(np.random.default_rng().integers(2**32) if random_state is None else random_state)


class Classifier(ArrayInput, ClassifierMixin, BaseEstimator):
    """The base class of every classifier of scans.

    A subclass supplies ``_fit``, and ``predict_proba`` or ``decision_function`` under the decorator
    ``takes_arrays``. Its settings are the annotated arguments of its constructor. Our subclasses are dataclasses, so
    that each can add a setting or change a default without repeating the others.

    Attributes
    ----------
    classes_ : ndarray
        The sorted labels.
    """

    @takes_arrays
    def fit(self, scans: Scans, y: ArrayLike) -> Self:
        """Train the classifier, and return it.

        Parameters
        ----------
        scans : Scans or array-like
            The training scans: ``cohort.scans[train]``, a list of (time, regions) series, a stack of matrices or, for
            a method that works on edges, a (scans, features) table.
        y : array-like of shape (scans,)
            Each scan's class.
        sites, persons : array-like of shape (scans,), optional
            Each scan's site and person, for plain arrays. Inner folds keep a person's scans together.
        """
        with self._fitting(scans, y) as labels:
            self._fit(scans, labels)
        return self

    def _fit(self, scans: Scans, labels: np.ndarray) -> None:
        """Train on ``scans``, whose ``labels`` are positions in ``classes_``."""
        raise NotImplementedError

    @contextmanager
    def _fitting(self, scans: Scans, y: ArrayLike) -> Iterator[np.ndarray]:
        """Check the settings and labels, set ``classes_``, and yield each scan's position in them."""
        check_settings(self)
        self.classes_, labels = encode_labels(scans, y)
        try:
            yield labels
        except BaseException:
            del self.classes_  # so that a model whose fit failed counts as unfitted
            raise

    @takes_arrays
    def predict(self, scans: Scans) -> np.ndarray:
        """Return each scan's likeliest class."""
        check_is_fitted(self)
        return self.classes_[self._choose(scans)]

    @takes_arrays
    def score(self, X: Scans, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the accuracy on these scans."""
        return super().score(X, y, sample_weight)

    def _choose(self, scans: Scans) -> np.ndarray:
        """Return the position in ``classes_`` of each scan's likeliest class."""
        scores = class_scores(self, scans)
        if len(self.classes_) == 2 and hasattr(self, "decision_function"):
            return (scores[:, 1] >= 0).astype(int)  # a tie goes to the second class, as in libsvm
        return scores.argmax(axis=1)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "classes_")


def class_scores(model: Any, scans: Any, n_classes: int | None = None) -> np.ndarray:
    """Return a score for each scan and class, from any fitted scikit-learn classifier.

    Parameters
    ----------
    model : classifier
        Its ``decision_function`` is used if it has one, and otherwise its ``predict_proba``.
    scans : Scans or ndarray
        Whatever the model takes.
    n_classes : int, optional
        By default, the length of the model's ``classes_``.

    Returns
    -------
    ndarray of shape (scans, classes)
        Higher means likelier.

    Raises
    ------
    InputError
        If the model's scores have the wrong shape, or are not finite numbers.
    """
    question = "decision_function" if hasattr(model, "decision_function") else "predict_proba"
    scores = np.asarray(getattr(model, question)(scans))
    count, n_classes = len(scans), n_classes or len(model.classes_)
    shapes = [(count,), (count, 2)] if n_classes == 2 else [(count, n_classes)]
    if scores.shape not in shapes:
        raise InputError(f"{question} gave shape {scores.shape}. Return {' or '.join(map(str, shapes))}.")
    if scores.dtype.kind not in "fi":
        raise InputError(f"{question} gave {scores.dtype} values, not numbers. Return scores, not classes.")
    if bad := (~np.isfinite(scores)).reshape(count, -1).any(axis=1).sum():
        raise InputError(f"The scores of {bad} of the {count} scans are NaN or infinite. Check the method's input.")
    return np.column_stack([-scores, scores]) if scores.ndim == 1 else scores


@dataclass(kw_only=True, eq=False, repr=False)
class TunedClassifier(Classifier):
    """A classifier that chooses some of its settings on inner folds of the training scans.

    Parameters
    ----------
    n_folds : int, default 5
        Inner folds; fewer where a class is too small.
    class_weight : {"balanced", None}, default "balanced"
        ``"balanced"`` weights the classes equally, and sets the decisions from held-out scores.
    random_state : int or None, default 0
        Seeds the inner folds.
    """

    n_folds: FoldCount = 5
    class_weight: ClassWeight = "balanced"
    random_state: NonNegativeInt | None = 0

    def _folds(self, scans: Scans, labels: np.ndarray) -> list[Split]:
        """Return the inner folds on which settings are compared."""
        return inner_folds(scans, labels, self.n_folds, self.random_state)  # type: ignore[arg-type]


class Savable(Classifier):
    """A classifier that can be saved as plain arrays, and restored from them.

    By default it saves each attribute whose name ends in an underscore. If those are not all arrays, numbers or text,
    the subclass supplies ``_state`` and ``_restore``. It must also have ``atlases_``.

    A subclass that adapts to sites has three more duties. It supplies ``without_single_scans``. It estimates nothing
    from the scans that it scores while ``_scores_alone`` is set. And it sets ``expected_scores_`` to the result of
    ``class_shares.expected_scores``.
    """

    _scores_alone = False
    _rarest_class: tuple[str, int] | None = None
    expected_scores_: np.ndarray | None = None

    @contextmanager
    def _fitting(self, scans: Scans, y: ArrayLike) -> Iterator[np.ndarray]:
        with super()._fitting(scans, y) as labels:
            self._rarest_class, self.expected_scores_ = rarest_class(scans, self.classes_[labels]), None
            yield labels

    @property
    def adapts_to_sites(self) -> bool:
        """Whether a scan's score depends on an estimate of its site."""
        return adapts(self)

    @property
    def _uses_sites(self) -> bool:
        return self.adapts_to_sites

    def scoring_alone(self) -> Self:
        """Return a copy that estimates nothing from the scans that it scores. An unknown site counts as average."""
        alone = copy(self)
        alone._scores_alone = True
        return alone

    def needs_training_scans(self, *, has_target: bool) -> str:
        """Return why the model cannot be saved without its training scans and what to do, or "" if it can."""
        return ""

    def without_single_scans(self, sites: Collection[str]) -> Self:
        """Return the model without any array of one scan, and with the statistics of these ``sites`` only."""
        return self

    def export_state(self) -> dict[str, np.ndarray]:
        """Return all that ``fit`` learned, as arrays by name. A slash in a name marks a nested dictionary."""
        check_is_fitted(self)
        for form in self._training_input.forms.values() if self._training_input else ():
            if form not in (SERIES, CORRELATIONS):
                raise InputError(
                    f"A model of {form} cannot be saved, since the file could not say how they were made. "
                    f"Fit it on {SERIES} or {CORRELATIONS}, or store your whole pipeline with joblib."
                )
        return dict(_flatten({"classes": self.classes_, "expected_scores": self.expected_scores_} | self._state()))

    def restore_state(self, arrays: Mapping[str, np.ndarray]) -> Self:
        """Load what ``export_state`` gave, and return this model, now fitted.

        Parameters
        ----------
        arrays : mapping of str to ndarray
            From a model with the same settings, except perhaps ``device``.
        """
        state: State = {}
        for path, array in arrays.items():
            *parents, name = path.split("/")
            branch = state
            for parent in parents:
                branch = branch.setdefault(parent, {})
            branch[name] = array if array.ndim else array.item()
        self.classes_, self.expected_scores_ = state["classes"], state.get("expected_scores")
        self._restore(state)
        return self

    def _state(self) -> State:
        """Return what ``fit`` learned, as nested dictionaries of arrays, numbers and text."""
        return {name[:-1]: value for name, value in vars(self).items() if name.endswith("_")}

    def _restore(self, state: State) -> None:
        """Set the fitted attributes from what ``_state`` returned."""
        self.__dict__.update({f"{name}_": value for name, value in state.items()}, atlases_=state["atlases"].tolist())


def _flatten(state: State, prefix: str = "") -> Iterator[tuple[str, np.ndarray]]:
    """Yield each value of nested dictionaries as an array, under its path of keys joined by slashes."""
    for name, value in state.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{name}/")
        elif value is not None:
            yield prefix + name, np.array(value)
