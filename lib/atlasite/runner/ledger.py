"""The ledger: all that a dataset's tables and figures are made of, in small files that are written once.

``docs/formats.md`` describes it. Each file is a NumPy archive with a JSON header and no pickle.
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
    header: dict[str, Any]
    arrays: dict[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class FitRecord:
    """Of one fit: its per-scan scores, its training history and what figures need."""

    arrays: dict[str, np.ndarray]
    seconds: float  # of processor time
    warnings: list[str]
    machine: dict[str, str]  # with the versions, the commit and the device
    time: str = ""  # when it ended
    left_out: list[str] = field(default_factory=list)  # the names of bulky arrays

    def __getitem__(self, name: str) -> np.ndarray:
        return self.arrays[name]

    def keeping(self, keeps: tuple[str, ...]) -> Self:
        """Without the bulky diagnostics, but for those whose names start with one of ``keeps``."""
        needed = ("scores", "predicted", *keeps)
        large = [name for name, array in self.arrays.items() if array.size > BULKY or name in POINTS]
        bulky = [name for name in large if not name.startswith(needed)]
        arrays = {name: array for name, array in self.arrays.items() if name not in bulky}
        return replace(self, arrays=arrays, left_out=[*self.left_out, *bulky])


def read_entry(path: Path) -> LedgerFile:
    """Raises one of ``DAMAGE`` unless the file is whole and has its own name; ``InputError`` if it is too new."""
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
    """Where the checkout keeps a public cohort's outputs."""
    return BUNDLED / "outputs" / name if name in PUBLIC else None


@dataclass(frozen=True, eq=False)
class Ledger:
    """Writes to ``folder``. Reads from it, then from the ``others``."""

    folder: Path
    others: tuple[Path, ...] = ()
    public: bool = False  # whether git may see ``folder``
    damaged: dict[Path, bool] = field(default_factory=dict)  # the files that failed to read, and whether that was said

    @classmethod
    def of(cls, name: str, output_dir: Path) -> Self:
        """A dataset's ledger, backed by the checkout's if that is another."""
        own, published = output_dir / name / "ledger", published_folder(name)
        if published is None:
            return cls(own)
        if published.resolve() == own.parent.resolve():
            return cls(own, (own / "private",), public=True)
        return cls(own, (published / "ledger",))

    def privately(self) -> Self:
        """The same ledger, writing where git does not look."""
        return replace(self, folder=self.others[0], others=(self.folder,), public=False) if self.public else self

    def damage_report(self) -> list[str]:
        """A sentence for each damaged file that has been met and not yet reported."""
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
        return next(self._copies(kind, key), None)

    def entries(self, kind: Kind) -> list[LedgerFile]:
        """Its own before the others', and the latest first."""
        paths = [
            path
            for folder in (self.folder, *self.others)
            for path in sorted(folder.glob(f"{kind}/*.npz"), key=lambda path: (-path.stat().st_mtime, path))
        ]
        return list(filter(None, map(self._read, paths)))

    def put(self, kind: Kind, key: str, header: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
        notices = {"README.md": NOTICE} | ({} if self.public else {".gitignore": "*\n"})
        for name, text in notices.items():
            if not (self.folder / name).exists():
                write_text(self.folder / name, text)
        header = header | {"format": FORMAT, "key": key, "arrays": sorted(arrays)}
        members: dict[str, Any] = arrays | {"header": np.array(json.dumps(header).encode())}
        with atomic_write(self.folder / kind / f"{key}.npz") as file:
            np.savez_compressed(file, **members)

    def write(self, key: str, outcome: FitRecord, fit: dict[str, Any]) -> None:
        """``fit`` says in words what the key stands for."""
        header = {name: value for name, value in vars(outcome).items() if name != "arrays"}
        self.put("records", key, header | {"fit": fit}, outcome.arrays)

    def read(self, key: str, keeps: tuple[str, ...] = ()) -> FitRecord | None:
        """None if the record is absent or damaged, or left out an array that ``keeps`` asks for."""
        for entry in self._copies("records", key):
            if not any(name.startswith(keeps) for name in entry.header["left_out"]):
                facts = (entry.header[name] for name in ("seconds", "warnings", "machine", "time", "left_out"))
                return FitRecord(entry.arrays, *facts)
        return None
