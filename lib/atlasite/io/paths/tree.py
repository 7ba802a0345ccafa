"""Scans in any tree of folders: a file belongs to the id and the atlas that its path contains as whole words."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from atlasite.data.atlases import canonical_name
from atlasite.data.intake.ids import RUN_WORD, SCAN_ENTITIES, VISIT_WORD, VISITS, Key, joined_words, key_of
from atlasite.errors import InputError
from atlasite.io.layout import UNNAMED, Layout, ScanFile
from atlasite.io.matching import ParsedId
from atlasite.io.paths.atlas_names import atlases_in, is_atlas, usual_name
from atlasite.io.readers.arrays import read_array

# A number with fewer digits than this may stand in a path by chance.
SURE_DIGITS = 4
# How often a path may break up an id's letters, as NDAR_INV1 does once.
MORE_BREAKS = 3


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![^\W_])(?:{pattern})(?![^\W_])", re.IGNORECASE)


VISIT = _words(rf"(?:{'|'.join(VISITS)})[-_ ]?\d{{1,3}}[a-z]?|{VISIT_WORD}|{RUN_WORD}")
_SCAN_ENTITY = _words(rf"({'|'.join(SCAN_ENTITIES)})-[^\W_]+")
_VERSION_ENTITY = _words(r"(?:space|res|den|reg|filt|feature|setting|desc)-[^\W_]+")
_SUBJECT = _words(r"sub-[^\W_]+")
_OTHER_DATA = _words(
    r"cov|covariances?|precision|partial[a-z]*|coverage|confounds?|regressors|motion|rp|fd|outliers|events|scans"
    r"|sessions|labels|pheno[a-z]*|log|qc"
)
_MATRIX = _words(
    r"matrix|matrices|corr|correlations?|connectome|connectivity|relmat|conmat|pconn|fc|network|netmat|edges"
)
_SERIES = _words(r"time[-_]?(?:series|courses?)|ptseries|ts|tcs?|signals?")
_SIZED_NAME = _words(r"(?!mni|fwhm|site|batch|group|study)[a-z]{3,}[1-9]\d{0,3}")
_PIECE = re.compile(r"\d+|[^\W\d_]+")


@dataclass(frozen=True)
class _Token:
    """A part of a path that may be an id."""

    span: range
    key: Key
    context: tuple[str, Key]  # with the word before it: batch2 is not 2

    @property
    def is_short_number(self) -> bool:
        return len(self.key) == 1 and self.key[0].isdigit() and len(self.span) < SURE_DIGITS


def _tokens(text: str, keys: Collection[Key], lengths: Collection[int]) -> list[_Token]:
    """Return the numbers and the listed ids in a path, other than those inside ``ses-1``, ``cc200`` and the like."""
    pieces = list(_PIECE.finditer(text))
    words = [piece[0].casefold().lstrip("0") or "0" for piece in pieces]
    taken = [range(*one.span()) for kind in (VISIT, _SCAN_ENTITY, _VERSION_ENTITY) for one in kind.finditer(text)]
    taken += [span for _, span in atlases_in(text)]
    tokens = []
    for first in range(len(pieces)):
        before = words[first - 1] if first and "/" not in text[pieces[first - 1].end() : pieces[first].start()] else ""
        start = pieces[first - (before in ("sub", "subj", "subject"))].start()
        for last in (first + length - 1 for length in lengths if first + length <= len(pieces)):
            key, span = joined_words(words[first : last + 1]), range(start, pieces[last].end())
            is_inside = any(span[0] in other and span[-1] in other and span != other for other in taken)
            if (key in keys or (first == last and key[0].isdigit())) and not is_inside:
                tokens.append(_Token(span, key, (before, key)))
    return tokens


def _listed_id(text: str, tokens: list[_Token], keys: Collection[Key], counts: Counter) -> range | None:
    """Choose among the table's ids in a path: the one that is not part of another, and is in the fewest files."""
    rarest = min((counts[token.context] for token in tokens), default=0)
    found = [one for one in tokens if one.key in keys and (not one.is_short_number or counts[one.context] == rarest)]
    if subject := _SUBJECT.search(text):
        found = [
            one for one in tokens if one.key in keys and subject.start() in one.span and subject.end() - 1 in one.span
        ]
    found = [one for one in found if not any(set(one.span) < set(other.span) for other in found)]
    found.sort(key=lambda token: (token.is_short_number, counts[token.context]))
    for other in found[1:]:
        best = found[0]
        if other.key != best.key and (other.is_short_number, counts[other.context]) == (
            best.is_short_number,
            counts[best.context],
        ):
            raise InputError(
                f"{text} could belong to the id {_at(text, best.span)} or {_at(text, other.span)}. "
                "Choose another `id_column`, or write the id in the path as sub-<id>."
            )
    return found[0].span if found else None


def _guessed_id(text: str, tokens: list[_Token], counts: Counter) -> range | None:
    """Find an id without a table: ``sub-01``, or else the word whose number is in the fewest other files."""
    if subject := _SUBJECT.search(text):
        return range(*subject.span())
    if not tokens:
        return None
    number = min(tokens, key=lambda token: (counts[token.context], -len(token.span))).key
    words = [range(*word.span()) for word in re.finditer(r"[^/_. ]+", text)]
    return min((word for word in words for one in tokens if one.key == number and one.span[-1] in word), key=len)


