"""Who may start, and who can see it."""

import contextlib
import ipaddress
import os
import subprocess
import sys

import pytest
import typer
from graph import Graph, processes
from rclpy.utilities import get_rmw_implementation_identifier

from foal.console.cli import app
from foal.core.part import Reply
from foal.runtime.ros.link import RosLink
from foal.runtime.settings import RosConfig


@pytest.mark.parametrize("way", ["foal", "ros2 launch"])
@pytest.mark.parametrize(
    ("option", "said"), [({"namespace": "2 dogs"}, "letters"), ({"robot": "go3"}, "go2")]
)
def test_a_bad_option_is_named_and_nothing_starts(start, way, option, said):
    launcher = start(**option)
    assert launcher.wait(120) != 0
    lines = launcher.log.read_text().splitlines()
    assert sum(said in line for line in lines) == 1
    assert way == "ros2 launch" or len(lines) == 1
    assert not processes()


def test_without_ros_one_line_says_how_to_get_it():
    hidden = "import sys; sys.modules['rclpy'] = None; import foal.__main__"
    result = subprocess.run([sys.executable, "-c", hidden, "up"], capture_output=True, text=True)
    (line,) = result.stderr.splitlines()
    assert result.returncode != 0
    assert line.endswith('pip install ".[ros]"')


def test_every_option_is_a_launch_argument():
    pytest.importorskip("launch.actions")
    from foal.console.launch import LEARN_ARGUMENTS, UP_ARGUMENTS

    commands = typer.main.get_command(app).commands
    for command, arguments in (("up", UP_ARGUMENTS), ("learn", LEARN_ARGUMENTS)):
        options = {option.opts[0].removeprefix("--") for option in commands[command].params}
        assert options - {"fast"} == set(arguments)


def test_one_foal_per_namespace_and_each_minds_its_own(start, graph):
    first = start()
    graph.wait_until_ready()
    second = start()
    assert second.wait(120) != 0
    assert f"process {first.pid}" in second.log.read_text()

    start(namespace="lab/b", nodes="driver")
    with (
        contextlib.closing(Graph("lab/b")) as other,
        contextlib.closing(RosLink("lab/b", RosConfig(), [], [], patience_s=120)) as link,
    ):
        assert link.ask("estop") == Reply(True)
        other.wait_for_mode("estopped")
        other.wait_for_status("/lab/b/driver: estopped")
    graph.let_pass(0.2)
    assert graph.modes == ["damped"]


def test_a_service_that_nobody_serves_is_a_refusal_that_says_so():
    with contextlib.closing(RosLink("a", RosConfig(), [], [], patience_s=0.1)) as link:
        reply = link.ask("stand")
    assert not reply.accepted
    assert "/a/stand" in reply.reason


@pytest.mark.skipif(
    "fastrtps" not in get_rmw_implementation_identifier() or os.getenv("ROS_DISTRO") == "humble",
    reason="elsewhere, discovery is confined by ROS's own variables",
)
def test_nodes_listen_on_loopback_alone_whatever_the_environment_says(start, graph, monkeypatch):
    monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "SUBNET")
    start()
    graph.wait_until_ready()
    for node in map(graph.process, ("driver", "executor")):
        addresses = {ipaddress.ip_address(each.laddr.ip) for each in node.net_connections("inet")}
        assert {a for a in addresses if not a.is_multicast} == {ipaddress.ip_address("127.0.0.1")}
        files = [each.path for each in node.memory_maps()]
        assert not [file for file in files if "/shm/fast" in file]
