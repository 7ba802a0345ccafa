"""Puts a cohort on disk as users bring it."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.io import savemat

import atlasite
from atlasite.data.connectivity import shrunk_correlation
from atlasite.data.scans import Scans

DDNN_NAMES = {"aal116": "AAL116", "ho48": "harvard48"}


def small_cohort(n_scans=4, atlases=("aal116to6",), time_points=24, **settings):
    """A synthetic cohort with short series, whose ids are sub-01, sub-02 and so on."""
    cohort = atlasite.synthetic_cohort(n_scans, n_sites=2, atlases=atlases, **settings)
    ids = [f"sub-{row + 1:02d}" for row in range(n_scans)]
    signals = {
        name: one.from_series(one.atlas, [series[:time_points] for series in one.arrays])
        for name, one in cohort.scans.signals.items()
    }
    return replace(cohort, scans=Scans(ids, ids, cohort.sites, signals))


def write_participants(folder, cohort):
    folder.mkdir(parents=True, exist_ok=True)
    table = pd.DataFrame({"participant_id": cohort.ids, "group": cohort.labels, "site": cohort.sites})
    table.join(cohort.confounds).to_csv(folder / "participants.tsv", sep="\t", index=False)


def write_plain(folder, cohort):
    """``<atlas>/<id>.tsv``, ``<atlas>/atlas.tsv`` and ``participants.tsv``. Returns the folder."""
    write_participants(folder, cohort)
    for name, signals in cohort.scans.signals.items():
        (folder / name).mkdir(exist_ok=True)
        signals.atlas.to_table().to_csv(folder / name / "atlas.tsv", sep="\t", index=False)
        for scan, series in zip(cohort.ids, signals.arrays, strict=True):
            write_series(folder / name / f"{scan}.tsv", series, signals.atlas.labels)
    return folder


def write_series(path, series, header=(), delimiter="\t"):
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savetxt(path, series, fmt="%.8f", delimiter=delimiter, header=delimiter.join(header), comments="")


def write_ddnn(folder, cohort, numbers=None, *, flat=False, matrices=False):
    """``sub-<label><number>_<atlas>_features_timeseries.mat``, in a folder per scan. Returns the folder.

    The cohort's labels must be groups of the collection. ``numbers`` has an entry per scan, by default its position:
    give a Mātai player's baseline and postseason scans the same one.
    """
    numbers = [f"{row + 1:04d}" for row in range(len(cohort))] if numbers is None else numbers
    for row, (label, number) in enumerate(zip(cohort.labels, numbers, strict=True)):
        scan = f"sub-{label}{number}"
        home = folder if flat else folder / scan
        home.mkdir(parents=True, exist_ok=True)
        for name, signals in cohort.scans.signals.items():
            stem, series = f"{scan}_{DDNN_NAMES.get(name, name)}", signals.arrays[row]
            savemat(home / f"{stem}_features_timeseries.mat", {"data": series})
            if matrices:
                savemat(home / f"{stem}_correlation_matrix.mat", {"data": shrunk_correlation(series)})
    return folder


def assert_same_connectivity(loaded, cohort, atlas=None):
    """Compares with NumPy's own correlation of the series that were written."""
    expected = [np.corrcoef(series.T) for series in cohort.scans.series(atlas or cohort.scans.atlases[0])]
    np.testing.assert_allclose(loaded.scans.connectivity(atlas or loaded.scans.atlases[0]), expected, atol=1e-5)


def noted(cohort, text):
    return any(text in note for note in cohort.notes)


def reasons(cohort):
    return dict(zip(cohort.excluded["id"], cohort.excluded["reason"], strict=True))
