import time
from dataclasses import replace

import pytest

from atlasite.runner.ledger import FitRecord, Ledger
from atlasite.runner.schedule import Hardware, compute, make_schedule, wanted_jobs
from atlasite.studies.experiments import read_study
from atlasite.studies.rows import kfold
from runs import open_dataset


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    return open_dataset(tmp_path_factory.mktemp("smoke"))


def jobs_of(dataset, *methods):
    return wanted_jobs(dataset, [fit for method in methods for fit in kfold(dataset, method, dataset.atlases).fits])


def test_a_fit_that_two_notebooks_need_is_computed_once(tmp_path, dataset):
    ledger = Ledger(tmp_path)
    first, second = (
        wanted_jobs(dataset, read_study(name, dataset).fits) for name in ("02_main_results", "08_convergence")
    )
    pending = make_schedule([(ledger, first), (ledger, second)]).pending
    assert len(pending) == len({job.key for job in first + second}) < len(first + second)


def test_finished_fits_calibrate_the_estimate(tmp_path, dataset):
    ledger, (first, second) = Ledger(tmp_path), jobs_of(dataset, "svm")
    ledger.write(first.key, FitRecord({}, 120.0, [], {}), {})
    assert make_schedule([(ledger, [first, replace(second, work=first.work / 2)])]).seconds(4) == pytest.approx(60)
    ledger.write(first.key, FitRecord({}, 120.0, [], {"gpu": "any"}), {})
    assert make_schedule([(ledger, [first, second])]).seconds(4) == pytest.approx(second.work, abs=1)


def test_a_variants_time_is_estimated_from_its_own_fits_and_not_another_variants(tmp_path, dataset):
    rows = {"default": {}, "paper": {"variant": "paper"}, "ablated": {"message_passing": False}}
    default, paper, ablated = (
        wanted_jobs(dataset, kfold(dataset, "aidfusion", dataset.atlases, name, **settings).fits)[0]
        for name, settings in rows.items()
    )
    ledger = Ledger(tmp_path)
    ledger.write(default.key, FitRecord({}, 10.0, [], {}), {})
    ledger.write(paper.key, FitRecord({}, 5000.0, [], {}), {})
    assert make_schedule([(ledger, [default, paper, ablated])]).seconds(1) == pytest.approx(10)


def test_a_time_limit_admits_whole_rows_and_the_quickest_first(tmp_path, dataset):
    ledger, jobs = Ledger(tmp_path), jobs_of(dataset, "svm", "logistic", "mgt")
    for job, seconds in zip(jobs[::2], (50.0, 20.0, 1000.0), strict=True):
        ledger.write(job.key, FitRecord({}, seconds, [], {}), {})
    lacking = make_schedule([(ledger, jobs)], fresh=True)
    admitted = [{job.method.name for job in lacking.within(seconds, 2).pending} for seconds in (10, 60, 80)]
    assert admitted == [set(), {"logistic"}, {"logistic", "svm"}]
    assert len(lacking.within(80, 2).pending) == 4


def test_begun_rows_come_first_then_whole_rows_by_importance(tmp_path, dataset):
    ledger, important, lesser = (
        Ledger(tmp_path),
        jobs_of(dataset, "svm", "logistic"),
        jobs_of(dataset, "majority", "mgt"),
    )
    ledger.write(lesser[2].key, FitRecord({}, 99.0, [], {}), {})
    groups = [(ledger, important), (ledger, lesser)]
    order = " ".join(job.method.name for job in make_schedule(groups).pending)
    assert order == "mgt logistic logistic svm svm majority majority"
    assert len(make_schedule(groups, fresh=True).pending) == 8


@pytest.mark.slow
def test_a_budget_starts_no_fit_that_would_end_after_it(tmp_path, dataset):
    ledger, jobs = Ledger(tmp_path), jobs_of(dataset, "svm", "majority")
    ledger.write(jobs[0].key, FitRecord({}, 5000.0, [], {}), {})
    ran = compute(make_schedule([(ledger, jobs)]), Hardware(1, "cpu"), deadline=time.monotonic() + 3600)
    assert ran == dict.fromkeys(jobs[2:])
    assert ledger.read(jobs[1].key) is None
    assert ledger.read(jobs[2].key).machine.keys() >= {"commit", "device", "numpy"}
