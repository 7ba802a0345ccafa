"""Every method, by the name that it has in parameter files, tables and saved models.

A method is described once, by ``@method(...)`` above its estimator. The descriptions in this package are read from the
source text, because importing the networks just to list them would make every command wait for torch.
"""

import ast
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from inspect import signature
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from atlasite.errors import InputError, suggest

if TYPE_CHECKING:
    from atlasite.data.cohort import Cohort

Estimator = TypeVar("Estimator", bound=type)
# Like a method's revision, for what `class_weight="balanced"` does in all of them.
BALANCING_REVISION = 2
# What notebook 12 validates and `atlasite fit` fits, unless they are given a method.
RECOMMENDED = "logistic"


@dataclass(frozen=True)
class Method:
    name: str
    title: str
    path: str  # module:class
    cost: float = 1  # roughly: seconds on one core for 1,000 training scans under 100 regions; a network's per epoch
    # "network": takes a parameter file's `networks` settings. "adaptation": takes its `adaptation` settings.
    family: Literal["network", "adaptation", "other"] = "other"
    revision: int = 1  # raise it when the method's numbers change, a default included: that retires its ledger records
    stable: bool = True  # False if it magnifies rounding errors, so that another machine gives other scores
    takes: Literal["scans", "confounds", "labels"] = "scans"  # only with "scans" does it read an atlas
    savable: bool = False  # whether `atlasite fit` offers it; its class is then a `Savable`

    @property
    def module(self) -> str:
        return self.path.partition(":")[0]

    @property
    def estimator(self) -> Any:
        return resolve_name(self.path)

    @property
    def defaults(self) -> dict[str, Any]:
        return _defaults(self.estimator)

    @property
    def recommended_settings(self) -> dict[str, Any]:
        """For a user's own study: balanced classes and, for a linear model, tangent connectivity."""
        usual = {"class_weight": "balanced"} | ({"measure": "tangent"} if self.family == "other" else {})
        return {name: value for name, value in usual.items() if name in self.defaults}

    @property
    def adapts(self) -> bool:
        """Whether it is fitted for a target site, whose unlabelled scans it sees."""
        return adapts(self.estimator)

    def inputs(self, cohort: "Cohort") -> Any:
        """What its ``fit`` and ``predict`` take of a cohort. It holds no label."""
        if self.takes == "confounds":
            return cohort.confounds.assign(id=cohort.ids, person=cohort.persons, site=cohort.sites)
        return cohort.scans


@cache
def _defaults(estimator: Any) -> dict[str, Any]:
    return {name: parameter.default for name, parameter in signature(estimator).parameters.items()}


def adapts(estimator: Any) -> bool:
    return hasattr(estimator, "fit") and "target_scans" in signature(estimator.fit).parameters


def path_of(estimator: type) -> str:
    return f"{estimator.__module__}:{estimator.__qualname__}"


def method(name: str, title: str, **description: Any) -> Callable[[Estimator], Estimator]:
    """Describe the estimator below, with literal values for any other fields of ``Method``."""

    def register(estimator: Estimator) -> Estimator:
        _add(Method(name, title, path_of(estimator), **description))
        return estimator

    return register


def _add(new: Method) -> None:
    if (taken := METHODS.setdefault(new.name, new)).path != new.path:
        raise InputError(f"{taken.path} and {new.path} are both named {new.name!r}. Rename one.")


def described_in(folder: Path, package: str) -> Iterator[Method]:
    """The methods in a package's files, none of which is imported."""
    for file in sorted(folder.rglob("*.py")):
        source, module = file.read_bytes(), ".".join([package, *file.relative_to(folder).with_suffix("").parts])
        for node in ast.parse(source).body if b"\n@method(" in source else ():
            for call in getattr(node, "decorator_list", ()):
                if ast.unparse(call).startswith("method("):
                    name, title = map(ast.literal_eval, call.args)
                    fields = {keyword.arg: ast.literal_eval(keyword.value) for keyword in call.keywords}
                    yield Method(name, title, f"{module}:{node.name}", **fields)  # type: ignore[attr-defined]


class _Methods(dict[str, Method]):
    """The package's methods. A user's own is not listed among them, but can be looked up by its name."""

    def __missing__(self, name: str) -> Method:
        return {USER_METHOD.name: USER_METHOD}[name]


def method_named(name: str) -> Method:
    if name not in (*METHODS, USER_METHOD.name):
        raise InputError(f"There is no method {name!r}. {suggest(name, METHODS)}")
    return METHODS[name]


def savable() -> list[str]:
    return [name for name, one in METHODS.items() if one.savable]


METHODS = _Methods({one.name: one for one in described_in(Path(__file__).parent, "atlasite.methods")})
# Stands for the model of `atlasite run --method FILE.py:NAME`.
USER_METHOD = Method("your_method", "Your method", "atlasite.methods.user_model:UserModel")
# Runs a method on the two-dimensional domains of maLRR's supplement, and not on a cohort.
TOY = Method("toy", "Synthetic domains", "atlasite.methods.baselines.toy:ToyAdaptation", revision=3)
