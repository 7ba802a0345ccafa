"""One file for each scan: ``<atlas>/<scan>.tsv``, or any other tree whose paths hold the ids."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from atlasite.data.atlases import BUILT_IN, canonical_name
from atlasite.data.intake.ids import key_of, subject_of
from atlasite.data.intake.log import Log
from atlasite.io.layout import Folder, Layout, ScanFile, ScansByAtlas
from atlasite.io.layouts import all_layouts
from atlasite.io.matching import ParsedId, RowIndex
from atlasite.io.paths import listing, tree
from atlasite.io.paths.atlas_names import atlases_in, is_atlas, with_editions
from atlasite.io.readers.arrays import read_array, split_suffix
from atlasite.io.readers.phenotype import Phenotype

NOT_SCANS = ("atlas", "readme", "license", "licence", "requirements")


class Plain(Layout):
    """Series or matrices in any format. Almost every file of numbers fits, so most of the work is ruling files out."""

    is_fallback = True

    def recognise(self, path: Path) -> ScanFile | None:
        atlas = canonical_name(path.parent.name)
        stem, suffix = split_suffix(path)
        if not atlas or not suffix or stem.lower() in NOT_SCANS or listing.is_phenotype_name(path):
            return None
        # A name that repeats its atlas, such as sub-01_aal116, would match no scan of another atlas.
        first, *rest = stem.split("_")
        own = [part for part in rest if canonical_name(part.removeprefix("atlas-").removeprefix("seg-")) != atlas]
        name = "_".join([first, *own])
        return ScanFile(self, path, path.parent.parent, name, subject_of(name), atlas, partial(read_array, path))

    def find(self, files: Sequence[Path], folder: Folder) -> list[ScanFile]:
        """Take folders as atlases and file names as ids. If they cannot be, search the paths for both."""
        # Another layout's folder may be named after its atlas, and hold other tables of numbers too.
        taken = {scan.path.parent for scan in folder.scans}
        candidates = [scan for file in files if file.parent not in taken and (scan := self.recognise(file))]
        if not candidates or not folder.request.path.is_dir():
            return []
        scans = _likeliest(folder, candidates)
        if folder.scans:
            return scans

        request = folder.request
        tables = [request.phenotype] if request.phenotype else listing.find_tables(replace(folder, scans=scans))
        table = listing.preview(tables, request.columns)
        roots, stems = {folder.path, *(one.root for one in scans)}, {canonical_name(one.path.stem) for one in scans}
        described = {name for root, name in folder.described if root in roots and name not in stems}
        known = described | set(request.atlas_names)
        if not _is_atlas_then_id(folder.path, scans, table, known):
            for layout in all_layouts():
                layout.refuse_working_files(folder.files)
            paths = [one.path for one in candidates if one.path not in tables and not listing.is_prediction(one.path)]
            scans = tree.scans_in(self, folder.path, paths, list(table.ids.values()) if table else [], known) or scans
        return with_editions(scans, described | (set(request.atlas_names) - BUILT_IN), request.content)

    def review(self, chosen: ScansByAtlas, folder: Folder, log: Log) -> ScansByAtlas:
        """Skip a folder that shares no scan with the main atlas, unless the user named it: it holds something else."""
        if folder.request.atlases is not None:
            return chosen
        main = max(chosen, key=lambda name: (name in BUILT_IN, len(chosen[name])))
        strays = [name for name in chosen if name not in BUILT_IN and chosen[main].keys().isdisjoint(chosen[name])]
        log.notes += [f"The folder {name} was skipped: it has none of the scans of {main}." for name in strays]
        return {name: scans for name, scans in chosen.items() if name not in strays}


def _likeliest(folder: Folder, candidates: list[ScanFile]) -> list[ScanFile]:
    """Prefer folders that are named after an atlas. Failing those and any other layout, take the nearest files."""
    here, above = folder.path, folder.path.parent
    roots = {one.root for one in candidates if one.atlas in BUILT_IN or (one.root, one.atlas) in folder.described}
    if roots or folder.scans:
        return [one for one in candidates if one.root in roots and (one.root != above or len(roots) == 1)]
    in_subfolders = [one for one in candidates if one.root == here]
    in_folder = [one for one in candidates if one.root == above]
    sizes = Counter(one.path.parent for one in candidates)
    crowded = [one for one in candidates if sizes[one.path.parent] > 2]
    if not crowded or any(one.root == here for one in crowded):
        return max(in_subfolders, in_folder if len(in_folder) > 2 else [], key=len)
    return in_folder if len(in_folder) > 2 else crowded


def _folders_are_atlases(top: Path, scans: Sequence[ScanFile], table: Phenotype | None, known: Collection[str]) -> bool:
    """Return whether folders with unknown names are atlases.

    They are not if the rest of the path names an atlas, or if they divide the scans by person, visit, site or class.
    """
    elsewhere = [[one.path.stem, *one.path.relative_to(top).parts[:-2]] for one in scans]
    if 2 * sum(any(next(atlases_in(part, known), None) for part in parts) for parts in elsewhere) > len(scans):
        return False
    ids = defaultdict(set)  # by the name of their folder
    for scan in scans:
        if table or any(map(str.isdigit, scan.id)):
            ids[scan.path.parent.name].add(scan.id)
    if any(name.startswith(("sub-", "ses-")) or (len(ids) > 1 and tree.VISIT.fullmatch(name)) for name in ids):
        return False
    if table and len(ids) > 1:
        cells = {cell for cells in (table.sites, table.labels, *table.ids.values()) for cell in cells or ()}
        if not set(map(key_of, cells)).isdisjoint(map(key_of, ids)):
            return False
        largest = max(ids, key=lambda name: len(ids[name]))
        ids = defaultdict(set, {name: _listed(some, table) for name, some in ids.items()})
        if not ids[largest] and any(ids.values()):  # It holds something else, such as matrices named r<id>.
            return False
    filled = list(filter(None, ids.values()))
    return len(filled) < 2 or sum(map(len, filled)) > len(set().union(*filled))


def _listed(ids: Collection[str], table: Phenotype) -> set[str]:
    """Return those of the ids that the table lists."""
    index = RowIndex([ParsedId.parse(cell) for cells in table.ids.values() for cell in cells if cell])
    return {name for name in ids if index.find([ParsedId.parse(name)])}


def _is_atlas_then_id(top: Path, scans: Sequence[ScanFile], table: Phenotype | None, known: Collection[str]) -> bool:
    """Return whether the folders are atlases and the files' names are ids."""
    in_atlases = [scan for scan in scans if is_atlas(scan.atlas, known)]
    if not scans or not (in_atlases or _folders_are_atlases(top, scans, table, known)):
        return False
    if table is None:
        return True
    names = {scan.id for scan in in_atlases or scans}
    if (listed := _listed(names, table)) == names:
        return True
    found = max(tree.find_ids(sorted(names), ids)[1] for ids in table.ids.values())
    return bool(listed) and len(listed) >= found
