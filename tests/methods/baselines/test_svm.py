import numpy as np
import pytest
from scipy.sparse.csgraph import shortest_path
from sklearn.model_selection import cross_val_score
from sklearn.svm import SVC

from atlasite.data.connectivity import upper_triangle
from atlasite.data.splits import inner_folds
from atlasite.methods.baselines.kernels import closeness
from atlasite.methods.baselines.svm import SVM

pytestmark = pytest.mark.slow

ATLAS = "aal116to24"


def plain_closeness(linked):
    lengths = shortest_path(linked, unweighted=True)
    np.fill_diagonal(lengths, np.inf)
    return 1 / lengths


@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly", "sigmoid", "shortest_path"])
def test_each_kernel_equals_scikit_learns_machine(cohort, kernel):
    model = SVM([ATLAS], kernels=[kernel], class_weight=None).fit(cohort.scans[:80], cohort.labels[:80])
    rows = cohort.scans.edges(ATLAS)
    if kernel == "shortest_path":
        rows = np.stack([upper_triangle(plain_closeness(abs(r) >= 0.3)) for r in cohort.scans.connectivity(ATLAS)])
    options = {"kernel": "poly", "degree": 1} if kernel in ("linear", "shortest_path") else {"kernel": kernel}
    plain = SVC(C=model.c_, gamma="auto", **options).fit(rows[:80], cohort.labels[:80])
    expected = plain.decision_function(rows[80:])
    np.testing.assert_allclose(model.decision_function(cohort.scans[80:]), expected, atol=1e-2)


def test_closeness_handles_long_paths_and_separate_components():
    linked = np.random.default_rng(0).random((60, 60)) < 0.015
    linked |= linked.T
    expected = plain_closeness(linked)
    assert (expected == 0).sum() > 60
    assert expected[expected > 0].min() < 1 / 5
    np.testing.assert_allclose(closeness(linked), expected, rtol=1e-6)


def test_the_kernel_with_the_best_inner_accuracy_wins(cohort):
    edges, folds = cohort.scans.edges(ATLAS), inner_folds(cohort.scans, cohort.labels, 5, 0)

    def accuracy(kernels):
        model = SVM([ATLAS], kernels=kernels, class_weight=None).fit(cohort.scans, cohort.labels)
        plain = SVC(C=model.c_, kernel=model.kernel_, gamma="auto")
        return cross_val_score(plain, edges, cohort.labels, cv=folds).mean()

    assert accuracy(["poly", "rbf", "sigmoid"]) == pytest.approx(max(accuracy([k]) for k in ["poly", "rbf", "sigmoid"]))


def test_with_several_classes_the_prediction_has_the_highest_score(cohort):
    model = SVM(measure="tangent").fit(cohort.scans[:30], cohort.sites[:30])
    scores = model.decision_function(cohort.scans[30:])
    assert scores.shape == (90, 3)
    np.testing.assert_array_equal(model.predict(cohort.scans[30:]), model.classes_[scores.argmax(axis=1)])
