import re
from functools import partial

import pytest
import torch

from atlasite.cli import doctor, main
from atlasite.methods.common.training import classifier
from atlasite.runner import checkup
from pretend_gpus import pretend_gpus, without_worker_processes

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def mocked(monkeypatch):
    """A GPU's fits really run on the CPU, and DGL is absent."""
    without_worker_processes(monkeypatch)
    monkeypatch.setattr(classifier, "resolve_device", lambda name: torch.device("cpu"))
    monkeypatch.setattr(doctor, "_version", lambda package: "not installed")
    monkeypatch.setattr(torch.cuda, "is_current_stream_capturing", lambda: False)


def test_a_laptop(monkeypatch, capsys, tmp_path):
    pretend_gpus(monkeypatch, 0)
    assert main(["doctor", "--data-dir", str(tmp_path / "not/yet")]) == 0
    printed = capsys.readouterr().out
    for words in (f"torch {torch.__version__}", "dgl==1.1.3", "GB free for data", "lists none", "fit on cpu: runs"):
        assert words in printed


@pytest.mark.parametrize(("error", "status", "verdict"), [(1e-5, 0, "agrees with"), (0.1, 1, "DIFFERS from")])
def test_a_gpu_is_compared_with_the_cpu(monkeypatch, capsys, error, status, verdict):
    pretend_gpus(monkeypatch, 1)
    fit = checkup._tiny_fit
    monkeypatch.setattr(checkup, "_tiny_fit", lambda device, _: fit(device, _) + error * (device != "cpu"))
    assert main(["doctor"]) == status
    assert f"fit on cuda:0: {verdict} the CPU: probabilities within {error:.0e}" in capsys.readouterr().out


def test_a_gpu_that_cannot_be_used_gets_its_remedy(monkeypatch, capsys):
    pretend_gpus(monkeypatch, 1, failing=[0], listed=["Tesla V100, 7.0, 580.65"])
    assert main(["doctor"]) == 1
    assert "torch==2.13.0+cu126" in capsys.readouterr().out


def test_the_benchmark_is_markdown_with_a_row_for_each_network(monkeypatch, capsys):
    pretend_gpus(monkeypatch, 1)
    answers = {"init": None, "reset_peak_memory_stats": None, "max_memory_reserved": 2e9}
    for name, answer in answers.items():
        monkeypatch.setattr(torch.cuda, name, lambda *_, answer=answer: answer)
    monkeypatch.setattr(checkup, "Trial", partial(checkup.Trial, scans=20, atlases=("aal116to6", "ho110to6")))
    monkeypatch.setattr(checkup, "SHARING", (1,))
    monkeypatch.setattr(checkup, "EPOCHS", {"cpu": 1, "gpu": 1})
    assert main(["doctor", "--benchmark"]) == 0
    printed = capsys.readouterr().out
    rows = re.findall(r"^\| (.+) \| -?[\d.]+ \| -?[\d.]+ \(2\.00 GB; estimated [\d.]+\) \|$", printed, re.MULTILINE)
    assert {"AIDFusion", "GCN", "METAFormer"} <= set(rows)
    assert "failed" not in printed
    assert re.search(r"Epochs a second, in all \| -?[\d.]+ \|", printed)
