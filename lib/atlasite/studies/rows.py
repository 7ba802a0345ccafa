"""``Row``, one line of a table with the fits behind it, and ``kfold``, which makes one by cross-validation."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from atlasite.data.atlases import canonical_name
from atlasite.errors import InputError, suggest
from atlasite.evaluation.predictions import MeanOfSeeds, Predictions
from atlasite.methods.code_digest import model_digest
from atlasite.methods.registry import METHODS, USER_METHOD, Method, adapts, method_named
from atlasite.methods.user_model import estimators_in, taking_scans
from atlasite.report.tables import written_out
from atlasite.runner.datasets import Dataset
from atlasite.runner.fits import Experiment, Fit
from atlasite.runner.results import Finished, Results
from atlasite.settings import parse_settings

# The setting that chooses between a paper's method and our version of it, and how tables name each version.
VERSION_SETTINGS = {"aidfusion": "variant", "malrr": "solver"}
VERSION_TITLES = {
    "aidfusion": {"regional": "our variant", "paper": "paper", "released": "authors' code"},
    "malrr": {"convex": "our solver", "paper": "Algorithm 1"},
}
PUBLISHED_VERSIONS = ("paper", "released")
# The papers' own baselines, which do not balance the classes.
UNBALANCED = ("logistic", "svm")

Atlases = str | Sequence[str]


class DeclarationError(InputError):
    """A mistake in a notebook's experiment, as opposed to an experiment that does not suit the cohort."""


