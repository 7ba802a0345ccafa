"""Two stacked denoising autoencoders (DAE), fine-tuned to classify. They work in the span of the training scans."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Annotated

import numpy as np
import torch
from pydantic import Field, PositiveInt
from scipy.special import softmax
from torch import Tensor, nn

from atlasite.data.scans import Scans
from atlasite.data.splits import Split, validation_split
from atlasite.methods.common.adaptation.reduction import reduce_sites, site_centre
from atlasite.methods.common.array_input import takes_arrays
from atlasite.methods.common.base import Atlases, Classifier, ClassWeight, Seed, choose_atlases, draw_seed
from atlasite.methods.common.edges import EdgeMeasure, OnEdges
from atlasite.methods.common.training.classifier import class_weights
from atlasite.methods.common.training.devices import resolve_device, seeded
from atlasite.methods.common.training.loop import Measures, Network, Schedule, TrainingData, train

# The corruption's standard deviation, as a share of the root mean square of the layer's input.
NOISE = 0.5
DROPOUT = 0.5
VALIDATION_PARTS = 9
# Each of the three stages stops when its rate has been halved for the third time.
SCHEDULE = Schedule(init_lr=1e-3, min_lr=2e-4, patience=2, max_epochs=25, batch_size=100)


def default_hidden(n_features: int) -> tuple[int, int]:
    """Return the two layers' widths, as the paper has them for CC200 (19,900 edges), AAL116 (6,670) or 2-D points."""
    return (1000, 600) if n_features > 10_000 else (800, 400) if n_features > 1_000 else (64, 32)


class Denoiser(Network):
    """One tanh layer that learns to undo Gaussian noise, through a linear decoder with tied weights."""

    def __init__(self, n_inputs: int, width: int, noise: float) -> None:
        super().__init__()
        self.encoder, self.noise = nn.Sequential(nn.Linear(n_inputs, width), nn.Tanh()), noise
        self.bias = nn.Parameter(torch.zeros(n_inputs))

    def measure(self, inputs: Sequence[Tensor], labels: Tensor) -> Measures:
        clean = inputs[0]
        seen = clean + self.noise * torch.randn_like(clean) if self.training else clean
        return {"loss": nn.functional.mse_loss(self.encoder(seen) @ self.encoder[0].weight + self.bias, clean)}


class _Stack(Network):
    """The pretrained encoders in a row, each followed by dropout, and then a linear head."""

    def __init__(self, encoders: Sequence[nn.Module], head: nn.Module) -> None:
        super().__init__()
        self.encoder = nn.Sequential(*(nn.Sequential(encoder, nn.Dropout(DROPOUT)) for encoder in encoders))
        self.head = head

    def forward(self, inputs: Sequence[Tensor]) -> Tensor:
        return self.head(self.encoder(inputs[0]))


