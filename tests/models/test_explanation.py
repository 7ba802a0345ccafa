from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import RidgeClassifier

import atlasite
from atlasite import InputError
from atlasite.data.scans import Scans, Signals
from atlasite.methods.registry import METHODS, savable
from atlasite.models.edge_weights import linear_scores

ATLAS, OTHER = "aal116to20", "ho110to8"
PLANTED = [(0, 7), (2, 11), (4, 15), (9, 18), (13, 16)]
SETTINGS = {"malrr": {"atlas": ATLAS}}


@pytest.fixture(scope="module")
def planted():
    """Scans and labels. Each planted pair of regions shares a signal in patients, and has two of its own otherwise."""
    cohort, rng = atlasite.synthetic_cohort(120, atlases=[ATLAS, OTHER], effect=0), np.random.default_rng(0)
    series = [one / one.std(axis=0) for one in cohort.scans.series(ATLAS)]
    for one, label in zip(series, cohort.labels, strict=True):
        for pair in PLANTED:
            one[:, pair] += 0.7 * rng.standard_normal((len(one), 1 if label == "patient" else 2))
    signals = cohort.scans.signals | {ATLAS: Signals.from_series(cohort.scans.atlas(ATLAS), series)}
    return Scans(cohort.ids, cohort.persons, cohort.sites, signals), cohort.labels


def saved(model, scans, folder):
    atlasite.save_model(model, folder / "model", scans=scans, keep_training_scans=True)
    return atlasite.load_model(folder / "model")


def planted_among_top(explanation):
    regions, top = explanation.atlases[ATLAS].regions, explanation.edges.head(len(PLANTED))
    wanted = {(ATLAS, regions[first], regions[second]) for first, second in PLANTED}
    return len(wanted & set(zip(top["atlas"], top["region_a"], top["region_b"], strict=True)))


@pytest.mark.parametrize("method", savable())
@pytest.mark.slow
def test_the_top_edges_are_the_planted_ones_unless_the_labels_are_shuffled(method, planted, tmp_path):
    scans, labels = planted
    model = METHODS[method].estimator(**SETTINGS.get(method, {}))
    loaded = saved(model.fit(scans, labels), scans, tmp_path)
    for explanation in (atlasite.explain(loaded), atlasite.explain(loaded, scans), atlasite.explain(model, scans)):
        assert planted_among_top(explanation) == len(PLANTED)
        assert (explanation.edges["weight"].head(len(PLANTED)) > 0).all()
        assert set(explanation.edges["class"]) == {"patient"}
    model.set_params(**({"calibrate": False} if method == "aidfusion" else {}))  # one network is quicker
    shuffles = (np.random.default_rng(seed).permutation(labels) for seed in range(2))
    assert np.mean([planted_among_top(atlasite.explain(model.fit(scans, one), scans)) for one in shuffles]) <= 1


def with_matrices(scans, matrices):
    signals = Signals(scans.atlas(OTHER), list(matrices.astype(np.float32)), is_series=False)
    return Scans(scans.ids, scans.persons, scans.sites, scans.signals | {OTHER: signals})


@pytest.mark.parametrize(
    "model",
    [
        atlasite.Logistic(),
        atlasite.MaLRRClassifier([ATLAS, OTHER], n_components=10, search_budget=1),
        atlasite.MaLRRClassifier(OTHER, n_components=10, n_rows=4, search_budget=1, class_weight=None, max_iter=300),
        *(atlasite.AIDFusion(variant=name, width=8, max_epochs=2) for name in ("regional", "paper", "released")),
    ],
    ids=["logistic", "malrr", "malrr_rectangular", "regional", "paper", "released"],
)
@pytest.mark.slow
def test_a_weight_is_the_slope_of_the_score(model, planted):
    scans, labels = planted
    target, step = scans[scans.sites == "site3"], 0.02
    model.fit(scans, labels, **({"target_scans": target} if isinstance(model, atlasite.MaLRRClassifier) else {}))
    top = atlasite.explain(model, target).edges.query("atlas == @OTHER").iloc[0]
    ends = np.flatnonzero(np.isin(scans.atlas(OTHER).regions, [top["region_a"], top["region_b"]]))
    means = []
    for change in (-step, step):
        matrices = target.connectivity(OTHER)
        matrices[:, ends, ends[::-1]] += change
        scores = linear_scores(model, with_matrices(target, matrices)).mean(axis=0)
        means.append(scores[-1] - scores[:-1].sum())
    assert top["weight"] == pytest.approx((means[1] - means[0]) / (2 * step), rel=0.05)


@pytest.mark.slow
def test_a_linear_models_pattern_is_the_covariance_times_its_weights(planted):
    scans, labels = planted
    model = atlasite.Logistic(measure="tangent").fit(scans, labels)
    edges = atlasite.explain(model, scans).numbered_edges
    covariance, weights = np.cov(model.features_.transform(scans).T, bias=True), edges["weight"].to_numpy()
    expected = covariance @ weights / np.sqrt(weights @ covariance @ weights)
    np.testing.assert_allclose(edges["pattern"], expected, atol=1e-5)


