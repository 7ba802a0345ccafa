"""Report what a folder holds, and write a parameter file for it."""

import argparse
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from atlasite.cli.cohort_options import add_cohort_options, cohort_options
from atlasite.errors import InputError

if TYPE_CHECKING:
    from atlasite.data.cohort import Cohort

MAX_FOLDS = 10


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="the cohort's series or matrices")
    parser.add_argument("--write-params", type=Path, metavar="FILE", help="a new .yaml file for ./run_all.sh FILE")
    add_cohort_options(parser)


def execute(args: argparse.Namespace) -> int:
    from atlasite.io.loading import load_cohort
    from atlasite.io.quality import overview

    path, options = args.write_params, cohort_options(args)
    if path is not None and path.suffix not in (".yaml", ".yml"):
        raise InputError(f"A parameter file's name ends in .yaml, unlike {path}. Choose another name.")
    if path is not None and path.exists():
        raise InputError(f"{path} exists already. Delete it, or choose another name.")
    cohort = load_cohort(args.folder, **options)
    print(overview(cohort))
    if path is not None:
        _write_parameters(path, args.folder, options, cohort)
    return 0


def _write_parameters(path: Path, folder: Path, options: dict[str, Any], cohort: "Cohort") -> None:
    from atlasite.data.classes import class_of_cases
    from atlasite.data.splits import rarest_class
    from atlasite.files import write_text
    from atlasite.io.loading import available_atlases
    from atlasite.yaml_text import to_yaml

    classes = sorted(set(cohort.labels.tolist()))
    rarest, people = rarest_class(cohort.scans, cohort.labels)
    if len(classes) < 2 or people < 2:
        problem = f"every scan is {rarest!r}" if len(classes) < 2 else f"class {rarest!r} has one person"
        raise InputError(
            f"{path} was not written: {problem}, and cross-validation needs two classes of two people or more. "
            "Add scans, blank the labels of a tiny class, or choose another --label-column."
        )
    if unnamed := set(cohort.scans.atlases) - set(available_atlases(folder, **options)):
        raise InputError(
            f"{path} was not written: a run finds atlases by the names of files and folders. "
            f"Put the scans in a folder named {unnamed.pop()}, and check again."
        )
    source = {"folder": str(folder.expanduser().absolute())} | {k: v for k, v in options.items() if k != "atlases"}
    if "phenotype" in source:
        source["phenotype"] = str(Path(source["phenotype"]).expanduser().absolute())
    parameters: dict[str, Any] = {
        "format": 1,
        "name": re.sub(r"[^A-Za-z0-9_-]+", "-", path.stem).strip("-_") or "cohort",
        "cohort": source,
        "atlases": cohort.scans.atlases,
    }
    if len(classes) == 2:
        parameters["positive_class"] = class_of_cases(*classes)
    parameters["folds"] = min(MAX_FOLDS, people)
    write_text(path, to_yaml(parameters))
    positive = f" The positive class is {parameters['positive_class']!r}." if len(classes) == 2 else ""
    print(f"\nWrote {path}, with {parameters['folds']} folds.{positive} Next: atlasite run {path} --only 12")
    print("That is notebook 12, your own study. Without --only, the papers' experiments run too, and take far longer.")
