"""CONN and DPABI, in both of MATLAB's formats."""

import h5py
import numpy as np
import pytest
from scipy.io import savemat

from atlasite import InputError, load_cohort
from cohort_files import assert_same_connectivity, noted, small_cohort, write_participants

NAMES = [f"atlas.Region {letter}" for letter in "ABCDEF"]


@pytest.fixture(scope="module")
def truth():
    return small_cohort()


def cell(items):
    array = np.empty((1, len(items)), object)
    array[0] = list(items)
    return array


def save_v73(path, variables):
    """HDF5 after a 512-byte header: arrays are transposed, text is UTF-16, and a cell holds references."""

    def store(file, name, value):
        if isinstance(value, str):
            dataset = file.create_dataset(name, data=np.array([[ord(one)] for one in value], np.uint16))
            dataset.attrs["MATLAB_class"] = np.bytes_("char")
            return dataset
        if value.dtype == object:
            references = [[store(file, f"#refs#/{name}{row}", one).ref] for row, one in enumerate(value.ravel())]
            return file.create_dataset(name, data=references, dtype=h5py.ref_dtype)
        return file.create_dataset(name, data=np.atleast_2d(value).T)

    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            store(file, name, value)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


def fisher(truth, diagonal):
    matrices = np.arctanh(truth.scans.connectivity("aal116to6") * (1 - np.eye(6)))
    matrices[:, range(6), range(6)] = diagonal
    return matrices


@pytest.mark.parametrize("save", [savemat, save_v73])
@pytest.mark.parametrize("stacked", [False, True])
def test_conn_with_more_targets_than_sources(tmp_path, truth, save, stacked):
    centroids = truth.scans.atlas("aal116to6").centroids
    matrices = np.concatenate([np.full((4, 6, 1), 0.3), fisher(truth, np.nan)], axis=2)
    shared = {"names": cell(NAMES), "names2": cell(["Grey Matter", *NAMES]), "xyz": cell([np.zeros(3), *centroids])}
    save(tmp_path / "resultsROI_Condition001.mat", shared | {"Z": matrices.transpose(1, 2, 0)})
    for row, matrix in enumerate([] if stacked else matrices):
        save(tmp_path / f"resultsROI_Subject00{row + 1}_Condition001.mat", shared | {"Z": matrix})
    write_participants(tmp_path, truth[::-1])
    cohort = load_cohort(tmp_path)
    assert cohort.labels.tolist() == truth.labels.tolist()
    assert cohort.scans.atlas("rois").regions.tolist() == NAMES
    np.testing.assert_array_equal(cohort.scans.atlas("rois").centroids, centroids)
    assert_same_connectivity(cohort, truth)
    assert noted(cohort, "CONN's subject numbers")


def test_conn_conditions_are_scans_of_one_person_and_never_ids(tmp_path, truth):
    for (subject, condition), matrix in zip(["11", "12", "21", "31"], fisher(truth, np.nan), strict=True):
        savemat(tmp_path / f"resultsROI_Subject00{subject}_Condition00{condition}.mat", {"Z": matrix})
    write_participants(tmp_path, truth[:2])
    cohort = load_cohort(tmp_path)
    assert cohort.persons.tolist() == ["Subject001", "Subject001", "Subject002"]
    assert cohort.excluded["id"].tolist() == ["Subject003_Condition001"]


def test_conn_with_fewer_targets_is_an_error(tmp_path, truth):
    savemat(tmp_path / "resultsROI_Subject001_Condition001.mat", {"Z": fisher(truth, np.nan)[0, :, :4]})
    with pytest.raises(InputError, match="6 × 4"):
        load_cohort(tmp_path, labelled=False)


def save_text(path, variables):
    """As MATLAB's save -ASCII -DOUBLE -TABS."""
    rows = ["".join(f"{value:25.16e}\t".replace("inf", "Inf") for value in row) for row in variables.popitem()[1]]
    path.with_suffix(".txt").write_text("\r\n".join(rows) + "\r\n")


