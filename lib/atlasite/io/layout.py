"""The interface that all layouts share. The layouts themselves are in ``layouts/``."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import ClassVar

from atlasite.data.atlases import BUILT_IN, canonical_name
from atlasite.data.intake.log import Log
from atlasite.data.intake.raw import Content, RawArray, ScanInput
from atlasite.io.readers.custom_atlas import atlas_described_by, descriptions
from atlasite.io.readers.phenotype import Columns

# The name of the atlas when neither the files, their folder nor the user give one.
UNNAMED = "rois"


@dataclass(frozen=True, eq=False)
class ScanFile:
    """One scan under one atlas, as its file's name describes it. The file is not opened until ``read`` is called.

    Parameters
    ----------
    layout
        The layout that recognised it.
    path, root
        The file, and the folder of its cohort.
    id, person, atlas
        The names of the scan, of its person and of its atlas.
    read
        Returns the file's numbers.
    content
        What the file holds, if the layout knows.
    is_matrix
        Whether its name says that it is a matrix, without saying of which kind.
    lacks_regions
        Whether it has only some of its atlas's regions, and does not say which.
    fault
        The reason to exclude it, if there is one.
    label
        Its class, if its name gives one.
    aliases
        Other ids under which a phenotype table may list it.
    variant
        What must be the same in all of an atlas's files, such as the denoising strategy.
    unstack
        For a file that holds many scans: returns them.
    """

    layout: "Layout"
    path: Path
    root: Path
    id: str
    person: str
    atlas: str
    read: Callable[[], RawArray]
    content: Content | None = None
    is_matrix: bool = False
    lacks_regions: bool = False
    fault: str = ""
    label: str = ""
    aliases: tuple[str, ...] = ()
    variant: str = ""
    unstack: "Callable[[], list[ScanFile]] | None" = None

    @property
    def item(self) -> ScanInput:
        """The scan as the checks in ``data.intake`` take it."""
        return ScanInput(str(self.path), self.id, self.read, self.content)


# The file of each scan, by atlas and then by id.
ScansByAtlas = dict[str, dict[str, ScanFile]]


@dataclass(frozen=True)
class Request:
    """What the user asked for. The fields are arguments of ``load_cohort``."""

    path: Path
    phenotype: Path | None = None
    atlases: Sequence[str] | None = None
    columns: Columns = field(default_factory=Columns)
    layout: str | None = None
    content: Content | None = None
    pattern: str | None = None

    @property
    def atlas_names(self) -> list[str]:
        """The canonical names of ``atlases``; empty if the user named none."""
        given = [self.atlases] if isinstance(self.atlases, str) else self.atlases
        return [canonical_name(str(name)) for name in (() if given is None else given)]


@dataclass(frozen=True)
class Folder:
    """A folder that is being read.

    Parameters
    ----------
    request
        What the user asked for.
    path
        The folder, as an absolute path.
    files
        Every file below it.
    scans
        The scans that have been found among them.
    unmatched
        The scans that ``pattern`` left out.
    """

    request: Request
    path: Path
    files: list[Path]
    scans: list[ScanFile]
    unmatched: list[ScanFile] = field(default_factory=list)

    @property
    def layout(self) -> "Layout":
        """The layout of the scans, once they are known to share one."""
        return self.scans[0].layout

    @cached_property
    def described(self) -> set[tuple[Path, str]]:
        """The pairs of a cohort's folder and an atlas for which some file could describe the regions."""
        return {key for file in self.files if (key := atlas_described_by(file))}

    def description(self, scan: ScanFile) -> Path | None:
        """Return the table or label volume that describes the scan's atlas, if there is one."""
        taken = {one.path for one in self.scans}
        found = descriptions(path for path in self.files if path not in taken)
        places = [(scan.root, scan.atlas), (self.path, scan.atlas)]
        if not scan.layout.names_atlas:
            places.append((scan.path.parent.parent, canonical_name(scan.path.parent.name)))
        return next((found[place] for place in places if place in found), None)


@dataclass(frozen=True)
class Layout:
    """One way of naming and arranging a cohort's files. A subclass needs only ``recognise``.

    Parameters
    ----------
    name
        Its key in ``layouts.LAYOUTS``.

    Attributes
    ----------
    table_name, table_height
        The phenotype table's name, with wildcards, and how many folders above the one that is read it may lie.
    atlas_variant
        Which variant of a built-in atlas's table fits the tool's masks; see ``builtin_atlas``.
    names_atlas
        Whether the files' names give the atlas. If not, it is ``UNNAMED`` until a folder or the user names it.
    has_ids
        Whether the scans have ids that a table could list. If not, no table is used unless one is needed.
    can_pool
        Whether several folders may be read as one cohort.
    writes_copies
        Whether the tool writes one scan under several names, of which any may be read.
    is_fallback
        Whether it is tried only after the others.
    """

    name: str

    table_name: ClassVar[str] = "participants.tsv"
    table_height: ClassVar[int] = 0
    atlas_variant: ClassVar[str] = ""
    names_atlas: ClassVar[bool] = True
    has_ids: ClassVar[bool] = True
    can_pool: ClassVar[bool] = True
    writes_copies: ClassVar[bool] = False
    is_fallback: ClassVar[bool] = False

    def recognise(self, path: Path) -> ScanFile | None:
        """Return the scan in a file, judging by its name, or None if the file is not of this layout."""
        raise NotImplementedError

    def find(self, files: Sequence[Path], folder: Folder) -> list[ScanFile]:
        """Return this layout's scans. Override it if they cannot be recognised one file at a time.

        Parameters
        ----------
        files
            The files that no earlier layout has taken.
        folder
            The whole folder, with the scans of those earlier layouts.
        """
        return [_named_by_folder(scan, folder) for file in files if (scan := self.recognise(file))]

    def review(self, chosen: ScansByAtlas, folder: Folder, log: Log) -> ScansByAtlas:
        """Return the scans to read. Override it to check, change or drop scans once they can be seen together.

        Parameters
        ----------
        chosen
            One file for each scan, under each atlas that the user wants.
        folder
            The whole folder.
        log
            Receives notes for the user.
        """
        return chosen

    def refuse_working_files(self, files: Sequence[Path]) -> None:
        """Raise an ``InputError`` at files of this tool that must not be mistaken for scans in an unknown tree."""

    def tables_above(self, path: Path, is_inside_cohort: bool) -> list[list[Path]]:
        """Return the phenotype tables in each folder above ``path`` that may hold one, nearest first.

        If ``path`` is inside the cohort's folder, as one atlas's folder is, its parent is always searched.
        """
        height = max(self.table_height, int(is_inside_cohort))
        return [sorted(place.glob(self.table_name)) for place in path.parents[:height]]


def _named_by_folder(scan: ScanFile, folder: Folder) -> ScanFile:
    """Give a scan without an atlas its folder's name, if that is a built-in or described atlas."""
    if scan.atlas != UNNAMED:
        return scan
    root, name = scan.path.parent.parent, canonical_name(scan.path.parent.name)
    return replace(scan, atlas=name, root=root) if name in BUILT_IN or (root, name) in folder.described else scan
