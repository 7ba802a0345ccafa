from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import yaml

from atlasite import Cohort, InputError, load_cohort
from atlasite.cli import main
from atlasite.data.classes import class_of_cases
from cohort_files import reasons, small_cohort, write_plain
from runs import open_dataset

COHORT = small_cohort(8, classes=["CN", "EMCI", "LMCI", "AD"])
MERGED = ["CN", "MCI", "MCI"] * 2


@pytest.mark.parametrize(
    "classes",
    ["CN,MCI=EMCI+LMCI", " cn , MCI = emci + LMCI", ["CN", "MCI=EMCI+LMCI"], {"CN": None, "MCI": ["EMCI", "LMCI"]}],
)
def test_every_spelling_selects_and_merges(classes):
    chosen = COHORT.with_classes(classes)
    assert chosen.labels.tolist() == MERGED
    assert reasons(chosen) == dict.fromkeys(["sub-04", "sub-08"], "is of class AD, which was not chosen")
    assert chosen.confounds["age"].tolist() == COHORT.confounds["age"][COHORT.labels != "AD"].tolist()


def test_labels_may_be_numbers_or_hold_a_plus():
    cohort = replace(COHORT, labels=np.array(["1", "2", "HIV+", "HIV+/AIDS"] * 2))
    assert cohort.with_classes({0: [1, 2]}).labels.tolist() == ["0"] * 4
    assert cohort.with_classes("1,case=HIV++HIV+/AIDS").labels.tolist() == ["1", "case", "case"] * 2


@pytest.mark.parametrize(
    ("classes", "message"),
    [
        ("CN,EMC", "Did you mean 'EMCI'"),
        ("EMCI=MCI", "first: MCI=EMCI"),
        ("a=CN,b=CN", "both"),
        ([], "none"),
        ("=CN", "no name"),
    ],
)
def test_a_bad_choice_is_refused(classes, message):
    with pytest.raises(InputError, match=message):
        COHORT.with_classes(classes)


@pytest.fixture
def folder(tmp_path):
    columns = {
        "IQ (full)": ["101,5", "99", "n/a", "-999", "120", "88", "pending", "105"],
        "hand": [-1, 1] * 4,
        "drug": ["no", "Yes", "yes", "", "no", "yes", "no", "no"],
        "sex": [1, 2] * 4,
    }
    return write_plain(tmp_path / "study", replace(COHORT, confounds=COHORT.confounds.assign(**columns)))


def test_check_carries_classes_and_confounds_into_a_run(folder, tmp_path, capsys):
    file = tmp_path / "my.yaml"
    assert (
        main(
            ["check", str(folder), "--classes", "CN,MCI=EMCI+LMCI", "--confounds", "drug", "--write-params", str(file)]
        )
        == 0
    )
    assert "--only 12" in capsys.readouterr().out
    assert yaml.safe_load(file.read_text())["positive_class"] == "MCI"
    cohort = open_dataset(tmp_path, name=str(file)).cohort
    assert (cohort.labels.tolist(), list(cohort.confounds)) == (MERGED, ["age", "motion", "drug"])
    other = open_dataset(tmp_path, "cohort.classes={CN: CN, MCI: [LMCI]}", name=str(file)).cohort
    assert other.labels.tolist() == ["CN", "MCI"] * 2


def test_any_column_is_a_confound_of_numbers_or_categories(folder):
    found = load_cohort(folder, confounds=["iq (full)", "hand", "drug", "sex", "age", "site"]).confounds
    assert list(found) == ["age", "sex", "motion", "IQ (full)", "hand", "drug"]
    np.testing.assert_array_equal(found["IQ (full)"], [101.5, 99, np.nan, np.nan, 120, 88, np.nan, 105])
    assert (found["hand"].tolist(), found["sex"].tolist()) == ([-1, 1] * 4, [1, 2] * 4)
    assert found["drug"].fillna("").tolist() == ["no", "yes", "yes", "", "no", "yes", "no", "no"]
    given = Cohort.from_arrays({"x": COHORT.scans.series("aal116to6")}, COHORT.labels, confounds=found.iloc[:, 3:])
    pd.testing.assert_frame_equal(given.confounds, found.iloc[:, 3:])


@pytest.mark.parametrize(("name", "message"), [("drugs", "Did you mean 'drug'"), ("group", "column of classes")])
def test_a_bad_confound_is_refused(folder, name, message):
    with pytest.raises(InputError, match=message):
        load_cohort(folder, confounds=name)


def test_free_text_is_no_confound():
    series, texts = np.random.default_rng(0).normal(size=(12, 30, 4)), [f"{dose} mg" for dose in range(12)]
    with pytest.raises(InputError, match="without units"):
        Cohort.from_arrays({"x": series}, ["a", "b"] * 6, confounds={"dose": texts})


@pytest.mark.parametrize(
    ("cases", "controls"),
    [
        ("Depression", "Unaffected Control"),
        ("ASD", "Typically-Developing"),
        ("converter", "non_converter"),
        ("Impulse control", "healthy"),
        ("AD", "Older controls (matched)"),
        ("b", "a"),
    ],
)
def test_the_cases_are_the_class_less_named_like_controls(cases, controls):
    assert class_of_cases(cases, controls) == class_of_cases(controls, cases) == cases
