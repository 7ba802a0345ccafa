"""Plain arrays give what the same scans give as a cohort, and input that cannot serve is told what would."""

import numpy as np
import pandas as pd
import pytest
from nilearn.connectome import ConnectivityMeasure
from sklearn import config_context
from sklearn.base import clone
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline

import atlasite
from atlasite import InputError, Logistic, as_scans
from atlasite.methods.common import base
from atlasite.methods.registry import METHODS

ATLAS = "aal116to8"
QUICK = {"n_components": 4, "n_folds": 2, "width": 4, "max_epochs": 2, "mu": 0.1, "search_budget": 1}
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def quick(name, **settings):
    return METHODS[name].estimator(**{key: QUICK[key] for key in QUICK.keys() & METHODS[name].defaults} | settings)


def scores(model, given, **metadata):
    return (getattr(model, "decision_function", None) or model.predict_proba)(given, **metadata)


@pytest.fixture(scope="module")
def cohort():
    return atlasite.synthetic_cohort(36, atlases=[ATLAS], effect=0.8)


@pytest.fixture(scope="module")
def series(cohort):
    return list(cohort.scans.series(ATLAS))


@pytest.fixture(scope="module")
def matrices(cohort):
    return cohort.scans.connectivity(ATLAS)


@pytest.fixture(scope="module")
def edges(cohort):
    return cohort.scans.edges(ATLAS)


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name, one in METHODS.items() if one.takes != "confounds"])
def test_every_method_scores_series_as_it_does_the_same_scans(name, cohort, series):
    old, new = (np.flatnonzero((cohort.sites == "site3") == is_new) for is_new in (False, True))
    model = quick(name).fit(
        [series[row] for row in old], cohort.labels[old], sites=cohort.sites[old], persons=cohort.persons[old]
    )
    # A series is known by its values, and some methods sort the scans by id.
    scans = as_scans(series, sites=cohort.sites, persons=cohort.persons)
    scans.signals = cohort.scans.signals
    expected = scores(quick(name).fit(scans[old], cohort.labels[old]), scans[new])
    np.testing.assert_allclose(scores(model, [series[row] for row in new], sites="site3"), expected, atol=2e-2)


def test_series_matrices_and_a_table_of_the_same_edges_give_one_model(cohort, series, matrices, edges):
    expected = Logistic(n_folds=2).fit(cohort.scans, cohort.labels).predict_proba(cohort.scans)
    for given in (series, pd.Series(series), matrices, edges, edges.tolist(), pd.DataFrame(edges), {"mine": series}):
        model = Logistic(n_folds=2).fit(given, cohort.labels, sites=cohort.sites, persons=cohort.persons)
        np.testing.assert_allclose(model.predict_proba(given), expected, atol=1e-4)


@pytest.mark.parametrize("kind", ["correlation", "partial correlation", "tangent", "covariance"])
def test_nilearns_matrices_keep_their_values(series, kind):
    given = ConnectivityMeasure(kind=kind).fit_transform(series)
    np.testing.assert_allclose(atlasite.Edges().fit_transform(given), given[:, *np.triu_indices(8, 1)], atol=1e-6)


@pytest.mark.parametrize("name", ["logistic", "combat", "sitefusion", "malrr"])
def test_after_nilearn_in_a_pipeline_it_does_not_matter_whether_the_matrices_are_flattened(cohort, series, name):
    steps = (ConnectivityMeasure(kind="tangent", vectorize=flat, discard_diagonal=True) for flat in (False, True))
    square, flat = (
        scores(make_pipeline(step, quick(name)).fit(series[:24], cohort.labels[:24]), series[24:]) for step in steps
    )
    assert np.ptp(square, axis=0).max() > 0.1
    np.testing.assert_allclose(square, flat, atol=5e-3)


def test_routing_takes_sites_and_people_to_fit_and_sites_to_score(cohort, matrices, monkeypatch):
    pairs, seen, inner_folds = np.arange(len(cohort)) // 2, [], base.inner_folds
    model, folds = atlasite.adapted("combat", RidgeClassifier()), StratifiedKFold(2, shuffle=True, random_state=0)
    bundled = as_scans(matrices, sites=cohort.sites, persons=pairs)
    with config_context(enable_metadata_routing=True):
        found = cross_val_score(model, matrices, cohort.labels, cv=folds, params={"sites": cohort.sites})
        assert found.tolist() == cross_val_score(model, bundled, cohort.labels, cv=folds).tolist()
        monkeypatch.setattr(base, "inner_folds", lambda scans, *rest: seen.append(scans) or inner_folds(scans, *rest))
        search = GridSearchCV(make_pipeline(Logistic()), {"logistic__n_folds": [2]}, cv=folds)
        search.fit(matrices, cohort.labels, sites=cohort.sites, persons=pairs)
    assert (seen[-1].persons.tolist(), seen[-1].sites.tolist()) == (bundled.persons.tolist(), cohort.sites.tolist())


def test_a_model_that_uses_sites_assumes_none(cohort, edges):
    model = atlasite.ComBatEdges().fit(edges, sites=cohort.sites)
    with pytest.raises(InputError, match=r"trained on 3 sites.*Pass `sites`.*as_scans"):
        model.transform(edges)
    expected = atlasite.ComBatEdges(measure="pearson").fit_transform(cohort.scans)
    np.testing.assert_allclose(model.transform(edges, sites=cohort.sites), expected, atol=1e-6)


