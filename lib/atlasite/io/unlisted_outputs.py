"""Recognising, by their content, the outputs of releases that kept no list of their files.

The patterns describe what those releases wrote, so they do not change when today's outputs do.
"""

import re
from pathlib import Path

_PAGE = rb"<!doctype html>.{,300}<title>atlasite: "
_RESULTS = rb"study,method,variant,atlases,target_site,protocol,fold,n_test,"

# By command: a file, how it starts, and the files beside it that it stands for, which have no mark of their own.
_MARKS: dict[str, list[tuple[str, bytes, tuple[str, ...]]]] = {
    "run": [
        ("index.html", _PAGE + rb'.*href="provenance.json"', ()),
        ("results.csv", _RESULTS, ()),
        ("claims.csv", rb"paper,item,claim,published,ours,interval,verdict,note\s", ()),
        ("provenance.json", rb'\{\s*"format": 1,\s*"studies": ', ()),
        ("run.json", rb'\{"format": 1, "taken": ', ()),
        ("studies/[0-9][0-9]_*.json", rb'\{"format": 1, "study": ', ()),
        ("notebooks/[0-9][0-9]_*.ipynb", rb'.*"dataset = \\"parameters.yaml\\"', ("parameters.yaml",)),
        # In logs/, which has a list of its own.
        ("constant_regions.csv", rb"id,site,atlas,n_constant\s", ("exclusions.csv", "notes.txt")),
    ],
    "evaluate": [
        ("index.html", _PAGE + rb'.*href="metrics.csv"', ()),
        ("metrics.csv", rb"metric,value,low,high\s", ()),
        ("scores.csv", rb"id,site,predicted,[^\n]*,label\s", ()),
    ],
    "compare": [
        (
            "comparison.csv",
            rb"method,accuracy,accuracy_low,accuracy_high,",
            ("comparison.md", "comparison.tex", "comparison.png", "comparison.pdf"),
        ),
        ("scores.csv", rb"method,id,fold,label,predicted,score", ()),
    ],
}
# How a page or a study's record names its tables, figures and texts.
_LINK = re.compile(rb'href="((?:tables|figures|texts)/\w+\.\w+)"')
_BLOCK = re.compile(rb'"stem": "((?:tables|figures|texts)/\w+)", "suffixes": \[(.*?)\]')
_MAX_BYTES = 2**25


def _named_in(content: bytes) -> list[str]:
    blocks = (stem + b"." + end for stem, ends in _BLOCK.findall(content) for end in re.findall(rb"\w+", ends))
    return [name.decode() for name in (*_LINK.findall(content), *blocks)]


def unlisted_outputs(folder: Path, command: str) -> set[str]:
    """Return the paths, within ``folder``, of the files that an earlier release's ``command`` wrote there."""
    found: list[Path] = []
    for pattern, mark, beside in _MARKS.get(command, ()):
        for path in filter(Path.is_file, folder.glob(pattern)):
            with path.open("rb") as file:
                content = file.read(_MAX_BYTES)
            if re.match(mark, content, re.DOTALL):
                found += [path, *map(path.with_name, beside), *(folder / name for name in _named_in(content))]
    return {path.relative_to(folder).as_posix() for path in found if path.is_file()}
