"""A few scripted trotting steps, which take a robot from any stride to a stand.

Simply stiffening the legs trips a moving robot, and a network's targets mean nothing without its
feedback. So each foot is put down ahead of where the body is measured to be going.
"""

from math import hypot, pi, sin

import numpy as np

from foal.core.description import LEFT, Description, pose_rad
from foal.core.kinematics import foot_motion, joint_angles
from foal.core.protocols import RobotState, Targets
from foal.core.values import Array
from foal.policies.postures import ease

PAIRS = np.array([True, False, False, True]), np.array([False, True, True, False])  # diagonals
SWING_S, LIFT_M = 0.12, 0.07
BRAKING_M_S2 = 1.5
AHEAD_S, CORRECTION_S, REACH_M = 0.06, 0.1, 0.16  # where a foot lands, for each m/s
LEVELLING = 0.5  # the share of the trunk's tilt that a landing foot allows for
STOPPED_M_S, MOST_STEPS = 0.15, 16
BEHIND_M = 0.035  # a trot on the spot otherwise creeps backward, and never counts as stopped
WIDER_M, LOWER_M = 0.03, 0.03  # than it stands, until it has slowed


class Halt:
    def __init__(self, robot: Description) -> None:
        self._legs, pose = robot.geometry.legs(), pose_rad(robot.poses.stand)
        self._stance_m: Array = foot_motion(self._legs, pose[None], pose[None])[0][0]
        self._standing, self.done = Targets(pose, np.zeros(len(pose)), "stand"), True

    def start(self, state: RobotState) -> None:
        """The pair that bears less weight swings first."""
        self._pair = int(state.contact[PAIRS[1]].sum() < state.contact[PAIRS[0]].sum())
        self._feet_m = state.foot_position_m.copy()
        self._from_m, self._angles_rad = self._feet_m.copy(), state.joint_position_rad
        self._velocity_m_s = state.velocity_m_s[:2].copy()
        self._steps, self._calm_steps, self._swung, self.done = 0, 0, 0.0, False

    def step(self, state: RobotState, dt_s: float) -> Targets:
        if self.done:
            return self._standing
        self._swung = min(self._swung + dt_s / SWING_S, 1.0)
        speed_m_s = hypot(*self._velocity_m_s)
        self._velocity_m_s = self._velocity_m_s * max(
            0.0, 1 - BRAKING_M_S2 * dt_s / (speed_m_s + 1e-9)
        )

        swinging, share = PAIRS[self._pair], ease(self._swung)
        landing_m = self._stance_m.copy()
        if not self._calm_steps:
            excess_m_s = state.velocity_m_s[:2] - self._velocity_m_s
            ahead_m = AHEAD_S * self._velocity_m_s + CORRECTION_S * excess_m_s
            landing_m[:, :2] += ahead_m.clip(-REACH_M, REACH_M)
            landing_m[:, :2] += LEVELLING * self._stance_m[:, 2:] * state.up[:2]
            landing_m[:, 0] -= BEHIND_M
            landing_m[:, 1] += WIDER_M * LEFT
            landing_m[:, 2] += LOWER_M
        swing_m = self._from_m + share * (landing_m - self._from_m)
        swing_m[:, 2] += LIFT_M * sin(pi * self._swung)
        self._feet_m[:, :2] -= self._velocity_m_s * dt_s
        self._feet_m[:, 2] = self._from_m[:, 2] + share * (landing_m - self._from_m)[:, 2]
        self._feet_m[swinging] = swing_m[swinging]

        angles_rad = joint_angles(self._legs, self._feet_m[None])[0]
        speeds_rad_s = (angles_rad - self._angles_rad) / max(dt_s, 1e-3)
        self._angles_rad = angles_rad
        if self._swung == 1:
            self._next_swing(state)
        return Targets(angles_rad, speeds_rad_s, "walk")

    def _next_swing(self, state: RobotState) -> None:
        """It is done once each pair has been put down in the standing pose."""
        self._pair, self._swung, self._from_m = 1 - self._pair, 0.0, self._feet_m.copy()
        self._steps += 1
        slow = hypot(*state.velocity_m_s[:2]) < STOPPED_M_S or self._steps > MOST_STEPS
        self._calm_steps += bool(self._calm_steps or (slow and not self._velocity_m_s.any()))
        self.done = self._calm_steps > len(PAIRS)
