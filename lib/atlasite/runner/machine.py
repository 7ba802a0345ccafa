"""The hardware and software that a run has."""

import os
import platform
import subprocess
from functools import cache
from importlib.metadata import version
from pathlib import Path

from joblib import cpu_count

from atlasite import __version__
from atlasite.files import BUNDLED

LIBRARIES = ("numpy", "scipy", "scikit-learn", "pandas", "torch")


def usable_cores() -> int:
    """Within this process's affinity, its container's quota and its SLURM allocation."""
    return min(cpu_count(), int(os.environ.get("SLURM_CPUS_PER_TASK", cpu_count())))


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    return next((line.partition(":")[2].strip() for line in lines if "model name" in line), platform.machine())


@cache
def describe_machine(device: str) -> dict[str, str]:
    described = {"processor": _processor(), "system": platform.system(), "python": platform.python_version()}
    if device != "cpu":
        import torch

        if torch.cuda.is_available():
            described["gpu"] = torch.cuda.get_device_name(None if device == "auto" else device)
    return described | {"atlasite": __version__} | {name: version(name) for name in LIBRARIES}


def commit() -> str | None:
    """The checkout's commit, marked if the code has been edited since; None outside a checkout."""
    if not (BUNDLED / ".git").exists():
        return None
    try:
        head, edits = (
            subprocess.run(["git", *words], cwd=BUNDLED, capture_output=True, text=True, check=True).stdout.strip()
            for words in (["rev-parse", "HEAD"], ["status", "--porcelain", "lib", "notebooks", "params"])
        )
    except (OSError, subprocess.CalledProcessError):
        return None
    return head + ("+edits" if edits else "")
