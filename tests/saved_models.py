"""Estimators and a cohort small enough to fit in milliseconds."""

import atlasite
from atlasite.methods.registry import METHODS

ATLASES = ["aal116to8", "ho110to6"]
SETTINGS = {
    "aidfusion": {"width": 6, "k": 2, "max_epochs": 3, "init_lr": 0.01},
    "malrr": {"atlas": ATLASES[0], "n_components": 5, "search_budget": 1},
    "sitefusion": {"penalties": [0.1, 1.0]},
    "logistic": {"measure": "tangent"},
    "combat": {},
}


def tiny_estimator(method, **settings):
    return METHODS[method].estimator(**SETTINGS[method] | settings)


def tiny_cohort(**arguments):
    return atlasite.synthetic_cohort(**{"n_scans": 48, "atlases": ATLASES, "effect": 0.6} | arguments)


def scores(model, scans):
    return model.predict_proba(scans) if hasattr(model, "predict_proba") else model.decision_function(scans)
