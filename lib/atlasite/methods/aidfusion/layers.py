"""AIDFusion's layers, in the order in which a scan meets them. Node features H are (scans, regions, width).

Where the paper and the authors' code differ, the paper's form comes first. In the code's form, two linear maps
often follow each other. Their weights are then multiplied first, which changes neither the function nor its
gradients, and saves a pass over the batch.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from atlasite.methods.common.training.layers import Dropout, mlp, normalise_, propagate, scan_graphs

STRONGEST_SHARE = 0.2  # of a scan's correlations, which make the paper's graph for DiffPool
# The regional readout's weights start near zero, so that the network does not begin as a random function of the
# edges. Adam moves every weight by about the same step, so this factor lets them grow ten times as fast as the rest.
READOUT_SPREAD, READOUT_FACTOR = 0.01, 10


class PlainEmbedding(nn.Module):
    """The input layer of a plain Transformer, which does not tell the regions apart."""

    def __init__(self, regions: int, width: int, dropout: float) -> None:
        super().__init__()
        self.project = nn.Linear(regions, width)
        self.dropout = Dropout(dropout)

    def forward(self, correlations: Tensor) -> Tensor:
        # H = X W + b                          (scans, regions, regions) → (scans, regions, width)
        return self.dropout(self.project(correlations))


class PaperIdentityEmbedding(nn.Module):
    """Adds a learned identity W_ID to each region's row of correlations.

    The paper's sum needs as many regions as the width. For any other atlas, a linear map takes X to that width.
    """

    def __init__(self, regions: int, width: int, dropout: float) -> None:
        super().__init__()
        self.identity = nn.Parameter(nn.init.xavier_uniform_(torch.empty(regions, regions)))
        self.shortcut = nn.Identity() if regions == width else nn.Linear(regions, width, bias=False)
        self.mlp = mlp(regions, width, width)
        self.dropout = Dropout(dropout)

    def forward(self, correlations: Tensor) -> Tensor:
        # H = X + MLP(X + W_ID)                (scans, regions, regions) → (scans, regions, width)
        return self.dropout(self.shortcut(correlations) + self.mlp(correlations + self.identity))


class IdentityEmbedding(nn.Module):
    """The identity embedding of the authors' code: a linear map, then the identities, mixed in by one linear layer."""

    def __init__(self, regions: int, width: int, dropout: float) -> None:
        super().__init__()
        self.project = nn.Linear(regions, width)
        self.identity = nn.Parameter(nn.init.xavier_uniform_(torch.empty(regions, width)))
        self.mix = nn.Linear(width, width)
        self.dropout = Dropout(dropout)

    def forward(self, correlations: Tensor) -> Tensor:
        # H = project(X) + mix(project(X) + W_ID)      (scans, regions, regions) → (scans, regions, width)
        weight = self.project.weight + self.mix.weight @ self.project.weight
        offsets = self.project.bias + self.mix(self.project.bias + self.identity)
        return self.dropout(linear(correlations, weight).add_(offsets))


class DisentangleTransformer(nn.Module):
    """One-head self-attention over the regions and the incompatible nodes (W_INC), then a feed-forward block.

    The incompatible nodes are dropped afterwards, so queries are computed only for the regions.
    """

    def __init__(self, width: int, n_incompatible: int, dropout: float) -> None:
        super().__init__()
        self.incompatible = nn.Parameter(nn.init.orthogonal_(torch.empty(n_incompatible, width)))
        self.query, self.key, self.value = (nn.Linear(width, width, bias=False) for _ in range(3))
        self.attention_norm = nn.LayerNorm(width)
        self.feed_forward = mlp(width, width, width, dropout=dropout)
        self.output_norm = nn.LayerNorm(width)
        self.dropout = Dropout(dropout)

    def nodes(self, regions: Tensor) -> Tensor:
        # H′ = [H; W_INC]                      (scans, regions + r, width)
        return torch.cat([regions, self.incompatible.expand(len(regions), -1, -1)], dim=1)

    def attention(self, regions: Tensor, nodes: Tensor) -> Tensor:
        # softmax(Q Kᵀ / √(n + r))             (scans, regions, regions + r)
        return (self.query(regions) @ self.key(nodes).mT / nodes.shape[1] ** 0.5).softmax(dim=-1)

    def attended(self, weights: Tensor, nodes: Tensor) -> Tensor:
        # softmax(…) V                         (scans, regions, width)
        return weights @ self.value(nodes)

    def forward(self, regions: Tensor) -> Tensor:
        nodes = self.nodes(regions)
        weights = self.dropout(self.attention(regions, nodes))
        # H ← norm(H + softmax(…) V)
        regions = self.attention_norm(regions + self.dropout(self.attended(weights, nodes)))
        # H ← norm(H + FFN(H))
        return self.output_norm(regions + self.dropout(self.feed_forward(regions)))


class ProjectedTransformer(DisentangleTransformer):
    """The Transformer of the authors' code, which scales by √d, has biases, and projects the result.

    The keys have no bias here, since the softmax would cancel it.
    """

    def __init__(self, width: int, n_incompatible: int, dropout: float) -> None:
        super().__init__(width, n_incompatible, dropout)
        self.query, self.value, self.output = (nn.Linear(width, width) for _ in range(3))

    def attention(self, regions: Tensor, nodes: Tensor) -> Tensor:
        # softmax(query(H) key(H′)ᵀ / √d)      (scans, regions, regions + r)
        key = self.key.weight.T * regions.shape[-1] ** -0.5
        queries = linear(regions, key @ self.query.weight, key @ self.query.bias)
        return torch.bmm(queries, nodes.mT).softmax(dim=-1)

    def attended(self, weights: Tensor, nodes: Tensor) -> Tensor:
        # output(softmax(…) value(H′))         (scans, regions, width)
        values = linear(nodes, self.output.weight @ self.value.weight, self.output.weight @ self.value.bias)
        return torch.baddbmm(self.output.bias, weights, values)


