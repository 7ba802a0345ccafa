"""Choosing some of a cohort's classes, and merging several into one."""

import re
from collections.abc import Iterable, Mapping, Sequence

from atlasite.errors import InputError, suggest

Label = str | int
# "HFA,Control" or ["HFA", "Control"] selects; "CN,MCI=EMCI+LMCI" or {"CN": "CN", "MCI": ["EMCI", "LMCI"]} also merges.
Classes = str | Mapping[Label, Label | Sequence[Label] | None] | Sequence[Label]

# Names of controls: first the whole name, then names that only begin or end like it, as "Unaffected Control" does.
CONTROL_NAMES = (
    r"(healthy|normal)? ?controls?|ctrl|ctl|con|healthy|normal|typical|hc|cn|nc|td|tdc|tc|baseline|no|false|0",
    r".*(controls?| ctrl| hc)( group| subjects?| participants?)?( \(.*\))?"
    r"|(controls?|healthy|unaffected|neurotypical|typically|cognitively (normal|unimpaired)|non?)( .*)?",
)


def class_of_cases(first: str, second: str) -> str:
    """Return the class that is less named like controls, or else the later in the alphabet."""

    def rank(name: str) -> tuple[int, str]:
        words = re.sub(r"[_-]", " ", name.lower())
        fits = [bool(re.fullmatch(pattern, words)) for pattern in CONTROL_NAMES]
        return [*fits, True].index(True), name

    return max(first, second, key=rank)


def same_label(name: str, labels: Iterable[str]) -> str | None:
    """Return the label that is spelled exactly so, or else the only one that differs just in case; or None."""
    alike = [label for label in labels if label.casefold() == name.casefold()]
    return name if name in alike else alike[0] if len(alike) == 1 else None


def _members(classes: Classes, labels: Sequence[str]) -> Iterable[tuple[str, str | None]]:
    """Yield each label as it was given, with its new name if it has one. A label may itself contain = or +."""
    if isinstance(classes, Mapping):
        for new, old in classes.items():
            for one in [new] if old is None else [old] if isinstance(old, Label) else old:
                yield str(one), str(new)
        return
    for entry in map(str, classes.split(",") if isinstance(classes, str) else classes):
        new, equals, old = (part.strip() for part in entry.partition("="))
        if not equals or same_label(entry.strip(), labels):
            yield entry.strip(), None
            continue
        parts = old.split("+")
        while parts:
            length = next((n for n in range(len(parts), 1, -1) if same_label("+".join(parts[:n]).strip(), labels)), 1)
            yield "+".join(parts[:length]).strip(), new
            del parts[:length]


def class_names(classes: Classes, labels: Iterable[str]) -> dict[str, str]:
    """Return the new name of each label that is kept.

    Parameters
    ----------
    classes
        The choice, as in ``Cohort.with_classes``.
    labels
        The cohort's labels.
    """
    present = sorted(set(labels))
    names: dict[str, str] = {}
    for given, new in _members(classes, present):
        if (label := same_label(given, present)) is None:
            swapped = new and same_label(new, present)
            remedy = f"The new name comes first: {given}={new}." if swapped else suggest(given, present)
            raise InputError(f"classes: no scan has the label {given!r}. {remedy}")
        if new == "":
            raise InputError(f"classes: the class of {given!r} has no name. Write NAME={given}.")
        if names.setdefault(label, new or label) != (new or label):
            raise InputError(f"classes: {label!r} is in both {names[label]!r} and {new or label!r}. Keep it in one.")
    if not names:
        raise InputError(f"classes: none is named. Choose from: {', '.join(present)}.")
    return names
