"""The plain layout, and through it what holds for the signals of every layout."""

import pickle

import nibabel
import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from atlasite import InputError, load_cohort
from atlasite.data.atlases import NETWORKS
from cohort_files import assert_same_connectivity, noted, small_cohort, write_participants, write_plain, write_series

ATLAS = "aal116to6"
TRUTH = small_cohort()
SERIES, MATRICES = TRUTH.scans.series(ATLAS), TRUTH.scans.connectivity(ATLAS)
LABELS, NAMES = TRUTH.scans.atlas(ATLAS).labels, TRUTH.scans.atlas(ATLAS).regions


@pytest.fixture
def folder(tmp_path):
    return write_plain(tmp_path, TRUTH)


@pytest.fixture
def first(folder):
    """Where the first scan belongs, without its suffix; its file is gone."""
    (folder / ATLAS / "sub-01.tsv").unlink()
    return folder / ATLAS / "sub-01"


def write_arrays(folder, arrays, atlas="mine"):
    write_participants(folder, TRUTH)
    (folder / atlas).mkdir(exist_ok=True)
    for scan, array in zip(TRUTH.ids, arrays, strict=True):
        np.save(folder / atlas / f"{scan}.npy", array)
    return folder


def text(**options):
    return lambda path, table: table.to_csv(path.with_suffix(".csv"), **({"index": False} | options))


def titled(path, table):
    path.with_suffix(".csv").write_text("Exported series,,,,,\n\n" + table.to_csv(index=False) + ",,,,,\n")


def as_r_writes(path, table):
    table.set_axis(range(1, 25)).to_csv(path.with_suffix(".txt"), sep=" ", index_label=False, quoting=2)


def as_afni_writes(path, table):
    table = table.set_axis([f"Mean_{label}  " for label in LABELS], axis=1).iloc[:, ::-1]
    table.index = pd.MultiIndex.from_product([["rest.nii.gz"], [f"{row}[?]" for row in range(24)]])
    table.to_csv(path.with_suffix(".1D"), sep="\t", index_label=["File", "Sub-brick"])


