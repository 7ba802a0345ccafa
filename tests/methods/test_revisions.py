"""A method's ledger records are trusted for as long as its revision stands, so its numbers may not change under it.

After a change that is meant, raise the method's revision, then run this file as a script to pin the new numbers.
"""

import json
import warnings
from pathlib import Path

import numpy as np
import pytest

import atlasite
from atlasite.methods.registry import BALANCING_REVISION, METHODS, TOY
from atlasite.runner.fitting import fit_and_score

pytestmark = pytest.mark.slow

PINNED = Path(__file__).with_name("revisions.json")
ATLASES = ["aal116to10", "schaefer100to8"]
# Few steps, so that no method has the time to magnify a rounding error.
SMALL = {"width": 8, "max_epochs": 2, "pretrain_epochs": 2, "hidden": [8, 4], "n_components": 5, "n_dimensions": 3}
SMALL |= {"max_iter": 12, "mu": 0.5, "k": 3, "batch_fraction": 0.3, "atlas": ATLASES[0], "atlases": ATLASES}
CASES = {name: (name, {}) for name in METHODS} | {
    f"aidfusion/{name}": ("aidfusion", {"variant": name}) for name in ("paper", "released")
}
CASES |= {"malrr/paper": ("malrr", {"solver": "paper", "search_budget": 1})}
CASES |= {
    f"{name}/unbalanced": (name, {"class_weight": None})
    for name in ("logistic", "svm", "combat", "mida", "sitefusion", "confounds")
}


def scores_of(method, extra):
    if method is TOY:
        return method.estimator("tca", n_per_class=4).run()["scores"]
    cohort = atlasite.synthetic_cohort(60, n_sites=3, atlases=ATLASES, effect=0.6)
    settings = {name: value for name, value in SMALL.items() if name in method.defaults} | extra
    if {"atlas", "atlases"} <= settings.keys():
        del settings["atlases" if method.family == "adaptation" else "atlas"]
    train, test = (np.flatnonzero((cohort.sites == "site3") == side) for side in (False, True))
    inputs = cohort.scans
    if method.takes == "confounds":
        inputs = cohort.confounds.assign(id=cohort.ids, person=cohort.persons, site=cohort.sites).iloc
    with warnings.catch_warnings(action="ignore"):
        found = fit_and_score(method.estimator(**settings), inputs[train], cohort.labels[train], inputs[test])
    return found["scores"][:8, 1]


def observe(case):
    name, extra = CASES.get(case, ("toy", {}))
    method = METHODS.get(name, TOY)
    defaults = {name: repr(value) for name, value in method.defaults.items() if name not in extra}
    balanced = (method.defaults | extra).get("class_weight")
    return {
        "revision": [method.revision, BALANCING_REVISION] if balanced else method.revision,
        "scores": np.float64(scores_of(method, extra)).round(6).tolist(),
        "defaults": defaults,
    }


@pytest.mark.parametrize("case", [*CASES, "toy"])
def test_a_methods_numbers_are_those_of_its_revision(case):
    pinned, now = json.loads(PINNED.read_text())[case], observe(case)
    assert now["revision"] == pinned["revision"]
    assert now["defaults"].items() >= pinned["defaults"].items()
    np.testing.assert_allclose(now["scores"], pinned["scores"], atol=1e-4, rtol=1e-3)


if __name__ == "__main__":
    old, lines = json.loads(PINNED.read_text()) if PINNED.exists() else {}, []
    for case in [*CASES, "toy"]:
        now = observe(case)
        if old.get(case, {}).get("revision") == now["revision"]:
            now = old[case] | {"defaults": now["defaults"] | old[case]["defaults"]}
        lines.append(f"{json.dumps(case)}: {json.dumps(now)}")
    PINNED.write_text("{\n" + ",\n".join(lines) + "\n}\n")
