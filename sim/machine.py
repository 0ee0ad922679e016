"""A whole simulated robot, as its cable sees it. The bridge and the emulators share it."""

from collections import deque
from dataclasses import replace
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np

from foal.core.config import unknown
from foal.core.description import Description
from foal.core.errors import DeviceError, FoalError
from foal.core.guard import KP, damping
from foal.core.protocols import Reading
from foal.core.values import Array, Battery, Health, Joints, Pose
from foal.sim.hands import Hands
from foal.sim.model import STEP_S
from foal.sim.sensors import Sensors
from foal.sim.settings import AMBIENT_C, SimConfig, Trouble
from foal.sim.tracker import Tracker
from foal.sim.world import World

T = TypeVar("T")

MAX_CATCH_UP_STEPS = 10  # after a longer stall, the world has simply paused
EMPTY_V, FULL_V, IDLE_A = 24.0, 33.6, 2.0


class _Line(Generic[T]):
    """Delays values. One that is overtaken never arrives."""

    def __init__(self) -> None:
        self._in_flight: deque[tuple[int, T]] = deque()

    def put(self, value: T, due: int) -> None:
        while self._in_flight and self._in_flight[-1][0] >= due:
            self._in_flight.pop()
        self._in_flight.append((due, value))

    def newest(self, step: int) -> T | None:
        value = None
        while self._in_flight and self._in_flight[0][0] <= step:
            value = self._in_flight.popleft()[1]
        return value


class Machine:
    def __init__(
        self, robot: Description, config: SimConfig, seed: int, folder: Path | None = None
    ) -> None:
        self._robot, self._config, self._rng = robot, config, np.random.default_rng(seed)
        self.world = World(robot, config, folder)
        self.hands = Hands(self.world)
        self.motors = damping(robot)  # what they are doing now
        self._sensors = Sensors(self.world, robot, config.sensors, self._rng)
        self._tracker = Tracker(self.world, config.pose, seed)
        self._commands, self._states, self._steps = _Line[Array](), _Line[Reading](), 0
        self._now_s: float | None = None
        self.world.step(self.motors)  # compile now, rather than in the first tick
        self._sensors.read(0.0)
        self.afflict(config.trouble)

    def afflict(self, trouble: Trouble) -> None:
        """This takes the place of all earlier trouble."""
        check_trouble(trouble, self._robot)
        names = self._robot.joint_names
        self.trouble, self._nan_due = trouble, trouble.imu == "one_nan"
        self.hands.lift(trouble.lift_m, trouble.lift_roll_rad)
        self.hands.turn(
            names.index(trouble.hand_joint) if trouble.hand_joint else None, trouble.hand_rad
        )
        self._miswired = bool(trouble.swapped_joints or trouble.reversed_joints)
        self._signs = np.array([-1.0 if name in trouble.reversed_joints else 1.0 for name in names])
        self._order = np.arange(len(names))
        swapped = [names.index(name) for name in trouble.swapped_joints or ()]
        self._order[swapped] = swapped[::-1]
        temperatures_c = np.full(len(names), AMBIENT_C)
        temperatures_c[1] = trouble.hottest_c
        voltage_v = EMPTY_V + trouble.battery * (FULL_V - EMPTY_V)
        self._health = Health(temperatures_c, Battery(trouble.battery, voltage_v, -IDLE_A))

    def command(self, motors: Array) -> None:
        if self._by_chance(self.trouble.command_loss):
            return
        if self._miswired:
            motors = motors.copy()
            motors[:KP] *= self._signs
            motors = motors[:, self._order]
        delay_s, jitter_s = self._config.delay_s, self._config.jitter_s
        if jitter_s:
            delay_s += self._rng.uniform(-jitter_s, jitter_s)
        self._commands.put(motors, self._steps + round(delay_s / STEP_S))

    def steps_due(self, now_s: float) -> int:
        """How many keep it in real time, since the previous call."""
        due = 1.0 if self._now_s is None else (now_s - self._now_s) / STEP_S
        steps = min(max(round(due), 1), MAX_CATCH_UP_STEPS)
        # A part of a step is carried over, for a caller whose period is no whole number of them.
        self._now_s = now_s - (due - steps) * STEP_S * (steps == round(due))
        return steps

    def step(self) -> None:
        if (motors := self._commands.newest(self._steps)) is not None:
            self.motors = motors
        self.hands.step(self.motors)
        self._steps += 1
        if not abs(self.world.position_m[2]) < 1e4:
            raise DeviceError("the simulation diverged. Check the model's masses and contacts")

    def read(self, now_s: float) -> Reading | None:
        """The newest state that has arrived, stamped as it arrives."""
        trouble, sensed = self.trouble, self._sensors.read(now_s)
        if not self._by_chance(trouble.state_loss):
            delay_s = trouble.state_delay_s and self._rng.uniform(0, trouble.state_delay_s)
            self._states.put(sensed, self._steps + round(delay_s / STEP_S))
        if not (reading := self._states.newest(self._steps)):
            return None
        joints, imu = reading.joints, reading.imu
        if reading is not sensed:
            joints, imu = replace(joints, stamp_s=now_s), replace(imu, stamp_s=now_s)
        if self._miswired:
            values = joints.position_rad, joints.velocity_rad_s, joints.torque_nm
            joints = Joints(now_s, joints.names, *(self._signs * x[self._order] for x in values))
        if trouble.imu == "xyzw":
            imu = replace(imu, quat_to_world_wxyz=np.roll(imu.quat_to_world_wxyz, -1))
        if self._nan_due:
            imu, self._nan_due = replace(imu, angular_velocity_rad_s=np.full(3, np.nan)), False
        return Reading(joints, imu, reading.feet, self._health)

    def pose(self) -> Pose | None:
        """What motion capture has newly seen of it."""
        pose = self._tracker.read()
        return None if self.trouble.pose_lost else pose

    def _by_chance(self, share: float) -> bool:
        return bool(share) and self._rng.random() < share


def check_trouble(trouble: Trouble, robot: Description) -> None:
    for name in (trouble.hand_joint, *trouble.reversed_joints, *(trouble.swapped_joints or ())):
        if name and name not in robot.joint_names:
            raise FoalError(f"sim.trouble: {unknown('joint', name, robot.joint_names)}")
