import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

import atlasite
from atlasite.cli import main
from atlasite.data.scans import Scans
from cohort_files import write_plain

ATLAS = "schaefer100to20"
COHORT = atlasite.synthetic_cohort(84, n_sites=1, classes=["control", "autism"], atlases=[ATLAS], effect=0.6)
TRAIN, NEW = COHORT[:60], COHORT[60:]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    train = write_plain(folder / "train", TRAIN)
    assert main(["fit", str(train), "--method", "logistic", "--set", "n_folds=2", "--output", str(folder / "m")]) == 0
    return str(folder / "m")


@pytest.fixture
def run(model, tmp_path, monkeypatch, capsys):
    """Runs a command on a cohort, and returns its status and what it warned of."""
    monkeypatch.chdir(tmp_path)

    def run(command, cohort, *flags, output="out", figures=False):
        if not figures:
            monkeypatch.setattr("atlasite.report.report.render", lambda *_: {})
        write_plain(tmp_path / "new", cohort)
        return main([command, model, "new", "--output", output, *flags]), capsys.readouterr().err

    return run


@pytest.mark.slow
def test_the_metrics_are_those_of_the_models_scores(run, model):
    assert run("evaluate", NEW, figures=True) == (0, "")
    saved, scans = atlasite.load_model(model), atlasite.load_cohort("new").scans
    metrics = pd.read_csv("out/metrics.csv", index_col="metric")
    assert list(metrics) == ["value", "low", "high"]
    expected = {
        "accuracy": np.mean(saved.predict(scans) == NEW.labels),
        "balanced_accuracy": balanced_accuracy_score(NEW.labels, saved.predict(scans)),
        "auc": roc_auc_score(NEW.labels == "autism", saved.predict_proba(scans)[:, 0]),
    }
    assert metrics["value"][:3].to_dict() == pytest.approx(expected)
    page = Path("out/index.html").read_text()
    links = set(re.findall(r'(?:href|src)="([^#].*?)"', page)) - {"data:,"}
    assert {f"figures/evaluation_{name}.png" for name in ("roc", "confusion", "calibration", "chance")} < links
    assert all(Path("out", link).is_file() for link in links)
    assert "The sample is small, so the size of any effect is uncertain" in page
    methods = Path("out/texts/evaluation_methods.txt").read_text()
    for fact in (
        "on 60 scans of 60 people",
        "Pearson's",
        "2 inner folds",
        "24 scans (12 autism and 12 control)",
        "1,000",
    ):
        assert fact in methods
    assert "\n\nKorn and Graubard 1998." in methods and "Ledoit" not in methods


@pytest.mark.slow
def test_an_unknown_class_is_an_error_whose_advice_works(run):
    renamed = NEW.with_classes("HFA=autism,Control=control")
    status, message = run("evaluate", renamed)
    assert (status, Path("out").exists()) == (2, False)
    assert run("evaluate", renamed, "--classes", re.search(r'--classes "(.*?)"', message)[1]) == (0, "")
    assert pd.read_csv("out/scores.csv")["label"].tolist() == NEW.labels.tolist()


def test_one_class_has_no_auc(run):
    assert run("evaluate", NEW, "--classes", "autism")[0] == 0
    assert pd.read_csv("out/metrics.csv").dropna()["metric"].tolist() == ["accuracy", "recall_autism"]


def renamed(cohort, ids):
    return replace(cohort, scans=Scans(ids, ids, cohort.sites, cohort.scans.signals))


def test_training_scans_are_refused_under_any_id(run):
    status, message = run("evaluate", renamed(COHORT[55:], [f"x{row:02d}" for row in range(29)]))
    assert (status, Path("out").exists()) == (2, False)
    assert re.search(r"5 of these 29 scans are training scans.*: x00, x01, x02, x03, x04\..*the whole folder", message)


@pytest.mark.slow
def test_scans_are_scored_as_they_are_and_their_length_is_a_confound(run, model):
    arrays = [
        one[:60] if label == "autism" else one for one, label in zip(NEW.scans.series(ATLAS), NEW.labels, strict=True)
    ]
    signals = {ATLAS: replace(NEW.scans.under(ATLAS), arrays=arrays)}
    uneven = replace(NEW, scans=Scans(NEW.ids, NEW.persons, NEW.sites, signals))
    status, message = run("evaluate", uneven)
    assert (status, main(["predict", model, "new", "--output", "predicted.csv"])) == (0, 0)
    pd.testing.assert_frame_equal(pd.read_csv("out/scores.csv").drop(columns="label"), pd.read_csv("predicted.csv"))
    assert "Scan length differs between the classes (median frames: autism 60," in message
    assert "frames" in set(pd.read_csv("out/tables/evaluation_confounds.csv")["Confound"])


@pytest.mark.slow
def test_other_scans_with_training_ids_are_warned_of(run):
    status, message = run("evaluate", renamed(NEW, [*TRAIN.ids[-5:], *NEW.ids[5:]]))
    assert status == 0
    assert "5 of 24 scans have an id that was in the training set" in message
    assert "5 of 24" in Path("out/index.html").read_text()


def test_an_older_malrr_model_knows_its_ids_too():
    path = Path(__file__).parents[1] / "models/format1/malrr.model"
    with np.load(path) as arrays:
        ids = [*arrays["state/ids"][:2], "another"]
    assert atlasite.load_model(path)._familiarity.seen(Scans(ids, ids, ids, {})).tolist() == [True, True, False]


@pytest.mark.parametrize("command", ["predict", "evaluate"])
def test_one_sided_predictions_are_warned_of(run, command):
    alike = replace(NEW[::2], labels=NEW.labels[:12])
    assert "Nearly all scans get one class" in run(command, alike)[1]


@pytest.mark.parametrize("command", ["predict", "evaluate"])
@pytest.mark.parametrize("change", [lambda one: one[:, ::-1], lambda one: one + 5 * one.mean(axis=1, keepdims=True)])
@pytest.mark.slow
def test_scans_unlike_those_of_training_are_warned_of(run, command, change):
    signals = {ATLAS: replace(NEW.scans.under(ATLAS), arrays=list(map(change, NEW.scans.series(ATLAS))))}
    status, message = run(command, replace(NEW, scans=Scans(NEW.ids, NEW.persons, NEW.sites, signals)))
    assert status == 0
    assert "far from the training data" in message


@pytest.mark.parametrize("output", ["new", "new/results", "new/participants.tsv"])
def test_the_cohorts_folder_is_left_alone(run, output):
    assert run("evaluate", NEW, output=output)[0] == 2
