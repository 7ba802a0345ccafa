"""The SiteFusion classifier."""

from collections.abc import Collection, Mapping, Sequence
from copy import copy
from dataclasses import KW_ONLY, dataclass, replace
from typing import Annotated, Self

import numpy as np
import pandas as pd
from pydantic import Field, PositiveFloat
from sklearn.utils.validation import check_is_fitted

from atlasite.data.scans import Scans
from atlasite.errors import InputError
from atlasite.methods.common.arrays import NO_CONNECTIONS, TABLE
from atlasite.methods.common.base import Atlases, FoldCount, Savable, State, TunedClassifier, choose_atlases
from atlasite.methods.common.calibration import Calibration, calibrate
from atlasite.methods.common.class_shares import expected_scores
from atlasite.methods.common.edges import EdgeMeasure
from atlasite.methods.common.features import gram, mix_rows
from atlasite.methods.common.site_adapting import SiteAdaptingClassifier, not_among, transfer_folds
from atlasite.methods.common.tuning import LinearModel
from atlasite.methods.sitefusion.ridge import class_targets, dual_path, held_out_scores
from atlasite.methods.sitefusion.views import View

STATE_FORMAT = 1


@dataclass(eq=False, repr=False)
class SiteFusion(Savable, SiteAdaptingClassifier, TunedClassifier):
    """Ridge classification on the edges of several atlases, standardised within each site.

    It minimises ‖Y − XW − b_site‖² + λ ‖W‖², with the atlases' kernels averaged, and calibrates the scores on held-out
    sites. A site seen in training keeps its training statistics; any other is standardised by its own unlabelled
    scans, so score a new site's scans together. A saved model scores each scan alone unless it is told to adapt.

    Parameters
    ----------
    atlases : str or list of str, optional
        By default, all that the scans have.
    measures : list of {"pearson", "fisher_z", "partial", "tangent"}, default ("tangent", "fisher_z")
        It chooses one of them, or all together.
    penalties : list of float, default 0.03 to 30
        The values of λ to choose from.
    n_folds : int, default 10
        Folds of whole training sites, on which it chooses by log loss.
    class_weight : {"balanced", None}, default "balanced"
        ``"balanced"`` calibrates and chooses as if the classes were equally common.
    random_state : int or None, default 0
        Seeds the folds of people that stand in where sites cannot be held out.

    Attributes
    ----------
    classes_ : ndarray
        The sorted labels.
    atlases_ : list of str
        The atlases' canonical names.
    choice_ : ndarray of str
        The measures and the penalty chosen.
    target_site_ : str or None
        The site of ``target_scans``, if ``fit`` was given any.

    Examples
    --------
    >>> import atlasite
    >>> cohort = atlasite.synthetic_cohort(60, atlases=["aal116to10", "ho110to8"])
    >>> model = atlasite.SiteFusion().fit(cohort.scans, cohort.labels)
    >>> list(model.connections(3))
    ['atlas', 'region_a', 'region_b', 'weight']
    """

    atlases: Atlases = None
    _: KW_ONLY
    measures: Annotated[Sequence[EdgeMeasure], Field(min_length=1)] = ("tangent", "fisher_z")
    penalties: Annotated[Sequence[PositiveFloat], Field(min_length=1)] = (0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0)
    n_folds: FoldCount = 10

    _takes_table = True

    def _fit_sites(self, scans: Scans, labels: np.ndarray, target: Scans | None) -> None:
        if all(len(set(labels[scans.sites == site])) == 1 for site in set(scans.sites)):
            raise InputError(
                "Each training site has only one class, so class and site cannot be told apart. "
                "SiteFusion needs a site with two classes or more."
            )
        self.atlases_ = choose_atlases(scans, self.atlases)
        self.regions_ = {name: scans.atlas(name).regions.astype(str) for name in self.atlases_}
        learned = {measure: [View.learn(scans, name, measure) for name in self.atlases_] for measure in self.measures}
        kernels = {measure: np.mean([gram(rows) for _, rows in views], axis=0) for measure, views in learned.items()}
        measures, dual = self._tune(kernels, scans, labels)
        chosen = [pair for measure in measures for pair in learned[measure]]
        self.views_ = [view for view, _ in chosen]
        self.weights_ = [np.ascontiguousarray(mix_rows(rows, dual / len(chosen))) for _, rows in chosen]
        if (unlabelled := not_among(scans, target)) and (site := str(self.target_site_)) not in scans.sites:
            for view in self.views_:
                view.sites[site] = view.site_statistics(view.edges(unlabelled))

    def _tune(
        self, kernels: Mapping[EdgeMeasure, np.ndarray], scans: Scans, labels: np.ndarray
    ) -> tuple[tuple[EdgeMeasure, ...], np.ndarray]:
        """Return the measures with the least held-out log loss, and their calibrated dual weights (scans, classes).

        Scores are calibrated before they are compared, since ridge shrinks some kernels' scores more than others'.
        """
        folds = transfer_folds(scans, labels, self.n_folds, self.random_state)
        tested = np.concatenate([test for _, test in folds])
        truth = labels[tested]
        targets, penalties = class_targets(labels), np.array(self.penalties, float)
        candidates = [*((measure,) for measure in kernels), tuple(kernels)]
        mixed = {names: np.mean([kernels[name] for name in names], axis=0) for names in candidates}
        trials: dict[tuple[tuple[EdgeMeasure, ...], int], Calibration] = {}
        paths = {names: held_out_scores(one, targets, scans.sites, folds, penalties) for names, one in mixed.items()}
        for names, path in paths.items():
            trials |= {(names, step): calibrate(scores, truth, self.class_weight) for step, scores in enumerate(path)}
        (measures, step), best = min(trials.items(), key=lambda trial: trial[1].loss)

        self.offsets_, held_out = best.offsets, best.gain * paths[measures][step] + best.offsets
        self.expected_scores_ = expected_scores(held_out, truth, scans.sites[tested])
        self.choice_ = np.array([f"measures {'+'.join(measures)}", f"penalty {penalties[step]:g}"])
        return measures, best.gain * dual_path(mixed[measures], targets, scans.sites, penalties[[step]])[0]

    def _for_site(self, scans: Scans, site: str) -> tuple[LinearModel, np.ndarray]:
        rows = np.hstack([view.rows(scans, site, alone=self._scores_alone) for view in self.views_])
        return LinearModel(np.vstack(self.weights_), self.offsets_), rows

    def _edge_weights(self) -> dict[str, np.ndarray]:
        """Return one weight for each edge of each atlas, summed over the measures, as ``connections`` reports it."""
        check_is_fitted(self)
        if self._training_input and TABLE in self._training_input.forms.values():
            raise InputError(NO_CONNECTIONS)
        pairs, summaries = list(zip(self.views_, self.weights_, strict=True)), {}
        for name in self.atlases_:
            total = np.sum([weights for view, weights in pairs if view.atlas == name], axis=0)
            summaries[name] = total[:, 1] - total[:, 0] if len(self.classes_) == 2 else np.ptp(total, axis=1)
        return summaries

    def connections(self, n: int = 20) -> pd.DataFrame:
        """Return the edges with the largest absolute weights.

        Parameters
        ----------
        n : int, default 20
            How many.

        Returns
        -------
        DataFrame
            The columns are ``atlas``, ``region_a``, ``region_b`` and ``weight``. A weight applies to the standardised
            edge. With two classes, a positive one favours ``classes_[1]``. With more, it is the range of the classes'
            weights.
        """
        if not isinstance(n, int | np.integer) or n < 1:
            raise InputError(f"n is {n!r}. Ask for one connection or more.")
        tables = []
        for name, weights in self._edge_weights().items():
            top = np.argsort(-np.abs(weights), kind="stable")[:n]
            first, second = (self.regions_[name][ends[top]] for ends in np.triu_indices(len(self.regions_[name]), 1))
            tables.append(pd.DataFrame({"atlas": name, "region_a": first, "region_b": second, "weight": weights[top]}))
        return pd.concat(tables).sort_values("weight", key=abs, ascending=False, kind="stable", ignore_index=True)[:n]

    def diagnostics(self, scans: Scans) -> dict[str, np.ndarray]:
        """Return each atlas's weights as ``edge_weight/<atlas>``, and the chosen measures and penalty as ``choice``."""
        weights = {f"edge_weight/{name}": one.astype(np.float32) for name, one in self._edge_weights().items()}
        return weights | {"choice": self.choice_}

    def without_single_scans(self, sites: Collection[str]) -> Self:
        """Return a copy with the statistics of these ``sites`` only."""
        model = copy(self)
        model.views_ = [
            replace(view, sites={site: one for site, one in view.sites.items() if site in sites})
            for view in self.views_
        ]
        return model

    def _state(self) -> State:
        """Return the weights, the tangent references and the sites' statistics. No single scan is among them."""
        pairs = enumerate(zip(self.views_, self.weights_, strict=True))
        return {
            "format": STATE_FORMAT,
            "atlases": self.atlases_,
            "target_site": [] if self.target_site_ is None else [self.target_site_],
            "offsets": self.offsets_,
            "choice": self.choice_,
            "n_views": len(self.views_),
            "regions": self.regions_,
            **{f"view{index}": view.to_state() | {"weights": weights} for index, (view, weights) in pairs},
        }

    def _restore(self, state: State) -> None:
        if (found := state["format"]) > STATE_FORMAT:
            raise InputError(f"This SiteFusion model has format {found}, from a newer atlasite. Upgrade atlasite.")
        self.offsets_, self.choice_, self.regions_ = state["offsets"], state["choice"], state["regions"]
        self.atlases_, self.target_site_ = state["atlases"].tolist(), next(iter(state["target_site"].tolist()), None)
        views = [state[f"view{index}"] for index in range(state["n_views"])]
        self.views_, self.weights_ = [View.from_state(view) for view in views], [view["weights"] for view in views]
