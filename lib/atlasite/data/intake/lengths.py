"""Evening out scan lengths that differ between the classes of a site.

Connectivity from fewer frames is noisier, and a classifier learns to see that. So where patients move more, and lose
more frames to censoring, length alone passes for disease. Lengths that differ only between sites are the sites' effect.
"""

import math
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import stats

from atlasite.data.intake.log import Log, examples
from atlasite.data.scans import Scans, Signals
from atlasite.errors import InputError

LEVEL = 0.05  # of the test's significance
# A class takes part in the test only if it has this many people in the cohort, and that many at the site.
MIN_PEOPLE, MIN_AT_SITE = 5, 2
# This share of a class, rounded up, counts as a few short scans, which never set the length of the others.
FEW = 0.1
# Lengths that differ by less than this share are as good as equal.
TRIVIAL = 0.05
# Sites that hold no more than this share of the scans move the cohort's accuracy little, and are only reported.
NEGLIGIBLE_SHARE = 0.05
# A site loses more than this share of its frames only if the user says so.
MAX_LOSS = 0.25


def frame_counts(scans: Scans) -> np.ndarray | None:
    """Return each scan's number of time points, or None if there are only matrices."""
    series = next((signals.arrays for signals in scans.signals.values() if signals.is_series), None)
    return None if series is None else np.array([len(one) for one in series])


def _compared_people(scans: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each person, site and class with the mean number of frames, leaving out the tiny classes."""
    people = scans.groupby(["site", "label", "person"], as_index=False)["frames"].mean()
    in_cohort = people.groupby("label")["person"].transform("nunique")
    at_site = people.groupby(["site", "label"])["person"].transform("size")
    return people[(in_cohort >= MIN_PEOPLE) & (at_site >= MIN_AT_SITE)]


def _usual_least(frames: pd.Series) -> float:
    """Return the shortest length after a few short ones are set aside."""
    return np.sort(frames)[math.ceil(FEW * len(frames))]


def _uneven_sites(people: pd.DataFrame) -> list[str]:
    """Return the sites whose classes differ in length, by more than a trivial share and by a Kruskal-Wallis test.

    The test is made at each site, and then summed over the sites that are too small to show a difference alone.
    """
    tests: dict[str, tuple[float, int]] = {}
    large = set()
    for site, local in people.groupby("site"):
        classes = [frames for _, frames in local.groupby("label")["frames"]]
        if len(classes) > 1 and local["frames"].nunique() > 1:
            tests[str(site)] = stats.kruskal(*classes).statistic, len(classes) - 1
            means = [frames.clip(lower=_usual_least(frames)).mean() for frames in classes]
            large |= {site} if min(means) < (1 - TRIVIAL) * max(means) else set()
    alone = [site for site, test in tests.items() if stats.chi2.sf(*test) < LEVEL / len(tests)]
    others = [test for site, test in tests.items() if site not in alone]
    significant = list(tests) if others and stats.chi2.sf(*np.sum(others, axis=0)) < LEVEL else alone
    return [site for site in significant if site in large]


def _common_length(scans: pd.DataFrame) -> int:
    """Return the length to cut a site's scans to. A few short scans lower it only if that costs next to nothing."""
    least = (1 - TRIVIAL) * scans.groupby("label")["frames"].agg(_usual_least).min()
    return int(scans["frames"][scans["frames"] >= least].min())


def _difference(scans: pd.DataFrame, sites: Collection[str], has_sites: bool) -> str:
    medians = scans[scans["site"].isin(sites)].groupby("label")["frames"].median()
    where = f" at {examples(list(sites))}" if has_sites else ""
    by_class = ", ".join(f"{label} {frames:g}" for label, frames in medians.items())
    return f"Scan lengths differed between the classes{where} (median frames: {by_class})"


def _cut(signals: Signals, lengths: np.ndarray) -> Signals:
    if not signals.is_series:
        return signals
    arrays = [
        series if len(series) <= length else Signals.from_series(signals.atlas, [series[:length]]).arrays[0]
        for series, length in zip(signals.arrays, lengths, strict=True)
    ]
    return replace(signals, arrays=arrays)


def cut_to_even_lengths(scans: Scans, labels: np.ndarray, at_any_cost: bool, log: Log) -> Scans:
    """Cut a site's scans to one length, if their lengths differ between its classes.

    Parameters
    ----------
    scans, labels
        The cohort's scans, and the classes that will be compared.
    at_any_cost
        Whether the user asked for it. If not, it is an ``InputError`` when a site would lose much of its data.
    log
        Receives a note, and the scans to exclude because they are shorter than their site's common length.

    Returns
    -------
    Scans
        All the scans. Each that was cut keeps its first frames, whatever its class.
    """
    if (frames := frame_counts(scans)) is None or np.ptp(frames) == 0:
        return scans
    table = pd.DataFrame({"site": scans.sites, "label": labels, "person": scans.persons, "frames": frames})
    people = _compared_people(table)
    if not (sites := _uneven_sites(people)):
        return scans
    is_compared = pd.MultiIndex.from_frame(table[["site", "label"]]).isin(people.set_index(["site", "label"]).index)
    compared = table[is_compared]
    difference = _difference(compared, sites, table["site"].nunique() > 1)
    if (share := table["site"].isin(sites).mean()) <= NEGLIGIBLE_SHARE and not at_any_cost:
        log.notes.append(
            f"{difference}. Those scans are {share:.0%} of the cohort and were not cut, so a score for them alone may "
            "be too high."
        )
        log.precautions.append("uncut")
        return scans

    common = {site: _common_length(compared[compared["site"] == site]) for site in sites}
    lengths = np.array([common.get(site, count) for site, count in zip(scans.sites, frames, strict=True)])
    too_short = (frames < lengths) & is_compared
    kept = np.where(too_short, 0, np.minimum(frames, lengths))
    span = " to ".join(map(str, sorted({min(common.values()), max(common.values())})))
    if (loss := largest_loss(frames, kept, scans.sites)) > MAX_LOSS and not at_any_cost:
        raise InputError(
            f"{difference}, and a classifier can take length for class. Cutting the scans to {span} frames would "
            f"drop {'up to ' if len(sites) > 1 else ''}{loss:.0%} of their data. Choose --even-lengths to cut them, or "
            "--no-even-lengths to keep them whole, with length as a confound (`even_lengths`: true or false)."
        )
    for scan, length in zip(scans.ids[too_short].tolist(), lengths[too_short], strict=True):
        log.exclude(scan, f"has fewer than the {length} frames that its site's scans were cut to", "too_short")
    log.notes.append(f"{difference}, so they were evened out: each scan there keeps its first {span} frames.")
    log.precautions.append("cut")
    signals = {name: _cut(one, lengths) for name, one in scans.signals.items()}
    return Scans(scans.ids, scans.persons, scans.sites, signals)


def largest_loss(supplied: np.ndarray, kept: np.ndarray, sites: np.ndarray) -> float:
    """Return the largest share of its frames that any site loses, given each scan's frames before and after."""
    return max(1 - kept[sites == site].sum() / supplied[sites == site].sum() for site in np.unique(sites))


def with_frames(confounds: pd.DataFrame, scans: Scans) -> pd.DataFrame:
    """Return the confounds with the column ``frames`` added, if the scans differ in length."""
    if (frames := frame_counts(scans)) is None or np.ptp(frames) == 0:
        return confounds
    return confounds.rename(columns={"frames": "frames (named)"}).assign(frames=frames)
