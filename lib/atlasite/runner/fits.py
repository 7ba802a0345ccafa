"""What a study asks for (``Fit``), and what a worker is sent to compute it (``Job``)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from atlasite.evaluation.analyses import Analysis
from atlasite.methods.registry import BALANCING_REVISION, METHODS, TOY, Method
from atlasite.params import RESERVED
from atlasite.runner.datasets import Dataset, digest_of

Protocol = Literal["kfold", "site_out", "target_folds"]
# Stands where an experiment on maLRR's two-dimensional domains would name its atlases.
TOY_DATA = ("synthetic2d",)

# The bytes that a fit takes. docs/development.md has the measurements.
PROCESS = 0.5e9  # a worker with its libraries
PER_ENTRY = 12  # of each scan's connectivity matrices, copies included
PER_HIDDEN_UNIT = 128  # of each region in a network's batch: its activations in every layer, and their gradients
# What CUDA itself takes, on the GPU and on the machine. These two are allowances, not measurements.
CUDA_ON_GPU, CUDA_ON_HOST = 0.7e9, 1.5e9


@dataclass(frozen=True)
class Experiment:
    """What the folds of one row of a table have in common."""

    method: str
    atlases: tuple[str, ...] = ()
    protocol: Protocol = "kfold"
    variant: str = "default"
    target_site: str = ""


def _no_rows() -> np.ndarray:
    return np.empty(0, int)


@dataclass(frozen=True, eq=False)
class Fit:
    """One model, trained and tested. Scans are given by their positions in the cohort."""

    experiment: Experiment
    fold: int
    train: np.ndarray = field(default_factory=_no_rows)
    test: np.ndarray = field(default_factory=_no_rows)
    target: np.ndarray = field(default_factory=_no_rows)  # the target site's scans, for a method that adapts to them
    settings: dict[str, Any] = field(default_factory=dict)  # on top of the parameter file's
    reported: bool = True  # False for a candidate of a search: its test score is shown only if validation picks it
    keeps: tuple[str, ...] = ()  # the bulky diagnostics that a figure needs, by the start of their names
    analysis: Analysis | None = None  # takes the place of plain fitting and scoring
    round: int = 0  # it waits for the fits of earlier rounds, whose results may make it needless
    global_signal: bool = False  # whether to regress it out of each scan first

    def __str__(self) -> str:
        one = self.experiment
        parts = (one.method, one.variant, "+".join(one.atlases), one.protocol, one.target_site, f"fold {self.fold}")
        return " ".join(part for part in parts if part not in ("", "default"))


@dataclass(frozen=True, eq=False)
class Job:
    """All that a worker needs. It has the training labels and no others; an analysis reads the cohort's."""

    key: str  # covers everything that the outcome depends on
    title: str
    row: Experiment  # with no target site: the line of a table that it belongs to
    method: Method
    settings: dict[str, Any]
    seed: int
    cohort_file: Path | None
    data: dict[str, str]  # digest of each atlas's signals, which the worker's must match
    train: np.ndarray
    labels: np.ndarray
    test: np.ndarray
    target: np.ndarray
    keeps: tuple[str, ...]
    siblings: str  # jobs that share this can reuse each other's work, so one worker runs them in a row
    work: float  # the estimated seconds, before calibration
    memory: float  # the estimated bytes that fitting adds
    analysis: Analysis | None = None
    global_signal: bool = False
    round: int = 0

    @property
    def uses_device(self) -> bool:
        """Whether its method can run on a GPU."""
        return "device" in self.settings

    @property
    def changes(self) -> dict[str, Any]:
        """The settings that differ from the method's defaults."""
        return _changes(self.method, self.settings)

    @property
    def described(self) -> dict[str, Any]:
        """The title, method, settings and seed, which its record keeps for a human reader."""
        method = {"method": self.method.name, "revision": self.method.revision}
        return {"title": self.title, **method, "settings": self.changes, "seed": self.seed}

    def memory_needed(self, device: str) -> dict[str, float]:
        """Return the bytes that it takes of the machine, under ``cpu``, and of ``device`` if that is a GPU."""
        host = PROCESS + (self.cohort_file.stat().st_size if self.cohort_file else 0)
        if device == "cpu":
            return {"cpu": host + self.memory}
        # A GPU's inputs are first made on the machine.
        return {"cpu": host + CUDA_ON_HOST + self.memory / 2, device: CUDA_ON_GPU + self.memory}


def as_floats(settings: dict[str, Any]) -> dict[str, Any]:
    return {key: float(value) if type(value) is int else value for key, value in settings.items()}


def _changes(method: Method, settings: dict[str, Any]) -> dict[str, Any]:
    """The settings that differ from the defaults: neither spelling one out nor adding one makes a new fit.

    Balanced classes always count as a change, so that no record without them passes for a fit with them.
    """
    given, defaults = as_floats(settings), as_floats(method.defaults) | {"class_weight": None}
    return {key: given[key] for key in given.keys() - RESERVED if digest_of(given[key]) != digest_of(defaults[key])}


