"""The grid of powers of ten, and the rule that no search may choose a setting which wipes out a source."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score
from sklearn.svm import SVC

import atlasite
from adaptation_helpers import forget, hold_out, random_domains
from atlasite import MaLRRClassifier
from atlasite.data.splits import site_folds, stratified_folds
from atlasite.methods.baselines.lrr import LRR
from atlasite.methods.baselines.malrr1 import MaLRR1
from atlasite.methods.baselines.rdalr import RDALR
from atlasite.methods.baselines.tca import TCA
from atlasite.methods.common.adaptation.domains import Adaptation, CollapseWarning, Domains

ATLAS = "aal116to10"
POWERS = [0.01, 0.1, 1, 10, 100]
GRID = {"search": "grid", "n_components": 5, "class_weight": None}


@pytest.fixture(scope="module")
def sites():
    return atlasite.synthetic_cohort(120, n_sites=3, atlases=[ATLAS], effect=0.6)


def test_the_grid_has_the_powers_of_ten_for_each_penalty_that_is_not_given():
    def penalties(model):
        return [(one.alpha, one.beta) for one in model.grid()]

    assert sorted(penalties(MaLRRClassifier(solver="paper"))) == list(product(POWERS, POWERS))
    assert sorted(penalties(MaLRRClassifier(solver="paper", alpha=3.0))) == list(product([3], POWERS))
    for model in (MaLRRClassifier(), MaLRRClassifier(solver="paper", beta=2.0), LRR(), RDALR(), MaLRR1(), TCA()):
        assert sorted(penalties(model)) == list(product(POWERS, [None]))
        assert {(one.n_components, one.C) for one in model.grid()} == {(50, 1)}


@pytest.mark.parametrize("n_labelled", [0, 6, 32])
def test_a_candidate_is_scored_on_the_targets_labels_if_there_are_enough_and_else_on_source_sites(sites, n_labelled):
    sources, target = hold_out(sites)
    train = sites[np.isin(sites.ids, [*sources.ids, *target.ids[:n_labelled]])]
    train = train[np.lexsort((train.ids, train.sites))]
    model = MaLRRClassifier(ATLAS, **GRID).fit(train.scans, train.labels, target.scans)

    rows = np.flatnonzero((train.sites == "site1") == (n_labelled == 32))
    scans, labels = train.scans[rows], train.labels[rows]
    folds = stratified_folds(scans, labels, 3, 0) if n_labelled == 32 else site_folds(scans, 3)
    adapted = atlasite.MaLRR(5).fit_transform(sites.scans.edges(ATLAS), sites=sites.sites, target="site1")
    adapted, predicted = adapted[[list(sites.ids).index(one) for one in train.ids]], labels.copy()
    for _, held in folds:
        kept = np.setdiff1d(np.arange(len(train)), rows[held])
        predicted[held] = SVC(kernel="linear").fit(adapted[kept], train.labels[kept]).predict(adapted[rows[held]])
    assert model.search_scores_[0] == pytest.approx(balanced_accuracy_score(labels, predicted))
    assert model.choice_.alpha == model.grid()[model.search_scores_.argmax()].alpha


@pytest.mark.slow
def test_one_adaptation_for_each_candidate_serves_every_fold_and_both_classifiers(sites, monkeypatch):
    forget()
    calls, solve = [], MaLRRClassifier._solve
    monkeypatch.setattr(MaLRRClassifier, "_solve", lambda *args, **given: calls.append(given) or solve(*args, **given))
    target, settings = hold_out(sites)[1], GRID | {"solver": "paper", "mu": 1.0, "alpha": 1.0}
    for test, classifier in product((target[:8], target[8:16]), ("knn", "svm")):
        train = sites[~np.isin(sites.ids, test.ids)]
        model = MaLRRClassifier(ATLAS, classifier=classifier, **settings).fit(train.scans, train.labels, target.scans)
        found = model.diagnostics(test.scans)
    assert sorted(one["beta"] for one in calls if one["max_iter"] < 5000) == POWERS
    assert len({str(one) for one in calls}) == len(calls)
    assert model.penalties_["beta"] == found["candidate_penalties"][found["candidate_validation"].argmax(), 1]

    for position in np.flatnonzero(~found["candidate_collapsed"])[:2]:
        fixed = settings | {"search": "stepwise", "search_budget": 1, "beta": found["candidate_penalties"][position, 1]}
        alone = MaLRRClassifier(ATLAS, **fixed).fit(train.scans, train.labels, target.scans)
        assert list(model.classes_[found["predicted_by_candidate"][position]]) == list(alone.predict(test.scans))


def test_without_a_target_the_grid_is_scored_on_stand_in_targets(sites):
    sources, target = hold_out(sites)
    model = TCA(ATLAS, n_dimensions=3, **GRID).fit(sources.scans, sources.labels)
    assert len(model.search_scores_) == 5 and "predicted_by_candidate" not in model.diagnostics(target.scans)


def test_collapse_is_judged_for_each_source():
    domains = random_domains(4, (6, 30, 3, 1))
    one_wiped = np.where(domains.sites[:, None] == "site2", 0.05, 1) * domains.features
    assert domains.lengths_kept(one_wiped) == pytest.approx([1, 0.05])  # centring has made site3's only scan zero
    assert domains.collapsed(one_wiped) and not domains.collapsed(domains.features)


@dataclass(kw_only=True, eq=False, repr=False)
class Wiping(RDALR):
    """Changes nothing, except that it wipes out site2 at the penalties in ``fatal`` when the target is site1."""

    fatal: tuple[float, ...] = (1,)

    def _solve(self, domains: Domains, **settings) -> Adaptation:
        wipes = settings["alpha"] in self.fatal and "site1" in domains.sites
        return Adaptation(domains.features * ~(wipes & (domains.sites == "site2"))[:, None])


@pytest.mark.parametrize("search", ["stepwise", "grid"])
def test_no_search_chooses_an_alpha_that_wipes_out_a_source_unless_all_do(sites, search):
    sources, target = hold_out(sites)
    model, data = Wiping(ATLAS, **GRID | {"search": search}), (sources.scans, sources.labels, target.scans)
    assert replace(model, fatal=()).fit(*data).choice_.alpha == 1
    assert model.fit(*data).choice_.alpha != 1 and not model.diagnostics(target.scans)["collapsed"]
    with pytest.warns(CollapseWarning):
        replace(model, fatal=(*POWERS, 3, 1 / 3)).fit(*data)
