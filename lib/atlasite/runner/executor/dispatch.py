"""Which task goes to which worker and when, and what happens when a GPU fails or memory runs out.

Dask carries each task to the worker that is chosen here, and its result back. Left to choose, it would start tasks out
of order, and would know nothing of their memory or of failing GPUs.
"""

import math
import sys
from collections import deque
from collections.abc import Callable, Generator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, field
from time import sleep
from typing import Any

from atlasite.runner.executor.workers import Failure, TaskFunction, Worker, result_of
from atlasite.runner.progress import tell

POLL_SECONDS = 0.25  # between two looks for workers that have joined or died
# A task ran out of memory beside others, but not alone: tasks may then use this share of what they used together.
BACK_OFF = 0.75
MAX_LOST_WORKERS = 3  # a task fails after it has outlived this many, since it is probably what kills them


def _one_share(task: Any, device: str) -> dict[str, float]:
    """Count every task as one unit of each memory that it uses, for callers that have no estimate."""
    return {"cpu": 1, device: 1}


@dataclass(frozen=True)
class MemoryLimits:
    """How much memory tasks may use together. By default there is no limit.

    Attributes
    ----------
    capacity : mapping
        The bytes of each device: ``cpu`` for the machine, ``cuda:0`` for a GPU.
    need : callable
        ``need(task, device)`` gives the bytes of each device that the task takes when it runs on ``device``.
    """

    capacity: Mapping[str, float] = field(default_factory=dict)
    need: Callable[[Any, str], Mapping[str, float]] = _one_share


@dataclass(eq=False)
class _Batch:
    """Tasks that are to run in a row on one worker, and what has gone wrong so far with the first."""

    tasks: deque[Any]
    rank: int
    ran_out_of: str | None = None  # the memory that it exhausted; it now runs alone
    alone_on_gpu: bool = False  # whether that was a GPU's
    used_together: float = math.inf  # of that memory at the time, if others shared it
    gpu_failed: bool = False
    lost_workers: int = 0

    def without_retry_state(self) -> "_Batch":
        return _Batch(self.tasks, self.rank)


@dataclass(eq=False)
class _Running:
    """A batch whose first task is on a worker."""

    batch: _Batch
    device: str
    future: Future
    reserved: dict[str, float]  # bytes, by the name of the memory
    peak: dict[str, float]  # the most that all tasks have reserved of each since the batch began


