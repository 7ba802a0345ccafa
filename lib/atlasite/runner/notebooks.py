"""Executing a notebook with papermill."""

import os
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from atlasite.files import BUNDLED
from atlasite.io.outputs import OutputFolder

MAX_SOCKET_PATH = 100  # bytes; macOS allows 103, and the kernel's manager adds a number
KERNEL_ARGUMENTS = (
    "--log-level=CRITICAL",  # or it reports the interrupt that shuts it down
    # At Python's usual threshold, a fifth of the imports' time goes on looking for garbage.
    "--IPKernelApp.exec_lines=import gc; gc.set_threshold(50_000)",
)


@dataclass(frozen=True, eq=False)
class NotebookRun:
    """A notebook to execute.

    Attributes
    ----------
    name : str
        Its file's name, without the suffix.
    folder : Path
        Its working directory, inside the dataset's output folder. It receives the executed notebook.
    parameters : dict
        Replace the values in its first cell.
    """

    name: str
    folder: Path
    parameters: dict[str, Any]


def kernel_address(folder: str) -> dict[str, str]:
    """Return how to reach a kernel: by sockets in ``folder`` if possible, since kernels race for TCP ports."""
    sockets = f"{folder}/ipc"
    if sys.platform != "win32" and len(os.fsencode(sockets)) <= MAX_SOCKET_PATH:
        return {"transport": "ipc", "ip": sockets}
    return {"transport": "tcp", "ip": "127.0.0.1"}


def execute_notebook(run: NotebookRun, _device: str) -> None:
    """Execute a notebook, and save it with its outputs even if a cell fails.

    Call this on a worker, since papermill changes the working directory.

    Parameters
    ----------
    run : NotebookRun
        The notebook and its parameters.
    _device : str
        Ignored; the executor passes one to every task.
    """
    import nbformat
    import papermill
    from jupyter_client.kernelspec import KernelSpecManager
    from jupyter_client.manager import AsyncKernelManager

    run.folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:

        class Manager(AsyncKernelManager):
            """Starts this very Python, whichever kernels the user has installed."""

            def __init__(self, **options: Any) -> None:
                own_python = KernelSpecManager(kernel_dirs=[])
                super().__init__(kernel_spec_manager=own_python, **kernel_address(scratch), **options)

        executed = Path(scratch) / "executed.ipynb"
        try:
            papermill.execute_notebook(
                BUNDLED / "notebooks" / f"{run.name}.ipynb",
                executed,
                run.parameters,
                cwd=run.folder,
                progress_bar=False,
                request_save_on_cell_execute=False,
                start_timeout=300,
                extra_arguments=list(KERNEL_ARGUMENTS),
                shutdown_kernel="immediate",  # its files are written by then, and unloading its modules takes a second
                kernel_manager_class=Manager,
            )
        except papermill.PapermillExecutionError as error:
            raise RuntimeError(f"{error.ename}: {error.evalue}") from error
        finally:
            if executed.exists():
                notebook = nbformat.read(executed, as_version=4)
                notebook.metadata.pop("papermill")  # it holds this machine's paths
                name = f"{run.folder.name}/{run.name}.ipynb"
                OutputFolder(run.folder.parent, "run").write({name: nbformat.writes(notebook)})
