"""The AIDFusion network and its objective. With no component switched on, it is a plain Transformer per atlas."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import combinations
from math import comb, log
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn

from atlasite.methods.aidfusion import layers, losses
from atlasite.methods.aidfusion.variants import PAPER, Variant
from atlasite.methods.common.training.layers import cache_sized, mlp, normalise_
from atlasite.methods.common.training.loop import Measures, Network, classification_measures

TEMPERATURE = 0.75  # τ
# The released code guards L_SC's logarithm with 1e-8, and its ratio is always far smaller than that.
RELEASED_SUBJECT_LOSS = -log(1e-8)


class FusionNetwork(Network):
    """AIDFusion's network. Its input is a batch of correlation matrices (scans, regions, regions) for each atlas.

    Parameters
    ----------
    regions : sequence of int
        The size of each atlas.
    n_classes : int
        The number of logits.
    width : int
        The size of every hidden layer (d).
    dropout : float
        The share of units dropped in training.
    variant : Variant, default PAPER
        Chooses the form of each layer and loss.
    identity_embedding, incompatible_nodes : bool, default False
        Whether to use those components.
    adjacency : ndarray, optional
        The graph between atlases, A. Giving it switches on the message passing.
    pooling : bool, default False
        Whether to build the DiffPool layers, which the penalties ``subject`` and ``entropy`` need.
    penalties : mapping of str to float, optional
        The weight λ of each term to add to the cross-entropy: ``subject`` and ``entropy``, which go together,
        ``population`` and ``orthogonal``.
    """

    def __init__(
        self,
        regions: Sequence[int],
        n_classes: int,
        width: int,
        dropout: float,
        *,
        variant: Variant = PAPER,
        identity_embedding: bool = False,
        incompatible_nodes: bool = False,
        adjacency: np.ndarray | None = None,
        pooling: bool = False,
        penalties: Mapping[str, float] | None = None,
    ) -> None:
        super().__init__()
        self.variant = variant
        self.penalties = dict(penalties or {})
        n_incompatible = variant.n_incompatible if incompatible_nodes else 0
        printed = variant.as_printed
        with_identity = layers.PaperIdentityEmbedding if printed else layers.IdentityEmbedding
        embedding = with_identity if identity_embedding else layers.PlainEmbedding
        transformer = layers.DisentangleTransformer if printed else layers.ProjectedTransformer
        pool = layers.DiffPool if printed else layers.NormalisedDiffPool

        self.embeddings = nn.ModuleList(embedding(size, width, dropout) for size in regions)
        self.transformers = nn.ModuleList(transformer(width, n_incompatible, dropout) for _ in regions)
        self.messages = None
        if adjacency is not None:
            links = torch.tensor(adjacency)
            links = normalise_(links) if variant.normalise_adjacency else links
            self.messages = layers.MessagePassing(links, width, residual=not printed)
        self.readouts = nn.ModuleList(
            layers.RegionalReadout(size, width) if variant.readout == "regional" else layers.MeanReadout()
            for size in regions
        )
        self.pools = nn.ModuleList(pool(width, n_clusters(regions), dropout) for _ in regions if pooling)
        self.pools.requires_grad_("subject" in self.penalties)
        if variant.xavier_weights:
            for part in (self.embeddings, self.transformers, self.pools):
                part.apply(_initialise_as_released)
        if variant.idle_weights:
            self.idle = idle_weights(regions, width)
        hidden = (max(1, width // 2), max(1, width // 4)) if variant.deep_head else (width,)
        self.head = mlp(width, *hidden, n_classes)

    def encode(self, inputs: Sequence[Tensor]) -> list[Tensor]:
        """Return each atlas's node features H (scans, regions, width), after the message passing."""
        chunks = map(self._encode_chunk, zip(*map(cache_sized, inputs), strict=True))
        return [torch.cat(parts) for parts in zip(*chunks, strict=True)]

    def pool(self, inputs: Sequence[Tensor], atlases: Sequence[Tensor]) -> tuple[Sequence[Tensor], Sequence[Tensor]]:
        """Return each atlas's pooled features Ĥ, and each atlas's log S, from its correlations and node features."""
        outputs = [pool(*arguments) for pool, *arguments in zip(self.pools, inputs, atlases, strict=True)]
        return [pooled for pooled, _ in outputs], [log_assignments for _, log_assignments in outputs]

    def attention(self, inputs: Sequence[Tensor]) -> list[Tensor]:
        """Return each atlas's attention (scans, regions, regions).

        A row sums to less than 1 by the share that went to the incompatible nodes.
        """
        maps = []
        for embedding, transformer, correlations in zip(self.embeddings, self._transformers(), inputs, strict=True):
            regions = embedding(correlations)
            maps.append(transformer.attention(regions, transformer.nodes(regions))[..., : regions.shape[1]])
        return maps

    def read_out(self, atlases: Sequence[Tensor]) -> Tensor:
        """Return the readouts m (atlases, scans, width), from each atlas's node features."""
        return torch.stack([readout(nodes) for readout, nodes in zip(self.readouts, atlases, strict=True)])

    def forward(self, inputs: Sequence[Tensor]) -> Tensor:
        return self.head(self.read_out(self.encode(inputs)).sum(dim=0))

    def measure(self, inputs: Sequence[Tensor], labels: Tensor) -> Measures:
        """Return a batch's total ``loss``, its ``cross_entropy`` and ``accuracy``, and each penalty without its λ."""
        atlases = self.encode(inputs)
        readouts = self.read_out(atlases)
        terms: Measures = {}
        if "subject" in self.penalties:
            some = slice(self.variant.pooled_scans)
            terms |= self._pooling_terms([one[some] for one in inputs], [nodes[some] for nodes in atlases])
        if "population" in self.penalties:
            loss = partial(losses.population_loss, as_printed=self.variant.as_printed)
            terms["population"] = _over_pairs(loss, readouts.unbind())
        if "orthogonal" in self.penalties:
            nodes = [transformer.incompatible for transformer in self._transformers()]
            terms["orthogonal"] = _over_pairs(losses.orthogonal_loss, nodes)
        measures = classification_measures(self.head(readouts.sum(dim=0)), labels, self.class_weights)
        measures["loss"] = measures["loss"] + sum(self.penalties[name] * term for name, term in terms.items())
        return measures | terms

    def _encode_chunk(self, inputs: Sequence[Tensor]) -> list[Tensor]:
        steps = zip(self.embeddings, self.transformers, inputs, strict=True)
        atlases = [transformer(embedding(correlations)) for embedding, transformer, correlations in steps]
        return atlases if self.messages is None else self.messages(atlases)

    def _pooling_terms(self, inputs: Sequence[Tensor], atlases: Sequence[Tensor]) -> Measures:
        if self.variant.trains_subject_loss:
            pooled, log_assignments = self.pool(inputs, atlases)
            subject = _over_pairs(partial(losses.subject_loss, temperature=TEMPERATURE), pooled)
        else:
            steps = zip(cast(Sequence[layers.DiffPool], self.pools), inputs, atlases, strict=True)
            log_assignments = [pool.assign(pool.gather(one, nodes), nodes) for pool, one, nodes in steps]
            subject = atlases[0].new_full((), RELEASED_SUBJECT_LOSS * comb(len(atlases), 2))
        if self.variant.repeats_softmax:
            log_assignments = [one.exp().log_softmax(dim=-1) for one in log_assignments]
        return {"subject": subject, "entropy": torch.stack(list(map(losses.entropy_loss, log_assignments))).sum()}

    def _transformers(self) -> Sequence[layers.DisentangleTransformer]:
        return cast(Sequence[layers.DisentangleTransformer], self.transformers)


