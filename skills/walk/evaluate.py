"""Scores walking in simulation. The robot is driven by cmd_vel; only the score sees the truth."""

from collections.abc import Callable
from functools import partial

import numpy as np

from foal.core import topics
from foal.core.kinematics import attitude
from foal.core.parallel import Map
from foal.core.values import Array, Odometry, Velocity
from foal.nodes.graph import lockstep
from foal.nodes.setup import Setup
from foal.runtime.lockstep import Lockstep
from foal.runtime.robot import Robot

RUN_UP_S, MEASURED_S = 2.0, 10.0
SPRINTS_M_S = (1.0, 1.5, 2.0, 2.5, 3.0)
COMMANDS, TRACKED_S = 12, 4.0
COMMAND_RANGE = (-0.5, -0.3, -1.0), (1.0, 0.3, 1.0)
FALLEN_RAD, FALLEN_LEGS = 0.8, 0.33  # tilt, and the base's height in leg lengths

Graph = Callable[[Setup], Lockstep]


class Outing:
    """A fresh simulated robot that has stood up and is ready to walk."""

    def __init__(self, setup: Setup, number: int, graph: Graph = lockstep) -> None:
        # Never the seed that it learned with, so the sensors' biases are new to it.
        self.link = graph(setup.model_copy(update={"seed": 1000 * (setup.seed + 1) + number}))
        self._truth: list[Odometry] = []
        self._low_m = FALLEN_LEGS * (setup.robot.geometry.thigh_m + setup.robot.geometry.calf_m)
        self.link.listen(topics.GROUND_TRUTH, self._truth.append)
        self._robot = Robot(self.link)
        self._robot.wait_until_ready()
        self._robot.ask("stand")
        self._robot.ask("walk")
        self.heading_rad = _angles(self._truth[-1:])[0, 2]

    def drive(self, command: Velocity, seconds: float) -> list[Odometry] | None:
        """The true states on the way; None if it fell."""
        del self._truth[:-1]
        walking = self._robot.drive(command, seconds)
        tilted = np.abs(_angles(self._truth)[:, :2]).max() > FALLEN_RAD
        low = min(state.position_m[2] for state in self._truth) < self._low_m
        return None if tilted or low or not walking else self._truth.copy()


def _angles(states: list[Odometry]) -> Array:
    return attitude(np.array([state.quat_to_world_wxyz for state in states]))[1]


def sprint(setup: Setup, command_m_s: float, graph: Graph = lockstep) -> float | None:
    """Speed along the starting heading; None after a fall."""
    outing, command = Outing(setup, round(10 * command_m_s), graph), Velocity(command_m_s)
    states = outing.drive(command, RUN_UP_S) and outing.drive(command, MEASURED_S)
    if not states:
        return None
    x_m, y_m, _ = states[-1].position_m - states[0].position_m
    along_m = x_m * np.cos(outing.heading_rad) + y_m * np.sin(outing.heading_rad)
    return float(along_m / (states[-1].stamp_s - states[0].stamp_s))


def track(setup: Setup, number: int, graph: Graph = lockstep) -> tuple[float, float, bool]:
    """The errors of the mean velocity and yaw rate under one random command, and whether it fell.

    A fall counts as standing still, so its error is the whole command.
    """
    command = np.random.default_rng([setup.seed, number]).uniform(*COMMAND_RANGE)
    outing, velocity, mean = Outing(setup, 100 + number, graph), Velocity(*command), np.zeros(3)
    if states := outing.drive(velocity, RUN_UP_S) and outing.drive(velocity, TRACKED_S):
        turned_rad = np.unwrap(_angles(states)[:, 2])
        mean[:2] = np.mean([state.velocity_in_base_m_s[:2] for state in states], axis=0)
        mean[2] = (turned_rad[-1] - turned_rad[0]) / (states[-1].stamp_s - states[0].stamp_s)
    error = mean - command
    return float(np.hypot(*error[:2])), float(abs(error[2])), not states


def top_speed(setup: Setup, map: Map, graph: Graph = lockstep) -> dict[str, float]:
    """The best speed over ever higher commands, up to the first that fells it."""
    speeds = list(map(partial(sprint, setup, graph=graph), SPRINTS_M_S))
    held = [speed for speed in speeds[: [*speeds, None].index(None)] if speed is not None]
    return {"top_speed_m_s": max(held, default=0.0), "sprint_falls": speeds.count(None)}


def tracking(setup: Setup, map: Map, graph: Graph = lockstep) -> dict[str, float]:
    linear, yaw, fell = np.array(list(map(partial(track, setup, graph=graph), range(COMMANDS)))).T
    return {
        "tracking_error_m_s": float(linear.mean()),
        "yaw_error_rad_s": float(yaw.mean()),
        "tracking_falls": int(fell.sum()),
    }
