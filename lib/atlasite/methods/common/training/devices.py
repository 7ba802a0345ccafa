"""Where a network runs, and the random state that it runs under."""

import os
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from atlasite.errors import InputError
from atlasite.methods.common.training.builds import build_advice, installed_gpus


def _exercise(index: int) -> None:
    ones = torch.ones(8, 8, device=f"cuda:{index}")
    (ones @ ones).relu().sum().item()


def gpu_error(index: int) -> str:
    """Return why a visible GPU cannot be used, or an empty string if it passes a small operation.

    Parameters
    ----------
    index : int
        Among the GPUs that torch lists, which include those that are busy or that it has no code for.
    """
    try:
        _exercise(index)
    except RuntimeError as error:
        cause = str(error).strip().partition("\n")[0]
        return f"cuda:{index} failed a small CUDA operation ({cause}). {build_advice(torch.version.cuda)}".strip()
    return ""


def why_no_gpu() -> str:
    """Return a sentence on why torch sees no GPU, with the remedy if there is one."""
    finding = f"torch {torch.__version__} finds no CUDA GPU"
    if not (gpus := installed_gpus()):
        return f"{finding}, and nvidia-smi lists none."
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) in ("", "-1", "NoDevFiles"):
        return f"{finding}, since CUDA_VISIBLE_DEVICES is {visible!r}."
    advice = build_advice(torch.version.cuda) or "Check CUDA_VISIBLE_DEVICES, and that this job was given a GPU."
    return f"{finding}, though there is {gpus[0].name} with driver {gpus[0].driver}. {advice}"


def _first_working_gpu() -> torch.device:
    errors = []
    if torch.cuda.is_available():
        for index in dict.fromkeys([torch.cuda.current_device(), *range(torch.cuda.device_count())]):
            if not (error := gpu_error(index)):
                return torch.device("cuda", index)
            errors.append(error)
    if errors or installed_gpus():
        warnings.warn(f"Training on the CPU: {' '.join(errors) or why_no_gpu()}", stacklevel=3)
    return torch.device("cpu")


def resolve_device(name: str) -> torch.device:
    """Return the torch device that a name stands for.

    Parameters
    ----------
    name : str
        ``cpu``, ``cuda``, ``cuda:N``, or ``auto`` for a GPU if one works and otherwise the CPU.

    Raises
    ------
    InputError
        If there is no such device, or it does not work.
    """
    if not re.fullmatch(r"auto|cpu|cuda(:[0-9]+)?", name):
        raise InputError(f"There is no device {name!r}. Choose auto, cpu, cuda or cuda:N.")
    if name == "cpu":
        return torch.device("cpu")
    if name == "auto":
        return _first_working_gpu()
    if not torch.cuda.is_available():
        raise InputError(f"The device is {name!r}, but {why_no_gpu()} Use cpu or auto to go on without one.")
    index = int(name.partition(":")[2] or torch.cuda.current_device())
    if index >= (count := torch.cuda.device_count()):
        raise InputError(f"The device is {name!r}, but the last visible GPU is cuda:{count - 1}. Choose a visible one.")
    if error := gpu_error(index):
        raise InputError(error)
    return torch.device("cuda", index)


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Seed torch on the CPU and on ``device``; afterwards, put its random state back."""
    gpus = [device.index] if device.type == "cuda" else []
    with torch.random.fork_rng(gpus, device_type="cuda"):
        torch.default_generator.manual_seed(seed)
        for gpu in gpus:
            torch.cuda.default_generators[gpu].manual_seed(seed)
        yield
