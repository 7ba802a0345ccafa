import pytest

from atlasite.data.intake.ids import subject_of
from atlasite.io.matching import ParsedId, RowIndex

ONE_PERSON = ["50003", "0050003", "sub-0050003", "Pitt_0050003", "50003.0", "SUB_50003"]


def find(scan, rows):
    return RowIndex([ParsedId.parse(row) for row in rows]).find([ParsedId.parse(scan)])


@pytest.mark.parametrize("scan", ONE_PERSON)
def test_spellings_of_one_person_match(scan):
    for row in ONE_PERSON:
        assert find(scan, ["500030", row, "5003"]) == [1]


@pytest.mark.parametrize(
    ("scan", "row"),
    [
        ("Pitt_01", "NYU_01"),
        ("control01", "patient01"),
        ("s05_visit1", "1"),
        ("sub-01_ses-2", "sub-01_ses-1"),
        ("a", "b"),
    ],
)
def test_other_people_and_scans_do_not(scan, row):
    assert find(scan, [row]) == []


def test_a_whole_id_beats_a_number():
    assert find("Pitt_07", ["7", "pitt-7"]) == [1]


@pytest.mark.parametrize(
    ("scan", "subject"),
    [("sub-01_ses-2_run-1", "sub-01"), ("sub-01_rest", "sub-01"), ("sub-UM_1_02", "sub-UM_1_02"), ("UM_1_a", "UM_1_a")],
)
def test_subject(scan, subject):
    assert subject_of(scan) == subject