class MessagePassing(nn.Module):
    """A graph convolution over all atlases' regions. Â has no links within an atlas, so those blocks are skipped."""

    adjacency: Tensor

    def __init__(self, adjacency: Tensor, width: int, *, residual: bool) -> None:
        super().__init__()
        self.register_buffer("adjacency", adjacency)
        self.residual = residual
        self.transform = nn.Linear(width, width, bias=residual)

    def forward(self, atlases: Sequence[Tensor]) -> list[Tensor]:
        sizes = [nodes.shape[1] for nodes in atlases]
        updated = []
        for a, rows in enumerate(self.adjacency.split(sizes)):
            blocks = rows.split(sizes, dim=1)
            first, *rest = (propagate(blocks[b], nodes) for b, nodes in enumerate(atlases) if b != a)
            # The paper: H ← ReLU(Â H W). The authors' code: H ← H + ReLU(Â H W + b)
            messages = self.transform(sum(rest, start=first)).relu()
            updated.append(atlases[a] + messages if self.residual else messages)
        return updated


class RegionalReadout(nn.Module):
    """Our readout: a sum over regions, with a learned weight for each region and feature.

    Unlike a mean, it keeps track of which region a feature came from.
    """

    def __init__(self, regions: int, width: int) -> None:
        super().__init__()
        self.weights = nn.Parameter(READOUT_SPREAD * torch.randn(regions, width))

    def forward(self, nodes: Tensor) -> Tensor:
        # m = 10 Σᵢ gᵢ ⊙ hᵢ / √n               (scans, regions, width) → (scans, width)
        return (self.weights * nodes).sum(dim=1) * (READOUT_FACTOR / nodes.shape[1] ** 0.5)


class MeanReadout(nn.Module):
    """The paper's readout. It equals the regional one with every weight at 1 / (10 √n)."""

    def forward(self, nodes: Tensor) -> Tensor:
        # m = Σᵢ hᵢ / n                        (scans, regions, width) → (scans, width)
        return nodes.sum(dim=1) / nodes.shape[1]


def strongest_graphs(correlations: Tensor) -> Tensor:
    """Return each scan's normalised graph of its highest 20% of correlations, which include the self-loops."""
    values = correlations.flatten(1)
    lowest = values.topk(max(1, round(STRONGEST_SHARE * values.shape[1])), sorted=False).values.amin(dim=1)
    return normalise_((correlations >= lowest[:, None, None]).to(correlations.dtype))


class DiffPool(nn.Module):
    """Two graph convolutions over each scan's own graph: features Z and assignments S of the regions to clusters."""

    def __init__(self, width: int, clusters: int, dropout: float) -> None:
        super().__init__()
        self.features, self.assignments = (nn.Sequential(*self._layers(width, size)) for size in (width, clusters))
        self.dropout = Dropout(dropout)

    def _layers(self, width: int, size: int) -> list[nn.Module]:
        return [nn.Linear(width, size, bias=False), nn.ReLU(inplace=True)]

    def gather(self, correlations: Tensor, nodes: Tensor) -> Tensor:
        # Â H, which the two convolutions share        (scans, regions, width)
        return torch.bmm(strongest_graphs(correlations), nodes)

    def _convolve(self, layers: nn.Module, gathered: Tensor, nodes: Tensor) -> Tensor:
        # ReLU(Â H W)
        return self.dropout(layers(gathered))

    def assign(self, gathered: Tensor, nodes: Tensor) -> Tensor:
        # log S = log softmax(GCN_pool(A, H))          (scans, regions, clusters)
        return self._convolve(self.assignments, gathered, nodes).log_softmax(dim=-1)

    def forward(self, correlations: Tensor, nodes: Tensor) -> tuple[Tensor, Tensor]:
        """Return the pooled features Ĥ (scans, clusters, width) and log S (scans, regions, clusters)."""
        gathered = self.gather(correlations, nodes)
        log_assignments = self.assign(gathered, nodes)
        # Ĥ = Sᵀ GCN_emb(A, H)                         (scans, clusters, width)
        return torch.bmm(log_assignments.exp().mT, self._convolve(self.features, gathered, nodes)), log_assignments


class NormalisedDiffPool(DiffPool):
    """The DiffPool of the authors' code, with a fixed threshold, batch norm, and a residual where the widths agree.

    Batch norm always uses the batch's statistics, so that the outputs have the same scale even if it was never trained.
    """

    def _layers(self, width: int, size: int) -> list[nn.Module]:
        convolution, activation = super()._layers(width, size)
        return [convolution, nn.BatchNorm1d(size, track_running_stats=False), activation]

    def gather(self, correlations: Tensor, nodes: Tensor) -> Tensor:
        return torch.bmm(scan_graphs(correlations), nodes)

    def _convolve(self, layers: nn.Module, gathered: Tensor, nodes: Tensor) -> Tensor:
        # H + ReLU(BatchNorm(Â H W))
        convolved = layers(gathered.flatten(end_dim=1)).unflatten(0, nodes.shape[:2])
        return self.dropout(convolved + nodes if convolved.shape == nodes.shape else convolved)
