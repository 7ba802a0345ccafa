"""Prepared cohorts of earlier formats. Release 6e58358b wrote those in format2/, from synthetic series."""

from pathlib import Path

import numpy as np
import pytest

from atlasite import Cohort, InputError
from atlasite.data.intake.lengths import frame_counts
from atlasite.data.scans import Scans, Signals
from atlasite.io import store

FORMAT_2 = Path(__file__).parent / "format2"


def test_a_cohort_opens_whole_and_is_written_again_with_its_precautions(tmp_path):
    path = FORMAT_2 / "sessions_cut_a_little.npz"
    store.write_cohort(store.read_cohort(path), tmp_path / "new.npz")
    cohort = store.read_cohort(tmp_path / "new.npz")
    with np.load(path) as stored:
        np.testing.assert_array_equal(np.concatenate(cohort.scans.series("mine12")), stored["signals/mine12"])
        for column in ("ids", "persons", "sites", "labels"):
            np.testing.assert_array_equal(getattr(cohort, column), stored[column])
    assert (cohort.precautions, cohort.excluded["id"].tolist()) == (("cut",), ["sub-999"])


def test_strangers_whom_a_guess_joined_are_parted():
    with np.load(FORMAT_2 / "category_as_family.npz") as stored:
        assert len(set(stored["persons"])) == 2
    cohort = store.read_cohort(FORMAT_2 / "category_as_family.npz")
    assert (cohort.persons.tolist(), cohort.precautions) == (cohort.ids.tolist(), ())


def test_scans_that_lost_much_to_a_guess_must_be_read_again():
    with pytest.raises(InputError, match=r"dropped 50% of a site's frames .* prepared again"):
        store.read_cohort(FORMAT_2 / "cut_to_a_third.npz")


def test_format_1_gets_its_people_joined_and_its_lengths_evened(tmp_path, monkeypatch):
    rng, lengths = np.random.default_rng(0), [90, 70] * 6
    patterns = np.eye(16) + 0.4 * rng.normal(size=(6, 16, 16))
    series = [rng.normal(size=(length, 16)) @ patterns[row // 2] for row, length in enumerate(lengths)]
    even = Cohort.from_arrays({"mine": [one[:20] for one in series]}, ["control", "patient"] * 6)
    ids = [f"OAS3900{row // 2}_MR_d{row:04d}" for row in range(12)]
    signals = Signals.from_series(even.scans.atlas("mine"), series)
    with monkeypatch.context() as patch:
        patch.setattr(store, "FORMAT", 1)
        old = Cohort(Scans(ids, ids, even.sites, {"mine": signals}), even.labels, even.confounds)
        store.write_cohort(old, tmp_path / "old.npz")
    cohort = store.read_cohort(tmp_path / "old.npz")
    assert (cohort.ids.tolist(), cohort.persons.tolist()) == (ids, [scan[:8] for scan in ids])
    assert (set(frame_counts(cohort.scans)), cohort.confounds["frames"].tolist()) == ({70}, lengths)
