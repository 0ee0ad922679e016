"""Turns a commanded velocity into the goal that a reward is told."""

from math import pi, remainder

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat

from foal.core.config import Config
from foal.core.values import Array, Velocity
from foal.policies.mpc.observation import COMMANDED

Triple = tuple[PositiveFloat, PositiveFloat, PositiveFloat]  # forward, left, yaw
SETTLED_M_S = 0.15
SETTLE_S = 0.5


class LimitsConfig(Config):
    forward_m_s: NonNegativeFloat
    backward_m_s: NonNegativeFloat
    sideways_m_s: NonNegativeFloat
    yaw_rad_s: NonNegativeFloat
    acceleration: Triple  # m/s², m/s², rad/s²
    cornering_m_s2: PositiveFloat
    drift: Triple  # m, m, rad: a robot that falls further behind does not try to catch up


class Reference:
    """The command, limited and ramped, and how far the robot has drifted from following it."""

    def __init__(self, limits: LimitsConfig, step_s: float) -> None:
        self._highest = np.array([limits.forward_m_s, limits.sideways_m_s, limits.yaw_rad_s])
        self._lowest = -np.array([limits.backward_m_s, limits.sideways_m_s, limits.yaw_rad_s])
        self._most_change = np.array(limits.acceleration) * step_s
        self._most_drift, self._step_s = np.array(limits.drift), step_s
        self._cornering_m_s2, self._yaw_rad_s = limits.cornering_m_s2, limits.yaw_rad_s
        self.reset()

    def reset(self) -> None:
        self._command, self._drift = np.zeros(3), np.zeros(3)
        self._yaw_rad: float | None = None
        self._speed_m_s = self._still_s = 0.0

    @property
    def settled(self) -> bool:
        """The command is zero, and the robot has all but stopped or had its time to."""
        return self._still_s > (0 if self._speed_m_s < SETTLED_M_S else SETTLE_S)

    def goal(self) -> Array:
        return np.concatenate([self._command, self._drift])

    def advance(self, command: Velocity, observation: Array, yaw_rad: float) -> None:
        moved = observation[COMMANDED] * self._step_s
        moved[2] = 0 if self._yaw_rad is None else remainder(yaw_rad - self._yaw_rad, 2 * pi)
        self._yaw_rad = yaw_rad
        drift = self._drift + moved - self._command * self._step_s
        self._drift = _clip(drift, -self._most_drift, self._most_drift)

        share = self._cornering_m_s2 / max(self._command[0] * self._yaw_rad_s, self._cornering_m_s2)
        scale = np.array([1.0, share**0.5, share])
        change = _clip(np.array(command), scale * self._lowest, scale * self._highest) - self._command
        self._command = self._command + _clip(change, -self._most_change, self._most_change)
        self._still_s = 0.0 if self._command.any() else self._still_s + self._step_s
        self._speed_m_s = float(np.hypot(moved[0], moved[1])) / self._step_s


def _clip(values: Array, lowest: Array, highest: Array) -> Array:
    """np.clip takes five times as long, and this runs in a control tick."""
    return np.minimum(np.maximum(values, lowest), highest)
