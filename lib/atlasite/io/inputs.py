"""The files that reading a cohort depends on, to tell when it has changed."""

import os
from collections.abc import Iterable
from pathlib import Path

from atlasite.io.readers import listing
from atlasite.io.readers.arrays import SUFFIXES
from atlasite.io.readers.custom_atlas import ENDINGS

READ = (*SUFFIXES, *ENDINGS, ".bin")


def input_files(folder: str | Path, phenotype: str | Path | None = None) -> list[Path]:
    """Every file that a reader may open or choose from: in the folder, behind its links, and the tables above it."""
    path = Path(os.path.abspath(Path(folder).expanduser()))  # noqa: PTH100 (as the readers spell it)
    files = listing.walk(path) if path.is_dir() else [path]
    files = [file for file in files if file.name.lower().endswith(READ)]
    own = [file for file in files if listing.is_phenotype_name(file) or not listing.is_prediction(file)]
    return [*own, *listing.any_tables_above(path), *([Path(phenotype).expanduser()] if phenotype else [])]


def file_states(files: Iterable[Path]) -> list[tuple[str, int, int, int]]:
    """Changes when a file is added, removed, moved or written, even with its size and date kept."""
    states = ((str(file), file.stat()) for file in files if file.is_file())
    return [(name, state.st_size, state.st_mtime_ns, state.st_ctime_ns) for name, state in states]
