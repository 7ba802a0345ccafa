import shutil

import numpy as np
import pandas as pd
import pytest

from atlasite import InputError, load_cohort
from cohort_files import noted, reasons, small_cohort, write_plain

TRUTH = small_cohort()
TABLE = pd.DataFrame(
    {
        "participant_id": ["sub-04", "sub-03", "sub-02", "sub-01"],
        "group": ["patient", "control", "patient", "control"],
        "site": ["Zürich", "Zürich", "New York", "New York"],
        "age": [40.5, 30.25, np.nan, 10.125],
    }
)


@pytest.fixture
def folder(tmp_path):
    (write_plain(tmp_path, TRUTH) / "participants.tsv").unlink()
    return tmp_path


def load(folder, table, **options):
    (folder / "table.csv").write_text(table if isinstance(table, str) else table.to_csv(index=False), "utf-8")
    return load_cohort(folder, **options)


def csv(table=TABLE, before="", after="", encoding="utf-8", **options):
    data = (before + table.to_csv(index=False, **options) + after).encode(encoding)
    return lambda folder: (folder / "table.csv").write_bytes(data)


def workbook(folder):
    with pd.ExcelWriter(folder / "table.xlsx") as writer:
        pd.DataFrame({"About this file": ["exported in March"]}).to_excel(writer, sheet_name="notes", index=False)
        TABLE.assign(participant_id=[4, 3, 2, 1]).to_excel(
            writer, sheet_name="data", startrow=2, startcol=1, index=False
        )


def stray(cell, text):
    def write(folder):
        with pd.ExcelWriter(folder / "table.xlsx", engine="openpyxl") as writer:
            TABLE.to_excel(writer, index=False)
            writer.book.active[cell] = text

    return write


