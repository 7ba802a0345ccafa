"""HTML from the templates, with every value escaped."""

from typing import Any

from jinja2 import Environment, PackageLoader

_TEMPLATES = Environment(loader=PackageLoader("atlasite.report"), autoescape=True, trim_blocks=True, lstrip_blocks=True)


def render_block(block: dict[str, Any]) -> str:
    """Return one sentence, table or list of warnings as a notebook displays it."""
    return _TEMPLATES.get_template("block.html").render(block=block)


def render_page(template: str, root: str = "", **values: Any) -> str:
    """Return a whole page. ``root`` leads from the page to the output folder, as ``../`` does."""
    return _TEMPLATES.get_template(template).render(links=True, root=root, **values)
