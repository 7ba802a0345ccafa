"""The command under interruption, damage and concurrency. Each run must end with the ledger of an unbroken one."""

import os
import resource
import shutil
import signal
import subprocess
import sys

import distributed
import psutil
import pytest

from atlasite.cli import main
from atlasite.runner.ledger import Ledger
from cohort_files import small_cohort, write_ddnn
from runs import COMMAND, command, is_running, keep_in_process, recorded, wait_for

pytestmark = pytest.mark.slow

RUN = ["smoke", "--only", "04", "--set", "folds=12", "--set", "methods=[]", "--device", "cpu"]
FITS = [*RUN, "--fits-only"]


def tables(folder):
    files = [*(folder / "outputs/smoke").glob("*.csv"), *(folder / "outputs/smoke/tables").iterdir()]
    return {file.name: file.read_text() for file in files}


def entries(folder):
    return sorted(folder.glob("outputs/*/ledger/records/*.npz"))


def start(folder, *arguments):
    return psutil.Popen(
        [*COMMAND, *arguments],
        cwd=folder,
        start_new_session=True,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    with pytest.MonkeyPatch.context() as monkeypatch:
        keep_in_process(monkeypatch)
        assert main(["run", *RUN, "--output-dir", str(folder / "outputs")]) == 0
    return folder


def test_a_killed_run_loses_only_the_fits_in_progress(tmp_path, unbroken, in_process, capsys):
    run = start(tmp_path, *RUN, "--jobs", "2")
    wait_for(lambda: len(entries(tmp_path)) >= 3)
    workers = run.children(recursive=True)
    run.kill()
    wait_for(lambda: not any(map(is_running, workers)))
    survivors = entries(tmp_path)
    assert len(survivors) < len(entries(unbroken))
    survivors[0].write_bytes(survivors[0].read_bytes()[:-40])

    assert main(["run", *RUN]) == 0
    printed = capsys.readouterr()
    assert f"{len(survivors) - 1} fits taken from the ledger" in printed.out
    assert f"{survivors[0].name} is damaged" in printed.err
    assert recorded(tmp_path / "outputs") == recorded(unbroken / "outputs")
    assert tables(tmp_path) == tables(unbroken)


def test_ctrl_c_leaves_no_kernel_or_worker(tmp_path):
    run = start(tmp_path, "smoke", "--only", "01")
    wait_for(lambda: any(child.children() for child in run.children()))
    family = run.children(recursive=True)
    os.killpg(run.pid, signal.SIGINT)
    errors = run.communicate(timeout=120)[1]
    assert (run.returncode, "Traceback" in errors) == (130, False)
    wait_for(lambda: not any(map(is_running, family)), seconds=30)


def test_a_full_disk_is_a_message_and_spoils_nothing(tmp_path, unbroken):
    shutil.copytree(unbroken / "outputs/.cache/cohorts", tmp_path / "outputs/.cache/cohorts")
    shutil.copytree(unbroken / "outputs/smoke", tmp_path / "outputs/smoke", ignore=shutil.ignore_patterns("records"))
    room = (max(path.stat().st_size for path in entries(unbroken)) - 200,) * 2  # bytes a file: enough for some entries
    run = command(tmp_path, *FITS, "--jobs", "1", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, room))
    assert (run.returncode, "Traceback" in run.stderr, "disk space" in run.stderr) == (2, False, True)
    assert not list(tmp_path.rglob("*.partial"))
    assert recorded(tmp_path / "outputs").items() <= recorded(unbroken / "outputs").items()


def test_two_runs_at_once(tmp_path, unbroken):
    runs = [start(tmp_path, *RUN, "--jobs", "1") for _ in range(2)]
    errors = [run.communicate(timeout=900)[1] for run in runs]
    assert [run.returncode for run in runs] == [0, 0], errors
    assert tables(tmp_path) == tables(unbroken)


def test_failed_fits_are_reported_and_the_others_go_on(tmp_path, in_process, capsys):
    assert main(["run", "smoke", "--only", "04", "--device", "cpu", "--set", "settings.aidfusion.init_lr=1e30"]) == 1
    assert "Failed: smoke: aidfusion" in capsys.readouterr().err
    assert "logistic" in tables(tmp_path)["results.csv"]
    assert "AIDFusion (our variant),aal116to14+schaefer100to8,not run" in tables(tmp_path)["04_resolution_ours.csv"]


