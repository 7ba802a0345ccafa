"""Putting a scan's regions in the order of its atlas: by label where it has labels, else by position."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache

import numpy as np

from atlasite.data.atlases import Atlas, is_builtin
from atlasite.data.intake.log import examples
from atlasite.data.intake.raw import CODED, RawArray, is_coded, is_count
from atlasite.errors import InputError

# PCP's Harvard-Oxford mask has a region that the atlas does not name, constant in a fifth of ABIDE.
UNNAMED_REGIONS = {"ho110": {"3455"}}
# Schaefer's 17-network edition has the parcels of the 7-network one, in another order.
SEVENTEEN = re.compile(r"17networks|(?:vis(?:cent|peri)|(?:sommot|attn|default|cont|limbic)[abc])(?![a-z])")
SIDE = re.compile(r"(?<![a-z\d])(?:(l|lh|left)|r|rh|right)(?![a-z\d])")
MIDLINE_MM, MIN_WRONG, MAX_WRONG_SIDE = 5, 4, 0.2


@lru_cache(maxsize=4096)
def _spelling(label: str) -> str:
    return re.sub(r"^0*(\d+?)([.,]0+)?$", r"\1", CODED.sub("", label).casefold())


def _spelled(labels: list[str]) -> list[str]:
    return list(map(_spelling, labels))


def _numbers(labels: list[str]) -> list[int] | None:
    """Return the numbers in labels that differ in nothing else, such as V1 and V2; or None."""
    found = [re.fullmatch(r"(\D*)(\d{1,9})", label) for label in labels]
    if all(found) and len({match[1] for match in found if match}) == 1:
        return [int(match[2]) for match in found if match]
    return None


def is_numbered(labels: list[str]) -> bool:
    """Return whether the labels only number the columns in order, as V1, V2 and V3 do."""
    return is_count([str(number) for number in _numbers(labels) or [-1]])


def contradiction(atlas: Atlas, labels: list[str]) -> str | None:
    """Return why a header's names cannot be other names for the atlas's regions in its order; None if they can."""
    words = [label.casefold() for label in labels]
    if atlas.regions[0].startswith("7Networks") and 2 * sum(bool(SEVENTEEN.search(one)) for one in words) > len(words):
        return f"names such as {labels[0]} are of Schaefer's 17-network order, and {atlas.name} has the 7-network one"
    if wrong := _on_wrong_side(labels, atlas.centroids):
        return f"{examples(wrong)} stand where {atlas.name} has the other hemisphere"
    return None


def _on_wrong_side(names: list[str], centroids: np.ndarray) -> list[str]:
    """Return the names that say left for a centroid on the right, or the reverse; none if they are only a few."""
    sides = [
        (name, bool(side[1]) != (x < 0))
        for name, x in zip(names, centroids[:, 0], strict=True)
        if (side := SIDE.search(name.casefold())) and abs(x) > MIDLINE_MM
    ]
    wrong = [name for name, is_wrong in sides if is_wrong]
    return wrong if len(wrong) >= MIN_WRONG and len(wrong) > MAX_WRONG_SIDE * len(sides) else []


def check_hemispheres(atlas: Atlas, where: object) -> None:
    """Refuse a user's atlas whose names put its regions in the other hemisphere than its centroids do."""
    if wrong := _on_wrong_side(atlas.regions.tolist(), atlas.centroids):
        raise InputError(
            f"In {where}, names and hemispheres disagree: {examples(wrong)} lie on the other side than their names "
            "say. In MNI space the left is at x < 0. Correct the names, or the mirrored coordinates or volume."
        )


def _are_renamed(atlas: Atlas, labels: list[str]) -> bool:
    """Return whether the labels are another release's names for Schaefer's parcels, in the same order.

    Releases before 2019 named some parcels otherwise, but each has always had its hemisphere and network.
    """
    names = atlas.regions.tolist()
    if not names[0].startswith("7Networks") or len(set(labels)) != len(names) or set(labels) == set(names):
        return False
    return [label.split("_")[:3] for label in labels] == [name.split("_")[:3] for name in names]