@dataclass(frozen=True, eq=False)
class Row:
    """One line of a table, and the fits behind it.

    Attributes
    ----------
    method, atlases
        As in ``results.csv``.
    name
        What sets it apart from the method's usual row, such as ``no_message_passing``. Empty for the usual row.
    fits
        One for each fold or target site.
    absent
        Why it has no fits, and the remedy.
    version
        Of AIDFusion or maLRR, as in ``VERSION_TITLES``.
    changes
        The settings that the notebook gave it, besides the version. Claims find their rows by these, not by names.
    case
        Ends its ``variant``, where rows of one name are tried on several kinds of data.
    called
        Its whole name, where a user has given one to a model of their own.
    seeds
        The same row under further seeds. Its score is the mean over all that have run.
    sources, combine
        A row with no fits of its own: each of its folds is ``combine`` of that fold of these rows.
    """

    method: str
    atlases: tuple[str, ...] = ()
    name: str = ""
    fits: tuple[Fit, ...] = field(default=(), repr=False)
    absent: str = ""
    version: str = ""
    changes: Mapping[str, Any] = field(default_factory=dict)
    case: str = ""
    called: str = ""
    dataset: Dataset | None = field(default=None, repr=False)
    seeds: tuple["Row", ...] = field(default=(), repr=False)
    sources: tuple["Row", ...] = field(default=(), repr=False)
    combine: Callable[[list[Finished]], Finished] | None = field(default=None, repr=False)

    @property
    def variant(self) -> str:
        """Its ``variant`` in ``results.csv``, which starts with the version if that is the paper's or its authors'."""
        version = self.version if self.version in PUBLISHED_VERSIONS else ""
        return "_".join(filter(None, [version, self.name.replace(" ", "_"), self.case])) or "default"

    @property
    def is_ours(self) -> bool:
        """Whether it has our changes to a paper's method, and so cannot decide that paper's claims."""
        return self.changes.get("readout") == "regional" or self.version in ("regional", "convex")

    @property
    def experiments(self) -> list[Experiment]:
        return list(dict.fromkeys(fit.experiment for fit in self.fits))

    @property
    def planned(self) -> list[Fit]:
        """The fits that the ledger must hold for this row."""
        return fits_of(self.sources) if self.sources else [*self.fits, *fits_of(self.seeds)]

    @property
    def adapts(self) -> bool:
        """Whether the method sees the test site's unlabelled scans."""
        settings = self.fits[0].settings if self.fits else {}
        parts = estimators_in(settings["model"]) if "model" in settings else []
        own = any(adapts(part) or getattr(part, "centre_sites", False) for part in parts)
        return own or METHODS[self.method].adapts or bool(settings.get("centre_sites"))

    @property
    def words(self) -> str:
        """Its name as it is written in a table, such as ``lambda entropy = 0.00001``."""
        return re.sub(" ?= ?", " = ", written_out(self.name).replace("_", " "))

    @property
    def label(self) -> str:
        """Its name in a sentence, which says whose version of a paper's method it is."""
        if self.called or (self.method == USER_METHOD.name and self.name):
            return self.called or self.name
        label = METHODS[self.method].title
        if whose := VERSION_TITLES.get(self.method, {}).get(self.version):
            changed = self.is_ours and self.version in PUBLISHED_VERSIONS
            label += f" ({whose}, changed by us)" if changed else f" ({whose})"
        return f"{label}, {self.words}" if self.name else label

    @property
    def title(self) -> str:
        """Its name in a table, where † marks a method that adapts."""
        return f"{self.label} †" if self.adapts else self.label

    def scored(self, results: Results) -> Predictions | None:
        """Return its predictions, or None if no fit has run. With ``seeds``, scores are the finished seeds' mean."""
        first, *others = (results.scored(*row.experiments) for row in (self, *self.seeds))
        finished = [one for one in others if one and one.complete]
        return MeanOfSeeds.of([first, *finished]) if first and first.complete and finished else first

    def setting(self, name: str) -> Any:
        """Return the value that its fits use, whether the row, the parameter file or the method's default gives it."""
        assert self.dataset is not None
        given = self.dataset.settings_of(self.method) | self._fit_settings()
        model = METHODS[self.method].estimator(**given)
        values = model.get_params()
        if self.method == "aidfusion":
            values |= {
                "lambda_subject": model.recipe.lambda_subject,
                "init_lr": model.first_rate,
                "max_epochs": model.most_epochs,
            }
        if name not in values:
            raise DeclarationError(f"{self.label} has no setting {name!r}. {suggest(name, values)}")
        return values[name]

    def _fit_settings(self) -> dict[str, Any]:
        """Return what its fits set on top of the parameter file. A published method keeps its paper's settings."""
        assert self.dataset is not None
        own = {VERSION_SETTINGS[self.method]: self.version} if self.version else {}
        own |= {name: value for name, value in self.changes.items() if name in METHODS[self.method].defaults}
        if self.method not in UNBALANCED and self.version not in PUBLISHED_VERSIONS:
            return own
        papers = {"class_weight": self.dataset.settings_of(self.method).get("class_weight")}
        return papers | (self.dataset.aidfusion_paper_settings if self.method == "aidfusion" else {}) | own

    def but(self, name: str = "", /, **settings: Any) -> Self:
        """Return the row on the same scans with these settings changed. Without a ``name``, the settings name it."""
        version, changes = _checked(self.method, settings)
        name = name or ", ".join(filter(None, [self.name, _name_of(changes)]))
        row = replace(self, version=version or self.version, changes={**self.changes, **changes}, seeds=())
        old, new = self._fit_settings(), row._fit_settings()
        fits = [
            replace(fit, settings={key: value for key, value in fit.settings.items() if key not in old} | new)
            for fit in self.fits
        ]
        return replace(row, fits=tuple(fits)).named(name)

    def named(self, name: str) -> Self:
        """Return the row under another name. Its fits are the same."""
        row = replace(self, name=name)
        fits = (replace(fit, experiment=replace(fit.experiment, variant=row.variant)) for fit in self.fits)
        return replace(row, fits=tuple(fits))

    def over_seeds(self, count: int) -> Self:
        """Return the row with ``count`` seeds on the same folds, scored by their mean. No two fits share a seed."""
        assert self.dataset is not None
        seeds = []
        for repeat in range(1, count):
            row, first = self.named(f"{self.name} seed {repeat + 1}".strip()), repeat * len(self.fits)
            fits = [
                replace(fit, settings=fit.settings | {"random_state": self.dataset.seed + first + at}, keeps=())
                for at, fit in enumerate(row.fits)
            ]
            seeds.append(replace(row, fits=tuple(fits), seeds=()))
        return replace(self, seeds=tuple(seeds))

    def without_global_signal(self) -> Self:
        """Return the row with the global signal regressed out of each scan."""
        row = replace(self, changes={**self.changes, "global_signal": True}, seeds=()).named("global_signal_regressed")
        if (
            self.dataset
            and self.fits
            and not all(self.dataset.cohort.scans.under(one).is_series for one in row.atlases)
        ):
            return replace(row, fits=(), absent="Regressing out the global signal needs time series.")
        return row.with_fits(global_signal=True)

    def with_fits(self, **changes: Any) -> Self:
        """Return the row with these fields changed in each of its fits."""
        return replace(self, fits=tuple(replace(fit, **changes) for fit in self.fits))

    def keeping(self, *names: str) -> Self:
        """Return the row with records that also keep the large arrays whose names start so, for a figure."""
        return replace(self, fits=tuple(replace(fit, keeps=(*fit.keeps, *names)) for fit in self.fits))

    def at(self, *sites: str) -> Self:
        """Return the row with only the fits that are tested on these sites."""
        fits = tuple(fit for fit in self.fits if fit.experiment.target_site in sites)
        seeds, sources = (tuple(row.at(*sites) for row in rows) for rows in (self.seeds, self.sources))
        return replace(self, fits=fits, seeds=seeds, sources=sources)


