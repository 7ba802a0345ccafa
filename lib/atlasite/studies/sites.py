"""``SiteDesign``: rows in which each site in turn is tested, with the other sites as its sources."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from atlasite.data.splits import Split, leave_site_out, rarest_class, stratified_folds
from atlasite.errors import check_sites
from atlasite.evaluation.protocols import can_leave_out
from atlasite.methods.registry import METHODS, adapts
from atlasite.runner.datasets import Dataset
from atlasite.runner.fits import Experiment, Fit, Protocol
from atlasite.studies.rows import Atlases, DeclarationError, Row, start_row

# Algorithm 1 stops within 200 iterations, except at some points of the grid, where it never converges.
GRID_ITERATIONS = 300


@dataclass(frozen=True, eq=False)
class SiteDesign:
    """Each of the ``targets`` in turn is tested, with the other ``scans`` (positions in the cohort) as its sources.

    A site of one scan cannot be adapted to, so it is only ever a source.

    With ``folds``, the protocol is ``target_folds``: the target's other folds join the training set, with their labels.
    No fit trains on the ``untrained`` scans. ``case`` joins the ``changes`` of every row.
    """

    dataset: Dataset
    scans: np.ndarray
    targets: Sequence[str]
    folds: int | None = None
    untrained: np.ndarray = field(default_factory=lambda: np.empty(0, int))
    case: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def among(cls, dataset: Dataset, sites: Sequence[str], folds: int | None = None) -> Self:
        """Return the design in which each of these sites is the target in turn, and the others are its sources."""
        check_sites(sites, dataset.cohort.sites, DeclarationError)
        return cls(dataset, np.flatnonzero(np.isin(dataset.cohort.sites, sites)), sites, folds)

    def at(self, *sites: str) -> Self:
        """Return the design with only these targets. The sources stay the same."""
        return replace(self, targets=sites)

    def thinned(self, share: int, *, test_scans_too: bool) -> Self:
        """Return the design with ``share`` percent of each site's scans of the positive class.

        A larger share holds the scans of a smaller one. The target's test scans are thinned only if asked.
        """
        cohort = self.dataset.cohort
        shuffled = np.random.default_rng(self.dataset.seed).permutation(self.scans)
        positive = shuffled[cohort.labels[shuffled] == self.dataset.positive]
        by_site = (positive[cohort.sites[positive] == site] for site in set(cohort.sites))
        dropped = np.concatenate([scans[max(1, round(len(scans) * share / 100)) :] for scans in by_site])
        scans = np.setdiff1d(self.scans, dropped) if test_scans_too else self.scans
        return replace(self, scans=scans, untrained=dropped, case={"share": share, "test_scans_too": test_scans_too})

    @property
    def protocol(self) -> Protocol:
        return "target_folds" if self.folds else "site_out"

    def _target_folds(self, target: np.ndarray, n_folds: int) -> list[Split]:
        """Return the target's folds: stratified where the site allows it, and fewer where it has too few people."""
        scans, labels = self.dataset.cohort.scans[target], self.dataset.cohort.labels[target]
        n_folds = min(n_folds, len(set(scans.persons)))
        if rarest_class(scans, labels)[1] < n_folds:
            labels = np.zeros(len(scans), int)
        return stratified_folds(scans, labels, n_folds, self.dataset.seed)

    def _splits(self, site: str) -> tuple[np.ndarray, list[Split]]:
        cohort = self.dataset.cohort
        sources, target = (self.scans[part] for part in leave_site_out(cohort.scans[self.scans], site))
        if not can_leave_out(cohort, (sources, target)):
            return target, []
        splits = [(sources, target)]
        if self.folds:
            folds = self._target_folds(target, self.folds)
            splits = [(np.union1d(sources, target[train]), target[test]) for train, test in folds]
        return target, [(train[~np.isin(train, self.untrained)], test) for train, test in splits]

    @cached_property
    def splits(self) -> dict[str, tuple[np.ndarray, list[Split]]]:
        """For each target: its scans, and the training and test scans of each fold."""
        return {site: self._splits(site) for site in self.targets}

    def _fitted(self, row: Row, settings: dict[str, Any]) -> Row:
        """Return the row with a fit for each fold of each target."""
        if self.case:
            case = f"share_{self.case['share']}" + ("" if self.case["test_scans_too"] else "_whole_site")
            row = replace(row, case=case, changes={**row.changes, **self.case})
        if row.absent:
            return row
        if self.case and self.dataset.positive is None:
            return replace(row, absent="It needs a positive class.")
        fits = []
        for site, (target, splits) in self.splits.items():
            experiment = Experiment(row.method, row.atlases, self.protocol, row.variant, site)
            seen = target if adapts(settings.get("model", METHODS[row.method].estimator)) else target[:0]
            fits += [Fit(experiment, fold, train, test, seen, settings) for fold, (train, test) in enumerate(splits)]
        absent = "" if fits else "It needs two sites or more, and two classes among the sources."
        return replace(row, fits=tuple(fits), absent=absent)

    def row(self, method: Any, atlases: Atlases = (), name: str = "", /, **settings: Any) -> Row:
        """Return a method's row under this design. The arguments are those of ``kfold``."""
        row, settings = start_row(self.dataset, method, atlases, name, settings)
        if METHODS[row.method].family == "adaptation" and "search_budget" not in self.dataset.settings_of(row.method):
            settings = {"search_budget": self.dataset.effort.adaptation_budget} | settings
        return self._fitted(row, settings)

    def paper_row(self, method: Any, atlases: Atlases = (), name: str = "", /, **settings: Any) -> Row:
        """Return a row as maLRR's paper has it: Algorithm 1 or a rival, with C = 1 and no balancing of the classes.

        With ``search="grid"``, α and β are chosen on training labels. Otherwise both are 1.
        """
        solver = {"solver": "paper"} if method == "malrr" else {}
        row, settings = start_row(self.dataset, method, atlases, name, solver | settings)
        if METHODS[row.method].family == "adaptation":
            class_weight = self.dataset.settings_of(row.method).get("class_weight")
            limit = {"max_iter": GRID_ITERATIONS} if row.version == "paper" and settings.get("search") == "grid" else {}
            settings = {"search_budget": 1, "class_weight": class_weight} | limit | settings
        return self._fitted(row, settings)
