"""Models of format 2, which every later release must open and score alike. Never regenerate them.

Release 6e58358b trained them on synthetic scans of two sites. scans.npz holds 12 scans of a third site and then 2
training scans. scores.csv has that release's score for the second class, from each model under each ``shares``.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from atlasite import InputError, explain, load_model
from atlasite.io.store import read_cohort
from atlasite.studies.your_study.saved_model_text import explanation_methods

FOLDER = Path(__file__).parent / "format2"
SCANS = read_cohort(FOLDER / "scans.npz").scans
SCORES = pd.read_csv(FOLDER / "scores.csv", index_col=["model", "shares"])


@pytest.mark.parametrize(("name", "shares"), SCORES.index.tolist())
def test_an_old_model_gives_its_old_scores(name, shares):
    model = load_model(FOLDER / f"{name}.model")
    table = (model if shares == "alone" else model.adapting(shares)).table(SCANS[:12])
    np.testing.assert_allclose(table.iloc[:, -1], SCORES.loc[name, shares], atol=1e-4)


@pytest.mark.parametrize("name", SCORES.index.unique("model"))
def test_an_old_model_knows_its_training_scans_and_is_explained(name):
    model = load_model(FOLDER / f"{name}.model")
    assert model.trained_on(SCANS).tolist() == [False] * 12 + [True] * 2
    assert explanation_methods(model, explain(model))[0].startswith("A model was trained on scans from 2 sites")


@pytest.mark.parametrize("shares", ["training", "control=1,patient=1"])
def test_an_old_model_that_does_not_adapt_must_be_fitted_again_for_a_new_site(shares):
    with pytest.raises(InputError, match=r"from an earlier atlasite.*Fit it again\.$"):
        load_model(FOLDER / "logistic.model").adapting(shares)
