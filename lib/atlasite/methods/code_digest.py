"""Digests of a user's model and of the code behind it, so that the ledger reuses a fit only while both are unchanged.

The user's own modules are followed through their import statements, those inside functions included. An installed
package counts with all its source files, and atlasite with the revisions of its methods.
"""

import ast
import dis
import hashlib
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
import numpy as np
from sklearn.base import clone

from atlasite import __version__
from atlasite.methods.registry import BALANCING_REVISION, METHODS

# Python adds these to a class depending on where it was defined, or on how it has been used since.
INCIDENTAL = {"__dict__", "__weakref__", "__module__", "__doc__", "__firstlineno__", "__slotnames__", "_abc_impl"}
# Instructions that depend on whether a cell was compiled whole or, as Jupyter does, one statement at a time.
PADDING = {"NOP", "PUSH_NULL", "EXTENDED_ARG"}


def _hash(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


@cache
def _library_folders() -> list[Path]:
    folders = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    return [Path(folder).resolve() for folder in folders] + [Path(__file__).resolve().parents[1]]


def is_own(file: Path) -> bool:
    """Return whether a file is the user's own, and not part of Python, an installed package or atlasite."""
    return not any(map(file.resolve().is_relative_to, _library_folders()))


def _locations(package: str) -> list[Path]:
    """Return the file or the folders of a top-level module, without importing it. There are none if it is not found."""
    try:
        spec = find_spec(package)
    except ValueError:  # it is loaded, but came from no file
        return []
    if spec is None:
        return []
    places = spec.submodule_search_locations or ([spec.origin] if spec.origin and spec.has_location else [])
    return [Path(place).resolve() for place in places]


def _files_of(package: str) -> list[Path]:
    """Return the source files and compiled extensions of a top-level module."""
    found = (file for place in _locations(package) for file in (place.rglob("*") if place.is_dir() else [place]))
    return [file for file in found if file.suffix in (".py", ".so", ".pyd") and file.is_file()]


def _imports_in(file: Path) -> Iterator[str]:
    """Yield the top-level package of each import statement in a file."""
    try:
        tree = ast.parse(file.read_bytes() if file.suffix == ".py" else "")
    except (SyntaxError, ValueError):  # then no import of this file can succeed either
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module.partition(".")[0]


def follow_imports(packages: Iterable[str]) -> tuple[set[Path], set[str]]:
    """Return the user's own files that these top-level packages can import, and the installed packages they use."""
    own: set[Path] = set()
    installed, seen, queue = set(), set(sys.stdlib_module_names) | {"__main__"}, list(packages)
    while queue:
        if (package := queue.pop()) in seen:
            continue
        seen.add(package)
        if any(map(is_own, locations := _locations(package))):
            own.update(files := _files_of(package))
            queue += [name for file in files for name in _imports_in(file)]
        elif locations:
            installed.add(package)
    return own, installed


def files_digest(files: Iterable[Path]) -> str:
    """Return a digest of the files' names and contents, which does not depend on the folder that they are in."""
    return _hash(sorted((file.name, hashlib.sha256(file.read_bytes()).hexdigest()) for file in files))


@cache
def _installed_digest(package: str) -> str:
    if package == "atlasite":
        return _hash(__version__, BALANCING_REVISION, {name: method.revision for name, method in METHODS.items()})
    return files_digest(file for file in _files_of(package) if file.suffix == ".py")


def _is_importable(value: Any) -> bool:
    """Return whether a class or function is found under its name in a module, and so was not defined in a notebook."""
    module = getattr(value, "__module__", None)
    found: Any = None if module == "__main__" else sys.modules.get(module or "")
    for name in value.__qualname__.split("."):
        found = getattr(found, name, None)
    return found is value


class _Describer:
    """Makes a digest of any object from its state, and collects the ``packages`` whose code it refers to."""

    def __init__(self) -> None:
        self.packages: set[str] = set()
        self._open: list[int] = []  # the objects that are being described, to cut circles short

    def __call__(self, value: Any) -> str:
        if value is None or isinstance(value, bool | int | float | complex | str | bytes | np.generic):
            return repr(value)
        if id(value) in self._open:
            return f"ancestor {self._open.index(id(value))}"
        self._open.append(id(value))
        described = _hash(self._parts(value))
        self._open.pop()
        return described

    def _parts(self, value: Any) -> Any:
        if type(value) in (list, tuple):
            return type(value).__name__, list(map(self, value))
        if type(value) in (set, frozenset):
            return "set", sorted(map(self, value))
        if type(value) is dict:
            return "dict", [(self(key), self(item)) for key, item in value.items()]
        if isinstance(value, ModuleType):
            return self._named(value.__name__)
        if isinstance(value, type | FunctionType) and _is_importable(value):
            return self._named(value.__module__), value.__qualname__
        if isinstance(value, type):
            members = {name: member for name, member in sorted(vars(value).items()) if name not in INCIDENTAL}
            return value.__name__, self(value.__bases__), self(members)
        if isinstance(value, FunctionType):
            defaults = self((value.__defaults__, value.__kwdefaults__, value.__closure__))
            return self._code(value.__code__, value.__globals__), defaults
        return self._pickled_state(value)

    def _named(self, module: str) -> str:
        self.packages.add(module.partition(".")[0])
        return module

    def _code(self, code: CodeType, namespace: Mapping[str, Any]) -> Any:
        """Describe a function's instructions and the globals that they read, without its file and line numbers."""
        bytecode = dis.Bytecode(code)
        kept = [step for step in bytecode if step.opname not in PADDING]
        offsets = [step.offset for step in kept]
        steps = []
        for step in kept:
            argument = step.argval
            if isinstance(argument, CodeType):
                argument = self._code(argument, namespace)
            elif step.opcode in dis.hasjrel:
                argument = int(np.searchsorted(offsets, argument))
            elif step.opname in ("LOAD_GLOBAL", "LOAD_NAME") and argument in namespace:
                argument = argument, self(namespace[argument])
            elif step.opname == "IMPORT_NAME":
                self._named(argument)
            steps.append((step.opname.replace("LOAD_METHOD", "LOAD_ATTR"), self(argument)))
        handlers = [np.searchsorted(offsets, entry[:3]).tolist() for entry in bytecode.exception_entries]  # type: ignore[attr-defined]
        return _hash(code.co_varnames, code.co_argcount, code.co_kwonlyargcount, steps, handlers)

    def _pickled_state(self, value: Any) -> Any:
        """Describe an object by what pickle would store. For one that it cannot, such as a lock, give the type."""
        reducer = cloudpickle.Pickler.dispatch_table.get(type(value))
        try:
            reduced = reducer(value) if reducer else value.__reduce_ex__(4)
        except TypeError:
            return self(type(value))
        if isinstance(reduced, str):  # a built-in function, or a decorated one
            module = self._named(getattr(value, "__module__", None) or "builtins")
            return module, reduced, self(getattr(value, "__wrapped__", None))
        return [self(list(part) if isinstance(part, Iterator) else part) for part in reduced]


def model_digest(model: Any, packages: Iterable[str] = ()) -> str:
    """Return a digest that changes with a model's settings and with any code that it can run.

    A class or function from a notebook's cell counts with its instructions and the globals that it reads, so its
    digest is the same whether Jupyter or ``exec`` ran the cell.

    Parameters
    ----------
    model : estimator
        Whatever it has been fitted to is ignored.
    packages : iterable of str, optional
        Further top-level modules that it depends on.
    """
    describe = _Describer()
    state = describe(clone(model, safe=False))
    own, installed = follow_imports({*describe.packages - {"cloudpickle"}, *packages})
    return _hash(state, files_digest(own), [_installed_digest(package) for package in sorted(installed)])
