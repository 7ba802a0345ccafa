"""Running jobs on a Dask cluster. Its scheduler and workers need the same atlasite, but no shared file system."""

import queue
import threading
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from atlasite.errors import InputError
from atlasite.runner.fits import Job
from atlasite.runner.fitting import run_job
from atlasite.runner.gpus import claim_card
from atlasite.runner.processes import Failure, attempt
from atlasite.runner.progress import duration, tell

try:
    from distributed import Client, WorkerPlugin, get_worker
except ImportError:
    raise InputError('--scheduler needs Dask. Install it with: pip install "dask[distributed]"') from None

CONNECT_SECONDS = 15
POLL_SECONDS = 1.0
# Seeds and thread limits belong to a process, so a worker with several threads still runs one fit at a time.
_ONE_AT_A_TIME = threading.Lock()


class _Run(WorkerPlugin):
    """A run's part of every worker, including those that join later: the prepared cohorts, and a card."""

    def __init__(self, files: set[Path], device: str) -> None:
        self.name = f"atlasite-{uuid.uuid4().hex}"
        self.contents = {file.name: file.read_bytes() for file in files}
        self.asked = device
        self.device = "cpu" if device == "cpu" else None  # chosen at the first fit that could use a card
        self.claim: Any = None

    def setup(self, worker: Any) -> None:
        self.folder = Path(worker.local_directory) / self.name
        self.folder.mkdir(exist_ok=True)
        while self.contents:
            name, content = self.contents.popitem()
            (self.folder / name).write_bytes(content)

    def teardown(self, worker: Any) -> None:
        if self.claim:
            self.claim.release()
        for file in self.folder.iterdir():
            file.unlink()

    def choose_device(self, notes: list[str]) -> str:
        """Raises an ``InputError`` if the run asked for a card and none works."""
        import torch

        from atlasite.methods.common.training.devices import why_no_card

        device, self.claim, reasons = claim_card() if torch.cuda.is_available() else ("cpu", None, [why_no_card()])
        if device == "cpu" and self.asked == "cuda":
            raise InputError(f"--device is cuda, but on worker {get_worker().name}: {' '.join(reasons)}")
        notes.append(" ".join([f"trains networks on {device}.", *reasons]))
        return device

    def compute(self, job: Job, notes: list[str]) -> Any:
        """A fit that a card fails runs on the CPU, so that a faulty worker cannot race through the queue."""
        if job.cohort_file:
            job = replace(job, cohort_file=self.folder / job.cohort_file.name)
        if not job.uses_device:
            return run_job(job, "cpu")
        result = attempt(run_job, job, self.device)
        if self.device == "cpu" or not isinstance(result, Failure) or result.cause not in ("card", "card memory"):
            return result
        if result.cause == "card":
            self.device = "cpu"  # the error lasts as long as the process
        moved = "its fits" if result.cause == "card" else job.title
        notes.append(f"moves {moved} to the CPU. {result.summary.splitlines()[0]}")
        return run_job(job, "cpu")


def _run_batch(batch: Sequence[Job], plugin: str) -> tuple[list[Any], list[str]]:
    """The results, and what the user should hear of."""
    worker = get_worker()
    notes: list[str] = []
    run: Any = worker.plugins[plugin]
    with _ONE_AT_A_TIME:
        if run.device is None and any(job.uses_device for job in batch):
            run.device = run.choose_device(notes)
        results = [attempt(run.compute, job, notes) for job in batch]
    return results, [f"Worker {worker.name} {note}" for note in notes]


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


def _next_done(client: Client, done: queue.Queue, send: Callable[[int], None], wait: float) -> Any:
    """Keep the workers supplied until a batch ends, or there has been no worker for ``wait`` seconds."""
    last_seen, told = time.monotonic(), False
    while True:
        with suppress(queue.Empty):
            return done.get(timeout=POLL_SECONDS)
        if workers := len(client.nthreads()):
            last_seen, told = time.monotonic(), False
            send(workers)
        elif time.monotonic() - last_seen > wait:
            raise InputError(
                f"The cluster has had no worker for {duration(wait)}; its jobs may have expired, or still be queued. "
                "Finished fits are kept. Start workers and run again, or raise --wait."
            )
        elif not told:
            tell(f"The cluster has no worker. Waiting up to {duration(wait)} for one.")
            told = True


def run_on_cluster(
    address: str,
    batches: Sequence[Sequence[Job]],
    device: str,
    admit: Callable[[Job], bool] | None = None,
    wait: float = 3600,
) -> Iterator[tuple[Job, Any]]:
    """Like ``run_locally``. Dask sends a lost worker's batches to another, if there is one within ``wait`` seconds.

    With ``admit``, a batch is sent only when a worker is free for it, so that the answer is about now.
    """
    client = _connect(address)
    run = _Run({job.cohort_file for batch in batches for job in batch if job.cohort_file}, device)
    waiting = deque(batches)
    sent: dict[Any, list[Job]] = {}
    done: queue.Queue = queue.Queue()

    def send(workers: int) -> None:
        while waiting and (admit is None or len(sent) < max(1, workers)):
            if batch := [job for job in waiting.popleft() if admit is None or admit(job)]:
                future = client.submit(_run_batch, batch, run.name, pure=False, priority=len(waiting))
                sent[future] = batch
                future.add_done_callback(done.put)

    with client:
        client.register_plugin(run)
        try:
            send(len(client.nthreads()))
            while sent:
                future = _next_done(client, done, send, wait)
                if future.cancelled():
                    raise ConnectionError("its tasks were cancelled")
                if isinstance(refusal := future.exception(), InputError):
                    raise refusal
                batch, answer = sent.pop(future), attempt(future.result)
                results, notes = ([answer] * len(batch), []) if isinstance(answer, Failure) else answer
                for note in notes:
                    tell(note)
                yield from zip(batch, results, strict=True)
                if waiting:
                    send(len(client.nthreads()))
        except OSError as error:
            raise InputError(f"Lost the scheduler at {address} ({error}). Finished fits are kept: run again.") from None
        finally:
            if client.status == "running":
                with suppress(OSError):
                    client.unregister_worker_plugin(run.name)
