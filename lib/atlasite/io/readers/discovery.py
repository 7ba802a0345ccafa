"""Finding a cohort in a folder: its layout, its scans and its phenotype tables."""

import os
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from importlib import import_module
from pathlib import Path

from atlasite.data.atlases import canonical_name
from atlasite.data.intake.grid import Content
from atlasite.data.intake.log import examples
from atlasite.errors import InputError, suggest
from atlasite.io.readers import LAYOUTS, conn, dpabi, listing, plain, tree
from atlasite.io.readers.atlas_names import BUILT_IN, settled
from atlasite.io.readers.custom_atlas import atlas_described_by, descriptions
from atlasite.io.readers.phenotype import Columns, Phenotype, read_phenotype
from atlasite.io.readers.source import UNNAMED, Source


@dataclass(frozen=True)
class Request:
    """What the user said of a cohort; see ``load_cohort``."""

    path: Path
    phenotype: Path | None = None
    atlases: Sequence[str] | None = None
    columns: Columns = field(default_factory=Columns)
    layout: str | None = None
    content: Content | None = None
    pattern: str | None = None

    @property
    def wanted(self) -> list[str]:
        given = [self.atlases] if isinstance(self.atlases, str) else self.atlases
        return [canonical_name(str(name)) for name in (() if given is None else given)]


@dataclass(frozen=True)
class Collection:
    """The files in a folder, and those among them that are scans."""

    folder: Path
    files: list[Path]
    sources: list[Source]

    def description(self, source: Source) -> Path | None:
        """The table or label volume that describes the source's atlas."""
        scans = {one.path for one in self.sources}
        found = descriptions(path for path in self.files if path not in scans)
        beside = (source.path.parent.parent, canonical_name(source.path.parent.name))
        places = [(source.root, source.atlas), (self.folder, source.atlas)]
        places += [beside] * (source.layout in ("conn", "dpabi"))
        return next((found[place] for place in places if place in found), None)

    def tables(self) -> list[Path]:
        return listing.find_tables(self.folder, self.files, self.sources)


def _glance(tables: Sequence[Path], request: Request) -> Phenotype | None:
    """The table, as a help in finding the scans. Its faults are reported when it is joined to them."""
    with suppress(InputError):
        return read_phenotype(tables, request.columns, False, []) if listing.are_parts(tables) else None
    return None


def _plain_sources(
    collection: Collection, candidates: list[Source], described: set[tuple[Path, str]], request: Request
) -> list[Source]:
    folder, sources = collection.folder, collection.sources
    tables = [request.phenotype] if request.phenotype else collection.tables()
    table = _glance(tables, request)
    roots, stems = {folder, *(source.root for source in sources)}, {canonical_name(one.path.stem) for one in sources}
    described_here = {name for root, name in described if root in roots and name not in stems}
    known = described_here | set(request.wanted)
    if not plain.is_plain(folder, sources, table, known):
        conn.refuse_series(collection.files)
        files = [one.path for one in candidates if one.path not in tables and not listing.is_prediction(one.path)]
        sources = tree.scans_in(folder, files, list(table.ids.values()) if table else [], known) or sources
    return settled(sources, described_here | (set(request.wanted) - BUILT_IN), request.content)


