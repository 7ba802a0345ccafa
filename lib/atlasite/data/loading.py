"""``load_cohort``: from a folder of files to a cohort."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.io import loadmat

from atlasite.data.atlases import builtin_atlas, canonical_name
from atlasite.data.cohort import Cohort
from atlasite.data.scans import Scans, Signals
from atlasite.errors import InputError

NAME = re.compile(r"(.+)_rois_(\w+)\.1D|(sub-[^_]+)_(\w+)_features_timeseries\.mat")


def _files(folder: Path) -> dict[str, dict[str, Path]]:
    files: dict[str, dict[str, Path]] = {}
    for path in sorted(folder.rglob("*")):
        if match := NAME.fullmatch(path.name):
            files.setdefault(canonical_name(match[2] or match[4]), {})[match[1] or match[3]] = path
    return files


def available_atlases(folder: str | Path, layout: str | None = None) -> list[str]:
    return sorted(_files(Path(folder)))


def _signals(name: str, paths: list[Path]) -> Signals:
    atlas = builtin_atlas(name, pcp=paths[0].suffix == ".1D")
    arrays = []
    for path in paths:
        if path.suffix == ".1D":
            with path.open() as file:
                header = file.readline().replace("#", "").split()
                series = np.loadtxt(file)[:, [header.index(label) for label in atlas.labels]]
        else:
            series = loadmat(path)["data"]
        arrays += Signals.from_series(atlas, [np.ascontiguousarray(series)]).arrays
    return Signals(atlas, arrays)


def load_cohort(
    folder: str | Path, phenotype: str | Path | None = None, atlases: Sequence[str] | None = None
) -> Cohort:
    """Read an ABIDE PCP or Data-Driven Network Neuroscience folder."""
    if not (files := _files(Path(folder))):
        raise InputError(f"{folder} holds no cohort. Check the path.")
    names = [canonical_name(name) for name in atlases or sorted(files)]
    ids = sorted(files[names[0]])
    table = pd.read_csv(phenotype or next(Path(folder).glob("*.csv")))
    if "FILE_ID" in table:
        table = table.set_index("FILE_ID").loc[ids]
        labels = table["DX_GROUP"].map({1: "autism", 2: "control"})
        sites = table["SITE_ID"].str.replace(r"_\d$", "", regex=True).tolist()
        sex = table["SEX"].map({1: "M", 2: "F"})
        confounds = pd.DataFrame({"age": table["AGE_AT_SCAN"], "sex": sex, "motion": table["func_mean_fd"]})
    else:
        table = table.set_index("sub-" + table["Subject"]).loc[ids]
        labels, sites = table.index.str.extract("sub-([a-z]+)")[0], ["all"] * len(ids)
        confounds = pd.DataFrame({"age": table["Age"].astype(float), "sex": table["Sex"]})
    signals = {name: _signals(name, [files[name][one] for one in ids]) for name in names}
    first: dict[int, str] = {}
    persons = [first.setdefault(hash(a.tobytes()), one) for one, a in zip(ids, signals[names[0]].arrays, strict=True)]
    return Cohort(Scans(ids, persons, sites, signals), np.array(labels, str), confounds.reset_index(drop=True))
