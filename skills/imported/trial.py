"""A short simulated walk, which a policy must pass before it becomes a run."""

from collections.abc import Callable
from dataclasses import dataclass, field
from math import inf

import numpy as np

from foal.core import topics
from foal.core.description import Description, pose_rad
from foal.core.guard import KP, POSITION
from foal.core.values import STILL, Array, Level, Odometry, Status, Velocity
from foal.nodes.setup import Setup
from foal.policies.network.policy import Network, Policy, Situation
from foal.policies.network.spec import Spec
from foal.sim.model import STEP_S
from foal.sim.settings import SimConfig
from foal.sim.world import World
from foal.skills.outing import Outing, fell, mean_velocity

FORWARD_M_S, YAW_RAD_S = 0.5, 0.6
STRAIGHT_S, TURNING_S, STOPPING_S, RUN_UP_S = 3.0, 2.0, 1.5, 1.0
SLICE_S = 0.1
FOLLOWS = (0.3, 1.8)  # the share of the commanded speed that it must make

Drive = Callable[[Velocity, float], list[Odometry] | None]


@dataclass
class Result:
    complaint: str = ""  # empty if it passed
    failed: bool = False  # the network itself did
    error: float = inf  # from the commands, as a share of them. Infinite after a fall
    figures: dict[str, float] = field(default_factory=dict)
    trace: list[tuple[Velocity, list[Odometry]]] = field(default_factory=list)


def try_in_graph(setup: Setup, spec: Spec) -> Result:
    """As it will run: behind the estimator and the guard, with noise and delay."""
    outing, statuses = Outing(setup, 0), list[Status]()
    outing.link.listen(topics.DIAGNOSTICS, statuses.append)
    result = _judge(outing.drive, spec)
    errors = [s.message for s in statuses if s.name == "planner" and s.level is Level.ERROR]
    return Result(errors[0], failed=True) if errors else result


def _judge(drive: Drive, spec: Spec) -> Result:
    limits, result = spec.command_limits, Result()
    forward_m_s, yaw_rad_s = min(FORWARD_M_S, limits.forward[1]), min(YAW_RAD_S, limits.yaw[1])
    straight, turning = Velocity(forward_m_s), Velocity(forward_m_s, 0.0, yaw_rad_s)
    made = []
    for command, seconds in ((straight, STRAIGHT_S), (turning, TURNING_S), (STILL, STOPPING_S)):
        for _ in range(round(seconds / SLICE_S)):
            if not (states := drive(command, SLICE_S)):
                result.complaint = f"it fell after {SLICE_S * (len(result.trace) + 1):.1f} s"
                return result
            result.trace.append((command, states))
        steady = result.trace[-round((seconds - RUN_UP_S) / SLICE_S) :]
        made.append(mean_velocity([state for _, states in steady for state in states]))

    speed_m_s, turned_rad_s = float(made[0][0]), float(made[1][2])
    result.error = float(np.linalg.norm([made[0] - straight, made[1] - turning])) / FORWARD_M_S
    result.figures = {
        "asked_m_s": forward_m_s,
        "made_m_s": speed_m_s,
        "asked_rad_s": yaw_rad_s,
        "made_rad_s": turned_rad_s,
    }
    if not any(term.term == "command" for term in spec.observation):
        return result
    if forward_m_s and not FOLLOWS[0] <= speed_m_s / forward_m_s <= FOLLOWS[1]:
        result.complaint = f"it made {speed_m_s:.2f} m/s forward when asked for {forward_m_s:g}"
    elif yaw_rad_s and turned_rad_s < -FOLLOWS[0] * yaw_rad_s:
        result.complaint = f"it turned at {turned_rad_s:.2f} rad/s when asked for {yaw_rad_s:g}"
    return result


class Bench:
    """The same trial on the bare simulator, with exact sensors and no delay: many times quicker."""

    def __init__(self, robot: Description, config: SimConfig, network: Network) -> None:
        self._config = config
        self._robot, self._network, self._world = robot, network, World(robot, config)
        self._motors = np.zeros((4, len(robot.joints)))
        self._motors[KP:] = [[robot.gains["stand"].kp], [robot.gains["stand"].kd]]
        for share in np.minimum(np.arange(0, 1.5, STEP_S), 1):
            lie, stand = pose_rad(robot.poses.lie), pose_rad(robot.poses.stand)
            self._motors[POSITION] = lie + share * (stand - lie)
            self._world.step(self._motors)
        self._standing = self._world.qpos.copy()

    def try_out(self, spec: Spec) -> Result:
        world, policy = self._world, Policy(self._network, spec, self._robot)
        world.qpos[:], world.qvel[:], world.data.time = self._standing, 0.0, 0.0
        self._motors[KP:], steps = spec.gains(self._robot), 0

        def drive(command: Velocity, seconds: float) -> list[Odometry] | None:
            nonlocal steps
            states = [world.truth(world.data.time)]
            for _ in range(round(seconds / STEP_S)):
                if world.data.time * spec.rate_hz > steps - 1e-3:
                    self._motors[POSITION], steps = self._targets(policy, command), steps + 1
                    states.append(world.truth(world.data.time))
                world.step(self._motors)
            return None if fell(states, self._robot, self._config) else states

        try:
            return _judge(drive, spec)
        except Exception as error:  # a network may raise anything
            return Result(str(error), failed=True)

    def _targets(self, policy: Policy, command: Velocity) -> Array:
        world, rotation = self._world, self._world.rotation
        vectors = world.velocity_m_s @ rotation, world.gyro_rad_s, rotation[2], command
        joints = world.qpos[world.addresses[:, 0]], world.qvel[world.addresses[:, 1]]
        position_rad: Array = policy(Situation.of_one(*vectors, *joints, world.data.time))[0]
        return position_rad
