"""What a fitted model has learned, by edge, by region and by pair of networks."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from atlasite.data.atlases import NETWORKS, Atlas, builtin_atlas, is_builtin
from atlasite.data.scans import Scans, check_scans
from atlasite.errors import InputError
from atlasite.evaluation.analyses import haufe_patterns
from atlasite.evaluation.metrics import positive_class
from atlasite.methods.common.base import check_regions
from atlasite.methods.common.edges import Edges
from atlasite.methods.registry import METHODS, path_of, savable
from atlasite.models.edge_weights import EdgeWeights, against_the_others, edge_weights, linear_scores, split_by_atlas
from atlasite.models.inputs import AtlasInput
from atlasite.models.saved import SavedModel

FEWEST_SCANS = 3  # for a pattern: with two, it is their difference whatever the model


def networks_of(atlas: Atlas) -> list[str]:
    """Return the atlas's networks: the Yeo-7 in their usual order, then any others."""
    return [*(name for name in NETWORKS if name in atlas.networks), *sorted(set(atlas.networks.tolist()) - {*NETWORKS})]


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """The connections that a model relies on. Each table has its strongest rows first, class by class.

    Attributes
    ----------
    edges : DataFrame
        ``atlas, region_a, region_b, weight``; ``pattern`` if scans were given; ``network_a, network_b, class``.
        A positive weight favours that ``class`` against the others.
    regions : DataFrame
        For each region, the ``mean_absolute_weight``, ``mean_weight`` and ``mean_pattern`` of its edges.
    networks : DataFrame
        The same for the edges between each two networks.
    classes : list of str
        Those that are explained. Of two it is only the positive one, since the other's weights are its negatives.
    meaning : str
        What a weight is, for this model.
    """

    method: str
    atlases: Mapping[str, Atlas]
    classes: list[str]
    values: Mapping[str, Mapping[str, np.ndarray]]  # "weight" and "pattern": (classes, edges) for each atlas
    meaning: str
    notes: list[str]
    n_scans: int = 0  # that the patterns come from

    def __repr__(self) -> str:
        return f"<Explanation: {self.method} on {', '.join(self.atlases)}; see edges, regions and networks>"

    @cached_property
    def numbered_edges(self) -> pd.DataFrame:
        """``edges`` in the atlases' order, with the positions of the ``first`` and ``second`` region."""
        tables = []
        for at, label in enumerate(self.classes):
            for name, atlas in self.atlases.items():
                first, second = np.triu_indices(len(atlas), 1)
                columns = {"atlas": name, "region_a": atlas.regions[first], "region_b": atlas.regions[second]}
                columns |= {kind: by_atlas[name][at].astype(float) for kind, by_atlas in self.values.items()}
                columns |= {"network_a": atlas.networks[first], "network_b": atlas.networks[second], "class": label}
                tables.append(pd.DataFrame(columns | {"first": first, "second": second}))
        return pd.concat(tables, ignore_index=True)

    @cached_property
    def edges(self) -> pd.DataFrame:
        return _strongest_first(self.numbered_edges.drop(columns=["first", "second"]), "weight")

    @cached_property
    def regions(self) -> pd.DataFrame:
        edges = self.numbered_edges
        ends = [
            edges.assign(at=edges[position], region=edges[f"region_{end}"], network=edges[f"network_{end}"])
            for end, position in (("a", "first"), ("b", "second"))
        ]
        return self._means(pd.concat(ends), ["at", "region", "network"]).drop(columns=["at", "edges"])

    @cached_property
    def networks(self) -> pd.DataFrame:
        edges = self.numbered_edges
        names = list(dict.fromkeys([*NETWORKS, *(name for one in self.atlases.values() for name in networks_of(one))]))
        ranks = np.sort([pd.Index(names).get_indexer(edges[end]) for end in ("network_a", "network_b")], axis=0)
        first, second = np.array(names)[ranks]
        return self._means(edges.assign(network_a=first, network_b=second), ["network_a", "network_b"])

    def _means(self, edges: pd.DataFrame, by: list[str]) -> pd.DataFrame:
        groups = edges.assign(size=edges["weight"].abs()).groupby(["class", "atlas", *by], sort=False)
        means = {"mean_absolute_weight": ("size", "mean")} | {f"mean_{kind}": (kind, "mean") for kind in self.values}
        table = groups.agg(**means, edges=("size", "size")).reset_index()
        return _strongest_first(table[[*table.columns[1:], "class"]], "mean_absolute_weight")


def _strongest_first(table: pd.DataFrame, column: str) -> pd.DataFrame:
    by_size = table.sort_values(column, key=abs, ascending=False, kind="stable")
    return by_size.sort_values("class", kind="stable", ignore_index=True)


