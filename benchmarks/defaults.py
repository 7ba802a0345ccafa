"""The two default methods on ABIDE: ``python benchmarks/defaults.py data/ABIDE_pcp [OTHER_CHECKOUT]``.

It times AIDFusion on the first of ten folds, beside the default of another checkout if one is named. Then it shows
how far maLRR's scores for NYU move after noise of 1e-6 on the edges. Everything runs on one thread.
"""

import os
import subprocess
import sys
import warnings
from pathlib import Path
from unittest.mock import patch

import numpy as np
from threadpoolctl import threadpool_limits

import atlasite
from atlasite.data.scans import Scans
from atlasite.methods.common import memo
from atlasite.runner.executor.local import WORKER_ENVIRONMENT

# It runs under either checkout, so it uses only what every release has.
FOLD = """
import sys, time, atlasite, torch
from atlasite.data.splits import stratified_folds
torch.set_num_threads(1)
cohort = atlasite.load_cohort(sys.argv[1], atlases=["aal116", "ho110"])
train, test = (cohort[rows] for rows in stratified_folds(cohort.scans, cohort.labels, 10, 0)[0])
start = time.process_time()
model = atlasite.AIDFusion().fit(train.scans, train.labels)
model.predict(test.scans)
print(time.process_time() - start, len(model.history_["train_loss"]))
"""


def time_a_fold(checkout: Path, folder: str) -> float:
    environment = os.environ | WORKER_ENVIRONMENT | {"PYTHONPATH": str(checkout / "lib")}
    seconds, epochs = subprocess.check_output([sys.executable, "-c", FOLD, folder], env=environment, text=True).split()
    print(f"AIDFusion's default in {checkout}: {float(seconds):.0f} s of processor time, {epochs} epochs", flush=True)
    return float(seconds)


def scores_for_nyu(cohort: atlasite.Cohort, noise: float, **settings: object) -> np.ndarray:
    memo.SEARCHES.clear()
    sources, target = cohort[cohort.sites != "NYU"], cohort.scans[cohort.sites == "NYU"]
    exact, rng = atlasite.Edges._block, np.random.default_rng(0)

    def noisy(edges: atlasite.Edges, scans: Scans, atlas: str) -> np.ndarray:
        block = exact(edges, scans, atlas)
        return block + rng.normal(0, noise, block.shape).astype(block.dtype)

    with patch.object(atlasite.Edges, "_block", noisy), warnings.catch_warnings(action="ignore"):
        model = atlasite.MaLRRClassifier().set_params(**settings)
        return model.fit(sources.scans, sources.labels, target).decision_function(target)


if __name__ == "__main__":
    folder, *others = sys.argv[1:]
    seconds = time_a_fold(Path(__file__).parents[1], folder)
    for other in others:
        print(f"  a ratio of {seconds / time_a_fold(Path(other), folder):.2f}")
    threadpool_limits(1)
    abide = atlasite.load_cohort(folder, atlases=["aal116"])
    abide = abide[np.isin(abide.sites, ["NYU", "LEUVEN", "UCLA", "UM", "USM"])]
    for name, changes in {"our solver": {}, "Algorithm 1": {"solver": "paper", "search_budget": 1}}.items():
        clean, moved = (scores_for_nyu(abide, size, **changes) for size in (0, 1e-6))
        print(f"maLRR with {name}: scores of spread {clean.std():.2f} move by up to {np.abs(moved - clean).max():.1e}")
