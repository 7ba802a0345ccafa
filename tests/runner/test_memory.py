from types import SimpleNamespace

import pytest

from atlasite.runner import machine
from atlasite.runner.fits import Job, working_memory
from atlasite.runner.machine import HEADROOM, usable_memory

NETWORK = {"width": 100, "batch_fraction": 0.1}


@pytest.mark.parametrize(("regions", "scans", "measured"), [((100, 116), 8710, 4.2e9), ((1000, 116), 270, 2.5e9)])
def test_the_estimate_covers_the_peaks_of_the_benchmark_without_doubling_them(regions, scans, measured):
    assert measured < working_memory(regions, scans, NETWORK) < 2 * measured


def test_a_16_gb_gpu_takes_one_fit_of_abide_under_schaefer1000_but_four_under_schaefer100():
    jobs = (SimpleNamespace(memory=working_memory((116, size), 871, NETWORK), cohort_file=None) for size in (1000, 100))
    large, small = (Job.memory_needed(job, "cuda:0") for job in jobs)
    assert 4 * small["cuda:0"] < large["cuda:0"] < HEADROOM * 16e9 < 2 * large["cuda:0"]


@pytest.mark.parametrize(
    ("variables", "groups", "files", "gibibytes"),
    [
        ({}, "0::/", {"memory.max": "max"}, 64),
        ({"SLURM_MEM_PER_NODE": "8192"}, "", {}, 8),
        ({"SLURM_MEM_PER_CPU": "1024", "SLURM_CPUS_ON_NODE": "4"}, "", {}, 4),
        ({}, "0::/job/step", {"job/step/memory.max": "max", "job/memory.max": 2**31}, 2),
        ({}, "5:cpu:/\n4:memory:/job", {"memory/job/memory.limit_in_bytes": 2**30}, 1),
    ],
)
def test_usable_memory_is_within_the_allocation(tmp_path, monkeypatch, variables, groups, files, gibibytes):
    for name, content in (files | {"own": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(str(content))
    monkeypatch.setattr(machine, "CGROUPS", tmp_path)
    monkeypatch.setattr(machine, "OWN_CGROUP", tmp_path / "own")
    monkeypatch.setattr(machine, "os", SimpleNamespace(environ=variables))
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=2**36))
    assert usable_memory() == HEADROOM * gibibytes * 2**30
