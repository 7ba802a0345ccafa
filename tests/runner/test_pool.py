import pytest
import torch

from atlasite import InputError
from atlasite.runner.machine import visible_gpus
from atlasite.runner.pool import Failure, run_locally
from atlasite.runner.schedule import assign_devices
from pool_tasks import perform


def test_a_failed_or_crashed_task_costs_only_itself():
    results = dict(run_locally(perform, [["a", "crash", "b"], ["raise"], ["c"]], ["cpu"]))
    assert {task for task, result in results.items() if isinstance(result, Failure)} == {"crash", "raise"}
    assert results["raise"].summary == "ZeroDivisionError: on purpose"
    assert results["a"][0] != results["b"][0] == results["c"][0]


def test_batches_stay_on_one_worker_of_one_thread_and_the_right_device(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "8")
    results = dict(run_locally(perform, [["a", "b", "c"]], ["cuda:0", "cpu"], [["x"], ["y"]]))
    assert results["a"] == results["b"] == results["c"]
    assert [results[task][1:] for task in "axy"] == [("cpu", "1"), ("cuda:0", "1"), ("cuda:0", "1")]


def test_every_gpu_gets_several_workers_within_the_budget():
    gpus = ["cuda:0", "cuda:1"]
    assert assign_devices(3, gpus) == ["cuda:0", "cuda:1", "cuda:0"]
    assert assign_devices(10, gpus) == [*gpus * 4, "cpu", "cpu"]
    assert assign_devices(2, []) == ["cpu", "cpu"]


def test_asking_for_an_absent_gpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    assert visible_gpus("auto") == []
    with pytest.raises(InputError, match="cuda"):
        visible_gpus("cuda")