FORMS = {
    "npy": lambda path, table: np.save(path, table.to_numpy()),
    "npy with an axis of one": lambda path, table: np.save(path, table.to_numpy()[None]),
    "mat": lambda path, table: savemat(path.with_suffix(".mat"), {"ts": table.to_numpy(), "tr": 2.0}),
    "spaces": lambda path, table: np.savetxt(path.with_suffix(".txt"), table, fmt="%14.8f"),
    "comment header": lambda path, table: np.savetxt(path.with_suffix(".txt"), table, header=" ".join(NAMES)),
    "no header": text(header=False),
    "names": text(),
    "index column": text(index=True),
    "time column": text(index=True, index_label="Time"),
    "decimal commas": text(sep=";", decimal=","),
    "quoted decimal commas": text(decimal=","),
    "a column of remarks": lambda path, table: text()(path, table.assign(note=["checked", ""] * 12)),
    "utf-16": text(sep="\t", encoding="utf-16"),
    "title": titled,
    "R": as_r_writes,
    "counting header": text(header=range(6)),
    "foreign header": text(header=[f"V{number}" for number in range(6)]),
    "reversed names": lambda path, table: text()(path, table.iloc[:, ::-1]),
    "reversed labels": lambda path, table: text(header=list(LABELS[::-1]))(path, table.iloc[:, ::-1]),
    "regions × time": lambda path, table: text(header=False)(path, table.T),
    "named rows": lambda path, table: text(index=True)(path, table.T[::-1]),
    "scrubbed as zeros": lambda path, table: np.save(path, np.insert(table.to_numpy() + 800, [0, 7, 7], 0, axis=0)),
    "scrubbed as a code": lambda path, table: np.save(path, np.insert(table.to_numpy(), 7, -999, axis=0)),
    "AFNI": as_afni_writes,
    "bookkeeping at both ends": lambda path, table: text(index=True)(path, table.assign(Subject="s", Time=2.5)),
    "numbered header in another order": lambda path, table: text()(
        path, table.set_axis([f"ROI_{n}" for n in range(6)], axis=1).iloc[:, ::-1]
    ),
    "large baseline": lambda path, table: np.save(path, table.to_numpy() + 1e6),
    "atlas in the name": lambda path, table: text()(path.with_name(f"sub-01_{ATLAS}"), table),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.slow
def test_ordinary_files_give_the_same_cohort(folder, first, form):
    FORMS[form](first, pd.DataFrame(SERIES[0].astype(float), columns=NAMES))
    assert_same_connectivity(load_cohort(folder), TRUTH)


def test_a_header_of_codes_above_whole_numbers_is_not_data(tmp_path):
    series = np.random.default_rng(0).integers(900, 1100, (20, 116))
    labels = small_cohort(atlases=["aal116"]).scans.atlas("aal116").labels
    (tmp_path / "aal116").mkdir()
    pd.DataFrame(series, columns=labels).iloc[:, ::-1].to_csv(tmp_path / "aal116" / "a.csv", index=False)
    loaded = load_cohort(tmp_path, labelled=False).scans.series("aal116")[0]
    np.testing.assert_allclose(loaded, series - series.mean(axis=0), atol=1e-4)


def test_a_missing_column_shifts_no_other_region(folder, first):
    write_series(first.with_suffix(".tsv"), np.delete(SERIES[0], 2, axis=1), np.delete(LABELS, 2))
    cohort = load_cohort(folder)
    np.testing.assert_allclose(cohort.scans.series(ATLAS)[0], SERIES[0] * (np.arange(6) != 2), atol=1e-6)
    assert noted(cohort, "have no column")


@pytest.mark.parametrize("header", [(), LABELS[:5], ["a", "b", "c", "d", "e"]])
def test_a_missing_column_that_no_label_identifies_is_never_padded(folder, first, header):
    write_series(first.with_suffix(".tsv"), SERIES[0][:, 1:], header)
    with pytest.raises(InputError, match=r"sub-01.tsv has 5 regions"):
        load_cohort(folder)


def test_a_region_that_no_file_has_means_the_wrong_atlas(folder):
    with (folder / ATLAS / "atlas.tsv").open("a") as file:
        file.write("99\tTotal\t0\t0\t0\tnone\t1\n")
    for scan, series in zip(TRUTH.ids, SERIES, strict=True):
        write_series(folder / ATLAS / f"{scan}.tsv", series, NAMES)
    with pytest.raises(InputError, match="has the regions Total"):
        load_cohort(folder)


def test_blank_time_points_are_left_out(folder, first):
    np.save(first, np.insert(SERIES[0], [3, 9], np.nan, axis=0))
    cohort = load_cohort(folder)
    assert_same_connectivity(cohort, TRUTH)
    assert noted(cohort, "Time points that are missing")


@pytest.mark.parametrize("transposed", [False, True])
def test_unequal_lengths_show_which_axis_is_time(tmp_path, transposed):
    series = [one[: 24 - row] for row, one in enumerate(SERIES)]
    cohort = load_cohort(write_arrays(tmp_path, [one.T for one in series] if transposed else series))
    assert [one.shape for one in cohort.scans.series("mine")] == [(24, 6), (23, 6), (22, 6), (21, 6)]


def test_equal_lengths_under_an_unknown_atlas_need_the_setting_or_its_size(tmp_path):
    write_arrays(tmp_path / "a", [one.T for one in SERIES])
    with pytest.raises(InputError, match="`content`: time_by_region or region_by_time"):
        load_cohort(tmp_path / "a")
    assert_same_connectivity(load_cohort(tmp_path / "a", content="region_by_time"), TRUTH)
    assert_same_connectivity(load_cohort(write_arrays(tmp_path / "b", [one.T for one in SERIES], "mine6")), TRUTH)


def test_as_many_time_points_as_regions_need_the_setting(tmp_path):
    truth = small_cohort(atlases=["ho48"], time_points=48)
    write_arrays(tmp_path, truth.scans.series("ho48"), "ho48")
    with pytest.raises(InputError, match="`content`"):
        load_cohort(tmp_path)
    assert_same_connectivity(load_cohort(tmp_path, content="time_by_region"), truth)


@pytest.mark.parametrize("change", [np.copy, np.triu, np.tril, np.arctanh], ids=lambda one: one.__name__)
def test_matrices_are_recognised(tmp_path, change):
    with np.errstate(divide="ignore"):
        cohort = load_cohort(write_arrays(tmp_path, change(MATRICES)))
    assert not cohort.scans.under("mine").is_series
    assert_same_connectivity(cohort, TRUTH)


def test_a_zero_diagonal_needs_the_setting_unless_values_exceed_one(tmp_path):
    hollow = 1 - np.eye(6)
    write_arrays(tmp_path, MATRICES * hollow)
    with pytest.raises(InputError, match="`content`: correlation or fisher_z"):
        load_cohort(tmp_path)
    assert_same_connectivity(load_cohort(tmp_path, content="correlation"), TRUTH)
    assert_same_connectivity(
        load_cohort(write_arrays(tmp_path, np.arctanh(MATRICES * hollow)), content="fisher_z"), TRUTH
    )
    strong = load_cohort(write_arrays(tmp_path, hollow_z()))
    np.testing.assert_allclose(strong.scans.connectivity("mine"), np.tanh(hollow_z()) + np.eye(6), atol=1e-6)


def hollow_z(shared=2):
    """Fisher z with a zero diagonal, of regions that have a signal of this strength in common."""
    rng = np.random.default_rng(0)
    series = rng.normal(size=(4, 150, 6)) + shared * rng.normal(size=(4, 150, 1))
    return np.arctanh([np.corrcoef(one.T) * (1 - np.eye(6)) for one in series])


@pytest.mark.parametrize(
    ("shared", "diagonal", "content"), [(0.7, 0, None), (0.7, np.inf, None), (0.7, 0, "fisher_z"), (0, 0, None)]
)
def test_z_statistics_are_not_taken_for_fisher_z(tmp_path, shared, diagonal, content):
    write_arrays(tmp_path, hollow_z(shared) * np.sqrt(147) + np.diag([diagonal] * 6))
    with pytest.raises(InputError, match=r"sub-0\d.npy does not .* z or t statistics"):
        load_cohort(tmp_path, content=content)


def test_one_sites_fisher_z_proves_nothing_of_another_site(tmp_path):
    arrays = hollow_z()
    arrays[TRUTH.sites == "site2"] = np.tanh(arrays[TRUTH.sites == "site2"])
    with pytest.raises(InputError, match="site2 has none"):
        load_cohort(write_arrays(tmp_path, arrays))


@pytest.mark.parametrize("kind", ["ptseries", "pconn"])
def test_parcellated_cifti(tmp_path, kind):
    write_participants(tmp_path, TRUTH)
    (tmp_path / "mine").mkdir()
    vertices = [nibabel.cifti2.BrainModelAxis.from_surface([n], 6, "CortexLeft") for n in range(6)]
    parcels = nibabel.cifti2.ParcelsAxis.from_brain_models(list(zip("abcdef", vertices, strict=True)))
    rows, arrays = (nibabel.cifti2.SeriesAxis(0, 2, 24), SERIES) if kind == "ptseries" else (parcels, MATRICES)
    for scan, array in zip(TRUTH.ids, arrays, strict=True):
        nibabel.Cifti2Image(array, (rows, parcels)).to_filename(path := tmp_path / "mine" / f"{scan}.{kind}.nii")
    cohort = load_cohort(tmp_path)
    assert (cohort.ids.tolist(), "".join(cohort.scans.atlas("mine").regions)) == (TRUTH.ids.tolist(), "abcdef")
    assert_same_connectivity(cohort, TRUTH)
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(InputError, match="truncated"):
        load_cohort(tmp_path)


@pytest.mark.parametrize("suffix", ["txt", "npy"])
def test_a_flattened_triangle_is_named(first, suffix):
    (np.save if suffix == "npy" else np.savetxt)(f"{first}.{suffix}", TRUTH.scans.edges(ATLAS)[:1])
    with pytest.raises(InputError, match="flattened triangle of a 6 × 6 matrix"):
        load_cohort(first.parents[1])


def test_covariances_are_not_taken_for_correlations(tmp_path):
    write_arrays(tmp_path, [np.cov(3 * one.T) for one in SERIES])
    with pytest.raises(InputError, match="covariance"):
        load_cohort(tmp_path)
    with pytest.raises(InputError, match="no correlation"):
        load_cohort(tmp_path, content="correlation")


def test_a_labelled_matrix_is_put_in_order(folder):
    for scan, matrix in zip(TRUTH.ids, MATRICES, strict=True):
        pd.DataFrame(matrix, NAMES, NAMES).iloc[::-1, [1, 0, 2, 3, 5, 4]].to_csv(
            folder / ATLAS / f"{scan}.tsv", sep="\t"
        )
    assert_same_connectivity(load_cohort(folder), TRUTH)


def with_cell(value):
    table = pd.DataFrame(SERIES[0]).astype(object)
    table.iloc[0, 0] = value
    return table.to_csv(index=False, header=False).encode()


BROKEN = {
    "empty": (".npy", b"", "is empty"),
    "html": (".tsv", b"<!DOCTYPE html>\n<html>404</html>", "HTML page"),
    "xml error": (".mat", b'<?xml version="1.0"?><Error>AccessDenied</Error>', "HTML page"),
    "cut in a line": (".csv", with_cell(0.5)[:-40], "line 24: .* truncated"),
    "header only": (".csv", b"a,b,c,d,e,f\n", "fewer than two lines"),
    "too short": (".csv", b"".join(with_cell(0.5).splitlines(True)[:4]), "4 usable time points"),
    "pickle": (".npy", pickle.dumps(SERIES[0]), "pickle"),
    "text pickle": (".txt", pickle.dumps([1.0], 0), "pickle"),
    "word": (".csv", with_cell("about 1"), "line 1: 'about 1' is not a number"),
    "spreadsheet error": (".csv", with_cell("#DIV/0!"), "line 1: '#DIV/0!' is not a number"),
    "gap": (".csv", with_cell("n/a"), "time point 1 of region 1"),
    "infinite": (".csv", with_cell("inf"), "time point 1 of region 1"),
    "huge": (".csv", with_cell(1e300), "time point 1 of region 1"),
    "not matlab": (".mat", b"x" * 300, "MATLAB"),
}


@pytest.mark.parametrize("fault", BROKEN)
@pytest.mark.slow
def test_a_broken_file_is_named_with_its_fault(folder, first, fault):
    suffix, data, message = BROKEN[fault]
    first.with_suffix(suffix).write_bytes(data)
    with pytest.raises(InputError, match=f"sub-01{suffix}.*{message}"):
        load_cohort(folder)


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (SERIES[0].astype(object), "object array"),
        (SERIES[0].astype(complex), "real numbers"),
        (np.zeros((2, 24, 6)), "one scan in each file"),
        (MATRICES[0], "holds a correlation matrix, but .* a series"),
    ],
)
def test_other_arrays_are_refused(folder, first, array, message):
    np.save(first, array)
    with pytest.raises(InputError, match=f"sub-01.npy.*{message}"):
        load_cohort(folder)


