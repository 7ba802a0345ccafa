"""Show the connections that a model from `atlasite fit` relies on, as tables, on a brain and on a page."""

import argparse
from pathlib import Path

from atlasite.cli.cohort_options import add_cohort_options, cohort_options
from atlasite.cli.predict import open_inputs
from atlasite.cli.sites import add_site_options
from atlasite.errors import InputError

PRINTED = 10


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="the model's file")
    parser.add_argument(
        "folder", type=Path, nargs="?", metavar="FOLDER", help="scans, which add Haufe's patterns; they need no labels"
    )
    parser.add_argument(
        "--output", type=Path, required=True, metavar="DIR", help="the folder that gets edges.csv and index.html"
    )
    parser.add_argument("--site", help="the site of every scan, in place of a table's column")
    parser.add_argument("--device", default="cpu", help="for aidfusion: cpu (default), auto, cuda or cuda:N")
    add_site_options(parser)
    add_cohort_options(parser)


def execute(args: argparse.Namespace) -> int:
    from atlasite.models.explanation import explanation_of
    from atlasite.models.storage import load_model
    from atlasite.report.explanation import explanation_files, output_folder
    from atlasite.studies.your_study.saved_model_text import explanation_methods

    output = output_folder(args.output)
    if args.folder is None:
        of_sites = [name for name in ("site", "sites", "exclude_sites") if getattr(args, name) is not None]
        if given := [*cohort_options(args), *of_sites]:
            raise InputError(f"--{given[0].replace('_', '-')} describes scans. Give their FOLDER, or leave it out.")
        model = load_model(args.model, device=args.device)
        explanation = explanation_of(model)
    else:
        if output.path.resolve().is_relative_to(args.folder.expanduser().resolve()):
            raise InputError(
                f"--output {args.output} is in the cohort's folder, and would be read with it. Name another."
            )
        model, cohort = open_inputs(args, labelled=bool(args.classes))
        explanation = explanation_of(model, cohort.scans)
    output.replace_all(explanation_files(explanation, args.model.stem, explanation_methods(model, explanation)))
    for note in explanation.notes:
        print(note)
    for label, edges in explanation.edges.query("weight != 0").groupby("class"):
        print(f"Connections with the largest weights (positive favours {label}):")
        top = edges.head(PRINTED)[["atlas", "region_a", "region_b", "weight"]]
        print(top.to_string(index=False, float_format="{:.3g}".format))
    print(f"For research and not diagnosis: open {args.output / 'index.html'}")
    return 0
