"""The settings that the low-rank baselines with one penalty have in common."""

from collections.abc import Sequence

from pydantic import PositiveFloat, PositiveInt

from atlasite.data.connectivity import Measure
from atlasite.malrr.base import AdaptingClassifier, Classifier


class PenalisedClassifier(AdaptingClassifier):
    """``alpha`` is the penalty on the errors E. The other settings are those of ``MaLRRClassifier``."""

    _tuned = ("alpha",)

    def __init__(
        self,
        atlas: str | Sequence[str] | None = None,
        *,
        measure: Measure = "pearson",
        n_components: PositiveInt | None = 50,
        alpha: PositiveFloat = 1.0,
        mu: PositiveFloat = 1e-5,
        max_iter: PositiveInt = 300,
        classifier: Classifier = "svm",
        search_budget: PositiveInt = 1,
    ) -> None:
        self.atlas = atlas
        self.measure = measure
        self.n_components = n_components
        self.alpha = alpha
        self.mu = mu
        self.max_iter = max_iter
        self.classifier = classifier
        self.search_budget = search_budget
