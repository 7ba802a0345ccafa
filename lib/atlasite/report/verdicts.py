"""The rules that turn a result into a verdict. ``docs/evaluation.md`` states them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from atlasite.evaluation.predictions import Predictions
from atlasite.evaluation.statistics import LEVEL, Comparison, mean_test, score_p_value
from atlasite.report.tables import p_text, significant

Verdict = Literal["reproduced", "consistent", "not reproduced", "not supported", "inconclusive", "not run"]
# The claim came out otherwise: in the paper's own experiment, or on our data.
CONTRARY = ("not reproduced", "not supported")
# An accuracy is reproduced if it is shown to be within this many points of the published one.
MARGIN = 5
# The gap, in points, for which a verdict gives the number of scans needed when the published gap is not known.
USUAL_GAP = 3
# A study has 80% power once a gap is this many standard errors; an equivalence test, once its margin is.
ERRORS_FOR_A_GAP, ERRORS_FOR_A_MARGIN = 2.80, 2.93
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
    published: str = ""  # where it depends on our result, as a mean over our sites or the gap to one rival does
    waiting: bool = False  # whether it is `not run` only because planned fits have not been computed

    def noting(self, note: str) -> "Finding":
        """Return the finding with one more sentence in its note."""
        return replace(self, note=f"{self.note} {note}".strip())

    def undecided(self, reason: str) -> "Finding":
        """Return the finding as ``inconclusive``, unless it has not run."""
        return self if self.verdict == "not run" else replace(self, verdict="inconclusive").noting(reason)

    def provided(self, complete: bool) -> "Finding":
        """Return the finding, as ``inconclusive`` unless its fits are ``complete``."""
        return self if complete else self.undecided("Some of its fits have not run; the rest would decide it.")

    def resting_on(self, models: Mapping[str, Predictions | None]) -> "Finding":
        """A model that gives every scan one class reproduces nothing."""
        if not (names := [name.removesuffix(" †") for name, one in models.items() if one and one.gives_one_class]):
            return self
        reason = f"Every scan is given one class by {'; '.join(names)}."
        return self.undecided(reason) if self.verdict in ("reproduced", "consistent") else self.noting(reason)


NOT_COMPUTED = Finding("not run", note="Its fits have not been computed.", waiting=True)
NOT_PLANNED = Finding("not run", note="These sites, atlases and methods give no fit that tests it.")


def not_run(reason: str) -> Finding:
    """Return the finding on a claim that cannot run for this reason or, with none, whose fits are still to come."""
    return Finding("not run", note=reason) if reason else NOT_COMPUTED


def span(interval: Sequence[float], scale: float = 100, form: str = ".1f") -> str:
    """Return an interval as text, such as ``59.1 to 65.4``; empty if it is undefined."""
    low, high = (f"{scale * end:z{form}}".replace("-", "−") for end in interval)
    return f"{low} to {high}" if np.isfinite(interval).all() else ""


def check(holds: bool, ours: str, note: str = "") -> Finding:
    """Return the finding on a claim that has no sampling error."""
    return Finding("reproduced" if holds else "not reproduced", ours, note=note)


def scans_needed(scans: int, interval: Sequence[float], points: float, errors: float = ERRORS_FOR_A_GAP) -> str:
    """Return roughly how many scans make ``points`` equal to ``errors`` standard errors, as text.

    ``interval`` is the 95% interval, in fractions, that our ``scans`` gave. Its width falls with their square root.
    """
    error = 100 * (interval[1] - interval[0]) / 2 / 1.96
    needed = max(scans, scans * (errors * error / points) ** 2)
    return f"{float(f'{needed:.2g}'):,.0f}"


def agrees(scored: Predictions | None, published: float) -> Finding:
    """Judge our accuracy against a published one, by two one-sided tests that it lies within ``MARGIN`` points."""
    if scored is None:
        return NOT_COMPUTED

    def p_value(claimed: float) -> float:
        return score_p_value(scored.estimates["accuracy"], scored.sample, claimed / 100)

    ours, (low, high) = 100 * scored.accuracy, (100 * end for end in scored.interval)
    finding = Finding("reproduced", f"{ours:.2f}", span(scored.interval), p_value=p_value(published))
    one_sided = max(p_value(published - MARGIN), p_value(published + MARGIN)) / 2
    if abs(ours - published) < MARGIN and one_sided < LEVEL:
        finding = finding.noting(f"It is shown to be within {MARGIN} points ({p_text(one_sided)}).")
    elif low <= published <= high:
        enough = scans_needed(len(scored), scored.interval, MARGIN - abs(ours - published), ERRORS_FOR_A_MARGIN)
        remedy = f" At this gap, about {enough} test scans would show it." if abs(ours - published) < MARGIN - 1 else ""
        note = f"Our interval holds the published value, but we are not shown to be within {MARGIN} points.{remedy}"
        finding = replace(finding, verdict="consistent", note=note)
    else:
        note = f"Ours is {'lower' if published > high else 'higher'}."
        finding = replace(finding, verdict="not reproduced", note=note)
    return finding.resting_on({"the model": scored}).provided(scored.complete)


def about(values: Sequence[float], published: float, ours: str) -> Finding:
    """Judge whether the mean of a quantity measured once per fold is near a rough published value."""
    low, high = mean_test(np.asarray(values), folds=True).interval
    least, most = published / ROUGHLY, published * ROUGHLY
    inside, outside = least <= low and high <= most, high < least or most < low
    verdict: Verdict = "reproduced" if inside else "not reproduced" if outside else "inconclusive"
    note = f"The interval is that of the mean; the claim needs it within {span((least, most), 1, '.0f')}."
    if verdict == "inconclusive":
        note += " The folds differ too much for that; further seeds would narrow the interval."
    return Finding(verdict, ours, span((low, high), 1, ".0f"), note)


def points_apart(points: float) -> str:
    """Return a lead in words, such as ``0.5 points ahead of``, for the rival's name to follow."""
    if not (points := round(points, 1)):
        return "level with"
    return f"{abs(points):.1f} points {'ahead of' if points > 0 else 'behind'}"


