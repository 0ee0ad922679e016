"""Takes a simulated robot for a walk. It is driven by cmd_vel; only the score sees the truth."""

from collections.abc import Callable

import numpy as np

from foal.core import topics
from foal.core.description import Description
from foal.core.kinematics import attitude
from foal.core.values import Array, Odometry, Velocity
from foal.nodes.graph import lockstep
from foal.nodes.setup import Setup
from foal.runtime.lockstep import Lockstep
from foal.runtime.robot import Robot
from foal.sim.settings import SimConfig

FALLEN_RAD, FALLEN_LEGS = 0.8, 0.33  # tilt, and the base's height in leg lengths

FLAT = SimConfig()

Graph = Callable[[Setup], Lockstep]


class Outing:
    """A fresh simulated robot that has stood up and is ready to walk."""

    def __init__(self, setup: Setup, number: int, graph: Graph = lockstep) -> None:
        # Never the seed that it learned with, so the sensors' biases are new to it.
        self.link = graph(setup.model_copy(update={"seed": 1000 * (setup.seed + 1) + number}))
        self._truth: list[Odometry] = []
        self._description, self._sim = setup.robot, SimConfig.model_validate(setup.backend_config)
        self.link.listen(topics.GROUND_TRUTH, self._truth.append)
        self.robot = Robot(self.link)
        self.robot.wait_until_ready()
        self.robot.ask("stand")
        self.robot.ask("walk")
        self.heading_rad = angles(self._truth[-1:])[0, 2]

    def drive(self, command: Velocity, seconds: float) -> list[Odometry] | None:
        """The true states on the way; None if it fell."""
        del self._truth[:-1]
        walking = self.robot.drive(command, seconds)
        fallen = not walking or fell(self._truth, self._description, self._sim)
        return None if fallen else self._truth.copy()


def fell(states: list[Odometry], robot: Description, sim: SimConfig = FLAT) -> bool:
    low_m = FALLEN_LEGS * (robot.geometry.thigh_m + robot.geometry.calf_m)
    tilted = np.abs(angles(states)[:, :2]).max() > FALLEN_RAD
    return bool(tilted or min(sim.height_m(state.position_m) for state in states) < low_m)


def angles(states: list[Odometry]) -> Array:
    return attitude(np.array([state.quat_to_world_wxyz for state in states]))[1]


def mean_velocity(states: list[Odometry]) -> Array:
    """Forward and left in the base, and the rate of turning."""
    turned_rad = np.unwrap(angles(states)[:, 2])
    yaw_rad_s = (turned_rad[-1] - turned_rad[0]) / (states[-1].stamp_s - states[0].stamp_s)
    linear_m_s = np.mean([state.velocity_in_base_m_s[:2] for state in states], axis=0)
    return np.array([*linear_m_s, yaw_rad_s])
