"""What ``atlasite doctor`` tries: a tiny fit on each device, and the networks' speed at ABIDE's size."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from multiprocessing import get_context
from typing import Any

import numpy as np

from atlasite.data.synthetic import synthetic_cohort
from atlasite.methods.registry import METHODS
from atlasite.runner.executor.local import run_locally
from atlasite.runner.executor.workers import Failure
from atlasite.runner.fits import working_memory

TOLERANCE = 1e-3  # between two devices' probabilities
SHARING = (1, 2, 4, 8)
EPOCHS = {"cpu": 2, "gpu": 30}  # how many are timed


def _on_workers(function: Callable[[Any, str], Any], tasks: Sequence[Any], at_once: int = 1) -> list[Any]:
    """Run tasks on local workers, and return their results in order.

    Each task names its own device, since the dispatcher would hide a GPU's error by moving the task to the CPU.
    """
    results = dict(run_locally(function, [[task] for task in tasks], ["cpu"] * at_once))
    return [results[task] for task in tasks]


def _tiny_fit(device: str, _: str) -> np.ndarray:
    """Return the probabilities of a small AIDFusion that is trained on this device.

    With one batch and no dropout, a device's random numbers decide only the order of the scans in the batch. That
    changes rounding errors, which training magnifies: on a CPU, another order moves the probabilities by up to 1e-4.
    """
    cohort = synthetic_cohort(40, atlases=["aal116to24", "schaefer100to20"])
    settings = {"width": 16, "max_epochs": 5, "init_lr": 1e-3, "dropout": 0, "batch_fraction": 1}
    model = METHODS["aidfusion"].estimator(device=device, **settings)
    return model.fit(cohort.scans, cohort.labels).predict_proba(cohort.scans)


def try_devices(gpus: Sequence[str]) -> Iterator[tuple[str, bool, str]]:
    """Run a tiny AIDFusion fit on the CPU and on each GPU, and compare their probabilities.

    Parameters
    ----------
    gpus : sequence of str
        Devices such as ``cuda:0``.

    Yields
    ------
    device : str
        The CPU first.
    passed : bool
        Whether the fit ran and agrees with the CPU's.
    finding : str
        The same in words.
    """
    devices = ["cpu", *gpus]
    results = dict(zip(devices, _on_workers(_tiny_fit, devices), strict=True))
    for device, result in results.items():
        if isinstance(result, Failure):
            yield device, False, f"FAILED: {result.summary}"
        elif device == "cpu" or isinstance(results["cpu"], Failure):
            yield device, True, "runs"
        else:
            gap = float(np.abs(result - results["cpu"]).max())
            verdict = "agrees with" if gap <= TOLERANCE else "DIFFERS from"
            yield device, gap <= TOLERANCE, f"{verdict} the CPU: probabilities within {gap:.0e}"


@dataclass(frozen=True, eq=False)
class Trial:
    """A fit to time. By default, one fold of ABIDE's size under AIDFusion's atlases."""

    method: str = "aidfusion"
    device: str = "cpu"
    scans: int = 784
    atlases: tuple[str, ...] = ("aal116", "schaefer100")
    barrier: Any = None  # shared by trials that must run at the same time


@dataclass(frozen=True)
class Timing:
    """The seconds that an epoch took, and the GPU memory that was used and that was estimated."""

    epoch: float
    gpu_bytes: int
    estimated_bytes: float


def _time_epochs(trial: Trial, _: str) -> Timing:
    """Time an epoch from the difference between a longer and a shorter fit, which both prepare their inputs."""
    import torch

    method, on_gpu = METHODS[trial.method], trial.device != "cpu"
    atlases = trial.atlases if "atlases" in method.defaults else trial.atlases[:1]
    cohort = synthetic_cohort(trial.scans, atlases=atlases)
    settings = {"device": trial.device} | dict.fromkeys(method.defaults.keys() & {"pretrain_epochs"}, 0)

    def seconds(epochs: int, scans: int = trial.scans) -> float:
        if trial.barrier:
            trial.barrier.wait(timeout=600)
        started = time.perf_counter()
        method.estimator(max_epochs=epochs, patience=epochs, **settings).fit(
            cohort.scans[:scans], cohort.labels[:scans]
        )
        return time.perf_counter() - started

    if on_gpu:
        torch.cuda.init()
        torch.cuda.reset_peak_memory_stats(trial.device)
    more = EPOCHS["gpu" if on_gpu else "cpu"]
    try:
        seconds(1, trial.scans if on_gpu else 20)  # warms up
        shorter, longer = seconds(1), seconds(1 + more)
    except Exception:
        if trial.barrier:
            trial.barrier.abort()
        raise
    estimated = working_memory([len(cohort.scans.atlas(name)) for name in atlases], trial.scans, method.defaults)
    return Timing((longer - shorter) / more, torch.cuda.max_memory_reserved(trial.device) if on_gpu else 0, estimated)


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def _cell(timing: Timing | Failure) -> str:
    if isinstance(timing, Failure):
        return f"failed: {timing.summary.splitlines()[0]}"
    memory = f" ({timing.gpu_bytes / 1e9:.2f} GB; estimated {timing.estimated_bytes / 1e9:.2f})"
    return f"{timing.epoch:.3f}{memory if timing.gpu_bytes else ''}"


def _shared_rate(trial: Trial, count: int) -> str:
    """Return the epochs a second of ``count`` fits that run at once, as a table's cell."""
    with get_context("spawn").Manager() as manager:
        barrier = manager.Barrier(count)
        timings = _on_workers(_time_epochs, [replace(trial, barrier=barrier) for _ in range(count)], count)
    if failures := [one for one in timings if isinstance(one, Failure)]:
        return _cell(max(failures, key=lambda failure: failure.cause != "task"))
    return f"{sum(1 / one.epoch for one in timings):.1f}"


def benchmark(gpus: Sequence[str], cores: int, trial: Trial) -> Iterator[str]:
    """Time every network on the CPU and on a GPU, and then several fits that share the GPU.

    Parameters
    ----------
    gpus : sequence of str
        Devices such as ``cuda:0``. Only the first is timed.
    cores : int
        The most fits that run at once.
    trial : Trial
        The size of the fits.

    Yields
    ------
    str
        Paragraphs of Markdown.
    """
    networks, devices = [one for one in METHODS.values() if one.family == "network"], ["cpu", *gpus[:1]]
    yield (
        f"Seconds an epoch on {trial.scans} synthetic scans under {' + '.join(trial.atlases)} "
        "(the first alone, for a method of one atlas), with one thread:"
    )
    timings = iter(
        _on_workers(_time_epochs, [replace(trial, method=one.name, device=d) for one in networks for d in devices])
    )
    yield _table(["Method", *devices], [[one.title, *(_cell(next(timings)) for _ in devices)] for one in networks])
    if gpus:
        counts = [count for count in SHARING if count <= cores]
        rates = [_shared_rate(replace(trial, device=gpus[0]), count) for count in counts]
        yield f"{METHODS[trial.method].title} with several fits on {gpus[0]}, as `--fits-per-gpu` sets:"
        yield _table(["Fits at once", *map(str, counts)], [["Epochs a second, in all", *rates]])
