"""Logistic regression on edges: LR with one atlas, MultiLR with several."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from atlasite.data.scans import Scans
from atlasite.methods.common.array_input import takes_arrays
from atlasite.methods.common.base import Savable, State
from atlasite.methods.common.class_shares import expected_scores
from atlasite.methods.common.edges import EdgeClassifier, Edges
from atlasite.methods.common.tuning import LinearModel, Penalty, tuned_logistic_with_scores


@dataclass(kw_only=True, eq=False, repr=False)
class Logistic(Savable, EdgeClassifier):
    """Logistic regression on edges, tuned inside the training scans: the baseline of every table.

    It minimises Σ cross-entropy + penalty(W) / C. The penalty and C are those with the least log loss on inner folds,
    which keep each person's scans together. Edges are centred but not rescaled.

    Parameters
    ----------
    atlases : str or list of str, optional
        Their edges are joined. By default, all that the scans have.
    measure : {"pearson", "fisher_z", "partial", "tangent"}, default "pearson"
        As in ``Edges``.
    penalties : list of {"l2", "l1", "elasticnet", "none"}, default ("l2",)
        Those to choose from.
    n_folds : int, default 5
        Inner folds; fewer where a class is too small.
    class_weight : {"balanced", None}, default "balanced"
        ``"balanced"`` gives every class the same total weight, in the fit and in the choice of C, and sets the
        intercept from the inner folds' held-out scores.
    random_state : int or None, default 0
        Seeds the inner folds.

    Attributes
    ----------
    classes_ : ndarray
        The sorted labels.
    atlases_ : list of str
        The atlases' canonical names.
    model_ : LinearModel
        The ``weights`` (edges, classes; one column for two classes), ``intercept``, ``penalty`` and ``c``.

    Examples
    --------
    >>> import atlasite
    >>> cohort = atlasite.synthetic_cohort(60, atlases=["aal116to10"])
    >>> model = atlasite.Logistic(measure="tangent").fit(cohort.scans[:50], cohort.labels[:50])
    >>> model.predict_proba(cohort.scans[50:]).shape
    (10, 2)
    """

    penalties: Annotated[Sequence[Penalty], Field(min_length=1)] = ("l2",)

    def _fit(self, scans: Scans, labels: np.ndarray) -> None:
        folds, edges = self._folds(scans, labels), self._learn_edges(scans, self.atlases)
        self.model_, held_out = tuned_logistic_with_scores(edges, labels, folds, self.penalties, self.class_weight)
        tested = np.concatenate([test for _, test in folds])
        self.expected_scores_ = expected_scores(held_out, labels[tested], scans.sites[tested])

    @takes_arrays
    def predict_proba(self, scans: Scans) -> np.ndarray:
        """Return each class's probability, as (scans, classes)."""
        edges = self._edges(scans)
        return self.model_.probabilities(edges)

    def diagnostics(self, scans: Scans) -> dict[str, np.ndarray]:
        """Return the chosen penalty and C, as text under ``choice``."""
        return {"choice": np.array([f"penalty {self.model_.penalty}", f"C {self.model_.c:.3g}"])}

    def _state(self) -> State:
        return self.features_._state() | {"model": asdict(self.model_)}

    def _restore(self, state: State) -> None:
        self.features_, self.model_ = Edges(measure=self.measure)._restored(state), LinearModel(**state["model"])
