"""Scans in any tree: each file goes to the id and the atlas that its path names."""

import numpy as np
import pandas as pd
import pytest

from atlasite import InputError, load_cohort
from atlasite.io.loading import available_atlases
from cohort_files import noted, reasons

LABELS, SITES = ["control", "patient"] * 2, ["north", "north", "south", "south"]
SUBJECTS, NUMBERS, SMALL = [f"sub-0{n}" for n in range(1, 5)], [f"900000{n}" for n in range(1, 5)], list("1234")


def series(row, regions=48):
    return np.random.default_rng([row, regions]).normal(size=(20 + row, regions))


def write(folder, template, ids, regions=48, change=np.copy):
    for row, scan in enumerate(ids):
        path = folder / template.format(id=scan, site=SITES[row % 4], label=LABELS[row % 4], batch=2 - row % 2)
        path.parent.mkdir(parents=True, exist_ok=True)
        np.savetxt(path, change(series(row, regions)), delimiter=",")


def table(path, ids, heading="id", rows=slice(None)):
    path.parent.mkdir(parents=True, exist_ok=True)
    pd.DataFrame({heading: ids, "dx": LABELS, "site": SITES})[rows].to_csv(path, index=False)


def assert_whole(cohort, atlas, persons, regions=48):
    assert (cohort.persons.tolist(), cohort.labels.tolist(), cohort.sites.tolist()) == (persons, LABELS, SITES)
    expected = [np.corrcoef(series(row, regions).T) for row in range(4)]
    np.testing.assert_allclose(cohort.scans.connectivity(atlas), expected, atol=1e-5)


@pytest.mark.parametrize("ids", [SUBJECTS, NUMBERS, SMALL, ["P01", "P02", "Q01", "Q02"], ["ada", "bo", "cy", "di"]])
@pytest.mark.parametrize(
    ("template", "atlas"),
    [
        ("{id}/timeseries_ho48.csv", "ho48"),
        ("a/batch{batch}/{id}/ses-1/func/HO-48/mean.txt", "ho48"),
        ("ho48/{site}/{id}.txt", "ho48"),
        ("ho48/denoised_{id}_fwhm2_bold.txt", "ho48"),
        ("rois_ho48/{id}.txt", "ho48"),
        ("series/{id}_harvard48.txt", "ho48"),
        ("{id}.ho.csv", "ho48"),
        ("{site}/{id}/{id}_session_1_rest_1_atlas-mine_TCs.1D", "mine"),
        ("{id}/toy48.csv", "toy48"),
        ("{site}/{id}.txt", "rois"),
        ("{label}/{id}.txt", "rois"),
        ("{id}/series.txt", "rois"),
    ],
)
@pytest.mark.slow
def test_any_depth_prefix_and_suffix(tmp_path, template, atlas, ids):
    write(tmp_path, template, ids)
    table(tmp_path / "participants.csv", ids)
    cohort = load_cohort(tmp_path)
    assert cohort.scans.atlases == available_atlases(tmp_path) == [atlas]
    assert_whole(cohort, atlas, ids)


@pytest.mark.parametrize("ids", [SUBJECTS, NUMBERS, SMALL])
def test_a_scan_without_a_row_is_listed_and_needs_none_to_be_scored(tmp_path, ids):
    write(tmp_path, "batch{batch}/{id}/ts_ho48.csv", ids)
    write(tmp_path, "batch{batch}/{id}/motion.txt", ids, 6)
    assert load_cohort(tmp_path, labelled=False).ids.tolist() == ids
    table(tmp_path / "participants.csv", ids, rows=slice(3))
    assert reasons(load_cohort(tmp_path)) == {ids[3]: "has no row in participants.csv"}


