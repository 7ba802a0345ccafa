"""How fast AIDFusion trains on a CPU, as ratios measured in one run: ``python benchmarks/aidfusion.py``.

Every measurement has a fresh one-thread process. Competing tasks take turns, and their median times are compared.
"""

import os
import resource
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from copy import deepcopy
from dataclasses import replace
from functools import cache, partial
from importlib.util import find_spec
from itertools import repeat
from multiprocessing import Manager, get_context
from threading import Barrier
from typing import Any

import numpy as np
import torch
from joblib import cpu_count
from threadpoolctl import threadpool_limits
from torch import Tensor, nn
from torch.utils.flop_counter import FlopCounterMode

from atlasite import AIDFusion, synthetic_cohort
from atlasite.data.scans import Scans
from atlasite.methods.common.training.layers import EDGE_THRESHOLD
from atlasite.methods.common.training.loop import make_optimiser
from atlasite.runner.executor.local import WORKER_ENVIRONMENT

ATLASES = ("schaefer100", "aal116")
BATCH = 51
ABIDE_SCANS = 871
PRODUCT_SIZE = 2048


def prepare(dropout: float) -> tuple[Any, list[Tensor]]:
    """Our network in training mode, at the paper's width and with every scan pooled; and one batch for it."""
    cohort = synthetic_cohort(BATCH, atlases=ATLASES)
    model = AIDFusion(width=100, dropout=dropout, max_epochs=1, calibrate=False).fit(
        cohort.scans[:6], cohort.labels[:6]
    )
    network: Any = model.network_
    network.variant = replace(model.recipe, pooled_scans=None)
    return network.train(), [torch.tensor(cohort.scans.connectivity(one, dtype=np.float32)) for one in ATLASES]


def training_step(network: Any, inputs: Sequence[Tensor]) -> Callable[[], float]:
    optimiser = make_optimiser(network, 1e-4)

    def step() -> float:
        optimiser.zero_grad()
        loss = network.measure(inputs, torch.arange(BATCH) % 2)["loss"]
        loss.backward()
        optimiser.step()
        return loss.item()

    return step


def median_seconds(tasks: Mapping[str, Callable], rounds: int, barrier: Barrier | None = None) -> dict[str, float]:
    """The first round only warms up. With a barrier, all processes do the same task at the same time."""
    seconds: dict[str, list[float]] = {name: [] for name in tasks}
    for _ in range(1 + rounds):
        for name, task in tasks.items():
            if barrier:
                barrier.wait(timeout=300)
            start = time.perf_counter()
            task()
            seconds[name].append(time.perf_counter() - start)
    return {name: float(np.median(times[1:])) for name, times in seconds.items()}


def rates(barrier: Barrier) -> dict[str, float]:
    """GFLOP/s of one core. A step is credited with the matrix products that it executes, and nothing else."""
    step, matrix = training_step(*prepare(0)), torch.randn(PRODUCT_SIZE, PRODUCT_SIZE)
    with FlopCounterMode(display=False) as counter:
        step()
    tasks = {
        "step": step,
        "dropout": training_step(*prepare(0.5)),
        "torch": lambda: matrix @ matrix,
        "numpy": lambda: matrix.numpy() @ matrix.numpy(),
    }
    work = dict.fromkeys(["step", "dropout"], counter.get_total_flops())
    work |= dict.fromkeys(["torch", "numpy"], 2 * PRODUCT_SIZE**3)
    return {name: work[name] / seconds / 1e9 for name, seconds in median_seconds(tasks, 9, barrier).items()}


class SparseConvolution(nn.Module):
    """Â H by DGL's ``GraphConv``, with a graph per scan. ``rebatch`` joins them anew each time, as shuffling needs."""

    def __init__(self, adjacencies: Sequence[Tensor], *, rebatch: bool) -> None:
        import dgl

        super().__init__()
        graphs = [dgl.graph(one.T.nonzero(as_tuple=True), num_nodes=len(one)) for one in adjacencies]
        join = partial(dgl.batch, graphs)
        self.graph = join if rebatch else cache(join)
        self.convolve = dgl.nn.GraphConv(1, 1, weight=False, bias=False, allow_zero_in_degree=True)

    def forward(self, nodes: Tensor) -> Tensor:
        return self.convolve(self.graph(), nodes.flatten(end_dim=1)).view_as(nodes)


