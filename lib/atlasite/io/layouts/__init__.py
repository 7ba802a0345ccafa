"""The input layouts: one module for each way in which a tool names and arranges a cohort's files."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from atlasite.io.layout import Layout

# The classes are named and not imported, so that `--help` can list the layouts without waiting for pandas.
LAYOUTS = {
    "pcp": "atlasite.io.layouts.pcp:PCP",
    "ddnn": "atlasite.io.layouts.ddnn:DDNN",
    "dgl": "atlasite.io.layouts.dgl:DGL",
    "xcpd": "atlasite.io.layouts.xcpd:XCPD",
    "giga": "atlasite.io.layouts.giga:Giga",
    "conn": "atlasite.io.layouts.conn:CONN",
    "dpabi": "atlasite.io.layouts.dpabi:DPABI",
    "plain": "atlasite.io.layouts.plain:Plain",
}


def all_layouts() -> list["Layout"]:
    """Return the layouts in the order in which they are tried: as listed, but with a fallback last."""
    layouts = [resolve_name(target)(name) for name, target in LAYOUTS.items()]
    return sorted(layouts, key=lambda layout: layout.is_fallback)
