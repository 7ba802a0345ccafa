import subprocess
import sys

import pytest

from atlasite.cli import COMMANDS


@pytest.mark.parametrize("command", [[], *([name] for name in COMMANDS)], ids=["atlasite", *COMMANDS])
def test_help_imports_nothing_heavy(command):
    arguments = [sys.executable, "-X", "importtime", "-m", "atlasite", *command, "--help"]
    result = subprocess.run(arguments, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert " ".join(["usage: atlasite", *command]) in result.stdout
    assert "argparse" in imported
    assert not imported & {"torch", "sklearn", "nilearn", "pandas", "matplotlib"}
