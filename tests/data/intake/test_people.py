import numpy as np
import pytest

from atlasite import Cohort
from atlasite.data.splits import stratified_folds


def groups(ids, **columns):
    series = np.random.default_rng(0).normal(size=(len(ids), 12, 4))
    cohort = Cohort.from_arrays({"mine": series}, ["a"] * len(ids), ids, **columns)
    person = dict(zip(cohort.ids, cohort.persons, strict=True))
    return np.unique([person[scan] for scan in ids], return_inverse=True)[1].tolist()


@pytest.mark.parametrize("people", [("sub-01", "sub-02"), ("P1", "P2"), ("NYU_0051", "NYU_0052")])
@pytest.mark.parametrize(
    "forms",
    [
        "{}_ses1 {}_ses2",
        "{}_Visit1 {}_Visit2",
        "{}-session_01 {}-session_02",
        "{}_V1 {}_V2",
        "{}t1 {}t2",
        "{}_1 {}_2",
        "{}a {}b",
        "{}_baseline {}_m12",
        "{}_drug {}_placebo",
        "{} {}_retest",
        "ses1_{} ses2_{}",
        "{}_MR_d0129 {}_MR_d2250",
        "{}_2019-03-04 {}_2021-11-30",
        "{}_20190304 {}_20211130",
        "{}-04Mar2019 {}-30Nov2021",
        "{}_rfMRI_REST1_LR {}_rfMRI_REST2_RL",
        "{}_AP_bold {}_PA_bold",
        "{}_drug_AP {}_placebo_PA",
        "{}_6mo {}_24mo",
        "pre_{} post_{}",
    ],
)
@pytest.mark.slow
def test_visits_in_any_spelling_are_one_person(people, forms):
    assert groups([form.format(who) for who in people for form in forms.split()]) == [0, 0, 1, 1]


@pytest.mark.parametrize(
    "ids",
    [
        "site1_01 site1_02 site2_01 site2_02",
        "S1_01 S1_02 S1_03 S2_01",
        "UM_1_0050272 UM_1_0050273 UM_2_0050382 UM_2_0050383",
        "scan01 scan02 NYU_scan01 NYU_scan02",
        "01_control 01_patient 02_control 02_patient",
        "run1 run2 t1 t2",
        "HC_20190304 HC_20190305 HC_20190306 PD_20190304",
        "ds000030_10159 ds000030_10171 ds000030_10189 ds000030_10193",
        "1001_control 1001_patient 1002_control 1002_patient",
        "002_S_0295 002_S_0413 003_S_0907 003_S_0908",
    ],
)
def test_other_people_stay_apart(ids):
    assert len(set(groups(ids.split()))) == 4


def test_a_named_person_is_one_in_any_spelling_and_overrules_a_guess():
    assert groups(list("abcd"), persons=["001", 1, "P2", "p2"]) == [0, 0, 1, 1]
    assert groups(["P1_1", "P1_2", "P2_1", "P2_2"], persons=list("abcd")) == [0, 1, 2, 3]


@pytest.mark.parametrize(
    "ids",
    [
        "002_S_0295_I45108 002_S_0295_I118671 002_S_0413_I45117 002_S_0413_I120746",
        "9900017_25750_2_0 9900017_25750_3_0 9900148_25750_2_0 9900148_25750_3_0",
        "ada_pre ada_post bo_pre bo_post",
        "M01_1 M01_2 M02_1 M02_2",
    ],
)
def test_visits_under_a_studys_own_ids_are_one_person(ids):
    assert groups(ids.split()) == [0, 0, 1, 1]


def scans_of(brains, seed=0):
    """A series for each entry; those with the same number share their pattern of connectivity."""
    rng = np.random.default_rng(seed)
    patterns = np.eye(16) + 0.4 * rng.normal(size=(max(brains) + 1, 16, 16))
    return [rng.normal(size=(120, 16)) @ patterns[brain] for brain in brains]


@pytest.mark.parametrize("as_matrices", [False, True])
def test_scans_that_are_far_more_alike_than_others_are_never_split(as_matrices):
    brains = np.array([*range(20), *range(8), 0])
    arrays = [np.corrcoef(one.T) if as_matrices else one for one in scans_of(brains)]
    cohort = Cohort.from_arrays({"mine": arrays}, brains % 2)
    assert np.unique(cohort.persons, return_inverse=True)[1].tolist() == brains.tolist()
    assert "17 scans count as 8" in cohort.precautions[0]
    for train, test in stratified_folds(cohort.scans, cohort.labels, 4, 0):
        assert set(brains[train]).isdisjoint(brains[test])


@pytest.mark.parametrize("column", ["labels", "sites"])
def test_a_small_class_or_site_with_a_pattern_of_its_own_is_not_one_person(column):
    brains = [*range(1, 31), *[0] * 5]
    columns = {"labels": ["a"] * 35, column: ["a"] * 30 + ["b"] * 5}
    assert len(set(Cohort.from_arrays({"mine": scans_of(brains)}, **columns).persons)) == 35


def test_different_people_of_a_synthetic_cohort_stay_apart(cohort):
    arrays = {"mine": cohort.scans.series("aal116to24")}
    assert len(set(Cohort.from_arrays(arrays, cohort.labels).persons)) == len(cohort)
