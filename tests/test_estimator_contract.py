"""The public classifiers inside scikit-learn's own tools."""

import numpy as np
import pytest
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut, StratifiedGroupKFold, cross_val_score

from saved_models import scores, tiny_cohort, tiny_estimator

GRIDS = {"aidfusion": {"width": [4, 8]}, "malrr": {"n_components": [3, 6]}, "sitefusion": {"penalties": [[0.1], [9]]}}
pytestmark = [pytest.mark.slow, pytest.mark.parametrize("method", GRIDS)]


@pytest.fixture(scope="module")
def cohort():
    return tiny_cohort()


def test_a_clone_is_unfitted_and_refits_to_the_same_scores(cohort, method):
    estimator = tiny_estimator(method)
    settings = estimator.get_params()
    copy = clone(estimator.fit(cohort.scans, cohort.labels))
    assert is_classifier(copy)
    assert copy.get_params() == estimator.get_params() == settings
    with pytest.raises(NotFittedError):
        copy.predict(cohort.scans)
    copy.fit(cohort.scans, cohort.labels)
    np.testing.assert_array_equal(scores(copy, cohort.scans), scores(estimator, cohort.scans))


def test_cross_val_score_over_sites_equals_a_loop(cohort, method):
    expected = []
    for site in np.unique(cohort.sites):
        train, test = cohort[cohort.sites != site], cohort[cohort.sites == site]
        score = scores(tiny_estimator(method).fit(train.scans, train.labels), test.scans)
        expected.append(roc_auc_score(test.labels, score if score.ndim == 1 else score[:, 1]))
    found = cross_val_score(
        tiny_estimator(method),
        cohort.scans,
        cohort.labels,
        groups=cohort.sites,
        cv=LeaveOneGroupOut(),
        scoring="roc_auc",
    )
    np.testing.assert_allclose(found, expected)


def test_grid_search_over_people_refits_its_best_setting(cohort, method):
    search = GridSearchCV(tiny_estimator(method), GRIDS[method], cv=StratifiedGroupKFold(2), error_score="raise")
    search.fit(cohort.scans, cohort.labels, groups=cohort.persons)
    best = tiny_estimator(method, **search.best_params_).fit(cohort.scans, cohort.labels)
    assert np.isfinite(search.cv_results_["mean_test_score"]).all()
    np.testing.assert_array_equal(scores(search, cohort.scans), scores(best, cohort.scans))
