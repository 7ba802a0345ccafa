"""Which published value stands beside a row of ours, and whether our cohort or atlases are substitutes for its."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

from atlasite.report.published import number
from atlasite.runner.datasets import Dataset
from atlasite.studies.rows import Row


@dataclass(frozen=True)
class Published:
    """A published accuracy. ``on`` names its cohort, atlases or sites where ours differ, and is otherwise empty."""

    cell: str
    on: str = ""

    @property
    def value(self) -> float:
        return number(self.cell)


def other_cohort(dataset: Dataset, cohort: str) -> str:
    """Return the name of a paper's cohort if ours is another, and otherwise an empty string."""
    return "" if dataset.paper_cohort == cohort else cohort


def other_focus_site(dataset: Dataset) -> str:
    """Return the name of maLRR's cohort or focus site where ours is another, and otherwise an empty string."""
    return other_cohort(dataset, "ABIDE") or ("" if dataset.focus_site == "NYU" else "NYU")


def _size_ratio(ours: str, theirs: str) -> float:
    """Return how many times larger one atlas is than the other, by the numbers in their names; 0 for the same atlas."""
    if ours == theirs:
        return 0
    sizes = [int(found[0]) for name in (ours, theirs) if (found := re.search(r"\d+$", name))]
    ratio = max(sizes) / max(min(sizes), 1) if len(sizes) == 2 else float("inf")
    return min(ratio, 1.99) if ours.startswith(f"{theirs}to") else ratio


def stand_ins(ours: Iterable[str], theirs: Iterable[str]) -> dict[str, str]:
    """Return the paper's atlas that each of ours stands for: itself, or else the nearest in size that is left over.

    An atlas of twice or half the size stands for nothing, unless it was made by merging the paper's.
    """
    found: dict[str, str] = {}
    for ratio, own, published in sorted((_size_ratio(*pair), *pair) for pair in product(set(ours), set(theirs))):
        if ratio < 2 and own not in found and published not in found.values():
            found[own] = published
    return found


def by_atlases(
    dataset: Dataset, rows: Sequence[Row], cells: Mapping[str, Mapping[str, str]], cohort: str
) -> Callable[[Row], Published | None]:
    """Return the function that finds a row's value in a published table of ``cells`` by atlases and method.

    ``rows`` are all those that answer the table. A row with changed settings has no published value.
    """
    atlases = stand_ins((name for row in rows for name in row.atlases), "+".join(cells).split("+"))

    def published(row: Row) -> Published | None:
        theirs = {atlases.get(name) for name in row.atlases}
        for names, columns in cells.items():
            if set(names.split("+")) == theirs and row.method in columns and not row.changes:
                differences = [other_cohort(dataset, cohort), "" if theirs == set(row.atlases) else names]
                return Published(columns[row.method], ", ".join(filter(None, differences)))
        return None

    return published
