"""What can be set about the simulated robot and its ground."""

from math import radians, tan
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, NonNegativeFloat

from foal.core.config import ANY_CASE, Config
from foal.core.description import Angle, Point
from foal.core.values import Array

Leg = Annotated[Literal["FL", "FR", "RL", "RR"], BeforeValidator(lambda leg: str(leg).upper())]
Share = Annotated[float, Field(ge=0, le=1)]
Far = Annotated[float, Field(ge=-1000, le=1000)]
Span = Annotated[float, Field(ge=1, le=100)]
Terrain = Literal["flat", "mattress", "doormat", "slope", "slippery"]
AMBIENT_C = 35.0


class SensorConfig(Config):
    """Noise is per sample. A bias is drawn once for each axis. Both are standard deviations."""

    joint_noise_rad: NonNegativeFloat = 0.005
    joint_speed_noise_rad_s: NonNegativeFloat = 0.3
    torque_noise_nm: NonNegativeFloat = 0.2
    attitude_noise_rad: NonNegativeFloat = 0.01
    attitude_bias_rad: NonNegativeFloat = 0.005
    gyro_noise_rad_s: NonNegativeFloat = 0.05
    gyro_bias_rad_s: NonNegativeFloat = 0.002  # the IMU's yaw drifts at this rate too
    acceleration_noise_m_s2: NonNegativeFloat = 0.2
    acceleration_bias_m_s2: NonNegativeFloat = 0.1
    imu_tilt_deg: float = Field(0, ge=-45, le=45)  # mounted askew, in roll and pitch equally
    foot_noise_counts: NonNegativeFloat = 2
    foot_drift_counts: NonNegativeFloat = 1  # of each offset, per √s
    dead_feet: list[Leg] = []  # noqa: RUF012


class PoseConfig(Config):
    """Motion capture. Its frame is the room's, which knows nothing of where the robot starts."""

    rate_hz: float = Field(30, ge=0, le=500)  # 0 switches it off
    noise_m: float = Field(0.02, ge=0, le=1)
    yaw_noise_rad: float = Field(0.02, ge=0, le=1)
    delay_s: float = Field(0.02, ge=0, le=1)
    start_m: tuple[Far, Far] = (1.3, -0.7)  # where in that frame the robot starts
    start_yaw_rad: Angle = 0.6


class Trouble(Config):
    """What is wrong with the robot, or is being done to it. It can change while it runs."""

    state_loss: Share = 0
    state_delay_s: float = Field(0, ge=0, le=0.2)  # each state is late by up to this, at random
    command_loss: Share = 0
    corruption: Share = 0  # of the states on an emulator's wire
    imu: Annotated[Literal["sound", "one_nan", "xyzw"], ANY_CASE] = "sound"
    pose_lost: bool = False  # motion capture does not see the robot
    hottest_c: float = Field(AMBIENT_C, ge=0, le=127)  # the front left thigh's motor
    battery: Share = 0.9
    lift_m: float = Field(0, ge=0, le=2)  # hands carry the trunk to this height
    lift_roll_rad: Angle = 0  # and then roll it this far
    hand_joint: str = ""  # a hand turns this joint
    hand_rad: Angle = 0  # by this much
    reversed_joints: list[str] = []  # noqa: RUF012
    swapped_joints: tuple[str, str] | None = None  # each is wired in the other's place


class SimConfig(Config):
    mjcf: Path | None = None
    terrain: Annotated[Terrain, ANY_CASE] = "flat"
    slope_deg: float = Field(10, ge=-20, le=20)  # of the slope, uphill ahead of the robot
    walls_m: tuple[Span, Span] | None = None  # length and width, around where it starts
    delay_s: float = Field(0.01, ge=0, le=0.2)  # from the driver to the motors
    jitter_s: float = Field(0, ge=0, le=0.2)  # each delay varies by up to this, either way
    friction: float | None = Field(None, gt=0, le=5)  # of the feet; None keeps the model's
    joint_damping_nm_s: float | None = Field(None, ge=0, le=10)  # likewise
    payload_kg: float = Field(0, ge=0, le=100)
    payload_at_m: Point = (0, 0, 0.08)
    push_s: float = Field(0.1, gt=0, le=10)  # how long one sim/push acts
    sensors: SensorConfig = SensorConfig()
    pose: PoseConfig = PoseConfig()
    trouble: Trouble = Trouble()

    @property
    def rise(self) -> float:
        """Of the ground, for each metre along x."""
        return tan(radians(self.slope_deg)) if self.terrain == "slope" else 0.0

    def height_m(self, position_m: Array) -> float:
        """Of a point, over the unloaded ground."""
        return float(position_m[2] - self.rise * position_m[0])
