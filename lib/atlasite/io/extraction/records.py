"""The output folder, and the hidden record beside each series that says how it was made.

A record is written before its series, so every series that exists is complete and has one. No series is replaced.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from atlasite.errors import InputError
from atlasite.files import keep_out_of_git, write_text
from atlasite.io.extraction.denoising import Recipe
from atlasite.io.outputs import OutputFolder

if TYPE_CHECKING:  # they import nibabel, which loading a cohort and training must not need
    from atlasite.io.extraction.images import Image
    from atlasite.io.extraction.parcellations import Parcellation

FORMAT = 3  # 2 did not record the thresholds of scrubbing
_SAMPLE_BYTES = 2**20


def fingerprint(image: Image) -> str:
    """Return a hash of the size and both ends of an image's files. It survives a copy, and is quick to compute."""
    hashed = hashlib.sha256()
    for path in filter(None, (image.bold, image.confounds, image.mask)):
        try:
            size = path.stat().st_size
            with path.open("rb") as file:
                hashed.update(str(size).encode() + file.read(_SAMPLE_BYTES))
                file.seek(max(size - _SAMPLE_BYTES, 0))
                hashed.update(file.read())
        except OSError as error:
            raise InputError(f"Cannot read {path} ({error.strerror}). Download or copy it again.") from error
    return hashed.hexdigest()


def _record_path(series: Path) -> Path:
    return series.with_name(f".{series.stem}.json")


def _record(series: Path) -> dict[str, Any]:
    try:
        record = json.loads(_record_path(series).read_bytes())
    except (FileNotFoundError, ValueError):
        return {}
    if not isinstance(record, dict) or type(record.get("format")) is not int:
        return {}
    if record["format"] > FORMAT:
        raise InputError(
            f"{_record_path(series)} has format {record['format']}, from a newer atlasite. Upgrade atlasite."
        )
    return record


def recipe_of(series: Path) -> Recipe | None:
    """Return how ``atlasite extract`` denoised this file of series, or None if no record lies beside it."""
    if not isinstance(confounds := (record := _record(series)).get("confounds"), list):
        return None
    return Recipe(tuple(map(str, confounds)), bool(record.get("drop_non_steady")))  # format 1 dropped no frame


@dataclass(frozen=True)
class SeriesFolder:
    """The folder that ``atlasite extract`` fills.

    Parameters
    ----------
    root
        Its path.
    recipe, settings
        The denoising, and further JSON values. Both must be the same for every series in the folder.
    """

    root: Path
    recipe: Recipe
    settings: dict[str, Any]

    def path(self, parcellation: Parcellation, scan: str) -> Path:
        """Return the path of a scan's series."""
        return self.root / parcellation.atlas.name / f"{scan}.tsv"

    def prepare(self, parcellations: Sequence[Parcellation]) -> None:
        """Refuse a folder whose series were made with other settings, then write each atlas's table."""
        digests = {one.atlas.name: one.digest for one in parcellations}
        in_use = set()
        for series in sorted(self.root.glob("*/[!.]*.tsv")):
            atlas, record = series.parent.name, _record(series)
            if series.stem == "atlas" or not (record or atlas in digests):
                continue
            if not record:
                raise InputError(f"There is no record of how {series} was made. Delete it, or choose another --output.")
            if (recipe := recipe_of(series)) != self.recipe:
                raise InputError(
                    f"{series} was made with other settings (confounds: {recipe}, now {self.recipe}). "
                    "Repeat those settings, or choose another --output."
                )
            expected = self.settings | ({"volume": digests[atlas]} if atlas in digests else {})
            for key, value in expected.items():
                if key not in record and value is not None:
                    raise InputError(
                        f"An earlier release made {series} without recording its {key}, which may not have been "
                        f"{value}. Choose another --output, so that every scan is denoised alike."
                    )
                if record.get(key) != value:
                    raise InputError(
                        f"{series} was made with other settings ({key}: {record.get(key)}, now {value}). "
                        "Repeat those settings, or choose another --output."
                    )
            in_use.add(atlas)
        lacking = [one for one in parcellations if one.atlas.name not in in_use or not self.path(one, "atlas").exists()]
        tables = {f"{one.atlas.name}/atlas.tsv": _tsv(one.atlas.to_table()) for one in lacking}
        OutputFolder(self.root, "extract").write(tables)
        for name in digests:
            keep_out_of_git(self.root / name)

    def has(self, parcellation: Parcellation, image: Image, source: str) -> bool:
        """Return whether the series exists. It is an error if it was made from files with another fingerprint."""
        series = self.path(parcellation, image.id)
        if series.exists() and _record(series).get("source") != source:
            raise InputError(
                f"{series} was made from other files than {image.bold}. "
                f"Delete {series.name} under every atlas to extract it again, or rename one of the two scans."
            )
        return series.exists()

    def write(self, parcellation: Parcellation, image: Image, source: str, table: pd.DataFrame) -> None:
        """Write a series and its record. ``source`` is the image's fingerprint."""
        series = self.path(parcellation, image.id)
        record = {"format": FORMAT, **asdict(self.recipe), **self.settings}
        write_text(_record_path(series), json.dumps(record | {"volume": parcellation.digest, "source": source}))
        write_text(series, _tsv(table))


def _tsv(table: pd.DataFrame) -> str:
    return table.to_csv(sep="\t", index=False, na_rep="n/a", float_format="%.9g", lineterminator="\n")
