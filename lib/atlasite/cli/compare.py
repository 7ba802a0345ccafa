"""Test a method of your own on a dataset's folds, beside every method in its ledger."""

import argparse
import traceback
from pathlib import Path

from atlasite.errors import InputError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("dataset", metavar="DATASET", help="abide, neurocon, demo, ... or a parameter file")
    parser.add_argument(
        "--method",
        action="append",
        required=True,
        metavar="FILE.py:NAME",
        help="a function that returns a scikit-learn classifier; repeat for several",
    )
    parser.add_argument("--protocol", choices=["kfold", "site_out"], default="kfold", help="default: kfold")
    parser.add_argument("--reference", metavar="ROW", help="the row or method to test against (default: logistic)")
    parser.add_argument("--output", type=Path, metavar="DIR", help="default: comparisons/DATASET_PROTOCOL")
    parser.add_argument("--data-dir", type=Path, default=Path("data"), metavar="DIR", help="default: data")
    parser.add_argument(
        "--output-dir", type=Path, default=Path("outputs"), metavar="DIR", help="of `atlasite run` (default: outputs)"
    )
    parser.add_argument(
        "--set", action="append", default=[], metavar="KEY=VALUE", help="override a parameter; repeatable"
    )


def execute(args: argparse.Namespace) -> int:
    try:
        _compare(args)
    except InputError:
        raise
    except Exception as error:
        if isinstance(error, OSError) and not hasattr(error, "__notes__"):  # ours, and not of the user's code
            raise
        traceback.print_exc()
        return 1
    return 0


def _compare(args: argparse.Namespace) -> None:
    from atlasite.evaluation.protocols import outer_folds
    from atlasite.io.outputs import OutputFolder
    from atlasite.methods.user_model import load_method
    from atlasite.params import load_params
    from atlasite.runner.rosters import describe_mismatch
    from atlasite.studies.workspace import Workspace
    from atlasite.studies.your_method.comparing import compare_on
    from atlasite.studies.your_method.recorded import recorded_rows
    from atlasite.studies.your_method.result import FILES
    from atlasite.studies.your_method.rows import model_row

    params = load_params(args.dataset, args.set)
    output = args.output or Path("comparisons") / f"{params.name}_{args.protocol}"
    if output.resolve().is_relative_to((args.output_dir / params.name).resolve()):
        raise InputError(f"--output {output} is among the outputs of `atlasite run`. Name another folder.")
    OutputFolder(output, "compare").check(FILES)
    methods = dict(map(load_method, args.method))
    if len(methods) < len(args.method):
        raise InputError("Two of the methods have the same file name and function. Rename one.")

    workspace = Workspace.prepared(params, args.data_dir, args.output_dir)
    dataset, cohort = workspace.dataset, workspace.dataset.cohort
    if not dataset.has_signals:
        raise InputError(f"Fitting needs the scans of {params.name}, and {args.data_dir} lacks them. {params.obtain}")
    folds = outer_folds(cohort, args.protocol, params.folds, params.seed)
    atlases = {tuple(sorted(model_row(name, model, cohort, folds).atlases)) for name, model in methods.items()}
    recorded = recorded_rows(workspace, folds, atlases)
    lacking = describe_mismatch(dataset, workspace.ledger) or f"`atlasite run {args.dataset}` adds the other methods."
    print(
        f"The ledger has {len(recorded) or 'no'} rows on these folds. {'' if recorded else lacking}".strip(), flush=True
    )

    result = compare_on(dataset, folds, methods, recorded, args.reference)
    print(result)
    result.save(output)
    print(f"The table, the figure and each scan's score are in {output}.")
