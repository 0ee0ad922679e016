"""What a policy's actions, each within 1 of zero, do to the legs. Arrays have a robot axis."""

from typing import Protocol

import numpy as np

from foal.core.description import Description, pose_rad
from foal.core.kinematics import foot_motion, joint_angles
from foal.core.values import Array
from foal.policies.gait import Gait


class Legs(Protocol):
    actions: int
    stepping: bool  # it has a phase, and its targets are smooth enough to have a speed
    stance_m: Array  # [4, 3]
    mirror: Array  # swaps left and right in an action

    def frequency_hz(self, actions: Array) -> Array: ...

    def angles_rad(self, phases: Array, actions: Array) -> Array: ...


class SteppingPrior:
    """Actions bend a trot in place."""

    stepping = True

    def __init__(self, gait: Gait) -> None:
        self._gait, self.actions, self.stance_m = gait, gait.actions, gait.stance_m
        self.mirror = gait.mirror_inputs()[-gait.actions :, -gait.actions :]

    def frequency_hz(self, actions: Array) -> Array:
        return self._gait.frequency_hz(actions)

    def angles_rad(self, phases: Array, actions: Array) -> Array:
        return joint_angles(self._gait.legs, self.stance_m + self._gait.feet_m(phases, actions))


class JointTargets:
    """Each action moves one joint within a box. Nothing steps by itself.

    In the middle of the box it stands with its feet under its hips, so that it tips least easily.
    """

    actions, stepping = 12, False
    mirror: Array = np.kron(np.eye(4)[[1, 0, 3, 2]], np.diag([-1.0, 1.0, 1.0]))

    def __init__(self, robot: Description, reach_rad: tuple[float, float, float]) -> None:
        hip_rad, _, calf_rad = robot.poses.stand
        self._pose_rad = pose_rad((hip_rad, -calf_rad / 2, calf_rad))
        self._reach_rad = np.tile(reach_rad, 4)
        standing = self._pose_rad[None]
        self.stance_m: Array = foot_motion(robot.geometry.legs(), standing, standing)[0][0]

    def frequency_hz(self, actions: Array) -> Array:
        return np.zeros(actions.shape[:-1])

    def angles_rad(self, phases: Array, actions: Array) -> Array:
        angles_rad: Array = self._pose_rad + self._reach_rad * actions
        return angles_rad
