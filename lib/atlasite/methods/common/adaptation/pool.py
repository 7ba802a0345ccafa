"""Scans as rows of edges, in an order that does not depend on how they were given."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from atlasite.data.scans import Scans
from atlasite.errors import InputError
from atlasite.methods.common.memo import digest


@dataclass(frozen=True, eq=False)
class Pool:
    """Who was scanned where, with each scan's edges."""

    ids: np.ndarray
    persons: np.ndarray
    sites: np.ndarray
    edges: np.ndarray

    @classmethod
    def of(cls, scans: Scans, edges: np.ndarray) -> Self:
        return cls(scans.ids, scans.persons, scans.sites, edges)

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(*(column[rows] for column in vars(self).values()))

    def digest(self) -> bytes:
        return digest(*vars(self).values())

    def union(self, other: Self) -> tuple[Self, np.ndarray, np.ndarray]:
        """Every scan once, sorted by site and id; then the rows that hold this pool's scans, and the other's."""
        both = type(self)(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))
        keys = np.column_stack([both.sites, both.ids])
        _, firsts, rows = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        rows = rows.ravel()
        for repeat in np.setdiff1d(np.arange(len(rows)), firsts):
            if not np.allclose(both.edges[repeat], both.edges[firsts[rows[repeat]]], atol=1e-4):
                raise InputError(
                    f"Two different scans of site {both.sites[repeat]} have the id {both.ids[repeat]}. Rename one."
                )
        return both[firsts], rows[: len(self.ids)], rows[len(self.ids) :]