def test_a_file_cut_at_the_end_of_a_line_shows_against_another_atlas(tmp_path):
    write_plain(tmp_path, small_cohort(atlases=[ATLAS, "ho48to4"]))
    path = tmp_path / "ho48to4" / "sub-03.tsv"
    path.write_text("".join(path.read_text().splitlines(True)[:-3]))
    with pytest.raises(InputError, match=r"ho48to4.sub-03.tsv has 21 time points"):
        load_cohort(tmp_path)


def test_a_custom_table_beats_the_built_in_atlas(tmp_path):
    write_arrays(tmp_path, SERIES, "AAL116")
    rows = "".join(f"Région {row};{row},5;−2;3;dmn\n" for row in range(6))
    (tmp_path / "AAL116.csv").write_text("My atlas\n Name ;X;Y;Z;network\n" + rows, encoding="utf-16")
    atlas = load_cohort(tmp_path).scans.atlas("aal116")
    assert (atlas.regions[1], atlas.networks[1]) == ("Région 1", NETWORKS[-1])
    assert atlas.centroids[1].tolist() == [1.5, -2, 3]


@pytest.mark.parametrize("name", ["mine.nii.gz", "mine/atlas.nii"])
def test_a_label_volume_gives_centroids(tmp_path, name):
    write_arrays(tmp_path, SERIES)
    volume = np.zeros((6, 2, 2), np.float32)
    volume[:, :, 0] = 10 * np.arange(6, 0, -1)[:, None]
    nibabel.save(nibabel.Nifti1Image(volume, np.diag([2, 2, 2, 1])), tmp_path / name)
    atlas = load_cohort(tmp_path).scans.atlas("mine")
    assert (atlas.labels[0], atlas.centroids[0].tolist(), atlas.volumes[0]) == ("10", [10, 1, 0], 16)
    nibabel.save(nibabel.Nifti1Image(volume / 7, np.eye(4)), tmp_path / name)
    with pytest.raises(InputError, match="not a label volume"):
        load_cohort(tmp_path)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("name,x,y\na,1,2\nb,1,2\n", "needs name, x, y and z"),
        ("name,x,y,z\na,1,2,3\nb,left,2,3\n", "line 3: x is 'left'"),
        ("label,name\n1,a\n1,b\n", "label 1 to several"),
    ],
)
def test_a_broken_atlas_table_is_named(folder, table, message):
    (folder / ATLAS / "atlas.tsv").write_text(table)
    with pytest.raises(InputError, match=f"atlas.tsv.*{message}"):
        load_cohort(folder)


