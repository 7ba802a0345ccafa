"""How much memory a fit should take, and how much this run may use. ``docs/performance.md`` has the measurements."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

HEADROOM = 0.9  # the share of free memory that is given out
PROCESS = 0.5e9  # a worker with its libraries
PER_ENTRY = 12  # of each scan's connectivity matrices, copies included
PER_HIDDEN_UNIT = 128  # of each region in a network's batch: its activations in every layer, and their gradients
# What CUDA itself takes, on the card and beside it. These two are allowances, not measurements.
CUDA_ON_CARD, CUDA_ON_HOST = 0.7e9, 1.5e9

CGROUPS, OWN_CGROUP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def working_memory(regions: Sequence[int], scans: int, settings: Mapping[str, Any]) -> float:
    """The bytes that fitting adds, for atlases of these sizes."""
    hidden_units = 0.0
    if "batch_fraction" in settings:  # a network; where its variant decides, count the paper's batch and width
        batch = settings.get("batch_size") or scans * (settings["batch_fraction"] or 0.1)
        hidden_units = batch * sum(regions) * (settings["width"] or 100)
    return PER_ENTRY * scans * sum(size**2 for size in regions) + PER_HIDDEN_UNIT * hidden_units


def fit_memory(working: float, cohort_bytes: int, device: str) -> dict[str, float]:
    """The bytes of the machine, under "cpu", and of the card. A card's inputs are first made on the machine."""
    host = PROCESS + cohort_bytes
    if device == "cpu":
        return {"cpu": host + working}
    return {"cpu": host + CUDA_ON_HOST + working / 2, device: CUDA_ON_CARD + working}


def _container_limits() -> list[int]:
    """Those of this process's control group and of each above it."""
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
    """Bytes, within what is free now, this process's container and its SLURM allocation."""
    per_node, per_cpu, cpus = (
        int(os.environ.get(f"SLURM_{name}", 0)) for name in ("MEM_PER_NODE", "MEM_PER_CPU", "CPUS_ON_NODE")
    )
    allocated = [megabytes * 2**20 for megabytes in (per_node, per_cpu * cpus) if megabytes]
    return HEADROOM * min([psutil.virtual_memory().available, *allocated, *_container_limits()])
