import os
import sys

import numpy as np
import pytest

from atlasite import InputError, load_cohort
from atlasite.io.readers.dgl_bin import read_split
from cohort_files import assert_same_connectivity, noted, small_cohort


@pytest.fixture(scope="module")
def truth():
    return small_cohort(atlases=["aal116", "ho48"])


def write_bin(path, series, labels=(0, 1, 0, 2)):
    os.environ.setdefault("DGLBACKEND", "pytorch")
    dgl, torch = pytest.importorskip("dgl", exc_type=ImportError), pytest.importorskip("torch")
    graphs = [dgl.graph(([0], [1]), num_nodes=one.shape[1]) for one in series]
    for graph, one in zip(graphs, series, strict=True):
        graph.ndata["N_features"] = torch.tensor(one.T.copy())
    dgl.save_graphs(str(path), graphs, {"glabel": torch.tensor(labels)})
    return path


def test_graphs_of_two_atlases_are_paired_by_position(tmp_path, truth):
    write_bin(tmp_path / "adni_AAL116.bin", truth.scans.series("aal116"))
    single = write_bin(tmp_path / "adni_harvard48.bin", truth.scans.series("ho48"))
    cohort = load_cohort(tmp_path)
    assert cohort.labels.tolist() == ["0", "1", "0", "2"]
    assert_same_connectivity(cohort, truth, "aal116")
    assert_same_connectivity(load_cohort(single), truth, "ho48")
    assert noted(cohort, "name no people")

    write_bin(single, truth.scans.series("ho48"), labels=(1, 0, 0, 2))
    with pytest.raises(InputError, match="cannot be paired"):
        load_cohort(tmp_path)


def test_split_files_follow_rows_past_an_exclusion(tmp_path, truth):
    series = list(truth.scans.series("ho48"))
    series[1] = np.zeros_like(series[1])
    cohort = load_cohort(write_bin(tmp_path / "ppmi_harvard48.bin", series))
    (split := tmp_path / "test.index").write_text("3,1\r\n0,2,\r\n")
    folds = [cohort.ids[fold].tolist() for fold in read_split(split, cohort)]
    assert folds == [["ppmi_00003"], ["ppmi_00000", "ppmi_00002"]]
    split.write_text("0,1\n2,4\n")
    with pytest.raises(InputError, match="line 2: '4'"):
        read_split(split, cohort)


@pytest.mark.parametrize("length", [4, 100, 4200, -1000])
def test_a_truncated_file_is_named(tmp_path, truth, length):
    path = write_bin(tmp_path / "ppmi_harvard48.bin", truth.scans.series("ho48"))
    path.write_bytes(path.read_bytes()[:length])
    with pytest.raises(InputError, match=path.name):
        load_cohort(tmp_path)


def test_without_dgl_the_message_says_how_to_install_it(tmp_path, truth, monkeypatch):
    write_bin(tmp_path / "ppmi_harvard48.bin", truth.scans.series("ho48"))
    monkeypatch.setitem(sys.modules, "dgl", None)
    with pytest.raises(InputError, match=r"pip install dgl==1\.1\.3.*Python 3\.11"):
        load_cohort(tmp_path)
