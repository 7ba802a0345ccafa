from dataclasses import replace

import numpy as np
import pytest
from scipy.io import loadmat, savemat

from atlasite import InputError, load_cohort
from atlasite.data.splits import stratified_folds
from atlasite.io.loading import available_atlases
from cohort_files import assert_same_connectivity, noted, reasons, small_cohort, write_ddnn


@pytest.fixture(scope="module")
def truth():
    return small_cohort(atlases=["ho48"])[[0, 2, 1, 3]]


@pytest.mark.parametrize("flat", [False, True])
def test_pearson_comes_from_the_series_not_the_stored_matrices(tmp_path, truth, flat):
    cohort = load_cohort(write_ddnn(tmp_path, truth, flat=flat, matrices=True))
    assert cohort.labels.tolist() == ["control", "control", "patient", "patient"]
    assert set(cohort.sites) == {"all"}
    assert_same_connectivity(cohort, truth, "ho48")


def test_matrices_are_used_only_without_series_and_never_mixed_with_them(tmp_path, truth):
    first, *others = sorted(write_ddnn(tmp_path, truth, matrices=True).rglob("*timeseries.mat"))
    first.unlink()
    assert "only a matrix" in reasons(load_cohort(tmp_path))["sub-control0001"]
    for path in others:
        path.unlink()
    cohort = load_cohort(tmp_path)
    assert len(cohort) == 4
    assert noted(cohort, "Ledoit-Wolf")


@pytest.mark.parametrize(
    "groups", [("control", "SMC", "EMCI", "MCI", "LMCI", "Patient"), ("control", "patient", "prodromal", "SWEDD")]
)
def test_groups_in_any_case_are_classes_and_number_their_people_separately(tmp_path, groups):
    cohort = load_cohort(write_ddnn(tmp_path, small_cohort(len(groups), classes=groups), ["01"] * len(groups)))
    assert sorted(cohort.labels) == sorted(group.lower() for group in groups)
    assert len(set(cohort.persons)) == len(groups)


def test_a_players_two_scans_stay_together(tmp_path):
    truth = small_cohort(8, classes=("baseline", "postseason"))
    cohort = load_cohort(write_ddnn(tmp_path, truth, [f"0{row // 2}" for row in range(8)]))
    assert cohort.persons.tolist() == ["sub-00", "sub-01", "sub-02", "sub-03"] * 2
    for train, test in stratified_folds(cohort.scans, cohort.labels, 4, seed=0):
        assert len(test) == 2
        assert set(cohort.persons[train]).isdisjoint(cohort.persons[test])


def test_an_adni_id_is_one_person_in_every_group(tmp_path, truth):
    write_ddnn(tmp_path, truth, ["002S0295_ses-1", "002S0295_ses-2", "002S0295_ses-3", "006S4153"])
    (tmp_path / "ADNI_metadata.csv").write_text(
        "Subject,Group,Age,Sex\n002_S_0295,CN,80,M\n002_S_0295,CN,81,M\n006_S_4153,AD,79,F\n"
    )
    cohort = load_cohort(tmp_path)
    assert cohort.persons.tolist() == ["002_S_0295"] * 3 + ["006_S_4153"]
    np.testing.assert_array_equal(cohort.confounds["age"], [np.nan, np.nan, np.nan, 79])
    assert noted(cohort, "rows disagree")


def test_metadata_links_adni_images_to_their_person(tmp_path, truth):
    write_ddnn(tmp_path, truth, ["11", "12", "13", "14"])
    (tmp_path / "ADNI_metadata.csv").write_text("Image Data ID,Subject\nI11,a\nI12,b\nI13,a\nI14,c\n")
    assert load_cohort(tmp_path, person_column="Subject").persons.tolist() == ["a", "b", "a", "c"]


@pytest.mark.parametrize("labelled", [True, False])
def test_metadata_rows_are_told_apart_by_group(tmp_path, truth, labelled):
    write_ddnn(tmp_path, truth, ["01", "02", "01", "02"])
    (tmp_path / "X_metadata.csv").write_text("Subject,Group,Age\n1,PD,70\n2,PD,71\n1,Control,50\n2,Control,51\n")
    cohort = load_cohort(tmp_path, labelled=labelled)
    assert cohort.confounds["age"].tolist() == [50, 51, 70, 71]
    assert len(set(cohort.persons)) == 4


def test_metadata_is_optional_for_each_scan_and_gives_labels_only_when_asked(tmp_path, truth):
    write_ddnn(tmp_path, truth, ["01", "02", "01", "02"])
    (tmp_path / "X_metadata.csv").write_text("Subject,Group,Age\npatient01,PD,70\ncontrol02,Patient,51\n")
    cohort = load_cohort(tmp_path)
    assert cohort.labels.tolist() == truth.labels.tolist()
    np.testing.assert_array_equal(cohort.confounds["age"], [np.nan, 51, 70, np.nan])
    assert noted(cohort, "the table gives another")
    assert load_cohort(tmp_path, label_column="Group").labels.tolist() == ["Patient", "PD"]


def test_names_without_a_group_take_their_labels_from_the_table(tmp_path, truth):
    write_ddnn(tmp_path, replace(truth, labels=np.array([""] * 4)))
    (tmp_path / "X_metadata.csv").write_text("Subject,Group\n4,b\n3,b\n2,a\n1,b\n")
    assert load_cohort(tmp_path).labels.tolist() == ["b", "a", "b", "b"]


@pytest.mark.parametrize("atlas", ["kmeans100", "ward100"])
def test_parcellations_fitted_per_person_are_refused(tmp_path, truth, atlas):
    write_ddnn(tmp_path, truth, flat=True)
    savemat(tmp_path / f"sub-control0001_{atlas}_features_timeseries.mat", {"data": np.ones((24, 100))})
    assert available_atlases(tmp_path) == ["ho48"]
    assert noted(load_cohort(tmp_path), f"{atlas} was skipped")
    with pytest.raises(InputError, match="each person separately"):
        load_cohort(tmp_path, atlases=[atlas])


def test_two_studies_are_never_pooled(tmp_path, truth):
    write_ddnn(tmp_path / "adni", truth)
    write_ddnn(tmp_path / "ppmi", truth, ["5", "6", "7", "8"])
    with pytest.raises(InputError, match=r"adni.*ppmi"):
        load_cohort(tmp_path)


@pytest.mark.slow
def test_real_neurocon(real_data):
    cohort = load_cohort(real_data / "neurocon")
    assert cohort.labels.tolist() == ["control"] * 15 + ["patient"] * 26
    assert cohort.scans.atlases == ["aal116", "ho48", "schaefer100"]
    assert cohort.excluded.empty
    series = loadmat(next((real_data / "neurocon" / cohort.ids[-1]).glob("*AAL116_features*")))["data"]
    np.testing.assert_allclose(cohort.scans.connectivity("aal116")[-1], np.corrcoef(series.T), atol=1e-5)
