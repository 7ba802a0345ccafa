"""GCN and MGRL: graph convolutions over each scan's thresholded graph, on one atlas and on several."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from pydantic import PositiveFloat
from torch import Tensor, nn

from atlasite.methods.common.training.classifier import MultiAtlasClassifier, NeuralClassifier, SingleAtlasClassifier
from atlasite.methods.common.training.layers import Dropout, mlp, scan_graphs
from atlasite.methods.common.training.loop import Network


class GraphEncoder(nn.Module):
    """Applies two graph convolutions, ReLU(Â H W + b), to the correlations, and averages over the regions."""

    def __init__(self, regions: int, width: int, dropout: float) -> None:
        super().__init__()
        self.first = nn.Linear(regions, width)
        self.second = nn.Linear(width, width)
        self.dropout = Dropout(dropout)

    def forward(self, correlations: Tensor) -> Tensor:
        graphs = scan_graphs(correlations)
        nodes = self.dropout(self.first(torch.bmm(graphs, correlations)).relu())
        return self.second(torch.bmm(graphs, nodes)).relu().mean(dim=1)


class GraphNetwork(Network):
    """A ``GraphEncoder`` for each atlas, and a two-layer head on the sum of their outputs."""

    def __init__(self, regions: Sequence[int], n_classes: int, width: int, dropout: float) -> None:
        super().__init__()
        self.encoders = nn.ModuleList(GraphEncoder(size, width, dropout) for size in regions)
        self.head = mlp(width, width, n_classes, dropout=dropout)

    def forward(self, inputs: Sequence[Tensor]) -> Tensor:
        readouts = [encoder(one) for encoder, one in zip(self.encoders, inputs, strict=True)]
        return self.head(torch.stack(readouts).sum(dim=0))


@dataclass(kw_only=True, eq=False, repr=False)
class _GraphClassifier(NeuralClassifier):
    init_lr: PositiveFloat = 7e-4
    min_lr: PositiveFloat = 4e-4

    def _build_network(self) -> GraphNetwork:
        return GraphNetwork(self.regions_, len(self.classes_), int(self.width), self.dropout)


@dataclass(eq=False, repr=False)
class GCN(_GraphClassifier, SingleAtlasClassifier):
    """Two graph convolutions on one atlas, the mean over regions, and a two-layer head.

    It takes the settings of ``SingleAtlasClassifier``, with rates of 7e-4 and 4e-4 by default.
    """


@dataclass(eq=False, repr=False)
class MGRL(_GraphClassifier, MultiAtlasClassifier):
    """A GCN for each atlas, whose readouts are summed before the head.

    It takes the settings of ``MultiAtlasClassifier``, with rates of 7e-4 and 4e-4 by default.
    """
