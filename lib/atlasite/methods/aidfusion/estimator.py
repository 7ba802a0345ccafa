"""AIDFusion as a scikit-learn classifier. ``docs/aidfusion.md`` has the equations and our interpretations."""

from collections.abc import Collection, Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Annotated, Self, cast

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor

from atlasite.data.atlases import Atlas
from atlasite.data.scans import Scans
from atlasite.data.splits import Split, inner_folds, validation_split
from atlasite.errors import InputError
from atlasite.methods.aidfusion.adjacency import inter_atlas_adjacency
from atlasite.methods.aidfusion.losses import similarity_difference
from atlasite.methods.aidfusion.network import FusionNetwork
from atlasite.methods.aidfusion.sites import SiteCentring
from atlasite.methods.aidfusion.variants import VARIANTS, Monitor, Readout, ScheduleName, Variant, VariantName
from atlasite.methods.common.base import ClassWeight, Savable, State
from atlasite.methods.common.calibration import calibrate
from atlasite.methods.common.class_shares import expected_scores
from atlasite.methods.common.training.classifier import VALIDATION_PARTS, MultiAtlasClassifier, share_of_cohort
from atlasite.methods.common.training.devices import resolve_device, seeded
from atlasite.methods.common.training.loop import Schedule
from atlasite.methods.common.training.progress import Place
from atlasite.settings import check_settings

SIMILARITY_SCANS = 64
# The settings whose default is the variant's.
FROM_THE_VARIANT = (
    *("width", "readout", "schedule", "lambda_subject", "calibrate", "monitor"),
    *("normalise_adjacency", "xavier_weights", "deep_head"),
)
# Each schedule's first rate and number of epochs. The paper gives no limit on the epochs; 200 is ours.
SCHEDULES = {"cosine": (1e-3, 20), "plateau": (1e-4, 200)}
PAPER_BATCH_FRACTION = 0.1
# Under the cosine schedule a small cohort gets smaller batches, so that an epoch still has this many steps.
LARGEST_BATCH, FEWEST_STEPS = 32, 8
# Calibration wants this many held-out scans, from folds of no fewer than this many where the cohort allows.
CALIBRATION_SCANS, SMALLEST_FOLD, FEWEST_FOLDS = 80, 20, 3


