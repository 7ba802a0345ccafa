"""Atlases: the name and position of the region in each column of a time series."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from atlasite.errors import InputError, suggest

TABLES = Path(__file__).parent / "tables"
NETWORKS = ("VIS", "SMN", "DAN", "VAN", "LN", "FPCN", "DMN")
NO_NETWORK = "none"
# A table named <atlas>_<variant>.csv is another mask of the same atlas.
BUILT_IN = frozenset(path.stem for path in TABLES.glob("*.csv") if "_" not in path.stem)

_ALIASES = {
    "aal": "aal116",
    "ho": "ho110",
    "ho111": "ho110",
    "harvard48": "ho48",
    "craddock200": "cc200",
}


@dataclass(frozen=True, eq=False)
class Atlas:
    """A parcellation. Every array has one entry per region, in the column order of the time series.

    Parameters
    ----------
    name
        Its canonical name, such as ``aal116``.
    labels
        Each region's code in a label volume or a file's header, as text.
    regions
        Each region's name.
    centroids
        (regions, 3), in MNI millimetres; NaN where unknown.
    networks
        One of ``NETWORKS``, or ``NO_NETWORK``.
    volumes
        In mm³; ones where unknown.
    """

    name: str
    labels: np.ndarray
    regions: np.ndarray
    centroids: np.ndarray
    networks: np.ndarray
    volumes: np.ndarray

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def located(self) -> bool:
        """Whether the centroids are known."""
        return bool(np.isfinite(self.centroids).all())

    @classmethod
    def from_table(cls, name: str, table: pd.DataFrame) -> Self:
        """Make an atlas from the columns ``label, name, x, y, z, network, volume``. Only ``name`` is required."""
        defaults = {"label": np.arange(1, len(table) + 1), "network": NO_NETWORK, "volume": 1.0}
        defaults |= dict.fromkeys("xyz", np.nan)
        table = table.assign(**{column: value for column, value in defaults.items() if column not in table})
        return cls(
            name,
            labels=table["label"].to_numpy().astype(str),
            regions=table["name"].to_numpy().astype(str),
            centroids=table[["x", "y", "z"]].to_numpy(float),
            networks=table["network"].to_numpy().astype(str),
            volumes=table["volume"].to_numpy(float),
        )

    def to_table(self) -> pd.DataFrame:
        """Return a row for each region, with the columns ``label, name, x, y, z, network, volume``."""
        position: dict[str, Any] = dict(zip("xyz", self.centroids.T, strict=True))
        return pd.DataFrame(
            {"label": self.labels, "name": self.regions, **position, "network": self.networks, "volume": self.volumes}
        )


def canonical_name(name: str) -> str:
    """Return the one spelling of an atlas's name: ``AAL116``, ``aal`` and ``AAL-116`` are all ``aal116``."""
    plain = re.sub(r"[\W_]", "", name.lower())
    return _ALIASES.get(plain, plain)


def builtin_names() -> list[str]:
    """Return the sorted names of the atlases whose tables ship with the package."""
    return sorted(BUILT_IN)


def is_builtin(atlas: Atlas) -> bool:
    """Return whether the atlas has the regions of a table that ships with the package, and not a user's."""
    return (TABLES / f"{atlas.name}.csv").exists() and np.array_equal(atlas.regions, builtin_atlas(atlas.name).regions)


@cache
def builtin_atlas(name: str, variant: str = "") -> Atlas:
    """Return an atlas whose table ships with the package.

    Parameters
    ----------
    name
        One of ``builtin_names()``, in any spelling.
    variant
        Another mask of the atlas, such as ``"pcp"`` for that of ABIDE's Preprocessed Connectomes Project. An atlas
        without that variant gives its usual table.
    """
    name = canonical_name(name)
    if name not in builtin_names():
        raise InputError(f"There is no built-in atlas {name!r}. {suggest(name, builtin_names())}")
    special = TABLES / f"{name}_{variant}.csv"
    return Atlas.from_table(name, pd.read_csv(special if special.exists() else TABLES / f"{name}.csv"))
