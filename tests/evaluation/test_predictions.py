from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.metrics import balanced_accuracy_score, confusion_matrix, recall_score, roc_auc_score

from atlasite.evaluation.predictions import OVERALL, Predictions, leads


def made(n=90, n_classes=3, signal=1.0, n_folds=1):
    truth = np.arange(n) % n_classes
    noise = np.random.default_rng(0).normal(size=(n, n_classes))
    scores = softmax((signal * np.eye(n_classes)[truth] + noise).round(), axis=1)
    people, folds = np.arange(n).astype(str), np.arange(n) * n_folds // n
    return Predictions(
        list("abc")[:n_classes], people, truth, scores.argmax(1), scores, people, np.full(n, "all"), folds
    )


def test_the_metrics_are_scikit_learns_with_auc_averaged_over_folds():
    one = made(n_folds=3)
    aucs = [roc_auc_score(one.truth[one.folds == k], one.scores[one.folds == k], multi_class="ovr") for k in range(3)]
    expected = [
        np.mean(one.truth == one.predicted),
        balanced_accuracy_score(one.truth, one.predicted),
        np.mean(aucs),
        *recall_score(one.truth, one.predicted, average=None),
    ]
    np.testing.assert_allclose(one.table["value"], expected)
    assert ((one.table["low"] < expected) & (one.table["high"] > expected)).all()
    np.testing.assert_array_equal(one.confusion(), confusion_matrix(one.truth, one.predicted))


def test_permutations_are_scored_by_the_same_rules():
    one = made(n_folds=4)
    found = one.null_metrics(one.truth[None], one.predicted[None], one.scores[None])
    assert found.iloc[0].to_dict() == pytest.approx({name: one.metrics[name] for name in OVERALL})


def test_the_variance_of_the_auc_is_delongs():
    one = made(n_classes=2)
    pairs = (np.sign(one.scores[one.truth == 1, 1][:, None] - one.scores[one.truth == 0, 1]) + 1) / 2
    expected = (pairs.mean(axis=0).var() + pairs.mean(axis=1).var()) / 45
    assert np.sum(one.estimates["auc"].residuals ** 2) == pytest.approx(expected)


@pytest.mark.slow
def test_a_lead_is_the_row_minus_the_reference_on_their_shared_scans_and_is_corrected():
    reference = made()
    row = replace(reference, predicted=reference.truth)[np.arange(60)[::-1]]
    alone = leads({"row": row}, reference)["row"]
    assert alone.difference == pytest.approx(1 - reference[np.arange(60)].accuracy)
    assert reference.lead_over(row).p_value == pytest.approx(alone.p_value)
    assert leads(dict.fromkeys("abc", row), reference)["a"].p_value == pytest.approx(3 * alone.p_value)
    assert leads({"row": row}, reference[np.arange(60, 90)]) == {}


def test_the_folds_of_one_target_site_count_together():
    one = replace(made(n_folds=6), n_train=75)
    assert len(set(replace(one, n_train=500).sample.blocks)) == 1
    assert len(set(one.sample.blocks)) == 6
    assert len(set(replace(one, sites=one.folds // 2).sample.blocks)) == 3
    assert len(set(replace(one, sites=np.arange(90) % 2).sample.blocks)) == 6


def test_copies_of_a_persons_scan_do_not_narrow_the_interval():
    one = made()
    copies = one[np.repeat(np.arange(len(one)), 4)]
    np.testing.assert_allclose(copies.table, one.table)


def test_the_interval_of_a_recall_is_about_the_binomial_one():
    value, low, high = made(600, 2).table.loc["recall_a"]
    assert high - low == pytest.approx(2 * 1.96 * np.sqrt(value * (1 - value) / 300), rel=0.1)


def test_a_perfect_score_of_few_people_is_not_certain():
    assert made(20, 2, signal=20).table.loc["recall_a"].tolist() == pytest.approx([1, 0.6915, 1], abs=1e-4)


def test_a_site_of_one_class_has_no_balanced_accuracy_or_auc():
    one = made()
    values = replace(one, sites=one.truth.astype(str)).at("0").table["value"]
    assert values.dropna().index.tolist() == ["accuracy", "recall_a"]


def test_the_curves_agree_with_the_metrics():
    one = made(n_classes=2, n_folds=3)
    false, true = one.roc(1)
    assert np.trapezoid(true, false) == pytest.approx(one.table.loc["auc", "value"], abs=0.003)
    assert one.lead_over(one).difference == 0
    sure = replace(one, scores=np.eye(2)[one.truth] * 0.6 + 0.2).calibration(1)
    np.testing.assert_allclose(sure, [[0.2, 0], [0.8, 1]])
