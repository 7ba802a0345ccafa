"""Finding the 4-D images in a folder: the scan that each one is, and the space that it is in."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np

from atlasite.errors import InputError, suggest
from atlasite.io.atlas_volumes import UNREADABLE
from atlasite.io.paths.listing import walk

MNI = "MNI"
# The adult templates, whose variants are not told apart. MNIInfant and MNIPediatricAsym are other spaces.
_ADULT = re.compile(r"MNI(152\w*|305|Colin27)?|IXI549Space", re.IGNORECASE)
_ENTITY = re.compile(r"(?:^|_)(?:space|tpl)-([A-Za-z0-9]+)")
_WORD = re.compile(r"(?<![a-z])(native|talairach)(?![a-z])", re.IGNORECASE)
_CODES = {1: "the scanner's space", 3: "Talairach space"}
_MNI_CODE = 4
MAX_TILT = 1.0  # degrees

_NIFTI = re.compile(r"\.nii(\.gz)?$")
_FMRIPREP = re.compile(r"(?P<run>sub-.+)_space-(?P<space>MNI.+)_desc-preproc_bold")
_OLD_FMRIPREP = re.compile(r"sub-.+_bold_(space-.+_)?preproc")
_ECHO = re.compile(r"_(echo|part)-[^_]+")
_TASK = re.compile(r"_task-([^_]+)")
_PCP_SUFFIX = "_func_preproc"


def named_space(name: str) -> str | None:
    """Return the space that a file's name states, if any: ``MNI`` for every adult MNI template."""
    if match := _ENTITY.search(name) or _WORD.search(name):
        return MNI if _ADULT.fullmatch(match[1]) else match[1]
    # In BIDS, a run with no space in its name is in the scanner's space.
    return "native" if re.fullmatch(r"sub-.+_bold(_preproc)?", name) else None


def header_conflict(image: Any) -> str | None:
    """Return what in a NIfTI header shows that the image is not in a template's space; None if nothing does."""
    code = int(image.header["sform_code"]) or int(image.header["qform_code"])
    if code in _CODES:
        return f"it is in {_CODES[code]}"
    tilt = np.degrees(nib.affines.obliquity(image.affine).max())
    return f"its grid is tilted by {tilt:.0f}°, as no template's is" if code != _MNI_CODE and tilt > MAX_TILT else None


@dataclass(frozen=True)
class Image:
    """One scan's files.

    Parameters
    ----------
    id
        The scan's id.
    bold, confounds, mask
        Its 4-D image, and fMRIPrep's table of confounds and brain mask where they exist.
    skip_space_check
        Whether to take it to be in the atlas's space whatever its header says.
    """

    id: str
    bold: Path
    confounds: Path | None = None
    mask: Path | None = None
    skip_space_check: bool = False


@dataclass(frozen=True)
class ImageSet:
    """The images in one folder.

    Parameters
    ----------
    images
        One for each scan.
    space, task
        Those of the images, if they are fMRIPrep's.
    notes
        Which files were left out, and why.
    """

    images: list[Image]
    space: str | None = None
    task: str | None = None
    notes: list[str] = field(default_factory=list)


def stem(path: Path) -> str:
    """Return a file's name without ``.nii`` or ``.nii.gz``."""
    return _NIFTI.sub("", path.name)


def _companion(bold: Path, run: str, *endings: str) -> Path | None:
    """Return the run's file with one of these endings. If all its echoes share the file, its name has no echo."""
    paths = (bold.with_name(f"{name}_{ending}") for name in (run, _ECHO.sub("", run)) for ending in endings)
    return next(filter(Path.is_file, paths), None)


def _task(run: str) -> str:
    return match[1] if (match := _TASK.search(run)) else ""


def _choose(what: str, present: Iterable[str], wanted: str | None) -> str:
    """Return the one space or task to extract. ``MNI152NLin6Asym`` stands for ``MNI152NLin6Asym_res-2`` too."""
    present = sorted(set(present))
    matching = [wanted] if wanted in present else [one for one in present if wanted in (None, one.split("_")[0])]
    if not matching:
        raise InputError(f"No image has the {what} {wanted!r}. {suggest(str(wanted), present)}")
    if len(matching) > 1:
        raise InputError(f"The images have more than one {what}: {', '.join(matching)}. Choose one with --{what}.")
    return matching[0]


