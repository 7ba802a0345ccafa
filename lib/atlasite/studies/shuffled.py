"""Notebook 10's own fits: the same models on shuffled labels, and on two halves of the cohort."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from atlasite.data.cohort import Cohort
from atlasite.data.splits import stratified_folds
from atlasite.evaluation.analyses import Analysis, Arrays
from atlasite.evaluation.permutation import permute_labels
from atlasite.models.edge_weights import edge_weights
from atlasite.runner.fits import Experiment, Fit
from atlasite.runner.fitting import fit_and_score
from atlasite.studies.rows import Row

WEIGHTS = "relative_weight"


@dataclass(frozen=True)
class Relabelled(Analysis):
    """A plain fit, with the training labels shuffled among the people of each site unless ``shuffle`` is None.

    Given an ``atlas``, the record has the ``WEIGHTS`` (classes, edges) that ``atlasite explain`` would give its edges,
    as shares of the largest. A method that adapts is given the scans of ``target_site``, without their labels.
    """

    method: str
    shuffle: int | None
    target_site: str = ""
    atlas: str = ""

    def __call__(self, model: Any, cohort: Cohort, train: np.ndarray, test: np.ndarray) -> Arrays:
        known, labels = cohort.scans[train], cohort.labels[train]
        if self.shuffle is not None:
            classes, encoded = np.unique(labels, return_inverse=True)
            everyone = np.arange(len(train))
            labels = classes[permute_labels(known, encoded, [(everyone[:0], everyone)], 1, self.shuffle)[0]]
        involved = cohort.scans[np.union1d(train, test)]
        target = involved[involved.sites == self.target_site] if self.target_site else None
        record = fit_and_score(model, known, labels, cohort.scans[test], target)
        if self.atlas and (found := edge_weights(self.method, model, known)):
            weights = found.by_atlas[self.atlas]
            record[WEIGHTS] = (weights / (np.abs(weights).max() or 1)).astype(np.float16)
        return record


def shuffled(row: Row, folds: int) -> Row:
    """Return the first ``folds`` of a row, each with the same scans and seed but with a shuffle of its own."""
    assert row.dataset is not None
    seed, row = row.dataset.seed, replace(row, changes={**row.changes, "shuffled": True}).named(f"{row.name} shuffled")
    fits = (
        replace(fit, reported=False, analysis=Relabelled(row.method, seed + fit.fold, fit.experiment.target_site))
        for fit in row.fits[:folds]
    )
    return replace(row, fits=tuple(fits))


def on_halves(row: Row, shuffles: int) -> Row:
    """Return the row's model trained on each half of the cohort, on the real labels and then on each of the shuffles.

    The halves are ``fold`` 0 and 1, and every row gets the same shuffles. A row that has a target site keeps it.
    """
    if not row.fits:
        return row
    assert row.dataset is not None
    dataset, cohort, site, fits = row.dataset, row.dataset.cohort, row.fits[0].experiment.target_site, []
    halves = stratified_folds(cohort.scans, cohort.labels, 2, dataset.seed)
    at_site = (cohort.sites == site) & bool(site)
    if site and not all(at_site[half].any() and not at_site[half].all() for half, _ in halves):
        return replace(row, fits=(), absent=f"Each half needs scans of {site} and of another site.")
    for number in range(1 + shuffles):
        experiment = Experiment(row.method, row.atlases, "kfold", f"{row.variant}_half_{number}", site)
        for half, (train, test) in enumerate(halves):
            shuffle = dataset.seed + 2 * number + half if number else None
            analysis = Relabelled(row.method, shuffle, site, dataset.atlases[0])
            tested = test[at_site[test]] if site else test
            own = Fit(experiment, half, train, tested, np.flatnonzero(at_site), row.fits[0].settings)
            fits.append(replace(own, reported=False, keeps=(WEIGHTS,), analysis=analysis))
    return replace(row, fits=tuple(fits))
