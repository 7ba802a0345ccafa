"""Choosing what to read: which atlases, and which file for each scan."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from atlasite.data.atlases import builtin_names, canonical_name
from atlasite.data.intake.grid import MATRICES, Content
from atlasite.data.intake.log import Log, examples
from atlasite.errors import InputError
from atlasite.io import limits
from atlasite.io.readers import giga, pcp, xcpd
from atlasite.io.readers.arrays import SUFFIXES, split_suffix
from atlasite.io.readers.atlas_names import UNSIZED
from atlasite.io.readers.custom_atlas import read_custom_atlas
from atlasite.io.readers.discovery import Collection
from atlasite.io.readers.source import UNNAMED, Source

PER_PERSON = "is fitted to each person separately, so its regions do not correspond between scans"


def is_per_person(atlas: str) -> bool:
    return bool(re.fullmatch(r"(kmeans|ward)100", atlas))


def _edition(given: str, found: list[str]) -> str:
    """``ho`` is whichever edition of Harvard-Oxford the files have."""
    editions = [
        name for name in found if given.lower() in UNSIZED.values() and re.fullmatch(rf"{given.lower()}\d+", name)
    ]
    return editions[0] if len(editions) == 1 else canonical_name(given)


def _by_atlas(collection: Collection, atlases: Sequence[str] | None, log: Log) -> dict[str, list[Source]]:
    found = defaultdict(list)
    for source in collection.sources:
        found[source.atlas].append(source)
    if atlases is None:
        names = [name for name in sorted(found) if not is_per_person(name)] or sorted(found)
        log.notes += [f"{name} was skipped: it {PER_PERSON}." for name in sorted(found) if name not in names]
    else:
        given = [atlases] if isinstance(atlases, str) else list(atlases)
        if not given or not all(isinstance(name, str) for name in given):
            raise InputError(f"`atlases` is {atlases!r}. List the names of atlases, or leave it out to read all.")
        names = list(dict.fromkeys(_edition(name, list(found)) for name in given))
        if list(found) == [UNNAMED] and len(names) == 1 and names[0]:
            found = defaultdict(list, {names[0]: found[UNNAMED]})
    for name in names:
        if is_per_person(name):
            raise InputError(f"The atlas {name} {PER_PERSON}. Choose an atlas that is the same for everyone.")
        if name not in found:
            raise InputError(
                f"{collection.folder} has no atlas {name!r}; it has {examples(sorted(found), 20)}. "
                "Choose from those, or make the series with `atlasite extract`."
            )
    return {name: found[name] for name in names}


def _ambiguity(name: str, versions: list[Source]) -> InputError:
    first = versions[0]
    paths = [Path(os.path.relpath(one.path, first.root)).as_posix() for one in versions]
    words = re.findall(r"[^\W_]+", paths[0].replace(first.person, "/"))
    own = [word for word in words if not any(word in path for path in paths[1:])]
    example = f", such as '*{own[0]}*'" if own else ""
    return InputError(
        f"{first.root} has {name} in several versions: {examples(paths, 12)} are all {first.scan}. Remove all but "
        f"one, or choose a version with `pattern`{example}."
    )


def _one_per_scan(name: str, sources: list[Source], content: Content | None, log: Log) -> dict[str, Source]:
    """Series are preferred to matrices, and never mixed with them."""
    matrices = [source for source in sources if source.content in MATRICES or source.is_matrix]
    series = [source for source in sources if source.content not in MATRICES and not source.is_matrix]
    chosen = (matrices or series) if content in MATRICES else (series or matrices)
    if len(variants := sorted({source.variant for source in chosen})) > 1:
        raise InputError(
            f"{sources[0].root} has {name} in several versions: {examples([one or '(none)' for one in variants], 12)}. "
            f"Choose one with `pattern`, such as '*{variants[-1].replace('_', '*')}_*'."
        )
    scans = [scan for source in chosen for scan in (source.unstack() if source.unstack else [source])]
    by_scan: dict[str, Source] = {}
    for source in sorted(scans, key=lambda one: (one.content == "fisher_z", _rank(one))):
        other = by_scan.setdefault(source.scan, replace(source, atlas=name))
        if other.path != source.path and source.layout != "dpabi":
            if _without_suffix(other.path) != _without_suffix(source.path):
                raise _ambiguity(name, [one for one in scans if one.scan == source.scan])
            log.tally(f"Of several formats under {name}, the {other.path.suffix} file was read for", source.scan)
    for scan in {source.scan for source in sources if not source.unstack} - by_scan.keys():
        log.exclude(scan, f"has only a {'series' if content in MATRICES else 'matrix'} under {name}, unlike the others")
    return by_scan


def _without_suffix(path: Path) -> Path:
    return path.parent / split_suffix(path)[0]


def _rank(source: Source) -> int:
    return SUFFIXES.index(suffix) if (suffix := split_suffix(source.path)[1]) else 0


def _without_strays(sources: dict[str, dict[str, Source]], log: Log) -> dict[str, dict[str, Source]]:
    """In the plain layout, a folder that shares no scan with the main atlas holds something else."""
    main = max(sources, key=lambda name: (name in builtin_names(), len(sources[name])))
    strays = [
        name for name in sources if name not in builtin_names() and sources[main].keys().isdisjoint(sources[name])
    ]
    log.notes += [f"The folder {name} was skipped: it has none of the scans of {main}." for name in strays]
    return {name: scans for name, scans in sources.items() if name not in strays}


def _check_same_rows(sources: dict[str, dict[str, Source]]) -> None:
    """DGL files have no ids, so their rows are paired by position; the labels are the only check on that."""
    first, *others = sources.values()
    for other in others:
        if {scan: one.label for scan, one in other.items()} != {scan: one.label for scan, one in first.items()}:
            raise InputError(
                f"{next(iter(first.values())).path} and {next(iter(other.values())).path} differ in their study, "
                "number of graphs or labels, so their rows cannot be paired. Choose with `atlases` or `pattern`."
            )


def _size(scans: dict[str, Source], collection: Collection) -> int:
    """How many regions an atlas has by its description or its name, such as 400 in schaefer400; or else 0."""
    first = next(iter(scans.values()))
    if path := collection.description(first):
        return len(read_custom_atlas(first.atlas, path, []))
    size = re.search(r"(?<!\d)(?:2018)?([1-9]\d{0,2}|10\d\d)(?:parcels.*|dimensions)?$", first.atlas)
    return int(size[1]) if size else 0


def select(
    collection: Collection, atlases: Sequence[str] | None, content: Content | None, log: Log
) -> dict[str, dict[str, Source]]:
    """The source of each scan under each atlas."""
    layout = collection.sources[0].layout
    log.notes.append(f"The layout is {layout}.")
    sources = {
        name: _one_per_scan(name, some, content, log) for name, some in _by_atlas(collection, atlases, log).items()
    }
    limits.check_scans(collection.folder, max(map(len, sources.values())))
    if layout == "pcp":
        log.notes.append(pcp.origin(source for scans in sources.values() for source in scans.values()))
    if layout == "xcpd":
        sources = {name: xcpd.counted_once(scans, log) for name, scans in sources.items()}
    if layout == "giga":
        sources = {
            name: giga.aligned(scans, _size(scans, collection), collection.files, log)
            for name, scans in sources.items()
        }
    if layout == "dgl":
        _check_same_rows(sources)
    return _without_strays(sources, log) if layout == "plain" and atlases is None else sources


def complete_scans(ids: list[str], sources: dict[str, dict[str, Source]], log: Log) -> list[str]:
    """The scans that have a usable file under every atlas."""
    already = {scan for scan, _ in log.excluded}
    complete = []
    for scan in ids:
        lacking = [name for name, scans in sources.items() if scan not in scans]
        faults = [scans[scan].fault for scans in sources.values() if scan in scans and scans[scan].fault]
        if not lacking and not faults:
            complete.append(scan)
        elif scan not in already:
            log.exclude(scan, faults[0] if faults else f"has no file under {', '.join(lacking)}")
    return complete
