"""Logistic regression's time against the number of scans, and against nilearn's. Run: python benchmarks/logistic.py

Everything runs on one thread, and times are the processor's.
"""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

import numpy as np
from nilearn.connectome import ConnectivityMeasure
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from threadpoolctl import threadpool_limits

import atlasite
from atlasite.data.splits import inner_folds
from atlasite.methods.common.l2_solver import L2_GRID
from atlasite.runner.processes import WORKER_ENVIRONMENT

SIZES = (870, 8700)
TIME_POINTS, REGIONS = 150, 116
TRAINING, TEST = 300, 100


def seconds_to_fit(n_scans: int) -> float:
    """`atlasite fit --method logistic` on a folder of random series, from start to exit."""
    rng = np.random.default_rng(0)
    with TemporaryDirectory() as name:
        (series := Path(name, "study", "aal116")).mkdir(parents=True)
        for scan in range(n_scans):
            np.save(series / f"sub-{scan:05d}.npy", rng.standard_normal((TIME_POINTS, REGIONS), np.float32))
        rows = (f"sub-{scan:05d},{('control', 'patient')[scan % 2]}\n" for scan in range(n_scans))
        (series.parent / "participants.csv").write_text("id,diagnosis\n" + "".join(rows))
        command = [sys.executable, "-m", "atlasite", "fit", "study", "--method", "logistic", "--output", "model"]
        before = sum(os.times()[2:4])
        subprocess.run(command, cwd=name, env=os.environ | WORKER_ENVIRONMENT, check=True, stdout=subprocess.DEVNULL)
        return sum(os.times()[2:4]) - before


def against_nilearn() -> None:
    """Tangent edges, then C from the same grid on the same inner folds."""
    cohort = atlasite.synthetic_cohort(TRAINING + TEST, atlases=["aal116"], effect=0.15)
    train, test = cohort[:TRAINING], cohort[TRAINING:]
    start = process_time()
    ours = atlasite.Logistic(measure="tangent").fit(train.scans, train.labels).predict_proba(test.scans)[:, 1]
    middle = process_time()
    measure = ConnectivityMeasure(kind="tangent", vectorize=True, discard_diagonal=True)
    edges = measure.fit_transform(list(train.scans.series("aal116")))
    grid, folds = {"C": L2_GRID / edges.var(axis=0).sum()}, inner_folds(train.scans, train.labels, 5, 0)
    search = GridSearchCV(LogisticRegression(), grid, scoring="neg_log_loss", cv=folds).fit(edges, train.labels)
    theirs = search.predict_proba(measure.transform(list(test.scans.series("aal116"))))[:, 1]
    print(
        f"Tangent logistic regression on {TRAINING} synthetic scans: {middle - start:.1f} s; nilearn with scikit-learn "
        f"{process_time() - middle:.1f} s. Their probabilities correlate {np.corrcoef(ours, theirs)[0, 1]:.3f}."
    )


if __name__ == "__main__":
    with threadpool_limits(1):
        against_nilearn()
    small, large = map(seconds_to_fit, SIZES)
    print(
        f"{SIZES[0]:,} scans: {small:.0f} s. {SIZES[1]:,} scans: {large:.0f} s, or {large / small:.1f} times as long."
    )
