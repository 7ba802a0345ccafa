"""scikit-learn's own checks, on every public estimator that takes a table of features."""

import numpy as np
import pytest
from sklearn.linear_model import RidgeClassifier
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, check_estimator
from sklearn.utils.metaestimators import available_if

import atlasite

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore")]


class MaLRRClassifier(atlasite.MaLRRClassifier):
    """Without ``transform``, which works only after a fit with ``target_scans``. The checks pass none."""

    transform = available_if(lambda self: False)(lambda self: None)


class MaLRR(atlasite.MaLRR):
    """With two sites made up, since it requires them and the checks pass none."""

    def fit(self, X, y=None):
        self.fit_transform(X)
        return self

    def fit_transform(self, X, y=None):
        rows = X.shape[0] if hasattr(X, "shape") else len(np.asarray(X))
        return super().fit_transform(X, sites=np.arange(rows) % 2, target=0)


NO_WEIGHTS = {"check_class_weight_classifiers": "class_weight is 'balanced' or None, and never a weight for each class"}
ONE_SCAN = {"check_fit2d_1sample": "one scan is refused, but with a message about its site, not in the check's words"}
CHECKED = {
    "Logistic": (atlasite.Logistic(n_folds=2), NO_WEIGHTS),
    "ComBat": (atlasite.ComBat(n_folds=2), NO_WEIGHTS),
    "adapted": (atlasite.adapted("combat", RidgeClassifier()), NO_WEIGHTS),
    "ComBatEdges": (atlasite.ComBatEdges(), ONE_SCAN),
    "SiteFusion": (
        atlasite.SiteFusion(n_folds=2, penalties=(1.0,)),
        NO_WEIGHTS | {"check_fit2d_1feature": "it centres each scan's features, which leaves nothing of a single one"},
    ),
    "MaLRRClassifier": (
        MaLRRClassifier(search_budget=1),
        NO_WEIGHTS
        | {
            "check_methods_subset_invariance": "it adapts to the batch that it scores, so other scans matter",
            "check_non_transformer_estimators_n_iter": "without a target site, the solver runs only when it predicts",
        },
    ),
    "MaLRR": (
        MaLRR(),
        ONE_SCAN
        | dict.fromkeys(
            ["check_transformer_general", "check_transformer_data_not_an_array"],
            "fit_transform adapts the sources' scans, whereas transform takes every scan for one of the target's",
        )
        | {
            "check_dtype_object": "a value that is no number raises an InputError, where the check wants a TypeError",
        },
    ),
}


@pytest.mark.parametrize(("estimator", "exceptions"), CHECKED.values(), ids=CHECKED)
def test_it_passes_every_check_but_the_listed_ones(estimator, exceptions):
    results = check_estimator(estimator, on_fail=None, on_skip=None)
    failed = {one["check_name"]: one["exception"] for one in results if one["status"] == "failed"}
    assert len(results) > 40
    assert failed.keys() == exceptions.keys(), failed
    check_dataframe_column_names_consistency(type(estimator).__name__, estimator)
