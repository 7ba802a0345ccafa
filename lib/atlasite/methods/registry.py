"""Every method, by the name that it has in parameter files, tables and saved models.

The table at the end names each estimator without importing it, so that a command need not wait for torch.
"""

from dataclasses import dataclass
from functools import cache, partial
from inspect import signature
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Literal

from atlasite.errors import InputError, suggest

if TYPE_CHECKING:
    from atlasite.data.cohort import Cohort

# Like a method's revision, for what `class_weight="balanced"` does in all of them.
BALANCING_REVISION = 2
# What notebook 12 validates and `atlasite fit` fits, unless they are given a method.
RECOMMENDED = "logistic"


@dataclass(frozen=True)
class Method:
    """What the runner and the commands know of a method without importing it."""

    name: str
    title: str
    location: str  # module:class, within this package
    cost: float = 1  # roughly: seconds on one core for 1,000 training scans under 100 regions; a network's per epoch
    # "network": takes a parameter file's `networks` settings. "adaptation": takes its `adaptation` settings.
    family: Literal["network", "adaptation", "other"] = "other"
    revision: int = 1  # raise it when the method's numbers change, a default included: that retires its ledger records
    stable: bool = True  # False if it magnifies rounding errors, so that another machine gives other scores
    takes: Literal["scans", "confounds", "labels"] = "scans"  # only with "scans" does it read an atlas
    savable: bool = False  # whether `atlasite fit` offers it; its class is then a `Savable`

    @property
    def path(self) -> str:
        return f"{__package__}.{self.location}"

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
        """The settings for a user's own study: balanced classes and, for a linear model, tangent connectivity."""
        usual = {"class_weight": "balanced"} | ({"measure": "tangent"} if self.family == "other" else {})
        return {name: value for name, value in usual.items() if name in self.defaults}

    @property
    def adapts(self) -> bool:
        """Whether it is fitted for a target site, whose unlabelled scans it sees."""
        return adapts(self.estimator)

    def inputs(self, cohort: "Cohort") -> Any:
        """Return what its ``fit`` and ``predict`` take of a cohort: the scans or the confounds, and never a label."""
        if self.takes == "confounds":
            return cohort.confounds.assign(id=cohort.ids, person=cohort.persons, site=cohort.sites)
        return cohort.scans


@cache
def _defaults(estimator: Any) -> dict[str, Any]:
    return {name: parameter.default for name, parameter in signature(estimator).parameters.items()}


def adapts(estimator: Any) -> bool:
    """Return whether an estimator's ``fit`` takes the unlabelled scans of a target site."""
    return hasattr(estimator, "fit") and "target_scans" in signature(estimator.fit).parameters


def path_of(estimator: type) -> str:
    """Return a class's location, as ``module:class``."""
    return f"{estimator.__module__}:{estimator.__qualname__}"


class _Methods(dict[str, Method]):
    """The package's methods. A user's own is not listed among them, but can be looked up by its name."""

    def __missing__(self, name: str) -> Method:
        return {USER_METHOD.name: USER_METHOD}[name]


def method_named(name: str) -> Method:
    """Return the method of this name, or raise an ``InputError`` that suggests the nearest."""
    if name not in (*METHODS, USER_METHOD.name):
        raise InputError(f"There is no method {name!r}. {suggest(name, METHODS)}")
    return METHODS[name]


def savable() -> list[str]:
    """Return the names of the methods that ``atlasite fit`` offers."""
    return [name for name, one in METHODS.items() if one.savable]


_network = partial(Method, family="network", stable=False)
_adaptation = partial(Method, family="adaptation")
_TABLE = (
    _network("aidfusion", "AIDFusion", "aidfusion.estimator:AIDFusion", cost=2, revision=3, savable=True),
    _adaptation("malrr", "maLRR", "malrr.classifier:MaLRRClassifier", cost=2, revision=2, stable=False, savable=True),
    Method("sitefusion", "SiteFusion", "sitefusion.estimator:SiteFusion", cost=5, savable=True),
    Method("majority", "Majority class", "baselines.majority:Majority", cost=0.01, takes="labels"),
    Method("confounds", "Confounds alone", "baselines.confounds:Confounds", cost=0.5, takes="confounds"),
    Method("logistic", "Logistic regression", "baselines.logistic:Logistic", cost=2, savable=True),
    Method("svm", "SVM", "baselines.svm:SVM", cost=5),
    Method("combat", "ComBat", "baselines.combat:ComBat", cost=4, savable=True),
    Method("mida", "MIDA", "baselines.mida:MIDA", cost=4),
    _network("gcn", "GCN", "baselines.gcn:GCN", cost=0.6, revision=2),
    _network("mgrl", "MGRL", "baselines.gcn:MGRL", cost=0.6, revision=2),
    _network("transformer", "Transformer", "baselines.transformer:Transformer", cost=1, revision=3),
    _network("mgt", "MGT", "baselines.transformer:MGT", cost=1, revision=3),
    _network("brainnetcnn", "BrainNetCNN", "baselines.brainnetcnn:BrainNetCNN", cost=1),
    _network("metaformer", "METAFormer", "baselines.metaformer:METAFormer", cost=0.5),
    _network("leenet", "LeeNet", "baselines.leenet:LeeNet", cost=0.6),
    Method("baseline1", "Baseline-1", "baselines.pooled:Baseline1", cost=1),
    _adaptation("pca", "Centring + PCA", "baselines.pooled:CentredPCA", cost=0.5, revision=2),
    _adaptation("lrr", "LRR", "baselines.lrr:LRR", cost=1, revision=2),
    _adaptation("rdalr", "RDALR", "baselines.rdalr:RDALR", cost=1.5, revision=2, stable=False),
    _adaptation("tca", "TCA", "baselines.tca:TCA", cost=0.5, revision=2),
    Method("dae", "DAE", "baselines.dae:DAE", cost=6, stable=False),
    _adaptation("malrr1", "maLRR-1", "baselines.malrr1:MaLRR1", cost=1.5, revision=2, stable=False),
)
METHODS = _Methods({one.name: one for one in _TABLE})
# Stands for the model of `atlasite run --method FILE.py:NAME`.
USER_METHOD = Method("your_method", "Your method", "user_model:UserModel")
# Runs a method on the two-dimensional domains of maLRR's supplement, and not on a cohort.
TOY = Method("toy", "Synthetic domains", "baselines.toy:ToyAdaptation", revision=4)
