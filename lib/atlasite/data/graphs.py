"""A cohort as DGL graphs, for other graph-learning code."""

from typing import Any

import numpy as np

from atlasite.data.scans import Signals
from atlasite.errors import InputError

DGL_ADVICE = (
    "Run `pip install dgl==1.1.3` in an environment of Python 3.11 on Linux or macOS. "
    "That release has no wheel for later Pythons or Windows (use WSL), and newer ones fail beside current torch."
)


def to_dgl(signals: Signals, labels: np.ndarray, threshold: float) -> tuple[list[Any], dict[str, Any]]:
    """Return one atlas's scans as graphs, and their labels. ``Cohort.to_dgl`` describes both."""
    if not -1 <= threshold <= 1:
        raise InputError(f"The threshold is {threshold}. Give a correlation between -1 and 1.")
    try:
        import dgl
        import torch
    except (ImportError, OSError) as error:
        raise InputError(f"Graphs need DGL, which did not load ({error}). {DGL_ADVICE}") from error

    regions = len(signals.atlas)
    graphs = []
    for row in range(len(labels)):
        matrix = signals.pearson(row)
        edges = np.nonzero((matrix > threshold) & ~np.eye(regions, dtype=bool))
        graph = dgl.graph(tuple(map(torch.tensor, edges)), num_nodes=regions)
        graph.ndata["feat"] = torch.tensor(matrix, dtype=torch.float32)
        graph.edata["weight"] = torch.tensor(matrix[edges], dtype=torch.float32)
        if signals.is_series:
            graph.ndata["N_features"] = torch.tensor(signals.arrays[row].T.copy())
        graphs.append(graph)
    labelled = labels != ""
    classes = np.where(labelled, np.searchsorted(np.unique(labels[labelled]), labels), -1)
    return graphs, {"glabel": torch.tensor(classes)}
