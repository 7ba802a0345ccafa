"""What holds for every registered method that has the setting in question."""

import doctest

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import atlasite
from atlasite import InputError
from atlasite.methods.common.base import class_scores
from atlasite.methods.registry import METHODS

ATLAS = "aal116to8"
QUICK = {"atlas": ATLAS, "atlases": [ATLAS], "n_components": 4, "n_folds": 2, "width": 4, "max_epochs": 2, "mu": 0.1}
pytestmark = [
    pytest.mark.slow,
    pytest.mark.filterwarnings("ignore::atlasite.methods.common.adaptation.domains.CollapseWarning"),
]


def having(setting):
    return pytest.mark.parametrize("name", [name for name, one in METHODS.items() if setting in one.defaults])


def quick(name, **settings):
    return METHODS[name].estimator(**{key: QUICK[key] for key in QUICK.keys() & METHODS[name].defaults} | settings)


@pytest.fixture(scope="module")
def split():
    """Two sites with twice as many controls as patients, and the scans of a third."""
    cohort = atlasite.synthetic_cohort(72, atlases=[ATLAS], effect=0.4)
    sources = cohort[cohort.sites != "site3"]
    spare = np.flatnonzero(sources.labels == "patient")[::2]
    return sources[np.setdiff1d(np.arange(len(sources)), spare)], cohort[cohort.sites == "site3"]


@having("measure")
def test_tangent_edges_have_the_reference_of_the_training_scans(name, split):
    sources, target = split
    tangent, pearson = (quick(name, measure=one).fit(sources.scans, sources.labels) for one in ("tangent", "pearson"))
    assert not np.allclose(class_scores(tangent, target.scans), class_scores(pearson, target.scans))
    expected = atlasite.Edges(measure="tangent").fit(sources.scans).references_[ATLAS]
    np.testing.assert_allclose(np.ravel(tangent.features_)[0].references_[ATLAS], expected)


@having("class_weight")
def test_balancing_the_classes_raises_the_rare_ones_scores(name, split):
    # Shuffled labels leave the classes' shares as the one thing to learn.
    sources = split[0]
    labels = np.random.default_rng(0).permutation(sources.labels)
    train, test = (METHODS[name].inputs(part) for part in split)
    faster = {"init_lr": 0.03, "max_epochs": 6, "batch_fraction": 1.0} if METHODS[name].family == "network" else {}
    plain, balanced = (quick(name, class_weight=one, **faster).fit(train, labels) for one in (None, "balanced"))
    assert class_scores(balanced, test)[:, 1].mean() > class_scores(plain, test)[:, 1].mean()


@having("classifier")
@pytest.mark.parametrize(
    "final", [RidgeClassifier(), make_pipeline(StandardScaler(), GaussianNB())], ids=["ridge", "nb"]
)
def test_an_adaptation_goes_before_any_classifier(name, final, split):
    sources, target = split
    model = quick(name, classifier=final)
    deferred = clone(model).fit(sources.scans, sources.labels)
    scores = class_scores(model.fit(sources.scans, sources.labels, target.scans), target.scans)
    np.testing.assert_allclose(class_scores(deferred, target.scans), scores, atol=1e-4)
    assert model.predict(target.scans).tolist() == model.classes_[scores.argmax(axis=1)].tolist()
    assert hasattr(model, "predict_proba") == hasattr(final, "predict_proba") != hasattr(model, "decision_function")
    assert not hasattr(final, "classes_")


def test_centring_before_a_classifier_equals_the_steps_by_hand(split):
    sources, target = split
    model = atlasite.adapted("pca", LinearDiscriminantAnalysis(), ATLAS, n_components=None)
    train, test = (part.scans.edges(ATLAS) for part in split)
    train -= np.array([train[sources.sites == site].mean(axis=0) for site in sources.sites])
    expected = LinearDiscriminantAnalysis().fit(train, sources.labels).decision_function(test - test.mean(axis=0))
    found = model.fit(sources.scans, sources.labels).decision_function(target.scans)
    np.testing.assert_allclose(found, expected, atol=1e-2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"adaptation": "combbat", "classifier": GaussianNB()}, "Did you mean 'combat'"),
        ({"adaptation": "svm", "classifier": GaussianNB()}, "cannot go before a classifier.*combat"),
        ({"adaptation": "tca", "classifier": Ridge()}, "Ridge is not a classifier"),
    ],
)
def test_what_cannot_be_composed(split, arguments, message):
    with pytest.raises(InputError, match=message):
        atlasite.adapted(**arguments).fit(split[0].scans, split[0].labels)


@pytest.mark.parametrize(
    "name", ["AIDFusion", "Edges", "Logistic", "MaLRR", "MaLRRClassifier", "SiteFusion", "adapted", "compare"]
)
def test_the_example_in_a_docstring_runs(name):
    example = doctest.DocTestParser().get_doctest(getattr(atlasite, name).__doc__, {}, name, None, 0)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted and not failed
