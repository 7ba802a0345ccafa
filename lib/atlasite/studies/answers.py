"""Sentences that answer the question of a ``ComparisonTable``, from its own leads and p-values."""

from collections.abc import Mapping, Sequence

from atlasite.evaluation.statistics import Comparison
from atlasite.report.tables import p_text
from atlasite.runner.fits import make_job
from atlasite.studies.comparisons import NOT_YET, ComparisonTable, describe, find
from atlasite.studies.rows import Row

MOST_NAMED = 3  # significant changes that one answer names
UNEQUAL = 1.2  # the largest class's share, as a multiple of an even share, from which classes count as unequal


def _test(lead: Comparison) -> str:
    return f"({p_text(lead.p_value)}{'' if lead.significant else ', not significant'})"


def gap(lead: Comparison, reference: str = "") -> str:
    """Return a lead in words, such as ``5.2 points ahead (p = 0.347, not significant)``, or ``ahead of reference``."""
    points = round(100 * lead.difference, 1)
    side, joint = ("ahead", " of ") if points > 0 else ("behind", " ") if points else ("level", " with ")
    size = f"{abs(points):.1f} points " * bool(points)
    return f"{size}{side}{f'{joint}{reference}' * bool(reference)} {_test(lead)}"


def _change(lead: Comparison) -> str:
    points = round(100 * lead.difference, 1)
    size = f"{'gains' if points > 0 else 'costs'} {abs(points):.1f} points" if points else "changes nothing"
    return f"{size} {_test(lead)}"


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
    tested = f"{len(leads)}" + " that have run" * (len(leads) < len(rivals))
    if ahead:
        return f"{name} does not beat its {called}. It scores {score}, and {rival} is {distance}."
    if beaten == len(leads):
        return f"{name} beats its {called}: all {tested}. It scores {score}; the closest, {rival}, is {distance}."
    return (
        f"{name} is not shown to beat its {called}. It scores {score}, significantly ahead of {beaten or 'none'} "
        f"of the {tested}. The strongest, {rival}, is {distance}."
    )


def beside(table: ComparisonTable, row: Row) -> str:
    """Return a row's score and its lead over the reference; empty if it has not run."""
    if row not in table.scores:
        return ""
    lead = table.leads.get(table.name(row))
    against = f", {gap(lead, table.reference.label)}" if lead else ""
    return f"{row.label} scores {describe(table.scores[row])}{against}."


def on_equal_terms(table: ComparisonTable, row: Row) -> str:
    """Return the balanced accuracy of a row that treats unequal classes equally, beside logistic regression's.

    Such a row gives up accuracy on purpose, and the paper's baselines do not. Empty for any other row.
    """
    dataset = table.results.dataset
    linear = find([one for one in table.rows if one.atlases == row.atlases], "logistic")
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


def what_matters(table: ComparisonTable, changes: Mapping[Row, str], called: str = "change") -> str:
    """Return which changes to the reference move its accuracy significantly, or else the one that moves it most.

    Parameters
    ----------
    table
        Its reference is the unchanged method.
    changes
        For each changed row, the subject of a sentence, such as ``removing message passing``.
    called
        What one of the changes is.
    """
    leads = {words: table.leads[name] for row, words in changes.items() if (name := table.name(row)) in table.leads}
    if not leads:
        return untested(table)
    by_size = sorted(leads, key=lambda words: -abs(leads[words].difference))
    if not (significant := [words for words in by_size if leads[words].significant]):
        opening = f"No {called} moves the accuracy significantly. The largest effect: " * (len(leads) > 1)
        return _capital(f"{opening}{by_size[0]} {_change(leads[by_size[0]])}.")
    named = _capital("; ".join(f"{words} {_change(leads[words])}" for words in significant[:MOST_NAMED]))
    if len(significant) > MOST_NAMED:
        return f"{named}. In all, {len(significant)} of the {len(leads)} are significant."
    return f"{named}." + f" No other {called} is significant." * (len(significant) < len(leads))


def across_sites(table: ComparisonTable, sites: Sequence[str]) -> str:
    """Return how far the reference's accuracy varies between the sites that it has been tested on."""
    scores = {site: table.results.scored(*table.reference.at(site).experiments) for site in sites}
    accuracies = {site: 100 * scored.accuracy for site, scored in scores.items() if scored}
    if len(accuracies) < 2:
        return f"{table.reference.label} has not been tested on two sites or more."
    low, high = (end(accuracies, key=accuracies.__getitem__) for end in (min, max))
    return (
        f"Site by site, {table.reference.label} ranges from {accuracies[low]:.1f}% on {low} to "
        f"{accuracies[high]:.1f}% on {high}."
    )
