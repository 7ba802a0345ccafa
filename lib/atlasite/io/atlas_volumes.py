"""Label volumes: found on disk, or fetched through nilearn or from the PCP. None ships with the package."""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np
from nibabel.filebasedimages import ImageFileError
from nibabel.spatialimages import HeaderDataError

from atlasite.data.atlases import canonical_name
from atlasite.errors import InputError
from atlasite.io.download import fetch_from_pcp

# What nibabel raises for a file that is empty, cut short or not an image.
UNREADABLE = (OSError, EOFError, ValueError, zlib.error, ImageFileError, HeaderDataError)
MAX_VOXELS = 2**27


@dataclass(frozen=True)
class VolumeSource:
    """Where to find an atlas's label volume.

    Parameters
    ----------
    file
        Its name in a folder of volumes.
    cached
        Its path in nilearn's cache, if it can be downloaded.
    fetcher, arguments
        The function of ``nilearn.datasets`` that downloads it, and its arguments. None for the PCP's own volumes.
    """

    file: str
    cached: str | None = None
    fetcher: str | None = None
    arguments: Mapping[str, Any] = field(default_factory=dict)

    @property
    def names(self) -> list[str]:
        """The names that its file may have: ours, and the publisher's."""
        return list(dict.fromkeys([self.file, Path(self.cached or self.file).name]))


def _schaefer(parcels: int) -> VolumeSource:
    file = f"Schaefer2018_{parcels}Parcels_7Networks_order_FSLMNI152_1mm.nii.gz"
    return VolumeSource(file, f"schaefer_2018/{file}", "fetch_atlas_schaefer_2018", {"n_rois": parcels})


def _basc(parcels: int) -> VolumeSource:
    file = f"template_cambridge_basc_multiscale_sym_scale{parcels:03}.nii.gz"
    cached = f"basc_multiscale_2015/template_cambridge_basc_multiscale_nii_sym/{file}"
    return VolumeSource(file, cached, "fetch_atlas_basc_multiscale_2015", {"resolution": parcels, "version": "sym"})


_YEO = "Yeo2011_7Networks_MNI152_FreeSurferConformed1mm_LiberalMask.nii.gz"
SOURCES = {
    # nilearn's default is AAL3, which has other regions.
    "aal116": VolumeSource("AAL.nii.gz", "aal_SPM12/aal/atlas/AAL.nii", "fetch_atlas_aal", {"version": "SPM12"}),
    "cc200": VolumeSource("CC200.nii.gz", "ABIDE_pcp_atlases/cc200_roi_atlas.nii.gz"),
    "ho48": VolumeSource(
        "HarvardOxford-cort-maxprob-thr25.nii.gz",
        "fsl/data/atlases/HarvardOxford/HarvardOxford-cort-maxprob-thr25-1mm.nii.gz",
        "fetch_atlas_harvard_oxford",
        {"atlas_name": "cort-maxprob-thr25-1mm"},
    ),
    "ho110": VolumeSource("ho_mask_pad.nii.gz", "ABIDE_pcp_atlases/ho_roi_atlas.nii.gz"),
    "mist122": VolumeSource("MIST_122.nii.gz"),
    "yeo7": VolumeSource(_YEO, f"yeo_2011/Yeo_JNeurophysiol11_MNI152/{_YEO}", "fetch_atlas_yeo_2011"),
    **{f"schaefer{parcels}": _schaefer(parcels) for parcels in range(100, 1001, 100)},
    **{f"basc{parcels}": _basc(parcels) for parcels in (7, 12, 20, 36, 64, 122, 197, 325, 444)},
}


def read_volume(path: Path) -> nib.Nifti1Image:
    """Return a label volume in memory, after checking that it is a 3-D image of whole numbers."""
    try:
        image: Any = nib.load(path)
        is_volume = len(image.shape) >= 3 and np.prod(image.shape[3:]) == 1 and np.prod(image.shape) <= MAX_VOXELS
        values = np.nan_to_num(np.asarray(image.dataobj)).reshape(image.shape[:3]) if is_volume else None
    except UNREADABLE as error:
        raise InputError(f"Cannot read the label volume {path} ({error}). Fetch or copy it again.") from error
    if values is None or not values.any() or values.min() < 0 or np.abs(values - np.rint(values)).max() > 1e-3:
        raise InputError(
            f"{path} (shape {image.shape}) is not a label volume. Give a 3-D image of at most {MAX_VOXELS:,} voxels, "
            "with 0 for the background and a positive whole number for each region."
        )
    return nib.Nifti1Image(np.rint(values).astype(np.int32), image.affine)


def _candidates(source: VolumeSource, folders: Sequence[Path]) -> Iterator[Path]:
    for folder in folders:
        yield from (Path(folder, below, name) for below in ("", "atlases") for name in source.names)
    if source.cached:
        from nilearn.datasets import get_data_dirs

        yield from (Path(cache) / source.cached for cache in (*folders, *get_data_dirs()))


def _fetch(name: str, source: VolumeSource) -> None:
    from nilearn import datasets

    try:
        if source.fetcher:
            getattr(datasets, source.fetcher)(**source.arguments, verbose=0)
        else:
            path = Path(datasets.get_data_dirs()[0], str(source.cached))
            fetch_from_pcp({path: f"Resources/{path.name}"}, f"the {name} atlas")
    except Exception as error:  # nilearn passes on whatever the network, the archive or its own parser raises
        raise InputError(
            f"Could not download the {name} atlas ({type(error).__name__}: {error}). "
            f"Try again when online, or put {' or '.join(source.names)} in the folder of atlas volumes."
        ) from error


def atlas_volume(name: str, folders: Sequence[Path], *, download: bool) -> nib.Nifti1Image | None:
    """Return an atlas's label volume, or None if it is not available.

    Parameters
    ----------
    name
        A key of ``SOURCES``, in any spelling.
    folders
        Each is searched, and its ``atlases/``, before nilearn's cache.
    download
        Whether a volume that is not found may be downloaded into that cache.
    """
    source = SOURCES.get(canonical_name(name))
    if source is None:
        return None
    if path := next(filter(Path.is_file, _candidates(source, folders)), None):
        return read_volume(path)
    if not download or source.cached is None:
        return None
    _fetch(name, source)
    return atlas_volume(name, folders, download=False)
