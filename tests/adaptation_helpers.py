"""Inputs for the tests of maLRR and its baselines."""

import numpy as np

from atlasite.methods.common import memo
from atlasite.methods.common.adaptation.domains import Domains
from atlasite.methods.common.adaptation.reduction import reduce_sites


def random_domains(features, sizes, seed=0):
    """Centred, scaled and shuffled sites of these sizes. The first is the target."""
    rng = np.random.default_rng(seed)
    sites = rng.permutation(np.repeat([f"site{one}" for one in range(len(sizes))], sizes))
    data = rng.standard_normal((len(sites), features)) * np.linspace(2, 0.5, features)
    return Domains(reduce_sites(data, sites, None)[1], sites, sites == "site0")


def forget():
    for one in (memo.EDGES, memo.REDUCTIONS, memo.ADAPTATIONS, memo.SEARCHES):
        one.clear()


def hold_out(cohort, site="site1"):
    """The sources and the target."""
    return cohort[cohort.sites != site], cohort[cohort.sites == site]
