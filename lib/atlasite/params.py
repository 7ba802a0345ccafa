"""Parameter files: read, overridden and validated before any work starts. ``docs/running.md`` lists the keys."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveInt,
    PrivateAttr,
    ValidationError,
    model_validator,
)

from atlasite.data.atlases import canonical_name
from atlasite.data.synthetic import synthetic_cohort
from atlasite.errors import InputError, suggest
from atlasite.files import BUNDLED
from atlasite.io.loading import load_cohort
from atlasite.methods.registry import METHODS, RECOMMENDED, USER_METHOD, method_named
from atlasite.methods.user_model import locate, method_digest
from atlasite.settings import parse_settings
from atlasite.yaml_text import parse_assignment, read_yaml

# Settings that a parameter file may not give to a method, each with the key or flag to use instead.
RESERVED = {
    "atlas": "atlases",
    "atlases": "atlases",
    "random_state": "seed",
    "device": "--device",
    "location": "--method",
    "model": "--method",
    "verbose": "atlasite fit",
}

AtlasNames = Annotated[list[str], AfterValidator(lambda names: list(dict.fromkeys(map(canonical_name, names))))]


def _folder_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.-]*", name):
        example = re.sub(r"[^\w.-]+", "_", name).strip("._-") or "my_study"
        raise InputError(
            f"{name!r} cannot name the output folder. Use letters, digits, _, - and ., starting with a letter or "
            f"digit, such as `name: {example}`. Without that key, the name is the file's."
        )
    return name


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                raise InputError(f"There is no parameter {key!r}. {suggest(str(key), cls.model_fields)}")
        return given


class Substitutes(_Section):
    """The lists of atlases to use where the cohort lacks an atlas of the list of the same name."""

    atlases: AtlasNames = []
    more_atlases: AtlasNames = []
    resolutions: AtlasNames = []


class Sites(_Section):
    """Which sites and atlases the studies of site adaptation use. ``docs/running.md`` explains each key."""

    large: list[str] = []
    focus: str | None = None
    leave_out: list[str] = []
    atlases: AtlasNames = []


class Study(_Section):
    """Notebook 12's choices. ``docs/your_study.md`` explains each."""

    method: str = RECOMMENDED
    settings: dict[str, Any] = {}
    permutations: NonNegativeInt | None = None  # None lets the method's cost decide
    confound_names: dict[str, str] = {}
    evaluations: dict[str, str] = {}


class Params(_Section):
    """A validated parameter file, with an attribute for each key. ``docs/running.md`` explains them."""

    format: Literal[1] = 1
    name: Annotated[str, AfterValidator(_folder_name)]
    cohort: dict[str, Any] | None = None
    optional_phenotype: bool = False  # go on without `cohort.phenotype` where that file is absent
    synthetic: dict[str, Any] | None = None
    download: Literal["abide"] | None = None
    obtain: str = ""
    paper_cohort: Literal["ABIDE", "ADNI", "PPMI", "Mātai"] | None = None
    differences: dict[Literal["AIDFusion", "maLRR"], str] = {}
    global_signal: bool = False
    positive_class: str | None = None

    atlases: Annotated[AtlasNames, Field(min_length=1)]
    more_atlases: AtlasNames = []
    resolutions: AtlasNames = []
    substitutes: Substitutes = Substitutes()
    sites: Sites = Sites()

    seed: NonNegativeInt = 0
    folds: Annotated[int, Field(ge=2)] = 10
    methods: list[str] | None = None
    max_network_folds: NonNegativeInt | None = None
    search_budget: PositiveInt = 8
    adaptation_budget: PositiveInt = 5
    synthetic_seeds: PositiveInt = 20
    network_seeds: PositiveInt = 1
    global_signal_rows: bool = False
    study: Study = Study()

    networks: dict[str, Any] = {}
    adaptation: dict[str, Any] = {}
    settings: dict[str, dict[str, Any]] = {}
    aidfusion_paper: dict[str, Any] = {}  # for the variants `paper` and `released` alone

    _method_location: str = PrivateAttr("")  # of a user's own method; never read from a file, or written to one

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.cohort is None) == (self.synthetic is None):
            raise InputError("Give either `cohort`, with its `folder`, or `synthetic`.")
        if self.cohort is not None and not isinstance(self.cohort.get("folder"), str):
            raise InputError("`cohort` needs a `folder`: the path of the scans' files.")
        for key, owner in (("atlases", "atlases"), ("labelled", "cohort.label_column")):
            if key in (self.cohort or self.synthetic or {}):
                raise InputError(f"{key!r} cannot be set for the cohort. Use `{owner}`.")
        self.cohort_arguments()
        for method in (*self.settings, *(name for name in self.methods or () if name != USER_METHOD.name)):
            if method not in METHODS:
                raise InputError(f"There is no method {method!r}. {suggest(method, METHODS)}")
        for method in METHODS:
            self.settings_of(method)
        self.settings_of("aidfusion", **self.aidfusion_paper)
        self.study_settings()
        return self

    def cohort_arguments(self) -> dict[str, Any]:
        """Return the arguments of ``load_cohort`` or, for a synthetic cohort, of ``synthetic_cohort``."""
        if self.cohort is None:
            return parse_settings(synthetic_cohort, self.synthetic or {})
        return parse_settings(load_cohort, self.cohort)

    def settings_of(self, method: str, /, **more: Any) -> dict[str, Any]:
        """Return the validated settings that this file gives a method.

        Parameters
        ----------
        method : str
            Its name. Its own settings win over those under ``networks`` or ``adaptation``.
        **more
            Further settings, which win over the file's.
        """
        shared = {"network": self.networks, "adaptation": self.adaptation}.get(METHODS[method].family, {})
        given = shared | self.settings.get(method, {}) | more
        for key in given.keys() & RESERVED.keys():
            raise InputError(f"{key!r} cannot be set for one method. Use `{RESERVED[key]}`.")
        return parse_settings(METHODS[method].estimator, given) if given else {}

    def study_settings(self) -> dict[str, Any]:
        """Return the settings of notebook 12's method: the recommended ones, unless this file gives others."""
        method = method_named(self.study.method)
        if "atlas" not in method.defaults and "atlases" not in method.defaults:
            raise InputError(f"study.method: {method.name} uses no connectivity. Choose another, such as logistic.")
        own = {"location": self._method_location} if method is USER_METHOD else {}
        return method.recommended_settings | self.settings_of(method.name, **self.study.settings) | own

    def all_atlases(self) -> list[str]:
        """Return every atlas that the file names, each once."""
        lists = [
            self.atlases,
            self.more_atlases,
            self.resolutions,
            *dict(self.substitutes).values(),
            self.sites.atlases,
        ]
        return list(dict.fromkeys(name for names in lists for name in names))


