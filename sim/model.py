"""Builds the MuJoCo model: the robot, generated or the user's own, with its sensors and ground."""

from pathlib import Path

import mujoco
import numpy as np

from foal.core.description import FRONT, LEFT, LEGS, Body, Description, pose_rad
from foal.core.errors import FoalError
from foal.core.kinematics import foot_motion
from foal.sim.grounds import add_ground, finish_ground
from foal.sim.settings import SimConfig

STEP_S = 0.002
GEOMETRY_TOLERANCE_M = 0.005


def build_model(robot: Description, config: SimConfig) -> mujoco.MjModel:
    """Sensor data is the accelerometer, then the four feet."""
    source = config.mjcf or robot.source
    try:
        spec = _read(config.mjcf, robot) if config.mjcf else _generate(robot)
        _equip(spec, robot, config)
        add_ground(spec, config)
        model = spec.compile()
        _check_geometry(model, robot)
    except ValueError as error:  # MuJoCo's own, and ours
        raise FoalError(f"{source}: {' '.join(str(error).split())}") from None
    finish_ground(model, config)
    if config.joint_damping_nm_s is not None:
        for name in robot.joint_names:
            model.joint(name).damping = config.joint_damping_nm_s
    return model


def _generate(robot: Description) -> mujoco.MjSpec:
    spec = mujoco.MjSpec()
    spec.modelname, spec.compiler.degree = robot.name, False
    spec.option.cone, spec.option.impratio = mujoco.mjtCone.mjCONE_ELLIPTIC, 100
    size, bodies = robot.geometry, robot.bodies
    trunk = _add_body(spec.worldbody, "base", (0, 0, 0), bodies.trunk, (1, 1, 1))
    trunk.add_freejoint()
    joints = iter(robot.joints)
    for leg, front, left in zip(LEGS, FRONT, LEFT, strict=True):
        link = trunk
        for name, at_m, flip, axis in (
            ("hip", (front * size.hip_x_m, left * size.hip_y_m, 0), (front, left, 1), (1, 0, 0)),
            ("thigh", (0, left * size.thigh_y_m, 0), (1, left, 1), (0, 1, 0)),
            ("calf", (0, 0, -size.thigh_m), (1, left, 1), (0, 1, 0)),
        ):
            link = _add_body(link, f"{leg}_{name}", at_m, getattr(bodies, name), flip)
            joint = next(joints)
            link.add_joint(
                name=joint.name,
                axis=axis,
                range=joint.range_rad,
                damping=joint.damping_nm_s,
                frictionloss=joint.friction_nm,
                armature=joint.armature_kg_m2,
            )
        link.add_geom(  # a soft rubber ball
            size=(size.foot_radius_m, 0, 0),
            pos=(0, 0, -size.calf_m),
            priority=1,
            condim=6,
            margin=0.001,
            friction=(0.8, 0.02, 0.01),
            solimp=(0.015, 1, 0.031, 0.5, 2),
            rgba=(0.1, 0.1, 0.1, 1),
        )
    return spec


def _add_body(
    parent: mujoco.MjsBody, name: str, at_m: tuple[float, ...], body: Body, flip: tuple[float, ...]
) -> mujoco.MjsBody:
    x, y, _ = flip
    child = parent.add_body(
        name=name,
        pos=at_m,
        explicitinertial=True,
        mass=body.mass_kg,
        ipos=np.multiply(body.centre_m, flip),
        fullinertia=np.multiply(body.inertia_kg_m2, (1, 1, 1, x * y, x, y)),
    )
    for shape in body.shapes:
        child.add_geom(
            type=getattr(mujoco.mjtGeom, f"mjGEOM_{shape.type.upper()}"),
            size=[*shape.size_m, 0, 0][:3],
            pos=np.multiply(shape.at_m, flip),
            zaxis=np.multiply(shape.axis, flip),
            margin=0.001,
            friction=(0.6, 0.005, 0.0001),
            rgba=(0.75, 0.77, 0.8, 1),
        )
    return child


def _read(path: Path, robot: Description) -> mujoco.MjSpec:
    if not path.is_file():
        raise ValueError("no such file")
    spec = mujoco.MjSpec.from_file(str(path))
    for name in robot.joint_names:
        if spec.joint(name) is None:
            found = ", ".join(joint.name for joint in spec.joints if joint.name)
            raise ValueError(f"no joint {name!r}, which {robot.name} has. It has: {found}")
    # The bridge supplies the motors, the sensors and the starting pose.
    for element in (*spec.keys, *spec.sensors, *spec.actuators):
        spec.delete(element)
    return spec


def _equip(spec: mujoco.MjSpec, robot: Description, config: SimConfig) -> None:
    spec.option.timestep = STEP_S
    spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_AUTORESET  # it would teleport
    trunk = spec.joint(robot.joint_names[0]).parent.parent
    if [joint.type for joint in trunk.joints] != [mujoco.mjtJoint.mjJNT_FREE]:
        raise ValueError(f"body {trunk.name!r} carries the legs, so it needs a <freejoint/>")
    if config.payload_kg:
        payload = trunk.add_body(pos=config.payload_at_m)
        payload.add_geom(
            type=mujoco.mjtGeom.mjGEOM_SPHERE,
            size=(0.04, 0, 0),
            mass=config.payload_kg,
            contype=0,
            conaffinity=0,
        )

    def add_sensor(kind: int, site: mujoco.MjsSite) -> None:
        site.rgba[3] = 0
        spec.add_sensor(type=kind, objtype=mujoco.mjtObj.mjOBJ_SITE, objname=site.name)

    size = robot.geometry
    add_sensor(
        mujoco.mjtSensor.mjSENS_ACCELEROMETER, trunk.add_site(name="foal_imu", pos=size.imu_m)
    )
    for leg, knee in zip(LEGS, robot.joint_names[2::3], strict=True):
        sole = spec.joint(knee).parent.add_site(
            name=f"foal_{leg}", pos=(0, 0, -size.calf_m), size=[1.4 * size.foot_radius_m] * 3
        )
        add_sensor(mujoco.mjtSensor.mjSENS_TOUCH, sole)


def _check_geometry(model: mujoco.MjModel, robot: Description) -> None:
    """The description steers the feet, so the model must put them in the same place."""
    data, angles = mujoco.MjData(model), pose_rad((0.3, 0.9, -1.5))
    for name, angle in zip(robot.joint_names, angles, strict=True):
        data.joint(name).qpos = angle
    mujoco.mj_kinematics(model, data)
    trunk = data.body(model.site("foal_imu").bodyid[0])
    expected = foot_motion(robot.geometry.legs(), angles[None], angles[None])[0][0]
    for leg, foot_m in zip(LEGS, expected, strict=True):
        actual_m = (data.site(f"foal_{leg}").xpos - trunk.xpos) @ trunk.xmat.reshape(3, 3)
        if (gap_m := np.linalg.norm(actual_m - foot_m)) > GEOMETRY_TOLERANCE_M:
            raise ValueError(
                f"its {leg} foot is {gap_m * 1000:.0f} mm from where {robot.name}'s geometry "
                "puts it. Give the matching --robot."
            )
