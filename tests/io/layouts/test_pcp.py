import numpy as np
import pytest

from atlasite import InputError, load_cohort
from atlasite.data.atlases import builtin_atlas
from atlasite.io.loading import available_atlases
from cohort_files import assert_same_connectivity, noted, reasons, small_cohort, write_series

IDS = ["Pitt_0050003", "UCLA_2_0051291", "UM_1_0050272", "UM_2_0050382"]
TABLE = """,SUB_ID,SITE_ID,FILE_ID,DX_GROUP,AGE_AT_SCAN ,SEX,func_mean_fd
0,50382,UM_2,UM_2_0050382,2,-9999,2,0.25
1,50002,PITT,no_filename,1,16.77,1,0.11
2,50003,PITT,Pitt_0050003,1,24.45,1,0.32
3,50272,UM_1,UM_1_0050272,1,14.2,1,
4,51291,UCLA_2,UCLA_2_0051291,2,16.5,1,0.05
5,50004,PITT,Pitt_0050004,1,19.09,1,0.13
"""


@pytest.fixture(scope="module")
def truth():
    return small_cohort(atlases=["aal116", "ho110"])


def write_pcp(folder, truth, place="cpac/filt_noglobal"):
    for atlas, short in (("aal116", "aal"), ("ho110", "ho")):
        for scan, series in zip(IDS, truth.scans.series(atlas), strict=True):
            labels = truth.scans.atlas(atlas).labels.tolist()
            if short == "ho":
                position = labels.index("3501")
                series, labels = np.insert(series, position, 0, axis=1), np.insert(labels, position, "3455")
            path = folder / place.format(short) / f"{scan}_rois_{short}.1D"
            write_series(path, series, [f"#{label}" for label in labels])
            path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    (folder / "Phenotypic_V1_0b_preprocessed1.csv").write_text(TABLE)
    return folder


@pytest.mark.parametrize("place", ["cpac/filt_noglobal", "Outputs/cpac/filt_noglobal/rois_{}", "."])
def test_every_arrangement_gives_the_same_cohort(tmp_path, truth, place):
    cohort = load_cohort(write_pcp(tmp_path, truth, place))
    assert cohort.ids.tolist() == IDS
    assert cohort.labels.tolist() == ["autism", "control", "autism", "control"]
    assert cohort.sites.tolist() == ["PITT", "UCLA", "UM", "UM"]
    assert available_atlases(tmp_path) == cohort.scans.atlases == ["aal116", "ho110"]
    assert_same_connectivity(cohort, truth, "aal116")
    assert cohort.scans.series("aal116")[0].dtype == np.float32
    assert (cohort.scans.atlas("aal116").centroids == builtin_atlas("aal116", "pcp").centroids).all()


def test_the_unnamed_harvard_oxford_region_is_dropped_by_label(tmp_path, truth):
    cohort = load_cohort(write_pcp(tmp_path, truth), atlases=["HO"])
    assert_same_connectivity(cohort, truth, "ho110")
    assert noted(cohort, "3455")


def test_missing_values_stay_missing_and_rows_without_files_are_listed(tmp_path, truth):
    cohort = load_cohort(write_pcp(tmp_path, truth))
    np.testing.assert_array_equal(cohort.confounds["age"], [24.45, 16.5, 14.2, np.nan])
    np.testing.assert_array_equal(cohort.confounds["motion"], [0.32, 0.05, np.nan, 0.25])
    assert cohort.confounds["sex"].tolist() == ["M", "M", "M", "F"]
    assert reasons(cohort).keys() == {"50002", "Pitt_0050004"}
    assert "no_filename" in reasons(cohort)["50002"]


def test_the_numeric_id_joins_too(tmp_path, truth):
    cohort = load_cohort(write_pcp(tmp_path, truth), id_column="sub_id")
    assert cohort.labels.tolist() == ["autism", "control", "autism", "control"]


def test_several_pipelines_are_named_and_each_finds_the_table_above(tmp_path, truth):
    write_pcp(write_pcp(tmp_path, truth), truth, "niak/filt_global")
    with pytest.raises(InputError, match=r"cpac/filt_noglobal.*niak/filt_global"):
        load_cohort(tmp_path)
    assert len(load_cohort(tmp_path / "niak/filt_global")) == len(load_cohort(tmp_path, pattern="cpac/*")) == 4


@pytest.mark.parametrize(("atlas", "regions"), [("cc400", 392), ("dosenbach160", 161)])
def test_an_atlas_without_a_table_takes_its_regions_from_the_header(tmp_path, atlas, regions):
    series = np.random.default_rng(0).normal(size=(12, regions))
    write_series(tmp_path / f"Pitt_0050003_rois_{atlas}.1D", series, [f"#{2 * one + 1}" for one in range(regions)])
    cohort = load_cohort(tmp_path, labelled=False)
    assert len(cohort.scans.atlas(atlas)) == regions
    assert not cohort.scans.atlas(atlas).located
    assert noted(cohort, f"centroids of {atlas} are unknown")


@pytest.mark.slow
def test_real_abide(real_data):
    cohort = load_cohort(real_data / "ABIDE_pcp", atlases=["ho110"])
    files = sorted((real_data / "ABIDE_pcp").rglob("*_rois_ho.1D"))
    assert len(cohort) == len(files)
    assert len(cohort) + len(cohort.excluded) == 1112
    assert cohort.excluded["reason"].str.contains("no_filename").sum() == 77
    assert len(set(cohort.sites)) == 17
    assert set(cohort.labels) == {"autism", "control"}
    assert cohort.confounds.columns.tolist() == ["age", "sex", "motion", "frames"]
    first = np.loadtxt(files[0])[:, :10]
    np.testing.assert_allclose(cohort.scans.series("ho110")[0][:, :10], first - first.mean(axis=0), atol=1e-3)


def test_real_cohorts_side_by_side_are_named(real_data):
    with pytest.raises(InputError, match=r"ABIDE_pcp.*neurocon"):
        load_cohort(real_data)
