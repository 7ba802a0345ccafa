"""A seeded synthetic cohort: one latent brain per scan, seen through any atlases.

The brain is a set of point sources. Each follows its Yeo-7 network, a global signal and noise of its own. An atlas's
region averages the sources near its centroid. Sites differ in scan length, noise, global signal and in how the sources
load on the networks. Each class but the first couples one pair of networks.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.spatial.distance import cdist
from scipy.special import softmax

from atlasite.data.atlases import NETWORKS, NO_NETWORK, Atlas, builtin_atlas, canonical_name
from atlasite.data.cohort import Cohort
from atlasite.data.merging import merge_atlas, parse_merged
from atlasite.data.scans import Scans, Signals
from atlasite.errors import InputError

SYSTEMS = (*NETWORKS, NO_NETWORK)
# The pair of networks that the second class couples, then the third, and so on.
PLANTED = [("DMN", "VIS"), *(pair for pair in combinations(NETWORKS, 2) if pair != ("VIS", "DMN"))]
REACH_MM = 10.0
AUTOCORRELATION = 0.4


def _atlas(name: str) -> Atlas:
    merged = parse_merged(canonical_name(name))
    return merge_atlas(builtin_atlas(merged[0]), merged[1])[0] if merged else builtin_atlas(name)


def _smooth_noise(rng: np.random.Generator, length: int, columns: int) -> np.ndarray:
    gain = np.sqrt(1 - AUTOCORRELATION**2)
    return lfilter([gain], [1, -AUTOCORRELATION], rng.standard_normal((length, columns)), axis=0)


def synthetic_cohort(
    n_scans: int = 120,
    *,
    n_sites: int = 3,
    classes: Sequence[str] = ("control", "patient"),
    atlases: Sequence[str] = ("aal116", "schaefer100"),
    effect: float = 0.3,
    site_effect: float = 0.15,
    seed: int = 0,
) -> Cohort:
    """Generate a cohort with balanced classes at every site.

    Parameters
    ----------
    n_scans, n_sites
        The size of the cohort. Each scan is of its own person.
    classes
        The names of the classes. Each but the first couples one pair of networks.
    atlases
        Built-in or merged, such as ``aal116to30``. A scan is the same whichever are chosen.
    effect
        The strength of that coupling. For scale, a source has a loading of 1 on its own network.
    site_effect
        The standard deviation of each site's changes to the loadings.
    seed
        Seeds everything.
    """
    if min(n_scans, n_sites, len(atlases)) < 1 or not 2 <= len(set(classes)) == len(classes) <= len(PLANTED):
        raise InputError(f"A synthetic cohort needs scans, a site, an atlas and 2 to {len(PLANTED)} distinct classes.")
    brain = builtin_atlas("cc200")
    membership = (np.array(SYSTEMS)[:, None] == brain.networks).astype(float)
    views = {atlas.name: atlas for atlas in map(_atlas, atlases)}
    weights = {
        name: softmax(-cdist(brain.centroids, atlas.centroids, "sqeuclidean") / (2 * REACH_MM**2), axis=0)
        for name, atlas in views.items()
    }

    rng = np.random.default_rng(seed)
    site_loadings = site_effect * rng.standard_normal((n_sites, *membership.shape))
    site_lengths = rng.integers(120, 200, n_sites)
    site_noise = 1.2 * np.exp(site_effect * rng.standard_normal(n_sites))
    site_global = 0.5 * np.exp(2 * site_effect * rng.standard_normal(n_sites))
    label = np.arange(n_scans) % len(classes)
    site = np.arange(n_scans) // len(classes) % n_sites
    motion = rng.lognormal(np.log(0.1), 0.4, n_scans)
    confounds = pd.DataFrame(
        {"age": rng.uniform(10, 40, n_scans).round(1), "sex": rng.choice(["F", "M"], n_scans), "motion": motion}
    )

    series: dict[str, list[np.ndarray]] = {name: [] for name in views}
    for scan, (its_label, its_site) in enumerate(zip(label, site, strict=True)):
        mixing = np.eye(len(SYSTEMS)) + 0.1 * rng.standard_normal((len(SYSTEMS),) * 2)
        if its_label:
            driver, follower = map(SYSTEMS.index, PLANTED[its_label - 1])
            mixing[driver, follower] += effect
        loadings = mixing @ membership + site_loadings[its_site] + 0.15 * rng.standard_normal(membership.shape)
        length = site_lengths[its_site]
        sources = (
            _smooth_noise(rng, length, len(SYSTEMS)) @ loadings
            + (site_global[its_site] + motion[scan]) * _smooth_noise(rng, length, 1)
            + site_noise[its_site] * _smooth_noise(rng, length, len(brain))
        )
        for name, view in weights.items():
            scanner = np.random.default_rng([seed, scan, *name.encode()])
            series[name].append(sources @ view + 0.3 * scanner.standard_normal((length, view.shape[1])))

    ids = [f"syn{scan:05d}" for scan in range(n_scans)]
    signals = {name: Signals.from_series(atlas, series[name]) for name, atlas in views.items()}
    scans = Scans(ids, ids, [f"site{one + 1}" for one in site], signals)
    return Cohort(scans, np.array(classes)[label], confounds, synthetic=True)
