"""The actor as it runs in a control tick: plain arrays, and no torch."""

import numpy as np

from foal.core.values import Array, Arrays

LOG_SPREAD = (-5.0, 1.0)


class Actor:
    """A ReLU network gives the mean and the log spread of a Gaussian, which tanh then squashes."""

    def __init__(self, arrays: Arrays, observations: int, actions: int) -> None:
        """Raises ValueError unless these are sound weights for this many inputs and actions."""
        self._layers: list[tuple[Array, Array]] = []
        width = observations
        while (weight := arrays.get(f"actor.{len(self._layers)}.weight")) is not None:
            bias = arrays.get(f"actor.{len(self._layers)}.bias")
            if bias is None or bias.ndim != 1 or weight.shape != (width, len(bias)):
                raise ValueError(f"layer {len(self._layers)} of the actor has the wrong shape")
            if not (np.isfinite(weight).all() and np.isfinite(bias).all()):
                raise ValueError("the actor holds a value that is not finite")
            self._layers.append((weight, bias))
            width = len(bias)
        if not self._layers or width != 2 * actions:
            raise ValueError(f"it holds no actor for {actions} actions")

    def __call__(self, observations: Array, noise: Array | float = 0.0) -> Array:
        """[N, inputs] to actions [N, A] within 1 of zero. `noise` is in units of the spread."""
        x: Array = observations.astype(np.float32)
        for weight, bias in self._layers[:-1]:
            x = np.maximum(x @ weight + bias, 0)
        x = x @ self._layers[-1][0] + self._layers[-1][1]
        mean, log_spread = x[:, : x.shape[1] // 2], x[:, x.shape[1] // 2 :]
        actions: Array = np.tanh(mean + np.exp(log_spread.clip(*LOG_SPREAD)) * noise)
        return actions
