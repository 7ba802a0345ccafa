"""A scheduler and a worker in this process, where the mocks are. tests/test_pipeline.py has real worker processes."""

from dataclasses import dataclass

import pytest

from atlasite import InputError
from pretend_cards import pretend_gpus

distributed = pytest.importorskip("distributed")
from atlasite.runner import cluster  # noqa: E402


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


@pytest.fixture
def local(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "run_job", run_job)
    monkeypatch.setattr(cluster, "POLL_SECONDS", 0.02)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(tmp_path)}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, processes=False, protocol="tcp", **options) as one:
        yield one


def test_a_worker_claims_a_card_and_leaves_it_only_when_it_fails(local, monkeypatch, capsys):
    pretend_gpus(monkeypatch, 2, failing=[0])
    batch = [Job("linear", False), Job("first"), Job("large"), Job("small"), Job("fault"), Job("last")]
    found = [device for _, device in cluster.run_on_cluster(local.scheduler_address, [batch], "auto")]
    assert found == ["cpu", "cuda:1", "cpu", "cuda:1", "cpu", "cpu"]
    told = capsys.readouterr().err
    assert all(words in told for words in ("networks on cuda:1", "moves large to", "moves its fits to"))


@pytest.mark.parametrize("cards", [0, 1])
def test_a_run_that_asks_for_a_card_stops_if_none_works(local, monkeypatch, cards):
    pretend_gpus(monkeypatch, cards, failing=[0])
    with pytest.raises(InputError, match="--device is cuda, but on worker"):
        next(cluster.run_on_cluster(local.scheduler_address, [[Job("first")]], "cuda"))


def test_a_run_gives_up_when_the_workers_have_gone(local):
    batches = [[Job(title)] for title in ("first", "refused", "second")]
    run = cluster.run_on_cluster(local.scheduler_address, batches, "cpu", lambda job: job.title != "refused", wait=0.2)
    assert next(run)[0].title == "first"
    local.scale(0)
    local.sync(local._correct_state)
    with pytest.raises(InputError, match=r"no worker for .* Finished fits are kept"):
        next(run)


def test_a_run_ends_when_the_scheduler_does(local, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 2)
    run = cluster.run_on_cluster(local.scheduler_address, [[Job("first")], [Job("second")]], "cpu", lambda job: True)
    next(run)
    local.close()
    with pytest.raises(InputError, match="Lost the scheduler"):
        next(run)


def test_a_scheduler_without_atlasite_is_named(local, monkeypatch):
    def lacking(*_):
        raise ModuleNotFoundError("No module named 'atlasite'")

    monkeypatch.setattr(distributed.Client, "run_on_scheduler", lacking)
    with pytest.raises(InputError, match=r"scheduler at .* lacks atlasite"):
        next(cluster.run_on_cluster(local.scheduler_address, [[Job("a")]], "cpu"))
