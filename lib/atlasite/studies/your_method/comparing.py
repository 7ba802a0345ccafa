"""``compare``: fit whatever is not yet fitted, and set the rows side by side."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import Field, NonNegativeInt

from atlasite.data.cohort import Cohort
from atlasite.data.scans import encode_labels
from atlasite.errors import InputError
from atlasite.evaluation import metrics
from atlasite.evaluation.protocols import Folds, Protocol, outer_folds
from atlasite.methods.baselines.logistic import Logistic
from atlasite.methods.baselines.majority import Majority
from atlasite.settings import parse_settings
from atlasite.studies.your_method.result import ComparisonResult, choose_reference
from atlasite.studies.your_method.rows import MethodRow, fit_row, prepare_row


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
    classes = encode_labels(cohort.scans, cohort.labels)[0].tolist()
    positive = metrics.positive_class(classes, None if positive_class is None else str(positive_class))
    metrics.check_positive_class(classes, positive)
    splits = outer_folds(cohort, protocol, *parse_settings(compare, {"folds": folds, "seed": seed}).values())
    return compare_on(cohort, splits, {str(name): model for name, model in methods.items()}, {}, reference, positive)


def compare_on(
    cohort: Cohort,
    folds: Folds,
    methods: Mapping[str, Any],
    recorded: Mapping[str, MethodRow],
    reference: str | None,
    positive: str | None,
    source: str = "",
) -> ComparisonResult:
    """Fit ``methods``, and return them in one table with the ``recorded`` rows. All checks come before any fit.

    Parameters
    ----------
    cohort, methods, reference
        As in ``compare``.
    folds : dict
        From ``outer_folds``.
    recorded : dict of str to MethodRow
        Rows from the ledger. The majority class and logistic regression are fitted unless they are here already.
    positive : str or None
        The positive class.
    source : str, optional
        The dataset's name, for the title.
    """
    fresh = {name: prepare_row(name, model, cohort) for name, model in methods.items()}
    known = {name: row for name, (_, row) in fresh.items()} | dict(recorded)
    atlases = next((row.atlases for row in known.values() if row.atlases), None)
    for name, baseline in {"logistic": Logistic(atlases, class_weight=None), "majority": Majority()}.items():
        if name not in known and not any(
            one.method == name and len(one.tested) in (0, len(folds)) for one in known.values()
        ):
            fresh[name] = prepare_row(name, baseline, cohort)
    rows = {name: row for name, (_, row) in fresh.items()} | dict(recorded)
    reference = choose_reference(rows, reference)
    for name, (model, row) in fresh.items():
        fit_row(name, model, row, cohort, folds)
    return ComparisonResult(cohort, folds, rows, reference, positive, source)
