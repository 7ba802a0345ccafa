"""The base classes that make a torch network a scikit-learn classifier of scans."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Literal

import numpy as np
import torch
from pydantic import Field, PositiveFloat, PositiveInt
from sklearn.utils.validation import check_is_fitted
from torch import Tensor

from atlasite.data.scans import Scans
from atlasite.data.splits import Split, validation_split
from atlasite.errors import InputError
from atlasite.methods.common.array_input import takes_arrays
from atlasite.methods.common.base import Classifier, ClassWeight, Seed, check_regions, choose_atlases, draw_seed
from atlasite.methods.common.training.devices import resolve_device, seeded
from atlasite.methods.common.training.loop import Network, Schedule, TrainingData, even_batches, train
from atlasite.methods.common.training.progress import ONLY_NETWORK, Place

DropoutRate = Annotated[float, Field(ge=0, lt=1)]

# Training, validation and test are 8:1:1, and ``fit`` is given the first two.
VALIDATION_PARTS = 9
FITTED_SHARE = 0.9
PREDICTION_BATCH = 64


def class_weights(class_weight: ClassWeight, labels: Tensor, n_classes: int) -> Tensor | None:
    """Return each class's weight in the cross-entropy, 1 / its number of scans, or None if ``class_weight`` is None."""
    return None if class_weight is None else 1 / torch.nn.functional.one_hot(labels, n_classes).sum(dim=0)


def share_of_cohort(fraction: float, n_scans: int) -> int:
    """Return a batch size that is a share of the whole cohort, and at least 2.

    Parameters
    ----------
    fraction : float
        The share.
    n_scans : int
        The number of scans given to ``fit``, which are taken to be 90% of the cohort.
    """
    return max(2, round(fraction * n_scans / FITTED_SHARE))


