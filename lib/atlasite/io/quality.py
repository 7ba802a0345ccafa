"""What ``atlasite check`` reports: a cohort's size, its regions without signal and its duplicate scans."""

import pandas as pd

from atlasite.data.cohort import Cohort
from atlasite.data.intake.assembly import count_constant
from atlasite.data.intake.duplicates import duplicate_rows
from atlasite.data.intake.log import examples
from atlasite.data.scans import Signals


def constant_regions(cohort: Cohort) -> pd.DataFrame:
    """Return ``id, site, atlas, n_constant``, with a row for each scan and atlas that has constant regions."""
    rows = [
        (str(scan), str(site), atlas, count)
        for atlas, signals in cohort.scans.signals.items()
        for scan, site, array in zip(cohort.ids, cohort.sites, signals.arrays, strict=True)
        if (count := count_constant(array, signals.is_series))
    ]
    return pd.DataFrame(rows, columns=["id", "site", "atlas", "n_constant"])


def duplicates(cohort: Cohort) -> list[list[str]]:
    """Return the ids of each group of scans that are identical, or one recording preprocessed twice."""
    return [cohort.ids[rows].tolist() for rows in duplicate_rows(cohort.scans)]


def _counted(count: int, one: str, many: str | None = None) -> str:
    return f"{count} {one if count == 1 else many or f'{one}s'}"


def _atlas(signals: Signals) -> str:
    lengths = sorted({len(array) for array in signals.arrays})
    span = f"{lengths[0]} to {lengths[-1]}" if len(lengths) > 1 else lengths[0]
    content = f"series of {span} time points" if signals.is_series else "matrices"
    centroids = "" if signals.atlas.located else ", no centroids"
    return f"{signals.atlas.name}: {len(signals.atlas)} regions, {content}{centroids}"


def _classes(cohort: Cohort) -> list[str]:
    counts = pd.crosstab(cohort.sites, cohort.labels).rename_axis(index=None, columns=None)
    lines = pd.concat([counts, counts.sum().to_frame("(total)").T]).to_string().splitlines()
    if lone := counts.index[(counts > 0).sum(axis=1) == 1].tolist():
        lines.append(f"Only one class at {', '.join(lone)}: AUC and some other metrics will be empty there.")
    return lines


def _excluded(cohort: Cohort) -> list[str]:
    return [
        f"{len(ids)} × {reason}: {examples(ids.tolist(), 5)}" for reason, ids in cohort.excluded.groupby("reason")["id"]
    ]


def _constant(cohort: Cohort) -> list[str]:
    lines = []
    for atlas, scans in constant_regions(cohort).groupby("atlas"):
        worst = scans.nlargest(5, "n_constant")
        sites = ", ".join(f"{site} {count}" for site, count in scans["site"].value_counts().items())
        most = ", ".join(f"{scan} {count}" for scan, count in zip(worst["id"], worst["n_constant"], strict=True))
        lines += [f"{atlas}: {_counted(len(scans), 'scan')} ({sites})", f"  most regions: {most}"]
    return lines


def overview(cohort: Cohort) -> str:
    """Return the text that ``atlasite check`` prints."""
    has_groups = "families" in cohort.precautions
    found = [
        _counted(len(cohort), "scan"),
        _counted(len(set(cohort.persons)), "person", "people or families" if has_groups else "people"),
        _counted(len(set(cohort.sites)), "site"),
        _counted(len(set(cohort.labels)), "class", "classes"),
    ]
    confounds = f"Confounds: {', '.join(cohort.confounds.columns) or 'none'}"
    sections = {
        "Found": [", ".join(found), *map(_atlas, cohort.scans.signals.values()), confounds],
        "Class by site": _classes(cohort),
        "Excluded": _excluded(cohort),
        "Constant regions": _constant(cohort),
        "Duplicates": [" = ".join(ids) for ids in duplicates(cohort)],
        "Notes": list(cohort.notes),
    }
    return "\n\n".join(f"{title}\n  " + "\n  ".join(lines or ["none"]) for title, lines in sections.items())
