"""The flags that describe a cohort, for every command that reads one."""

import argparse
from typing import Any

from atlasite.io.layouts import LAYOUTS

CONTENTS = ("time_by_region", "region_by_time", "correlation", "fisher_z")

_OPTIONS: dict[str, dict[str, Any]] = {
    "phenotype": {"metavar": "FILE", "help": "the table of labels and sites: CSV, TSV or xlsx"},
    "atlases": {
        "metavar": "A,B",
        "type": lambda text: [name.strip() for name in text.split(",")],
        "help": "the atlases to read (default: all)",
    },
    "id_column": {"metavar": "NAME", "help": "the column that names the scan or its person"},
    "label_column": {"metavar": "NAME", "help": "the column of classes"},
    "site_column": {"metavar": "NAME", "help": "the column of sites"},
    "person_column": {
        "metavar": "NAME",
        "help": "the column that tells which scans are of one person or family; it overrules every guess",
    },
    "classes": {
        "metavar": "A,B=C+D",
        "help": "the classes to keep (default: all); MCI=EMCI+LMCI merges labels, and autism=HFA renames one",
    },
    "confounds": {
        "metavar": "A,B",
        "type": lambda text: [name.strip() for name in text.split(",")],
        "help": "columns to treat as confounds, besides age, sex, motion and the number of frames",
    },
    "layout": {"choices": LAYOUTS, "help": "the tool that wrote the files"},
    "content": {"choices": CONTENTS, "help": "what each file holds, if that cannot be detected"},
    "pattern": {
        "metavar": "GLOB",
        "help": "read only the scan files whose path matches, such as '*task-rest*'; | is 'or'",
    },
    "max_constant": {
        "metavar": "SHARE",
        "type": float,
        "help": "exclude a scan with more than this share of constant regions in an atlas",
    },
    "even_lengths": {
        "action": argparse.BooleanOptionalAction,
        "help": "whether to cut a site's scans to one length, if lengths differ between its classes",
    },
}


def add_cohort_options(parser: argparse.ArgumentParser) -> None:
    """Add a flag for each argument of ``load_cohort`` to a command's parser."""
    group = parser.add_argument_group("reading the cohort", "Each is found automatically where that is unambiguous.")
    for name, settings in _OPTIONS.items():
        group.add_argument(f"--{name.replace('_', '-')}", **settings)


def cohort_options(args: argparse.Namespace) -> dict[str, Any]:
    """Return the keyword arguments for ``load_cohort`` that the user gave."""
    return {name: value for name in _OPTIONS if (value := getattr(args, name)) is not None}
