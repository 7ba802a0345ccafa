"""What each of AIDFusion's shortcuts saves in a training step: ``python benchmarks/shortcuts.py``.

Each is replaced in turn by its plain form. The batches have ABIDE's sizes, with synthetic scans, on one thread.
"""

import time
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from torch import Tensor

from atlasite import AIDFusion, synthetic_cohort
from atlasite.methods.aidfusion import layers, network
from atlasite.methods.common.training.layers import Dropout

ATLASES, ROUNDS = ["aal116", "ho110"], 15


def embed(layer: Any, correlations: Tensor) -> Tensor:
    projected = layer.project(correlations)
    return layer.dropout(projected + layer.mix(projected + layer.identity))


def attention(layer: Any, regions: Tensor, nodes: Tensor) -> Tensor:
    return (layer.query(regions) @ layer.key(nodes).mT / regions.shape[-1] ** 0.5).softmax(dim=-1)


def attended(layer: Any, weights: Tensor, nodes: Tensor) -> Tensor:
    return layer.output(weights @ layer.value(nodes))


def messages(layer: Any, atlases: Sequence[Tensor]) -> Sequence[Tensor]:
    nodes = torch.cat(list(atlases), dim=1)
    return (nodes + layer.transform(layer.adjacency @ nodes).relu()).split([one.shape[1] for one in atlases], dim=1)


def dropout(layer: Any, values: Tensor) -> Tensor:
    return torch.nn.functional.dropout(values, layer.rate, layer.training)


PLAIN_FORMS: dict[str, list[tuple[Any, str, Any]]] = {
    "nothing": [],
    "Multiplying consecutive weights first": [
        (layers.IdentityEmbedding, "forward", embed),
        (layers.ProjectedTransformer, "attention", attention),
        (layers.ProjectedTransformer, "attended", attended),
    ],
    "Skipping the empty blocks of A": [(layers.MessagePassing, "forward", messages)],
    "Dropout masks from a pool": [(Dropout, "forward", dropout)],
    "A few scans at a time": [(network, "cache_sized", lambda batch: [batch])],
}


def compare(variant: Any, batch: int) -> None:
    cohort = synthetic_cohort(batch, atlases=ATLASES)
    model = (
        AIDFusion(variant=variant, max_epochs=1, calibrate=False)
        .fit(cohort.scans[:8], cohort.labels[:8])
        .network_.train()
    )
    inputs = [torch.tensor(cohort.scans.connectivity(name, dtype=np.float32)) for name in ATLASES]
    seconds: dict[str, list[float]] = {name: [] for name in PLAIN_FORMS}
    for _ in range(ROUNDS):
        for name, replacements in PLAIN_FORMS.items():
            with ExitStack() as stack:
                for replacement in replacements:
                    stack.enter_context(patch.object(*replacement))
                start = time.process_time()
                model.measure(inputs, torch.arange(batch) % 2)["loss"].backward()
                seconds[name].append(time.process_time() - start)
    usual = np.median(seconds.pop("nothing"))
    for name, times in seconds.items():
        print(f"{variant}, {batch} scans. {name}: the plain form takes {np.median(times) / usual - 1:+.0%}")


if __name__ == "__main__":
    torch.set_num_threads(1)
    compare("regional", 32)
    compare("released", 87)
