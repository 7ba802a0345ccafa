"""Score new scans, which need no labels, with a model from `atlasite fit`."""

import argparse
import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

from atlasite.cli.cohort_options import add_cohort_options
from atlasite.cli.fit import describe, read_scans
from atlasite.cli.sites import add_site_options
from atlasite.errors import InputError

if TYPE_CHECKING:
    from atlasite.data.cohort import Cohort
    from atlasite.models.saved import SavedModel


def configure_scoring(parser: argparse.ArgumentParser, output: str, output_help: str) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="the model's file")
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="the scans to score")
    parser.add_argument("--output", type=Path, required=True, metavar=output, help=output_help)
    parser.add_argument("--site", help="the site of every scan, in place of a table's column")
    parser.add_argument(
        "--adapt-to-batch",
        metavar="SHARES",
        help="set the model to these scans' site, given their class shares: control=0.7,patient=0.3, or 'training' "
        "for those of the training scans (default: score each scan alone)",
    )
    parser.add_argument("--device", default="cpu", help="for aidfusion: cpu (default), auto, cuda or cuda:N")
    add_site_options(parser)
    add_cohort_options(parser)


def configure(parser: argparse.ArgumentParser) -> None:
    configure_scoring(parser, "CSV", "gets a row per scan")


def open_inputs(args: argparse.Namespace, *, labelled: bool) -> tuple["SavedModel", "Cohort"]:
    """Return the model and the scans to score, which keep all their frames. Print what was read."""
    from dataclasses import replace

    from atlasite.data.atlases import canonical_name
    from atlasite.data.scans import Scans
    from atlasite.models.storage import load_model

    model = load_model(args.model, device=args.device)
    if (shares := getattr(args, "adapt_to_batch", None)) is not None:
        model = model.adapting(shares)
    if args.atlases and set(map(canonical_name, args.atlases)) != set(model.atlases):
        raise InputError(f"The model needs exactly {', '.join(model.atlases)}. Leave out --atlases.")
    if args.even_lengths:
        raise InputError("A saved model scores scans as they are, whatever their labels. Leave out --even-lengths.")
    cohort = read_scans(args, model.global_signal, atlases=model.atlases, labelled=labelled, even_lengths=False)
    describe(cohort)
    if args.site is not None:
        cohort = replace(
            cohort, scans=Scans(cohort.ids, cohort.persons, [args.site] * len(cohort), cohort.scans.signals)
        )
    for site, count in sorted(Counter(cohort.sites.tolist()).items()):
        print(f"Site {site}: {count} to score; {'a' if site in model.training_sites else 'not a'} training site.")
    if model.estimator.adapts_to_sites or shares is not None:
        print(scoring_note(shares))
    return model, cohort


def scoring_note(class_shares: str | None) -> str:
    """Return the sentence that says whether the scans' scores depend on each other."""
    if class_shares is None:
        return "Each scan is scored alone."
    return f"The model is set to these scans as a batch, with the class shares given as {class_shares}."


def warn(warnings: list[str]) -> None:
    for warning in warnings:
        print(f"Warning: {warning}", file=sys.stderr)


def execute(args: argparse.Namespace) -> int:
    from atlasite.io.outputs import OutputFolder, check_not_a_folder
    from atlasite.report.escaping import spreadsheet_safe

    if args.classes:
        raise InputError(
            "predict reads no labels, so it takes no --classes. `atlasite evaluate` scores against labels."
        )
    if args.phenotype and Path(args.phenotype).expanduser().resolve() == args.output.resolve():
        raise InputError(f"--output {args.output} is the --phenotype table too. Name a new file.")
    check_not_a_folder(args.output)
    output = OutputFolder(args.output.parent, "predict")
    output.check([args.output.name])
    model, cohort = open_inputs(args, labelled=False)
    table = model.table(cohort.scans)
    output.write({args.output.name: spreadsheet_safe(table).to_csv(index=False, lineterminator="\n")})
    warn(model.warnings(cohort.scans, table["predicted"]))
    print(f"Scored with {model.method}, for research and not diagnosis: {args.output}")
    print("If these scans have labels, `atlasite evaluate` says how good the scores are.")
    return 0
