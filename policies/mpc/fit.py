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
        self._episodes: list[tuple[Tensor, Tensor]] = []
        self._starts = np.empty(0, dtype=int)  # of the windows, in all episodes laid end to end

    def add(self, states: Array, inputs: Array) -> None:
        """One unbroken stretch: `inputs[t]` led from `states[t]` to `states[t + 1]`."""
        history = (len(self.network.scales) - inputs.shape[1]) // states.shape[1]
        starts = np.arange(history - 1, len(states) - self._config.unroll_steps)
        known = sum(len(episode[0]) for episode in self._episodes)
        self._starts = np.concatenate([self._starts, known + starts])
        like = self.network.scales
        self._episodes.append((torch.as_tensor(states).to(like), torch.as_tensor(inputs).to(like)))

    @property
    def windows(self) -> int:
        return len(self._starts)

    def fit(self, time_used: Callable[[], float] = lambda: 0.0) -> None:
        """Once the share of its time that is used runs ahead of the updates, it makes fewer."""
        config, data = self._config, self._data()
        parameters = list(self.network.parameters())
        for update in range(config.updates):
            done = update / config.updates
            if (done := max(done, min(time_used(), done / LEAST_SHARE))) >= 1:
                break
            share = min((update + 1) / WARM_UP, 1.0, 0.05 + 1.9 * (1 - done))
            self._optimiser.param_groups[0]["lr"] = config.learning_rate * share
            self._optimiser.zero_grad()
            loss = self._loss(self.network, *data, self._rng.choice(self._starts, config.batch))
            torch.autograd.backward(loss)
            torch.nn.utils.clip_grad_norm_(parameters, 1.0, foreach=True)
            self._optimiser.step()

    @torch.no_grad()
    def loss(self, network: Network, first_window: int = 0) -> float:
        starts = self._starts[first_window:]
        return float(self._loss(network, *self._data(), starts[:: 1 + len(starts) // MOST_JUDGED]))

    def _data(self) -> tuple[Tensor, Tensor]:
        states, inputs = map(torch.cat, zip(*self._episodes, strict=True))
        return states, inputs

    def _loss(
        self, network: Network, states: Tensor, inputs: Tensor, starts: NDArray[np.int_]
    ) -> Tensor:
        size = states.shape[1]
        back = np.arange((len(network.scales) - inputs.shape[1]) // size)
        ahead = torch.as_tensor(starts[:, None] + np.arange(self._config.unroll_steps))
        predicted = network(
            states[torch.as_tensor(starts[:, None] - back)].flatten(1), inputs[ahead]
        )
        error = (predicted - states[ahead + 1]) / network.scales[:size]
        return (huber_loss(error, torch.zeros_like(error), "none") * self._importance).mean()
