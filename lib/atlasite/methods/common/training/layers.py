"""Building blocks of several networks. Graphs are dense, and node features are (scans, nodes, features)."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

EDGE_THRESHOLD = 0.3
MASK_POOL = 2**16
CPU_CHUNK = 16


class Dropout(nn.Module):
    """Dropout that draws one random number per row, not per element, because torch's CPU generator is slow.

    A row's mask is a window, at a random offset, on a shuffled pool of zeros and 1 / (1 − rate). So masks recur, but
    each unit is dropped at the stated rate. On a GPU, and for very wide rows, it is torch's own dropout.

    Parameters
    ----------
    rate : float
        The share of units dropped in training.
    """

    pool: Tensor

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate
        kept = torch.randperm(MASK_POOL) >= int(rate * MASK_POOL)
        self.register_buffer("pool", kept / kept.float().mean(), persistent=False)

    def forward(self, values: Tensor) -> Tensor:
        if not (self.training and self.rate):
            return values
        width = values.shape[-1]
        if not values.is_cpu or width > MASK_POOL // 8:
            return nn.functional.dropout(values, self.rate)
        windows = self.pool.unfold(0, width, 1)
        offsets = torch.randint(len(windows), (values.numel() // width,))
        return values * windows.index_select(0, offsets).view_as(values)


def mlp(*sizes: int, dropout: float = 0) -> nn.Sequential:
    """Return a stack of linear layers, with ReLU and dropout between them.

    Parameters
    ----------
    *sizes : int
        The size of the input, of each hidden layer and of the output.
    dropout : float, default 0
        The share of hidden units dropped in training.
    """
    layers: list[nn.Module] = []
    for n_in, n_out in pairwise(sizes):
        layers += [nn.Linear(n_in, n_out), nn.ReLU(), Dropout(dropout)]
    return nn.Sequential(*layers[:-2])


def cache_sized(batch: Tensor) -> Sequence[Tensor]:
    """Return a batch in parts that fit a CPU's cache, or whole on a GPU. Only for layers that treat each scan alone."""
    return batch.split(CPU_CHUNK) if batch.is_cpu else [batch]


def normalise_(adjacency: Tensor) -> Tensor:
    """Divide each link by the square roots of its row's and its column's degree, in place, and return the matrix.

    ``adjacency`` is (..., nodes, nodes). A degree of zero counts as 1.
    """
    rows, columns = (adjacency.sum(axis, keepdim=True).clamp_(min=1).rsqrt_() for axis in (-1, -2))
    return adjacency.mul_(rows).mul_(columns)


def scan_graphs(correlations: Tensor) -> Tensor:
    """Return each scan's normalised graph (scans, regions, regions), with self-loops and a link wherever |r| ≥ 0.3."""
    return normalise_(correlations.abs().ge_(EDGE_THRESHOLD))


def propagate(graph: Tensor, nodes: Tensor) -> Tensor:
    """Return ``graph @ nodes`` for a graph that all scans share, without the transposed copies that ``@`` makes.

    Parameters
    ----------
    graph : Tensor of shape (receivers, senders)
        The weights of the links.
    nodes : Tensor of shape (scans, senders, features)
        The senders' features.
    """
    return torch.bmm(graph.expand(len(nodes), -1, -1), nodes)
