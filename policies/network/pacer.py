"""Between a policy's steps and the executor's ticks."""

from math import exp, pi

import numpy as np

from foal.core.protocols import RobotState, Targets
from foal.core.values import Array
from foal.policies.action_spaces import Legs
from foal.policies.mpc.observation import SIZE, observe_one


class Pacer:
    """Gathers ticks into steps, and filters each step's `action` into targets."""

    def __init__(self, legs: Legs, step_s: float, filter_hz: float) -> None:
        self._legs, self._step_s, self._filter_hz = legs, step_s, filter_hz
        self.phase: Array = np.zeros(1)
        self.filtered: Array = np.zeros((1, legs.actions))
        self.action: Array = self.filtered
        self._angles_rad = legs.angles_rad(self.phase, self.filtered)[0]
        self._seen, self._ticks, self._elapsed_s = np.zeros((1, SIZE)), 0, 0.0

    def watch(self, state: RobotState, dt_s: float) -> Array | None:
        """As a step ends, the mean motion over its ticks: so its velocity is the way it made."""
        self._seen += observe_one(state, self._legs.stance_m)
        self._ticks += 1
        self._elapsed_s += dt_s
        if self._elapsed_s < self._step_s - 1e-4:
            return None
        motion = self._seen / self._ticks
        self._seen, self._ticks = np.zeros((1, SIZE)), 0
        self._elapsed_s -= self._step_s
        return motion

    def targets(self, dt_s: float) -> Targets:
        legs, share = self._legs, 1 - exp(-2 * pi * self._filter_hz * dt_s)
        self.filtered = self.filtered + share * (self.action - self.filtered)
        self.phase = (self.phase + dt_s * legs.frequency_hz(self.filtered)) % 1.0
        before_rad = self._angles_rad
        self._angles_rad = legs.angles_rad(self.phase, self.filtered)[0]
        speeds_rad_s = (self._angles_rad - before_rad) * (legs.stepping / max(dt_s, 1e-3))
        return Targets(self._angles_rad, speeds_rad_s, "walk")
