"""The Data-Driven Network Neuroscience collection: ``sub-<group><id>_<atlas>_features_timeseries.mat``."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path

from atlasite.data.atlases import canonical_name
from atlasite.data.intake.ids import subject_of
from atlasite.data.intake.raw import RawArray
from atlasite.io.layout import Layout, ScanFile
from atlasite.io.readers.arrays import read_array

NAME = re.compile(r"(sub-.+)_([^_]+)_(features_timeseries|correlation_matrix)\.mat", re.IGNORECASE)
GROUP = re.compile(
    r"sub-(control|patient|prodromal|swedd|smc|emci|lmci|mci|baseline|postseason|(?:ad|cn)(?=\d))[-_]?(.+)",
    re.IGNORECASE,
)
# Mātai's groups are visits of the same players. Elsewhere each group may number its people from 1.
VISITS = ("baseline", "postseason")
# An ADNI id names one person in whichever group a visit finds them.
ADNI_ID = re.compile(r"(\d{3})_?S_?(\d{4})", re.IGNORECASE)


class DDNN(Layout):
    """MATLAB files whose names give the class, the id and the atlas."""

    can_pool = False  # each study numbers its people separately

    def recognise(self, path: Path) -> ScanFile | None:
        if not (match := NAME.fullmatch(path.name)):
            return None
        name, atlas, kind = match.groups()
        root = path.parent.parent if path.parent.name.lower().startswith("sub-") else path.parent
        scan = ScanFile(self, path, root, name, subject_of(name), canonical_name(atlas), partial(read_array, path))
        if named := GROUP.fullmatch(name):
            group, rest = named[1].lower(), f"sub-{named[2]}"
            scan = replace(scan, label=group, aliases=(rest, f"I{named[2]}"))  # ADNI's image ids begin with I
            if adni := ADNI_ID.match(named[2]):
                person = f"{adni[1]}_S_{adni[2]}"
                scan = replace(scan, person=person, aliases=(rest, person))
            elif group in VISITS:
                scan = replace(scan, person=subject_of(rest))
        if kind.lower() == "correlation_matrix":
            return replace(scan, read=partial(_read_matrix, path), content="correlation")
        return replace(scan, content="time_by_region")


def _read_matrix(path: Path) -> RawArray:
    return replace(read_array(path), notes=("Lacking series, the stored Ledoit-Wolf matrices stand for Pearson in",))
