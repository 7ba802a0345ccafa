"""The three variants of AIDFusion, side by side. ``docs/aidfusion.md`` gives the reasons for each difference."""

from dataclasses import dataclass
from typing import Literal

VariantName = Literal["regional", "paper", "released"]
Readout = Literal["regional", "mean"]
ScheduleName = Literal["cosine", "plateau"]
Monitor = Literal["cross_entropy", "loss"]


@dataclass(frozen=True)
class Variant:
    """What differs between the paper's text, the authors' code and our own recipe."""

    # Whether the layers and L_PC follow the paper's equations, or else the authors' code.
    as_printed: bool
    # The estimator has no setting for these.
    n_incompatible: int = 4
    trains_subject_loss: bool = True  # otherwise L_SC is a constant
    repeats_softmax: bool = False  # L_E is then of a second softmax of S
    idle_weights: bool = False  # whether to keep the authors' unused weights, which their parameter count includes
    pooled_scans: int | None = None  # how many scans of a batch go through DiffPool, for L_SC and L_E; None is all
    plateau_threshold: float = 0  # the share by which the validation loss must fall to count as lower
    extra_patience: int = 0  # torch's scheduler waits one epoch longer than the patience that it is given
    # The defaults of the estimator's settings of the same names.
    width: int = 100
    readout: Readout = "mean"
    schedule: ScheduleName = "plateau"
    lambda_subject: float = 10
    calibrate: bool = False
    monitor: Monitor = "loss"
    normalise_adjacency: bool = True
    xavier_weights: bool = False  # except in the messages and the head; the incompatible nodes start uniform
    deep_head: bool = False  # whether the head has hidden layers of d/2 and d/4, and not one of d


PAPER = Variant(as_printed=True)
RELEASED = Variant(
    as_printed=False,
    n_incompatible=5,
    deep_head=True,
    trains_subject_loss=False,
    normalise_adjacency=False,
    repeats_softmax=True,
    xavier_weights=True,
    idle_weights=True,
    plateau_threshold=1e-4,
    extra_patience=1,
)
REGIONAL = Variant(
    as_printed=False,
    pooled_scans=8,
    width=50,
    readout="regional",
    schedule="cosine",
    lambda_subject=0.1,
    calibrate=True,
    monitor="cross_entropy",
)
VARIANTS: dict[VariantName, Variant] = {"regional": REGIONAL, "paper": PAPER, "released": RELEASED}
