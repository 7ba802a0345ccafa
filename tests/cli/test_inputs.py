"""`fit` and `predict` write over nothing that they read, and a model knows the header of its training files."""

import numpy as np
import pandas as pd
import pytest

from atlasite import InputError, Logistic, load_cohort, load_model, save_model
from atlasite.cli import main
from cohort_files import small_cohort, write_participants, write_plain

pytestmark = pytest.mark.slow

TRUTH = small_cohort(12, atlases=["ho48"])
OWN = [f"my {'abcdef'[number % 6]}{number // 6}" for number in range(48)]


def written(folder, header, order=slice(None), as_matrix=False):
    write_participants(folder, TRUTH)
    (folder / "ho48").mkdir()
    for scan, series in zip(TRUTH.ids, TRUTH.scans.series("ho48"), strict=True):
        table = pd.DataFrame(series, columns=header).iloc[:, order]
        (table.corr() if as_matrix else table).to_csv(folder / "ho48" / f"{scan}.csv", index=False)
    return load_cohort(folder).scans


def trained(path, scans):
    save_model(Logistic().fit(scans, TRUTH.labels), path, scans=scans)
    return load_model(path)


@pytest.mark.parametrize(
    ("header", "as_matrix"), [(OWN, False), (OWN, True), (range(48), False), ([f"V{n + 1}" for n in range(48)], False)]
)
def test_regions_in_another_order_get_the_same_scores(tmp_path, header, as_matrix):
    model = trained(tmp_path / "model", scans := written(tmp_path / "a", header, as_matrix=as_matrix))
    shuffled = written(tmp_path / "b", header, np.random.default_rng(0).permutation(48), as_matrix)
    np.testing.assert_allclose(model.predict_proba(shuffled), model.predict_proba(scans), atol=1e-6)


def test_other_names_are_refused_and_so_is_another_order_after_regression(tmp_path):
    model = trained(tmp_path / "model", written(tmp_path / "a", OWN).without_global_signal())
    with pytest.raises(InputError, match="has the regions left, but the model was trained on my a0"):
        model.predict(written(tmp_path / "b", ["left", *OWN[1:]]).without_global_signal())
    with pytest.raises(InputError, match="another order"):
        model.predict(written(tmp_path / "c", OWN, slice(None, None, -1)).without_global_signal())


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    trained(tmp_path / "model", load_cohort(write_plain(tmp_path / "study", TRUTH)).scans)
    return tmp_path / "study"


@pytest.mark.parametrize("command", [["predict", "model"], ["fit", "--method", "logistic"]])
def test_no_input_is_replaced(study, capsys, command):
    (study.parent / "link").symlink_to(study)
    before = {path: path.read_bytes() for path in study.rglob("*.tsv")}
    for folder, output in [
        ("study", "study/participants.tsv"),
        ("study", "link/ho48/sub-03.tsv"),
        ("link", "study/ho48/../ho48/atlas.tsv"),
        ("study/ho48", "study/participants.tsv"),
    ]:
        assert main([*command, folder, "--output", output]) == 2
        assert "is never written over" in capsys.readouterr().err
    assert {path: path.read_bytes() for path in before} == before


def test_predictions_in_the_folder_are_no_input(study):
    (study / "participants.tsv").unlink()
    for site in ("first", "second"):
        assert main(["predict", "model", "study", "--output", "study/scores.csv", "--site", site]) == 0
    assert set(pd.read_csv(study / "scores.csv")["site"]) == {"second"}
    assert set(load_cohort(study, labelled=False).sites) == {"all"}