@pytest.mark.parametrize("method", savable())
@pytest.mark.slow
def test_each_of_three_classes_is_explained_against_the_others(method):
    cohort = atlasite.synthetic_cohort(45, classes=["a", "b", "c"], atlases=[OTHER])
    settings = {"aidfusion": {"width": 8, "max_epochs": 1}, "malrr": {"n_components": 5, "search_budget": 1}}
    model = METHODS[method].estimator(**settings.get(method, {})).fit(cohort.scans, cohort.labels)
    weights = atlasite.explain(model, cohort.scans).edges.pivot_table("weight", ["region_a", "region_b"], "class")
    assert weights.shape == (28, 3)
    assert weights.sum(axis=1).abs().max() < 1e-5 * weights.abs().max(axis=None)


def test_the_sign_follows_the_class_that_is_not_the_controls(planted):
    scans, labels = planted
    model = atlasite.Logistic().fit(scans, np.where(labels == "patient", "autism", "control"))
    top = atlasite.explain(model, scans).edges.head(len(PLANTED))
    assert set(top["class"]) == {"autism"}
    assert (top[["weight", "pattern"]] > 0).all(axis=None)


@pytest.mark.slow
def test_regions_and_networks_average_their_edges(planted, tmp_path):
    scans, labels = planted
    explanation = atlasite.explain(saved(atlasite.Logistic(ATLAS).fit(scans, labels), scans, tmp_path))
    edges, atlas = explanation.edges, scans.atlas(ATLAS)
    assert dict(explanation.regions[["region", "network"]].to_numpy()) == dict(
        zip(atlas.regions, atlas.networks, strict=True)
    )
    assert set(explanation.regions["region"].head(10)) == set(atlas.regions[np.ravel(PLANTED)])
    for row in explanation.regions.itertuples():
        own = edges.query("region_a == @row.region or region_b == @row.region")["weight"]
        assert (row.mean_weight, row.mean_absolute_weight) == pytest.approx((own.mean(), own.abs().mean()))
    pairs = [{first, second} for first, second in zip(edges["network_a"], edges["network_b"], strict=True)]
    for row in explanation.networks.itertuples():
        own = edges["weight"][[pair == {row.network_a, row.network_b} for pair in pairs]]
        assert (row.edges, row.mean_weight) == pytest.approx((len(own), own.mean()))


def test_a_model_for_one_site_is_explained_on_that_sites_scans(planted):
    scans, labels = planted
    new = scans.sites == "site3"
    model = atlasite.MaLRRClassifier(ATLAS, classifier="knn", search_budget=1)
    model.fit(scans[~new], labels[~new], scans[new])
    explanation = atlasite.explain(model, scans)
    assert explanation.edges.equals(atlasite.explain(model, scans[new]).edges)
    assert "that site's 40 of the 120" in explanation.notes[0]
    assert "linear approximation" in explanation.meaning
    with pytest.raises(InputError, match="fitted for site site3"):
        atlasite.explain(model, scans[~new])


@pytest.mark.parametrize("path", sorted(Path(__file__).parent.glob("format1/*.model")), ids=lambda path: path.stem)
def test_a_model_of_an_earlier_release_is_explained_or_asks_for_scans(path):
    model = atlasite.load_model(path)
    if path.stem == "aidfusion":  # saved without a summary of its training scans
        with pytest.raises(InputError, match="Give it scans"):
            atlasite.explain(model)
    else:
        explanation = atlasite.explain(model)
        constant = pd.read_csv(path.with_suffix(".csv")).iloc[:, -1].nunique() == 1
        assert (not explanation.edges["weight"].any()) == constant == ("Every weight is zero" in str(explanation.notes))


def test_what_cannot_be_explained_is_refused(planted):
    scans, labels = planted
    with pytest.raises(InputError, match="not fitted"):
        atlasite.explain(atlasite.Logistic(), scans)
    for model in ("my.model", atlasite.adapted("combat", RidgeClassifier())):
        with pytest.raises(InputError, match="cannot be explained"):
            atlasite.explain(model, scans)
    model = atlasite.Logistic().fit(scans, labels)
    with pytest.raises(InputError, match="Pass scans too"):
        atlasite.explain(model)
    assert "pattern" not in atlasite.explain(model, scans[:2]).edges


def test_a_malrr_file_of_weights_alone_is_explained_as_the_fitted_model_is(planted, tmp_path):
    scans, labels = planted
    target, model = scans.sites == "site3", atlasite.MaLRRClassifier(ATLAS, n_components=5, search_budget=1)
    atlasite.save_model(model.fit(scans[~target], labels[~target], scans[target]), tmp_path / "m", scans=scans[~target])
    weights = [atlasite.explain(one, scans).edges["weight"] for one in (atlasite.load_model(tmp_path / "m"), model)]
    np.testing.assert_allclose(*weights, atol=1e-6)


@pytest.mark.parametrize("training_sites", [["site1"], ["site1", "site2"]])
def test_a_saved_malrr_without_a_target_is_explained_as_it_scores(training_sites, planted, tmp_path):
    scans, labels = planted
    known = np.isin(scans.sites, training_sites)
    model = atlasite.MaLRRClassifier(ATLAS, n_components=5, search_budget=1).fit(scans[known], labels[known])
    loaded = saved(model, scans[known], tmp_path)
    for site in ("site1", "site3"):
        given = scans[scans.sites == site]
        linear = given.edges(ATLAS) @ atlasite.explain(loaded, given).numbered_edges["weight"].to_numpy()
        assert np.ptp(loaded.decision_function(given) - linear) < 1e-4 < np.ptp(linear)
