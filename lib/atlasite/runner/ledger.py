"""The ledger: all that a dataset's tables and figures are made of, in small files that are written once.

``docs/ledger.md`` describes it. Each file is a NumPy archive with a JSON header and no pickle.
"""

import json
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np

from atlasite.errors import InputError
from atlasite.files import BUNDLED, atomic_write, write_text

FORMAT = 1
# The cohorts whose ids and labels are public, and whose ledgers are committed.
PUBLIC = ("abide", "abide_ddnn", "neurocon")
# A diagnostic with more values than this stays in a record only if a figure asks for it.
BULKY = 2000
# So do the synthetic study's points: they are fewer, but in hundreds of records, and do not compress.
POINTS = ("points", "adapted")
NOTICE = """\
# This folder names single scans

It is atlasite's ledger: each scan's id, label, site and person, and the scores that each fit gave it. It holds no
signals. Share it only as widely as you may share those labels. Deleting it loses the fits.
"""
MAX_BYTES = 2**29  # of one file, unpacked
DAMAGE = (
    *(OSError, EOFError, KeyError, ValueError, TypeError, RuntimeError, zipfile.BadZipFile, zlib.error),
    *(MemoryError, OverflowError),  # from an array that declares far more values than it holds
)

Kind = Literal["records", "cohorts", "signals", "summaries"]


