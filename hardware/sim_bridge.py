"""MuJoCo as a backend, with what a real robot has and no more."""

import time
from pathlib import Path

from foal.core import topics
from foal.core.config import Layer, validate
from foal.core.description import Description
from foal.core.errors import FoalError
from foal.core.part import Every, Inbox, Outbox
from foal.core.protocols import Reading
from foal.core.values import Array, Level, Status
from foal.sim.machine import Machine, check_trouble
from foal.sim.model import STEP_S, build_model
from foal.sim.settings import SimConfig, Trouble


class SimBridge:
    Config = SimConfig
    period_s = STEP_S
    reads = (topics.PUSH, topics.TROUBLE)
    writes = (topics.GROUND_TRUTH, topics.POSE)

    def __init__(
        self, robot: Description, config: SimConfig, seed: int, folder: Path | None
    ) -> None:
        self._config, self.machine = config, Machine(robot, config, seed, folder)
        self.world = self.machine.world
        self._truth_due, self._status_due = Every(0.02), Every(1.0)
        self._physics_s = 0.0

    @staticmethod
    def check(robot: Description, config: SimConfig) -> None:
        build_model(robot, config)
        check_trouble(config.trouble, robot)

    def read(self, now_s: float) -> Reading | None:
        started_s = time.thread_time()
        for _ in range(self.machine.steps_due(now_s)):
            self.machine.step()
        self._physics_s += time.thread_time() - started_s
        return self.machine.read(now_s)

    def write(self, motors: Array) -> None:
        self.machine.command(motors)

    def exchange(self, now_s: float, inbox: Inbox, outbox: Outbox) -> None:
        if push := inbox.latest(topics.PUSH):
            self.machine.hands.push(push, self._config.push_s)
        for tree in inbox.all(topics.TROUBLE):
            try:
                self.machine.afflict(validate(Trouble, [Layer(topics.TROUBLE.name, tree)]))
            except FoalError as error:
                outbox.send(topics.DIAGNOSTICS, Status("sim", Level.WARN, str(error)))
        if pose := self.machine.pose():
            outbox.send(topics.POSE, pose)
        if self._truth_due(now_s):
            outbox.send(topics.GROUND_TRUTH, self.world.truth(now_s))
        if self._status_due(now_s):
            values, self._physics_s = {"physics_share": self._physics_s}, 0.0
            outbox.send(topics.DIAGNOSTICS, Status("sim", Level.OK, "simulating", values))

    def close(self) -> None:
        """There is no connection to give back."""
