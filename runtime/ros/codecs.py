"""Converts foal's values to and from the standard messages that carry them."""

import builtins
import json
import math
import time
from array import array
from typing import Any, Protocol

import numpy as np
import safetensors.numpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from geometry_msgs.msg import PoseStamped, Twist, TwistStamped, WrenchStamped
from nav_msgs.msg import Odometry
from pydantic import TypeAdapter
from sensor_msgs.msg import BatteryState, Joy
from std_msgs.msg import MultiArrayDimension, String, UInt8MultiArray

from foal.core import topics
from foal.core import values as v
from foal.core.gamepad import OWN, UNTOLD
from foal.core.part import Topic
from foal.runtime.ros import wire
from foal.runtime.ros.cdr import split_time
from foal.runtime.settings import RosConfig


class Codec(Protocol):
    kind: Any  # the message's class

    def encode(self, value: Any, /) -> Any:
        """The message is good until the next call."""

    def decode(self, message: Any, /) -> Any:
        """Raises if the message is malformed, and gives None if it is meant for someone else."""


def codec_for(topic: Topic[Any], namespace: str, config: RosConfig) -> Codec:
    match topic.carries, topic.ros_type:
        case v.Joints, _:
            return wire.JointsCodec()
        case v.Imu, _:
            return wire.ImuCodec()
        case v.FootForces, _:
            return wire.FootForcesCodec()
        case v.JointCommand, _:
            return wire.JointCommandCodec()
        case v.Odometry, _:
            return OdometryCodec("world" if topic is topics.GROUND_TRUTH else "odom")
        case v.Pose, _:
            return PoseCodec()
        case v.Velocity, _:
            return VelocityCodec(config.stamped_cmd_vel)
        case v.Pad, _:
            return PadCodec(v.REMOTE if topic is topics.REMOTE else None)
        case v.Battery, _:
            return BatteryCodec()
        case builtins.str, _:
            return TextCodec(str)
        case v.Push, _:
            return PushCodec()
        case v.Mode, _:
            return TextCodec(v.Mode)
        case v.Status, _:
            return StatusCodec(namespace)
        case v.Weights, _:
            return WeightsCodec()
        case _, "std_msgs/String":
            return JsonCodec(topic.carries)
        case _, "std_msgs/Float64MultiArray":
            return wire.NumbersCodec(topic.carries)
    raise LookupError(f"no codec puts {topic.carries.__name__} in {topic.ros_type}")


class OdometryCodec:
    kind = Odometry

    def __init__(self, frame: str) -> None:
        self._message = Odometry(child_frame_id=wire.BASE_FRAME)  # reused: building one is slow
        self._message.header.frame_id = frame

    def encode(self, odometry: v.Odometry) -> Any:
        twist = self._message.twist.twist
        _set_stamp(self._message, odometry.stamp_s)
        _set_pose(self._message.pose.pose, odometry.position_m, odometry.quat_to_world_wxyz)
        _set_xyz(twist.linear, odometry.velocity_in_base_m_s)
        _set_xyz(twist.angular, odometry.angular_velocity_in_base_rad_s)
        return self._message

    def decode(self, message: Any) -> v.Odometry:
        stamp, twist = message.header.stamp, message.twist.twist
        return v.Odometry(
            stamp.sec + stamp.nanosec / 1e9,
            *_pose(message.pose.pose),
            _xyz(twist.linear),
            _xyz(twist.angular),
        )


class PoseCodec:
    kind = PoseStamped

    def __init__(self) -> None:
        self._message = PoseStamped()

    def encode(self, pose: v.Pose) -> Any:
        _set_stamp(self._message, time.time())
        self._message.header.frame_id = pose.frame
        _set_pose(self._message.pose, pose.position_m, pose.quat_to_world_wxyz)
        return self._message

    def decode(self, message: Any) -> v.Pose:
        return v.Pose(message.header.frame_id, *_pose(message.pose))


class VelocityCodec:
    def __init__(self, stamped: bool) -> None:
        self.kind = TwistStamped if stamped else Twist

    def encode(self, velocity: v.Velocity) -> Any:
        twist = Twist()
        twist.linear.x, twist.linear.y, twist.angular.z = map(float, velocity)
        return twist if self.kind is Twist else TwistStamped(twist=twist)

    def decode(self, message: Any) -> v.Velocity:
        twist = message if self.kind is Twist else message.twist
        velocity = v.Velocity(twist.linear.x, twist.linear.y, twist.angular.z)
        _require_finite(*velocity)
        return velocity


class PadCodec:
    """Stock nodes all say "joy" in frame_id, so a pad's source also names its publisher."""

    kind = Joy

    def __init__(self, source: str | None) -> None:
        self._source = source  # of every pad, on a topic that has only one
        self._message = Joy()

    def encode(self, pad: v.Pad) -> Any:
        message = self._message
        _set_stamp(message, time.time())
        message.header.frame_id = pad.source
        message.axes, message.buttons = array("f", pad.axes), array("i", pad.buttons)
        return message

    def decode(self, message: Any, publisher: str = "") -> v.Pad:
        # Never refused: whatever else is wrong with it, the stop button may be down.
        axes, buttons, frame = tuple(message.axes), tuple(message.buttons), message.header.frame_id
        publisher = publisher or ("foal" if frame.startswith(OWN) else UNTOLD)
        source = self._source or f"{frame[:80]} {len(axes)}x{len(buttons)} {publisher}"
        return v.Pad(axes, buttons, source)


