"""Real Dask workers, on loopback. test_dispatch.py has the rules for GPUs and memory."""

import asyncio

import pytest
from distributed.comm import connect

from atlasite.runner.executor import local
from atlasite.runner.executor.local import run_locally
from atlasite.runner.executor.workers import Failure
from worker_tasks import perform

pytestmark = pytest.mark.slow


def test_a_failed_or_dead_worker_costs_only_its_task(capfd, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "8")
    results = dict(run_locally(perform, [["a", "crash", "b"], ["raise"], ["c"], ["killed"]], ["cpu"]))
    assert {task for task, result in results.items() if isinstance(result, Failure)} == {"crash", "raise", "killed"}
    assert results["raise"].summary == "ZeroDivisionError: on purpose"
    assert "lack of memory" in results["killed"].summary
    assert results["a"][0] != results["b"][0] == results["c"][0]
    assert results["c"][1:] == ("cpu", "1")
    assert capfd.readouterr().err == "A fit ran out of memory on cpu, and will be tried alone.\n"


def test_a_run_listens_on_loopback_only_and_serves_no_other_program():
    async def greet(address):
        await (await connect(address, timeout=2)).close()

    with local._local_workers(["cpu"]) as [worker]:
        of_worker, of_run = worker.submit(perform, "sockets", "cpu").result(timeout=300)
        assert of_worker and of_run
        assert {host for host, _ in (*of_worker, *of_run)} == {"127.0.0.1"}
        for address in (worker.client.scheduler.address, *worker.client.nthreads()):
            asyncio.run(greet(address))
            with pytest.raises(OSError, match="closed"):  # an ordinary Dask client, which lacks the secret
                asyncio.run(greet(address.replace("atlasite://", "tcp://")))
    assert not worker.process.is_alive()
