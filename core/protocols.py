"""The seams of foal: what a backend, a controller, a model and a task must offer."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np

from foal.core.config import Config
from foal.core.description import Description
from foal.core.part import Inbox, Outbox, Topic
from foal.core.values import Array, Arrays, FootForces, Health, Imu, Joints, Pad, Place, Velocity


@dataclass(frozen=True, slots=True)
class Reading:
    joints: Joints
    imu: Imu
    feet: FootForces
    health: Health | None = None  # a few times a second is enough
    remote: Pad | None = None  # the robot's own hand-held remote, while that is switched on


class Backend(Protocol):
    """The simulator bridge or a device. Nothing above the driver knows which."""

    Config: ClassVar[type[Config]]  # its section of the settings, under its own name
    period_s: float
    reads: Sequence[Topic[Any]]
    writes: Sequence[Topic[Any]]

    def __init__(self, robot: Description, config: Any, seed: int, folder: Path | None) -> None:
        """Connect without changing what the motors are doing. `folder` outlives a restart."""

    @staticmethod
    def check(robot: Description, config: Any) -> None:
        """Raise FoalError for whatever can be known to be wrong without connecting."""

    def read(self, now_s: float) -> Reading | None:
        """The newest state, stamped `now_s`; None if there is no new one. May raise DeviceError."""

    def write(self, motors: Array) -> None:
        """[4, joints]: position, velocity, kp and kd."""

    def exchange(self, now_s: float, inbox: Inbox, outbox: Outbox) -> None:
        """Serve the backend's own topics."""

    def close(self) -> None: ...


class Device(Backend):
    """The backend of a real robot. It needs a stop button, a watchdog, and consent to learn.

    `foal doctor` also shows its `round_trip_s` and its Counter of `dropped` states, if it has them.
    """

    @staticmethod
    @abstractmethod
    def place(config: Any) -> str:
        """Where the robot is, in words. One driver may be at each place."""

    @staticmethod
    @abstractmethod
    def brake(robot: Description, config: Any) -> Callable[[], None]:
        """Connect for the watchdog, sending nothing. Each call of the result damps the motors."""

    @property
    @abstractmethod
    def holder(self) -> str:
        """The robot's own controller, in words, while that has the motors: `write` is then mute."""

    @abstractmethod
    def obstacle(self, now_s: float) -> str:
        """Why the motors must not be driven now, such as a rival; empty if nothing. Each tick."""

    @abstractmethod
    def take_over(self, now_s: float) -> None:
        """Go on toward lying down and releasing the `holder`, without waiting.

        It is called in each tick while a person wants that, and must not go on once the calls
        cease. It raises DeviceError if the holder will not let go.
        """

    @abstractmethod
    def halt(self) -> None:
        """An e-stop, while there is a `holder`: ask that to damp the motors, without waiting."""


@dataclass(frozen=True, slots=True)
class RobotState:
    """All that a controller may know, from the robot's own sensors. Vectors are in the base."""

    stamp_s: float
    joint_position_rad: Array
    joint_velocity_rad_s: Array
    up: Array  # the world's vertical: minus what policies call projected gravity
    roll_pitch_yaw_rad: Array
    tilt_rad: float  # between the base's z axis and the vertical
    angular_velocity_rad_s: Array
    velocity_m_s: Array
    position_m: Array  # in the odometry's frame, which drifts
    foot_position_m: Array  # [4, 3]
    foot_velocity_m_s: Array
    contact: Array  # [4], from 0 in the air to 1 firmly down


@dataclass(frozen=True, slots=True)
class Targets:
    position_rad: Array
    velocity_rad_s: Array
    gain_set: str


class Controller(Protocol):
    """The executor runs one at a time, and alone blends between them."""

    @property
    def done(self) -> bool: ...

    def start(self, state: RobotState) -> None: ...

    def step(self, state: RobotState, command: Velocity, now_s: float) -> Targets: ...


class LearnedController(Controller, Protocol):
    """What a skill runs in the executor. It is done once it has stopped, asked to or not."""

    reads: Sequence[Topic[Any]]
    writes: Sequence[Topic[Any]]
    exploration: float | None  # how boldly to explore; None outside a trial
    failure: str  # why it stopped unasked

    @property
    def moving(self) -> bool: ...

    def obstacle(self, now_s: float) -> str:
        """What it lacks in order to start; empty if nothing."""

    def exchange(self, now_s: float, inbox: Inbox, outbox: Outbox) -> None:
        """Talk to the skill's slower nodes. Called before and after each step, running or not."""

    def finish(self) -> None:
        """Slow to a stand."""

    def take_steps(self) -> list[Arrays]:
        """What it has recorded in a trial since the previous call, one row for each step."""


class Model(Protocol):
    action_limit: float  # how far from zero its data lets it be trusted, up to 1

    def rollout(self, state: Array, actions: Array) -> Array:
        """Actions [K, H, A] from one state, to the features [K, H, F] that follow each."""

    def advance(self, state: Array, actions: Array) -> Array:
        """The state after actions [H, A]."""


Reward = Callable[[Any], Array]  # named fields, all of one shape, to a reward of that shape


class Exercise(NamedTuple):
    command: Velocity
    duration_s: float
    exploration: float


class Task(Protocol):
    """What a trial asks for, and how it is judged. Its time, the pen or a fault ends it."""

    reward: Reward
    trial_s: float  # at most

    def trial(self, robot_s: float, rng: np.random.Generator, place: Place | None) -> Exercise:
        """What to practise after this much robot time, and from this place in the pen."""
