"""``load_cohort``: from a folder of files to a cohort."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from atlasite.data.classes import Classes
from atlasite.data.cohort import MAX_CONSTANT, Cohort
from atlasite.data.intake.assembly import assemble, check_settings, require_scans
from atlasite.data.intake.log import Log
from atlasite.data.intake.raw import Content
from atlasite.data.intake.signals import atlas_from_headers, find_atlas, read_signals
from atlasite.data.scans import Signals
from atlasite.errors import InputError
from atlasite.io import discovery, limits, selection
from atlasite.io.extraction.records import recipe_of
from atlasite.io.join import join_phenotype
from atlasite.io.layout import Folder, Request, ScanFile
from atlasite.io.layouts import all_layouts
from atlasite.io.paths import listing
from atlasite.io.paths.atlas_names import is_per_person
from atlasite.io.readers.arrays import SUFFIXES
from atlasite.io.readers.custom_atlas import ENDINGS, read_custom_atlas
from atlasite.io.readers.phenotype import Columns


def _request(folder: str | Path, options: Mapping[str, Any]) -> Request:
    """Check and collect ``options``, which are arguments of ``load_cohort``."""
    named: dict[str, Any] = {name: options.get(f"{name}_column") for name in ("id", "label", "site", "person")}
    confounds = options.get("confounds") or ()
    columns = Columns(**named, confounds=(confounds,) if isinstance(confounds, str) else tuple(confounds))
    for text in (*columns.named, options.get("pattern")):
        if not isinstance(text, str | None):
            raise InputError(f"Column names and `pattern` are text, but one is {text!r}. Put it in quotes.")
    table = None if options.get("phenotype") is None else Path(options["phenotype"]).expanduser()
    choices = {name: options.get(name) for name in ("atlases", "layout", "content", "pattern")}
    return Request(Path(folder).expanduser(), table, columns=columns, **choices)


def available_atlases(folder: str | Path, layout: str | None = None, **options: Any) -> list[str]:
    """Return the atlases that ``load_cohort`` would find with these arguments; none if there is no cohort."""
    if not (request := _request(folder, options | {"layout": layout})).path.exists():
        return []
    return sorted({scan.atlas for scan in discovery.find_scans(request).scans if not is_per_person(scan.atlas)})


def load_cohort(
    folder: str | Path,
    phenotype: str | Path | None = None,
    atlases: Sequence[str] | None = None,
    id_column: str | None = None,
    label_column: str | None = None,
    site_column: str | None = None,
    person_column: str | None = None,
    *,
    layout: str | None = None,
    content: Content | None = None,
    pattern: str | None = None,
    max_constant: float = MAX_CONSTANT,
    labelled: bool = True,
    classes: Classes | None = None,
    confounds: str | Sequence[str] = (),
    even_lengths: bool | None = None,
) -> Cohort:
    """Read the scans in a folder, and join them to their phenotype table.

    The layout, the table, its columns and the files' content are found automatically where that is unambiguous.
    ``docs/inputs.md`` gives the rules.

    Parameters
    ----------
    folder
        The cohort's folder. Subfolders are searched.
    phenotype
        A CSV, TSV or xlsx table with a row per scan or person.
    atlases
        The atlases to read; by default all.
    id_column, label_column, site_column, person_column
        Headings in that table. ``person_column`` overrules every guess about who is one person or family.
    layout
        The tool that wrote the files, such as ``"xcpd"``. ``atlasite check --help`` lists them.
    content
        ``time_by_region``, ``region_by_time``, ``correlation`` or ``fisher_z``.
    pattern
        Read only scan files whose path below ``folder`` matches, such as ``"*task-rest*"``. ``|`` means "or".
    max_constant
        Exclude a scan in which more than this share of an atlas's regions have no signal.
    labelled
        If False, scans need no label and no row, and every label is the empty string.
    classes
        The classes to keep, merge or rename, as in ``Cohort.with_classes``. It needs ``labelled``.
    confounds
        Headings of further confounds, besides age, sex, motion and frames. They may be numbers or categories.
    even_lengths
        Whether to cut a site's scans to one length where lengths differ between its classes. By default they are cut,
        unless much of the data would be lost; then you must choose.

    Returns
    -------
    Cohort
        Sorted by id. Its ``excluded`` lists what was left out, and its ``notes`` what was assumed or repaired.

    Raises
    ------
    InputError
        If a file is broken or ambiguous. The message gives the file, the cause and the remedy.
    """
    check_settings(content, max_constant)
    columns = {"id_column": id_column, "label_column": label_column, "site_column": site_column}
    choices = {"phenotype": phenotype, "atlases": atlases, "layout": layout, "content": content, "pattern": pattern}
    request = _request(folder, {**columns, "person_column": person_column, "confounds": confounds, **choices})
    log = Log()
    found = discovery.find_cohort(request)
    chosen = selection.select(found, log)
    scans = {name: scan for files in chosen.values() for name, scan in files.items()}
    require_scans(list(scans), found.path, log)
    infos = join_phenotype(found, [scans[name] for name in sorted(scans)], labelled, log)
    ids = selection.complete_scans(list(infos), chosen, found.unmatched, log)
    require_scans(ids, found.path, log)

    signals: dict[str, Signals] = {}
    sites = [infos[name].site for name in ids]
    for atlas, files in chosen.items():
        signals[atlas] = _signals([files[name] for name in ids], sites, found, signals, log)
    items = {atlas: [files[name].item for name in ids] for atlas, files in chosen.items()}
    parts = assemble(found.path, {name: infos[name] for name in ids}, signals, items, max_constant, log)
    cohort = Cohort(**parts._asdict())
    if labelled and classes is not None:
        cohort = cohort.with_classes(classes)
    return cohort.with_even_lengths(even_lengths)


def _signals(
    scans: Sequence[ScanFile], sites: Sequence[str], folder: Folder, earlier: Mapping[str, Signals], log: Log
) -> Signals:
    """Read one atlas's files. ``earlier`` are the atlases already read, which count towards the limit on memory."""
    first, items, content = scans[0], [scan.item for scan in scans], folder.request.content
    if first.lacks_regions:
        atlas = atlas_from_headers(first.atlas, items, content)
    elif path := folder.description(first):
        atlas = read_custom_atlas(first.atlas, path, log.notes)
    else:
        atlas = find_atlas(first.atlas, items, content, log, first.layout.atlas_variant)
    limits.check_regions(first.path, len(atlas))
    held = sum(array.nbytes for signals in earlier.values() for array in signals.arrays)
    found = read_signals(atlas, items, sites, content, log, lambda where, size: limits.check_memory(where, held + size))
    recipes = tuple(str(recipe_of(scan.path) or "") for scan in scans)
    return replace(found, recipes=recipes) if any(recipes) else found


def input_files(folder: str | Path, phenotype: str | Path | None = None) -> list[Path]:
    """Return every file that ``load_cohort`` may open or choose from, to tell when a cohort has changed.

    That includes files behind links, and the tables above the folder.
    """
    path = Path(os.path.abspath(Path(folder).expanduser()))  # noqa: PTH100 (as find_scans spells it)
    layouts = all_layouts()
    files = [
        file
        for file in (listing.walk(path) if path.is_dir() else [path])
        if file.name.lower().endswith((*SUFFIXES, *ENDINGS)) or any(layout.recognise(file) for layout in layouts)
        if listing.is_phenotype_name(file) or not listing.is_prediction(file)
    ]
    above = {table for layout in layouts for tables in layout.tables_above(path, True) for table in tables}
    return [*files, *sorted(above), *([Path(phenotype).expanduser()] if phenotype else [])]


def file_states(files: Iterable[Path]) -> list[tuple[str, int, int, int]]:
    """Return each file's name, size and times. They change even if it is rewritten with its size and date kept."""
    states = ((str(file), file.stat()) for file in files if file.is_file())
    return [(name, state.st_size, state.st_mtime_ns, state.st_ctime_ns) for name, state in states]
