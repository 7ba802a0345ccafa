"""How good one model's predictions are, in sentences, tables and figures: for notebook 12 and `atlasite evaluate`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from atlasite.evaluation.permutation import STOP_AFTER, p_value
from atlasite.evaluation.predictions import CALIBRATION_BINS, OVERALL, Predictions
from atlasite.evaluation.statistics import LEVEL
from atlasite.report import figures
from atlasite.report.report import Section
from atlasite.report.tables import p_text

# A study whose interval is wider than this, in points, is too small to say how good its model is.
WIDEST_INTERVAL = 15
# With fewer people in a class, a sample says little about it, however narrow the interval.
FEWEST_PEOPLE = 20
INTERVALS = "Brackets hold 95% intervals over people. Under cross-validation they allow for shared training scans."


def title_of(metric: str) -> str:
    name = OVERALL.get(metric) or metric.replace("recall_", "recall of ", 1)
    return name[0].upper() + name[1:]


def number(metric: str, value: float) -> str:
    """AUC as a fraction, and the others in percent."""
    value = round(value, 9) + 0  # so that equal scores, however they were summed, are rounded alike
    return (f"{value:.3f}" if metric == "auc" else f"{100 * value:.1f}").replace("-", "−")


def with_interval(metrics: pd.DataFrame, metric: str, unit: str = "", preface: str = "") -> str:
    """Such as ``64.1% (59.0 to 69.2)``; empty where the metric is undefined."""
    if np.isnan(metrics.loc[metric, "value"]):
        return ""
    value, low, high = (number(metric, one) for one in metrics.loc[metric])
    return f"{value}{'' if metric == 'auc' else unit} ({preface}{low} to {high})"


def scores_sentence(scores: Predictions) -> str:
    balanced, auc = (with_interval(scores.table, name, "%", "95% CI ") for name in ("balanced_accuracy", "auc"))
    if not balanced:
        accuracy = with_interval(scores.table, "accuracy", "%", "95% CI ")
        return f"Accuracy was {accuracy}. The scans are of one class, so balanced accuracy and AUC are undefined."
    return f"Balanced accuracy was {balanced}" + (f" and the AUC {auc}." if auc else ".")


def smallness(scores: Predictions, one: str = "person", several: str = "people") -> str:
    """Return the caveat on a small sample, with its cause. Empty if the sample is large enough."""
    people, label = min((count, label) for label, count in scores.people.items() if count)
    _, low, high = 100 * scores.table.loc["balanced_accuracy"]
    if people < FEWEST_PEOPLE:
        cause = f"class {label} has {people} {one if people == 1 else several}, fewer than {FEWEST_PEOPLE}"
    elif high - low > WIDEST_INTERVAL:
        cause = f"the interval of balanced accuracy spans {high - low:.1f} points, more than {WIDEST_INTERVAL}"
    else:
        return ""
    return f"The sample is small, so the size of any effect is uncertain: {cause}."


def scores_table(section: Section, name: str, title: str, key: str, rows: Mapping[str, Predictions]) -> None:
    """A line for each of the ``rows``. Its CSV file has ``key, metric, value, low, high``, as fractions."""
    tidy = pd.concat({row: one.table for row, one in rows.items()}, names=[key]).reset_index()
    shown = pd.DataFrame(
        {key.capitalize(): row, "Scans": len(one)}
        | {
            title_of(name) + ("" if name == "auc" else " (%)"): with_interval(one.table, name)
            for name in one.table.index
        }
        for row, one in rows.items()
    )
    section.table(name, title, tidy, INTERVALS, shown)


def chance_table(scores: Predictions, null: pd.DataFrame, limit: int | None = None) -> pd.DataFrame:
    """``metric, value, p``, from the metrics of permuted labels."""
    values = scores.table["value"][list(OVERALL)]
    tests = [
        np.nan if np.isnan(value) else p_value(value, null[name].to_numpy(), limit) for name, value in values.items()
    ]
    return values.reset_index().assign(p=tests)


def beats_chance(scores: Predictions, null: pd.DataFrame, limit: int | None = None) -> bool:
    """Balanced accuracy decides, so that there is one test and not three."""
    return bool(chance_table(scores, null, limit).set_index("metric").loc["balanced_accuracy", "p"] < LEVEL)


def chance_sentence(scores: Predictions, null: pd.DataFrame, limit: int | None = None) -> str:
    p, count = chance_table(scores, null, limit).set_index("metric")["p"], len(null)
    usual = number("balanced_accuracy", null["balanced_accuracy"].mean())
    verdict = "better than chance" if beats_chance(scores, null, limit) else "not significantly better than chance"
    of_auc = "" if np.isnan(p["auc"]) else f"; for the AUC, {p_text(p['auc'])}"
    most = limit or count
    stopped = f" The test stopped early, once {STOP_AFTER} of them had scored at least as well." if count < most else ""
    futile = f", so this test cannot give p < {LEVEL}" if (1 + most) * LEVEL <= 1 else ""
    return (
        f"Balanced accuracy was {verdict}: {count:,} permutations of the labels within sites averaged {usual}% "
        f"({p_text(p['balanced_accuracy'])}{of_auc}).{stopped} "
        f"The smallest possible p was {1 / (1 + most):.2g}{futile}."
    )


def present_chance(section: Section, scores: Predictions, null: pd.DataFrame, limit: int | None = None) -> None:
    table = chance_table(scores, null, limit)
    shown = table.assign(value=table["value"].map("{:.3f}".format), p=table["p"].map("{:.4f}".format))
    note = "p is the share of all labellings, the real one included, that scored at least as well."
    if limit:
        note += (
            f" Once {STOP_AFTER} permutations have, it is {STOP_AFTER} divided by the number that this took. Balanced "
            "accuracy stops the test, so another metric's p may be an upper bound."
        )
    section.table("chance", "The permutation test", table, note, shown.where(table.notna()))
    figure, [panels] = figures.panels(1, 2, size=(4, 2.6))
    for axes, (metric, value, p) in zip(panels, table.to_numpy(), strict=False):
        if np.isnan(value):
            figures.nothing_to_show(axes, f"{title_of(metric)} is undefined.")
            continue
        axes.hist(null[metric].dropna(), bins="sturges", color=figures.GREY, label="Permuted labels")
        axes.axvline(value, color=figures.RED, linewidth=2, label="Real labels")
        axes.set(xlabel=title_of(metric), ylabel="Permutations", title=p_text(p))
    figures.legend_below(figure)
    section.figure("chance", "The real score among those of permuted labels", figure)


def _unit_square(title: str, across: str, up: str) -> tuple[Figure, Axes]:
    figure, [[axes]] = figures.panels(size=(6, 3.8))
    axes.plot([0, 1], [0, 1], "--", color=figures.GREY, label=title)
    axes.set(xlabel=across, ylabel=up, xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), aspect="equal")
    return figure, axes


def _look(label: int) -> dict[str, Any]:
    return {"color": figures.COLOURS[label % len(figures.COLOURS)]}


def _roc(section: Section, scores: Predictions, labels: list[int]) -> None:
    figure, axes = _unit_square("Chance", "False positive rate", "True positive rate")
    curves = {label: curve for label in labels if (curve := scores.roc(label))}
    for label, curve in curves.items():
        axes.plot(*curve, **_look(label), label=f"Detecting {scores.classes[label]}")
    if curves:
        figures.legend_below(figure, 3)
        note = "Each curve is the mean of the folds' curves." if len(set(scores.folds)) > 1 else ""
        section.figure("roc", "ROC curves", figure, note)


def _confusion(section: Section, scores: Predictions) -> None:
    counts, places = scores.confusion(), range(len(scores.classes))
    shares = counts / counts.sum(axis=1, keepdims=True).clip(min=1)
    figure, [[axes]] = figures.panels(size=(6, 2.2 + 0.35 * len(counts)))
    figures.heatmap(axes, shares, "", ("Predicted class", "True class"), cmap="Blues", vmin=0, vmax=1)
    axes.set_xticks(places, scores.classes)
    axes.set_yticks(places, scores.classes)
    for (row, column), count in np.ndenumerate(counts):
        colour = "white" if shares[row, column] > 0.6 else figures.BLACK
        axes.text(column, row, f"{count} ({shares[row, column]:.0%})", ha="center", va="center", color=colour)
    section.figure("confusion", "Confusion matrix", figure, "Scans, and their share of the true class.")


def _calibration(section: Section, scores: Predictions, labels: list[int]) -> None:
    if not scores.are_probabilities:
        section.say("This method gives scores and not probabilities, so it has no calibration curve.")
        return
    figure, axes = _unit_square("Calibrated", "Predicted probability", "Share of scans in the class")
    for label in labels:
        axes.plot(*scores.calibration(label).to_numpy().T, "o-", **_look(label), label=scores.classes[label])
    figures.legend_below(figure, 3)
    note = (
        f"Scans in {CALIBRATION_BINS} equal groups, by probability. A model that was trained with balanced classes "
        "takes them for equally common, and so overstates a rare one."
    )
    section.figure("calibration", "Calibration", figure, note)


def present_details(section: Section, scores: Predictions, positive: str | None) -> None:
    """ROC curves, the confusion matrix, calibration and the scores by site. Of two classes, ``positive`` is drawn."""
    labels = [at for at, name in enumerate(scores.classes) if len(scores.classes) > 2 or name == positive]
    _roc(section, scores, labels)
    _confusion(section, scores)
    _calibration(section, scores, labels)
    if len(sites := np.unique(scores.sites).tolist()) > 1:
        scores_table(section, "by_site", "Scores by site", "site", {site: scores.at(site) for site in sites})
