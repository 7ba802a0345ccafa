"""``compare``: fit whatever is not yet fitted, and set the rows side by side."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, NonNegativeInt

from atlasite.data.cohort import Cohort
from atlasite.data.scans import encode_labels
from atlasite.errors import InputError, suggest
from atlasite.evaluation.protocols import Folds, Protocol, outer_folds
from atlasite.methods.baselines.logistic import Logistic
from atlasite.methods.baselines.majority import Majority
from atlasite.runner.datasets import Dataset
from atlasite.runner.ledger import Ledger
from atlasite.runner.results import Finished, Results
from atlasite.settings import parse_settings
from atlasite.studies.comparisons import ComparisonTable
from atlasite.studies.rows import Row
from atlasite.studies.your_method.result import ComparisonResult
from atlasite.studies.your_method.rows import fitted, model_row


def compare(
    cohort: Cohort,
    methods: Mapping[str, Any],
    *,
    protocol: Protocol = "kfold",
    folds: Annotated[int, Field(ge=2)] = 10,
    seed: NonNegativeInt = 0,
    reference: str | None = None,
    positive_class: str | None = None,
) -> ComparisonResult:
    """Test classifiers on the same folds, each against a reference by a paired test.

    The majority class, and tuned logistic regression on the first method's atlases, join the table unless they are
    among ``methods``. Every fold keeps a person's scans on one side, and is that of ``atlasite run``.

    Parameters
    ----------
    cohort : Cohort
        Labelled scans.
    methods : dict of str to classifier
        Unfitted scikit-learn classifiers or pipelines, with ``decision_function`` or ``predict_proba``. Each is cloned
        for every fold and given scans. One that starts with scikit-learn's own estimators gets ``Edges()`` first.
    protocol : {"kfold", "site_out"}, default "kfold"
        Stratified folds with sites mixed, or each site left out in turn.
    folds, seed : int, default 10, 0
        Of ``"kfold"``.
    reference : str, optional
        The row that the others are tested against. By default, logistic regression.
    positive_class : str, optional
        The class that ``score`` speaks for. Of two classes, by default the one that is not named like controls.

    Returns
    -------
    ComparisonResult
        ``table`` has a row per method, and ``scores`` one per method and scan. It also has ``figure()`` and
        ``save(folder)``.

    Examples
    --------
    >>> import atlasite
    >>> from sklearn.linear_model import RidgeClassifier
    >>> from sklearn.pipeline import make_pipeline
    >>> cohort = atlasite.synthetic_cohort(48, atlases=["aal116to8"])
    >>> mine = make_pipeline(atlasite.Edges(measure="tangent"), RidgeClassifier())
    >>> list(atlasite.compare(cohort, {"mine": mine}, protocol="site_out").table.index)
    ['mine', 'logistic', 'majority']
    """
    if not isinstance(cohort, Cohort):
        raise InputError(f"Expected a cohort, as from `load_cohort`, but got {type(cohort).__name__}.")
    if not isinstance(methods, Mapping) or not methods:
        raise InputError('Give one method or more, each under its name: {"mine": model}.')
    encode_labels(cohort.scans, cohort.labels)
    splits = outer_folds(cohort, protocol, *parse_settings(compare, {"folds": folds, "seed": seed}).values())
    positive = None if positive_class is None else str(positive_class)
    dataset = Dataset.in_memory(cohort, positive)
    return compare_on(dataset, splits, {str(name): model for name, model in methods.items()}, {}, reference)


def _reference(rows: list[Row], wanted: str | None) -> Row:
    """Return the row that the others are tested against.

    ``wanted`` is a row's name or a method's, by default ``logistic``. Of a method's rows, the one whose atlases are
    nearest to the first row's is chosen.
    """
    named = [row for row in rows if row.label == wanted]
    if not (found := named or [row for row in rows if (wanted or "logistic") in (row.method, row.label)]):
        raise InputError(f"reference: there is no row {wanted!r}. {suggest(str(wanted), (row.label for row in rows))}")
    return min(found, key=lambda row: len(set(rows[0].atlases).symmetric_difference(row.atlases)))


def compare_on(
    dataset: Dataset,
    folds: Folds,
    methods: Mapping[str, Any],
    recorded: Mapping[Row, list[Finished]],
    reference: str | None,
) -> ComparisonResult:
    """Fit ``methods``, and return them in one table with the ``recorded`` rows. All checks come before any fit.

    Parameters
    ----------
    dataset : Dataset
        With its signals.
    folds : dict
        From ``outer_folds``.
    methods, reference
        As in ``compare``.
    recorded : dict
        Rows from the ledger. The majority class and logistic regression are fitted unless they are here already.
    """
    fresh = [model_row(name, model, dataset.cohort, folds) for name, model in methods.items()]
    whole = [*fresh, *(row for row, fits in recorded.items() if len(fits) == len(folds))]
    atlases = next((row.atlases for row in (*fresh, *recorded) if row.atlases), None)
    for name, baseline in {"logistic": Logistic(atlases, class_weight=None), "majority": Majority()}.items():
        if not any(name in (row.method, row.label) for row in whole):
            fresh.append(model_row(name, baseline, dataset.cohort, folds))
    rows = [*fresh, *(row for row in recorded if row.label not in {one.label for one in fresh})]
    against, results = _reference(rows, reference), Results("", dataset, [], Ledger(Path()))
    for row in rows:
        fits = recorded[row] if row in recorded else fitted(row, dataset, folds)
        results = results.adopting(row.experiments[0], fits, len(folds))
    sites = isinstance(next(iter(folds)), str)
    title = f"Leaving out each of {len(folds)} sites" if sites else f"{len(folds)}-fold cross-validation"
    return ComparisonResult(ComparisonTable(results, rows, against, title=title), list(folds))
