"""What a run may use: this machine's cores, memory and working GPUs, or a cluster."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from typing import Any

from atlasite.errors import InputError
from atlasite.runner.executor.dispatch import MemoryLimits
from atlasite.runner.executor.local import run_locally
from atlasite.runner.executor.workers import Failure, TaskFunction
from atlasite.runner.fits import Job
from atlasite.runner.machine import HEADROOM, usable_memory
from atlasite.runner.progress import say


@dataclass(frozen=True)
class Gpu:
    """A GPU that works.

    Attributes
    ----------
    device : str
        Such as ``cuda:0``.
    name : str
        Its model.
    free : int
        Its free memory, in bytes.
    """

    device: str
    name: str
    free: int

    def __str__(self) -> str:
        return f"{self.device} ({self.name}, {self.free / 1e9:.0f} GB free)"


def _try_gpu(index: int, _device: str) -> Gpu:
    """Run a small operation on one GPU, and return its description."""
    import torch

    from atlasite.methods.common.training.devices import resolve_device

    device = resolve_device(f"cuda:{index}")
    return Gpu(str(device), torch.cuda.get_device_name(device), torch.cuda.mem_get_info(device)[0])


def _try_gpus() -> tuple[list[Gpu], list[str]]:
    """Return the GPUs that work, and the reason for each that does not, or for there being none.

    Workers try them, since this process would keep its hold on each, and a GPU in exclusive mode allows only one.
    """
    import torch

    from atlasite.methods.common.training.devices import why_no_gpu

    if not torch.cuda.is_available():
        return [], [why_no_gpu()]
    indices = range(torch.cuda.device_count())
    tried = dict(run_locally(_try_gpu, [[index] for index in indices], ["cpu"] * len(indices)))
    results = [tried[index] for index in indices]
    reasons = [result.summary for result in results if isinstance(result, Failure)]
    return [result for result in results if isinstance(result, Gpu)], reasons


def choose_gpus(device: str) -> tuple[list[Gpu], str]:
    """Return the GPUs of this machine that a run uses.

    Parameters
    ----------
    device : {"auto", "cuda"}
        With ``cuda``, an ``InputError`` is raised if no GPU works.

    Returns
    -------
    gpus : list of Gpu
        Those that passed a small operation.
    explanation : str
        Names them for the user, and says what is wrong with any other.
    """
    gpus, reasons = _try_gpus()
    if gpus:
        return gpus, " ".join([f"Networks train on {', '.join(map(str, gpus))}.", *reasons])
    if device == "cuda":
        raise InputError(f"--device is cuda, but {' '.join(reasons)}")
    return [], f"Networks train on the CPU: {' '.join(reasons)}"


@dataclass(frozen=True)
class Hardware:
    """What a run may use.

    Attributes
    ----------
    workers : int
        How many workers run on this machine.
    device : {"auto", "cpu", "cuda"}
        Whether networks may, must not or must train on GPUs.
    scheduler : str, optional
        The address of a Dask scheduler, whose workers then compute the fits.
    wait : float
        For how many seconds that cluster may have no worker.
    fits_per_gpu : int
        How many of this machine's workers share a GPU.
    memory : float, optional
        The bytes of this machine that fits may use. By default, most of what is free.
    """

    workers: int
    device: str = "auto"
    scheduler: str | None = None
    wait: float = 3600
    fits_per_gpu: int = 4
    memory: float | None = None

    @cached_property
    def gpus(self) -> list[Gpu]:
        """This machine's GPUs that the run uses. The first call tries them, and prints what it chose."""
        if self.scheduler or self.device == "cpu":
            return []
        gpus, explanation = choose_gpus(self.device)
        say(explanation)
        return gpus

    def devices(self, gpus: Sequence[Gpu]) -> list[str]:
        """Return a device for each worker: the GPUs in turn, up to ``fits_per_gpu`` times each, and then ``cpu``."""
        return [*[gpu.device for gpu in gpus] * self.fits_per_gpu, *["cpu"] * self.workers][: self.workers]

    def run(
        self, function: TaskFunction, batches: Sequence[Sequence[Job]], admit: Callable[[Job, bool], bool]
    ) -> Generator[tuple[Job, Any], None, None]:
        """Run jobs on this machine's workers, or on the cluster's.

        Parameters
        ----------
        function : callable
            Is called as ``function(job, device)``.
        batches : sequence of sequences of Job
            Those of one batch run in a row on one worker.
        admit : callable
            ``admit(job, has_gpus)`` is asked just before a job would start. A job that it refuses is dropped.

        Returns
        -------
        generator
            Of each job with its result or ``Failure``, in the order in which they end. Closing it stops the jobs.
        """
        any_wants_gpu = any(batch[0].uses_device for batch in batches)
        gpus = self.gpus if any_wants_gpu else []
        options = {"wants_gpu": attrgetter("uses_device"), "admit": lambda job: admit(job, bool(gpus))}
        if self.scheduler:
            from atlasite.runner.executor.cluster import run_on_cluster

            device = self.device if any_wants_gpu else "cpu"
            return run_on_cluster(function, batches, self.scheduler, device, self.wait, **options)
        capacity = {"cpu": self.memory or usable_memory()} | {gpu.device: HEADROOM * gpu.free for gpu in gpus}
        limits = MemoryLimits(capacity, Job.memory_needed)
        return run_locally(function, batches, self.devices(gpus), limits=limits, **options)
