"""The BIDS file names that XCP-D and giga_connectome share."""

import re
from functools import partial
from pathlib import Path

from atlasite.data.atlases import canonical_name
from atlasite.data.intake.ids import SCAN_ENTITIES
from atlasite.io.layout import Layout, ScanFile
from atlasite.io.readers.arrays import read_array

NAME = re.compile(
    r"(sub-[^_]+(?:_[a-z]+-[^_]+)*)_(timeseries|relmat|conmat|outliers|dseg)\.(?:tsv|nii|nii\.gz|ptseries\.nii|pconn\.nii)"
)
# The entities in which one run's outputs can differ.
VARIANT_ENTITIES = ("space", "res", "den", "desc")


def parse(path: Path) -> dict[str, str]:
    """Return the entities in a file's name, and its ``suffix``; empty if it is not one of these tools' files."""
    if not (match := NAME.fullmatch(path.name)):
        return {}
    entities = dict(part.split("-", 1) for part in match[1].split("_"))
    return entities | {"suffix": match[2]}


def joined(entities: dict[str, str], names: tuple[str, ...]) -> str:
    """Return those of the named entities that are present, as a file's name spells them."""
    return "_".join(f"{name}-{entities[name]}" for name in names if name in entities)


def scan_id(entities: dict[str, str]) -> str:
    """Return the subject, with the entities that tell one person's scans apart."""
    return joined(entities, ("sub", *SCAN_ENTITIES))


def atlas_of(entities: dict[str, str]) -> str:
    """Return the canonical name of the atlas; empty if the entities name none."""
    name = canonical_name(entities.get("seg") or entities.get("atlas") or "")
    return re.sub(r"^schaefer2018(\d+)parcels7networks$", r"schaefer\1", name)


def scan_file(layout: Layout, path: Path, entities: dict[str, str]) -> ScanFile | None:
    """Return the series or Pearson matrix that the entities describe, or None for any other output."""
    atlas = atlas_of(entities)
    measure = entities.get("stat") or entities.get("meas") or entities.get("measure") or "mean"
    if not atlas or entities["suffix"] in ("outliers", "dseg") or measure.lower() not in ("mean", "pearsoncorrelation"):
        return None
    person = f"sub-{entities['sub']}"
    root = next((folder.parent for folder in path.parents[:3] if folder.name == person), path.parent)
    return ScanFile(
        layout,
        path,
        root,
        scan_id(entities),
        person,
        atlas,
        partial(read_array, path),
        "time_by_region" if entities["suffix"] == "timeseries" else "correlation",
        variant=joined(entities, VARIANT_ENTITIES),
    )
