"""The weight that each savable method gives to each edge: how far a scan's score moves when that edge alone rises."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from atlasite.data.connectivity import upper_triangle
from atlasite.data.scans import Scans
from atlasite.errors import InputError
from atlasite.methods.common.adaptation.classifier import TargetModel
from atlasite.methods.common.adaptation.domains import Adaptation
from atlasite.methods.common.adaptation.pool import Pool
from atlasite.methods.common.adaptation.reduction import Reduction, reduce_sites
from atlasite.methods.common.edges import Edges

EDGE_UNITS = {
    "pearson": "correlation",
    "fisher_z": "Fisher z",
    "partial": "partial correlation",
    "tangent": "tangent connectivity",
}


@dataclass(frozen=True)
class EdgeWeights:
    """``by_atlas`` has (classes, edges) for each class against the others. ``meaning`` says what a weight is."""

    by_atlas: dict[str, np.ndarray]
    meaning: str


def against_the_others(scores: np.ndarray) -> np.ndarray:
    """Return each class's column minus the mean of the others. A lone column is taken to favour the second class."""
    if scores.shape[1] == 1:
        return np.hstack([-scores, scores])
    return (scores - scores.mean(axis=1, keepdims=True)) * scores.shape[1] / (scores.shape[1] - 1)


def linear_scores(classifier: Any, inputs: Any) -> np.ndarray:
    """Return decision values or else log probabilities, as (scans, classes) or as one column for two classes."""
    if hasattr(classifier, "decision_function"):
        return classifier.decision_function(inputs).reshape(len(inputs), -1)
    probabilities = classifier.predict_proba(inputs)
    return np.log(probabilities.clip(min=probabilities[probabilities > 0].min() / 2))  # neighbours give zeros


