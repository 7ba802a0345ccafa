"""BrainNetCNN: filters shaped for connectivity matrices, from edges to edges, to nodes, and to the whole graph."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from pydantic import PositiveInt
from torch import Tensor, nn
from torch.nn.functional import leaky_relu

from atlasite.methods.common.training.classifier import SingleAtlasClassifier
from atlasite.methods.common.training.layers import Dropout, cache_sized, mlp
from atlasite.methods.common.training.loop import Network

LEAK = 1 / 3


class BrainNetwork(Network):
    """BrainNetCNN's network. Each filter spans whole rows or columns, so each convolution is a matrix product."""

    def __init__(self, regions: int, n_classes: int, width: int, dropout: float) -> None:
        super().__init__()
        edge_filters, node_filters = max(1, width // 4), max(1, width // 2)
        self.along_row = nn.Linear(regions, edge_filters)
        self.along_column = nn.Linear(regions, edge_filters, bias=False)
        self.edge_to_node = nn.Linear(regions * edge_filters, node_filters)
        self.node_to_graph = nn.Linear(regions * node_filters, width)
        self.dropout = Dropout(dropout)
        self.head = mlp(width, width, n_classes, dropout=dropout)

    def filter_edges(self, matrices: Tensor) -> Tensor:
        """Return node features (scans, regions, filters), after the edge-to-edge and the edge-to-node layer."""
        crosses = self.along_row(matrices)[:, :, None] + self.along_column(matrices.mT)[:, None]
        edges = leaky_relu(crosses, LEAK, inplace=True)  # (scans, row, column, filter)
        return leaky_relu(self.edge_to_node(edges.flatten(2)), LEAK)

    def forward(self, inputs: Sequence[Tensor]) -> Tensor:
        nodes = torch.cat([self.filter_edges(chunk) for chunk in cache_sized(inputs[0])])
        graph = leaky_relu(self.node_to_graph(self.dropout(nodes).flatten(1)), LEAK)
        return self.head(self.dropout(graph))


@dataclass(kw_only=True, eq=False, repr=False)
class BrainNetCNN(SingleAtlasClassifier):
    """A convolutional network on one atlas's Pearson matrices. It takes the settings of ``SingleAtlasClassifier``.

    Parameters
    ----------
    width : int, default 64
        The number of node-to-graph filters. There are half as many edge-to-node filters, and a quarter as many edge-to-
        edge ones.
    """

    width: PositiveInt = 64

    def _build_network(self) -> BrainNetwork:
        return BrainNetwork(self.regions_[0], len(self.classes_), int(self.width), self.dropout)
