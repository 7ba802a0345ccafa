"""A new study takes one module, its notebook and one line."""

import os
import shutil
import sys
from pathlib import Path

import nbformat
import pandas as pd

from atlasite.files import BUNDLED
from runs import broken_links, command

STUDY = '''
"""Notebook 13: does tangent connectivity beat correlations?"""

from atlasite.report.report import Report
from atlasite.studies import answers
from atlasite.studies.comparisons import ComparisonTable
from atlasite.studies.rows import fits_of, kfold


def rows(dataset):
    plain = kfold(dataset, "logistic", dataset.atlases)
    tangent = kfold(dataset, "logistic", dataset.atlases, "tangent", measure="tangent")
    return [kfold(dataset, "majority", ()), plain, tangent]


def plan(dataset):
    return fits_of(rows(dataset))


def summarise(results):
    report, (majority, plain, tangent) = Report(results, "Measures"), rows(results.dataset)
    table = ComparisonTable(results, [majority, plain, tangent], reference=plain)
    answer = answers.what_matters(table, {tangent: "tangent connectivity"})
    table.present(report.section("measures", "Measures"), "measures", "Two measures of connectivity", answer)
    return report
'''


def test_a_new_study_gets_its_tables_and_its_page(tmp_path):
    for folder in ("lib", "notebooks", "params"):
        shutil.copytree(BUNDLED / folder, tmp_path / folder)
    studies = tmp_path / "lib/atlasite/studies"
    (studies / "measures.py").write_text(STUDY)
    notebook = (tmp_path / "notebooks/04_resolution.ipynb").read_text().replace("resolution", "measures")
    Path(tmp_path, "notebooks/13_measures.ipynb").write_text(notebook)
    listing = (studies / "__init__.py").read_text()
    (studies / "__init__.py").write_text(listing.replace('"12_your_study",\n', '"12_your_study",\n"13_measures",\n'))

    path = os.pathsep.join([str(tmp_path / "lib"), *sys.path])
    run = command(tmp_path, "smoke", "--only", "13", "--jobs", "1", env=os.environ | {"PYTHONPATH": path})
    assert run.returncode == 0, run.stderr

    folder = tmp_path / "outputs/smoke"
    table = pd.read_csv(folder / "tables/13_measures.csv")
    assert table["Method"].tolist() == ["Majority class", "Logistic regression", "Logistic regression, tangent"]
    assert "Tangent connectivity" in (folder / "index.html").read_text() and broken_links(folder) == []
    cells = nbformat.read(folder / "notebooks/13_measures.ipynb", as_version=4).cells
    shown = "".join(output.get("data", {}).get("text/html", "") for cell in cells for output in cell.get("outputs", ()))
    for page in (shown, (folder / "notebooks/13_measures.html").read_text()):
        assert page.count("<table>") == 1 and f"<td>{table['p (Holm)'][2]:.3f}</td>" in page
