"""MuJoCo as a backend, with what a real robot has and no more."""

import time
from collections import deque
from pathlib import Path

import numpy as np

from foal.core import topics
from foal.core.description import Description
from foal.core.errors import DeviceError
from foal.core.guard import damping
from foal.core.part import Every, Inbox, Outbox
from foal.core.protocols import Reading
from foal.core.values import Array, Level, Push, Status
from foal.sim.model import STEP_S, build_model
from foal.sim.sensors import Sensors
from foal.sim.settings import SimConfig
from foal.sim.world import World

MAX_CATCH_UP_STEPS = 10  # after a longer stall, the world has simply paused
MAX_PUSH = 1e4  # N or N m


class SimBridge:
    Config = SimConfig
    period_s = STEP_S
    reads = (topics.PUSH,)
    writes = (topics.GROUND_TRUTH,)

    def __init__(
        self, robot: Description, config: SimConfig, seed: int, folder: Path | None
    ) -> None:
        self._config, self._rng = config, np.random.default_rng(seed)
        self.world = World(robot, config, folder)
        self._sensors = Sensors(self.world, robot, config.sensors, self._rng)
        self._motors = damping(robot)  # the simulated motors damp when their driver is gone
        self._in_flight: deque[tuple[int, Array]] = deque()
        self._steps = self._push_ends = 0
        self._now_s: float | None = None
        self._truth_due, self._status_due = Every(0.02), Every(1.0)
        self._physics_s = 0.0
        self.world.step(self._motors)  # compile now, rather than in the first tick
        self._sensors.read(0.0)

    @staticmethod
    def check(robot: Description, config: SimConfig) -> None:
        build_model(robot, config)

    def read(self, now_s: float) -> Reading:
        steps = 1 if self._now_s is None else round((now_s - self._now_s) / STEP_S)
        self._now_s, started_s = now_s, time.thread_time()
        for _ in range(min(max(steps, 1), MAX_CATCH_UP_STEPS)):
            while self._in_flight and self._in_flight[0][0] <= self._steps:
                self._motors = self._in_flight.popleft()[1]
            self.world.step(self._motors)
            self._steps += 1
            if self._steps == self._push_ends:
                self.world.data.xfrc_applied[self.world.trunk] = 0
        self._physics_s += time.thread_time() - started_s
        if not abs(self.world.position_m[2]) < 1e4:
            raise DeviceError("the simulation diverged. Check the model's masses and contacts")
        return self._sensors.read(now_s)

    def write(self, motors: Array) -> None:
        delay_s, jitter_s = self._config.delay_s, self._config.jitter_s
        if jitter_s:
            delay_s += self._rng.uniform(-jitter_s, jitter_s)
        due = self._steps + round(delay_s / STEP_S)
        while self._in_flight and self._in_flight[-1][0] >= due:
            self._in_flight.pop()  # overtaken
        self._in_flight.append((due, motors))

    def exchange(self, now_s: float, inbox: Inbox, outbox: Outbox) -> None:
        if push := inbox.latest(topics.PUSH):
            self._push(push)
        if self._truth_due(now_s):
            outbox.send(topics.GROUND_TRUTH, self.world.truth(now_s))
        if self._status_due(now_s):
            values, self._physics_s = {"physics_share": self._physics_s}, 0.0
            outbox.send(topics.DIAGNOSTICS, Status("sim", Level.OK, "simulating", values))

    def close(self) -> None:
        """There is no connection to give back."""

    def _push(self, push: Push) -> None:
        wrench = np.array([push.force_n, push.torque_nm], dtype=float)
        if np.isfinite(wrench).all():
            wrench = np.clip(wrench, -MAX_PUSH, MAX_PUSH)
            if push.in_base:
                wrench = wrench @ self.world.rotation.T
            self.world.data.xfrc_applied[self.world.trunk] = wrench.ravel()
            self._push_ends = self._steps + max(1, round(self._config.push_s / STEP_S))
