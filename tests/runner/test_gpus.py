import pytest

from atlasite import InputError
from atlasite.runner.executor.cluster import claim_gpu
from atlasite.runner.executor.hardware import Gpu, choose_gpus
from pretend_gpus import pretend_gpus, without_worker_processes


@pytest.fixture(autouse=True)
def in_this_process(monkeypatch, tmp_path):
    without_worker_processes(monkeypatch)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))


def test_only_gpus_that_work_are_chosen_and_the_reason_is_given(monkeypatch):
    pretend_gpus(monkeypatch, 2, failing=[0])
    chosen, reason = choose_gpus("auto")
    assert chosen == [Gpu("cuda:1", "Mock", 16e9)]
    assert reason.startswith("Networks train on cuda:1 (Mock, 16 GB free). cuda:0 failed")


@pytest.mark.parametrize(("count", "cause"), [(0, "finds no CUDA GPU"), (1, "no kernel image")])
def test_with_no_working_gpu_auto_takes_the_cpu_and_cuda_stops(monkeypatch, count, cause):
    pretend_gpus(monkeypatch, count, failing=[0])
    chosen, reason = choose_gpus("auto")
    assert (chosen, "on the CPU" in reason, cause in reason) == ([], True, True)
    with pytest.raises(InputError, match=cause):
        choose_gpus("cuda")


def test_the_workers_of_one_machine_take_its_working_gpus_in_turn(monkeypatch):
    pretend_gpus(monkeypatch, 3, failing=[1])
    claims = [claim_gpu() for _ in range(4)]
    assert [index for index, *_ in claims] == [0, 2] * 2
    claims[1][1].release()
    assert claim_gpu()[0] == 2
    pretend_gpus(monkeypatch, 1, failing=[0])
    index, _, [error] = claim_gpu()
    assert (index, "no kernel image" in error) == (None, True)
