"""Who is one person: what is stated holds, and a guess stands only if the scans support it."""

import numpy as np
import pandas as pd
import pytest

from atlasite import Cohort, InputError, load_cohort
from atlasite.data.splits import stratified_folds
from cohort_files import noted

TWICE, STRANGERS = np.arange(24) // 2, np.arange(24)


def scans_of(brains, strength=0.4, regions=16, frames=120):
    """A series for each entry; those with the same number share their pattern of connectivity."""
    rng = np.random.default_rng(0)
    patterns = np.eye(regions) + strength * rng.normal(size=(max(brains) + 1, regions, regions))
    return [rng.normal(size=(frames, regions)) @ patterns[brain] for brain in brains]


def numbers(values):
    return pd.factorize(np.asarray(values))[0].tolist()


def cohort_of(ids, brains, **columns):
    """Its repeats are too faint to be found by their likeness alone."""
    return Cohort.from_arrays({"mine": scans_of(brains, 0.035, 24)}, ["a"] * len(ids), ids, **columns)


def from_files(folder, brains, strength=0.02, options=None, **columns):
    """A cohort with further columns in its table. By default, scans of one brain are as faintly alike as siblings'."""
    (folder / "mine40").mkdir(exist_ok=True)
    ids = [f"sub-{row:03d}" for row in range(len(brains))]
    for scan, series in zip(ids, scans_of(brains, strength, 40, 60), strict=True):
        np.save(folder / "mine40" / f"{scan}.npy", series)
    pd.DataFrame({"file": ids, "group": np.resize(["a", "b"], len(ids)), **columns}).to_csv(folder / "table.csv")
    return load_cohort(folder, **options or {})


@pytest.mark.parametrize("person", ["sub-{:02d}", "P{}", "NYU_{:04d}"])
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
def test_visits_in_any_spelling_are_one_person(person, forms):
    cohort = cohort_of([form.format(person.format(who)) for who in range(12) for form in forms.split()], TWICE)
    assert (numbers(cohort.persons), cohort.precautions) == (TWICE.tolist(), ())


