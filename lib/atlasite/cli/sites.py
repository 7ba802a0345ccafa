"""The flags that choose some of a folder's sites, for the commands that fit or apply a model."""

import argparse
from typing import TYPE_CHECKING

from atlasite.errors import InputError, check_sites

if TYPE_CHECKING:
    from atlasite.data.cohort import Cohort


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def add_site_options(parser: argparse.ArgumentParser) -> None:
    """Add ``--sites`` and ``--exclude-sites`` to a command's parser."""
    group = parser.add_mutually_exclusive_group()
    group.add_argument("--sites", type=_names, metavar="A,B", help="use only the scans of these sites")
    group.add_argument("--exclude-sites", type=_names, metavar="A,B", help="leave out the scans of these sites")


def at_chosen_sites(cohort: "Cohort", args: argparse.Namespace) -> "Cohort":
    """Return the cohort with the scans of the sites that were not chosen moved to ``excluded``."""
    if not (named := args.sites or args.exclude_sites):
        return cohort
    present = set(cohort.sites.tolist())
    check_sites(named, present)
    if not (chosen := set(named) if args.sites else present - set(named)):
        raise InputError("--exclude-sites leaves no scan. Keep at least one site.")
    others = [row for row, site in enumerate(cohort.sites.tolist()) if site not in chosen]
    return cohort._without(dict.fromkeys(others, "is from a site that was not chosen"), [])
