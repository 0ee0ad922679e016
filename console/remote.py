"""`foal ask` and `foal drive`: a running daemon from a second terminal, with no other ROS tool."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from math import isfinite

from foal.console.options import Options, settings_of
from foal.core import topics
from foal.core.config import unknown
from foal.core.errors import FoalError
from foal.core.values import Mode, Velocity
from foal.runtime.robot import READS, Robot

SERVICES = (*topics.DRIVER_SERVICES, *topics.EXECUTOR_SERVICES)
DISCOVERY_S = 10.0


def ask(options: Options, services: Sequence[str]) -> None:
    for service in services:
        if service not in SERVICES:
            raise FoalError(unknown("service", service, SERVICES))
    with _connect(options) as robot:
        for service in services:
            if service in ("stand", "walk", "get_up"):  # a stop never waits
                robot.wait_until(lambda: robot.executor.ready, DISCOVERY_S)
            robot.ask(service)


def drive(options: Options, velocity: Velocity, seconds: float) -> None:
    if not (all(map(isfinite, velocity)) and 0 < seconds <= 3600):
        raise FoalError("expected finite speeds, and --seconds from 0 to 3600")
    with _connect(options) as robot:
        if not robot.wait_until(lambda: robot.mode is not None, DISCOVERY_S):
            raise FoalError("no robot answers. Is foal up, in this ROS domain and namespace?")
        if robot.mode is not Mode.WALKING:
            raise FoalError("the robot is not walking. First: foal ask stand walk")
        try:
            if not robot.drive(velocity, seconds):
                raise FoalError(f"the robot stopped walking. {robot.executor.fault}")
        finally:
            robot.halt()


@contextmanager
def _connect(options: Options) -> Iterator[Robot]:
    from foal.runtime.ros.link import RosLink  # imports rclpy

    link = RosLink(options.namespace, settings_of(options).ros, READS, (topics.CMD_VEL,))
    with closing(link):
        yield Robot(link)