def test_releases_with_their_own_tables_are_read_alone_or_together(tmp_path):
    for name, rows in (("Training", slice(2)), ("Test", slice(2, 4))):
        table(tmp_path / name / "Info" / f"phenotypic_{name}.csv", SUBJECTS, "Subj", rows)
        (tmp_path / name / "Info" / "labels_aal.csv").write_text("1\n2\n")
        for row in range(4)[rows]:
            table(tmp_path / name / "Scans" / SUBJECTS[row] / "phenotypic.csv", SUBJECTS, "Subj", slice(row, row + 1))
            for atlas, regions in (("aal", 116), ("ho", 112)):
                path = tmp_path / name / "Scans" / SUBJECTS[row] / f"timeseries_{atlas}.csv"
                np.savetxt(path, series(row, regions).T, delimiter=",")
    both = load_cohort(tmp_path, pattern="Training/*|Test/*")
    assert_whole(both, "aal116", SUBJECTS, 116)
    assert_whole(both, "ho112", SUBJECTS, 112)
    assert not both.scans.atlas("ho112").located
    for alone in (load_cohort(tmp_path, pattern="Test/*", atlases=["ho"]), load_cohort(tmp_path / "Test" / "Scans")):
        assert (alone.ids.tolist(), len(alone.excluded)) == (SUBJECTS[2:], 0)


def test_versions_are_listed_with_the_pattern_that_decides(tmp_path):
    write(tmp_path, "{site}/{id}/sfnwmrda{id}_session_1_ho48.1D", NUMBERS)
    write(tmp_path, "{site}/{id}/snwmrda{id}_session_1_ho48.1D", NUMBERS, change=np.square)
    table(tmp_path / "north" / "north_phenotypic.csv", NUMBERS, "ScanDir ID", slice(2))
    table(tmp_path / "south" / "south_phenotypic.csv", NUMBERS, "ScanDir ID", slice(2, 4))
    with pytest.raises(InputError, match=r"sfnwmrda9000001.*snwmrda9000001.*`pattern`, such as '\*sfnwmrda\*'"):
        load_cohort(tmp_path)
    assert_whole(load_cohort(tmp_path, pattern="*sfnwmrda*"), "ho48", NUMBERS)


@pytest.mark.parametrize("visits", [("ses-1", "ses-2"), ("visit1", "visit2"), ("pre", "post"), ("v1", "v2")])
@pytest.mark.parametrize("template", ["VISIT/{id}.txt", "{id}/VISIT/ho48.txt", "ho48/{id}_VISIT.txt"])
@pytest.mark.slow
def test_visits_are_scans_of_one_person_with_their_own_rows(tmp_path, template, visits):
    write(tmp_path, template.replace("VISIT", visits[0]), ["P1", "P2"])
    write(tmp_path, template.replace("VISIT", visits[1]), ["P1", "P2"], change=np.square)
    rows = [(who, visit, f"{who} {visit}") for who in ("P1", "P2") for visit in visits]
    pd.DataFrame(rows, columns=["subject", "visit", "dx"]).to_csv(tmp_path / "participants.csv", index=False)
    cohort = load_cohort(tmp_path)
    assert cohort.labels.tolist() == [scan.replace("_", " ") for scan in cohort.ids]
    assert cohort.persons.tolist() == ["P1", "P1", "P2", "P2"]


def test_series_beat_correlations_and_covariances_are_no_scans(tmp_path):
    stem = "{id}/func/{id}_task-rest_atlas-mine_desc-"
    write(tmp_path, stem + "correlation_matrix.csv", SUBJECTS, change=lambda one: np.corrcoef(one.T))
    write(tmp_path, stem + "covariance_matrix.csv", SUBJECTS, change=lambda one: np.cov(3 * one.T))
    table(tmp_path / "participants.csv", SUBJECTS)
    assert_whole(load_cohort(tmp_path), "mine", SUBJECTS)
    write(tmp_path, stem + "Mean_timeseries.1D", SUBJECTS)
    assert load_cohort(tmp_path).scans.under("mine").is_series


