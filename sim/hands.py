"""What a person does to the simulated robot: shoves it, lifts it, or turns a joint."""

import numpy as np

from foal.core.guard import KD, KP, POSITION, VELOCITY
from foal.core.values import Array, Push
from foal.sim.model import STEP_S
from foal.sim.world import World

MAX_PUSH = 1e4  # N or N m
CARRY_M_S, ROLL_RAD_S = 0.7, 3.0
GRIP_RAD_S = 15.0  # how stiffly the hands hold the trunk
TURN_RAD_S, TURN_KP, TURN_KD = 2.0, 40.0, 1.0


class Hands:
    def __init__(self, world: World) -> None:
        self._world = world
        self._mass_kg = float(world.model.body_subtreemass[world.trunk])
        self._push, self._push_steps = np.zeros(6), 0
        self._height_m = self._roll_rad = self._rolled_rad = self._ground_m = self._low_m = 0.0
        self._grip_m: Array | None = None
        self._turn: tuple[int, float] | None = None
        self._turned_rad = 0.0

    def push(self, push: Push, seconds: float) -> None:
        wrench = np.array([push.force_n, push.torque_nm], dtype=float)
        if np.isfinite(wrench).all():
            wrench = np.clip(wrench, -MAX_PUSH, MAX_PUSH)
            if push.in_base:
                wrench = wrench @ self._world.rotation.T
            self._push, self._push_steps = wrench.ravel(), max(1, round(seconds / STEP_S))

    def lift(self, height_m: float, roll_rad: float) -> None:
        """A height of zero sets it down again."""
        self._height_m, self._roll_rad = height_m, roll_rad if height_m else 0.0
        if height_m and self._grip_m is None:
            self._grip_m = self._world.position_m.copy()
            self._ground_m = float(self._grip_m[2]) - self._world.height_m
            self._low_m = min(self._world.height_m, 0.2)

    def turn(self, joint: int | None, by_rad: float) -> None:
        self._turn = None
        if joint is not None:
            self._turned_rad = float(self._world.qpos[self._world.addresses[joint, 0]])
            self._turn = joint, self._turned_rad + by_rad

    def step(self, motors: Array) -> None:
        """Step the world, with the hands on it."""
        world = self._world
        if self._turn:
            motors = self._overpower(motors, *self._turn)
        if not self._push_steps and self._grip_m is None:
            return world.step(motors)
        wrench = world.data.xfrc_applied[world.trunk]
        if self._push_steps:
            wrench += self._push
            self._push_steps -= 1
        if self._grip_m is not None:
            wrench += self._carry(self._grip_m)
        world.step(motors)
        wrench[:] = 0
        return None

    def _overpower(self, motors: Array, joint: int, goal_rad: float) -> Array:
        self._turned_rad = _toward(self._turned_rad, goal_rad, TURN_RAD_S)
        motors = motors.copy()
        motors[[POSITION, VELOCITY, KP, KD], joint] = self._turned_rad, 0, TURN_KP, TURN_KD
        return motors

    def _carry(self, grip_m: Array) -> Array:
        world, rotation = self._world, self._world.rotation
        self._rolled_rad = _toward(self._rolled_rad, self._roll_rad, ROLL_RAD_S)
        goal_m = self._ground_m + (self._height_m or self._low_m)
        grip_m[2] = _toward(grip_m[2], goal_m, CARRY_M_S)
        if not self._height_m and grip_m[2] == goal_m:
            self._grip_m = None
        pull = GRIP_RAD_S**2 * (grip_m - world.position_m) - 2 * GRIP_RAD_S * world.velocity_m_s
        up = 0, np.sin(self._rolled_rad), np.cos(self._rolled_rad)
        twist = 4 * np.cross(up, rotation[2]) - 0.3 * world.gyro_rad_s
        per_kg: Array = np.concatenate([pull - world.model.opt.gravity, rotation @ twist])
        return self._mass_kg * per_kg


def _toward(value: float, goal: float, per_s: float) -> float:
    return min(max(goal, value - per_s * STEP_S), value + per_s * STEP_S)
