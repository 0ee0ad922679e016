"""Converts foal's values to and from the standard messages that carry them."""

import math
import time
from typing import Any, Protocol

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from geometry_msgs.msg import Twist, TwistStamped, WrenchStamped
from nav_msgs.msg import Odometry
from sensor_msgs.msg import Imu, JointState, Joy
from std_msgs.msg import String
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from foal.core import topics
from foal.core import values as v
from foal.core.part import Topic
from foal.runtime.ros.generic import JsonCodec, NumbersCodec, WeightsCodec, doubles
from foal.runtime.settings import RosConfig

BASE_FRAME = "base_link"


class Codec(Protocol):
    message: Any  # `encode` fills this one in each time: building a message is slow

    def encode(self, value: Any, /) -> Any: ...

    def decode(self, message: Any, /) -> Any:
        """Raises if the message is malformed, and gives None if it is meant for someone else."""


def codec_for(topic: Topic[Any], namespace: str, config: RosConfig) -> Codec:
    match topic.carries, topic.ros_type:
        case v.Joints, _:
            return JointsCodec()
        case v.Imu, _:
            return ImuCodec()
        case v.JointCommand, _:
            return JointCommandCodec()
        case v.Odometry, _:
            return OdometryCodec("world" if topic is topics.GROUND_TRUTH else "odom")
        case v.Velocity, _:
            return VelocityCodec(config.stamped_cmd_vel)
        case v.Pad, _:
            return PadCodec()
        case v.Push, _:
            return PushCodec()
        case v.Mode, _:
            return ModeCodec()
        case v.Status, _:
            return StatusCodec(namespace)
        case v.Weights, _:
            return WeightsCodec()
        case _, "std_msgs/String":
            return JsonCodec(topic.carries)
        case _, "std_msgs/Float64MultiArray":
            return NumbersCodec(topic.carries)
    raise LookupError(f"no codec puts {topic.carries.__name__} in {topic.ros_type}")


class JointsCodec:
    def __init__(self) -> None:
        self.message = JointState()

    def encode(self, joints: v.Joints) -> Any:
        message = self.message
        _set_stamp(message, joints.stamp_s)
        message.name = joints.names
        message.position = doubles(joints.position_rad)
        message.velocity = doubles(joints.velocity_rad_s)
        message.effort = doubles(joints.torque_nm)
        return message

    def decode(self, message: Any) -> v.Joints:
        columns = message.position, message.velocity, message.effort
        if any(len(column) != len(message.name) for column in columns):
            raise ValueError("it needs a position, a velocity and an effort for each name")
        return v.Joints(_stamp_s(message), tuple(message.name), *map(np.array, columns))


class ImuCodec:
    def __init__(self) -> None:
        self.message = Imu()
        self.message.header.frame_id = BASE_FRAME

    def encode(self, imu: v.Imu) -> Any:
        message = self.message
        _set_stamp(message, imu.stamp_s)
        _set_wxyz(message.orientation, imu.quat_to_world_wxyz)
        _set_xyz(message.angular_velocity, imu.angular_velocity_rad_s)
        _set_xyz(message.linear_acceleration, imu.acceleration_m_s2)
        return message

    def decode(self, message: Any) -> v.Imu:
        return v.Imu(
            _stamp_s(message),
            _wxyz(message.orientation),
            _xyz(message.angular_velocity),
            _xyz(message.linear_acceleration),
        )


class JointCommandCodec:
    """Checks nothing but the number of points: the rest is for the guard to judge."""

    def __init__(self) -> None:
        self.message = JointTrajectory(points=[JointTrajectoryPoint()])

    def encode(self, command: v.JointCommand) -> Any:
        message = self.message
        _set_stamp(message, command.stamp_s)
        message.header.frame_id = f"{command.source}/{command.gain_set}"
        message.joint_names = command.names
        message.points[0].positions = doubles(command.position_rad)
        message.points[0].velocities = doubles(command.velocity_rad_s)
        return message

    def decode(self, message: Any) -> v.JointCommand:
        source, slash, gain_set = message.header.frame_id.rpartition("/")
        if not slash:
            raise ValueError(f"its frame_id is {gain_set!r}, and must be SOURCE/GAIN_SET")
        if len(message.points) != 1:
            raise ValueError(f"it has {len(message.points)} points, and must have one")
        point = message.points[0]
        return v.JointCommand(
            _stamp_s(message),
            source,
            gain_set,
            tuple(message.joint_names),
            np.array(point.positions),
            np.array(point.velocities),
        )


