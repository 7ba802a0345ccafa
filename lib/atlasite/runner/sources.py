"""A digest of the code that a result depends on."""

import ast
import hashlib
from functools import cache
from pathlib import Path

ROOT = Path(__file__).parents[2]


def _file(module: str, root: Path) -> Path:
    return root.joinpath(*module.split(".")).with_suffix(".py")


@cache
def _read(module: str, root: Path) -> tuple[str, frozenset[str]]:
    """A module's code without comments, docstrings or layout, and the modules of this package that it imports."""
    tree = ast.parse(_file(module, root).read_bytes())
    imported: set[str] = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            imported |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and node.module:
            imported |= {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}
        elif isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node):
            del node.body[0]
    own = {name for name in imported if name.startswith("atlasite.") and _file(name, root).is_file()}
    return _spell(tree), frozenset(own)


def _spell(node: object) -> str:
    """Like ``ast.dump``, but without the empty fields, which differ between versions of Python."""
    if isinstance(node, ast.AST):
        fields = (f"{name}={_spell(value)}" for name, value in ast.iter_fields(node) if value not in (None, []))
        return f"{type(node).__name__}({','.join(fields)})"
    return f"[{','.join(map(_spell, node))}]" if isinstance(node, list) else ascii(node)


@cache
def source_digest(*modules: str, root: Path = ROOT) -> str:
    """Covers these modules and whatever they import from this package, directly or not."""
    seen: dict[str, str] = {}
    pending = set(modules)
    while pending:
        module = pending.pop()
        seen[module], imported = _read(module, root)
        pending |= imported - seen.keys()
    return hashlib.sha256(repr(sorted(seen.items())).encode()).hexdigest()
