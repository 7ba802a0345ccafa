from dataclasses import replace

import numpy as np
import pytest

from atlasite import load_cohort, synthetic_cohort
from atlasite.data.connectivity import regress_global_signal
from atlasite.data.scans import Scans
from atlasite.models.familiarity import Familiarity

pytestmark = pytest.mark.slow

NOISE = np.random.default_rng(0)
CHANGES = {
    "rounded": lambda series: np.round(series / series.std(axis=0) * 256),
    "cut short": lambda series: series[:60],
    "first frames dropped": lambda series: series[5:],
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


PIPELINES = {
    "both ends cut": lambda series: series[10:-10],
    "scrubbed": lambda series: np.delete(series, np.s_[::7], axis=0),
    "smoothed": lambda series: series[1:] + series[:-1],
    "global signal": lambda series: regress_global_signal(series, np.ones(series.shape[1])),
}


def assert_recognised_after_any_pipeline(scans):
    half = len(scans) // 2
    known = Familiarity.of(scans[:half], ["aal116"])
    for name, change in PIPELINES.items():
        signals = replace(scans.under("aal116"), arrays=list(map(change, scans.series("aal116"))))
        found = known.trained_on(Scans(scans.ids, scans.persons, scans.sites, {"aal116": signals}))
        assert found.tolist() == [row < half for row in range(len(scans))], name


def test_training_scans_and_no_others_are_recognised_after_other_preprocessing():
    assert_recognised_after_any_pipeline(synthetic_cohort(40, atlases=["aal116"], effect=1.5).scans)


def test_so_are_real_ones(real_data):
    scans = load_cohort(real_data / "neurocon", atlases=["aal116"]).scans
    assert_recognised_after_any_pipeline(scans[NOISE.permutation(len(scans))])
