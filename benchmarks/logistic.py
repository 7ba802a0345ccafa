"""Logistic regression's time against the number of scans. Run: python benchmarks/logistic.py

It runs on one thread, and times are the processor's.
"""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from atlasite.runner.executor.local import WORKER_ENVIRONMENT

SIZES = (870, 8700)
TIME_POINTS, REGIONS = 150, 116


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


if __name__ == "__main__":
    small, large = map(seconds_to_fit, SIZES)
    print(
        f"{SIZES[0]:,} scans: {small:.0f} s. {SIZES[1]:,} scans: {large:.0f} s, or {large / small:.1f} times as long."
    )
