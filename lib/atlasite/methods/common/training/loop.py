"""The training loop of every network: Adam, with a rate that halves on a plateau or falls along a cosine."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from math import cos, pi

import numpy as np
import torch
from torch import Tensor, nn

from atlasite.errors import InputError
from atlasite.methods.common.training.progress import EpochBar, Place

Measures = dict[str, Tensor]


class Network(nn.Module):
    """The base class of every network. It maps a batch of inputs, usually one per atlas, to logits."""

    class_weights: Tensor | None = None  # of the cross-entropy

    def measure(self, inputs: Sequence[Tensor], labels: Tensor) -> Measures:
        """Return a batch's losses and accuracy, by name. Training minimises ``loss``, and records them all."""
        return classification_measures(self(inputs), labels, self.class_weights)


def classification_measures(logits: Tensor, labels: Tensor, class_weights: Tensor | None = None) -> Measures:
    """Return the ``accuracy`` and the ``cross_entropy``, which is also the ``loss``, of logits (scans, classes)."""
    cross_entropy = nn.functional.cross_entropy(logits, labels, class_weights)
    accuracy = (logits.argmax(dim=1) == labels).float().mean()
    return {"loss": cross_entropy, "cross_entropy": cross_entropy, "accuracy": accuracy}


@dataclass(frozen=True)
class Schedule:
    """How fast and for how long a network trains.

    Attributes
    ----------
    init_lr, min_lr : float
        The first learning rate, and the rate below which training stops.
    patience : int
        The rate halves after this many epochs without a lower validation loss.
    max_epochs, batch_size : int
        The most epochs, and the rough number of scans in a batch.
    monitor : str
        The name of that validation loss.
    cosine : bool
        Whether the rate instead falls towards zero along a cosine, over all of ``max_epochs``.
    shown_as : Place or None
        The network's place on the progress bar. None shows no bar.
    threshold : float
        A loss counts as lower only if it is below the best so far by more than this share of the best.
    """

    init_lr: float
    min_lr: float
    patience: int
    max_epochs: int
    batch_size: int
    monitor: str = "loss"
    cosine: bool = False
    shown_as: Place | None = None
    threshold: float = 0


@dataclass(frozen=True)
class TrainingData:
    """Inputs and labels with a row per scan, and the positions of the training and the validation scans.

    All are on the network's device.
    """

    inputs: Sequence[Tensor]
    labels: Tensor
    training: Tensor
    validation: Tensor

    def batch(self, rows: Tensor) -> tuple[list[Tensor], Tensor]:
        """Return the inputs and the labels of the scans at these positions."""
        return [one.index_select(0, rows) for one in self.inputs], self.labels.index_select(0, rows)


def even_batches(rows: Tensor, size: int) -> Sequence[Tensor]:
    """Return ``rows`` in equal batches of about ``size``, so that no step rests on a few leftover scans."""
    return rows.tensor_split(max(1, round(len(rows) / size)))


def make_optimiser(network: nn.Module, rate: float) -> torch.optim.Optimizer:
    """Return Adam for the network's trainable parameters, at this learning rate."""
    return torch.optim.Adam([one for one in network.parameters() if one.requires_grad], lr=rate, fused=True)


def _mean_over_scans(measure: Callable[[Tensor], Measures], batches: Iterable[Tensor]) -> Measures:
    totals: Measures = {}
    count = 0
    for rows in batches:
        count += len(rows)
        for name, value in measure(rows).items():
            totals[name] = totals.get(name, 0) + len(rows) * value.detach().double()
    return {name: total / count for name, total in totals.items()}


def run_epoch(network: Network, optimiser: torch.optim.Optimizer, data: TrainingData, batch_size: int) -> Measures:
    """Train once on every training scan, then validate.

    Nothing here makes the CPU wait for a GPU.

    Parameters
    ----------
    network : Network
        It is changed in place.
    optimiser : torch.optim.Optimizer
        Holds the network's parameters.
    data : TrainingData
        The training and the validation scans.
    batch_size : int
        The rough number of scans in a batch.

    Returns
    -------
    dict of str to Tensor
        The mean of each of the network's measures, as ``train_<name>`` and ``validation_<name>``.
    """

    def step(rows: Tensor) -> Measures:
        optimiser.zero_grad()
        measures = network.measure(*data.batch(rows))
        measures["loss"].backward()
        optimiser.step()
        return measures

    network.train()
    shuffled = data.training.index_select(0, torch.randperm(len(data.training), device=data.training.device))
    training = _mean_over_scans(step, even_batches(shuffled, batch_size))
    network.eval()
    with torch.no_grad():
        batches = even_batches(data.validation, batch_size)
        validation = _mean_over_scans(lambda rows: network.measure(*data.batch(rows)), batches)
    parts = {"train": training, "validation": validation}
    return {f"{part}_{name}": value for part, measures in parts.items() for name, value in measures.items()}


def train(network: Network, data: TrainingData, schedule: Schedule) -> dict[str, np.ndarray]:
    """Train a network in place, and leave it with its last epoch's weights.

    Parameters
    ----------
    network : Network
        On the same device as the data.
    data : TrainingData
        The training and the validation scans.
    schedule : Schedule
        The rates, the epochs and the batch size.

    Returns
    -------
    dict of str to ndarray
        The ``learning_rate`` and each result of ``run_epoch``, per epoch.

    Raises
    ------
    InputError
        If a loss stops being finite.
    """
    optimiser = make_optimiser(network, schedule.init_lr)
    # torch halves the rate when its patience is exceeded, which is one epoch after it is used up.
    plateau = torch.optim.lr_scheduler.ReduceLROnPlateau(
        optimiser, factor=0.5, patience=schedule.patience - 1, threshold=schedule.threshold, eps=0
    )
    epochs: list[dict[str, float]] = []
    [weights] = optimiser.param_groups
    with EpochBar(schedule.shown_as, schedule.max_epochs, may_stop_early=not schedule.cosine) as bar:
        while len(epochs) < schedule.max_epochs and (schedule.cosine or weights["lr"] >= schedule.min_lr):
            if schedule.cosine:
                weights["lr"] = schedule.init_lr * (1 + cos(pi * len(epochs) / schedule.max_epochs)) / 2
            rate = weights["lr"]
            measures = run_epoch(network, optimiser, data, schedule.batch_size)
            epoch = dict(zip(measures, torch.stack(list(measures.values())).tolist(), strict=True))
            if not np.isfinite(list(epoch.values())).all():
                raise InputError(
                    f"The loss stopped being finite in epoch {len(epochs) + 1}, at a learning rate of {rate:g}. "
                    "Lower init_lr or the loss weights, and check that the scans hold only finite values."
                )
            epochs.append(epoch | {"learning_rate": rate})
            plateau.step(epoch[f"validation_{schedule.monitor}"])
            bar.advance(epoch["train_loss"], epoch["validation_loss"])
    optimiser.zero_grad()
    return {name: np.array([epoch[name] for epoch in epochs]) for name in epochs[0]}
