"""The protocols. Each makes a ``Row``: one line of a table, and the fits behind it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from atlasite.data.splits import Split, leave_site_out, rarest_class, stratified_folds
from atlasite.evaluation.protocols import can_leave_out
from atlasite.methods.registry import METHODS
from atlasite.report.tables import written_out
from atlasite.runner.datasets import Dataset
from atlasite.runner.fits import Experiment, Fit, Protocol

# The setting that chooses between a paper's method and our version of it, and how tables name each.
VERSION_SETTINGS = {"aidfusion": "variant", "malrr": "solver"}
VERSION_TITLES = {"regional": "our variant", "convex": "our solver", "paper": "paper", "released": "authors' code"}
# The papers' own baselines, which do not balance the classes.
UNBALANCED = ("logistic", "svm")


@dataclass(frozen=True, eq=False)
class Row:
    """One line of a table, and the fits behind it.

    Attributes
    ----------
    method, atlases, variant
        As in ``results.csv``.
    fits
        One for each fold or target site.
    absent
        Why it has no fits, and the remedy.
    version
        Of AIDFusion or maLRR: a key of ``VERSION_TITLES``.
    derived
        Whether its study works out its scores from other rows' fits, so that it has none of its own in the ledger.
    """

    method: str
    atlases: tuple[str, ...]
    variant: str
    fits: tuple[Fit, ...] = ()
    absent: str = ""
    version: str = ""
    derived: bool = False

    @property
    def is_ours(self) -> bool:
        """Whether it has our changes to a paper's method, and so cannot decide that paper's claims."""
        changed = any(fit.settings.get("readout") == "regional" for fit in self.fits)
        return changed or self.version in ("regional", "convex")

    @property
    def experiments(self) -> list[Experiment]:
        return list(dict.fromkeys(fit.experiment for fit in self.fits))

    @property
    def adapts(self) -> bool:
        """Whether the method sees the test site's unlabelled scans."""
        return METHODS[self.method].adapts or any(fit.settings.get("centre_sites") for fit in self.fits)

    @property
    def label(self) -> str:
        """Its name in a sentence, which says whose version of a paper's method it is."""
        whose = VERSION_TITLES.get(self.version, "")
        if self.is_ours and self.version in ("paper", "released"):
            whose += ", changed by us"
        change = self.variant.removeprefix("default").removeprefix(self.version).strip("_").replace("_", " ")
        return f"{METHODS[self.method].title}{f' ({whose})' * bool(whose)}{', ' * bool(change)}{written_out(change)}"

    @property
    def title(self) -> str:
        """Its name in a table, where † marks a method that adapts."""
        return self.label + " †" * self.adapts

    def with_fits(self, **changes: Any) -> "Row":
        """Return the row with these fields changed in each of its fits."""
        return replace(self, fits=tuple(replace(fit, **changes) for fit in self.fits))

    def keeping(self, *names: str) -> "Row":
        """Return the row with records that keep the bulky diagnostics whose names start so, for a figure."""
        return self.with_fits(keeps=names)

    def at(self, *sites: str) -> "Row":
        """Return the row with only the fits that are tested on these sites."""
        return replace(self, fits=tuple(fit for fit in self.fits if fit.experiment.target_site in sites))


def fits_of(*groups: Iterable[Row]) -> list[Fit]:
    """Return all the fits of these lists of rows, as a study's ``plan`` does."""
    return [fit for rows in groups for row in rows for fit in row.fits]


def lacking(atlases: Sequence[str]) -> str:
    """Return the reason why a row on these missing atlases cannot run, with the remedy."""
    return f"The cohort has no series under {', '.join(atlases)}; `atlasite extract` makes them (docs/datasets.md)."


def _obstacle(dataset: Dataset, method: str, atlases: Sequence[str]) -> str:
    if missing := dataset.missing(atlases):
        return lacking(missing)
    if not hasattr(estimator := METHODS[method].estimator, "obstacle"):
        return ""
    return estimator(**dataset.settings_of(method)).obstacle([*map(dataset.cohort.scans.atlas, atlases)])


def _version(dataset: Dataset, method: str, settings: dict[str, Any]) -> str:
    return (METHODS[method].defaults | dataset.settings_of(method) | settings).get(VERSION_SETTINGS.get(method, ""), "")


def _with_papers_settings(dataset: Dataset, method: str, settings: dict[str, Any]) -> dict[str, Any]:
    """A row that replicates a paper keeps the paper's settings, unless the parameter file or the row has others."""
    if method not in UNBALANCED and _version(dataset, method, settings) not in ("paper", "released"):
        return settings
    papers = {"class_weight": dataset.settings_of(method).get("class_weight")}
    return papers | (dataset.aidfusion_paper_settings if method == "aidfusion" else {}) | settings


def _empty_row(dataset: Dataset, method: str, atlases: Sequence[str], variant: str, settings: dict[str, Any]) -> Row:
    used = dataset.in_order(atlases) if METHODS[method].takes == "scans" else ()
    return Row(method, used, variant, (), _obstacle(dataset, method, used), _version(dataset, method, settings))