@pytest.mark.parametrize("form", ["002_S_{0:04d}_I45{1}08", "99{0:05d}_25750_{1}_0", "M{0:02d}_{1}", "P{0}-visit{1}"])
def test_the_scans_decide_what_the_same_ids_mean(form):
    ids = [form.format(row // 2, row % 2) for row in range(80)]
    assert numbers(cohort_of(ids, np.arange(80) // 2).persons) == (np.arange(80) // 2).tolist()
    assert len(set(cohort_of(ids, np.arange(80)).persons)) == 80


@pytest.mark.parametrize(
    "ids",
    [
        [f"{year}-{number:03d}" for year in range(2012, 2024) for number in range(8)],
        [f"site{site}_{number:02d}" for site in (1, 2) for number in range(20)],
        [f"{number:02d}_{group}" for number in range(40) for group in ("control", "patient")],
        [f"ds000030_{10159 + number}" for number in range(4)],
        ["UM_1_0050272", "UM_1_0050273", "UM_2_0050382", "UM_2_0050383"],
        ["002_S_0295", "002_S_0413", "003_S_0907", "003_S_0908"],
        ["run1", "run2", "t1", "t2"],
    ],
    ids=lambda ids: ids[0],
)
def test_strangers_keep_their_own_ids(ids):
    assert cohort_of(ids, np.arange(len(ids))).persons.tolist() == ids


def test_what_a_class_or_site_shares_makes_no_person():
    ids, halves = [f"{2000 + row // 4}-{row % 4}" for row in range(80)], np.arange(80) // 40
    series = {"mine": scans_of(halves, 0.05, 24)}
    assert len(set(Cohort.from_arrays(series, halves, ids).persons)) == 80
    assert len(set(Cohort.from_arrays(series, ["a"] * 80, ids, sites=halves).persons)) == 80


def test_ids_that_begin_with_their_site_are_no_person():
    ids, sites = [f"S{row // 4}_{row % 4}" for row in range(24)], STRANGERS // 4
    assert Cohort.from_arrays({"mine": scans_of(sites)}, ["a"] * 24, ids, sites).persons.tolist() == ids


@pytest.mark.parametrize(
    ("ids", "brains"),
    [
        (["P1_pre", "P1_post", "P2_pre", "P2_post"], [0, 0, 1, 1]),
        ([f"S{row // 12}_{row % 12}" for row in range(36)], np.arange(36) // 12),
    ],
    ids=["too few scans", "people or scanners"],
)
def test_where_the_scans_cannot_tell_the_user_is_asked(ids, brains):
    series, labels = {"mine": scans_of(brains)}, ["a"] * len(ids)
    with pytest.raises(InputError, match=r"do not show whether they belong together.*--person-column"):
        Cohort.from_arrays(series, labels, ids)
    assert numbers(Cohort.from_arrays(series, labels, ids, persons=brains).persons) == list(brains)
    assert Cohort.from_arrays(series, labels, ids, persons=ids).persons.tolist() == ids


def test_what_is_stated_needs_no_likeness():
    assert numbers(cohort_of([f"sub-{row // 2}_ses-{row % 2}" for row in range(24)], STRANGERS).persons) == [*TWICE]
    assert numbers(cohort_of(list("abcd"), range(4), persons=["001", 1, "P2", "p2"]).persons) == [0, 0, 1, 1]


@pytest.mark.parametrize("heading", ["RID", "ID", "sub", "patient", "Subject No.", "person"])
def test_a_column_of_people_joins_their_scans_in_any_spelling(tmp_path, heading):
    cells = [f"P{who}" if row % 2 else f"p{who:03d}" for row, who in enumerate(TWICE)]
    cohort = from_files(tmp_path, TWICE, 0.04, **{heading: cells})
    assert (numbers(cohort.persons), cohort.precautions) == (TWICE.tolist(), ())


@pytest.mark.parametrize(("heading", "none"), [("Family_ID", "singleton"), ("rel_family_id", "n/a"), ("Mother_ID", 0)])
def test_relatives_count_as_one_person(tmp_path, heading, none):
    brains = [*np.arange(60) // 3, *range(20, 40)]
    cohort = from_files(tmp_path, brains, **{heading: [brain + 1 if brain < 20 else none for brain in brains]})
    assert (numbers(cohort.persons), cohort.precautions) == (brains, ("families",))


def test_each_site_may_number_its_families_from_one(tmp_path):
    rows = np.arange(90)
    columns = {"site": rows // 30, "family_id": rows % 30 // 3 + 1}
    assert numbers(from_files(tmp_path, rows // 3, **columns).persons) == (rows // 3).tolist()
    assert len(set(from_files(tmp_path, rows, **columns).persons)) == 90


def test_a_category_is_no_family(tmp_path):
    cohort = from_files(tmp_path, range(60), family=["simplex", "simplex", "multiplex"] * 20)
    assert (len(set(cohort.persons)), cohort.precautions) == (60, ())
    assert noted(cohort, "The column family would join scans such as sub-000 and sub-001")


def test_one_flag_overrules_every_guess(tmp_path):
    columns = {"family": TWICE + 1, "subject": TWICE}
    assert len(set(from_files(tmp_path, TWICE, 0.4, {"person_column": "file"}, **columns).persons)) == 24


def test_scans_without_labels_are_kept_together_without_asking(tmp_path):
    cohort = from_files(tmp_path, range(4), options={"labelled": False}, subject=list("ppqr"))
    assert "".join(cohort.persons) == "ppqr"


@pytest.mark.parametrize("as_matrices", [False, True])
def test_scans_that_are_far_more_alike_than_others_are_never_split(as_matrices):
    brains = np.array([*range(20), *range(8), 0])
    arrays = [np.corrcoef(one.T) if as_matrices else one for one in scans_of(brains)]
    cohort = Cohort.from_arrays({"mine": arrays}, brains % 2)
    assert (numbers(cohort.persons), cohort.precautions) == (brains.tolist(), ("alike",))
    assert noted(cohort, "17 scans count as 8")
    for train, test in stratified_folds(cohort.scans, cohort.labels, 4, 0):
        assert set(brains[train]).isdisjoint(brains[test])


@pytest.mark.parametrize(
    "brains",
    [[*range(30)] * 2, [*range(40), *range(10)], [*range(15)] * 3, [*range(60)]],
    ids=lambda one: len(set(one)),
)
def test_faint_repeats_are_found_by_the_cohorts_own_spread(brains):
    """A pair's likeness is about 0.1, as in real rescans."""
    cohort = Cohort.from_arrays({"mine": scans_of(brains, 0.018, 120, 200)}, np.array(brains) % 2)
    assert numbers(cohort.persons) == brains


@pytest.mark.slow
def test_halves_of_real_series_are_one_person(real_data):
    real = load_cohort(real_data / "ABIDE_pcp", atlases=["aal116"])[:40]
    halves = [half for series in real.scans.series("aal116") for half in np.array_split(series, 2)]
    cohort = Cohort.from_arrays({"aal116": halves}, real.labels.repeat(2), sites=real.sites.repeat(2))
    assert numbers(cohort.persons) == (np.arange(80) // 2).tolist()


@pytest.mark.parametrize("column", ["labels", "sites"])
def test_a_small_class_or_site_with_a_pattern_of_its_own_is_not_one_person(column):
    brains = [*range(1, 31), *[0] * 5]
    columns = {"labels": ["a"] * 35, column: ["a"] * 30 + ["b"] * 5}
    assert len(set(Cohort.from_arrays({"mine": scans_of(brains)}, **columns).persons)) == 35


def test_different_people_of_a_synthetic_cohort_stay_apart(cohort):
    arrays = {"mine": cohort.scans.series("aal116to24")}
    assert len(set(Cohort.from_arrays(arrays, cohort.labels).persons)) == len(cohort)
