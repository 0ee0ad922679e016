"""Every topic's value survives the wire, and public ones use the fields that stock tools expect."""

import math
import struct
from dataclasses import asdict, is_dataclass, replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

pytest.importorskip("rclpy")

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import Twist, TwistStamped, Vector3
from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, Header, MultiArrayDimension, MultiArrayLayout, String
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from foal.core import topics as t
from foal.core import values as v
from foal.core.gamepad import UNTOLD
from foal.core.part import Topic
from foal.runtime.ros.codecs import codec_for
from foal.runtime.ros.wire import WireCodec
from foal.runtime.settings import RosConfig

STAMP_S = 1_798_884_000.002
NAMES = ("FL_hip_joint", "FL_thigh_joint")
PAIR, XYZ, WXYZ = np.array([0.1, -0.2]), np.array([1.0, 2.0, 3.0]), np.array([0.8, 0.2, 0.4, -0.4])
MATRIX = np.arange(6.0).reshape(3, 2).T  # not contiguous
WORDS = st.text("aé/_", max_size=9)
ODOMETRY = v.Odometry(STAMP_S, XYZ, WXYZ, 2 * XYZ, 3 * XYZ)
PLACE = v.Place(0.5, -0.25, 1.0, 2.0, 0.5)
EXAMPLES = {
    t.JOINT_STATES: v.Joints(STAMP_S, NAMES, PAIR, 2 * PAIR, 3 * PAIR),
    t.IMU: v.Imu(STAMP_S, WXYZ, XYZ, 2 * XYZ),
    t.JOINT_COMMAND: v.JointCommand(STAMP_S, "lab/tool", "stand", NAMES, PAIR, np.zeros(0)),
    t.ODOM: ODOMETRY,
    t.GROUND_TRUTH: ODOMETRY,
    t.POSE: v.Pose("map", XYZ, WXYZ),
    t.WARNING: "stand clear",
    t.LEARNER: "a1b2",
    t.ACTION: v.Action(XYZ),
    t.CMD_VEL: v.Velocity(1, -0.2, 0.3),
    t.JOY: v.Pad((0.5, -1.0), (0, 1, 0), "joy"),
    t.REMOTE: v.Pad((0.5, -1.0), (0, 1, 0), v.REMOTE),
    t.BATTERY: v.Battery(0.5, 28.5, -2.0),
    t.RUN: "walk-1",
    t.TROUBLE: {"battery": 0.05},
    t.STEERING: v.Steering(v.Velocity(0.5, 0.0, -1.0), True),
    t.REQUEST: v.Request("stand"),
    t.PRESENCE: "the sim driver",
    t.MODE: v.Mode.GETTING_UP,
    t.DIAGNOSTICS: v.Status("driver", v.Level.WARN, "too warm", {"temperature_c": 71.5}),
    t.PUSH: v.Push(XYZ, 2 * XYZ, in_base=True),
    t.FOOT_FORCES: v.FootForces(np.array([20, 31, 0, 44], np.float32)),
    t.INTENT: v.Intent(v.Mode.RISING, -math.inf),
    t.DRIVER_STATE: v.DriverState(v.Mode.FAULTED, STAMP_S, "tilted 70°", False),
    t.EXECUTOR_STATE: v.ExecutorState(v.Mode.WALKING, True, False, 12.5, 1, "", place=PLACE),
    t.PLANNER_STATE: v.PlannerState(True, False, 3),
    t.PLAN_REQUEST: v.PlanRequest(7, XYZ, MATRIX, np.zeros(0), 0.3, True, 0.012),
    t.PLAN: v.Plan(7, 9, MATRIX),
    t.TRIAL: v.Trial(2, 1.5, v.Velocity(0.5, 0.0, -1.0), 0.25),
    t.STEPS: v.Steps(2, v.Outcome.FELL, {"state": MATRIX, "time_s": PAIR, "none": MATRIX[:0]}),
    t.WEIGHTS: v.Weights(4, {"w": MATRIX.astype(np.float32), "b": PAIR}),
}
TOPICS = [topic for topic in vars(t).values() if isinstance(topic, Topic)]


def codec(topic, namespace="/go2_a", **settings):
    return codec_for(topic, namespace, RosConfig(**settings))


def encoded(topic):
    """The message that a stock subscriber would get."""
    message = codec(topic).encode(EXAMPLES[topic])
    data = message if isinstance(message, bytes) else serialize_message(message)
    return deserialize_message(data, codec(topic).kind)


def decoded(topic, message):
    """What foal makes of a stock publisher's message."""
    receiver = codec(topic)
    return receiver.decode(
        serialize_message(message) if isinstance(receiver, WireCodec) else message
    )


@pytest.mark.parametrize("topic", TOPICS, ids=lambda topic: topic.name)
def test_a_value_comes_back_unchanged_in_the_declared_type(topic):
    message, sent = encoded(topic), EXAMPLES[topic]
    received = decoded(topic, message)
    assert f"{type(message).__module__.split('.')[0]}/{type(message).__name__}" == topic.ros_type
    assert type(received) is topic.carries
    if topic is t.JOY:
        sent = replace(sent, source="joy 2x3 ?")
    np.testing.assert_equal(*[asdict(x) if is_dataclass(x) else x for x in (received, sent)])


def test_whole_numbers_flags_and_outcomes_keep_their_types():
    request = decoded(t.PLAN_REQUEST, encoded(t.PLAN_REQUEST))
    assert (type(request.step), type(request.stopping)) == (int, bool)
    assert decoded(t.STEPS, encoded(t.STEPS)).outcome is v.Outcome.FELL


