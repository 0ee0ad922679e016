"""The values that travel between nodes. All are immutable and SI, in REP 103 frames."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, IntEnum
from math import hypot
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.floating[Any]]
Arrays = dict[str, Array]


def stack(rows: Sequence[Arrays]) -> Arrays:
    """Rows to columns."""
    return {name: np.array([row[name] for row in rows]) for name in rows[0]} if rows else {}


def unstack(columns: Arrays) -> list[Arrays]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


class Mode(str, Enum):
    DAMPED = "damped"
    RISING = "rising"
    STANDING = "standing"
    WALKING = "walking"
    LOWERING = "lowering"
    GETTING_UP = "getting_up"
    MOVING = "moving"  # under joint commands from outside foal
    ESTOPPED = "estopped"
    FAULTED = "faulted"


class Velocity(NamedTuple):
    forward_m_s: float = 0.0
    left_m_s: float = 0.0
    yaw_rad_s: float = 0.0

    def within(self, speed_m_s: float) -> "Velocity":
        """In the same direction, and turning as before."""
        if (asked_m_s := hypot(self.forward_m_s, self.left_m_s)) <= speed_m_s:
            return self
        share = speed_m_s / asked_m_s
        return Velocity(share * self.forward_m_s, share * self.left_m_s, self.yaw_rad_s)


STILL = Velocity()


@dataclass(frozen=True, slots=True)
class Joints:
    stamp_s: float  # on the driver's clock, like every stamp
    names: tuple[str, ...]
    position_rad: Array
    velocity_rad_s: Array
    torque_nm: Array


@dataclass(frozen=True, slots=True)
class Imu:
    stamp_s: float
    quat_to_world_wxyz: Array
    angular_velocity_rad_s: Array
    acceleration_m_s2: Array  # reads +9.81 along z when level and at rest


@dataclass(frozen=True, slots=True)
class FootForces:
    counts: Array  # uncalibrated, in the order of the legs


@dataclass(frozen=True, slots=True)
class Odometry:
    stamp_s: float
    position_m: Array
    quat_to_world_wxyz: Array
    velocity_in_base_m_s: Array
    angular_velocity_in_base_rad_s: Array


@dataclass(frozen=True, slots=True)
class Pose:
    """Of the base, as seen from outside: by motion capture, or by a camera and tags."""

    frame: str
    position_m: Array
    quat_to_world_wxyz: Array


class Place(NamedTuple):
    """Where the robot is in its pen: from the centre, along its length and across it."""

    x_m: float
    y_m: float
    yaw_rad: float
    room_x_m: float  # how far from the centre a trial may take it
    room_y_m: float


@dataclass(frozen=True, slots=True)
class JointCommand:
    """Anyone may publish one, so nothing in it is trusted before the guard has seen it."""

    stamp_s: float  # of the state that it answers; zero: count from receipt
    source: str
    gain_set: str
    names: tuple[str, ...]
    position_rad: Array
    velocity_rad_s: Array  # empty: zero


@dataclass(frozen=True, slots=True)
class Pad:
    axes: tuple[float, ...]
    buttons: tuple[int, ...]
    source: str = ""  # tells one pad from another


REMOTE = "remote"  # the source of a robot's own hand-held remote


@dataclass(frozen=True, slots=True)
class Steering:
    """What the person at a pad wants. It streams while a dead-man is held."""

    velocity: Velocity
    held: bool
    lost: bool = False  # the pad fell silent, so nobody chose to let go


@dataclass(frozen=True, slots=True)
class Request:
    """A service, called by a pad. A refusal goes to /diagnostics."""

    service: str


@dataclass(frozen=True, slots=True)
class Battery:
    charge: float  # from 0 to 1
    voltage_v: float
    current_a: float  # negative while discharging


@dataclass(frozen=True, slots=True)
class Health:
    motor_temperature_c: Array  # in the order of the joints
    battery: Battery | None


@dataclass(frozen=True, slots=True)
class Push:
    force_n: Array
    torque_nm: Array
    in_base: bool = False  # else in the world frame


@dataclass(frozen=True, slots=True)
class Intent:
    """The executor's mode. It arms the driver if it was asked for since the driver went safe."""

    mode: Mode
    asked_at_s: float


@dataclass(frozen=True, slots=True)
class DriverState:
    mode: Mode
    safe_since_s: float
    reason: str  # why it last went safe
    stopping: bool  # it is shutting down, and waits for the robot to lie down
    obstacle: str = ""  # why no new motion may start
    rest: str = ""  # why the robot must lie down
    holder: str = ""  # the robot's own controller, for as long as that has the motors
    cooling: bool = False  # a hot motor is the only reason to rest


@dataclass(frozen=True, slots=True)
class ExecutorState:
    mode: Mode
    ready: bool  # it hears the robot, and all that its skill needs
    takes_trials: bool
    moving_s: float  # time spent moving since the executor started
    falls: int
    fault: str
    consent: bool = True  # a dead-man is held, or an unattended robot has warned and is walking
    place: Place | None = None  # None without a pen, and while it does not know where it is
    waits_for: str = ""  # why it may not learn now
    cooling: bool = False  # it rests for a hot motor, and will go on by itself


@dataclass(frozen=True, slots=True)
class PlannerState:
    ready: bool
    needs_command: bool  # false under a reward that ignores the commanded velocity
    top_speed_m_s: float  # the fastest command that its model has been tried at


@dataclass(frozen=True, slots=True)
class PlanRequest:
    step: int  # counts the model's steps since the executor started
    state: Array
    committed: Array  # [steps, actions]: what will be played from now on if no plan comes
    goal: Array  # what the reward is told beside the predicted states
    exploration: float
    stopping: bool  # plan for a stop, whatever the user's reward wants
    latency_s: float  # from request to arrival, for the previous plan


@dataclass(frozen=True, slots=True)
class Plan:
    from_step: int  # the request that it answers
    start_step: int
    actions: Array  # [steps, actions]


@dataclass(frozen=True, slots=True)
class Trial:
    number: int
    duration_s: float
    command: Velocity
    exploration: float
    batch_steps: int = 10  # how many steps are sent at a time


@dataclass(frozen=True, slots=True)
class Action:
    """From a client that acts in the actor's place, during its own trial."""

    values: Array


class Outcome(IntEnum):
    RUNNING = 0
    COMPLETED = 1
    FELL = 2
    INTERRUPTED = 3
    BOUNDARY = 4  # it neared the edge of its pen, which is no failure


@dataclass(frozen=True, slots=True)
class Steps:
    """A batch of what a trial recorded: one row per step of its controller."""

    trial: int
    outcome: Outcome
    columns: Arrays


@dataclass(frozen=True, slots=True)
class Weights:
    version: int
    arrays: Arrays


class Level(IntEnum):
    OK = 0
    WARN = 1
    ERROR = 2


@dataclass(frozen=True, slots=True)
class Status:
    """One entry of /diagnostics. The host also logs each new message."""

    name: str
    level: Level
    message: str
    values: dict[str, float] = field(default_factory=dict)
