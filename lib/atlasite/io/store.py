"""A prepared cohort as one file: a NumPy ``.npz`` archive with no pickle, described in ``docs/ledger.md``."""

import json
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from atlasite.data.atlases import Atlas
from atlasite.data.cohort import Cohort
from atlasite.data.scans import Scans, Signals
from atlasite.errors import InputError
from atlasite.files import atomic_write
from atlasite.io.earlier_cohorts import brought_up_to_date

FORMAT = 3


def write_cohort(cohort: Cohort, path: Path, origin: Any = None) -> None:
    """Write a cohort to one file.

    Parameters
    ----------
    cohort, path
        What to write, and where.
    origin
        Any JSON value. It tells a later run what the cohort was prepared from.
    """
    scans = cohort.scans
    header = {
        "format": FORMAT,
        "origin": origin,
        "synthetic": cohort.synthetic,
        "notes": cohort.notes,
        "precautions": cohort.precautions,
        "excluded": cohort.excluded.to_dict("list"),
        "confounds": cohort.confounds.astype(object).where(cohort.confounds.notna(), None).to_dict("list"),
        "atlases": {
            name: {
                "table": signals.atlas.to_table().to_dict("list"),
                "is_series": signals.is_series,
                "global_signal_regressed": signals.global_signal_regressed,
                "header": signals.header,
                "lengths": [len(array) for array in signals.arrays],
            }
            for name, signals in scans.signals.items()
        },
    }
    arrays: dict[str, Any] = {f"signals/{name}": np.concatenate(one.arrays) for name, one in scans.signals.items()}
    arrays |= {"ids": scans.ids, "persons": scans.persons, "sites": scans.sites, "labels": cohort.labels.astype(str)}
    with atomic_write(path) as file:
        np.savez(file, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)


def _header(archive: Any, path: Path) -> dict[str, Any]:
    header = json.loads(archive["header"].tobytes())
    if header["format"] > FORMAT:
        raise InputError(f"{path} has format {header['format']}, from a newer atlasite. Upgrade atlasite.")
    return header


def read_prepared(path: Path) -> tuple[Cohort, Any]:
    """Return the cohort that ``write_cohort`` wrote, and its origin."""
    try:
        with path.open("rb") as file, np.load(file) as archive:
            header = _header(archive, path)
            signals = {
                name: Signals(
                    Atlas.from_table(name, pd.DataFrame(entry["table"])),
                    np.split(archive[f"signals/{name}"], np.cumsum(entry["lengths"])[:-1]),
                    entry["is_series"],
                    entry["global_signal_regressed"],
                    tuple(entry.get("header", ())),
                )
                for name, entry in header["atlases"].items()
            }
            scans = Scans(archive["ids"], archive["persons"], archive["sites"], signals)
            labels = archive["labels"]
    except InputError:
        raise
    except (OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is not a whole prepared cohort ({error}). Prepare or copy it again.") from error
    confounds = pd.DataFrame(header["confounds"], index=range(len(scans)))
    excluded = pd.DataFrame(header["excluded"], dtype=str)
    precautions = tuple(header.get("precautions", ()))
    cohort = Cohort(scans, labels, confounds, excluded, tuple(header["notes"]), header["synthetic"], precautions)
    return cohort if header["format"] == FORMAT else brought_up_to_date(cohort, header["format"], path), header[
        "origin"
    ]


def read_cohort(path: Path) -> Cohort:
    """Return the cohort that ``write_cohort`` wrote."""
    return read_prepared(path)[0]
