"""A notebook's experiment: the runner reads it from the cell, and a reader's edit is fitted, tabled and drawn."""

import shutil

import nbformat
import numpy as np
import pandas as pd
import papermill
import pytest
from PIL import Image
from sklearn.linear_model import RidgeClassifier

import atlasite
from atlasite.cli import main
from atlasite.files import BUNDLED
from atlasite.runner.fits import make_job
from atlasite.runner.ledger import Ledger
from atlasite.studies import NOTEBOOKS
from atlasite.studies.experiments import Study, experiment_cells, read_study
from atlasite.studies.rows import DeclarationError, kfold
from atlasite.studies.workspace import Workspace
from runs import edit_experiment, open_dataset, recorded

MINE = "mine = []"
RIDGE = """\
from sklearn.linear_model import RidgeClassifier
mine = [kfold(data, RidgeClassifier(alpha=3), atlases, "My ridge")]"""


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    return open_dataset(tmp_path_factory.mktemp("experiments"))


def keys(dataset, row):
    return [make_job(dataset, fit).key for fit in row.fits]


def test_notebooks_02_to_11_each_declare_their_experiment_in_one_cell():
    assert [len(experiment_cells(name)) for name in NOTEBOOKS] == [0, *[1] * 10, 0]


def test_every_row_of_the_authors_code_says_so_in_its_variant(dataset):
    fits = [fit for name in NOTEBOOKS[1:-1] for fit in read_study(name, dataset).fits]
    says = {(fit.settings.get("variant") == "released", fit.experiment.variant.startswith("released")) for fit in fits}
    assert says == {(True, True), (False, False)}


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ('kfold(data, "logistc", atlases)', "no method 'logistc'. Did you mean 'logistic'"),
        ('kfold(data, "aidfusion", atlases, lambda_subjet=1)', "Did you mean 'lambda_subject'"),
        ('kfold(data, "aidfusion", atlases).but(variant="realeased")', "'regional', 'paper' or 'released'"),
        ('kfold(data, "svm", "aal116to41")', "Did you mean 'aal116to14'"),
        ('kfold(data, "gcn", atlases)', "GCN takes one atlas, but the row has 2"),
        ('kfold(data, "svm", atlases, "a", n_folds=3), kfold(data, "svm", atlases, "a")', "both called 'SVM, a'"),
        ('study.table("fusion", "Mine", [kfold(data, "majority")])', "Two tables are both called 'fusion'"),
        ('"svm"', "'svm' is not a row"),
        ("kfold(data, Ridge(), atlases)", "NameError: name 'Ridge' is not defined"),
    ],
)
def test_a_mistake_is_refused_with_its_line_and_the_nearest_name(dataset, monkeypatch, row, message):
    edit_experiment(monkeypatch, "02_main_results", MINE, f"mine = [{row}]")
    with pytest.raises(DeclarationError, match=rf"The experiment of 02_main_results, line \d+: .*{message}"):
        read_study("02_main_results", dataset)


@pytest.mark.slow
def test_a_mistake_stops_a_run_before_any_fit(in_process, tmp_path, monkeypatch, capsys):
    edit_experiment(monkeypatch, "02_main_results", MINE, 'mine = [kfold(data, "svn", atlases)]')
    assert main(["run", "smoke", "--only", "04"]) == 2
    assert "Did you mean 'svm'" in capsys.readouterr().err and not recorded(tmp_path / "outputs")


def test_a_changed_row_has_the_fits_of_one_declared_afresh(dataset):
    ours, released = (kfold(dataset, "aidfusion", dataset.atlases, variant=name) for name in ("regional", "released"))
    assert (
        keys(dataset, ours.but(variant="released", k=3)) == keys(dataset, released.but(k=3)) != keys(dataset, released)
    )
    assert keys(dataset, released.but(variant="regional")) == keys(dataset, ours)
    assert (released.but(k=3).variant, released.but(k=3).label) == ("released_k=3", "AIDFusion (authors' code), k = 3")


