"""Who may start, and with what."""

import contextlib

import pytest
import typer

from foal.console.cli import app
from foal.console.faults.processes import processes
from foal.core import topics
from foal.core.part import Reply
from foal.core.values import Mode
from foal.runtime.ros.link import RosLink
from foal.runtime.settings import RosConfig


@pytest.mark.parametrize("way", ["foal", "ros2 launch"])
@pytest.mark.parametrize(
    ("option", "said"), [({"namespace": "2 dogs"}, "letters"), ({"robot": "go3"}, "go2")]
)
def test_a_bad_option_is_named_and_nothing_starts(bench, way, option, said):
    lines = bench.refusal(bench.words(**option)).splitlines()
    assert sum(said in line for line in lines) == 1
    assert way == "ros2 launch" or len(lines) == 1
    assert not processes()


def test_every_option_is_a_launch_argument():
    pytest.importorskip("launch.actions")
    from foal.console.launch import LEARN_ARGUMENTS, UP_ARGUMENTS

    commands = typer.main.get_command(app).commands
    for command, arguments in (("up", UP_ARGUMENTS), ("learn", LEARN_ARGUMENTS)):
        options = {option.opts[0].removeprefix("--") for option in commands[command].params}
        assert options - {"fast"} == set(arguments)


def test_a_launch_files_settings_are_split_at_each_key():
    pytest.importorskip("launch.actions")
    from foal.console.launch import command_line

    words = command_line("learn", {"set": "consent.area_m=[5, 2] safe-walk.robot_minutes=1"})
    assert words[2:] == ["--set=consent.area_m=[5, 2]", "--set=safe-walk.robot_minutes=1"]


def test_each_namespace_minds_its_own(bench):
    bench.launch(bench.words(nodes="driver"))
    bench.launch(bench.words(namespace="lab/b", nodes="driver"))
    bench.wait_for_mode(Mode.DAMPED)
    link = RosLink("lab/b", RosConfig(), [topics.DIAGNOSTICS], [], patience_s=120)
    with contextlib.closing(link):
        assert link.ask("estop") == Reply(True)
        bench.wait_for(
            lambda: any("estopped" in each.message for each in link.poll().all(topics.DIAGNOSTICS)),
            "the other robot to say so",
        )
    bench.let_pass(0.2)
    assert bench.modes == [Mode.DAMPED]
    assert not [e for e in bench.ear.all(topics.DIAGNOSTICS) if "estopped" in e.message]


def test_a_service_that_nobody_serves_is_a_refusal_that_says_so():
    with contextlib.closing(RosLink("a", RosConfig(), [], [], patience_s=0.1)) as link:
        reply = link.ask("stand")
    assert not reply.accepted
    assert "/a/stand" in reply.reason
