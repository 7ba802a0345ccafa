import os
import re
from pathlib import Path

import nbformat
import pandas as pd
import pytest

from atlasite.files import BUNDLED
from atlasite.methods.registry import METHODS
from atlasite.report.claims import claim_row, folded
from atlasite.report.published import claims
from atlasite.report.verdicts import NOT_COMPUTED
from atlasite.runner.executor.local import run_locally
from atlasite.runner.notebooks import NotebookRun, execute_notebook
from atlasite.studies import METHOD_NOTEBOOKS, NOTEBOOKS
from runs import broken_links, command

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("name", [*METHOD_NOTEBOOKS, *NOTEBOOKS])
def test_notebooks_are_committed_without_outputs(name):
    notebook = nbformat.read(BUNDLED / f"notebooks/{name}.ipynb", as_version=4)
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in notebook.cells)


def test_a_notebook_opened_alone_computes_what_it_lacks_when_asked(tmp_path):
    asked = {"dataset": "smoke", "overrides": ["methods=[]"], "read_only": False, "output_dir": "../outputs"}
    run = NotebookRun("04_resolution", tmp_path / "notebooks", asked)
    assert list(run_locally(execute_notebook, [[run]], ["cpu"])) == [(run, None)]
    assert set(pd.read_csv(tmp_path / "outputs/smoke/results.csv")["method"]) == {"majority", "logistic"}


def first_claim(name):
    """The id of a claim, or of the first cell of a table."""
    return next(one for one, claim in claims().items() if name in (one, claim.table))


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

    rows = folded({name: claim_row(claim, NOT_COMPUTED) for name, claim in claims().items()})
    needs_cohort = [bool(claims()[name].cohorts) for name in map(first_claim, rows)]
    assert set(pd.read_csv(folder / "claims.csv")["verdict"][needs_cohort]) == {"not run"}
    assert all("synthetic" in table.read_text() for table in (folder / "tables").iterdir())

    assert broken_links(folder) == []
    for name in (*METHOD_NOTEBOOKS, *NOTEBOOKS):
        page = (folder / f"notebooks/{name}.html").read_text()
        assert f'href="{name}.ipynb"' in page and "base64" not in page
        assert str(BUNDLED) not in page + (folder / f"notebooks/{name}.ipynb").read_text()
        if name in NOTEBOOKS:
            assert not re.search(r"<td[^>]*>(NaN|nan|[\d.]+e-\d+)</td>", page)
            # A notebook shows every table and figure that its study declares.
            stems = {path.stem for part in ("tables", "figures") for path in folder.glob(f"{part}/{name[:3]}*")}
            assert stems == set(re.findall(r'href="\.\./\w+/(\w+)\.\w+"', page))
