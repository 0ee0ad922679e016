"""What carries the robot: its legs, or somebody's hands."""

from math import exp, inf

import numpy as np

from foal.core.description import Description
from foal.core.estimator import GRAVITY_M_S2
from foal.core.kinematics import joint_angles
from foal.core.protocols import RobotState
from foal.core.values import Array

SMOOTH_S = 0.09  # twice over, which evens out the flight of any stride
UNLOADED = 0.35  # of its weight
LIFTED_S = 0.25  # a stumble is over sooner
CARRIED = 0.45
RAISED_M, RAISED_S = 0.06, 0.5  # hands raise it. One that topples onto its knees rises less
FOLDED = 0.5  # of the leg's length: this near its lowest foot, the trunk may rest on the ground
NUDGE_M = 1e-4


class Support:
    """Goes by the joints' torques, since foot sensors wear out."""

    def __init__(self, robot: Description) -> None:
        bodies, size = robot.bodies, robot.geometry
        self._weight_n = GRAVITY_M_S2 * (bodies.trunk.mass_kg + 4 * bodies.leg_kg)
        self._legs, self._folded_m = size.legs(), FOLDED * (size.thigh_m + size.calf_m)
        self._heard_s = self._grounded_s = -inf
        self._level_m = self._rise_m = 0.0
        self._rough = self._shares = np.array([1.0, 0.0])  # of its weight: on legs, and on hands

    @property
    def lifted(self) -> bool:
        return self._heard_s - self._grounded_s > LIFTED_S

    @property
    def carried(self) -> bool:
        """Sooner than `lifted`, but less sure: a robot that leans on its knees feels the same."""
        return bool(self._shares[1] > CARRIED)

    @property
    def raised(self) -> bool:
        return bool(self._rise_m > RAISED_M)

    def hear(self, state: RobotState, torque_nm: Array, acceleration_m_s2: Array) -> None:
        feet_m, up = state.foot_position_m, state.up
        now, lower = joint_angles(self._legs, np.array([feet_m, feet_m - NUDGE_M * up]))
        on_legs = float(torque_nm @ (lower - now)) / NUDGE_M / self._weight_n  # by virtual work
        on_hands = float(acceleration_m_s2 @ up) / GRAVITY_M_S2 - on_legs
        folded = (feet_m @ up).min() > -self._folded_m
        if folded or not torque_nm.any():  # not every backend measures torque
            on_legs, on_hands = 1.0, 0.0
        new = 1 - exp((self._heard_s - state.stamp_s) / SMOOTH_S)
        kept = exp((self._heard_s - state.stamp_s) / RAISED_S)
        self._rise_m = kept * (self._rise_m + state.position_m[2] - self._level_m)
        self._level_m = state.position_m[2]
        self._rough = self._rough + new * (np.array([on_legs, on_hands]) - self._rough)
        self._shares = self._shares + new * (self._rough - self._shares)
        self._heard_s = state.stamp_s
        if self._shares[0] > UNLOADED:
            self._grounded_s = state.stamp_s
