from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from atlasite import load_cohort
from atlasite.cli import main
from atlasite.models.storage import load_model
from saved_models import ATLASES, SETTINGS, scores, tiny_cohort, tiny_estimator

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
    assert fit(method) == 0
    assert predict() == 0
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
    assert predict() == 0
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


def test_scans_with_no_table_take_their_site_from_a_flag(tmp_path):
    write_folder(tmp_path / "bare", NEW, ())
    assert fit("sitefusion") == 0
    assert predict("--site", "Oslo", folder="bare") == 0
    assert set(pd.read_csv("scores.csv")["site"]) == {"Oslo"}
    assert_scores(load_model("model"), read("new"))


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
    assert fit("malrr") == 0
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
        ("malrr", ["--output", "train"], "is a folder"),
        ("aidfusion", ["--target-site", "site1"], "Leave out --target-site"),
        ("aidfusion", ["--device", "tpu"], "no device 'tpu'"),
    ],
)
def test_bad_flags_of_fit(tmp_path, capsys, method, flags, message):
    assert fit(method, *flags) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "model").exists()
