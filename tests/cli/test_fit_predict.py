import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from atlasite import SiteFusion, load_cohort
from atlasite.cli import main
from atlasite.models.storage import load_model
from saved_models import ATLASES, SETTINGS, scores, tiny_cohort, tiny_estimator

pytestmark = pytest.mark.slow

COHORT = tiny_cohort()
TRAIN, NEW = COHORT[COHORT.sites != "site3"], COHORT[COHORT.sites == "site3"]


def write_folder(folder, cohort, columns=("id", "site", "group")):
    for name in cohort.scans.atlases:
        (folder / name).mkdir(parents=True)
        cohort.scans.atlas(name).to_table().to_csv(folder / name / "atlas.tsv", sep="\t", index=False)
        for scan, series in zip(cohort.ids, cohort.scans.series(name), strict=True):
            np.save(folder / name / f"{scan}.npy", series)
    if columns:
        table = pd.DataFrame({"id": cohort.ids, "site": cohort.sites, "group": cohort.labels})
        table[list(columns)].to_csv(folder / "participants.tsv", sep="\t", index=False)


@pytest.fixture(autouse=True)
def folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_folder(tmp_path / "train", TRAIN)
    write_folder(tmp_path / "new", NEW, ["id", "site"])


def fit(method, *flags, folder="train"):
    settings = [f"--set={key}={value}" for key, value in SETTINGS[method].items()]
    return main(["fit", folder, "--method", method, "--output", "model", *settings, *flags])


def predict(*flags, folder="new"):
    return main(["predict", "model", folder, "--output", "scores.csv", *flags])


def read(folder):
    return load_cohort(folder, labelled=False).scans


def assert_scores(estimator, scans):
    table, expected = pd.read_csv("scores.csv"), scores(estimator, scans)
    assert table["id"].tolist() == scans.ids.tolist()
    assert table["predicted"].tolist() == estimator.predict(scans).tolist()
    np.testing.assert_allclose(table.iloc[:, -1], expected if expected.ndim == 1 else expected[:, -1], atol=1e-9)


@pytest.mark.parametrize("method", SETTINGS)
def test_the_commands_give_what_python_does(method, capsys):
    kind = "score" if method == "malrr" else "probability"
    assert fit(method, *["--keep-training-scans"] * (method == "malrr")) == 0
    assert predict(*["--adapt-to-batch", "training"] * tiny_estimator(method).adapts_to_sites) == 0
    assert list(pd.read_csv("scores.csv")) == ["id", "site", "predicted", f"{kind}_control", f"{kind}_patient"]
    assert_scores(tiny_estimator(method).fit(read("train"), TRAIN.labels), read("new"))
    assert "Site site3: 16 to score; not a training site" in capsys.readouterr().out


def test_sitefusion_prints_its_top_connections(capsys):
    assert fit("sitefusion") == 0
    lines = capsys.readouterr().out.partition("positive favours patient")[2].splitlines()
    top = load_model("model").estimator.connections(1).iloc[0]
    assert top["region_a"] in lines[2] and top["region_b"] in lines[2]


def test_predict_applies_the_models_own_regression():
    assert fit("sitefusion", "--global-signal") == 0
    assert predict("--adapt-to-batch", "training") == 0
    estimator = tiny_estimator("sitefusion").fit(read("train").without_global_signal(), TRAIN.labels)
    assert_scores(estimator, read("new").without_global_signal())


@pytest.mark.parametrize("method", ["malrr", "sitefusion", "combat"])
def test_a_target_site_gives_all_its_scans_and_none_of_its_labels(tmp_path, method, capsys):
    partly = np.where((COHORT.sites == "site3") & (np.arange(len(COHORT)) > 24), "", COHORT.labels)
    write_folder(tmp_path / "all", replace(COHORT, labels=partly))
    assert fit(method, "--target-site", "site3", folder="all") == 0
    assert predict() == 0
    assert_scores(tiny_estimator(method).fit(read("train"), TRAIN.labels, target_scans=read("new")), read("new"))
    assert predict(folder="train") == 2
    assert "Refit" in capsys.readouterr().err


@pytest.mark.parametrize("flags", [["--sites", "site1, site2"], ["--exclude-sites", "site3"]])
def test_a_model_is_trained_on_chosen_sites_and_scores_another(tmp_path, flags):
    write_folder(tmp_path / "all", COHORT)
    assert (fit("logistic", *flags, folder="all"), predict("--sites", "site3", folder="all")) == (0, 0)
    assert_scores(tiny_estimator("logistic").fit(read("train"), TRAIN.labels), read("new"))


def test_scans_with_no_table_take_their_site_from_a_flag(tmp_path):
    write_folder(tmp_path / "bare", NEW, ())
    assert fit("sitefusion") == 0
    assert predict("--site", "Oslo", folder="bare") == 0
    assert set(pd.read_csv("scores.csv")["site"]) == {"Oslo"}
    assert_scores(load_model("model"), read("new"))


