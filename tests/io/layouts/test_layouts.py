"""The table of layouts, and the example of a new one in docs/development.md."""

import ast
import re
from pathlib import Path

import numpy as np
import pytest

import atlasite
from atlasite.cli import main
from atlasite.io import layouts
from atlasite.io.loading import input_files
from cohort_files import assert_same_connectivity, small_cohort, write_participants

PAGE = Path(__file__).parents[3] / "docs/development.md"


@pytest.fixture
def added(tmp_path, monkeypatch):
    """Follow the page: save its one file, and add its one line to the table."""
    section = PAGE.read_text().split("## Adding a file layout")[1].split("\n## ")[0]
    code, line = re.findall(r"```python\n(.*?)```", section, re.DOTALL)
    (package := tmp_path / "layouts").mkdir()
    (package / re.search(r"`io/layouts/(\w+\.py)`", section)[1]).write_text(code)
    monkeypatch.setattr(layouts, "__path__", [*layouts.__path__, str(package)])
    ((name, target),) = ast.literal_eval(f"{{{line}}}").items()
    monkeypatch.setitem(layouts.LAYOUTS, name, target)
    return name


def test_a_new_layout_is_one_file_and_one_line(tmp_path, added, capsys):
    cohort, study = small_cohort(atlases=["ho48"]), tmp_path / "study"
    write_participants(study, cohort)
    for scan, series in zip(cohort.ids, cohort.scans.series("ho48"), strict=True):
        np.savetxt(study / f"HO48~{scan}.dat", series.T)
    assert_same_connectivity(atlasite.load_cohort(study), cohort)
    assert main(["check", str(study), "--layout", added]) == 0
    assert f"The layout is {added}." in capsys.readouterr().out
    assert set(input_files(study)) == set(study.iterdir())


def test_every_module_of_the_folder_is_a_listed_layout():
    modules = {f"{layouts.__name__}.{path.stem}" for path in Path(layouts.__file__).parent.glob("[!_]*.py")}
    assert {type(layout).__module__ for layout in layouts.all_layouts()} == modules


def test_the_layouts_of_the_first_release_keep_their_names():
    assert layouts.LAYOUTS.keys() >= {"pcp", "ddnn", "dgl", "xcpd", "giga", "conn", "dpabi", "plain"}
