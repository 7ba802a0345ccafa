"""Where the package's own files are, atomic writes, and keeping files about single scans private."""

import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

_PACKAGE = Path(__file__).parent
# Holds params/, notebooks/ and docs/: inside an installed package, or else the checkout.
BUNDLED = _PACKAGE / "_bundled" if (_PACKAGE / "_bundled").is_dir() else _PACKAGE.parents[1]
# Matches what ``atomic_write`` leaves when its process is killed.
PARTIAL_FILES = f".{'[0-9a-f]' * 32}.partial"


@contextmanager
def atomic_write(path: Path) -> Iterator[IO[bytes]]:
    """Yield a binary file that replaces ``path`` when the block ends, and vanishes if the block fails."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """Write text atomically, as UTF-8."""
    with atomic_write(path) as file:
        file.write(text.encode())


def keep_out_of_git(folder: Path, name: str | None = None) -> None:
    """Add a line to the folder's ``.gitignore``, so that git ignores the file ``name``, or else the whole folder."""
    line = b"*" if name is None else b"/" + os.fsencode(re.sub(r"([\\*?\[ ])", r"\\\1", name))
    path = folder / ".gitignore"
    text = path.read_bytes() if path.is_file() else b""
    if line not in text.splitlines():
        folder.mkdir(parents=True, exist_ok=True)
        with path.open("ab") as file:
            file.write(line + b"\n" if not text or text.endswith(b"\n") else b"\n" + line + b"\n")


def make_private(folder: Path) -> Path:
    """Create a folder if need be, let only its owner open it, keep it out of git, and return it."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with suppress(PermissionError):  # some network and removable drives have no permissions to set
        folder.chmod(0o700)
    keep_out_of_git(folder)
    return folder
