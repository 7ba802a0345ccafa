"""A scheduler and a worker in this process, where the mocks are. tests/test_pipeline.py has real worker processes."""

from dataclasses import dataclass

import distributed
import pytest

from atlasite import InputError
from atlasite.runner.executor import cluster, dispatch
from pretend_gpus import pretend_gpus


@dataclass(frozen=True)
class Job:
    title: str
    uses_device: bool = True
    cohort_file = None


def run_job(job, device):
    errors = {"large": "CUDA out of memory.", "fault": "CUDA error: unspecified launch failure"}
    if device != "cpu" and job.title in errors:
        raise RuntimeError(errors[job.title])
    return device


def run(local, batches, device, wait=300, **options):
    options["wants_gpu"] = lambda job: job.uses_device
    return cluster.run_on_cluster(run_job, batches, local.scheduler_address, device, wait, **options)


@pytest.fixture
def local(tmp_path, monkeypatch):
    monkeypatch.setattr(dispatch, "POLL_SECONDS", 0.02)
    monkeypatch.setattr(cluster, "POLL_SECONDS", 0.02)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(tmp_path)}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, processes=False, protocol="tcp", **options) as one:
        yield one


def test_a_worker_claims_a_gpu_and_leaves_it_only_when_it_fails(local, monkeypatch, capsys):
    pretend_gpus(monkeypatch, 2, failing=[0])
    batches = [[Job(title)] for title in ("first", "large", "small", "fault", "last")]
    found = {job.title: device for job, device in run(local, batches, "auto")}
    assert found == {"first": "cuda:1", "large": "cpu", "small": "cuda:1", "fault": "cpu", "last": "cpu"}
    told = capsys.readouterr().err
    assert all(words in told for words in ("uses cuda:1", "too large for cuda:1", "A worker leaves cuda:1"))


@pytest.mark.parametrize("gpus", [0, 1])
def test_a_run_that_asks_for_a_gpu_stops_if_none_works(local, monkeypatch, gpus):
    pretend_gpus(monkeypatch, gpus, failing=[0])
    with pytest.raises(InputError, match="--device is cuda, but on worker"):
        next(run(local, [[Job("first")]], "cuda"))


def test_a_run_gives_up_when_the_workers_have_gone(local):
    ended = run(local, [[Job("fit")]] * 99, "cpu", wait=0.2)
    next(ended)
    local.scale(0)
    local.sync(local._correct_state)
    with pytest.raises(InputError, match=r"no worker for .* Finished fits are kept"):
        list(ended)


def test_a_run_ends_when_the_scheduler_does_and_no_fit_is_blamed(local, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 2)
    ended = run(local, [[Job("fit")]] * 99, "cpu")
    next(ended)
    local.close()
    with pytest.raises(InputError, match="Lost the scheduler"):
        for _, result in ended:
            assert result == "cpu"


def test_a_scheduler_without_atlasite_is_named(local, monkeypatch):
    def lacking(*_):
        raise ModuleNotFoundError("No module named 'atlasite'")

    monkeypatch.setattr(distributed.Client, "run_on_scheduler", lacking)
    with pytest.raises(InputError, match=r"scheduler at .* lacks atlasite"):
        next(run(local, [[Job("a")]], "cpu"))
