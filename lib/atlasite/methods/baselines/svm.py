"""A support vector machine on edges: SVM with one atlas, MultiSVM with several."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, get_args

import numpy as np
from pydantic import Field
from sklearn.svm import SVC
from sklearn.utils.validation import check_is_fitted

from atlasite.data.scans import Scans
from atlasite.methods.baselines.kernels import Kernel, kernel_matrix, path_features
from atlasite.methods.common.array_input import takes_arrays
from atlasite.methods.common.base import check_sizes, class_scores
from atlasite.methods.common.calibration import Shifted
from atlasite.methods.common.edges import EdgeClassifier
from atlasite.methods.common.features import gram
from atlasite.methods.common.tuning import held_out_losses, mistakes

# C, for a kernel under which the scans have a total variance of 1.
C_GRID = (0.1, 1.0, 3.0, 10.0, 30.0, 100.0, 1000.0)


def _variance(matrix: np.ndarray) -> float:
    """Return the scans' total variance in the kernel's feature space, or 1 if that is not positive."""
    variance = float(matrix.diagonal().mean() - matrix.mean())
    return variance if variance > 1e-12 * np.abs(matrix).max() else 1.0


@dataclass(kw_only=True, eq=False, repr=False)
class SVM(EdgeClassifier):
    """A support vector machine on edges, whose kernel and C have the best accuracy on inner folds.

    γ is 1 / the number of edges. It takes the settings of ``EdgeClassifier``, and one more.

    Parameters
    ----------
    kernels : list of {"linear", "rbf", "poly", "sigmoid", "shortest_path"}, default all
        Those to choose from. A tie goes to the earlier kernel, then to the smaller C.

    Attributes
    ----------
    kernel_ : str
        The chosen kernel.
    c_ : float
        The chosen C, for that kernel unscaled.
    """

    kernels: Annotated[Sequence[Kernel], Field(min_length=1)] = get_args(Kernel)

    def _fit(self, scans: Scans, labels: np.ndarray) -> None:
        folds, edges = self._folds(scans, labels), self._learn_edges(scans, self.atlases)
        edge_products = gram(edges) / edges.shape[1]
        least = np.inf
        for kernel in self.kernels:
            rows = path_features(scans, self.atlases_) if kernel == "shortest_path" else edges
            products = edge_products if rows is edges else gram(rows) / rows.shape[1]
            norms = products.diagonal().copy()
            matrix = kernel_matrix(kernel, products, norms, norms)
            # libsvm caches the kernel in float32, where a large constant, which changes no SVM, would cost precision.
            offset, variance = matrix.mean(), _variance(matrix)
            matrix = (matrix - offset) / variance
            candidates = partial(self._scores, matrix, labels)
            errors, offsets = held_out_losses(candidates, mistakes, folds, labels, self.class_weight)
            if errors.min() < least:
                least, c = errors.min(), C_GRID[errors.argmin()]
                self.kernel_, self.c_, self.variance_ = kernel, c / variance, variance
                self.rows_, self.norms_, self.machine_ = rows, norms, self._machine(c).fit(matrix, labels)
                self.offsets_ = offsets[errors.argmin()]

    def _machine(self, c: float) -> SVC:
        """Return an unfitted SVM that takes a kernel matrix."""
        return SVC(C=c, kernel="precomputed", class_weight=self.class_weight, break_ties=True, random_state=0)

    def _scores(self, matrix: np.ndarray, labels: np.ndarray, train: Any, test: Any) -> Iterator[np.ndarray]:
        """Yield the scores of one inner fold's test scans at each C."""
        seen, unseen = matrix[np.ix_(train, train)], matrix[np.ix_(test, train)]
        return (class_scores(self._machine(c).fit(seen, labels[train]), unseen) for c in C_GRID)

    @takes_arrays
    def decision_function(self, scans: Scans) -> np.ndarray:
        """Return decision values (scans, classes) or, for two classes, one per scan, positive for ``classes_[1]``."""
        check_is_fitted(self)
        check_sizes(scans, self.features_.regions_)
        on_paths = self.kernel_ == "shortest_path"
        rows = path_features(scans, self.atlases_) if on_paths else self._edges(scans)
        products, norms = gram(rows, self.rows_) / rows.shape[1], (rows**2).mean(axis=1, dtype=np.float64)
        return Shifted(self.machine_, self.offsets_).decision_function(
            kernel_matrix(self.kernel_, products, norms, self.norms_) / self.variance_
        )

    def diagnostics(self, scans: Scans) -> dict[str, np.ndarray]:
        """Return the chosen kernel and C, as text under ``choice``."""
        return {"choice": np.array([f"kernel {self.kernel_}", f"C {self.c_:.3g}"])}
