"""This machine's cores, memory and software."""

import os
import platform
import subprocess
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

import psutil
from joblib import cpu_count

from atlasite import __version__
from atlasite.files import BUNDLED

LIBRARIES = ("numpy", "scipy", "scikit-learn", "pandas", "torch")
HEADROOM = 0.9  # the share of free memory that a run may use
CGROUPS, OWN_CGROUP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def usable_cores() -> int:
    """Return the number of cores within this process's affinity, its container's quota and its SLURM allocation."""
    return min(cpu_count(), int(os.environ.get("SLURM_CPUS_PER_TASK", cpu_count())))


def _container_limits() -> list[int]:
    """Return the memory limits of this process's control group and of each above it."""
    limits = []
    lines = OWN_CGROUP.read_text().splitlines() if OWN_CGROUP.exists() else []
    for _, controllers, group in (line.split(":", 2) for line in lines):
        root, name = (CGROUPS / "memory", "memory.limit_in_bytes") if controllers else (CGROUPS, "memory.max")
        own = Path(group.lstrip("/"))
        for folder in (own, *own.parents) if controllers in ("", "memory") else ():
            with suppress(OSError, ValueError):  # no such file, or "max"
                limits.append(int((root / folder / name).read_text()))
    return limits


def usable_memory() -> float:
    """Return the bytes that a run may use, within what is free, its container's limit and its SLURM allocation."""
    per_node, per_cpu, cpus = (
        int(os.environ.get(f"SLURM_{name}", 0)) for name in ("MEM_PER_NODE", "MEM_PER_CPU", "CPUS_ON_NODE")
    )
    allocated = [megabytes * 2**20 for megabytes in (per_node, per_cpu * cpus) if megabytes]
    return HEADROOM * min([psutil.virtual_memory().available, *allocated, *_container_limits()])


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    return next((line.partition(":")[2].strip() for line in lines if "model name" in line), platform.machine())


@cache
def describe_machine(device: str) -> dict[str, str]:
    """Return the processor, the system and the versions of the libraries, and the GPU's name if ``device`` is one."""
    described = {"processor": _processor(), "system": platform.system(), "python": platform.python_version()}
    if device != "cpu":
        import torch

        if torch.cuda.is_available():
            described["gpu"] = torch.cuda.get_device_name(None if device == "auto" else device)
    return described | {"atlasite": __version__} | {name: version(name) for name in LIBRARIES}


def commit() -> str | None:
    """Return the checkout's commit, marked if the code has been edited since; None outside a checkout."""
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
