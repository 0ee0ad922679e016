"""Gets up after a fall, by a script."""

from collections.abc import Iterator

import numpy as np

from foal.core.description import DAMPED, LegPose, pose_rad
from foal.policies.postures import Move, Script

UPRIGHT_RAD = 0.6
STILL_RAD_S = 0.5
TRIES = 3


class GetUp(Script):
    """Waits out the fall, tucks in, rolls onto its belly if it must, and stands."""

    def moves(self) -> Iterator[Move]:
        for _ in range(10):
            yield Move(self.state.joint_position_rad, 0.0, 0.2, DAMPED)
            if np.linalg.norm(self.state.angular_velocity_rad_s) < STILL_RAD_S:
                break
        yield Move(self.state.joint_position_rad, 0.0, 0.0, DAMPED)
        tuck = pose_rad(self.poses.tuck)
        yield Move(tuck, 0.5, 0.3, "get_up")
        for _ in range(TRIES):
            if self.state.tilt_rad < UPRIGHT_RAD:
                break
            left_is_lower = self.state.roll_pitch_yaw_rad[0] < 0
            yield Move(self._sides(self.poses.reach, left_is_lower), 0.4, 0.1, "get_up")
            yield Move(self._sides(self.poses.push, left_is_lower), 0.4, 0.3, "get_up")
            yield Move(tuck, 0.4, 0.3, "get_up")
        if self.state.tilt_rad < UPRIGHT_RAD:
            yield Move(pose_rad(self.poses.stand), 0.9, 0.1)

    def _sides(self, lower: LegPose, left_is_lower: bool) -> np.ndarray:
        upper = self.poses.clear
        return pose_rad(lower, upper) if left_is_lower else pose_rad(upper, lower)
