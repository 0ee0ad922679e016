"""The actor as it runs in a control tick: plain arrays, and no torch."""

import numpy as np

from foal.core.values import Array, Arrays

LOG_SPREAD = (-5.0, 1.0)
MOST_LAYERS, MOST_WIDTH = 9, 2048  # as large as `SacConfig` allows
MOST_NORM = 1e4  # of any one array; a trained one has tens


class Actor:
    """A ReLU network gives the mean and the log spread of a Gaussian, which tanh then squashes."""

    def __init__(self, arrays: Arrays, observations: int, actions: int) -> None:
        """Raises ValueError unless these are sound weights for this many inputs and actions."""
        layers, width = [], observations
        for n in range(MOST_LAYERS):
            if f"actor.{n}.weight" not in arrays:
                break
            bias = _sound(arrays, f"actor.{n}.bias", ())
            layers.append((_sound(arrays, f"actor.{n}.weight", (width,)), bias))
            if (width := layers[-1][0].shape[1]) != len(bias):
                raise ValueError(f"actor.{n}.bias has {len(bias)} values, not {width}")
        if sum(name.startswith("actor.") for name in arrays) != 2 * len(layers):
            raise ValueError(f"the actor's layers must count from 0, and be {MOST_LAYERS} at most")
        if not layers or width != 2 * actions:
            raise ValueError(f"it holds no actor for {actions} actions")
        *self._hidden, self._last = layers
        self._actions = actions

    def __call__(self, observations: Array, noise: Array | float = 0.0) -> Array:
        """[N, inputs] to actions [N, A] within 1 of zero. `noise` is in units of the spread."""
        x: Array = observations.astype(np.float32)
        for weight, bias in self._hidden:
            x = np.maximum(x @ weight + bias, 0)
        weight, bias = self._last
        x = x @ weight + bias
        mean, log_spread = x[:, : self._actions], x[:, self._actions :]
        actions: Array = np.tanh(mean + np.exp(log_spread.clip(*LOG_SPREAD)) * noise)
        return actions


def _sound(arrays: Arrays, name: str, rows: tuple[int, ...]) -> Array:
    """The named array, which must have the shape `rows` and then one more axis."""
    if (x := arrays.get(name)) is None:
        raise ValueError(f"{name} is missing")
    if x.dtype != np.float32:
        raise ValueError(f"{name} is {x.dtype}, not float32")
    if x.ndim == 0 or x.shape[:-1] != rows or not 0 < x.shape[-1] <= MOST_WIDTH:
        wanted = ", ".join([*map(str, rows), f"1 to {MOST_WIDTH}"])
        raise ValueError(f"{name} has the shape {x.shape}, not ({wanted})")
    if not np.vdot(x, x) <= MOST_NORM**2:  # one quick pass, which NaN fails too
        raise ValueError(f"{name} holds a value that is huge or not finite")
    return x
