"""Transfer component analysis (TCA) between the pooled sources and the target."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import PositiveFloat, PositiveInt
from sklearn.metrics.pairwise import rbf_kernel

from atlasite.methods.common.adaptation.classifier import AdaptingClassifier
from atlasite.methods.common.adaptation.domains import Adaptation, Domains
from atlasite.methods.common.adaptation.reduction import leading_eigenpairs
from atlasite.methods.common.base import Auto

# The kernel is exp(−‖x − y‖² / 2): 2 is the mean squared distance between reduced scans. A linear kernel would see
# no difference between centred sites, and TCA would be whitened PCA.
GAMMA = 0.5


@dataclass(frozen=True, eq=False, kw_only=True)
class _Embedding(Adaptation):
    features: np.ndarray
    mean_kernel: np.ndarray
    weights: np.ndarray

    def project(self, features: np.ndarray) -> np.ndarray:
        return (rbf_kernel(features, self.features, gamma=GAMMA) - self.mean_kernel) @ self.weights


def solve_tca(domains: Domains, *, n_dimensions: int = 50, alpha: float = 1.0) -> _Embedding:
    """Minimise tr Wᵀ(K L K + α I)W such that Wᵀ K H K W ∝ I. The representation is H K W.

    K is the kernel matrix, H centres it, and tr(K L) is the squared distance between the means of the sources and
    of the target. The ``weights`` W are scaled so that a scan's squared length is again 1 on average.
    """
    # K is (scans, scans). K L K = d dᵀ, where the `discrepancy` d (scans,) is the difference of the two mean rows of K.
    kernel, is_target = rbf_kernel(domains.features, gamma=GAMMA), domains.is_target
    discrepancy = kernel[~is_target].mean(axis=0) - kernel[is_target].mean(axis=0)
    mean_kernel = kernel.mean(axis=0)
    centred = kernel - mean_kernel

    # W holds the leading solutions of K H K w = λ (K L K + α I) w: (scans, dimensions).
    metric = np.outer(discrepancy, discrepancy) + alpha * np.eye(len(kernel))
    variances, vectors = leading_eigenpairs(centred.T @ centred, n_dimensions, metric)
    weights = vectors * np.sqrt(len(kernel) / (variances * len(variances)))
    return _Embedding(centred @ weights, features=domains.features, mean_kernel=mean_kernel, weights=weights)


@dataclass(kw_only=True, eq=False, repr=False)
class TCA(AdaptingClassifier):
    """Classify ``n_dimensions`` transfer components. ``alpha`` is the ridge, usually written μ.

    The other settings are those of ``MaLRRClassifier``.
    """

    usual_alpha = 1.0

    n_dimensions: PositiveInt = 50
    alpha: PositiveFloat | Auto = "auto"

    def _solve(self, domains: Domains, **settings: Any) -> Adaptation:
        return solve_tca(domains, **settings)
