"""The rules for order, memory and failing GPUs, on mock workers. They hold on this machine and on a cluster alike."""

import math
from collections import deque
from concurrent.futures import Future

import pytest

from atlasite.runner.executor.dispatch import MAX_LOST_WORKERS, MemoryLimits, dispatch
from atlasite.runner.executor.workers import Failure, Worker, attempt


class MockWorker(Worker):
    def __init__(self, machine, device):
        self.machine, self.gpu, self.stops, self.died = machine, None if device == "cpu" else device, 0, None

    def submit(self, function, task, device):
        beside = [entry for entry in self.machine.running if entry[2] == device]
        sharing = {task, *(entry[1] for entry in beside)}
        for entry in beside:  # each keeps the largest group that it has been in
            if len(sharing) > len(entry[3]):
                entry[3].clear()
                entry[3].update(sharing)
        self.machine.started.append(task)
        self.machine.running.append((self, task, device, sharing, future := Future()))
        return future

    def death(self):
        return self.died

    def stop(self):
        self.stops += 1


class Machine:
    """Ends the oldest running task whenever it is asked for its workers. A task is (name, size).

    A result is the device, the names of the tasks that shared it, and the worker.
    """

    def __init__(self, devices, room=math.inf, broken=(), exclusive=False):
        self.workers = [MockWorker(self, device) for device in devices]
        self.room, self.broken, self.exclusive = room, broken, exclusive
        self.running, self.started, self.overflowed = deque(), [], []

    def __call__(self):
        if self.running:
            worker, task, device, sharing, future = self.running.popleft()
            if task[0] == "fatal" or (task[0] == "unlucky" and self.started.count(task) == 1):
                worker.died = Failure("It left.", cause="lost worker")
                self.workers.remove(worker)
            else:
                future.set_result(attempt(self.perform, worker, task[0], device, sharing))
        return self.workers

    def perform(self, worker, name, device, sharing):
        if device != "cpu":
            if device in self.broken or (self.exclusive and worker is not self.workers[0]):
                raise RuntimeError("CUDA error: CUDA-capable device(s) is/are busy or unavailable\nmore advice")
            if name == "poison":
                raise RuntimeError("CUDA error: device-side assert triggered")
            if sum(size for _, size in sharing) > self.room:
                self.overflowed.append(name)
                raise RuntimeError("CUDA out of memory. Tried to allocate 2.00 GiB")
        return device, {name for name, _ in sharing}, worker

    def run(self, batches, wants_gpu=lambda task: True, **options):
        ended = [(name, result) for (name, _), result in dispatch(None, batches, self, wants_gpu=wants_gpu, **options)]
        assert len(dict(ended)) == len(ended)
        return dict(ended)


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr("atlasite.runner.executor.dispatch.POLL_SECONDS", 0)


def fits(*sizes):
    return [[(f"fit{number}", size)] for number, size in enumerate(sizes)]


def named(*batches):
    return [[(name, 1) for name in batch.split()] for batch in batches]


def devices(results):
    return {name: device for name, (device, *_) in results.items()}


def test_a_batch_stays_on_one_worker_and_gpus_take_the_tasks_that_want_them():
    results = Machine(["cuda:0", "cpu"]).run(named("a b c", "x", "y"), lambda task: task[0] in "xy")
    assert devices(results) == dict.fromkeys("abc", "cpu") | dict.fromkeys("xy", "cuda:0")
    assert results["a"][2] is results["b"][2] is results["c"][2]


def test_a_refused_task_is_dropped_and_the_order_is_kept_without_gpus():
    batches = named("a no b", "no", "x", "c", "no")
    assert "".join(Machine(["cpu"]).run(batches, lambda task: task[0] == "x", admit=lambda t: t[0] != "no")) == "abxc"


@pytest.mark.parametrize(
    ("fault", "given", "used", "left"),
    [
        ({"exclusive": True}, ["cuda:0"] * 3, "cuda:0", 2),
        ({"broken": ("cuda:0",)}, ["cuda:0", "cuda:1"], "cuda:1", 1),
        ({"broken": ("cuda:0",)}, ["cuda:0", "cuda:0"], "cpu", 2),
    ],
)
def test_a_worker_whose_gpu_fails_leaves_it_and_no_fit_is_lost(capsys, fault, given, used, left):
    machine = Machine(given, **fault)
    assert list(devices(machine.run(fits(*[1] * 12))).values()) == [used] * 12
    assert sum(worker.stops for worker in machine.workers) == left
    told = capsys.readouterr().err
    assert told.count("A worker leaves cuda:0") == left
    assert ("the CPU takes every fit" in told) == (used == "cpu")


def test_a_fit_that_breaks_every_gpu_moves_to_the_cpu_alone():
    results = Machine(["cuda:0"] * 3).run(fits(1, 1, 1, 1) + named("poison", *"abcdef"))
    assert [name for name, device in devices(results).items() if device == "cpu"] == ["poison"]


def test_fits_that_run_out_of_memory_are_retried_alone_and_then_fewer_share():
    machine = Machine(["cuda:0"] * 3, room=2)
    results = machine.run(fits(*[1] * 15))
    assert list(devices(results).values()) == ["cuda:0"] * 15
    assert 1 <= len(machine.overflowed) <= 5
    assert all(results[name][1] == {name} for name in machine.overflowed)
    assert len(results["fit14"][1]) == 2


def test_a_fit_too_large_for_the_gpu_moves_to_the_cpu():
    assert devices(Machine(["cuda:0"], room=2).run(fits(3, 1))) == {"fit0": "cpu", "fit1": "cuda:0"}


@pytest.mark.parametrize("device", ["cpu", "cuda:0"])
def test_fits_start_in_order_as_their_estimated_memory_allows(device):
    batches, machine = fits(4, 5, 6, 12, 1), Machine([device] * 3)
    results = machine.run(batches, limits=MemoryLimits({device: 10}, lambda task, on: {"cpu": task[1], on: task[1]}))
    assert [[task] for task in machine.started] == batches
    assert [results[f"fit{number}"][1] for number in range(4)] == [*[{"fit0", "fit1"}] * 2, {"fit2"}, {"fit3"}]


def test_a_lost_workers_fit_runs_on_another_unless_it_kills_them_all():
    machine = Machine(["cpu"] * 6)
    results = machine.run(named("unlucky a", "fatal b"))
    assert [name for name, result in results.items() if isinstance(result, Failure)] == ["fatal"]
    assert len(results) == 4
    assert machine.started.count(("fatal", 1)) == MAX_LOST_WORKERS + 1
