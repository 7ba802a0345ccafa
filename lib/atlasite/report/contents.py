"""What the site is made of: the papers and datasets of ``contents.yaml``, and where each notebook has run."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from atlasite.yaml_text import read_yaml


@cache
def _contents() -> dict[str, Any]:
    return read_yaml(Path(__file__).with_suffix(".yaml"))


def papers() -> dict[str, dict[str, Any]]:
    """Return each paper's page, its tables and figures in order, and the datasets that test it best."""
    return _contents()["papers"]


def builtin() -> dict[str, dict[str, Any]]:
    """Return the description of each built-in dataset, in the order of the front page."""
    return _contents()["datasets"]


def manual_order() -> list[str]:
    """Return the names of the manual's pages, in the order of reading."""
    return _contents()["manual"]


def title_of(dataset: str) -> str:
    """Return the name that pages give a dataset."""
    return builtin().get(dataset, {}).get("title", dataset)


def has_run(folder: Path, notebook: str) -> bool:
    """Return whether a dataset's output folder has a notebook's results, and so a page for it."""
    return (folder / f"studies/{notebook}.json").is_file() or (folder / f"notebooks/{notebook}.ipynb").is_file()


def example_of(output_dir: Path, notebook: str) -> str | None:
    """Return the first built-in dataset on which a notebook has run, for pages whose own dataset lacks it."""
    return next((name for name in builtin() if has_run(output_dir / name, notebook)), None)


def blocks_of(record: dict[str, Any] | None) -> Iterator[dict[str, Any]]:
    """Yield the sentences, tables and figures of a study's record, in order."""
    for section in record["sections"] if record else ():
        yield from section["blocks"]