def calibration_folds(scans: Scans, labels: np.ndarray, seed: int) -> list[Split]:
    """Return inner folds that hold out enough scans to calibrate on: one on a large cohort, and all on a small one.

    Parameters
    ----------
    scans : Scans
        The training scans.
    labels : ndarray of shape (scans,)
        Their classes.
    seed : int
        Seeds the folds.
    """
    n_folds = int(np.clip(len(scans) // SMALLEST_FOLD, FEWEST_FOLDS, VALIDATION_PARTS))
    folds = inner_folds(scans, labels, n_folds, seed)
    return folds[: 1 + np.searchsorted(np.cumsum([len(held_out) for _, held_out in folds]), CALIBRATION_SCANS)]


@dataclass(kw_only=True, eq=False, repr=False)
class AIDFusion(Savable, MultiAtlasClassifier):
    """Classifies scans from their Pearson matrices under several atlases (Xu et al., IEEE JBHI 2025).

    The loss is the cross-entropy + λ₁ L_SC + λ₂ L_PC + λ₃ L_E + λ₄ L_orth. A setting that is left at None follows
    the variant.

    Parameters
    ----------
    atlases : list of str, optional
        The atlases to fuse; by default, all that the scans have. With one, only the cross-entropy remains.
    variant : {"regional", "paper", "released"}, default "regional"
        ``"regional"`` is ours, not the paper's: it weights each region in the readout. ``"paper"`` follows the
        paper's text, and ``"released"`` behaves as the authors' code does.
    k : int, default 10
        The number of nearest regions, in each other atlas, that a region takes messages from.
    lambda_subject, lambda_population, lambda_entropy, lambda_orthogonal : float
        λ₁ to λ₄. The last three are 0.1, 0.01 and 1; λ₁ is 0.1 for ``"regional"``, and otherwise 10.
    identity_embedding, incompatible_nodes, message_passing, subject_consistency, population_consistency : bool
        The components, all on by default. L_orth goes with the second, and L_E with the fourth.
    readout : {"regional", "mean"}, optional
        Whether each region has weights of its own, or the regions are averaged as in the paper.
    normalise_adjacency, xavier_weights, deep_head : bool, optional
        Three ways in which the authors' code differs from their paper: it sums the messages without normalising the
        graph, starts from Xavier weights, and has a head with two hidden layers.
    calibrate : bool, optional
        Whether to set probabilities and decisions from held-out scans. A cohort of under about 720 scans then
        trains several networks, each on another part, and averages them.
    centre_sites : bool, default False
        Whether to replace each site's mean matrix by the mean of the training scans.
    width : int, optional
        The size of every hidden layer (d): 50 for ``"regional"``, and otherwise 100.
    dropout : float, default 0.5
        The share of units dropped in training.
    schedule : {"cosine", "plateau"}, optional
        Whether Adam's rate falls along a cosine over all the epochs, or halves on a plateau as in the paper.
    init_lr, max_epochs : optional
        The first rate and the epochs: 1e-3 and 20 for ``"cosine"``; 1e-4 and at most 200 for ``"plateau"``.
    patience, min_lr : default 25, 6e-5
        For ``"plateau"``: the rate halves after ``patience`` epochs without a lower validation loss, and training stops
        when it is below ``min_lr``. As in the authors' code, ``"released"`` waits one epoch more, and counts a loss as
        lower only if it has fallen by a ten-thousandth.
    monitor : {"loss", "cross_entropy"}, optional
        That validation loss: the cross-entropy for ``"regional"``, and otherwise the total.
    batch_size, batch_fraction : optional
        The batch, in scans or as a share of a cohort of which ``fit`` is given 90%. By default it is a tenth of the
        cohort for ``"plateau"``, and for ``"cosine"`` 32 scans or an eighth of them, whichever is fewer.
    device : str, default "cpu"
        Or ``"cuda"``, ``"cuda:N"`` or ``"auto"``.
    class_weight : {"balanced", None}, default "balanced"
        ``"balanced"`` gives every class the same total weight, in the cross-entropy and in the calibration.
    random_state : int or None, default 0
        Seeds the validation split, the initial weights, the batches and dropout.
    verbose : bool, default False
        Whether to show the epoch, the loss and the time left, on standard error.

    Attributes
    ----------
    classes_ : ndarray
        The sorted labels.
    atlases_ : list of str
        The atlases' canonical names.
    history_ : dict of str to ndarray
        The rate, and each loss and accuracy of training and validation, per epoch, for the first network.
    networks_ : list of torch.nn.Module
        The networks after their last epoch. ``network_`` is the first.
    gain_, offsets_ : float, ndarray
        The probabilities are softmax(gain · the networks' mean logits + offsets).

    Examples
    --------
    >>> import atlasite
    >>> cohort = atlasite.synthetic_cohort(40, atlases=["aal116to10", "ho110to8"])
    >>> model = atlasite.AIDFusion(width=8, max_epochs=2).fit(cohort.scans[:30], cohort.labels[:30])
    >>> model.predict_proba(cohort.scans[30:]).shape
    (10, 2)
    """

    variant: VariantName = "regional"
    k: PositiveInt = 10
    lambda_subject: NonNegativeFloat | None = None
    lambda_population: NonNegativeFloat = 0.1
    lambda_entropy: NonNegativeFloat = 0.01
    lambda_orthogonal: NonNegativeFloat = 1
    identity_embedding: bool = True
    incompatible_nodes: bool = True
    message_passing: bool = True
    subject_consistency: bool = True
    population_consistency: bool = True
    width: PositiveInt | None = None  # type: ignore[assignment]
    readout: Readout | None = None
    normalise_adjacency: bool | None = None
    xavier_weights: bool | None = None
    deep_head: bool | None = None
    calibrate: bool | None = None
    centre_sites: bool = False
    schedule: ScheduleName | None = None
    init_lr: PositiveFloat | None = None  # type: ignore[assignment]
    max_epochs: PositiveInt | None = None  # type: ignore[assignment]
    monitor: Monitor | None = None  # type: ignore[assignment]
    batch_size: Annotated[int, Field(ge=2)] | None = None
    batch_fraction: Annotated[float, Field(gt=0, le=1)] | None = None  # type: ignore[assignment]
    class_weight: ClassWeight = "balanced"

    @property
    def recipe(self) -> Variant:
        """The variant, with the settings that were given in place of its own."""
        given = {name: getattr(self, name) for name in FROM_THE_VARIANT}
        return replace(VARIANTS[self.variant], **{name: value for name, value in given.items() if value is not None})

    @property
    def first_rate(self) -> float:
        """Adam's first learning rate: ``init_lr``, or else the schedule's."""
        return self.init_lr or SCHEDULES[self.recipe.schedule][0]

    @property
    def most_epochs(self) -> int:
        """The limit on the epochs: ``max_epochs``, or else the schedule's."""
        return int(self.max_epochs or SCHEDULES[self.recipe.schedule][1])

    @property
    def part_revisions(self) -> dict[str, int]:
        """The revisions of the parts that only some settings use. Raising one retires only those fits' records."""
        recipe = self.recipe
        watches_penalties = recipe.monitor == "loss" and (self.atlases is None or len(self.atlases) > 1)
        has_own_rule = recipe.schedule == "plateau" and (watches_penalties or recipe.plateau_threshold > 0)
        return {"stopping": 2} if has_own_rule else {}

    def _schedule(self, n_scans: int) -> Schedule:
        if self.batch_size and self.batch_fraction:
            raise InputError("batch_size and batch_fraction both set the batch. Give one of them.")
        recipe = self.recipe
        cosine = recipe.schedule == "cosine"
        if cosine and not self.batch_fraction:
            usual = int(np.clip(n_scans // FEWEST_STEPS, 2, LARGEST_BATCH))
        else:
            usual = share_of_cohort(self.batch_fraction or PAPER_BATCH_FRACTION, n_scans)
        return Schedule(
            init_lr=self.first_rate,
            min_lr=self.min_lr,
            patience=int(self.patience) + recipe.extra_patience,
            max_epochs=self.most_epochs,
            batch_size=int(self.batch_size or usual),
            monitor=recipe.monitor,
            cosine=cosine,
            threshold=recipe.plateau_threshold,
        )

    def _fit_networks(self, scans: Scans, labels: np.ndarray, seed: int) -> None:
        self.gain_, self.offsets_ = 1.0, np.zeros(len(self.classes_))
        if not self.recipe.calibrate:
            super()._fit_networks(scans, labels, seed)
            self.networks_ = [self.network_]
            held_out = validation_split(scans, labels, VALIDATION_PARTS, seed)[1]
            scores = np.log(self.predict_proba(scans[held_out]))
            self.expected_scores_ = expected_scores(scores, labels[held_out], scans.sites[held_out])
            return
        folds, self.networks_, logits = calibration_folds(scans, labels, seed), [], []
        for number, split in enumerate(folds):
            network, history = self._fit_network(scans, labels, split, seed ^ (number << 32), Place(number, len(folds)))
            self.networks_.append(network)
            if number == 0:
                self.network_, self.history_ = network, history
            with torch.no_grad():
                logits += [network(batch).cpu().double().numpy() for batch in self._batches(scans[split[1]])]
        truth = np.concatenate([labels[held_out] for _, held_out in folds])
        if len(set(truth)) == len(self.classes_):  # a class of one person is never held out
            scores = np.concatenate(logits)
            self.gain_, self.offsets_, _ = calibrate(scores - scores.mean(1, keepdims=True), truth, self.class_weight)
            sites = np.concatenate([scans.sites[held_out] for _, held_out in folds])
            self.expected_scores_ = expected_scores(self.gain_ * scores + self.offsets_, truth, sites)

    def _logits(self, batch: Sequence[Tensor]) -> Tensor:
        mean = torch.stack([network(batch) for network in self.networks_]).mean(dim=0)
        return self.gain_ * mean + torch.as_tensor(self.offsets_, dtype=mean.dtype, device=mean.device)

    def diagnostics(self, scans: Scans) -> dict[str, np.ndarray]:
        """Return the arrays that figures draw, all from the first network.

        Parameters
        ----------
        scans : Scans
            The scans to compute the attention and the differences between atlases on.

        Returns
        -------
        dict of str to ndarray
            ``history_`` and ``n_parameters``; each term of the training loss without its λ, as ``loss/<term>``; and the
            mean ``attention/<atlas>``. With several atlases, also the first two's mean |ΔĤ|, as ``pooled_difference``,
            and their ΔG among the first 64 scans, as ``similarity_difference``.
        """
        found = super().diagnostics(scans)
        network = cast(FusionNetwork, self.network_)
        found |= {f"loss/{term}": found[f"train_{term}"] for term in ("cross_entropy", *network.penalties)}
        sums: dict[str, torch.Tensor] = {}
        readouts = []
        with torch.no_grad():
            for batch in self._batches(scans):
                maps = dict(zip((f"attention/{name}" for name in self.atlases_), network.attention(batch), strict=True))
                if len(batch) > 1:
                    atlases = network.encode(batch)
                    first, second, *_ = network.pool(batch, atlases)[0]
                    maps["pooled_difference"] = (first - second).abs()
                    readouts.append(network.read_out(atlases)[:2])
                sums = {name: sums.get(name, 0) + values.sum(dim=0) for name, values in maps.items()}
        found |= {name: (total / len(scans)).cpu().numpy() for name, total in sums.items()}
        if readouts:
            first, second = torch.cat(readouts, dim=1)[:, :SIMILARITY_SCANS]
            found["similarity_difference"] = similarity_difference(first, second).cpu().numpy()
        return found

    @property
    def adapts_to_sites(self) -> bool:
        """Whether a scan's score depends on an estimate of its site, as it does with ``centre_sites``."""
        return self.centre_sites

    def without_single_scans(self, sites: Collection[str]) -> Self:
        """Return a copy with the mean matrices of these ``sites`` only."""
        model = copy(self)
        model.centrings_ = [centring.of_sites(sites) for centring in self.centrings_]
        return model

    def _state(self) -> State:
        return {
            "atlases": self.atlases_,
            "regions": self.regions_,
            "centroids": self.centroids_,
            "history": self.history_,
            "gain": self.gain_,
            "offsets": self.offsets_,
            "networks": {
                str(number): {name: one.cpu().numpy() for name, one in network.state_dict().items()}
                for number, network in enumerate(self.networks_)
            },
            **{f"centring{index}": vars(centring) for index, centring in enumerate(self.centrings_)},
        }

    def _restore(self, state: State) -> None:
        check_settings(self)
        device = resolve_device(self.device)
        try:
            self.centroids_, self.history_ = state["centroids"], state["history"]
            self.atlases_, self.regions_ = state["atlases"].tolist(), state["regions"].tolist()
            centred = range(len(self.atlases_) if self.centre_sites else 0)
            self.centrings_ = [SiteCentring(**state[f"centring{index}"]) for index in centred]
            self.gain_, self.offsets_ = state["gain"], state["offsets"]
            with seeded(0, device):
                networks = [self._build_network() for _ in state["networks"]]
            for network, weights in zip(networks, state["networks"].values(), strict=True):
                network.load_state_dict({name: torch.tensor(one) for name, one in weights.items()})
        except (KeyError, RuntimeError, TypeError, ValueError) as error:
            raise InputError("The saved state is incomplete or was made with other settings. Fit again.") from error
        self.networks_ = [network.to(device).eval() for network in networks]
        self.network_ = self.networks_[0]

    def obstacle(self, atlases: Sequence[Atlas]) -> str:
        """Return why it cannot be fitted on these atlases, or an empty string if it can."""
        unlocated = ", ".join(atlas.name for atlas in atlases if not atlas.located)
        if not (unlocated and self.message_passing and len(atlases) > 1):
            return ""
        return (
            f"AIDFusion needs the centroid of every region, but those of {unlocated} are not known. "
            "Add x, y and z to the atlas's table (docs/inputs.md), or set message_passing to false."
        )

    def _passes_messages(self) -> bool:
        return self.message_passing and len(self.atlases_) > 1

    def _learn_inputs(self, scans: Scans, labels: np.ndarray, training: np.ndarray) -> list[np.ndarray]:
        atlases = [scans.atlas(name) for name in self.atlases_]
        if obstacle := self.obstacle(atlases):
            raise InputError(obstacle)
        self.centroids_ = np.concatenate([atlas.centroids for atlas in atlases])
        matrices = super()._inputs(scans)
        self.centrings_ = [SiteCentring.learn(one, scans.sites) for one in matrices if self.centre_sites]
        return self._centre(matrices, scans)

    def _inputs(self, scans: Scans) -> list[np.ndarray]:
        return self._centre(super()._inputs(scans), scans)

    def _centre(self, matrices: list[np.ndarray], scans: Scans) -> list[np.ndarray]:
        for index, centring in enumerate(self.centrings_):
            centring.apply(matrices[index], scans.sites, alone=self._scores_alone)
        return matrices

    def _penalties(self) -> dict[str, float]:
        terms = [
            ("subject", self.recipe.lambda_subject, self.subject_consistency),
            ("population", self.lambda_population, self.population_consistency),
            ("entropy", self.lambda_entropy, self.subject_consistency),
            ("orthogonal", self.lambda_orthogonal, self.incompatible_nodes),
        ]
        return {name: float(weight) for name, weight, used in terms if used and len(self.atlases_) > 1}

    def _build_network(self) -> FusionNetwork:
        centroids = np.split(self.centroids_, np.cumsum(self.regions_)[:-1])
        return FusionNetwork(
            self.regions_,
            len(self.classes_),
            int(self.recipe.width),
            self.dropout,
            variant=self.recipe,
            identity_embedding=self.identity_embedding,
            incompatible_nodes=self.incompatible_nodes,
            adjacency=inter_atlas_adjacency(centroids, self.k) if self._passes_messages() else None,
            pooling=len(self.atlases_) > 1,
            penalties=self._penalties(),
        )
