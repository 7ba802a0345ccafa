"""A scheduler and a worker in this process, where the mocks are. tests/test_pipeline.py has real worker processes."""

import time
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
    if job.title == "pauses":
        worker = distributed.get_worker()
        distributed.utils.sync(worker.loop, worker.heartbeat)  # tells the scheduler that it is computing
        worker.memory_manager.memory_pause_fraction = 1e-9
        time.sleep(1)
        return device if worker.status.name == "paused" else "not paused"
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


def set_paused(local, worker, paused):
    """Make the worker's memory monitor find it above or below its threshold."""
    worker.memory_manager.memory_pause_fraction = 1e-9 if paused else 1e9
    local.sync(worker.memory_manager.memory_monitor, worker)


@pytest.fixture
def short_pauses(monkeypatch):
    monkeypatch.setattr(cluster, "PAUSE_SECONDS", 0.05)


def test_a_paused_workers_fit_moves_to_another(local, short_pauses, capsys):
    local.scale(2)
    local.sync(local._correct_state)
    set_paused(local, paused := local.workers[0], True)
    assert [result for _, result in run(local, [[Job("a"), Job("b")]] * 2, "cpu")] == ["cpu"] * 4
    assert paused.state.executed_count == 0
    assert capsys.readouterr().err.count(f"Dask has paused worker {paused.address}") == 1


def test_a_run_gives_up_when_every_worker_stays_paused_and_goes_on_if_one_resumes(local, short_pauses, monkeypatch):
    set_paused(local, local.workers[0], True)
    with pytest.raises(InputError, match=r"no worker that is not paused .* more memory"):
        list(run(local, [[Job("fit")]], "cpu", wait=0.2))
    monkeypatch.setattr(cluster, "tell", lambda message: set_paused(local, local.workers[0], False))
    assert [result for _, result in run(local, [[Job("fit")]], "cpu")] == ["cpu"]


def test_a_fit_during_which_its_worker_pauses_is_left_to_finish(local, monkeypatch):
    monkeypatch.setattr(cluster, "PAUSE_SECONDS", 0.2)
    assert [result for _, result in run(local, [[Job("pauses")]], "cpu", wait=0)] == ["cpu"]
