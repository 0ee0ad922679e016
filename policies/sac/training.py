"""Trains SAC on any Gymnasium environment whose actions lie in a box."""

from collections.abc import Callable, Iterator
from typing import Any, cast

import gymnasium
import numpy as np
from gymnasium.spaces import Box

from foal.core.values import Array, Arrays
from foal.policies.sac.actor import Actor
from foal.policies.sac.agent import Sac
from foal.policies.sac.replay import Replay
from foal.policies.sac.settings import SacConfig

Env = gymnasium.Env[Any, Any]
Relabel = Callable[[Arrays, np.random.Generator], Arrays]


class Trainer:
    """Besides Gymnasium's own, it reads these from a step's `info`, where they are given.

    `margin`: how far the step was from unsafe; negative past the limit.
    `action`: the one that was really taken.
    `backlog`: how many steps are already waiting. Updates yield to those.
    `void`: the episode had already ended, so there is nothing to learn.

    `relabel` may turn any sampled steps into other true ones.
    """

    def __init__(
        self,
        env: Env,
        config: SacConfig,
        seed: int,
        device: str = "cpu",
        relabel: Relabel = lambda batch, _: batch,
    ) -> None:
        self._env, self._config, self._relabel = env, config, relabel
        self._box = cast(Box, env.action_space)
        self._sizes = cast(Box, env.observation_space).shape[0], self._box.shape[0]
        self.agent, self.replay = (
            Sac(*self._sizes, config, seed, device),
            Replay(config.memory_steps),
        )
        self._rng = np.random.default_rng(seed)

    def act(self, observation: Array, explore: bool = False) -> Array:
        """In the environment's own units."""
        noise = explore * self._rng.standard_normal(self._sizes[1])
        action = Actor(self.agent.actor_arrays(), *self._sizes)(observation[None], noise)[0]
        low, high = self._box.low, self._box.high
        return cast(Array, (low + (action + 1) / 2 * (high - low)).astype(self._box.dtype))

    def episode(self, on_board: bool = False) -> Iterator[Arrays]:
        """Learn through one episode, and yield each step as the replay holds it.

        With `on_board`, the environment has the actor, and takes None for an action.
        """
        observation, _ = self._env.reset()
        low, high, ended = self._box.low, self._box.high, False
        while not ended:
            action = None if on_board else self.act(observation, explore=True)
            following, reward, terminated, truncated, info = self._env.step(action)
            if info.get("void"):
                return
            taken: Any = info.get("action", action)
            row = {
                "observation": observation,
                "action": 2 * (taken - low) / (high - low) - 1,
                "reward": reward,
                "margin": info.get("margin", 0.0),
                "next_observation": following,
                "terminal": terminated,  # a truncated episode would have gone on, so it bootstraps
            }
            self.replay.add(**row)
            lasts = 1 / (1 - self._config.discount) if terminated else 1  # a fall is absorbing
            self.agent.constrain(lasts * row["margin"])
            if not info.get("backlog"):
                self.learn(self._config.updates_per_step)
            observation, ended = following, terminated or truncated
            yield row

    def learn(self, updates: int) -> None:
        if len(self.replay) >= self._config.first_steps:
            batch = self._config.batch
            rows = self._relabel(self.replay.sample(self._rng, updates * batch), self._rng)
            for at in range(0, updates * batch, batch):
                self.agent.update({name: x[at : at + batch] for name, x in rows.items()})