@dataclass(frozen=True, eq=False)
class LedgerFile:
    """The contents of one file of the ledger: its JSON ``header`` and its ``arrays`` by name."""

    header: dict[str, Any]
    arrays: dict[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class FitRecord:
    """What one fit gave.

    Attributes
    ----------
    arrays : dict of ndarray
        Each test scan's scores, the training history and what figures need. ``record[name]`` gives one.
    seconds : float
        Of processor time.
    warnings : list of str
        The first line of each warning that it raised.
    machine : dict
        The processor, the device, the versions and the commit.
    time : str
        When it ended.
    left_out : list of str
        The names of large arrays that were not kept.
    """

    arrays: dict[str, np.ndarray]
    seconds: float
    warnings: list[str]
    machine: dict[str, str]
    time: str = ""
    left_out: list[str] = field(default_factory=list)

    def __getitem__(self, name: str) -> np.ndarray:
        return self.arrays[name]

    def keeping(self, keeps: tuple[str, ...]) -> Self:
        """Return a copy without the large diagnostics, except those whose names start with one of ``keeps``."""
        needed = ("scores", "predicted", *keeps)
        large = [name for name, array in self.arrays.items() if array.size > BULKY or name in POINTS]
        bulky = [name for name in large if not name.startswith(needed)]
        arrays = {name: array for name, array in self.arrays.items() if name not in bulky}
        return replace(self, arrays=arrays, left_out=[*self.left_out, *bulky])


def read_entry(path: Path) -> LedgerFile:
    """Return the contents of a ledger's file.

    Parameters
    ----------
    path : Path
        The file.

    Raises
    ------
    InputError
        If a newer atlasite wrote it.
    Exception
        One of ``DAMAGE``, if it is not whole, is too large or was renamed.
    """
    with path.open("rb") as file, np.load(file) as archive:
        if sum(member.file_size for member in archive.zip.infolist()) > MAX_BYTES:
            raise ValueError("it is too large")
        header = json.loads(archive["header"].item())
        if header["format"] > FORMAT:
            raise InputError(f"{path} has format {header['format']}, from a newer atlasite. Upgrade atlasite.")
        if header["key"] != path.stem:
            raise ValueError("it was renamed")
        return LedgerFile(header, {name: archive[name] for name in header["arrays"]})


def published_folder(name: str) -> Path | None:
    """Return the folder in which the checkout keeps a public dataset's outputs, or None for any other dataset."""
    return BUNDLED / "outputs" / name if name in PUBLIC else None


@dataclass(frozen=True, eq=False)
class Ledger:
    """A dataset's stored fits, cohorts and summaries.

    Attributes
    ----------
    folder : Path
        Where it writes, and reads first.
    others : tuple of Path
        Where it reads next.
    public : bool
        Whether git may see ``folder``.
    damaged : dict
        The files that could not be read, each with whether the user has been told.
    """

    folder: Path
    others: tuple[Path, ...] = ()
    public: bool = False
    damaged: dict[Path, bool] = field(default_factory=dict)

    @classmethod
    def of(cls, name: str, output_dir: Path) -> Self:
        """Return a dataset's ledger in an output folder. It also reads any that the checkout has published."""
        own, published = output_dir / name / "ledger", published_folder(name)
        if published is None:
            return cls(own)
        if published.resolve() == own.parent.resolve():
            return cls(own, (own / "private",), public=True)
        return cls(own, (published / "ledger",))

    def privately(self) -> Self:
        """Return the same ledger, writing to a folder that git ignores."""
        return replace(self, folder=self.others[0], others=(self.folder,), public=False) if self.public else self

    def damage_report(self) -> list[str]:
        """Return a sentence for each damaged file that has been found and not yet reported."""
        fresh = sorted(path for path, reported in self.damaged.items() if not reported)
        self.damaged.update(dict.fromkeys(fresh, True))
        cause = f"is damaged, or unpacks to more than the limit of {MAX_BYTES // 2**20} MiB"
        return [f"{path} {cause}, so it counts as absent and is made again where it can be." for path in fresh]

    def _read(self, path: Path) -> LedgerFile | None:
        try:
            return read_entry(path)
        except InputError:
            raise
        except DAMAGE:
            if path.exists():
                self.damaged.setdefault(path, False)
            return None

    def _copies(self, kind: Kind, key: str) -> Iterator[LedgerFile]:
        return filter(None, (self._read(folder / kind / f"{key}.npz") for folder in (self.folder, *self.others)))

    def get(self, kind: Kind, key: str) -> LedgerFile | None:
        """Return the file of this kind and key, or None if it is absent or damaged."""
        return next(self._copies(kind, key), None)

    def entries(self, kind: Kind) -> list[LedgerFile]:
        """Return every readable file of a kind: those in ``folder`` before the others, and the latest first."""
        paths = [
            path
            for folder in (self.folder, *self.others)
            for path in sorted(folder.glob(f"{kind}/*.npz"), key=lambda path: (-path.stat().st_mtime, path))
        ]
        return list(filter(None, map(self._read, paths)))

    def put(self, kind: Kind, key: str, header: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
        """Write a file of this kind and key, so that no reader sees a part of it."""
        notices = {"README.md": NOTICE} | ({} if self.public else {".gitignore": "*\n"})
        for name, text in notices.items():
            if not (self.folder / name).exists():
                write_text(self.folder / name, text)
        header = header | {"format": FORMAT, "key": key, "arrays": sorted(arrays)}
        members: dict[str, Any] = arrays | {"header": np.array(json.dumps(header).encode())}
        with atomic_write(self.folder / kind / f"{key}.npz") as file:
            np.savez_compressed(file, **members)

    def write(self, key: str, outcome: FitRecord, fit: dict[str, Any]) -> None:
        """Store a fit's record under its key. ``fit`` says in words what the key stands for."""
        header = {name: value for name, value in vars(outcome).items() if name != "arrays"}
        self.put("records", key, header | {"fit": fit}, outcome.arrays)

    def read(self, key: str, keeps: tuple[str, ...] = ()) -> FitRecord | None:
        """Return a fit's record, or None if it is absent or damaged, or left out an array that ``keeps`` asks for."""
        for entry in self._copies("records", key):
            if not any(name.startswith(keeps) for name in entry.header["left_out"]):
                facts = (entry.header[name] for name in ("seconds", "warnings", "machine", "time", "left_out"))
                return FitRecord(entry.arrays, *facts)
        return None
