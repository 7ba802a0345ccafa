"""HTML from the templates, with every value escaped."""

import re
from dataclasses import dataclass
from typing import Any

from jinja2 import Environment, PackageLoader
from markupsafe import Markup, escape

from atlasite.report.contents import papers, title_of

# The columns that follow a row's name, so that a narrow screen shows the first of them without scrolling.
LEADING = (
    *("Accuracy (%)", "Verdict", "Ours"),
    *("95% interval", "Accuracy's interval", "Interval"),
    *("Published", "Published accuracy", "Published on"),
)


@dataclass(frozen=True)
class Columns:
    """The positions of a table's columns, grouped as a page shows them.

    Attributes
    ----------
    names, atlases
        Those that say which row it is, such as its site and method, and its atlases. They share the first cell, which
        stays in view while the table scrolls.
    values
        The others, with the accuracy and the verdict first.
    """

    names: list[int]
    atlases: list[int]
    values: list[int]


def columns_of(header: list[str]) -> Columns:
    """Return the order in which a page shows the columns of a table with this header."""
    names = list(range(header.index("Method") + 1 if "Method" in header else 1))
    others = range(len(names), len(header))
    atlases = [at for at in others if header[at] == "Atlases"]
    leading = [at for name in LEADING for at in others if header[at] == name]
    return Columns(names, atlases, [*leading, *(at for at in others if at not in {*atlases, *leading})])


def anchor_of(name: str) -> str:
    """Return the id of a published item, such as ``Table 11``, or of one of our tables or figures, from its stem."""
    return name.lower().replace("/", "-").replace(" ", "-")


def with_links(note: str, home: str) -> Markup:
    """Return a claim's note as HTML, with its commands as code and its mentions of the manual as links."""
    text = re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(note)))
    return Markup(re.sub(r"docs/(\w+)\.md(#[\w-]+)?", rf'<a href="{home}manual/\1.html\2">the manual</a>', text))


_TEMPLATES = Environment(loader=PackageLoader("atlasite.report"), autoescape=True, trim_blocks=True, lstrip_blocks=True)
_TEMPLATES.filters["with_links"] = with_links
_TEMPLATES.globals |= {"columns_of": columns_of, "anchor_of": anchor_of, "title_of": title_of, "site_papers": papers}


def render_block(block: dict[str, Any]) -> str:
    """Return one sentence, table or list of warnings as a notebook displays it."""
    return _TEMPLATES.get_template("block.html").render(block=block)


def render_page(template: str, root: str = "", **values: Any) -> str:
    """Return a whole page. ``root`` leads from the page to the folder with its tables and figures, as ``../`` does."""
    return _TEMPLATES.get_template(template).render(links=True, root=root, **values)
