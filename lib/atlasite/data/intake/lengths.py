"""Evening out scan lengths that differ between the classes of a site.

Connectivity from fewer frames is noisier, and a classifier learns to see that. So where patients move more, and lose
more frames to censoring, length alone passes for disease. Lengths that differ only between sites are the sites' effect.
"""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import stats

from atlasite.data.cohort import LENGTHS_NOTE, Cohort
from atlasite.data.intake.log import examples
from atlasite.data.scans import Scans, Signals

LEVEL = 0.05
# Sites that hold no more than this share of the scans move the cohort's accuracy little, and are only reported.
NEGLIGIBLE_SHARE = 0.05
# A scan under this share of the shortest class's median length is excluded, rather than all being cut to it.
TOO_SHORT = 0.5


def frame_counts(scans: Scans) -> np.ndarray | None:
    """Each scan's number of time points; None if there are only matrices."""
    series = next((signals.arrays for signals in scans.signals.values() if signals.is_series), None)
    return None if series is None else np.array([len(one) for one in series])


def _uneven_sites(table: pd.DataFrame) -> list[str]:
    """Those where a Kruskal-Wallis test finds the classes' lengths to differ: alone, or else summed over sites."""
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


def with_even_lengths(cohort: Cohort) -> Cohort:
    """Cut a site's scans to one length, if their lengths differ between its classes.

    Parameters
    ----------
    cohort : with the classes that will be compared.

    Returns
    -------
    The cohort, with a note on what was found. Each scan that was cut keeps its first frames, whatever its class.
    """
    if (frames := frame_counts(cohort.scans)) is None:
        return cohort
    table = pd.DataFrame({"site": cohort.sites, "label": cohort.labels, "frames": frames})
    if not (sites := _uneven_sites(table)):
        return cohort
    if (share := table["site"].isin(sites).mean()) <= NEGLIGIBLE_SHARE:
        note = f"{_difference(table, sites)}. Those scans are {share:.0%} of the cohort and were not cut, "
        return replace(cohort, notes=(*cohort.notes, f"{note}so a score for them alone may be too high."))

    common = {site: _common_length(table[table["site"] == site]) for site in sites}
    lengths = np.array([common.get(site, count) for site, count in zip(cohort.sites, frames, strict=True)])
    signals = {name: _cut(one, lengths) for name, one in cohort.scans.signals.items()}
    cut = replace(cohort, scans=Scans(cohort.ids, cohort.persons, cohort.sites, signals))
    short = frames < lengths
    reasons = [f"has fewer than the {length} frames that its site's scans were cut to" for length in lengths[short]]
    excluded = pd.DataFrame({"id": cohort.ids[short], "reason": reasons}, dtype=str)
    kept = " to ".join(map(str, sorted({min(common.values()), max(common.values())})))
    note = f"{_difference(table, sites)}, so they were evened out: each scan there keeps its first {kept} frames."
    return replace(
        cut[~short], excluded=pd.concat([cohort.excluded, excluded], ignore_index=True), notes=(*cohort.notes, note)
    )
