"""What a model remembers of its training scans, so that it can warn of scans that it should not be trusted on."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from atlasite.data.connectivity import upper_triangle
from atlasite.data.intake.log import examples
from atlasite.data.scans import Scans, Signals
from atlasite.models import sketches
from atlasite.models.fingerprints import digest, fingerprint
from atlasite.models.privacy import mean_and_noise

# A scan is far if it lies beyond the training scans' third quartile by this many interquartile ranges...
FENCE = 2
# ...and a batch is, if more than this share of its scans are.
FAR_SHARE = 0.25
# Predictions are one-sided if this share of them, among at least this many scans, are of one class.
ONE_SIDED, ENOUGH_SCANS = 0.9, 8


def _edges(signals: Signals) -> Iterator[np.ndarray]:
    return (upper_triangle(signals.pearson(row)) for row in range(len(signals.arrays)))


def _distances(edges: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """Return two distances of a scan from the mean: the root mean square difference, and 1 minus the correlation."""
    ours, theirs = edges - edges.mean(), mean - mean.mean()
    correlation = ours @ theirs / (np.linalg.norm(ours) * np.linalg.norm(theirs) or 1)
    return np.array([np.sqrt(np.mean((edges - mean) ** 2)), 1 - correlation])


def _digests(ids: Iterable[str]) -> np.ndarray:
    return np.array([digest(one.encode()) for one in ids], np.uint64)


def _usual_edges(signals: Signals, people: int) -> dict[str, np.ndarray]:
    """Return the training scans' ``mean`` edges, with noise, and the ``limits`` of their distances from it."""
    mean, noise = mean_and_noise(_edges(signals), people)
    # Each training scan is compared with the mean of the others, as a new scan would be.
    others = max(len(signals.arrays) - 1, 1)
    distances = [_distances(one, mean + (mean - one) / others + noise) for one in _edges(signals)]
    lower, upper = np.quantile(distances, [0.25, 0.75], axis=0)
    return {"mean": (mean + noise).clip(-1, 1).astype(np.float16), "limits": upper + FENCE * (upper - lower)}


def _sketches(signals: Signals, persons: np.ndarray) -> dict[str, np.ndarray]:
    """Return the training scans' ``sketches``, the ``centre`` that they are taken about, and their ``radii``."""
    if (sums := sketches.edge_sums(signals)) is None:
        return {}
    centre = np.add(*mean_and_noise(sums, len(set(persons)))).astype(np.float32)
    bits = sums > centre
    order = np.lexsort(bits.T)  # so that a sketch's position does not tell whose it is
    return {
        "sketches": np.packbits(bits[order], axis=1),
        "centre": centre,
        "radii": sketches.radii(bits, persons)[order],
    }


@dataclass(frozen=True, eq=False)
class Familiarity:
    """A summary of the training scans. ``arrays`` are those under ``training/`` in the file: see ``docs/models.md``.

    A model that was saved without some of them does not make the checks that rest on those.
    """

    arrays: Mapping[str, np.ndarray]

    @classmethod
    def of(cls, scans: Scans, atlases: Sequence[str] = ()) -> Self:
        arrays = {"ids": np.unique(_digests([*scans.ids, *scans.persons]))}
        for name in atlases:
            signals = scans.under(name)
            digests = np.unique(np.concatenate([fingerprint(signals, row) for row in range(len(scans))]))
            parts = _usual_edges(signals, len(set(scans.persons))) | _sketches(signals, scans.persons)
            arrays |= {f"{part}/{name}": array for part, array in (parts | {"fingerprints": digests}).items()}
        return cls(arrays)

    def seen(self, scans: Scans) -> np.ndarray:
        """Return whether each scan has the id, or the person, of a training scan."""
        known = self.arrays.get("ids", np.empty(0, np.uint64))
        return np.isin(_digests(scans.ids), known) | np.isin(_digests(scans.persons), known)

    def trained_on(self, scans: Scans) -> np.ndarray:
        """Return whether each scan has a training scan's data, or nearly, under any atlas and whatever its id."""
        found = np.zeros(len(scans), bool)
        for name in (name for name in scans.atlases if f"fingerprints/{name}" in self.arrays):
            digests = np.stack([fingerprint(scans.under(name), row) for row in range(len(scans))])
            found |= np.isin(digests, self.arrays[f"fingerprints/{name}"]).any(axis=1)
        for name in (name for name in scans.atlases if f"sketches/{name}" in self.arrays):
            packed, centre, radii = (self.arrays[f"{part}/{name}"] for part in ("sketches", "centre", "radii"))
            known = np.unpackbits(packed, axis=1, count=len(centre))
            found |= (sketches.distances(sketches.edge_sums(scans.under(name)) > centre, known) < radii).any(axis=1)
        return found

    def far(self, scans: Scans) -> np.ndarray:
        """Return whether each scan lies further from the training scans' mean than those did, under any atlas."""
        far = np.zeros(len(scans), bool)
        for name in (name for name in scans.atlases if f"mean/{name}" in self.arrays):
            mean, limits = self.arrays[f"mean/{name}"].astype(float), self.arrays[f"limits/{name}"]
            far |= [(_distances(edges, mean) > limits).any() for edges in _edges(scans.under(name))]
        return far

    def warnings(self, scans: Scans, predicted: np.ndarray, truth: np.ndarray | None) -> list[str]:
        """Return the reasons to doubt the predictions. Given the ``truth``, it also looks for training scans."""
        seen = ""
        if truth is not None:
            seen = trained_on_message(scans.ids, self.trained_on(scans)) or _seen_warning(self.seen(scans))
        return list(filter(None, [seen, _one_class_warning(predicted, truth), _far_warning(self.far(scans))]))


def trained_on_message(ids: np.ndarray, trained_on: np.ndarray) -> str:
    """Return why scores on these scans are no validation, or "" if the model was trained on none of them."""
    if not trained_on.any():
        return ""
    return (
        f"{trained_on.sum()} of these {len(ids)} scans are training scans, or of the same people, whatever their ids "
        f"are now: {examples(ids[trained_on].tolist(), 20)}. Scores on them are no validation. Not every training scan "
        "can be recognised, so this casts doubt on the whole folder, and leaving these out does not settle it. "
        "Validate on people whom your own records show to be new to the model."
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
    """Return a warning if nearly all scans are given one class, unless their true labels are nearly all that class."""
    names, counts = np.unique(predicted, return_counts=True)
    name, count = str(names[counts.argmax()]), counts.max()
    if len(predicted) < ENOUGH_SCANS or count < ONE_SIDED * len(predicted):
        return ""
    if truth is not None and np.mean(truth == name) >= ONE_SIDED:
        return ""
    return (
        f"Nearly all scans get one class: {count} of {len(predicted)} are called {name!r}. Unless the scans are nearly "
        "all of that class, the model has learned little, or they differ from those of training as a whole. "
        "Check the model with notebook 12, or on labelled scans of this site with `atlasite evaluate`. If you know "
        "the shares of the classes at this site, --adapt-to-batch sets the model's threshold for it."
    )
