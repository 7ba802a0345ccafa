"""Regenerate tables and figures: compute the fits that the ledger lacks, then execute the notebooks."""

import argparse
import json
import re
from pathlib import Path

UNITS = {"h": 3600, "m": 60, "s": 1}
_PART = r"(\d+(?:\.\d+)?) *(?:(h)(?:ours?|rs?)?|(m)(?:in(?:ute)?s?)?|(s)(?:ec(?:ond)?s?)?) *"


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number from 1 up, but got {text!r}")
    return int(text)


def _gigabytes(text: str) -> float:
    """Return the bytes in an amount such as 16 or 7.5GB."""
    if not (match := re.fullmatch(r"(\d+(?:\.\d+)?) *(?:gb?)?", text.strip().lower())) or not float(match[1]):
        raise argparse.ArgumentTypeError(f"expected gigabytes, such as 16 or 7.5GB, but got {text!r}")
    return float(match[1]) * 1e9


def seconds(text: str) -> float:
    """Return the seconds in a duration such as 90m, 1.5h or 1h30m."""
    if not re.fullmatch(f"(?:{_PART})+", typed := text.strip().lower()):
        raise argparse.ArgumentTypeError(f"expected a time with its unit, such as 45s, 90m or 1.5h, but got {text!r}")
    return sum(float(number) * UNITS["".join(unit)] for number, *unit in re.findall(_PART, typed))


def configure(parser: argparse.ArgumentParser) -> None:
    """Add this command's arguments to its parser."""
    parser.add_argument(
        "datasets",
        nargs="*",
        metavar="DATASET",
        help="smoke, demo, abide, abide_ddnn, neurocon, adni, ppmi, matai or a parameter file "
        "(default: every real dataset in the data folder, or else the published ones from their ledgers, and demo)",
    )
    parser.add_argument("--data-dir", type=Path, default=Path("data"), metavar="DIR", help="default: data")
    parser.add_argument("--output-dir", type=Path, default=Path("outputs"), metavar="DIR", help="default: outputs")
    parser.add_argument("--only", metavar="02,08", help="the notebooks to run (default: all)")
    parser.add_argument(
        "--method",
        metavar="FILE.py:NAME",
        help="notebook 12's method: your own, as in `compare`, or one of ours by name",
    )
    parser.add_argument("--jobs", type=_positive, metavar="N", help="cores for the whole run (default: all)")
    parser.add_argument("--device", choices=["auto", "cpu", "cuda"], default="auto", help="auto uses every working GPU")
    parser.add_argument("--fits-per-gpu", type=_positive, default=4, metavar="N", help="at most; default: 4")
    parser.add_argument("--memory", type=_gigabytes, metavar="GB", help="for all fits (default: 90%% of what is free)")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="send the fits to this Dask scheduler")
    parser.add_argument(
        "--wait", type=seconds, default="1h", metavar="1h", help="how long a cluster may have no worker"
    )
    parser.add_argument(
        "--set", action="append", default=[], metavar="KEY=VALUE", help="override a parameter; repeatable"
    )
    parser.add_argument("--budget", type=seconds, metavar="90m", help="start no fit that would end after this time")
    parser.add_argument("--fresh", action="store_true", help="refit everything, whatever the ledger holds")
    stages = parser.add_mutually_exclusive_group()
    for stage, meaning in {
        "dry-run": "count the fits that are left and estimate their time; write nothing",
        "fits-only": "stop before the notebooks",
        "collect": "make the tables and figures from the ledger alone; it needs no data",
        "pages-only": "write the HTML pages again from the results that are there, and execute no notebook",
    }.items():
        stages.add_argument(f"--{stage}", dest="stage", action="store_const", const=stage, default="all", help=meaning)
    stages.add_argument("--verify", type=_positive, metavar="N", help="refit N records at random, and compare them")


def execute(args: argparse.Namespace) -> int:
    """Carry out the run, and return its exit status."""
    from atlasite import InputError, pipeline
    from atlasite.methods.user_model import load_method, taking_scans
    from atlasite.runner.executor.hardware import Hardware
    from atlasite.runner.machine import usable_cores
    from atlasite.studies import choose_notebooks

    if (args.fresh or args.budget is not None) and (args.verify or args.stage in ("collect", "pages-only")):
        raise InputError(
            "--fresh and --budget steer a run's fits, so they go with none of --collect, --pages-only and --verify."
        )
    if ":" in (args.method or ""):
        taking_scans(*load_method(args.method))  # a fault in it shows now, and not in every fit
    method = [f"study.method={json.dumps(args.method, ensure_ascii=False)}"] if args.method else []
    run = pipeline.Run(
        datasets=args.datasets,
        data_dir=args.data_dir,
        output_dir=args.output_dir,
        notebooks=choose_notebooks(args.only),
        overrides=[*args.set, *method],
        hardware=Hardware(
            args.jobs or usable_cores(), args.device, args.scheduler, args.wait, args.fits_per_gpu, args.memory
        ),
        stage=args.stage,
        fresh=args.fresh,
        budget=args.budget,
        verify=args.verify,
    )
    return pipeline.execute(run)
