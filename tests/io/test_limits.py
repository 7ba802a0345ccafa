import os
import tracemalloc

import h5py
import numpy as np
import pandas as pd
import pytest

from atlasite import InputError, load_cohort
from atlasite.io import limits
from atlasite.io.readers.tables import read_table
from cohort_files import small_cohort, write_plain

ATLAS = "aal116to6"


@pytest.fixture
def folder(tmp_path):
    return write_plain(tmp_path, small_cohort())


def sparse_file(path):
    path.write_text("1,2\n")
    os.truncate(path, limits.MAX_FILE_BYTES + 1)


def npy_header(shape):
    def write(path):
        with path.open("wb") as file:
            np.lib.format.write_array_header_1_0(file, {"descr": "<f8", "fortran_order": False, "shape": shape})

    return write


def unwritten_hdf5(path):
    with h5py.File(path, "w") as file:
        file.create_dataset("data", (50_000, 50_000), float, chunks=True)


@pytest.mark.parametrize(
    ("name", "write", "message"),
    [
        (f"{ATLAS}/sub-01.tsv", sparse_file, "limit of 256 MiB"),
        ("participants.tsv", sparse_file, "limit of 64 MiB"),
        (f"{ATLAS}/sub-01.npy", npy_header((50_000, 50_000)), "50,000 regions"),
        (f"{ATLAS}/sub-01.npy", npy_header((10**9, 6)), "20,000 time points"),
        (f"{ATLAS}/sub-01.mat", unwritten_hdf5, "50,000 regions"),
        (f"{ATLAS}/sub-01.tsv", lambda path: path.write_text("1\t2\n" * 30_000), "20,000 time points"),
        (f"{ATLAS}/sub-01.tsv", lambda path: path.write_text("1 2\n" * 2_000_001), "2,000,000 lines"),
        (f"{ATLAS}/sub-01.tsv", lambda path: path.write_text("1 " * 10**6 + "\n1 2"), "1,000,000 characters"),
        ("participants.tsv", lambda path: path.write_text("id\tdx\n" + "a\t" * 60_000), "50,000 columns"),
        (f"{ATLAS}/atlas.tsv", lambda path: path.write_text("name\n" + "a\n" * 2001), "2,001 regions"),
    ],
)
@pytest.mark.slow
def test_too_large_a_file_is_refused_before_the_memory_is_taken(folder, name, write, message):
    write(folder / name)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=f"{name}.*{message}"):
            load_cohort(folder)
        assert tracemalloc.get_traced_memory()[1] < 20 * limits.MIB
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("limit", "value", "message"),
    [
        ("MAX_SCANS", 3, "4 scans"),
        ("MAX_COHORT_BYTES", 4 * 24 * 6 * 4 - 1, "memory"),
        ("MAX_FOLDER_ENTRIES", 5, "5 files"),
    ],
)
def test_too_large_a_cohort_is_refused_before_its_second_file_is_read(folder, monkeypatch, limit, value, message):
    (folder / ATLAS / "sub-02.tsv").write_text("")
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(InputError, match=message):
        load_cohort(folder)


@pytest.mark.parametrize(
    ("scans", "rows", "regions"), [(8710, 316, [116, 110, 200]), (1327, 197, [116, 1000]), (1327, 1000, [1000])]
)
def test_ten_times_abide_and_adni_under_schaefer1000_are_admitted(scans, rows, regions):
    assert scans <= limits.MAX_SCANS
    assert max(regions) <= limits.MAX_REGIONS
    assert 4 * scans * rows * sum(regions) <= limits.MAX_COHORT_BYTES


@pytest.mark.parametrize(
    ("name", "limit", "message"),
    [
        ("table.csv", "MAX_TABLE_ROWS", "50 rows"),
        ("table.csv", "MAX_TABLE_CELLS", "50 cells"),
        ("table.xlsx", "MAX_TABLE_ROWS", "50 rows"),
        ("table.xlsx", "MAX_WORKBOOK_CELLS", "50 cells in a workbook"),
        ("table.xlsx", "MAX_LINES", "50 lines"),
    ],
)
def test_too_large_a_table_is_refused(tmp_path, monkeypatch, name, limit, message):
    table = pd.DataFrame({"id": range(60), "dx": "a"})
    (table.to_csv if name.endswith("csv") else table.to_excel)(tmp_path / name, index=False)
    assert len(read_table(tmp_path / name, ["id"]).rows) == 60
    monkeypatch.setattr(limits, limit, 50)
    with pytest.raises(InputError, match=f"{name} is over the limit of {message}"):
        read_table(tmp_path / name, ["id"])
