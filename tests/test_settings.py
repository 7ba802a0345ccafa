from collections.abc import Sequence
from typing import Literal

import numpy as np
import pytest
from pydantic import PositiveFloat, PositiveInt
from sklearn.base import BaseEstimator

from atlasite import InputError
from atlasite.settings import check_settings, parse_settings


class Method(BaseEstimator):
    def __init__(
        self,
        rate: PositiveFloat = 0.1,
        epochs: PositiveInt = 5,
        kernel: Literal["linear", "rbf"] = "linear",
        atlases: Sequence[str] | None = None,
    ):
        self.rate, self.epochs, self.kernel, self.atlases = rate, epochs, kernel, atlases


def test_yaml_text_and_numpy_numbers_take_the_declared_types():
    parsed = parse_settings(Method, {"rate": "1e-4", "epochs": np.int64(3), "atlases": ["aal116"]})
    assert parsed == {"rate": 0.0001, "epochs": 3, "atlases": ["aal116"]}
    assert type(parsed["epochs"]) is int


@pytest.mark.parametrize(
    ("name", "value"),
    [("rate", 0), ("rate", float("inf")), ("rate", "nan"), ("epochs", 2.5), ("kernel", "RBF"), ("atlases", "aal116")],
)
def test_a_bad_value_is_named(name, value):
    with pytest.raises(InputError, match=f"Method: {name} is {value!r}"):
        parse_settings(Method, {name: value})


def test_a_misspelt_setting_gets_the_nearest_or_the_list():
    with pytest.raises(InputError, match="Did you mean 'epochs'"):
        parse_settings(Method, {"epoch": 1})
    with pytest.raises(InputError, match="Choose from: atlases, epochs, kernel, rate"):
        parse_settings(Method, {"zzz": 1})


def test_an_instance_is_checked_as_it_stands():
    check_settings(Method(rate=1, atlases=("aal116",)))
    with pytest.raises(InputError, match="epochs is -1"):
        check_settings(Method(epochs=-1))
    with pytest.raises(InputError, match=r"Pass 0\.0001"):
        check_settings(Method(rate="1e-4"))