def split_by_atlas(values: np.ndarray, edges: Edges) -> dict[str, np.ndarray]:
    """Return the columns of ``values`` (classes, edges) that belong to each of the atlases of ``edges``."""
    ends = np.cumsum([regions * (regions - 1) // 2 for regions in [*edges.regions_.values()][:-1]], dtype=int)
    return dict(zip(edges.regions_, np.split(values, ends, axis=1), strict=True))


def _logistic(model: Any, *_: Any, prepared: str = "") -> EdgeWeights:
    weights = split_by_atlas(against_the_others(model.model_.weights).T, model.features_)
    return EdgeWeights(weights, f"the change in the log odds for each unit of {EDGE_UNITS[model.measure]}{prepared}")


def _combat(model: Any, *_: Any) -> EdgeWeights:
    return _logistic(model, prepared=", after ComBat has harmonised the sites")


def _sitefusion(model: Any, *_: Any) -> EdgeWeights:
    pairs = list(zip(model.views_, model.weights_, strict=True))
    totals = {name: np.sum([one for view, one in pairs if view.atlas == name], axis=0) for name in model.atlases_}
    return EdgeWeights(
        {name: against_the_others(total).T for name, total in totals.items()},
        "the change in the log odds for each unit of the standardised edge, summed over the model's measures",
    )


def _slopes(classifier: Any, adaptation: Adaptation, reduction: Reduction) -> np.ndarray:
    """Return the edge weights (edges, classes) of a classifier that works on adapted scans.

    Least squares on those scans gives a linear SVM's own weights, and the nearest linear ones for any other.
    """
    adapted, projection = adaptation.adapted, adaptation.projection
    scores = linear_scores(classifier, adapted)
    slopes = np.linalg.lstsq(adapted - adapted.mean(axis=0), scores - scores.mean(axis=0), rcond=1e-8)[0].T
    return reduction.spread(slopes if projection is None else slopes @ projection).T / reduction.scale


def _site_slopes(model: Any, site: str, batch: Pool) -> np.ndarray:
    """Return one site's edge weights under a maLRR model with no target, adapted to that site's scans in ``batch``."""
    training, target = model._fitted, batch[batch.sites == site]
    if len(target.ids) > 1 and (training.sites != site).any():
        adapted = model._fit_target(training, target)[0]
        return _slopes(adapted.classifier, adapted.adaptation, adapted.reduction)
    reduction, features = reduce_sites(training.edges, training.sites, model.choice_.n_components)
    return _slopes(model._train(features, model._labels, model.choice_), Adaptation(features), reduction)


def _malrr(model: Any, scans: Scans | None, _: Any) -> EdgeWeights:
    meaning, where = f"the change in the score for each unit of {EDGE_UNITS[model.measure]}", model.target_site_
    if (svm := model._edge_svm) is not None:
        weights = svm.weights if svm.n_classes == 2 else svm.weights @ svm.pairs() / svm.n_classes
    elif isinstance(fitted := model._fitted, TargetModel):
        weights = _slopes(fitted.classifier, fitted.adaptation, fitted.reduction)
    else:
        batch = fitted if scans is None or model._scores_alone else Pool.of(scans, model._edges(scans))
        sites, sizes = np.unique((fitted if scans is None else scans).sites, return_counts=True)
        weights = np.average([_site_slopes(model, site, batch) for site in sites], axis=0, weights=sizes)
        where = ", ".join(sites)
    meaning += f", averaged over the scans of {where}" if model.target_site_ is None else f" in a scan of site {where}"
    if model.classifier != "svm" or len(model.classes_) > 2:
        meaning += ", in a linear approximation of its classifier"
    return EdgeWeights(split_by_atlas(against_the_others(weights).T, model.features_), meaning)


def _gradients(model: Any, batches: Iterable[Sequence[Any]]) -> dict[str, np.ndarray]:
    """Return the gradient of each class's logit against the others, averaged over the scans of ``batches``."""
    import torch

    totals, count = dict.fromkeys(model.atlases_, np.zeros(1)), 0
    for batch in batches:
        with torch.enable_grad():
            inputs = [matrices.detach().requires_grad_() for matrices in batch]
            logits = model._logits(inputs).sum(dim=0)
            by_class = [torch.autograd.grad(logit, inputs, retain_graph=True) for logit in logits]
        for name, gradients in zip(model.atlases_, zip(*by_class, strict=True), strict=True):
            summed = torch.stack([one.sum(dim=0) for one in gradients]).cpu().double().numpy()
            totals[name] = totals[name] + upper_triangle(summed + summed.swapaxes(1, 2))  # an edge is in two cells
        count += len(batch[0])
    return {name: against_the_others(total.T / count).T for name, total in totals.items()}


def _aidfusion(model: Any, scans: Scans | None, mean_edges: Mapping[str, np.ndarray]) -> EdgeWeights:
    import torch
    from scipy.spatial.distance import squareform

    meaning = "the change in the log odds for each unit of correlation (the network's gradient)"
    if scans is not None:
        return EdgeWeights(_gradients(model, model._batches(scans)), f"{meaning}, averaged over {len(scans)} scans")
    if set(model.atlases_) - set(mean_edges):
        raise InputError("This AIDFusion model has no mean of its training scans to be explained at. Give it scans.")
    matrices = [1 - squareform(1 - mean_edges[name].astype(np.float32)) for name in model.atlases_]
    device = next(model.network_.parameters()).device
    batch = [torch.as_tensor(matrix[None], device=device) for matrix in matrices]
    return EdgeWeights(_gradients(model, [batch]), f"{meaning}, at the mean of the training scans")


_BY_METHOD = {
    "logistic": _logistic,
    "combat": _combat,
    "sitefusion": _sitefusion,
    "malrr": _malrr,
    "aidfusion": _aidfusion,
}


def edge_weights(
    method: str, model: Any, scans: Scans | None = None, mean_edges: Mapping[str, np.ndarray] | None = None
) -> EdgeWeights | None:
    """Return a fitted model's weight for every edge, or None if its method defines none.

    Parameters
    ----------
    method : str
        The name of the model's method.
    model : classifier
        It must be fitted.
    scans : Scans, optional
        Where the weights differ between scans or sites, they are averaged over these.
    mean_edges : dict of str to ndarray, optional
        The training scans' mean correlations under each atlas, which stand in for ``scans``.
    """
    return _BY_METHOD[method](model, scans, mean_edges or {}) if method in _BY_METHOD else None
