"""SAC with DroQ's critics, under a safety constraint."""

from math import exp, log, pi
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from foal.core.values import Arrays
from foal.policies.sac.actor import LOG_SPREAD
from foal.policies.sac.adam import Adam
from foal.policies.sac.ensemble import DroqEnsemble, Ensemble
from foal.policies.sac.settings import SacConfig

CRITICS = 2
COLUMNS = "observation", "action", "reward", "margin", "next_observation", "terminal"
LEAST_SLOPE = 1e-6  # keeps the density of a saturated action finite


class _Draw(NamedTuple):
    """Actions from the policy, and what their gradient needs. All but `log_p` are [N, A]."""

    action: Tensor
    log_p: Tensor
    raw: Tensor  # the action before tanh
    offset: Tensor  # from the mean
    slope: Tensor  # of tanh
    free: Tensor  # whether the spread is within its limits


class Sac:
    """Each critic has two heads: the discounted sum of rewards, and that of safety margins.

    The actor climbs the first, plus its own entropy, plus `multiplier` times the second.
    """

    @torch.inference_mode()
    def __init__(
        self, observations: int, actions: int, config: SacConfig, seed: int, device: str = "cpu"
    ) -> None:
        self._config, self._actions = config, actions
        self._seed = int(np.random.default_rng(seed).integers(2**31))
        self._random = torch.Generator(device).manual_seed(self._seed)
        self._actor = Ensemble([observations, *config.hidden, 2 * actions], 1, self._random)
        self._actor.layers[-1].weight.mul_(0.01)
        self._actor.layers[-1].bias[..., actions:] = log(config.spread)
        sizes = [observations + actions, *config.hidden, 2]
        self._critics = DroqEnsemble(sizes, CRITICS, self._random, config.dropout)
        self._targets = DroqEnsemble(sizes, CRITICS, self._random, config.dropout)
        self._targets.values.copy_(self._critics.values)
        self._log_temperature = self._actor.values.new_full((1,), log(config.temperature))
        self._adams = {
            "actor": Adam(self._actor.values, config.learning_rate),
            "critics": Adam(self._critics.values, config.learning_rate),
            "temperature": Adam(self._log_temperature, config.learning_rate),
        }
        self.multiplier = config.safety.allowed(config.safety.multiplier)
        self.updates = 0

    @property
    def temperature(self) -> float:
        return exp(self._log_temperature.item())

    def constrain(self, margin: float) -> None:
        """One step of dual gradient descent, on a margin that the robot has just had."""
        safety = self._config.safety
        self.multiplier = safety.allowed(self.multiplier - safety.rate * margin)

    @torch.inference_mode()
    def update(self, batch: Arrays) -> None:
        """Learn from a batch with `COLUMNS`, in which `terminal` is 0 or 1."""
        self.updates += 1
        self._random.manual_seed(self._seed + self.updates)  # so it has no state to save
        observation, action, *outcome = (
            torch.as_tensor(batch[name], dtype=torch.float32, device=self._random.device)
            for name in COLUMNS
        )
        self._improve_critics(observation, action, self._backup(*outcome))
        warm = self.updates > self._config.warm_up_updates
        if warm and self.updates % self._config.actor_every == 0:
            self._improve_actor(observation)

    def actor_arrays(self) -> Arrays:
        """For `Actor`."""
        return _copies(self._actor_state())

    def to_arrays(self) -> Arrays:
        """All that `load` needs to go on exactly from here. `Actor` takes these too."""
        counts = {"multiplier": self.multiplier, "updates": self.updates}
        return _copies(self._state()) | {k: np.array([x], float) for k, x in counts.items()}

    @torch.inference_mode()
    def load(self, arrays: Arrays) -> None:
        """Raises ValueError, and changes nothing, unless these are sound and fit its networks."""
        for name, own in self.to_arrays().items():
            if (given := arrays.get(name)) is None:
                raise ValueError(f"{name} is missing")
            if given.shape != own.shape:
                raise ValueError(f"{name} has the shape {given.shape}, not {own.shape}")
            if given.dtype != own.dtype or not np.isfinite(given).all():
                raise ValueError(f"{name} must hold finite numbers of the type {own.dtype}")
            if name.endswith(("square", "steps", "multiplier", "updates")) and given.min() < 0:
                raise ValueError(f"{name} must not be negative")
        for name, tensor in self._state().items():
            tensor.copy_(torch.from_numpy(arrays[name].copy()))
        self.multiplier = self._config.safety.allowed(float(arrays["multiplier"][0]))
        self.updates = int(arrays["updates"][0])

    def _draw(self, observation: Tensor) -> _Draw:
        mean, wanted = self._actor(observation)[0].chunk(2, 1)
        log_spread = wanted.clamp(*LOG_SPREAD)
        noise = torch.empty_like(log_spread).normal_(generator=self._random)
        offset = log_spread.exp().mul_(noise)
        action = (raw := mean + offset).tanh()
        slope = 1 - action * action
        surprise = (slope + LEAST_SLOPE).log_().add_(log_spread).addcmul_(noise, noise, value=0.5)
        log_p = -0.5 * log(2 * pi) * self._actions - surprise.sum(1)
        return _Draw(action, log_p, raw, offset, slope, log_spread == wanted)

    def _backup(self, reward: Tensor, margin: Tensor, following: Tensor, ended: Tensor) -> Tensor:
        """[N, 2]: what each head should have said."""
        discount, draw = self._config.discount, self._draw(following)
        value, safety = self._targets(torch.cat([following, draw.action], 1)).amin(0).unbind(1)
        # A fall is absorbing: it earns nothing more, and keeps its margin for ever.
        value = (value - self.temperature * draw.log_p) * (1 - ended)
        safety = safety.lerp(margin / (1 - discount), ended)
        now, later = torch.stack([reward, margin], 1), torch.stack([value, safety], 1)
        return now.add_(later, alpha=discount)

    def _improve_critics(self, observation: Tensor, action: Tensor, backup: Tensor) -> None:
        """Descend the mean squared error."""
        error = self._critics(torch.cat([observation, action], 1)).sub_(backup)
        self._critics.backward(error.mul_(2 / error.numel()))
        self._adams["critics"].step(self._critics.gradient)
        self._targets.values.lerp_(self._critics.values, self._config.target_rate)

    def _improve_actor(self, observation: Tensor) -> None:
        """Descend the mean of a loss that is divided by 1 + multiplier:

            temperature log_p + pull raw² - value - multiplier safety

        Value and safety are each the lower critic's. The pull toward zero keeps the actor from
        chasing the errors of young critics. `by_x` is the loss's gradient in x.
        """
        config, temperature = self._config, self.temperature
        draw, share = self._draw(observation), 1 / (len(observation) * (1 + self.multiplier))
        pull = config.caution * temperature + config.safety.restraint * self.multiplier
        heads = self._critics(torch.cat([observation, draw.action], 1))
        by_heads = (heads.flip(0) - heads).sign_().add_(1).mul_(-share / 2)
        by_heads[..., 1].mul_(self.multiplier)
        by_log_p = temperature * share
        by_action = self._critics.input_gradient(by_heads, last=self._actions)
        by_action.addcdiv_(draw.action, draw.slope + LEAST_SLOPE, value=2 * by_log_p)
        by_mean = (by_action * draw.slope).add_(draw.raw, alpha=2 * pull * share)
        by_log_spread = (by_mean * draw.offset - by_log_p) * draw.free
        self._actor.backward(torch.cat([by_mean, by_log_spread], 1)[None])
        self._adams["actor"].step(self._actor.gradient)

        spare_entropy = -config.entropy * self._actions - draw.log_p.mean(0, keepdim=True)
        self._adams["temperature"].step(spare_entropy)

    def _actor_state(self) -> dict[str, Tensor]:
        state: dict[str, Tensor] = {}
        for n, (weight, bias) in enumerate(self._actor.layers):
            state |= {f"actor.{n}.weight": weight[0].T, f"actor.{n}.bias": bias[0, 0]}
        return state

    def _state(self) -> dict[str, Tensor]:
        state = self._actor_state() | {"log_temperature": self._log_temperature}
        for name, ensemble in ("critics", self._critics), ("targets", self._targets):
            for n, (weight, bias) in enumerate(ensemble.layers):
                state |= {f"{name}.{n}.weight": weight.mT, f"{name}.{n}.bias": bias}
        for name, adam in self._adams.items():
            state |= {f"adam.{name}.{key}": x for key, x in adam.state.items()}
        return state


def _copies(tensors: dict[str, Tensor]) -> Arrays:
    return {name: x.cpu().numpy().copy() for name, x in tensors.items()}
