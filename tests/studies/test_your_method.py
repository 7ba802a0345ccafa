"""``atlasite.compare``, against loops written out with scikit-learn."""

from dataclasses import replace
from typing import ClassVar

import numpy as np
import pytest
from scipy.stats import ttest_1samp
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import LogisticRegressionCV, Ridge, RidgeClassifier
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut, StratifiedGroupKFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

import atlasite
from atlasite import Edges, InputError, compare
from atlasite.data.scans import Scans
from atlasite.methods.baselines.confounds import Confounds

ATLAS = "aal116to8"
QUICK = atlasite.Logistic(ATLAS, penalties=["none"], n_folds=2)


class Answering(ClassifierMixin, BaseEstimator):
    """Gives whatever ``answer`` makes of the number of scans."""

    def __init__(self, answer=np.zeros, label="control"):
        self.answer, self.label = answer, label

    def fit(self, scans, y):
        return self

    def decision_function(self, scans):
        return self.answer(len(scans))

    def predict(self, scans):
        return np.full(len(scans), self.label)


@pytest.fixture(scope="module")
def cohort():
    return atlasite.synthetic_cohort(60, atlases=[ATLAS, "ho110to6"], effect=0.5)


@pytest.fixture(scope="module")
def mine():
    return make_pipeline(Edges(ATLAS, measure="tangent"), RidgeClassifier())


@pytest.fixture(scope="module")
def result(cohort, mine):
    return compare(cohort, {"mine": mine}, protocol="site_out")


@pytest.mark.slow
def test_scores_and_metrics_equal_scikit_learns(cohort, mine, result):
    folds = {"groups": cohort.sites, "cv": LeaveOneGroupOut()}
    expected = cross_val_predict(mine, cohort.scans, cohort.labels, method="decision_function", **folds)
    assert list(result.scores) == ["method", "id", "fold", "label", "predicted", "score"]
    scores = result.scores.query("method == 'mine'").set_index("id").loc[cohort.ids]
    np.testing.assert_allclose(scores["score"], expected, atol=1e-5)
    assert scores["fold"].tolist() == cohort.sites.tolist() and scores["label"].tolist() == cohort.labels.tolist()

    row, predicted = result.table.loc["mine"], np.where(expected > 0, "patient", "control")
    assert row["accuracy"] == pytest.approx((predicted == cohort.labels).mean())
    assert row["balanced_accuracy"] == pytest.approx(balanced_accuracy_score(cohort.labels, predicted))
    aucs = [roc_auc_score(site["label"], site["score"]) for _, site in scores.groupby("fold")]
    assert row["auc"] == pytest.approx(np.mean(aucs))
    for metric in ("accuracy", "balanced_accuracy", "auc"):
        assert row[f"{metric}_low"] < row[metric] < row[f"{metric}_high"]
    assert not hasattr(mine[-1], "coef_")


def test_the_baselines_join_on_the_same_atlas_and_leads_are_tested_against_logistic_regression(result):
    table = result.table
    assert table["atlases"].to_dict() == {"mine": ATLAS, "logistic": ATLAS, "majority": ""}
    assert result.reference == "logistic" and table.loc["logistic", ["lead", "p"]].isna().all()
    right = result.scores.assign(right=lambda one: one["label"] == one["predicted"])
    right = right.pivot(index="id", columns="method", values="right").astype(int)
    gains = right[["mine", "majority"]].sub(right["logistic"], axis=0)
    np.testing.assert_allclose(table.loc[gains.columns, "lead"], gains.mean())
    assert table.loc["majority", "lead_low"] < table.loc["majority", "lead"] < table.loc["majority", "lead_high"]
    assert table.loc["majority", "lead"] < 0
    assert (table.loc[gains.columns, "p"] > ttest_1samp(gains, 0).pvalue).all()


@pytest.mark.slow
def test_any_kind_of_method_enters_and_the_reference_can_be_chosen(cohort):
    persons = np.arange(60) // 6 * 6 + np.arange(60) % 3
    cohort = replace(cohort, scans=Scans(cohort.ids, persons, cohort.sites, cohort.scans.signals))
    methods = {
        "bare": GaussianNB(),
        "piped": make_pipeline(Edges(), GaussianNB()),
        "searched": GridSearchCV(RidgeClassifier(), {"alpha": [1, 9]}, cv=StratifiedGroupKFold(2)),
        "combat": atlasite.adapted("combat", GaussianNB(), ATLAS, measure="pearson"),
        "confounds": Confounds(n_folds=2),
        "linear": QUICK,
    }
    result = compare(cohort, methods, folds=2, reference="piped", positive_class="control")
    assert list(result.table.index) == [*methods, "majority"]
    assert result.table.loc["bare", ["lead", "p"]].tolist() == [0, 1]
    assert list(result.table.query("adapts").index) == ["combat"]
    piped = result.scores.query("method == 'piped'")
    assert ((piped["score"] > 0.5) == (piped["predicted"] == "control")).all()
    assert (piped.groupby(piped["id"].map(dict(zip(cohort.ids, persons, strict=True))))["fold"].nunique() == 1).all()


