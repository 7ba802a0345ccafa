"""The fits of notebook 12, all on the folds that every notebook shares."""

from dataclasses import dataclass, replace

import numpy as np

from atlasite.data.splits import rarest_class, stratified_folds
from atlasite.evaluation.analyses import (
    EachConfound,
    Patterns,
    Permutations,
    SomePermutations,
    WithoutConfounds,
    permutes_at_once,
)
from atlasite.methods.registry import METHODS
from atlasite.runner.datasets import Dataset
from atlasite.studies.rows import Row, kfold

# The learning curve trains on one, two and three of this many parts of each training fold.
PARTS = 4
# The default number of permutations: where they are all fitted at once, and where each needs a refit.
AT_ONCE, REFITTED = 1000, 99
# A sequential test is looked at after 25, 100, 400, ... permutations. Few rounds let more share an adaptation.
FIRST_ROUND, GROWTH = 25, 4


@dataclass(frozen=True, eq=False)
class Design:
    """The rows of notebook 12."""

    method: Row
    majority: Row
    confounds: Row
    adjusted: Row  # the method, with the confounds regressed out
    permuted: list[Row]  # the rounds of the permutation test
    limit: int | None  # the most permutations, if the test is sequential
    smaller: list[Row]  # the method on growing subsets of the training scans

    @property
    def rows(self) -> list[Row]:
        return [self.method, self.majority, self.confounds, *self.permuted, self.adjusted, *self.smaller]


def _nested_parts(dataset: Dataset, train: np.ndarray) -> list[np.ndarray | None]:
    """Return nested subsets of growing size, stratified by class and site; None for one too small to tune on."""
    scans, labels = dataset.cohort.scans[train], dataset.cohort.labels[train]
    if rarest_class(scans, labels)[1] < PARTS:
        return [None] * (PARTS - 1)
    parts = [rows for _, rows in stratified_folds(scans, labels, PARTS, dataset.seed)]
    nested = (np.sort(np.concatenate(parts[:count])) for count in range(1, PARTS))
    fewest = [
        (min(len(set(scans.persons[rows][labels[rows] == one])) for one in dataset.classes), rows) for rows in nested
    ]
    return [train[rows] if people > 1 else None for people, rows in fewest]


def _rounds(row: Row, test: Permutations) -> list[Row]:
    """Return a row for each round of a sequential test."""
    rounds: list[Row] = []
    start = 0
    while start < test.count:
        stop = min(max(FIRST_ROUND, GROWTH * start), test.count)
        some = row.with_fits(analysis=SomePermutations(test.count, test.n_folds, test.seed, start, stop))
        variant = f"{row.variant}_{start + 1}_to_{stop}"
        fits = (
            replace(fit, experiment=replace(fit.experiment, variant=variant), round=len(rounds)) for fit in some.fits
        )
        rounds.append(replace(row, name=f"{row.name}_{start + 1}_to_{stop}", fits=tuple(fits)))
        start = stop
    return rounds


def design(dataset: Dataset) -> Design:
    """Return the rows that notebook 12 fits for this dataset's ``study``."""
    study = dataset.study

    def method(variant: str) -> Row:
        return kfold(dataset, study.method, dataset.atlases, variant, **study.settings)

    smaller = []
    for count, parts in enumerate(zip(*(_nested_parts(dataset, train) for train, _ in dataset.folds), strict=True), 1):
        if all(part is not None for part in parts):
            row = method(f"study_on_{100 * count // PARTS}_percent")
            fits = tuple(replace(fit, train=parts[fit.fold], reported=False) for fit in row.fits)
            smaller.append(replace(row, fits=fits))
    at_once = permutes_at_once(METHODS[study.method].estimator, METHODS[study.method].defaults | study.settings)
    count = (AT_ONCE if at_once else REFITTED) if study.permutations is None else study.permutations
    main, test = method("study"), Permutations(count, len(dataset.folds), dataset.seed)
    confounds = kfold(dataset, "confounds", (), "study", class_weight=study.settings.get("class_weight", "balanced"))
    permuted = method("study_permuted").with_fits(analysis=test, keeps=("null",), reported=False)
    if not count:
        permuted = replace(permuted, fits=(), absent="`study.permutations` is 0.")
    sequential = count > 0 and not at_once
    return Design(
        method=main.with_fits(analysis=Patterns(main.atlases), keeps=("pattern",)),
        majority=kfold(dataset, "majority", ()),
        confounds=confounds.with_fits(analysis=EachConfound()),
        adjusted=method("study_without_confounds").with_fits(analysis=WithoutConfounds(main.atlases)),
        permuted=_rounds(permuted, test) if sequential else [permuted],
        limit=count if sequential else None,
        smaller=smaller,
    )