def _method_of(estimator: Any) -> str:
    """Return the name of a fitted classifier's method."""
    found = [name for name in savable() if METHODS[name].path == path_of(type(estimator))]
    if not found or any(isinstance(value, BaseEstimator) for value in estimator.get_params().values()):
        raise InputError(
            f"This {type(estimator).__name__} cannot be explained. Pass what `load_model` returns, or a fitted "
            f"classifier that `save_model` accepts: {', '.join(savable())}."
        )
    try:
        check_is_fitted(estimator)
    except NotFittedError:
        raise InputError(f"This {type(estimator).__name__} is not fitted. Call `fit` before explaining it.") from None
    return found[0]


def _trained_atlas(name: str, stored: AtlasInput) -> Atlas:
    """Return the atlas that a model file describes. If an older file lacks the networks, take the built-in ones."""
    table = pd.DataFrame({"label": stored.labels, "name": stored.regions})
    if stored.centroids:
        table[["x", "y", "z"]] = stored.centroids
    if stored.networks:
        table["network"] = stored.networks
    atlas = Atlas.from_table(name, table)
    return replace(atlas, networks=builtin_atlas(name).networks) if is_builtin(atlas) and not stored.networks else atlas


def trained_atlases(model: SavedModel) -> dict[str, Atlas]:
    """Return the atlases that a saved model was trained on, by name."""
    return {name: _trained_atlas(name, stored) for name, stored in model._inputs.items()}


def _scorable(estimator: Any, scans: Scans) -> tuple[Scans, list[str]]:
    """Return the scans that a model for one site can score, and a note if some were left out."""
    site = getattr(estimator, "target_site_", None)
    if site is None or site not in scans.sites or (own := scans.sites == site).all():
        return scans, []
    return scans[own], [
        f"It is fitted for site {site}, so only that site's {own.sum()} of the {len(scans)} scans are used."
    ]


def _patterns(estimator: Any, scans: Scans) -> dict[str, np.ndarray]:
    """Return Haufe's patterns, on the model's measure of connectivity or, if it has several, on correlations."""
    scores = against_the_others(linear_scores(estimator, scans))
    features = getattr(estimator, "features_", None) or Edges(estimator.atlases_).fit(scans[:1])
    return split_by_atlas(haufe_patterns(features.transform(scans), scores.astype(float)), features)


def explanation_of(model: Any, scans: Scans | None = None) -> Explanation:
    """Return the explanation of a saved model or a fitted classifier, as ``atlasite.explain`` describes."""
    if isinstance(model, SavedModel):
        method = model.method
        estimator, scans = (model.estimator, None) if scans is None else model._prepared(scans)
        atlases = trained_atlases(model)
        summary = model._familiarity.arrays
        means = {name: summary[f"mean/{name}"] for name in atlases if f"mean/{name}" in summary}
    else:
        method, estimator, means = _method_of(model), model, {}
        if scans is None:
            raise InputError("A classifier does not know its regions' names. Pass scans too, or a saved model.")
        atlases = {name: check_scans(scans).atlas(name) for name in model.atlases_}
        check_regions(scans, getattr(getattr(model, "features_", None), "regions_", {}))

    patterns = None
    notes: list[str] = []
    if scans is not None:
        scans, notes = _scorable(estimator, scans)
        atlases = {name: scans.atlas(name) for name in atlases}
        if len(scans) >= FEWEST_SCANS:
            patterns = _patterns(estimator, scans)
            notes.append(f"The patterns come from {len(scans)} scans.")
        else:
            notes.append(f"There are no patterns, which need {FEWEST_SCANS} scans or more.")
    if not (weights := edge_weights(method, estimator, scans, means)):
        if patterns is None:
            raise InputError(f"{method} has no weight for each edge. Give it scans, to be explained by its patterns.")
        weights = EdgeWeights(patterns, "the edge's pattern, since this method has no weight for each edge")
    if not any(one.any() for one in weights.by_atlas.values()):
        notes.append("Every weight is zero: the model's score depends on no connection.")

    classes = [str(name) for name in estimator.classes_]
    explained = [str(positive_class(classes))] if len(classes) == 2 else classes
    rows = [classes.index(name) for name in explained]
    kinds = {"weight": weights.by_atlas} | ({"pattern": patterns} if patterns else {})
    values = {kind: {name: one[rows] for name, one in by_atlas.items()} for kind, by_atlas in kinds.items()}
    return Explanation(method, atlases, explained, values, weights.meaning, notes, 0 if scans is None else len(scans))
