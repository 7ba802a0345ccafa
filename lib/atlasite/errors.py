"""The one error that bad input raises."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A file, parameter or argument cannot be used. The message gives the cause and the remedy."""


def suggest(given: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or lists them all."""
    known = sorted(known)
    nearest = get_close_matches(given, known, n=1)
    return f"Did you mean {nearest[0]!r}?" if nearest else f"Choose from: {', '.join(known)}."


def check_sites(named: Iterable[str], present: Iterable[str], error: type[InputError] = InputError) -> None:
    """Raise ``error`` for the first of the ``named`` sites that is not among the scans' sites."""
    known = set(map(str, present))
    for site in named:
        if site not in known:
            raise error(f"No scan is from the site {site!r}. {suggest(site, known)}")
