"""The methods paragraphs of ``atlasite evaluate`` and ``atlasite explain``, in the words of notebook 12's."""

import platform
from importlib.metadata import version

import numpy as np

from atlasite import __version__
from atlasite.data.cohort import Cohort
from atlasite.evaluation.external import PERMUTATIONS
from atlasite.methods.registry import METHODS
from atlasite.models.explanation import Explanation, trained_atlases
from atlasite.models.saved import SavedModel
from atlasite.studies.your_study.methods_text import MEASURES, PENALTIES, PREPROCESSING, REFERENCES, VERSIONS, _atlas
from atlasite.studies.your_study.words import counted, listing, paragraph

# Settings that have a sentence of their own, or that change no score.
TOLD = {"atlas", "atlases", "measure", "measures", "class_weight", "variant", "solver", "device", "verbose"}


def _classifier(model: SavedModel) -> str:
    method, settings = METHODS[model.method], model.estimator.get_params()
    name = method.title.replace("Logistic", "logistic") + VERSIONS.get(
        settings.get("variant") or settings.get("solver"), ""
    )
    told = TOLD
    if model.method == "logistic":
        penalties = listing((PENALTIES[one] for one in settings["penalties"]), "or")
        name += f" with {penalties} penalty, tuned by log loss on up to {settings['n_folds']} inner folds"
        told = TOLD | {"penalties", "n_folds"}
    changed = [
        f"{key} = {value}"
        for key, value in settings.items()
        if key not in told and not np.array_equal(value, method.defaults[key])
    ]
    return f"The classifier was {name} ({', '.join(changed)})." if changed else f"The classifier was {name}."


def _connectivity(model: SavedModel) -> str:
    settings = model.estimator.get_params()
    measures = settings.get("measures", [settings.get("measure", "pearson")])
    measure = listing(MEASURES[name] for name in measures)
    if {"partial", "tangent"} & set(measures):
        is_series = all(one.is_series for one in model._inputs.values())
        measure += ", after shrinking each correlation matrix"
        measure += " (Ledoit and Wolf 2004)" if is_series else " by a fixed share"
    atlases = listing(_atlas(atlas) for atlas in trained_atlases(model).values())
    return f"Connectivity between the regions of {atlases} was measured by {measure}."


def _model(model: SavedModel) -> list[str]:
    """Return the sentences on a model's training, as far as its file records it."""
    size = "scans"
    if model._training_size:
        size = f"{model._training_size[0]:,} scans of {model._training_size[1]:,} people"
    if model.training_sites:
        size += f" from {counted(len(model.training_sites), 'site', 'sites')}"
    target = getattr(model.estimator, "target_site_", None)
    return [
        f"A model was trained on {size} to classify them as {listing(map(str, model.classes_), 'or')}.",
        "[Describe the training cohort here.]",
        "The global signal was regressed out of each scan." if model.global_signal else "",
        _connectivity(model),
        _classifier(model),
        "The classes were weighted equally." if model.estimator.get_params().get("class_weight") else "",
        "" if target is None else f"In training, it was adapted to unlabelled scans of site {target}.",
    ]


def _scoring(model: SavedModel) -> str:
    """Return the sentence on what the model took from the scans that it scored."""
    if not model._adapts:
        return "Each scan was scored on its own, with no further fitting."
    shares = "that each site had the class shares of the training scans"
    if model._shares is not None:
        parts = (f"{share:.0%} {name}" for name, share in zip(model.classes_, model._shares, strict=True))
        shares = f"class shares of {listing(parts)}"
    steps = []
    if model.estimator.adapts_to_sites:
        steps.append("it was adapted to the scans of any new site")
    if model._moves_threshold:
        steps.append("its threshold was moved so that the mean score matched that of held-out training scans")
    return f"Using no single scan's label, and assuming {shares}, {listing(steps)}."


def _with_references(model: SavedModel, sentences: list[str]) -> list[str]:
    """Return the paragraph, which ends with the software's versions, and then each reference that it cites."""
    packages = {"numpy": "NumPy", "scipy": "SciPy", "scikit-learn": "scikit-learn"}
    if METHODS[model.method].family == "network":
        packages["torch"] = "PyTorch"
    used = [f"atlasite {__version__}", f"Python {platform.python_version()}"]
    used += [f"{title} {version(name)}" for name, title in packages.items()]
    trained = "" if model._written_by == __version__ else f"The model was trained with atlasite {model._written_by}."
    text = paragraph([*sentences, f"We used {listing(used)}.", trained])
    return [text, *(f"{cited}. {rest}" for cited, rest in REFERENCES.items() if cited in text)]


def evaluation_methods(model: SavedModel, cohort: Cohort, *, is_tested: bool) -> list[str]:
    """Return the methods paragraph of a validation, and then its references.

    Parameters
    ----------
    model : SavedModel
        As it scored the scans.
    cohort : Cohort
        The scans, with the model's names for their classes.
    is_tested : bool
        Whether there was a test against chance.
    """
    classes, counts = np.unique(cohort.labels, return_counts=True)
    sizes = listing(f"{count:,} {label}" for label, count in zip(classes, counts, strict=True))
    people = counted(len(set(cohort.persons)), "person", "people")
    sentences = [
        *_model(model),
        f"It was validated on {counted(len(cohort), 'scan', 'scans')} ({sizes}) of {people} from "
        f"{counted(len(set(cohort.sites)), 'site', 'sites')}, each at its full length.",
        "[Describe here which scans were left out, and why.]" if len(cohort.excluded) else "",
        PREPROCESSING,
        _scoring(model),
        "Balanced accuracy is the mean of the classes' recalls." if len(classes) > 1 else "",
        "Confidence intervals take people as the unit, and are exact binomial intervals at the effective sample size "
        "(Korn and Graubard 1998).",
    ]
    if is_tested:
        sentences.append(
            f"To test balanced accuracy against chance, the same predictions were compared with {PERMUTATIONS:,} "
            "permutations of the labels between people of the same site."
        )
    return _with_references(model, sentences)


def explanation_methods(model: SavedModel, explanation: Explanation) -> list[str]:
    """Return the methods paragraph of a model's explanation, and then its references."""
    sentences = [*_model(model), f"The weight of a connection is {explanation.meaning}."]
    if "pattern" in explanation.values:
        sentences.append(
            f"Its pattern is its covariance with the model's standardised score over {explanation.n_scans:,} scans "
            "(Haufe et al. 2014)."
        )
    sentences.append(
        "Regions, and pairs of networks, were summarised by the mean over their connections. These values describe the "
        "model, and were not tested for significance."
    )
    return _with_references(model, sentences)
