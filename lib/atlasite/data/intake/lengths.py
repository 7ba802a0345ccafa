"""Evening out scan lengths that differ between the classes of a site.

Connectivity from fewer frames is noisier, and a classifier learns to see that. So where patients move more, and lose
more frames to censoring, length alone passes for disease. Lengths that differ only between sites are the sites' effect.
"""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import stats

from atlasite.data.intake.log import LENGTHS_NOTE, examples
from atlasite.data.scans import Scans, Signals

LEVEL = 0.05  # of the test's significance
# Sites that hold no more than this share of the scans move the cohort's accuracy little, and are only reported.
NEGLIGIBLE_SHARE = 0.05
# A scan under this share of the shortest class's median length is excluded, rather than all being cut to it.
TOO_SHORT = 0.5


def frame_counts(scans: Scans) -> np.ndarray | None:
    """Return each scan's number of time points, or None if there are only matrices."""
    series = next((signals.arrays for signals in scans.signals.values() if signals.is_series), None)
    return None if series is None else np.array([len(one) for one in series])


def _uneven_sites(table: pd.DataFrame) -> list[str]:
    """The sites whose classes differ in length by a Kruskal-Wallis test, at that site or summed over sites."""
    tests: dict[str, tuple[float, int]] = {}
    for site, scans in table.groupby("site"):
        classes = [lengths for _, lengths in scans.groupby("label")["frames"]]
        if len(classes) > 1 and scans["frames"].nunique() > 1:
            tests[str(site)] = stats.kruskal(*classes).statistic, len(classes) - 1
    alone = [site for site, test in tests.items() if stats.chi2.sf(*test) < LEVEL / len(tests)]
    others = [test for site, test in tests.items() if site not in alone]
    return list(tests) if others and stats.chi2.sf(*np.sum(others, axis=0)) < LEVEL else alone


def _common_length(scans: pd.DataFrame) -> int:
    least = TOO_SHORT * scans.groupby("label")["frames"].median().min()
    return int(scans["frames"][scans["frames"] >= least].min())


def _difference(table: pd.DataFrame, sites: Collection[str]) -> str:
    medians = table[table["site"].isin(sites)].groupby("label")["frames"].median()
    where = f" at {examples(list(sites))}" * (table["site"].nunique() > 1)
    by_class = ", ".join(f"{label} {frames:g}" for label, frames in medians.items())
    return f"{LENGTHS_NOTE}{where} (median frames: {by_class})"


def _cut(signals: Signals, lengths: np.ndarray) -> Signals:
    if not signals.is_series:
        return signals
    arrays = [
        series if len(series) <= length else Signals.from_series(signals.atlas, [series[:length]]).arrays[0]
        for series, length in zip(signals.arrays, lengths, strict=True)
    ]
    return replace(signals, arrays=arrays)


def even_lengths(scans: Scans, labels: np.ndarray) -> tuple[Scans, dict[int, str], list[str]]:
    """Cut a site's scans to one length, if their lengths differ between its classes.

    Parameters
    ----------
    scans
        The cohort's scans.
    labels
        The classes that will be compared.

    Returns
    -------
    scans : Scans
        All the scans. Each that was cut keeps its first frames, whatever its class.
    too_short : dict
        The reason to exclude each scan that is shorter than its site's common length, by position.
    notes : list of str
        What was found; empty if the lengths do not differ.
    """
    if (frames := frame_counts(scans)) is None:
        return scans, {}, []
    table = pd.DataFrame({"site": scans.sites, "label": labels, "frames": frames})
    if not (sites := _uneven_sites(table)):
        return scans, {}, []
    if (share := table["site"].isin(sites).mean()) <= NEGLIGIBLE_SHARE:
        note = f"{_difference(table, sites)}. Those scans are {share:.0%} of the cohort and were not cut, "
        return scans, {}, [f"{note}so a score for them alone may be too high."]

    common = {site: _common_length(table[table["site"] == site]) for site in sites}
    lengths = np.array([common.get(site, count) for site, count in zip(scans.sites, frames, strict=True)])
    signals = {name: _cut(one, lengths) for name, one in scans.signals.items()}
    too_short = {
        row: f"has fewer than the {lengths[row]} frames that its site's scans were cut to"
        for row in np.flatnonzero(frames < lengths).tolist()
    }
    kept = " to ".join(map(str, sorted({min(common.values()), max(common.values())})))
    note = f"{_difference(table, sites)}, so they were evened out: each scan there keeps its first {kept} frames."
    return Scans(scans.ids, scans.persons, scans.sites, signals), too_short, [note]


def with_frames(confounds: pd.DataFrame, scans: Scans) -> pd.DataFrame:
    """Return the confounds with the column ``frames`` added, if the scans differ in length."""
    if (frames := frame_counts(scans)) is None or np.ptp(frames) == 0:
        return confounds
    return confounds.rename(columns={"frames": "frames (named)"}).assign(frames=frames)
