from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pytest

from atlasite import InputError
from atlasite.data.scans import Scans
from atlasite.models.training_checks import check_not_measurements, check_sites_are_not_classes
from saved_models import tiny_cohort


@pytest.mark.parametrize(
    ("labels", "refused"),
    [
        (range(85, 115), True),
        (["1,5", "2,25", ">90", "-3", "1e-3", "12 mg", "not done"], True),
        ([0, 0.5, 1, 2, 3], False),
        ([f"group{number}" for number in range(9)], False),
    ],
)
def test_measurements_are_told_from_classes(labels, refused):
    with pytest.raises(InputError, match="holds measurements") if refused else nullcontext():
        check_not_measurements(np.array(list(labels), str))


@pytest.mark.parametrize(
    ("counts", "refused"),  # a row for each site, and a column for each class
    [
        ([[20, 0], [0, 20]], True),
        ([[19, 1], [1, 19]], True),
        ([[10, 0], [10, 0], [0, 10], [0, 10]], True),
        ([[10, 10, 0], [10, 10, 0], [0, 0, 10]], True),
        ([[15, 5], [5, 15]], False),
        ([[20, 20], [6, 0]], False),
        ([[1, 0], [0, 1]] * 10, False),
    ],
)
def test_a_site_may_not_give_the_class_away(counts, refused):
    pairs = [(site, label) for (site, label), count in np.ndenumerate(counts) for _ in range(count)]
    sites, labels = np.array(pairs, str).T
    cohort = replace(
        tiny_cohort(n_scans=6), scans=Scans(range(len(sites)), range(len(sites)), sites, {}), labels=labels
    )
    with pytest.raises(InputError, match="Site and class coincide") if refused else nullcontext():
        check_sites_are_not_classes(cohort)
