from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from atlasite.runner.fits import make_job
from atlasite.runner.fitting import run_job
from atlasite.studies import interpretation
from atlasite.studies.agreement import agreement, recurring
from atlasite.studies.experiments import read_study
from atlasite.studies.shuffled import WEIGHTS
from runs import open_dataset, report_of


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    return open_dataset(tmp_path_factory.mktemp("interpretation"))


@pytest.fixture(scope="module")
def study(dataset):
    return read_study("10_interpretation", dataset)


def test_the_shuffled_fits_have_records_of_their_own_and_stay_out_of_the_results(dataset, study):
    fits = study.fits
    assert len({make_job(dataset, fit).key for fit in fits}) == len(fits)
    rows = [study.groups[name][0] for name in ("attention", "attention_ours", "connections")]
    assert {fit.experiment for fit in fits if fit.reported} == {one for row in rows for one in row.experiments}


def test_a_shuffle_changes_the_weights_but_not_the_papers_ranking_under_the_same_penalties(dataset, study):
    rows = (row.but(alpha=1.0, beta=1.0) for row in study.groups["connections"])
    real, null = (run_job(make_job(dataset, one.fits[0]), "cpu") for one in rows)
    np.testing.assert_array_equal(real["edge_magnitude"], null["edge_magnitude"])
    assert np.corrcoef(real["edge_weight"], null["edge_weight"])[0, 1] < 0.9


def test_a_half_shares_no_person_and_no_label_with_the_other(dataset, study):
    for row in study.groups["halves"][1:]:
        first, second = row.fits[2:4]
        assert not set(dataset.cohort.persons[first.train]) & set(dataset.cohort.persons[second.train])
        job, cohort = make_job(dataset, first), dataset.cohort
        labels = cohort.labels.copy()
        labels[second.train] = np.roll(labels[second.train], 1)
        records = [
            first.analysis(job.method.estimator(**job.settings), one, first.train, first.test)
            for one in (cohort, replace(cohort, labels=labels))
        ]
        np.testing.assert_array_equal(*(record[WEIGHTS] for record in records))


def test_only_planted_edges_recur_and_noise_passes_one_time_in_25():
    rng = np.random.default_rng(0)
    noise = rng.standard_normal((1000, 2, 5, 50))
    assert np.mean([agreement(one, one)["p"] < 0.05 for one in noise]) == pytest.approx(0.04, abs=0.02)
    assert np.mean([len(recurring(one)[0]) > 0 for one in noise]) == pytest.approx(0.04, abs=0.02)
    weights = noise[0]
    weights[:, 0, [3, 7, 9]] = [[8, -9, 9], [8, -9, -9]]
    edges, strengths = recurring(weights)
    assert (edges.tolist(), strengths[edges].tolist()) == ([7, 3], [-9, 8])


def test_agreement_on_a_halfs_own_noise_does_not_count():
    rng = np.random.default_rng(0)
    first = rng.standard_normal((2, 5, 2000))
    found = agreement(first, first + 0.1 * rng.standard_normal(first.shape))
    assert min(found["Same half"], found["Same half, shuffled"]) > 0.99
    assert abs(found["Other half"]) < 0.1


def test_attention_survives_only_where_the_labels_raise_it():
    noise = 0.01 * np.random.default_rng(0).standard_normal((15, 4))
    real = pd.DataFrame(noise[:10] + np.array([2, 2, 1, 0]))
    null = pd.DataFrame(noise[10:] + np.array([1, 2, 1, 3]))
    outcomes = interpretation.against_shuffled(real, null, 2)["Outcome"]
    assert outcomes.tolist() == ["survives", "leads when shuffled too", "undecided", "leads when shuffled too"]


@pytest.mark.slow
def test_the_report_sets_each_finding_beside_shuffled_labels(dataset, tmp_path, in_process):
    report = report_of("10_interpretation", dataset, tmp_path)
    assert report.frame("attention_regions")["Shuffled"].notna().all()
    same = (report.frame("edge_magnitude")["With shuffled labels too"] == "yes").sum()
    assert "no" in set(report.frame("edge_weight")["With shuffled labels too"])
    assert f"{same} of maLRR's top 10 connections lead with shuffled labels too" in report.answer
    assert ("So none survives" in report.answer) == (same == 10)
    assert "recur for Logistic regression" in report.answer
    table = report.frame("agreement")
    assert len(table) == 6
    assert table.query("Method == `Compared with` == 'Logistic regression'")["p"].item() < 0.05
