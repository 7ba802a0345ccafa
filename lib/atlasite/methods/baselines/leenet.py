"""LeeNet: Chebyshev graph convolutions over the connections that tell the classes apart, and a vote of branches."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import log

import numpy as np
import torch
from pydantic import PositiveInt
from scipy.stats import ttest_ind_from_stats
from torch import Tensor, nn

from atlasite.data.connectivity import fisher_z, pearson
from atlasite.data.scans import Scans
from atlasite.errors import InputError
from atlasite.methods.common.training.classifier import MultiAtlasClassifier
from atlasite.methods.common.training.layers import Dropout, mlp, normalise_, propagate
from atlasite.methods.common.training.loop import Network

SIGNIFICANCE = 0.05


def discriminative_edges(matrices: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return which edges differ between the classes, by Welch's t-test at p ≤ 0.05.

    With more than two classes, each is tested against the rest, with Bonferroni's correction. A class of one scan has
    no variance to test with, and so adds no edge.

    Parameters
    ----------
    matrices : ndarray of shape (scans, regions, regions)
        The training scans' connectivity.
    labels : ndarray of shape (scans,)
        Their classes.

    Returns
    -------
    ndarray of bool, of shape (regions, regions)
        The graph of those edges.
    """

    def moments(group: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
        return group.mean(axis=0), group.std(axis=0, ddof=1), len(group)

    classes = np.unique(labels)
    contrasts = [labels == label for label in (classes if len(classes) > 2 else classes[:1])]
    edges = np.zeros(matrices.shape[1:], bool)
    for members in contrasts:
        if min(members.sum(), (~members).sum()) > 1:
            test = ttest_ind_from_stats(*moments(matrices[members]), *moments(matrices[~members]), equal_var=False)
            edges |= test.pvalue <= SIGNIFICANCE / len(contrasts)
    return edges


def joint_connectivity(scans: Scans, atlases: Sequence[str]) -> np.ndarray:
    """Return Fisher-z matrices (scans, regions, regions) over the regions of all the atlases together."""
    regions = sum(len(scans.atlas(name)) for name in atlases)
    matrices = np.empty((len(scans), regions, regions), np.float32)
    for row, series in enumerate(zip(*map(scans.series, atlases), strict=True)):
        if len({len(one) for one in series}) > 1:
            raise InputError(
                f"LeeNet correlates regions across atlases, but the series of scan {scans.ids[row]} differ in length. "
                "Extract them all from the same volumes, or leave that scan out."
            )
        matrices[row] = fisher_z(pearson(np.hstack(series)))
    return matrices


class Chebyshev(nn.Module):
    """A Chebyshev graph convolution of order K = 2, which computes H W₀ + L̃ H W₁ + b.

    The Laplacian's largest eigenvalue is taken to be 2, which makes the scaled Laplacian L̃ = −D^-½ A D^-½.
    """

    def __init__(self, n_in: int, n_out: int) -> None:
        super().__init__()
        self.own = nn.Linear(n_in, n_out)
        self.neighbours = nn.Linear(n_in, n_out, bias=False)

    def forward(self, graph: Tensor, nodes: Tensor) -> Tensor:
        return self.own(nodes) - propagate(graph, self.neighbours(nodes))


class Branch(nn.Module):
    """Two Chebyshev layers over one fixed graph, then a two-layer head on all regions' features."""

    graph: Tensor

    def __init__(self, edges: np.ndarray, n_classes: int, width: int, dropout: float) -> None:
        super().__init__()
        self.register_buffer("graph", normalise_(torch.tensor(edges, dtype=torch.float32)))
        self.layers = nn.ModuleList([Chebyshev(len(edges), width), Chebyshev(width, width)])
        self.dropout = Dropout(dropout)
        self.head = mlp(len(edges) * width, 4 * width, n_classes, dropout=dropout)

    def forward(self, nodes: Tensor) -> Tensor:
        for layer in self.layers:
            nodes = self.dropout(nn.functional.mish(layer(self.graph, nodes)))
        return self.head(nodes.flatten(1))


class VotingNetwork(Network):
    """A ``Branch`` for each graph. Its logits are the logarithm of the branches' mean softmax."""

    def __init__(self, graphs: Sequence[np.ndarray], n_classes: int, width: int, dropout: float) -> None:
        super().__init__()
        self.branches = nn.ModuleList(Branch(edges, n_classes, width, dropout) for edges in graphs)

    def forward(self, inputs: Sequence[Tensor]) -> Tensor:
        votes = [branch(one).log_softmax(dim=1) for branch, one in zip(self.branches, inputs, strict=True)]
        return torch.stack(votes).logsumexp(dim=0) - log(len(votes))


@dataclass(kw_only=True, eq=False, repr=False)
class LeeNet(MultiAtlasClassifier):
    """Graph convolutions over the edges that differ between the classes, with a branch for each atlas.

    If there are several atlases and all have time series, one more branch takes all their regions together. It takes
    the settings of ``MultiAtlasClassifier``.

    Parameters
    ----------
    width : int, default 16
        The number of channels of each convolution.
    """

    width: PositiveInt = 16

    def _learn_inputs(self, scans: Scans, labels: np.ndarray, training: np.ndarray) -> list[np.ndarray]:
        self.joint_ = len(self.atlases_) > 1 and all(scans.under(name).is_series for name in self.atlases_)
        inputs = self._inputs(scans)
        self.graphs_ = [discriminative_edges(matrices[training], labels[training]) for matrices in inputs]
        return inputs

    def _inputs(self, scans: Scans) -> list[np.ndarray]:
        inputs = [scans.connectivity(name, "fisher_z", np.float32) for name in self.atlases_]
        return [*inputs, joint_connectivity(scans, self.atlases_)] if self.joint_ else inputs

    def _build_network(self) -> VotingNetwork:
        return VotingNetwork(self.graphs_, len(self.classes_), int(self.width), self.dropout)
