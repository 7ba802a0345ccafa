"""Fonts for names in scripts that the figures' own font lacks, such as Chinese sites or classes."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache

from matplotlib import font_manager
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.text import Text

# This font draws every character as a box, so it is no use as a fallback.
PLACEHOLDER = "Last Resort"


@cache
def _characters(path: str) -> frozenset[str]:
    return frozenset(map(chr, font_manager.get_font(path).get_charmap()))


@cache
def _installed() -> dict[str, str]:
    """Return a font file for each family, including those installed after matplotlib made its list."""
    manager = font_manager.fontManager
    for path in sorted(set(font_manager.findSystemFonts()) - {font.fname for font in manager.ttflist}):
        with suppress(OSError, RuntimeError, NotImplementedError):
            manager.addfont(path)
    fonts = sorted(manager.ttflist, key=lambda font: ("Sans" not in font.name, font.name))
    names = dict.fromkeys(font.name for font in fonts if not font.name.startswith(PLACEHOLDER))
    return {name: manager.findfont(font_manager.FontProperties(family=[name])) for name in names}


@cache
def _advise() -> None:
    print(
        "No installed font has some characters of your labels or sites, so figures show boxes. Install Noto Sans "
        "for that script (on Debian, fonts-noto-cjk or fonts-noto-core), and run again.",
        file=sys.stderr,
    )


@contextmanager
def fallback_fonts(figure: Figure, family: str) -> Iterator[None]:
    """Within this block, take the characters that ``family`` lacks from other fonts. Warn once if none has them."""
    for axis in figure.findobj(Axis):
        axis.get_ticklabels()  # fills them in
    texts = figure.findobj(Text)
    lacking = {one for text in texts for one in text.get_text() if not one.isascii()}
    lacking -= _characters(font_manager.findfont(font_manager.FontProperties(family=[family])))
    families = [family]
    for name, path in _installed().items() if lacking else ():
        if lacking and lacking & _characters(path):
            families.append(name)
            lacking -= _characters(path)
    for text in texts if len(families) > 1 else ():
        text.set_fontfamily(families)
    if lacking:
        _advise()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"Glyph \d+ .*missing|Matplotlib currently does not support")
        yield
