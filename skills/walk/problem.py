"""Walking as the planner sees it: a model behind the gait generator, and a score."""

from itertools import pairwise

import numpy as np

from foal.core.protocols import Reward
from foal.core.values import Array, Arrays, PlanRequest
from foal.policies.gait import Gait
from foal.policies.mpc import observation as seen
from foal.policies.mpc.dynamics import Dynamics, load_dynamics
from foal.skills.walk.reward import Fields, follow_command
from foal.skills.walk.settings import WalkConfig

# Stored beside the network: how far its data goes.
ACTION_LIMIT, PRACTISED_M_S = "trust.action_limit", "trust.practised_m_s"


class GaitModel:
    """A state is the recent observations, newest first, then the phase and the previous action."""

    def __init__(self, gait: Gait, dynamics: Dynamics, action_limit: float) -> None:
        self._gait, self._dynamics, self.action_limit = gait, dynamics, action_limit
        self._phase_at = -1 - gait.actions

    def rollout(self, state: Array, actions: Array) -> Array:
        at = self._phase_at
        inputs = self._gait.inputs(state[at : at + 1], state[None, at + 1 :], actions)
        return self._dynamics(state[:at], inputs)

    def advance(self, state: Array, actions: Array) -> Array:
        at, gait = self._phase_at, self._gait
        newest_first = self.rollout(state, actions[None].astype(np.float32))[0, ::-1].ravel()
        history = np.concatenate([newest_first, state[:at]])[: len(state) + at]
        phase = state[at] + gait.frequency_hz(actions).sum() * gait.step_s
        return np.concatenate([history, [phase], actions[-1]])


class WalkProblem:
    def __init__(
        self, gait: Gait, config: WalkConfig, reward: Reward, needs_command: bool, device: str
    ) -> None:
        self.step_s, self.actions, self.needs_command = gait.step_s, gait.actions, needs_command
        self.gait, self._config, self.reward, self._device = gait, config, reward, device
        self.scales = np.concatenate([*[seen.SCALES] * config.network.history, gait.input_scales()])

    def blank_weights(self) -> Arrays:
        """Weights of the right shapes, which predict that nothing changes."""
        sizes = [len(self.scales), *self._config.network.hidden]
        shapes = {f"hidden.{i}": (out, into) for i, (into, out) in enumerate(pairwise(sizes))}
        shapes["output"] = seen.SIZE, sizes[-1]
        weights: Arrays = {f"{name}.weight": np.zeros(shape) for name, shape in shapes.items()}
        weights |= {f"{name}.bias": np.zeros(shape[0]) for name, shape in shapes.items()}
        weights |= {ACTION_LIMIT: np.ones(1), PRACTISED_M_S: np.zeros(1)}
        return weights | {"skip.weight": np.zeros((seen.SIZE, sizes[0])), "scales": self.scales}

    def check(self, weights: Arrays) -> None:
        blank = self.blank_weights()
        for name in sorted({*blank, *weights}):
            found, needed = (np.shape(w[name]) if name in w else None for w in (weights, blank))
            if found != needed:
                raise ValueError(f"{name} has shape {found}, where the settings need {needed}")
            if not np.isfinite(weights[name]).all() or (
                name == "scales" and not all(weights[name])
            ):
                raise ValueError(f"{name} holds a value that cannot be used")

    def model(self, weights: Arrays) -> GaitModel:
        self.check(weights)
        return GaitModel(
            self.gait, load_dynamics(weights, self._device), float(weights[ACTION_LIMIT][0])
        )

    def top_speed_m_s(self, weights: Arrays) -> float:
        return float(weights[PRACTISED_M_S][0])

    def score(
        self, features: Array, actions: Array, previous: Array, request: PlanRequest
    ) -> Array:
        steps, costs = self.fields(features, request.goal), self._config.steadiness
        sway = costs.tilt * (steps.roll_rad**2 + steps.pitch_rad**2)
        sway += costs.tilt_rate * (steps.roll_rad_s**2 + steps.pitch_rad_s**2)
        reward = (follow_command if request.stopping else self.reward)(steps)
        flat, jump = actions.reshape(len(actions), -1), actions[:, 0] - previous.astype(np.float32)
        score: Array = (reward - sway).sum(axis=1) / features.shape[1]
        score -= costs.action / flat.shape[1] * np.einsum("ki,ki->k", flat, flat)
        score -= costs.jump / self.actions * np.einsum("ki,ki->k", jump, jump)
        if costs.lean:
            mean = np.ones(actions.shape[1], np.float32) @ actions / actions.shape[1]
            score -= costs.lean / self.actions * np.einsum("ki,ki->k", mean, mean)
        return score

    def fields(self, observations: Array, goal: Array) -> Fields:
        return Fields(observations, goal, self.gait.stance_m, self.step_s)

    def period_steps(self, actions: Array) -> int:
        """A stride is held, but foot offsets swing with the cycle."""
        return self.gait.period_steps(actions) if self._config.action_space == "feet" else 1

    def rehearsal(self) -> tuple[Arrays, PlanRequest]:
        state = np.zeros(seen.SIZE * self._config.network.history + 1 + self.actions)
        committed = np.zeros((1, self.actions))
        return self.blank_weights(), PlanRequest(0, state, committed, np.zeros(6), 0.0, False, 0.0)
