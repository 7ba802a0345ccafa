"""The choice of an adaptation's settings, on folds of the training scans."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from atlasite.data.splits import Split
from atlasite.methods.common.adaptation.domains import Domains
from atlasite.methods.common.calibration import class_offsets, log_scores
from atlasite.methods.common.class_shares import expected_scores

N_FOLDS = 3
# The first of each is the value without a search, and wins a tie.
COMPONENTS = (50, 100, 200)
ALPHA_FACTORS = (1, 1 / 3, 3, 0.1, 10)  # of the method's usual α
SVM_PENALTIES = (1.0, 0.3, 3.0, 0.1, 10.0)
# The grid has these values for each penalty. A tie goes to the earlier one.
POWERS_OF_TEN = (1.0, 10.0, 0.1, 100.0, 0.01)
# The grid is scored on the target's labelled scans if they have this many people of each class. With fewer, chance
# would make the choice, so it is scored on the source sites.
LEAST_LABELLED = 10

# A fold's adapted training scans, its adapted held-out scans, and whether a source collapsed.
_AdaptedFold = tuple[np.ndarray, np.ndarray, bool]


@dataclass(frozen=True, eq=False)
class Choice:
    """One combination of settings, with what the held-out scans showed of it."""

    n_components: int | None
    alpha: float | None  # None for a method that has no penalty
    C: float
    offsets: np.ndarray | None = None  # added to the class scores, so that they favour no class
    score: float = np.nan  # the balanced accuracy on the held-out scans, or 0 if a source collapsed
    expected_scores: np.ndarray | None = None  # each class's mean scores on those scans
    beta: float | None = None  # None unless the grid has values for it


@dataclass(frozen=True, eq=False)
class Search:
    """Each fold's held-out scans stand in for the target. ``features`` are their leading principal components."""

    features: np.ndarray
    sites: np.ndarray
    labels: np.ndarray
    folds: Sequence[Split]
    adapt: Callable[[Domains, Choice], np.ndarray]
    train: Callable[[np.ndarray, np.ndarray, Choice], Any]
    balanced: bool

    def _adapted(self, choice: Choice) -> Iterator[_AdaptedFold]:
        leading = self.features[:, : choice.n_components]
        leading = leading * np.sqrt(len(leading)) / np.linalg.norm(leading)
        for kept, held in self.folds:
            rows = np.concatenate([kept, held])
            domains = Domains(leading[rows], self.sites[rows], np.arange(len(rows)) >= len(kept))
            adapted = self.adapt(domains, choice)
            yield adapted[: len(kept)], adapted[len(kept) :], domains.collapsed(adapted)

    def best_classifier(self, choice: Choice, svm_penalties: Sequence[float]) -> Choice:
        """Return ``choice`` with its best C, that classifier's offsets and its score."""
        known, new, collapsed = zip(*self._adapted(choice), strict=True)
        folds = list(zip(known, (self.labels[kept] for kept, _ in self.folds), new, strict=True))
        tested = np.concatenate([held for _, held in self.folds])
        truth, tried = self.labels[tested], []
        for one in (replace(choice, C=penalty, offsets=None) for penalty in svm_penalties):
            scores = np.concatenate([log_scores(self.train(known, labels, one), new) for known, labels, new in folds])
            offsets = class_offsets(scores, truth) if self.balanced else None
            scores = scores if offsets is None else scores + offsets
            predicted, expected = scores.argmax(axis=1), expected_scores(scores, truth, self.sites[tested])
            recalls = [np.mean(predicted[truth == label] == label) for label in np.unique(truth)]
            tried.append(replace(one, offsets=offsets, score=float(np.mean(recalls)), expected_scores=expected))
        return replace(best_of(tried), score=0.0) if any(collapsed) else best_of(tried)

    def run(
        self,
        components: Sequence[int | None],
        alphas: Sequence[float | None],
        svm_penalties: Sequence[float],
        budget: int,
    ) -> list[Choice]:
        """Return up to ``budget`` scored choices: each number of components, then each other α with the best."""
        rank = self.features.shape[1]
        useful = [count for count, last in zip(components, (0, *components), strict=False) if (last or 0) < rank]
        first = Choice(components[0], alphas[0], svm_penalties[0])
        tried = [self.best_classifier(replace(first, n_components=count), svm_penalties) for count in useful[:budget]]
        leader, others = best_of(tried), alphas[1 : 1 + budget - len(tried)]
        return tried + [self.best_classifier(replace(leader, alpha=alpha), svm_penalties) for alpha in others]


@dataclass(frozen=True, eq=False)
class SearchOnTarget(Search):
    """A search that adapts to the real target. Adaptation uses no labels, so one serves every fold of a choice.

    ``domains`` has the training scans and the target's, and ``labelled_rows`` has the row of each training scan.
    """

    domains: Domains
    labelled_rows: np.ndarray

    def _adapted(self, choice: Choice) -> Iterator[_AdaptedFold]:
        adapted = self.adapt(self.domains, choice)
        labelled, collapsed = adapted[self.labelled_rows], self.domains.collapsed(adapted)
        return ((labelled[kept], labelled[held], collapsed) for kept, held in self.folds)


def best_of(choices: Sequence[Choice], collapses: Callable[[Choice], bool] = lambda _: False) -> Choice:
    """Return the earliest of the choices with the highest score, passing over those that collapse unless all do."""
    ranked = sorted(choices, key=lambda choice: -choice.score)
    return next((choice for choice in ranked if not collapses(choice)), ranked[0])
