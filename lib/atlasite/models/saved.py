"""A fitted estimator that checks what it is given against what it was trained on."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.utils.metaestimators import available_if

from atlasite.data.scans import Scans, check_scans
from atlasite.errors import InputError
from atlasite.methods.common.calibration import LEAST_PROBABILITY
from atlasite.methods.common.class_shares import with_class_shares
from atlasite.models.batches import AS_IN_TRAINING, UNNAMED_SITES, ClassShares, parse_shares
from atlasite.models.familiarity import Familiarity
from atlasite.models.inputs import AtlasInput

# The mean score of fewer scans says too little about their site.
FEWEST_IN_BATCH = 10


def _check_batch(scans: Scans, shares: np.ndarray | None) -> None:
    """Raise an ``InputError`` unless each site has enough scans to be set, and any ``shares`` describe one site."""
    sites, counts = np.unique(scans.sites, return_counts=True)
    if shares is not None and len(sites) > 1:
        raise InputError(
            f"Class shares describe the scans of one site, but these are from {len(sites)}. "
            "Score one site at a time, with --sites."
        )
    if counts.min() < FEWEST_IN_BATCH:
        raise InputError(
            f"Adapting to a batch takes {FEWEST_IN_BATCH} scans or more of each site, but {sites[counts.argmin()]} has "
            f"{counts.min()}. Leave out --adapt-to-batch, to score each scan alone."
        )


@dataclass(frozen=True, eq=False)
class SavedModel:
    """What ``load_model`` returns. It scores each scan alone, whatever other scans it is given.

    ``estimator`` is the fitted classifier itself, which checks less, and may adapt to the scans that it is given.
    """

    method: str
    estimator: Any
    _inputs: Mapping[str, AtlasInput]
    _sites: list[str]
    _familiarity: Familiarity = field(default_factory=lambda: Familiarity({}))
    _written_by: str = ""  # the version of atlasite
    _training_size: tuple[int, int] | None = None  # scans and people; None before format 3
    _adapts: bool = False
    _shares: np.ndarray | None = None  # of the batch's classes; None if they are those of training

    def __repr__(self) -> str:
        return f"<SavedModel: {self.method} on {', '.join(self.atlases)}; {', '.join(map(str, self.classes_))}>"

    @property
    def classes_(self) -> np.ndarray:
        return self.estimator.classes_

    @property
    def atlases(self) -> list[str]:
        return list(self._inputs)

    @property
    def global_signal(self) -> bool:
        """Whether scans must have had global-signal regression."""
        return any(one.global_signal_regressed for one in self._inputs.values())

    @property
    def training_sites(self) -> list[str]:
        """The names of the training scans' sites. ``all`` and ``unknown`` are no names."""
        return [site for site in self._sites if site not in UNNAMED_SITES]

    def adapting(self, class_shares: ClassShares) -> Self:
        """Return a model that is set to the site of each batch that it scores, so that scores depend on each other.

        The threshold is moved until the batch's mean score is the one expected of its mix of classes. A method that
        adapts to sites first does so.

        Parameters
        ----------
        class_shares : dict or str
            Each class's share or count in the batch, such as ``{"control": 0.7, "patient": 0.3}``. The batch must then
            be of one site. ``"training"`` says that every site of the batch has the training scans' mix of classes.
        """
        as_in_training = isinstance(class_shares, str) and class_shares == AS_IN_TRAINING
        shares = None if as_in_training else parse_shares(class_shares, [str(name) for name in self.classes_])
        model = replace(self, _adapts=True, _shares=shares)
        if model._moves_threshold and self.estimator.expected_scores_ is None:
            advice = "Fit it again"
            if self.estimator.adapts_to_sites:
                advice += f", or give {AS_IN_TRAINING!r} if the batch has the training scans' shares"
            raise InputError(
                "This model does not know which scores to expect of each class: it is from an earlier atlasite, or its "
                f"training held out too few scans. {advice}."
            )
        return model

    @property
    def _moves_threshold(self) -> bool:
        """Whether scores are moved. A method that adapts to sites needs no more at the training scans' shares."""
        return self._adapts and (self._shares is not None or not self.estimator.adapts_to_sites)

    def predict(self, scans: Scans) -> np.ndarray:
        """Return each scan's likeliest class."""
        return self.classes_[self._scores(scans).argmax(axis=1)]

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, scans: Scans) -> np.ndarray:
        """Return the probabilities (scans, classes)."""
        return self._scores(scans)

    @available_if(lambda self: not hasattr(self.estimator, "predict_proba"))
    def decision_function(self, scans: Scans) -> np.ndarray:
        """Return the decision values (scans, classes) or, for two classes, those of the second (scans,)."""
        scores = self._scores(scans)
        return (scores[:, 1] - scores[:, 0]) / 2 if len(self.classes_) == 2 else scores

    @available_if(lambda self: hasattr(self.estimator, "transform"))
    def transform(self, scans: Scans) -> np.ndarray:
        """Return the harmonised edges (scans, edges). Class shares correct scores only, and not these."""
        estimator, scans = self._prepared(scans)
        return estimator.transform(scans)

    @available_if(lambda self: hasattr(self.estimator, "get_feature_names_out"))
    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the name of each column of ``transform``."""
        return self.estimator.get_feature_names_out()

    def table(self, scans: Scans) -> pd.DataFrame:
        """Return ``id, site, predicted``, and ``probability_<class>`` or, for an SVM, ``score_<class>``."""
        kind, scores = "probability" if hasattr(self, "predict_proba") else "score", self._scores(scans)
        columns = {f"{kind}_{label}": column for label, column in zip(self.classes_, scores.T, strict=True)}
        predicted = self.classes_[scores.argmax(axis=1)]
        return pd.DataFrame({"id": scans.ids, "site": scans.sites, "predicted": predicted, **columns})

    def trained_on(self, scans: Scans) -> np.ndarray:
        """Return whether each scan is recognised as a training scan by its data, whatever its id."""
        return self._familiarity.trained_on(self._checked(scans))

    def warnings(self, scans: Scans, predicted: ArrayLike, truth: ArrayLike | None = None) -> list[str]:
        """Return the reasons to doubt the ``predicted`` classes or, given the ``truth``, the validation."""
        labels = None if truth is None else np.asarray(truth, str)
        return self._familiarity.warnings(self._checked(scans), np.asarray(predicted, str), labels)

    def _scores(self, scans: Scans) -> np.ndarray:
        """Return the probabilities, or else the decision values, as (scans, classes)."""
        estimator, prepared = self._prepared(scans)
        if self._moves_threshold:
            _check_batch(scans, self._shares)
        gives_probabilities = hasattr(estimator, "predict_proba")
        scores = estimator.predict_proba(prepared) if gives_probabilities else estimator.decision_function(prepared)
        scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
        if not self._moves_threshold:
            return scores
        logs = np.log(np.where(scores > 0, scores, LEAST_PROBABILITY)) if gives_probabilities else scores
        corrected = np.empty(logs.shape)
        for rows in (scans.sites == site for site in np.unique(scans.sites)):
            corrected[rows] = with_class_shares(logs[rows], estimator.expected_scores_, self._shares)
        if gives_probabilities:
            return softmax(corrected, axis=1)
        return corrected - corrected.mean(axis=1, keepdims=True) if len(self.classes_) == 2 else corrected

    def _prepared(self, scans: Scans) -> tuple[Any, Scans]:
        """Return the estimator to ask, and the checked scans, with the site names that the estimator should see."""
        scans = self._checked(scans)
        sites = scans.sites.tolist()
        if getattr(self.estimator, "target_site_", None) is None:
            if len(self._sites) == 1 and not self._adapts:  # the average training site is then that site
                sites = self._sites * len(scans)
            else:
                sites = [f"{site} (new)" if site in UNNAMED_SITES and site in self._sites else site for site in sites]
        estimator = self.estimator if self._adapts else self.estimator.scoring_alone()
        return estimator, Scans(scans.ids, scans.persons, sites, scans.signals)

    def _checked(self, scans: Scans) -> Scans:
        if missing := [name for name in self._inputs if name not in check_scans(scans).atlases]:
            raise InputError(
                f"The model needs the atlas {', '.join(missing)}, but these scans have {', '.join(scans.atlases)}. "
                "Make the series with `atlasite extract`, or fit again."
            )
        settings = self.estimator.get_params()
        shrinks = not {"partial", "tangent"}.isdisjoint(settings.get("measures", [settings.get("measure")]))
        for name, trained_on in self._inputs.items():
            trained_on.check(scans.under(name), shrinks=shrinks)
        aligned = {name: trained_on.aligned(scans.under(name)) for name, trained_on in self._inputs.items()}
        return Scans(scans.ids, scans.persons, scans.sites, scans.signals | aligned)
