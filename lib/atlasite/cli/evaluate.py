"""Validate a model from `atlasite fit` on labelled scans that it has not seen."""

import argparse
from dataclasses import replace

from atlasite.cli.predict import configure_scoring, open_inputs, scoring_note, warn
from atlasite.errors import InputError


def configure(parser: argparse.ArgumentParser) -> None:
    configure_scoring(parser, "DIR", "the folder that gets metrics.csv, the figures and index.html")


def execute(args: argparse.Namespace) -> int:
    import numpy as np

    from atlasite.evaluation.confounds import differences
    from atlasite.evaluation.external import external_null, external_predictions, in_classes, length_warnings
    from atlasite.io.outputs import OutputFolder
    from atlasite.models.familiarity import trained_on_message
    from atlasite.report.external import conclusion, evaluation_files
    from atlasite.studies.your_study.saved_model_text import evaluation_methods

    output = OutputFolder(args.output, "evaluate")
    output.check([*output.names(), "index.html", "metrics.csv", "scores.csv"])
    if args.output.resolve().is_relative_to(args.folder.expanduser().resolve()):
        raise InputError(f"--output {args.output} is in the cohort's folder, and would be read with it. Name another.")
    model, cohort = open_inputs(args, labelled=True)
    if refusal := trained_on_message(cohort.ids, model.trained_on(cohort.scans)):
        raise InputError(refusal)
    classes = [str(name) for name in model.classes_]
    truth = np.array(classes)[in_classes(cohort.labels, classes)]
    cohort = replace(cohort, labels=truth)
    table = model.table(cohort.scans)
    scores = external_predictions(cohort, classes, table)
    null, confounds = external_null(cohort, scores), differences(cohort)
    warnings = [*model.warnings(cohort.scans, table["predicted"], truth), *length_warnings(cohort, confounds)]
    files = evaluation_files(
        scores,
        null,
        table.assign(label=truth),
        model=args.model.stem,
        data=args.folder.resolve().name,
        about=f"The model is {model.method} on {'+'.join(model.atlases)}. {cohort.summary}. "
        + scoring_note(args.adapt_to_batch),
        warnings=warnings,
        confounds=confounds,
        methods=evaluation_methods(model, cohort, is_tested=null is not None),
    )
    output.replace_all({name.as_posix(): content for name, content in files.items()})
    warn(warnings)
    print(f"{conclusion(scores, null)}\nFor research and not diagnosis: open {args.output / 'index.html'}")
    return 0
