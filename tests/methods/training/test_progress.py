import re
from dataclasses import replace

import numpy as np
import pytest

import atlasite
from atlasite.runner.fits import make_job
from atlasite.studies.rows import kfold
from runs import open_dataset

SMALL = {"width": 8, "max_epochs": 2}


@pytest.fixture(scope="module")
def cohort():
    return atlasite.synthetic_cohort(24, atlases=["aal116to10"])


@pytest.mark.slow
def test_a_verbose_fit_shows_its_progress_and_saves_the_same_model(cohort, tmp_path, capsys):
    quiet = atlasite.AIDFusion(**SMALL).fit(cohort.scans, cohort.labels)
    assert capsys.readouterr() == ("", "")
    verbose = atlasite.AIDFusion(**SMALL, verbose=True).fit(cohort.scans, cohort.labels)
    out, shown = capsys.readouterr()
    assert not out
    assert f"Network 1 of 3, epoch 2 of 2: loss {verbose.history_['train_loss'][-1]:.3f}" in shown
    assert re.search(r"Network 3 of 3, epoch 2 of 2: .* 00:00 left", shown)

    stored = []
    for model in (quiet, verbose):
        atlasite.save_model(model, tmp_path / "model", scans=cohort.scans)
        with np.load(tmp_path / "model") as arrays:
            stored.append({name: array.tobytes() for name, array in arrays.items()})
    assert stored[0] == stored[1]


def test_a_schedule_that_may_stop_early_promises_no_exact_end(cohort, capsys):
    atlasite.AIDFusion(variant="paper", verbose=True, **SMALL).fit(cohort.scans, cohort.labels)
    assert re.search(r"Epoch 2 of at most 2: .* at most \S+ left", capsys.readouterr().err)


def test_verbose_is_no_part_of_a_ledger_key(tmp_path):
    dataset = open_dataset(tmp_path)
    fit = kfold(dataset, "aidfusion", dataset.atlases).fits[0]
    assert make_job(dataset, replace(fit, settings={"verbose": True})).key == make_job(dataset, fit).key
