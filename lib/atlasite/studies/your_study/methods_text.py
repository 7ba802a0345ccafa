"""The methods paragraph of notebook 12. A sentence is written only if its analysis has run."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from atlasite.data.atlases import Atlas
from atlasite.evaluation.permutation import STOP_AFTER
from atlasite.methods.registry import METHODS, USER_METHOD, Method
from atlasite.studies.your_study.evaluations import validation_methods
from atlasite.studies.your_study.evidence import Evidence
from atlasite.studies.your_study.words import confound_listing, counted, listing, paragraph

PREPROCESSING = "[Describe here how the scans were acquired and preprocessed.]"
REFERENCES = {
    "Besag and Clifford 1991": "Sequential Monte Carlo p-values. Biometrika 78, 301-304.",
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
# Each ``cause`` in ``Cohort.excluded``, in a paper's words.
EXCLUSIONS = {
    "other_class": "belonging to another class",
    "not_selected": "lying outside the selection",
    "no_scan": "having no scan",
    "no_signal": "too many regions without signal",
    "too_short": "too short a scan",
    "incomplete": "incomplete data",
    "no_label": "a missing class or site",
    "unusable": "unusable data",
}
# What ``Cohort.precautions`` did about scans that must not be split or compared as they are.
PRECAUTIONS = {
    "alike": "Scans that were far more alike than those of different people were treated as one person's.",
    "cut": "Where scan length differed between the classes of a site, its scans were cut to a common length.",
    "uncut": "Scan length differed between the classes at sites that held few of the scans, and was left as it was.",
}
VERSIONS = {
    "regional": " in atlasite's regional variant, which differs from the published method",
    "convex": " with atlasite's convex solver in place of the published algorithm",
    "paper": " as its paper describes it",
    "released": " as its authors' code behaves",
}
# These weigh the classes in the loss, and do no more to balance them.
WEIGHTED_ONLY = ("baseline1", "dae")


def exclusions_sentence(count: int, causes: Iterable[str]) -> str:
    """Return how many scans were excluded, and why if every cause is known, which it is not in earlier records."""
    known = Counter(EXCLUSIONS[cause] for cause in causes if cause in EXCLUSIONS)
    if not count:
        return "No scan was excluded."
    if known.total() != count:
        return f"We excluded {counted(count, 'scan', 'scans')} [give the reasons here]."
    return f"We excluded {listing(f'{number:,} for {words}' for words, number in known.most_common())}."


def _cohort(evidence: Evidence) -> list[str]:
    dataset, cohort = evidence.results.dataset, evidence.results.dataset.cohort
    sizes = listing(f"{np.sum(cohort.labels == label):,} {label}" for label in dataset.classes)
    has_families = "families" in evidence.precautions
    return [
        f"We analysed {len(cohort):,} {'synthetic' if cohort.synthetic else 'resting-state fMRI'} scans ({sizes}) of "
        f"{counted(len(set(cohort.persons)), *evidence.unit)} from {counted(len(set(cohort.sites)), 'site', 'sites')}.",
        "A person with no relative in the cohort counted as a family of one." if has_families else "",
        exclusions_sentence(len(cohort.excluded), evidence.results.summary.get("exclusions", ())),
        "" if cohort.synthetic else PREPROCESSING,
        *(sentence for name, sentence in PRECAUTIONS.items() if name in evidence.precautions),
        "The global signal was regressed out of each scan." if dataset.global_signal_regressed else "",
    ]


def _atlas(atlas: Atlas) -> str:
    name = re.sub(r"^(aal|ho|cc|basc|mist)(?=\d)", lambda found: found[0].upper(), atlas.name)
    return f"{re.sub('^schaefer', 'Schaefer', name)} ({len(atlas)} regions)"


def _connectivity(evidence: Evidence, settings: dict[str, Any]) -> str:
    row, scans = evidence.design.method, evidence.results.dataset.cohort.scans
    atlases = listing(_atlas(scans.atlas(name)) for name in row.atlases)
    if row.method == USER_METHOD.name:
        return f"The regions were those of {atlases}. [Describe here how the model measures connectivity.]"
    measures = settings.get("measures", [settings.get("measure", "pearson")])
    measure = listing(MEASURES.get(name, name) for name in measures)
    if {"partial", "tangent"} & set(measures):
        stored = "matrices" in evidence.results.summary.get("content", ())
        measure += ", after shrinking each correlation matrix"
        measure += " by a fixed share" if stored else " (Ledoit and Wolf 2004)"
    return f"Connectivity between the regions of {atlases} was measured by {measure}."


def _decisions(method: Method, settings: dict[str, Any], version: str) -> str:
    """Return how the classes were balanced, and whether decisions were set from held-out scores."""
    if method.family == "network":
        held_out = version == "regional" if settings.get("calibrate") is None else settings["calibrate"]
    else:
        held_out = settings.get("class_weight") and method.name not in WEIGHTED_ONLY
    steps = ["the classes were weighted equally"] if settings.get("class_weight") else []
    if held_out:
        steps.append("decisions were set from the scores of scans held out inside the training folds")
    return f"{', and '.join(steps).capitalize()}." if steps else ""


def _model(evidence: Evidence) -> list[str]:
    row, changed = evidence.design.method, evidence.results.dataset.study.settings
    method = METHODS[row.method]
    settings = method.defaults | changed
    if method is USER_METHOD:
        return [_connectivity(evidence, settings), "The classifier was [describe your model here]."]
    model = method.title.replace("Logistic", "logistic") + VERSIONS.get(row.version, "")
    told = ["measure", "measures", "penalties", "class_weight", "variant", "solver"]
    if "penalties" in settings:
        penalties = listing((PENALTIES[name] for name in settings["penalties"]), "or")
        model += f" with {penalties} penalty, tuned by log loss on up to {settings['n_folds']} inner folds"
        told.append("n_folds")
    if others := [f"{key} = {value}" for key, value in changed.items() if key not in told]:
        model += f" ({', '.join(others)})"
    return [
        _connectivity(evidence, settings),
        f"The classifier was {model}.",
        _decisions(method, settings, row.version),
        "It adapted to each site from that site's unlabelled test scans." if method.adapts else "",
    ]


def _scoring(evidence: Evidence) -> list[str]:
    dataset, (one, several) = evidence.results.dataset, evidence.unit
    return [
        f"The model was scored by {len(dataset.folds)}-fold cross-validation (seed {dataset.seed}), stratified by "
        f"class and site, with each {one}'s scans in one fold.",
        "Tuning and fitting used only the labels of the training folds.",
        "Balanced accuracy is the mean of the classes' recalls, and the AUC is the mean over folds"
        + (" and over classes, each against the rest." if len(dataset.classes) > 2 else "."),
        f"Confidence intervals take {several} as the unit, with a variance that is corrected for the training scans "
        "that folds share (Nadeau and Bengio 2003). Those of scores are exact binomial intervals at the effective "
        "sample size (Korn and Graubard 1998), and those of differences are paired t intervals.",
    ]


def _permutations(evidence: Evidence) -> list[str]:
    if evidence.null is None or not evidence.is_testable:
        return []
    cohort, limit, (one, several) = evidence.results.dataset.cohort, evidence.design.limit, evidence.unit
    mixed = len(set(zip(cohort.persons, cohort.labels, strict=True))) > len(set(cohort.persons))
    sequential = (
        f"The test was sequential: it was to end after {limit or 0:,} permutations, or once {STOP_AFTER} had scored "
        "at least as well as the real labels (Besag and Clifford 1991)."
    )
    return [
        "To test balanced accuracy against chance, the whole cross-validation, with its tuning, was repeated on "
        f"{len(evidence.null):,} permutations of the labels between {several} of the same site, which kept the folds "
        "stratified (Ojala and Garriga 2010).",
        f"Where a {one}'s scans differed in class, their labels were permuted among those scans." if mixed else "",
        sequential if limit else "",
    ]


def _checks(evidence: Evidence) -> list[str]:
    sentences = []
    if evidence.confounds is not None:
        sentences.append(f"A logistic regression on {confound_listing(evidence)} alone was scored likewise.")
    if evidence.adjusted is not None:
        sentences.append(
            f"The analysis was repeated after regressing {confound_listing(evidence)} out of every connection, "
            "with coefficients from the training folds (Snoek et al. 2019)."
        )
    if evidence.curve:
        sentences.append(f"A learning curve came from training on nested subsets of each fold's {evidence.unit[1]}.")
    return [*sentences, "Each model was turned into a pattern over connections (Haufe et al. 2014)."]


def _versions(evidence: Evidence) -> str:
    """Name the versions of the software that computed the fits, which may differ from those installed now."""
    machines = [one.outcome.machine for one in evidence.results.all_finished()]
    titles = {"python": "Python", "numpy": "NumPy", "scipy": "SciPy", "scikit-learn": "scikit-learn"}
    if METHODS[evidence.design.method.method].family == "network":
        titles["torch"] = "PyTorch"
    used = (
        f"{title} {'/'.join(sorted({machine[name] for machine in machines if name in machine}))}"
        for name, title in ({"atlasite": "atlasite"} | titles).items()
    )
    return f"We used {listing(used)}."


def methods(evidence: Evidence) -> list[str]:
    """Return the methods paragraph, and then each reference that it cites."""
    parts = (_cohort, _model, _scoring, _permutations, _checks, validation_methods)
    text = paragraph([*(sentence for part in parts for sentence in part(evidence)), _versions(evidence)])
    return [text, *(f"{cited}. {rest}" for cited, rest in REFERENCES.items() if cited in text)]
