"""Fits the dynamics model to recorded steps, feeding it its own predictions."""

from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import huber_loss

from foal.core.values import Array
from foal.policies.mpc.network import Network
from foal.policies.mpc.settings import FitConfig

WARM_UP = 10
LEAST_SHARE = 0.4  # of the updates, however long they take
MOST_JUDGED = 2048  # windows


class Fitter:
    def __init__(self, network: Network, importance: Array, config: FitConfig, seed: int) -> None:
        """`importance` weighs each feature in the loss."""
        self.network, self._config = network, config
        self._rng = np.random.default_rng(seed)
        self._importance = torch.as_tensor(importance / importance.mean()).to(network.scales)
        self._optimiser = torch.optim.AdamW(
            network.parameters(), betas=(0.9, 0.99), weight_decay=config.weight_decay, fused=True
        )
        self._rows = network.scales.new_empty(0)  # a state, then its inputs; episodes end to end
        self._known, self._starts = 0, np.empty(0, dtype=int)  # rows in use; where windows start

    def add(self, states: Array, inputs: Array) -> None:
        """One unbroken stretch: `inputs[t]` led from `states[t]` to `states[t + 1]`."""
        history = (len(self.network.scales) - inputs.shape[1]) // states.shape[1]
        starts = np.arange(history - 1, len(states) - self._config.unroll_steps)
        self._starts = np.concatenate([self._starts, self._known + starts])
        rows, end = torch.as_tensor(np.hstack([states, inputs])), self._known + len(states)
        if end > len(self._rows):
            self._rows.resize_(2 * end, rows.shape[1])  # keeps the rows that it has
        self._rows[self._known : end], self._known = rows, end

    @property
    def windows(self) -> int:
        return len(self._starts)

    def fit(self, time_used: Callable[[], float] = lambda: 0.0) -> None:
        """Once the share of its time that is used runs ahead of the updates, it makes fewer."""
        config = self._config
        parameters = list(self.network.parameters())
        for update in range(config.updates):
            done = update / config.updates
            if (done := max(done, min(time_used(), done / LEAST_SHARE))) >= 1:
                break
            share = min((update + 1) / WARM_UP, 1.0, 0.05 + 1.9 * (1 - done))
            self._optimiser.param_groups[0]["lr"] = config.learning_rate * share
            self._optimiser.zero_grad()
            loss = self._loss(self.network, self._rng.choice(self._starts, config.batch))
            torch.autograd.backward(loss)
            torch.nn.utils.clip_grad_norm_(parameters, 1.0, foreach=True)
            self._optimiser.step()

    @torch.no_grad()
    def loss(self, network: Network, first_window: int = 0) -> float:
        starts = self._starts[first_window:]
        return float(self._loss(network, starts[:: 1 + len(starts) // MOST_JUDGED]))

    def _loss(self, network: Network, starts: NDArray[np.int_]) -> Tensor:
        size = len(self._importance)
        states, inputs = self._rows[:, :size], self._rows[:, size:]
        back = np.arange((len(network.scales) - inputs.shape[1]) // size)
        ahead = torch.as_tensor(starts[:, None] + np.arange(self._config.unroll_steps))
        predicted = network(
            states[torch.as_tensor(starts[:, None] - back)].flatten(1), inputs[ahead]
        )
        error = (predicted - states[ahead + 1]) / network.scales[:size]
        return (huber_loss(error, torch.zeros_like(error), "none") * self._importance).mean()
