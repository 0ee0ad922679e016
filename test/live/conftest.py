import contextlib
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import psutil
import pytest
from isolation import isolated

LAUNCH_FILES = Path(__file__).parents[2] / "launch"

if find_spec("rclpy") is None:
    collect_ignore_glob = ["*"]
else:
    from graph import STRETCHED, Graph, processes


class Launcher(psutil.Popen):
    def __init__(self, command, log):
        with log.open("w") as output:
            super().__init__(
                command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        self.log = log


@pytest.fixture(autouse=True)
def _isolated(tmp_path):
    with isolated(tmp_path / "state"):
        yield
        for process in processes():
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()


@pytest.fixture
def launchers():
    return []


@pytest.fixture
def graph(launchers):
    def failed():
        return launchers and (launchers[-1].poll() or 0) > 0

    with contextlib.closing(Graph(failed=failed)) as graph:
        yield graph


@pytest.fixture
def way():
    """How `start` starts foal. A test may parametrize it."""
    return "foal"


@pytest.fixture
def start(way, launchers, tmp_path):
    """Starts `foal up`, or `foal learn` if there is a skill. Options are given by keyword."""
    if way == "ros2 launch":
        pytest.importorskip("ros2launch")

    def start(*settings, skill=None, **options):
        settings = (*STRETCHED, *settings)
        if way == "foal":
            command = [sys.executable, "-m", "foal", *(["learn", skill] if skill else ["up"])]
            command += [f"--{name}={value}" for name, value in options.items()]
            command += [f"--set={setting}" for setting in settings]
        else:
            file = LAUNCH_FILES / ("learn.launch.py" if skill else "robot.launch.py")
            options |= {"set": " ".join(settings)} | ({"skill": skill} if skill else {})
            command = ["ros2", "launch", file, *(f"{k}:={v}" for k, v in options.items())]
        launchers.append(Launcher(command, tmp_path / f"launcher{len(launchers)}.log"))
        return launchers[-1]

    yield start
    for launcher in launchers:
        if launcher.poll() is None:
            launcher.terminate()
            launcher.wait(30)
        print(output := launcher.log.read_text())
        assert "Traceback" not in output
