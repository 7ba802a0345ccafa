"""`atlasite compare`, with the example of its page."""

import re
import shlex
import sys
from pathlib import Path

import pandas as pd
import pytest

from atlasite.cli import main
from atlasite.methods.baselines.logistic import Logistic
from atlasite.studies.rows import fits_of, kfold
from atlasite.studies.sites import SiteDesign
from runs import open_dataset, results_of

pytestmark = pytest.mark.slow

PAGE = (Path(__file__).parents[2] / "docs/api.md").read_text().partition("## Add your method")[2]
MY_FILE, IN_PYTHON = re.findall(r"```python\n(.*?)```", PAGE, re.S)
PARAMETERS = "{name: mine, synthetic: {n_scans: 24}, atlases: [aal116, ho110to6], folds: 2}"
BROKEN = """
import numpy as np

class Raising:
    def fit(self, scans, y):
        open("absent.txt")

    def decision_function(self, scans):
        return np.full(len(scans), np.nan)

class Undefined(Raising):
    def fit(self, scans, y):
        pass

def nothing():
    pass
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    for name, text in {"my_file.py": MY_FILE, "broken.py": BROKEN, "mine.yaml": PARAMETERS}.items():
        (tmp_path / name).write_text(text)
    return tmp_path


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_example_joins_the_ledgers_rows_and_only_it_is_fitted(folder, monkeypatch, capsys):
    def plan(dataset):
        rows = [kfold(dataset, name, [atlas]) for name in ("majority", "logistic") for atlas in dataset.atlases]
        on_other_folds = SiteDesign.among(dataset, dataset.sites).row("confounds", ())
        return [*fits_of([*rows, on_other_folds]), kfold(dataset, "svm", ["ho110to6"]).fits[0]]

    dataset = open_dataset(folder / "outputs", name="mine.yaml")
    results = results_of("02_main_results", dataset, folder / "outputs", plan(dataset))
    before = contents(folder / "outputs/mine")
    monkeypatch.delattr(Logistic, "_fit")
    _, *arguments = shlex.split(re.search(r"```sh\n(.*?)```", PAGE, re.S)[1].replace("abide", "mine.yaml"))
    assert main(arguments) == 0

    assert contents(folder / "outputs/mine") == before
    table = pd.read_csv(folder / "comparisons/mine_kfold/comparison.csv", index_col="method")
    rows = {
        "my_file:make_model": 2,
        "majority": 2,
        "logistic (aal116)": 2,
        "logistic (ho110to6)": 2,
        "svm (ho110to6)": 1,
    }
    assert table["folds"].to_dict() == rows and set(table["data"]) == {"synthetic"}
    assert table.index[table["p"].isna()].tolist() == ["logistic (aal116)"]
    recorded = results.scored(*kfold(dataset, "logistic", ["aal116"]).experiments)
    assert table.loc["logistic (aal116)", "auc"] == pytest.approx(recorded.metrics["auc"])
    folds = pd.read_csv(folder / "comparisons/mine_kfold/scores.csv").groupby("id")["fold"]
    assert (folds.nunique() == 1).all() and len(folds) == 24
    assert (folder / "comparisons/mine_kfold/comparison.png").read_bytes().startswith(b"\x89PNG")
    assert re.search(r"svm \(ho110to6\) +1 of 2", capsys.readouterr().out)


def test_the_example_in_python(folder):
    exec(MY_FILE + IN_PYTHON, names := {})
    assert list(names["result"].table.index) == ["mine", "harmonised", "logistic", "majority"]
    assert "harmonised †" in (folder / "my_comparison/comparison.md").read_text()


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("broken.py:Raising", 1, r'(?s)Traceback.*open\("absent.txt"\).*broken:Raising raised this in fold 0'),
        ("broken.py:Undefined", 2, r"\Aatlasite: broken:Undefined, in fold 0: .* are NaN[^\n]*\n\Z"),
        ("broken.py:nothing", 2, "is a NoneType"),
        ("my_file.py:make_modle", 2, "Did you mean 'make_model'"),
        ("my_file.py", 2, "such as my_file.py:make_model"),
        ("absent.py:make_model", 2, "no file absent.py"),
        ("my_file.py:make_model --output outputs/mine/tables", 2, "among the outputs"),
    ],
)
def test_a_failure_is_explained_and_writes_nothing(folder, capsys, monkeypatch, arguments, status, message):
    monkeypatch.setattr("atlasite.studies.your_method.recorded.recorded_rows", lambda *_: {})  # planning takes seconds
    assert main(["compare", "mine.yaml", "--method", *arguments.split()]) == status
    assert re.search(message, capsys.readouterr().err)
    assert not (folder / "comparisons").exists()


def test_an_input_is_not_written_over(folder, capsys):
    (folder / "scores.csv").write_text("id,group")
    (folder / "own.yaml").write_text("{cohort: {folder: ., phenotype: scores.csv}, atlases: [aal116]}")
    assert main(["compare", "own.yaml", "--method", "my_file.py:make_model", "--output", "."]) == 2
    assert "is never written over" in capsys.readouterr().err
