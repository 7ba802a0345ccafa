"""The rules that turn a result into a verdict. ``docs/evaluation.md`` states them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from atlasite.evaluation.predictions import Predictions
from atlasite.evaluation.statistics import LEVEL, Comparison, mean_test, score_p_value
from atlasite.report.tables import decimal, p_text, significant

Verdict = Literal["reproduced", "not reproduced", "not supported", "inconclusive", "not run"]
# The claim came out otherwise: in the paper's own experiment, or on our data.
CONTRARY = ("not reproduced", "not supported")
# An interval wider than this, in points of accuracy, would agree with almost any published value.
WIDEST_INTERVAL = 15
# "About 50" covers whatever is within this factor of 50.
ROUGHLY = 1.5


@dataclass(frozen=True)
class Finding:
    """A verdict on a claim, with our value, its interval and the reason."""

    verdict: Verdict
    ours: str = ""
    interval: str = ""
    note: str = ""
    p_value: float | None = None  # against a published accuracy, for the claim that its table is folded into
    published: str = ""  # where the published value depends on our scans, as a mean over sites does

    def noting(self, note: str) -> "Finding":
        """Return the finding with one more sentence in its note."""
        return replace(self, note=f"{self.note} {note}".strip())

    def undecided(self, reason: str) -> "Finding":
        """Return the finding as ``inconclusive``, unless it has not run."""
        return self if self.verdict == "not run" else replace(self, verdict="inconclusive").noting(reason)

    def provided(self, complete: bool) -> "Finding":
        """Return the finding, as ``inconclusive`` unless its fits are ``complete``."""
        return self if complete else self.undecided("Some of the fits that this needs have not run.")

    def resting_on(self, models: Mapping[str, Predictions | None]) -> "Finding":
        """A model that gives every scan one class reproduces nothing."""
        if not (names := [name.removesuffix(" †") for name, one in models.items() if one and one.gives_one_class]):
            return self
        reason = f"Every scan is given one class by {'; '.join(names)}."
        return self.undecided(reason) if self.verdict == "reproduced" else self.noting(reason)


NOT_COMPUTED = Finding("not run", note="Its fits have not been computed.")
NOT_PLANNED = Finding("not run", note="These sites, atlases and methods give no fit that tests it.")


def span(interval: Sequence[float], scale: float = 100, form: str = ".1f") -> str:
    """Return an interval as text, such as ``59.1 to 65.4``; empty if it is undefined."""
    low, high = (f"{scale * end:z{form}}".replace("-", "−") for end in interval)
    return f"{low} to {high}" if np.isfinite(interval).all() else ""


def check(holds: bool, ours: str, note: str = "") -> Finding:
    """Return the finding on a claim that has no sampling error."""
    return Finding("reproduced" if holds else "not reproduced", ours, note=note)


def agrees(scored: Predictions | None, published: float) -> Finding:
    """Judge whether our interval holds a published accuracy."""
    if scored is None:
        return NOT_COMPUTED
    low, high = (100 * end for end in scored.interval)
    p_value = score_p_value(scored.estimates["accuracy"], scored.sample, published / 100)
    finding = Finding("reproduced", f"{100 * scored.accuracy:.2f}", span(scored.interval), p_value=p_value)
    if not low <= published <= high:
        finding = replace(
            finding, verdict="not reproduced", note=f"Ours is {'lower' if published > high else 'higher'}."
        )
    elif high - low > WIDEST_INTERVAL:
        finding = finding.undecided(f"The interval holds the published value, but spans {high - low:.0f} points.")
    return finding.resting_on({"the model": scored}).provided(scored.complete)


def about(values: Sequence[float], published: float, ours: str) -> Finding:
    """Judge whether the mean of a quantity measured once per fold is near a rough published value."""
    low, high = mean_test(np.asarray(values), folds=True).interval
    least, most = published / ROUGHLY, published * ROUGHLY
    inside, outside = least <= low and high <= most, high < least or most < low
    verdict: Verdict = "reproduced" if inside else "not reproduced" if outside else "inconclusive"
    note = f"The interval is that of the mean; the claim needs it within {span((least, most), 1, '.0f')}."
    return Finding(verdict, ours, span((low, high), 1, ".0f"), note)


def beats(comparisons: Mapping[str, Comparison], *, reference_wins: bool = True) -> Finding:
    """Judge whether the reference is significantly ahead of every row; without ``reference_wins``, behind.

    The finding quotes the row that is least in the claim's favour, with the lead and the p-value of its table.
    """
    if not comparisons:
        return NOT_COMPUTED
    margins = {name: -one.difference if reference_wins else one.difference for name, one in comparisons.items()}
    decided = {name: margin for name, margin in margins.items() if comparisons[name].significant}
    lost = [name for name, margin in decided.items() if margin < 0]
    name = min(lost or [name for name in margins if name not in decided] or margins, key=margins.__getitem__)
    verdict: Verdict = "not reproduced" if lost else "reproduced" if decided == margins else "inconclusive"
    quoted, won = comparisons[name], len(decided) - len(lost)
    note = f"{won} of {len(margins)} tests significantly favour the claim; for {name}, {p_text(quoted.p_value)}."
    return Finding(
        verdict, f"{name} has a lead of {decimal(100 * quoted.difference)} points", span(quoted.interval), note
    )


def positive(differences: Sequence[float] | np.ndarray, ours: str, tried: int = 1, *, folds: bool = True) -> Finding:
    """Judge whether a quantity measured once per fold or seed is above zero, being the least of ``tried`` such.

    Without ``folds``, each value comes from data of its own, such as a generator's seed.
    """
    if not len(differences):
        return NOT_COMPUTED
    low, high = mean_test(np.asarray(differences), folds=folds, level=LEVEL / tried).interval
    verdict: Verdict = "reproduced" if low > 0 else "not reproduced" if high < 0 else "inconclusive"
    fits = f"{len(differences)} {'folds' if folds else 'seeds'}"
    note = f"The interval is that of the difference, over {fits}; the claim needs it above 0."
    interval = f"{significant(low)} to {significant(high)}" if np.isfinite([low, high]).all() else ""
    return Finding(verdict, ours, interval, note)
