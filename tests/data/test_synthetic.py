import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import f_oneway, ttest_ind

from atlasite import InputError, synthetic_cohort

SMALL = "aal116to12"


def test_the_seed_fixes_a_scan_whichever_atlases_are_chosen():
    def digest(atlases, seed):
        return synthetic_cohort(6, atlases=atlases, seed=seed).scans.under(SMALL).digest

    assert digest([SMALL], 3) == digest(["ho48", SMALL], 3) != digest([SMALL], 4)


def test_classes_are_balanced_at_every_site():
    cohort = synthetic_cohort(24, n_sites=4, classes=list("abc"), atlases=[SMALL])
    assert pd.crosstab(cohort.sites, cohort.labels).to_numpy().tolist() == [[2, 2, 2]] * 4
    assert cohort.synthetic and list(cohort.confounds) == ["age", "sex", "motion"]


def test_two_atlases_see_the_same_brain():
    scans = synthetic_cohort(2, atlases=["aal116", "ho110"]).scans
    nearest = cdist(scans.atlas("aal116").centroids, scans.atlas("ho110").centroids).argmin(axis=0)

    def agreement(scan, other):
        pairs = np.corrcoef(scans.series("aal116")[scan][:, nearest].T, scans.series("ho110")[other].T)
        return np.diag(pairs, 110).mean()

    assert agreement(0, 0) > 0.7
    assert abs(agreement(0, 1)) < 0.15


@pytest.mark.slow
def test_the_class_effect_is_where_it_was_planted():
    def contrast(effect, first, second):
        cohort = synthetic_cohort(80, atlases=["schaefer100"], effect=effect, site_effect=0)
        networks = cohort.scans.atlas("schaefer100").networks
        block = cohort.scans.connectivity("schaefer100")[:, networks == first][:, :, networks == second]
        return ttest_ind(*(block[cohort.labels == label].mean(axis=(1, 2)) for label in ("patient", "control")))[0]

    assert contrast(0.6, "DMN", "VIS") > 6
    assert abs(contrast(0, "DMN", "VIS")) < 3
    assert abs(contrast(0.6, "SMN", "VAN")) < 3


@pytest.mark.parametrize(("site_effect", "low", "high"), [(0, 0, 0.15), (0.3, 0.5, 1)])
def test_the_share_of_edges_that_differ_between_sites(site_effect, low, high):
    cohort = synthetic_cohort(60, atlases=[SMALL], site_effect=site_effect)
    edges = cohort.scans.edges(SMALL)
    assert low <= np.mean(f_oneway(*(edges[cohort.sites == site] for site in set(cohort.sites)))[1] < 0.01) <= high


@pytest.mark.parametrize("arguments", [{"n_scans": 0}, {"classes": ["a"]}, {"classes": ["a", "a"]}, {"atlases": []}])
def test_impossible_cohorts(arguments):
    with pytest.raises(InputError, match="A synthetic cohort needs"):
        synthetic_cohort(**arguments)
