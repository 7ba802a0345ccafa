"""What ``--adapt-to-batch`` gains the default model at a new site: ``python benchmarks/new_site.py [ABIDE_FOLDER]``.

Each site is left out in turn. The model is fitted on the others, saved, and scores that site in three ways: each scan
alone, with the training scans' class shares, and with the site's true shares. No setting is chosen from these scores.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.metrics import balanced_accuracy_score
from threadpoolctl import threadpool_limits

import atlasite
from atlasite.data.cohort import Cohort
from atlasite.methods.registry import METHODS, RECOMMENDED
from atlasite.models.saved import SavedModel

WAYS = ("alone", "training's shares", "true shares")
SEEDS = 10


def scores_at(new: Cohort, model: SavedModel) -> dict[str, float]:
    """Return the balanced accuracy (%) on one site's scans in each of the ``WAYS``."""
    counts = {name: int(np.sum(new.labels == name)) for name in model.classes_}
    models = (model, model.adapting("training"), model.adapting(counts))
    found = (100 * balanced_accuracy_score(new.labels, one.predict(new.scans)) for one in models)
    return dict(zip(WAYS, found, strict=True))


def trained(cohort: Cohort) -> SavedModel:
    """Return the model that ``atlasite fit`` makes by default, read back from its file."""
    method = METHODS[RECOMMENDED]
    estimator = method.estimator(**method.recommended_settings).fit(cohort.scans, cohort.labels)
    with tempfile.TemporaryDirectory() as folder:
        atlasite.save_model(estimator, Path(folder, "model"), scans=cohort.scans)
        return atlasite.load_model(Path(folder, "model"))


def report(title: str, rows: list[dict[str, float]]) -> None:
    """Print the mean over sites, and each gain with its 95% t interval."""
    table = pd.DataFrame(rows)
    print(f"{title}: alone {table['alone'].mean():.1f}", end="")
    for way in WAYS[1:]:
        gain = table[way] - table["alone"]
        low, high = stats.ttest_1samp(gain, 0).confidence_interval()
        print(f"; {way} {table[way].mean():.1f}, gain {gain.mean():+.1f} ({low:+.1f} to {high:+.1f})", end="")
    print(flush=True)


def synthetic() -> None:
    """Score the fourth site of synthetic cohorts, whole and with only a third of its patients."""
    for site_effect in (0, 0.3, 0.6):
        whole, few_patients = [], []
        for seed in range(SEEDS):
            cohort = atlasite.synthetic_cohort(
                240, n_sites=4, atlases=["aal116to20"], effect=0.6, site_effect=site_effect, seed=seed
            )
            model, new = trained(cohort[cohort.sites != "site4"]), cohort[cohort.sites == "site4"]
            whole.append(scores_at(new, model))
            few_patients.append(scores_at(new[(new.labels == "control") | (np.arange(len(new)) < 20)], model))
        report(f"Synthetic, site_effect {site_effect}, 50% patients", whole)
        report(f"Synthetic, site_effect {site_effect}, 25% patients", few_patients)


def abide(folder: Path) -> None:
    """Score each of ABIDE's sites under AAL116, and count the scans that are mistaken for training scans."""
    cohort, rows, mistaken = atlasite.load_cohort(folder, atlases=["aal116"]), [], 0
    for site in np.unique(cohort.sites):
        model, new = trained(cohort[cohort.sites != site]), cohort[cohort.sites == site]
        rows.append(scores_at(new, model))
        mistaken += model.trained_on(new.scans).sum()
        print(f"{site} ({len(new)} scans):", *(f"{value:.1f}" for value in rows[-1].values()), flush=True)
    report(f"ABIDE, mean of {len(rows)} sites", rows)
    print(f"{mistaken} of {len(cohort)} scans were mistaken for training scans.")


@threadpool_limits.wrap(limits=1)
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("abide", nargs="?", type=Path, help="ABIDE's folder; without it, only synthetic cohorts")
    args = parser.parse_args()
    synthetic()
    if args.abide:
        abide(args.abide)


if __name__ == "__main__":
    main()
