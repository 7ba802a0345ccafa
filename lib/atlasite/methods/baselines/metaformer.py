"""METAFormer: a Transformer encoder on each atlas's standardised edges, pretrained by imputing masked ones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import comb, gcd

import numpy as np
import torch
from pydantic import NonNegativeInt, PositiveInt
from sklearn.preprocessing import StandardScaler
from torch import Tensor, nn

from atlasite.data.scans import Scans
from atlasite.methods.common.edges import EdgeMeasure, Edges
from atlasite.methods.common.training.classifier import DropoutRate, MultiAtlasClassifier
from atlasite.methods.common.training.loop import Measures, Network, Schedule, TrainingData, train

LAYERS = 2
HEADS = 4
MASKED_SHARE = 0.1


class EdgeEncoder(nn.Module):
    """A Transformer encoder of one atlas's edges. A scan is a sequence of one token, so it attends to no other."""

    def __init__(self, edges: int, width: int, dropout: float) -> None:
        super().__init__()
        self.embed = nn.Linear(edges, width)
        self.layers = nn.Sequential(
            *(
                nn.TransformerEncoderLayer(
                    width, gcd(width, HEADS), max(1, width // 2), dropout, "gelu", batch_first=True
                )
                for _ in range(LAYERS)
            )
        )

    def forward(self, edges: Tensor) -> Tensor:
        return self.layers(self.embed(edges)[:, None])[:, 0]


class EnsembleNetwork(Network):
    """An ``EdgeEncoder`` and a linear head for each atlas. Their logits are averaged."""

    def __init__(self, edges: Sequence[int], n_classes: int, width: int, dropout: float) -> None:
        super().__init__()
        self.encoders = nn.ModuleList(EdgeEncoder(size, width, dropout) for size in edges)
        self.heads = nn.ModuleList(nn.Linear(width, n_classes) for _ in edges)

    def forward(self, inputs: Sequence[Tensor]) -> Tensor:
        branches = zip(self.encoders, self.heads, inputs, strict=True)
        return torch.stack([head(encoder(edges)) for encoder, head, edges in branches]).mean(dim=0)


class Imputer(Network):
    """The pretraining task: restore edges that were set to zero. It trains ``encoders`` and ignores the labels."""

    def __init__(self, encoders: nn.Module, edges: Sequence[int], width: int) -> None:
        super().__init__()
        self.encoders = encoders
        self.decoders = nn.ModuleList(nn.Linear(width, size) for size in edges)

    def measure(self, inputs: Sequence[Tensor], labels: Tensor) -> Measures:
        errors = []
        for encoder, decoder, edges in zip(self.encoders.children(), self.decoders, inputs, strict=True):
            masked = torch.rand_like(edges).lt_(MASKED_SHARE)
            restored = decoder(encoder(edges * (1 - masked)))
            errors.append(((restored - edges).square() * masked).sum() / masked.sum().clamp(min=1))
        return {"loss": torch.stack(errors).mean()}


@dataclass(kw_only=True, eq=False, repr=False)
class METAFormer(MultiAtlasClassifier):
    """A Transformer encoder on each atlas's edges, pretrained to restore masked ones.

    It takes the settings of ``MultiAtlasClassifier``, and adds or changes these.

    Parameters
    ----------
    measure : {"pearson", "fisher_z", "partial", "tangent"}, default "pearson"
        As in ``Edges``.
    width : int, default 256
        The size of a scan's embedding.
    dropout : float, default 0.1
        The share of units dropped in training.
    pretrain_epochs : int, default 50
        The most epochs of pretraining, which ``max_epochs`` also limits. 0 skips it.
    """

    measure: EdgeMeasure = "pearson"
    width: PositiveInt = 256
    dropout: DropoutRate = 0.1
    pretrain_epochs: NonNegativeInt = 50

    def _edge_counts(self) -> list[int]:
        return [comb(regions, 2) for regions in self.regions_]

    def _standardise(self, atlases: Sequence[np.ndarray]) -> list[np.ndarray]:
        return [scaler.transform(edges) for scaler, edges in zip(self.scalers_, atlases, strict=True)]

    def _learn_inputs(self, scans: Scans, labels: np.ndarray, training: np.ndarray) -> list[np.ndarray]:
        self.features_ = [Edges(name, measure=self.measure) for name in self.atlases_]
        atlases = [features.fit_transform(scans) for features in self.features_]
        self.scalers_ = [StandardScaler().fit(edges[training]) for edges in atlases]
        return self._standardise(atlases)

    def _inputs(self, scans: Scans) -> list[np.ndarray]:
        return self._standardise([features.transform(scans) for features in self.features_])

    def _build_network(self) -> EnsembleNetwork:
        return EnsembleNetwork(self._edge_counts(), len(self.classes_), int(self.width), self.dropout)

    def _train(self, network: Network, data: TrainingData, schedule: Schedule) -> dict[str, np.ndarray]:
        """Pretrain the encoders on masked edges, then train the whole network, and return both histories."""
        history = {}
        if epochs := min(self.pretrain_epochs, schedule.max_epochs):
            imputer = Imputer(network.get_submodule("encoders"), self._edge_counts(), int(self.width))
            pretraining = train(
                imputer.to(data.labels.device), data, replace(schedule, max_epochs=epochs, monitor="loss")
            )
            history["pretrain_loss"] = pretraining["train_loss"]
        return history | train(network, data, schedule)