@given(st.lists(WORDS, max_size=5), WORDS, st.integers(0, 3), st.integers(0, 3))
def test_joint_command_agrees_with_rclpy_at_every_alignment(names, source, positions, velocities):
    point = JointTrajectoryPoint(positions=XYZ[:positions].tolist(), velocities=[0.5] * velocities)
    header = Header(frame_id=f"{source}/stand")
    message = JointTrajectory(header=header, joint_names=names, points=[point])
    command = decoded(t.JOINT_COMMAND, message)
    assert (command.source, command.names) == (source, tuple(names))
    assert deserialize_message(codec(t.JOINT_COMMAND).encode(command), JointTrajectory) == message


def test_names_are_read_anew_when_they_change():
    joints = codec(t.JOINT_STATES)
    for names in (NAMES, NAMES, NAMES[::-1], NAMES[:1], ()):
        column = PAIR[: len(names)]
        received = joints.decode(joints.encode(v.Joints(0.0, names, column, column, column)))
        assert (received.names, list(received.torque_nm)) == (names, list(column))


@pytest.mark.parametrize("topic", [t.JOINT_STATES, t.IMU, t.PLAN], ids=lambda topic: topic.name)
def test_bytes_that_end_too_soon_are_refused(topic):
    data = codec(topic).encode(EXAMPLES[topic])
    for size in range(len(data)):
        with pytest.raises((ValueError, struct.error)):
            codec(topic).decode(data[:size])


def test_public_messages_use_the_standard_fields():
    imu, odometry, joints = encoded(t.IMU), encoded(t.ODOM), encoded(t.JOINT_STATES)
    assert imu.header.stamp.sec == 1_798_884_000
    assert imu.header.stamp.nanosec == pytest.approx(2_000_000, abs=250)
    assert (imu.orientation.w, imu.orientation.z) == (0.8, -0.4)
    assert (imu.angular_velocity.y, imu.linear_acceleration.z) == (2.0, 6.0)
    assert (odometry.header.frame_id, odometry.child_frame_id) == ("odom", "base_link")
    assert (odometry.twist.twist.linear.x, odometry.twist.twist.angular.z) == (2.0, 9.0)
    assert (joints.position[1], joints.velocity[1]) == (-0.2, -0.4)
    assert encoded(t.JOINT_COMMAND).header.frame_id == "lab/tool/stand"
    assert encoded(t.MODE).data == "getting_up"


def test_cmd_vel_is_stamped_by_setting():
    stamped = codec(t.CMD_VEL, stamped_cmd_vel=True)
    twist = Twist(linear=Vector3(x=0.5, y=0.1), angular=Vector3(z=-1.0))
    assert stamped.kind is TwistStamped
    assert stamped.decode(TwistStamped(twist=twist)) == (0.5, 0.1, -1.0)


def test_diagnostics_of_other_robots_and_programs_are_passed_over():
    ours = encoded(t.DIAGNOSTICS)
    assert (ours.status[0].name, ours.status[0].level) == ("/go2_a/driver", DiagnosticStatus.WARN)
    assert codec(t.DIAGNOSTICS, namespace="").decode(ours) is None
    assert codec(t.DIAGNOSTICS).decode(DiagnosticArray(status=[DiagnosticStatus()])) is None


def trajectory(frame_id, points):
    return JointTrajectory(
        header=Header(frame_id=frame_id), points=[JointTrajectoryPoint()] * points
    )


def numbers(count, **sizes):
    dimensions = [MultiArrayDimension(label=label, size=size) for label, size in sizes.items()]
    return Float64MultiArray(layout=MultiArrayLayout(dim=dimensions), data=[0.0] * count)


@pytest.mark.parametrize(
    ("topic", "message", "cause"),
    [
        (t.JOINT_COMMAND, trajectory("me/stand", 0), "0 points"),
        (t.JOINT_COMMAND, trajectory("me/stand", 2), "2 points"),
        (t.JOINT_COMMAND, trajectory("base_link", 1), "SOURCE/GAIN_SET"),
        (t.JOINT_STATES, JointState(name=["a"], position=[0.0]), "for each name"),
        (t.CMD_VEL, Twist(linear=Vector3(x=math.nan)), "NaN"),
        (t.TRIAL, String(data="{"), "JSON"),
        (t.TRIAL, String(data='{"number": 1}'), "duration_s"),
        (t.FOOT_FORCES, numbers(3, **{"counts[3]": 3}), "four feet"),
        (t.PLAN, numbers(1, from_step=1), "no field start_step"),
        (t.PLAN, numbers(3, from_step=1), "it has 3"),
    ],
)
def test_a_malformed_message_is_refused_with_the_cause(topic, message, cause):
    with pytest.raises(ValueError, match=cause):
        decoded(topic, message)


@pytest.mark.parametrize(
    ("frame", "publisher", "untold"),
    [("joy", "", True), ("joy", "01", False), ("foal/", "", False)],
)
def test_only_a_strangers_pad_with_no_publisher_is_untold(frame, publisher, untold):
    message = codec(t.JOY).encode(v.Pad((), (), frame))
    assert codec(t.JOY).decode(message, publisher).source.endswith(UNTOLD) == untold


def test_a_pad_is_the_remote_by_its_topic_alone():
    assert decoded(t.REMOTE, encoded(t.JOY)).source == v.REMOTE
    assert decoded(t.JOY, encoded(t.REMOTE)).source != v.REMOTE
