"""ABIDE's Preprocessed Connectomes Project: ``<FILE_ID>_rois_<atlas>.1D``."""

import re
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from atlasite.data.atlases import canonical_name
from atlasite.data.intake.log import Log
from atlasite.io.layout import Folder, Layout, ScanFile, ScansByAtlas
from atlasite.io.readers.arrays import read_array

NAME = re.compile(r"(.+)_rois_([a-z0-9]+)\.1D", re.IGNORECASE)
ORIGIN = "The PCP's series are of"
_PIPELINE, _STRATEGY = "ccs|cpac|dparsf|niak", "(?:no)?filt_(?:no)?global"


class PCP(Layout):
    """Region series from one of the project's pipelines, with the phenotype table up to four folders above."""

    table_name, table_height = "Phenotypic_V1_0b*.csv", 4
    atlas_variant = "pcp"

    def recognise(self, path: Path) -> ScanFile | None:
        if not (match := NAME.fullmatch(path.name)):
            return None
        scan, atlas = match.groups()
        root = path.parent.parent if path.parent.name.startswith("rois_") else path.parent
        return ScanFile(
            self, path, root, scan, scan, canonical_name(atlas), partial(read_array, path), "time_by_region"
        )

    def review(self, chosen: ScansByAtlas, folder: Folder, log: Log) -> ScansByAtlas:
        """Note which pipeline made the series."""
        log.notes.append(_origin(scan for scans in chosen.values() for scan in scans.values()))
        return chosen


def _origin(scans: Iterable[ScanFile]) -> str:
    """Return a note on the pipeline and strategy, as the folders' names give them, even behind a link."""
    found = set()
    for folder in {scan.path.parent for scan in scans}:
        parts = [part.lower() for part in (*folder.parts, *folder.resolve().parts)]
        names = [
            next((part for part in reversed(parts) if re.fullmatch(kind, part)), "unnamed")
            for kind in (_PIPELINE, _STRATEGY)
        ]
        found.add("/".join(names).replace("unnamed/unnamed", "a pipeline that no folder names"))
    return f"{ORIGIN} {' and '.join(sorted(found))}."
