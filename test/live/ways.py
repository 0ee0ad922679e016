"""The ways of starting foal on a bench: its own command, or the launch files."""

from importlib.util import find_spec
from pathlib import Path

import pytest

from foal.console.faults.bench import Bench
from foal.console.faults.subject import Subject

LAUNCH_FILES = Path(__file__).parents[2] / "launch"
HAS_EMULATOR = find_spec("cyclonedds") is not None


def launch_file(words):
    """The file, and its arguments, that do what this foal command does."""
    flags = [word if "=" in word else f"{word}=true" for word in words if word.startswith("--")]
    options = [flag.removeprefix("--").split("=", 1) for flag in flags]
    options += [("skill", words[1])] if words[0] == "learn" else []
    arguments = dict(options) | {"set": " ".join(v for name, v in options if name == "set")}
    return LAUNCH_FILES / f"{'learn' if words[0] == 'learn' else 'robot'}.launch.py", arguments


class OverRos2Launch(Bench):
    def command(self, words):
        file, arguments = launch_file(words)
        return ["ros2", "launch", str(file), *(f"{k}:={v}" for k, v in arguments.items())]


def bench_for(way, backend="sim"):
    if backend == "unitree":
        pytest.importorskip("cyclonedds")
    if way == "ros2 launch":
        pytest.importorskip("ros2launch")
    return (Bench if way == "foal" else OverRos2Launch).open(Subject(), backend, alone=False)
