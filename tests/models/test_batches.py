"""A saved model scores each scan alone, and adapts only when it is given a batch's class shares."""

from dataclasses import replace

import numpy as np
import pytest

from atlasite import InputError, load_model, save_model
from atlasite.data.connectivity import spectral_map, standardise
from atlasite.data.scans import Scans
from atlasite.methods.common.class_shares import expected_scores
from atlasite.models.batches import parse_shares
from saved_models import scores, tiny_cohort, tiny_estimator

COHORT = tiny_cohort(n_scans=200, n_sites=5, effect=1.2)
TRAIN, NEW = COHORT[COHORT.sites != "site3"], COHORT[COHORT.sites == "site3"]
PATIENTS = NEW.labels == "patient"
ADAPTING = {
    "combat": {},
    "sitefusion": {},
    "malrr": {},
    "aidfusion": {"centre_sites": True, "max_epochs": 6, "width": 12},
}


def at_site(scans, site):
    return Scans(scans.ids, scans.persons, [site] * len(scans), scans.signals)


def saved(folder, method, scans=TRAIN.scans, **settings):
    estimator = tiny_estimator(method, **ADAPTING.get(method, {}) | settings).fit(scans, TRAIN.labels)
    save_model(estimator, folder / "model", scans=scans, keep_training_scans=method == "malrr")
    return load_model(folder / "model")


@pytest.fixture(scope="module", params=ADAPTING)
def model(request, tmp_path_factory):
    return saved(tmp_path_factory.mktemp("model"), request.param)


@pytest.mark.parametrize("site", ["site3", "site1", "all"])
@pytest.mark.slow
def test_a_scans_score_does_not_depend_on_its_batch(model, site):
    scans = at_site(NEW.scans, site)
    mixed = scores(model, scans)
    np.testing.assert_allclose(scores(model, scans[PATIENTS]), mixed[PATIENTS], atol=1e-5)
    np.testing.assert_allclose(scores(model, scans[3]), mixed[3:4], atol=1e-5)


def test_a_training_site_keeps_its_own_statistics(model):
    assert np.abs(scores(model, at_site(NEW.scans, "site1")) - scores(model, NEW.scans)).max() > 1e-3


def test_class_shares_give_a_batch_of_patients_the_scores_that_they_have_in_a_mixed_one(model):
    def log_odds(shares, scans):
        found = scores(model.adapting(shares), scans)
        return found if found.ndim == 1 else np.log(found[:, 1] / found[:, 0])

    mixed = log_odds("control=20,patient=20", NEW.scans)
    gap = mixed[PATIENTS].mean() - mixed[~PATIENTS].mean()
    corrected, uncorrected = (log_odds(one, NEW.scans[PATIENTS]) for one in ({"control": 0, "patient": 1}, "training"))
    assert abs(corrected.mean() - mixed[PATIENTS].mean()) < 0.2 * gap
    assert mixed[PATIENTS].mean() - uncorrected.mean() > 0.35 * gap


def test_class_shares_need_enough_scans_of_one_site(model):
    with pytest.raises(InputError, match="10 scans or more"):
        model.adapting("control=1,patient=1").predict(NEW.scans[:9])
    with pytest.raises(InputError, match="one site at a time"):
        model.adapting("control=1,patient=1").predict(COHORT.scans)


@pytest.mark.parametrize("method", ["combat", "sitefusion", "malrr"])
@pytest.mark.parametrize("site", ["all", "unknown"])
@pytest.mark.parametrize("only", [True, False])
@pytest.mark.slow
def test_scans_without_a_site_are_not_of_a_training_site(tmp_path, method, site, only):
    sites = np.where(only | (TRAIN.sites == "site1"), site, TRAIN.sites)
    model = saved(tmp_path, method, Scans(TRAIN.ids, TRAIN.persons, sites, TRAIN.scans.signals))
    assert model.training_sites == ([] if only else ["site2", "site4", "site5"])
    for one in (model, model.adapting("training")):
        np.testing.assert_allclose(scores(one, at_site(NEW.scans, site)), scores(one, NEW.scans), atol=1e-5)


def test_a_target_without_a_name_is_refused(tmp_path):
    estimator = tiny_estimator("combat").fit(TRAIN.scans, TRAIN.labels, at_site(NEW.scans, "all"))
    with pytest.raises(InputError, match="The target site is 'all'"):
        save_model(estimator, tmp_path / "model", scans=TRAIN.scans)