def test_a_cluster_that_loses_a_worker_gives_the_same_results(tmp_path, unbroken):
    local = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(tmp_path)}
    with distributed.LocalCluster(n_workers=0, **local) as cluster:
        worker = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address, "--host", "127.0.0.1"]
        worker += ["--no-nanny", "--no-dashboard", "--nthreads", "1", "--local-directory", str(tmp_path)]
        workers = [subprocess.Popen(worker) for _ in range(2)]
        try:
            cluster.wait_for_workers(2, timeout=300)
            run = start(tmp_path, *FITS, "--scheduler", cluster.scheduler_address)
            wait_for(lambda: len(entries(tmp_path)) >= 3)
            workers[0].kill()
            assert len(entries(tmp_path)) < len(entries(unbroken))
            errors = run.communicate(timeout=600)[1]
        finally:
            for one in workers:
                one.kill()
                one.wait()
    assert run.returncode == 0, errors
    assert recorded(tmp_path / "outputs") == recorded(unbroken / "outputs")


def test_a_compute_node_needs_only_the_cache_and_trains_the_same_networks(tmp_path, in_process, capsys):
    write_ddnn(tmp_path / "data/neurocon", small_cohort(12, ("aal116", "schaefer100")))
    small = ["--only", "04", "--fits-only", "--set", "folds=2", "--set", "networks={width: 4, max_epochs: 1}"]
    folders = ["--data-dir", str(tmp_path / "data"), "--output-dir", str(tmp_path / "outputs")]
    assert main(["run", *small, *folders, "--device", "cpu", "--set", "max_network_folds=0"]) == 0
    assert "neurocon: Cohort: 12 scans" in capsys.readouterr().out

    node = tmp_path / "node"
    shutil.copytree(tmp_path / "outputs/.cache", node / "outputs/.cache")
    for name in ("nilearn", "nibabel", "papermill", "dgl", "IPython", "jupyter_client", "seaborn"):
        (node / f"{name}.py").write_text("raise ImportError('not on this node')")
    run = command(node, *small, "--jobs", "1", env=os.environ | {"PYTHONPATH": str(node)})
    assert run.returncode == 0, run.stderr
    records = Ledger(node / "outputs/neurocon/ledger").entries("records")
    assert "aidfusion" in {record.header["fit"]["method"] for record in records}

    assert main(["run", *small, *folders, "--device", "cpu"]) == 0
    assert recorded(node / "outputs", "neurocon").items() <= recorded(tmp_path / "outputs", "neurocon").items()


def test_a_dry_run_counts_the_fits_and_writes_nothing(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["run", "--only", "04", "--dry-run"]) == 0
    printed = capsys.readouterr().out
    assert len(printed.splitlines()) == 4
    assert "40 distinct fits: 0 in the ledger, 40 to compute, roughly" in printed
    assert not list(tmp_path.iterdir())


def test_tables_that_rest_on_a_lost_fit_are_set_aside(tmp_path, unbroken, monkeypatch):
    shutil.copytree(unbroken / "outputs/smoke", tmp_path / "outputs/smoke")
    entries(tmp_path)[0].unlink()
    monkeypatch.chdir(tmp_path)
    assert main(["run", *RUN, "--collect"]) == 0
    [kept] = tmp_path.glob("outputs/smoke/earlier/*/tables/04_resolution.csv")
    assert kept.read_text() == tables(unbroken)[kept.name] != tables(tmp_path)[kept.name]


def test_verify_finds_a_record_that_a_refit_does_not_give(tmp_path, unbroken, in_process, capsys):
    shutil.copytree(unbroken / "outputs", tmp_path / "outputs")
    verify = ["run", *RUN, "--verify", "99"]
    assert main(verify) == 0
    assert "36 the same and 0 different" in capsys.readouterr().out

    ledger = Ledger(tmp_path / "outputs/smoke/ledger")
    entry = next(one for one in ledger.entries("records") if one.header["fit"]["method"] == "logistic")
    ledger.put("records", entry.header["key"], entry.header, entry.arrays | {"scores": entry.arrays["scores"][::-1]})
    before = recorded(tmp_path / "outputs")
    assert main(verify) == 1
    assert "35 the same and 1 different" in capsys.readouterr().out
    assert recorded(tmp_path / "outputs") == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["smoke", "--set", "fods=2"], "Did you mean 'folds'?"),
        (["absent.yaml"], "Check the path."),
        (["smoke", "--set", "synthetic=null", "--set", "cohort.folder=nowhere"], "Check `cohort.folder`"),
    ],
)
def test_bad_input_is_one_line_and_status_2(tmp_path, capsys, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    assert main(["run", *arguments]) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert message in line