@pytest.mark.parametrize("atlas", ["ho48", "mine"])
@pytest.mark.parametrize("absent", [6, 47])
def test_mean_names_a_label_even_where_the_first_file_lacks_one(tmp_path, atlas, absent):
    series, header = np.random.default_rng(0).normal(size=(2, 20, 48)), [f"Mean_{n + 1}" for n in range(48)]
    write_series(tmp_path / atlas / "a.1D", np.delete(series[0], absent, axis=1), np.delete(header, absent), ",")
    write_series(tmp_path / atlas / "b.1D", series[1], header, ",")
    series[0, :, absent] = 0
    loaded = load_cohort(tmp_path, labelled=False).scans.series(atlas)
    np.testing.assert_allclose(loaded, series - series.mean(axis=1, keepdims=True), atol=1e-6)


@pytest.mark.parametrize(
    ("atlas", "header", "reason"),
    [
        ("schaefer100", [f"17Networks_{side}_DefaultA_{n}" for side in ("LH", "RH") for n in range(50)], "17-network"),
        ("aal116", [f"{side} area {n}" for side in ("Left", "Right") for n in range(58)], "other hemisphere"),
    ],
)
def test_a_header_that_contradicts_the_built_in_atlas_gets_none_of_its_centroids(tmp_path, atlas, header, reason):
    write_series(tmp_path / atlas / "a.tsv", np.random.default_rng(0).normal(size=(20, len(header))), header)
    cohort = load_cohort(tmp_path, labelled=False)
    assert (cohort.scans.atlas(atlas).regions.tolist(), cohort.scans.atlas(atlas).located) == (header, False)
    assert noted(cohort, reason)


