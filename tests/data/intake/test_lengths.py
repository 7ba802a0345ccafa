"""Scan lengths that differ between the classes are evened out."""

import numpy as np

from atlasite import Cohort
from atlasite.data.intake.lengths import frame_counts
from atlasite.data.scans import Scans, Signals
from atlasite.io import store
from cohort_files import noted, reasons

LABELS = ["control", "patient"]


def series_of(lengths):
    rng = np.random.default_rng(0)
    return [rng.normal(size=(length, 5)) for length in lengths]


def cohort_of(lengths, **columns):
    """Controls and patients take turns."""
    return Cohort.from_arrays({"mine": series_of(lengths)}, LABELS * (len(lengths) // 2), **columns)


def test_every_scan_keeps_its_first_frames_and_its_own_length_is_a_confound():
    lengths = [length + step for step in range(10) for length in (160, 50)]
    cohort = cohort_of(lengths)
    expected = [np.corrcoef(series[:50].T) for series in series_of(lengths)]
    np.testing.assert_allclose(cohort.scans.connectivity("mine"), expected, atol=1e-5)
    assert cohort.confounds["frames"].tolist() == lengths
    assert "(median frames: control 164.5, patient 54.5), so they were evened out" in cohort.precautions[0]


def test_one_very_short_scan_does_not_cost_the_others_their_frames():
    cohort = cohort_of([160, 12] + [160, 80] * 9)
    assert frame_counts(cohort.scans).tolist() == [80] * 19
    assert list(reasons(cohort)) == ["scan01"]


def test_lengths_that_differ_only_between_sites_or_by_chance_stay():
    lengths = [60] * 10 + [120, 120, 121, 119] * 5
    sites = ["north"] * 10 + ["south"] * 20
    cohort = Cohort.from_arrays({"mine": series_of(lengths)}, ["a"] * 9 + ["b"] * 18 + ["a"] * 3, sites=sites)
    assert frame_counts(cohort.scans).tolist() == cohort.confounds["frames"].tolist() == lengths
    assert not cohort.precautions


def test_only_the_site_where_they_differ_is_cut():
    cohort = cohort_of([90, 40] * 8 + [70, 70, 71, 71] * 4, sites=["north"] * 16 + ["south"] * 16)
    assert frame_counts(cohort.scans).tolist() == [40] * 16 + [70, 70, 71, 71] * 4


def test_a_difference_shows_across_sites_that_are_each_too_small_to_show_it():
    cohort = cohort_of([90, 40] * 16, sites=np.repeat(list("abcdefgh"), 4))
    assert set(frame_counts(cohort.scans)) == {40}


def test_a_difference_at_a_negligible_site_is_reported():
    lengths = [30, 20] * 4 + [20] * 160
    cohort = cohort_of(lengths, sites=["tiny"] * 8 + ["large"] * 160)
    assert frame_counts(cohort.scans).tolist() == lengths
    assert noted(cohort, "at tiny (median frames: control 30, patient 20). Those scans are 5% of the cohort")


def test_a_cohort_prepared_in_format_1_gets_its_people_joined_and_its_lengths_evened(tmp_path, monkeypatch):
    even = cohort_of([20] * 12)
    ids = [f"OAS3900{row // 2}_MR_d{row:04d}" for row in range(12)]
    signals = Signals.from_series(even.scans.atlas("mine"), series_of([90, 40] * 6))
    old = Cohort(Scans(ids, ids, even.sites, {"mine": signals}), even.labels, even.confounds)
    monkeypatch.setattr(store, "FORMAT", 1)
    store.write_cohort(old, tmp_path / "old.npz")
    monkeypatch.undo()
    cohort = store.read_cohort(tmp_path / "old.npz")
    assert (cohort.ids.tolist(), cohort.persons.tolist()) == (ids, [scan[:8] for scan in ids])
    assert (set(frame_counts(cohort.scans)), cohort.confounds["frames"].tolist()) == ({40}, [90, 40] * 6)


def test_a_setting_keeps_every_frame():
    lengths = [160, 120] * 10
    cohort = cohort_of(lengths, even_lengths=False)
    assert frame_counts(cohort.scans).tolist() == cohort.confounds["frames"].tolist() == lengths
