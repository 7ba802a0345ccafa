import nbformat
import pytest

from atlasite.runner import notebooks
from atlasite.runner.notebooks import NotebookRun, execute_notebook, kernel_address

pytestmark = pytest.mark.slow


def test_only_a_short_path_on_a_unix_gets_sockets(monkeypatch):
    assert kernel_address("/tmp/a")["transport"] == "ipc"
    assert kernel_address("/tmp/" + "a" * 100) == {"transport": "tcp", "ip": "127.0.0.1"}
    monkeypatch.setattr("sys.platform", "win32")
    assert kernel_address("C:/a") == {"transport": "tcp", "ip": "127.0.0.1"}


def test_a_notebook_runs_over_tcp(tmp_path, monkeypatch):
    kernel = {"kernelspec": {"name": "python3", "language": "python", "display_name": "Python"}}
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell("print(6 * 7)")], metadata=kernel)
    (tmp_path / "notebooks").mkdir()
    nbformat.write(notebook, tmp_path / "notebooks/one.ipynb")
    monkeypatch.setattr(notebooks, "BUNDLED", tmp_path)
    monkeypatch.setattr(notebooks, "MAX_SOCKET_PATH", 0)
    execute_notebook(NotebookRun("one", tmp_path / "out", {}), "cpu")
    assert nbformat.read(tmp_path / "out/one.ipynb", 4).cells[-1].outputs[0].text == "42\n"
