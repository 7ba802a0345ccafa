import os
import re
from pathlib import Path

import nbformat
import pandas as pd
import pytest

from atlasite.files import BUNDLED
from atlasite.methods.registry import METHODS
from atlasite.report.published import claims
from atlasite.runner.notebooks import NotebookRun, execute_notebook
from atlasite.runner.pool import run_locally
from atlasite.studies import METHOD_NOTEBOOKS, NOTEBOOKS
from runs import command


@pytest.mark.parametrize("name", [*METHOD_NOTEBOOKS, *NOTEBOOKS])
def test_notebooks_are_committed_without_outputs(name):
    notebook = nbformat.read(BUNDLED / f"notebooks/{name}.ipynb", as_version=4)
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in notebook.cells)


def test_a_notebook_opened_alone_computes_what_it_lacks_when_asked(tmp_path):
    asked = {"dataset": "smoke", "overrides": ["methods=[]"], "read_only": False}
    run = NotebookRun("04_resolution", tmp_path / "notebooks", asked)
    assert list(run_locally(execute_notebook, [[run]], ["cpu"])) == [(run, None)]
    assert set(pd.read_csv(tmp_path / "outputs/smoke/results.csv")["method"]) == {"majority", "logistic"}


def test_the_smoke_run(tmp_path):
    """Checks the output in ATLASITE_SMOKE_OUTPUT, where the run has been made already."""
    if not os.environ.get("ATLASITE_SMOKE_OUTPUT"):
        run = command(tmp_path, "smoke")
        assert run.returncode == 0, run.stderr
    folder = Path(os.environ.get("ATLASITE_SMOKE_OUTPUT") or tmp_path / "outputs") / "smoke"

    results = pd.read_csv(folder / "results.csv")
    assert set(results["method"]) == set(METHODS)
    assert set(results["study"]) == set(NOTEBOOKS[1:])
    assert not results.duplicated(list(results.columns[:7])).any()
    assert results["synthetic"].all()
    assert results.query("atlases != 'synthetic2d'")["accuracy"].between(0, 1).all()

    verdicts = pd.read_csv(folder / "claims.csv")["verdict"]
    assert {verdict for verdict, claim in zip(verdicts, claims().values(), strict=True) if claim.cohorts} == {"not run"}
    assert all("synthetic" in table.read_text() for table in (folder / "tables").iterdir())

    page = (folder / "index.html").read_text()
    assert all("(synthetic data)" in title for title in re.findall(r'alt="(.*?)"', page))
    links = set(re.findall(r'(?:href|src)="([^#].*?)"', page)) - {"data:,"}
    assert [link for link in links if not (folder / link).is_file()] == []
    assert {f"notebooks/{name}.ipynb" for name in (*METHOD_NOTEBOOKS, *NOTEBOOKS)} <= links
    assert not any(str(BUNDLED) in notebook.read_text() for notebook in (folder / "notebooks").iterdir())