class _Dispatcher:
    """Holds the queues of batches and the tasks that are running."""

    def __init__(self, function: TaskFunction, admit: Callable[[Any], bool], limits: MemoryLimits) -> None:
        self.function, self.admit, self.need, self.capacity = function, admit, limits.need, dict(limits.capacity)
        self.workers: Sequence[Worker] = ()
        self.running: dict[Worker, _Running] = {}
        self.proven: set[Worker] = set()  # those whose GPU has finished a task since it last failed
        self.for_cpu: deque[_Batch] = deque()
        self.for_gpu: deque[_Batch] = deque()

    # Starting tasks

    def start_batches(self) -> None:
        """Give each idle worker a batch, in order, for as long as there is memory."""
        idle = sorted((one for one in self.workers if one not in self.running), key=lambda one: not one.is_started)
        offers = [(worker, [self.for_gpu], worker.gpu) for worker in idle if worker.gpu]
        queues = [self.for_cpu] if any(worker.gpu for worker in self.workers) else [self.for_cpu, self.for_gpu]
        offers += [(worker, queues, "cpu") for worker in sorted(idle, key=lambda one: bool(one.gpu))]
        for worker, queues, device in offers:
            if self._offer(worker, queues, device) == [machine := worker.memory_of("cpu")]:
                self._stop_idle_workers(machine)
                return  # smaller tasks would otherwise overtake this one for ever

    def _offer(self, worker: Worker, queues: Sequence[deque[_Batch]], device: str) -> list[str]:
        """Start the queues' first batch on an idle worker, or return the names of the memories that are too full."""
        while any(queues) and worker not in self.running:
            queue = min(filter(None, queues), key=lambda one: one[0].rank)
            batch = queue[0]
            needs = {worker.memory_of(one): size for one, size in self.need(batch.tasks[0], device).items()}
            alone_in = worker.memory_of(device if batch.alone_on_gpu else "cpu") if batch.ran_out_of else None
            if alone_in:
                needs[alone_in] = math.inf
            if too_full := [memory for memory, size in needs.items() if not self._has_room(memory, size)]:
                return too_full
            if alone_in:
                self._stop_idle_workers(alone_in)
            self._start_next_task(worker, queue.popleft(), device, needs, {})
            for memory in needs:
                reserved = self._reserved(memory)
                for other in self.running.values():
                    if memory in other.reserved:
                        other.peak[memory] = max(other.peak.get(memory, 0), reserved)
        return []

    def _start_next_task(
        self, worker: Worker, batch: _Batch, device: str, reserved: dict[str, float], peak: dict[str, float]
    ) -> None:
        """Submit the batch's next task that is admitted, if there is one, and drop those before it."""
        while batch.tasks and not self.admit(batch.tasks[0]):
            batch.tasks.popleft()
        if batch.tasks:
            future = worker.submit(self.function, batch.tasks[0], device)
            self.running[worker] = _Running(batch, device, future, reserved, peak)

    def _reserved(self, memory: str) -> float:
        return sum(one.reserved.get(memory, 0) for one in self.running.values())

    def _has_room(self, memory: str, size: float) -> bool:
        """Return whether a task fits. Memory that no task uses has room for any, since sizes are only estimates."""
        reserved = self._reserved(memory)
        return reserved == 0 or reserved + size <= self.capacity.get(memory, sys.float_info.max)

    def _stop_idle_workers(self, memory: str) -> None:
        """Stop the idle workers that use this memory, since an idle process still holds some of it."""
        for worker in self.workers:
            if worker not in self.running and memory in map(worker.memory_of, ("cpu", worker.gpu or "cpu")):
                worker.stop()

    # Finishing tasks

    def collect(self) -> list[tuple[Any, Any]]:
        """Wait a moment for tasks to end. Return each with its result, unless it is to be tried again."""
        if self.running:
            wait([one.future for one in self.running.values()], POLL_SECONDS, FIRST_COMPLETED)
        else:
            sleep(POLL_SECONDS)
        ended = []
        for worker, running in list(self.running.items()):
            if running.future.done():
                ended += self._finish(worker, result_of(running.future))
            elif death := worker.death():
                running.future.cancel()
                ended += self._finish(worker, death)
        return ended

    def _finish(self, worker: Worker, result: Any) -> list[tuple[Any, Any]]:
        """Handle a task's end, and go on with its batch. Return it with its result, unless it is queued again."""
        running = self.running.pop(worker)
        batch = running.batch
        if isinstance(result, Failure):
            if result.cause != "task":
                worker.stop()
            if self._retry(worker, running, result):
                return []
        else:
            if running.device != "cpu":
                self.proven.add(worker)
            if memory := batch.ran_out_of:
                limit = self.capacity.get(memory, sys.float_info.max)
                self.capacity[memory] = min(limit, BACK_OFF * batch.used_together)
        task, rest = batch.tasks.popleft(), batch.without_retry_state()
        if worker in self.workers:
            self._start_next_task(worker, rest, running.device, running.reserved, running.peak)
        elif rest.tasks:
            self._queue_of(running).appendleft(rest)
        return [(task, result)]

    # Recovering from failures

    def _queue_of(self, running: _Running) -> deque[_Batch]:
        return self.for_cpu if running.device == "cpu" else self.for_gpu

    def _retry(self, worker: Worker, running: _Running, failure: Failure) -> bool:
        """Queue the batch again if its failed task might succeed elsewhere or alone, and return whether it was."""
        on_gpu = running.device != "cpu"
        if failure.cause == "paused worker":  # the task never started
            self._queue_of(running).appendleft(running.batch)
            return True
        if failure.cause == "lost worker" and running.batch.lost_workers < MAX_LOST_WORKERS:
            running.batch.lost_workers += 1
            self._queue_of(running).appendleft(running.batch)
            return True
        if failure.cause == "gpu" and on_gpu:
            self._retry_after_gpu_error(worker, running.batch, failure.summary.splitlines()[0])
            return True
        if failure.cause == "memory" or (failure.cause == "gpu memory" and on_gpu):
            return self._retry_with_more_memory(worker, running, "cpu" if failure.cause == "memory" else running.device)
        return False

    def _retry_after_gpu_error(self, worker: Worker, batch: _Batch, error: str) -> None:
        """Queue a batch again after a GPU error.

        If the worker's GPU has not finished a task since it last failed, or ever, the worker moves to the CPU.
        Otherwise the task gets one more try on a GPU, and then moves to the CPU itself.
        """
        if worker not in self.proven:
            failed, worker.gpu = worker.gpu, None
            left = sum(bool(one.gpu) for one in self.workers)
            others = f"GPU workers left: {left}" if left else "None is left on a GPU, so the CPU takes every fit"
            tell(f"A worker leaves {failed}. {others}. {error}")
            self.for_gpu.appendleft(batch)
        elif batch.gpu_failed:
            tell(f"A fit moves to the CPU, having failed twice on a GPU. {error}")
            self.for_cpu.appendleft(batch.without_retry_state())
        else:
            batch.gpu_failed = True
            self.for_gpu.appendleft(batch)
        self.proven.discard(worker)

    def _retry_with_more_memory(self, worker: Worker, running: _Running, device: str) -> bool:
        """Queue a task that ran out of memory to run alone or, if it did so on a GPU already, on the CPU.

        Return False if it ran out of the machine's memory even alone.
        """
        batch, memory = running.batch, worker.memory_of(device)
        if running.reserved[memory] < math.inf:
            shared = running.peak[memory] > running.reserved[memory]
            batch.ran_out_of, batch.alone_on_gpu = memory, device != "cpu"
            batch.used_together = running.peak[memory] if shared else math.inf
            tell(f"A fit ran out of memory on {device}, and will be tried alone.")
            self._queue_of(running).appendleft(batch)
        elif device != "cpu":
            tell(f"A fit moves to the CPU, since it is too large for {device} even alone.")
            self.for_cpu.appendleft(batch.without_retry_state())
        else:
            return False
        return True


