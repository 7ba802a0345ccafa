"""``load_cohort``: from a folder of files to a cohort."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from atlasite.data.classes import Classes
from atlasite.data.cohort import MAX_CONSTANT, Cohort
from atlasite.data.intake.assembly import Entry, assemble, check_settings, require_scans
from atlasite.data.intake.grid import Content
from atlasite.data.intake.lengths import with_even_lengths
from atlasite.data.intake.log import Log, examples
from atlasite.data.intake.regions import atlas_from_headers, find_atlas
from atlasite.data.intake.signals import gather
from atlasite.data.scans import Signals
from atlasite.errors import InputError
from atlasite.io import limits
from atlasite.io.readers import discovery, listing, selection
from atlasite.io.readers.custom_atlas import read_custom_atlas
from atlasite.io.readers.discovery import Collection, Request
from atlasite.io.readers.phenotype import Columns, read_phenotype, refuse_labels_by_session
from atlasite.io.readers.source import Source
from atlasite.io.roster import make_roster, name_sites_after_folders


def _request(folder: str | Path, options: Mapping[str, Any]) -> Request:
    """``options`` are arguments of ``load_cohort``."""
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
    """The atlases that ``load_cohort`` would find with these arguments; none if there is no cohort."""
    if not (request := _request(folder, options | {"layout": layout})).path.exists():
        return []
    sources = discovery.find_sources(request).sources
    return sorted({source.atlas for source in sources if not selection.is_per_person(source.atlas)})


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
) -> Cohort:
    """Read the scans in ``folder`` and join them to their phenotype table. See ``docs/inputs.md``.

    The layout, the table, its columns and the files' content are found automatically where that is unambiguous.
    Whatever is left out is in the cohort's ``excluded``, and whatever was assumed or repaired in its ``notes``.

    Parameters
    ----------
    phenotype : a CSV, TSV or xlsx table with a row per scan or person.
    atlases : the atlases to read; by default all.
    id_column, label_column, site_column, person_column : headings in that table.
    layout : pcp, ddnn, dgl, xcpd, giga, conn, dpabi or plain.
    content : time_by_region, region_by_time, correlation or fisher_z.
    pattern : read only scan files whose path below ``folder`` matches, such as ``"*task-rest*"``; ``|`` is "or".
    max_constant : exclude a scan in which more than this share of an atlas's regions have no signal.
    labelled : if False, scans need no label and no row, and every label is the empty string.
    classes : the classes to keep, merge or rename, as in ``Cohort.with_classes``. It needs ``labelled``.
    confounds : headings of further confounds, besides age, sex, motion and frames: numbers or categories.
    """
    check_settings(content, max_constant)
    columns = {"id_column": id_column, "label_column": label_column, "site_column": site_column}
    choices = {"phenotype": phenotype, "atlases": atlases, "layout": layout, "content": content, "pattern": pattern}
    request, log = (
        _request(folder, {**columns, "person_column": person_column, "confounds": confounds, **choices}),
        Log(),
    )
    collection = discovery.find_cohort(request)
    sources = selection.select(collection, atlases, content, log)
    scans = {scan: source for of_atlas in sources.values() for scan, source in of_atlas.items()}
    require_scans(list(scans), collection.folder, log)
    roster = _roster(collection, [scans[scan] for scan in sorted(scans)], request, labelled, log)
    ids = selection.complete_scans(list(roster), sources, log)
    require_scans(ids, collection.folder, log)

    signals: dict[str, Signals] = {}
    sites = [roster[scan].site for scan in ids]
    for name, of_atlas in sources.items():
        signals[name] = _signals([of_atlas[scan] for scan in ids], sites, collection, content, signals, log)
    items = {name: [of_atlas[scan].item for scan in ids] for name, of_atlas in sources.items()}
    cohort = assemble(collection.folder, {scan: roster[scan] for scan in ids}, signals, items, max_constant, log)
    return with_even_lengths(cohort.with_classes(classes) if labelled and classes is not None else cohort)


def _tables(collection: Collection, required: bool, log: Log) -> list[Path]:
    if collection.sources[0].layout == "dgl" and not required:
        return []  # Its ids are positions, which no table that merely lies there refers to.
    tables = collection.tables()
    if listing.are_parts(tables):
        if len(tables) > 1:
            names = [table.relative_to(collection.folder).as_posix() for table in tables]
            log.notes.append(f"{len(tables)} tables were read as one: {examples(names)}.")
        return tables
    found = f"several tables: {examples([table.name for table in tables], 12)}" if tables else "no phenotype table"
    if required or any(map(listing.is_phenotype_name, tables)):
        raise InputError(
            f"{collection.folder} has {found}. Name the CSV, TSV or xlsx file of ids and labels with `phenotype`."
        )
    if tables:
        log.notes.append(f"The folder has {found}. None was used; name one with `phenotype`.")
    return []


def _roster(
    collection: Collection, scans: list[Source], request: Request, labelled: bool, log: Log
) -> dict[str, Entry]:
    columns = request.columns
    own_labels = columns.label is None and any(scan.label for scan in scans)
    needs_labels = labelled and not own_labels
    required = needs_labels or request.phenotype is not None or bool(columns.named)
    if needs_labels and request.phenotype is None:
        refuse_labels_by_session(collection.files, columns.label)
    if paths := [request.phenotype] if request.phenotype else _tables(collection, required, log):
        attempt = Log()
        try:
            table = read_phenotype(paths, columns, labelled, attempt.notes)
            if needs_labels and table.labels is None:
                raise InputError(f"{table.path} has no column that looks like a class. Name it with `label_column`.")
            roster = make_roster(scans, table, labelled=labelled, own_labels=own_labels, log=attempt)
        except InputError as error:
            if required or listing.is_phenotype_name(paths[0]):
                raise
            log.notes.append(f"{paths[0].name} was not used as the phenotype table. {error}")
        else:
            log.extend(attempt)
            if len(paths) > 1 and table.sites is None:
                name_sites_after_folders(roster, scans, paths, collection.folder, log)
            return roster
    return make_roster(scans, None, labelled=labelled, own_labels=own_labels, log=log)


def _signals(
    sources: Sequence[Source],
    sites: Sequence[str],
    collection: Collection,
    content: Content | None,
    earlier: Mapping[str, Signals],
    log: Log,
) -> Signals:
    """``earlier`` are the atlases already read, which count towards the limit on memory."""
    first, items = sources[0], [source.item for source in sources]
    if first.is_partial:
        atlas = atlas_from_headers(first.atlas, items, content)
    elif path := collection.description(first):
        atlas = read_custom_atlas(first.atlas, path, log.notes)
    else:
        atlas = find_atlas(first.atlas, items, content, log, pcp=first.layout == "pcp")
    limits.check_regions(first.path, len(atlas))
    held = sum(array.nbytes for signals in earlier.values() for array in signals.arrays)
    return gather(atlas, items, sites, content, log, lambda where, size: limits.check_memory(where, held + size))
