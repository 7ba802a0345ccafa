"""A page for each notebook that has run on a dataset, ``notebooks/<name>.html``.

A link to a notebook that has not run there leads to another dataset's copy, or else to its line in the index.
"""

import base64
import json
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from atlasite.files import BUNDLED
from atlasite.io.outputs import OutputFolder
from atlasite.report import manual
from atlasite.report.contents import blocks_of, example_of
from atlasite.report.figures import in_256_colours
from atlasite.report.html import anchor_of, render_page
from atlasite.report.markup import to_html
from atlasite.report.records import Record
from atlasite.report.report import OURS

IMAGES = "notebooks/images/"  # the plots that a notebook draws itself; a study's are in figures/
# These match a link as the notebook's source has it, and as an earlier run has rewritten it.
_NOTEBOOK_LINK = re.compile(
    r"\]\((?:\.\./\.\./\w+/notebooks/|\.\./index\.html#)?(\d\d_\w+)(?:\.ipynb|\.html)?(#[^)]*)?\)"
)
_MANUAL_LINK = re.compile(rf"\]\((?:\.\./)+(?:docs|{manual.FOLDER})/(\w+)\.(?:md|html)")
_HIDDEN_TAGS = {"parameters", "injected-parameters"}
# A page folds its code away, but for the experiment and the cells that draw.
_VISIBLE_TAGS = {"experiment", "figure"}
_DRAWS = re.compile(r"\b(sns|plt|figures)\.\w+\(")

Cell = dict[str, Any]


@dataclass(frozen=True)
class Heading:
    """A notebook's file name, and the title and the bold question that it opens with."""

    name: str
    title: str
    question: str

    @classmethod
    def read(cls, name: str) -> Self:
        text = "".join(json.loads((BUNDLED / "notebooks" / f"{name}.ipynb").read_bytes())["cells"][0]["source"])
        title, question = (re.search(pattern, text, re.MULTILINE) for pattern in (r"^# (.+)", r"^\*\*(.+\?)\*\*$"))
        return cls(name, title[1] if title else name, question[1] if question else "")


def _relinked(markdown: str, folder: Path, suffixes: Mapping[str, str], for_page: bool) -> str:
    """Return the text with links that work from ``folder/notebooks``, on a page or in the executed notebook.

    ``suffixes`` has the notebooks that have run on this dataset, each with the suffix of the file to link to.
    """

    def to_notebook(link: re.Match[str]) -> str:
        name, anchor = link[1], link[2] or ""
        if name in suffixes:
            return f"]({name}.{suffixes[name]}{anchor})"
        if not (other := example_of(folder.parent, name)):
            return f"](../index.html#{name})"
        is_executed = (folder.parent / other / f"notebooks/{name}.ipynb").is_file()
        return f"](../../{other}/notebooks/{name}.{'ipynb' if is_executed and not for_page else 'html'}{anchor})"

    def to_manual(link: re.Match[str]) -> str:
        source = None if for_page else manual.in_checkout(f"docs/{link[1]}.md", folder / "notebooks")
        return "](" + (source or f"../../{manual.FOLDER}/{link[1]}.html")

    return _MANUAL_LINK.sub(to_manual, _NOTEBOOK_LINK.sub(to_notebook, markdown))


def _output(output: Any, heading: Heading, blocks: Mapping[str, Any], images: dict[str, bytes]) -> Cell:
    """Return a cell's output for the template. A plot that is not yet a file is made smaller, and joins ``images``."""
    data = output.get("data", {})
    if block := blocks.get(output.get("metadata", {}).get("stem")):
        return {"kind": "block", "block": block}
    if "image/png" in data:
        name = f"{IMAGES}{heading.name}_{len(images) + 1}.png"
        images[name] = in_256_colours(base64.b64decode(data["image/png"]))
        data["image/png"] = base64.b64encode(images[name]).decode()
        return {"kind": "image", "source": f"../{name}", "title": f"{heading.title}: plot {len(images)}"}
    if "text/html" in data or "text/markdown" in data:
        return {"kind": "output", "html": data.get("text/html") or to_html(data["text/markdown"])}
    if output.output_type == "error":
        return {"kind": "plain", "text": f"{output.ename}: {output.evalue}"}
    return {"kind": "plain", "text": data.get("text/plain") or output.get("text", "")}


