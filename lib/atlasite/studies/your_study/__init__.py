"""Notebook 12: one method, fixed in advance, and the questions that a reviewer will ask of it."""

import numpy as np
import pandas as pd

from atlasite.evaluation.confounds import differences
from atlasite.evaluation.predictions import Predictions
from atlasite.methods.registry import METHODS
from atlasite.report import figures, performance
from atlasite.report.report import Report, Section
from atlasite.runner.datasets import Dataset
from atlasite.runner.fits import Experiment, Fit
from atlasite.runner.results import Results, Summary
from atlasite.studies.rows import fits_of
from atlasite.studies.your_study import methods_text, results_text
from atlasite.studies.your_study.design import design
from atlasite.studies.your_study.evaluations import read_evaluations
from atlasite.studies.your_study.evidence import BALANCED, Evidence
from atlasite.studies.your_study.patterns import present_patterns

__all__ = ["measure", "needless", "plan", "read_evaluations", "summarise"]


def plan(dataset: Dataset) -> list[Fit]:
    """Return every fit that the study may need. Later rounds of the permutation test can turn out ``needless``."""
    return fits_of(design(dataset).rows)


def needless(results: Results) -> list[Experiment]:
    """Return the rounds of the permutation test that the ledger lacks, once the test has stopped."""
    evidence = Evidence(results, design(results.dataset))
    later = [] if evidence.null is None else evidence.design.permuted[len(evidence.rounds) :]
    return [experiment for row in later for experiment in row.experiments]


def measure(dataset: Dataset) -> Summary:
    """Return what the text needs of the cohort itself, so that the ledger alone can write it."""
    is_series = all(signals.is_series for signals in dataset.cohort.scans.signals.values())
    return {
        "differences": differences(dataset.cohort),
        "content": np.array(["series" if is_series else "matrices"]),
        "precautions": np.array(dataset.cohort.precautions, str),
        "exclusions": np.array(dataset.cohort.excluded["cause"].tolist(), str),
    }


def _title(evidence: Evidence) -> str:
    return METHODS[evidence.design.method.method].title


def _result(section: Section, evidence: Evidence, scores: Predictions) -> None:
    section.answer(performance.scores_sentence(scores))
    rows = {_title(evidence): scores, "Confounds alone": evidence.confounds, "Majority class": evidence.majority}
    title = f"{len(evidence.results.dataset.folds)}-fold cross-validation on {'+'.join(evidence.design.method.atlases)}"
    performance.scores_table(section, "scores", title, "model", {name: one for name, one in rows.items() if one})


def _chance(section: Section, evidence: Evidence, scores: Predictions) -> None:
    if evidence.null is None:
        section.not_run(evidence.why_not(evidence.design.permuted[len(evidence.rounds)]))
        return
    section.answer(results_text.chance(evidence, scores))
    performance.present_chance(section, scores, evidence.null, evidence.design.limit)


def _details(section: Section, evidence: Evidence, scores: Predictions) -> None:
    performance.present_details(section, scores, evidence.results.dataset.positive)


def _confounds(section: Section, evidence: Evidence, scores: Predictions) -> None:
    section.answer(results_text.confounds(evidence, scores))
    if not evidence.confound_names:
        section.say("Name columns of the phenotype table in `cohort.confounds`, such as IQ, motion or medication.")
        return
    note = (
        f"{evidence.unit[1].capitalize()}, or their mean ± SD. Kruskal-Wallis tests of numbers and chi-squared tests "
        "of categories; where one is in several classes, paired tests too. They are not corrected for the number of "
        "confounds."
    )
    names = evidence.results.dataset.study.confound_names
    section.table("confounds_by_class", "Confounds by class", evidence.differences.replace({"Confound": names}), note)
    row, method = evidence.design.confounds, evidence.design.method.method
    lines = [
        (_title(evidence), method, scores),
        (f"{_title(evidence)}, confounds regressed out", method, evidence.adjusted),
        ("All confounds alone", row.method, evidence.confounds),
        *(
            (f"{names.get(name, name)} alone", row.method, evidence.predictions(row, f"/{name}"))
            for name in evidence.confound_names
        ),
    ]
    rows = {name: one for name, _, one in lines if one}
    performance.scores_table(section, "confounds", "Connectivity against the confounds", "model", rows)
    table = pd.DataFrame({name: 100 * one.table.loc[BALANCED] for name, one in rows.items()}).T
    table = table.reindex([name for name, *_ in lines]).assign(method=[method for _, method, _ in lines])
    labels = ("Balanced accuracy (%)", "Guessing")
    figure = figures.score_figure(table, "value", chance=100 / len(scores.classes), labels=labels)
    section.figure("confounds", "Connectivity against the confounds", figure)


def _learning(section: Section, evidence: Evidence, scores: Predictions) -> None:
    if not evidence.curve:
        lacking = [row for row in evidence.design.smaller if not evidence.finished(row)]
        section.not_run(evidence.why_not(lacking[0]) if lacking else "A class is too small to train on part of it.")
        return
    section.answer(results_text.learning(evidence))
    rows = {str(size): one for size, one in evidence.curve.items()}
    performance.scores_table(section, "learning_curve", "The learning curve", "training scans", rows)
    figure, [panels] = figures.panels(1, 2, size=(4, 2.8))
    colour = figures.colour_of(evidence.design.method.method)
    for axes, (metric, guess) in zip(panels, {BALANCED: 1 / len(scores.classes), "auc": 0.5}.items(), strict=True):
        value, low, high = np.array([one.table.loc[metric] for one in evidence.curve.values()]).T
        axes.plot(list(evidence.curve), value, "o-", color=colour, label=_title(evidence))
        axes.fill_between(list(evidence.curve), low, high, color=colour, alpha=0.15, linewidth=0, label="95% interval")
        axes.axhline(guess, color=figures.GREY, linestyle="--", label="Guessing")
        axes.set(xlabel="Training scans", ylabel=performance.title_of(metric), xticks=list(evidence.curve))
    figures.legend_below(figure)
    section.figure("learning_curve", "The learning curve", figure, "Every size is tested on the same scans.")


def _connections(section: Section, evidence: Evidence, scores: Predictions) -> None:
    if not evidence.beats_chance:
        section.say("The model has not been shown to beat chance, so these patterns may be noise.")
    present_patterns(section, evidence)


def _methods(section: Section, evidence: Evidence, scores: Predictions) -> None:
    section.document("methods", methods_text.methods(evidence))


def _results(section: Section, evidence: Evidence, scores: Predictions) -> None:
    section.document("results", [results_text.results(evidence, scores)])


SECTIONS = {
    "result": ("The result", _result),
    "chance": ("Is it better than chance?", _chance),
    "details": ("How good is it?", _details),
    "confounds": ("Is it the brain?", _confounds),
    "learning": ("Would more scans help?", _learning),
    "connections": ("Which connections?", _connections),
    "methods_text": ("A methods paragraph, with its references", _methods),
    "results_text": ("A results paragraph", _results),
}


def summarise(results: Results) -> Report:
    """Return the notebook's sections, with the conclusion as its answer."""
    report, evidence = Report(results, "Your study"), Evidence(results, design(results.dataset))
    for name, (title, present) in SECTIONS.items():
        if evidence.method is None:
            report.section(name, title).not_run(evidence.why_not(evidence.design.method))
        else:
            present(report.section(name, title), evidence, evidence.method)
    if evidence.method is not None:
        report.answer = results_text.conclusion(evidence, evidence.method)
    return report
