"""XCP-D and giga_connectome."""

import nibabel
import numpy as np
import pandas as pd
import pytest

from atlasite import InputError, load_cohort
from atlasite.io.quality import constant_regions
from cohort_files import assert_same_connectivity, noted, reasons, small_cohort, write_participants

NAMES = [f"LH_Vis_{number}" for number in range(1, 7)]


@pytest.fixture(scope="module")
def truth():
    return small_cohort()


def write(folder, truth, ending, make, **options):
    """A table for each scan, made from its series."""
    write_participants(folder, truth)
    paths = [folder / scan / "func" / f"{scan}_task-rest_{ending}.tsv" for scan in truth.ids]
    for path, series in zip(paths, truth.scans.series("aal116to6"), strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        table = make(pd.DataFrame(series, columns=NAMES))
        table.to_csv(path, sep="\t", na_rep="n/a", **({"index": False} | options))
    return paths


def write_series(folder, truth, ending="space-MNI_seg-Mine_stat-mean_timeseries", make=lambda table: table):
    return write(folder, truth, ending, make)


def write_matrices(folder, truth, ending, make=pd.DataFrame.corr):
    return write(folder, truth, ending, make, index=True, index_label="Node")


@pytest.mark.parametrize("ending", ["seg-Mine_stat-mean_timeseries", "space-MNI_atlas-Mine_timeseries"])
def test_xcpd_series(tmp_path, truth, ending):
    write_series(tmp_path, truth, ending)
    write_matrices(tmp_path, truth, "seg-Mine_stat-pearsoncorrelation_relmat")
    write_series(tmp_path, truth, "seg-Mine_stat-coverage_bold")
    cohort = load_cohort(tmp_path)
    assert cohort.ids.tolist() == [f"{scan}_task-rest" for scan in truth.ids]
    assert cohort.persons.tolist() == truth.ids.tolist()
    assert cohort.labels.tolist() == truth.labels.tolist()
    assert cohort.scans.atlas("mine").regions.tolist() == NAMES
    assert cohort.scans.under("mine").is_series
    assert noted(cohort, "layout is xcpd")
    assert_same_connectivity(cohort, truth)


@pytest.mark.parametrize(
    "ending", ["seg-Mine_stat-pearsoncorrelation_relmat", "atlas-Mine_measure-pearsoncorrelation_conmat"]
)
def test_xcpd_matrices_and_not_those_of_fewer_volumes(tmp_path, truth, ending):
    write_matrices(tmp_path, truth, ending)
    write_matrices(tmp_path, truth, "seg-Mine_stat-pearsoncorrelation_desc-12volumes_relmat", lambda t: t[:12].corr())
    assert_same_connectivity(load_cohort(tmp_path), truth)


@pytest.mark.parametrize("as_matrix", [False, True])
def test_a_parcel_with_low_coverage_correlates_zero(tmp_path, truth, as_matrix):
    def blank(table):
        return table.assign(LH_Vis_1=np.nan)

    if as_matrix:
        write_matrices(tmp_path, truth, "seg-Mine_stat-pearsoncorrelation_relmat", lambda table: blank(table).corr())
    else:
        write_series(tmp_path, truth, make=blank)
    cohort = load_cohort(tmp_path)
    expected = truth.scans.connectivity("aal116to6")
    expected[:, 0, 1:] = expected[:, 1:, 0] = 0
    np.testing.assert_allclose(cohort.scans.connectivity("mine"), expected, atol=1e-5)
    assert constant_regions(cohort)["n_constant"].tolist() == [1] * 4


@pytest.mark.parametrize("already_censored", [False, True])
@pytest.mark.parametrize("censor_between", [False, True])
def test_flagged_frames_are_left_out_once(tmp_path, truth, already_censored, censor_between):
    flags = np.isin(np.arange(24), [0, 7, 8])
    write_series(tmp_path, truth, make=lambda table: table[~flags] if already_censored else table)
    columns = {"framewise_displacement": flags}
    if censor_between:
        between = np.arange(24) == 7
        columns = {"framewise_displacement": flags & ~between, "censor_between": between, "denoising": flags}
    write(tmp_path, truth, "outliers", lambda _: pd.DataFrame(columns, dtype=float))
    expected = np.corrcoef(truth.scans.series("aal116to6")[2][~flags].T)
    np.testing.assert_allclose(load_cohort(tmp_path).scans.connectivity("mine")[2], expected, atol=1e-5)


def test_flags_of_another_length_are_an_error(tmp_path, truth):
    write_series(tmp_path, truth)
    write(tmp_path, truth, "outliers", lambda _: pd.DataFrame({"framewise_displacement": [0, 1] * 15}))
    with pytest.raises(InputError, match=r"24 time points.*outliers.tsv has 30"):
        load_cohort(tmp_path)


def test_derivatives_find_the_raw_datasets_participants(tmp_path, truth):
    write_series(derivatives := tmp_path / "derivatives" / "xcp_d", truth)
    (derivatives / "participants.tsv").rename(tmp_path / "participants.tsv")
    assert load_cohort(derivatives).labels.tolist() == truth.labels.tolist()


def numbered(table):
    return table.set_axis(range(table.shape[1]), axis=1)


def test_giga_header_is_not_data_and_the_diagonal_need_not_be_one(tmp_path, truth):
    ending = "seg-Mine_meas-PearsonCorrelation_desc-denoiseSimple_relmat"
    write(tmp_path, truth, ending, lambda table: numbered(table.corr() - np.diag(np.linspace(0.1, 0.7, 6))))
    assert_same_connectivity(load_cohort(tmp_path), truth)
    write(tmp_path, truth, "seg-Mine_desc-denoiseSimple_timeseries", numbered)
    cohort = load_cohort(tmp_path)
    assert [len(series) for series in cohort.scans.series("mine")] == [24] * 4
    assert noted(cohort, "layout is giga")
    assert_same_connectivity(cohort, truth)


def test_giga_strategies_are_chosen_by_pattern_and_its_schaefer_is_ours(tmp_path, truth):
    wide = np.random.default_rng(0).normal(size=(6, 100))
    for strategy in ("Simple", "Scrubbing"):
        ending = f"seg-Schaefer2018100Parcels7Networks_desc-denoise{strategy}_timeseries"
        write(tmp_path, truth, ending, lambda table: table @ pd.DataFrame(wide, index=NAMES))
    with pytest.raises(InputError, match=r"denoiseScrubbing, desc-denoiseSimple.*`pattern`"):
        load_cohort(tmp_path)
    assert load_cohort(tmp_path, pattern="*desc-denoiseSimple_*").scans.atlas("schaefer100").located


def test_runs_and_their_concatenation_are_counted_once(tmp_path, truth):
    write_series(tmp_path, truth)
    write_series(tmp_path, truth, "dir-AP_run-1_space-MNI_seg-Mine_stat-mean_timeseries", lambda table: table[:12])
    write_series(tmp_path, truth, "dir-PA_run-2_space-MNI_seg-Mine_stat-mean_timeseries", lambda table: table[12:])
    cohort = load_cohort(tmp_path)
    assert_same_connectivity(cohort, truth)
    assert noted(cohort, "concatenation")
    assert [len(one) for one in load_cohort(tmp_path, pattern="*_run-*").scans.series("mine")] == [12] * 8


def write_giga(folder, truth, dropped):
    """``dropped`` has the parcel that each scan lacks, if any. Returns the files."""
    paths = write(folder, truth, "seg-Mine6_desc-denoiseSimple_timeseries", numbered)
    for path, parcel in zip(paths, dropped, strict=True):
        numbered(pd.read_csv(path, sep="\t").drop(columns=list(parcel))).to_csv(path, sep="\t", index=False)
    return paths


def test_giga_scans_that_lack_parcels_are_aligned_by_their_volume_or_excluded(tmp_path, truth):
    write_giga(tmp_path, truth, ["2", "", "4", ""])
    assert reasons(load_cohort(tmp_path)).keys() == {"sub-01_task-rest", "sub-03_task-rest"}
    volume = nibabel.Nifti1Image(np.array([1, 2, 0, 4, 5, 6], np.int16).reshape(1, 2, 3), np.eye(4))
    nibabel.save(volume, tmp_path / "sub-01" / "func" / "sub-01_seg-Mine6_dseg.nii.gz")
    cohort, series = load_cohort(tmp_path), truth.scans.series("aal116to6")
    np.testing.assert_allclose(
        cohort.scans.series("mine6"), [series[0] * (np.arange(6) != 2), series[1], series[3]], atol=1e-6
    )
    assert "5 of the 6 regions" in reasons(cohort)["sub-03_task-rest"]


def test_giga_scans_that_are_all_equally_short_get_a_warning(tmp_path, truth):
    write_giga(tmp_path, truth, "0123")
    assert noted(load_cohort(tmp_path), "Warning: every scan has 5 of the 6 regions")
