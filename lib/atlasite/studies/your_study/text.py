"""The methods and results paragraphs of notebook 12. A sentence is written only if its analysis has run."""

import re
from collections import Counter
from collections.abc import Iterable

import numpy as np

from atlasite.evaluation.predictions import Predictions
from atlasite.evaluation.statistics import LEVEL
from atlasite.methods.registry import METHODS
from atlasite.report.performance import chance_sentence, scores_sentence, smallness, with_interval
from atlasite.report.tables import decimal
from atlasite.report.verdicts import span
from atlasite.studies.your_study.evidence import Evidence

REFERENCES = {
    "Haufe et al. 2014": "On the interpretation of weight vectors of linear models in multivariate neuroimaging. "
    "NeuroImage.",
    "Korn and Graubard 1998": "Confidence intervals for proportions with small expected number of positive counts "
    "estimated from survey data. Survey Methodology 24, 193-201.",
    "Ledoit and Wolf 2004": "A well-conditioned estimator for large-dimensional covariance matrices. "
    "Journal of Multivariate Analysis 88, 365-411.",
    "Nadeau and Bengio 2003": "Inference for the generalization error. Machine Learning 52, 239-281.",
    "Ojala and Garriga 2010": "Permutation tests for studying classifier performance. "
    "Journal of Machine Learning Research 11.",
    "Snoek et al. 2019": "How to control for confounds in decoding analyses of neuroimaging data. "
    "NeuroImage 184, 741-760.",
    "Varoquaux et al. 2010": "Detection of brain functional-connectivity difference in post-stroke patients using "
    "group-level covariance modeling. MICCAI, 200-208.",
}
MEASURES = {
    "pearson": "Pearson's correlation",
    "fisher_z": "the Fisher z of Pearson's correlation",
    "partial": "partial correlation",
    "tangent": "tangent-space embedding (Varoquaux et al. 2010) at a mean of the training scans",
}
PENALTIES = {"l2": "an L2", "l1": "an L1", "elasticnet": "an elastic-net", "none": "no"}
BALANCED = "balanced_accuracy"


def listing(items: Iterable[str], joint: str = "and") -> str:
    *others, last = items
    return f"{', '.join(others)} {joint} {last}" if others else last


def _counted(count: int, one: str, several: str) -> str:
    return f"{count} {one if count == 1 else several}"


def _cohort(evidence: Evidence) -> list[str]:
    cohort, classes = evidence.results.dataset.cohort, evidence.results.dataset.classes
    sizes = listing(f"{np.sum(cohort.labels == label)} {label}" for label in classes)
    reasons = Counter(re.sub(r"\d+ of (?=\d+ regions)", "too many of ", reason) for reason in cohort.excluded["reason"])
    excluded = "; ".join(f"{count}: {reason}" for reason, count in reasons.most_common())
    return [
        f"We analysed {len(cohort)} {'synthetic' if cohort.synthetic else 'resting-state fMRI'} scans ({sizes}) of "
        f"{len(set(cohort.persons))} people from {_counted(len(set(cohort.sites)), 'site', 'sites')}.",
        f"We excluded {len(cohort.excluded)} more ({excluded})." if reasons else "No scan was excluded.",
        *cohort.precautions,
    ]


def _model(evidence: Evidence) -> list[str]:
    dataset, row = evidence.results.dataset, evidence.design.method
    method, changed = METHODS[row.method], dataset.study.settings
    settings = method.defaults | changed
    atlases = listing(f"{name} ({len(dataset.cohort.scans.atlas(name))} regions)" for name in row.atlases)
    measures = settings.get("measures", [settings.get("measure", "pearson")])
    measure = listing(MEASURES.get(name, name) for name in measures)
    if {"partial", "tangent"} & set(measures):
        stored = "matrices" in evidence.results.summary.get("content", ())
        measure += ", after shrinking each correlation matrix" + (
            " by a fixed share" if stored else " (Ledoit and Wolf 2004)"
        )
    model = method.title.replace("Logistic", "logistic")
    if "penalties" in settings:
        penalties = listing((PENALTIES[name] for name in settings["penalties"]), "or")
        model += f" with {penalties} penalty, tuned by log loss on up to {settings['n_folds']} inner folds"
    told = ("measure", "measures", "penalties", "class_weight", *["n_folds"] * ("penalties" in settings))
    if others := [f"{key} = {value}" for key, value in changed.items() if key not in told]:
        model += f" ({', '.join(others)})"
    return [
        "The global signal was regressed out of each scan." * dataset.global_signal_regressed,
        f"Connectivity between the regions of {atlases} was measured by {measure}.",
        f"The classifier was {model}{', with classes weighted equally' * bool(settings.get('class_weight'))}.",
        "It adapts to a site from that site's unlabelled test scans." * method.adapts,
        f"It was scored by {len(dataset.folds)}-fold cross-validation (seed {dataset.seed}), stratified by "
        "class and site, with each person's scans in one fold. Tuning and fitting used the training folds alone.",
        "Balanced accuracy is the mean of the classes' recalls, and the AUC is the mean over folds"
        + (" and over classes, each against the rest." if len(dataset.classes) > 2 else "."),
        "Confidence intervals take people as the unit, with a variance that is corrected for the training scans that "
        "folds share (Nadeau and Bengio 2003). Those of scores are exact binomial intervals at the effective sample "
        "size (Korn and Graubard 1998), and those of differences are paired t intervals.",
    ]


