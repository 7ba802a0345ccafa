import numpy as np
import pytest

from atlasite import InputError
from atlasite.data.scans import Scans
from atlasite.data.splits import inner_folds, leave_site_out, site_folds, stratified_folds, validation_split

SPLITTERS = {
    "stratified": lambda scans, labels: stratified_folds(scans, labels, 4, seed=1),
    "inner": lambda scans, labels: inner_folds(scans, labels, 4, seed=1),
    "validation": lambda scans, labels: [validation_split(scans, labels, 5, seed=1)],
    "site_out": lambda scans, labels: [leave_site_out(scans, "1")],
    "sites": lambda scans, labels: site_folds(scans, 3),
}


def make_scans(persons, sites=None):
    return Scans(np.arange(len(persons)), persons, np.zeros(len(persons), int) if sites is None else sites, {})


def untidy_study(seed):
    """People scanned up to several times, some at two sites and some under two labels."""
    rng = np.random.default_rng(seed)
    persons = rng.integers(0, 60, 100)
    labels = np.array(list("abc"))[(persons + (rng.random(100) < 0.1)) % 3]
    return make_scans(persons, (persons + (rng.random(100) < 0.1)) % 5), labels


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("split", SPLITTERS.values(), ids=SPLITTERS)
def test_no_person_is_on_both_sides_and_row_order_is_irrelevant(split, seed):
    scans, labels = untidy_study(seed)
    order = np.random.default_rng(seed).permutation(len(scans))
    for sides, shuffled in zip(split(scans, labels), split(scans[order], labels[order]), strict=True):
        train, test = sides
        assert len(train) and len(test)
        assert not set(scans.persons[train]) & set(scans.persons[test])
        assert [sorted(order[side]) for side in shuffled] == [sorted(side) for side in sides]


@pytest.mark.parametrize("name", ["stratified", "inner", "sites"])
def test_every_scan_is_tested_once(name):
    tested = np.concatenate([test for _, test in SPLITTERS[name](*untidy_study(0))])
    assert sorted(tested) == list(range(100))


def test_folds_are_even_in_class_and_in_class_by_site():
    rng = np.random.default_rng(0)
    labels, sites = rng.choice(["a", "b"], 203, p=[0.7, 0.3]), rng.choice(["x", "y", "z"], 203, p=[0.6, 0.3, 0.1])
    folds = stratified_folds(make_scans(np.arange(203), sites), labels, 10, seed=0)
    for cells in (np.zeros(203), labels, np.char.add(labels, sites)):
        for cell in np.unique(cells):
            assert np.ptp([np.sum(cells[test] == cell) for _, test in folds]) <= 1


def test_the_seed_changes_the_folds():
    first, second = (stratified_folds(*untidy_study(0), 4, seed)[0][1] for seed in (0, 1))
    assert set(first) != set(second)


def test_a_class_is_counted_in_people_not_scans():
    scans, labels = make_scans([0, 0, 0, 1, 2, 3, 4]), np.array(list("aaaabbb"))
    with pytest.raises(InputError, match="'a' has 2 people, too few for 3 folds"):
        stratified_folds(scans, labels, 3, seed=0)
    assert len(inner_folds(scans, labels, 3, seed=0)) == 2


@pytest.mark.parametrize("seed", range(20))
def test_inner_training_parts_have_every_class_even_in_tiny_studies(seed):
    rng = np.random.default_rng(seed)
    persons = np.r_[0:9, rng.integers(0, 9, 3)]
    scans, labels = make_scans(persons), np.array(list("aaaabbbbc"))[persons]
    for train, test in (*inner_folds(scans, labels, 5, seed), validation_split(scans, labels, 5, seed)):
        assert set(labels[train]) == set("abc")
        assert len(test)


def test_validation_holds_out_its_share():
    _, test = validation_split(make_scans(np.arange(90)), np.arange(90) % 2, 9, seed=0)
    assert np.bincount(test % 2).tolist() == [5, 5]


def test_site_folds_keep_sites_whole_and_even():
    sites = np.repeat(list("abcd"), [6, 1, 3, 2])
    folds = site_folds(make_scans(np.arange(12), sites), 2)
    assert [set(sites[test]) for _, test in folds] == [{"a"}, {"b", "c", "d"}]


def test_impossible_splits():
    with pytest.raises(InputError, match="two people or more"):
        inner_folds(make_scans([0, 1]), np.array(["a", "b"]), 3, seed=0)
    with pytest.raises(InputError, match="two sites or more"):
        site_folds(make_scans([0, 1]), 2)