def test_a_malrr_model_of_one_site_scores_that_site(tmp_path):
    write_folder(tmp_path / "one", TRAIN, ["id", "group"])
    assert fit("malrr", "--keep-training-scans", folder="one") == 0
    assert predict(folder="one") == 0
    assert np.mean(pd.read_csv("scores.csv")["predicted"] == TRAIN.labels) > 0.7


def test_predict_asks_the_estimator_once(monkeypatch):
    assert fit("sitefusion") == 0
    calls, ask = [], SiteFusion._ask
    monkeypatch.setattr(SiteFusion, "_ask", lambda *arguments: calls.append(arguments[1]) or ask(*arguments))
    assert predict() == 0
    assert calls == ["predict_proba"]


def test_a_cohort_whose_sites_are_its_classes_is_refused(tmp_path, capsys):
    write_folder(tmp_path / "odd", replace(TRAIN, labels=np.where(TRAIN.sites == "site1", "control", "patient")))
    assert fit("logistic", folder="odd") == 2
    assert "Site and class coincide" in capsys.readouterr().err


def test_numbers_are_classes_only_if_they_are_few_or_listed(tmp_path, capsys):
    write_folder(tmp_path / "scores", replace(COHORT, labels=(np.arange(len(COHORT)) % 7 + 100).astype(str)))
    assert fit("logistic", folder="scores") == 2
    assert "holds measurements" in capsys.readouterr().err
    assert fit("logistic", "--classes", "low=100+101+102,high=104+105+106", folder="scores") == 0


def record_recipe(folder, confounds):
    for series in folder.glob("*/*.npy"):
        record = {"format": 2, "confounds": confounds, "drop_non_steady": True}
        series.with_name(f".{series.stem}.json").write_text(json.dumps(record))


def test_series_that_were_denoised_otherwise_are_refused(tmp_path, capsys):
    record_recipe(tmp_path / "train", ["basic", "global_signal"])
    assert fit("logistic") == 0
    assert predict() == 0  # these have no record
    record_recipe(tmp_path / "new", ["compcor"])
    assert predict() == 2
    assert "'compcor', but the model was trained on series made with --confounds 'basic," in capsys.readouterr().err
    record_recipe(tmp_path / "new", ["basic", "global_signal"])
    assert predict() == 0


def test_formulas_stay_text(tmp_path):
    write_folder(tmp_path / "odd", replace(TRAIN, labels=np.where(TRAIN.labels == "control", "=1+1", "@b")))
    assert fit("sitefusion", folder="odd") == 0
    assert predict("--site", "+44") == 0
    table = pd.read_csv("scores.csv")
    assert set(table["predicted"]) == {"'=1+1", "'@b"}
    assert set(table["site"]) == {"'+44"}


def test_excluded_scans_are_named(tmp_path, capsys):
    (tmp_path / "new" / ATLASES[1] / f"{NEW.ids[0]}.npy").unlink()
    assert fit("sitefusion") == 0
    assert predict() == 0
    assert f"Excluded {NEW.ids[0]}" in capsys.readouterr().out
    assert pd.read_csv("scores.csv")["id"].tolist() == NEW.ids[1:].tolist()


def test_predict_refuses_another_atlas_and_spares_its_inputs(tmp_path, capsys):
    assert fit("malrr", "--keep-training-scans") == 0
    assert predict("--output", "model") == 2
    assert predict("--atlases", ATLASES[1]) == 2
    table = tmp_path / "new" / ATLASES[0] / "atlas.tsv"
    pd.read_csv(table, sep="\t")[::-1].to_csv(table, sep="\t", index=False)
    assert predict() == 2
    errors = capsys.readouterr().err
    assert "is never written over" in errors and "needs exactly" in errors and "is not the model's" in errors
    assert not (tmp_path / "scores.csv").exists()


@pytest.mark.parametrize(
    ("method", "flags", "message"),
    [
        ("malrr", ["--set", "alhpa=1"], "Did you mean 'alpha'"),
        ("malrr", ["--set", "alpha=-1"], "alpha is -1"),
        ("malrr", ["--set", "alpha"], "--set takes"),
        ("malrr", ["--set", "alpha=[1"], "--set alpha is not valid YAML"),
        ("malrr", ["--atlases", ATLASES[1]], "Give one of them"),
        ("malrr", ["--target-site", "Site1"], "Did you mean 'site1'"),
        ("logistic", ["--sites", "site1,Site2"], "Did you mean 'site2'"),
        ("logistic", ["--exclude-sites", "site1,site2"], "leaves no scan"),
        ("malrr", ["--output", "train"], "is a folder"),
        ("malrr", [], "with --target-site (in Python, target_scans). To save it all the same, give --keep-training"),
        ("combat", ["--target-site", "unknown"], "what every scan without a site is called"),
        ("aidfusion", ["--target-site", "site1"], "Leave out --target-site"),
        ("aidfusion", ["--device", "tpu"], "no device 'tpu'"),
    ],
)
def test_bad_flags_of_fit(tmp_path, capsys, method, flags, message):
    assert fit(method, *flags) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "model").exists()
