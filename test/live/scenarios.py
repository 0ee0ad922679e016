"""What must hold on a live graph, however it was started. They check order and outcome only."""

import math
import subprocess
import sys

import psutil
from geometry_msgs.msg import Twist, Vector3, Wrench, WrenchStamped
from nav_msgs.msg import Odometry
from rclpy.qos import qos_profile_sensor_data as best_effort
from sensor_msgs.msg import Imu, JointState, Joy
from std_msgs.msg import Header, String
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

FROZEN_READER = """
import os, rclpy, signal
from sensor_msgs.msg import JointState
rclpy.init()
node = rclpy.create_node("frozen")
freeze = lambda _: os.kill(os.getpid(), signal.SIGSTOP)
node.create_subscription(JointState, "joint_states", freeze, 10)
rclpy.spin(node)
"""


def joint_command(names, positions_rad, frame_id="test/stand", points=1):
    point = JointTrajectoryPoint(positions=list(positions_rad))
    header = Header(frame_id=frame_id)
    return JointTrajectory(header=header, joint_names=list(names), points=[point] * points)


def measured_joints(graph):
    messages = []
    reader = graph.node.create_subscription(JointState, "joint_states", messages.append, 1)
    graph.wait_for(lambda: messages, "joint_states")
    graph.node.destroy_subscription(reader)
    return messages[-1]


def nothing_moves_until_asked_nor_after_a_restart(graph):
    graph.wait_until_ready()
    joints = measured_joints(graph)
    with (
        graph.streaming(graph.publisher(Twist, "cmd_vel"), Twist(linear=Vector3(x=1.0))),
        graph.streaming(
            graph.publisher(JointTrajectory, "joint_command"),
            joint_command(joints.name, joints.position),
        ),
    ):
        graph.let_pass(0.5)
        assert "already streaming" in graph.call("enable").message
    assert graph.modes == ["damped"]
    lying_m = graph.position.z

    graph.stand()
    assert graph.position.z > lying_m + 0.1
    graph.kill("executor")
    graph.wait_until_ready()
    graph.let_pass(1.5)
    assert graph.modes == ["damped", "rising", "standing", "damped"]
    graph.stand()


def the_guard_has_the_last_word_and_commands_expire(graph):
    graph.wait_until_ready()
    joints, driver = measured_joints(graph), graph.process("driver")
    names, pose = list(joints.name), list(joints.position)
    commands = graph.publisher(JointTrajectory, "joint_command", best_effort)
    graph.ask("enable")
    with graph.streaming(commands, joint_command(names, pose)):
        graph.wait_for_mode("moving")
        for bad, complaint in [
            (joint_command(names, pose, points=0), "0 points"),
            (joint_command(names, pose, "base_link"), "SOURCE/GAIN_SET"),
            (joint_command(names, pose, "test/brutal"), "brutal"),
            (joint_command(["tail", *names[1:]], pose), "tail"),
            (joint_command(names, pose, "other/stand"), "test holds the driver"),
        ]:
            with graph.streaming(commands, bad):
                graph.wait_for_status(complaint)

    calves = [i for i, name in enumerate(names) if "calf" in name]
    folded = [-10.0 if i in calves else angle for i, angle in enumerate(pose)]
    with graph.streaming(commands, joint_command(names, folded)):
        graph.let_pass(1.0)
        joints = measured_joints(graph)
    assert all(abs(joints.effort[i]) < 15 for i in calves)  # not forced against the end stop

    with graph.streaming(commands, joint_command(names, [math.nan] * len(names))):
        graph.wait_for_mode("damped")
    with graph.streaming(commands, joint_command(names, pose)):
        graph.let_pass(0.5)
    assert graph.modes == ["damped", "moving", "damped"]
    assert graph.process("driver") == driver


def an_estop_and_the_world_outlive_the_driver(graph):
    graph.stand()
    shove = WrenchStamped(wrench=Wrench(force=Vector3(y=150.0)))
    with graph.streaming(graph.publisher(WrenchStamped, "sim/push"), shove):
        graph.ask("estop")
        graph.wait_for(lambda: graph.position.y > 0.3, "the robot to be shoved aside")
    assert graph.modes[-1] == "estopped"

    graph.kill("driver")
    graph.let_pass(0.2)
    assert graph.position.y > 0.2
    assert set(graph.modes[graph.modes.index("estopped") :]) == {"estopped"}
    assert "reset" in graph.call("stand").message
    graph.ask("reset")
    graph.let_pass(0.5)
    assert graph.modes[-2:] == ["estopped", "damped"]


def one_brief_press_of_the_stop_button_needs_only_the_driver(graph):
    graph.stand()
    pad, driver = graph.publisher(Joy, "joy"), graph.process("driver")
    graph.let_pass(0.5)
    graph.process("executor").suspend()
    driver.suspend()  # so that one tick finds all of these
    for pressed in (0, 0, 1, 0, 0):
        pad.publish(Joy(buttons=[0, pressed]))
    driver.resume()
    graph.wait_for_mode("estopped")
    graph.process("executor").resume()


def stock_readers_work_and_a_frozen_one_holds_nothing_up(graph):
    graph.stand()
    public = {
        "joint_states": JointState,
        "imu": Imu,
        "odom": Odometry,
        "sim/ground_truth": Odometry,
    }
    for topic, kind in public.items():
        for qos in (10, best_effort):
            messages = []
            reader = graph.node.create_subscription(kind, topic, messages.append, qos)
            graph.wait_for(messages.__len__, topic)
            graph.node.destroy_subscription(reader)

    modes = [graph.record(String, "mode", qos) for qos in (10, best_effort)]
    reader = psutil.Popen([sys.executable, "-c", FROZEN_READER], stderr=subprocess.DEVNULL)
    try:
        graph.wait_for(lambda: reader.status() == psutil.STATUS_STOPPED, "the reader to freeze")
        graph.let_pass(3.0)
        graph.ask("lie_down")
        graph.wait_for_mode("damped")
    finally:
        reader.kill()
        reader.wait()
    assert graph.modes == ["damped", "rising", "standing", "lowering", "damped"]
    graph.wait_for(lambda: all(modes), "mode, without asking for the latched one")


SCENARIOS = {
    scenario.__name__: scenario
    for scenario in (
        nothing_moves_until_asked_nor_after_a_restart,
        the_guard_has_the_last_word_and_commands_expire,
        an_estop_and_the_world_outlive_the_driver,
        one_brief_press_of_the_stop_button_needs_only_the_driver,
        stock_readers_work_and_a_frozen_one_holds_nothing_up,
    )
}
