import json
import re
import shlex
import sys
from pathlib import Path

import numpy as np
import pytest
from nilearn.interfaces.fmriprep import load_confounds_strategy
from nilearn.signal import clean

from atlasite.io.extraction.denoising import Recipe
from atlasite.io.extraction.records import recipe_of
from generated_images import LENGTH, NUISANCE, fmriprep_run, paint, save

TIME = np.arange(LENGTH)


def flagged_run(study, length=LENGTH, **more):
    """A run with three bright first frames and a slow drift. Returns its image, series and table of confounds."""
    fmriprep_run(study.images)
    [bold], [path] = study.images.rglob("*_bold.nii.gz"), study.images.rglob("*.tsv")
    rng, time = np.random.default_rng(0), np.arange(length)
    table = {name: rng.standard_normal(length) for name in NUISANCE}
    table |= {f"non_steady_state_outlier0{frame}": 1.0 * (time == frame) for frame in range(3)}
    table |= {"cosine00": np.cos(2 * np.pi * time / length), **more}
    series = 1000 + rng.standard_normal((length, 4)) + (300 * (time < 3) + 9 * table["cosine00"] + time / 9)[:, None]
    np.savetxt(path, np.column_stack(list(table.values())), delimiter="\t", header="\t".join(table), comments="")
    return save(paint(series), bold), series, table


def test_the_default_drops_the_flagged_frames_and_removes_drift(study):
    _, series, table = flagged_run(study)
    fmriprep_run(study.images, "sub-01_task-rest_acq-mb")  # nilearn alone cannot tell its table from the other's
    assert study.extract() == 0
    design = np.column_stack([np.ones(LENGTH), TIME, *(table[name] for name in (*NUISANCE, "cosine00"))])[3:]
    expected, found = series[3:] - design @ np.linalg.lstsq(design, series[3:])[0], study.read("sub-01")
    np.testing.assert_allclose(found - found.mean(), expected, atol=1e-3)


@pytest.mark.parametrize(("strategy", "frames"), [("simple", 97), ("scrubbing", 96), ("compcor", 97)])
def test_a_strategy_is_nilearns(study, strategy, frames):
    rng, ends = np.random.default_rng(1), ("derivative1", "power2", "derivative1_power2")
    more = {name: rng.standard_normal(100) for name in ("a_comp_cor_00", *(f"{a}_{b}" for a in NUISANCE for b in ends))}
    moved = {"framewise_displacement": 0.1 + (np.arange(100) == 50), "std_dvars": np.ones(100)}
    bold, series, _ = flagged_run(study, 100, **more, **moved)
    described = {"a_comp_cor_00": {"Mask": "combined", "Method": "aCompCor", "Retained": True}}
    next(study.images.rglob("*.tsv")).with_suffix(".json").write_text(json.dumps(described))
    assert study.extract("--confounds", strategy) == 0
    confounds, kept = load_confounds_strategy(str(bold), strategy, **Recipe.of([strategy]).thresholds)
    confounds["trend"] = np.arange(100.0)
    expected = clean(series, confounds=confounds, sample_mask=kept, detrend=False, standardize=None, filter=False)
    assert len(expected) == frames
    np.testing.assert_allclose(study.read("sub-01"), expected, atol=1e-3)


@pytest.mark.parametrize(
    ("flags", "frames"), [("csf,non_steady*", LENGTH - 3), ("csf --keep-non-steady", LENGTH), ("none", LENGTH)]
)
def test_the_frames_that_other_recipes_keep(study, flags, frames):
    flagged_run(study)
    assert study.extract("--confounds", *flags.split()) == 0
    assert len(study.read("sub-01")) == frames


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        ("csf,a_compcor_*", 1, "no column 'a_compcor_*'. Did you mean 'a_comp_cor_00'"),
        ("simple", 1, "strategy simple cannot use"),
        ("simple,basic", 2, "Give one of them"),
        ("basic --keep-non-steady", 2, "not with a strategy"),
    ],
)
def test_a_recipe_that_cannot_be_followed_writes_no_series(study, capsys, flags, status, message):
    flagged_run(study, a_comp_cor_00=TIME % 3)
    assert (study.extract("--confounds", *flags.split()), study.scans()) == (status, [])
    assert message in capsys.readouterr().err


def test_scrubbing_keeps_its_thresholds_whatever_nilearns_are_and_records_them(study, monkeypatch, capsys):
    presets = sys.modules[load_confounds_strategy.__module__].preset_strategies
    monkeypatch.setitem(presets["scrubbing"], "fd_threshold", 0.2)
    monkeypatch.setitem(presets["scrubbing"], "std_dvars_threshold", 3)
    rng, ends, time = np.random.default_rng(1), ("derivative1", "power2", "derivative1_power2"), np.arange(100)
    more = {f"{name}_{end}": rng.standard_normal(100) for name in NUISANCE for end in ends}
    flagged_run(study, 100, **more, framewise_displacement=0.3 + (time == 50), std_dvars=1.0 + (time == 70))
    assert study.extract("--confounds", "scrubbing") == 0
    assert len(study.read("sub-01")) == 100 - 3 - 2
    path = study.output / "slabs/.sub-01.json"
    record = json.loads(path.read_text())
    assert (record["fd_threshold"], record["std_dvars_threshold"], record["scrub"]) == (0.5, 1.5, 5)

    path.write_bytes((Path(__file__).parent / "scrubbing_format2.json").read_bytes())
    assert recipe_of(study.output / "slabs/sub-01.tsv") == Recipe.of(["scrubbing"])
    assert study.extract("--confounds", "scrubbing") == 2
    assert "without recording its fd_threshold" in capsys.readouterr().err


def test_the_recipe_is_recorded_and_one_of_format_1_can_be_repeated(study, capsys):
    flagged_run(study)
    assert study.extract("--confounds", "white_matter,csf") == 0
    series, record = study.output / "slabs/sub-01.tsv", study.output / "slabs/.sub-01.json"
    assert recipe_of(series) == Recipe.of(["csf", "white_matter"])
    assert recipe_of(series.with_stem("other")) is None

    old = {key: value for key, value in json.loads(record.read_text()).items() if key != "drop_non_steady"}
    record.write_text(json.dumps(old | {"format": 1}))
    assert study.extract("--confounds", "white_matter,csf") == 2
    assert study.extract(*shlex.split(re.search(r"confounds: (.*?), now", capsys.readouterr().err)[1])) == 0
    assert "1 already there" in capsys.readouterr().out
