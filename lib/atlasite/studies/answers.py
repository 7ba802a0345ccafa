"""Sentences that answer the question of a ``ComparisonTable``, from its own leads and p-values."""

from collections.abc import Mapping, Sequence

from atlasite.evaluation.statistics import Comparison
from atlasite.report.tables import p_text
from atlasite.report.verdicts import points_apart
from atlasite.runner.fits import make_job
from atlasite.studies.comparisons import ComparisonTable, describe, find
from atlasite.studies.rows import Row

NOT_YET = "The fits that would answer this have not run yet."
MOST_NAMED = 3  # significant changes that one answer names
UNEQUAL = 1.2  # the largest class's share, as a multiple of an even share, from which classes count as unequal


def _test(lead: Comparison) -> str:
    return f"({p_text(lead.p_value)}{'' if lead.significant else ', not significant'})"


def gap(lead: Comparison, reference: str = "it") -> str:
    """Return a lead in words, such as ``5.2 points ahead of it (p = 0.347, not significant)``."""
    return f"{points_apart(100 * lead.difference)} {reference} {_test(lead)}"


def _change(lead: Comparison) -> str:
    if not (points := round(100 * lead.difference, 1)):
        return f"changes nothing {_test(lead)}"
    return f"{'gains' if points > 0 else 'costs'} {abs(points):.1f} points {_test(lead)}"


def _capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def untested(table: ComparisonTable) -> str:
    """Return what can be said before the reference and its rivals have both run."""
    if table.reference.absent:
        return f"{table.reference.label} is not run. {table.reference.absent}"
    if table.reference in table.scores:
        return f"{table.reference.label} scores {describe(table.scores[table.reference])}. {NOT_YET}"
    return f"The fits of {table.reference.label} have not run yet."


def ahead_and_best(leads: Mapping[str, Comparison]) -> tuple[list[str], str]:
    """Return the rivals that are significantly ahead, and the one with the largest lead: of those, or else of all."""
    ahead = [rival for rival, lead in leads.items() if lead.significant and lead.difference > 0]
    return ahead, max(ahead or leads, key=lambda rival: leads[rival].difference)


def whether_it_wins(table: ComparisonTable, rivals: Sequence[Row], called: str = "baselines") -> str:
    """Return whether the table's reference beats its ``rivals``, and how the strongest of them fares."""
    if not (leads := table.against(rivals)):
        return untested(table)
    name, score = table.reference.label, describe(table.scores[table.reference])
    ahead, best = ahead_and_best(leads)
    beaten = sum(lead.significant and lead.difference < 0 for lead in leads.values())
    rival, distance = best.replace(" †", ""), gap(leads[best])
    tested = f"{len(leads)} that have run" if len(leads) < len(rivals) else str(len(leads))
    if ahead:
        return f"{name} does not beat its {called}. It scores {score}, and {rival} is {distance}."
    if beaten == len(leads):
        return f"{name} beats its {called}: all {tested}. It scores {score}; the closest, {rival}, is {distance}."
    return (
        f"{name} is not shown to beat its {called}. It scores {score}, significantly ahead of {beaten or 'none'} "
        f"of the {tested}. The strongest, {rival}, is {distance}."
    )


def ranking(table: ComparisonTable) -> str:
    """Return whether any other model of the table beats its reference, and which comes closest."""
    if not (leads := table.against(row for row in table.others() if row.method != "majority")):
        return untested(table)
    ahead, best = ahead_and_best(leads)
    count = f"{len(ahead) or 'None'} of the {len(leads)} other models {'are' if len(ahead) > 1 else 'is'}"
    return (
        f"{table.reference.label} scores {describe(table.scores[table.reference])}. {count} significantly more "
        f"accurate. The strongest, {best.replace(' †', '')}, is {gap(leads[best])}."
    )


def beside(table: ComparisonTable, row: Row) -> str:
    """Return a row's score and its lead over the reference; empty if it has not run."""
    if row not in table.scores:
        return ""
    against = f", {gap(lead, table.reference.label)}" if (lead := table.lead(row)) else ""
    return f"{row.label} scores {describe(table.scores[row])}{against}."


def on_equal_terms(table: ComparisonTable, row: Row) -> str:
    """Return the balanced accuracy of a row that treats unequal classes equally, beside logistic regression's.

    Such a row gives up accuracy on purpose, and the paper's baselines do not. Empty for any other row.
    """
    dataset, linear = table.results.dataset, find(table.rows, "logistic", atlases=row.atlases)
    largest = max((dataset.cohort.labels == name).mean() for name in dataset.classes)
    if largest * len(dataset.classes) < UNEQUAL or not {row, linear} <= table.scores.keys():
        return ""
    if not make_job(dataset, row.fits[0]).settings.get("class_weight"):
        return ""
    own, other = (100 * table.scores[one].metrics["balanced_accuracy"] for one in (row, linear))
    return (
        f"{row.label} treats these unequal classes equally, which costs accuracy. Its balanced accuracy is {own:.1f}%, "
        f"logistic regression's {other:.1f}%, and chance {100 / len(dataset.classes):.1f}%."
    )


def _difference(table: ComparisonTable, row: Row) -> str:
    """Return what sets a row apart from the reference, as the subject of a sentence."""
    if row.atlases != table.reference.atlases:
        return f"using {'+'.join(row.atlases)} instead"
    return f"“{row.words}”" if row.name and row.version == table.reference.version else f"going over to {row.label}"


def what_matters(table: ComparisonTable, called: str = "change") -> str:
    """Return the reference's score, and which of its variations in the table move that significantly.

    If none does, the sentence names the one that moves it most. ``called`` is the word for one of them.
    """
    leads = {_difference(table, row): lead for row in table.others(table.reference.method) if (lead := table.lead(row))}
    if not leads:
        return untested(table)
    score = f"{table.reference.label} scores {describe(table.scores[table.reference])}."
    by_size = sorted(leads, key=lambda words: -abs(leads[words].difference))
    if not (significant := [words for words in by_size if leads[words].significant]):
        largest = f"{by_size[0]} {_change(leads[by_size[0]])}."
        if len(leads) == 1:
            return f"{score} {_capital(largest)}"
        return f"{score} No {called} moves that significantly. The largest effect: {largest}"
    named = _capital("; ".join(f"{words} {_change(leads[words])}" for words in significant[:MOST_NAMED]))
    if len(significant) > MOST_NAMED:
        return f"{score} {named}. In all, {len(significant)} of the {len(leads)} are significant."
    return f"{score} {named}." + (f" No other {called} is significant." if len(significant) < len(leads) else "")


def across_sites(table: ComparisonTable) -> str:
    """Return how far the reference's accuracy varies between the sites that it has been tested on."""
    scores = {one.target_site: table.results.scored(one) for one in table.reference.experiments}
    accuracies = {site: 100 * scored.accuracy for site, scored in scores.items() if scored}
    if len(accuracies) < 2:
        return f"{table.reference.label} has not been tested on two sites or more."
    low, high = (end(accuracies, key=accuracies.__getitem__) for end in (min, max))
    return (
        f"Site by site, {table.reference.label} ranges from {accuracies[low]:.1f}% on {low} to "
        f"{accuracies[high]:.1f}% on {high}."
    )


def joined(*sentences: str) -> str:
    """Return the sentences as one paragraph, leaving out the empty ones."""
    return " ".join(filter(None, sentences))
