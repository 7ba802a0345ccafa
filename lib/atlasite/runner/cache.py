"""The fit cache: a ``.npz`` file per fit, named by its job's key. ``docs/formats.md`` describes an entry."""

import json
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from atlasite.files import atomic_write

FORMAT = 1
_DAMAGE = (OSError, EOFError, KeyError, ValueError, NotImplementedError, RuntimeError, zipfile.BadZipFile, zlib.error)


@dataclass(frozen=True, eq=False)
class Outcome:
    """Of one fit: its per-scan scores, its training history and what figures need."""

    arrays: dict[str, np.ndarray]
    seconds: float  # of processor time
    warnings: list[str]
    machine: dict[str, str]

    def __getitem__(self, name: str) -> np.ndarray:
        return self.arrays[name]


@dataclass(frozen=True)
class FitCache:
    folder: Path

    def _path(self, key: str) -> Path:
        return self.folder / "fits" / f"{key}.npz"

    def write(self, key: str, outcome: Outcome) -> None:
        header = {"format": FORMAT, "key": key, "arrays": sorted(outcome.arrays)}
        header |= {"seconds": outcome.seconds, "warnings": outcome.warnings, "machine": outcome.machine}
        arrays: dict[str, Any] = outcome.arrays | {"header": np.array(json.dumps(header))}
        with atomic_write(self._path(key)) as file:
            np.savez_compressed(file, **arrays)

    def read(self, key: str) -> Outcome | None:
        """None if the entry is absent or fails its checksums; either way the fit is computed again."""
        try:
            with self._path(key).open("rb") as file, np.load(file) as archive:
                header = json.loads(archive["header"].item())
                if (header["format"], header["key"]) != (FORMAT, key):
                    return None
                arrays = {name: archive[name] for name in header["arrays"]}
                return Outcome(arrays, header["seconds"], header["warnings"], header["machine"])
        except _DAMAGE:
            return None
