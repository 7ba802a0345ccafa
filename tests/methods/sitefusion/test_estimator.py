from dataclasses import replace

import numpy as np
import pytest
from sklearn.base import clone

from atlasite import InputError, SiteFusion
from atlasite.data.scans import Scans
from atlasite.data.splits import site_folds
from atlasite.methods.common.calibration import calibrate
from atlasite.methods.sitefusion.ridge import class_targets, held_out_scores
from atlasite.methods.sitefusion.views import View


@pytest.fixture(scope="module")
def model(cohort):
    return SiteFusion().fit(cohort.scans, cohort.labels)


@pytest.mark.slow
def test_the_strongest_connection_is_the_planted_one(cohort):
    coupled = np.random.default_rng(0).permutation(cohort.labels) == "patient"
    signals = cohort.scans.under("ho110to16")
    mixing = np.eye(16)
    mixing[3, 11] = mixing[11, 3] = 0.3
    arrays = [series @ mixing if planted else series for series, planted in zip(signals.arrays, coupled, strict=True)]
    views = cohort.scans.signals | {"ho110to16": replace(signals, arrays=arrays)}
    top = SiteFusion().fit(Scans(cohort.ids, cohort.persons, cohort.sites, views), coupled).connections(5)
    assert list(top.columns) == ["atlas", "region_a", "region_b", "weight"]
    assert len(top) == 5
    assert top.weight.abs().is_monotonic_decreasing
    assert list(top.iloc[0, :3]) == ["ho110to16", *signals.atlas.regions[[3, 11]]]
    assert top.weight[0] > 0


def test_edge_weights_reproduce_the_log_odds(cohort):
    model = SiteFusion(measures=["tangent"]).fit(cohort.scans, cohort.labels)
    scans = cohort.scans[cohort.sites == "site1"]
    found = model.diagnostics(scans)
    odds = sum(view.rows(scans, "site1") @ found[f"edge_weight/{view.atlas}"] for view in model.views_)
    np.testing.assert_allclose(
        odds + np.diff(model.offsets_), np.diff(np.log(model.predict_proba(scans)))[:, 0], 0, 1e-4
    )
    assert found["choice"][0] == "measures tangent"


def test_the_penalty_is_that_with_the_least_loss_on_held_out_sites(cohort):
    rows = View.learn(cohort.scans, "aal116to24", "fisher_z")[1].astype(float)
    labels, penalties = (cohort.labels == "patient").astype(int), np.array([1e-4, 1, 1e4])
    path = held_out_scores(rows @ rows.T, class_targets(labels), cohort.sites, site_folds(cohort.scans, 3), penalties)
    best = penalties[
        np.argmin([calibrate(scores, labels[np.argsort(cohort.sites, stable=True)]).loss for scores in path])
    ]
    for order in (penalties, np.roll(penalties, 1)):
        model = SiteFusion(["aal116to24"], measures=["fisher_z"], penalties=order.tolist()).fit(cohort.scans, labels)
        assert model.choice_[1] == f"penalty {best:g}"


def test_a_target_seen_in_training_keeps_its_training_statistics(cohort):
    train, target = cohort[:90], cohort.scans[cohort.sites == "site1"]
    explicit = SiteFusion().fit(train.scans, train.labels, target_scans=target)
    deferred = SiteFusion().fit(train.scans, train.labels)
    np.testing.assert_array_equal(explicit.predict_proba(target), deferred.predict_proba(target))


@pytest.mark.parametrize("measure", ["tangent", "fisher_z"])
@pytest.mark.parametrize("explicit", [False, True])
def test_a_restored_model_is_identical(cohort, tmp_path, explicit, measure):
    source, target = cohort[cohort.sites != "site3"], cohort.scans[cohort.sites == "site3"]
    model = SiteFusion(measures=[measure]).fit(source.scans, source.labels, target if explicit else None)
    np.savez(tmp_path / "state.npz", **model.export_state())
    with np.load(tmp_path / "state.npz", allow_pickle=False) as state:
        restored = clone(model).restore_state(dict(state))
    np.testing.assert_array_equal(restored.predict_proba(target[:9]), model.predict_proba(target[:9]))
    assert restored.connections().equals(model.connections())
    assert restored.target_site_ == model.target_site_


def test_a_constant_region_gives_finite_probabilities(cohort):
    signals = cohort.scans.under("ho110to16")
    silenced = replace(signals, arrays=[series * (np.arange(16) > 0) for series in signals.arrays])
    train = Scans(cohort.ids, cohort.persons, cohort.sites, {"ho110to16": silenced})
    assert SiteFusion().fit(train[:90], cohort.labels[:90]).score(cohort.scans[90:], cohort.labels[90:]) > 0.65


def test_bad_input_is_refused(cohort, model):
    with pytest.raises(InputError, match="only one class"):
        SiteFusion().fit(cohort.scans, cohort.sites)
    with pytest.raises(InputError, match="one connection or more"):
        model.connections(0)
    with pytest.raises(InputError, match="newer"):
        SiteFusion().restore_state(model.export_state() | {"format": np.array(2)})
    swapped = cohort.scans.signals | {"ho110to16": cohort.scans.under("aal116to24")}
    with pytest.raises(InputError, match="16 regions"):
        model.predict(Scans(cohort.ids, cohort.persons, cohort.sites, swapped))
