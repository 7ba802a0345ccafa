import numpy as np
from sklearn.decomposition import PCA
from sklearn.svm import SVC

from adaptation_helpers import hold_out
from atlasite.methods.baselines.pooled import Baseline1, CentredPCA

ATLAS = "aal116to24"


def test_baseline1_is_a_linear_svm_on_the_edges(cohort):
    sources, target = hold_out(cohort)
    svm = SVC(kernel="linear").fit(sources.scans.edges(ATLAS), sources.labels)
    model, edges = Baseline1(ATLAS).fit(sources.scans, sources.labels), target.scans.edges(ATLAS)
    np.testing.assert_allclose(model.decision_function(target.scans), svm.decision_function(edges), atol=0.01)
    assert list(model.predict(target.scans)) == list(svm.predict(edges))


def test_centred_pca_equals_the_steps_in_scikit_learn(cohort):
    sources, target = hold_out(cohort)
    edges = cohort.scans.edges(ATLAS)
    centred = edges - np.array([edges[cohort.sites == site].mean(axis=0) for site in cohort.sites])
    reduced = PCA(10, svd_solver="full").fit_transform(centred)
    reduced /= np.sqrt((reduced**2).sum(axis=1).mean())
    svm = SVC(kernel="linear").fit(reduced[cohort.sites != "site1"], sources.labels)
    model = CentredPCA(ATLAS, n_components=10, C=1, class_weight=None).fit(sources.scans, sources.labels, target.scans)
    expected = svm.decision_function(reduced[cohort.sites == "site1"])
    np.testing.assert_allclose(model.decision_function(target.scans), expected, atol=0.01)
