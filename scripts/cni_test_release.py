"""Train models with settings that were fixed beforehand, and score each on CNI's test release. See ``docs/results.md``.

``python scripts/cni_test_release.py [MODEL ...] [--data-dir data] [--output outputs/cni/test_release]``
"""

import argparse
import tempfile
from functools import cache
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

import atlasite
from atlasite.cli import main as command
from atlasite.data.cohort import Cohort
from atlasite.methods.registry import METHODS
from atlasite.params import load_params

ATLASES = ["aal116", "cc200"]
LINEAR = {"atlases": ATLASES, "measure": "tangent", "class_weight": "balanced"}
# For each model: the dataset that it is trained on, its method, and settings on top of that dataset's.
MODELS: dict[str, tuple[str, str, dict[str, Any]]] = {
    "adhd_logistic": ("cni", "logistic", LINEAR),
    "autism_logistic": ("abide", "logistic", LINEAR),
    "autism_malrr": ("abide", "malrr", {"atlas": "aal116"}),
    "autism_aidfusion": ("abide", "aidfusion", {"atlases": ATLASES}),
}
TEST_CLASSES = {"cni": "ADHD,Control", "abide": "autism=HFA,control=Control"}


@cache
def training_cohort(dataset: str, data_dir: Path) -> Cohort:
    """Return the cohort without ABIDE's site KKI, which is CNI's hospital, so that no child can be in both."""
    arguments = load_params(dataset).cohort_arguments()
    cohort = atlasite.load_cohort(data_dir / arguments.pop("folder"), atlases=ATLASES, **arguments)
    return cohort[cohort.sites != "KKI"]


def score(name: str, data_dir: Path, output: Path) -> int:
    dataset, method, settings = MODELS[name]
    cohort = training_cohort(dataset, data_dir)
    print(f"{name}: training on {cohort.summary}", flush=True)
    model = METHODS[method].estimator(**load_params(dataset).settings_of(method) | settings)
    model.fit(cohort.scans, cohort.labels)
    with tempfile.TemporaryDirectory() as scratch:
        # maLRR needs its training scans to adapt to the test scans. The file is deleted afterwards.
        file, adapts = Path(scratch, f"{name}.model"), METHODS[method].adapts
        atlasite.save_model(model, file, scans=cohort.scans, keep_training_scans=adapts)
        test = [str(data_dir / "CNI/2019_CNI_TestRelease"), "--classes", TEST_CLASSES[dataset]]
        if adapts:
            test += ["--adapt-to-batch", "training"]  # the test labels' shares are not used
        return command(["evaluate", str(file), *test, "--output", str(output / name)])


@threadpool_limits.wrap(limits=1)
def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", metavar="MODEL", help=f"of {', '.join(MODELS)} (default: all)")
    parser.add_argument("--data-dir", type=Path, default=Path("data"))
    parser.add_argument("--output", type=Path, default=Path("outputs/cni/test_release"))
    args = parser.parse_args()
    if unknown := set(args.models) - MODELS.keys():
        parser.error(f"there is no model {unknown.pop()}")
    return max(score(name, args.data_dir, args.output) for name in args.models or MODELS)


if __name__ == "__main__":
    raise SystemExit(main())
