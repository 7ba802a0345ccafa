"""The rules that turn a result into a verdict. ``docs/evaluation.md`` states them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from atlasite.evaluation.scored import Comparison, Scored
from atlasite.evaluation.statistics import LEVEL, fold_interval

Verdict = Literal["reproduced", "not reproduced", "inconclusive", "not run"]
# An interval wider than this, in points of accuracy, would agree with almost any published value.
WIDEST_INTERVAL = 15
# "About 50" covers whatever is within this factor of 50.
ROUGHLY = 1.5


@dataclass(frozen=True)
class Finding:
    verdict: Verdict
    ours: str = ""
    interval: str = ""
    note: str = ""

    def noting(self, note: str) -> "Finding":
        return replace(self, note=f"{self.note} {note}".strip())

    def undecided(self, reason: str) -> "Finding":
        return self if self.verdict == "not run" else replace(self, verdict="inconclusive").noting(reason)

    def provided(self, complete: bool) -> "Finding":
        return self if complete else self.undecided("Some of the fits that this needs have not run.")


NOT_COMPUTED = Finding("not run", note="Its fits have not been computed.")
NOT_PLANNED = Finding("not run", note="These sites, atlases and methods give no fit that tests it.")


def span(interval: Sequence[float], scale: float = 100, form: str = ".1f") -> str:
    low, high = (f"{scale * end:z{form}}".replace("-", "−") for end in interval)
    return f"{low} to {high}" if np.isfinite(interval).all() else ""


def lead(points: float, rival: str) -> str:
    return f"a lead of {f'{points:z.1f}'.replace('-', '−')} points against {rival}"


def check(holds: bool, ours: str, note: str = "") -> Finding:
    """For a claim that has no sampling error to speak of."""
    return Finding("reproduced" if holds else "not reproduced", ours, note=note)


def agrees(scored: Scored | None, published: float) -> Finding:
    """Whether our interval holds a published accuracy."""
    if scored is None:
        return NOT_COMPUTED
    low, high = (100 * end for end in scored.interval)
    finding = Finding("reproduced", f"{100 * scored.accuracy:.2f}", span(scored.interval))
    if not low <= published <= high:
        finding = replace(
            finding, verdict="not reproduced", note=f"Ours is {'lower' if published > high else 'higher'}."
        )
    elif high - low > WIDEST_INTERVAL:
        finding = finding.undecided(f"The interval holds the published value, but spans {high - low:.0f} points.")
    return finding.provided(scored.complete)


def about(values: Sequence[float], published: float, ours: str) -> Finding:
    """Whether the mean of a quantity measured once per fold is near a value that was published as a rough one."""
    low, high = fold_interval(np.asarray(values))
    least, most = published / ROUGHLY, published * ROUGHLY
    inside, outside = least <= low and high <= most, high < least or most < low
    verdict: Verdict = "reproduced" if inside else "not reproduced" if outside else "inconclusive"
    note = f"The interval is that of the mean; the claim needs it within {span((least, most), 1, '.0f')}."
    return Finding(verdict, ours, span((low, high), 1, ".0f"), note)


def beats(comparisons: Mapping[str, Comparison]) -> Finding:
    """Whether the reference is significantly ahead of every rival, or significantly behind one."""
    if not comparisons:
        return NOT_COMPUTED
    name, closest = min(comparisons.items(), key=lambda entry: entry[1].difference)
    verdict: Verdict = "inconclusive"
    if any(one.significant and one.difference < 0 for one in comparisons.values()):
        verdict = "not reproduced"
    elif all(one.significant for one in comparisons.values()):
        verdict = "reproduced"
    ahead = sum(one.significant and one.difference > 0 for one in comparisons.values())
    return Finding(
        verdict,
        lead(100 * closest.difference, name),
        span(closest.interval),
        f"Significantly ahead in {ahead} of {len(comparisons)} comparisons; against {name}, p = {closest.p_value:.2g}.",
    )


def positive(differences: Sequence[float] | np.ndarray, ours: str, tried: int = 1) -> Finding:
    """Whether a quantity measured once per fold or seed is above zero, being the least of ``tried`` such."""
    if not len(differences):
        return NOT_COMPUTED
    low, high = fold_interval(np.asarray(differences), LEVEL / tried)
    verdict: Verdict = "reproduced" if low > 0 else "not reproduced" if high < 0 else "inconclusive"
    note = (
        f"The interval is that of the difference, over {len(differences)} folds or seeds; the claim needs it above 0."
    )
    return Finding(verdict, ours, span((low, high), 1, ".3g"), note)
