"""Four tasks for one policy: forward, backward, and turning each way."""

import numpy as np

from foal.core.values import Array, Arrays, Place, Velocity
from foal.policies import scheduler
from foal.policies.action_spaces import Legs
from foal.policies.mpc.observation import COMMANDED
from foal.policies.network.view import View
from foal.skills.safe_walk.settings import SafeWalkConfig
from foal.skills.walk.reward import Fields

# As shares of the limits.
TASKS = {"forward": (1, 0, 0), "backward": (-1, 0, 0), "left": (0, 0, 1), "right": (0, 0, -1)}
DIRECTIONS = np.array(list(TASKS.values()), float)
PACE = 0.5, 1.0
STRAY = np.array([0.25, 0.6, 0.3])  # how far a command may be from its task's own line
MISS_M_S, MISS_RAD_S = 0.5, 1.0  # errors that cost alike
FALLEN_RAD = 0.8
import os
X = lambda k, d: float(os.environ.get(k, d))
ALIVE, SOFT, HIND = X("ALIVE", 0.3), X("SOFT", 0.2), X("HIND", 0)


def track_command(steps: Fields) -> Array:
    """Never negative, or else a fall would be a way out."""
    forward = (steps.forward_m_s - steps.command_forward_m_s) / MISS_M_S
    left = (steps.left_m_s - steps.command_left_m_s) / MISS_M_S
    yaw = (steps.yaw_rad_s - steps.command_yaw_rad_s) / MISS_RAD_S
    f = lambda e: np.sqrt(SOFT**2 + e**2) - SOFT
    cf, cl, cy = steps.command_forward_m_s / MISS_M_S, steps.command_left_m_s / MISS_M_S, steps.command_yaw_rad_s / MISS_RAD_S
    reward: Array = ALIVE + f(cf) - f(forward) + X("WL", 0.2) * (f(cl) - f(left)) + X("WY", 0.4) * (f(cy) - f(yaw))
    return reward


class Directions:
    def __init__(self, config: SafeWalkConfig, legs: Legs) -> None:
        self.reward, self.trial_s = track_command, config.practice.trial_s
        self._config, self._legs, self._view = config, legs, View(legs)
        self.observations, self.actions = self._view.size, legs.actions
        self.fallen_margin = float(self._margin(np.array(FALLEN_RAD), np.array(FALLEN_RAD)))
        self._limits = config.acting.limits.rows()
        self._mirrors = self._view.mirror.astype(np.float32), legs.mirror.astype(np.float32)
        self.chosen, self._practised = 0, np.zeros(len(TASKS))

    def trial(
        self, robot_s: float, rng: np.random.Generator, place: Place | None
    ) -> tuple[Velocity, float]:
        """Of the least practised task, unless another heads for the centre of the pen."""
        place = place if self._config.practice.schedule else None
        tasks = np.argsort(self._practised, kind="stable").repeat(2)
        commands = self._commands(tasks, rng)
        commands[1::2] *= np.abs(DIRECTIONS[tasks[1::2]])  # each also without straying
        candidates = [Velocity(*row) for row in commands.tolist()]
        best = scheduler.choose(place, self.trial_s, candidates)
        seconds = scheduler.trial_s(place, self.trial_s, candidates[best])
        self.chosen = int(tasks[best])
        self._practised[self.chosen] += seconds
        return candidates[best], seconds

    def achieved(self, observations: Array) -> tuple[Velocity, float]:
        """The mean velocity over these steps, and how far it missed their command."""
        made = self._view.motion(observations)[:, COMMANDED].mean(axis=0)
        error = made - self._view.command(observations).mean(axis=0)
        return Velocity(*made.tolist()), float(np.linalg.norm(error / (MISS_M_S, MISS_M_S, MISS_RAD_S)))

    def fields(self, observations: Array) -> Fields:
        command = self._view.command(observations)
        goal = np.concatenate([command, 0 * command], axis=-1)
        step_s = self._config.acting.step_s
        return Fields(self._view.motion(observations), goal, self._legs.stance_m, step_s)

    def judge(self, observations: Array) -> tuple[Array, Array]:
        steps = self.fields(np.atleast_2d(observations))
        shape = observations.shape[:-1]
        margin = self._margin(steps.roll_rad, steps.pitch_rad)
        return self.reward(steps).reshape(shape), margin.reshape(shape)

    def relabel(self, rows: Arrays, rng: np.random.Generator) -> Arrays:
        """A step is as true under any other command, and in a mirror."""
        practice, count = self._config.practice, len(rows["reward"])
        before, after = rows["observation"], rows["next_observation"]
        commands = self._commands(rng.integers(len(TASKS), size=count), rng)
        anywhere = rng.random(count) < 0.3
        commands[anywhere] = rng.uniform(*self._limits, (anywhere.sum(), 3))
        own = rng.random(count) >= practice.relabel
        commands[own] = self._view.command(after[own])
        self._view.set_command(before, commands)
        self._view.set_command(after, commands)
        rows["reward"] = (self.judge(after)[0] * (1 - rows["terminal"])).astype(np.float32)
        if practice.mirror:
            observation, action = self._mirrors
            for column, mirror in ((before, observation), (after, observation), (rows["action"], action)):
                column[::2] = column[::2] @ mirror
        return rows

    def _commands(self, tasks: Array, rng: np.random.Generator) -> Array:
        along = DIRECTIONS[tasks]
        stray = STRAY * rng.uniform(-1, 1, along.shape)
        shares = np.where(along, along * rng.uniform(*PACE, (len(along), 1)), stray)
        commands: Array = np.abs(shares) * np.where(shares < 0, *self._limits)
        return commands

    def _margin(self, roll_rad: Array, pitch_rad: Array) -> Array:
        margins = self._config.margins
        return np.minimum(X("CAP", 1), np.minimum(margins.roll_rad - abs(roll_rad), margins.pitch_rad - abs(pitch_rad)))
