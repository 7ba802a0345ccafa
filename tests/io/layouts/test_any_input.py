"""Whatever the files hold, the result is a sound cohort or an InputError."""

import io
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from scipy.io import savemat

from atlasite import InputError, load_cohort

pytestmark = pytest.mark.slow

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)
SERIES = np.random.default_rng(0).normal(size=(12, 4)).round(3)


def saved(save):
    save(file := io.BytesIO())
    return file.getvalue()


PHENOTYPE = pd.DataFrame({"participant_id": ["sub-01"], "group": ["a"], "site": ["x"], "age": [20.5], "sex": ["F"]})
FILES = {
    "participants.csv": PHENOTYPE.to_csv(index=False).encode(),
    "participants.xlsx": saved(lambda file: PHENOTYPE.to_excel(file, index=False)),
    "mine4/atlas.csv": b"label,name,x,y,z,volume\n1,a,1,2,3,1\n2,b,4,5,6,1\n3,c,7,8,9,1\n4,d,1,1,1,1\n",
    "mine4/sub-01.csv": pd.DataFrame(SERIES, columns=list("abcd")).to_csv(index=False).encode(),
    "mine4/sub-01.tsv": pd.DataFrame(SERIES, columns=list("abcd")).corr().round(3).to_csv(sep="\t").encode(),
    "mine4/sub-01.npy": saved(lambda file: np.save(file, SERIES)),
    "mine4/sub-01.MAT": saved(lambda file: savemat(file, {"data": SERIES})),
    "mine4/sub-01.mat": saved(lambda file: savemat(file, {"data": SERIES}, do_compression=True)),
}
PIECES = [
    "",
    " ",
    "\n",
    "\t",
    ",",
    ";",
    '"',
    "#",
    "-",
    ".",
    "0",
    "1",
    "1e999",
    "n/a",
    "inf",
    "a",
    "name",
    "id",
    "é",
    "²",
]
NAMES = [
    "a_rois_x.1D",
    "sub-control01_x_features_timeseries.mat",
    "sub-control01_x_correlation_matrix.mat",
    "sub-01_seg-x_stat-mean_timeseries.tsv",
    "sub-01_seg-x_meas-PearsonCorrelation_desc-y_relmat.tsv",
    "resultsROI_Subject001_Condition001.mat",
    "resultsROI_Condition001.mat",
    "ROICorrelation_FisherZ_01.mat",
    "ho48/01.mat",
]


def load(files, **options):
    with tempfile.TemporaryDirectory() as folder:
        for name, data in files.items():
            Path(folder, name).parent.mkdir(exist_ok=True)
            Path(folder, name).write_bytes(data)
        try:
            cohort = load_cohort(folder, **options)
        except InputError:
            return None
    assert len(cohort) == len(cohort.labels) == len(cohort.confounds) > 0
    for atlas in cohort.scans.atlases:
        assert (np.abs(cohort.scans.connectivity(atlas)) <= 1).all()
    return cohort


def encoded(name, values):
    if name.endswith(".mat"):
        return saved(lambda file: savemat(file, {"Z": values}))
    return saved(lambda file: np.savetxt(file, values if values.ndim < 3 else values.ravel(), delimiter="\t"))


def cohort_with(name, data):
    kept = ("participants.csv", "mine4/atlas.csv", "mine4/sub-01.csv")
    return load({one: FILES[one] for one in kept if Path(one).stem != Path(name).stem} | {name: data})


@st.composite
def damaged(draw, data):
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(data)))
        piece = draw(st.sampled_from(PIECES).map(str.encode) | st.binary(max_size=3))
        data = data[:start] + piece + data[start + draw(st.sampled_from([0, 1, len(piece), 8, len(data)])) :]
    return data


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", FILES)
def test_damaged_files(name):
    assert cohort_with(name, FILES[name]) is not None

    @seeded
    @given(damaged(FILES[name]) | st.lists(st.sampled_from(PIECES), max_size=40).map("".join).map(str.encode))
    def check(data):
        cohort_with(name, data)

    check()


@pytest.mark.filterwarnings("error::RuntimeWarning")
@settings(seeded, max_examples=100)
@given(
    name=st.sampled_from(NAMES),
    values=arrays.arrays(float, arrays.array_shapes(min_dims=1, max_dims=3, min_side=0, max_side=12)),
    symmetric=st.booleans(),
    content=st.sampled_from([None, "time_by_region", "region_by_time", "correlation", "fisher_z"]),
)
def test_no_array_crashes_any_layout(name, values, symmetric, content):
    if symmetric and values.ndim == 2:
        values = values[: min(values.shape), : min(values.shape)]
        values = np.where(np.tri(len(values), dtype=bool), values, values.T)
    load({name: encoded(name, values)}, labelled=False, content=content, max_constant=1)


@pytest.mark.parametrize("name", NAMES)
@settings(seeded, max_examples=10)
@given(frames=st.integers(10, 60), seed=st.integers(0, 99), scale=st.sampled_from([1e-6, 1, 1e6]), turned=st.booleans())
def test_any_array_in_any_layout(name, frames, seed, scale, turned):
    """Whatever the layout stores of a series, its connectivity comes back as NumPy computes it."""
    series = scale * np.random.default_rng(seed).normal(100, size=(frames, 48))
    expected, content = np.corrcoef(series.T), None
    if "resultsROI" in name or "FisherZ" in name:
        values = np.arctanh(expected - np.eye(48)) + np.diag([np.nan] * 48)
    elif "matrix" in name or "relmat" in name:
        values = expected
    else:
        values, content = (series.T, "region_by_time") if turned else (series, "time_by_region")
    scans = load({name: encoded(name, values)}, labelled=False, content=content).scans
    np.testing.assert_allclose(scans.connectivity(scans.atlases[0]), [expected], atol=1e-5)


@seeded
@given(
    label=st.text(st.characters(categories=["L", "N", "P", "S"], max_codepoint=255), min_size=1, max_size=8),
    delimiter=st.sampled_from(",;\t"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    order=st.permutations(PHENOTYPE.columns.tolist()),
)
def test_any_label_survives_any_dialect(label, delimiter, encoding, order):
    table = PHENOTYPE.assign(group=f"é{label}x")[order].to_csv(index=False, sep=delimiter)
    assert cohort_with("participants.csv", table.encode(encoding)).labels.tolist() == [f"é{label}x"]