@pytest.mark.parametrize("save", [savemat, save_v73, save_text])
@pytest.mark.parametrize("kind", ["ROISignals", "ROICorrelation", "ROICorrelation_FisherZ"])
@pytest.mark.slow
def test_dpabi(tmp_path, truth, save, kind):
    arrays = {
        "ROISignals": truth.scans.series("aal116to6"),
        "ROICorrelation": truth.scans.connectivity("aal116to6"),
        "ROICorrelation_FisherZ": fisher(truth, np.inf),
    }[kind]
    (folder := tmp_path / "ROISignals_FunImgARCWF").mkdir()
    for row, array in enumerate(arrays):
        save(folder / f"{kind}_Sub_00{row + 1}.mat", {kind: array})
        (folder / f"ROI_OrderKey_Sub_00{row + 1}.tsv").write_text("Order\tLabel\n")
    write_participants(tmp_path, truth)
    cohort = load_cohort(tmp_path)
    assert cohort.labels.tolist() == truth.labels.tolist()
    assert_same_connectivity(cohort, truth)


@pytest.mark.parametrize(("folder", "atlases"), [("results", ["AAL"]), ("aal116", None)])
def test_dpabi_prefers_series_and_takes_the_atlas_from_the_user(tmp_path, folder, atlases):
    truth = small_cohort(atlases=["aal116"])
    (tmp_path / folder).mkdir()
    for scan, series in zip(truth.ids, truth.scans.series("aal116"), strict=True):
        savemat(tmp_path / folder / f"ROISignals_{scan}.mat", {"ROISignals": series})
        save_text(tmp_path / folder / f"ROISignals_{scan}.mat", {"ROISignals": series})
        savemat(tmp_path / folder / f"ROICorrelation_{scan}.mat", {"ROICorrelation": np.eye(116)})
    cohort = load_cohort(tmp_path, atlases=atlases, labelled=False)
    assert cohort.scans.atlas("aal116").located
    assert_same_connectivity(cohort, truth)


def test_a_link_to_another_file_is_not_followed(tmp_path, truth):
    save_v73(tmp_path / ".other.mat", {"data": truth.scans.series("aal116to6")[0]})
    with h5py.File(tmp_path / "ROISignals_01.mat", "w") as file:
        file["data"] = h5py.ExternalLink(str(tmp_path / ".other.mat"), "data")
    with pytest.raises(InputError, match="one numeric matrix"):
        load_cohort(tmp_path, labelled=False)


@pytest.mark.parametrize(("position", "value"), [(176, 200), (176, 14), (145, 8), (163, 255)])
def test_damage_that_would_crash_scipy_is_an_error(tmp_path, truth, position, value):
    """The bytes are the type of the values, the complex flag and the number of rows."""
    savemat(path := tmp_path / "ROISignals_01.mat", {"data": truth.scans.series("aal116to6")[0], "tr": 2.0})
    data = bytearray(path.read_bytes())
    data[position] = value
    path.write_bytes(data)
    with pytest.raises(InputError, match=path.name):
        load_cohort(tmp_path, labelled=False)


def test_dpabi_atlases_are_cut_from_its_stack(tmp_path):
    stack = np.random.default_rng(0).normal(size=(12, 1833))
    savemat(tmp_path / "ROISignals_S1-1-9001.mat", {"ROISignals": stack})
    scans, centred = load_cohort(tmp_path, atlases=["aal", "cc200"], labelled=False).scans, stack - stack.mean(axis=0)
    np.testing.assert_allclose(scans.series("aal116")[0], centred[:, :116], atol=1e-6)
    np.testing.assert_allclose(scans.series("cc200")[0], centred[:, 228:428], atol=1e-6)


def test_conns_working_files_are_refused_with_the_names_of_its_results(tmp_path):
    savemat(tmp_path / "ROI_Subject001_Condition000.mat", {"names": cell(NAMES)})
    with pytest.raises(InputError, match="resultsROI_Subject001_Condition001"):
        load_cohort(tmp_path, labelled=False)
