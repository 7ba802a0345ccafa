"""The workers of a Dask scheduler that the user started. They need the same atlasite, but no shared file system."""

import getpass
import tempfile
import threading
import time
import uuid
from collections.abc import Generator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from distributed import Client, WorkerPlugin, get_worker
from filelock import FileLock, Timeout

from atlasite.errors import InputError
from atlasite.runner.executor.dispatch import dispatch
from atlasite.runner.executor.workers import Failure, TaskFunction, Worker, result_of, send
from atlasite.runner.fits import Job
from atlasite.runner.progress import duration, tell

CONNECT_SECONDS = 15
POLL_SECONDS = 1.0  # between two requests for the scheduler's list of workers
# A worker that Dask has paused, and that computes nothing, gets this long to resume before it loses its fit.
# Workers report what they compute up to five seconds late.
PAUSE_SECONDS = 10.0
# Seeds and thread limits belong to a process, so a worker that serves two runs still computes one fit at a time.
_ONE_AT_A_TIME = threading.Lock()


# On the workers


def claim_gpu() -> tuple[int | None, FileLock | None, list[str]]:
    """Take the working GPU that the fewest other workers of this machine have taken.

    Returns
    -------
    index : int or None
        Among the GPUs that this process sees. None if none works.
    lock : FileLock or None
        Keeps the claim until it is released.
    reasons : list of str
        Why GPUs were passed over, or why there is none.
    """
    import torch

    from atlasite.methods.common.training.devices import gpu_error, why_no_gpu

    if not torch.cuda.is_available():
        return None, None, [why_no_gpu()]
    candidates = list(range(torch.cuda.device_count()))
    errors: list[str] = []
    for turn in count():
        if not candidates:
            break
        for index in list(candidates):
            name = f"atlasite-{getpass.getuser()}-{torch.cuda.get_device_properties(index).uuid}-{turn}.lock"
            lock = FileLock(Path(tempfile.gettempdir(), name), thread_local=False)
            try:
                lock.acquire(blocking=False)
            except Timeout:
                continue
            if not (error := gpu_error(index)):
                return index, lock, errors
            lock.release()
            candidates.remove(index)
            errors.append(error)
    return None, None, errors


class _RunPlugin(WorkerPlugin):
    """What a run keeps on every worker, also on those that join later: the prepared cohorts, and its claim on a GPU."""

    def __init__(self, files: set[Path]) -> None:
        self.name = f"atlasite-{uuid.uuid4().hex}"
        self.contents = {file.name: file.read_bytes() for file in files}
        self.lock: FileLock | None = None

    def setup(self, worker: Any) -> None:
        self.folder = Path(worker.local_directory) / self.name
        self.folder.mkdir(exist_ok=True)
        while self.contents:
            name, content = self.contents.popitem()
            (self.folder / name).write_bytes(content)

    def teardown(self, worker: Any) -> None:
        if self.lock:
            self.lock.release()
        for file in self.folder.iterdir():
            file.unlink()


def _choose_gpu(plugin: str) -> tuple[str | None, str, list[str]]:
    """Return the claimed GPU's device and unique id, and why others were passed over."""
    import torch

    run: Any = get_worker().plugins[plugin]
    index, run.lock, reasons = claim_gpu()
    if index is None:
        return None, "", reasons
    return f"cuda:{index}", str(torch.cuda.get_device_properties(index).uuid), reasons


def _run_on_own_copy(plugin: str, function: TaskFunction, job: Job, device: str) -> Any:
    """Run a job on this worker's copy of the prepared cohort."""
    run: Any = get_worker().plugins[plugin]
    if job.cohort_file:
        job = replace(job, cohort_file=run.folder / job.cohort_file.name)
    with _ONE_AT_A_TIME:
        return function(job, device)


# In the run's own process