@dataclass(kw_only=True, eq=False, repr=False)
class NeuralClassifier(Classifier):
    """Holds out a ninth of the scans, trains a network on the rest, and predicts with the last epoch's weights.

    A subclass defines ``_build_network``. If its inputs are not the Pearson matrices, it also defines ``_inputs``, and
    ``_learn_inputs`` for anything that they need from the training scans.

    Parameters
    ----------
    width : int, default 100
        The size of the hidden layers.
    dropout : float, default 0.5
        The share of units dropped in training.
    init_lr, min_lr : float, default 1e-4, 6e-5
        Adam's first rate, and the rate below which training stops.
    patience : int, default 25
        The rate halves after this many epochs without a lower validation loss.
    max_epochs : int, default 200
        The most epochs to train for.
    monitor : {"cross_entropy", "loss"}, default "cross_entropy"
        The validation loss that ``patience`` watches. ``"loss"`` includes any penalties.
    batch_fraction : float, default 0.1
        The batch, as a share of a cohort of which ``fit`` is given 90%.
    device : str, default "cpu"
        Or ``"cuda"``, ``"cuda:N"`` or ``"auto"``.
    class_weight : {"balanced", None}, default None
        ``"balanced"`` gives every class the same total weight in the cross-entropy.
    random_state : int or None, default 0
        Seeds the validation split, the initial weights, the batches and dropout.
    verbose : bool, default False
        Whether to show the epoch, the loss and the time left, on standard error.

    Attributes
    ----------
    atlases_ : list of str
        The atlases' canonical names.
    network_ : torch.nn.Module
        The network after its last epoch.
    history_ : dict of str to ndarray
        The rate, and each loss and accuracy of training and validation, per epoch.
    """

    width: PositiveInt = 100
    dropout: DropoutRate = 0.5
    init_lr: PositiveFloat = 1e-4
    min_lr: PositiveFloat = 6e-5
    patience: PositiveInt = 25
    max_epochs: PositiveInt = 200
    monitor: Literal["cross_entropy", "loss"] = "cross_entropy"
    batch_fraction: Annotated[float, Field(gt=0, le=1)] = 0.1
    device: str = "cpu"
    class_weight: ClassWeight = None
    random_state: Seed = 0
    verbose: bool = False

    def _fit(self, scans: Scans, labels: np.ndarray) -> None:
        self.atlases_ = self._choose_atlases(scans)
        self.regions_ = [len(scans.atlas(name)) for name in self.atlases_]
        self._fit_networks(scans, labels, draw_seed(self.random_state))

    def _fit_networks(self, scans: Scans, labels: np.ndarray, seed: int) -> None:
        split = validation_split(scans, labels, VALIDATION_PARTS, seed)
        self.network_, self.history_ = self._fit_network(scans, labels, split, seed)

    def _fit_network(
        self, scans: Scans, labels: np.ndarray, split: Split, seed: int, place: Place = ONLY_NETWORK
    ) -> tuple[Network, dict[str, np.ndarray]]:
        """A network trained on the first part of ``split`` and validated on the second, with its history."""
        schedule, device = self._schedule(len(scans)), resolve_device(self.device)
        if schedule.init_lr < schedule.min_lr and not schedule.cosine:
            raise InputError(
                f"init_lr ({schedule.init_lr:g}) is below min_lr ({schedule.min_lr:g}), so training would stop before "
                "it began. Raise init_lr or lower min_lr."
            )
        inputs = [torch.as_tensor(one, device=device) for one in self._learn_inputs(scans, labels, split[0])]
        data = TrainingData(inputs, *(torch.as_tensor(one, device=device) for one in (labels, *split)))
        with seeded(seed, device):
            network = self._build_network().to(device)
            network.class_weights = class_weights(self.class_weight, data.labels, len(self.classes_))
            return network, self._train(network, data, replace(schedule, shown_as=place if self.verbose else None))

    def _schedule(self, n_scans: int) -> Schedule:
        batch_size = share_of_cohort(self.batch_fraction, n_scans)
        return Schedule(self.init_lr, self.min_lr, int(self.patience), int(self.max_epochs), batch_size, self.monitor)

    @takes_arrays
    def predict_proba(self, scans: Scans) -> np.ndarray:
        """Return each class's probability, as (scans, classes)."""
        with torch.no_grad():
            logits = torch.cat([self._logits(batch) for batch in self._batches(scans)]).cpu()
        if not (finite := logits.isfinite().all(dim=1).numpy()).all():
            raise InputError(f"The scores of scan {scans.ids[~finite][0]} are not finite. Check its values.")
        return logits.double().softmax(dim=1).numpy()

    def _logits(self, batch: Sequence[Tensor]) -> Tensor:
        return self.network_(batch)

    def diagnostics(self, scans: Scans) -> dict[str, np.ndarray]:
        """Return ``history_``, with the number of trained parameters as ``n_parameters``."""
        check_is_fitted(self)
        trained = sum(one.numel() for one in self.network_.parameters() if one.requires_grad)
        return self.history_ | {"n_parameters": np.array(trained)}

    def _choose_atlases(self, scans: Scans) -> list[str]:
        raise NotImplementedError

    def _build_network(self) -> Network:
        raise NotImplementedError

    def _inputs(self, scans: Scans) -> list[np.ndarray]:
        """The network's inputs, in float32, with a row per scan."""
        return [scans.connectivity(name, dtype=np.float32) for name in self.atlases_]

    def _learn_inputs(self, scans: Scans, labels: np.ndarray, training: np.ndarray) -> list[np.ndarray]:
        """``_inputs`` during ``fit``. ``training`` holds the rows that are not kept for validation."""
        return self._inputs(scans)

    def _train(self, network: Network, data: TrainingData, schedule: Schedule) -> dict[str, np.ndarray]:
        return train(network, data, schedule)

    def _batches(self, scans: Scans) -> Iterator[list[Tensor]]:
        """The inputs of a fitted network, on its device."""
        check_is_fitted(self)
        check_regions(scans, dict(zip(self.atlases_, self.regions_, strict=True)))
        inputs = [torch.as_tensor(one) for one in self._inputs(scans)]
        device = next(self.network_.parameters()).device
        for rows in even_batches(torch.arange(len(scans)), PREDICTION_BATCH):
            yield [one[rows].to(device) for one in inputs]


@dataclass(eq=False, repr=False)
class MultiAtlasClassifier(NeuralClassifier):
    """A ``NeuralClassifier`` of several atlases.

    Parameters
    ----------
    atlases : list of str, optional
        By default, all that the scans have.
    """

    atlases: Sequence[str] | None = None

    def _choose_atlases(self, scans: Scans) -> list[str]:
        return choose_atlases(scans, self.atlases)


@dataclass(eq=False, repr=False)
class SingleAtlasClassifier(NeuralClassifier):
    """A ``NeuralClassifier`` of one atlas.

    Parameters
    ----------
    atlas : str, optional
        By default, the only one that the scans have.
    """

    atlas: str | None = None

    def _choose_atlases(self, scans: Scans) -> list[str]:
        return choose_atlases(scans, self.atlas, alone=True)