FORMS = {
    "clean": csv(),
    "bids": lambda folder: TABLE.to_csv(folder / "participants.tsv", sep="\t", index=False, na_rep="n/a"),
    "xlsx": workbook,
    "semicolons and decimal commas": csv(sep=";", decimal=",", before="sep=;\n"),
    "quoted decimal commas": csv(decimal=","),
    "bom": csv(encoding="utf-8-sig", lineterminator="\r\n"),
    "utf-16": csv(encoding="utf-16", sep="\t"),
    "utf-8 that is valid cp1252 too": csv(TABLE.assign(**{"Aβ42": 600})[["Aβ42", *TABLE]]),
    "a wide empty row and blank lines": csv(after="," * 16_384 + "\n" * 60_000),
    "a space in the sheet's last cell": stray("XFD1048576", " "),
    "a word in the sheet's last row": stray("Z1048576", "end"),
    "a remark beside a row": stray("H3", "rescan"),
    "cp1252": csv(encoding="cp1252"),
    "title and empty rows": csv(before="Our study, by site, 2024,,\n,,,\n\n", after=",,,\n\n"),
    "headers": csv(TABLE.set_axis([" Participant ID", "GROUP", "Site ", "AGE_AT_SCAN "], axis=1)),
    "dropped zeros": csv(TABLE.assign(participant_id=[4.0, 3.0, 2.0, 1.0])),
    "label spellings": csv(TABLE.assign(group=["patient", " control", "Patient ", "CONTROL"])),
    "repeated row": csv(pd.concat([TABLE, TABLE[:1]])),
    "-9999": csv(na_rep="-9999"),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.slow
def test_ordinary_tables_give_the_same_cohort(folder, form):
    FORMS[form](folder)
    cohort = load_cohort(folder)
    assert cohort.labels.tolist() == ["control", "patient", "control", "patient"]
    assert cohort.sites.tolist() == ["New York", "New York", "Zürich", "Zürich"]
    np.testing.assert_array_equal(cohort.confounds["age"], [10.125, np.nan, 30.25, 40.5])
    assert cohort.excluded.empty


def test_repairs_are_noted(folder):
    cohort = load(folder, TABLE.assign(group=["ASD", "asd", "ASD", "TD"], age=["89+", 1, 2, 3], sex=[1, 2, 1, 2]))
    assert cohort.labels.tolist() == ["TD", "ASD", "ASD", "ASD"]
    assert noted(cohort, "'ASD' and 'asd'")
    assert noted(cohort, "'89+'")
    assert "sex" not in cohort.confounds


def test_scans_without_a_row_label_or_site_are_excluded(folder):
    cohort = load(folder, "id,group,site\n1,a,x\n2,n/a,x\n3,a,\n9,a,x\n")
    assert cohort.ids.tolist() == ["sub-01"]
    assert reasons(cohort) == {
        "sub-02": "has no label in table.csv",
        "sub-03": "has no site in table.csv",
        "sub-04": "has no row in table.csv",
        "9": "in table.csv, but has no scan file",
    }


def test_unlabelled_scans_need_no_row_and_keep_their_sites(folder):
    cohort = load(folder, "id,site\n1,x\n2,y\n", labelled=False, label_column="group")
    assert cohort.labels.tolist() == [""] * 4
    assert cohort.sites.tolist() == ["x", "y", "unknown", "unknown"]


def test_only_abides_samples_lose_their_suffix(folder):
    assert load(folder, TABLE.assign(site=["UM_1", "UM_2", "lab_1", "lab_2"])).sites.tolist() == [
        "lab_2",
        "lab_1",
        "UM",
        "UM",
    ]


def test_markup_and_formulas_stay_text(folder):
    texts = ["=1+1", "<b>", "a_b%", "007"]
    cohort = load(folder, TABLE.assign(group=texts, site=texts))
    assert cohort.labels.tolist() == cohort.sites.tolist() == texts[::-1]


def test_named_columns(folder):
    table = "code,outcome,group,where,family\n1,a,q,x,f\n2,b,q,x,g\n3,a,q,y,f\n4,b,q,y,h\n"
    cohort = load(folder, table, id_column="code", label_column="Outcome", site_column="where", person_column="family")
    assert ("".join(cohort.labels), "".join(cohort.sites), "".join(cohort.persons)) == ("abab", "xxyy", "fgfh")


def test_sessions_share_their_persons_row_or_have_their_own(folder):
    for row, name in enumerate(["sub-01_ses-1_run-1", "sub-01_ses-2_run-1"], 1):
        (folder / "aal116to6" / f"sub-0{row}.tsv").rename(folder / "aal116to6" / f"{name}.tsv")
    cohort = load(folder, "participant_id,group\nsub-01,a\nsub-03,b\n")
    assert ("".join(cohort.labels), cohort.persons.tolist()) == ("aab", ["sub-01", "sub-01", "sub-03"])
    cohort = load(folder, "participant_id,session_id,group\nsub-01,ses-02,c\nsub-01,ses-01,a\nsub-03,n/a,b\n")
    assert ("".join(cohort.labels), cohort.persons.tolist()) == ("acb", ["sub-01", "sub-01", "sub-03"])


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ("id,group\n1,a\n2,b\n1,b\n", {}, "more than one label: 'a' on line 2 and 'b' on line 4"),
        ("id,group\n1,a\n001,a\n", {}, "collide"),
        ("id,group\nNYU_01,a\nPitt_01,a\n", {}, "collide"),
        ("id,group\nx,a\ny,b\n", {}, "`id_column`"),
        ("name,group\n1,a\n", {}, "`id_column`"),
        ("id,colour\n1,a\n", {}, "`label_column`"),
        ("id,group,diagnosis\n1,a,x\n2,a,y\n", {}, "diagnosis and group.*`label_column`"),
        ("id,group,group\n1,a,x\n", {}, "all named group"),
        ("id,group\n1,a\n", {"label_column": "gruop"}, "Did you mean 'group'"),
        ("id,group\n1,a\n2,b,c\n", {}, "line 3"),
        ('id,group\n1,"a\n2,b\n', {}, "line 2: a quotation mark"),
        ("id,group\n", {}, "no rows"),
        ("i\0d\0,\0g\0", {}, "save it in UTF-8"),
        ("<html>Not found</html>", {}, "HTML"),
    ],
)
def test_broken_or_ambiguous_tables_are_named(folder, table, options, message):
    with pytest.raises(InputError, match=message) as error:
        load(folder, table, **options)
    assert "table.csv" in str(error.value)


