"""How alike two scans are, and what that says about who they are of.

A scan's fingerprint is the matrix logarithm of its correlations, which plays down the few large components that
everyone shares, minus the mean of its cohort and site. The likeness of two scans is the correlation of their
fingerprints: about 0 for strangers, and 0.06 or more for two scans of one person.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array
from scipy.stats import median_abs_deviation

from atlasite.data import connectivity
from atlasite.data.intake.duplicates import BLOCK, connected
from atlasite.data.scans import Scans, Signals

FINGERPRINT_REGIONS = 120
RIDGE = 0.1  # added to the eigenvalues before their logarithm is taken
# With fewer scans or regions, the usual likeness cannot be estimated. Nor can the mean of a smaller site.
MIN_SCANS, MIN_REGIONS = 10, 8
# If three or more alike scans make up this share of a class or site, their likeness is that of the class or site.
WHOLE_SHARE = 0.75

# Two scans are plainly alike if, for each, the other lies this many standard deviations above its median likeness.
DEVIATIONS = 6
# Strangers who move or are scanned alike reach a likeness of 0.23 in ABIDE, however precisely it is measured. This
# spread is added to the measured one, so that they stay apart.
SPREAD_BETWEEN_PEOPLE = 0.035

# Fainter repeats show as groups whose members are each other's nearest scans, by a margin over the next nearest.
# Margins are in standard deviations of strangers' likeness. This one suffices for a lone group:
LONE_MARGIN = 5
# The cohort has repeats if this many groups reach this margin:
MIN_GROUPS, CLEAR_MARGIN = 3, 3
# Then a group with this margin is a repeat too, if its likeness is this share of the clear groups' median:
WEAK_MARGIN, WEAK_SHARE = 1, 0.4
# In ABIDE, 1.6% of the people reach the clear margin. Groups that hold less than this share prove nothing.
CHANCE_SHARE = 0.03
LARGEST_GROUP = 10

# At most this many people of a supposed group are compared with each other.
SAMPLED_PEOPLE = 20

Rows = list[int]


def _to_unit_length(rows: np.ndarray) -> np.ndarray:
    rows /= np.sqrt(np.einsum("ij,ij->i", rows, rows)).clip(min=1e-6)[:, None]
    return rows


def _sums(vectors: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Return the sum of the vectors in each group. ``groups`` numbers them from 0."""
    return csr_array((np.ones(len(groups), vectors.dtype), (groups, np.arange(len(groups))))) @ vectors