def _checks(evidence: Evidence) -> list[str]:
    sentences = []
    if evidence.null is not None and evidence.is_testable:
        sentences.append(
            f"To test balanced accuracy against chance, the whole cross-validation, with its tuning, was repeated on "
            f"{len(evidence.null):,} permutations of the labels between people of the same site, which kept the folds "
            "stratified (Ojala and Garriga 2010)."
        )
    if evidence.confounds is not None:
        sentences.append(f"A logistic regression on {listing(evidence.confound_names)} alone was scored likewise.")
    if evidence.adjusted is not None:
        sentences.append(
            f"The analysis was repeated after regressing {listing(evidence.confound_names)} out of every connection, "
            "with coefficients from the training folds (Snoek et al. 2019)."
        )
    if evidence.curve:
        sentences.append("A learning curve came from training on nested subsets of each fold's people.")
    return [*sentences, "Each model was turned into a pattern over connections (Haufe et al. 2014)."]


def _versions(evidence: Evidence) -> str:
    """Those that computed the fits, which may not be those that are installed now."""
    machines = [one.outcome.machine for one in evidence.results.all_finished()]
    titles = {"python": "Python", "numpy": "NumPy", "scipy": "SciPy", "scikit-learn": "scikit-learn"}
    if METHODS[evidence.design.method.method].family == "network":
        titles["torch"] = "PyTorch"
    used = (
        f"{title} {'/'.join(sorted({machine[name] for machine in machines if name in machine}))}"
        for name, title in ({"atlasite": "atlasite"} | titles).items()
    )
    return f"We used {listing(used)}."


def _paragraph(sentences: Iterable[str]) -> str:
    return " ".join(filter(None, sentences))


def methods(evidence: Evidence) -> str:
    return _paragraph([*_cohort(evidence), *_model(evidence), *_checks(evidence), _versions(evidence)])


def chance(evidence: Evidence, scores: Predictions) -> str:
    if evidence.null is None:
        return "No permutation test was run, so this is not known to be better than chance."
    if not evidence.is_testable:
        return (
            "Each site has a single class, so class cannot be told from site, and no test against chance is possible."
        )
    return chance_sentence(scores, evidence.null)


def _balanced(scores: Predictions) -> str:
    return with_interval(scores.table, BALANCED, "%")


def _lead(scores: Predictions, rival: Predictions) -> str:
    lead = scores.lead_over(rival, BALANCED)
    return f"{decimal(100 * lead.difference)} points ({span(lead.interval)})"


def confounds(evidence: Evidence, scores: Predictions) -> str:
    if not evidence.confound_names:
        return "No confound was known, so none was ruled out."
    differing = evidence.differences.loc[evidence.differences["p (no difference)"] < LEVEL, "Confound"].tolist()
    sentences = [
        f"The classes differed in {listing(differing)} (p < {LEVEL}, uncorrected)."
        if differing
        else f"The classes did not differ significantly in {listing(evidence.confound_names, 'or')}."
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
    return _paragraph(sentences)


def learning(evidence: Evidence) -> str:
    """The whole training set against the size that is nearest to half of it."""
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


def verdict(evidence: Evidence, scores: Predictions) -> str:
    """The result in brief."""
    return _paragraph([scores_sentence(scores), chance(evidence, scores), smallness(scores)])


def results(evidence: Evidence, scores: Predictions) -> str:
    recalls = listing(f"{with_interval(scores.table, f'recall_{name}', '%')} for {name}" for name in scores.classes)
    accuracy = f"Accuracy was {with_interval(scores.table, 'accuracy', '%')}"
    if evidence.majority is not None:
        accuracy += f", against {evidence.majority.accuracy:.1%} for the majority class"
    sentences = [f"Recall was {recalls}.", f"{accuracy}.", confounds(evidence, scores), learning(evidence)]
    synthetic = "These results are from synthetic data." * evidence.results.dataset.cohort.synthetic
    return _paragraph([synthetic, scores_sentence(scores), chance(evidence, scores), *sentences, smallness(scores)])


def references(text: str) -> list[str]:
    """Those that the text cites."""
    return [f"{cited}. {rest}" for cited, rest in REFERENCES.items() if cited in text]
