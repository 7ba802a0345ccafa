"""What a run may use, and handing its jobs to that: local workers or a cluster."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from atlasite.runner.fits import Job
from atlasite.runner.fitting import run_job
from atlasite.runner.gpus import Gpu, choose_gpus
from atlasite.runner.memory import HEADROOM, fit_memory, usable_memory
from atlasite.runner.pool import Memory, run_locally
from atlasite.runner.progress import say


def _need(job: Job, device: str) -> dict[str, float]:
    return fit_memory(job.memory, job.cohort_file.stat().st_size if job.cohort_file else 0, device)


@dataclass(frozen=True)
class Hardware:
    workers: int
    device: str = "auto"
    scheduler: str | None = None  # the address of a Dask cluster's
    wait: float = 3600  # seconds, for a cluster that has no worker
    fits_per_gpu: int = 4
    memory: float | None = None  # bytes of this machine's; by default, what is free

    @cached_property
    def gpus(self) -> list[Gpu]:
        """This machine's cards. The first call tries them, and says what it chose."""
        if self.scheduler or self.device == "cpu":
            return []
        gpus, reason = choose_gpus(self.device)
        say(reason)
        return gpus

    def devices(self, gpus: Sequence[Gpu]) -> list[str]:
        """One for each worker: the GPUs in turn, up to ``fits_per_gpu`` workers each."""
        return [*[gpu.device for gpu in gpus] * self.fits_per_gpu, *["cpu"] * self.workers][: self.workers]

    def run(
        self, batches: Sequence[Sequence[Job]], admit: Callable[[Job, bool], bool] | None
    ) -> Iterator[tuple[Job, Any]]:
        """Yield each job with its outcome or failure. ``admit(job, has_gpus)`` may refuse one at its start."""
        gpus = self.gpus if any(batch[0].uses_device for batch in batches) else []

        def admitted(job: Job) -> bool:
            return admit is None or admit(job, bool(gpus))

        if self.scheduler:
            from atlasite.runner.cluster import run_on_cluster

            return run_on_cluster(self.scheduler, batches, self.device, admitted if admit else None, self.wait)
        for_gpu = [batch for batch in batches if gpus and batch[0].uses_device]
        others = [batch for batch in batches if not (gpus and batch[0].uses_device)]
        capacity = {"cpu": self.memory or usable_memory()} | {gpu.device: HEADROOM * gpu.free for gpu in gpus}
        return run_locally(run_job, others, self.devices(gpus), for_gpu, admitted, Memory(capacity, _need))
