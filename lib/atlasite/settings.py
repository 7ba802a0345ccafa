"""Checks of an estimator's settings against the annotations of its constructor."""

from collections.abc import Mapping
from functools import cache
from inspect import isclass, signature
from typing import Any, get_type_hints

import numpy as np
from pydantic import ConfigDict, TypeAdapter, ValidationError

from atlasite.errors import InputError, suggest


@cache
def _validator(estimator: Any, name: str) -> TypeAdapter:
    hints = get_type_hints(estimator.__init__ if isclass(estimator) else estimator, include_extras=True)
    return TypeAdapter(hints.get(name, Any), config=ConfigDict(arbitrary_types_allowed=True, allow_inf_nan=False))


def parse_settings(estimator: Any, settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings, converted to the types that a class or function declares.

    Parameters
    ----------
    estimator : class or function
        Its annotations give the types and limits.
    settings : mapping
        Values by name. For a float, ``"1e-4"`` becomes 0.0001.

    Raises
    ------
    InputError
        If a name is unknown or a value is invalid.
    """
    known, parsed = signature(estimator).parameters, {}
    for name, value in settings.items():
        if name not in known:
            raise InputError(f"{estimator.__name__} has no setting {name!r}. {suggest(str(name), known)}")
        try:
            plain = value.item() if isinstance(value, np.generic) else value
            parsed[name] = _validator(estimator, name).validate_python(plain)
        except ValidationError as error:
            raise InputError(f"{estimator.__name__}: {name} is {value!r}. {error.errors()[0]['msg']}.") from None
    return parsed


def check_settings(estimator: Any) -> None:
    """Check that every setting of an estimator is valid without conversion. Call it in ``fit``.

    Parameters
    ----------
    estimator : scikit-learn estimator
        An instance, whose constructor has annotations.

    Raises
    ------
    InputError
        If a value is invalid, or is text where a number is wanted.
    """
    given = estimator.get_params(deep=False)
    for name, value in parse_settings(type(estimator), given).items():
        if isinstance(given[name], str) and not isinstance(value, str):
            raise InputError(f"{type(estimator).__name__}: {name} is the text {given[name]!r}. Pass {value!r}.")
