"""The baseline that always predicts the commonest class."""

import numpy as np
from sklearn.utils.validation import check_is_fitted

from atlasite.data.scans import Scans, check_scans
from atlasite.methods.common.array_input import takes_arrays
from atlasite.methods.common.base import Classifier


class Majority(Classifier):
    """Predicts the class with most training scans, the first in sorted order on a tie."""

    def __init__(self) -> None:
        """It has no settings."""

    def _fit(self, scans: Scans, labels: np.ndarray) -> None:
        self.shares_ = np.bincount(labels) / len(labels)

    @takes_arrays
    def predict_proba(self, scans: Scans) -> np.ndarray:
        """Return each class's share of the training scans, for every scan, as (scans, classes)."""
        check_is_fitted(self)
        return np.tile(self.shares_, (len(check_scans(scans)), 1))
