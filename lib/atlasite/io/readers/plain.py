"""One file for each scan, series or matrix, in a folder for each atlas: ``<atlas>/<scan>.tsv``."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from functools import partial
from pathlib import Path

from atlasite.data.atlases import canonical_name
from atlasite.data.intake.people import key_of, subject_of
from atlasite.io.ids import Identity, Index
from atlasite.io.readers import tree
from atlasite.io.readers.arrays import read_grid, split_suffix
from atlasite.io.readers.atlas_names import BUILT_IN, atlases_in, is_atlas
from atlasite.io.readers.listing import is_phenotype_name
from atlasite.io.readers.phenotype import Phenotype
from atlasite.io.readers.source import Source

LAYOUT = "plain"
NOT_SCANS = ("atlas", "readme", "license", "licence", "requirements")


def recognise(path: Path) -> Source | None:
    atlas = canonical_name(path.parent.name)
    stem, suffix = split_suffix(path)
    if not atlas or not suffix or stem.lower() in NOT_SCANS or is_phenotype_name(path):
        return None
    # A name that repeats its atlas, such as sub-01_aal116, would match no scan of another atlas.
    first, *rest = stem.split("_")
    own = [part for part in rest if canonical_name(part.removeprefix("atlas-").removeprefix("seg-")) != atlas]
    scan = "_".join([first, *own])
    return Source(LAYOUT, path, path.parent.parent, scan, subject_of(scan), atlas, partial(read_grid, path))


def likeliest(folder: Path, candidates: list[Source], described: set[tuple[Path, str]], alone: bool) -> list[Source]:
    """Any folder of tables looks plain, so those count that an atlas vouches for, or else the nearest ones."""
    vouched = {one.root for one in candidates if one.atlas in BUILT_IN or (one.root, one.atlas) in described}
    if vouched or not alone:
        return [one for one in candidates if one.root in vouched and (one.root != folder.parent or len(vouched) == 1)]
    nearest = [one for one in candidates if one.root == folder]
    flat = [one for one in candidates if one.root == folder.parent]
    sizes = Counter(one.path.parent for one in candidates)
    crowded = [one for one in candidates if sizes[one.path.parent] > 2]
    if not crowded or any(one.root == folder for one in crowded):
        return max(nearest, flat if len(flat) > 2 else [], key=len)
    return flat if len(flat) > 2 else crowded


def _folders_are_atlases(
    folder: Path, sources: Sequence[Source], table: Phenotype | None, known: Collection[str]
) -> bool:
    """Folders with unknown names are not, if the rest of the path names one, or they divide the people or visits."""
    elsewhere = [[one.path.stem, *one.path.relative_to(folder).parts[:-2]] for one in sources]
    if 2 * sum(any(next(atlases_in(part, known), None) for part in parts) for parts in elsewhere) > len(sources):
        return False
    scans = defaultdict(set)
    for source in sources:
        if table or any(map(str.isdigit, source.scan)):
            scans[source.path.parent.name].add(source.scan)
    if any(name.startswith(("sub-", "ses-")) or (len(scans) > 1 and tree.VISIT.fullmatch(name)) for name in scans):
        return False
    if table and len(scans) > 1:
        cells = {cell for cells in (table.sites, table.labels, *table.ids.values()) for cell in cells or ()}
        if not set(map(key_of, cells)).isdisjoint(map(key_of, scans)):
            return False
        largest = max(scans, key=lambda name: len(scans[name]))
        scans = defaultdict(set, {name: _listed(some, table) for name, some in scans.items()})
        if not scans[largest] and any(scans.values()):  # It holds something else, such as matrices named r<id>.
            return False
    filled = list(filter(None, scans.values()))
    return len(filled) < 2 or sum(map(len, filled)) > len(set().union(*filled))


def _listed(scans: Collection[str], table: Phenotype) -> set[str]:
    """The scans whose names are ids of the table."""
    index = Index([Identity.parse(cell) for cells in table.ids.values() for cell in cells if cell])
    return {scan for scan in scans if index.find([Identity.parse(scan)])}


def is_plain(folder: Path, sources: Sequence[Source], table: Phenotype | None, known: Collection[str]) -> bool:
    """Whether the folders are atlases and the files' names are ids. If not, the paths are searched for both."""
    in_atlases = [source for source in sources if is_atlas(source.atlas, known)]
    if not sources or not (in_atlases or _folders_are_atlases(folder, sources, table, known)):
        return False
    if table is None:
        return True
    scans = {source.scan for source in in_atlases or sources}
    if (listed := _listed(scans, table)) == scans:
        return True
    found = max(tree.find_ids(sorted(scans), ids)[1] for ids in table.ids.values())
    return bool(listed) and len(listed) >= found
