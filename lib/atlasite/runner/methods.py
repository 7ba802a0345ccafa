"""Every method that a study can ask for, by the name that it has in ``results.csv``."""

from dataclasses import dataclass
from functools import cache
from importlib import import_module
from inspect import signature
from typing import Any, Literal


@dataclass(frozen=True)
class Method:
    title: str
    path: str  # of its class, below atlasite
    # "network": takes a parameter file's `networks` settings. "adaptation": takes its `adaptation` settings.
    family: Literal["network", "adaptation", "other"]
    cost: float  # roughly: seconds on one core for 1,000 training scans under 100 regions; a network's for one epoch

    @property
    def module(self) -> str:
        return f"atlasite.{self.path.rpartition('.')[0]}"

    @property
    def estimator(self) -> Any:
        return getattr(import_module(self.module), self.path.rpartition(".")[2])

    @property
    def defaults(self) -> dict[str, Any]:
        return _defaults(self.estimator)

    @property
    def adapts(self) -> bool:
        """Whether it is fitted for a target site, whose unlabelled scans it sees."""
        return hasattr(self.estimator, "fit") and "target_scans" in signature(self.estimator.fit).parameters


@cache
def _defaults(estimator: Any) -> dict[str, Any]:
    return {name: parameter.default for name, parameter in signature(estimator).parameters.items()}


METHODS = {
    "majority": Method("Majority class", "baselines.majority.Majority", "other", 0.01),
    "logistic": Method("Logistic regression", "baselines.logistic.Logistic", "other", 2),
    "svm": Method("SVM", "baselines.svm.SVM", "other", 5),
    "gcn": Method("GCN", "baselines.gcn.GCN", "network", 0.6),
    "transformer": Method("Transformer", "baselines.transformer.Transformer", "network", 1),
    "brainnetcnn": Method("BrainNetCNN", "baselines.brainnetcnn.BrainNetCNN", "network", 1),
    "mgrl": Method("MGRL", "baselines.gcn.MGRL", "network", 0.6),
    "mgt": Method("MGT", "baselines.transformer.MGT", "network", 1),
    "metaformer": Method("METAFormer", "baselines.metaformer.METAFormer", "network", 0.5),
    "leenet": Method("LeeNet", "baselines.leenet.LeeNet", "network", 0.6),
    "aidfusion": Method("AIDFusion", "aidfusion.estimator.AIDFusion", "network", 2),
    "baseline1": Method("Baseline-1", "baselines.pooled.Baseline1", "other", 1),
    "pca": Method("Centring + PCA", "baselines.pooled.CentredPCA", "adaptation", 0.5),
    "lrr": Method("LRR", "baselines.lrr.LRR", "adaptation", 1),
    "rdalr": Method("RDALR", "baselines.rdalr.RDALR", "adaptation", 1.5),
    "tca": Method("TCA", "baselines.tca.TCA", "adaptation", 0.5),
    "dae": Method("DAE", "baselines.dae.DAE", "other", 6),
    "malrr1": Method("maLRR-1", "baselines.malrr1.MaLRR1", "adaptation", 1.5),
    "malrr": Method("maLRR", "malrr.classifier.MaLRRClassifier", "adaptation", 2),
    "combat": Method("ComBat", "baselines.combat.ComBat", "other", 4),
    "mida": Method("MIDA", "baselines.mida.MIDA", "other", 4),
    "confounds": Method("Confounds alone", "baselines.confounds.Confounds", "other", 0.5),
    "sitefusion": Method("SiteFusion", "sitefusion.estimator.SiteFusion", "other", 5),
}
# Runs a method on the two-dimensional domains of maLRR's supplement, and not on a cohort.
TOY = Method("Synthetic domains", "baselines.toy.ToyAdaptation", "other", 1)
