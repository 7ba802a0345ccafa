"""How often notebook 12's permutation test cries wolf: ``python benchmarks/null_cohorts.py [--cohorts 200]``.

In each synthetic cohort the brain says nothing of the class but through the site. Sites differ in their signals, their
sizes and their shares of patients, and a person has one to three scans. A valid test gives p < 0.05 in 5% of them.
"""

import argparse
import time
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.stats import binomtest
from threadpoolctl import threadpool_limits

import atlasite
from atlasite.data.cohort import Cohort
from atlasite.data.scans import Scans, Signals
from atlasite.data.splits import stratified_folds
from atlasite.evaluation.analyses import Permutations
from atlasite.evaluation.metrics import metrics_of_draws
from atlasite.evaluation.permutation import p_value
from atlasite.evaluation.predictions import OVERALL
from atlasite.evaluation.statistics import LEVEL

ATLAS = "aal116to20"
# For each site: its people, and how many of them are patients.
SITES = {"site1": (30, 15), "site2": (16, 4), "site3": (10, 7)}
FOLDS = 5


def null_cohort(seed: int) -> Cohort:
    """A person's scans are the pieces of one recording, so they are more alike than those of two people."""
    rng = np.random.default_rng(seed)
    pool = atlasite.synthetic_cohort(90, atlases=[ATLAS], effect=0, site_effect=0.3, seed=seed)
    scans = [
        (pool.ids[row], site, "patient" if rank < patients else "control", piece)
        for site, (people, patients) in SITES.items()
        for rank, row in enumerate(rng.permutation(np.flatnonzero(pool.sites == site))[:people])
        for piece in np.array_split(pool.scans.series(ATLAS)[row], 3)[: rng.choice([1, 1, 2, 3])]
    ]
    persons, sites, labels, series = zip(*scans, strict=True)
    signals = {ATLAS: Signals.from_series(pool.scans.atlas(ATLAS), series)}
    return replace(pool, scans=Scans(range(len(scans)), persons, sites, signals), labels=np.array(labels))


def test(cohort: Cohort, permutations: int, seed: int) -> dict[str, float]:
    """Each metric's p-value, and the real labels' balanced accuracy."""
    analysis, folds = (
        Permutations(permutations, FOLDS, seed),
        stratified_folds(cohort.scans, cohort.labels, FOLDS, seed),
    )
    records = [
        analysis(
            atlasite.Logistic(measure="tangent", class_weight="balanced", random_state=seed + fold), cohort, *split
        )
        for fold, split in enumerate(folds)
    ]
    predicted = np.hstack([np.vstack([one["scores"].argmax(axis=1), one["null_predicted"]]) for one in records])
    scores = np.hstack([np.vstack([one["scores"][None], one["null_ranks"]]) for one in records])
    truth = analysis.labellings(cohort)[:, np.concatenate([rows for _, rows in folds])]
    fold = np.repeat(range(FOLDS), [len(rows) for _, rows in folds])
    found = metrics_of_draws(truth, predicted, scores, fold)
    return {name: p_value(found[name][0], found[name][1:]) for name in OVERALL} | {
        "real": found["balanced_accuracy"][0]
    }


@threadpool_limits.wrap(limits=1)
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cohorts", type=int, default=200)
    parser.add_argument("--permutations", type=int, default=40, help="with 40, a valid test rejects 2 in 41: 4.9%%")
    args, started = parser.parse_args(), time.process_time()
    table = pd.DataFrame(test(null_cohort(seed), args.permutations, seed) for seed in range(args.cohorts))
    print(f"Mean balanced accuracy, owed to the sites alone: {table.pop('real').mean():.1%}")
    for name, p_values in table.items():
        count = int((p_values < LEVEL).sum())
        low, high = binomtest(count, len(table)).proportion_ci()
        share = f"{count / len(table):.1%}; 95% interval {low:.1%} to {high:.1%}"
        print(f"{name}: p < {LEVEL} in {count} of {len(table)} ({share}); mean p {p_values.mean():.3f}")
    print(f"{time.process_time() - started:.0f} s on one core")


if __name__ == "__main__":
    main()