class StackedAutoencoder:
    """The DAE on plain arrays. Its constructor trains it.

    The network's input is a scan's coordinates on all the principal components of the centred ``features``. That
    loses nothing of a training scan, and makes the first layer's cost independent of the number of features.

    Parameters
    ----------
    features : ndarray of shape (scans, features)
        The training features.
    labels : ndarray of shape (scans,)
        Classes, as 0, 1, ...
    split : Split
        The positions of the scans to train on, and of those to validate on.
    hidden, max_epochs, device, class_weight
        As in ``DAE``.
    seed : int, default 0
        Seeds the initial weights, the batches, the noise and dropout.
    """

    def __init__(
        self,
        features: np.ndarray,
        labels: np.ndarray,
        split: Split,
        *,
        hidden: Sequence[int] | None = None,
        max_epochs: int = SCHEDULE.max_epochs,
        device: str = "cpu",
        class_weight: ClassWeight = None,
        seed: int = 0,
    ) -> None:
        self.device, schedule = resolve_device(device), replace(SCHEDULE, max_epochs=max_epochs)
        self.centre = site_centre(features)
        self.reduction, reduced = reduce_sites(features, np.zeros(len(features)), min(features.shape))
        layer_input = self._tensor(reduced)
        data = TrainingData([layer_input], *(torch.as_tensor(one, device=self.device) for one in (labels, *split)))
        encoders, self.history = [], {}
        with seeded(seed, self.device):
            for depth, width in enumerate(hidden or default_hidden(features.shape[1]), start=1):
                noise = NOISE * float(layer_input.square().mean().sqrt())
                denoiser = Denoiser(layer_input.shape[1], width, noise).to(self.device)
                course = train(denoiser, replace(data, inputs=[layer_input]), schedule)
                self.history[f"reconstruction_{depth}"] = course["train_loss"]
                encoders.append(denoiser.encoder)
                layer_input = denoiser.encoder(layer_input).detach()
            self.network = _Stack(encoders, nn.Linear(layer_input.shape[1], int(labels.max()) + 1)).to(self.device)
            self.network.class_weights = class_weights(class_weight, data.labels, int(labels.max()) + 1)
            self.history |= train(self.network, data, schedule)

    def _tensor(self, reduced: np.ndarray) -> Tensor:
        """Return principal coordinates as a tensor, scaled to a mean square of 1 over the training scans."""
        return torch.as_tensor(reduced * np.sqrt(reduced.shape[1]), dtype=torch.float32, device=self.device)

    def logits(self, features: np.ndarray) -> np.ndarray:
        """Return the logits (scans, classes) of features (scans, features)."""
        with torch.no_grad():
            return self.network([self._tensor(self.reduction.apply(features - self.centre))]).cpu().double().numpy()

    def encode(self, features: np.ndarray) -> np.ndarray:
        """Return the last hidden layer (scans, width) for features (scans, features)."""
        with torch.no_grad():
            return self.network.encoder(self._tensor(self.reduction.apply(features - self.centre))).cpu().numpy()


@dataclass(eq=False, repr=False)
class DAE(OnEdges, Classifier):
    """Pretrains each layer as a denoising autoencoder on the training scans' edges, then fine-tunes with labels.

    Parameters
    ----------
    atlas : str or list of str, optional
        Their edges are joined. By default, the only one that the scans have.
    measure : {"pearson", "fisher_z", "partial", "tangent"}, default "pearson"
        As in ``Edges``.
    hidden : pair of int, optional
        The two layers' widths. By default they depend on the number of edges.
    max_epochs : int, default 25
        The most epochs of each of the three stages.
    device : str, default "cpu"
        Or ``"cuda"``, ``"cuda:N"`` or ``"auto"``.
    class_weight : {"balanced", None}, default None
        ``"balanced"`` gives every class the same total weight in fine-tuning.
    random_state : int or None, default 0
        Seeds the validation split and the training.
    """

    atlas: Atlases = None
    _: KW_ONLY
    measure: EdgeMeasure = "pearson"
    hidden: Annotated[Sequence[PositiveInt], Field(min_length=2, max_length=2)] | None = None
    max_epochs: PositiveInt = SCHEDULE.max_epochs
    device: str = "cpu"
    class_weight: ClassWeight = None
    random_state: Seed = 0

    def _fit(self, scans: Scans, labels: np.ndarray) -> None:
        order, seed = np.argsort(scans.ids, kind="stable"), draw_seed(self.random_state)
        scans, labels = scans[order], labels[order]
        self.model_ = StackedAutoencoder(
            self._learn_edges(scans, choose_atlases(scans, self.atlas, alone=True)),
            labels,
            validation_split(scans, labels, VALIDATION_PARTS, seed),
            hidden=self.hidden,
            max_epochs=self.max_epochs,
            device=self.device,
            class_weight=self.class_weight,
            seed=seed,
        )

    @takes_arrays
    def predict_proba(self, scans: Scans) -> np.ndarray:
        """Return each class's probability, as (scans, classes)."""
        edges = self._edges(scans)
        return softmax(self.model_.logits(edges), axis=1)