def _over_pairs(loss: Callable[[Tensor, Tensor], Tensor], atlases: Sequence[Tensor]) -> Tensor:
    return torch.stack([loss(*pair) for pair in combinations(atlases, 2)]).sum()


def n_clusters(regions: Sequence[int]) -> int:
    """Return DiffPool's number of clusters, n′: half the atlases' mean number of regions."""
    return max(1, sum(regions) // (2 * len(regions)))


def idle_weights(regions: Sequence[int], width: int) -> nn.ParameterDict:
    """Return the weights of the authors' network that cannot change its output, but count in its published size."""
    n_atlases, clusters = len(regions), n_clusters(regions)
    shapes = {
        "key_biases": (n_atlases, width),  # the softmax cancels them
        "pooling_biases": (n_atlases, width + clusters),  # batch norm cancels them
        "edge_embeddings": (n_atlases, 2, width),  # nothing reads their result
        "message_norm": (2, width),  # it is switched off
    }
    return nn.ParameterDict({name: nn.Parameter(torch.zeros(shape)) for name, shape in shapes.items()})


def _initialise_as_released(module: nn.Module) -> None:
    gain = nn.init.calculate_gain("relu")
    if isinstance(module, nn.Linear):
        nn.init.xavier_uniform_(module.weight, gain)
        if module.bias is not None:
            nn.init.zeros_(module.bias)
    elif isinstance(module, layers.IdentityEmbedding):
        nn.init.xavier_uniform_(module.identity, gain)
    elif isinstance(module, layers.DisentangleTransformer):
        nn.init.uniform_(module.incompatible)
