"""Random falls, for scoring a get-up. This places the robot, so no node uses it."""

import mujoco
import numpy as np

from foal.core.values import Array
from foal.sim.world import World

NEAR_WALL_M = 0.08, 0.45  # of the trunk's centre
THROW_M_S, SPIN_RAD_S = 1.0, 2.0
CORNERS = 0.4  # of the falls between walls


def throw(world: World, walls_m: tuple[float, float] | None, rng: np.random.Generator) -> None:
    """Any attitude and any joint angles, just over the ground. If there are walls, at one."""
    model, data = world.model, world.data
    corner, wall = rng.random() < CORNERS, rng.integers(2)
    toward = rng.choice([-1.0, 1.0], 2) * (corner | (np.arange(2) == wall))
    range_rad = model.jnt_range[model.dof_jntid[world.addresses[:, 1]]]
    while True:
        world.qpos[world.addresses[:, 0]] = rng.uniform(*range_rad.T)
        world.quat_wxyz[:] = _unit(rng.normal(size=4))
        world.position_m[:2] = rng.uniform(-0.1, 0.1, 2)
        if walls_m:
            world.position_m[:2] += toward * (np.divide(walls_m, 2) - rng.uniform(*NEAR_WALL_M, 2))
        world.position_m[2] += rng.uniform(0.15, 0.5) - world.height_m
        mujoco.mj_fwdPosition(model, data)
        if not data.ncon:
            break
    world.qvel[:] = 0
    heading = rng.normal(size=2) + 3 * toward * bool(walls_m)
    world.velocity_m_s[:2] = rng.uniform(0, THROW_M_S) * _unit(heading)
    world.gyro_rad_s[:] = rng.uniform(-SPIN_RAD_S, SPIN_RAD_S, 3)


def _unit(vector: Array) -> Array:
    return vector / float(np.linalg.norm(vector))