def builtin_datasets() -> list[str]:
    """Return the sorted names of the parameter files that ship with the package."""
    return sorted(path.stem for path in (BUNDLED / "params").glob("*.yaml"))


def _override(values: dict[str, Any], assignment: str) -> None:
    path, value = parse_assignment(assignment)
    *parents, key = path.split(".")
    for parent in parents:
        if not isinstance(below := values.get(parent), dict | None):
            raise InputError(f"--set {assignment}: {parent!r} has no keys below it. Set it as a whole.")
        values[parent] = dict(below or {})  # a copy, since an alias may share it with another key
        values = values[parent]
    values[key] = value


def _names_code(values: dict[str, Any]) -> bool:
    return isinstance(study := values.get("study"), dict) and ":" in str(study.get("method"))


def _take_own_method(values: dict[str, Any]) -> str:
    """Replace ``study.method: FILE.py:NAME`` by what identifies it in the ledger, and return its absolute location."""
    if not _names_code(values):
        return ""
    file, name = locate(str(values["study"]["method"]))
    settings = {"name": f"{file.stem}:{name}", "digest": method_digest(f"{file}:{name}")}
    values["study"] = values["study"] | {"method": USER_METHOD.name, "settings": settings}
    return f"{file.resolve()}:{name}"


def load_params(dataset: str, overrides: Sequence[str] = ()) -> Params:
    """Read and validate a parameter file.

    Parameters
    ----------
    dataset : str
        A built-in dataset's name, or the path of a YAML file.
    overrides : sequence of str
        Assignments such as ``settings.aidfusion.k=3``, as given to ``--set``.

    Returns
    -------
    Params
        The file's values, with the overrides applied.

    Raises
    ------
    InputError
        If the file is absent, comes from a newer release, or has an unknown key or an invalid value.
    """
    builtin = dataset in builtin_datasets()
    path = BUNDLED / "params" / f"{dataset}.yaml" if builtin else Path(dataset)
    if not path.is_file():
        remedy = "Check the path." if path.suffix else suggest(dataset, builtin_datasets())
        raise InputError(f"There is no dataset or parameter file {dataset!r}. {remedy}")
    values = read_yaml(path, dataset)
    if not isinstance(values, dict):
        raise InputError(f"{dataset} must hold `key: value` lines. `atlasite check --write-params` writes such a file.")
    if isinstance(values.get("format"), int) and values["format"] > 1:
        raise InputError(f"{dataset} has format {values['format']}, from a newer atlasite. Upgrade atlasite.")
    values.setdefault("name", path.stem)
    cohort = values.get("cohort")
    if not builtin and isinstance(cohort, dict) and (beside := path.parent / str(cohort.get("folder"))).is_dir():
        cohort["folder"] = str(beside.resolve())
    if _names_code(values):
        raise InputError(f"{dataset}: study.method names code, which a parameter file never runs. Use --method.")
    for assignment in overrides:
        _override(values, assignment)
    location = _take_own_method(values)
    try:
        params = Params.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        where = "".join(f"{part}: " for part in first["loc"])
        raise InputError(
            f"{dataset}: {where}{first['msg'].removeprefix('Value error, ').rstrip('.?')}"
            f"{'?' if first['msg'].endswith('?') else '.'}"
        ) from None
    params._method_location = location
    return params
