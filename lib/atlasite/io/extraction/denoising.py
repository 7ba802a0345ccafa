"""Which frames of a run to keep, and what to regress out of them, from fMRIPrep's table of confounds."""

import shutil
import tempfile
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from atlasite.errors import InputError, suggest

# Scrubbing drops frames beyond these limits, and then stretches shorter than ``scrub``. They are nilearn 0.14's
# defaults, and are passed because its other versions have others.
SCRUBBING = {"fd_threshold": 0.5, "std_dvars_threshold": 1.5, "scrub": 5}
# The arguments of nilearn's ``load_confounds_strategy``. All but the first are its presets.
STRATEGIES: dict[str, dict[str, Any]] = {
    "basic": {"denoise_strategy": "simple", "motion": "basic"},
    "simple": {"denoise_strategy": "simple"},
    "scrubbing": {"denoise_strategy": "scrubbing", **SCRUBBING},
    "compcor": {"denoise_strategy": "compcor"},
}
# The regressors of the Data-Driven Network Neuroscience collection, whose series AIDFusion was built on, and drift.
DEFAULT = ("basic", "global_signal")
# fMRIPrep writes as many of these as a run needs, which may be none.
_OPTIONAL_COLUMNS = ("motion_outlier00", "non_steady_state_outlier00", "cosine00")


@dataclass(frozen=True)
class Recipe:
    """How series are denoised. Two that are equal denoise alike; ``str`` gives the flags that ask for it.

    Parameters
    ----------
    confounds
        Sorted names: at most one of ``STRATEGIES``, and columns, in which ``*`` is a wildcard. Empty for no regression.
    drop_non_steady
        Whether the first frames, which fMRIPrep flags as not yet steady, are dropped.
    """

    confounds: tuple[str, ...] = ()
    drop_non_steady: bool = False

    @classmethod
    def of(cls, names: Sequence[str], *, keep_non_steady: bool = False) -> Self:
        """Return the recipe that ``--confounds`` and ``--keep-non-steady`` ask for."""
        strategies = sorted(STRATEGIES.keys() & names)
        if len(strategies) > 1:
            raise InputError(f"--confounds has the strategies {' and '.join(strategies)}. Give one of them.")
        if strategies and keep_non_steady:
            raise InputError("--keep-non-steady goes with a list of columns in --confounds, and not with a strategy.")
        return cls(tuple(sorted(set(names))), bool(names) and not keep_non_steady)

    @property
    def thresholds(self) -> dict[str, float]:
        """The limits by which frames are scrubbed; empty if none are."""
        return SCRUBBING if "scrubbing" in self.confounds else {}

    def __str__(self) -> str:
        keeps = bool(self.confounds) and not self.drop_non_steady
        return f"--confounds '{','.join(self.confounds) or 'none'}'" + (" --keep-non-steady" if keeps else "")


def _of_strategy(path: Path, strategy: str) -> tuple[pd.DataFrame, np.ndarray | None]:
    """Return nilearn's regressors, and the frames that it keeps.

    nilearn finds a table from an image's name, and gives up if another run's table matches too. So it gets a copy,
    alone in a folder. The folder's name is hexadecimal, because nilearn replaces "tsv" anywhere in the path to find the
    JSON file.
    """
    from nilearn.interfaces.fmriprep import load_confounds_strategy

    (folder := Path(tempfile.gettempdir(), uuid.uuid4().hex)).mkdir(mode=0o700)
    try:
        for file in filter(Path.is_file, (path, path.with_suffix(".json"))):
            shutil.copyfile(file, folder / f"sub-1_desc-confounds_timeseries{file.suffix}")
        return load_confounds_strategy(str(folder / "sub-1_desc-preproc_bold.nii.gz"), **STRATEGIES[strategy])
    except (KeyError, ValueError, TypeError) as error:
        cause = " ".join(str(error).split())
        raise InputError(
            f"The strategy {strategy} cannot use {path} ({cause}). Choose another, or columns, with --confounds."
        ) from error
    finally:
        shutil.rmtree(folder)


def _columns(table: pd.DataFrame, patterns: Sequence[str], path: Path) -> pd.DataFrame:
    for pattern in patterns:
        optional = _OPTIONAL_COLUMNS if "*" in pattern else ()
        if not any(fnmatchcase(column, pattern) for column in (*table.columns, *optional)):
            raise InputError(f"{path} has no column {pattern!r}. {suggest(pattern, [*table.columns, *STRATEGIES])}")
    chosen = table[[column for column in table.columns if any(fnmatchcase(column, one) for one in patterns)]]
    # Differences, such as framewise displacement, are undefined at first. nilearn also repeats the second row.
    return chosen.astype(float).fillna(chosen[:2].astype(float).bfill()[:1])


def read_confounds(path: Path, recipe: Recipe, length: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the numbers of the frames to keep, and their regressors (frames, regressors).

    Parameters
    ----------
    path
        The run's ``*_desc-confounds_timeseries.tsv``.
    recipe
        What to take from it. A strategy also removes a linear trend, since a short run has no cosine columns.
    length
        The number of frames of the run's image.
    """
    try:
        table = pd.read_csv(path, sep="\t", skip_blank_lines=False)
        if len(table) != length:
            raise InputError(f"{path} has {len(table)} rows, but its image has {length} time points. Copy both again.")
        chosen = _columns(table, [name for name in recipe.confounds if name not in STRATEGIES], path)
        flagged = table.filter(like="non_steady_state").astype(float).any(axis=1).to_numpy()
    except InputError:
        raise
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read the confounds in {path} ({error}). Copy the file again.") from error
    frames = np.flatnonzero(~flagged) if recipe.drop_non_steady else np.arange(length)
    for strategy in STRATEGIES.keys() & recipe.confounds:
        regressors, kept = _of_strategy(path, strategy)
        chosen = regressors.assign(**chosen, trend=np.linspace(-1, 1, length))
        frames = frames if kept is None else kept
    chosen = chosen.iloc[frames]
    if gaps := chosen.columns[~np.isfinite(chosen).all()].tolist():
        raise InputError(f"{path} has missing values in {', '.join(gaps)}. Choose other columns with --confounds.")
    return frames, chosen.loc[:, chosen.nunique() > 1].to_numpy(float)
