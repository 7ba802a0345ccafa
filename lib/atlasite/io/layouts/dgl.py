"""The AIDFusion authors' cohorts: ``<study>_<atlas>.bin``, with a DGL graph for each scan."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from atlasite.data.atlases import canonical_name
from atlasite.data.intake.log import Log
from atlasite.data.intake.raw import RawArray, as_matrix
from atlasite.errors import InputError
from atlasite.io import limits
from atlasite.io.layout import UNNAMED, Folder, Layout, ScanFile, ScansByAtlas
from atlasite.io.readers.dgl_bin import read_graphs

NO_IDS = "DGL files name no people or sites, so each counts as a person of its own, named by position, among"


class DGL(Layout):
    """One file for each atlas. Scans are known only by their position in it."""

    can_pool = has_ids = False

    def recognise(self, path: Path) -> ScanFile | None:
        if path.suffix != ".bin":
            return None
        study, _, atlas = path.stem.rpartition("_") if "_" in path.stem else (path.stem, "", UNNAMED)
        name = canonical_name(atlas) or UNNAMED
        stack = ScanFile(
            self, path, path.parent, study, study, name, lambda: RawArray(np.empty((0, 0))), "region_by_time"
        )
        return replace(stack, variant=study, unstack=partial(_unstack, stack))

    def review(self, chosen: ScansByAtlas, folder: Folder, log: Log) -> ScansByAtlas:
        """Check that every atlas has the same labels in the same order: nothing else shows that the rows pair up."""
        first, *others = chosen.values()
        for other in others:
            if {name: one.label for name, one in other.items()} != {name: one.label for name, one in first.items()}:
                raise InputError(
                    f"{next(iter(first.values())).path} and {next(iter(other.values())).path} differ in their study, "
                    "number of graphs or labels, so their rows cannot be paired. Choose with `atlases` or `pattern`."
                )
        return chosen


def _series(path: Path, features: np.ndarray) -> RawArray:
    limits.check_shape(path, features.shape)
    return RawArray(as_matrix(path, features), notes=(NO_IDS,))


def _unstack(stack: ScanFile) -> list[ScanFile]:
    path = stack.path
    graphs, labels = read_graphs(path)
    if not graphs or any("N_features" not in graph.ndata for graph in graphs):
        raise InputError(f"{path} has graphs without ndata['N_features']. Store the series there, as regions × time.")
    classes = [f"{label:g}" for label in labels["glabel"].flatten().tolist()] if "glabel" in labels else []
    if len(classes) != len(graphs):
        raise InputError(f"{path} has {len(classes)} labels for {len(graphs)} graphs. Store one each under 'glabel'.")
    return [
        replace(
            stack,
            id=(name := f"{stack.id}_{row:05d}"),
            person=name,
            label=label,
            read=partial(_series, path, graph.ndata["N_features"].numpy()),
        )
        for row, (graph, label) in enumerate(zip(graphs, classes, strict=True))
    ]