class PushCodec:
    kind = WrenchStamped

    def encode(self, push: v.Push) -> Any:
        message = WrenchStamped()
        message.header.frame_id = wire.BASE_FRAME if push.in_base else "world"
        _set_xyz(message.wrench.force, push.force_n)
        _set_xyz(message.wrench.torque, push.torque_nm)
        return message

    def decode(self, message: Any) -> v.Push:
        force_n, torque_nm = _xyz(message.wrench.force), _xyz(message.wrench.torque)
        _require_finite(*force_n, *torque_nm)
        return v.Push(force_n, torque_nm, in_base=message.header.frame_id == wire.BASE_FRAME)


class BatteryCodec:
    kind = BatteryState

    def __init__(self) -> None:
        unmeasured = dict.fromkeys(
            ("temperature", "charge", "capacity", "design_capacity"), math.nan
        )
        self._message = BatteryState(present=True, **unmeasured)

    def encode(self, battery: v.Battery) -> Any:
        message = self._message
        _set_stamp(message, time.time())
        message.percentage = float(battery.charge)
        message.voltage, message.current = float(battery.voltage_v), float(battery.current_a)
        return message

    def decode(self, message: Any) -> v.Battery:
        return v.Battery(message.percentage, message.voltage, message.current)


class TextCodec:
    kind = String

    def __init__(self, carries: type[str]) -> None:
        self._carries = carries

    def encode(self, text: str) -> Any:
        return String(data=getattr(text, "value", text))

    def decode(self, message: Any) -> str:
        return self._carries(message.data)


class StatusCodec:
    """All robots share /diagnostics, so each entry's name starts with its robot's namespace."""

    kind = DiagnosticArray

    def __init__(self, namespace: str) -> None:
        self._prefix, self._hardware_id = f"{namespace}/", f"foal{namespace}"
        self._message = DiagnosticArray(status=[DiagnosticStatus(hardware_id=self._hardware_id)])

    def encode(self, status: v.Status) -> Any:
        _set_stamp(self._message, time.time())
        entry = self._message.status[0]
        entry.name = self._prefix + status.name
        entry.level = bytes([status.level])
        entry.message = status.message
        entry.values = [KeyValue(key=k, value=f"{x:.6g}") for k, x in status.values.items()]
        return self._message

    def decode(self, message: Any) -> v.Status | None:
        for entry in message.status:
            if entry.hardware_id == self._hardware_id:
                values = {pair.key: float(pair.value) for pair in entry.values}
                name = entry.name.removeprefix(self._prefix)
                return v.Status(name, v.Level(entry.level[0]), entry.message, values)
        return None


class WeightsCodec:
    """`data` is a safetensors file, and the label of the one dimension is the version."""

    kind = UInt8MultiArray

    def encode(self, weights: v.Weights) -> Any:
        # safetensors saves an array's memory as it lies, whatever its strides.
        data = safetensors.numpy.save({k: x.copy() for k, x in weights.arrays.items()})
        message = UInt8MultiArray()
        message.layout.dim = [MultiArrayDimension(label=str(weights.version), size=len(data))]
        message.data = array("B", data)
        return message

    def decode(self, message: Any) -> v.Weights:
        (dimension,) = message.layout.dim
        return v.Weights(int(dimension.label), safetensors.numpy.load(bytes(message.data)))


class JsonCodec:
    kind = String

    def __init__(self, carries: type[Any]) -> None:
        self._adapter = TypeAdapter(carries)

    def encode(self, value: Any) -> Any:
        # Not dump_json, which writes an infinite time as null.
        return String(data=json.dumps(self._adapter.dump_python(value), default=np.generic.item))

    def decode(self, message: Any) -> Any:
        return self._adapter.validate_json(message.data)


def _require_finite(*numbers: float) -> None:
    if not all(map(math.isfinite, numbers)):
        raise ValueError("it holds a NaN or an infinity")


def _set_stamp(message: Any, stamp_s: float) -> None:
    message.header.stamp.sec, message.header.stamp.nanosec = split_time(stamp_s)


def _pose(pose: Any) -> tuple[v.Array, v.Array]:
    turn = pose.orientation
    return _xyz(pose.position), np.array((turn.w, turn.x, turn.y, turn.z))


def _set_pose(pose: Any, position_m: v.Array, quat_wxyz: v.Array) -> None:
    _set_xyz(pose.position, position_m)
    turn = pose.orientation
    turn.w, turn.x, turn.y, turn.z = quat_wxyz.tolist()


def _xyz(vector: Any) -> v.Array:
    return np.array((vector.x, vector.y, vector.z))


def _set_xyz(vector: Any, xyz: v.Array) -> None:
    vector.x, vector.y, vector.z = xyz.tolist()
