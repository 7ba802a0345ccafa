"""The AIDFusion network and its objective. With no component switched on, it is a plain Transformer per atlas."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations

import numpy as np
import torch
from torch import Tensor, nn

from atlasite.aidfusion import losses
from atlasite.aidfusion.layers import DiffPool, DisentangleTransformer, IdentityEmbedding, MessagePassing
from atlasite.training.layers import cache_sized, mlp, normalise_
from atlasite.training.loop import Measures, Network, classification_measures


@dataclass(frozen=True)
class Variant:
    """The points on which the authors' released code departs from their paper."""

    n_incompatible: int
    temperature: float
    head_divisors: tuple[int, ...]  # the head's hidden layers are the width divided by these
    trains_subject_loss: bool
    normalises_adjacency: bool
    repeats_softmax: bool  # in the entropy
    xavier_weights: bool  # and uniform incompatible nodes


PAPER = Variant(
    n_incompatible=4,
    temperature=0.75,
    head_divisors=(1,),
    trains_subject_loss=True,
    normalises_adjacency=True,
    repeats_softmax=False,
    xavier_weights=False,
)
RELEASED = Variant(
    n_incompatible=5,
    temperature=0.25,
    head_divisors=(2, 4),
    trains_subject_loss=False,
    normalises_adjacency=False,
    repeats_softmax=True,
    xavier_weights=True,
)


class FusionNetwork(Network):
    """Takes one batch of correlation matrices (scans, regions, regions) per atlas.

    ``adjacency`` switches on the message passing. ``penalties`` has the weight λ of each term to add to the
    cross-entropy, out of ``subject`` with ``entropy``, ``population`` and ``orthogonal``. ``pooling`` builds the
    DiffPool layers, which the first two need.
    """

    def __init__(
        self,
        regions: Sequence[int],
        n_classes: int,
        width: int,
        dropout: float,
        *,
        variant: Variant = PAPER,
        incompatible_nodes: bool = False,
        adjacency: np.ndarray | None = None,
        pooling: bool = False,
        penalties: Mapping[str, float] | None = None,
    ) -> None:
        super().__init__()
        self.variant = variant
        self.penalties = dict(penalties or {})
        n_incompatible = variant.n_incompatible if incompatible_nodes else 0
        self.embeddings = nn.ModuleList(IdentityEmbedding(size, width, dropout) for size in regions)
        self.transformers = nn.ModuleList(DisentangleTransformer(width, n_incompatible, dropout) for _ in regions)
        self.messages = None
        if adjacency is not None:
            links = torch.tensor(adjacency)
            self.messages = MessagePassing(normalise_(links) if variant.normalises_adjacency else links, width)
        clusters = max(1, sum(regions) // (2 * len(regions)))
        self.pools = nn.ModuleList(DiffPool(width, clusters, dropout) for _ in regions if pooling)
        self.pools.requires_grad_("subject" in self.penalties)
        if variant.xavier_weights:
            self.apply(_initialise_as_released)
        self.head = mlp(width, *(max(1, width // divisor) for divisor in variant.head_divisors), n_classes)

    def encode(self, inputs: Sequence[Tensor]) -> list[Tensor]:
        """Each atlas's node features H, after the message passing."""
        chunks = map(self._encode_chunk, zip(*map(cache_sized, inputs), strict=True))
        return [torch.cat(parts) for parts in zip(*chunks, strict=True)]

    def pool(self, inputs: Sequence[Tensor], atlases: Sequence[Tensor]) -> tuple[Sequence[Tensor], Sequence[Tensor]]:
        """Each atlas's Ĥ, and each atlas's log S."""
        outputs = [pool(*arguments) for pool, *arguments in zip(self.pools, inputs, atlases, strict=True)]
        return [pooled for pooled, _ in outputs], [log_assignments for _, log_assignments in outputs]

    def attention(self, inputs: Sequence[Tensor]) -> list[Tensor]:
        """Each atlas's attention (scans, regions, regions). What a row lacks of 1 went to the incompatible nodes."""
        layers = zip(self.embeddings, self._transformers(), inputs, strict=True)
        return [transformer.attend(embedding(one))[0][..., : one.shape[-1]] for embedding, transformer, one in layers]

    def forward(self, inputs: Sequence[Tensor]) -> Tensor:
        return self.head(read_out(self.encode(inputs)).sum(dim=0))

    def measure(self, inputs: Sequence[Tensor], labels: Tensor) -> Measures:
        atlases = self.encode(inputs)
        readouts = read_out(atlases)
        terms: Measures = {}
        if "subject" in self.penalties:
            terms |= self._pooling_terms(inputs, atlases)
        if "population" in self.penalties:
            terms["population"] = _over_pairs(losses.population_loss, readouts.unbind())
        if "orthogonal" in self.penalties:
            nodes = [transformer.incompatible for transformer in self._transformers()]
            terms["orthogonal"] = _over_pairs(losses.orthogonal_loss, nodes)
        measures = classification_measures(self.head(readouts.sum(dim=0)), labels)
        measures["loss"] = measures["loss"] + sum(self.penalties[name] * term for name, term in terms.items())
        return measures | terms

    def _encode_chunk(self, inputs: Sequence[Tensor]) -> list[Tensor]:
        layers = zip(self.embeddings, self.transformers, inputs, strict=True)
        atlases = [transformer(embedding(correlations)) for embedding, transformer, correlations in layers]
        return atlases if self.messages is None else self.messages(atlases)

    def _pooling_terms(self, inputs: Sequence[Tensor], atlases: Sequence[Tensor]) -> Measures:
        pooled, log_assignments = self.pool(inputs, atlases)
        subject = _over_pairs(partial(losses.subject_loss, temperature=self.variant.temperature), pooled)
        if self.variant.repeats_softmax:
            log_assignments = [one.exp().log_softmax(dim=-1) for one in log_assignments]
        return {
            "subject": subject if self.variant.trains_subject_loss else subject.detach(),
            "entropy": torch.stack([losses.entropy_loss(one) for one in log_assignments]).sum(),
        }

    def _transformers(self) -> list[DisentangleTransformer]:
        return [one for one in self.transformers if isinstance(one, DisentangleTransformer)]


def read_out(atlases: Sequence[Tensor]) -> Tensor:
    """m (atlases, scans, width): the mean over each atlas's regions."""
    return torch.stack([nodes.sum(dim=1) / nodes.shape[1] for nodes in atlases])


def _over_pairs(loss: Callable[[Tensor, Tensor], Tensor], atlases: Sequence[Tensor]) -> Tensor:
    return torch.stack([loss(*pair) for pair in combinations(atlases, 2)]).sum()


def _initialise_as_released(module: nn.Module) -> None:
    gain = nn.init.calculate_gain("relu")
    if isinstance(module, nn.Linear):
        nn.init.xavier_uniform_(module.weight, gain)
        if module.bias is not None:
            nn.init.zeros_(module.bias)
    elif isinstance(module, IdentityEmbedding):
        nn.init.xavier_uniform_(module.identity, gain)
    elif isinstance(module, DisentangleTransformer):
        nn.init.uniform_(module.incompatible)
