"""Each node is killed, and frozen, while the robot walks. So is the policy, in its own ways."""

import errno
import os
import subprocess
import sys
from collections.abc import Callable
from itertools import pairwise

import psutil
from nav_msgs.msg import Odometry
from sensor_msgs.msg import Imu, JointState
from std_msgs.msg import String

from foal.console.faults.bench import Bench
from foal.console.faults.levers import NETWORKS, SABOTAGE, Lever
from foal.console.faults.processes import has_ended
from foal.console.faults.scenario import UNITREE, Skipped, expect, scenario
from foal.core import topics
from foal.core.values import Mode
from foal.nodes.graph import part_names

OPENING_S = 3.0
FROZEN_READER = """
import os, pathlib, signal, sys, rclpy, sensor_msgs.msg
from foal.runtime.ros import discovery
from foal.runtime.settings import RosConfig
discovery.use_own_transport(RosConfig(), pathlib.Path(sys.argv[2]))
os.environ.update(discovery.environment(RosConfig()))
rclpy.init(args=[])
node = rclpy.create_node("frozen", namespace=sys.argv[1])
freeze = lambda _: os.kill(os.getpid(), signal.SIGSTOP)
node.create_subscription(sensor_msgs.msg.JointState, "joint_states", freeze, 10)
rclpy.spin(node)
"""


def killed(bench: Bench, name: str) -> Callable[[], None]:
    """Gives its restart. Until then the launcher is held, so a new node cannot be what helps."""
    (launcher := psutil.Process(bench.node(name).ppid())).suspend()
    old = bench.kill(name)

    def restart() -> None:
        launcher.resume()
        bench.wait_for_restart(name, old)

    return restart


def frozen(bench: Bench, name: str) -> Callable[[], None]:
    """Gives its thaw."""
    (node := bench.node(name)).suspend()

    def thaw() -> None:
        if has_ended(node):
            bench.wait_for_restart(name, node)
        else:
            node.resume()
            bench.wait_until_ready(*[name] * (name != "watchdog"))

    return thaw


Blow = Callable[[Bench, str], Callable[[], None]]


def need_a_planner(bench: Bench) -> None:
    if "planner" not in part_names(bench.setup) and bench.run:
        raise Skipped(f"a run of {bench.setup.skill} has no planner")


def comes_to_a_stand(bench: Bench, name: str, blow: Blow) -> None:
    bench.up()
    bench.stride()
    bring_back = blow(bench, name)
    bench.wait_until_still()
    if name == "planner":  # a network policy halts at once, but may go on until its timeout
        bench.wait_for_mode(Mode.STANDING)
    bring_back()
    bench.let_pass(1.2)
    expect(bench.speed_m_s < 0.1, f"it walked on unasked once the {name} was back")
    expect(set(bench.modes) <= {Mode.WALKING, Mode.STANDING}, f"it went down. {bench.story()}")
    bench.expect_no_fall()


def is_damped(bench: Bench, name: str, blow: Blow) -> None:
    bench.up()
    bench.stride()
    bring_back = blow(bench, name)
    if name == "driver" and bench.plant.wire is None:  # the simulated world waits for its driver
        bench.sleep(bench.setup.settings.driver.command_timeout_s + 0.3)
    else:
        bench.wait_for_damping()
    bring_back()
    bench.wait_for_mode(Mode.DAMPED)
    bench.expect_stays_damped(1.0)
    bench.wait_for(lambda: bench.executor.mode is Mode.DAMPED, "the executor to give up too")


def lies_down_unguarded(bench: Bench, blow: Blow) -> None:
    bench.up()
    bench.stride()
    bring_back = blow(bench, "watchdog")
    bench.wait_for_mode(Mode.DAMPED)
    bench.expect_no_fall()
    bench.expect_refused("stand", naming="watchdog")
    bring_back()
    bench.expect_stays_damped(0.5)
    bench.insist("stand")
    bench.wait_for_mode(Mode.RISING)


@scenario(3)
def a_killed_planner_causes_no_fall(bench: Bench) -> None:
    need_a_planner(bench)
    comes_to_a_stand(bench, "planner", killed)


@scenario(3)
def a_frozen_planner_causes_no_fall(bench: Bench) -> None:
    need_a_planner(bench)
    comes_to_a_stand(bench, "planner", frozen)


@scenario(3)
def a_killed_teleop_causes_no_fall(bench: Bench) -> None:
    comes_to_a_stand(bench, "teleop", killed)


@scenario(3)
def a_frozen_teleop_causes_no_fall(bench: Bench) -> None:
    comes_to_a_stand(bench, "teleop", frozen)


