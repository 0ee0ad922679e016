"""What a real robot's sensors would make of the simulated world."""

import numpy as np
from transforms3d.axangles import axangle2mat
from transforms3d.quaternions import mat2quat

from foal.core.description import LEGS, Description
from foal.core.jit import jit
from foal.core.protocols import Reading
from foal.core.values import Array, FootForces, Imu, Joints
from foal.sim.model import STEP_S
from foal.sim.settings import SensorConfig
from foal.sim.world import World

FOOT_OFFSET_COUNTS = (-20, 60)
FOOT_COUNTS_PER_N = (0.6, 1.6)

# Where each sensor is within one sample.
_POSITION, _SPEED, _TORQUE = slice(0, 12), slice(12, 24), slice(24, 36)
_GYRO, _ACCELERATION, _FEET = slice(36, 39), slice(39, 42), slice(42, 46)
_SIZES = (12, 12, 12, 3, 3, 4, 3, 4)  # the last two: attitude error, and the feet's drift


@jit
def _product(a: Array, b: Array) -> Array:
    w, x, y, z = a
    left = np.array(((w, -x, -y, -z), (x, w, -z, y), (y, z, w, -x), (z, -y, x, w)))
    product: Array = (left * b).sum(axis=1)
    return product


@jit
def _measure(
    sample: Array,
    offsets: Array,
    joints: tuple[Array, Array, Array, Array],
    quat_wxyz: Array,
    gyro_rad_s: Array,
    sensordata: Array,
    mount: tuple[Array, Array],
    yaw_drift_rad: float,
    foot_gains: Array,
) -> Array:
    """Add the truth to a `sample` of noise, and return the attitude."""
    offsets[42:46] += sample[49:53]
    sample += offsets
    addresses, qpos, qvel, torque_nm = joints
    for j, (at_qpos, at_dof) in enumerate(addresses):
        sample[j] += qpos[at_qpos]
        sample[12 + j] += qvel[at_dof]
        sample[24 + j] += torque_nm[at_dof]
    for row in range(3):
        for column in range(3):
            sample[36 + column] += gyro_rad_s[row] * mount[0][row, column]
            sample[39 + column] += sensordata[row] * mount[0][row, column]
    sample[42:46] = np.rint(sample[42:46] + foot_gains * sensordata[3:])
    drift = np.array((np.cos(yaw_drift_rad / 2), 0.0, 0.0, np.sin(yaw_drift_rad / 2)))
    error = np.array((2.0, sample[46], sample[47], sample[48]))
    quat = _product(_product(drift, quat_wxyz), _product(mount[1], error))
    unit: Array = quat / np.sqrt((quat * quat).sum())
    return unit


class Sensors:
    def __init__(
        self, world: World, robot: Description, config: SensorConfig, rng: np.random.Generator
    ) -> None:
        self._world, self._names, self._rng = world, robot.joint_names, rng
        noise = (
            config.joint_noise_rad,
            config.joint_speed_noise_rad_s,
            config.torque_noise_nm,
            config.gyro_noise_rad_s,
            config.acceleration_noise_m_s2,
            config.foot_noise_counts,
            config.attitude_noise_rad,
            config.foot_drift_counts * STEP_S**0.5,
        )
        self._noise = np.repeat(noise, _SIZES)
        bias = config.gyro_bias_rad_s, config.acceleration_bias_m_s2, 0, config.attitude_bias_rad
        self._offsets = rng.normal(0, np.repeat((0, 0, 0, *bias, 0), _SIZES))
        self._offsets[_FEET] = rng.uniform(*FOOT_OFFSET_COUNTS, 4)
        alive = [leg not in config.dead_feet for leg in LEGS]
        self._foot_gains = rng.uniform(*FOOT_COUNTS_PER_N, 4) * alive
        mount = axangle2mat((1, 1, 0), np.radians(config.imu_tilt_deg))
        self._mount = np.ascontiguousarray(mount), mat2quat(mount)
        self._sensordata = world.data.sensordata

    def read(self, stamp_s: float) -> Reading:
        world = self._world
        sample = self._rng.standard_normal(len(self._noise)) * self._noise
        quat = _measure(
            sample,
            self._offsets,
            (world.addresses, world.qpos, world.qvel, world.torque_nm),
            world.quat_wxyz,
            world.gyro_rad_s,
            self._sensordata,
            self._mount,
            self._offsets[_GYRO.stop - 1] * world.data.time,
            self._foot_gains,
        )
        return Reading(
            Joints(stamp_s, self._names, sample[_POSITION], sample[_SPEED], sample[_TORQUE]),
            Imu(stamp_s, quat, sample[_GYRO], sample[_ACCELERATION]),
            FootForces(sample[_FEET]),
        )
