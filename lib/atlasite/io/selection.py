"""Choosing what to read: which atlases, and which file for each scan."""

import os
import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from atlasite.data.atlases import canonical_name
from atlasite.data.intake.log import Log, examples
from atlasite.data.intake.raw import MATRICES, Content
from atlasite.errors import InputError
from atlasite.io import limits
from atlasite.io.layout import UNNAMED, Folder, ScanFile, ScansByAtlas
from atlasite.io.paths.atlas_names import SHORT_NAMES, is_per_person
from atlasite.io.readers.arrays import SUFFIXES, split_suffix

PER_PERSON = "is fitted to each person separately, so its regions do not correspond between scans"


def _edition(given: str, found: list[str]) -> str:
    """Return the atlas that a name means here: ``ho`` is whichever edition of Harvard-Oxford the files have."""
    editions = [
        name for name in found if given.lower() in SHORT_NAMES.values() and re.fullmatch(rf"{given.lower()}\d+", name)
    ]
    return editions[0] if len(editions) == 1 else canonical_name(given)


def _by_atlas(folder: Folder, log: Log) -> dict[str, list[ScanFile]]:
    atlases, found = folder.request.atlases, defaultdict(list)
    for file in folder.scans:
        found[file.atlas].append(file)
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
                f"{folder.path} has no atlas {name!r}; it has {examples(sorted(found), 20)}. "
                "Choose from those, or make the series with `atlasite extract`."
            )
    return {name: found[name] for name in names}


def _ambiguity(name: str, versions: list[ScanFile]) -> InputError:
    first = versions[0]
    paths = [Path(os.path.relpath(one.path, first.root)).as_posix() for one in versions]
    words = re.findall(r"[^\W_]+", paths[0].replace(first.person, "/"))
    own = [word for word in words if not any(word in path for path in paths[1:])]
    example = f", such as '*{own[0]}*'" if own else ""
    return InputError(
        f"{first.root} has {name} in several versions: {examples(paths, 12)} are all {first.id}. Remove all but "
        f"one, or choose a version with `pattern`{example}."
    )


def _one_per_scan(name: str, files: list[ScanFile], content: Content | None, log: Log) -> dict[str, ScanFile]:
    """Choose a file for each scan. Series are preferred to matrices, and the two are never mixed."""
    matrices = [file for file in files if file.content in MATRICES or file.is_matrix]
    series = [file for file in files if file.content not in MATRICES and not file.is_matrix]
    chosen = (matrices or series) if content in MATRICES else (series or matrices)
    if len(variants := sorted({file.variant for file in chosen})) > 1:
        raise InputError(
            f"{files[0].root} has {name} in several versions: {examples([one or '(none)' for one in variants], 12)}. "
            f"Choose one with `pattern`, such as '*{variants[-1].replace('_', '*')}_*'."
        )
    scans = [scan for file in chosen for scan in (file.unstack() if file.unstack else [file])]
    by_scan: dict[str, ScanFile] = {}
    for file in sorted(scans, key=lambda one: (one.content == "fisher_z", _rank(one))):
        other = by_scan.setdefault(file.id, replace(file, atlas=name))
        if other.path != file.path and not file.layout.writes_copies:
            if _without_suffix(other.path) != _without_suffix(file.path):
                raise _ambiguity(name, [one for one in scans if one.id == file.id])
            log.note_scan(f"Of several formats under {name}, the {other.path.suffix} file was read for", file.id)
    for scan in {file.id for file in files if not file.unstack} - by_scan.keys():
        log.exclude(
            scan,
            f"has only a {'series' if content in MATRICES else 'matrix'} under {name}, unlike the others",
            "incomplete",
        )
    return by_scan


def _without_suffix(path: Path) -> Path:
    return path.parent / split_suffix(path)[0]


def _rank(file: ScanFile) -> int:
    return SUFFIXES.index(suffix) if (suffix := split_suffix(file.path)[1]) else 0


def select(folder: Folder, log: Log) -> ScansByAtlas:
    """Return one file for each scan under each atlas that the user wants, as reviewed by the layout."""
    log.notes.append(f"The layout is {folder.layout.name}.")
    content = folder.request.content
    chosen = {name: _one_per_scan(name, files, content, log) for name, files in _by_atlas(folder, log).items()}
    limits.check_scans(folder.path, max(map(len, chosen.values())))
    return folder.layout.review(chosen, folder, log)


def complete_scans(ids: list[str], chosen: ScansByAtlas, unmatched: list[ScanFile], log: Log) -> list[str]:
    """Return those of the ids that have a usable file under every atlas, and exclude the others.

    ``unmatched`` are the files that ``pattern`` left out.
    """
    already = {one.id for one in log.excluded}
    left_out = {(file.id, file.atlas) for file in unmatched}
    complete = []
    for scan in ids:
        lacking = [name for name, files in chosen.items() if scan not in files]
        faults = [files[scan].fault for files in chosen.values() if scan in files and files[scan].fault]
        if not lacking and not faults:
            complete.append(scan)
        elif scan in already:
            continue
        elif faults:
            log.exclude(scan, faults[0], "unusable")
        elif all((scan, name) in left_out for name in lacking):
            log.exclude(scan, f"its file under {', '.join(lacking)} was left out by `pattern`", "not_selected")
        else:
            log.exclude(scan, f"has no file under {', '.join(lacking)}", "incomplete")
    return complete
