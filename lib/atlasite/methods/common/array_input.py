"""Lets every estimator take plain arrays, with their sites and people as scikit-learn's metadata.

The methods themselves work on ``Scans`` only. ``takes_arrays`` converts the input of each public method.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import wraps
from inspect import Parameter, signature
from typing import Any, ClassVar, TypeVar

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils import Tags, TransformerTags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from atlasite.data.atlases import Atlas, canonical_name
from atlasite.data.scans import Scans, Signals, check_scans
from atlasite.errors import InputError
from atlasite.methods.common.arrays import (
    CORRELATIONS,
    SCANS_ARE,
    SERIES,
    TABLE,
    UNNAMED_ATLAS,
    Form,
    Precomputed,
    by_atlas,
    form_of,
    is_table,
    per_scan,
    read_input,
    scans_of,
)
from atlasite.settings import check_settings

Result = TypeVar("Result")
METADATA = ("sites", "persons")
# The site of plain arrays that are to be adapted to, unless the user names it.
TARGET_SITE = "target"


@dataclass(frozen=True)
class TrainingInput:
    """What an estimator was fitted on: each atlas's regions and kind of input, and the sites."""

    atlases: dict[str, Atlas]
    forms: dict[str, Form]
    sites: list[str]


class ArrayInput:
    """A mixin for the estimators whose methods are decorated with ``takes_arrays``.

    They request ``sites`` and ``persons`` from scikit-learn's metadata routing without being told to.
    """

    __metadata_request__fit: ClassVar = dict.fromkeys(METADATA, True)
    __metadata_request__predict = __metadata_request__predict_proba = __metadata_request__fit
    __metadata_request__decision_function = __metadata_request__score = __metadata_request__fit
    __metadata_request__transform = __metadata_request__fit

    _takes_table: ClassVar[bool] = False
    _needs_another_site: ClassVar[bool] = False  # whether it can score only a site that is not its sole source
    _training_input: TrainingInput | None = None  # None for a model that was read from a file

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = self._takes_table, True
        if hasattr(self, "transform"):
            tags.transformer_tags = TransformerTags()
        return tags

    @property
    def _uses_sites(self) -> bool:
        """Whether its answer for a scan depends on the scan's site."""
        return False

    def _training_scans(self, given: Any, sites: Any, persons: Any) -> Scans:
        """Return the input of ``fit`` as scans, and remember its form."""
        check_settings(self)
        if isinstance(given, Scans):
            scans = _with_metadata(check_scans(given), sites, persons)
        else:
            arrays = self._by_atlas(given, [UNNAMED_ATLAS])
            if not self._takes_table and any(map(is_table, arrays.values())):
                raise InputError(
                    f"{type(self).__name__} needs each scan's regions, which {TABLE} does not hold. Give {SCANS_ARE}, "
                    "such as nilearn's ConnectivityMeasure returns with vectorize=False."
                )
            scans = scans_of({name: read_input(name, one) for name, one in arrays.items()}, sites, persons)
        forms = {name: form_of(one) for name, one in scans.signals.items()}
        for one in scans.signals.values():
            self._check_measure(one)
        if list(forms.values()) != [TABLE]:
            vars(self).pop("n_features_in_", None)
            vars(self).pop("feature_names_in_", None)
        elif not isinstance(given, Scans | Mapping):
            validate_data(self, given, skip_check_array=True)
        atlases = {name: one.atlas for name, one in scans.signals.items()}
        self._training_input = TrainingInput(atlases, forms, np.unique(scans.sites).tolist())
        return scans

    def _new_scans(self, given: Any, sites: Any, persons: Any) -> Scans:
        """Return the input of a fitted estimator as scans, after checking that it is like the training input."""
        trained = self._training_input
        if isinstance(given, Scans):
            scans = _with_metadata(given, sites, persons)
            for name, one in scans.signals.items():
                expected = trained.forms.get(name, form_of(one)) if trained else SERIES
                if len(scans) and {expected, form_of(one)} != {SERIES, CORRELATIONS}:
                    _check_form(expected, form_of(one))
            return scans
        check_is_fitted(self)
        if trained is None:
            raise InputError("A saved model needs the atlas's name with the arrays. Pass them through `as_scans`.")
        signals = self._read_like(trained, given)
        return scans_of(signals, self._assumed_site(trained) if sites is None else sites, persons)

    def _target_scans(self, given: Any) -> Scans:
        """Return the ``target_scans`` of ``fit`` as scans. Plain arrays are from a site that is no source."""
        if isinstance(given, Scans) or (trained := self._training_input) is None:
            return self._new_scans(given, None, None)
        return scans_of(self._read_like(trained, given), _unused_site(trained), None)

    def _read_like(self, trained: TrainingInput, given: Any) -> dict[str, Signals]:
        """Return the signals of plain arrays, which must have the regions and the form of the training input."""
        if hasattr(self, "n_features_in_") and not isinstance(given, Mapping) and is_table(given):
            try:
                given = validate_data(self, given, reset=False)
            except ValueError as error:
                raise InputError(str(error)) from None
        signals = {}
        for name, one in self._by_atlas(given, list(trained.atlases)).items():
            if name not in trained.atlases:
                raise InputError(f"The model was trained on {', '.join(trained.atlases)}, and not on {name}.")
            if is_table(one) and trained.forms[name] != TABLE:
                raise InputError(
                    f"The model was trained on {trained.forms[name]}, so it needs one array for each scan. "
                    "To score a single scan, put it in a list."
                )
            signals[name] = read_input(name, one, trained.atlases[name], trained.forms[name])
            _check_form(trained.forms[name], form_of(signals[name]))
        return signals

    def _assumed_site(self, trained: TrainingInput) -> str:
        """Return the site of arrays that come without ``sites``, or raise if it matters and could be any."""
        if (target := getattr(self, "target_site_", None)) is not None:
            return target
        if self._uses_sites and len(trained.sites) > 1:
            raise InputError(
                f"{type(self).__name__} was trained on {len(trained.sites)} sites, so it needs these scans' sites. "
                "Pass `sites`, with a name for each scan or one for all. scikit-learn does not route it through "
                "cross_val_predict or a named `scoring`; for those, let X be atlasite.as_scans(X, sites=sites)."
            )
        return _unused_site(trained) if self._needs_another_site else trained.sites[0]

    def _by_atlas(self, given: Any, available: list[str]) -> dict[str, Any]:
        """Return the arrays by the name of their atlas: the one in the settings, or else the one ``available``."""
        if isinstance(given, Mapping):
            return by_atlas(given)
        setting = getattr(self, "atlases", getattr(self, "atlas", None))
        names = [setting] if isinstance(setting, str) else list(setting or available)
        if len(names) > 1:
            raise InputError(
                f"Plain arrays hold one atlas, but this {type(self).__name__} uses {', '.join(names)}. "
                f"Give the arrays of each by name, as in atlasite.as_scans({{{names[0]!r}: ..., {names[1]!r}: ...}})."
            )
        return {canonical_name(names[0]): given}

    def _check_measure(self, signals: Signals) -> None:
        """Refuse a measure that the user chose, if the input is already measured and so would be used as it is."""
        for setting in ("measure", "measures") if isinstance(signals, Precomputed) else ():
            if (chosen := getattr(self, setting, "pearson")) not in ("pearson", getattr(type(self), setting, None)):
                raise InputError(
                    f"{setting}={chosen!r} cannot be computed from {form_of(signals)}. Give {SERIES} or "
                    f"{CORRELATIONS}, or leave `{setting}` at its default to use the values as they are."
                )


