"""Extracting a folder of images in parallel, and resuming where an earlier run stopped."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Literal

import pandas as pd
from filelock import FileLock, Timeout
from joblib import Parallel, delayed, parallel_config
from joblib.externals.loky.process_executor import TerminatedWorkerError

from atlasite.errors import InputError
from atlasite.io.extraction.denoising import DEFAULT, Recipe
from atlasite.io.extraction.images import MNI, Image, ImageSet, named_space, stem
from atlasite.io.extraction.parcellations import Parcellation
from atlasite.io.extraction.records import SeriesFolder, fingerprint
from atlasite.io.extraction.series import region_series


@dataclass(frozen=True)
class ImageResult:
    """What happened to one image.

    Parameters
    ----------
    id
        Its scan's id.
    status
        ``kept`` means that its series were already there.
    messages
        Warnings, or the reason that it failed.
    """

    id: str
    status: Literal["extracted", "kept", "failed"]
    messages: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Job:
    image: Image
    source: str  # the fingerprint of its files
    parcellations: list[Parcellation]  # those that have no series for it yet


def choose_recipe(found: ImageSet, given: Sequence[str] | None, *, keep_non_steady: bool = False) -> Recipe:
    """Return how to denoise the images.

    Parameters
    ----------
    found
        The images.
    given
        The names in ``--confounds``. None gives the default, which is no regression unless the images are fMRIPrep's.
    keep_non_steady
        Whether to keep the first frames that fMRIPrep flags.
    """
    is_fmriprep = found.space is not None
    if given and not is_fmriprep:
        raise InputError("--confounds names columns of fMRIPrep's tables, and these images have none. Leave it out.")
    return Recipe.of(DEFAULT if given is None and is_fmriprep else given or (), keep_non_steady=keep_non_steady)


def _check_spaces(images: Sequence[Image], parcellations: Sequence[Parcellation]) -> None:
    """Refuse an image in another space than an atlas. A name that states no space is taken to mean MNI."""
    for image, parcellation in product(images, parcellations):
        if (space := named_space(stem(image.bold)) or MNI) != parcellation.space:
            raise InputError(
                f"By its name, {image.bold} is not in {parcellation.space} space, as {parcellation.atlas.name} is, but "
                f"in {space} space. Give images in the atlas's space, as fMRIPrep's --output-spaces makes them. An "
                "atlas of your own states another template in its name, as mine_space-MNIInfant.nii.gz does."
            )


def _attempt(number: int, job: _Job, recipe: Recipe) -> tuple[int, list[pd.DataFrame] | str]:
    """Return the job's number, and its series or the reason that it failed."""
    try:
        return number, region_series(job.image, job.parcellations, recipe)
    except InputError as error:
        return number, str(error)
    except Exception as error:  # one odd header must not stop hours of work on the other images
        return number, f"{job.image.bold} failed with {type(error).__name__}: {error}. Check the image."


def _save(folder: SeriesFolder, job: _Job, tables: list[pd.DataFrame]) -> ImageResult:
    messages = []
    for parcellation, table in zip(job.parcellations, tables, strict=True):
        folder.write(parcellation, job.image, job.source, table)
        if empty := table.iloc[0].isna().sum():
            messages.append(f"No usable voxel in {empty} of {table.shape[1]} regions of {parcellation.atlas.name}.")
    return ImageResult(job.image.id, "extracted", messages)


def _run(
    folder: SeriesFolder, images: list[Image], parcellations: Sequence[Parcellation], n_jobs: int
) -> Iterator[ImageResult]:
    jobs = []
    for image in images:
        try:
            source = fingerprint(image)
            lacking = [one for one in parcellations if not folder.has(one, image, source)]
        except InputError as error:
            yield ImageResult(image.id, "failed", [str(error)])
            continue
        if lacking:
            jobs.append(_Job(image, source, lacking))
        else:
            yield ImageResult(image.id, "kept")
    with parallel_config("loky", inner_max_num_threads=1):
        pool = Parallel(max(min(n_jobs, len(jobs)), 1), return_as="generator_unordered", batch_size=1)
    for number, result in pool(delayed(_attempt)(number, job, folder.recipe) for number, job in enumerate(jobs)):
        job = jobs[number]
        yield ImageResult(job.image.id, "failed", [result]) if isinstance(result, str) else _save(folder, job, result)


def extract(
    found: ImageSet, parcellations: Sequence[Parcellation], output: Path, recipe: Recipe, n_jobs: int = 1
) -> Iterator[ImageResult]:
    """Write ``output/<atlas>/<scan>.tsv``, and yield each image's result as soon as it is done.

    Parameters
    ----------
    found, parcellations
        The images, and the atlases.
    output
        The folder. Series that are already there are kept.
    recipe
        How to denoise.
    n_jobs
        How many images to work on at once. The workers only compute; this process writes.
    """
    names = [one.atlas.name for one in parcellations]
    if len(set(names)) < len(names):
        raise InputError(f"Two of the atlases have one name ({', '.join(names)}). Give each once, or rename a file.")
    _check_spaces(found.images, parcellations)
    output.mkdir(parents=True, exist_ok=True)
    folder = SeriesFolder(output, recipe, {"space": found.space, "task": found.task, **recipe.thresholds})
    try:
        with FileLock(output / ".extract.lock", timeout=0):
            folder.prepare(parcellations)
            yield from _run(folder, found.images, parcellations, n_jobs)
    except Timeout:
        raise InputError(f"Another extraction is writing to {output}. Wait for it to end.") from None
    except TerminatedWorkerError as error:
        raise InputError(
            "A worker was killed, most likely for lack of memory. Rerun with fewer --jobs; finished series are kept."
        ) from error