@scenario(3)
def a_killed_executor_leaves_it_damped(bench: Bench) -> None:
    is_damped(bench, "executor", killed)


@scenario(3)
def a_frozen_executor_leaves_it_damped(bench: Bench) -> None:
    is_damped(bench, "executor", frozen)


@scenario(5)
def a_killed_driver_leaves_it_damped(bench: Bench) -> None:
    is_damped(bench, "driver", killed)


@scenario(5)
def a_frozen_driver_leaves_it_damped(bench: Bench) -> None:
    is_damped(bench, "driver", frozen)


@scenario(5, only=UNITREE)
def a_killed_watchdog_lays_it_down(bench: Bench) -> None:
    lies_down_unguarded(bench, killed)


@scenario(5, only=UNITREE)
def a_frozen_watchdog_lays_it_down(bench: Bench) -> None:
    lies_down_unguarded(bench, frozen)


def survives_its_policy(bench: Bench, lever: Lever, naming: str) -> None:
    bench.up()
    bench.stride()
    if bench.setup.skill not in NETWORKS:
        raise Skipped(f"it does not know how to spoil the policy of {bench.setup.skill}")
    bench.levers[lever] = 1
    bench.wait_for_mode(Mode.STANDING)
    entries = bench.ear.all(topics.DIAGNOSTICS)
    named = any(entry.name == "planner" and naming in entry.message for entry in entries)
    expect(named, f"the planner did not say {naming!r}. {bench.story()}")
    bench.expect_modes(Mode.WALKING, Mode.STANDING)
    bench.expect_no_fall()
    bench.expect_finite_wire()


@scenario(3)
def a_policy_that_raises_is_named(bench: Bench) -> None:
    survives_its_policy(bench, Lever.POLICY_RAISES, SABOTAGE)


@scenario(3)
def a_policy_that_returns_nan_is_named(bench: Bench) -> None:
    survives_its_policy(bench, Lever.POLICY_GIVES_NAN, "finite")


@scenario(3)
def commands_never_pause_while_a_policy_opens(bench: Bench) -> None:
    """The weights become a pipe, which holds up whoever reads them."""
    need_a_planner(bench)
    bench.up()
    bench.walk()
    bench.stand()
    assert bench.run
    weights = bench.run / "weights" / "best.safetensors"
    data = weights.read_bytes()
    weights.unlink()
    os.mkfifo(weights)

    def opened() -> int | None:
        try:
            return os.open(weights, os.O_WRONLY | os.O_NONBLOCK)
        except OSError as error:
            expect(error.errno == errno.ENXIO, str(error))  # nobody reads it yet
            return None

    with bench.ear.tap(topics.JOINT_COMMAND) as commands:
        try:
            bench.wait_for(lambda: commands, "joint_command")
            old = bench.kill("planner")
            pipe = bench.wait_for(opened, "the planner to open the policy")
        finally:
            weights.unlink()
            weights.write_bytes(data)
        os.set_blocking(pipe, True)
        with os.fdopen(pipe, "wb") as file:
            bench.let_pass(OPENING_S)
            file.write(data)
        bench.wait_for_restart("planner", old)
    bench.expect_modes(Mode.STANDING)
    arrivals_s = [at_s for at_s, _ in bench.plant.wire or ()] or [c.stamp_s for c in commands]
    pause_s = max(after - before for before, after in pairwise(arrivals_s))
    expect(pause_s < OPENING_S / 3, f"commands paused for {pause_s:.1f} s")
    bench.stride()


@scenario(3)
def stock_readers_work_and_a_frozen_one_holds_nothing_up(bench: Bench) -> None:
    bench.up()
    bench.stand()
    with bench.ear.stranger() as stranger:
        public = {"joint_states": JointState, "imu": Imu, "odom": Odometry, "mode": String}
        readers = {
            topic: stranger.node.create_subscription(kind, topic, lambda _: None, 10)
            for topic, kind in public.items()
        }
        program = [sys.executable, "-c", FROZEN_READER, bench.namespace, str(bench.folder)]
        reader = psutil.Popen(program, stderr=subprocess.DEVNULL)
        try:
            bench.wait_for(lambda: reader.status() == psutil.STATUS_STOPPED, "a reader to freeze")
            bench.let_pass(3.0)
            bench.ask("lie_down")
            bench.wait_for_mode(Mode.DAMPED)
        finally:
            reader.kill()
            reader.wait()
        for topic, kind in public.items():
            expect(readers[topic].handle.take_message(kind, False), f"nothing came on {topic}")
    bench.expect_modes(Mode.STANDING, Mode.LOWERING, Mode.DAMPED)
