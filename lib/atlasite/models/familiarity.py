"""What a model remembers of its training scans, so that it can warn of scans that it should not be trusted on."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from atlasite.data.connectivity import upper_triangle
from atlasite.data.intake.log import examples
from atlasite.data.scans import Scans, Signals
from atlasite.models.fingerprints import digest, fingerprint

# A scan is far if it lies beyond the training scans' third quartile by this many interquartile ranges...
FENCE = 2
# ...and a batch is, if more than this share of its scans are.
FAR_SHARE = 0.25
# Predictions are one-sided if this share of them, among at least this many scans, are of one class.
ONE_SIDED, ENOUGH_SCANS = 0.9, 8


def _edges(signals: Signals) -> Iterator[np.ndarray]:
    return (upper_triangle(signals.pearson(row)) for row in range(len(signals.arrays)))


def _distances(edges: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """In size, and in pattern: the root mean square of the difference, and 1 less the correlation."""
    ours, theirs = edges - edges.mean(), mean - mean.mean()
    correlation = ours @ theirs / (np.linalg.norm(ours) * np.linalg.norm(theirs) or 1)
    return np.array([np.sqrt(np.mean((edges - mean) ** 2)), 1 - correlation])


def _digests(ids: Iterable[str]) -> np.ndarray:
    return np.array([digest(one.encode()) for one in ids], np.uint64)


@dataclass(frozen=True, eq=False)
class Familiarity:
    """``arrays`` has the digests of the ``ids``, and each atlas's ``fingerprints/``, ``mean/`` edges and ``limits/``.

    A model that was saved without some of them does not give the warnings that rest on those.
    """

    arrays: Mapping[str, np.ndarray]

    @classmethod
    def of(cls, scans: Scans, atlases: Sequence[str] = ()) -> Self:
        arrays = {"ids": np.unique(_digests([*scans.ids, *scans.persons]))}
        for name in atlases:
            total = sum(_edges(scans.under(name)), np.zeros(1))
            # Each training scan is set against the mean of the others, as a new scan would be.
            distances = [_distances(one, (total - one) / max(len(scans) - 1, 1)) for one in _edges(scans.under(name))]
            lower, upper = np.quantile(distances, [0.25, 0.75], axis=0)
            arrays[f"mean/{name}"] = (total / len(scans)).astype(np.float16)
            arrays[f"limits/{name}"] = upper + FENCE * (upper - lower)
            digests = [fingerprint(scans.under(name), row) for row in range(len(scans))]
            arrays[f"fingerprints/{name}"] = np.unique(np.concatenate(digests))
        return cls(arrays)

    def seen(self, scans: Scans) -> np.ndarray:
        """Which scans have the id, or the person, of a training scan."""
        known = self.arrays.get("ids", np.empty(0, np.uint64))
        return np.isin(_digests(scans.ids), known) | np.isin(_digests(scans.persons), known)

    def trained_on(self, scans: Scans) -> np.ndarray:
        """Which scans have the data of a training scan, under any atlas and whatever their id."""
        found = np.zeros(len(scans), bool)
        for name in (name for name in scans.atlases if f"fingerprints/{name}" in self.arrays):
            digests = np.stack([fingerprint(scans.under(name), row) for row in range(len(scans))])
            found |= np.isin(digests, self.arrays[f"fingerprints/{name}"]).any(axis=1)
        return found

    def far(self, scans: Scans) -> np.ndarray:
        """Which scans lie further from the training scans' mean than those did, under any atlas."""
        far = np.zeros(len(scans), bool)
        for name in (name for name in scans.atlases if f"mean/{name}" in self.arrays):
            mean, limits = self.arrays[f"mean/{name}"].astype(float), self.arrays[f"limits/{name}"]
            far |= [(_distances(edges, mean) > limits).any() for edges in _edges(scans.under(name))]
        return far

    def warnings(self, scans: Scans, predicted: np.ndarray, truth: np.ndarray | None) -> list[str]:
        """Scans of training matter only to a validation, which is when the ``truth`` is given."""
        seen = ""
        if truth is not None:
            seen = trained_on_message(scans.ids, self.trained_on(scans)) or _seen_warning(self.seen(scans))
        return list(filter(None, [seen, _one_class_warning(predicted, truth), _far_warning(self.far(scans))]))


def trained_on_message(ids: np.ndarray, trained_on: np.ndarray) -> str:
    """Return why scores on these scans are no validation, or "" if the model was trained on none of them."""
    if not trained_on.any():
        return ""
    return (
        f"The model was trained on {trained_on.sum()} of these {len(ids)} scans, whatever their ids are now: "
        f"{examples(ids[trained_on].tolist(), 20)}. Scores on training scans are no validation. Leave them out."
    )


def _seen_warning(seen: np.ndarray) -> str:
    if not seen.any():
        return ""
    return (
        f"{seen.sum()} of {len(seen)} scans have an id that was in the training set. If they are the same people, "
        "this is no external validation and the scores are too high: leave them out."
    )


def _far_warning(far: np.ndarray) -> str:
    if far.mean() <= FAR_SHARE:
        return ""
    return (
        f"{far.sum()} of {len(far)} scans lie far from the training data, so their scores may mean little. "
        "Check that the preprocessing, the scans' length and the order of the regions are those of training."
    )


def _one_class_warning(predicted: np.ndarray, truth: np.ndarray | None) -> str:
    """Nothing is wrong if the ``truth``, where it is known, is as one-sided."""
    names, counts = np.unique(predicted, return_counts=True)
    name, count = str(names[counts.argmax()]), counts.max()
    if len(predicted) < ENOUGH_SCANS or count < ONE_SIDED * len(predicted):
        return ""
    if truth is not None and np.mean(truth == name) >= ONE_SIDED:
        return ""
    return (
        f"Nearly all scans get one class: {count} of {len(predicted)} are called {name!r}. Unless the scans are nearly "
        "all of that class, the model has learned little, or they differ from those of training as a whole. "
        "Check the model with notebook 12, or on labelled scans of this site with `atlasite evaluate`."
    )
