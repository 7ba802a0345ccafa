"""Downloading ABIDE I as the Preprocessed Connectomes Project (PCP) publishes it, into the layout of nilearn."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
from filelock import FileLock

from atlasite.data.atlases import canonical_name
from atlasite.errors import InputError
from atlasite.files import keep_out_of_git, write_text

URL = "https://s3.amazonaws.com/fcp-indi/data/Projects/ABIDE_Initiative"
FOLDER = "ABIDE_pcp"
IMAGES_FOLDER = "ABIDE_images"
PIPELINE = "cpac/filt_noglobal"
PHENOTYPE = "Phenotypic_V1_0b_preprocessed1.csv"
MARKER = ".download-unfinished"
# Loading skips hidden folders. An atlas's files stay here until all have arrived, since a scan that lacks one of
# the atlases is excluded.
INCOMING = ".incoming"
DERIVATIVES = {
    "aal116": "rois_aal",
    "cc200": "rois_cc200",
    "cc400": "rois_cc400",
    "dosenbach160": "rois_dosenbach160",
    "ez": "rois_ez",
    "ho110": "rois_ho",
    "tt": "rois_tt",
}
# The ratings that nilearn's `quality_checked` accepts.
QUALITY = {
    "qc_rater_1": ["OK"],
    "qc_anat_rater_2": ["OK", "maybe"],
    "qc_func_rater_2": ["OK", "maybe"],
    "qc_anat_rater_3": ["OK"],
    "qc_func_rater_3": ["OK"],
}


def fetch_from_pcp(files: dict[Path, str], title: str) -> None:
    """Download files from the PCP, or from the mirror that ``ATLASITE_ABIDE_URL`` names.

    Parameters
    ----------
    files
        For each local path, the file's address relative to the server's root.
    title
        What the progress bar calls them.
    """
    from atlasite.io.transfer import fetch_files

    root = os.environ.get("ATLASITE_ABIDE_URL", URL).rstrip("/")
    fetch_files({path: f"{root}/{place}" for path, place in files.items()}, title)


def quality_checked(table: Path) -> list[str]:
    """Return the ``FILE_ID`` of each scan that has files and passed the three raters."""
    try:
        rows = pd.read_csv(table, usecols=["FILE_ID", *QUALITY], dtype=str)
    except ValueError as error:
        raise InputError(f"{table} is not the PCP's phenotype table ({error}). Delete it and run again.") from error
    ids = rows.loc[rows[list(QUALITY)].isin(QUALITY).all(axis=1) & (rows["FILE_ID"] != "no_filename"), "FILE_ID"]
    if ids.empty or not ids.str.fullmatch(r"\w+", na=False).all():
        raise InputError(f"{table} does not name the PCP's files in FILE_ID. Delete it and run again.")
    return ids.tolist()


@contextmanager
def _downloading(folder: Path) -> Iterator[list[str]]:
    """Lock the folder, so that two runs take turns, and yield the ids of the scans to fetch."""
    keep_out_of_git(folder)
    try:
        with FileLock(folder / ".download.lock"):
            fetch_from_pcp({folder / PHENOTYPE: PHENOTYPE}, "ABIDE's phenotypes")
            yield quality_checked(folder / PHENOTYPE)
    except OSError as error:
        by_hand = f" Or copy the files into {folder} and delete {MARKER} there." if (folder / MARKER).exists() else ""
        raise InputError(f"Could not download ABIDE ({error}). Fix that and run again to resume.{by_hand}") from error


def _files(folder: Path, scans: Sequence[str], derivative: str, suffix: str) -> dict[Path, str]:
    names = (f"{scan}_{derivative}{suffix}" for scan in scans)
    return {folder / name: f"Outputs/{PIPELINE}/{derivative}/{name}" for name in names}


def _has_series(folder: Path, derivative: str = "rois_*") -> bool:
    return any(folder.glob(f"*_{derivative}.1D"))


def download_unfinished(data_dir: Path) -> bool:
    """Return whether a first download was started here and did not finish. False for a folder filled by hand."""
    return (data_dir / FOLDER / MARKER).exists()


def atlases_to_add(data_dir: Path, atlases: Sequence[str]) -> list[str]:
    """Return those of the atlases that the PCP has and an earlier download lacks.

    A folder that is arranged otherwise gets none, because its series may be of another pipeline.
    """
    series, incoming = data_dir / FOLDER / PIPELINE, data_dir / FOLDER / INCOMING
    return [
        name
        for name in atlases
        if name in DERIVATIVES and _has_series(series)
        if not _has_series(series, DERIVATIVES[name]) or _has_series(incoming, DERIVATIVES[name])
    ]


def download_abide(data_dir: Path, atlases: Sequence[str]) -> None:
    """Download the quality-checked C-PAC ``filt_noglobal`` series. Files that are already there are kept.

    Parameters
    ----------
    data_dir
        The series go to its ``ABIDE_pcp``.
    atlases
        Keys of ``DERIVATIVES``, in any spelling.
    """
    names = [canonical_name(atlas) for atlas in atlases]
    if unknown := [name for name in names if name not in DERIVATIVES]:
        raise InputError(
            f"ABIDE PCP has no series for {', '.join(unknown)}; it has {', '.join(DERIVATIVES)}. "
            "Choose from those, or make the series with `atlasite extract`."
        )
    folder = data_dir / FOLDER
    series, incoming = folder / PIPELINE, folder / INCOMING
    if not _has_series(series):
        write_text(folder / MARKER, "atlasite resumes the download while this file exists.\n")
    with _downloading(folder) as scans:
        series.mkdir(parents=True, exist_ok=True)
        for name in names:
            files = _files(incoming, scans, DERIVATIVES[name], ".1D")
            files = {path: place for path, place in files.items() if not (series / path.name).exists()}
            fetch_from_pcp(files, f"ABIDE under {name}")
            for path in files:
                path.replace(series / path.name)
        (folder / MARKER).unlink(missing_ok=True)


def download_abide_images(data_dir: Path) -> None:
    """Download the quality-checked scans' 4-D images, and the table, into ``data_dir/ABIDE_images``."""
    folder = data_dir / IMAGES_FOLDER
    with _downloading(folder) as scans:
        fetch_from_pcp(_files(folder, scans, "func_preproc", ".nii.gz"), "ABIDE's images")
