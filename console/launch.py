"""What the launch files share: they run the command of the same name, with its options.

So one supervisor keeps the promises about restart and shutdown, however foal is started. `launch`
alone could not: it has no order of exit, and leaves its processes running when it is killed.
"""

import os
import re
import signal
import sys
from typing import Any

from launch import LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    ExecuteProcess,
    OpaqueFunction,
    RegisterEventHandler,
)
from launch.event_handlers import OnProcessStart

from foal.core.errors import FoalError
from foal.runtime.stop import DEADLINE_S
from foal.runtime.supervisor import PARENT_VARIABLE

_SHARED = {
    "robot": "a robot's name, or its YAML file",
    "backend": "what the driver talks to; sim if left out",
    "interface": "the network interface that the robot is on",
    "mjcf": "your own MuJoCo model of the robot",
    "namespace": "the ROS namespace of all topics and services",
    "config": "a YAML file of settings",
    "set": "settings as KEY=VALUE, with spaces between",
    "reward": "your own reward, as FILE.py:NAME",
    "nodes": "the nodes to start on this computer, with commas between",
    "view": "true opens MuJoCo's viewer",
    "device": "cpu or cuda",
    "seed": "seeds all that is random",
}
UP_ARGUMENTS = _SHARED | {"run": "run folders to deploy, with commas between"}
LEARN_ARGUMENTS = _SHARED | {
    "skill": "what to learn; walk if left out",
    "out": "the run folder to write; one that exists is resumed",
    "from": "a run whose weights to start from",
    "unattended": "true learns with no dead-man, given an outside pose",
}
_SWITCHES = ("view", "unattended")
_BETWEEN_VALUES = {"run": ",", "set": r"[\s,]+(?=[\w.-]+=)"}


def describe(command: str) -> Any:
    """The launch description of `foal up` or `foal learn`."""
    arguments = LEARN_ARGUMENTS if command == "learn" else UP_ARGUMENTS

    def start(context: Any) -> list[Any]:
        given = {name: context.launch_configurations[name] for name in arguments}
        return _actions(command_line(command, given))

    declared = [
        DeclareLaunchArgument(name, default_value="", description=meaning)
        for name, meaning in arguments.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=start)])


def command_line(command: str, given: dict[str, str]) -> list[str]:
    """An argument that is empty is left to the command's default."""
    given = {name: value for name, value in given.items() if value}
    words = [command, given.pop("skill", "walk")] if command == "learn" else [command]
    switches = {name: given.pop(name, "false").lower() for name in _SWITCHES}
    for name, text in given.items():
        values = re.split(_BETWEEN_VALUES[name], text) if name in _BETWEEN_VALUES else [text]
        words += [f"--{name}={value}" for value in values]
    for name, text in switches.items():
        if text not in ("true", "false"):
            raise FoalError(f"{name}:={text}: expected true or false")
    return words + [f"--{name}" for name, text in switches.items() if text == "true"]


def _actions(words: list[str]) -> list[Any]:
    usual_handler = signal.getsignal(signal.SIGINT)

    def on_start(event: Any, context: Any) -> None:
        # launch passes on the first SIGINT at best, and the second is the urgent one.
        signal.signal(signal.SIGINT, lambda number, _: os.kill(event.pid, number))

    def on_exit(event: Any, context: Any) -> None:
        signal.signal(signal.SIGINT, usual_handler)
        if event.returncode and not context.is_shutdown:
            # Nothing but an exception makes `ros2 launch` exit with an error.
            raise FoalError("foal has failed, for the reason above")

    foal = ExecuteProcess(
        cmd=[sys.executable, "-m", "foal", *words],
        name="foal",
        output="screen",
        additional_env={PARENT_VARIABLE: str(os.getpid()), "PYTHONUNBUFFERED": "1"},
        sigterm_timeout=str(DEADLINE_S + 2),
        on_exit=on_exit,
    )
    return [RegisterEventHandler(OnProcessStart(target_action=foal, on_start=on_start)), foal]
