"""The learned dynamics as plain arrays, so that planning on a CPU needs no torch."""

from collections.abc import Callable

import numpy as np
from pydantic import Field, PositiveInt

from foal.core.config import Config
from foal.core.values import Array, Arrays
from foal.policies.mpc.kernel import Kernel

STEP_SIZE = 0.3  # next = now + STEP_SIZE * network, in units of each feature's scale

Dynamics = Callable[[Array, Array], Array]  # recent states and inputs [K, H, U] to states [K, H, S]


class NetworkConfig(Config):
    hidden: list[PositiveInt] = Field(min_length=1, max_length=8)
    history: int = Field(ge=1, le=8)  # how many recent states the network sees


def load_dynamics(weights: Arrays, device: str = "cpu") -> Dynamics:
    if device == "cpu":
        return Kernel(fold(weights))
    from foal.policies.mpc.network import Network  # imports torch

    return Network.from_arrays(weights).to(device).predict


def fold(weights: Arrays) -> list[tuple[Array, Array]]:
    """A `Network`'s layers, with its scales and its residual connection multiplied in."""
    count = sum(name.startswith("hidden.") for name in weights) // 2
    layers = [(weights[f"hidden.{i}.weight"], weights[f"hidden.{i}.bias"]) for i in range(count)]
    scales, bias = weights["scales"], weights["output.bias"]
    layers[0] = layers[0][0] / scales, layers[0][1]
    step = STEP_SIZE * scales[: len(bias)]
    last = step[:, None] * np.hstack([weights["skip.weight"] / scales, weights["output.weight"]])
    return [*layers, (last + np.eye(*last.shape), step * bias)]
