"""Finding the one cohort in a folder, by asking each layout for its scans."""

import os
from collections import Counter
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from atlasite.data.intake.log import examples
from atlasite.errors import InputError, suggest
from atlasite.io.layout import Folder, Request
from atlasite.io.layouts import LAYOUTS, all_layouts
from atlasite.io.paths import listing
from atlasite.io.readers.arrays import split_suffix


def find_scans(request: Request) -> Folder:
    """Return the folder with the scans of every layout in it. A file belongs to the first layout that takes it.

    The requested path may also be a single file that holds all the scans.
    """
    if request.layout is not None and request.layout not in LAYOUTS:
        raise InputError(f"There is no layout {request.layout!r}. {suggest(str(request.layout), LAYOUTS)}")
    path = Path(os.path.abspath(request.path))  # noqa: PTH100 (resolve would follow links, and lose the folder's name)
    folder = (
        Folder(request, path, listing.walk(path), []) if path.is_dir() else Folder(request, path.parent, [path], [])
    )
    files = [file for file in folder.files if not _is_same_file(file, request.phenotype)]
    for layout in all_layouts():
        if request.layout in (None, layout.name) and (scans := layout.find(files, folder)):
            folder = replace(folder, scans=folder.scans + scans)
            taken = {scan.path for scan in scans}
            files = [file for file in files if file not in taken]
    return folder


def _is_same_file(file: Path, other: Path | None) -> bool:
    return other is not None and file.name == other.name and os.path.realpath(file) == os.path.realpath(other)


def _matching(folder: Folder, pattern: str) -> Folder:
    """Return the folder with only the scans whose paths match the pattern."""
    names = {scan: scan.path.relative_to(folder.path).as_posix() for scan in folder.scans}
    scans = [scan for scan, name in names.items() if any(fnmatchcase(name, one) for one in pattern.split("|"))]
    if not scans:
        raise InputError(f"`pattern` {pattern!r} matches none of {examples(list(names.values()))}. Use * for any text.")
    kept = set(scans)
    return replace(folder, scans=scans, unmatched=[scan for scan in names if scan not in kept])


def _tables_allow_pooling(folder: Folder) -> bool:
    """Return whether the subfolders of scans share a table, or each have one that names sites of its own."""
    request = folder.request
    if request.phenotype or listing.tables_in(folder.path, folder):
        return True
    tables = listing.find_tables(folder)
    if request.pattern is not None or len(tables) < 2:
        return request.pattern is not None and bool(tables)
    previews = [listing.preview([path], request.columns) for path in tables]
    sites = [set(table.sites or ()) if table else set() for table in previews]
    return all(sites) and sum(map(len, sites)) == len(set().union(*sites))


def _check_one_cohort(folder: Folder) -> None:
    """Refuse several subfolders of scans, unless they share a layout and a table, and have no scan in common."""
    top = folder.path
    cohorts = sorted({(one.root if one.root.is_relative_to(top) else top, one.layout.name) for one in folder.scans})
    if len(cohorts) == 1:
        return
    repeats = Counter(name for name, _ in {(scan.id, scan.root) for scan in folder.scans})
    can_pool = len({layout for _, layout in cohorts}) == 1 and folder.layout.can_pool and max(repeats.values()) == 1
    if not (can_pool and _tables_allow_pooling(folder)):
        choices = [f"{root.relative_to(top).as_posix()} ({layout})" for root, layout in cohorts]
        pooling = " To read them as one, give `phenotype`, or pattern='*' if each has a table." if can_pool else ""
        raise InputError(
            f"{folder.request.path} holds several cohorts or pipelines: {examples(choices, 12)}. "
            f"Name one of those folders, or choose with `layout` or `pattern`.{pooling}"
        )


def _remedy(folder: Folder) -> str:
    """Return how the advice for a folder without scans begins. It names the files of a type that is not read."""
    unread = [file for file in folder.files if not split_suffix(file)[1] and not listing.is_phenotype_name(file)]
    if not unread:
        return "Check the path, or supply"
    suffix = Counter(file.suffix for file in unread).most_common(1)[0][0]
    names = [file.relative_to(folder.path).as_posix() for file in unread if file.suffix == suffix]
    if names[0].endswith((".nii", ".nii.gz")):
        return f"Its images were passed over: {examples(names)}. Run `atlasite extract` on them, or supply"
    return f"Its {suffix or 'other'} files were passed over: {examples(names)}. If those are the scans, convert them to"


def find_cohort(request: Request) -> Folder:
    """Return the folder with the scans of its one cohort.

    Raises
    ------
    InputError
        If it holds no cohort, or several that the request does not choose between.
    """
    path, layout = request.path, request.layout
    if not os.path.exists(path):  # noqa: PTH110 (never raises)
        raise InputError(f"There is no folder {path}. Check the path.")
    folder = find_scans(request)
    if not folder.scans:
        known = f"the layout {layout}" if layout else "any known layout"
        raise InputError(
            f"{path} holds no scans in {known}. {_remedy(folder)} a .csv, .tsv, .txt, .npy or .mat file for each scan, "
            "with its id and its atlas in its path."
        )
    if request.pattern is not None:
        folder = _matching(folder, request.pattern)
    _check_one_cohort(folder)
    return folder