def test_time_points_that_number_as_many_as_the_atlass_regions_are_not_taken_for_them(tmp_path):
    noise = np.random.default_rng(0).normal(size=(4, 55, 40))
    smooth = sum(noise[:, lag : lag + 48] for lag in range(8))
    with pytest.raises(InputError, match=r"48 × 40.*smoothly along the 48 rows"):
        load_cohort(write_arrays(tmp_path, smooth, "ho48"))
    assert noted(load_cohort(write_arrays(tmp_path, smooth.transpose(0, 2, 1), "ho48")), "Warning: ")
    assert not noted(load_cohort(write_arrays(tmp_path, noise[:, :48], "ho48")), "Warning: ")


def test_a_file_that_fits_neither_way_is_quoted_as_it_is(tmp_path):
    with pytest.raises(InputError, match="is 50 × 64, but ho48 has 48 regions"):
        load_cohort(write_arrays(tmp_path, np.random.default_rng(0).normal(size=(4, 50, 64)), "ho48"))


@pytest.mark.parametrize("turn", [np.copy, np.transpose])
def test_a_square_series_lies_as_the_others_do(tmp_path, turn):
    series = [np.random.default_rng(frames).normal(size=(frames, 48)) for frames in (48, 60, 30, 50)]
    loaded = load_cohort(write_arrays(tmp_path, map(turn, series), "ho48")).scans.series("ho48")
    np.testing.assert_allclose(loaded[0], series[0] - series[0].mean(axis=0), atol=1e-6)


@pytest.mark.parametrize(
    ("row", "located"), [("{0}\tPart_{0}", False), ("Part_{0}", False), ("{0},Part_{0},-{0},2,3", True)]
)
def test_an_atlas_table_needs_no_header(tmp_path, row, located):
    (write_arrays(tmp_path, SERIES) / "mine.tsv").write_text("\n".join(map(row.format, range(1, 7))))
    atlas = load_cohort(tmp_path).scans.atlas("mine")
    assert (atlas.regions.tolist(), atlas.located) == ([f"Part_{n}" for n in range(1, 7)], located)
