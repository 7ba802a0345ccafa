"""No one person's scan can be read from a model file."""

import numpy as np
import pytest

from atlasite import InputError, load_model, save_model
from atlasite.data.scans import Scans
from atlasite.models.familiarity import Familiarity
from atlasite.models.privacy import check_private, withheld_sites
from atlasite.models.sketches import edge_sums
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
        ("malrr", {}, 0, 0, "--target-site.*--keep-training-scans"),
        ("malrr", {"classifier": "knn"}, 20, 0, "Nearest neighbours need.*--keep-training-scans"),
        ("combat", {}, 4, 0, "fewer than 5 people(?!.*keep)"),
        ("logistic", {}, 0, 2, "Class 'rare' has fewer than 3 people(?!.*keep)"),
    ],
)
def test_what_would_give_a_scan_away_is_saved_only_when_allowed(tmp_path, method, settings, n_target, n_rare, message):
    train, target = COHORT[COHORT.sites != "site3"], COHORT.scans[COHORT.sites == "site3"][:n_target]
    labels = np.where(np.arange(len(train)) < n_rare, "rare", train.labels)
    estimator = tiny_estimator(method, **SETTINGS[method] | settings).fit(train.scans, labels, *[target][:n_target])
    with pytest.raises(InputError, match=message):
        save_model(estimator, tmp_path / "model", scans=train.scans)
    assert not (tmp_path / "model").exists()
    save_model(estimator, tmp_path / "model", scans=train.scans, keep_training_scans=True)
    assert load_model(tmp_path / "model").method == method
    assert (tmp_path / ".gitignore").read_text() == "/model\n"


def test_many_scans_of_two_people_point_to_the_person_column():
    scans = Scans(COHORT.ids, COHORT.labels, COHORT.sites, COHORT.scans.signals)
    with pytest.raises(InputError, match=r"60 scans count as 2 people.*--person-column(?!.*keep)"):
        check_private(tiny_estimator("logistic"), scans, ("control", 1), None)


def test_the_stored_means_of_cohorts_that_differ_by_one_person_do_not_give_that_person():
    scans = tiny_cohort(n_scans=40, atlases=["ho48"]).scans
    whole, fewer, again = (Familiarity.of(one, ["ho48"]).arrays for one in (scans, scans[1:], scans))
    for name, rows in (("mean/ho48", scans.edges("ho48")), ("centre/ho48", edge_sums(scans.under("ho48")))):
        mean = rows.mean(axis=0)
        difference = whole[name].astype(float) - fewer[name]
        assert np.corrcoef(mean - rows[1:].mean(axis=0), rows[0] - mean)[0, 1] > 0.999
        assert np.corrcoef(difference, rows[0] - mean)[0, 1] < 0.3
        assert (whole[name] - mean).std() < 0.25 * (rows - mean).std()
        np.testing.assert_array_equal(whole[name], again[name])  # or the noise could be averaged away
