"""A method is one file: with its line in the table of methods, that is all that the rest of the package needs."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import atlasite
from atlasite.cli import main
from atlasite.methods import baselines
from atlasite.methods.common.base import Savable
from atlasite.methods.registry import METHODS, Method
from cohort_files import write_plain
from runs import edit_experiment, open_dataset, report_of

PAGE = Path(__file__).parents[2] / "docs/development.md"


@pytest.fixture
def centroid(tmp_path, monkeypatch):
    """The example of the developers' page: its file, as if it were in the package, and its line of the table."""
    source, line = re.findall(r"```python\n(.*?)```", PAGE.read_text().partition("## Adding a method")[2], re.S)[:2]
    (tmp_path / "centroid.py").write_text(source)
    monkeypatch.setattr(baselines, "__path__", [*baselines.__path__, str(tmp_path)])
    [found] = eval(line, {"Method": Method})
    monkeypatch.setitem(METHODS, found.name, found)
    yield found
    sys.modules.pop(found.module, None)


@pytest.mark.slow
def test_a_new_method_is_in_a_runs_tables(centroid, tmp_path, monkeypatch):
    edit_experiment(monkeypatch, "11_beyond_the_papers", 'row("confounds")', 'row("centroid", every)')
    dataset = open_dataset(tmp_path, "methods=[centroid]", "synthetic.n_sites=1", "sites={}")
    report = report_of("11_beyond_the_papers", dataset, tmp_path)
    (tmp_path / "table.csv").write_bytes(report.sections["kfold"].files["tables/11_kfold.csv"])
    row = pd.read_csv(tmp_path / "table.csv").set_index("Method").loc["Nearest centroid"]
    right = [
        centroid.estimator(dataset.more_atlases).fit(train.scans, train.labels).predict(test.scans) == test.labels
        for train, test in ((dataset.cohort[rows] for rows in split) for split in dataset.folds)
    ]
    assert row["Accuracy (%)"] == pytest.approx(100 * np.concatenate(right).mean())


def test_a_new_method_is_fitted_saved_and_loaded(centroid, tmp_path):
    cohort = atlasite.synthetic_cohort(12, atlases=["aal116"])
    write_plain(tmp_path / "study", cohort)
    assert main(["fit", str(tmp_path / "study"), "--method", "centroid", "--output", str(tmp_path / "model")]) == 0
    saved, direct = atlasite.load_model(tmp_path / "model"), centroid.estimator().fit(cohort.scans, cohort.labels)
    assert (saved.method, saved.atlases) == ("centroid", ["aal116"])
    np.testing.assert_allclose(saved.predict_proba(cohort.scans), direct.predict_proba(cohort.scans), atol=1e-3)


@pytest.mark.parametrize("name", METHODS)
def test_a_description_names_its_class_and_whether_that_can_be_saved(name):
    assert issubclass(METHODS[name].estimator, Savable) == METHODS[name].savable


def test_listing_the_methods_imports_none():
    code = "import sys, atlasite.methods.registry as r; print(r.METHODS['gcn'].family, 'numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "network False\n"