def _check_form(expected: Form, found: Form) -> None:
    if found != expected:
        raise InputError(f"The model was trained on {expected}, but was given {found}. Prepare both in the same way.")


def _unused_site(trained: TrainingInput) -> str:
    """Return a name for the target site that no training site has."""
    name = TARGET_SITE
    while name in trained.sites:
        name += "'"
    return name


def _with_metadata(scans: Scans, sites: Any, persons: Any) -> Scans:
    """Return the scans, with any ``sites`` and ``persons`` that were passed in place of their own."""
    if sites is None and persons is None:
        return scans
    sites = scans.sites if sites is None else per_scan("sites", sites, len(scans))
    persons = scans.persons if persons is None else per_scan("persons", persons, len(scans))
    return Scans(scans.ids, persons, sites, scans.signals)


def _class_labels(y: Any) -> np.ndarray:
    """Return ``y`` as a vector, after scikit-learn's checks that it holds classes."""
    try:
        labels = column_or_1d(y, warn=True)
        check_classification_targets(labels)
    except (TypeError, ValueError) as error:
        raise InputError(f"{error} Give each scan's class, with none missing.") from None
    if len(set(labels.tolist())) == 1:
        raise InputError(f"y has only one class, {labels.tolist()[0]!r}. Training needs two classes or more.")
    return labels


def takes_arrays(method: Callable[..., Result]) -> Callable[..., Result]:
    """Decorate a method of an ``ArrayInput`` whose first argument is ``Scans``, so that it takes plain arrays too.

    The method gains the keyword arguments ``sites`` and ``persons``. One whose name starts with ``fit`` sets the form
    that later input must have.
    """
    declared = signature(method)
    first = list(declared.parameters)[1]

    @wraps(method)
    def converting(self: ArrayInput, *args: Any, sites: Any = None, persons: Any = None, **kwargs: Any) -> Result:
        call = declared.bind(self, *args, **kwargs)
        given = call.arguments[first]
        if not method.__name__.startswith("fit"):
            call.arguments[first] = self._new_scans(given, sites, persons)
            return method(*call.args, **call.kwargs)
        call.arguments[first] = self._training_scans(given, sites, persons)
        if is_classifier(self) and not isinstance(given, Scans):
            call.arguments["y"] = _class_labels(call.arguments["y"])
        if (target := call.arguments.get("target_scans")) is not None:
            call.arguments["target_scans"] = self._target_scans(target)
        return method(*call.args, **call.kwargs)

    metadata = [Parameter(name, Parameter.KEYWORD_ONLY, default=None) for name in METADATA]
    converting.__signature__ = declared.replace(parameters=[*declared.parameters.values(), *metadata])  # type: ignore[attr-defined]
    return converting
