"""The commands of docs/datasets.md, on tiny images and volumes from a stand-in for the PCP's server."""

import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest

from atlasite.cli import main
from atlasite.data.atlases import builtin_atlas
from atlasite.io.atlas_volumes import SOURCES
from generated_images import save
from pcp_stand_in import Bucket

pytestmark = pytest.mark.slow

PAGE = Path(__file__).parents[1] / "docs/datasets.md"
GRID = (10, 10, 10)


def volume(name):
    return np.resize(np.arange(1, 123) if name == "basc122" else builtin_atlas(name).labels.astype(int), GRID)


def test_the_recipe_gives_every_atlas_of_both_papers(tmp_path, monkeypatch, capsys):
    bucket = Bucket(tmp_path / "bucket", 8)
    for seed, scan in enumerate(bucket.scans):
        save(np.random.default_rng(seed).standard_normal((*GRID, 12)), bucket.path(scan, "func_preproc", ".nii.gz"))
    save(volume("cc200"), bucket.folder / "Resources/cc200_roi_atlas.nii.gz")
    save(volume("ho110"), bucket.folder / "Resources/ho_roi_atlas.nii.gz")
    for name in ("aal116", "basc122", "schaefer100", "schaefer200", "schaefer500", "schaefer1000"):
        save(volume(name), tmp_path / "nilearn_data" / SOURCES[name].cached)
    monkeypatch.setattr("nilearn.datasets.get_data_dirs", lambda: [tmp_path / "nilearn_data"])
    monkeypatch.setattr("nilearn.datasets.atlas.fetch_files", None)  # the cache above must do
    monkeypatch.setattr("gc.collect", lambda: 0)
    planned = []
    monkeypatch.setattr("atlasite.pipeline._announce", lambda run, plans, schedule: planned.extend(schedule.pending))
    monkeypatch.chdir(tmp_path)

    recipe = re.search(r"paper's atlases\n.*?```sh\n(.*?)```", PAGE.read_text(), re.DOTALL)[1]
    with bucket.served(monkeypatch):
        for program, *words in map(shlex.split, recipe.replace("\\\n", "").splitlines()):
            if program == "cp":
                shutil.copy(*words)
            else:
                small = ["--dry-run", "--only", "03,04,09", "--set", "folds=2"] * (words[0] == "run")
                assert main([*words, *small]) == 0

    printed = capsys.readouterr().out
    assert "8 scans" in printed
    assert "No series under" not in printed
    for row in ("aidfusion aal116+schaefer1000", "aidfusion aal116+schaefer100+basc122", "malrr cc200"):
        assert any(job.title.startswith(f"abide_extracted: {row} ") for job in planned)
