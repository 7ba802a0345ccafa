"""What two versions of a model reveal of one person: ``python benchmarks/model_versions.py ABIDE_FOLDER``.

The default model is fitted on every tenth of ABIDE's scans under AAL116, and again without each of a few people.
The difference between the two models' stored arrays is then correlated with that person's connectivity.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import atlasite
from atlasite.data.cohort import Cohort
from atlasite.data.connectivity import upper_triangle
from atlasite.methods.registry import METHODS, RECOMMENDED

ATLAS, EVERY, PEOPLE = "aal116", 10, 10


def stored(cohort: Cohort) -> dict[str, np.ndarray]:
    """Return the arrays that a file of the default model holds."""
    method = METHODS[RECOMMENDED]
    return method.estimator(**method.recommended_settings).fit(cohort.scans, cohort.labels).export_state()


@threadpool_limits.wrap(limits=1)
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("abide", type=Path, help="ABIDE's folder")
    cohort = atlasite.load_cohort(parser.parse_args().abide, atlases=[ATLAS])[::EVERY]
    whole, edges = stored(cohort), atlasite.Edges(measure="tangent").fit_transform(cohort.scans)
    rows = {}
    for person in np.linspace(0, len(cohort) - 1, PEOPLE, dtype=int):
        without = stored(cohort[np.arange(len(cohort)) != person])
        weights, reference = (whole[name] - without[name] for name in ("model/weights", f"reference/{ATLAS}"))
        deviation = cohort.scans[[person]].covariances(ATLAS)[0] - whole[f"reference/{ATLAS}"]
        rows[person] = {
            "weights": abs(np.corrcoef(weights[:, 0], edges[person] - edges.mean(axis=0))[0, 1]),
            "reference": np.corrcoef(upper_triangle(reference), upper_triangle(deviation))[0, 1],
        }
    print(f"Correlation with the missing person's deviation from the mean, for {PEOPLE} of {len(cohort)} people:")
    print(pd.DataFrame(rows).T.agg(["min", "median", "max"]).round(2))


if __name__ == "__main__":
    main()