def scans_of(dataset: Dataset, *parts: np.ndarray) -> list[str]:
    cohort = dataset.cohort
    return ["\0".join(column[rows].tolist()) for rows in parts for column in (cohort.ids, cohort.persons, cohort.sites)]


def _settings(dataset: Dataset, fit: Fit, method: Method, seed: int) -> dict[str, Any]:
    """Every setting, defaults included."""
    atlases = list(fit.experiment.atlases)
    decided = {"atlases": atlases, "atlas": atlases[0] if len(atlases) == 1 else atlases, "random_state": seed}
    from_file = {} if method is TOY else dataset.settings_of(fit.experiment.method)
    return method.defaults | {key: decided[key] for key in decided.keys() & method.defaults} | from_file | fit.settings


def _work(dataset: Dataset, fit: Fit, method: Method, settings: dict[str, Any]) -> float:
    if method is TOY:
        return method.cost
    regions = sum(len(dataset.cohort.scans.atlas(name)) for name in fit.experiment.atlases) or 100
    repeats = 3 * settings.get("search_budget", 1) - 2
    if settings.get("search") == "grid":
        repeats = len(method.estimator(**settings).grid())
    if method.family == "network":
        # An epoch of the regional variant's narrower network costs half as much.
        usual = 10 if settings.get("variant") == "regional" else 3 * settings["patience"]
        repeats = min(settings["max_epochs"] or usual, usual)
    elif method.family == "adaptation" and not len(fit.target):
        repeats += 2 * len(set(dataset.cohort.sites[fit.test]))
    if fit.analysis:
        repeats *= fit.analysis.cost(method, settings)
    return method.cost * repeats * len(fit.train) / 1000 * regions / 100


def working_memory(regions: Sequence[int], scans: int, settings: Mapping[str, Any]) -> float:
    """Return the estimated bytes that fitting adds to a worker's memory.

    Parameters
    ----------
    regions : sequence of int
        The size of each atlas.
    scans : int
        How many scans the fit learns from.
    settings : mapping
        All of the method's settings.
    """
    hidden_units = 0.0
    if "batch_fraction" in settings:  # a network; where its variant decides, count the paper's batch and width
        batch = settings.get("batch_size") or scans * (settings["batch_fraction"] or 0.1)
        hidden_units = batch * sum(regions) * (settings["width"] or 100)
    return PER_ENTRY * scans * sum(size**2 for size in regions) + PER_HIDDEN_UNIT * hidden_units


def make_job(dataset: Dataset, fit: Fit) -> Job:
    """Return all that a worker needs to compute a fit, with the key of its record in the ledger.

    Parameters
    ----------
    dataset : Dataset
        Gives the scans, the seed and the parameter file's settings.
    fit : Fit
        What a study asks for.
    """
    cohort, identity = dataset.cohort, dataset.identity
    method = TOY if fit.experiment.atlases == TOY_DATA else METHODS[fit.experiment.method]
    atlases = () if method is TOY else fit.experiment.atlases
    # One adaptation serves all of a target's folds.
    seed = fit.settings.get("random_state", dataset.seed + (0 if method.family == "adaptation" else fit.fold))
    settings, labels = _settings(dataset, fit, method, seed), cohort.labels[fit.train]

    code = {one.name: one.revision for one in (method, METHODS[fit.experiment.method])}
    code |= {"balancing": BALANCING_REVISION} if settings.get("class_weight") else {}
    if hasattr(method.estimator, "part_revisions"):
        code |= method.estimator(**settings).part_revisions
    data = [identity.confounds] if method.takes == "confounds" else [identity.signals[name] for name in atlases]
    data += ["without the global signal"] if fit.global_signal else []
    if fit.analysis:
        data += [repr(fit.analysis), str(fit.analysis.revision), identity.roster]
        data += [identity.confounds] if fit.analysis.reads_confounds else []
    scans, changes = scans_of(dataset, fit.train, fit.test, fit.target), _changes(method, settings)
    key = digest_of([code, changes, seed, data, scans, labels.tolist()])[:32]

    siblings = digest_of([code, changes, scans]) if fit.analysis else key
    if method.family == "adaptation" and len(fit.target):
        involved = np.union1d(fit.train, fit.target).tolist()
        siblings = digest_of([code, changes | {"classifier": None}, data, involved, fit.target.tolist()])
    regions = [len(cohort.scans.atlas(name)) for name in atlases]
    return Job(
        key=key,
        title=f"{dataset.name}: {fit}",
        row=replace(fit.experiment, target_site=""),
        method=method,
        settings=settings,
        seed=seed,
        cohort_file=dataset.file and dataset.file.resolve(),
        data={name: cohort.scans.under(name).digest for name in atlases},
        train=fit.train,
        labels=labels,
        test=fit.test,
        target=fit.target,
        keeps=fit.keeps,
        siblings=siblings,
        work=_work(dataset, fit, method, settings),
        memory=working_memory(regions, len(fit.train) + len(fit.target), settings),
        analysis=fit.analysis,
        global_signal=fit.global_signal,
        round=fit.round,
    )
