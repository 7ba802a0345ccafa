"""The example scans of the two notebooks 00: a part of the cohort at hand, or else a synthetic one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from atlasite.data.cohort import Cohort
from atlasite.data.scans import Scans
from atlasite.data.splits import rarest_class
from atlasite.data.synthetic import synthetic_cohort
from atlasite.runner.datasets import Dataset
from atlasite.runner.preparation import AbsentError
from atlasite.studies.workspace import Workspace

# These keep a notebook within two minutes on one core.
MOST_SCANS = 200
MOST_REGIONS = 200
MOST_SITES = 5
# People that a class, or a site, must have.
FEWEST = 10
NO_SIGNALS = "No cohort's signals are at hand"


def at_hand(
    dataset: str, data_dir: str | None, output_dir: str | None, overrides: Sequence[str], alone: bool
) -> Dataset | None:
    """Return the dataset, if its signals are there. This downloads and writes nothing."""
    try:
        found = Workspace.open(dataset, data_dir, output_dir, overrides, alone, read_only=True).dataset
    except AbsentError:
        return None
    return found if found.has_signals else None


def _sample(rows: np.ndarray) -> np.ndarray:
    return np.sort(np.random.default_rng(0).permutation(rows)[:MOST_SCANS])


def _part(cohort: Cohort, rows: np.ndarray, atlases: Sequence[str]) -> Cohort:
    signals = {name: cohort.scans.under(name) for name in atlases}
    return replace(cohort, scans=Scans(cohort.ids, cohort.persons, cohort.sites, signals))[rows]


def _has_every_class(cohort: Cohort) -> bool:
    return len(set(cohort.labels)) > 1 and rarest_class(cohort.scans, cohort.labels)[1] >= FEWEST


@dataclass(frozen=True, eq=False, repr=False)
class Example:
    """The scans that a notebook 00 works on, and where they come from."""

    cohort: Cohort
    name: str = ""  # the dataset's
    reason: str = ""  # why the dataset is not used
    target: str = "site1"

    @classmethod
    def of_two_atlases(cls, dataset: Dataset | None) -> Self:
        """Return a sample of the scans under two atlases whose centroids are known."""
        if dataset is None:
            reason = NO_SIGNALS
        else:
            scans, reason = dataset.cohort.scans, f"{dataset.name} lacks two suitable atlases, or enough scans"
            atlases = [scans.atlas(name) for name in dataset.atlases if not dataset.missing([name])]
            names = [atlas.name for atlas in atlases if atlas.located and len(atlas) <= MOST_REGIONS][:2]
            part = _part(dataset.cohort, _sample(np.arange(len(scans))), names)
            if len(names) == 2 and _has_every_class(part):
                return cls(part, dataset.name)
        return cls(synthetic_cohort(MOST_SCANS, effect=0.6), reason=reason)

    @classmethod
    def of_several_sites(cls, dataset: Dataset | None) -> Self:
        """Return the large sites under one atlas, with the dataset's focus site as the target."""
        if dataset is None:
            reason = NO_SIGNALS
        else:
            cohort, reason = dataset.cohort, f"{dataset.name} lacks two sites of enough scans"
            sites = list(dict.fromkeys([dataset.focus_site, *dataset.large_sites]))
            sites = [site for site in sites if len(set(cohort.persons[cohort.sites == site])) >= FEWEST][:MOST_SITES]
            if len(sites) > 1 and not dataset.missing(atlas := dataset.site_atlases[:1]):
                rows = np.concatenate([_sample(np.flatnonzero(cohort.sites == site)) for site in sites])
                part = _part(cohort, np.sort(rows), atlas)
                if _has_every_class(part[part.sites != sites[0]]):
                    return cls(part, dataset.name, target=sites[0])
        return cls(synthetic_cohort(240, n_sites=4, atlases=["aal116"]), reason=reason)

    @property
    def source(self) -> str:
        """The data, as the titles of figures name it."""
        return "synthetic data" if self.cohort.synthetic else self.name

    def __repr__(self) -> str:
        opening = f"{self.reason}, so this notebook makes its own." if self.reason else f"From {self.name}."
        return f"{opening} {self.cohort.summary.partition(';')[0]}."