def on_dgl(dense: Any, inputs: Sequence[Tensor], *, rebatch: bool) -> Any:
    """A copy of the network whose graph convolutions are DGL's, for this one batch."""
    network = deepcopy(dense)
    messages, network.messages = network.messages, None
    network.message_transform = messages.transform
    between_atlases = SparseConvolution([messages.adjacency] * BATCH, rebatch=False)
    encode_atlases = network.encode

    def encode(batch: Sequence[Tensor]) -> Sequence[Tensor]:
        nodes = torch.cat(encode_atlases(batch), dim=1)
        nodes = nodes + messages.transform(between_atlases(nodes)).relu()
        return nodes.split([one.shape[1] for one in batch], dim=1)

    network.encode = encode
    for pool, correlations in zip(network.pools, inputs, strict=True):
        within_scans = SparseConvolution(list(correlations.abs() >= EDGE_THRESHOLD), rebatch=rebatch)
        pool.gather = lambda _, nodes, convolve=within_scans: convolve(nodes)
    return network


def against_dgl() -> str:
    dense, inputs = prepare(0)
    networks = {"shuffled": on_dgl(dense, inputs, rebatch=True), "fixed": on_dgl(dense, inputs, rebatch=False)}
    steps = {name: training_step(network, inputs) for name, network in (networks | {"dense": dense}).items()}
    for _ in range(2):
        losses = [step() for step in steps.values()]
        np.testing.assert_allclose(losses, losses[-1], rtol=1e-4, err_msg="The networks differ.")
    seconds = median_seconds(steps, 5)
    density = np.mean([(one.abs() >= EDGE_THRESHOLD).float().mean() for one in inputs])
    return (
        f"{seconds['shuffled'] / seconds['dense']:.2f}× the dense step's time, or "
        f"{seconds['fixed'] / seconds['dense']:.2f}× without the batching of graphs, which are {density:.0%} full"
    )


def peak_memory() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def fit_cost(atlases: Sequence[str], n_scans: int) -> tuple[float, int]:
    """The seconds and added bytes of a one-epoch fit, connectivity included. The scans repeat a few series."""
    cohort = synthetic_cohort(20, atlases=atlases)[np.arange(n_scans) % 20]
    ids = np.arange(n_scans)
    scans = Scans(ids, ids, cohort.sites, cohort.scans.signals)
    make_optimiser(nn.Linear(1, 1), 1e-4)  # torch imports much of itself for the first optimiser
    before, start = peak_memory(), time.perf_counter()
    AIDFusion(width=100, max_epochs=1, batch_fraction=0.1, calibrate=False).fit(scans, cohort.labels)
    return time.perf_counter() - start, peak_memory() - before


def one_thread() -> None:
    threadpool_limits(1)
    torch.set_num_threads(1)


def processes(count: int) -> ProcessPoolExecutor:
    return ProcessPoolExecutor(count, get_context("spawn"), one_thread)


def alone(function: Callable, *arguments: Any) -> Any:
    with processes(1) as pool:
        return pool.submit(function, *arguments).result()


def main() -> None:
    os.environ.update(WORKER_ENVIRONMENT)  # as for the runner's workers
    cores = cpu_count()
    print(f"AIDFusion on {' + '.join(ATLASES)}, batch {BATCH}; torch {torch.__version__}")
    with Manager() as manager, processes(cores) as pool:
        each = list(pool.map(rates, repeat(manager.Barrier(cores), cores)))
    rate = {name: sum(one[name] for one in each) for name in each[0]}
    print(f"A step without dropout, all {cores} cores busy: {rate['step']:.0f} GFLOP/s")
    for library in ("torch", "numpy"):
        print(f"  {rate['step'] / rate[library]:.0%} of {library}'s float32 product rate, {rate[library]:.0f} GFLOP/s")
    print(f"Dropout 0.5 adds {rate['step'] / rate['dropout'] - 1:.0%} to a step")
    print(f"On DGL's sparse layers: {alone(against_dgl) if find_spec('dgl') else 'not run, for lack of DGL'}")

    print("A fit of one epoch, with ten times the cohort and so ten times the batch:")
    for atlases, n_scans in [(ATLASES, ABIDE_SCANS), (("schaefer1000", "aal116"), 27)]:
        (seconds, memory), (more_seconds, more_memory) = (alone(fit_cost, atlases, n) for n in (n_scans, 10 * n_scans))
        print(
            f"  {' + '.join(atlases)}, {n_scans} to {10 * n_scans} scans: {more_seconds / seconds:.1f}× the time "
            f"({more_seconds:.0f} s), {more_memory / memory:.1f}× the memory ({more_memory / 1e9:.1f} GB)"
        )


if __name__ == "__main__":
    main()