def dispatch(
    function: TaskFunction,
    batches: Sequence[Sequence[Any]],
    workers: Callable[[], Sequence[Worker]],
    *,
    wants_gpu: Callable[[Any], bool] = lambda task: False,
    admit: Callable[[Any], bool] = lambda task: True,
    limits: MemoryLimits | None = None,
) -> Generator[tuple[Any, Any], None, None]:
    """Run ``function(task, device)`` for every task, and yield each as soon as it ends.

    Parameters
    ----------
    function : callable
        Must be importable on the workers.
    batches : sequence of sequences
        The tasks. Batches start in order, and the tasks of one run in a row on one worker.
    workers : callable
        Returns the workers that there are now.
    wants_gpu : callable, optional
        Whether a task's batch should go to a worker with a GPU, while there is any. Those help with the others last.
    admit : callable, optional
        Asked just before a task would start. A task that it refuses is dropped.
    limits : MemoryLimits, optional
        A batch waits until there is room for its first task.

    Yields
    ------
    task
        As it was given.
    result
        What the function returned, or a ``Failure``.
    """
    dispatcher = _Dispatcher(function, admit, limits or MemoryLimits())
    for rank, tasks in enumerate(filter(None, batches)):
        (dispatcher.for_gpu if wants_gpu(tasks[0]) else dispatcher.for_cpu).append(_Batch(deque(tasks), rank))
    try:
        while dispatcher.running or dispatcher.for_cpu or dispatcher.for_gpu:
            dispatcher.workers = workers()
            dispatcher.start_batches()
            ended = dispatcher.collect()
            dispatcher.start_batches()  # so that no worker waits while the caller stores a result
            yield from ended
    finally:
        for running in dispatcher.running.values():
            running.future.cancel()
