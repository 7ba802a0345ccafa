"""The strongest connections of a vector of edge weights, for notebooks 10 and 11."""

import numpy as np
import pandas as pd

from atlasite.data.atlases import Atlas
from atlasite.runner.datasets import Dataset

TOP = 10


def towards_positive(dataset: Dataset) -> int:
    """Return the sign that makes a classifier's weights speak for the positive class, so that red always means that.

    As they come, they speak for the later class in the alphabet.
    """
    return 1 if dataset.positive in (None, dataset.classes[-1]) else -1


def strongest(weights: np.ndarray) -> np.ndarray:
    """Return the positions of the ten largest weights by size, the largest first."""
    return np.argsort(-np.abs(weights), kind="stable")[:TOP]


def recurrence(top: np.ndarray, folds: np.ndarray) -> list[str]:
    """Return, for each of the ``top`` edges, in how many of the ``folds`` (folds, edges) it is among the strongest."""
    counts = np.sum([np.isin(top, strongest(fold)) for fold in folds], axis=0)
    return [f"{count} of {len(folds)}" for count in counts]


def top_connections(atlas: Atlas, folds: np.ndarray) -> tuple[np.ndarray, np.ndarray, pd.DataFrame]:
    """Return the pairs of regions with the largest mean of ``folds`` (folds, edges), those means, and their table."""
    mean = folds.mean(axis=0)
    edges = strongest(mean)
    pairs = np.column_stack(np.triu_indices(len(atlas), 1))[edges]
    table = pd.DataFrame(
        {
            "Regions": [f"{second + 1} & {first + 1}" for first, second in pairs],
            "Region A": atlas.regions[pairs[:, 1]],
            "Region B": atlas.regions[pairs[:, 0]],
            "Weight (% of the largest)": 100 * mean[edges].astype(float) / (np.abs(mean).max() or 1),
            "In a fold's own top ten": recurrence(edges, folds),
        }
    )
    return pairs, mean[edges], table
