"""A prepared cohort as one file: a NumPy ``.npz`` archive with no pickle, described in ``docs/ledger.md``."""

import json
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from atlasite.data.atlases import Atlas
from atlasite.data.cohort import Cohort
from atlasite.data.intake.lengths import with_frames
from atlasite.data.intake.log import Log
from atlasite.data.intake.people import ScanInfo, find_persons
from atlasite.data.scans import Scans, Signals
from atlasite.errors import InputError
from atlasite.files import atomic_write

FORMAT = 2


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


def _from_format_1(cohort: Cohort) -> Cohort:
    """Format 1 was written before relatives were joined and scan lengths evened out. Do both, as far as possible."""
    log, scans = Log(list(cohort.notes)), cohort.scans
    persons = find_persons(scans, cohort.labels, [ScanInfo(person) for person in cohort.persons.tolist()], [], log)
    log.notes.append(
        "An earlier release prepared this cohort. Run with its files at hand, to check the table for relatives and "
        "for visits without a row, and the matrices for their kind."
    )
    scans = Scans(scans.ids, persons, scans.sites, scans.signals)
    confounds = with_frames(cohort.confounds, scans)
    return replace(cohort, scans=scans, confounds=confounds, notes=log.sentences()).with_even_lengths()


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
    cohort = Cohort(scans, labels, confounds, excluded, tuple(header["notes"]), header["synthetic"])
    return _from_format_1(cohort) if header["format"] == 1 and not cohort.synthetic else cohort, header["origin"]


def read_cohort(path: Path) -> Cohort:
    """Return the cohort that ``write_cohort`` wrote."""
    return read_prepared(path)[0]
