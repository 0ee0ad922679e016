"""Codecs for the topics that flow in every tick.

They go straight to bytes and back: rclpy's message objects would add a fifth to the loop's CPU use.
"""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, get_type_hints

import numpy as np
from sensor_msgs.msg import Imu, JointState
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory

from foal.core import values as v
from foal.runtime.ros.cdr import Reader, Writer

BASE_FRAME = "base_link"
_NOTHING = np.zeros(0)


class WireCodec:
    """Its messages are bytes."""


class JointsCodec(WireCodec):
    kind = JointState
    _names: tuple[str, ...] = ()  # of the previous message

    def encode(self, joints: v.Joints) -> bytes:
        out = _with_header(joints.stamp_s, "")
        out.strings(joints.names)
        out.sequence(joints.position_rad)
        out.sequence(joints.velocity_rad_s)
        out.sequence(joints.torque_nm)
        return bytes(out.data)

    def decode(self, data: bytes) -> v.Joints:
        fields = Reader(data)
        stamp_s, _ = fields.time(), fields.string()
        names = self._names = fields.strings(likely=self._names)
        position, velocity, effort = fields.sequence(), fields.sequence(), fields.sequence()
        if not len(names) == len(position) == len(velocity) == len(effort):
            raise ValueError("it needs a position, a velocity and an effort for each name")
        return v.Joints(stamp_s, names, position, velocity, effort)


class ImuCodec(WireCodec):
    kind = Imu

    # Where each reading lies among the message's numbers. Its covariance follows it.
    _WXYZ, _GYRO, _ACCELEROMETER, _COUNT = np.array([3, 0, 1, 2]), slice(13, 16), slice(25, 28), 37

    def encode(self, imu: v.Imu) -> bytes:
        numbers = np.zeros(self._COUNT)
        numbers[self._WXYZ] = imu.quat_to_world_wxyz
        numbers[self._GYRO] = imu.angular_velocity_rad_s
        numbers[self._ACCELEROMETER] = imu.acceleration_m_s2
        out = _with_header(imu.stamp_s, BASE_FRAME)
        out.doubles(numbers)
        return bytes(out.data)

    def decode(self, data: bytes) -> v.Imu:
        fields = Reader(data)
        stamp_s, _, numbers = fields.time(), fields.string(), fields.doubles(self._COUNT)
        return v.Imu(
            stamp_s, numbers[self._WXYZ], numbers[self._GYRO], numbers[self._ACCELEROMETER]
        )


class JointCommandCodec(WireCodec):
    """Checks only what it needs to make a command: the rest is for the guard to judge."""

    kind = JointTrajectory
    _names: tuple[str, ...] = ()  # of the previous message

    def encode(self, command: v.JointCommand) -> bytes:
        out = _with_header(command.stamp_s, f"{command.source}/{command.gain_set}")
        out.strings(command.names)
        out.uint32(1)  # points
        out.sequence(command.position_rad)
        out.sequence(command.velocity_rad_s)
        out.sequence(_NOTHING)  # accelerations
        out.sequence(_NOTHING)  # effort
        out.time(0.0)  # time_from_start
        return bytes(out.data)

    def decode(self, data: bytes) -> v.JointCommand:
        fields = Reader(data)
        stamp_s, frame_id = fields.time(), fields.string()
        names = self._names = fields.strings(likely=self._names)
        source, slash, gain_set = frame_id.rpartition("/")
        if not slash:
            raise ValueError(f"its frame_id is {frame_id!r}, and must be SOURCE/GAIN_SET")
        if (points := fields.uint32()) != 1:
            raise ValueError(f"it has {points} points, and must have one")
        return v.JointCommand(
            stamp_s, source, gain_set, names, fields.sequence(), fields.sequence()
        )


class NumbersCodec(WireCodec):
    """Any dataclass of numbers, arrays and dicts of arrays.

    Fields follow one another in `data`. Each has a dimension, labelled like `step`, `actions[8,4]`
    or, for an entry of a dict, `columns.reward[10]`.
    """

    kind = Float64MultiArray

    def __init__(self, carries: type[Any]) -> None:
        self._carries = carries
        self._fields = get_type_hints(carries)

    def encode(self, value: Any) -> bytes:
        entries = dict(self._entries(value))
        out = Writer()
        out.uint32(len(entries))
        for name, entry in entries.items():
            out.string(_label(name, entry.shape))
            out.uint32(entry.size)
            out.uint32(1)  # stride
        out.uint32(0)  # data_offset
        out.sequence(np.concatenate(list(entries.values()), axis=None))
        return bytes(out.data)

    def decode(self, data: bytes) -> Any:
        fields = Reader(data)
        layout = [
            (fields.string(), fields.uint32(), fields.uint32()) for _ in range(fields.uint32())
        ]
        _data_offset, numbers = fields.uint32(), fields.sequence()
        entries, start = {}, 0
        for label, size, _stride in layout:
            name, shape = _parse_label(label)
            entries[name] = numbers[start : start + size].reshape(shape)
            start += size
        if start != len(numbers):
            raise ValueError(f"its layout describes {start} numbers, but it has {len(numbers)}")
        return self._carries(*[_field(name, kind, entries) for name, kind in self._fields.items()])

    def _entries(self, value: Any) -> Iterator[tuple[str, v.Array]]:
        for name in self._fields:
            field = getattr(value, name)
            if isinstance(field, dict):
                yield from ((f"{name}.{key}", np.asarray(entry)) for key, entry in field.items())
            else:
                yield name, np.asarray(field, np.float64)


class FootForcesCodec(NumbersCodec):
    def __init__(self) -> None:
        super().__init__(v.FootForces)

    def decode(self, data: bytes) -> v.FootForces:
        feet: v.FootForces = super().decode(data)
        # The estimator is compiled, and checks no bounds.
        if feet.counts.shape != (4,) or not all(map(math.isfinite, feet.counts.tolist())):
            raise ValueError("it needs one finite count for each of four feet")
        return feet


def _with_header(stamp_s: float, frame_id: str) -> Writer:
    out = Writer()
    out.time(stamp_s)
    out.string(frame_id)
    return out


@lru_cache(256)
def _label(name: str, shape: tuple[int, ...]) -> str:
    return f"{name}[{','.join(map(str, shape))}]" if shape else name


@lru_cache(256)
def _parse_label(label: str) -> tuple[str, tuple[int, ...]]:
    name, bracket, sizes = label.partition("[")
    return name, tuple(map(int, sizes.removesuffix("]").split(","))) if bracket else ()


def _field(name: str, kind: Any, entries: v.Arrays) -> Any:
    if kind == v.Arrays:
        prefix = f"{name}."
        return {k.removeprefix(prefix): x for k, x in entries.items() if k.startswith(prefix)}
    if name not in entries:
        raise ValueError(f"it has no field {name}")
    return entries[name] if kind == v.Array else kind(entries[name].item())
