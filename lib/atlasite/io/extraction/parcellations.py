"""What ``--atlas`` names: a label volume together with its table of regions."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import nibabel as nib
import numpy as np
import pandas as pd

from atlasite.data.atlases import Atlas, builtin_atlas, builtin_names, canonical_name
from atlasite.data.intake.alignment import check_hemispheres
from atlasite.data.merging import parse_merged
from atlasite.errors import InputError, suggest
from atlasite.io.atlas_volumes import SOURCES, atlas_volume, read_volume
from atlasite.io.extraction.images import MNI, named_space, stem
from atlasite.io.limits import MAX_REGIONS
from atlasite.io.volumes import describe_volume

# A ramp is three neighbouring voxels whose labels rise or fall twice. This is the most ramps per change of label. The
# standard atlases have up to 0.04, or 0.26 when resampled to 6 mm; after linear interpolation they have 0.34 or more.
MAX_RAMPS = 0.3


@dataclass(frozen=True, eq=False)
class Parcellation:
    """An atlas with its label volume.

    Parameters
    ----------
    atlas
        The table of regions.
    volume
        It may have labels that the table leaves out.
    space
        The template that it is in.
    """

    atlas: Atlas
    volume: nib.Nifti1Image
    space: str = MNI

    @cached_property
    def digest(self) -> str:
        """A hash that changes whenever a voxel's label or position does."""
        labels = np.ascontiguousarray(self.volume.dataobj)
        return hashlib.sha256(repr((labels.shape, self.volume.affine.tolist())).encode() + labels.tobytes()).hexdigest()


def _check_sharp(name: str, volume: nib.Nifti1Image) -> None:
    """Refuse an interpolated volume. At a border it has labels between those of the two regions."""
    for axis in range(3):
        labels = np.moveaxis(np.asarray(volume.dataobj), axis, 0)
        steps = np.sign(np.diff(labels, axis=0))
        has_thick_regions = ((steps == 0) & (labels[1:] > 0)).any()
        if has_thick_regions and (steps[1:] * steps[:-1] > 0).sum() > MAX_RAMPS * np.count_nonzero(steps):
            raise InputError(
                f"The volume of {name} is blurred: at the borders of its regions lie labels between theirs. Give the "
                "original volume, or resample it by nearest neighbour."
            )


def _described(name: str, volume: nib.Nifti1Image, names: dict[int, str], folders: Sequence[Path]) -> Parcellation:
    regions = np.count_nonzero(np.unique(volume.dataobj))
    if not 2 <= regions <= MAX_REGIONS:
        raise InputError(f"The volume of {name} has {regions} labels. An atlas needs 2 to {MAX_REGIONS} regions.")
    _check_sharp(name, volume)
    table = describe_volume(volume, names, atlas_volume("yeo7", folders, download=False))
    return Parcellation(Atlas.from_table(name, table), volume)


def _region_names(path: Path) -> dict[int, str]:
    if not path.is_file():
        return {}
    try:
        table = pd.read_csv(path, sep="\t", dtype=str, keep_default_na=False)
        return dict(zip(table["index"].astype(int), table["name"], strict=True))
    except (KeyError, ValueError) as error:
        raise InputError(
            f"Cannot read region names from {path} ({error}). It needs the tab-separated columns `index` and `name`."
        ) from error


def _custom(path: Path, folders: Sequence[Path]) -> Parcellation:
    if not path.is_file():
        raise InputError(f"There is no label volume {path}. Check the path.")
    name = canonical_name(stem(path))
    if not name or name in SOURCES or parse_merged(name):
        raise InputError(
            f"A custom atlas is named after its file, and {name!r} is reserved. Rename {path}, or if it is the "
            "standard atlas, give --atlas its name and --atlas-dir its folder."
        )
    volume, names = read_volume(path), _region_names(table := path.with_name(f"{stem(path)}.tsv"))
    labels = set(np.unique(volume.dataobj).tolist()) - {0}
    if names and (unnamed := labels - names.keys()):
        raise InputError(
            f"{table} names {len(names.keys() - {0})} regions, and {path} has {len(labels)} labels, such as "
            f"{min(unnamed)}. If the volume was resampled, do that by nearest neighbour. Otherwise name every label."
        )
    described = _described(name, volume, names, folders)
    check_hemispheres(described.atlas, f"{path} and {table.name}")
    return replace(described, space=named_space(stem(path)) or MNI)


def parcellation(given: str, folders: Sequence[Path], *, download: bool) -> Parcellation:
    """Return the atlas that ``--atlas`` names.

    Parameters
    ----------
    given
        A supported atlas's name, or the path of a label volume.
    folders
        Where to look for volumes before nilearn's cache.
    download
        Whether a volume that is not found may be downloaded.
    """
    if given.endswith((".nii", ".nii.gz")):
        return _custom(Path(given), folders)
    name = canonical_name(given)
    if name not in SOURCES:
        raise InputError(f"There is no volume for the atlas {given!r}. {suggest(name, SOURCES)} Or give a NIfTI file.")
    source = SOURCES[name]
    volume = atlas_volume(name, folders, download=download)
    if volume is None:
        alternative = ", or leave out --offline" if source.cached and not download else ""
        files = " or ".join(source.names)
        raise InputError(f"The {name} volume is not here. Give --atlas-dir a folder with {files}{alternative}.")
    if name not in builtin_names():
        return _described(name, volume, {}, folders)
    atlas = builtin_atlas(name)
    if missing := np.setdiff1d(atlas.labels.astype(int), volume.dataobj).tolist():
        raise InputError(
            f"The volume found for {name} lacks {len(missing)} of its labels, such as {missing[0]}. "
            f"Replace it with the standard {source.names[-1]}, or rename it and give it as a custom atlas."
        )
    _check_sharp(name, volume)
    return Parcellation(atlas, volume)
