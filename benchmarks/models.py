"""How far the generated models are from MuJoCo Menagerie's go2.xml and a1.xml.

Each figure is the largest difference. Both models get the same motors and the same targets.
"""

import argparse
from functools import partial
from pathlib import Path

import harness
import mujoco
import numpy as np

from foal.core.description import Description, load_description, pose_rad
from foal.core.errors import FoalError
from foal.core.kinematics import joint_angles
from foal.core.values import Array
from foal.policies.postures import ease
from foal.sim.model import STEP_S
from foal.sim.settings import SimConfig
from foal.sim.world import World

POSES = 200
RISE_S, STAND_S, STEPPING_S = 1.0, 1.0, 3.0
TROT_HZ, LIFT_M, STRIDE_M, HEIGHT_M = 2.5, 0.06, 0.1, 0.28


def at_rest(world: World, robot: Description, poses_rad: Array) -> dict[str, Array]:
    """Of the trunk and each link, in the trunk's frame and the description's order."""
    model, data = world.model, mujoco.MjData(world.model)
    joints = [model.joint(name).id for name in robot.joint_names]
    links = [world.trunk, *model.jnt_bodyid[joints]]
    balls = np.flatnonzero(model.geom_type == mujoco.mjtGeom.mjGEOM_SPHERE)
    feet = [next(ball for ball in balls if model.geom_bodyid[ball] == calf) for calf in links[3::3]]
    centres_m, inertias, feet_m = [], [], []
    data.qpos[:7] = 0, 0, 0, 1, 0, 0, 0
    for angles_rad in poses_rad:
        data.qpos[world.addresses[:, 0]] = angles_rad
        mujoco.mj_kinematics(model, data)
        axes = data.ximat[links].reshape(-1, 3, 3)
        inertia = axes * model.body_inertia[links, None] @ axes.transpose(0, 2, 1)
        inertias.append(inertia / model.body_inertia[links].max(axis=1)[:, None, None])
        centres_m.append(data.xipos[links])
        feet_m.append(data.geom_xpos[feet])
    return {
        "mass_kg": model.body_mass[links],
        "centre_of_mass_mm": 1000 * np.array(centres_m),
        "inertia_share": np.array(inertias),
        "moment_share": np.log(np.sort(model.body_inertia[links])),
        "range_rad": model.jnt_range[joints],
        "damping_nm_s": model.dof_damping[world.addresses[:, 1]],
        "foot_mm": 1000 * np.array(feet_m),
    }


def in_motion(world: World, robot: Description) -> dict[str, Array]:
    """Stand up, then trot forward with no feedback but the motors' own."""
    legs, lie, gains = robot.geometry.legs(), pose_rad(robot.poses.lie), robot.gains["stand"]
    stance_m = np.column_stack([legs[:, 0], legs[:, 1] + legs[:, 2], np.full(4, -HEIGHT_M)])
    motors, states = np.zeros((4, 12)), []
    motors[2], motors[3] = gains.kp, gains.kd
    for now_s in np.arange(0, RISE_S + STAND_S + STEPPING_S, STEP_S):
        angle = 2 * np.pi * (TROT_HZ * now_s + np.array([0, 0.5, 0.5, 0]))
        swing_m = -STRIDE_M / 2 * np.cos(angle), np.zeros(4), LIFT_M * np.maximum(np.sin(angle), 0)
        feet_m = stance_m + ease(2 * (now_s - RISE_S - STAND_S)) * np.column_stack(swing_m)
        motors[0] = lie + ease(now_s / RISE_S) * (joint_angles(legs, feet_m[None])[0] - lie)
        world.step(motors)
        states.append([*world.position_m, *world.qpos[world.addresses[:, 0]]])
    stepping = np.array(states[-round(STEPPING_S / STEP_S) :])
    return {
        "standing_height_mm": 1000 * stepping[0, 2],
        "stepping_height_mm": 1000 * stepping[:, 2],
        "stepping_joint_rad": stepping[:, 3:],
        "stepping_speed_m_s": (stepping[-1, :2] - stepping[0, :2]) / STEPPING_S,
    }


def compare(name: str, seed: int, options: argparse.Namespace) -> harness.Figures:
    robot = load_description(name)
    poses_rad = np.random.default_rng(seed).uniform(*robot.per_joint("range_rad").T, (POSES, 12))
    worlds = [World(robot, SimConfig(mjcf=path)) for path in (None, options.models / f"{name}.xml")]
    ours, theirs = (at_rest(world, robot, poses_rad) | in_motion(world, robot) for world in worlds)
    return {f"{name}_{key}": float(np.abs(ours[key] - theirs[key]).max()) for key in ours}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", type=Path, required=True, metavar="DIR", help="holds both")
    try:
        harness.main({name: partial(compare, name) for name in ("go2", "a1")}, parser)
    except FoalError as error:
        parser.exit(1, f"{error}\n")
