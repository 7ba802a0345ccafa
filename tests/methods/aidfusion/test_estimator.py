from dataclasses import replace

import numpy as np
import pytest
import torch

from atlasite import AIDFusion, InputError
from atlasite.data.scans import Scans
from atlasite.data.splits import validation_split
from atlasite.methods.aidfusion.estimator import calibration_folds
from atlasite.methods.aidfusion.sites import SiteCentring
from neural_helpers import ATLASES, as_matrices, small

pytestmark = pytest.mark.slow


def with_signals(scans, name, **changes):
    return Scans(scans.ids, scans.persons, scans.sites, scans.signals | {name: replace(scans.under(name), **changes)})


def loss_terms(diagnostics):
    return {name.removeprefix("loss/") for name in diagnostics if name.startswith("loss/")}


@pytest.fixture(scope="module")
def model(cohort):
    return small(AIDFusion, atlases=None).fit(cohort.scans, cohort.labels)


def test_diagnostics(model, cohort):
    found = model.diagnostics(cohort.scans)
    weights = {"cross_entropy": 1, "subject": 0.1, "population": 0.1, "entropy": 0.01, "orthogonal": 1}
    total = sum(weight * found[f"loss/{term}"] for term, weight in weights.items())
    np.testing.assert_allclose(found["train_loss"], total, rtol=1e-5)
    assert found["pooled_difference"].shape == (10, 8)
    assert found["pooled_difference"].min() >= 0

    inputs = [torch.tensor(cohort.scans.connectivity(name, dtype=np.float32)) for name in model.atlases_]
    with torch.no_grad():
        attention = model.network_.attention(inputs)[2].mean(dim=0).numpy()
        readouts = model.network_.read_out(model.network_.encode(inputs))
        first, second, _ = (torch.nn.functional.normalize(one[:64]) for one in readouts)
    assert found["attention/ho110to16"].dtype == np.float32
    np.testing.assert_allclose(found["attention/ho110to16"], attention, atol=1e-6)
    assert (attention.sum(axis=1) < 1).all()
    np.testing.assert_allclose(found["similarity_difference"], first @ first.T - second @ second.T, atol=1e-5)


@pytest.mark.parametrize(
    ("component", "terms", "fewer_parameters"),
    [
        ("incompatible_nodes", {"orthogonal"}, 3 * 4 * 8),
        ("message_passing", set(), 8 * 8 + 8),
        ("subject_consistency", {"subject", "entropy"}, 3 * (8 + 2) * (8 + 10)),
        ("population_consistency", {"population"}, 0),
    ],
)
def test_each_component_switches_off(model, cohort, component, terms, fewer_parameters):
    whole = model.diagnostics(cohort.scans[:5])
    ablated = small(AIDFusion, atlases=None, **{component: False}).fit(cohort.scans[:30], cohort.labels[:30])
    found = ablated.diagnostics(cohort.scans[:5])
    assert loss_terms(whole) - loss_terms(found) == terms
    assert whole["n_parameters"] - found["n_parameters"] == fewer_parameters
    assert found["pooled_difference"].any()


def test_one_atlas_has_only_the_cross_entropy(cohort):
    model = small(AIDFusion, atlases=["AAL116to24"]).fit(cohort.scans, cohort.labels)
    assert model.atlases_ == ["aal116to24"]
    assert loss_terms(model.diagnostics(cohort.scans[:1])) == {"cross_entropy"}


def test_message_passing_needs_centroids(cohort):
    atlas = replace(cohort.scans.atlas(ATLASES[1]), centroids=np.full((20, 3), np.nan))
    scans = with_signals(cohort.scans[:30], ATLASES[1], atlas=atlas)
    with pytest.raises(InputError, match=r"schaefer100to20 are not known.*message_passing"):
        small(AIDFusion).fit(scans, cohort.labels[:30])
    assert len(small(AIDFusion, message_passing=False).fit(scans, cohort.labels[:30]).predict(scans)) == 30


@pytest.mark.parametrize(
    "settings", [{}, {"variant": "paper"}, {"variant": "released", "centre_sites": True}, {"atlases": ATLASES[:1]}]
)
def test_a_saved_state_predicts_the_same(cohort, tmp_path, settings):
    model = small(AIDFusion, **settings).fit(cohort.scans[:40], cohort.labels[:40])
    np.savez(tmp_path / "state.npz", **model.export_state())
    with np.load(tmp_path / "state.npz", allow_pickle=False) as state:
        restored = AIDFusion(**model.get_params()).restore_state(dict(state))
    np.testing.assert_array_equal(restored.predict_proba(cohort.scans), model.predict_proba(cohort.scans))
    np.testing.assert_array_equal(restored.predict(cohort.scans), model.predict(cohort.scans))
    np.testing.assert_equal(restored.diagnostics(cohort.scans[:4]), model.diagnostics(cohort.scans[:4]))


