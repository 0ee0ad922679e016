"""One robot on the ground, with PD motors. Nothing here can move it but forces."""

from pathlib import Path

import mujoco
import numpy as np

from foal.core.description import Description, pose_rad
from foal.core.jit import jit
from foal.core.values import Array, Odometry
from foal.sim.grounds import TEND_S, Ground
from foal.sim.model import STEP_S, build_model
from foal.sim.settings import SimConfig

WORLD_FILE = "world"
SETTLE_STEPS = 500
TEND_STEPS = round(TEND_S / STEP_S)


@jit
def _drive(
    applied: Array, qpos: Array, qvel: Array, addresses: Array, motors: Array, limit_nm: Array
) -> None:
    for j in range(len(limit_nm)):
        (at_qpos, at_dof), (position, velocity, kp, kd) = addresses[j], motors[:, j]
        torque = kp * (position - qpos[at_qpos]) + kd * (velocity - qvel[at_dof])
        applied[at_dof] = min(max(torque, -limit_nm[j]), limit_nm[j])


class World:
    """With a folder, the state is mirrored in a mapped file: for a restart, and for the viewer."""

    def __init__(self, robot: Description, config: SimConfig, folder: Path | None = None) -> None:
        self.model = model = build_model(robot, config)
        self.data = data = mujoco.MjData(model)
        self.qpos, self.qvel, self.torque_nm = data.qpos, data.qvel, data.qfrc_applied
        joints = [model.joint(name) for name in robot.joint_names]
        self.addresses = np.array([(joint.qposadr[0], joint.dofadr[0]) for joint in joints])
        self._limit_nm = robot.per_joint("torque_nm")
        self._config, self._ground, self._steps = config, Ground(model, data, config), 0

        self.trunk = trunk = int(model.site("foal_imu").bodyid[0])
        at_qpos, at_dof = model.jnt_qposadr[model.body_jntadr[trunk]], model.body_dofadr[trunk]
        self.position_m, self.quat_wxyz = np.split(self.qpos[at_qpos : at_qpos + 7], [3])
        self.velocity_m_s, self.gyro_rad_s = np.split(self.qvel[at_dof : at_dof + 6], [3])

        self._mirror: Array | None = None
        path = folder / WORLD_FILE if folder else None
        if path and path.exists():
            self.qpos[:], self.qvel[:] = np.split(np.fromfile(path), [model.nq])
            mujoco.mj_forward(model, data)
        else:
            self._lay_down(robot)
        if path:
            if not path.exists():
                np.concatenate([self.qpos, self.qvel]).tofile(draft := path.with_suffix(".new"))
                draft.replace(path)
            self._mirror = np.asarray(np.memmap(path, float, "r+"))

    def step(self, motors: Array) -> None:
        _drive(self.torque_nm, self.qpos, self.qvel, self.addresses, motors, self._limit_nm)
        if self._steps % TEND_STEPS == 0:
            self._ground.tend()
        self._steps += 1
        mujoco.mj_step(self.model, self.data)
        if self._mirror is not None:
            np.concatenate((self.qpos, self.qvel), out=self._mirror)

    @property
    def height_m(self) -> float:
        """Of the trunk, over the ground."""
        return self._config.height_m(self.position_m)

    @property
    def rotation(self) -> Array:
        rotation = np.empty(9)
        mujoco.mju_quat2Mat(rotation, self.quat_wxyz)
        return rotation.reshape(3, 3)

    def truth(self, stamp_s: float) -> Odometry:
        return Odometry(
            stamp_s,
            self.position_m.copy(),
            self.quat_wxyz.copy(),
            self.velocity_m_s @ self.rotation,
            self.gyro_rad_s.copy(),
        )

    def _lay_down(self, robot: Description) -> None:
        """Where a person would leave it before switching on: on its belly, with legs folded."""
        motors = np.zeros((4, len(robot.joints)))
        motors[0] = self.qpos[self.addresses[:, 0]] = pose_rad(robot.poses.lie)
        motors[2], motors[3] = robot.gains["stand"].kp, robot.gains["stand"].kd
        self.position_m[2] = 0.35 * (robot.geometry.thigh_m + robot.geometry.calf_m)
        if rise := self._config.rise:
            self.position_m[2] += rise * self.position_m[0]
            mujoco.mju_quatZ2Vec(self.quat_wxyz, np.array([-rise, 0, 1]))
        for step in range(SETTLE_STEPS):
            motors[2] *= step < SETTLE_STEPS // 5
            self.step(motors)
