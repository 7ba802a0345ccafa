"""Files that a plain reading gets wrong, each beside a similar one that must be left as it is."""

import numpy as np
import pandas as pd
import pytest
from scipy.ndimage import gaussian_filter1d

from atlasite import Cohort, InputError, load_cohort
from atlasite.data.atlases import builtin_atlas, builtin_names
from atlasite.data.intake.alignment import check_hemispheres
from cohort_files import noted

NOISE = np.random.default_rng(0).normal(size=(150, 120))
AREAS = [f"Area{letter}_{side}" for side in "LR" for letter in "ABCDEF"]


def load(folder, name, text):
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_text(text)
    return load_cohort(folder, labelled=False)


def assert_series(cohort, atlas, expected):
    np.testing.assert_allclose(cohort.scans.series(atlas)[0], expected - expected.mean(axis=0), atol=1e-4)


@pytest.mark.parametrize("mark", ["\t", ","])
@pytest.mark.parametrize("header", [None, 0, 1], ids=["no header", "flush header", "indented header"])
def test_a_separator_before_every_line_makes_no_region(tmp_path, mark, header):
    lines = [] if header is None else [mark * header + mark.join(builtin_atlas("aal116").regions)]
    lines += ["".join(f"{mark}{value:.6f}" for value in frame) for frame in NOISE[:, :116]]
    assert_series(load(tmp_path, "AAL/sub-01.txt", "\n".join(lines)), "aal116", NOISE[:, :116])


def test_an_empty_first_column_with_a_heading_is_a_region(tmp_path):
    table = pd.DataFrame(NOISE[:, :12], columns=AREAS).assign(AreaA_L=np.nan)
    assert_series(load(tmp_path, "mine/sub-01.csv", table.to_csv(index=False)), "mine", table.fillna(0).to_numpy())


@pytest.mark.parametrize("lengths", [(60, 90), (40, 50, 60)])
@pytest.mark.parametrize("baselines", [20 * NOISE[:3, 20:32], np.outer([0, 8, -5], np.ones(12))], ids=["own", "common"])
def test_stacked_runs_are_centred_one_by_one(lengths, baselines):
    runs = np.split(NOISE[:, :12], np.cumsum(lengths)[:-1])
    stacked = np.vstack([450 + run + baseline for run, baseline in zip(runs, baselines, strict=False)])
    cohort = Cohort.from_arrays({"mine": [stacked]}, ["a"])
    assert_series(cohort, "mine", np.vstack([run - run.mean(axis=0) for run in runs]))
    assert noted(cohort, "stacked runs")


TIME = np.arange(150)[:, None]
ONE_RUN = {
    "a drift": NOISE + TIME,
    "a spike": NOISE + 50 * (TIME == 70),
    "a spike on a drift": NOISE + TIME + 20 * (TIME == 70),
    "censored smooth signals": np.delete(gaussian_filter1d(NOISE, 4, axis=0), [*range(15, 35), *range(80, 99)], axis=0),
}


@pytest.mark.parametrize("case", ONE_RUN)
def test_one_run_is_centred_as_a_whole(case):
    assert_series(Cohort.from_arrays({"mine": [ONE_RUN[case]]}, ["a"]), "mine", ONE_RUN[case])


@pytest.mark.parametrize(("folder", "atlas"), [("mine", "mine"), ("AAL", "aal116")])
def test_signals_of_tissues_are_no_regions(tmp_path, folder, atlas):
    names = AREAS if atlas == "mine" else builtin_atlas(atlas).regions.tolist()
    table = pd.DataFrame(NOISE[:, : 3 + len(names)], columns=["WM", "Vent", "Brain", *names])
    cohort = load(tmp_path, f"{folder}/sub-01.csv", table.to_csv(index=False))
    assert_series(cohort, atlas, table[names].to_numpy())
    assert noted(cohort, "WM, Vent, Brain")


def test_a_tissue_that_the_atlas_lists_is_a_region(tmp_path):
    pd.DataFrame({"name": ["CSF", *AREAS]}).to_csv(tmp_path / "mine.csv", index=False)
    text = pd.DataFrame(NOISE[:, :13], columns=["CSF", *AREAS]).to_csv(index=False)
    assert_series(load(tmp_path, "mine/sub-01.csv", text), "mine", NOISE[:, :13])


def test_a_mirrored_atlas_is_refused(tmp_path):
    pd.DataFrame({"name": AREAS, "x": np.repeat([30, -30], 6), "y": 0, "z": 0}).to_csv(
        tmp_path / "mine.csv", index=False
    )
    with pytest.raises(InputError, match="names and hemispheres disagree: AreaA_L"):
        load(tmp_path, "mine/sub-01.csv", pd.DataFrame(NOISE[:, :12], columns=AREAS).to_csv(index=False))


@pytest.mark.parametrize("name", builtin_names())
def test_no_standard_atlas_counts_as_mirrored(name):
    assert check_hemispheres(builtin_atlas(name), name) is None


def test_schaefers_older_names_are_read_by_position(tmp_path):
    renamed = {"LH_DorsAttn_FEF_1": "LH_DorsAttn_FEF_2", "LH_DorsAttn_PrCv_1": "LH_DorsAttn_FEF_1", "OperIns": "Oper"}
    names = pd.Series(builtin_atlas("schaefer100").regions)
    for new, old in renamed.items():
        names = names.str.replace(new, old)
    table = pd.DataFrame(NOISE[:, :100], columns=names)
    cohort = load(tmp_path, "schaefer100/sub-01.csv", table.to_csv(index=False))
    assert_series(cohort, "schaefer100", NOISE[:, :100])
    assert cohort.scans.atlas("schaefer100").located
    assert noted(cohort, "names of another release")
    with pytest.raises(InputError, match="Correct or remove those columns"):
        load(tmp_path, "schaefer100/sub-01.csv", table.sort_index(axis=1).to_csv(index=False))


def test_files_of_an_unknown_type_are_named(tmp_path):
    with pytest.raises(InputError, match=r"\.h5 files were passed over: mine/P1\.h5\. .* convert them"):
        load(tmp_path, "mine/P1.h5", "")
