"""The atlas that a path names, as in ``timeseries_aal.csv``, ``atlas-CC200`` or ``Schaefer2018_100Parcels/``."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from atlasite.data.atlases import BUILT_IN, builtin_atlas, canonical_name
from atlasite.data.intake.alignment import Aligner
from atlasite.data.intake.raw import Content, is_coded
from atlasite.data.intake.series import region_axis
from atlasite.errors import InputError
from atlasite.io.layout import ScanFile

# Names that do not say which edition is meant, and so how many regions there are.
SHORT_NAMES = {"aal116": "aal", "ho110": "ho"}
# An axis within this share of an atlas's size is another edition of it, rather than time.
NEAR = 0.05

_FAMILIES = (
    "aal|aicha|basc|brainnetome|craddock|desikan|destrieux|difumo|dosenbach|glasser|gordon|harvardoxford|msdl|power"
    "|schaefer|shen"
)
_FAMILY = re.compile(rf"({_FAMILIES})\d{{0,4}}|(bna|cc|ho|ica|mist|smith|yeo)[1-9]\d{{0,3}}|ez|tt")
_SCHAEFER = re.compile(
    r"schaefer(?:2018)?(?:(1?7)networks?)?([1-9]00|1000)(?:parcels?)?(?:(1?7)(?:networks?|n)|x(1?7))?"
)
_ENTITY = re.compile(r"(?<![^\W_])(?:atlas|seg|parc|parcellation)-([^\W_]+)", re.IGNORECASE)
_MAX_WORDS = 4


def usual_name(text: str) -> str:
    """Return the ``canonical_name``, with Schaefer's long names as ``schaefer100`` or ``schaefer17net100``."""
    name = canonical_name(text)
    if match := _SCHAEFER.fullmatch(name):
        return f"schaefer{'17net' if '17' in (match[1], match[3], match[4]) else ''}{match[2]}"
    return name


def is_per_person(atlas: str) -> bool:
    """Return whether the atlas is a clustering of each person's own scan, whose regions differ between people."""
    return atlas in ("kmeans100", "ward100")


def is_atlas(name: str, known: Collection[str] = ()) -> bool:
    """Return whether a canonical name is a built-in or well-known atlas's, or one of ``known``."""
    return name in BUILT_IN or name in known or bool(_FAMILY.fullmatch(name))


def atlases_in(text: str, known: Collection[str] = ()) -> Iterator[tuple[str, range]]:
    """Yield each atlas that the name of a file or folder contains as whole words, with its position there."""
    yield from ((usual_name(match[1]), range(*match.span())) for match in _ENTITY.finditer(text))
    words = list(re.finditer(r"[^\W_]+", text))
    for length in range(_MAX_WORDS, 0, -1):
        for first, last in zip(words, words[length - 1 :], strict=False):
            name = usual_name(spelled := text[first.start() : last.end()])
            # In aal_12, the number is more likely a person's than the atlas's.
            is_whole = length == 1 or name.isalpha() or name in BUILT_IN or name in known
            if (is_whole and is_atlas(name, known)) or _SCHAEFER.fullmatch(canonical_name(spelled)):
                yield name, range(first.start(), last.end())


def _fits(name: str, scans: Sequence[ScanFile]) -> bool:
    """Return whether one of the first few files has the built-in atlas's size or labels."""
    atlas, arrays = builtin_atlas(name), (scan.read().without_nuisance() for scan in scans[:3])
    return any(
        len(atlas) in raw.values.shape or is_coded(raw.columns) or Aligner(atlas).knows(raw.columns or raw.rows)
        for raw in arrays
    )


def _edition(name: str, scans: Sequence[ScanFile], content: Content | None) -> str:
    first = scans[0]
    if name not in BUILT_IN:
        named = next(atlases_in(first.path.parent.name), ("",))[0]
        return (
            named
            if named in BUILT_IN and canonical_name(first.path.parent.name) == name and _fits(named, scans)
            else name
        )
    if (
        name not in SHORT_NAMES
        or name in re.sub(r"[\W_]", "", "".join(first.path.parts[-3:]).lower())
        or _fits(name, scans)
    ):
        return name
    raw, size = first.read().without_nuisance(), len(builtin_atlas(name))
    near = [length for length in raw.values.shape if abs(length - size) <= NEAR * size]
    if len(near) != 1 or content:
        near = [raw.values.shape[region_axis("", [scan.item for scan in scans], raw, content)]]
    return canonical_name(f"{SHORT_NAMES[name]}{near[0]}")


def with_editions(scans: Sequence[ScanFile], fixed: Collection[str], content: Content | None) -> list[ScanFile]:
    """Return the scans with each vague atlas name made exact: ``ho`` may be ho112, and ``rois_aal/`` aal116.

    Parameters
    ----------
    scans
        The size of their arrays decides.
    fixed
        The names that must stay as they are.
    content
        What the user says that the files hold.
    """
    by_atlas = defaultdict(list)
    for scan in scans:
        by_atlas[scan.atlas].append(scan)
    names = {name: name for name in by_atlas}
    for name in by_atlas.keys() - set(fixed):
        with suppress(InputError):  # Reading the atlas will report it.
            names[name] = _edition(name, by_atlas[name], content)
    taken = list(names.values())
    return [replace(one, atlas=new) if taken.count(new := names[one.atlas]) == 1 else one for one in scans]
