"""From the command's flags to what the dispatcher is given."""

import pytest

from atlasite.cli import main
from atlasite.runner.executor import hardware
from atlasite.runner.executor.hardware import Gpu, Hardware
from pretend_gpus import pretend_gpus, without_worker_processes


@pytest.fixture
def run(tmp_path, monkeypatch):
    without_worker_processes(monkeypatch)
    monkeypatch.chdir(tmp_path)
    return lambda *flags: main(["run", "smoke", "--only", "04", "--fits-only", *flags])


def test_every_gpu_gets_several_workers_within_the_cores():
    gpus = [Gpu(f"cuda:{index}", "", 0) for index in range(2)]
    assert Hardware(3).devices(gpus) == ["cuda:0", "cuda:1", "cuda:0"]
    assert Hardware(10).devices(gpus) == [*["cuda:0", "cuda:1"] * 4, "cpu", "cpu"]
    assert Hardware(2).devices([]) == ["cpu", "cpu"]


def test_the_dispatcher_gets_the_working_gpus_and_the_memory(run, monkeypatch, capsys):
    given, run_here = [], hardware.run_locally

    def record(function, batches, devices, **options):
        if not options:  # the GPUs are being tried
            return run_here(function, batches, devices)
        given.extend([[job for [job] in batches], devices, options["wants_gpu"], options["limits"]])
        return (_ for _ in ())

    monkeypatch.setattr(hardware, "run_locally", record)
    pretend_gpus(monkeypatch, 2, failing=[0])
    run("--jobs", "3", "--fits-per-gpu", "2", "--memory", "7.5GB")
    assert capsys.readouterr().out.count("Networks train on cuda:1") == 1
    jobs, devices, wants_gpu, memory = given
    assert devices == ["cuda:1", "cuda:1", "cpu"]
    assert memory.capacity == {"cpu": 7.5e9, "cuda:1": 0.9 * 16e9}
    assert {job.method.name for job in jobs if wants_gpu(job)} == {"aidfusion"}
    assert {job.method.name for job in jobs if not wants_gpu(job)} == {"majority", "logistic"}
    needs = {job.row.atlases[1]: memory.need(job, "cuda:1")["cuda:1"] for job in jobs if wants_gpu(job)}
    assert needs["schaefer100to8"] < needs["schaefer100to12"]


def test_asking_for_an_absent_gpu_stops_before_any_work(run, monkeypatch, capsys, tmp_path):
    pretend_gpus(monkeypatch, 0)
    assert run("--device", "cuda") == 2
    assert "finds no CUDA GPU" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("flag", ["--memory=0", "--memory=500MB", "--fits-per-gpu=0", "--wait=5"])
def test_bad_amounts(run, capsys, flag):
    with pytest.raises(SystemExit):
        run(flag)
    assert "expected" in capsys.readouterr().err
