"""Which build of torch this machine's NVIDIA GPUs and driver need."""

import subprocess
import sys
from dataclasses import dataclass
from functools import cache

TORCH = "2.13.0"
# Its builds by CUDA version, the preferred first: the oldest driver, and the compute capabilities (from, below).
BUILDS = {"13.0": (580, 7.5, 13), "12.6": (525, 5.0, 10), "12.9": (525, 7.5, 13)}


@dataclass(frozen=True)
class InstalledGpu:
    """A GPU as NVIDIA's driver describes it.

    Attributes
    ----------
    name : str
        Its model.
    capability : float
        Its compute capability, such as 7.5.
    driver : int
        The major version of the driver.
    """

    name: str
    capability: float
    driver: int


@cache
def installed_gpus() -> list[InstalledGpu]:
    """Return the GPUs that nvidia-smi lists, whether or not torch can use them."""
    query = ["nvidia-smi", "--query-gpu=name,compute_cap,driver_version", "--format=csv,noheader"]
    try:
        lines = subprocess.run(query, capture_output=True, text=True, check=True, timeout=30).stdout.splitlines()
        rows = [line.rsplit(", ", 2) for line in lines]
        return [InstalledGpu(name, float(capability), int(driver.split(".")[0])) for name, capability, driver in rows]
    except (OSError, ValueError, subprocess.SubprocessError):
        return []


def build_advice(installed: str | None) -> str:
    """Return advice on which build of torch to install, or an empty string if the installed one suits the GPUs.

    Parameters
    ----------
    installed : str or None
        The CUDA version of the installed build, as in ``torch.version.cuda``.
    """
    if not (gpus := installed_gpus()):
        return ""
    for_gpus = {
        cuda: driver
        for cuda, (driver, oldest, too_new) in BUILDS.items()
        if all(oldest <= gpu.capability < too_new for gpu in gpus)
    }
    if not for_gpus:
        return f"No one build of torch {TORCH} serves {' and '.join(dict.fromkeys(gpu.name for gpu in gpus))}."
    suitable = [cuda for cuda, driver in for_gpus.items() if gpus[0].driver >= driver]
    if not suitable:
        return f"Torch {TORCH} needs NVIDIA's driver {min(for_gpus.values())} or later: have it updated."
    if installed in suitable:
        return ""
    tag = f"cu{suitable[0].replace('.', '')}"
    return (
        f"Install the build for CUDA {suitable[0]}: "
        f"{sys.executable} -m pip install torch=={TORCH}+{tag} --index-url INDEX, "
        f"where INDEX is the address that PyTorch's installation page gives for {tag}."
    )
