"""The outer folds on which a whole cohort is tested."""

from typing import Literal

from atlasite.data.cohort import Cohort
from atlasite.data.splits import Split, leave_site_out, stratified_folds
from atlasite.errors import InputError, suggest

PROTOCOLS = ("kfold", "site_out")
Protocol = Literal["kfold", "site_out"]
Folds = dict[int | str, Split]  # by number, or by the site left out


def can_leave_out(cohort: Cohort, split: Split) -> bool:
    """Return whether the test site has two scans to adapt to, and the other sites two classes to learn from."""
    sources, target = split
    return len(target) > 1 and len(set(cohort.labels[sources])) > 1


def outer_folds(cohort: Cohort, protocol: Protocol, n_folds: int, seed: int) -> Folds:
    """Return the training and test scans of each fold, by its number or by the site that it leaves out.

    Parameters
    ----------
    cohort : Cohort
    protocol : {"kfold", "site_out"}
    n_folds, seed : int
        Of ``"kfold"``.
    """
    if protocol not in PROTOCOLS:
        raise InputError(f"There is no protocol {protocol!r}. {suggest(str(protocol), PROTOCOLS)}")
    if protocol == "kfold":
        return dict(enumerate(stratified_folds(cohort.scans, cohort.labels, n_folds, seed)))
    splits = {site: leave_site_out(cohort.scans, site) for site in sorted(set(cohort.sites.tolist()))}
    if not (folds := {site: split for site, split in splits.items() if can_leave_out(cohort, split)}):
        raise InputError("site_out needs two sites or more, and two classes among the sources. Use kfold.")
    return folds
