import json
import pickle
from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import RidgeClassifier

from atlasite import InputError
from atlasite.data.scans import Scans
from atlasite.io.store import write_cohort
from atlasite.methods.baselines.majority import Majority
from atlasite.models.storage import load_model, save_model
from saved_models import ATLASES, scores, tiny_cohort, tiny_estimator

FIRST = ATLASES[0]


@pytest.fixture(scope="module")
def cohort():
    return tiny_cohort()


@pytest.fixture
def path(cohort, tmp_path):
    path = tmp_path / "model"
    save_model(tiny_estimator("sitefusion").fit(cohort.scans, cohort.labels), path, scans=cohort.scans)
    return path


def rewrite(path, header=(), arrays=(), save=np.savez):
    with np.load(path) as archive:
        content = dict(archive)
    text = json.dumps(json.loads(content["header"].tobytes()) | dict(header))
    with path.open("wb") as file:
        save(file, **content | {"header": np.frombuffer(text.encode(), np.uint8)} | dict(arrays))


def altered(scans, **changes):
    return Scans(scans.ids, scans.persons, scans.sites, scans.signals | {FIRST: replace(scans.under(FIRST), **changes)})


@pytest.mark.parametrize(
    ("method", "settings", "targeted"),
    [
        ("aidfusion", {}, False),
        ("aidfusion", {"centre_sites": True, "variant": "released", "k": np.int64(3)}, False),
        ("malrr", {}, False),
        ("malrr", {"classifier": "knn", "atlas": tuple(ATLASES)}, True),
        ("malrr", {"n_components": None, "measure": "partial"}, True),
        ("malrr", {"measure": "tangent", "class_weight": "balanced"}, False),
        ("malrr", {"solver": "paper", "class_weight": None}, True),
        ("sitefusion", {}, False),
        ("sitefusion", {"measures": ("fisher_z",)}, True),
        ("logistic", {"penalties": ("l1",)}, False),
        ("logistic", {"measure": "tangent", "atlases": ATLASES[::-1]}, False),
        ("combat", {}, False),
        ("combat", {"measure": "pearson"}, True),
    ],
)
@pytest.mark.parametrize("classes", [("control", "Mātai"), (2, 0, 1)])
@pytest.mark.slow
def test_a_loaded_model_scores_a_new_site_exactly_as_the_original(tmp_path, method, settings, targeted, classes):
    cohort = tiny_cohort(classes=classes)
    train, new = cohort[cohort.sites != "site3"], cohort.scans[cohort.sites == "site3"]
    estimator = tiny_estimator(method, **settings)
    estimator.fit(train.scans, train.labels, **({"target_scans": new} if targeted else {}))
    keep = method == "malrr" and (not targeted or "classifier" in settings)
    save_model(estimator, tmp_path / "model", scans=train.scans, keep_training_scans=keep)
    model = load_model(str(tmp_path / "model"))
    if estimator.adapts_to_sites and not targeted:
        model = model.adapting("training")
    np.testing.assert_allclose(scores(model, new), scores(estimator, new), rtol=0, atol=1e-9)
    table = model.table(new)
    assert table["predicted"].tolist() == estimator.predict(new).tolist()
    assert table["predicted"].tolist() == model.classes_[table.iloc[:, 3:].to_numpy().argmax(axis=1)].tolist()
    assert model.training_sites == ["site1", "site2"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda atlas: {
                "labels": atlas.labels[:-1],
                "regions": atlas.regions[:-1],
                "centroids": atlas.centroids[:-1],
                "networks": atlas.networks[:-1],
            },
            "7 regions, not 8",
        ),
        (lambda atlas: {"labels": atlas.labels[::-1]}, "region 1 is '8', not '1'"),
        (lambda atlas: {"regions": atlas.regions[::-1]}, "region 1 is"),
        (lambda atlas: {"centroids": atlas.centroids + np.array([0, 0, 15])}, "15 mm away"),
    ],
)
def test_another_atlas_of_the_same_name_is_refused(cohort, path, change, message):
    atlas = cohort.scans.atlas(FIRST)
    with pytest.raises(InputError, match=message):
        load_model(path).predict(altered(cohort.scans, atlas=replace(atlas, **change(atlas))))


def test_a_missing_atlas_is_refused_and_a_further_one_ignored(cohort, path):
    model = load_model(path)
    with pytest.raises(InputError, match="needs the atlas ho110to6"):
        model.predict_proba(tiny_cohort(atlases=[FIRST]).scans)
    more = tiny_cohort(atlases=["ho48to4", *reversed(ATLASES)])
    np.testing.assert_array_equal(model.predict_proba(more.scans), model.predict_proba(cohort.scans))