def log_odds(model, scans):
    return np.diff(np.log(model.predict_proba(scans)))[:, 0]


@pytest.mark.parametrize(
    ("method", "settings"),
    [("logistic", {}), ("logistic", {"penalties": ["l1"]}), ("aidfusion", {}), ("aidfusion", {"calibrate": False})],
)
def test_a_method_that_does_not_adapt_has_only_its_threshold_moved(tmp_path, method, settings):
    model = saved(tmp_path, method, **{"centre_sites": False} if method == "aidfusion" else {}, **settings)
    means = []
    for shares in ("control=1,patient=0", "training", "control=0,patient=1"):
        moved = log_odds(model.adapting(shares), NEW.scans)
        assert np.ptp(moved - log_odds(model, NEW.scans)) < 1e-6
        means.append(moved.mean())
    assert means[0] < means[1] < means[2]
    assert means[1] == pytest.approx(np.mean(means[::2]), abs=0.1 * np.ptp(means))  # training was balanced


def test_the_shares_of_training_set_each_site_on_its_own(tmp_path):
    model = saved(tmp_path, "logistic").adapting("training")
    together = log_odds(model, COHORT.scans)
    np.testing.assert_allclose(together[COHORT.sites == "site3"], log_odds(model, NEW.scans), atol=1e-5)
    with pytest.raises(InputError, match="site3 has 9"):
        model.predict(COHORT.scans[~np.isin(COHORT.ids, NEW.ids[9:])])


def test_the_default_model_recovers_from_a_scanner_that_makes_everyone_look_ill(tmp_path):
    def shifted(name):
        """Gives each control the patients' mean connectivity, by one linear map of the regions."""
        means = (TRAIN.scans[TRAIN.labels == one].connectivity(name).mean(axis=0) for one in ("control", "patient"))
        control, patient = (spectral_map(mean, np.sqrt) for mean in means)
        arrays = [standardise(one) @ np.linalg.solve(control, patient) for one in NEW.scans.series(name)]
        return replace(NEW.scans.under(name), arrays=arrays)

    model = saved(tmp_path, "logistic")
    scans = Scans(NEW.ids, NEW.persons, NEW.sites, {name: shifted(name) for name in model.atlases})
    assert np.mean(model.predict(scans) == NEW.labels) < 0.65
    for shares in ("training", "control=20,patient=20"):
        assert np.mean(model.adapting(shares).predict(scans) == NEW.labels) > 0.85


def test_both_solvers_of_logistic_regression_expect_the_same_scores(monkeypatch):
    few = tiny_estimator("logistic").fit(TRAIN.scans, TRAIN.labels).expected_scores_
    monkeypatch.setattr("atlasite.methods.common.tuning.MAX_SPAN_ROWS", 10)
    many = tiny_estimator("logistic").fit(TRAIN.scans, TRAIN.labels).expected_scores_
    np.testing.assert_allclose(np.diff(many), np.diff(few), rtol=0.05, atol=0.05)


def test_expected_scores_compare_the_classes_within_sites():
    labels, sites = np.array([0, 0, 0, 1, 0, 1, 1, 1]), np.repeat(["a", "b"], 4)
    centred = 2.0 * labels - np.repeat([0.5, 1.5], 4)  # each site has lost its own mean
    found = expected_scores(np.column_stack([-centred, centred]), labels, sites)
    np.testing.assert_allclose(found, [[1, -1], [-1, 1], [0, 0]])
    assert expected_scores(np.ones((8, 2)), labels, labels) is None


@pytest.mark.parametrize("given", ["B=0.25, a=0.75", "a=15,b=5", {"a": 0.75, "b": 0.25}])
def test_shares_or_counts_are_read(given):
    np.testing.assert_allclose(parse_shares(given, ["a", "b"]), [0.75, 0.25])


@pytest.mark.parametrize("given", ["a=0.3", "a=0.7,b=0.7", "a=1,c=1", "a=-1,b=2", "a=0,b=0", "a=nan,b=1", "half", 0.5])
def test_unclear_shares_are_refused(given):
    with pytest.raises(InputError, match="class shares"):
        parse_shares(given, ["a", "b"])