@pytest.mark.parametrize("settings", [{"width": 9}, {"centre_sites": True}, {"message_passing": False}])
def test_a_state_made_with_other_settings_is_refused(model, settings):
    with pytest.raises(InputError, match="other settings"):
        AIDFusion(**model.get_params() | settings).restore_state(model.export_state())


def test_centring_uses_training_means_for_known_sites_and_given_means_for_new_ones():
    rng = np.random.default_rng(0)
    training, given = rng.standard_normal((2, 9, 4, 4)).astype(np.float32)
    centred = given.copy()
    SiteCentring.learn(training, np.repeat(["a", "b"], [3, 6])).apply(centred, np.repeat(["b", "new"], [1, 8]))
    grand = training.mean(axis=0)
    np.testing.assert_allclose(centred[0], given[0] - training[3:].mean(axis=0) + grand, atol=1e-6)
    np.testing.assert_allclose(centred[1:], given[1:] - given[1:].mean(axis=0) + grand, atol=1e-6)


def test_centring_removes_the_offset_of_a_new_site(cohort):
    known = cohort[cohort.sites != "site3"]
    model = small(AIDFusion, centre_sites=True).fit(known.scans, known.labels)
    new = as_matrices(cohort.scans[cohort.sites == "site3"])
    shifted = with_signals(new, ATLASES[0], arrays=[one - 0.2 for one in new.under(ATLASES[0]).arrays])
    np.testing.assert_allclose(model.predict_proba(shifted), model.predict_proba(new), atol=1e-6)
    assert len(model.predict(known.scans[0])) == 1
    with pytest.raises(InputError, match=r"site3 was not in training.*only 4"):
        model.predict(new[:4])


def test_a_mean_readout_is_a_regional_one_with_constant_weights(cohort):
    mean, regional = (
        small(AIDFusion, readout=readout, calibrate=False).fit(cohort.scans, cohort.labels)
        for readout in ("mean", "regional")
    )
    constant = {f"readouts.{a}.weights": torch.full((n, 8), 0.1 / n**0.5) for a, n in enumerate(mean.regions_)}
    regional.network_.load_state_dict(mean.network_.state_dict() | constant)
    np.testing.assert_allclose(regional.predict_proba(cohort.scans), mean.predict_proba(cohort.scans), atol=1e-6)


def test_the_rate_falls_along_a_cosine_and_a_small_cohort_gets_small_batches(cohort):
    model = AIDFusion(ATLASES, width=4, max_epochs=4, calibrate=False).fit(cohort.scans[:24], cohort.labels[:24])
    np.testing.assert_allclose(model.history_["learning_rate"], 1e-3 * np.cos(np.arange(4) * np.pi / 8) ** 2)
    assert [model._schedule(n).batch_size for n in (8, 37, 784)] == [2, 4, 32]
    assert AIDFusion(variant="paper")._schedule(900).batch_size == 100
    with pytest.raises(InputError, match="Give one of them"):
        small(AIDFusion, batch_size=5).fit(cohort.scans, cohort.labels)


@pytest.mark.parametrize(("n_scans", "networks", "held_out"), [(36, 3, 36), (180, 4, 80), (810, 1, 90)])
def test_calibration_holds_out_all_of_a_small_cohort_and_a_ninth_of_a_large_one(n_scans, networks, held_out):
    scans, labels = Scans(range(n_scans), range(n_scans), ["site"] * n_scans, {}), np.arange(n_scans) % 2
    folds = calibration_folds(scans, labels, 0)
    assert (len(folds), len({row for _, rows in folds for row in rows})) == (networks, held_out)
    assert networks > 1 or list(folds[0][1]) == list(validation_split(scans, labels, 9, 0)[1])


def test_labels_that_mean_nothing_get_no_sure_probabilities(cohort):
    labels, settings = (
        np.random.default_rng(0).permutation(cohort.labels[:60]),
        {"width": 16, "max_epochs": 60, "init_lr": 3e-3},
    )
    raw, calibrated = (
        AIDFusion(ATLASES[:1], dropout=0, calibrate=choice, **settings).fit(cohort.scans[:60], labels)
        for choice in (False, True)
    )
    sureness = [model.predict_proba(cohort.scans[60:]).max(axis=1).mean() for model in (raw, calibrated)]
    assert sureness[0] > 0.8 and sureness[1] < 0.6