def _cells(
    notebook: Any, heading: Heading, record: Record | None, folder: Path, pages: Collection[str], images: dict
) -> list[Cell]:
    """Return an executed notebook's text, code and outputs for the template."""
    from nbconvert.filters import Highlight2HTML

    blocks = {block["stem"]: block for block in blocks_of(record) if "stem" in block}
    highlight, cells = Highlight2HTML(pygments_lexer="python"), list[Cell]()
    for cell in notebook.cells:
        tags = set(cell.metadata.get("tags", ()))
        if cell.cell_type == "markdown":
            text = _relinked(cell.source, folder, dict.fromkeys(pages, "html"), for_page=True)
            cells.append({"kind": "prose", "html": to_html(text)})
        elif cell.cell_type == "code" and not tags & _HIDDEN_TAGS:
            is_visible = bool(tags & _VISIBLE_TAGS or _DRAWS.search(cell.source))
            cells.append({"kind": "code" if is_visible else "code folded", "html": highlight(cell.source)})
            shown = (output for output in cell.outputs if output.get("metadata", {}).get("on_page", True))
            cells += [_output(output, heading, blocks, images) for output in shown]
    return cells


def _sections(record: Record | None, cells: Sequence[Cell]) -> list[Cell]:
    """Return the record's tables and figures that the cells do not show, or the whole record if there are no cells."""
    shown, added = [cell["block"] for cell in cells if cell["kind"] == "block"], list[Cell]()
    for section in record["sections"] if record else ():
        blocks = section["blocks"]
        if cells:
            blocks = [block for block in blocks if block["kind"] in ("table", "figure") and block not in shown]
        if blocks:
            added += [
                {"kind": "heading", "text": section["title"]},
                *({"kind": "block", "block": one} for one in blocks),
            ]
    return added


def _add_anchors(cells: Sequence[Cell]) -> None:
    """Give each table and figure an anchor. That of the first under a heading goes on the heading."""
    heading, seen = None, set[str]()
    for cell in cells:
        if cell["kind"] == "heading" or (cell["kind"] == "prose" and re.search("<h[2-6]", cell["html"])):
            heading = cell
        elif (stem := cell.get("block", {}).get("stem")) and stem not in seen:
            (heading or cell)["anchor"] = anchor_of(stem)
            heading = None
            seen.add(stem)


def write_pages(folder: Path, headings: Sequence[Heading], records: Mapping[str, Record]) -> set[str]:
    """Write the page of each notebook that has run, and mend the links and shrink the plots in its executed copy.

    Parameters
    ----------
    folder
        A dataset's output folder. The caller holds its lock.
    headings
        All the notebooks, in their order.
    records
        The studies' records, by notebook. A study that was saved from Jupyter has one, and no executed copy.

    Returns
    -------
    set of str
        The notebooks that have a page.
    """
    import nbformat

    output = OutputFolder(folder, "run")
    own, files = output.own(), dict[str, str | bytes]()
    executed = {heading.name for heading in headings if f"notebooks/{heading.name}.ipynb" in own}
    suffixes = dict.fromkeys(records, "html") | dict.fromkeys(executed, "ipynb")
    present = [heading for heading in headings if heading.name in suffixes]
    for place, heading in enumerate(present):
        stem, record, cells = f"notebooks/{heading.name}", records.get(heading.name), list[Cell]()
        if heading.name in executed:
            notebook, images = nbformat.read(folder / f"{stem}.ipynb", as_version=4), dict[str, bytes]()
            cells = _cells(notebook, heading, record, folder, suffixes, images)
            for cell in (cell for cell in notebook.cells if cell.cell_type == "markdown"):
                cell.source = _relinked(cell.source, folder, suffixes, for_page=False)
            files |= {f"{stem}.ipynb": nbformat.writes(notebook), **images}
        cells += _sections(record, cells)
        _add_anchors(cells)
        beside = {"Previous": place - 1, "Next": place + 1}
        files[f"{stem}.html"] = render_page(
            "notebook.html",
            root="../",
            home="../../",
            name=f"{heading.title}, {folder.name}",
            dataset=folder.name,
            notebook=heading,
            neighbours={label: present[at] for label, at in beside.items() if 0 <= at < len(present)},
            cells=cells,
            is_executed=heading.name in executed,
            has_results=record is not None,
            ours=OURS,
        )
    output.write(files)
    made_here = (name for name in own if name.startswith(IMAGES) or re.fullmatch(r"notebooks/\w+\.html", name))
    output.remove(name for name in made_here if name not in files)
    return set(suffixes)
