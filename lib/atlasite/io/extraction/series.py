"""From one image to region series: the mean of each region's voxels, with the confounds regressed out."""

import math
from collections.abc import Sequence
from typing import Any

import nibabel as nib
import numpy as np
import pandas as pd
from nilearn.image import resample_img
from nilearn.image.resampling import BoundingBoxError
from nilearn.regions import img_to_signals_labels
from nilearn.signal import clean

from atlasite.errors import InputError
from atlasite.io.atlas_volumes import UNREADABLE, read_volume
from atlasite.io.extraction.denoising import Recipe, read_confounds
from atlasite.io.extraction.images import Image, header_conflict
from atlasite.io.extraction.parcellations import Parcellation
from atlasite.io.limits import MIN_TIME_POINTS

MAX_VALUES = 2**31  # voxels × time points: 8 GiB in float32
MIN_COVERAGE = 0.5  # the share of an atlas's regions that an image must reach


def _read_bold(image: Image) -> tuple[np.ndarray, np.ndarray]:
    """Return the values (x, y, z, time) and the affine."""
    try:
        bold: Any = nib.load(image.bold)
        if len(bold.shape) != 4 or math.prod(bold.shape) > MAX_VALUES:
            raise InputError(f"{image.bold} has shape {bold.shape}. Give a 4-D image of at most {MAX_VALUES:,} values.")
        if not (bold.header["sform_code"] or bold.header["qform_code"]):
            raise InputError(f"{image.bold} has no sform or qform, so its position is unknown. Register it to MNI.")
        if not image.skip_space_check and (conflict := header_conflict(bold)):
            raise InputError(
                f"By its header, {image.bold} is not in MNI space: {conflict}. Register it to MNI. If you have, and "
                "the header is wrong, add --ignore-header-space."
            )
        return bold.get_fdata(dtype=np.float32), bold.affine
    except InputError:
        raise
    except UNREADABLE as error:
        raise InputError(f"Cannot read {image.bold} ({error}). Download or copy it again.") from error


def _frames_and_regressors(image: Image, recipe: Recipe, length: int) -> tuple[np.ndarray, np.ndarray]:
    if length < MIN_TIME_POINTS:
        raise InputError(f"{image.bold} has {length} time points. Connectivity needs {MIN_TIME_POINTS} or more.")
    if not recipe.confounds:
        return np.arange(length), np.empty((length, 0))
    if image.confounds is None:
        raise InputError(f"{image.bold} has no *_desc-confounds_timeseries.tsv. Restore it, or use --confounds none.")
    frames, regressors = read_confounds(image.confounds, recipe, length)
    if len(frames) - regressors.shape[1] < MIN_TIME_POINTS:
        raise InputError(
            f"{image.bold} keeps {len(frames)} of {length} time points, too few for {regressors.shape[1]} confounds. "
            "Choose fewer."
        )
    return frames, regressors


def _on_grid(volume: nib.Nifti1Image, shape: tuple[int, ...], affine: np.ndarray) -> np.ndarray:
    try:
        return np.asarray(resample_img(volume, affine, shape, interpolation="nearest").dataobj)
    except BoundingBoxError:
        return np.zeros(shape, np.int32)


def _region_means(image: Image, bold: nib.Nifti1Image, usable: np.ndarray, parcellation: Parcellation) -> pd.DataFrame:
    codes = parcellation.atlas.labels.astype(int)
    labels = _on_grid(parcellation.volume, usable.shape, bold.affine) * usable
    reached = np.isin(codes, labels).sum()
    if reached < MIN_COVERAGE * len(codes):
        raise InputError(
            f"{image.bold} has signal in only {reached} of the {len(codes)} regions of {parcellation.atlas.name}. "
            "Check that it is in MNI space and covers the brain."
        )
    means, found, *_ = img_to_signals_labels(bold, nib.Nifti1Image(labels, bold.affine))
    return pd.DataFrame(means, columns=found, dtype=float).reindex(columns=codes)


def region_series(image: Image, parcellations: Sequence[Parcellation], recipe: Recipe) -> list[pd.DataFrame]:
    """Return a table (time, regions) for each parcellation, headed by the regions' labels.

    A region with no usable voxel is NaN. A usable voxel is finite, not constant, and in the brain mask if there is one.

    Parameters
    ----------
    image
        The scan's files.
    parcellations
        The atlases. The image is read once for all of them.
    recipe
        How to denoise.
    """
    values, affine = _read_bold(image)
    frames, regressors = _frames_and_regressors(image, recipe, values.shape[-1])
    with np.errstate(invalid="ignore"):
        spread = np.ptp(values, axis=-1)
    usable = np.isfinite(spread) & (spread > 0)
    if image.mask:
        usable &= _on_grid(read_volume(image.mask), usable.shape, affine) > 0
    values[~np.isfinite(spread)] = 0

    bold = nib.Nifti1Image(values, affine)
    tables = [_region_means(image, bold, usable, parcellation).iloc[frames].copy() for parcellation in parcellations]
    if regressors.size:
        for table in tables:
            present = table.columns[table.iloc[0].notna()]
            means = table[present].to_numpy(copy=True)
            table[present] = clean(means, confounds=regressors, detrend=False, standardize=None, filter=False)
    return tables
