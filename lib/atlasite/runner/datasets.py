"""A cohort, with the folds, atlases, sites and settings that the studies use."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from atlasite.data.cohort import Cohort
from atlasite.data.splits import Split, stratified_folds
from atlasite.errors import InputError, check_sites
from atlasite.evaluation.metrics import check_positive_class, positive_class
from atlasite.params import Params, Study

LARGE_SITES = 5

Role = Literal["atlases", "more_atlases", "resolutions"]


@dataclass(frozen=True)
class CohortDigests:
    """Digests that stand for a cohort in the ledger."""

    digest: str  # of the roster and the exact signals
    roster: str  # of the ids, persons, sites and labels
    confounds: str
    signals: dict[str, str]  # by atlas; shared by copies that differ by rounding, once the ledger has recognised them

    @classmethod
    def of(cls, cohort: Cohort) -> "CohortDigests":
        """Return the digests of a cohort's exact contents."""
        roster = [column.tolist() for column in (cohort.ids, cohort.persons, cohort.sites, cohort.labels)]
        exact = {name: signals.digest for name, signals in cohort.scans.signals.items()}
        names = {name: digest_of([roster[0], name, digest])[:16] for name, digest in exact.items()}
        confounds = cohort.confounds.to_csv(float_format="%.6g", lineterminator="\n")
        return cls(digest_of([roster, exact]), digest_of(roster), digest_of(confounds), names)


@dataclass(frozen=True)
class Effort:
    """How many candidates, seeds and further rows the studies plan. ``docs/running.md`` explains each."""

    search_budget: int
    adaptation_budget: int
    synthetic_seeds: int
    network_seeds: int
    global_signal_rows: bool


@dataclass(frozen=True, eq=False)
class Dataset:
    """A cohort with the choices of its parameter file. A study asks it for each value, and never reads ``params``.

    Attributes
    ----------
    params : Params
        The parameter file.
    cohort : Cohort
        The scans and their labels.
    file : Path or None
        The prepared cohort. None if only the ledger knows the cohort, without its signals.
    data_dir : Path
        The folder of the data.
    known : CohortDigests, optional
        The cohort's digests as the ledger has them.
    """

    params: Params
    cohort: Cohort
    file: Path | None
    data_dir: Path
    known: CohortDigests | None = None

    def __post_init__(self) -> None:
        sites = self.params.sites
        if len(self.classes) < 2:
            raise InputError(f"Every scan has the label {str(self.classes[0])!r}. Check `cohort.label_column`.")
        check_positive_class(self.classes, self.params.positive_class)
        # A published cohort may be here in part; in a user's own file an unknown site is a slip.
        if not self.paper_cohort:
            check_sites(filter(None, (*sites.large, *sites.leave_out, sites.focus)), self.cohort.sites)

    @classmethod
    def in_memory(cls, cohort: Cohort, positive: str | None) -> "Dataset":
        """Return a cohort that has no parameter file and no prepared file, with every parameter at its default."""
        atlases = list(cohort.scans.atlases)
        return cls(
            Params(name="cohort", cohort={"folder": ""}, atlases=atlases, positive_class=positive), cohort, None, Path()
        )

    @property
    def name(self) -> str:
        return self.params.name

    @property
    def paper_cohort(self) -> str | None:
        return self.params.paper_cohort

    @property
    def seed(self) -> int:
        return self.params.seed

    @property
    def global_signal_regressed(self) -> bool:
        return self.params.global_signal

    @property
    def effort(self) -> Effort:
        return Effort(**{field.name: getattr(self.params, field.name) for field in fields(Effort)})

    @property
    def study(self) -> Study:
        """Notebook 12's choices, with the settings that its method gets by default."""
        return self.params.study.model_copy(update={"settings": self.params.study_settings()})

    def settings_of(self, method: str) -> dict[str, Any]:
        """Return the settings that the parameter file gives a method."""
        return self.params.settings_of(method)

    @property
    def aidfusion_paper_settings(self) -> dict[str, Any]:
        """Table 9's values for this cohort, which belong to the variants ``paper`` and ``released``."""
        given = self.params.aidfusion_paper
        return {name: value for name, value in self.params.settings_of("aidfusion", **given).items() if name in given}

    @cached_property
    def classes(self) -> list[str]:
        return np.unique(self.cohort.labels).tolist()

    @property
    def positive(self) -> str | None:
        return positive_class(self.classes, self.params.positive_class)

    @cached_property
    def folds(self) -> list[Split]:
        return stratified_folds(self.cohort.scans, self.cohort.labels, self.params.folds, self.seed)

    def missing(self, atlases: Sequence[str]) -> list[str]:
        """Return those of the atlases under which the cohort has no signals."""
        return [name for name in atlases if name not in self.cohort.scans.atlases]

    @property
    def named_atlases(self) -> list[str]:
        """Every atlas that the parameter file names, in its order, whether or not the cohort has it."""
        return self.params.all_atlases()

    def asked(self, role: Role) -> list[str]:
        """Return the atlases that the parameter file names for a role, whether or not substitutes replace them."""
        return getattr(self.params, role)

    def _or_substitutes(self, role: Role) -> list[str]:
        own, substitutes = self.asked(role), getattr(self.params.substitutes, role)
        return substitutes if self.missing(own) and substitutes and not self.missing(substitutes) else own

    @property
    def atlases(self) -> list[str]:
        return self._or_substitutes("atlases")

    @property
    def more_atlases(self) -> list[str]:
        return self._or_substitutes("more_atlases") or self.atlases

    @property
    def resolutions(self) -> list[str]:
        return list(dict.fromkeys(self.asked("resolutions") + self._or_substitutes("resolutions")))

    @property
    def site_atlases(self) -> list[str]:
        return self.params.sites.atlases or self.atlases[:1]

    @cached_property
    def sites(self) -> list[str]:
        """The sites of the multi-site tables, the largest first."""
        sizes = pd.Series(self.cohort.sites).value_counts().sort_index().sort_values(ascending=False, kind="stable")
        return [site for site in sizes.index if site not in self.params.sites.leave_out]

    @property
    def large_sites(self) -> list[str]:
        return [site for site in self.params.sites.large if site in self.sites] or self.sites[:LARGE_SITES]

    @property
    def focus_site(self) -> str:
        return self.params.sites.focus if self.params.sites.focus in self.large_sites else self.large_sites[0]

    @property
    def has_signals(self) -> bool:
        return self.file is not None

    @cached_property
    def identity(self) -> CohortDigests:
        return self.known or CohortDigests.of(self.cohort)

    @property
    def digest(self) -> str:
        return self.identity.digest


def digest_of(value: object) -> str:
    """Return the SHA-256 of a value's JSON, in hexadecimal."""
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()
