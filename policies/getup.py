"""Gets up after a fall, by a script."""

from collections.abc import Iterator

import numpy as np

from foal.core.description import DAMPED, pose_rad
from foal.core.protocols import RobotState
from foal.policies.postures import Move, Script

UPRIGHT_RAD = 0.6
TOPPLING_RAD = 1.5  # from here it rolls onto its belly by itself; pushing on would roll it past
STILL_RAD_S = 0.5
TRIES = 3


class GetUp(Script):
    """Waits out the fall, tucks in, rolls onto its belly if it must, and stands."""

    failure = ""  # why it is done without standing

    def moves(self) -> Iterator[Move]:
        self.failure = ""
        poses, tuck = self.poses, pose_rad(self.poses.tuck)
        yield Move(tuck, 0.0, 0.3, DAMPED)
        yield Move(tuck, 0.0, 2.0, DAMPED, until=_still)
        yield Move(tuck, 0.5, 0.2, "get_up")
        for _ in range(TRIES):
            yield Move(tuck, 0.0, 1.0, "get_up", until=_still)
            if self.state.tilt_rad < UPRIGHT_RAD:
                break
            side = 1 if self.state.roll_pitch_yaw_rad[0] < 0 else -1  # the lower one pushes
            yield Move(pose_rad(*(poses.reach, poses.clear)[::side]), 0.5, 0.1, "get_up")
            yield Move(pose_rad(*(poses.push, poses.clear)[::side]), 0.6, 0.3, "get_up", _toppling)
            yield Move(tuck, 0.4, 0.2, "get_up")
        if self.state.tilt_rad < UPRIGHT_RAD:
            yield Move(pose_rad(poses.stand), 0.9, 0.1)
        else:
            self.failure = f"it is still down after {TRIES} tries"


def _still(state: RobotState) -> bool:
    return bool(np.abs(state.angular_velocity_rad_s).max() < STILL_RAD_S)


def _toppling(state: RobotState) -> bool:
    return state.tilt_rad < TOPPLING_RAD