def test_plain_target_scans_are_a_site_of_their_own(cohort, edges):
    new = cohort.sites == "site3"
    sources = np.where(cohort.sites == "site1", "target", "other")[~new]
    model = quick("malrr").fit(edges[~new], cohort.labels[~new], edges[new], sites=sources)
    later = quick("malrr").fit(edges[~new], cohort.labels[~new], sites=sources)
    np.testing.assert_allclose(model.decision_function(edges[new]), scores(later, edges[new], sites="new"), atol=1e-2)
    assert model.transform(edges[~new][::-1], sites=sources[::-1]).shape == edges[~new].shape


def test_copies_of_a_scan_are_one_person(series):
    assert as_scans([*series[:2], series[0]]).persons.tolist() == ["scan0", "scan1", "scan0"]


def test_named_columns_are_matched_by_name(cohort, series):
    frames = [pd.DataFrame(one, columns=list("abcdefgh")) for one in series]
    edges = atlasite.Edges().fit(frames)
    np.testing.assert_allclose(edges.transform([one.iloc[:, ::-1] for one in frames]), edges.transform(frames))
    assert edges.get_feature_names_out()[0] == "roi:a--b"
    assert atlasite.ComBatEdges().fit(frames[0]).get_feature_names_out().tolist() == list("abcdefgh")


def with_value(array, value):
    array = array.copy()
    array[3, 0, 1] = array[3, 1, 0] = value
    return array


@pytest.mark.parametrize(
    ("model", "change", "message"),
    [
        (atlasite.AIDFusion(), lambda m: m[:, 0], "table of features does not hold. Give a list.*vectorize=False"),
        (Logistic(measure="tangent"), lambda m: m[:, 0], "cannot be computed from a table"),
        (Logistic(measure="partial"), lambda m: 3 * m, "cannot be computed from matrices that are not correlations"),
        (Logistic(["aal116", "cc200"]), lambda m: m, "hold one atlas.*as_scans"),
        (Logistic("aal116"), lambda m: m, "has 8 columns, but aal116 has 116 regions"),
        (Logistic(), iter, "Expected scans, but got iterator"),
        (Logistic(3), lambda m: m, "atlases is 3"),
        (Logistic(), np.triu, "not symmetric"),
        (Logistic(), lambda m: [*m[:-1], m[-1, :7, :7]], "position 35 has 7 columns, but the first scan has 8"),
        (Logistic(), lambda m: [*m[:-1], np.vstack(m[:3])], "is a symmetric matrix, but the one at 35 is not"),
        (Logistic(), lambda m: with_value(m, np.nan), "position 3 has no value for regions 1 and 2"),
        (Logistic(), lambda m: with_value(3 * m, np.inf), "position 3 has NaN or infinity"),
        (Logistic(), lambda m: m[:, None], r"has shape \(1, 8, 8\)"),
        (Logistic(), lambda m: m[:5], "one label for each of 5 scans"),
        (Logistic(), lambda m: ["scan.nii"] * len(m), "Give a .* table of finite numbers, or a list"),
    ],
)
def test_input_that_cannot_serve_is_told_what_would(cohort, matrices, model, change, message):
    with pytest.raises(InputError, match=message):
        clone(model).fit(change(matrices), cohort.labels)


@pytest.mark.parametrize(
    ("metadata", "message"),
    [
        ({"sites": ["a", "b"]}, "one entry for each of 36 scans"),
        ({"persons": [*range(35), None]}, "no value at position 35"),
        ({"centroids": {"roi": np.zeros((7, 3))}}, "each of its 8 regions"),
        ({"centroids": {"other": np.zeros((8, 3))}}, "names other"),
    ],
)
def test_bad_metadata(matrices, metadata, message):
    with pytest.raises(InputError, match=message):
        as_scans(matrices, **metadata)


def test_a_model_scores_only_the_kind_of_input_that_it_was_trained_on(cohort, series, matrices):
    model = atlasite.Edges().fit(matrices)
    for other, message in [
        (series, "trained on correlation matrices, but was given time series"),
        (3 * matrices, "was given matrices that are not correlations"),
        (as_scans(3 * matrices), "was given matrices that are not correlations"),
        (matrices[0], "put it in a list"),
        (matrices[:, :7, :7], "the training data has 8 regions"),
    ]:
        with pytest.raises(InputError, match=message):
            model.transform(other)


def test_a_model_of_precomputed_values_is_neither_saved_nor_fed_to_a_saved_one(cohort, matrices, edges, tmp_path):
    for given in (edges, 3 * matrices):
        with pytest.raises(InputError, match="cannot be saved"):
            atlasite.save_model(quick("logistic").fit(given, cohort.labels), tmp_path / "m", scans=as_scans(given))
    atlasite.save_model(quick("logistic").fit(matrices, cohort.labels), tmp_path / "m", scans=as_scans(matrices))
    with pytest.raises(InputError, match="not correlations"):
        atlasite.load_model(tmp_path / "m").predict(as_scans(3 * matrices))


def test_a_tables_columns_are_not_explained_as_connections(cohort, edges):
    with pytest.raises(InputError, match="table of features"):
        atlasite.explain(quick("logistic").fit(edges, cohort.labels), as_scans(edges))
    with pytest.raises(InputError, match="table of features"):
        quick("sitefusion").fit(edges, cohort.labels).connections()


def test_compare_gives_a_nilearn_pipeline_the_series(cohort, series):
    mine = make_pipeline(ConnectivityMeasure(kind="correlation", vectorize=True), RidgeClassifier())
    found = atlasite.compare(cohort, {"mine": mine}, folds=2).scores.query("method == 'mine' and fold == 0")
    tested, given = np.isin(cohort.ids, found["id"]), pd.Series(series)
    expected = mine.fit(given[~tested].tolist(), cohort.labels[~tested]).decision_function(given[tested].tolist())
    np.testing.assert_allclose(found["score"], expected)
