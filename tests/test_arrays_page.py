"""Runs the code of docs/arrays.md as it stands, on small images with a planted effect."""

import re
from pathlib import Path

import nibabel
import numpy as np
import pandas as pd
import pytest

import atlasite

pytestmark = pytest.mark.slow

PAGE = Path(__file__).parents[1] / "docs" / "arrays.md"
AFFINE = np.diag([8.0, 8, 8, 1])


def write_study(n_scans=48, frames=60):
    """Write a voxel for each of eight regions. In patients, the first region follows the third."""
    rng, regions = np.random.default_rng(0), np.arange(8, dtype=np.int16).reshape(2, 2, 2)
    for name, labels in {"fine": regions + 1, "coarse": regions // 2 + 1}.items():
        nibabel.save(nibabel.Nifti1Image(np.pad(labels, 1), AFFINE), f"{name}.nii.gz")
    rows, site_mixing = [], np.eye(8) + 0.1 * rng.normal(size=(3, 8, 8))
    for scan in range(n_scans):
        ill, site = scan % 2, scan * 3 // n_scans
        signals = rng.normal(size=(8, frames))
        signals[0] += ill * signals[2]
        voxels = np.pad((site_mixing[site] @ signals)[regions], [(1, 1)] * 3 + [(0, 0)])
        nibabel.save(nibabel.Nifti1Image(voxels.astype(np.float32), AFFINE), f"{scan}.nii")
        rows.append([f"{scan}.nii", ["control", "patient"][ill], f"site{site}", f"sub-{scan}"])
    table = pd.DataFrame(rows, columns=["image", "diagnosis", "site", "person"])
    table.to_csv("participants.tsv", sep="\t", index=False)


def test_the_page_goes_from_nilearn_to_models_that_find_the_effect(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_study()
    code = "\n".join(re.findall(r"^```python\n(.*?)^```", PAGE.read_text("utf-8"), re.DOTALL | re.MULTILINE))
    assert "cohort" not in code.lower()
    exec(code, names := {})

    assert min(names[scores].mean() for scores in ("aidfusion", "logistic", "by_site", "auc")) > 0.85
    new = names["new"]
    assert names["malrr"].score(names["matrices"][new], names["y"][new]) > 0.85
    fused, scans = names["fused"], names["scans"]
    np.testing.assert_allclose(atlasite.load_model("fused.model").predict_proba(scans), fused.predict_proba(scans))
    strongest = atlasite.explain(fused, scans).edges.query("atlas == 'fine'").iloc[0]
    assert (strongest["region_a"], strongest["region_b"]) == ("region 1", "region 3")
