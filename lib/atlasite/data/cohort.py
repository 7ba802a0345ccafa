"""``Cohort``: scans together with what a method must not see."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from atlasite.data.scans import Scans


@dataclass(frozen=True, eq=False, repr=False)
class Cohort:
    """A study's scans, sorted by id.

    Scans with identical data count as one person, so that no split by ``persons`` separates them.
    """

    scans: Scans
    labels: np.ndarray  # str; empty strings in a cohort that was loaded without labels
    confounds: pd.DataFrame  # a row per scan; those that are known of age (years), sex (M, F) and motion (mean FD, mm)
    excluded: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=["id", "reason"]))
    notes: tuple[str, ...] = ()  # whatever loading repaired, assumed or noticed, a sentence each
    synthetic: bool = False

    @property
    def ids(self) -> np.ndarray:
        return self.scans.ids

    @property
    def sites(self) -> np.ndarray:
        return self.scans.sites

    @property
    def persons(self) -> np.ndarray:
        return self.scans.persons

    def __len__(self) -> int:
        return len(self.scans)

    def __getitem__(self, key: Any) -> Self:
        rows = np.atleast_1d(np.arange(len(self))[key])
        confounds = self.confounds.iloc[rows].reset_index(drop=True)
        return replace(self, scans=self.scans[rows], labels=self.labels[rows], confounds=confounds)

    def to_dgl(self, atlas: str, threshold: float = 0.3) -> tuple[list[Any], dict[str, Any]]:
        """A graph per scan and the labels, as ``dgl.save_graphs`` takes them. See ``docs/api.md``."""
        from atlasite.data.graphs import to_dgl

        return to_dgl(self, atlas, threshold)

    def __repr__(self) -> str:
        return f"<{self.summary}>"

    @property
    def summary(self) -> str:
        names, counts = np.unique(self.labels, return_counts=True)
        classes = ", ".join(f"{count} {name or 'unlabelled'}" for name, count in zip(names, counts, strict=True))
        sites = len(set(self.sites))
        return (
            f"{'Synthetic cohort' if self.synthetic else 'Cohort'}: {len(self)} scans ({classes}), "
            f"{sites} site{'s' * (sites > 1)}, atlases {', '.join(self.scans.atlases)}; {len(self.excluded)} excluded"
        )