@pytest.mark.parametrize("names", [("NYU_01", "Pitt_01"), ("sub-01", "sub-1")])
def test_scans_that_would_share_a_row_collide(folder, names):
    for row, name in enumerate(names, 1):
        shutil.move(folder / "aal116to6" / f"sub-0{row}.tsv", folder / "aal116to6" / f"{name}.tsv")
    with pytest.raises(InputError, match="collide"):
        load(folder, "id,group\n1,a\n")


def test_the_table_must_be_the_only_one_or_be_named(folder):
    with pytest.raises(InputError, match=r"no phenotype table.*`phenotype`"):
        load_cohort(folder)
    (folder / "other.csv").write_text("id,group\n1,z\n")
    with pytest.raises(InputError, match=r"other.csv, table.csv.*`phenotype`"):
        load(folder, TABLE)
    assert load_cohort(folder, str(folder / "other.csv")).labels.tolist() == ["z"]
    with pytest.raises(InputError, match=r"no file .*absent\.csv"):
        load_cohort(folder, folder / "absent.csv")


def test_a_column_that_says_whether_names_nobody(folder):
    assert len(set(load(folder, TABLE.assign(patient=[1, 0, 1, 0])).persons)) == 4


@pytest.mark.parametrize(("label", "age"), [("pending", -999), ("Unknown", 999), ("-999", -1), ("#REF!", -99)])
def test_codes_for_no_value_are_no_class_and_no_age(folder, label, age):
    cohort = load(folder, TABLE.assign(group=[label, "0", "1", "0"], age=[12.5, 11, age, 9.5]))
    assert (cohort.labels.tolist(), list(reasons(cohort))) == (["0", "1", "0"], ["sub-04"])
    np.testing.assert_array_equal(cohort.confounds["age"], [9.5, np.nan, 11])


def test_units_in_headings_are_read_and_unused_columns_listed(folder):
    header = "ScanDir ID,Diagnosis (DSM-5),Age (months),Mean FD (mm),Sex [M/F],Age (at onset),IQ\n"
    cohort = load(folder, header + "1,a,30,-0.25,F,1,99\n2,b,120,0.25 mm,M,1,99\n")
    assert cohort.confounds.to_dict("list") == {"age": [2.5, 10], "sex": ["F", "M"], "motion": [-0.25, 0.25]}
    assert "These columns were not used: Age (at onset), IQ." in cohort.notes


def rename(folder, names):
    for scan, name in zip(TRUTH.ids, names, strict=True):
        (folder / "aal116to6" / f"{scan}.tsv").rename(folder / "aal116to6" / f"{name}.tsv")


def test_a_wide_table_lists_only_its_first_unused_columns(folder):
    cohort = load(folder, TABLE.join(pd.DataFrame(0, range(4), [f"item{number}" for number in range(300)])))
    assert noted(cohort, "item10, item11 and 288 more.")


def test_without_a_column_of_sites_the_scanner_is_the_site(folder):
    table = TABLE.assign(Scanner=["Trio", "Prisma", "", "Trio"])
    assert load(folder, table.drop(columns="site")).sites.tolist() == ["Trio", "unknown", "Prisma", "Trio"]
    assert set(load(folder, table).sites) == {"Zürich", "New York"}


