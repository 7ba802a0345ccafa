"""What ComBat, MIDA and SiteFusion all promise."""

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut, cross_val_score

from atlasite import InputError, synthetic_cohort
from atlasite.data.scans import Scans, Signals
from atlasite.methods.baselines.combat import ComBat
from atlasite.methods.baselines.mida import MIDA
from atlasite.methods.common.site_adapting import transfer_folds
from atlasite.methods.sitefusion.estimator import SiteFusion

pytestmark = pytest.mark.slow


@pytest.fixture(params=[ComBat, MIDA, SiteFusion])
def method(request):
    return request.param


@pytest.fixture
def split(cohort):
    return cohort[cohort.sites != "site3"], cohort.scans[cohort.sites == "site3"]


def test_finds_the_planted_effect_on_unseen_sites_and_nothing_in_shuffled_labels(method, cohort):
    def accuracy(labels):
        return cross_val_score(method(), cohort.scans, labels, groups=cohort.sites, cv=LeaveOneGroupOut()).mean()

    assert accuracy(cohort.labels) > 0.8
    assert 0.35 < accuracy(np.random.default_rng(0).permutation(cohort.labels)) < 0.65


def test_explicit_and_deferred_targets_agree(method, cohort, split):
    source, target = split
    explicit = method().fit(source.scans, source.labels, target_scans=target)
    deferred = method().fit(source.scans, source.labels)
    expected = explicit.predict_proba(target)
    np.testing.assert_allclose(deferred.predict_proba(cohort.scans)[cohort.sites == "site3"], expected, atol=1e-6)
    np.testing.assert_allclose(explicit.predict_proba(target[:1]), expected[:1], atol=1e-6)


def test_predicting_leaves_no_trace_and_one_scan_of_a_new_site_can_be_scored(method, split):
    source, target = split
    model = method().fit(source.scans, source.labels)
    alone = model.predict_proba(target[:1])
    assert not np.allclose(model.predict_proba(target)[:1], alone, rtol=1e-6, atol=0)
    np.testing.assert_array_equal(model.predict_proba(target[:1]), alone)
    np.testing.assert_allclose(alone.sum(), 1)


def test_a_scan_of_a_training_site_is_scored_independently_of_its_batch(method, cohort):
    model = method().fit(cohort.scans[:90], cohort.labels[:90])
    np.testing.assert_allclose(model.predict_proba(cohort.scans[90:])[:1], model.predict_proba(cohort.scans[90]), 1e-5)


def test_other_sites_than_the_target_are_refused(method, cohort, split):
    source, target = split
    with pytest.raises(InputError, match="refit"):
        method().fit(source.scans, source.labels, target_scans=target).predict(cohort.scans)
    with pytest.raises(InputError, match="one site"):
        method().fit(source.scans, source.labels, target_scans=cohort.scans)


@pytest.mark.parametrize("n_sites", [1, 2])
def test_copes_with_thirty_matrices_of_six_classes_and_repeated_people(method, n_sites):
    small = synthetic_cohort(30, n_sites=n_sites, classes=list("abcdef"), atlases=["aal116to24"], effect=1.5)
    matrices = Signals(small.scans.atlas("aal116to24"), small.scans.connectivity("aal116to24"), is_series=False)
    scans = Scans(small.ids, np.arange(30) % 24, small.sites, {"aal116to24": matrices})
    model = method().fit(scans, small.labels)
    assert model.predict_proba(scans).shape == (30, 6)
    assert model.score(scans, small.labels) > 0.8


def test_works_in_a_grid_search(method, cohort):
    search = GridSearchCV(method(), {"atlases": [["ho110to16"], ["aal116to24"]]}, cv=2, error_score="raise")
    assert search.fit(cohort.scans, cohort.labels).best_score_ > 0.7


def test_tuning_folds_hold_out_whole_sites_unless_that_loses_a_class(cohort):
    def held_out_sites(labels):
        return {len(set(cohort.sites[test])) for _, test in transfer_folds(cohort.scans, labels, 5, 0)}

    assert held_out_sites(cohort.labels) == {1}
    assert held_out_sites(np.where(cohort.sites == "site1", "local", cohort.labels)) == {3}
