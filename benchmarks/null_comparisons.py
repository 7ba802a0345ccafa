"""How often the paired test and the intervals are wrong: ``python benchmarks/null_comparisons.py [--runs 1000]``.

Each run draws a cohort with two sets of features that are equally informative, and fits the same classifier on each,
on the package's own folds. So the two methods are equally good, and a valid test gives p < 0.05 in at most 5% of runs.
A score's true value is its mean over all runs, and a valid 95% interval misses it in at most 5% of them.
A test that never rejects would pass too, so `power` is how often it tells the first method from one that sees noise.
"""

import argparse
import time
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import binomtest
from threadpoolctl import threadpool_limits

from atlasite.data.scans import Scans
from atlasite.data.splits import Split, leave_site_out, stratified_folds
from atlasite.evaluation.predictions import OVERALL, Predictions
from atlasite.evaluation.statistics import LEVEL, mean_test, score_interval

FEATURES = 20


@dataclass(frozen=True)
class Case:
    protocol: str
    people: tuple[int, ...]  # at each site
    folds: int = 10
    effect: float = 1.0  # the distance between the classes, in standard deviations
    unevenness: float = 0.0  # how much that distance varies between sites, for each set of features
    most_scans: int = 1  # of one person
    targets: int | None = None  # how many of the sites are tested; by default, all


CASES = {
    "kfold, 200 people": Case("kfold", (200,)),
    "kfold, 200 people, no effect": Case("kfold", (200,), effect=0),
    "kfold, 60 people with 1 to 3 scans, 5 folds": Case("kfold", (30, 30), 5, most_scans=3),
    "kfold, 12 people, 3 folds": Case("kfold", (12,), 3, effect=2.5),
    "site_out, 10 unlike sites": Case("site_out", (90, 50, 40, 30, 20, 20, 16, 12, 12, 10), unevenness=0.5),
    "site_out, 3 unlike sites": Case("site_out", (60, 40, 20), unevenness=0.5),
    "site_out, 3 sites, no effect": Case("site_out", (60, 40, 20), effect=0),
    "target_folds, 5 unlike sites, 2 folds": Case("target_folds", (70, 50, 40, 20, 20), 2, unevenness=0.5),
    "target_folds, one target of 80, 2 folds": Case("target_folds", (80, 120), 2, targets=1),
    "site_out, one target of 12": Case("site_out", (12, 100), effect=2.5, targets=1),
}


def draw(case: Case, rng: np.random.Generator) -> tuple[Scans, np.ndarray, np.ndarray]:
    """The scans, their labels, and two sets of features: (2, scans, features)."""
    site = np.repeat(range(len(case.people)), case.people)
    label = np.arange(len(site)) % 2
    distance = case.effect + case.unevenness * rng.normal(size=(2, len(case.people)))
    features = (
        rng.normal(size=(2, len(site), FEATURES)) + (distance[:, site] * (label - 0.5))[..., None] / FEATURES**0.5
    )
    person = np.repeat(range(len(site)), rng.integers(1, case.most_scans + 1, len(site)))
    noise = 0.5 * (case.most_scans > 1) * rng.normal(size=(2, len(person), FEATURES))
    return Scans(range(len(person)), person, site[person], {}), label[person], features[:, person] + noise


def splits_of(case: Case, scans: Scans, labels: np.ndarray, seed: int) -> list[Split]:
    if case.protocol == "kfold":
        return stratified_folds(scans, labels, case.folds, seed)
    by_site = [leave_site_out(scans, site) for site in np.unique(scans.sites)[: case.targets]]
    if case.protocol == "site_out":
        return by_site
    return [
        (np.union1d(sources, target[train]), target[test])
        for sources, target in by_site
        for train, test in stratified_folds(scans[target], labels[target], case.folds, seed)
    ]


def cross_validate(scans: Scans, labels: np.ndarray, features: np.ndarray, splits: list[Split]) -> Predictions:
    """The classifier takes the nearer of the two classes' means."""
    fits = []
    for train, test in splits:
        means = np.array([features[train[labels[train] == label]].mean(axis=0) for label in (0, 1)])
        score = (features[test] - means.mean(axis=0)) @ (means[1] - means[0])
        answers = labels[test], (score > 0).astype(int), np.column_stack([-score, score])
        about = scans.persons[test], scans.sites[test], np.zeros(len(test), int)
        fits.append(Predictions(["0", "1"], scans.ids[test], *answers, *about, n_train=len(train)))
    return Predictions.joined(fits, len(fits))


def run(case: Case, seed: int) -> dict[str, float]:
    scans, labels, features = draw(case, rng := np.random.default_rng(seed))
    splits = splits_of(case, scans, labels, seed)
    first, second = (cross_validate(scans, labels, one, splits) for one in features)
    blind = cross_validate(scans, labels, rng.normal(size=features[0].shape), splits)
    only_first, only_second = (
        np.sum((one.predicted == one.truth) & (other.predicted != one.truth))
        for one, other in ((first, second), (second, first))
    )
    by_fold = (first.fold_accuracies - second.fold_accuracies).to_numpy()
    found = {
        "test": first.lead_over(second).p_value,
        "power": first.lead_over(blind).p_value if case.effect else np.nan,
        "McNemar": binomtest(only_first, only_first + only_second).pvalue if only_first + only_second else 1,
        "per fold": mean_test(by_fold, folds=True).p_value if case.protocol == "kfold" else np.nan,
    }
    for name in OVERALL:
        low, high = score_interval(first.estimates[name], first.sample)
        found |= {name: first.metrics[name], f"{name}_low": low, f"{name}_high": high}
    return found


def error_rates(case: Case, runs: int) -> dict[str, float]:
    """The percentage of runs in which each test rejects, and in which each interval misses."""
    table = pd.DataFrame(run(case, seed) for seed in range(runs))
    wrong = {name: table[name].dropna() < LEVEL for name in ("test", "McNemar", "per fold")}
    for name in OVERALL:
        wrong[name] = (table[f"{name}_low"] > table[name].mean()) | (table[f"{name}_high"] < table[name].mean())
    rates = wrong | {"power": table["power"].dropna() < LEVEL, "mean accuracy": table["accuracy"]}
    return {name: 100 * values.mean() for name, values in rates.items()}


@threadpool_limits.wrap(limits=1)
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    args, started = parser.parse_args(), time.process_time()
    table = pd.DataFrame({name: error_rates(case, args.runs) for name, case in CASES.items()}).T
    print(f"In % of {args.runs:,} runs. McNemar's exact test is there for contrast.")
    print(table.to_string(float_format="{:.1f}".format, na_rep=""))
    print(f"{time.process_time() - started:.0f} s on one core")


if __name__ == "__main__":
    main()
