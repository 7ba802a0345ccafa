"""How stable maLRR's scores are: ``python benchmarks/stability.py data/ABIDE_pcp``.

It shows how far each solver's scores for NYU move after noise of 1e-6 on the edges. Everything runs on one thread.
"""

import sys
import warnings
from unittest.mock import patch

import numpy as np
from threadpoolctl import threadpool_limits

import atlasite
from atlasite.data.scans import Scans
from atlasite.methods.common import memo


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
    threadpool_limits(1)
    abide = atlasite.load_cohort(sys.argv[1], atlases=["aal116"])
    abide = abide[np.isin(abide.sites, ["NYU", "LEUVEN", "UCLA", "UM", "USM"])]
    for name, changes in {"our solver": {}, "Algorithm 1": {"solver": "paper", "search_budget": 1}}.items():
        clean, moved = (scores_for_nyu(abide, size, **changes) for size in (0, 1e-6))
        print(f"maLRR with {name}: scores of spread {clean.std():.2f} move by up to {np.abs(moved - clean).max():.1e}")
