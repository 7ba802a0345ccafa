"""``Cohort.from_arrays``."""

import numpy as np
import pandas as pd
import pytest

from atlasite import Cohort, InputError, load_cohort
from cohort_files import assert_same_connectivity, noted, reasons, small_cohort, write_plain

TRUTH = small_cohort(atlases=["ho48"])
SERIES, MATRICES = np.array(TRUTH.scans.series("ho48")), TRUTH.scans.connectivity("ho48")
NAMES = TRUTH.scans.atlas("ho48").regions
LABELS = ["a", "b", "a", "b"]


def test_it_is_the_cohort_that_files_give_in_the_order_given(tmp_path):
    files, backwards = load_cohort(write_plain(tmp_path, TRUTH))[::-1], TRUTH[::-1]
    arrays = Cohort.from_arrays(
        {"HO48": SERIES[::-1]}, backwards.labels, backwards.ids, backwards.sites, confounds=backwards.confounds
    )
    assert arrays.ids.tolist() == backwards.ids.tolist() != sorted(backwards.ids)
    for column in ("ids", "labels", "sites", "persons"):
        assert getattr(arrays, column).tolist() == getattr(files, column).tolist()
    pd.testing.assert_frame_equal(arrays.confounds, files.confounds)
    np.testing.assert_allclose(arrays.scans.series("ho48"), files.scans.series("ho48"), atol=1e-6)
    assert arrays.scans.atlas("ho48").located


def test_without_ids_the_scans_keep_their_order_and_the_callers_arrays_their_values():
    series = np.random.default_rng(0).normal(5, size=(12, 20, 20))
    cohort = Cohort.from_arrays({"mine": series}, np.arange(12.0))
    assert cohort.labels.tolist() == list(map(str, range(12)))
    assert (len(set(cohort.persons)), set(cohort.sites), cohort.confounds.shape) == (12, {"all"}, (12, 0))
    np.testing.assert_allclose(cohort.scans.series("mine"), series - series.mean(axis=1, keepdims=True), atol=1e-6)
    assert series.mean() > 4


FORMS = {
    "matrices": MATRICES,
    "nested lists": SERIES.tolist(),
    "regions × time": SERIES.transpose(0, 2, 1),
    "named columns in another order": [pd.DataFrame(one, columns=NAMES).iloc[:, ::-1] for one in SERIES],
    "unnamed columns": [pd.DataFrame(one) for one in SERIES],
    "scrubbed frames": np.insert(SERIES + 900.0, [3, 9], 0, axis=1),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_connectivity(form):
    cohort = Cohort.from_arrays({"ho48": FORMS[form]}, LABELS)
    np.testing.assert_allclose(cohort.scans.connectivity("ho48"), MATRICES, atol=1e-3)


def test_fisher_z_is_named_by_content():
    cohort = Cohort.from_arrays({"ho48": TRUTH.scans.connectivity("ho48", "fisher_z")}, LABELS, content="fisher_z")
    assert_same_connectivity(cohort, TRUTH)


def test_scans_are_excluded_and_duplicates_joined_as_in_files():
    series = np.concatenate([SERIES, SERIES[:1]])
    series[1, :, :20] = 0
    cohort = Cohort.from_arrays({"ho48": series}, ["a", "b", None, "b", "a"], confounds={"Age": [9, 9, 9, -999, 8]})
    assert reasons(cohort).keys() == {"scan1", "scan2"}
    assert cohort.persons.tolist() == ["scan0", "scan3", "scan0"]
    np.testing.assert_array_equal(cohort.confounds["age"], [9, np.nan, 8])
    assert noted(cohort, "duplicates")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"signals": SERIES}, "by the name of their atlas"),
        ({"signals": {"ho48": SERIES[0]}}, r"an array per scan.*\(24, 48\)"),
        ({"signals": {"ho48": []}}, "0 scans"),
        ({"signals": {"ho48": SERIES, "mine": SERIES[:3]}}, "mine has 3 scans"),
        ({"signals": {"ho48": SERIES, "mine": SERIES[:, :20]}}, r"mine\[0\].* has 20 time points"),
        ({"signals": {"aal116": SERIES}}, "24 × 48, but aal116 has 116 regions"),
        ({"signals": {"mine": [*SERIES[:3], SERIES[3, :, 1:]]}}, r"mine\[3\].* has 47 regions"),
        ({"signals": {"ho48": np.where(SERIES[2, 4, 6] == SERIES, np.inf, SERIES)}}, "time point 5 of region 7"),
        ({"signals": {"ho48": SERIES[:, :5]}}, "5 usable time points"),
        ({"signals": {"ho48": SERIES.astype(str)}}, "real numbers"),
        ({"signals": {"ho48": [np.cov(9 * one.T) for one in SERIES]}}, "covariance"),
        ({"labels": LABELS[:3]}, "`labels` needs one entry for each of 4"),
        ({"ids": [1, 2, 2, 3]}, "`ids` repeat or are missing: 2"),
        ({"confounds": {"site": [1, 2, 3, 4]}}, "Pass it as `sites`"),
        ({"confounds": np.ones((4, 2))}, "named columns"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(InputError, match=message):
        Cohort.from_arrays(**({"signals": {"ho48": SERIES}, "labels": LABELS} | arguments))
