"""Judges a robot's readings: whether they make sense, and whether it is fit to go on."""

from math import acos, exp, hypot, inf

import numpy as np
from pydantic import Field

from foal.core.config import Config
from foal.core.guard import all_finite
from foal.core.kinematics import attitude
from foal.core.protocols import Reading
from foal.core.values import Array, Health, Imu

COOLED_BY_C, CHARGED_BY = 10.0, 0.05
AGREE_RAD, SMOOTH_S = 0.06, 0.3
LONGEST_STEP_S = 0.02  # no one sample weighs more than this
ENOUGH_SAMPLES = 10  # fewer may disagree by their noise alone
DOUBT_S = 2.0  # a robot that has just fallen disagrees with gravity for less than this
BACKWARD = 0.9992  # a quaternion's z, within 0.08 rad of level and facing backward


class VitalsConfig(Config):
    hot_c: float = Field(70, ge=30, le=120)
    low_battery: float = Field(0.1, ge=0, le=0.9)


def nonsense(reading: Reading) -> str:
    """The sensor that spoils this reading; empty if none does."""
    joints, imu = reading.joints, reading.imu
    for name, values in (
        ("joint_states position", joints.position_rad),
        ("joint_states velocity", joints.velocity_rad_s),
        ("joint_states effort", joints.torque_nm),
        ("imu angular_velocity", imu.angular_velocity_rad_s),
        ("imu linear_acceleration", imu.acceleration_m_s2),
        ("foot_forces", reading.feet.counts),
    ):
        if not all_finite(values):
            return f"{name} is not finite"
    # An IMU that has not started reports a quaternion of zeros.
    is_rotation = 0.5 < hypot(*imu.quat_to_world_wxyz.tolist()) < 2
    return "" if is_rotation else "imu orientation is not a rotation"


class Vitals:
    def __init__(self, joint_names: tuple[str, ...], config: VitalsConfig) -> None:
        self._names, self._config = joint_names, config
        self._hot = self._low = ""

    @property
    def rest(self) -> str:
        """Why the robot must lie down, and stay down for now."""
        return self._hot or self._low

    @property
    def only_hot(self) -> bool:
        return bool(self._hot) and not self._low

    def hear(self, health: Health) -> None:
        hot_c, low = self._config.hot_c, self._config.low_battery
        hottest = int(health.motor_temperature_c.argmax())
        if (temperature_c := health.motor_temperature_c[hottest]) <= hot_c - COOLED_BY_C:
            self._hot = ""
        elif temperature_c >= hot_c:
            name, cool_c = self._names[hottest], hot_c - COOLED_BY_C
            self._hot = f"the motor of {name} reached {hot_c:g} °C: let it cool to {cool_c:g} °C"
        if not health.battery or health.battery.charge >= low + CHARGED_BY:
            self._low = ""
        elif health.battery.charge < low:
            self._low = f"the battery is under {low:.0%}: charge it"


class Plumb:
    """Holds the IMU's attitude against its accelerometer, which at rest points straight up."""

    def __init__(self) -> None:
        self._in_world: Array = np.zeros(3)
        self._heard_s, self._disagreed_s, self._samples = -inf, inf, 0
        self.gap_rad, self._always_backward = 0.0, True
        attitude(np.ones((1, 4)))  # compile now, rather than in the first tick

    @property
    def doubt(self) -> str:
        if self._heard_s == -inf:
            return ""
        if self._disagreed_s > DOUBT_S:
            if self._samples < ENOUGH_SAMPLES:
                return "checking the IMU"
            return "the IMU's attitude disagrees with gravity: check its quaternion's order"
        if self._always_backward:  # where an IMU starts, gravity cannot tell the two orders apart
            return (
                "the IMU's attitude faces exactly backward, as does a quaternion in the wrong"
                " order: turn the robot a little, to see whether it disagrees with gravity"
            )
        return ""

    def hear(self, imu: Imu) -> None:
        in_world = attitude(imu.quat_to_world_wxyz[None])[0][0] @ imu.acceleration_m_s2
        self._samples += 1
        elapsed_s = min(imu.stamp_s - self._heard_s, LONGEST_STEP_S)
        kept = exp(-elapsed_s / SMOOTH_S)
        self._in_world = kept * self._in_world + (1 - kept) * in_world
        x, y, z = self._in_world.tolist()
        self._heard_s, self.gap_rad = imu.stamp_s, acos(z / max(hypot(x, y, z), 1e-9))
        self._disagreed_s = 0.0 if self.gap_rad < AGREE_RAD else self._disagreed_s + elapsed_s
        if not self._disagreed_s:
            quat = imu.quat_to_world_wxyz.tolist()
            self._always_backward &= abs(quat[3]) > BACKWARD * hypot(*quat)
