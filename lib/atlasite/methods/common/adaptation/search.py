"""The choice of an adaptation's settings, on the source sites alone."""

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


@dataclass(frozen=True, eq=False)
class Choice:
    """One combination of settings, with what the held-out scans showed of it."""

    n_components: int | None
    alpha: float | None  # None for a method that has no penalty
    C: float
    offsets: np.ndarray | None = None  # added to the class scores, so that they favour no class
    score: float = np.nan  # the balanced accuracy on the held-out source scans
    expected_scores: np.ndarray | None = None  # each class's mean scores on those scans


@dataclass(frozen=True, eq=False)
class Search:
    """Each fold's held-out scans stand in for the target. ``features`` are their leading principal components."""

    features: np.ndarray
    sites: np.ndarray
    labels: np.ndarray
    folds: Sequence[Split]
    adapt: Callable[[Domains, float | None], np.ndarray]
    train: Callable[[np.ndarray, np.ndarray, Choice], Any]
    balanced: bool

    def _adapted(self, choice: Choice) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """For each fold: the adapted training scans, their labels, and the adapted held-out scans."""
        leading = self.features[:, : choice.n_components]
        leading = leading * np.sqrt(len(leading)) / np.linalg.norm(leading)
        for kept, held in self.folds:
            rows = np.concatenate([kept, held])
            domains = Domains(leading[rows], self.sites[rows], np.arange(len(rows)) >= len(kept))
            adapted = self.adapt(domains, choice.alpha)
            yield adapted[: len(kept)], self.labels[kept], adapted[len(kept) :]

    def best_classifier(self, choice: Choice, svm_penalties: Sequence[float]) -> Choice:
        """``choice`` with its best C, that classifier's offsets and its score."""
        folds, tested = list(self._adapted(choice)), np.concatenate([held for _, held in self.folds])
        truth, tried = self.labels[tested], []
        for one in (replace(choice, C=penalty, offsets=None) for penalty in svm_penalties):
            scores = np.concatenate([log_scores(self.train(known, labels, one), new) for known, labels, new in folds])
            offsets = class_offsets(scores, truth) if self.balanced else None
            scores = scores if offsets is None else scores + offsets
            predicted, expected = scores.argmax(axis=1), expected_scores(scores, truth, self.sites[tested])
            recalls = [np.mean(predicted[truth == label] == label) for label in np.unique(truth)]
            tried.append(replace(one, offsets=offsets, score=float(np.mean(recalls)), expected_scores=expected))
        return best_of(tried)

    def run(
        self,
        components: Sequence[int | None],
        alphas: Sequence[float | None],
        svm_penalties: Sequence[float],
        budget: int,
    ) -> list[Choice]:
        """Up to ``budget`` adaptations: each number of components, then each other α with the best of those."""
        rank = self.features.shape[1]
        useful = [count for count, last in zip(components, (0, *components), strict=False) if (last or 0) < rank]
        first = Choice(components[0], alphas[0], svm_penalties[0])
        tried = [self.best_classifier(replace(first, n_components=count), svm_penalties) for count in useful[:budget]]
        leader, others = best_of(tried), alphas[1 : 1 + budget - len(tried)]
        return tried + [self.best_classifier(replace(leader, alpha=alpha), svm_penalties) for alpha in others]


def best_of(choices: Sequence[Choice]) -> Choice:
    """The earliest of those with the highest score."""
    return max(choices, key=lambda choice: choice.score)
