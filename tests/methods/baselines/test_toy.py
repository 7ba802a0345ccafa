import numpy as np
import pytest
from sklearn.svm import SVC

from atlasite import InputError, MaLRR
from atlasite.data.toy_domains import toy_domains
from atlasite.methods.baselines import toy
from atlasite.methods.baselines.toy import ToyAdaptation
from atlasite.methods.common.adaptation import classifier
from atlasite.methods.common.adaptation.domains import CollapseWarning


def test_the_domains_are_one_pair_of_classes_turned_and_moved():
    points, classes, sites = toy_domains(0, 5000)
    for site, degrees, centre in [("source1", -25, (-1, 1.5)), ("source2", 20, (1, -1.5)), ("target", 40, (0.5, 0.5))]:
        first, second = (points[(sites == site) & (classes == one)].mean(axis=0) for one in (0, 1))
        assert np.degrees(np.arctan2(*(second - first)[::-1])) == pytest.approx(degrees, abs=1)
        assert (first + second) / 2 == pytest.approx(centre, abs=0.05)


@pytest.mark.filterwarnings("ignore::atlasite.methods.common.adaptation.domains.CollapseWarning")
@pytest.mark.parametrize("method", [*toy.REFERENCES, *toy.adapting_methods()])
@pytest.mark.slow
def test_the_targets_labels_change_no_score(method, monkeypatch):
    found = ToyAdaptation(method, n_per_class=15).run()
    points, classes, sites = toy_domains(0, 15)
    assert found["scores"].shape == (30,) and len(found["adapted"]) == 90
    assert (np.ptp(found["scores"]) > 0) == (method != "majority")
    monkeypatch.setattr(toy, "toy_domains", lambda *_: (points, classes ^ (sites == "target"), sites))
    flipped = ToyAdaptation(method, n_per_class=15).run()
    assert (flipped["scores"] == found["scores"]).all() and (flipped["labels"] != found["labels"]).all()


def test_malrr_is_the_public_adapter_and_a_polynomial_svm(monkeypatch):
    monkeypatch.setattr(classifier, "POWERS_OF_TEN", [0.3])
    points, classes, sites = toy_domains(3, 20)
    adapted = MaLRR(None, alpha=0.3).fit_transform(points, sites=sites, target="target")
    expected = SVC(kernel="poly").fit(adapted[:80], classes[:80]).decision_function(adapted[80:])
    np.testing.assert_allclose(ToyAdaptation("malrr", 20, 3).run()["scores"], expected)


def test_without_shifts_the_domains_share_their_centre():
    (points, _, sites), (unmoved, *_) = toy_domains(0, 50), toy_domains(0, 50, shifts=False)
    np.testing.assert_allclose((points - unmoved)[sites == "source1"], [(-1, 1.5)] * 100)


@pytest.mark.filterwarnings("ignore::atlasite.methods.common.adaptation.domains.CollapseWarning")
@pytest.mark.slow
def test_algorithm_1_collapses_where_the_convex_solver_does_not():
    found = ToyAdaptation("malrr").run()
    assert not found["collapsed"] and np.mean((found["scores"] > 0) == found["labels"]) > 0.85
    assert ToyAdaptation("malrr", solver="paper").run()["collapsed"]


def test_no_alpha_is_chosen_that_wipes_out_one_source(monkeypatch):
    points, _, sites = toy_domains(0, 100)
    wiped = MaLRR(None, alpha=0.01)
    with pytest.warns(CollapseWarning):
        adapted = wiped.fit_transform(points, sites=sites, target="target")
    assert adapted[sites == "source1"].std() < 0.01 < 0.1 < adapted[sites == "source2"].std()

    monkeypatch.setattr(classifier, "POWERS_OF_TEN", [0.01, 1.0])
    monkeypatch.setattr(ToyAdaptation, "_transfer", lambda self, model, choice, *_: -choice.alpha)
    found = ToyAdaptation("malrr").run()
    assert not found["collapsed"] and found["adapted"][sites == "source1"].std() > 0.5


def test_an_unknown_method():
    with pytest.raises(InputError, match="method"):
        ToyAdaptation("combat").run()
