"""An executor without physics: a still robot, an obedient driver and a scripted skill."""

from collections import defaultdict
from dataclasses import replace
from types import SimpleNamespace

import numpy as np

from foal.core import topics
from foal.core.description import pose_rad
from foal.core.part import Inbox, Stop
from foal.core.protocols import Targets
from foal.core.values import DriverState, FootForces, Imu, Joints, Mode, Trial, Velocity
from foal.nodes.executor import Executor, ExecutorConfig


class Skill:
    reads, writes = (topics.PLAN,), (topics.PLAN_REQUEST,)

    def __init__(self, robot):
        self.targets = Targets(pose_rad(robot.poses.stand) + 0.2, np.ones(12), "walk")
        self.exploration, self.failure, self.lacks, self.moving = None, "", "", True
        self.calls = []

    def start(self, state):
        self.done = self.finishing = False
        self.calls.append("start")

    def step(self, state, command, now_s):
        self.command = command
        self.calls.append(("step", self.exploration))
        return self.targets

    def obstacle(self, now_s):
        return self.lacks

    def exchange(self, now_s, inbox, outbox):
        self.calls.append("exchange")

    def finish(self):
        self.finishing = True

    def take_steps(self):
        self.calls.append("take_steps")
        return []


class Desk:
    def __init__(self, robot, skill=Skill, learning=False, consent=None, **settings):
        self.robot, self.skill, self.now_s = robot, skill and skill(robot), 100.0
        self.executor = Executor(
            robot, self.skill, ExecutorConfig(**settings), 0.002, 0.05, learning, consent
        )
        self.support = SimpleNamespace(
            lifted=False, carried=False, raised=True, hear=lambda *_: None
        )
        self.executor._senses.support = self.support
        self.driver = DriverState(Mode.DAMPED, self.now_s, "", False)
        self.pose_rad, self.tilt_rad = pose_rad(robot.poses.lie), 0.0
        self.sensing = self.obeying = True
        self._told = None
        self.streams, self.heard = [], defaultdict(list)

    def tick(self, *values, after_s=0.002, ask=(), stop=Stop.NO):
        self.now_s += after_s
        quat = np.array([np.cos(self.tilt_rad / 2), np.sin(self.tilt_rad / 2), 0, 0])
        sensed = (
            Joints(self.now_s, self.robot.joint_names, self.pose_rad, np.zeros(12), np.zeros(12)),
            Imu(self.now_s, quat, np.zeros(3), np.array([0, 0, 9.81])),
            FootForces(np.zeros(4)),
        )
        news = [self.driver] * (self.driver is not self._told)  # it is latched, and said once
        values, self._told = (*sensed * self.sensing, *news, *self.streams, *values), self.driver
        reads = self.executor.reads
        mail = {topic: [v for v in values if isinstance(v, topic.carries)] for topic in reads}
        outbox = self.executor.step(self.now_s, Inbox(mail, ask, stop))
        for topic, value in outbox.messages:
            assert topic in self.executor.writes
            self.heard[topic].append(value)
            if topic is topics.INTENT and self.obeying:
                self.tell(mode=value.mode)
            if topic is topics.JOINT_COMMAND and self.driver.mode is Mode.GETTING_UP:
                # A get-up checks that the legs follow, and that the knees give under a load.
                self.pose_rad = value.position_rad - np.tile([0, 0, 0.08], 4)
        return outbox

    def run(self, seconds, **keywords):
        for _ in range(round(seconds / 0.02)):
            self.tick(after_s=0.02, **keywords)

    def tell(self, **changes):
        self.driver = replace(self.driver, **changes)

    def refusal(self, service):
        (reply,) = self.tick(ask=[service]).replies
        assert reply.accepted is not bool(reply.reason)
        assert isinstance(reply.accepted, bool)
        return reply.reason

    def ask(self, *services):
        for service in services:
            assert not self.refusal(service)
        return self

    def finish(self):
        """Let the present controller come to its end."""
        if (mode := self.mode) == "walking":
            self.skill.done = True
        for _ in range(2000):
            self.tick(after_s=0.04)
            if self.mode != mode:
                return self
        raise AssertionError(f"still {mode}")

    def reach(self, mode):
        self.tick()
        if mode in ("standing", "walking", "lowering"):
            self.ask("stand").finish()
        last = {
            "rising": "stand",
            "walking": "walk",
            "lowering": "lie_down",
            "getting_up": "get_up",
        }
        self.ask(*filter(None, [last.get(mode)]))
        assert self.mode == mode
        return self

    def trial(self, seconds=10.0, forward_m_s=0.3):
        self.tick(Trial(1, seconds, Velocity(forward_m_s), 0.1))
        return self

    def topple(self):
        self.tilt_rad = 1.5
        self.tick()
        self.tilt_rad = 0.0
        return self

    @property
    def state(self):
        return self.heard[topics.EXECUTOR_STATE][-1]

    @property
    def mode(self):
        return self.state.mode.value

    @property
    def status(self):
        return self.heard[topics.DIAGNOSTICS][-1]

    @property
    def command(self):
        return self.heard[topics.JOINT_COMMAND][-1]

    @property
    def outcomes(self):
        return [steps.outcome.name for steps in self.heard[topics.STEPS]]
