"""giga_connectome: ``…_seg-<atlas>_meas-PearsonCorrelation_desc-<denoising>_relmat.tsv`` and ``…_timeseries.tsv``."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from atlasite.data.intake.log import Log
from atlasite.data.intake.raw import RawArray, is_count
from atlasite.io.layout import Folder, Layout, ScanFile, ScansByAtlas
from atlasite.io.paths import bids
from atlasite.io.readers.custom_atlas import describe_labels, read_custom_atlas


class Giga(Layout):
    """Series and Pearson matrices, from which the parcels outside each person's mask have been dropped."""

    table_height = 2

    def recognise(self, path: Path) -> ScanFile | None:
        entities = bids.parse(path)
        return bids.scan_file(self, path, entities) if is_giga(entities) else None

    def review(self, chosen: ScansByAtlas, folder: Folder, log: Log) -> ScansByAtlas:
        """Give each scan's columns their parcels' codes, or mark the scan as unusable if those are unknown."""
        return {atlas: _aligned(scans, folder, log) for atlas, scans in chosen.items()}


def is_giga(entities: dict[str, str]) -> bool:
    """Return whether a BIDS name's entities are giga_connectome's, and not XCP-D's."""
    return "meas" in entities or ("desc" in entities and not {"stat", "measure"} & entities.keys())


def _coded(scan: ScanFile, codes: Sequence[int]) -> RawArray:
    """Return the scan's numbers, with its columns headed by these region codes."""
    return replace(scan.read(), columns=[f"Mean_{code}" for code in codes], rows=None)


def _own_atlases(files: Sequence[Path], atlas: str) -> dict[str, Path]:
    """Return each person's copy of the atlas, which giga_connectome resamples and masks."""
    named = ((bids.parse(file), file) for file in files if "_dseg.nii" in file.name)
    return {f"sub-{entities['sub']}": file for entities, file in named if entities and bids.atlas_of(entities) == atlas}


def _stated_size(scan: ScanFile, folder: Folder) -> int:
    """Return the size of the scan's atlas, from its description or a name such as schaefer400; 0 if unknown."""
    if path := folder.description(scan):
        return len(read_custom_atlas(scan.atlas, path, []))
    size = re.search(r"(?<!\d)(?:2018)?([1-9]\d{0,2}|10\d\d)(?:parcels.*|dimensions)?$", scan.atlas)
    return int(size[1]) if size else 0


def _aligned(scans: dict[str, ScanFile], folder: Folder, log: Log) -> dict[str, ScanFile]:
    """Identify a scan's parcels from its person's copy of the atlas, since giga_connectome renumbers them."""
    first = next(iter(scans.values()))
    arrays = ((name, scan.read()) for name, scan in scans.items())
    counts = {name: raw.values.shape[1] for name, raw in arrays if raw.columns is None or is_count(raw.columns)}
    atlas, size = first.atlas, max([_stated_size(first, folder), *counts.values()])
    volumes, short = _own_atlases(folder.files, atlas), {name: count for name, count in counts.items() if count < size}
    codes = {
        name: describe_labels(volumes[who])["label"].tolist()
        for name in counts
        if (who := scans[name].person) in volumes
    }
    codes = {name: some for name, some in codes.items() if len(some) == counts[name]}
    if not codes and len(short) == len(scans) and len(set(short.values())) == 1:
        log.notes.append(
            f"Warning: every scan has {max(short.values())} of the {size} regions of {atlas}. giga_connectome drops "
            "the parcels outside each person's mask, so a column may be different parcels in different people. "
            "Copy its sub-*_dseg.nii.gz volumes into the folder to align them."
        )
        return {name: replace(scan, lacks_regions=True) for name, scan in scans.items()}
    kept = {}
    for name, scan in scans.items():
        if name in short and name not in codes:
            reason = f"has {short[name]} of the {size} regions of {atlas}, and no _dseg volume tells which were dropped"
            kept[name] = replace(scan, fault=reason)
        elif codes and name in counts:
            kept[name] = replace(scan, read=partial(_coded, scan, codes.get(name, range(1, size + 1))))
        else:
            kept[name] = scan
    return kept