def beats(
    comparisons: Mapping[str, Comparison],
    reference: str,
    *,
    scans: int | None = None,
    published: Mapping[str, float] | None = None,
    reference_wins: bool = True,
) -> Finding:
    """Judge whether the reference is significantly ahead of every row; without ``reference_wins``, behind.

    The finding quotes the row that is least in the claim's favour, with the interval and the p-value of its table.

    Parameters
    ----------
    comparisons
        Each row's lead over the reference, by the row's name.
    reference
        The reference's name.
    scans
        How many scans were tested. With it, an inconclusive finding says how many would show the claimed gap, or that
        our interval already excludes it.
    published
        Each row's published lead over the reference, in points, where it is known.
    """
    if not comparisons:
        return NOT_COMPUTED
    sign = -1 if reference_wins else 1
    margins = {name: sign * one.difference for name, one in comparisons.items()}
    decided = {name: margin for name, margin in margins.items() if comparisons[name].significant}
    lost = [name for name, margin in decided.items() if margin < 0]
    name = min(lost or [name for name in margins if name not in decided] or margins, key=margins.__getitem__)
    verdict: Verdict = "not reproduced" if lost else "reproduced" if decided == margins else "inconclusive"
    quoted, won, gap = comparisons[name], len(decided) - len(lost), sign * (published or {}).get(name, 0)
    winner, loser = (one.replace(" †", "") for one in ((reference, name) if reference_wins else (name, reference)))
    note = f"{won} of {len(margins)} tests significantly favour the claim; for this one, {p_text(quoted.p_value)}."
    if verdict == "inconclusive" and scans and np.isfinite(quoted.interval).all():
        size, points = ("the published size", gap) if gap > 0 else (f"{USUAL_GAP} points", USUAL_GAP)
        if 100 * max(sign * end for end in quoted.interval) < points:
            note += f" Our interval excludes a gap of {size} in the claim's favour."
        else:
            enough = scans_needed(scans, quoted.interval, points)
            note += f" To show a gap of {size} would take about {enough} test scans, and we have {scans:,}."
    return Finding(
        verdict,
        f"{winner} is {points_apart(100 * margins[name])} {loser}",
        span(sorted(sign * end for end in quoted.interval)),
        note,
        published=f"{points_apart(gap)} it" if name in (published or {}) else "",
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
    if verdict == "inconclusive" and np.isfinite(low) and (mean := abs(np.mean(differences))):
        times = max(2, round((ERRORS_FOR_A_GAP / 1.96 * (high - low) / 2 / mean) ** 2))
        note += f" A difference of our size would need about {times:,} times as many {'scans' if folds else 'seeds'}."
    interval = f"{significant(low)} to {significant(high)}" if np.isfinite([low, high]).all() else ""
    return Finding(verdict, ours, interval, note)
