"""Report this machine's versions, devices and disk, and check a tiny fit on each device against the CPU's."""

import argparse
import os
import shutil
import subprocess
import sys
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

OTHER_PACKAGES = ("nilearn", "nibabel", "h5py", "papermill", "distributed")


def configure(parser: argparse.ArgumentParser) -> None:
    """Add this command's arguments to its parser."""
    parser.add_argument("--data-dir", type=Path, default=Path("data"), metavar="DIR", help="default: data")
    parser.add_argument("--output-dir", type=Path, default=Path("outputs"), metavar="DIR", help="default: outputs")
    parser.add_argument("--benchmark", action="store_true", help="also time the networks; this takes a few minutes")


def _version(package: str) -> str:
    try:
        return version(package)
    except PackageNotFoundError:
        return "not installed"


def _dgl() -> str:
    from atlasite.data.graphs import DGL_ADVICE

    if (installed := _version("dgl")) == "not installed":
        return f"not installed; only .bin cohorts and to_dgl need it. {DGL_ADVICE}"
    command, environment = [sys.executable, "-c", "import dgl"], {"DGLBACKEND": "pytorch"} | dict(os.environ)
    if (tried := subprocess.run(command, env=environment, capture_output=True, text=True)).returncode:
        error = tried.stderr.strip().rpartition("\n")[2]
        return f"{installed}, which fails to import ({error}). {DGL_ADVICE}"
    return f"{installed}, which imports"


def _disk(folder: Path) -> str:
    existing = next(path for path in (folder.absolute(), *folder.absolute().parents) if path.exists())
    free = f"{shutil.disk_usage(existing).free / 1e9:.0f} GB free"
    return free if os.access(existing, os.W_OK) else f"{free}, read-only"


def _line(title: str, text: str) -> None:
    print(f"- {title}: {text}", flush=True)


def execute(args: argparse.Namespace) -> int:
    """Print the report as Markdown. Return 1 if a device that torch sees fails its check, and otherwise 0."""
    import torch

    from atlasite.methods.common.training.builds import installed_gpus
    from atlasite.runner import checkup
    from atlasite.runner.executor.hardware import choose_gpus
    from atlasite.runner.machine import LIBRARIES, describe_machine, usable_cores, usable_memory

    machine = describe_machine("cpu")
    _line("Versions", ", ".join(f"{name} {machine[name]}" for name in ("atlasite", "python", *LIBRARIES)))
    _line("Also", ", ".join(f"{name} {_version(name)}" for name in OTHER_PACKAGES))
    _line("DGL", _dgl())
    usable = f"{usable_cores()} cores and {usable_memory() / 1e9:.0f} GB usable"
    _line("Machine", f"{machine['system']}, {machine['processor']}; {usable}")
    _line("Disk", f"{_disk(args.data_dir)} for data, {_disk(args.output_dir)} for outputs")
    _line("Torch's CUDA", torch.version.cuda or "none in this build")
    for gpu in installed_gpus():
        _line("GPU", f"{gpu.name}, compute capability {gpu.capability}, driver {gpu.driver}")
    gpus, reason = choose_gpus("auto")
    _line("Choice", reason)

    devices = [gpu.device for gpu in gpus]
    all_passed = len(devices) == torch.cuda.device_count()
    for device, passed, found in checkup.try_devices(devices):
        _line(f"A tiny fit on {device}", found)
        all_passed &= passed
    for paragraph in checkup.benchmark(devices, usable_cores(), checkup.Trial()) if args.benchmark else ():
        print(f"\n{paragraph}", flush=True)
    return int(not all_passed)
