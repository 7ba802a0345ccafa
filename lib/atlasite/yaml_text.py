"""Reading and writing YAML 1.2: parameter files, and the values of ``--set``."""

import io
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

from ruamel.yaml import YAML, events
from ruamel.yaml.constructor import DuplicateKeyError, SafeConstructor

from atlasite.errors import InputError

MAX_BYTES = 2**18
MAX_DEPTH = 20
MAX_VALUES = 10_000  # an alias counts as all that it stands for


class _Decimal(float):
    """A number that keeps its spelling, so that a site called 1.10 does not become 1.1."""

    text: str

    @classmethod
    def spelled(cls, value: float, text: str) -> Self:
        number = cls(value)
        number.text = text
        return number

    def __str__(self) -> str:
        return self.text


class _Constructor(SafeConstructor):
    """Leaves as text what may be a name: 011, 1_2, 1e3 or 2024-01-31. A setting that takes a number converts it."""

    def whole_number(self, node: Any) -> int | str:
        return int(node.value) if re.fullmatch(r"0|-?[1-9][0-9]*", node.value) else node.value

    def decimal(self, node: Any) -> float | str:
        if not re.search(r"\.|[eE][-+]", node.value):
            return node.value
        return _Decimal.spelled(self.construct_yaml_float(node), node.value)

    def flatten_mapping(self, node: Any) -> None:
        """The library looks for repeated keys only where there is no ``<<``."""
        seen = set()
        for key, _ in node.value if node.merge is None else ():
            if (name := str(key.value)) in seen:
                raise DuplicateKeyError(None, None, f"the key {name!r} is given twice", key.start_mark)
            seen.add(name)
        super().flatten_mapping(node)


_Constructor.add_constructor("tag:yaml.org,2002:int", _Constructor.whole_number)
_Constructor.add_constructor("tag:yaml.org,2002:float", _Constructor.decimal)
_Constructor.add_constructor("tag:yaml.org,2002:timestamp", _Constructor.construct_yaml_str)
_Constructor.add_constructor("tag:yaml.org,2002:value", _Constructor.construct_yaml_str)


def _library() -> YAML:
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = _Constructor
    return yaml


def _check_limits(stream: Iterable[events.Event], source: str) -> None:
    """Count the values and levels as they are parsed, before anything is built of them."""
    values = 0
    # For each open list or mapping: its anchor, the values before it, and the deepest level within it.
    opened: list[list[Any]] = []
    anchors: dict[str, tuple[int, int]] = {}  # the values and levels that each stands for
    for event in stream:
        depth = len(opened)
        if isinstance(event, events.CollectionStartEvent):
            anchors[event.anchor] = (0, MAX_DEPTH + 1)  # an alias within its own anchor nests without end
            opened.append([event.anchor, values, depth := depth + 1])
            values += 1
        elif isinstance(event, events.CollectionEndEvent):
            anchor, before, depth = opened.pop()
            anchors[anchor] = (values - before, depth - len(opened))
        elif isinstance(event, events.AliasEvent):
            size, levels = anchors.get(event.anchor, (1, 0))
            values, depth = values + size, depth + levels
        elif isinstance(event, events.ScalarEvent):
            anchors[event.anchor] = (1, 0)
            values += 1
        if opened:
            opened[-1][2] = max(opened[-1][2], depth)
        if depth > MAX_DEPTH:
            raise InputError(f"{source} is nested more than {MAX_DEPTH} levels deep, the limit. Check its brackets.")
        if values > MAX_VALUES:
            raise InputError(
                f"{source} has more than {MAX_VALUES:,} values, the limit, once its aliases are written out. "
                "Check that it is the right file."
            )


def parse_yaml(text: str | bytes, source: str) -> Any:
    """Return the value of one YAML document.

    Parameters
    ----------
    text
        The document. Bytes are UTF-8, or UTF-16 with a byte order mark.
    source
        What error messages call it.

    Raises
    ------
    InputError
        If it is not valid, repeats a key, or is past ``MAX_BYTES``, ``MAX_DEPTH`` or ``MAX_VALUES``.
    """
    if len(text) > MAX_BYTES:
        raise InputError(f"{source} is over the limit of {MAX_BYTES // 1024} KiB. Check that it is the right file.")
    try:
        _check_limits(_library().parse(text), source)
        return _library().load(text)
    except InputError:
        raise
    except Exception as error:  # besides its own errors, the library lets those of int(), dict() and others through
        cause = " ".join(filter(None, (getattr(error, "context", None), getattr(error, "problem", None))))
        line = f" (line {mark.line + 1})" if (mark := getattr(error, "problem_mark", None)) else ""
        raise InputError(f"{source} is not valid YAML: {' '.join((cause or str(error)).split())}{line}.") from None


def read_yaml(path: Path, source: str | None = None) -> Any:
    """Return the value of a YAML file, as ``parse_yaml`` does. ``source`` is what errors call it, if not its path."""
    with path.open("rb") as file:
        return parse_yaml(file.read(MAX_BYTES + 1), source or str(path))


def parse_assignment(assignment: str) -> tuple[str, Any]:
    """Return the key and the value of ``--set key=value``."""
    key, equals, text = assignment.partition("=")
    if not equals or not key.strip() or key.count(".") >= MAX_DEPTH:
        raise InputError(f"--set takes key=value, with a YAML value such as 5 or [a,b], but got {assignment!r}.")
    return key.strip(), parse_yaml(text, f"--set {key}")


def to_yaml(values: dict[str, Any]) -> str:
    """Return a document that ``parse_yaml`` reads as ``values``, with the keys in their order."""
    yaml = _library()
    yaml.default_flow_style = False
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.dump(values, text := io.StringIO())
    return text.getvalue()