def _at(text: str, span: range) -> str:
    return text[span.start : span.stop]


def _without(person: str, text: str) -> str:
    """Return the path with a bar in place of the id. A short number is left where it is part of ses-1 or cc200."""
    edge = r"[^\W_]|-" if len(person) < SURE_DIGITS and person.isdigit() else r"\d"
    return re.sub(rf"(?<!{edge}){re.escape(person)}(?!\d)", "|", text)


def _shape(text: str) -> tuple[int, str]:
    return text.count("/"), re.sub(r"\d+", "0", _SUBJECT.sub("", text.rpartition("/")[2]))


def find_ids(texts: Sequence[str], ids: Sequence[str]) -> tuple[dict[str, str], int]:
    """Find the id in each path.

    A path without a listed id gets a guessed one if it is named like the paths that have one, or if none has.

    Parameters
    ----------
    texts
        The paths.
    ids
        The ids that the phenotype table lists.

    Returns
    -------
    found : dict
        The id in each path that has one, as it is spelled there.
    matched : int
        How many of the listed ids were found.
    """
    listed = [ParsedId.parse(one) for one in ids if one]
    # The number 1 names nobody where HC001 and MDD001 are both listed.
    owners = Counter(number for number, _ in {(one.number, one.key) for one in listed})
    keys = {key for one in listed for key in (one.key, one.number if owners[one.number] == 1 else ()) if key}
    lengths = {1, *(len(key) + more for key in keys for more in range(MORE_BREAKS + 1))}
    tokens = {text: _tokens(text, keys, lengths) for text in texts}
    counts = Counter(context for some in tokens.values() for context in {token.context for token in some})
    found = {text: _at(text, span) for text in texts if (span := _listed_id(text, tokens[text], keys, counts))}
    shapes, matched = set(map(_shape, found)), len(set(map(key_of, found.values())))
    for text in texts:
        is_alike = _shape(text) in shapes or not shapes
        if text not in found and is_alike and (span := _guessed_id(text, tokens[text], counts)):
            found[text] = _at(text, span)
    return found, matched


def _atlas(rest: str, known: Collection[str]) -> str:
    """Return the atlas in the file's name, or else in that of its nearest folder."""
    names = (name for part in reversed(rest.split("/")) for name, _ in atlases_in(part, known))
    name = next(names, "")
    return re.sub(r"^schaefer(?=\d+$)", "schaefer17net", name) if re.search(r"17[-_]?net", rest.lower()) else name


def _atlases(
    folder: Path, rests: Mapping[str, str], people: Mapping[str, str], known: Collection[str]
) -> dict[str, str]:
    """The atlas of each file. If some files name one, the files that do not are not scans."""
    if named := {text: name for text, rest in rests.items() if (name := _atlas(rest, known))}:
        return named
    if is_atlas(name := usual_name(folder.name), known):
        return dict.fromkeys(rests, name)
    having = defaultdict(set)
    for text, rest in rests.items():
        for word in _SIZED_NAME.findall(VISIT.sub("", rest)):
            having[canonical_name(word)].add(people[text])
    everyone = len(set(people.values()))
    shared = {name for name, some in having.items() if 2 * len(some) > everyone}
    return {text: name for text, rest in rests.items() if (name := _atlas(rest, shared))} or dict.fromkeys(
        rests, UNNAMED
    )


def scans_in(
    layout: Layout, folder: Path, files: Sequence[Path], columns: Sequence[Sequence[str]], known: Collection[str]
) -> list[ScanFile]:
    """Return the scans among some files.

    Parameters
    ----------
    layout
        The layout that they will belong to.
    folder, files
        The cohort's folder, and the files below it that could be scans.
    columns
        The columns of the phenotype table that could be the id. The one that matches most files is used.
    known
        Further names of atlases.
    """
    base = folder.parent if _SUBJECT.search(folder.name) else folder
    paths = {file.relative_to(base).as_posix(): file for file in files}
    people, _ = max((find_ids(list(paths), ids) for ids in columns or [[]]), key=lambda attempt: attempt[1])
    people = {text: who for text, who in people.items() if not _OTHER_DATA.search(paths[text].stem)} or people
    rests = {text: _without(person, text.rpartition(".")[0]) for text, person in people.items()}
    atlases = _atlases(folder, rests, people, known)
    visits = {text: dict.fromkeys(VISIT.findall(_SCAN_ENTITY.sub("", rests[text]))) for text in atlases}
    in_all = set.intersection(*map(set, visits.values())) if visits else set()
    spellings: dict[Key, str] = {}
    scans = []
    for text, atlas in atlases.items():
        path, rest, person = paths[text], rests[text], spellings.setdefault(key_of(people[text]), people[text])
        entities = {match[1].lower(): match[0] for match in _SCAN_ENTITY.finditer(rest)}
        scan = "_".join([person, *entities.values(), *(visit for visit in visits[text] if visit not in in_all)])
        file = ScanFile(layout, path, folder, scan, person, atlas, partial(read_array, path), aliases=(person,))
        variant = "_".join(dict.fromkeys(_VERSION_ENTITY.findall(rest)))
        scans.append(
            replace(file, variant=variant, is_matrix=bool(_MATRIX.search(rest)) and not _SERIES.search(path.stem))
        )
    return scans