class OdometryCodec:
    def __init__(self, frame: str) -> None:
        self.message = Odometry(child_frame_id=BASE_FRAME)
        self.message.header.frame_id = frame

    def encode(self, odometry: v.Odometry) -> Any:
        pose, twist = self.message.pose.pose, self.message.twist.twist
        _set_stamp(self.message, odometry.stamp_s)
        _set_xyz(pose.position, odometry.position_m)
        _set_wxyz(pose.orientation, odometry.quat_to_world_wxyz)
        _set_xyz(twist.linear, odometry.velocity_in_base_m_s)
        _set_xyz(twist.angular, odometry.angular_velocity_in_base_rad_s)
        return self.message

    def decode(self, message: Any) -> v.Odometry:
        pose, twist = message.pose.pose, message.twist.twist
        return v.Odometry(
            _stamp_s(message),
            _xyz(pose.position),
            _wxyz(pose.orientation),
            _xyz(twist.linear),
            _xyz(twist.angular),
        )


class VelocityCodec:
    def __init__(self, stamped: bool) -> None:
        self.message = TwistStamped() if stamped else Twist()
        self._stamped = stamped

    def encode(self, velocity: v.Velocity) -> Any:
        twist = self.message.twist if self._stamped else self.message
        twist.linear.x, twist.linear.y, twist.angular.z = map(float, velocity)
        return self.message

    def decode(self, message: Any) -> v.Velocity:
        twist = message.twist if self._stamped else message
        velocity = v.Velocity(twist.linear.x, twist.linear.y, twist.angular.z)
        _require_finite(*velocity)
        return velocity


class PadCodec:
    def __init__(self) -> None:
        self.message = Joy()

    def encode(self, pad: v.Pad) -> Any:
        self.message.axes = list(map(float, pad.axes))
        self.message.buttons = list(pad.buttons)
        return self.message

    def decode(self, message: Any) -> v.Pad:
        # Never refused: whatever else is wrong with it, the stop button may be down.
        return v.Pad(tuple(message.axes), tuple(message.buttons))


class PushCodec:
    def __init__(self) -> None:
        self.message = WrenchStamped()

    def encode(self, push: v.Push) -> Any:
        self.message.header.frame_id = BASE_FRAME if push.in_base else "world"
        _set_xyz(self.message.wrench.force, push.force_n)
        _set_xyz(self.message.wrench.torque, push.torque_nm)
        return self.message

    def decode(self, message: Any) -> v.Push:
        force_n, torque_nm = _xyz(message.wrench.force), _xyz(message.wrench.torque)
        _require_finite(*force_n, *torque_nm)
        return v.Push(force_n, torque_nm, in_base=message.header.frame_id == BASE_FRAME)


class ModeCodec:
    def __init__(self) -> None:
        self.message = String()

    def encode(self, mode: v.Mode) -> Any:
        self.message.data = mode.value
        return self.message

    def decode(self, message: Any) -> v.Mode:
        return v.Mode(message.data)


class StatusCodec:
    """All robots share /diagnostics, so each entry's name starts with its robot's namespace."""

    def __init__(self, namespace: str) -> None:
        self.message = DiagnosticArray(status=[DiagnosticStatus(hardware_id=f"foal{namespace}")])
        self._prefix = f"{namespace}/"

    def encode(self, status: v.Status) -> Any:
        _set_stamp(self.message, time.time())
        entry = self.message.status[0]
        entry.name = self._prefix + status.name
        entry.level = bytes([status.level])
        entry.message = status.message
        entry.values = [KeyValue(key=k, value=f"{x:.6g}") for k, x in status.values.items()]
        return self.message

    def decode(self, message: Any) -> v.Status | None:
        for entry in message.status:
            if entry.hardware_id == self.message.status[0].hardware_id:
                values = {pair.key: float(pair.value) for pair in entry.values}
                name = entry.name.removeprefix(self._prefix)
                return v.Status(name, v.Level(entry.level[0]), entry.message, values)
        return None


def _require_finite(*numbers: float) -> None:
    if not all(map(math.isfinite, numbers)):
        raise ValueError("it holds a NaN or an infinity")


def _stamp_s(message: Any) -> float:
    stamp = message.header.stamp
    return float(stamp.sec + stamp.nanosec / 1e9)


def _set_stamp(message: Any, stamp_s: float) -> None:
    stamp = message.header.stamp
    stamp.sec = seconds = math.floor(stamp_s)
    stamp.nanosec = min(round((stamp_s - seconds) * 1e9), 999_999_999)


def _xyz(vector: Any) -> v.Array:
    return np.array((vector.x, vector.y, vector.z))


def _set_xyz(vector: Any, xyz: v.Array) -> None:
    vector.x, vector.y, vector.z = xyz.tolist()


def _wxyz(quaternion: Any) -> v.Array:
    return np.array((quaternion.w, quaternion.x, quaternion.y, quaternion.z))


def _set_wxyz(quaternion: Any, wxyz: v.Array) -> None:
    quaternion.w, quaternion.x, quaternion.y, quaternion.z = wxyz.tolist()
