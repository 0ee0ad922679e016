"""Turns a commanded velocity into the goal that a reward is told."""

from math import hypot, pi, remainder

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
    lead_m_s: PositiveFloat
    cornering_m_s2: PositiveFloat
    drift: Triple  # m, m, rad: a robot that falls further behind does not try to catch up


class Reference:
    """The command, limited and ramped, and how far the robot has drifted from following it."""

    def __init__(self, limits: LimitsConfig, step_s: float) -> None:
        self._limits, self._step_s = limits, step_s
        self.reset()

    def reset(self) -> None:
        self._command, self._drift = [0.0] * 3, [0.0] * 3
        self._yaw_rad: float | None = None
        self._speed_m_s = self._still_s = 0.0

    @property
    def settled(self) -> bool:
        """The command is zero, and the robot has all but stopped or had its time to."""
        return self._still_s > (0 if self._speed_m_s < SETTLED_M_S else SETTLE_S)

    def goal(self) -> Array:
        return np.array(self._command + self._drift)

    def advance(
        self, command: Velocity, top_m_s: float, observation: Array, yaw_rad: float
    ) -> None:
        """`top_m_s` is one more limit on going forward."""
        limits, step_s = self._limits, self._step_s
        forward_m_s, left_m_s, _ = observation[COMMANDED].tolist()
        turned_rad = 0 if self._yaw_rad is None else remainder(yaw_rad - self._yaw_rad, 2 * pi)
        self._yaw_rad, self._speed_m_s = yaw_rad, hypot(forward_m_s, left_m_s)

        top_m_s = min(top_m_s, limits.forward_m_s, max(forward_m_s, 0) + limits.lead_m_s)
        sharpest_m_s2 = max(self._command[0], forward_m_s) * limits.yaw_rad_s
        share = limits.cornering_m_s2 / max(sharpest_m_s2, limits.cornering_m_s2)
        wanted = (
            min(max(command.forward_m_s, -limits.backward_m_s), top_m_s),
            _within(command.left_m_s, limits.sideways_m_s * share**0.5),
            _within(command.yaw_rad_s, limits.yaw_rad_s * share),
        )
        for axis, moved in enumerate((forward_m_s * step_s, left_m_s * step_s, turned_rad)):
            now = self._command[axis]
            self._drift[axis] = _within(
                self._drift[axis] + moved - now * step_s, limits.drift[axis]
            )
            self._command[axis] += _within(wanted[axis] - now, limits.acceleration[axis] * step_s)
        self._still_s = 0.0 if any(self._command) else self._still_s + step_s


def _within(value: float, most: float) -> float:
    return min(max(value, -most), most)
