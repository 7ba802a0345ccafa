import numpy as np
import pandas as pd
import pytest
from neuroCombat import neuroCombat

from atlasite import Edges, InputError
from atlasite.methods.baselines.combat import ComBat
from atlasite.methods.baselines.harmonisation import ComBatEdges, Harmoniser, site_effects


def plain_site_effects(data):
    """The conditional posterior means, with the inverse gamma's shape and rate written out."""
    n = len(data)
    observed_shift, observed_variance = data.mean(axis=0), data.var(axis=0, ddof=1)
    centre, spread = observed_shift.mean(), observed_shift.var(ddof=1)
    m, s2 = observed_variance.mean(), observed_variance.var(ddof=1)
    shape, rate = m**2 / s2 + 2, m * (m**2 / s2 + 1)
    variance = observed_variance
    for _ in range(500):
        shift = (n * observed_shift / variance + centre / spread) / (n / variance + 1 / spread)
        variance = (rate + ((data - shift) ** 2).sum(axis=0) / 2) / (n / 2 + shape - 1)
    return shift, variance


def test_site_effects_equal_the_plain_iteration_and_beat_the_raw_estimates():
    rng = np.random.default_rng(0)
    shift, deviation = rng.normal(0.5, 0.4, 2000), rng.uniform(0.7, 1.4, 2000)
    data = shift + deviation * rng.standard_normal((6, 2000))
    estimates = site_effects(data)
    np.testing.assert_allclose(estimates, plain_site_effects(data), atol=1e-6)
    assert np.std(estimates[0] - shift) < np.std(data.mean(axis=0) - shift)
    assert np.std(estimates[1] - deviation**2) < np.std(data.var(axis=0, ddof=1) - deviation**2)


def test_harmonised_edges_equal_neurocombats():
    rng = np.random.default_rng(0)
    sites = np.repeat([0, 1, 2], [40, 15, 5])
    edges = rng.normal(rng.normal(0, 1, (3, 200))[sites], rng.uniform(0.5, 2, (3, 200))[sites])
    expected = neuroCombat(edges.T, pd.DataFrame({"site": sites}), "site")["data"].T
    harmoniser = Harmoniser.learn(edges, sites)
    for site in range(3):
        gain, offset = harmoniser.site_map(edges[sites == site])
        np.testing.assert_allclose(gain * edges[sites == site] + offset, expected[sites == site], atol=1e-4)


def test_a_new_site_gets_the_training_mean_and_deviation_and_a_constant_edge_stays_constant():
    rng = np.random.default_rng(0)
    train = np.column_stack([rng.normal(1, 2, (2000, 20)), np.full(2000, 7.0)])
    new = rng.normal(rng.normal(0, 5, 21), rng.uniform(1, 6, 21), (2000, 21))
    gain, offset = Harmoniser.learn(train, np.zeros(2000)).site_map(new)
    np.testing.assert_allclose((gain * new + offset).mean(axis=0), train.mean(axis=0), atol=0.05)
    np.testing.assert_allclose((gain * new + offset).std(axis=0), train.std(axis=0), rtol=0.03)


@pytest.mark.slow
def test_the_targets_effects_come_from_its_labelled_and_unlabelled_scans(cohort):
    train, target = cohort[:100], cohort.scans[cohort.sites == "site1"]
    model = ComBat().fit(train.scans, train.labels, target_scans=target)
    np.testing.assert_allclose(model.site_maps_["site1"], model.harmoniser_.site_map(model.features_(target)))


def test_the_classifier_gives_the_edges_that_it_classifies(cohort):
    train = cohort[cohort.sites != "site3"]
    model = ComBat("ho110to16").fit(train.scans, train.labels)
    edges = model.transform(cohort.scans)
    np.testing.assert_allclose(model.model_.probabilities(edges), model.predict_proba(cohort.scans))
    harmoniser = ComBatEdges("ho110to16", measure="tangent").fit(train.scans)
    np.testing.assert_allclose(harmoniser.transform(cohort.scans), edges, atol=1e-5)
    assert model.get_feature_names_out().tolist() == harmoniser.get_feature_names_out().tolist()


def test_an_edges_name_is_that_of_its_column(cohort):
    edges = Edges(["ho110to16", "aal116to24"]).set_output(transform="pandas").fit_transform(cohort.scans)
    regions = cohort.scans.atlas("aal116to24").regions
    expected = cohort.scans.connectivity("aal116to24")[:, 2, 7]
    np.testing.assert_allclose(edges[f"aal116to24:{regions[2]}--{regions[7]}"], expected, atol=1e-6)
    assert edges.columns.is_unique


def test_covariates_are_preserved_as_neurocombat_preserves_them(cohort):
    age = cohort.confounds["age"] + 10 * (cohort.sites == "site1")
    covariates = pd.DataFrame({"age": age, "sex": cohort.confounds["sex"], "group": cohort.labels})
    edges, table = cohort.scans.edges("ho110to16", "fisher_z"), covariates.assign(site=cohort.sites)
    expected = neuroCombat(edges.T, table, "site", ["sex", "group"], ["age"])["data"].T
    model = ComBatEdges("ho110to16").fit(cohort.scans, covariates=covariates)
    np.testing.assert_allclose(model.transform(cohort.scans, covariates=covariates), expected, atol=1e-4)
    np.testing.assert_allclose(model.transform(cohort.scans[5], covariates=covariates[5:6]), expected[5:6], atol=1e-4)
    assert np.abs(ComBatEdges("ho110to16").fit_transform(cohort.scans) - expected).max() > 0.01


@pytest.mark.parametrize(
    ("fitted", "given", "message"),
    [
        (lambda cohort: {"scanner": cohort.sites}, None, "cannot be told from the sites'"),
        (lambda cohort: {"age": [1.0, 2.0]}, None, "each of 120 scans, but got 2"),
        (lambda cohort: {"age": [np.nan, *range(119)]}, None, "has no value of the covariate age"),
        (lambda cohort: cohort.confounds[["age"]], None, "were age, but these are none"),
        (lambda cohort: cohort.confounds[["sex"]], {"sex": ["X"] * 120}, "must be one of F, M"),
    ],
)
def test_covariates_that_cannot_be_used_are_refused(cohort, fitted, given, message):
    with pytest.raises(InputError, match=message):
        ComBatEdges("ho110to16").fit(cohort.scans, covariates=fitted(cohort)).transform(cohort.scans, covariates=given)
