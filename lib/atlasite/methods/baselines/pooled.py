"""maLRR's two baselines that pool the sources without adapting them."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from sklearn.svm import SVC

from atlasite.data.scans import Scans
from atlasite.methods.common.adaptation.classifier import AdaptingClassifier
from atlasite.methods.common.adaptation.domains import Adaptation, Domains
from atlasite.methods.common.array_input import takes_arrays
from atlasite.methods.common.base import Atlases, Classifier, ClassWeight, choose_atlases
from atlasite.methods.common.edges import EdgeMeasure, OnEdges


@dataclass(eq=False, repr=False)
class Baseline1(OnEdges, Classifier):
    """A linear SVM with C = 1 on the raw edges of all training scans, solved on their Gram matrix."""

    atlas: Atlases = None
    _: KW_ONLY
    measure: EdgeMeasure = "pearson"
    class_weight: ClassWeight = None

    def _fit(self, scans: Scans, labels: np.ndarray) -> None:
        order = np.argsort(scans.ids, kind="stable")
        self._rows = self._learn_edges(scans[order], choose_atlases(scans, self.atlas, alone=True)).astype(np.float64)
        self.svm_ = SVC(kernel="precomputed", C=1.0, class_weight=self.class_weight, break_ties=True, random_state=0)
        self.svm_.fit(self._rows @ self._rows.T, labels[order])

    @takes_arrays
    def decision_function(self, scans: Scans) -> np.ndarray:
        kernel = self._edges(scans) @ self._rows.T
        return self.svm_.decision_function(kernel)


class CentredPCA(AdaptingClassifier):
    """maLRR's preprocessing and classifier with nothing between them: what maLRR must beat to have added anything."""

    def _solve(self, domains: Domains, **settings: Any) -> Adaptation:
        return Adaptation(domains.features)
