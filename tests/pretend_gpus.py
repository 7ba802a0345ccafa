"""Mocks of what torch and nvidia-smi say of a machine's GPUs."""

import subprocess
from types import SimpleNamespace

import torch

from atlasite.methods.common.training import builds, devices
from atlasite.runner import checkup
from atlasite.runner.executor import hardware
from atlasite.runner.executor.workers import attempt


def without_worker_processes(monkeypatch):
    """GPUs are then tried in this process, where the mocks are."""

    def run_here(function, batches, _):
        return [(task, attempt(function, task, "cpu")) for [task] in batches]

    for module in (hardware, checkup):
        monkeypatch.setattr(module, "run_locally", run_here)


def pretend_gpus(monkeypatch, count, *, failing=(), listed=()):
    """Torch, built for CUDA 13, sees ``count`` GPUs; nvidia-smi prints the lines ``listed``."""

    def exercise(index):
        if index in failing:
            raise RuntimeError("CUDA error: no kernel image is available for execution on the device\nSearch for it")

    smi = SimpleNamespace(
        run=lambda *_, **__: SimpleNamespace(stdout="\n".join(listed)), SubprocessError=subprocess.SubprocessError
    )
    monkeypatch.setattr(builds, "subprocess", smi)
    uncached = getattr(builds.installed_gpus, "__wrapped__", builds.installed_gpus)
    for module in (builds, devices):
        monkeypatch.setattr(module, "installed_gpus", uncached)
    monkeypatch.setattr(devices, "_exercise", exercise)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(torch.version, "cuda", "13.0")
    answers = {
        "is_available": lambda: count > 0,
        "device_count": lambda: count,
        "current_device": lambda: 0,
        "get_device_name": lambda device: "Mock",
        "get_device_properties": lambda index: SimpleNamespace(uuid=f"gpu{index}"),
        "mem_get_info": lambda device: (16e9, 16e9),
    }
    for name, answer in answers.items():
        monkeypatch.setattr(torch.cuda, name, answer)
