"""Markdown as HTML, with its formulas as MathML, so that pages need no script and no network."""

import re
from collections.abc import Callable
from functools import cache
from html import escape
from typing import Any

from latex2mathml.converter import convert
from markdown_it import MarkdownIt
from mdit_py_plugins.anchors import anchors_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin

# LaTeX that Jupyter accepts and the converter does not, with what the converter takes for the same thing.
_SYNONYMS = {r"\{aligned\}": "{align*}", r"\\arg\b": r"\\operatorname{arg}"}


def github_anchor(heading: str) -> str:
    """Return the anchor that GitHub gives a heading. The manual's links use these."""
    return re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")


def jupyter_anchor(heading: str) -> str:
    """Return the anchor that Jupyter gives a heading."""
    return heading.replace(" ", "-")


def _mathml(latex: str, options: dict[str, Any]) -> str:
    for pattern, synonym in _SYNONYMS.items():
        latex = re.sub(pattern, synonym, latex)
    try:
        return convert(latex, display="block" if options["display_mode"] else "inline")
    except (
        Exception
    ):  # the converter's errors share no base class, and a mistyped formula must not cost a run its pages
        return f'<code class="latex">{escape(latex)}</code>'


@cache
def _parser(anchor: Callable[[str], str]) -> MarkdownIt:
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    parser.use(anchors_plugin, max_level=6, slug_func=anchor)
    parser.use(dollarmath_plugin, allow_labels=False, allow_digits=False, double_inline=True, renderer=_mathml)
    parser.add_render_rule("table_open", lambda *_: '<div class="scroll"><table>\n')
    parser.add_render_rule("table_close", lambda *_: "</table></div>\n")
    return parser


@cache
def to_html(markdown: str, anchor: Callable[[str], str] = jupyter_anchor) -> str:
    """Return the text as HTML. ``anchor`` makes each heading's id from its words."""
    return _parser(anchor).render(markdown)
