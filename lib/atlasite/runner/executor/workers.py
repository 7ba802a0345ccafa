"""The interface that all Dask workers share, and the ``Failure`` that is returned for a task that raised."""

from __future__ import annotations

import asyncio
import pickle
import re
import sys
import traceback
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import cloudpickle

from atlasite.errors import InputError

if TYPE_CHECKING:
    from distributed import Client

TaskFunction = Callable[[Any, str], Any]  # takes a task and a device
Cause = Literal["task", "memory", "gpu memory", "gpu", "lost worker", "paused worker"]
# CUDA's errors share their types with others, so the first pattern that the summary matches tells the cause.
_CAUSES: dict[Cause, str] = {
    "gpu memory": r"^OutOfMemoryError|CUDA out of memory",
    "memory": r"^\w*MemoryError|DefaultCPUAllocator",
    "gpu": r"\bCUDA\b|CUBLAS_STATUS|cuDNN|NVIDIA driver",
}


@dataclass(frozen=True)
class Failure:
    """What is returned in place of a failed task's result.

    Attributes
    ----------
    summary : str
        The error's message.
    details : str
        Its traceback, if there is one.
    cause : {"task", "memory", "gpu memory", "gpu", "lost worker", "paused worker"}
        Decides whether the task is tried again, and where.
    """

    summary: str
    details: str = ""
    cause: Cause = "task"


def attempt(function: Callable[..., Any], *arguments: Any) -> Any:
    """Return ``function(*arguments)``, or a ``Failure`` if it raises, and free any GPU memory that it used."""
    try:
        return function(*arguments)
    except Exception as error:
        summary = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        cause: Cause = next((one for one, pattern in _CAUSES.items() if re.search(pattern, summary)), "task")
        return Failure(summary.strip(), traceback.format_exc(), cause)
    finally:
        if "torch" in sys.modules:
            with suppress(RuntimeError):  # a faulty GPU
                sys.modules["torch"].cuda.empty_cache()  # or torch keeps the memory from the GPU's other workers


def _call(pickled: bytes) -> Any:
    """Unpickle a function and its arguments on the worker, and call it."""
    function, arguments = pickle.loads(pickled)
    return function(*arguments)


def send(client: Client, function: Callable[..., Any], *arguments: Any, **where: Any) -> Future:
    """Start ``function(*arguments)`` on a Dask worker.

    Parameters
    ----------
    client : distributed.Client
        The connection to the scheduler.
    function : callable
        The call is pickled here, so that the scheduler does not unpack it. What a notebook defines travels with it,
        and all else must be importable on the worker.
    *arguments
        For the function.
    **where
        ``workers`` or ``resources``, as in ``Client.submit``.

    Returns
    -------
    concurrent.futures.Future
        Done once the result, or a ``Failure``, has reached this process. If the worker dies, it is never done.
    """
    pickled = cloudpickle.dumps((function, arguments))

    async def fetch() -> Any:
        return await client.submit(attempt, _call, pickled, pure=False, **where)

    loop: Any = client.loop
    return asyncio.run_coroutine_threadsafe(fetch(), loop.asyncio_loop)


def result_of(future: Future) -> Any:
    """Return the result or ``Failure`` of a finished call that ``send`` started."""
    try:
        return future.result()
    except Exception as error:  # Dask's own, since the function's come back as values
        return Failure(f"Dask lost it: {type(error).__name__}: {error}", traceback.format_exc(), "lost worker")


class Worker(ABC):
    """One Dask worker, which is given one task at a time.

    Attributes
    ----------
    gpu : str or None
        The device of the GPU that it uses, such as ``cuda:0``.
    is_started : bool
        Whether its process is running.
    """

    gpu: str | None = None
    is_started = True

    @abstractmethod
    def submit(self, function: TaskFunction, task: Any, device: str) -> Future:
        """Start ``function(task, device)``, and return the future of its result or ``Failure``."""

    @abstractmethod
    def death(self) -> Failure | None:
        """Return why its task will never end, as when its process has died, and otherwise None."""

    @abstractmethod
    def stop(self) -> None:
        """End its process, if it can be started again. That frees its memory and clears any lasting CUDA error."""

    def memory_of(self, device: str) -> str:
        """Return a name for the memory of one of its devices. Workers that share the memory give the same name."""
        return device