def fits_of(*groups: Iterable[Row]) -> list[Fit]:
    """Return all the fits that these lists of rows need."""
    return [fit for rows in groups for row in rows for fit in row.planned]


def lacking(atlases: Sequence[str]) -> str:
    """Return the reason why a row on these missing atlases cannot run, with the remedy."""
    return f"The cohort has no series under {', '.join(atlases)}; `atlasite extract` makes them (docs/datasets.md)."


def _name_of(changes: Mapping[str, Any]) -> str:
    return ", ".join(
        f"{name}={value:g}" if type(value) is float else f"{name}={value}" for name, value in changes.items()
    )


def checked_settings(method: Method, settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return a row's settings in the types that its method declares. A mistake is refused, with the nearest name."""
    for name in settings.keys() & {"atlas", "atlases", "device"}:
        raise DeclarationError(f"{name!r} is not a setting of a row. Give the atlases after the method, and --device.")
    try:
        return parse_settings(method.estimator, settings)
    except InputError as error:
        raise DeclarationError(str(error)) from None


def _checked(method: str, settings: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
    """Return the version that the settings ask for, if any, and the other settings."""
    try:
        known = method_named(method)
    except InputError as error:
        raise DeclarationError(str(error)) from None
    changes = checked_settings(known, settings)
    return changes.pop(VERSION_SETTINGS.get(method, ""), ""), changes


def _obstacle(dataset: Dataset, method: str, atlases: Sequence[str]) -> str:
    if missing := dataset.missing(atlases):
        return lacking(missing)
    if not hasattr(estimator := METHODS[method].estimator, "obstacle"):
        return ""
    return estimator(**dataset.settings_of(method)).obstacle([*map(dataset.cohort.scans.atlas, atlases)])


def _atlases(dataset: Dataset, method: str, atlases: Atlases) -> tuple[str, ...]:
    names = [canonical_name(name) for name in ([atlases] if isinstance(atlases, str) else atlases)]
    if METHODS[method].takes != "scans":
        return ()
    for name in set(names) - set(known := dataset.named_atlases):
        raise DeclarationError(
            f"The parameter file names no atlas {name!r}. {suggest(name, known)} "
            "To use another, add it to `resolutions`."
        )
    alone = METHODS[method].family == "network" and "atlas" in METHODS[method].defaults
    if not names or (alone and len(names) > 1):
        takes = "one atlas" if alone else "one atlas or more"
        raise DeclarationError(f"{METHODS[method].title} takes {takes}, but the row has {len(names)}.")
    return tuple(name for name in known if name in names)


def start_row(
    dataset: Dataset, method: Any, atlases: Atlases, name: str, settings: Mapping[str, Any]
) -> tuple[Row, dict[str, Any]]:
    """Return a checked row that has no fits yet, and its fits' settings. The arguments are those of ``kfold``."""
    if not isinstance(method, str):
        name = name or type(method).__name__
        if settings:
            raise DeclarationError(f"Give the settings of {name} to the estimator itself.")
        try:
            model = taking_scans(name, method, assume_arrays=True)
        except InputError as error:
            raise DeclarationError(str(error)) from None
        method, settings = USER_METHOD.name, {"model": model, "digest": model_digest(model)}
    version, changes = _checked(method, settings)
    if method in VERSION_SETTINGS and not version:
        version = (METHODS[method].defaults | dataset.settings_of(method))[VERSION_SETTINGS[method]]
    used = _atlases(dataset, method, atlases)
    row = Row(
        method, used, name or _name_of(changes), (), _obstacle(dataset, method, used), version, changes, dataset=dataset
    )
    return row, row._fit_settings()


def kfold(dataset: Dataset, method: Any, atlases: Atlases = (), name: str = "", /, **settings: Any) -> Row:
    """Return a row of stratified cross-validation over the whole cohort, on the folds that every method shares.

    Parameters
    ----------
    dataset
        The cohort and its parameters.
    method
        A name from ``docs/running.md``, or any unfitted scikit-learn classifier. That is given the edges of the
        atlases' correlation matrices, unless it starts with a step of ours, such as ``atlasite.Edges``.
    atlases
        The atlases that the method sees.
    name
        What sets the row apart from the method's usual one. By default, its settings.
    **settings
        The method's settings, on top of the parameter file's.
    """
    row, settings = start_row(dataset, method, atlases, name, settings)
    if row.absent:
        return row
    experiment = Experiment(row.method, row.atlases, "kfold", row.variant)
    fits = (Fit(experiment, fold, train, test, settings=settings) for fold, (train, test) in enumerate(dataset.folds))
    return replace(row, fits=tuple(fits))
