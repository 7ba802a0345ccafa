from dataclasses import replace

import numpy as np
import pytest

from atlasite import InputError
from atlasite.data.scans import Scans, Signals, encode_labels

ATLAS = "ho110to16"


@pytest.fixture
def scans(cohort):
    return cohort.scans[:5]


def as_matrices(scans, matrices):
    signals = Signals(scans.atlas(ATLAS), list(matrices.astype(np.float32)), is_series=False)
    return Scans(scans.ids, scans.persons, scans.sites, {ATLAS: signals})


@pytest.mark.parametrize(
    ("key", "rows"), [(-1, [4]), (slice(1, 3), [1, 2]), ([3, 0], [3, 0]), (np.arange(5) % 2 == 1, [1, 3]), ([], [])]
)
def test_a_subset_keeps_rows_together_and_copies_no_signal(cohort, key, rows):
    whole = cohort[:5]
    subset = whole[key]
    assert subset.ids.tolist() == whole.ids[rows].tolist()
    assert subset.labels.tolist() == whole.labels[rows].tolist()
    assert subset.sites.tolist() == whole.sites[rows].tolist()
    assert subset.confounds["age"].tolist() == whole.confounds["age"][rows].tolist()
    assert [id(one) for one in subset.scans.series(ATLAS)] == [id(whole.scans.series(ATLAS)[row]) for row in rows]


def test_measures_match_numpy_and_edges_are_their_upper_triangles(scans):
    expected = np.stack([np.corrcoef(one.T) for one in scans.series(ATLAS)])
    rows, columns = np.triu_indices(16, 1)
    np.testing.assert_allclose(scans.connectivity("HO110to16"), expected, atol=1e-12)
    np.testing.assert_allclose(scans.edges(ATLAS, "fisher_z"), np.arctanh(expected[:, rows, columns]), atol=1e-10)
    precision = np.linalg.inv(scans.covariances(ATLAS))
    partial = -precision[:, 0, 1] / np.sqrt(precision[:, 0, 0] * precision[:, 1, 1])
    np.testing.assert_allclose(scans.edges(ATLAS, "partial")[:, 0], partial)


def test_a_large_baseline_costs_no_precision(scans):
    series = scans.series(ATLAS)[0].astype(float)
    lifted = Signals.from_series(scans.atlas(ATLAS), [series + 1e8])
    np.testing.assert_allclose(lifted.pearson(0), np.corrcoef(series.T), atol=1e-6)


def test_stored_matrices_serve_every_measure_but_have_no_series(scans):
    matrices = scans.connectivity(ATLAS)
    matrices[0, :3, :3] = [[1, 0.9, -0.9], [0.9, 1, 0.9], [-0.9, 0.9, 1]]  # no series gives these
    stored = as_matrices(scans, matrices)
    np.testing.assert_allclose(stored.connectivity(ATLAS), matrices, atol=1e-7)
    assert np.linalg.eigvalsh(stored.covariances(ATLAS)).min() > 0.099
    with pytest.raises(InputError, match="only matrices"):
        stored.series(ATLAS)
    with pytest.raises(InputError, match="needs time series"):
        stored.without_global_signal()


def test_global_signal_regression_is_recorded_and_leaves_the_original(scans):
    cleaned, volumes = scans.without_global_signal()[:2], scans.atlas(ATLAS).volumes
    assert cleaned.under(ATLAS).global_signal_regressed and not scans.under(ATLAS).global_signal_regressed
    np.testing.assert_allclose(cleaned.series(ATLAS)[0] @ volumes / volumes.sum(), 0, atol=1e-6)
    assert np.std(scans.series(ATLAS)[0] @ volumes / volumes.sum()) > 0.1


def test_the_digest_follows_data_order_and_geometry(scans):
    signals = scans.under(ATLAS)
    moved = replace(signals, atlas=replace(signals.atlas, centroids=signals.atlas.centroids + 1))
    others = [signals.take(np.arange(5)[::-1]), signals.without_global_signal(), moved]
    assert signals.take(np.arange(5)).digest == signals.digest
    assert len({one.digest for one in (signals, *others)}) == 4


def test_an_absent_atlas_or_measure(scans):
    with pytest.raises(InputError, match="they have aal116to24"):
        scans.connectivity("cc200")
    with pytest.raises(InputError, match="needs a reference"):
        scans.edges(ATLAS, "tangent")


def test_labels_are_encoded_in_sorted_order(scans):
    classes, encoded = encode_labels(scans, np.array(list("cabca"), object))
    assert (classes.tolist(), encoded.tolist()) == (["a", "b", "c"], [2, 0, 1, 2, 0])


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([0, 1], "one label for each"),
        ([0, 1, 0, 1, np.nan], "no label"),
        (["a", "b", "a", "b", ""], "no label"),
        (["a", "b", "a", "b", None], "no label"),
        (["a"] * 5, "two classes"),
    ],
)
def test_unusable_labels(scans, labels, message):
    with pytest.raises(InputError, match=message):
        encode_labels(scans, labels)


def test_arrays_and_empty_selections_are_not_scans(scans):
    with pytest.raises(InputError, match="got ndarray"):
        encode_labels(scans.edges(ATLAS), [0, 1, 0, 1, 0])
    with pytest.raises(InputError, match="no scans"):
        encode_labels(scans[:0], [])
