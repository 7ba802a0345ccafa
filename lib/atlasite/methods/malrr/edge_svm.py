"""What a saved maLRR model keeps for its target site: weights on the edges, and no scan."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np


@dataclass(frozen=True, eq=False)
class EdgeSVM:
    """A linear SVM with the centring, the principal components and the projection multiplied into its weights.

    It has a column of ``weights`` (edges, pairs) and one of the ``intercepts`` for each pair of classes, as
    scikit-learn's ``SVC`` has, and gives the same decision values.
    """

    weights: np.ndarray
    intercepts: np.ndarray
    n_classes: int

    def pairs(self) -> np.ndarray:
        """Return (pairs, classes): 1 at the class that a positive margin favours, and −1 at the other."""
        classes = np.eye(self.n_classes)
        signs = np.array([first - second for first, second in combinations(classes, 2)])
        return -signs if self.n_classes == 2 else signs

    @property
    def classes_(self) -> np.ndarray:
        return np.arange(self.n_classes)

    def decision_function(self, edges: np.ndarray) -> np.ndarray:
        """Return the margin (scans,) for two classes, or else each class's votes (scans, classes)."""
        margins = edges @ self.weights + self.intercepts
        if self.n_classes == 2:
            return margins[:, 0]
        # The summed margins are squeezed into (−⅓, ⅓), so that they only break ties between the votes.
        votes = (margins >= 0).astype(float) @ (self.pairs() > 0) + (margins < 0).astype(float) @ (self.pairs() < 0)
        summed = margins @ self.pairs()
        return votes + summed / (3 * (np.abs(summed) + 1))

    def predict(self, edges: np.ndarray) -> np.ndarray:
        """Return each scan's class, as 0, 1, ..."""
        scores = self.decision_function(edges)
        return (scores >= 0).astype(int) if self.n_classes == 2 else scores.argmax(axis=1)
