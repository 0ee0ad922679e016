"""The moves of a robot that lies on the ground, with an upper and a lower pair of legs."""

from collections.abc import Callable
from dataclasses import replace
from math import inf

import numpy as np

from foal.core.description import Description, LegPose, pose_rad
from foal.core.protocols import RobotState
from foal.core.values import Array
from foal.policies.postures import Move, Script

Test = Callable[[RobotState], bool]

SPEED_RAD_S = 5.0  # of the joint that has farthest to go, on average
NEAR_RAD = 0.4  # a joint counts as there
STOP_RAD = 0.02  # how far it keeps from the end of its range
STILL_RAD_S, STILL_S = 0.5, 0.1


class Legwork(Script):
    def __init__(self, robot: Description) -> None:
        super().__init__(robot)
        self._range_rad = robot.per_joint("range_rad").T
        self._side = 1  # the left legs are the upper ones; -1 for the right

    def _go(
        self,
        upper: LegPose,
        lower: LegPose,
        least_s: float = 0.15,
        hold_s: float = 0.0,
        until: Test = lambda _: False,
    ) -> Move:
        pose = self._within(pose_rad(*(upper, lower)[:: self._side]))
        move_s = float(np.abs(pose - self._target_rad).max()) / SPEED_RAD_S
        return Move(pose, max(move_s, least_s), hold_s, "get_up", until)

    def _reach(self, upper: LegPose, lower: LegPose, until: Test = lambda _: False) -> Move:
        """A move that ends when the legs are nearly there, even if they are late."""
        move = self._go(upper, lower, hold_s=0.4)
        due_s = self.state.stamp_s + 0.8 * move.move_s

        def there(state: RobotState) -> bool:
            return state.stamp_s >= due_s and self._gap_rad(move.pose_rad) < NEAR_RAD

        return replace(move, until=lambda state: until(state) or there(state))

    def _fold(self) -> Move:
        return self._reach(self.poses.tuck, self.poses.tuck)

    def _wait(self, hold_s: float, until: Test) -> Move:
        return self._go(self.poses.tuck, self.poses.tuck, hold_s=hold_s, until=until)

    def _within(self, pose: Array) -> Array:
        return np.clip(pose, self._range_rad[0] + STOP_RAD, self._range_rad[1] - STOP_RAD)

    def _gap_rad(self, pose: Array) -> float:
        return float(np.abs(self.state.joint_position_rad - pose).max())


def bent(pose: LegPose, hip: float = 0.0, thigh: float = 0.0, calf: float = 0.0) -> LegPose:
    return pose[0] + hip, pose[1] + thigh, pose[2] + calf


def still(state: RobotState) -> bool:
    return bool(np.abs(state.angular_velocity_rad_s).max() < STILL_RAD_S)


def under(tilt_rad: float) -> Test:
    return lambda state: state.tilt_rad < tilt_rad


def lasting(test: Test) -> Test:
    """True once `test` has held for a moment."""
    since_s = inf

    def lasted(state: RobotState) -> bool:
        nonlocal since_s
        since_s = min(since_s, state.stamp_s) if test(state) else inf
        return state.stamp_s - since_s >= STILL_S

    return lasted