def test_a_scan_that_the_pattern_leaves_out_is_not_said_to_have_no_file(folder):
    (folder / "aal116to6" / "sub-04.tsv").unlink()
    cohort = load(folder, TABLE, pattern="*01*|*02*")
    assert reasons(cohort) == {"sub-03": "was left out by `pattern`", "sub-04": "in table.csv, but has no scan file"}
    assert cohort.excluded["cause"].tolist() == ["not_selected", "no_scan"]


@pytest.mark.parametrize(
    ("endings", "heading", "cells"),
    [
        ("v1 v2", "visit", "v1 v2"),
        ("run-2_v1 run-1_v2", "visit", "1 2"),
        ("ses-1 ses-2", "timepoint", "T1 T2"),
        ("baseline 12mo", "VISCODE", "bl m12"),
        ("20190304 20211130", "Scan date", "2019-03-04 2021-11-30"),
    ],
)
def test_a_visit_without_a_row_does_not_take_another_visits_label(folder, endings, heading, cells):
    rename(folder, names := [f"{person}_{ending}" for person in ("P1", "P2") for ending in endings.split()])
    first, second = cells.split()
    cohort = load(folder, f"id,{heading},dx\nP1,{first},MCI\nP2,{second},AD\nP2,{first},CN\n")
    assert dict(zip(cohort.ids, cohort.labels, strict=True)) == {names[0]: "MCI", names[2]: "CN", names[3]: "AD"}
    assert reasons(cohort) == {names[1]: "has no row in table.csv for its visit"}


def test_follow_up_scans_alone_do_not_take_the_baselines_labels(folder):
    rename(folder, [f"P{number}_v2" for number in range(4)])
    with pytest.raises(InputError, match=r"no row in table\.csv for its visit"):
        load(folder, "id,visit,dx\n" + "".join(f"P{number},1,MCI\n" for number in range(4)))


@pytest.mark.parametrize("endings", ["run-1 run-2", "rest1_LR rest2_RL"])
def test_the_runs_of_a_visit_share_its_row(folder, endings):
    rename(folder, [f"{person}_{ending}" for person in ("P1", "P2") for ending in endings.split()])
    assert "".join(load(folder, "id,visit,dx\nP1,1,a\nP2,2,b\n").labels) == "aabb"


def test_labels_in_sessions_files_are_not_passed_over(folder):
    rename(folder, [f"sub-0{person}_ses-M{month}" for person in (1, 2) for month in ("00", "24")])
    (folder / "sub-01").mkdir()
    (folder / "sub-01/sub-01_sessions.tsv").write_text("session_id\tdiagnosis\nses-M00\tMCI\nses-M24\tAD\n")
    with pytest.raises(InputError, match=r"sub-01_sessions\.tsv.*participant_id, session_id and diagnosis"):
        load(folder, "participant_id,diagnosis\nsub-01,MCI\nsub-02,CN\n")
    gathered = "participant_id,session_id,diagnosis\nsub-01,ses-M00,MCI\nsub-01,ses-M24,AD\n"
    assert load(folder, gathered, phenotype=folder / "table.csv").labels.tolist() == ["MCI", "AD"]


def test_a_table_of_the_nimh_data_archive(folder):
    rename(folder, [f"sub-NDARINVZ{number}XY_ses-baselineYear1Arm1" for number in range(4)])
    lines = [
        "src_subject_id,interview_age,eventname,site_id_l,group",
        "The child's own id,Age in months,Event,Site,Class",
    ]
    lines += [f"NDAR_INVZ{n}XY,{120 + 6 * n},baseline_year_1_arm_1,site0{n // 2},{'ab'[n % 2]}" for n in range(4)]
    cohort = load(folder, "\n".join(lines))
    assert ("".join(cohort.labels), cohort.sites.tolist()) == ("abab", ["site00"] * 2 + ["site01"] * 2)
    assert cohort.confounds["age"].tolist() == [10, 10.5, 11, 11.5]
    assert cohort.excluded.empty
