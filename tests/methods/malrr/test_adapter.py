import numpy as np
import pytest
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning

from atlasite import InputError, MaLRR
from atlasite.methods.common.adaptation.domains import CollapseWarning
from atlasite.methods.common.adaptation.reduction import reduce_sites

SITES = np.tile(["a", "b", "c"], 15)


def data(features=30):
    return np.random.default_rng(0).standard_normal((45, features)) + 5 * (SITES == "b")[:, None]


@pytest.mark.parametrize("features", [30, 200])
def test_reduction_is_pca_of_the_centred_sites(features):
    X = data(features)
    centred = X - np.array([X[site == SITES].mean(axis=0) for site in SITES])
    expected = PCA(6, svd_solver="full").fit_transform(centred)
    expected /= np.sqrt((expected**2).sum(axis=1).mean())
    reduction, reduced = reduce_sites(X, SITES, 6)
    np.testing.assert_allclose(reduced * np.sign(reduced[0] * expected[0]), expected, atol=1e-10)
    np.testing.assert_allclose(reduction.apply(centred), reduced, atol=1e-10)


@pytest.mark.filterwarnings("ignore::atlasite.methods.common.adaptation.domains.CollapseWarning")  # as raw features do
@pytest.mark.parametrize(
    ("settings", "width"),
    [({"n_components": 6}, 6), ({"n_components": 500}, 42), ({"n_components": None, "n_rows": 4}, 4)],
)
def test_transform_repeats_the_targets_rows(settings, width):
    X, adapter = data(100), clone(MaLRR(**settings))
    adapted = adapter.fit_transform(X, sites=SITES, target="b")
    assert adapted.shape == (45, width)
    assert adapter.converged_ and adapter.residuals_.shape == (adapter.n_iter_, 4 if "n_rows" in settings else 2)
    np.testing.assert_allclose(adapter.transform(X[SITES == "b"][:3]), adapted[SITES == "b"][:3], atol=1e-10)
    with pytest.raises(InputError, match="100 features"):
        adapter.transform(X[:, :5])


def test_warns_of_failure():
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        assert not MaLRR(6, max_iter=3).fit(data(), sites=SITES, target="a").converged_
    with pytest.warns(CollapseWarning):
        assert MaLRR(6, alpha=1e-3, mu=1.0).fit(data(), sites=SITES, target="a").collapsed_


@pytest.mark.parametrize(
    ("settings", "X", "sites", "message"),
    [
        ({}, data(), SITES[:-1], "one site for each"),
        ({}, data(), ["a"] * 45, "another site"),
        ({}, data(), ["a"] + ["b"] * 44, "one scan"),
        ({}, data(), ["b", "c", "d"] * 15, "No scan is from"),
        ({}, np.full((45, 3), np.nan), SITES, "finite"),
        ({}, np.full((45, 3), 0.1), SITES, "leaves nothing"),
        ({"n_components": None}, data(100), SITES, "n_rows"),
        ({"n_rows": 51}, data(), SITES, "Lower n_rows"),
        ({"alpha": 0}, data(), SITES, "alpha"),
    ],
)
def test_bad_input(settings, X, sites, message):
    with pytest.raises(InputError, match=message):
        MaLRR(**settings).fit(X, sites=sites, target="a")