class _ClusterWorker(Worker):
    """One worker of the cluster. Its first task is to choose a GPU, unless the run uses none."""

    def __init__(self, client: Client, address: str, plugin: str, device: str) -> None:
        self.client, self.address, self.plugin, self.asked = client, address, plugin, device
        self.choosing = None if device == "cpu" else send(client, _choose_gpu, plugin, workers=[address])
        self.gpu_id = ""
        self.has_left = False
        self.idly_paused_since: float | None = None
        self.is_stalled = False  # whether it has been paused, with nothing to finish, for PAUSE_SECONDS

    def update(self, report: Mapping[str, Any]) -> None:
        """Take note of the scheduler's report on it. Dask lets a paused worker finish its task, but start no other."""
        if report["status"] == "running" or report["metrics"].get("task_counts", {}).get("executing"):
            self.idly_paused_since, self.is_stalled = None, False
        elif self.idly_paused_since is None:
            self.idly_paused_since = time.monotonic()
        elif not self.is_stalled and time.monotonic() - self.idly_paused_since >= PAUSE_SECONDS:
            self.is_stalled = True
            tell(f"Dask has paused worker {self.address}, as it does when memory is short. It gets no fit for now.")

    def is_ready(self) -> bool:
        """Return whether it has chosen its device. Raises ``InputError`` if the run asked for a GPU and it has none."""
        if self.choosing and self.choosing.done():
            choice, self.choosing = result_of(self.choosing), None
            self.gpu, self.gpu_id, reasons = (None, "", [choice.summary]) if isinstance(choice, Failure) else choice
            if self.asked == "cuda" and not self.gpu:
                raise InputError(f"--device is cuda, but on worker {self.address}: {' '.join(reasons)}")
            tell(" ".join([f"Worker {self.address} uses {self.gpu or 'the CPU'}.", *reasons]))
        return self.choosing is None

    def submit(self, function: TaskFunction, task: Any, device: str) -> Future:
        return send(self.client, _run_on_own_copy, self.plugin, function, task, device, workers=[self.address])

    def death(self) -> Failure | None:
        if self.has_left:
            return Failure(f"Each worker that ran it left the cluster, last {self.address}.", cause="lost worker")
        return Failure(f"Dask has paused worker {self.address}.", cause="paused worker") if self.is_stalled else None

    def stop(self) -> None:
        """Do nothing, since only the cluster can restart it. After a lasting CUDA error it moves to the CPU instead."""

    def memory_of(self, device: str) -> str:
        return self.address if device == "cpu" else self.gpu_id


class _Cluster:
    """Follows the scheduler's list of workers."""

    def __init__(self, client: Client, plugin: str, device: str, wait: float) -> None:
        self.client, self.plugin, self.device, self.wait = client, plugin, device, wait
        self.known: dict[str, _ClusterWorker] = {}
        self.next_poll = 0.0
        self.empty_since: float | None = None

    def workers(self) -> list[_ClusterWorker]:
        """Return the workers that can take a fit. Raises ``InputError`` if there has been none for too long."""
        if self.client.status != "running":
            raise ConnectionError("the connection has closed")
        if time.monotonic() >= self.next_poll:
            self._poll()
            self.next_poll = time.monotonic() + POLL_SECONDS
        return [worker for worker in self.known.values() if not worker.is_stalled and worker.is_ready()]

    def _poll(self) -> None:
        """Ask the scheduler which workers it has and which are paused, and give up if none has worked for too long."""
        reports = self.client.sync(self.client.scheduler.identity)["workers"]
        addresses = reports.keys()
        for address in self.known.keys() - addresses:
            self.known.pop(address).has_left = True
        for address in addresses - self.known.keys():
            self.known[address] = _ClusterWorker(self.client, address, self.plugin, self.device)
        for address, worker in self.known.items():
            worker.update(reports[address])
        lacking = "no worker that is not paused" if addresses else "no worker"
        if not all(worker.is_stalled for worker in self.known.values()):
            self.empty_since = None
        elif self.empty_since is None:
            self.empty_since = time.monotonic()
            tell(f"The cluster has {lacking}. Waiting up to {duration(self.wait)} for one.")
        elif time.monotonic() - self.empty_since > self.wait:
            advice = (
                "Dask pauses a worker at 80% of its memory limit. Restart the workers with more memory"
                if addresses
                else "Its jobs may have expired, or still be queued. Start workers"
            )
            raise InputError(
                f"The cluster has had {lacking} for {duration(self.wait)}. {advice} and run again, or raise --wait. "
                "Finished fits are kept."
            )


def _connect(address: str) -> Client:
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address} ({error}). Check the address.") from None
    try:
        client.run_on_scheduler(resolve_name, "atlasite:__version__")
    except ImportError:
        client.close()
        raise InputError(f"The scheduler at {address} lacks atlasite. Start it in the workers' environment.") from None
    return client


def run_on_cluster(
    function: TaskFunction, batches: Sequence[Sequence[Job]], address: str, device: str, wait: float, **options: Any
) -> Generator[tuple[Job, Any], None, None]:
    """Run jobs on the workers of a Dask cluster, each of which is sent the prepared cohorts.

    Parameters
    ----------
    function : callable
        Is called as ``function(job, device)``.
    batches : sequence of sequences of Job
        Those of one batch run in a row on one worker.
    address : str
        The scheduler's.
    device : {"auto", "cpu", "cuda"}
        Whether each worker may, must not or must use a GPU.
    wait : float
        For how many seconds the cluster may have no worker, or only paused ones.
    **options
        For ``dispatch``.

    Yields
    ------
    job : Job
        In the order in which they end.
    result
        What the function returned, or a ``Failure``.
    """
    plugin = _RunPlugin({job.cohort_file for batch in batches for job in batch if job.cohort_file})
    with _connect(address) as client:
        try:
            client.register_plugin(plugin)
            yield from dispatch(function, batches, _Cluster(client, plugin.name, device, wait).workers, **options)
        except OSError as error:
            raise InputError(f"Lost the scheduler at {address} ({error}). Finished fits are kept: run again.") from None
        finally:
            if client.status == "running":
                with suppress(OSError):
                    client.unregister_worker_plugin(plugin.name)