class Aligner:
    """Puts the columns of each scan in an atlas's order.

    It knows the regions by their labels, by their names, and by the header of the first file that uses neither.

    Attributes
    ----------
    header : tuple of str
        That first header, if there was one.
    seen : ndarray of bool
        The regions that at least one scan has had.
    """

    def __init__(self, atlas: Atlas) -> None:
        self.atlas = atlas
        self._lookups = [
            {word: position for position, word in enumerate(words)}
            for words in (_spelled(atlas.labels.tolist()), _spelled(atlas.regions.tolist()))
            if len(set(words)) == len(atlas)
        ]
        self.header: tuple[str, ...] = ()
        self.seen = np.zeros(len(atlas), bool)  # the regions that some file had

    def _lookup(self, labels: list[str] | None) -> dict[str, int] | None:
        """Return each region's position by label, under the naming that these labels use; None if none fits."""
        words, size, coded = _spelled(labels or []), len(self.atlas), is_coded(labels)
        for lookup in self._lookups:
            if len(words) == size and lookup.keys() == set(words):
                return lookup
        numbers = _numbers(words) or []
        if len(words) == size and numbers != sorted(numbers) and is_count([str(one) for one in sorted(numbers)]):
            return dict(zip(words, (np.array(numbers) - min(numbers)).tolist(), strict=True))
        # Labels 1, 2, 3... do not show which region is missing, unless they are marked as codes, like Mean_7.
        counting = [{str(position + 1): position for position in range(size)}] if coded else []
        for lookup in self._lookups + counting if coded or not is_count(words) else ():
            if 2 * len(lookup.keys() & set(words)) > size:
                return lookup
        return None

    def knows(self, labels: list[str] | None) -> bool:
        """Return whether the labels name the atlas's regions. A mere count does not: it may number time points."""
        return labels is not None and not is_count(labels) and self._lookup(labels) is not None

    def with_header(self, raw: RawArray) -> RawArray:
        """Return the array with its first row as the header, if that row is the atlas's region codes.

        Such a header cannot be told from data until the atlas is known.
        """
        first = raw.values[0]
        if raw.columns is None and len(set(first)) == len(first) and (first == np.rint(first)).all():
            labels = [f"{value:.0f}" for value in first]
            if len(set(labels) ^ set(self.atlas.labels)) <= 1:
                return replace(raw, values=raw.values[1:], columns=labels, rows=raw.rows and raw.rows[1:])
        return raw

    def align(
        self, where: str, values: np.ndarray, labels: list[str] | None, note: Callable[[str], None]
    ) -> np.ndarray:
        """Return the columns in the atlas's order. A region that the labels show to be absent is NaN.

        Parameters
        ----------
        where
            The scan's name in messages.
        values, labels
            The numbers, and the labels of their columns if there are any.
        note
            Is called with the opening of a note for each repair.
        """
        lookup, name = self._lookup(labels), self.atlas.name
        if labels is not None and _are_renamed(self.atlas, labels):
            note(f"Some parcels of {name} have the names of another release of it, and were read by position, in")
            return self._by_position(where, values, None, note)
        if lookup is None or labels is None:
            return self._by_position(where, values, labels, note)
        words = _spelled(labels)
        if (commonest := Counter(words).most_common(1)[0])[1] > 1:
            raise InputError(f"{where} has the region {commonest[0]} more than once. Keep one of each.")
        extra = [word for word in words if word not in lookup]
        absent = sorted(lookup.keys() - set(words), key=lookup.__getitem__)
        if set(extra) - UNNAMED_REGIONS.get(name, set()):
            lacks = f", and lacks {examples(absent)}" if absent else ""
            raise InputError(
                f"{where} has {examples(extra)}, which atlas {name} lacks{lacks}. Correct or remove those columns, "
                f"or describe the atlas's regions in a table {name}.tsv in the cohort's folder."
            )
        if extra:
            note(f"The unnamed region {examples(extra)} was dropped from {name} in")
        if absent:
            note(f"Regions of {name} that have no column count as constant in")
        columns = [column for column, word in enumerate(words) if word in lookup]
        positions = [lookup[words[column]] for column in columns]
        if positions != sorted(positions):
            note(f"The regions of {name} were put in order by their labels in")
        self.seen[positions] = True
        aligned = np.full((len(values), len(self.atlas)), np.nan)
        aligned[:, positions] = values[:, columns]
        return aligned

    def _by_position(
        self, where: str, values: np.ndarray, labels: list[str] | None, note: Callable[[str], None]
    ) -> np.ndarray:
        name = self.atlas.name
        if values.shape[1] != len(self.atlas):
            raise InputError(
                f"{where} has {values.shape[1]} regions, but {name} has {len(self.atlas)}, and no labels tell which "
                f"is which. Give it a header of region labels, or describe its atlas in a table {name}.tsv."
            )
        if labels is not None and not is_count(labels):
            if is_builtin(self.atlas) and (reason := contradiction(self.atlas, labels)):
                raise InputError(f"{where} differs from the other scans: {reason}. Use one atlas for all.")
            words = _spelled(labels)
            if not self.header and len(set(words)) == len(words):
                self._lookups.append({word: position for position, word in enumerate(words)})
                self.header = tuple(labels)
            note(f"Labels that {name} does not have were taken to be in its order, as found in")
        self.seen[:] = True
        return values