def log_edges(signals: Signals) -> np.ndarray:
    """Return the fingerprints (scans, edges) before any mean over scans is subtracted. Each has length 1."""
    regions = np.unique(np.linspace(0, len(signals.atlas) - 1, FINGERPRINT_REGIONS).astype(int))
    edges = np.empty((len(signals.arrays), len(regions) * (len(regions) - 1) // 2), np.float32)
    for row, array in enumerate(signals.arrays):
        matrix = connectivity.pearson(array[:, regions]) if signals.is_series else array[np.ix_(regions, regions)]
        logarithm = connectivity.spectral_map(matrix, lambda values: np.log(values.clip(min=0) + RIDGE))
        edges[row] = connectivity.upper_triangle(logarithm)
    edges -= edges.mean(axis=1, keepdims=True)
    return _to_unit_length(edges)


def is_most_of(rows: Rows, column: np.ndarray) -> bool:
    """Return whether three or more of these scans make up most of the scans that share a value of ``column``."""
    counts = Counter(column[rows].tolist())
    return any(count > 2 and count > WHOLE_SHARE * np.sum(column == value) for value, count in counts.items())


class Excess(NamedTuple):
    """How much more alike some pairs of scans are than strangers' scans: the mean, and its standard error."""

    mean: float
    error: float


class _Neighbours(NamedTuple):
    """Scans that are each other's nearest, with their mean likeness and their margin over the next nearest."""

    rows: Rows
    likeness: float
    margin: float


@dataclass(frozen=True, eq=False)
class Likeness:
    """A cohort's fingerprints, each of length 1, with the site and class of each scan."""

    fingerprints: np.ndarray
    sites: np.ndarray
    labels: np.ndarray

    @classmethod
    def of(cls, scans: Scans, labels: np.ndarray) -> Self | None:
        """Measure the scans under their finest atlas. Return None if there are too few scans or regions."""
        signals = max(scans.signals.values(), key=lambda one: (len(one.atlas), one.atlas.name))
        if len(scans) < MIN_SCANS or len(signals.atlas) < MIN_REGIONS:
            return None
        edges = log_edges(signals)
        edges -= edges.mean(axis=0)
        for site, count in zip(*np.unique(scans.sites, return_counts=True), strict=True):
            if count >= MIN_SCANS:
                edges[scans.sites == site] -= edges.mean(axis=0, where=(scans.sites == site)[:, None])
        return cls(_to_unit_length(edges), scans.sites, labels)

    def _rows(self) -> Iterator[tuple[int, np.ndarray]]:
        """Yield each scan's position, and its likeness to every scan."""
        for start in range(0, len(self.fingerprints), BLOCK):
            yield from enumerate(self.fingerprints[start : start + BLOCK] @ self.fingerprints.T, start)

    @cached_property
    def spread(self) -> float:
        """The standard deviation of strangers' likeness, which neither a few repeats nor a distinct class raises."""
        rows = np.unique(np.linspace(0, len(self.fingerprints) - 1, BLOCK // 4).astype(int))
        likeness = self.fingerprints[rows] @ self.fingerprints.T
        groups = np.where(np.bincount(self._cells)[self._cells] >= MIN_SCANS, self._cells, -1)
        for group in np.unique(groups):
            likeness[:, groups == group] -= np.median(likeness[:, groups == group], axis=1, keepdims=True)
        others = likeness[rows[:, None] != np.arange(len(groups))].reshape(len(rows), -1)
        return max(float(np.median(median_abs_deviation(others, axis=1, scale="normal"))), 1e-6)

    @cached_property
    def _cells(self) -> np.ndarray:
        """Each scan's combination of site and class, numbered from 0."""
        return np.unique(np.stack([self.sites, self.labels.astype(str)]), axis=1, return_inverse=True)[1].ravel()

    def _is_a_class_or_site(self, rows: Rows) -> bool:
        return is_most_of(rows, self.labels) or is_most_of(rows, self.sites)

    def _may_be_one_person(self, rows: Rows) -> bool:
        """Return False for a faintly alike group that is a whole site, or most of a class, even if only at one site."""
        is_a_site = np.array_equal(np.flatnonzero(self.sites == self.sites[rows[0]]), rows)
        return not (is_a_site or self._is_a_class_or_site(rows) or is_most_of(rows, self._cells))

    def excess(self, groups: Sequence[Rows], persons: np.ndarray) -> Excess | None:
        """Measure how much more alike the scans within these groups are than strangers' scans.

        Each scan is compared with strangers of its partner's site and class, so that neither passes for a person. Where
        there are none, all the other scans serve.

        Parameters
        ----------
        groups
            The positions of the scans in each supposed group.
        persons
            Each scan's person so far. One scan stands for each person, since their other scans are no new evidence.

        Returns
        -------
        Excess or None
            None if the groups leave no strangers.
        """
        vectors, cells = self.fingerprints, self._cells
        cell_sums, cell_sizes, everyone = _sums(vectors, cells), np.bincount(cells), vectors.sum(axis=0)
        total = pairs = variance = 0.0
        for group in groups:
            rows = np.array(group)[np.unique(persons[group], return_index=True)[1]]
            rows = rows[np.unique(np.linspace(0, len(rows) - 1, SAMPLED_PEOPLE).astype(int))]
            members = np.flatnonzero(np.isin(persons, persons[group]))
            if len(members) == len(vectors):
                return None
            in_cell = cells[rows, None] == cells[members]
            matched = cell_sizes[cells[rows]] - in_cell.sum(axis=1)
            counts = np.where(matched, matched, len(vectors) - len(members))
            strangers = np.where(
                matched[:, None],
                cell_sums[cells[rows]] - in_cell @ vectors[members],
                everyone - vectors[members].sum(axis=0),
            )
            excess = vectors[rows] @ (vectors[rows] - strangers / counts[:, None]).T
            n_pairs = len(rows) * (len(rows) - 1) / 2
            total += (excess.sum() - excess.trace()) / 2
            pairs += n_pairs
            variance += n_pairs * (1 + (len(rows) - 1) / counts.mean())  # the strangers' mean has its error too
        return Excess(total / pairs, self.spread * np.sqrt(variance) / pairs)

    def plain_repeats(self) -> list[Rows]:
        """Return the groups of scans that are far more alike than any strangers' are."""
        spreads, standing_out = [], {}
        for row, correlations in self._rows():
            likeness = np.arctanh(correlations.clip(-0.9999, 0.9999))
            others = np.delete(likeness, row)
            spreads.append(np.hypot(median_abs_deviation(others, scale="normal"), SPREAD_BETWEEN_PEOPLE))
            excess = likeness - np.median(others)
            for other in np.flatnonzero(excess > DEVIATIONS * spreads[row]).tolist():
                standing_out[row, other] = excess[other]
        # In a small cohort, one scan's own spread may be small by chance.
        least = DEVIATIONS * np.median(spreads)
        pairs = {pair for pair, excess in standing_out.items() if excess > least}
        groups = connected(len(spreads), (pair for pair in pairs if pair[::-1] in pairs))
        return [rows for rows in groups if len(rows) > 1 and not self._is_a_class_or_site(rows)]

    def _neighbours(self) -> list[_Neighbours]:
        """Return every group of scans in which each member is more like all the others than like any scan outside."""
        _, site, sizes = np.unique(self.sites, return_inverse=True, return_counts=True)
        # Subtracting a site's mean lowers the likeness of any two of its scans by this much.
        lowered = np.where(sizes >= MIN_SCANS, 1 / (sizes - 1).clip(min=1), 0)
        largest = min(LARGEST_GROUP, len(site) // 2)
        votes: dict[tuple[int, ...], list[tuple[float, float]]] = {}
        for row, likeness in self._rows():
            likeness = likeness + lowered[site[row]] * (site == site[row])
            likeness[row] = np.inf
            nearest = np.argpartition(-likeness, largest)[: largest + 1]
            nearest = nearest[np.argsort(-likeness[nearest])]
            for size in range(2, largest + 1):
                last, following = likeness[nearest[size - 1 : size + 1]]
                vote = last, (last - following) / self.spread
                votes.setdefault(tuple(sorted(nearest[:size].tolist())), []).append(vote)
        return [
            _Neighbours(list(rows), *np.mean(cast, axis=0))
            for rows, cast in votes.items()
            if len(cast) == len(rows) and self._may_be_one_person(list(rows))
        ]

    def faint_repeats(self, persons: np.ndarray) -> list[Rows]:
        """Return the groups of scans that stand apart from the rest, judged by this cohort's own spread.

        ``persons`` numbers each scan's person so far, from 0. The scans of one person are averaged first.
        """
        first = np.unique(persons, return_index=True)[1]
        if len(first) < MIN_SCANS:
            return []
        people = Likeness(_to_unit_length(_sums(self.fingerprints, persons)), self.sites[first], self.labels[first])
        found = people._neighbours()

        def share(groups: list[_Neighbours]) -> float:
            return len({row for group in groups for row in group.rows}) / len(first)

        chosen = [group for group in found if group.margin > CLEAR_MARGIN]
        if share(chosen) < CHANCE_SHARE:
            return []
        if len(chosen) < MIN_GROUPS:
            chosen = [group for group in chosen if group.margin > LONE_MARGIN]
        else:
            least = WEAK_SHARE * np.median([group.likeness for group in chosen])
            alike = [group for group in found if group.likeness > least]
            # Half of all strangers are their nearest scan's nearest, so only a far larger share needs no margin.
            margin = 0 if share(alike) > WHOLE_SHARE else WEAK_MARGIN
            taken = {row for group in chosen for row in group.rows}
            chosen += [group for group in alike if group.margin > margin and taken.isdisjoint(group.rows)]
        return [np.flatnonzero(np.isin(persons, group.rows)).tolist() for group in chosen]
