"""Four tasks for one policy: forward, backward, and turning each way."""

import numpy as np
from numpy.typing import NDArray

from foal.core.protocols import Exercise, Reward
from foal.core.values import Array, Arrays, Place, Velocity
from foal.policies import scheduler
from foal.policies.action_spaces import Legs
from foal.policies.escort import ESCORT_M_S
from foal.policies.mpc.observation import COMMANDED
from foal.policies.network.on_board import MOST_TRIM
from foal.policies.network.view import View
from foal.skills.safe_walk.settings import SafeWalkConfig
from foal.skills.walk.reward import Fields

# As shares of the limits.
TASKS = {"forward": (1, 0, 0), "backward": (-1, 0, 0), "left": (0, 0, 1), "right": (0, 0, -1)}
DIRECTIONS = np.array(list(TASKS.values()), float)
PACE = 0.5, 1.0
STRAY = np.array([0.25, 0.6, 0.3])  # how far a command may be from its task's own line
ANYWHERE = 0.3  # the share of relabelled commands that belong to no task
FALLEN_RAD, STUMBLED_RAD = 0.8, 0.2  # of tilt; and beyond the margins

# By field: the error that counts as 1, and what it costs.
TRACKED = {"forward_m_s": (0.5, 1.0), "left_m_s": (0.5, 0.2), "yaw_rad_s": (1.0, 0.6)}
UNITS = np.array([unit for unit, _ in TRACKED.values()])
ROUNDING = 0.2


def track_command(steps: Fields) -> Array:
    """How much nearer the command it is than by standing still. Safety is left to the constraint.

    Standing earns nothing, since a constant would drown the critics' gradients.
    """
    reward: Array = np.zeros(())
    for name, (unit, cost) in TRACKED.items():
        command, made = steps[f"command_{name}"] / unit, steps[name] / unit
        reward = reward + cost * (np.hypot(ROUNDING, command) - np.hypot(ROUNDING, made - command))
    return reward


class Directions:
    def __init__(self, config: SafeWalkConfig, legs: Legs) -> None:
        self.reward: Reward = track_command
        self.trial_s = config.practice.trial_s
        self._config, self._legs, self._view = config, legs, View(legs)
        self.observations, self.actions = self._view.size, legs.actions
        self.fallen_margin = min(config.margins.roll_rad, config.margins.pitch_rad) - FALLEN_RAD
        self.stumbled_margin = -STUMBLED_RAD
        self._limits = config.acting.limits.rows()
        self._mirrors = {
            "observation": self._view.mirror.astype(np.float32),
            "next_observation": self._view.mirror.astype(np.float32),
            "action": legs.mirror.astype(np.float32),
        }
        self.chosen, self.escorts, self._practised = 0, 0, np.zeros(len(TASKS))

    def trial(self, robot_s: float, rng: np.random.Generator, place: Place | None) -> Exercise:
        """Of the least practised task, unless another heads for the centre of the pen."""
        if self._config.practice.escort and (way := scheduler.way_back(place, ESCORT_M_S)):
            self.escorts += 1
            return Exercise(*way, exploration=0.0)
        place = place if self._config.practice.schedule else None
        tasks = np.argsort(self._practised, kind="stable").repeat(2)
        commands = self._commands(tasks, rng)
        commands[1::2] *= np.abs(DIRECTIONS[tasks[1::2]])  # each also without straying
        candidates = [Velocity(*row) for row in commands.tolist()]
        best = scheduler.choose(place, self.trial_s, candidates)
        seconds = scheduler.trial_s(place, self.trial_s, candidates[best])
        self.chosen = int(tasks[best])
        self._practised[self.chosen] += seconds
        return Exercise(candidates[best], seconds, exploration=1.0)

    def achieved(self, observations: Array) -> tuple[Velocity, float]:
        """The mean velocity over these steps, and how far it missed their command."""
        made = self._view.motion(observations)[:, COMMANDED].mean(axis=0)
        error = made - self._view.command(observations).mean(axis=0)
        return Velocity(*made.tolist()), float(np.linalg.norm(error / UNITS))

    def fields(self, observations: Array) -> Fields:
        command = self._view.command(observations)
        goal = np.concatenate([command, 0 * command], axis=-1)
        step_s = self._config.acting.step_s
        return Fields(self._view.motion(observations), goal, self._legs.stance_m, step_s)

    def judge(self, observations: Array) -> tuple[Array, Array]:
        steps, limits = self.fields(np.atleast_2d(observations)), self._config.margins
        left_rad = limits.roll_rad - abs(steps.roll_rad), limits.pitch_rad - abs(steps.pitch_rad)
        shape = observations.shape[:-1]
        reward = self.reward(steps) + self._config.upright_reward
        return reward.reshape(shape), np.minimum(*left_rad).reshape(shape)

    def relabel(self, rows: Arrays, rng: np.random.Generator) -> Arrays:
        """A step is as true under any other command, and in a mirror."""
        practice, count = self._config.practice, len(rows["reward"])
        before, after = rows["observation"], rows["next_observation"]
        commands = self._commands(rng.integers(len(TASKS), size=count), rng)
        anywhere = rng.random(count) < ANYWHERE
        low, high = self._limits * (1 + MOST_TRIM)
        commands[anywhere] = rng.uniform(low, high, (anywhere.sum(), 3))
        own = rng.random(count) >= practice.relabel
        commands[own] = self._view.command(after[own])
        self._view.set_command(before, commands)
        self._view.set_command(after, commands)
        rows["reward"] = (self.judge(after)[0] * (1 - rows["terminal"])).astype(np.float32)
        if practice.mirror:
            for name, mirror in self._mirrors.items():
                rows[name][::2] = rows[name][::2] @ mirror
        return rows

    def _commands(self, tasks: NDArray[np.int_], rng: np.random.Generator) -> Array:
        along = DIRECTIONS[tasks]
        stray = STRAY * rng.uniform(-1, 1, along.shape)
        shares = np.where(along, along * rng.uniform(*PACE, (len(along), 1)), stray)
        commands: Array = np.abs(shares) * np.where(shares < 0, *self._limits)
        return commands
