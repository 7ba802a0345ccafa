import os
import subprocess
import sys

import pytest

from atlasite.cli import COMMANDS
from cohort_files import small_cohort, write_plain

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("command", [[], *([name] for name in COMMANDS)], ids=["atlasite", *COMMANDS])
def test_help_imports_nothing_heavy(command):
    arguments = [sys.executable, "-X", "importtime", "-m", "atlasite", *command, "--help"]
    result = subprocess.run(arguments, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert " ".join(["usage: atlasite", *command]) in result.stdout
    assert "argparse" in imported
    assert not imported & {"torch", "sklearn", "nilearn", "pandas", "matplotlib"}


def test_a_closed_pipe_is_no_error(tmp_path):
    write_plain(tmp_path, small_cohort(4, ["ho48"]))
    reader, writer = os.pipe()
    os.close(reader)
    run = subprocess.run([sys.executable, "-m", "atlasite", "check", tmp_path], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (run.returncode, run.stderr) == (141, b"")
