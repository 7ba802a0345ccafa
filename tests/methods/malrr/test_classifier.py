import io

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC

import atlasite
from adaptation_helpers import forget, hold_out, random_domains
from atlasite import MaLRR, MaLRRClassifier
from atlasite.methods.common.adaptation.domains import CollapseWarning

pytestmark = pytest.mark.slow

ATLAS = "aal116to24"


@pytest.mark.parametrize("solver", ["convex", "paper"])
def test_is_an_svm_on_the_adapted_edges_of_several_atlases(cohort, solver):
    atlases, settings = [ATLAS, "ho110to16"], {"solver": solver, "n_components": 10, "mu": 1.0, "beta": 10.0}
    sources, target = hold_out(cohort)
    edges = np.hstack([cohort.scans.edges(name, "fisher_z") for name in atlases])
    adapted = MaLRR(**settings).fit_transform(edges, sites=cohort.sites, target="site1")
    svm = SVC(kernel="linear", tol=1e-6).fit(adapted[cohort.sites != "site1"], sources.labels)
    model = MaLRRClassifier(atlases, measure="fisher_z", search_budget=1, class_weight=None, **settings).fit(
        sources.scans, sources.labels, target.scans
    )
    expected = svm.decision_function(adapted[cohort.sites == "site1"])
    np.testing.assert_allclose(model.decision_function(target.scans), expected, atol=0.01)


@pytest.mark.parametrize("settings", [{"n_components": 200}, {"n_components": 200, "n_rows": 60, "beta": 10.0}])
def test_edge_maps(cohort, settings):
    sources, target = hold_out(cohort)
    model = MaLRRClassifier(ATLAS, mu=1.0, search_budget=1, **settings).fit(sources.scans, sources.labels, target.scans)
    found, edges = model.diagnostics(target.scans), target.scans.edges(ATLAS)
    centred, scores = edges - edges.mean(axis=0), model.decision_function(target.scans)
    assert found["residuals"].shape == (len(found["objective"]), 4 if "n_rows" in settings else 2)
    assert found["converged"] and not found["collapsed"]
    np.testing.assert_allclose(centred @ found["edge_weight"], scores - scores.mean(), atol=1e-4)
    if "n_rows" in settings:
        state = model.export_state()
        projection = state["projection"] @ state["components"]
        centred = centred @ projection.T @ projection
    np.testing.assert_allclose(found["edge_magnitude"], np.abs(centred).sum(axis=0), rtol=1e-4)


@pytest.mark.filterwarnings("ignore::atlasite.methods.common.adaptation.domains.CollapseWarning")  # as raw edges do
@pytest.mark.parametrize("deferred", [False, True])
@pytest.mark.parametrize(
    "settings",
    [
        {"n_components": 8, "search_budget": 2},
        {"n_components": None, "n_rows": 5, "classifier": "knn", "search_budget": 1},
    ],
)
def test_a_restored_model_predicts_the_same(cohort, deferred, settings):
    sources, target = hold_out(cohort)
    model = MaLRRClassifier(ATLAS, **settings).fit(sources.scans, sources.labels, None if deferred else target.scans)
    score = "predict_proba" if "classifier" in settings else "decision_function"
    expected, file = getattr(model, score)(target.scans), io.BytesIO()
    np.savez(file, **model.export_state())
    file.seek(0)
    forget()
    restored = MaLRRClassifier(**model.get_params()).restore_state(dict(np.load(file)))
    np.testing.assert_array_equal(getattr(restored, score)(target.scans), expected)
    found = model.diagnostics(target.scans)
    found.pop("lengths_kept", None)  # it needs the scans before adaptation, which a file does not keep
    np.testing.assert_equal(restored.diagnostics(target.scans), found)
    assert (restored.atlases_, restored.target_site_) == ([ATLAS], None if deferred else "site1")


@pytest.mark.parametrize(
    ("settings", "warning"), [({"max_iter": 3}, ConvergenceWarning), ({"alpha": 1e-3, "mu": 1.0}, CollapseWarning)]
)
def test_warns_every_time(cohort, settings, warning):
    sources, target = hold_out(cohort)
    model = MaLRRClassifier(ATLAS, n_components=8, search_budget=1, **settings)
    for _ in range(2):
        with pytest.warns(warning, match="site1"):
            model.fit(sources.scans, sources.labels, target.scans)
        with pytest.warns(warning, match="site1"):
            model.fit(sources.scans, sources.labels).predict(target.scans)


def test_one_class_for_the_whole_target_lowers_the_bar_for_collapse():
    domains = random_domains(4, (6, 6))
    verdicts = [[domains.collapsed(share * domains.features, one) for one in (False, True)] for share in (0.05, 0.2, 1)]
    assert verdicts == [[True, True], [False, True], [False, False]]


def test_converges_on_real_scans(real_data):
    sources, target = hold_out(atlasite.load_cohort(real_data / "ABIDE_pcp", atlases=["aal116"]), "NYU")
    model = MaLRRClassifier().fit(sources.scans, sources.labels, target.scans)
    found = model.diagnostics(target.scans)
    assert found["converged"]
    assert len(set(model.predict(target.scans))) == 2 and not found["collapsed"]
    assert found["edge_weight"].shape == found["edge_magnitude"].shape == (6670,)
