"""Turns a table of confounds into a matrix of numbers. The encoding is learned from the training rows alone."""

from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from atlasite.errors import InputError

NUMBERS = ("age", "motion")
CATEGORIES = ("site", "sex")


def is_category(values: pd.Series) -> bool:
    """Return whether a confound is a category: site and sex are, age and motion are not, and others go by type."""
    holds_numbers = pd.api.types.is_numeric_dtype(values) or values.isna().all()
    return values.name in CATEGORIES or (values.name not in NUMBERS and not holds_numbers)


def _numbers(values: pd.Series) -> np.ndarray:
    """Return a confound as floats, with NaN where it is missing. Any other value that is no number is refused."""
    numbers = pd.to_numeric(values, errors="coerce").to_numpy(float, na_value=np.nan)
    if len(bad := values[values.notna().to_numpy() & ~np.isfinite(numbers)]):
        raise InputError(f"The confound {values.name} has the value {bad.iloc[0]!r}. Give a number, or leave it empty.")
    return numbers


class ConfoundDesign(TransformerMixin, BaseEstimator):
    """A transformer that one-hot encodes categories and standardises numbers. It ignores ``id`` and ``person``.

    A missing number becomes the training mean, and sets an indicator. A level not seen in training has no column.

    Attributes
    ----------
    columns_ : list of str
        The confounds in use.
    categories_ : list of str
        Those of them that are categories.
    """

    def fit(self, table: pd.DataFrame, y: None = None) -> Self:
        """Learn the levels, means and scales from a table with a row per training scan, and return self."""
        known = [name for name in (*CATEGORIES, *NUMBERS) if name in table]
        self.columns_ = [*known, *(name for name in table if name not in (*known, "id", "person"))]
        self.categories_ = [name for name in self.columns_ if is_category(table[name])]
        numeric = make_pipeline(SimpleImputer(add_indicator=True, keep_empty_features=True), StandardScaler())
        self.encoder_ = make_column_transformer(
            (OneHotEncoder(handle_unknown="ignore"), self.categories_),
            (numeric, [name for name in self.columns_ if name not in self.categories_]),
            sparse_threshold=0,
        ).fit(self._values(table))
        return self

    def transform(self, table: pd.DataFrame) -> np.ndarray:
        """Return the encoded confounds, as (scans, features)."""
        return self.encoder_.transform(self._values(table))

    def _values(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return the confounds in use, with categories as text and the others as floats."""
        texts = {name: table[name].astype("string").fillna("").to_numpy(str) for name in self.categories_}
        return pd.DataFrame({name: texts[name] if name in texts else _numbers(table[name]) for name in self.columns_})
