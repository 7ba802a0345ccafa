"""Replications of AIDFusion and maLRR for multi-atlas, multi-site fMRI classification.

The names below are the public interface (see ``docs/api.md``). They are imported on first use, so that
``import atlasite`` does not wait for torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from atlasite.errors import InputError

if TYPE_CHECKING:
    from atlasite.data.cohort import Cohort
    from atlasite.data.synthetic import synthetic_cohort
    from atlasite.io.loading import load_cohort
    from atlasite.methods.aidfusion.estimator import AIDFusion
    from atlasite.methods.baselines.combat import ComBat
    from atlasite.methods.baselines.harmonisation import ComBatEdges
    from atlasite.methods.baselines.logistic import Logistic
    from atlasite.methods.common.arrays import as_scans
    from atlasite.methods.common.edges import Edges
    from atlasite.methods.common.site_adapting import adapted
    from atlasite.methods.malrr.adapter import MaLRR
    from atlasite.methods.malrr.classifier import MaLRRClassifier
    from atlasite.methods.sitefusion.estimator import SiteFusion
    from atlasite.models.storage import load_model, save_model
    from atlasite.report.explanation import explain
    from atlasite.studies.your_method.comparing import compare

__version__ = "0.2.0"
__all__ = [
    "AIDFusion",
    "Cohort",
    "ComBat",
    "ComBatEdges",
    "Edges",
    "InputError",
    "Logistic",
    "MaLRR",
    "MaLRRClassifier",
    "SiteFusion",
    "adapted",
    "as_scans",
    "compare",
    "explain",
    "load_cohort",
    "load_model",
    "save_model",
    "synthetic_cohort",
]

_MODULES = {
    "AIDFusion": "methods.aidfusion.estimator",
    "ComBat": "methods.baselines.combat",
    "ComBatEdges": "methods.baselines.harmonisation",
    "Edges": "methods.common.edges",
    "Logistic": "methods.baselines.logistic",
    "Cohort": "data.cohort",
    "MaLRR": "methods.malrr.adapter",
    "MaLRRClassifier": "methods.malrr.classifier",
    "SiteFusion": "methods.sitefusion.estimator",
    "adapted": "methods.common.site_adapting",
    "as_scans": "methods.common.arrays",
    "compare": "studies.your_method.comparing",
    "explain": "report.explanation",
    "load_cohort": "io.loading",
    "load_model": "models.storage",
    "save_model": "models.storage",
    "synthetic_cohort": "data.synthetic",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'atlasite' has no attribute {name!r}")
    return getattr(import_module(f"atlasite.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
