"""Small 4-D images with known region signals, laid out as fMRIPrep and ABIDE PCP lay them out."""

import nibabel as nib
import numpy as np
import pandas as pd

from atlasite.cli import main

LENGTH = 40
CODES = [3, 7, 20, 41]
SPACE = "MNI152NLin2009cAsym"
NUISANCE = ["trans_x", "trans_y", "trans_z", "rot_x", "rot_y", "rot_z", "csf", "white_matter", "global_signal"]
AFFINE = nib.affines.from_matvec(4.0 * np.eye(3), [-14, -10, -6])
# Four slabs along x, each two voxels thick.
LABELS = np.repeat(CODES, 2)[:, None, None] * np.ones((8, 6, 4), np.int32)


def save(values, path, affine=AFFINE):
    path.parent.mkdir(parents=True, exist_ok=True)
    nib.save(nib.Nifti1Image(values.astype(np.float32), affine), path)
    return path


def signals(seed):
    return 1000 + 10 * np.random.default_rng(seed).standard_normal((LENGTH, len(CODES)))


def paint(series, labels=LABELS, codes=CODES):
    """(x, y, z, time): every voxel follows its region, and the background is 0."""
    values = np.zeros((*labels.shape, len(series)))
    for code, one in zip(codes, series.T, strict=True):
        values[labels == code] = one
    return values


def fmriprep_run(folder, run="sub-01_task-rest", *, seed=0, space=SPACE):
    """Write a run whose signals are mixed with its confounds; return the mixture and the confounds."""
    rng = np.random.default_rng([seed, 1])
    confounds = pd.DataFrame(rng.standard_normal((LENGTH, 10)), columns=[*NUISANCE, "framewise_displacement"])
    series = signals(seed) + confounds.to_numpy() @ rng.normal(0, 10, (10, len(CODES)))
    confounds.loc[0, "framewise_displacement"] = np.nan
    func = folder / run.split("_")[0] / "func"
    save(paint(series), func / f"{run}_space-{space}_desc-preproc_bold.nii.gz")
    save(LABELS > 0, func / f"{run}_space-{space}_desc-brain_mask.nii.gz")
    save(LABELS, func / f"{run}_space-{space}_boldref.nii.gz")
    confounds.to_csv(func / f"{run}_desc-confounds_timeseries.tsv", sep="\t", index=False, na_rep="n/a")
    return series, confounds


class Study:
    """Folders for images and output, and the custom atlas ``slabs``."""

    def __init__(self, root):
        self.root, self.images, self.output = root, root / "images", root / "series"
        self.images.mkdir()
        self.atlas = save(LABELS, root / "slabs.nii.gz")

    def arguments(self, *flags, atlas=None):
        words = ["extract", self.images, "--output", self.output, "--atlas", atlas or self.atlas, "--offline", *flags]
        return list(map(str, words))

    def extract(self, *flags, atlas=None):
        return main(self.arguments(*flags, atlas=atlas))

    def read(self, scan, atlas="slabs"):
        return pd.read_csv(self.output / atlas / f"{scan}.tsv", sep="\t")

    def scans(self, atlas="slabs"):
        return sorted(path.stem for path in (self.output / atlas).glob("*.tsv") if path.stem != "atlas")
