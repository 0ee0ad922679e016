"""SAC with DroQ's critics, under a safety constraint."""

from copy import deepcopy
from itertools import pairwise
from math import log, pi

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from foal.core.values import Arrays
from foal.policies.sac.actor import LOG_SPREAD
from foal.policies.sac.settings import SacConfig


class _Layer(nn.Module):
    def __init__(self, inputs: int, outputs: int, *copies: int) -> None:
        super().__init__()
        self.weight = nn.Parameter((2 * torch.rand(*copies, inputs, outputs) - 1) / inputs**0.5)
        self.bias = nn.Parameter(torch.zeros(*copies, 1, outputs) if copies else torch.zeros(outputs))


class Sac(nn.Module):
    def __init__(
        self, observations: int, actions: int, config: SacConfig, seed: int, device: str = "cpu"
    ) -> None:
        super().__init__()
        torch.manual_seed(seed)
        self._config, self._actions, self._device = config, actions, device
        self.actor = nn.ModuleList(
            _Layer(*x) for x in pairwise([observations, *config.hidden, 2 * actions])
        )
        self.critics = nn.ModuleList(
            _Layer(*x, 2) for x in pairwise([observations + actions, *config.hidden, 2])
        )
        with torch.no_grad():
            self.actor[-1].weight *= 0.01
            self.actor[-1].bias[actions:] = log(config.spread)
        self.targets = deepcopy(self.critics).requires_grad_(False)
        self.log_temperature = nn.Parameter(torch.tensor(log(config.temperature)))
        self.multiplier = config.safety.multiplier * config.safety.enabled
        self.to(device)
        self._critic_list, self._target_list = list(self.critics.parameters()), list(self.targets.parameters())
        self._actor_list = [*self.actor.parameters(), self.log_temperature]
        self._critic_adam = torch.optim.Adam(self._critic_list, config.learning_rate, fused=True)
        self._actor_adam = torch.optim.Adam(self._actor_list, config.learning_rate, fused=True)
        self.updates = 0

    @property
    def temperature(self) -> float:
        return float(self.log_temperature.detach().exp())

    def constrain(self, margin: float) -> None:
        """One step of dual gradient descent, on a margin that the robot has just had."""
        safety = self._config.safety
        if safety.enabled:
            self.multiplier = min(max(self.multiplier - safety.rate * margin, 0.0), safety.most)

    def update(self, batch: Arrays) -> None:
        """Columns: observation, action, reward, margin, next_observation, terminal (0 or 1)."""
        b = {k: torch.from_numpy(np.asarray(x, np.float32)).to(self._device) for k, x in batch.items()}
        discount = self._config.discount
        with torch.no_grad():
            temperature = self.log_temperature.exp()
            action, log_p = self._act(b["next_observation"])
            values = self._values(self.targets, b["next_observation"], action)
            value = values[..., 0].amin(0) - temperature * log_p
            alive = 1 - b["terminal"]
            safety = alive * values[..., 1].mean(0) + b["terminal"] * b["margin"] / (1 - discount)
            target = torch.stack([b["reward"] + discount * alive * value, b["margin"] + discount * safety], 1)
        loss = (self._values(self.critics, b["observation"], b["action"]) - target).square().mean()
        self._critic_adam.zero_grad()
        loss.backward()
        self._critic_adam.step()
        with torch.no_grad():
            torch._foreach_lerp_(self._target_list, self._critic_list, self._config.target_rate)
        self.updates += 1
        if self.updates % self._config.actor_every == 0:
            action, log_p = self._act(b["observation"])
            value, safety = self._values(self.critics, b["observation"], action).mean((0, 1))
            excess = log_p.detach().mean() + self._config.entropy * self._actions
            loss = temperature * log_p.mean() - value - self.multiplier * safety
            loss = loss / (1 + self.multiplier) - self.log_temperature * excess
            self._actor_adam.zero_grad()
            loss.backward(inputs=self._actor_list)
            self._actor_adam.step()

    def actor_arrays(self) -> Arrays:
        """For `Actor`."""
        return {k: x for k, x in self.to_arrays().items() if k.startswith("actor.")}

    def to_arrays(self) -> Arrays:
        arrays = {k: x.cpu().numpy().copy() for k, x in self.state_dict().items()}
        return arrays | {"multiplier": np.array([self.multiplier])}

    def load(self, arrays: Arrays) -> None:
        self.load_state_dict({k: torch.tensor(x) for k, x in arrays.items() if k != "multiplier"})
        self.multiplier = float(arrays["multiplier"][0]) * self._config.safety.enabled

    def _act(self, x: Tensor) -> tuple[Tensor, Tensor]:
        for n, layer in enumerate(self.actor):
            x = torch.addmm(layer.bias, x.relu() if n else x, layer.weight)
        mean, log_spread = x.chunk(2, 1)
        log_spread, noise = log_spread.clamp(*LOG_SPREAD), torch.randn_like(mean)
        action = torch.tanh(mean + log_spread.exp() * noise)
        log_p = -0.5 * noise.square() - log_spread - torch.log(1 + 1e-6 - action.square())
        return action, log_p.sum(1) - 0.5 * log(2 * pi) * self._actions

    def _values(self, layers: nn.ModuleList, observation: Tensor, action: Tensor) -> Tensor:
        x = torch.cat([observation, action], 1).expand(2, -1, -1)
        for n, layer in enumerate(layers):
            if n:
                x = functional.layer_norm(x, x.shape[-1:]).relu()
            x = torch.baddbmm(layer.bias, x, layer.weight)
        return x
