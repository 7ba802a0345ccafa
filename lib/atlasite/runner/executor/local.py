"""Dask workers on this machine, each in a process that never outlives this one.

The processes are started here and not by Dask's nannies, since recovery needs their exit codes, and a worker that is
stopped must take its children, such as a notebook's kernel, with it.
"""

from __future__ import annotations

import asyncio
import logging
import multiprocessing
import os
import signal
import tempfile
import threading
import uuid
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

import psutil
from tqdm import tqdm

from atlasite.runner.executor.dispatch import dispatch
from atlasite.runner.executor.workers import Failure, TaskFunction, Worker, send

if TYPE_CHECKING:
    from distributed import Client

WORKER_ENVIRONMENT = {
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"),
    # glibc would hand each step's large temporaries back to the system, and fault them in again at the next.
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**29),
    "MALLOC_ARENA_MAX": "1",  # so that the same holds in the thread that Dask runs tasks in
}
DASK_SETTINGS = {
    # No status pages, and none of the monitoring behind them, which would count towards each fit's processor time.
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "10s",
    "distributed.admin.system-monitor.interval": "1h",
    "distributed.client.scheduler-info-interval": "1h",
    # The dispatcher sees a worker's death for itself, and a busy worker may be silent for long.
    "distributed.scheduler.worker-ttl": None,
    # A user's own settings for these are meant for clusters.
    "distributed.comm.require-encryption": False,
    "distributed.scheduler.idle-timeout": None,
    "distributed.worker.lifetime.duration": None,
}
_KILLED = -9  # the exit code of a process that the system ended for lack of memory


def _kill_tree(pid: int) -> None:
    """Kill a process and all its descendants."""
    with suppress(psutil.NoSuchProcess):
        root = psutil.Process(pid)
        for process in (*root.children(recursive=True), root):
            with suppress(psutil.NoSuchProcess):
                process.kill()


def _die_with_parent() -> None:
    """Wait for the run's process to end, and then kill this worker and its children."""
    if parent := multiprocessing.parent_process():
        parent.join()
        _kill_tree(os.getpid())


def _serve(scheduler: str, name: str, settings: dict[str, Any]) -> None:
    """Run a Dask worker until it is closed. This is the main function of a worker's process."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C
    threading.Thread(target=_die_with_parent, daemon=True).start()
    tqdm.set_lock(threading.RLock())  # its default is a semaphore, which a killed process would leave behind
    import dask
    import distributed

    from atlasite.runner.executor.loopback import HOST

    async def work() -> None:
        worker = await distributed.Worker(
            scheduler,
            host=HOST,
            dashboard_address=f"{HOST}:0",
            nthreads=1,
            memory_limit=0,
            extensions={},
            resources={name: 1},  # a task can ask for a resource before the worker that has it has joined
            silence_logs=logging.CRITICAL,
        )
        await worker.finished()
        os._exit(1)  # without waiting for a task

    dask.config.set(settings)
    asyncio.run(work())


@contextmanager
def _worker_environment() -> Iterator[None]:
    """Set the environment variables that a new worker inherits, and restore them afterwards."""
    before = {name: os.environ[name] for name in WORKER_ENVIRONMENT.keys() & os.environ.keys()}
    os.environ.update(WORKER_ENVIRONMENT)
    try:
        yield
    finally:
        for name in WORKER_ENVIRONMENT:
            del os.environ[name]
        os.environ.update(before)


class _LocalWorker(Worker):
    """A worker of this machine. Its process starts with its first task, and again after it has ended."""

    def __init__(self, client: Client, settings: dict[str, Any], device: str) -> None:
        self.client, self.settings = client, settings
        self.gpu = None if device == "cpu" else device
        self.is_started = False

    def submit(self, function: TaskFunction, task: Any, device: str) -> Future:
        if not (self.is_started and self.process.is_alive()):
            self.name = uuid.uuid4().hex
            arguments = (self.client.scheduler.address, self.name, self.settings)
            self.process: Any = multiprocessing.get_context("spawn").Process(target=_serve, args=arguments)
            with _worker_environment():
                self.process.start()
            self.is_started = True
        self.on_gpu = device != "cpu"
        return send(self.client, function, task, device, resources={self.name: 1})

    def death(self) -> Failure | None:
        if (code := self.process.exitcode) is None:
            return None
        if code == _KILLED:
            return Failure("The worker process was killed, most likely for lack of memory.", cause="memory")
        return Failure(f"The worker process died, with exit code {code}.", cause="gpu" if self.on_gpu else "task")

    def stop(self) -> None:
        if self.is_started and self.process.is_alive():
            _kill_tree(self.process.pid)
            self.process.join()
        self.is_started = False


@contextmanager
def _local_workers(devices: Sequence[str]) -> Iterator[list[_LocalWorker]]:
    """Start a scheduler in this process, and end it and its workers afterwards."""
    import dask
    from distributed import Client, LocalCluster

    from atlasite.runner.executor.loopback import HOST, PROTOCOL

    with (
        tempfile.TemporaryDirectory(prefix="atlasite-") as scratch,
        dask.config.set(settings := DASK_SETTINGS | {"temporary-directory": scratch}),
        LocalCluster(
            n_workers=0,
            host=HOST,
            protocol=PROTOCOL,
            scheduler_kwargs={"dashboard": False, "dashboard_address": f"{HOST}:0", "extensions": {}},
            scheduler_sync_interval=3600,
            silence_logs=logging.CRITICAL,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        workers = [_LocalWorker(client, settings, device) for device in devices]
        try:
            yield workers
        finally:
            for worker in workers:
                worker.stop()


def run_locally(
    function: TaskFunction, batches: Sequence[Sequence[Any]], devices: Sequence[str], **options: Any
) -> Generator[tuple[Any, Any], None, None]:
    """Run tasks on workers of this machine, which have one thread each.

    Parameters
    ----------
    function : callable
        Is called as ``function(task, device)``.
    batches : sequence of sequences
        The tasks. Those of one batch run in a row on one worker.
    devices : sequence of str
        One for each worker: ``cpu``, or the GPU that it uses.
    **options
        For ``dispatch``.

    Yields
    ------
    task
        As it was given, in the order in which they end.
    result
        What the function returned, or a ``Failure``. A worker that dies costs at most the task that it was running.
    """
    if any(batches):
        with _local_workers(devices) as workers:
            yield from dispatch(function, batches, lambda: workers, **options)
