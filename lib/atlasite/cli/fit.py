"""Train a classifier on a whole cohort, and save it for `atlasite predict`."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from atlasite.cli.cohort_options import add_cohort_options, cohort_options
from atlasite.cli.sites import add_site_options, at_chosen_sites
from atlasite.errors import InputError, check_sites
from atlasite.methods.registry import METHODS, RECOMMENDED, savable

if TYPE_CHECKING:
    from atlasite.data.cohort import Cohort
    from atlasite.data.scans import Scans

TOP_CONNECTIONS = 10


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="the labelled cohort")
    parser.add_argument(
        "--method",
        choices=savable(),
        help="default: the model that notebook 12 validates, which is tangent logistic regression",
    )
    parser.add_argument("--output", type=Path, required=True, metavar="MODEL", help="the file to write")
    parser.add_argument(
        "--set", action="append", default=[], metavar="KEY=VALUE", help="a setting of the method; repeat for several"
    )
    parser.add_argument(
        "--target-site", metavar="SITE", help="adapt to this site alone, without its labels (malrr, sitefusion, combat)"
    )
    parser.add_argument(
        "--keep-training-scans",
        action="store_true",
        help="let the file hold single scans' ids, classes and connectivity, as malrr needs to adapt to new sites",
    )
    parser.add_argument("--global-signal", action="store_true", help="regress the global signal out of the series")
    parser.add_argument("--device", default="cpu", help="for aidfusion: cpu (default), auto, cuda or cuda:N")
    add_site_options(parser)
    add_cohort_options(parser)


def read_scans(args: argparse.Namespace, global_signal: bool, *, all_sites: bool = False, **options: Any) -> "Cohort":
    """Load the scans of the chosen sites, and regress out their global signal if that is wanted and not yet done.

    ``options`` are arguments of ``load_cohort``, which win over the command's flags.
    """
    from dataclasses import replace

    from atlasite.io.loading import load_cohort

    options = cohort_options(args) | options
    # Lengths are evened after the sites are chosen, so that the other sites have no say in it.
    even_lengths = options.pop("even_lengths", None)
    cohort = load_cohort(args.folder, even_lengths=False, **options)
    if not all_sites:
        cohort = at_chosen_sites(cohort, args)
    cohort = cohort.with_even_lengths(even_lengths)
    done = all(signals.global_signal_regressed for signals in cohort.scans.signals.values())
    return replace(cohort, scans=cohort.scans.without_global_signal()) if global_signal and not done else cohort


def describe(cohort: "Cohort") -> None:
    """Print what was read, assumed and left out."""
    print(repr(cohort).strip("<>"), *cohort.notes, sep="\n")
    for reason, ids in cohort.excluded.groupby("reason", sort=False)["id"]:
        more = f" and {len(ids) - 5} more" if len(ids) > 5 else ""
        print(f"Excluded {', '.join(ids[:5])}{more}: {reason}")


def _estimator(args: argparse.Namespace) -> tuple[Any, list[str] | None]:
    """Return the unfitted estimator, and the atlases to read for it."""
    from atlasite.settings import parse_settings
    from atlasite.yaml_text import parse_assignment

    method = METHODS[args.method or RECOMMENDED]
    if args.target_site is not None and not method.adapts:
        raise InputError(f"{method.title} is not fitted for one site. Leave out --target-site.")
    settings = parse_settings(method.estimator, dict(map(parse_assignment, args.set)))
    if args.method is None:
        settings = method.recommended_settings | settings
    if "device" in method.defaults:
        settings.setdefault("device", args.device)
    if "verbose" in method.defaults:
        settings.setdefault("verbose", True)
    key = "atlases" if "atlases" in method.defaults else "atlas"
    if args.atlases and settings.get(key):
        raise InputError(f"--atlases and --set {key} both choose the atlases. Give one of them.")
    chosen = settings[key] = settings.get(key) or args.atlases
    return method.estimator(**settings), [chosen] if isinstance(chosen, str) else chosen


def _sources_and_target(cohort: "Cohort", everyone: "Cohort", site: str) -> tuple["Cohort", "Scans"]:
    """Return the other sites' labelled scans, and all of this site's. ``everyone`` includes the unlabelled."""
    import numpy as np

    from atlasite.models.batches import check_target_is_named

    check_target_is_named(site)
    check_sites([site], everyone.sites)
    target = everyone.scans[everyone.sites == site]
    sources = cohort[~np.isin(cohort.ids, everyone.ids[np.isin(everyone.persons, target.persons)])]
    if not len(sources):
        raise InputError(f"Every labelled scan is from {site}. Add other sites, or leave out --target-site.")
    return sources, target


def _check(args: argparse.Namespace, estimator: Any, cohort: "Cohort", target: "Scans | None") -> None:
    """Refuse, before any training, a model that would mislead or that would give away a scan."""
    from atlasite.data.splits import rarest_class
    from atlasite.models.privacy import check_private
    from atlasite.models.training_checks import check_not_measurements, check_sites_are_not_classes

    if args.classes is None:
        check_not_measurements(cohort.labels)
    check_sites_are_not_classes(cohort)
    if not args.keep_training_scans:
        target_people = None if target is None else (args.target_site, len(set(target.persons)))
        check_private(estimator, cohort.scans, rarest_class(cohort.scans, cohort.labels), target_people)


def _train(args: argparse.Namespace, estimator: Any, cohort: "Cohort", target: "Scans | None") -> None:
    from atlasite.models.privacy import withheld_sites

    if target is not None:
        print(
            f"Training on {len(cohort)} scans, and adapting to the {len(target)} of {args.target_site} without their "
            "labels. If their mix of classes is not that of training, score them with --adapt-to-batch."
        )
        estimator.fit(cohort.scans, cohort.labels, target_scans=target)
        return
    estimator.fit(cohort.scans, cohort.labels)
    if estimator.adapts_to_sites and not args.keep_training_scans and (withheld := withheld_sites(cohort.scans)):
        print(f"The file leaves out the statistics of {', '.join(withheld)}, which could give away a scan.")


def execute(args: argparse.Namespace) -> int:
    from atlasite.io.outputs import check_model_file
    from atlasite.models.storage import save_model

    check_model_file(args.output)
    estimator, atlases = _estimator(args)
    cohort = read_scans(args, args.global_signal, atlases=atlases)
    describe(cohort)
    target = None
    if args.target_site is not None:
        everyone = read_scans(args, args.global_signal, all_sites=True, atlases=atlases, labelled=False)
        cohort, target = _sources_and_target(cohort, everyone, args.target_site)
    _check(args, estimator, cohort, target)
    args.output.parent.mkdir(parents=True, exist_ok=True)  # a path that cannot be made fails before the training
    _train(args, estimator, cohort, target)
    save_model(estimator, args.output, scans=cohort.scans, keep_training_scans=args.keep_training_scans)
    if hasattr(estimator, "connections"):
        meaning = f"positive favours {estimator.classes_[1]}" if len(estimator.classes_) == 2 else "range over classes"
        print(f"Connections with the largest weights ({meaning}):")
        print(estimator.connections(TOP_CONNECTIONS).to_string(index=False, float_format="{:.3g}".format))
    print(f"Saved {args.method or RECOMMENDED} on {', '.join(estimator.atlases_)}: {args.output}")
    return 0
