"""A model of the site and the confounds alone: the score that imaging has to beat."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from atlasite.data.scans import Scans
from atlasite.errors import InputError
from atlasite.methods.common.base import TunedClassifier
from atlasite.methods.common.confound_design import ConfoundDesign
from atlasite.methods.common.tuning import tuned_logistic


def _require(table: Any, columns: list[str]) -> None:
    """Raise an ``InputError`` unless this is a data frame with these columns and at least one row."""
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"Confounds takes a DataFrame with a row per scan, but got {type(table).__name__}.")
    if missing := [name for name in columns if name not in table]:
        raise InputError(f"The table of confounds has no column {', '.join(missing)}. Add it; values may be missing.")
    if table.empty:
        raise InputError("The table of confounds has no rows. Check the selection that made it.")


class Confounds(TunedClassifier):
    """Tuned L2 logistic regression on the site and the confounds. It takes the settings of ``TunedClassifier``.

    A missing number becomes the training mean, and sets an indicator. A site that training has not seen counts as an
    average one.
    """

    def _new_scans(self, given: Any, sites: Any, persons: Any) -> Any:
        """Leave the table as it is: this model reads no scans."""
        return given

    def fit(self, table: pd.DataFrame, y: Any) -> Self:
        """Train the classifier, and return it.

        Parameters
        ----------
        table : DataFrame
            A row per scan, with ``id``, ``person``, ``site`` and any confounds, such as ``age``.
        y : array-like of shape (scans,)
            Each scan's class.
        """
        _require(table, ["id", "person", "site"])
        scans = Scans(table["id"], table["person"], table["site"], {})
        with self._fitting(scans, y) as labels:
            self.encoder_ = ConfoundDesign().fit(table)
            self.columns_, features = self.encoder_.columns_, self.encoder_.transform(table)
            self.model_ = tuned_logistic(features, labels, self._folds(scans, labels), class_weight=self.class_weight)
        return self

    def predict_proba(self, table: pd.DataFrame) -> np.ndarray:
        """Return each class's probability, as (scans, classes), for a table with the confounds of training."""
        check_is_fitted(self)
        _require(table, self.columns_)
        return self.model_.probabilities(self.encoder_.transform(table))
