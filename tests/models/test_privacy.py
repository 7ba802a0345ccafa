"""No one person's scan can be read from a model file."""

import numpy as np
import pytest

from atlasite import InputError, load_model, save_model
from atlasite.data.scans import Scans
from atlasite.models.privacy import withheld_sites
from saved_models import tiny_cohort, tiny_estimator

pytestmark = pytest.mark.slow

EVERYONE = tiny_cohort(n_scans=90, atlases=[ATLAS := "aal116to20"])
COHORT, STRANGERS = EVERYONE[:60], EVERYONE[60:]
SETTINGS = {
    "combat": {"measure": "pearson"},
    "sitefusion": {"measures": ["pearson"]},
    "aidfusion": {"centre_sites": True, "calibrate": False},
    "logistic": {"measure": "pearson"},
    "malrr": {"atlas": ATLAS},
}


def with_sites(sites):
    return Scans(COHORT.ids, COHORT.persons, sites, COHORT.scans.signals)


def edge_vectors(path):
    """Every row, column or matrix in the file that has a value for each edge."""
    with np.load(path) as archive:
        for array in (archive[name] for name in archive if archive[name].dtype.kind == "f"):
            if array.shape[-2:] == (20, 20):
                array = array[..., *np.triu_indices(20, 1)]
            if 190 in array.shape:
                yield from np.moveaxis(array, array.shape.index(190), -1).reshape(-1, 190).astype(float)


def recovered(path, row):
    """The share of a scan that the best mixture of the file's vectors gives, beyond what strangers' scans give."""
    edges, known = COHORT.scans[row].edges(ATLAS)[0], [np.ones(190), *STRANGERS.scans.edges(ATLAS)]

    def miss(vectors):
        return np.sum((edges - vectors @ np.linalg.lstsq(vectors, edges)[0]) ** 2)

    return 1 - miss(np.column_stack([*known, *edge_vectors(path)])) / miss(np.column_stack(known))


@pytest.mark.parametrize("method", ["combat", "sitefusion", "aidfusion"])
def test_the_only_scan_of_a_site_cannot_be_worked_out(tmp_path, method):
    scans = with_sites(["lone", *COHORT.sites[1:]])
    estimator = tiny_estimator(method, **SETTINGS[method]).fit(scans, COHORT.labels)
    save_model(estimator, tmp_path / "model", scans=scans)
    save_model(estimator, tmp_path / "whole", scans=scans, keep_training_scans=True)
    assert recovered(tmp_path / "whole", 0) > 0.8
    assert recovered(tmp_path / "model", 0) < 0.4
    assert len(load_model(tmp_path / "model").predict(scans)) == len(scans)


@pytest.mark.parametrize(
    ("sizes", "withheld"),
    [([30, 30], []), ([1, 29, 30], ["s0", "s1"]), ([3, 3, 24, 30], ["s0", "s1"]), ([4, 56], ["s0", "s1"])],
)
def test_enough_sites_are_withheld_that_subtraction_gives_no_small_group(sizes, withheld):
    assert withheld_sites(with_sites(np.repeat([f"s{n}" for n in range(len(sizes))], sizes))) == withheld


@pytest.mark.parametrize("method", ["malrr", "combat", "sitefusion"])
def test_a_model_for_a_target_site_has_no_id_and_no_row_for_each_scan(tmp_path, method):
    train, target = COHORT[COHORT.sites != "site3"], COHORT.scans[COHORT.sites == "site3"]
    estimator = tiny_estimator(method, **SETTINGS[method]).fit(train.scans, train.labels, target)
    save_model(estimator, path := tmp_path / "model", scans=train.scans)
    assert not any(train.ids[0].encode(encoding) in path.read_bytes() for encoding in ("utf-8", "utf-32-le"))
    with np.load(path) as archive:
        sizes = {size for name in archive if name.startswith("state/") for size in archive[name].shape}
    assert sizes.isdisjoint({len(train), len(COHORT)})
    assert max(recovered(path, row) for row in range(0, 60, 5)) < 0.5


@pytest.mark.parametrize(
    ("method", "settings", "n_target", "n_rare", "message"),
    [
        ("malrr", {}, 0, 0, "--target-site"),
        ("malrr", {"classifier": "knn"}, 20, 0, "Nearest neighbours need"),
        ("combat", {}, 4, 0, "fewer than 5 people"),
        ("logistic", {}, 0, 2, "Class 'rare' has fewer than 3 people"),
    ],
)
def test_what_would_give_a_scan_away_is_saved_only_when_allowed(tmp_path, method, settings, n_target, n_rare, message):
    train, target = COHORT[COHORT.sites != "site3"], COHORT.scans[COHORT.sites == "site3"][:n_target]
    labels = np.where(np.arange(len(train)) < n_rare, "rare", train.labels)
    estimator = tiny_estimator(method, **SETTINGS[method] | settings).fit(train.scans, labels, *[target][:n_target])
    with pytest.raises(InputError, match=f"{message}.*--keep-training-scans"):
        save_model(estimator, tmp_path / "model", scans=train.scans)
    assert not (tmp_path / "model").exists()
    save_model(estimator, tmp_path / "model", scans=train.scans, keep_training_scans=True)
    assert load_model(tmp_path / "model").method == method