def test_an_estimators_settings_decide_its_fits_and_its_name_does_not(dataset):
    rows = [
        kfold(dataset, RidgeClassifier(alpha), dataset.atlases, name) for alpha, name in ((1, "a"), (1, "b"), (2, "a"))
    ]
    assert keys(dataset, rows[0]) == keys(dataset, rows[1]) != keys(dataset, rows[2])


@pytest.mark.slow
def test_an_edited_cell_is_planned_fitted_and_tabled_by_a_run(in_process, tmp_path, monkeypatch, dataset):
    edit_experiment(monkeypatch, "02_main_results", MINE, RIDGE)
    assert main(["run", "smoke", "--only", "02", "--set", "methods=[your_method]"]) == 0
    table = pd.read_csv(tmp_path / "outputs/smoke/tables/02_fusion.csv").set_index("Method")
    edges, labels = atlasite.Edges(dataset.atlases).fit_transform(dataset.cohort.scans), dataset.cohort.labels
    right = [RidgeClassifier(3).fit(edges[a], labels[a]).predict(edges[b]) == labels[b] for a, b in dataset.folds]
    assert table.loc["My ridge", "Accuracy (%)"] == pytest.approx(100 * np.concatenate(right).mean())


@pytest.mark.slow
def test_a_notebook_says_how_long_its_fits_take_and_keeps_to_its_limit(in_process, tmp_path, capsys):
    workspace = Workspace.open("smoke", str(tmp_path), str(tmp_path), [], alone=True, read_only=True)
    study = Study("04_resolution", data := workspace.dataset)
    study.table("mine", "Mine", [kfold(data, "majority"), kfold(data, "svm", data.atlases)])
    assert not workspace.run(study, minutes=0).comparisons["mine"].scores
    assert "Not started: 4 fits that would take about" in capsys.readouterr().out

    report = workspace.run(study, minutes=5)
    assert "Starting 4 fits, which will take about" in capsys.readouterr().out
    assert report.scores("mine").groupby("row").size().to_dict() == {"Majority class": 2, "SVM": 2}
    assert report.claim_rows().keys() and report.findings["table12/best"].verdict == "not run"
    assert [path.name for path in (tmp_path / "smoke").iterdir()] == ["ledger"]


@pytest.mark.slow
def test_a_readers_copy_in_another_folder_fits_its_own_class_and_saves_its_own_figure(tmp_path):
    notebook = nbformat.read(shutil.copy(BUNDLED / "notebooks/04_resolution.ipynb", tmp_path / "mine.ipynb"), 4)
    tagged = {tag: cell for cell in reversed(notebook.cells) for tag in cell.metadata.get("tags", ())}
    tagged["experiment"].source = tagged["experiment"].source.replace(
        "*linear,", '*linear, kfold(data, Mine(), [anchor, partners[0]], "My ridge"),'
    )
    own_class = "from sklearn.linear_model import RidgeClassifier\nclass Mine(RidgeClassifier):\n    pass\n"
    tagged["experiment"].source = own_class + tagged["experiment"].source
    tagged["figure"].source = tagged["figure"].source.replace("figsize=(7, 3.8)", "figsize=(7, 7)")
    nbformat.write(notebook, tmp_path / "mine.ipynb")
    values = {"dataset": "smoke", "overrides": ["methods=[your_method]"], "read_only": False, "output_dir": "results"}
    papermill.execute_notebook(tmp_path / "mine.ipynb", None, values, cwd=tmp_path, progress_bar=False)

    folder = tmp_path / "results/smoke"
    table = pd.read_csv(folder / "tables/04_resolution.csv")
    assert table.query("Method == 'My ridge'")["Folds"].tolist() == ["2"]
    assert Image.open(folder / "figures/04_resolution.png").size == (770, 770)
    assert {entry.header["fit"]["method"] for entry in Ledger(folder / "ledger").entries("records")} == {
        "majority",
        "logistic",
        "your_method",
    }
