from pathlib import Path

import pytest
import torch

from atlasite import InputError
from atlasite.methods.common.training import builds
from atlasite.methods.common.training.devices import resolve_device
from pretend_gpus import pretend_gpus


@pytest.mark.parametrize(
    ("name", "gpus", "expected"),
    [("auto", 0, "cpu"), ("cpu", 2, "cpu"), ("auto", 2, "cuda:0"), ("cuda", 2, "cuda:0"), ("cuda:1", 2, "cuda:1")],
)
def test_names(monkeypatch, name, gpus, expected):
    pretend_gpus(monkeypatch, gpus)
    assert resolve_device(name) == torch.device(expected)


@pytest.mark.parametrize(
    ("name", "gpus", "message"),
    [("cuda", 0, "finds no CUDA GPU"), ("cuda:2", 2, "last visible GPU is cuda:1"), ("cuda:x", 2, "no device")],
)
def test_a_missing_device_is_explained(monkeypatch, name, gpus, message):
    pretend_gpus(monkeypatch, gpus)
    with pytest.raises(InputError, match=message):
        resolve_device(name)


V100, H100 = "Tesla V100-SXM2-16GB, 7.0, 580.65.06", "NVIDIA H100 80GB HBM3, 9.0, 580.65.06"


def test_auto_passes_over_a_gpu_that_fails_a_real_operation(monkeypatch):
    pretend_gpus(monkeypatch, 2, failing=[0])
    assert resolve_device("auto") == torch.device("cuda:1")


def test_a_gpu_that_the_build_has_no_code_for_is_explained(monkeypatch):
    pretend_gpus(monkeypatch, 1, failing=[0], listed=[V100])
    explained = r"no kernel image.*pip install torch==2\.13\.0\+cu126 --index-url INDEX.*for cu126\.$"
    with pytest.warns(UserWarning, match=f"Training on the CPU.*{explained}"):
        assert resolve_device("auto") == torch.device("cpu")
    with pytest.raises(InputError, match=explained):
        resolve_device("cuda")


def test_an_old_driver_does_not_lead_to_the_cpu_in_silence(monkeypatch):
    pretend_gpus(monkeypatch, 0, listed=["NVIDIA A100-PCIE-40GB, 8.0, 535.104.05"])
    with pytest.warns(UserWarning, match=r"A100-PCIE-40GB with driver 535.*\+cu126"):
        assert resolve_device("auto") == torch.device("cpu")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    with pytest.raises(InputError, match="since CUDA_VISIBLE_DEVICES is ''"):
        resolve_device("cuda")


@pytest.mark.parametrize(
    ("listed", "installed", "advice"),
    [
        ([H100], None, "+cu130"),
        ([H100, V100], "13.0", "+cu126"),
        (["NVIDIA B200, 10.0, 575.51"], "13.0", "+cu129"),
        (["NVIDIA T4, 7.5, 515.1"], "13.0", "driver 525 or later"),
        (["Tesla K80, 3.7, 470.1"], "13.0", "No one build"),
    ],
)
def test_the_build_to_install(monkeypatch, listed, installed, advice):
    pretend_gpus(monkeypatch, 0, listed=listed)
    assert advice in builds.build_advice(installed)


@pytest.mark.parametrize(("listed", "installed"), [([H100], "13.0"), ([H100], "12.6"), (["No devices"], None)])
def test_a_suitable_build_or_an_unknown_gpu_gets_no_advice(monkeypatch, listed, installed):
    pretend_gpus(monkeypatch, 0, listed=listed)
    assert builds.build_advice(installed) == ""


def test_the_table_of_builds_is_that_of_the_pinned_torch():
    assert f"torch=={builds.TORCH}\n" in (Path(__file__).parents[3] / "constraints.txt").read_text()
    if not torch.__version__.startswith(builds.TORCH):
        pytest.skip("needs the pinned torch, for its own table")
    for cuda, (_, oldest, too_new) in builds.BUILDS.items():
        compiled = torch.cuda.PYTORCH_RELEASES_CODE_CC[cuda]["x86_64"]
        assert (oldest, too_new) == (min(compiled) / 10, max(compiled) // 10 + 1)