def test_global_signal_regression_must_match(cohort, path):
    cleaned = cohort.scans.without_global_signal()
    with pytest.raises(InputError, match="trained without global-signal"):
        load_model(path).predict(cleaned)
    save_model(tiny_estimator("malrr").fit(cleaned, cohort.labels), path, scans=cleaned, keep_training_scans=True)
    with pytest.raises(InputError, match="trained after global-signal"):
        load_model(path).decision_function(cohort.scans)


def test_matrices_stand_in_for_series_only_where_the_measure_is_the_same(cohort, path):
    matrices = altered(cohort.scans, arrays=list(cohort.scans.connectivity(FIRST, dtype=np.float32)), is_series=False)
    with pytest.raises(InputError, match="Supply time series"):
        load_model(path).predict(matrices)
    estimator = tiny_estimator("sitefusion", measures=["fisher_z"]).fit(cohort.scans, cohort.labels)
    save_model(estimator, path, scans=cohort.scans)
    np.testing.assert_allclose(load_model(path).predict_proba(matrices), scores(estimator, cohort.scans), atol=1e-4)


@pytest.mark.parametrize("header", [{"format": 4}, {"method": "future"}, {"settings": {"future": 1}}])
def test_a_newer_file_says_to_upgrade(path, header):
    rewrite(path, header)
    with pytest.raises(InputError, match="Upgrade atlasite"):
        load_model(path)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda path, cohort: path.write_bytes(b""),
        lambda path, cohort: path.write_bytes(path.read_bytes()[:-30]),
        lambda path, cohort: path.write_bytes(pickle.dumps({"format": 1})),
        lambda path, cohort: write_cohort(cohort, path),
        lambda path, cohort: rewrite(path, arrays={"state/classes": np.array(["a", None])}),
        lambda path, cohort: rewrite(path, {"arrays": []}),
        lambda path, cohort: rewrite(path, {"atlases": {}}),
        lambda path, cohort: rewrite(path, save=np.savez_compressed),
    ],
    ids=["empty", "cut", "pickle", "cohort", "object array", "no state", "no atlases", "compressed"],
)
@pytest.mark.slow
def test_what_is_not_a_whole_model(cohort, path, spoil):
    spoil(path, cohort)
    with pytest.raises(InputError, match="is not a whole atlasite model"):
        load_model(path)


def test_a_changed_byte_is_caught_or_harmless(cohort, path):
    whole, expected, caught = path.read_bytes(), load_model(path).predict_proba(cohort.scans[:2]), 0
    for position in np.random.default_rng(0).integers(len(whole), size=150):
        path.write_bytes(whole[:position] + bytes([whole[position] ^ 0x11]) + whole[position + 1 :])
        try:
            model = load_model(path)
        except InputError:
            caught += 1
        else:
            np.testing.assert_array_equal(model.predict_proba(cohort.scans[:2]), expected)
    assert caught > 100


def test_a_failed_save_leaves_the_old_file(cohort, path, monkeypatch):
    before, estimator = path.read_bytes(), load_model(path).estimator
    monkeypatch.setattr(type(estimator), "export_state", lambda _: {"unsafe": np.array([None])})
    with pytest.raises(ValueError, match="no pickle"):
        save_model(estimator, path, scans=cohort.scans)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_a_file_that_is_no_model_is_not_replaced(cohort, path):
    estimator, table = load_model(path).estimator, path.with_name("participants.tsv")
    table.write_text("mine")
    with pytest.raises(InputError, match="never written over"):
        save_model(estimator, table, scans=cohort.scans)
    assert table.read_text() == "mine"


def test_what_cannot_be_saved_or_found(cohort, tmp_path):
    with pytest.raises(InputError, match="not fitted"):
        save_model(tiny_estimator("malrr"), tmp_path / "model", scans=cohort.scans)
    with pytest.raises(InputError, match="Majority cannot be saved"):
        save_model(Majority().fit(cohort.scans, cohort.labels), tmp_path / "model", scans=cohort.scans)
    own = tiny_estimator("combat", classifier=RidgeClassifier()).fit(cohort.scans, cohort.labels)
    with pytest.raises(InputError, match="classifier of your own"):
        save_model(own, tmp_path / "model", scans=cohort.scans)
    with pytest.raises(InputError, match="no model file"):
        load_model(tmp_path / "model")
