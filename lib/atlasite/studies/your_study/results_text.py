"""The conclusion and the results paragraph of notebook 12. A sentence is written only if its analysis has run."""

import numpy as np
import pandas as pd

from atlasite.evaluation.predictions import Predictions
from atlasite.evaluation.statistics import LEVEL
from atlasite.report.performance import chance_sentence, scores_sentence, smallness, with_interval
from atlasite.report.tables import decimal, p_text
from atlasite.report.verdicts import span
from atlasite.studies.your_study.evidence import BALANCED, Evidence
from atlasite.studies.your_study.patterns import stability_sentence
from atlasite.studies.your_study.words import confound_listing, confound_name, listing, paragraph

NO_CONFOUND = "No confound was known, so none was ruled out."


def _motion(evidence: Evidence) -> str:
    return "Head motion was not measured, so it is not ruled out." if evidence.lacks_motion else ""


def chance(evidence: Evidence, scores: Predictions) -> str:
    """Return what the permutation test found, or why there is none."""
    if evidence.null is None:
        return "No permutation test was run, so this is not known to be better than chance."
    if not evidence.is_testable:
        return (
            "Each site has a single class, so class cannot be told from site, and no test against chance is possible."
        )
    return chance_sentence(scores, evidence.null, evidence.design.limit)


def _balanced(scores: Predictions) -> str:
    return with_interval(scores.table, BALANCED, "%")


def _lead(scores: Predictions, rival: Predictions) -> str:
    lead = scores.lead_over(rival, BALANCED)
    return f"{decimal(100 * lead.difference)} points ({span(lead.interval)})"


def confounds(evidence: Evidence, scores: Predictions) -> str:
    """Return how the classes differ in the confounds, what those predict, and what is left without them."""
    if not evidence.confound_names:
        return paragraph([NO_CONFOUND, _motion(evidence)])
    columns = evidence.differences.loc[evidence.differences["p (no difference)"] < LEVEL, "Confound"]
    differing = [confound_name(evidence, name) for name in columns]
    sentences = [
        f"The classes differed in {listing(differing)} (p < {LEVEL}, uncorrected)."
        if differing
        else f"The classes did not differ significantly in {confound_listing(evidence, 'or')}."
    ]
    if evidence.confounds is not None:
        sentences.append(
            f"The confounds alone gave a balanced accuracy of {_balanced(evidence.confounds)}; the lead of "
            f"connectivity over them was {_lead(scores, evidence.confounds)}."
        )
    if evidence.adjusted is not None:
        sentences.append(
            f"With the confounds regressed out, balanced accuracy was {_balanced(evidence.adjusted)}, a change of "
            f"{_lead(evidence.adjusted, scores)}."
        )
    return paragraph([*sentences, _motion(evidence)])


def learning(evidence: Evidence) -> str:
    """Return how the whole training set compares with the size that is nearest to half of it."""
    if not evidence.curve:
        return ""
    *smaller, whole = evidence.curve
    half = min(smaller, key=lambda size: abs(2 * size - whole))
    rising = evidence.curve[whole].lead_over(evidence.curve[half], BALANCED).interval[0] > 0
    return (
        f"From {half} to {whole} training scans, balanced accuracy changed by "
        f"{_lead(evidence.curve[whole], evidence.curve[half])}, "
        + ("so more scans would probably help." if rising else "which does not show that more scans would help.")
    )


def _headline(evidence: Evidence, scores: Predictions) -> str:
    classes = " from ".join(scores.classes) if len(scores.classes) == 2 else f"{listing(scores.classes)} apart"
    return {
        True: f"The model tells {classes} better than chance.",
        False: f"The model has not been shown to tell {classes} better than chance.",
        None: "",
    }[evidence.beats_chance]


def _best_rival(evidence: Evidence, scores: Predictions) -> str:
    """Compare the model with the best single confound, or with all of them if that is worse than both."""
    if evidence.confounds is None:
        return ""
    singles = {
        f"{confound_name(evidence, name)} alone": one
        for name in evidence.confound_names
        if (one := evidence.predictions(evidence.design.confounds, f"/{name}"))
    }
    name, best = max(singles.items(), key=lambda item: item[1].metrics[BALANCED])
    if best.metrics[BALANCED] < min(scores.metrics[BALANCED], evidence.confounds.metrics[BALANCED]):
        name, best = "the confounds together", evidence.confounds
    lead = scores.lead_over(best, BALANCED)
    if lead.difference <= 0:
        return f"With no scan, {name} did at least as well: {_balanced(best)}."
    if not lead.significant:
        return f"It was not significantly better than {name}, which scored {_balanced(best)} with no scan."
    return f"It was significantly better than {name}, the best prediction with no scan: {_balanced(best)}."


def _other_cohorts(evidence: Evidence) -> list[str]:
    scored, sentences = evidence.results.summary.get("evaluations", pd.DataFrame()), []
    for name in evidence.results.dataset.study.evaluations:
        if name not in scored.index or np.isnan(scored.loc[name, "value"]):
            sentences.append(f"There is no balanced accuracy on {name} yet.")
            continue
        value, low, high, p = scored.loc[name]
        found = "could not be tested against chance" if np.isnan(p) else f"better than chance ({p_text(p)})"
        if p >= LEVEL:
            found = f"not significantly {found}"
            found += ", so it did not confirm the result" if evidence.beats_chance else ""
        sentences.append(
            f"On {name}, balanced accuracy was {value:.1%} ({span((low, high))}), "
            f"{'which ' if np.isnan(p) else ''}{found}."
        )
    return sentences


def conclusion(evidence: Evidence, scores: Predictions) -> str:
    """Return the score against chance, and then all that qualifies it."""
    caveats = [
        _best_rival(evidence, scores) if evidence.confound_names else NO_CONFOUND,
        _motion(evidence),
        *(_other_cohorts(evidence) or ["This study has no independent test cohort."]),
        stability_sentence(evidence),
        smallness(scores, *evidence.unit),
    ]
    return paragraph([_headline(evidence, scores), scores_sentence(scores), chance(evidence, scores), *caveats])


def results(evidence: Evidence, scores: Predictions) -> str:
    """Return the results paragraph."""
    recalls = listing(f"{with_interval(scores.table, f'recall_{name}', '%')} for {name}" for name in scores.classes)
    accuracy = f"Accuracy was {with_interval(scores.table, 'accuracy', '%')}"
    if evidence.majority is not None:
        accuracy += f", against {evidence.majority.accuracy:.1%} for the majority class"
    return paragraph(
        [
            "These results are from synthetic data." if evidence.results.dataset.cohort.synthetic else "",
            scores_sentence(scores),
            chance(evidence, scores),
            f"Recall was {recalls}. {accuracy}.",
            confounds(evidence, scores),
            learning(evidence),
            *_other_cohorts(evidence),
            stability_sentence(evidence),
            smallness(scores, *evidence.unit),
        ]
    )