def kfold(dataset: Dataset, method: str, atlases: Sequence[str], variant: str = "default", /, **settings: Any) -> Row:
    """Return a row of stratified cross-validation over the whole cohort, on the folds that every method shares.

    Parameters
    ----------
    dataset
        The cohort and its parameters.
    method
        A name from ``docs/running.md``.
    atlases
        The atlases that the method sees.
    variant
        A name for the row, which it needs if it has other settings than usual.
    **settings
        The method's settings, on top of the parameter file's.
    """
    row = _empty_row(dataset, method, atlases, variant, settings)
    if row.absent:
        return row
    experiment, settings = (
        Experiment(method, row.atlases, "kfold", variant),
        _with_papers_settings(dataset, method, settings),
    )
    fits = (Fit(experiment, fold, train, test, settings=settings) for fold, (train, test) in enumerate(dataset.folds))
    return replace(row, fits=tuple(fits))


def version_row(dataset: Dataset, version: str, atlases: Sequence[str] = ()) -> Row:
    """Return the ``kfold`` row of one variant of AIDFusion, whichever variant the parameter file names."""
    if version == _version(dataset, "aidfusion", {}):
        return kfold(dataset, "aidfusion", atlases or dataset.atlases)
    return kfold(dataset, "aidfusion", atlases or dataset.atlases, version, variant=version)


def without_global_signal(dataset: Dataset, method: str, atlases: Sequence[str]) -> Row:
    """Return a ``kfold`` row with the global signal regressed out of each scan."""
    row = kfold(dataset, method, atlases, "global_signal_regressed")
    if row.fits and not all(dataset.cohort.scans.under(name).is_series for name in row.atlases):
        return replace(row, fits=(), absent="Regressing out the global signal needs time series.")
    return row.with_fits(global_signal=True)


def reseeded(dataset: Dataset, method: str, atlases: Sequence[str], count: int) -> list[Row]:
    """Return the ``kfold`` row, then ``count`` − 1 more on the same folds. No two of their fits share a seed."""
    rows = [kfold(dataset, method, atlases)]
    for repeat in range(1, count):
        row, first = kfold(dataset, method, atlases, f"seed_{repeat + 1}"), repeat * len(dataset.folds)
        fits = (
            replace(fit, settings=fit.settings | {"random_state": dataset.seed + first + fit.fold}) for fit in row.fits
        )
        rows.append(replace(row, fits=tuple(fits)))
    return rows


@dataclass(frozen=True, eq=False)
class SiteDesign:
    """Each of the ``targets`` in turn is tested, with the other ``scans`` (positions in the cohort) as its sources.

    A site of one scan cannot be adapted to, so it is only ever a source.

    With ``folds``, the protocol is ``target_folds``: the target's other folds join the training set, with their labels.
    """

    dataset: Dataset
    scans: np.ndarray
    targets: Sequence[str]
    folds: int | None = None

    @classmethod
    def among(cls, dataset: Dataset, sites: Sequence[str], folds: int | None = None) -> "SiteDesign":
        """Return the design in which each of these sites is the target in turn, and the others are its sources."""
        return cls(dataset, np.flatnonzero(np.isin(dataset.cohort.sites, sites)), sites, folds)

    @property
    def protocol(self) -> Protocol:
        return "target_folds" if self.folds else "site_out"

    def _target_folds(self, target: np.ndarray, n_folds: int) -> list[Split]:
        """Stratified where the site allows it, and fewer where it has too few people."""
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
        if not self.folds:
            return target, [(sources, target)]
        folds = self._target_folds(target, self.folds)
        return target, [(np.union1d(sources, target[train]), target[test]) for train, test in folds]

    @cached_property
    def splits(self) -> dict[str, tuple[np.ndarray, list[Split]]]:
        """For each target: its scans, and the training and test scans of each fold."""
        return {site: self._splits(site) for site in self.targets}

    def row(self, method: str, atlases: Sequence[str], variant: str = "default", /, **settings: Any) -> Row:
        """Return a method's row under this design. The arguments are those of ``kfold``."""
        row = _empty_row(self.dataset, method, atlases, variant, settings)
        if row.absent:
            return row
        fits, settings = [], _with_papers_settings(self.dataset, method, settings)
        if METHODS[method].family == "adaptation" and "search_budget" not in self.dataset.settings_of(method):
            settings = {"search_budget": self.dataset.effort.adaptation_budget} | settings
        for site, (target, splits) in self.splits.items():
            experiment = Experiment(method, row.atlases, self.protocol, variant, site)
            seen = target if METHODS[method].adapts else target[:0]
            fits += [Fit(experiment, fold, train, test, seen, settings) for fold, (train, test) in enumerate(splits)]
        absent = "" if fits else "It needs two sites or more, and two classes among the sources."
        return replace(row, fits=tuple(fits), absent=absent)

    def paper_row(self, method: str, atlases: Sequence[str], change: str = "", /, **settings: Any) -> Row:
        """Return a row of maLRR's paper: Algorithm 1 or a rival, with no search and no balancing of the classes."""
        if METHODS[method].family != "adaptation":
            return self.row(method, atlases, change or "default", **settings)
        fixed = {"search_budget": 1, "class_weight": self.dataset.settings_of(method).get("class_weight")}
        name, solver = ("paper", {"solver": "paper"}) if method == "malrr" else ("untuned", {})
        return self.row(method, atlases, f"{name}_{change}".strip("_"), **fixed | solver | settings)
