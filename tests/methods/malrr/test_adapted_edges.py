import numpy as np
import pytest

from atlasite import InputError, MaLRR, MaLRRClassifier

ATLAS = "ho110to16"


@pytest.mark.parametrize("solver", ["convex", "paper"])
def test_the_adapted_edges_are_those_of_malrr_on_arrays_and_give_the_scores(cohort, solver):
    cohort = cohort[np.lexsort((cohort.ids, cohort.sites))]
    sources, target = cohort[cohort.sites != "site3"][::-1], cohort.scans[cohort.sites == "site3"]
    settings = {"n_components": 6, "solver": solver, "alpha": 1.0, "beta": 10.0, "mu": 1.0}
    model = MaLRRClassifier(ATLAS, search_budget=1, class_weight=None, **settings)
    edges = model.fit(sources.scans, sources.labels, target).transform(cohort.scans)
    assert edges.shape == (len(cohort), len(model.get_feature_names_out()))

    plain = MaLRR(**settings)
    adapted = plain.fit_transform(cohort.scans.edges(ATLAS, dtype=np.float32), sites=cohort.sites, target="site3")
    np.testing.assert_allclose(edges, plain.inverse_transform(adapted), atol=1e-6)
    assert len(plain.get_feature_names_out()) == adapted.shape[1]

    # The target's edges are only projected on the components, about their own mean.
    own, raw = edges[cohort.sites == "site3"], target.edges(ATLAS)
    np.testing.assert_allclose((raw - own) @ (own - raw.mean(axis=0)).T, 0, atol=1e-5)
    assert np.ptp(model.decision_function(target) - own @ model.diagnostics(target)["edge_weight"]) < 1e-5


def test_only_the_targets_scans_and_the_training_scans_have_adapted_edges(cohort):
    sources, target = cohort[cohort.sites != "site3"], cohort.scans[cohort.sites == "site3"]
    model = MaLRRClassifier(ATLAS, n_components=4, search_budget=1, class_weight=None)
    with pytest.raises(InputError, match="as target_scans"):
        model.fit(sources.scans, sources.labels).transform(target)
    with pytest.raises(InputError, match=f"Scan {sources.ids[0]} is from"):
        model.fit(sources.scans[1:], sources.labels[1:], target).transform(sources.scans)
