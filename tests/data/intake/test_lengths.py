"""Scan lengths that differ between the classes are evened out, unless that would cost much of the data."""

import numpy as np
import pytest

from atlasite import Cohort, InputError
from atlasite.data.intake.lengths import frame_counts
from cohort_files import noted, reasons

LABELS = ["control", "patient"]


def series_of(lengths):
    rng = np.random.default_rng(0)
    return [rng.normal(size=(length, 5)) for length in lengths]


def cohort_of(lengths, labels=None, **columns):
    """Unless labels are given, controls and patients take turns."""
    return Cohort.from_arrays({"mine": series_of(lengths)}, labels or LABELS * (len(lengths) // 2), **columns)


def frames(cohort):
    return frame_counts(cohort.scans).tolist()


def test_every_scan_keeps_its_first_frames_and_its_own_length_is_a_confound():
    lengths = [length + step for step in range(10) for length in (160, 120)]
    cohort = cohort_of(lengths)
    expected = [np.corrcoef(series[:120].T) for series in series_of(lengths)]
    np.testing.assert_allclose(cohort.scans.connectivity("mine"), expected, atol=1e-5)
    assert cohort.confounds["frames"].tolist() == lengths
    assert noted(cohort, "(median frames: control 164.5, patient 124.5), so they were evened out")
    assert cohort.precautions == ("cut",)


def test_the_user_decides_if_much_would_be_lost():
    lengths = [160, 40] * 10
    with pytest.raises(InputError, match=r"to 40 frames would drop 60% .* --even-lengths .* --no-even-lengths"):
        cohort_of(lengths)
    assert frames(cohort_of(lengths, even_lengths=True)) == [40] * 20
    whole = cohort_of(lengths, even_lengths=False)
    assert frames(whole) == whole.confounds["frames"].tolist() == lengths


def test_a_few_short_scans_do_not_cost_the_others_their_frames():
    cohort = cohort_of([160, 12, 160, 70, 160, 100] + [160, 140] * 27)
    assert frames(cohort) == [140] * 57
    assert list(reasons(cohort)) == ["scan01", "scan03", "scan05"]


WHOLE = {
    "a tiny class": ([400] * 60 + [30] * 3, {"labels": LABELS * 30 + ["pilot"] * 3}),
    "a tiny class with many runs": (
        [400] * 20 + [30] * 12,
        {"labels": LABELS * 10 + ["pilot"] * 12, "persons": [*range(20), *"abc" * 4]},
    ),
    "a trivial difference": ([200, 197] * 20, {}),
    "a few short scans in one class": ([200, 30] * 9 + [200, 200] * 91, {}),
    "only between sites": ([60] * 10 + [120] * 20, {"sites": ["north"] * 10 + ["south"] * 20}),
}


@pytest.mark.parametrize("case", WHOLE)
def test_the_scans_stay_whole(case):
    lengths, columns = WHOLE[case]
    cohort = cohort_of(lengths, **columns)
    assert (frames(cohort), cohort.precautions) == (lengths, ())


def test_runs_of_one_person_are_no_further_evidence():
    lengths = np.repeat([100, 80, 110, 90, 120, 100, 130, 110, 140, 120], 8).tolist()
    labels = np.repeat(LABELS * 5, 8).tolist()
    assert frames(cohort_of(lengths, labels, persons=np.arange(80) // 8)) == lengths
    assert frames(cohort_of(lengths, labels, even_lengths=True)) == [80] * 80


def test_only_the_site_where_they_differ_is_cut():
    cohort = cohort_of([50, 40] * 8 + [70, 70, 90, 90] * 4, sites=["north"] * 16 + ["south"] * 16)
    assert frames(cohort) == [40] * 16 + [70, 70, 90, 90] * 4


def test_a_difference_shows_across_sites_that_are_each_too_small_to_show_it():
    assert frames(cohort_of([50, 40] * 16, sites=np.repeat(list("abcdefgh"), 4))) == [40] * 32


def test_a_difference_at_a_negligible_site_is_reported():
    lengths = [30, 20] * 4 + [20] * 160
    cohort = cohort_of(lengths, sites=["tiny"] * 8 + ["large"] * 160)
    assert (frames(cohort), cohort.precautions) == (lengths, ("uncut",))
    assert noted(cohort, "at tiny (median frames: control 30, patient 20). Those scans are 5% of the cohort")
