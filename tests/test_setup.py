"""``scripts/setup.sh``, with a stand-in for Python and pip that records what it is asked to install."""

import os
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PINNED = re.search(r"^torch==(.+)$", (ROOT / "constraints.txt").read_text(), re.MULTILINE)[1]
PYTHON = """#!/usr/bin/env bash
case "$*" in
    *platform*) echo "macOS-13.6-arm64 with Python 3.11.7" ;;
    *"pip list"*) echo "torchvision==0.1"; [[ -z $HAS ]] || echo "torch==$HAS" ;;
    *"pip install"*) echo "$*" >>"$ATLASITE_VENV/installs"; [[ -z $FAILS ]] || ! echo "ERROR: pip's reason" >&2 ;;
    *"pip index"*pip) [[ -z $OFFLINE ]] && echo "Available versions: 26.0, 25.0" ;;
    *"pip index"*torch) [[ $OFFERS ]] && echo "Available versions: $OFFERS" ;;
esac
"""


def executable(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)


@pytest.fixture
def setup(tmp_path):
    executable(tmp_path / "bin/python", PYTHON)

    def run(*arguments, **variables):
        environment = {"PATH": f"{tmp_path / 'tools'}:{os.environ['PATH']}", "ATLASITE_VENV": str(tmp_path)}
        command = [ROOT / "scripts/setup.sh", *arguments]
        return subprocess.run(command, env=environment | variables, capture_output=True, text=True)

    return run


@pytest.mark.parametrize("extra", [[], ["test"]])
def test_a_login_nodes_environment_serves_a_gpu_node_with_no_network(setup, tmp_path, extra):
    assert setup(*extra).returncode == 0
    executable(tmp_path / "tools/nvidia-smi", "#!/bin/sh\necho 'GPU 0: NVIDIA H100'")
    on_node = setup(FAILS="1", OFFLINE="1")
    assert (on_node.returncode, on_node.stdout, on_node.stderr) == (0, f"{tmp_path}\n", "")


@pytest.mark.parametrize("has", ["", "2.13.0+cu126", "2.11.0"])
def test_the_users_torch_is_kept(setup, tmp_path, has):
    assert setup(HAS=has).returncode == 0
    asked = (tmp_path / "installs").read_text().split()
    constraints = Path(asked[asked.index("-c") + 1]).read_text().splitlines()
    assert [word for word in (*asked, *constraints) if word.startswith("torch")] == [f"torch=={has or PINNED}"]
    assert any(line.startswith("numpy==") for line in constraints)


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"OFFLINE": "1"}, "cannot reach its index"),
        ({"OFFERS": "2.11.0, 2.10.0"}, "macOS-13.6-arm64 with Python 3.11.7; the newest that has one is 2.11.0."),
        ({}, "the newest that has one is none."),
        ({"OFFERS": f"9.0, {PINNED}"}, "install.log says why"),
        ({"OFFERS": "2.11.0", "HAS": "2.11.0"}, "install.log says why"),
    ],
)
def test_a_failure_names_its_cause_and_is_tried_again(setup, tmp_path, variables, message):
    failed = setup(FAILS="1", **variables)
    assert failed.returncode == 2
    assert message in failed.stderr
    assert "pip's reason" in failed.stderr
    assert "pip's reason" in (tmp_path / "install.log").read_text()
    assert ("network" in failed.stderr) == ("OFFLINE" in variables)
    assert setup().returncode == 0
    assert len((tmp_path / "installs").read_text().splitlines()) == 2
