from dataclasses import replace

import numpy as np
import pytest

from atlasite import synthetic_cohort
from atlasite.data.scans import Scans
from atlasite.models.familiarity import Familiarity

pytestmark = pytest.mark.slow

NOISE = np.random.default_rng(0)
CHANGES = {
    "rounded": lambda series: np.round(series / series.std(axis=0) * 256),
    "cut short": lambda series: series[:60],
    "rescaled": lambda series: 100 * series + 1000,
    "faint noise": lambda series: series + 0.003 * series.std(axis=0) * NOISE.normal(size=series.shape),
    "matrix": lambda series: np.corrcoef(series.T).round(4),
}


@pytest.mark.parametrize("atlas", ["aal116to6", "aal116to40"])
@pytest.mark.parametrize("change", CHANGES)
def test_training_scans_and_no_others_are_recognised_after_a_change(atlas, change):
    scans = synthetic_cohort(120, atlases=[atlas], effect=1.5).scans
    known = Familiarity.of(scans[:60], [atlas])
    arrays = [CHANGES[change](series) for series in scans.series(atlas)]
    signals = replace(scans.under(atlas), arrays=arrays, is_series=change != "matrix")
    found = known.trained_on(Scans(range(120), range(120), scans.sites, {atlas: signals}))
    assert found.tolist() == [True] * 60 + [False] * 60