def _fmriprep(runs: dict[Path, re.Match[str]], space: str | None, task: str | None) -> ImageSet:
    task = _choose("task", (_task(match["run"]) for match in runs.values()), task)
    runs = {path: match for path, match in runs.items() if _task(match["run"]) == task}
    space = _choose("space", (match["space"] for match in runs.values()), space)
    chosen = {path: match["run"] for path, match in runs.items() if match["space"] == space}
    images = [
        Image(
            _TASK.sub("", run),
            path,
            _companion(path, run, "desc-confounds_timeseries.tsv", "desc-confounds_regressors.tsv"),
            _companion(path, run, f"space-{space}_desc-brain_mask.nii.gz", f"space-{space}_desc-brain_mask.nii"),
        )
        for path, run in chosen.items()
    ]
    elsewhere = sorted({match["run"] for match in runs.values()} - set(chosen.values()))
    return ImageSet(images, space, task, [f"Left out {run}: it has no image in {space}." for run in elsewhere])


def _is_volume(path: Path) -> bool:
    try:
        return len(nib.load(path).header.get_data_shape()) < 4  # type: ignore[attr-defined]
    except UNREADABLE:
        return False  # extraction reports it


def _plain(paths: list[Path]) -> ImageSet:
    if pcp := [path for path in paths if stem(path).endswith(_PCP_SUFFIX)]:
        images = [Image(stem(path).removesuffix(_PCP_SUFFIX), path, skip_space_check=True) for path in pcp]
        reason = f"not named *{_PCP_SUFFIX}"
    else:
        images = [Image(stem(path), path) for path in paths if not _is_volume(path)]
        reason = "not 4-D"
    for image in images:
        if _OLD_FMRIPREP.fullmatch(image.id):
            raise InputError(
                f"By its name, {image.bold} is from fMRIPrep before 1.2, whose confounds cannot be read. Preprocess "
                "again with a later one, or denoise the images in MNI space yourself and give those other names."
            )
    spaces = {image: named_space(stem(image.bold)) for image in images}
    if MNI in spaces.values() and (elsewhere := {image for image in images if spaces[image] not in (MNI, None)}):
        images, reason = [image for image in images if image not in elsewhere], f"{reason}, or in another space"
    others = sorted(set(paths) - {image.bold for image in images})
    return ImageSet(
        images, notes=[f"Files left out as {reason}: {len(others)}, such as {others[0]}."] if others else []
    )


def _check_ids(images: list[Image]) -> None:
    # Some file systems ignore case, and atlas.tsv describes the regions.
    seen: dict[str, object] = {"atlas": "the table of regions"}
    for image in images:
        if (other := seen.setdefault(image.id.casefold(), image.bold)) != image.bold:
            raise InputError(
                f"{image.bold} and {other} would both be written as {image.id}.tsv. "
                "Rename the image, or give a folder that holds only one of them."
            )


def find_images(folder: Path, *, space: str | None = None, task: str | None = None) -> ImageSet:
    """Return fMRIPrep's preprocessed runs in MNI space; failing those, ABIDE PCP's images, or every 4-D NIfTI.

    Parameters
    ----------
    folder
        It is searched at any depth, through links too.
    space, task
        Which of fMRIPrep's runs to take, if it wrote several.
    """
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give the folder that holds the images.")
    files = walk(folder)
    for link in files:
        if link.name.startswith("sub-") and not link.suffix and not link.exists():
            raise InputError(f"{link} is a link to a folder that is not there. Mount its disk, or remove the link.")
    paths = sorted(path for path in files if _NIFTI.search(path.name))
    if runs := {path: match for path in paths if (match := _FMRIPREP.fullmatch(stem(path)))}:
        found = _fmriprep(runs, space, task)
    elif space or task:
        raise InputError(f"--space and --task choose among fMRIPrep's runs, and {folder} has none. Leave them out.")
    else:
        found = _plain(paths)
    if not found.images:
        raise InputError(f"{folder} holds no 4-D NIfTI image. Give fMRIPrep's output, or images in MNI space.")
    _check_ids(found.images)
    return found
