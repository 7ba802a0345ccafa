"""A page for each notebook, ``notebooks/<name>.html``: its executed copy as HTML, or else a note that it has not run.

Every notebook has a page, so the links between them work however few have run.
"""

import base64
import json
import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from atlasite.files import BUNDLED
from atlasite.io.outputs import OutputFolder
from atlasite.report.figures import in_256_colours
from atlasite.report.html import render_page
from atlasite.report.records import Record
from atlasite.report.report import OURS

IMAGES = "notebooks/images/"  # the plots that a notebook draws itself; a study's are in figures/
_NOTEBOOK_LINK = re.compile(r"\]\((\d\d_\w+)\.(?:ipynb|html)")
_DOCS_LINK = re.compile(r"\[([^\]]*)\]\((?:\.\./)+(docs/[\w/]+\.md)(#[\w-]+)?\)")
_HIDDEN_TAGS = {"parameters", "injected-parameters"}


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


def _relinked(markdown: str, folder: Path, executed: Collection[str]) -> str:
    """Return the text with links that work from ``folder/notebooks``.

    A link to a notebook that is not among the ``executed`` leads to its page. The manual is in the checkout, so outside
    that its pages are named and not linked: a link would hold a path of this machine.
    """

    def to_manual(link: re.Match[str]) -> str:
        if not ((BUNDLED / link[2]).is_file() and folder.resolve().is_relative_to(BUNDLED.resolve())):
            return f"{link[1]} (`{link[2]}`)"
        path = Path(os.path.relpath(BUNDLED.resolve() / link[2], folder.resolve() / "notebooks"))
        return f"[{link[1]}]({path.as_posix()}{link[3] or ''})"

    markdown = _NOTEBOOK_LINK.sub(lambda link: f"]({link[1]}.{'ipynb' if link[1] in executed else 'html'}", markdown)
    return _DOCS_LINK.sub(to_manual, markdown)


def _output(output: Any, heading: Heading, blocks: Mapping[str, Any], images: dict[str, bytes]) -> dict[str, Any]:
    """Return a cell's output for the template. A plot that is not yet a file is made smaller, and joins ``images``."""
    from nbconvert.filters import markdown2html

    data = output.get("data", {})
    if block := blocks.get(output.get("metadata", {}).get("stem")):
        return {"kind": "block", "block": block}
    if "image/png" in data:
        name = f"{IMAGES}{heading.name}_{len(images) + 1}.png"
        images[name] = in_256_colours(base64.b64decode(data["image/png"]))
        data["image/png"] = base64.b64encode(images[name]).decode()
        return {"kind": "image", "source": f"../{name}", "title": f"{heading.title}: plot {len(images)}"}
    if "text/html" in data or "text/markdown" in data:
        return {"kind": "output", "html": data.get("text/html") or markdown2html(data["text/markdown"])}
    if output.output_type == "error":
        return {"kind": "plain", "text": f"{output.ename}: {output.evalue}"}
    return {"kind": "plain", "text": data.get("text/plain") or output.get("text", "")}


def _cells(notebook: Any, heading: Heading, record: Record | None, images: dict[str, bytes]) -> Iterator[dict]:
    from nbconvert.filters import Highlight2HTML, markdown2html

    sections = record["sections"] if record else ()
    blocks = {block["stem"]: block for section in sections for block in section["blocks"] if "stem" in block}
    highlight = Highlight2HTML(pygments_lexer="python")
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            yield {"kind": "prose", "html": markdown2html(_NOTEBOOK_LINK.sub(r"](\1.html", cell.source))}
        elif cell.cell_type == "code" and _HIDDEN_TAGS.isdisjoint(cell.metadata.get("tags", ())):
            yield {"kind": "code", "html": highlight(cell.source)}
            shown = (output for output in cell.outputs if output.get("metadata", {}).get("on_page", True))
            yield from (_output(output, heading, blocks, images) for output in shown)


def write_pages(folder: Path, headings: Sequence[Heading], records: Mapping[str, Record]) -> set[str]:
    """Write each notebook's page, and mend the links and shrink the plots in its executed copy.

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
        The notebooks that have an executed copy.
    """
    import nbformat

    output = OutputFolder(folder, "run")
    own, files = output.own(), dict[str, str | bytes]()
    executed = {heading.name for heading in headings if f"notebooks/{heading.name}.ipynb" in own}
    for place, heading in enumerate(headings):
        stem, record, cells = f"notebooks/{heading.name}", records.get(heading.name), []
        if heading.name in executed:
            notebook, images = nbformat.read(folder / f"{stem}.ipynb", as_version=4), dict[str, bytes]()
            for cell in (cell for cell in notebook.cells if cell.cell_type == "markdown"):
                cell.source = _relinked(cell.source, folder, executed)
            cells = list(_cells(notebook, heading, record, images))
            files |= {f"{stem}.ipynb": nbformat.writes(notebook), **images}
        beside = {"Previous": place - 1, "Next": place + 1}
        files[f"{stem}.html"] = render_page(
            "notebook.html",
            root="../",
            name=f"{heading.title}, {folder.name}",
            dataset=folder.name,
            notebook=heading,
            neighbours={label: headings[at] for label, at in beside.items() if 0 <= at < len(headings)},
            cells=cells,
            record=record,
            has_formulas=any(cell["kind"] == "prose" and "$" in cell["html"] for cell in cells),
            ours=OURS,
        )
    output.write(files)
    output.remove(name for name in own if name.startswith(IMAGES) and name not in files)
    return executed