class WatchedGroupKFold(StratifiedGroupKFold):
    """Notes the groups that it is given."""

    seen: ClassVar[list] = []

    def split(self, X, y=None, groups=None):
        self.seen.append(groups)
        return super().split(X, y, groups)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize(
    "make",
    [
        lambda cv: LogisticRegressionCV(Cs=2, cv=cv),
        lambda cv: make_pipeline(Edges(ATLAS), CalibratedClassifierCV(RidgeClassifier(), cv=cv)),
        lambda cv: GridSearchCV(CalibratedClassifierCV(GaussianNB(), cv=cv), {"method": ["sigmoid"]}, cv=2),
        lambda cv: GridSearchCV(make_pipeline(Edges(), GaussianNB()), {"edges__measure": ["pearson"]}, cv=cv),
    ],
)
def test_a_splitter_of_groups_gets_the_persons_wherever_it_is(cohort, make):
    WatchedGroupKFold.seen.clear()
    compare(cohort, {"mine": make(WatchedGroupKFold(2)), "logistic": QUICK}, folds=2)
    assert WatchedGroupKFold.seen and all(set(groups) < set(cohort.persons) for groups in WatchedGroupKFold.seen)


def test_test_labels_never_reach_a_method(cohort, mine, result):
    labels = np.where(cohort.sites == "site2", np.random.default_rng(0).permutation(cohort.labels), cohort.labels)
    scrambled = compare(replace(cohort, labels=labels), {"mine": mine, "logistic": QUICK}, protocol="site_out")
    ours, theirs = (one.scores.query("method == 'mine' and fold == 'site2'") for one in (result, scrambled))
    assert ours["score"].tolist() == theirs["score"].tolist() and ours["label"].tolist() != theirs["label"].tolist()


def test_three_classes_get_a_score_each(mine):
    cohort = atlasite.synthetic_cohort(36, atlases=[ATLAS], classes=list("abc"))
    scores = compare(cohort, {"mine": mine, "logistic": QUICK}, folds=2).scores
    each = scores[["score_a", "score_b", "score_c"]]
    assert each.idxmax(axis=1).str[-1].tolist() == scores["predicted"].tolist()
    assert each.max(axis=1).tolist() == scores["score"].tolist()


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (Answering(lambda n: np.zeros(n - 1)), r"mine, in fold 0: .*shape \(29,\).*\(30,\) or \(30, 2\)"),
        (Answering(lambda n: np.zeros((n, 3))), r"shape \(30, 3\)"),
        (Answering(lambda n: np.full(n, np.nan)), "30 of the 30 scans are NaN"),
        (Answering(lambda n: ["high"] * n), "not numbers"),
        (Answering(label=1), "predict must return one of control, patient"),
        (Ridge(), "needs `fit`, and `decision_function` or `predict_proba`"),
        (RidgeClassifier, r"Pass an instance: RidgeClassifier\(\)"),
        (make_pipeline(Edges("cc200"), GaussianNB()), "no atlas 'cc200'"),
    ],
)
def test_a_wrong_answer_gets_a_plain_message(cohort, model, message):
    with pytest.raises(InputError, match=message):
        compare(cohort, {"mine": model}, folds=2)


def test_a_method_that_raises_keeps_its_error_and_names_the_fold(cohort):
    with pytest.raises(ZeroDivisionError, match="mine raised this in the fold that leaves out site1"):
        compare(cohort, {"mine": Answering(lambda n: 1 / 0)}, protocol="site_out")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"protocol": "siteout"}, "Did you mean 'site_out'"),
        ({"reference": "mien"}, "Did you mean 'mine'"),
        ({"positive_class": "pateint"}, "Did you mean 'patient'"),
        ({"folds": 1}, "folds is 1"),
        ({"folds": 40}, "too few for 40 folds"),
        ({"methods": [GaussianNB()]}, "under its name"),
    ],
)
def test_bad_arguments_are_refused_before_any_fit(cohort, arguments, message):
    with pytest.raises(InputError, match=message):
        compare(cohort, **{"methods": {"mine": Answering(lambda n: 1 / 0)}} | arguments)


def test_one_site_cannot_be_left_out(cohort, mine):
    with pytest.raises(InputError, match="two sites or more"):
        compare(cohort[cohort.sites == "site1"], {"mine": mine}, protocol="site_out")