def find_sources(request: Request) -> Collection:
    """Every scan under the path, which may also be a single file that holds them all."""
    layout, ignored = request.layout, request.phenotype
    if layout is not None and layout not in LAYOUTS:
        raise InputError(f"There is no layout {layout!r}. {suggest(str(layout), LAYOUTS)}")
    path = Path(os.path.abspath(request.path))  # noqa: PTH100 (resolve would follow links, and lose the folder's name)
    folder, files = (path, listing.walk(path)) if path.is_dir() else (path.parent, [path])
    # A file belongs to the first layout that recognises it, and the plain one takes almost any.
    layouts = [layout] if layout else sorted(LAYOUTS, key=lambda name: name == plain.LAYOUT)
    recognisers = [import_module(LAYOUTS[name]).recognise for name in layouts]
    found = [
        source
        for file in files
        if not (ignored and file.name == ignored.name and os.path.realpath(file) == os.path.realpath(ignored))
        if (source := next(filter(None, (recognise(file) for recognise in recognisers)), None))
    ]
    described = {key for file in files if (key := atlas_described_by(file))}
    named = [_named_by_folder(one, described) for one in found if one.layout != "plain"]
    # DPABI's folder may be named after its atlas, and has other tables too.
    taken = {one.path.parent for one in named}
    candidates = [one for one in found if one.layout == "plain" and one.path.parent not in taken and path.is_dir()]
    sources = plain.likeliest(folder, candidates, described, alone=not named)
    if candidates and not named:
        sources = _plain_sources(Collection(folder, files, sources), candidates, described, request)
    if {one.layout for one in named} == {"dpabi"}:
        named = dpabi.unstacked(named, request.wanted)
    return Collection(folder, files, named + sources)


def _named_by_folder(source: Source, described: set[tuple[Path, str]]) -> Source:
    root, name = source.path.parent.parent, canonical_name(source.path.parent.name)
    if source.atlas == UNNAMED and (name in BUILT_IN or (root, name) in described):
        return replace(source, atlas=name, root=root)
    return source


def matching(collection: Collection, pattern: str) -> list[Source]:
    return [
        source
        for source in collection.sources
        if any(fnmatchcase(source.path.relative_to(collection.folder).as_posix(), one) for one in pattern.split("|"))
    ]


def _have_a_table(collection: Collection, request: Request) -> bool:
    """Whether several folders of scans share a table, or have one each that names their own sites."""
    if request.phenotype or listing.tables_in(collection.folder, collection.files, collection.sources):
        return True
    tables = collection.tables()
    if request.pattern is not None or len(tables) < 2:
        return request.pattern is not None and bool(tables)
    sites = [set(table.sites or ()) if (table := _glance([path], request)) else set() for path in tables]
    return all(sites) and sum(map(len, sites)) == len(set().union(*sites))


def find_cohort(request: Request) -> Collection:
    """The one cohort under the path. Several folders are one only if they share a layout and a table, but no scan."""
    path, layout, pattern = request.path, request.layout, request.pattern
    if not os.path.exists(path):  # noqa: PTH110 (never raises)
        raise InputError(f"There is no folder {path}. Check the path.")
    collection = find_sources(request)
    folder, sources = collection.folder, collection.sources
    if not sources:
        raise InputError(
            f"{path} holds no scans in {f'the layout {layout}' if layout else 'any known layout'}. Check the path, "
            "or supply a .csv, .tsv, .txt, .npy or .mat file for each scan, with its id and its atlas in its path."
        )
    if pattern is not None and not (sources := matching(collection, pattern)):
        names = [source.path.relative_to(folder).as_posix() for source in collection.sources]
        raise InputError(f"`pattern` {pattern!r} matches none of {examples(names)}. Use * for any text.")
    collection = replace(collection, sources=sources)
    cohorts = sorted({(one.root if one.root.is_relative_to(folder) else folder, one.layout) for one in sources})
    layouts = {layout for _, layout in cohorts}
    if len(cohorts) > 1:
        homes = Counter(scan for scan, _ in {(source.scan, source.root) for source in sources})
        can_pool = len(layouts) == 1 and not layouts & {"ddnn", "dgl"} and max(homes.values()) == 1
        if not (can_pool and _have_a_table(collection, request)):
            choices = [f"{root.relative_to(folder).as_posix()} ({layout})" for root, layout in cohorts]
            pooling = " To read them as one, give `phenotype`, or pattern='*' if each has a table." * can_pool
            raise InputError(
                f"{path} holds several cohorts or pipelines: {examples(choices, 12)}. "
                f"Name one of those folders, or choose with `layout` or `pattern`.{pooling}"
            )
    return collection
