"""Motion capture: the trunk's pose as seen from outside, in the room's own frame."""

from collections import deque

import numpy as np
from transforms3d.euler import euler2quat
from transforms3d.quaternions import qmult, quat2mat

from foal.core.values import Pose
from foal.sim.settings import PoseConfig
from foal.sim.world import World

FRAME = "map"
_STREAM = 2  # of random numbers, so that watching the robot changes nothing else


class Tracker:
    def __init__(self, world: World, config: PoseConfig, seed: int) -> None:
        self._world, self._config = world, config
        self._rng = np.random.default_rng([seed, _STREAM])
        self._rotation = quat2mat(euler2quat(0, 0, config.start_yaw_rad))
        self._due_s = 0.0
        self._in_flight: deque[tuple[float, Pose]] = deque()

    def read(self) -> Pose | None:
        """The pose that has just arrived, if one has. It keeps to the world's clock."""
        config, now_s = self._config, self._world.data.time
        if config.rate_hz and now_s >= self._due_s:
            self._due_s = (now_s * config.rate_hz // 1 + 1) / config.rate_hz
            self._in_flight.append((now_s + config.delay_s, self._look()))
        pose = None
        while self._in_flight and self._in_flight[0][0] <= now_s:
            pose = self._in_flight.popleft()[1]
        return pose

    def _look(self) -> Pose:
        config, world = self._config, self._world
        position_m = self._rotation @ world.position_m + (*config.start_m, 0)
        yaw_rad = self._rng.normal(config.start_yaw_rad, config.yaw_noise_rad)
        quat_wxyz = qmult(euler2quat(0, 0, yaw_rad), world.quat_wxyz)
        return Pose(FRAME, self._rng.normal(position_m, config.noise_m), quat_wxyz)
