"""Computing one fit, on one thread, in whichever worker it was sent to."""

import sys
import time
import warnings
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from atlasite.data.cohort import Cohort
from atlasite.data.scans import Scans
from atlasite.errors import InputError
from atlasite.io.store import read_cohort
from atlasite.methods.common.base import class_scores
from atlasite.methods.registry import METHODS, TOY
from atlasite.runner.fits import Job
from atlasite.runner.ledger import FitRecord
from atlasite.runner.machine import commit, describe_machine


def answers(model: Any, test: Any, labels: np.ndarray) -> dict[str, np.ndarray]:
    """Return a fitted model's checked predictions.

    Parameters
    ----------
    model : classifier
        Already fitted.
    test : Scans or ndarray
        What to predict, in the form that the model takes.
    labels : ndarray
        The labels that it was trained on.

    Returns
    -------
    dict
        ``classes``, ``predicted``, and ``scores`` of shape (scans, classes).
    """
    classes = np.asarray(getattr(model, "classes_", np.unique(labels)), str)
    if set(classes) != set(known := np.unique(labels).astype(str)):
        raise InputError(f"Its classes_ are {', '.join(classes)}, but it was trained on {', '.join(known)}.")
    scores = class_scores(model, test, len(classes))
    predicted = np.asarray(model.predict(test) if hasattr(model, "predict") else classes[scores.argmax(axis=1)], str)
    if predicted.shape != (len(test),):
        raise InputError(f"predict gave shape {predicted.shape} for {len(test)} scans. Return one class for each.")
    if strange := sorted(set(predicted.tolist()) - set(classes)):
        raise InputError(f"predict gave {strange[0]!r}, but the classes are {', '.join(classes)}. Return one of those.")
    return {"classes": classes, "predicted": predicted, "scores": scores}


def fit_and_score(model: Any, train: Any, labels: np.ndarray, test: Any, target: Any = None) -> dict[str, np.ndarray]:
    """Fit a model, and return its diagnostics together with its ``answers``.

    Parameters
    ----------
    model : classifier
        Is fitted in place.
    train, test : Scans or ndarray
        In the form that the model takes.
    labels : ndarray
        Of ``train``.
    target : Scans, optional
        The unlabelled scans of the site that the model adapts to.
    """
    model.fit(train, labels, **({} if target is None else {"target_scans": target}))
    found = answers(model, test, labels)
    return (model.diagnostics(test) if hasattr(model, "diagnostics") else {}) | found


@lru_cache(maxsize=2)
def _cohort(file: Path) -> Cohort:
    return read_cohort(file)


_commit = cache(commit)


def _fit(job: Job, model: Any, cohort: Cohort | None) -> dict[str, np.ndarray]:
    if job.method.name == TOY.name:
        return model.run()
    cohort = _cohort(job.cohort_file) if cohort is None else cohort
    if any(cohort.scans.under(name).digest != digest for name, digest in job.data.items()):
        raise RuntimeError("The prepared cohort changed during the run. Run it again.")
    if job.global_signal:
        scans = Scans(cohort.ids, cohort.persons, cohort.sites, {name: cohort.scans.under(name) for name in job.data})
        cohort = replace(cohort, scans=scans.without_global_signal())
    if job.analysis:
        return job.analysis(model, cohort, job.train, job.test)
    train, test, target = (job.method.inputs(cohort[rows]) for rows in (job.train, job.test, job.target))
    return fit_and_score(model, train, job.labels, test, target if len(target) else None)


def fit_job(job: Job, cohort: Cohort) -> dict[str, np.ndarray]:
    """Compute a fit on a cohort that is in memory, with no limit on threads, and return its arrays."""
    return _fit(job, job.method.estimator(**job.settings), cohort)


def run_job(job: Job, device: str) -> FitRecord:
    """Compute a fit, and return its record.

    Parameters
    ----------
    job : Job
        The fit.
    device : str
        ``cpu`` or a GPU such as ``cuda:0``. A method with no ``device`` setting ignores it.
    """
    estimator = job.method.estimator
    if (TOY if job.method.name == TOY.name else METHODS[job.method.name]).revision != job.method.revision:
        raise RuntimeError("This worker's atlasite differs from the one that planned the fit. Install the same one.")
    model = estimator(**job.settings | ({"device": device} if job.uses_device else {}))
    if "torch" in sys.modules:
        sys.modules["torch"].set_num_threads(1)
    with threadpool_limits(1), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        started = time.process_time()
        arrays = _fit(job, model, None)
        seconds = time.process_time() - started
    messages = sorted({str(warning.message).strip().splitlines()[0] for warning in caught})
    machine = describe_machine(device if job.uses_device else "cpu")
    machine = machine | {"commit": _commit() or "", "device": "cuda" if "gpu" in machine else "cpu"}
    ended = datetime.now(UTC).isoformat(timespec="seconds")
    return FitRecord(arrays, seconds, messages, machine, ended).keeping(job.keeps)
