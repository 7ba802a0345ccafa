"""How the settings and arrays of a model file of an earlier format become today's. Its scores stay as they were."""

from typing import Any

import numpy as np

Arrays = dict[str, np.ndarray]
NETWORK = "networks/0/"


def _aidfusion(settings: dict[str, Any], arrays: Arrays) -> None:
    """Turn format 1's ``paper`` variant into ``regional``, which has its layers, with constant readout weights."""
    from atlasite.methods.aidfusion.layers import READOUT_FACTOR  # only this method waits for torch
    from atlasite.methods.aidfusion.network import idle_weights

    for name in [name for name in arrays if name.startswith("network/")]:
        arrays[name.replace("network/", NETWORK)] = arrays.pop(name)
    width, regions = settings["width"], arrays["regions"].tolist()
    if f"{NETWORK}transformers.0.output.weight" not in arrays:  # atlasite 0.1.0 had no projection after attention
        settings["monitor"] = "loss"
        for atlas in range(len(regions)):
            arrays[f"{NETWORK}transformers.{atlas}.output.weight"] = np.eye(width, dtype=np.float32)
            arrays[f"{NETWORK}transformers.{atlas}.output.bias"] = np.zeros(width, np.float32)
        if settings["variant"] == "released":
            arrays |= {
                f"{NETWORK}idle.{name}": one.detach().numpy() for name, one in idle_weights(regions, width).items()
            }
    if settings["variant"] == "paper":
        settings |= {"variant": "regional", "schedule": "plateau", "calibrate": False}
        for atlas, size in enumerate(regions):
            arrays[f"{NETWORK}readouts.{atlas}.weights"] = np.full(
                (size, width), size**-0.5 / READOUT_FACTOR, np.float32
            )
    arrays |= {"gain": np.array(1.0), "offsets": np.zeros(len(arrays["classes"]))}


def _malrr(settings: dict[str, Any], arrays: Arrays) -> None:
    """Set what format 1 left unsaid: Algorithm 1 with C = 1, no offsets, and the α and β that its search chose."""
    settings |= {"solver": "paper", "C": 1.0, "beta": arrays["beta"].item()}
    arrays |= {"choice/alpha": arrays.pop("alpha"), "choice/C": np.array(1.0), "tolerance": np.array(1e-7)}
    if settings["n_components"] is not None:
        arrays["choice/n_components"] = np.array(settings["n_components"])
    for atlas in arrays["atlases"].tolist():
        arrays.setdefault(f"regions/{atlas}", np.array(None))  # atlasite 0.1.0 did not count them


def upgrade(version: int, method: str, settings: dict[str, Any], arrays: Arrays) -> None:
    """Change the ``settings`` and ``arrays`` of a file of this format in place. Format 3 only added optional parts."""
    if version < 2:
        settings.setdefault("class_weight", None)
        if method in (steps := {"aidfusion": _aidfusion, "malrr": _malrr}):
            steps[method](settings, arrays)
