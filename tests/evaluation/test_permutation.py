import numpy as np
import pandas as pd
import pytest

from atlasite.data.scans import Scans
from atlasite.data.splits import stratified_folds
from atlasite.evaluation.permutation import p_value, permute_labels, stopping_point


def permuted(persons, sites, labels, n_folds=5, count=60):
    scans, labels = Scans(range(len(labels)), persons, sites, {}), np.asarray(labels)
    folds = stratified_folds(scans, labels, n_folds, 0)
    return permute_labels(scans, labels, folds, count, 0), folds


def test_whole_people_exchange_labels_within_their_site():
    person = np.repeat(np.arange(45), np.arange(45) % 4 // 2 + 1)
    site, labels = person // 20, np.where(person < 20, person % 3, person % 3 // 2)
    draws, _ = permuted(person, site, labels)

    def people(draw):
        table = pd.DataFrame({"person": person, "site": site, "label": draw}).drop_duplicates()
        assert len(table) == 45
        return table.value_counts(["site", "label"]).to_dict()

    assert all(people(draw) == people(labels) for draw in draws)
    assert len(np.unique(draws, axis=0)) == len(draws)


def test_the_real_labels_are_forgotten_and_the_folds_stay_stratified():
    """A free shuffle of these leaves a fold's patients with a standard deviation of 1.3."""
    labels = np.arange(80) % 2
    draws, folds = permuted(range(80), np.arange(80) // 20, labels, n_folds=10)
    assert (draws == labels).mean() == pytest.approx(0.5, abs=0.04)
    assert np.std([draws[:, test].sum(axis=1) for _, test in folds]) < 0.4


def test_a_person_with_two_labels_keeps_both_in_either_order():
    draws, _ = permuted(np.arange(24) // 2, ["a"] * 24, np.arange(24) % 2)
    assert (draws[:, ::2] + draws[:, 1::2] == 1).all()
    assert draws[:, ::2].mean() == pytest.approx(0.5, abs=0.06)


def test_nothing_changes_where_each_site_has_one_class():
    labels = np.arange(20) % 2
    assert (permuted(range(20), labels, labels)[0] == labels).all()


def test_the_p_value_counts_the_real_labels_and_ties():
    assert p_value(0.9, np.array([0.1, 0.2, 0.3])) == 1 / 4
    assert p_value(0.1 + 0.2, np.array([0.1, 0.3, 0.4])) == 3 / 4


@pytest.mark.parametrize("ties", [False, True])
@pytest.mark.slow
def test_the_sequential_test_holds_its_level_for_the_score_that_stops_it_and_for_another(ties):
    rng = np.random.default_rng(0)
    draws = rng.normal(size=(10_000, 2, 100)).cumsum(
        axis=1
    )  # two correlated scores; the first labelling is the real one
    draws, found, used = draws.round() if ties else draws, [], []
    for scores in draws:
        used.append(stopping_point(scores[0, 0], scores[0, 1:]) or 99)
        found.append([p_value(one[0], one[1 : 1 + used[-1]], 99) for one in scores])
    for level in (0.01, 0.05, 0.1, 0.2, 0.5):
        rejected, margin = (np.array(found) <= level).mean(axis=0), 3 * np.sqrt(level * (1 - level) / len(draws))
        assert (rejected <= level + margin).all()
        assert ties or rejected[0] >= level - margin
    assert np.mean(used) < 35
