"""The strongest connections of a vector of edge weights, for notebooks 10 and 11."""

import numpy as np
import pandas as pd

from atlasite.data.atlases import Atlas

TOP = 10


def strongest(weights: np.ndarray) -> np.ndarray:
    return np.argsort(-np.abs(weights), kind="stable")[:TOP]


def recurrence(top: np.ndarray, folds: np.ndarray) -> list[str]:
    """For each of the ``top`` columns of ``folds``, in how many rows it is among the strongest."""
    counts = np.sum([np.isin(top, strongest(fold)) for fold in folds], axis=0)
    return [f"{count} of {len(folds)}" for count in counts]


def top_connections(atlas: Atlas, folds: np.ndarray) -> tuple[np.ndarray, np.ndarray, pd.DataFrame]:
    """From weights (folds, edges): the pairs of regions with the largest mean weight, those weights, and a table."""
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