def test_folders_of_sites_with_a_table_each_are_one_cohort(tmp_path):
    write(tmp_path, "{site}/ho48/{id}.txt", NUMBERS)
    table(tmp_path / "north" / "participants.csv", NUMBERS, rows=slice(2))
    table(tmp_path / "south" / "participants.csv", NUMBERS, rows=slice(2, 4))
    assert_whole(cohort := load_cohort(tmp_path), "ho48", NUMBERS)
    assert noted(cohort, "2 tables were read as one")
    (tmp_path / "south" / "participants.csv").write_text("id,dx\n9000003,a\n")
    with pytest.raises(InputError, match="several cohorts"):
        load_cohort(tmp_path)


def test_a_path_with_two_ids_is_refused(tmp_path):
    write(tmp_path, "{id}/ho48.txt", ["9000001_9000002", "9000003", "9000004"])
    table(tmp_path / "participants.csv", NUMBERS)
    with pytest.raises(InputError, match="could belong to the id 9000001 or 9000002"):
        load_cohort(tmp_path)


def test_a_file_of_all_scans_is_refused(tmp_path):
    write(tmp_path, "ica15/all.txt", ["any"])
    table(tmp_path / "participants.csv", SUBJECTS)
    with pytest.raises(InputError, match="one file per scan"):
        load_cohort(tmp_path)


def test_real_cni(real_data):
    if not (folder := real_data / "CNI").is_dir():
        pytest.skip("needs CNI/ in ATLASITE_TEST_DATA")
    cohort = load_cohort(folder, atlases=["aal116"], pattern="*Validation*")
    files = sorted(folder.glob("*Validation*/Validation/*/timeseries_aal.csv"))
    assert cohort.ids.tolist() == [file.parent.name for file in files]
    assert cohort.labels.tolist() == [pd.read_csv(file.with_name("phenotypic.csv"))["DX"][0] for file in files]
    expected = np.corrcoef(np.loadtxt(files[-1], delimiter=","))
    np.testing.assert_allclose(cohort.scans.connectivity("aal116")[-1], expected, atol=1e-5)


@pytest.mark.parametrize("visits", [("MR_d0129", "MR_d2250"), ("2019-03-04", "2021-11-30"), ("rest_LR", "rest_RL")])
def test_a_row_per_person_serves_scans_of_any_day_or_direction(tmp_path, visits):
    people = [f"OAS3900{number}" for number in range(4)]
    write(tmp_path, "ho48/{id}.txt", [f"{person}_{visit}" for person in people for visit in visits])
    table(tmp_path / "participants.csv", people)
    cohort = load_cohort(tmp_path)
    assert cohort.persons.tolist() == np.repeat(people, 2).tolist()
    assert cohort.labels.tolist() == np.repeat(LABELS, 2).tolist()


def test_series_are_found_beside_folders_of_matrices_under_other_names(tmp_path):
    people = ["HC001", "HC002", "MDD001", "MDD002"]
    write(tmp_path, "GretnaTimeCourse/{id}.txt", people)
    write(tmp_path, "GretnaSFCMatrixR/r{id}.txt", [*people, "Index"], change=lambda one: np.corrcoef(one.T))
    table(tmp_path / "participants.csv", people)
    assert_whole(cohort := load_cohort(tmp_path), "rois", people)
    assert cohort.excluded.empty


def test_series_are_found_beside_vectors_of_edges(tmp_path):
    write(tmp_path, "{id}/fcon/schaefer100x17/{id}_schaefer100x17_ts.1D", SUBJECTS, 100)
    write(tmp_path, "{id}/fcon/schaefer100x17/{id}_schaefer100x17_network.txt", SUBJECTS, change=np.ravel)
    table(tmp_path / "participants.csv", SUBJECTS)
    assert_whole(load_cohort(tmp_path), "schaefer17net100", SUBJECTS, 100)


def test_cohorts_with_their_own_tables_and_no_site_column_are_not_one_site(tmp_path):
    write(tmp_path, "{site}/ho48/{id}.txt", SUBJECTS)
    for site, rows in (("north", slice(2)), ("south", slice(2, 4))):
        pd.DataFrame({"id": SUBJECTS, "dx": LABELS})[rows].to_csv(tmp_path / site / "participants.csv", index=False)
    assert_whole(load_cohort(tmp_path, pattern="*"), "ho48", SUBJECTS)
