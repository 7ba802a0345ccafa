"""Make region series from fMRIPrep output or 4-D NIfTI images in MNI space."""

import argparse
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

from atlasite.errors import InputError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("images", type=Path, metavar="FOLDER", help="the images, at any depth")
    parser.add_argument("--output", type=Path, required=True, metavar="DIR", help="gets <atlas>/<scan>.tsv")
    parser.add_argument(
        "--atlas",
        action="append",
        required=True,
        metavar="NAME|FILE",
        help="aal116, ho48, schaefer100, basc122 and others, or a label volume; repeat for several",
    )
    parser.add_argument(
        "--atlas-dir", type=Path, action="append", default=[], metavar="DIR", help="look for atlas volumes here first"
    )
    parser.add_argument("--offline", action="store_true", help="never download an atlas")
    parser.add_argument(
        "--confounds",
        metavar="A,B|none",
        help="what to regress out of fMRIPrep's runs: a strategy (basic, simple, scrubbing or compcor) and any "
        "columns, in which * is a wildcard (default: basic,global_signal)",
    )
    parser.add_argument(
        "--keep-non-steady", action="store_true", help="with columns alone: keep the first frames that fMRIPrep flags"
    )
    parser.add_argument(
        "--ignore-header-space", action="store_true", help="take images whose headers wrongly state another space"
    )
    parser.add_argument("--space", help="the MNI space to use, if fMRIPrep wrote several")
    parser.add_argument("--task", help="the task to use, if there are several")
    parser.add_argument("--jobs", type=int, default=1, metavar="N", help="images to work on at once (default: 1)")


def _columns(text: str | None) -> list[str] | None:
    if text is None:
        return None
    return [] if text.lower() == "none" else [name.strip() for name in text.split(",")]


def execute(args: argparse.Namespace) -> int:
    from tqdm import tqdm

    from atlasite.io.extraction.batch import choose_recipe, extract
    from atlasite.io.extraction.images import find_images
    from atlasite.io.extraction.parcellations import parcellation

    if args.jobs < 1:
        raise InputError(f"--jobs is {args.jobs}. Give 1 or more.")
    for folder in args.atlas_dir:
        if not folder.is_dir():
            raise InputError(f"--atlas-dir {folder} is not a folder. Check the path.")
    found = find_images(args.images, space=args.space, task=args.task)
    if args.ignore_header_space:
        found = replace(found, images=[replace(image, skip_space_check=True) for image in found.images])
    recipe = choose_recipe(found, _columns(args.confounds), keep_non_steady=args.keep_non_steady)
    parcellations = [parcellation(given, args.atlas_dir, download=not args.offline) for given in args.atlas]
    print(f"Images: {len(found.images)}, in {found.space or 'what is taken to be MNI space'}", *found.notes, sep="\n")
    print("Atlases:", ", ".join(f"{one.atlas.name} ({len(one.atlas)} regions)" for one in parcellations))
    print("Confounds:", ", ".join(recipe.confounds) or "none")
    if recipe.thresholds:
        print("Scrubbing:", ", ".join(f"{name} = {value}" for name, value in recipe.thresholds.items()))

    counts: Counter[str] = Counter()
    outcomes = extract(found, parcellations, args.output, recipe, args.jobs)
    for outcome in tqdm(outcomes, total=len(found.images), unit="image", disable=None):
        counts[outcome.status] += 1
        for message in outcome.messages:
            tqdm.write(f"{outcome.id}{' failed' if outcome.status == 'failed' else ''}: {message}", file=sys.stderr)
    print(f"{counts['extracted']} extracted, {counts['kept']} already there, {counts['failed']} failed: {args.output}")
    return 1 if counts["failed"] else 0
