"""Each variant's stopping rule, against a replay that is written from its description and uses no scheduler."""

import numpy as np
import pytest

from atlasite import AIDFusion
from neural_helpers import ATLASES, small

pytestmark = pytest.mark.slow

PATIENCE, MOST_EPOCHS = 2, 30


def last_epoch(losses, wait, share=0.0):
    """The epoch that ends `wait` epochs in a row with no loss below the best by more than `share` of it."""
    best, since = np.inf, 0
    for epoch, loss in enumerate(losses, 1):
        best, since = (loss, 0) if loss < best * (1 - share) else (best, since + 1)
        if since == wait:
            return epoch
    return len(losses)


def history(cohort, **settings):
    rates = {"init_lr": 3e-3, "min_lr": 2e-3, "max_epochs": MOST_EPOCHS, "patience": PATIENCE, "calibrate": False}
    return small(AIDFusion, atlases=ATLASES[:2], **rates | settings).fit(cohort.scans, cohort.labels).history_


def test_the_paper_stops_when_the_total_loss_has_not_fallen_for_its_patience(cohort):
    unstopped = history(cohort, variant="paper", init_lr=0.03, patience=MOST_EPOCHS)
    expected = last_epoch(unstopped["validation_loss"], PATIENCE)
    assert expected not in (MOST_EPOCHS, last_epoch(unstopped["validation_cross_entropy"], PATIENCE))
    assert len(history(cohort, variant="paper", init_lr=0.03, min_lr=0.02)["validation_loss"]) == expected


def test_the_authors_code_waits_an_epoch_more_for_a_relative_fall_and_there_alone_lambda_1_acts(cohort):
    unstopped = history(cohort, variant="released", lambda_subject=0, patience=MOST_EPOCHS)
    epochs = []
    for weight in (0, 10, 1000):
        stopped = history(cohort, variant="released", lambda_subject=weight)
        epochs.append(len(stopped["validation_loss"]))
        assert epochs[-1] == last_epoch(unstopped["validation_loss"] + weight * 18.4207, PATIENCE + 1, 1e-4)
        same_training = unstopped["train_cross_entropy"][: epochs[-1]]
        np.testing.assert_array_equal(stopped["train_cross_entropy"], same_training)
    assert epochs[0] > epochs[-1] == PATIENCE + 2


def test_our_variant_on_a_plateau_watches_the_cross_entropy(cohort):
    unstopped = history(cohort, schedule="plateau", patience=MOST_EPOCHS)
    expected = last_epoch(unstopped["validation_cross_entropy"], PATIENCE)
    assert len(history(cohort, schedule="plateau")["validation_loss"]) == expected < MOST_EPOCHS


@pytest.mark.parametrize(
    ("settings", "retired"),
    [
        ({"variant": "paper"}, True),
        ({"variant": "released"}, True),
        ({"variant": "released", "atlases": ["aal116"]}, True),
        ({"variant": "paper", "atlases": ["aal116"]}, False),  # its total is the cross-entropy
        ({"variant": "released", "schedule": "cosine"}, False),
        ({}, False),
    ],
)
def test_records_that_stopped_on_the_cross_entropy_pass_only_where_the_rule_is_the_same(settings, retired):
    assert bool(AIDFusion(**settings).part_revisions) == retired
