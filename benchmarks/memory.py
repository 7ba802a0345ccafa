"""The memory that a fit adds, beside the runner's estimate of it: ``python benchmarks/memory.py``.

The scans are synthetic. Each fit has a fresh one-thread process, and a network is trained for one epoch.
"""

import warnings

import numpy as np
from aidfusion import alone, peak_memory
from torch import nn

from atlasite import synthetic_cohort
from atlasite.data.scans import Scans
from atlasite.methods.common.training.loop import make_optimiser
from atlasite.methods.registry import METHODS
from atlasite.runner.fits import working_memory

FINE, CC200 = ("aal116", "schaefer500"), ("cc200",)
CASES = [
    *((name, FINE, 200) for name in ("aidfusion", "mgrl", "leenet", "metaformer")),
    *((name, CC200, 400) for name in ("logistic", "combat", "malrr", "dae")),
]
DISTINCT_SCANS = 50  # the others repeat these, so that making the cohort does not set the peak


def measured_and_estimated(name: str, atlases: tuple[str, ...], n_scans: int) -> tuple[float, float]:
    """Return the rise in peak resident memory during one fit, and the estimate, in bytes."""
    cohort = synthetic_cohort(DISTINCT_SCANS, atlases=atlases)[np.arange(n_scans) % DISTINCT_SCANS]
    ids = np.arange(n_scans)
    scans, method = Scans(ids, ids, cohort.sites, cohort.scans.signals), METHODS[name]
    model = method.estimator(**{"max_epochs": 1} if method.family == "network" else {})
    make_optimiser(nn.Linear(1, 1), 1e-4)  # torch imports much of itself for the first optimiser
    before = peak_memory()
    with warnings.catch_warnings(action="ignore"):
        model.fit(scans, cohort.labels)
    return peak_memory() - before, working_memory([len(scans.atlas(one)) for one in atlases], n_scans, method.defaults)


if __name__ == "__main__":
    for name, atlases, n_scans in CASES:
        measured, estimated = alone(measured_and_estimated, name, atlases, n_scans)
        case = f"{METHODS[name].title}, {' + '.join(atlases)}, {n_scans} scans"
        print(f"{case}: {measured / 1e9:.2f} GB, estimated {estimated / 1e9:.2f}", flush=True)
