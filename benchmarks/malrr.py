"""Algorithm 1's speed against its update formulas as written, and its peak memory. Run: python benchmarks/malrr.py

The edges are random numbers, and the sites have the sizes of ABIDE's. Everything runs on one thread.
"""

import resource
import runpy
import sys
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from atlasite import MaLRRClassifier
from atlasite.data.atlases import builtin_atlas
from atlasite.data.scans import Scans, Signals
from atlasite.methods.common.adaptation.domains import Domains
from atlasite.methods.common.adaptation.reduction import reduce_sites
from atlasite.methods.malrr.paper_solver import solve_as_published

# The first site is the target.
FIVE_SITES = (172, 120, 85, 67, 56)
SIXTEEN_SITES = (*FIVE_SITES, 50, 46, 44, 41, 33, 28, 27, 26, 25, 25, 15)
ROWS = 50
ITERATIONS = 30


def site_names(sizes: tuple[int, ...]) -> np.ndarray:
    return np.repeat([f"site{one:02d}" for one in range(len(sizes))], sizes)


def compare_speed(edges: int) -> None:
    """From μ = 1, where no thresholding can be skipped. The solver's time includes its factorisations."""
    sites = site_names(FIVE_SITES)
    features = reduce_sites(np.random.default_rng(0).standard_normal((len(sites), edges)), sites, None)[1]
    domains = Domains(features, sites, sites == sites[0])
    start = perf_counter()
    iterations = len(solve_as_published(domains, n_rows=ROWS, mu=1.0, max_iter=ITERATIONS).residuals)
    fast = (perf_counter() - start) / iterations

    literal_malrr = runpy.run_path(str(Path(__file__).parents[1] / "tests" / "malrr_reference.py"))["literal_malrr"]
    start = perf_counter()
    first = next(literal_malrr(features[domains.is_target].T, domains.sources, ROWS, mu=1.0))
    literal = perf_counter() - start
    difference = np.abs(first["P"] - solve_as_published(domains, n_rows=ROWS, mu=1.0, max_iter=1).projection).max()
    print(f"One iteration, 5 sites, {edges:,} edges, {ROWS} rows (P differs by {difference:.0e})")
    print(f"  literal formulas {literal:.1f} s, solver {fast * 1000:.1f} ms: {literal / fast:.0f} times faster")


def peak_gigabytes(settings: dict[str, Any]) -> float:
    """The peak of this whole process, time series included, after one fit and prediction under CC200."""
    rng, sites, atlas = np.random.default_rng(0), site_names(SIXTEEN_SITES), builtin_atlas("cc200")
    series = [rng.standard_normal((200, len(atlas)), np.float32) for _ in sites]
    ids = np.arange(len(sites))
    scans, is_target = Scans(ids, ids, sites, {atlas.name: Signals(atlas, series)}), sites == sites[0]
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):  # these fits are cut short, and on noise
        model = MaLRRClassifier(solver="paper", search_budget=1, class_weight=None, **settings).fit(
            scans[~is_target], ids[~is_target] % 2, scans[is_target]
        )
        model.diagnostics(scans[is_target])
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


def main() -> None:
    # Memory comes first, because a child's peak starts from its parent's. It does not grow with the iterations.
    print(f"Peak memory, 16 sites, {sum(SIXTEEN_SITES)} scans, 19,900 edges")
    forms = {"50 components": {}, f"raw edges, {ROWS} rows": {"n_components": None, "n_rows": ROWS, "max_iter": 20}}
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for name, peak in zip(forms, pool.map(peak_gigabytes, forms.values()), strict=True):
            print(f"  {name}: {peak:.2f} GB")
    with threadpool_limits(1):
        compare_speed(6670)


if __name__ == "__main__":
    main()
