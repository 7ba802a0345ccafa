"""The one guard on outputs: a command replaces or deletes only what it wrote itself.

A command writes through ``OutputFolder``, which lists each file's digest in the folder. What is not listed is never
overwritten. The exception is a model file, which nobody edits by hand: ``fit`` replaces any model.
"""

import hashlib
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from atlasite.errors import InputError
from atlasite.files import atomic_write, keep_out_of_git

FORMAT = 1
LIST = ".atlasite-files"
_HEADING = f"# Format {FORMAT}. The files that atlasite wrote here, and may replace: command, digest and path."
# A run's logs. They name single scans, as do the scores of `evaluate` and `compare`, and whatever `predict` writes.
LOGS = ("exclusions.csv", "constant_regions.csv", "notes.txt")
_NAME_SCANS = (*LOGS, "scores.csv")
_ENTRY = re.compile(r"^(\w+) ([0-9a-f]{16}) (.+)$", re.MULTILINE)


def _digest(content: bytes) -> str:
    """Return a digest of the content that ignores line endings, which git changes on Windows."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()[:16]


def _is_free(path: Path) -> bool:
    return not (path.exists() or path.is_symlink()) or (path.is_file() and not path.stat().st_size)


def _refusal(path: Path, cause: str) -> InputError:
    return InputError(f"{path} {cause}, and is never written over. Move or delete it, or send the output elsewhere.")


@dataclass(frozen=True)
class OutputFolder:
    """A folder in which a command may replace its own files, as long as nobody has changed them.

    The list of those files only grows, and a file is entered before it is written. So neither an interrupted command
    nor an earlier version restored from git leaves a file that is missing from the list.

    Parameters
    ----------
    path
        The folder. It need not exist, and may hold other files.
    command
        The subcommand that writes, such as ``"evaluate"``. One command does not replace another's files.

    Examples
    --------
    ``OutputFolder(args.output, "evaluate").replace_all({"metrics.csv": text, "figures/roc.png": image})``
    """

    path: Path
    command: str

    def _listed(self) -> dict[str, set[str]]:
        """Return the digests that each of this command's files has had, by name."""
        text = (self.path / LIST).read_text("utf-8", "replace") if (self.path / LIST).is_file() else ""
        if (stated := re.match(r"# Format (\d+)", text)) and int(stated[1]) > FORMAT:
            raise InputError(f"{self.path / LIST} has format {stated[1]}, from a newer atlasite. Upgrade atlasite.")
        listed = defaultdict(set)
        for command, digest, name in _ENTRY.findall(text):
            if command == self.command and not Path(name).is_absolute() and ".." not in Path(name).parts:
                listed[name].add(digest)
        return dict(listed)

    def _enter(self, digests: Mapping[str, str]) -> None:
        """Add these files to the list."""
        listed, pairs = self._listed(), sorted(digests.items())
        if new := [f"{self.command} {one} {name}\n" for name, one in pairs if one not in listed.get(name, ())]:
            self.path.mkdir(parents=True, exist_ok=True)
            with (self.path / LIST).open("ab") as file:
                # The opening line break also ends a line that a full disk cut short.
                file.write("".join(["" if file.tell() else _HEADING, "\n", *new]).encode())

    def _holds(self, name: str, digests: Iterable[str]) -> bool:
        return (self.path / name).is_file() and _digest((self.path / name).read_bytes()) in digests

    def names(self) -> list[str]:
        """Return the paths within the folder that the command has ever written to."""
        return sorted(self._listed())

    def own(self) -> list[str]:
        """Return the paths within the folder of the files that are still as the command wrote them."""
        return sorted(name for name, digests in self._listed().items() if self._holds(name, digests))

    def check(self, names: Iterable[str] = ()) -> None:
        """Raise an ``InputError`` unless these files may be written. Call it before long work; ``write`` checks too."""
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file, and the output needs a folder. Name another.")
        known = self._listed()
        for name in names:
            if not _is_free(self.path / name) and not self._holds(name, known.get(name, ())):
                cause = "has changed since `atlasite {}` wrote it" if name in known else "is not from `atlasite {}`"
                raise _refusal(self.path / name, cause.format(self.command))

    def write(self, files: Mapping[str, str | bytes]) -> None:
        """Write all of the files, in their order, or refuse before writing any. Names use ``/``; text is UTF-8.

        Files that name single scans are entered in the folder's ``.gitignore``.
        """
        contents = {name: one.encode() if isinstance(one, str) else one for name, one in files.items()}
        digests = {name: _digest(content) for name, content in contents.items()}
        self.check(name for name, digest in digests.items() if not self._holds(name, [digest]))
        self._enter(digests)
        for name, content in contents.items():
            if name in _NAME_SCANS or self.command == "predict":
                keep_out_of_git(self.path, name)
            with atomic_write(self.path / name) as file:
                file.write(content)

    def remove(self, names: Iterable[str]) -> None:
        """Delete those of these files that are still as the command wrote them."""
        known = self._listed()
        for name in names:
            if self._holds(name, known.get(name, ())):
                (self.path / name).unlink()

    def replace_all(self, files: Mapping[str, str | bytes]) -> None:
        """Write the files, and delete the others that the command wrote here before."""
        self.write(files)
        self.remove(set(self.names()) - files.keys())


def check_not_a_folder(path: Path) -> None:
    """Raise an ``InputError`` if a command's one output file is the name of a folder."""
    if path.is_dir():
        raise InputError(f"--output {path} is a folder. Name a file.")


def _is_model(path: Path) -> bool:
    """Return whether the file is a saved model, of whichever format."""
    with suppress(zipfile.BadZipFile, KeyError, RuntimeError), zipfile.ZipFile(path) as archive:
        return b'"atlasite model"' in archive.open("header.npy").read(2**16)
    return False


def check_model_file(path: Path) -> None:
    """Raise an ``InputError`` unless a model may be written here: nothing is in the way, or only another model."""
    check_not_a_folder(path)
    if not _is_free(path) and not (path.is_file() and _is_model(path)):
        raise _refusal(path, "is not from `atlasite fit`")
