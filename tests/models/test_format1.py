"""Models of format 1, which every later release must open and score alike. Never regenerate them.

They were trained on synthetic scans of two sites. scans.npz holds 8 of a third site, and each CSV a model's table.
Release 8c5b055 wrote those in LATER, and atlasite 0.1.0 the others.
malrr.model solves again when it predicts. It has mu=1, at which the solver magnifies rounding errors far less.
"""

from pathlib import Path

import pandas as pd
import pytest

from atlasite import InputError
from atlasite.io.store import read_cohort
from atlasite.models.storage import load_model

FOLDER = Path(__file__).parent / "format1"
TOLERANCES = {"malrr": 1e-2} | dict.fromkeys(["aidfusion", "malrr_target", "sitefusion", "logistic", "combat"], 1e-4)
LATER = dict.fromkeys(["aidfusion_paper", "aidfusion_released", "malrr_balanced", "malrr_rectangular"], 1e-5)


@pytest.mark.parametrize(("name", "tolerance"), (TOLERANCES | LATER).items())
def test_an_old_model_gives_its_old_scores(name, tolerance):
    model = load_model(FOLDER / f"{name}.model")
    if model.estimator.adapts_to_sites:
        model = model.adapting("training")
    table = model.table(read_cohort(FOLDER / "scans.npz").scans)
    pd.testing.assert_frame_equal(table, pd.read_csv(FOLDER / f"{name}.csv"), atol=tolerance)


@pytest.mark.parametrize("name", ["malrr", "sitefusion", "combat"])
def test_an_old_model_scores_each_scan_alone_and_knows_no_class_shares(name):
    model, scans = load_model(FOLDER / f"{name}.model"), read_cohort(FOLDER / "scans.npz").scans
    pd.testing.assert_frame_equal(model.table(scans[:2]), model.table(scans)[:2])
    with pytest.raises(InputError, match="from an earlier atlasite"):
        model.adapting(dict.fromkeys(model.classes_, 1))
