"""The example in docs/development.md: a new study takes its notebook and one line."""

import os
import re
import shutil
import sys
from pathlib import Path

import nbformat
import pandas as pd
import pytest

from atlasite.files import BUNDLED
from runs import broken_links, command

pytestmark = pytest.mark.slow

PAGE = Path(__file__).parents[2] / "docs/development.md"


def test_a_new_study_gets_its_tables_and_its_page(tmp_path):
    for folder in ("docs", "lib", "notebooks", "params"):
        shutil.copytree(BUNDLED / folder, tmp_path / folder)
    studies = tmp_path / "lib/atlasite/studies"
    section = PAGE.read_text().partition("## Adding a study")[2]
    experiment, figure = re.findall(r"```python\n(.*?)```", section, re.DOTALL)[:2]
    notebook = nbformat.read(tmp_path / "notebooks/04_resolution.ipynb", as_version=4)
    [declaring] = (cell for cell in notebook.cells if "experiment" in cell.metadata.get("tags", ()))
    drawing, *others = (cell for cell in notebook.cells if "figure" in cell.metadata.get("tags", ()))
    declaring.source, drawing.source = experiment, figure
    notebook.cells = [cell for cell in notebook.cells if cell not in others]
    nbformat.write(notebook, tmp_path / "notebooks/13_measures.ipynb")
    listing = (studies / "__init__.py").read_text()
    (studies / "__init__.py").write_text(listing.replace('"12_your_study",\n', '"12_your_study",\n"13_measures",\n'))

    path = os.pathsep.join([str(tmp_path / "lib"), *sys.path])
    run = command(tmp_path, "smoke", "--only", "13", "--jobs", "1", env=os.environ | {"PYTHONPATH": path})
    assert run.returncode == 0, run.stderr

    folder = tmp_path / "outputs/smoke"
    table = pd.read_csv(folder / "tables/13_measures.csv")
    assert table["Method"].tolist() == ["Majority class", "Logistic regression", "Logistic regression, tangent"]
    assert "Logistic regression, tangent" in (folder / "index.html").read_text() and broken_links(folder) == []
    cells = nbformat.read(folder / "notebooks/13_measures.ipynb", as_version=4).cells
    shown = "".join(output.get("data", {}).get("text/html", "") for cell in cells for output in cell.get("outputs", ()))
    for page in (shown, (folder / "notebooks/13_measures.html").read_text()):
        assert page.count("<table>") == 1 and f"<td>{table['p (Holm)'][2]:.3f}</td>" in page
