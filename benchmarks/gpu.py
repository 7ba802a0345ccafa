"""AIDFusion's rounding errors on each device, then ``atlasite doctor --benchmark``: python benchmarks/gpu.py"""

import sys
from copy import deepcopy

import torch
from aidfusion import BATCH, alone, prepare
from torch import Tensor

from atlasite import cli
from atlasite.runner.executor.hardware import choose_gpus


def errors(device: str) -> tuple[float, float]:
    """The relative errors of the loss and its gradient in float32, against float64 on the CPU, without dropout."""
    network, inputs = prepare(0)

    def differentiate(device: str, dtype: torch.dtype) -> list[Tensor]:
        copy = deepcopy(network).to(device, dtype)
        loss = copy.measure([one.to(device, dtype) for one in inputs], torch.arange(BATCH, device=device) % 2)["loss"]
        gradients = torch.autograd.grad(loss, list(copy.parameters()))
        return [one.detach().cpu().double() for one in (loss, torch.cat([one.flatten() for one in gradients]))]

    pairs = zip(differentiate(device, torch.float32), differentiate("cpu", torch.float64), strict=True)
    loss, gradient = (float((found - exact).norm() / exact.norm()) for found, exact in pairs)
    return loss, gradient


def main() -> int:
    for device in ("cpu", *(gpu.device for gpu in choose_gpus("auto")[0])):
        loss, gradient = alone(errors, device)
        print(f"- Against float64, on {device}: the loss is off by {loss:.0e} and its gradient by {gradient:.0e}")
    return cli.main(["doctor", "--benchmark"])


if __name__ == "__main__":
    sys.exit(main())
