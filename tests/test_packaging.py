"""Installed outside the checkout, with this environment's copies of the dependencies."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from atlasite.studies import METHOD_NOTEBOOKS, NOTEBOOKS

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]
PIP = [sys.executable, "-m", "pip", "--quiet"]
OFFLINE = ["--no-deps", "--no-index", "--no-build-isolation"]


def wheel(source):
    subprocess.run([*PIP, "wheel", *OFFLINE, "--wheel-dir", source.parent, source], check=True)
    return next(source.parent.glob("*.whl"))


def git_url(source):
    author = ["-c", "user.name=test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"]
    for words in (["init", "-q"], ["add", "."], [*author, "commit", "-qm", "Test"]):
        subprocess.run(["git", *words], cwd=source, check=True)
    return f"git+{source.as_uri()}"


def installed(tmp_path, package):
    source, site = tmp_path / "source", tmp_path / "site"
    for folder in ("docs", "lib", "notebooks", "params"):
        shutil.copytree(ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__", ".*"))
    for file in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / file, source)
    subprocess.run([*PIP, "install", *OFFLINE, "--no-compile", "--target", site, package(source)], check=True)
    shutil.rmtree(source)
    return site


def test_a_git_url_installs_every_file_of_the_package(tmp_path):
    site = installed(tmp_path, git_url)
    for folder, place in (("lib/atlasite", ""), ("notebooks", "_bundled/notebooks"), ("params", "_bundled/params")):
        files = [path.relative_to(ROOT / folder) for path in (ROOT / folder).rglob("[!.]*.*")]
        files = [name for name in files if not name.parent.name.startswith((".", "__"))]
        assert files
        assert [name for name in files if not (site / "atlasite" / place / name).exists()] == []


def test_the_installed_command_has_its_notebooks_and_parameters(tmp_path):
    site = installed(tmp_path, wheel)
    bundled = site / "atlasite/_bundled"
    assert sorted(path.stem for path in bundled.glob("notebooks/*.ipynb")) == [*METHOD_NOTEBOOKS, *NOTEBOOKS]
    smoke = bundled / "params/smoke.yaml"
    smoke.write_text(smoke.read_text().replace("name: smoke", "name: installed"))
    arguments = [site / "bin/atlasite", "run", "smoke", "--only", "04", "--set", "methods=[]", "--jobs", "1"]
    subprocess.run(arguments, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(site)}, check=True)
    assert "Logistic regression" in (tmp_path / "outputs/installed/notebooks/04_resolution.html").read_text()
    assert 'id="verdicts"' in (tmp_path / "outputs/manual/evaluation.html").read_text()
