"""``Cohort``: scans together with their labels and confounds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from atlasite.data import graphs
from atlasite.data.classes import Classes, class_names
from atlasite.data.intake.arrays import check_arrays
from atlasite.data.intake.lengths import cut_to_even_lengths
from atlasite.data.intake.log import Cause, Exclusion, Log, Precaution, exclusion_table
from atlasite.data.intake.raw import Content
from atlasite.data.scans import Scans

# The worst of ABIDE's 871 quality-checked scans has 12 constant regions of 116.
MAX_CONSTANT = 0.2


@dataclass(frozen=True, eq=False, repr=False)
class Cohort:
    """A study's scans, with their labels and confounds.

    Make one with ``load_cohort``, ``Cohort.from_arrays`` or ``synthetic_cohort``. ``cohort[rows]`` gives a subset.

    Attributes
    ----------
    scans : Scans
        What a method is given. It holds no label or confound.
    labels : ndarray of str
        Each scan's class; empty strings in a cohort that was loaded without labels.
    confounds : DataFrame
        A row for each scan, with whichever are known of age (years), sex (M or F), motion (mean framewise displacement,
        mm), the columns that the user named, and frames.
    excluded : DataFrame
        The ``id`` of each scan that was left out, the ``reason`` in words, and its kind as ``cause``.
    notes : tuple of str
        A sentence for each thing that loading repaired, assumed or noticed.
    synthetic : bool
        Whether the scans were generated.
    precautions : tuple of str
        ``families`` if relatives count as one person, ``alike`` if very alike scans do, and ``cut`` or ``uncut`` if
        lengths differed between the classes.
    """

    scans: Scans
    labels: np.ndarray
    confounds: pd.DataFrame
    excluded: pd.DataFrame = field(default_factory=exclusion_table)
    notes: tuple[str, ...] = ()
    synthetic: bool = False
    precautions: tuple[Precaution, ...] = ()

    @staticmethod
    def from_arrays(
        signals: Mapping[str, Any],
        labels: Sequence[Any] | np.ndarray,
        ids: Sequence[Any] | np.ndarray | None = None,
        sites: Sequence[Any] | np.ndarray | None = None,
        persons: Sequence[Any] | np.ndarray | None = None,
        confounds: pd.DataFrame | Mapping[str, Any] | None = None,
        *,
        content: Content | None = None,
        max_constant: float = MAX_CONSTANT,
        even_lengths: bool | None = None,
    ) -> "Cohort":
        """Make a cohort from series or matrices in memory, with the checks that files get.

        Parameters
        ----------
        signals
            For each atlas's name, an array or DataFrame per scan: (time, regions), or (regions, regions).
        labels, ids, sites, persons
            One entry per scan, read as text. The scans keep their order.
        confounds
            Columns of numbers or categories, such as ``age``, ``sex`` and ``motion``, with a row per scan.
        content, max_constant, even_lengths
            As in ``load_cohort``. ``docs/inputs.md`` lists the checks.

        Examples
        --------
        >>> series = np.random.default_rng(0).normal(size=(4, 50, 116))
        >>> Cohort.from_arrays({"aal116": series}, ["control", "patient"] * 2)
        <Cohort: 4 scans (2 control, 2 patient), 1 site, atlases aal116; 0 excluded>
        """
        columns = {"labels": labels, "ids": ids, "sites": sites, "persons": persons}
        parts = check_arrays(signals, columns, confounds, content, max_constant)
        return Cohort(**parts._asdict()).with_even_lengths(even_lengths)

    @property
    def ids(self) -> np.ndarray:
        """Each scan's id."""
        return self.scans.ids

    @property
    def sites(self) -> np.ndarray:
        """Each scan's site."""
        return self.scans.sites

    @property
    def persons(self) -> np.ndarray:
        """Each scan's person. Relatives, and scans with very alike data, share one, so no split separates them."""
        return self.scans.persons

    def __len__(self) -> int:
        return len(self.scans)

    def __getitem__(self, key: Any) -> Self:
        rows = np.atleast_1d(np.arange(len(self))[key])
        confounds = self.confounds.iloc[rows].reset_index(drop=True)
        return replace(self, scans=self.scans[rows], labels=self.labels[rows], confounds=confounds)

    def with_classes(self, classes: Classes) -> Self:
        """Return the scans of some classes, which may be merged or renamed. The others go to ``excluded``.

        Parameters
        ----------
        classes
            ``["HFA", "Control"]`` selects. ``{"CN": "CN", "MCI": ["EMCI", "LMCI"]}`` and ``"CN,MCI=EMCI+LMCI"`` also
            merge.
        """
        names = class_names(classes, self.labels.tolist())
        others = {
            row: f"is of class {label}, which was not chosen"
            for row, label in enumerate(self.labels.tolist())
            if label not in names
        }
        notes = [f"The label {old} counts as {new}." for old, new in names.items() if old != new]
        kept = self._without(others, notes, "other_class")
        return replace(kept, labels=np.array([names[label] for label in kept.labels], str))

    def with_even_lengths(self, choice: bool | None = None) -> Self:
        """Return the cohort with a site's scans cut to one length, wherever lengths differ between its classes.

        Parameters
        ----------
        choice
            True cuts whatever that costs, and False cuts nothing. None raises an ``InputError`` if much would be lost.
        """
        if choice is False:
            return self
        log = Log()
        return replace(self, scans=cut_to_even_lengths(self.scans, self.labels, bool(choice), log))._after(log)

    def _without(self, reasons: Mapping[int, str], notes: Sequence[str], cause: Cause = "not_selected") -> Self:
        """Move the scans at these positions to ``excluded``, and add the notes."""
        excluded = [Exclusion(str(self.ids[row]), reason, cause) for row, reason in reasons.items()]
        return self._after(Log(list(notes), excluded))

    def _after(self, log: Log) -> Self:
        """Return the cohort without the scans that the log excludes, and with its notes and precautions."""
        dropped = exclusion_table(log.excluded)
        return replace(
            self[~np.isin(self.ids, dropped["id"].tolist())],
            excluded=pd.concat([self.excluded, dropped], ignore_index=True),
            notes=(*self.notes, *log.notes),
            precautions=(*self.precautions, *log.precautions),
        )

    def to_dgl(self, atlas: str, threshold: float = 0.3) -> tuple[list[Any], dict[str, Any]]:
        """Return a graph for each scan, and the labels, as ``dgl.save_graphs`` takes them.

        Parameters
        ----------
        atlas
            The atlas whose regions are the nodes.
        threshold
            Two regions are joined, in both directions, if their Pearson correlation exceeds it. There are no
            self-loops.

        Returns
        -------
        graphs : list of dgl.DGLGraph
            ``ndata["feat"]`` is the whole correlation matrix, and ``edata["weight"]`` each edge's correlation.
            ``ndata["N_features"]`` has the series (regions, time), if there are any, as in AIDFusion's own files.
        labels : dict
            ``labels["glabel"]`` indexes the sorted classes, and is −1 for a scan with no label.
        """
        return graphs.to_dgl(self.scans.under(atlas), self.labels, threshold)

    def __repr__(self) -> str:
        return f"<{self.summary}>"

    @property
    def summary(self) -> str:
        """One line with the numbers of scans, classes, sites and exclusions, and the atlases."""
        names, counts = np.unique(self.labels, return_counts=True)
        classes = ", ".join(f"{count} {name or 'unlabelled'}" for name, count in zip(names, counts, strict=True))
        sites = f"{count} sites" if (count := len(set(self.sites))) > 1 else f"{count} site"
        return (
            f"{'Synthetic cohort' if self.synthetic else 'Cohort'}: {len(self)} scans ({classes}), "
            f"{sites}, atlases {', '.join(self.scans.atlases)}; {len(self.excluded)} excluded"
        )
