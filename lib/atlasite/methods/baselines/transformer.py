"""Transformer and MGT: the paper's AIDFusion with every component off, on one atlas and on several."""

from atlasite.methods.aidfusion.network import FusionNetwork
from atlasite.methods.common.training.classifier import MultiAtlasClassifier, NeuralClassifier, SingleAtlasClassifier


class _PlainTransformers(NeuralClassifier):
    def _build_network(self) -> FusionNetwork:
        return FusionNetwork(self.regions_, len(self.classes_), int(self.width), self.dropout)


class Transformer(SingleAtlasClassifier, _PlainTransformers):
    """A linear map of one atlas's matrix, one layer of self-attention over regions, their mean, and a two-layer head.

    It takes the settings of ``SingleAtlasClassifier``.
    """


class MGT(MultiAtlasClassifier, _PlainTransformers):
    """A Transformer for each atlas, whose readouts are summed before the head.

    It takes the settings of ``MultiAtlasClassifier``.
    """
