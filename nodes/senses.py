"""Joins the driver's sensor topics into the one state that controllers see."""

from math import inf

import numpy as np

from foal.core import topics
from foal.core.description import Description, pose_rad
from foal.core.estimator import Estimator
from foal.core.part import Every, Inbox
from foal.core.protocols import RobotState
from foal.core.support import Support
from foal.core.values import FootForces, Imu, Joints, Mode, Odometry

DOWN = (Mode.DAMPED, Mode.GETTING_UP)  # off its feet, where odometry knows nothing
BACKLOG_S = 0.2  # after this process has stalled, what it reads may have been waiting all along
SETTLE_S = 0.1  # the driver needs a few states to judge the IMU by


class Senses:
    def __init__(self, robot: Description, silence_s: float) -> None:
        """Until the robot is heard, `state` is made up. That also compiles the maths."""
        self._names, self._silence_s = robot.joint_names, silence_s
        self._imu = Imu(-inf, np.array([1.0, 0, 0, 0]), np.zeros(3), np.zeros(3))
        self._feet, pose = FootForces(np.zeros(4)), pose_rad(robot.poses.stand)
        joints = Joints(0.0, self._names, pose, 0 * pose, 0 * pose)
        self.state: RobotState = Estimator(robot).update(joints, self._imu, self._feet)
        Support(robot).hear(self.state, joints.torque_nm, self._imu.acceleration_m_s2)
        self.support, self._support_due = Support(robot), Every(0.01)
        self._estimator, self._heard_s = Estimator(robot), -inf
        self._listened_s, self._stalled_s, self._before_stall_s = inf, -inf, 0.0
        self._settled_s = inf
        self.elapsed_s = 0.0  # between the last two states

    def hear(self, inbox: Inbox, now_s: float, on_its_feet: bool) -> bool:
        """Whether there is a new state."""
        if now_s - self._listened_s > self._silence_s:
            self._stalled_s, self._before_stall_s = now_s, self.state.stamp_s
        self._listened_s = now_s
        self._imu = inbox.latest(topics.IMU) or self._imu
        self._feet = inbox.latest(topics.FOOT_FORCES) or self._feet
        joints = inbox.latest(topics.JOINT_STATES)
        if not joints or joints.names != self._names:
            return False
        if abs(joints.stamp_s - self._imu.stamp_s) > self._silence_s:
            return False
        if not on_its_feet:
            self._estimator.forget_velocity()
        self.elapsed_s = min(max(joints.stamp_s - self.state.stamp_s, 0.0), self._silence_s)
        if self.silent(now_s):
            self._settled_s = now_s + SETTLE_S
        self.state, self._heard_s = self._estimator.update(joints, self._imu, self._feet), now_s
        if self._support_due(now_s):
            self.support.hear(self.state, joints.torque_nm, self._imu.acceleration_m_s2)
        return True

    def silent(self, now_s: float) -> bool:
        return now_s - self._heard_s > self._silence_s

    def settled(self, now_s: float) -> bool:
        return now_s >= self._settled_s and not self.silent(now_s)

    def request_stamp_s(self, now_s: float) -> float:
        """The earliest, on the driver's clock, that a request read now can have been made."""
        return self._before_stall_s if now_s - self._stalled_s < BACKLOG_S else self.state.stamp_s

    def odometry(self) -> Odometry:
        return self._estimator.odometry(self.state, self._imu)
